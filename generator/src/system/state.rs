//! `.rolecast/`: the run lock, the journal of a run under way, and saved copies. It is private to
//! the user, ignores itself in git, and appears only once something is written.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::tree::if_present;
use super::{Tree, portable};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::parallel;
use crate::base::path::{RelPath, STATE};

const RUN_LOCK: &str = "run.lock";

/// The right to write in a tree. Other runs wait until it is dropped.
pub struct State<'a> {
    tree: &'a Tree,
    _run_lock: fs::File,
}

/// A private file's path in the tree.
pub fn private(name: &str) -> String {
    format!("{STATE}/{name}")
}

impl<'a> State<'a> {
    /// Whether any run has written here.
    pub fn exists(tree: &Tree) -> Result<bool> {
        Ok(tree.locate(&private(RUN_LOCK))?.metadata.is_some())
    }

    /// Waits for the run lock.
    pub fn acquire(tree: &'a Tree) -> Result<State<'a>> {
        let name = private(RUN_LOCK);
        let path = tree.locate(&name)?.real;
        // The file is never replaced, since a lock on a replaced file excludes nobody.
        let hold = || {
            fs::create_dir_all(tree.dir())?;
            create_folder_for(&path)?;
            let file = owner_only().create(true).truncate(false).open(&path)?;
            file.lock()?;
            Ok(file)
        };
        let run_lock = hold().map_err(|error| Diagnostic::io("write", &name, &error))?;
        let state = State { tree, _run_lock: run_lock };
        if state.read(".gitignore")?.is_none() {
            state.write(".gitignore", b"*\n")?;
        }
        Ok(state)
    }

    pub fn tree(&self) -> &'a Tree {
        self.tree
    }

    pub fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.tree.peek(&private(name))?.map(|file| file.bytes))
    }

    /// Replaces a private file in one step.
    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.replace(name, |file| file.write_all(bytes))
    }

    /// The same, for what no run could make again. It has reached the disk when this returns.
    pub fn write_durably(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.replace(name, |file| file.write_all(bytes).and_then(|()| file.sync_all()))
    }

    fn replace(&self, name: &str, fill: impl FnOnce(&mut fs::File) -> io::Result<()>) -> Result<()> {
        let name = private(name);
        let path = self.tree.locate(&name)?.entry;
        let partial = self.tree.locate(&private("partial"))?.entry;
        let write = || {
            create_folder_for(&path)?;
            if_present(fs::remove_file(&partial))?;
            fill(&mut owner_only().create_new(true).open(&partial)?)?;
            portable::replace(&partial, &path)
        };
        Ok(write().map_err(|error| Diagnostic::io("write", &name, &error))?)
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        let name = private(name);
        let removed = if_present(fs::remove_file(self.tree.locate(&name)?.entry));
        removed.map_err(|error| Diagnostic::io("remove", &name, &error))?;
        Ok(())
    }

    /// Gives up the lock, and removes the whole folder if it holds nothing else of use. Returns
    /// whether it did.
    pub fn remove_if_unused(self) -> Result<bool> {
        let tree = self.tree;
        drop(self);
        if tree.files(STATE)?.iter().any(|file| file != RUN_LOCK && file != ".gitignore") {
            return Ok(false);
        }
        let folder = tree.dir().join(STATE);
        fs::remove_dir_all(&folder).map_err(|error| Diagnostic::io("remove", folder.display(), &error))?;
        Ok(true)
    }

    /// Copies files into a new folder under `saved/`, and returns that folder.
    pub fn save(&self, files: &[(&RelPath, &[u8])]) -> Result<Option<PathBuf>> {
        if files.is_empty() {
            return Ok(None);
        }
        let now =
            jiff::Timestamp::try_from(SystemTime::now()).unwrap_or_default().strftime("%Y-%m-%dT%H%M%SZ");
        let mut folder = format!("saved/{now}");
        while self.tree.locate(&private(&folder))?.metadata.is_some() {
            folder.push('+');
        }
        let copies = parallel::try_map(files, |(path, bytes)| -> Result<_> {
            let copy = self.tree.locate(&private(&format!("{folder}/{path}")))?.entry;
            let write = || {
                create_folder_for(&copy)?;
                owner_only().create_new(true).open(&copy)?.write_all(bytes)
            };
            write().map_err(|error| Diagnostic::io("save a copy of", path, &error))?;
            Ok((path, copy))
        })?;
        // Once all are written, the first sync does most of the work for the rest.
        parallel::try_map(&copies, |(path, copy)| {
            let synced = owner_only().open(copy).and_then(|file| file.sync_all());
            synced.map_err(|error| Diagnostic::io("save a copy of", path, &error))
        })?;
        Ok(Some(private(&folder).into()))
    }
}

pub(super) fn owner_only() -> fs::OpenOptions {
    let mut options = fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).clone()
}

pub(super) fn create_folder_for(file: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(file.parent().unwrap_or(file))
}
