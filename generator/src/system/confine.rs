//! Runs a script with no right to write, where the system has a way: Landlock, on Linux.

#[cfg(target_os = "linux")]
pub use self::linux::{launcher, run};
#[cfg(not(target_os = "linux"))]
pub use self::unsupported::{launcher, run};

// The tests build this on Linux too, so that a mistake in it shows there.
#[cfg(any(test, not(target_os = "linux")))]
mod unsupported;

#[cfg(target_os = "linux")]
mod linux {
    use std::io::{self, IsTerminal};
    use std::os::unix::process::ExitStatusExt;
    use std::path::{Path, PathBuf};
    use std::process::Command;
    use std::{env, thread};

    use landlock::{
        ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
        RulesetError, path_beneath_rules,
    };

    use crate::base::code::Code;
    use crate::base::diagnostic::{Diagnostic, Result};

    /// Makes the guard act as on a system that has no Landlock.
    const WITHOUT: &str = "ROLECAST_NO_LANDLOCK";

    /// Linux 6.2. Earlier versions let a process empty any file.
    const VERSION: ABI = ABI::V3;

    /// This program, if the kernel can confine a script. A login shell may have another `PATH`.
    pub fn launcher() -> Option<String> {
        let wanted = env::var_os(WITHOUT).is_none_or(|value| value.is_empty());
        (wanted && ruleset().is_ok()).then(env::current_exe)?.ok()?.into_os_string().into_string().ok()
    }

    fn ruleset() -> std::result::Result<RulesetCreated, RulesetError> {
        Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(AccessFs::from_write(VERSION))?
            .create()
    }

    /// Gives the script's exit code.
    pub fn run(script: &str) -> Result<i32> {
        // Here-documents, `sort` and `tac` need temporary files. The host's own sandbox may allow none.
        let scratch = tempfile::Builder::new().prefix("rolecast-").tempdir().ok();
        let mut writable: Vec<&Path> = ["/dev/null", "/dev/tty"].map(Path::new).into();
        writable.extend(io::stdout().is_terminal().then_some(Path::new("/dev/stdout")));

        let shell = shell();
        let mut command = Command::new(&shell);
        command.args(["-c", "--", script]).env("GIT_OPTIONAL_LOCKS", "0");
        if let Some(scratch) = scratch.as_ref().map(|scratch| scratch.path()) {
            command.env("TMPDIR", scratch).env("TMPPREFIX", scratch.join("zsh"));
            writable.push(scratch);
        }

        // Landlock binds one thread and what it starts, which leaves this one free to clear up.
        let confined = || {
            let rules = path_beneath_rules(&writable, AccessFs::from_write(VERSION));
            ruleset().and_then(|ruleset| ruleset.add_rules(rules)?.restrict_self()).map_err(|error| {
                Diagnostic::error(Code::Io, format!("cannot confine the command: {error}"))
            })?;
            command.status().map_err(|error| Diagnostic::io("run", shell.display(), &error))
        };
        let status = thread::scope(|scope| scope.spawn(confined).join()).expect("nothing in it panics")?;
        Ok(status.code().unwrap_or(128 + status.signal().unwrap_or_default()))
    }

    /// The one that Codex would have given the script to.
    fn shell() -> PathBuf {
        let own = env::var_os("SHELL").map(PathBuf::from);
        own.filter(|shell| shell.ends_with("zsh") || shell.ends_with("bash"))
            .or_else(|| which::which("bash").ok())
            .unwrap_or_else(|| "/bin/sh".into())
    }
}
