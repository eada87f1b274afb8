//! The order in which `detach` writes, so that every state on the way works and the next run can finish.

use super::apply::{self, Applied};
use super::history::{JOURNAL, UNSHARED};
use super::state::private;
use super::{State, Tree};
use crate::base::diagnostic::Result;
use crate::base::path::RelPath;
use crate::plan::Step;
use crate::plan::lock::{self, Lock};

/// The journal ends in this comment once only the last round is left. Where outputs go depends on the
/// markers, so after that they could not be rendered again. Any other write replaces the journal.
const ONLY_LAST_ROUND: &str =
    "# The outputs work without Rolecast, and only its markers and names are left.\n";

/// Each list of steps is whole on the disk before the next begins.
#[derive(Default)]
pub struct Departure {
    /// What any run has written, and what this one may.
    pub journal: Lock,
    /// Among them are the steps that take the guard's hooks out.
    pub outputs: Vec<Step>,
    /// The deletions of the guard's rules. A hook that outlived them would refuse every call of a child.
    pub rules: Vec<Step>,
    /// The last round: texts without their markers, and files under their new names.
    pub unmarked: Vec<Step>,
    /// The deletions of those files' old names.
    pub old_names: Vec<Step>,
    pub lock: Option<Step>,
}

/// Whether a run was cut short in its last round.
pub fn only_last_round_is_left(tree: &Tree) -> Result<bool> {
    let journal = tree.peek(&private(JOURNAL))?;
    Ok(journal.is_some_and(|file| file.bytes.ends_with(ONLY_LAST_ROUND.as_bytes())))
}

impl Departure {
    pub fn apply(&self, state: &State<'_>) -> Result<Applied> {
        let tree = state.tree();
        if state.read(JOURNAL)?.is_some() {
            let recorded = self.journal.records.keys().map(RelPath::as_str);
            apply::clear_partials(tree, recorded.chain([lock::FILE_NAME]));
        }
        let journal = self.journal.to_string();
        let mut applied = Applied::default();
        if !only_last_round_is_left(tree)? {
            state.write(JOURNAL, journal.as_bytes())?;
            applied = apply::apply_steps(state, &self.outputs, None)?;
            let rules = apply::apply_steps(state, &self.rules, None)?;
            applied.saved = applied.saved.or(rules.saved);
            state.write(JOURNAL, (journal + ONLY_LAST_ROUND).as_bytes())?;
        }
        apply::apply_steps(state, &self.unmarked, None)?;
        apply::apply_steps(state, &self.old_names, self.lock.as_ref())?;
        state.remove(UNSHARED)?;
        state.remove(JOURNAL)?;
        Ok(applied)
    }
}
