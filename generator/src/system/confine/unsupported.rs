//! The answers of a system that has no way to confine a script.

use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};

/// There is no program that confines a script here.
pub fn launcher() -> Option<String> {
    None
}

/// Refuses the script, since running it unconfined would let it write.
pub fn run(_script: &str) -> Result<i32> {
    Err(Diagnostic::error(Code::Usage, "a command can be confined only on Linux").into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_script_is_run() {
        assert_eq!(launcher(), None);
        let problems = run("true").unwrap_err();
        assert_eq!(problems.0[0].message, "a command can be confined only on Linux");
    }
}
