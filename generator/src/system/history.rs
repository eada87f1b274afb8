//! What earlier runs wrote in a tree: by the lock, by the journal of a run that was cut short, and
//! failing those by what bears Rolecast's mark.

use super::Tree;
use super::state::private;
use crate::base::diagnostic::Result;
use crate::base::inputs::File;
use crate::base::source::Source;
use crate::plan::lock::{self, Lock};

/// Every record that a run under way may have written. It is there only after a run was cut short,
/// and lets the next tell that run's files from hand edits.
pub(super) const JOURNAL: &str = "journal";

/// The records of the outputs that are kept out of git. A committed record would tell of another
/// checkout's file, and make this one's look edited by hand.
pub(super) const UNSHARED: &str = "unshared.lock";

pub struct History {
    pub known: Lock,
    pub(super) lock_file: Option<File>,
    /// What this checkout last wrote of the outputs that are kept out of git.
    pub(super) unshared: Lock,
    /// A run was cut short.
    pub(super) interrupted: bool,
    /// There is no lock, though Rolecast has plainly written here.
    pub(super) lock_is_lost: bool,
}

impl History {
    /// By the lock alone, which needs no private state.
    pub fn of_lock(tree: &Tree) -> Result<History> {
        let lock_file = tree.peek(lock::FILE_NAME)?;
        let known = match &lock_file {
            Some(file) => parse(lock::FILE_NAME, file)?,
            None => Lock::default(),
        };
        Ok(History { known, lock_file, unshared: Lock::default(), interrupted: false, lock_is_lost: false })
    }

    /// Adds the records of the outputs that are kept out of git.
    pub fn add_unshared(&mut self, tree: &Tree) -> Result<()> {
        if let Some(file) = tree.peek(&private(UNSHARED))? {
            self.unshared = parse(&private(UNSHARED), &file)?;
            self.known.absorb(self.unshared.clone());
        }
        Ok(())
    }

    /// By the lock and all private state.
    pub fn read(tree: &Tree) -> Result<History> {
        let mut history = History::of_lock(tree)?;
        if let Some(journal) = tree.peek(&private(JOURNAL))? {
            history.known.absorb(parse(&private(JOURNAL), &journal)?);
            history.interrupted = true;
        }
        history.add_unshared(tree)?;
        Ok(history)
    }

    /// Whether nothing on the disk tells of an earlier run.
    pub fn is_blank(&self) -> bool {
        self.known.records.is_empty()
    }

    pub fn lock_is_lost(&self) -> bool {
        self.lock_is_lost
    }

    /// Takes records that were made up from the disk, for want of a lock.
    pub fn recognise(&mut self, recognised: Lock) {
        self.lock_is_lost = !recognised.records.is_empty();
        self.known.absorb(recognised);
    }
}

fn parse(name: &str, file: &File) -> Result<Lock> {
    Lock::parse(&Source::decode(name, file.bytes.clone())?)
}
