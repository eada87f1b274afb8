//! Stores the files that a launch refers to, and hands this process over to a host.

mod shim;

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use tempfile::NamedTempFile;

use super::sessions::make_private_folder;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::path::STATE;

/// A host may read a role's file whenever it starts the role, so a file has to outlive any session.
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// The private folder for the files of launches, below `base`.
pub fn folder_in(base: &Path) -> PathBuf {
    base.join(STATE).join("launch")
}

/// Writes files into that folder, and removes those that no launch has used for long.
pub fn store(base: &Path, files: &BTreeMap<String, String>) -> Result<()> {
    if files.is_empty() {
        return Ok(());
    }
    let folder = folder_in(base);
    let store_all = || {
        make_private_folder(base, &folder)?;
        files.iter().try_for_each(|(name, text)| store_one(&folder, name, text))
    };
    store_all().map_err(|error| Diagnostic::io("write in", folder.display(), &error))?;
    for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
        let age = entry.metadata().and_then(|metadata| metadata.modified()).map(|time| time.elapsed());
        if matches!(age, Ok(Ok(age)) if age > KEPT_FOR) {
            // What cannot be removed now does no harm, and is tried again at the next launch.
            fs::remove_file(entry.path()).ok();
        }
    }
    Ok(())
}

/// Another session may be reading the file, so it is left in place or replaced in one step.
fn store_one(folder: &Path, name: &str, text: &str) -> io::Result<()> {
    let path = folder.join(name);
    if !path.is_symlink() && fs::read(&path).is_ok_and(|bytes| bytes == text.as_bytes()) {
        return fs::File::options().write(true).open(&path)?.set_modified(SystemTime::now());
    }
    let mut partial = NamedTempFile::new_in(folder)?;
    partial.write_all(text.as_bytes())?;
    partial.persist(path)?;
    Ok(())
}

/// The command that starts the program of this name, if PATH has it.
pub fn find_program(name: &str) -> Option<Command> {
    let program = which::which(name).ok()?;
    Some(shim::command_behind(&program).unwrap_or_else(|| Command::new(program)))
}

/// Becomes the program, which so has the terminal, the signals and the exit code. It returns only a failure.
#[cfg(unix)]
pub fn hand_over(command: &mut Command) -> io::Result<i32> {
    Err(std::os::unix::process::CommandExt::exec(command))
}

/// Runs the program on this console, and returns its exit code.
#[cfg(not(unix))]
pub fn hand_over(command: &mut Command) -> io::Result<i32> {
    // Ctrl-C reaches every process of the console, and it is for the program to say what it means.
    ctrlc::set_handler(|| {}).map_err(io::Error::other)?;
    Ok(command.status()?.code().unwrap_or(1))
}
