//! `.rolecast/sessions/ID/`, the private folder of one session, and the ledger beside it.
//!
//! A host's sandbox lets a command write only below the folder in which the session began, so that is
//! where the hook puts a session. The hook itself runs outside the sandbox, in folders that the agent can
//! change, and so never writes through a link.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::state::{create_folder_for, owner_only};
use super::{if_present, portable, with_slashes};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::path::{RelPath, STATE};

const SESSIONS: &str = "sessions";
const LOCK_FILE: &str = "lock";

/// In a session's folder at the top of a project, this file names the subfolder that has the real one.
const POINTER_FILE: &str = "elsewhere";

pub const LEDGER_FILE: &str = "ledger.jsonl";

/// A session that has not been heard from for this long is removed.
const KEPT_FOR: Duration = Duration::from_secs(2 * 24 * 60 * 60);

const MAX_ID_BYTES: usize = 128;

/// The right to read and change a session. Other processes wait until it is dropped.
pub struct SessionFolder {
    path: PathBuf,
    _lock: File,
}

impl SessionFolder {
    /// The folder that has a session's own, at or above one of `starts`.
    pub fn find(id: &str, starts: &[&Path]) -> Option<PathBuf> {
        for base in starts.iter().flat_map(|start| start.ancestors()) {
            let folder = folder_in(base, id);
            if folder.is_dir() {
                let below = fs::read_to_string(folder.join(POINTER_FILE))
                    .ok()
                    .filter(|path| RelPath::new(path).is_ok());
                return Some(below.map_or(base.to_owned(), |below| base.join(below)));
            }
        }
        None
    }

    /// Waits for a session in `base`, which is made if it is new.
    pub fn open(id: &str, base: &Path) -> Result<SessionFolder> {
        let path = folder_in(base, id);
        let open = || {
            if !path.is_dir() {
                make_private_folder(base, &path)?;
                remove_old_sessions(&base.join(STATE).join(SESSIONS));
            }
            let lock = open_unlinked(base, &path.join(LOCK_FILE))?;
            lock.lock()?;
            Ok(lock)
        };
        let lock = open().map_err(|error| Diagnostic::io("write", path.display(), &error))?;
        Ok(SessionFolder { path, _lock: lock })
    }

    /// Lets a command that runs anywhere below `top` find the session in `base`.
    pub fn point_from(top: &Path, id: &str, base: &Path) -> Result<()> {
        match base.strip_prefix(top) {
            Ok(below) if base != top => {
                SessionFolder::open(id, top)?.write(POINTER_FILE, with_slashes(below).as_bytes())
            }
            _ => Ok(()),
        }
    }

    pub fn last_written(id: &str, base: &Path) -> Option<SystemTime> {
        folder_in(base, id).metadata().ok()?.modified().ok()
    }

    pub fn path_of(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// `None` if there is no such file, or it cannot be read.
    pub fn read(&self, name: &str) -> Option<Vec<u8>> {
        let path = self.path_of(name);
        if path.symlink_metadata().ok()?.is_file() { fs::read(path).ok() } else { None }
    }

    /// Replaces a file in one step.
    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let (path, partial) = (self.path_of(name), self.path_of("partial"));
        let write = || {
            if_present(fs::remove_file(&partial))?;
            owner_only().create_new(true).open(&partial)?.write_all(bytes)?;
            portable::replace(&partial, &path)
        };
        Ok(write().map_err(|error| Diagnostic::io("write", path.display(), &error))?)
    }

    /// A file that cannot be removed goes later, with its session.
    pub fn remove(&self, name: &str) {
        fs::remove_file(self.path_of(name)).ok();
    }
}

/// Whether a host's id for a session can name a folder.
pub fn is_session_id(id: &str) -> bool {
    (1..=MAX_ID_BYTES).contains(&id.len())
        && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

/// Adds whole lines to the ledger of the project in `top`, or to a file beside that.
pub fn append_lines(top: &Path, file_name: &str, lines: &[u8]) -> io::Result<()> {
    let folder = top.join(STATE);
    make_private_folder(top, &folder)?;
    let mut ledger = open_unlinked(top, &folder.join(file_name))?;
    ledger.lock()?;
    // A write that was cut short must not spoil the next line too.
    if ledger.metadata()?.len() > 0 {
        let mut last = [0];
        ledger.seek(SeekFrom::End(-1))?;
        ledger.read_exact(&mut last)?;
        if last != *b"\n" {
            ledger.write_all(b"\n")?;
        }
    }
    ledger.write_all(lines)
}

fn folder_in(base: &Path, id: &str) -> PathBuf {
    base.join(STATE).join(SESSIONS).join(id)
}

/// Makes a folder at or below `.rolecast` in `base`, and has git ignore all that.
pub(super) fn make_private_folder(base: &Path, folder: &Path) -> io::Result<()> {
    let ignore_file = base.join(STATE).join(".gitignore");
    require_no_link(base, folder)?;
    create_folder_for(&folder.join(LOCK_FILE))?;
    match owner_only().create_new(true).open(ignore_file) {
        Ok(mut file) => file.write_all(b"*\n"),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        Err(error) => Err(error),
    }
}

/// Opens a file to add to it.
fn open_unlinked(base: &Path, file: &Path) -> io::Result<File> {
    require_no_link(base, file)?;
    owner_only().read(true).append(true).create(true).open(file)
}

fn require_no_link(base: &Path, path: &Path) -> io::Result<()> {
    match path.ancestors().take_while(|part| *part != base).find(|part| part.is_symlink()) {
        Some(link) => Err(io::Error::other(format!("{} is a symbolic link", link.display()))),
        None => Ok(()),
    }
}

/// A folder's time is that of its last write, since each write puts a new file into it.
fn remove_old_sessions(sessions: &Path) {
    let Ok(entries) = fs::read_dir(sessions) else { return };
    for entry in entries.flatten() {
        let age = entry.metadata().and_then(|metadata| metadata.modified()).map(|time| time.elapsed());
        if matches!(age, Ok(Ok(age)) if age > KEPT_FOR) {
            // What cannot be removed now does no harm, and is tried again with the next session.
            fs::remove_dir_all(entry.path()).ok();
        }
    }
}
