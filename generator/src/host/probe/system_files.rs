//! A host's system-wide settings apply to the scratch copy too, and cannot be redacted. So a run is
//! refused if they hold anything that would be left out of a copy.

use std::path::Path;

use super::Probe;
use super::redact;
use super::setup;
use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;
use crate::base::text;
use crate::format::{Format, document};
use crate::host::view::HOOKS_KEY;

const ALL_OF_IT: &str = "its settings";

/// Why the host must not be run on this machine, if there is a reason.
pub fn refusal(probe: &Probe) -> Option<Diagnostic> {
    // A copy keeps only the guard among its hooks, but here every hook would run.
    let rules = &probe.spec().copy;
    let mut allowed: Vec<&str> = rules.settings.iter().map(String::as_str).collect();
    allowed.retain(|&key| key != HOOKS_KEY);

    for pattern in &rules.system_files {
        let Ok(paths) = glob::glob(pattern) else { continue };
        for path in paths.flatten() {
            // A project's probe could name any file here, so for that none is opened.
            let part =
                if probe.is_builtin() { unsafe_part(&path, &allowed) } else { Some(ALL_OF_IT.to_owned()) };
            let Some(part) = part else { continue };
            let message = format!(
                "{} applies to every run, and {part} could run a command or send a request past the stand-in",
                path.display()
            );
            let help = "`rolecast verify --no-run` makes the checks that need no session";
            return Some(Diagnostic::error(Code::UnsafeProbe, message).help(help));
        }
    }
    None
}

/// Names what a file holds beyond the `allowed` keys. It quotes no value, since that may be a secret.
fn unsafe_part(path: &Path, allowed: &[&str]) -> Option<String> {
    let Ok(Some(text)) = setup::read_text(path) else { return None };
    let format = Format::of(&path.to_string_lossy());
    let keys = match document::parse(format, &text) {
        Ok(document) if format != Format::Text => document.keys,
        // Nothing in a file that Rolecast cannot parse is known to be safe.
        _ => return Some(ALL_OF_IT.to_owned()),
    };
    let kept = redact::allowed_keys(&keys, allowed);
    let mut others = Vec::new();
    for (key, value) in &keys {
        if kept.get(key) != Some(value) {
            others.push(key);
        }
    }
    if others.is_empty() { None } else { Some(text::names(&others)) }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// The real files are in /etc, where no test may write.
    #[test]
    fn a_system_file_may_hold_only_allowed_keys() {
        let cases = [
            ("a.json", r#"{"model": "m", "env": {"EFFORT": "low"}}"#, None),
            ("a.json", r#"{"model": "m", "env": {"URL": "secret"}, "hooks": {}}"#, Some("`env` and `hooks`")),
            ("a.toml", "model = ", Some("its settings")),
            ("a.plist", "", Some("its settings")),
        ];
        let folder = tempfile::tempdir().unwrap();
        for (name, text, expected) in cases {
            let path = folder.path().join(name);
            fs::write(&path, text).unwrap();
            assert_eq!(unsafe_part(&path, &["model", "env.EFFORT"]).as_deref(), expected, "{text}");
        }
    }
}
