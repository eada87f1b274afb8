//! What Linux, macOS and Windows do differently with paths and renames.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io, thread};

/// Whether this system's usual file system takes names that differ only in letter case for one.
pub const IGNORES_CASE: bool = cfg!(any(windows, target_os = "macos"));

/// The path with this system's separator throughout, which is how a host prints and records it.
/// On Windows, joining a pack's `a/b` to a folder leaves both kinds in a path.
pub fn native(path: &Path) -> PathBuf {
    path.components().collect()
}

/// A text in which every spelling of one path has become the same.
pub fn comparable(text: &str) -> String {
    let mut text = text.to_owned();
    if cfg!(windows) {
        // JSON and TOML double each backslash.
        text = text.replace(r"\\", "/").replace('\\', "/");
    }
    if IGNORES_CASE { text.to_lowercase() } else { text }
}

/// Puts the file `staged` in the place of `target`, in one step.
pub fn replace(staged: &Path, target: &Path) -> io::Result<()> {
    if cfg!(windows) { replace_on_windows(staged, target) } else { fs::rename(staged, target) }
}

/// Windows replaces no file that is read-only, and none that a virus scanner or an editor is reading.
fn replace_on_windows(staged: &Path, target: &Path) -> io::Result<()> {
    let old_permissions = match target.symlink_metadata() {
        Ok(metadata) if metadata.is_file() && metadata.permissions().readonly() => metadata.permissions(),
        _ => return rename_patiently(staged, target),
    };
    fs::set_permissions(target, staged.metadata()?.permissions())?;
    let renamed = rename_patiently(staged, target);
    fs::set_permissions(target, old_permissions)?;
    renamed
}

fn rename_patiently(from: &Path, to: &Path) -> io::Result<()> {
    const ACCESS_DENIED: i32 = 5;
    const SHARING_VIOLATION: i32 = 32;
    const RETRIES: usize = 40;
    const PAUSE: Duration = Duration::from_millis(50);
    for _ in 0..RETRIES {
        match fs::rename(from, to) {
            Err(error) if matches!(error.raw_os_error(), Some(ACCESS_DENIED | SHARING_VIOLATION)) => {
                thread::sleep(PAUSE);
            }
            result => return result,
        }
    }
    fs::rename(from, to)
}

/// Whether the failure to look at `path` is due to a file that stands where the path needs a folder.
pub fn is_below_file(path: &Path, error: &io::Error) -> bool {
    // Windows gives one answer for that and for a folder that is missing.
    const PATH_NOT_FOUND: i32 = 3;
    if cfg!(windows) && error.raw_os_error() == Some(PATH_NOT_FOUND) {
        let nearest = path.ancestors().skip(1).find_map(|folder| folder.metadata().ok());
        return nearest.is_some_and(|metadata| metadata.is_file());
    }
    error.kind() == io::ErrorKind::NotADirectory
}
