//! What earlier runs wrote in a tree: by the lock, by the journal of a run that was cut short, and
//! failing those by what bears Rolecast's mark.

use super::Tree;
use super::state::private;
use super::tree_plan::lock_step;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::inputs::File;
use crate::base::source::Source;
use crate::plan::Step;
use crate::plan::lock::{self, Lock, Pins};
use crate::policy;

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

    /// The policy that the lock belongs to, if it is still there and is not the file `name`.
    pub fn other_policy(&self, tree: &Tree, name: &str) -> Option<String> {
        let owner = self.known.policy.as_deref().unwrap_or(policy::FILE_NAME);
        if owner == name || self.known.is_empty() {
            return None;
        }
        let location = tree.locate(owner).ok()?;
        let is_another_file = location.metadata.is_some() && tree.real(name) != Some(location.real);
        if is_another_file { Some(owner.to_owned()) } else { None }
    }

    /// The step that gives the lock these pins for the policy `name`, and keeps the rest of it.
    pub fn step_to_pin(&self, pins: &Pins, name: &str) -> Result<Option<Step>> {
        if self.known.pins == *pins {
            return Ok(None);
        }
        let policy = if name == policy::FILE_NAME { None } else { Some(name.to_owned()) };
        let step =
            lock_step(self.lock_file.as_ref(), &Lock { pins: pins.clone(), policy, ..self.known.clone() })?;
        if step.as_ref().is_some_and(Step::has_conflict) {
            let message = format!("nothing was written: {} is read-only", lock::FILE_NAME);
            return Err(Diagnostic::error(Code::Conflict, message).help("make it writable").into());
        }
        Ok(step)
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
