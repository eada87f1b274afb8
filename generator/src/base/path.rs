//! Paths that mean the same on every system and cannot leave their root.

use std::fmt;

use super::code::Code;
use super::diagnostic::Diagnostic;

/// A relative path with `/` separators. It has no `..`, does not enter `.git` or Rolecast's own
/// state, and can be created on Linux, macOS and Windows.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, schemars::JsonSchema)]
#[schemars(inline, description = "")]
pub struct RelPath(String);

/// The file that lists what Rolecast owns, beside the policy.
pub const LOCK: &str = "rolecast.lock";

/// The folder of private state, beside the lock file.
pub const STATE: &str = ".rolecast";

/// The folder with the copies of layers from git, beside the lock file.
pub const VENDOR: &str = "rolecast.vendor";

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

    /// Its last part.
    pub fn file_name(&self) -> &str {
        file_name(&self.0)
    }
}

/// The last part of a path.
pub fn file_name(path: &str) -> &str {
    match path.rsplit_once('/') {
        Some((_, name)) => name,
        None => path,
    }
}

/// The folders on the way to a file, the outermost first: `a` and `a/b` for `a/b/c`.
pub fn folders_of(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}

/// What is wrong with one part of a path, as the end of a sentence about the path.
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

/// Windows keeps these names for devices, whatever ending follows them.
fn is_device(part: &str) -> bool {
    let stem = part.split('.').next().unwrap_or(part);
    let (name, devices): (_, &[&str]) = match stem.as_bytes() {
        [name @ .., b'1'..=b'9'] => (name, &["com", "lpt"]),
        name => (name, &["con", "prn", "aux", "nul"]),
    };
    devices.iter().any(|device| name.eq_ignore_ascii_case(device.as_bytes()))
}

impl fmt::Display for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// Follows `path` from the folder of the file `from`. With `a/b.yaml` and `../c.md` that gives `c.md`.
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

/// The same, but a fetched file reaches only the files of its own repository.
pub fn beside_in_reach(from: &str, path: &str) -> Result<String, Diagnostic> {
    let Some(folder) = vendor_folder(from) else { return Ok(beside(from, path)) };
    let inside = beside(from[folder.len()..].trim_start_matches('/'), path);
    if inside.starts_with('/') || inside.split('/').next() == Some("..") {
        let message = format!("`{path}` leads outside the repository that the layer is fetched from");
        return Err(
            Diagnostic::error(Code::BadPath, message).help("a layer from git can name only its own files")
        );
    }
    Ok(if inside.is_empty() { folder.to_owned() } else { format!("{folder}/{inside}") })
}

/// The copy of a git repository that a path lies in: `rolecast.vendor/a` for `rolecast.vendor/a/b/c`.
pub fn vendor_folder(path: &str) -> Option<&str> {
    let below = path.strip_prefix(VENDOR)?.strip_prefix('/')?;
    let name = below.split('/').next()?;
    Some(&path[..VENDOR.len() + 1 + name.len()])
}

/// Whether a path lies in the copy of a git repository.
pub fn is_vendored(path: &str) -> bool {
    vendor_folder(path).is_some()
}

impl std::borrow::Borrow<str> for RelPath {
    fn borrow(&self) -> &str {
        &self.0
    }
}
