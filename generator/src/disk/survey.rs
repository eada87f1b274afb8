//! A plan for one tree, with the lock file's own part in it, and the order in which it is applied.

use super::apply::{self, Applied};
use super::state::private;
use super::{State, Tree};
use crate::diagnostic::{Diagnostic, Result};
use crate::lock::{self, Lock};
use crate::output::Desired;
use crate::pack::builtin;
use crate::path::RelPath;
use crate::plan::{self, Drift, Finding, Part, Plan, Step};
use crate::source::{File, Source};

/// Every record that a run under way may have written. It is there only after a run was cut short,
/// and lets the next tell that run's files from hand edits.
const JOURNAL: &str = "journal";

pub struct Survey {
    pub plan: Plan,
    /// What was last written, by the lock and the journal together.
    pub known: Lock,
    /// `None` if the lock file is as it should be.
    pub lock_step: Option<Step>,
    lock_file: Option<File>,
    interrupted: bool,
}

impl Survey {
    /// Compares `desired` with the tree. It writes nothing.
    pub fn take(tree: &Tree, desired: &Desired) -> Result<Survey> {
        let parse = |name: &str, file: &File| Lock::parse(&Source::decode(name, file.bytes.clone())?);
        let (before, journal) = (tree.peek(lock::FILE_NAME)?, tree.peek(&private(JOURNAL))?);
        let mut known =
            before.as_ref().map(|file| parse(lock::FILE_NAME, file)).transpose()?.unwrap_or_default();
        if let Some(journal) = &journal {
            known.absorb(parse(&private(JOURNAL), journal)?);
        }
        let plan = plan::plan(desired, &known, builtin::revision(), &|path| tree.peek(path.as_str()))?;

        let bytes = (!plan.lock.records.is_empty()).then(|| plan.lock.to_string().into_bytes());
        let after = bytes.map(|bytes| File { bytes, ..before.clone().unwrap_or_default() });
        let hash = |file: &Option<File>| file.as_ref().map(|file| lock::Hash::of(&file.bytes));
        let path = RelPath::new(lock::FILE_NAME)?;
        let lock_step = (hash(&before) != hash(&after)).then(|| {
            let drift = if before.is_none() { Drift::Missing } else { Drift::Stale };
            Step {
                path,
                before: before.clone(),
                after,
                shared: false,
                findings: vec![Finding { drift, part: Part::File }],
            }
        });
        Ok(Survey { plan, known, lock_step, lock_file: before, interrupted: journal.is_some() })
    }

    /// The same for a run that means to write: if there is anything to write and `proceed` agrees,
    /// the survey was taken under the run lock, which comes with it.
    pub fn take_to_write<'a>(
        tree: &'a Tree,
        desired: &Desired,
        proceed: impl Fn(&Survey) -> bool,
    ) -> Result<(Survey, Option<State<'a>>)> {
        let survey = Survey::take(tree, desired)?;
        // A conflict may be another run's work in progress, unless no run has ever written here.
        if !survey.has_work() || !proceed(&survey) && !State::exists(tree)? {
            return Ok((survey, None));
        }
        let state = State::acquire(tree)?;
        // Any run that came between the survey and the lock has left a journal or a new lock file.
        let undisturbed = !survey.interrupted
            && state.read(JOURNAL)?.is_none()
            && survey.lock_file == tree.peek(lock::FILE_NAME)?;
        let survey = if undisturbed && proceed(&survey) { survey } else { Survey::take(tree, desired)? };
        let state = (survey.has_work() && proceed(&survey)).then_some(state);
        Ok((survey, state))
    }

    pub fn is_clean(&self) -> bool {
        self.plan.steps.is_empty() && self.lock_step.is_none()
    }

    /// Whether there is anything to write, or to clear up after a run that was cut short.
    pub fn has_work(&self) -> bool {
        !self.is_clean() || self.interrupted
    }

    /// The steps worth telling. The lock follows the outputs, so it is news only by itself.
    pub fn news(&self) -> &[Step] {
        if self.plan.steps.is_empty() { self.lock_step.as_slice() } else { &self.plan.steps }
    }

    /// Whether a later Rolecast wrote the outputs, so that going on would undo its work.
    pub fn would_downgrade(&self) -> bool {
        self.known.revision > builtin::revision() && !self.is_clean()
    }

    /// Names a different version of Rolecast as a cause of the drift.
    pub fn version_note(&self) -> Option<Diagnostic> {
        let (theirs, ours) = (self.known.revision, builtin::revision());
        if self.would_downgrade() {
            let message = format!(
                "a newer Rolecast wrote these outputs (packs revision {theirs}; this one has {ours})"
            );
            Some(
                Diagnostic::error(message)
                    .help("upgrade Rolecast; `--force` would go back to the older output"),
            )
        } else if (1..ours).contains(&theirs) && !self.is_clean() {
            let message = format!(
                "Rolecast was upgraded since these outputs were written (packs revision {theirs}, now {ours})"
            );
            Some(Diagnostic::note(message).help("that alone can make outputs stale"))
        } else {
            None
        }
    }

    /// Carries out the plan, conflicts included. Whatever stops it, each file is whole, and the
    /// next run can finish.
    pub fn apply(&self, state: &State<'_>) -> Result<Applied> {
        if self.interrupted {
            apply::clear_partials(
                state.tree(),
                self.known.records.keys().map(RelPath::as_str).chain([lock::FILE_NAME]),
            );
        }
        let mut journal = self.known.clone();
        journal.absorb(self.plan.lock.clone());
        state.write(JOURNAL, journal.to_string().as_bytes())?;
        let applied = apply::apply_steps(state, &self.plan.steps, self.lock_step.as_ref())?;
        state.remove(JOURNAL)?;
        Ok(applied)
    }
}
