//! Paths that mean the same on every system and cannot leave their root.

use std::fmt;

use super::code::Code;
use super::diagnostic::Diagnostic;

/// A relative path with `/` separators. It has no `..`, does not enter `.git` or Rolecast's own
/// state, and can be created on Linux, macOS and Windows.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
pub struct RelPath(String);

/// The folder of private state, beside the lock file.
pub const STATE: &str = ".rolecast";

impl RelPath {
    pub fn new(path: &str) -> Result<RelPath, Diagnostic> {
        let path = path.strip_prefix("./").unwrap_or(path);
        match path.split('/').find_map(flaw) {
            None => Ok(RelPath(path.to_owned())),
            Some(flaw) => {
                Err(Diagnostic::error(Code::BadPath, format!("the path `{}` {flaw}", path.escape_debug()))
                    .help("use a relative path below the policy's folder, with `/` between its parts"))
            }
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

fn flaw(part: &str) -> Option<&'static str> {
    let is = |name: &str| part.eq_ignore_ascii_case(name);
    if part.is_empty() {
        Some("is absolute or has an empty part")
    } else if part == ".." {
        Some("leaves its folder")
    } else if is(".git") || is("git~1") || is(STATE) {
        Some("enters a folder that holds private state")
    } else if part
        .contains(|c: char| c.is_control() || matches!(c, '\\' | ':' | '*' | '?' | '"' | '<' | '>' | '|'))
    {
        Some("has a character that some systems refuse")
    } else if part.ends_with(['.', ' ']) || is_device(part) {
        Some("has a name that Windows refuses")
    } else {
        None
    }
}

fn is_device(part: &str) -> bool {
    let is =
        |name: &[u8], known: &[&str]| known.iter().any(|known| name.eq_ignore_ascii_case(known.as_bytes()));
    match part.split('.').next().unwrap_or(part).as_bytes() {
        [name @ .., b'1'..=b'9'] => is(name, &["com", "lpt"]),
        name => is(name, &["con", "prn", "aux", "nul"]),
    }
}

impl fmt::Display for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// `path` as written in the file `from`, made relative to where `from` itself is relative to.
pub fn beside(from: &str, path: &str) -> String {
    let path = path.replace('\\', "/");
    if path.starts_with('/') {
        return path;
    }
    let mut parts: Vec<&str> = from.split('/').collect();
    parts.pop();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." && parts.last().is_some_and(|last| *last != "..") {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    parts.join("/")
}

impl std::borrow::Borrow<str> for RelPath {
    fn borrow(&self) -> &str {
        &self.0
    }
}
