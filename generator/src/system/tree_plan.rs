//! A plan for one tree, with the lock file's own part in it, and the order in which it is applied.

use std::collections::HashSet;

use super::apply::{self, Applied};
use super::history::{JOURNAL, UNSHARED};
use super::{History, State, Tree, TreeView};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result, Severity};
use crate::base::inputs::File;
use crate::base::path::RelPath;
use crate::pack::builtin;
use crate::plan::lock::{self, Hash, Lock};
use crate::plan::{self, Drift, Finding, Part, Plan, Step, recognise};
use crate::policy;
use crate::render::output::Desired;

pub struct TreePlan {
    pub plan: Plan,
    pub history: History,
    /// What a host would lose, or run in a role's place, once the plan is carried out. Each is an error.
    pub harm: Diagnostics,
    /// The part of the plan's lock that is for the outputs which are kept out of git.
    unshared: Lock,
    /// `None` if the lock file is as it should be.
    lock_step: Option<Step>,
    /// Another policy in the folder, which the outputs belong to.
    other_policy: Option<String>,
}

impl TreePlan {
    /// Compares `desired` with the tree, and writes nothing. `policy` is the name of a project's
    /// policy; a host's home has none.
    pub fn take(
        view: &TreeView<'_>,
        history: History,
        desired: &Desired,
        policy: Option<&str>,
    ) -> Result<TreePlan> {
        let mut plan = plan::plan(desired, &history.known, builtin::revision(), view)?;
        if history.lock_is_lost {
            plan.warnings.push(recognise::lost_lock_warning(&plan));
        }
        if policy != Some(policy::FILE_NAME) {
            plan.lock.policy = policy.map(str::to_owned);
        }
        let other_policy = policy.and_then(|name| history.other_policy(view.tree, name));

        let mut unshared = Lock { revision: plan.lock.revision, ..Lock::default() };
        for path in &view.unshared {
            if let Some(records) = plan.lock.records.remove(path) {
                unshared.records.insert(path.clone(), records);
            }
        }
        let mut lock_step = lock_step(history.lock_file.as_ref(), &plan.lock)?;
        plan.lock.records.extend(unshared.records.clone());
        // A read-only lock file is a conflict, and conflicts are looked for among the plan's steps.
        if let Some(step) = lock_step.take_if(|step| step.has_conflict()) {
            plan.steps.push(step);
        }
        Ok(TreePlan { plan, history, harm: Diagnostics::default(), unshared, lock_step, other_policy })
    }

    /// Makes a plan for a run that means to write. If there is anything to write and `proceed` agrees,
    /// the run lock comes with it, and no other run has written since the plan was made.
    pub fn take_to_write(
        tree: &Tree,
        take: impl Fn() -> Result<TreePlan>,
        proceed: impl Fn(&TreePlan) -> bool,
    ) -> Result<(TreePlan, Option<State<'_>>)> {
        let mut plan = take()?;
        // A conflict may be another run's work in progress, unless no run has ever written here.
        if !plan.has_work() || !proceed(&plan) && !State::exists(tree)? {
            return Ok((plan, None));
        }
        let state = State::acquire(tree)?;
        // Any run that came between the plan and the lock has left a journal or a new lock file.
        let undisturbed = !plan.history.interrupted
            && state.read(JOURNAL)?.is_none()
            && plan.history.lock_file == tree.peek(lock::FILE_NAME)?;
        if !undisturbed || !proceed(&plan) {
            plan = take()?;
        }
        let will_write = plan.has_work() && proceed(&plan);
        Ok((plan, if will_write { Some(state) } else { None }))
    }

    /// Takes in what the hosts would make of the plan.
    pub fn add_review(&mut self, found: Diagnostics) {
        for diagnostic in found.0 {
            if diagnostic.severity == Severity::Error {
                self.harm.push(diagnostic);
            } else {
                self.plan.warnings.push(diagnostic);
            }
        }
    }

    pub fn is_clean(&self) -> bool {
        self.plan.steps.is_empty() && self.lock_step.is_none()
    }

    /// Whether there is anything to write, or to clear up after a run that was cut short.
    pub fn has_work(&self) -> bool {
        !self.is_clean() || self.history.interrupted || self.unshared.records != self.history.unshared.records
    }

    /// In a fresh clone, the outputs that are kept out of git are missing through nobody's fault.
    pub fn excuse_missing(&mut self, unshared: &HashSet<RelPath>) {
        if !self.history.unshared.records.is_empty() {
            return;
        }
        let is_excused = |step: &Step| {
            unshared.contains(&step.path)
                && step.findings.iter().all(|finding| finding.drift == Drift::Missing)
        };
        self.plan.steps.retain(|step| !is_excused(step));
        self.lock_step.take_if(|step| is_excused(step));
    }

    /// Whether it takes `--force` to carry out the plan.
    pub fn is_blocked(&self) -> bool {
        self.plan.has_conflict()
            || self.harm.has_errors()
            || self.would_downgrade()
            || self.other_policy.is_some()
    }

    /// The steps to tell the user of. The lock changes whenever an output does, so it is named only
    /// when it is the only change.
    pub fn into_reported_steps(self) -> Vec<Step> {
        match self.lock_step {
            Some(lock_step) if self.plan.steps.is_empty() => vec![lock_step],
            _ => self.plan.steps,
        }
    }

    /// Whether a later Rolecast wrote the outputs, so that going on would undo its work.
    fn would_downgrade(&self) -> bool {
        self.history.known.revision > builtin::revision() && !self.is_clean()
    }

    /// Names another policy, or another version of Rolecast, as the cause of the drift.
    pub fn cause(&self) -> Option<Diagnostic> {
        let theirs = self.history.known.revision;
        let ours = builtin::revision();
        if let Some(other) = &self.other_policy {
            let message =
                format!("the outputs in this folder belong to {other}, and a folder has one policy");
            let help = format!(
                "to try another policy, give it a folder of its own, or ask `explain` and `route`; to replace {other}, move it away or use `--force`"
            );
            Some(Diagnostic::error(Code::OtherPolicy, message).help(help))
        } else if self.would_downgrade() {
            let message = format!(
                "a newer Rolecast wrote these outputs (packs revision {theirs}; this one has {ours})"
            );
            let help = "upgrade Rolecast; `--force` would go back to the older output";
            Some(Diagnostic::error(Code::Version, message).help(help))
        } else if (1..ours).contains(&theirs) && !self.is_clean() {
            let message = format!(
                "Rolecast was upgraded since these outputs were written (packs revision {theirs}, now {ours})"
            );
            Some(Diagnostic::note(Code::Version, message).help("that alone can make outputs stale"))
        } else {
            None
        }
    }

    /// Carries out the plan, conflicts included. Whatever stops it, each file is whole, and the
    /// next run can finish.
    pub fn apply(&self, state: &State<'_>) -> Result<Applied> {
        let known = &self.history.known;
        if self.history.interrupted {
            apply::clear_partials(
                state.tree(),
                known.records.keys().map(RelPath::as_str).chain([lock::FILE_NAME]),
            );
        }
        let mut journal = known.clone();
        journal.absorb(self.plan.lock.clone());
        journal.policy = Some(self.plan.lock.policy.as_deref().unwrap_or(policy::FILE_NAME).to_owned());
        state.write(JOURNAL, journal.to_string().as_bytes())?;
        let applied = apply::apply_steps(state, &self.plan.steps, self.lock_step.as_ref())?;
        if self.unshared.records.is_empty() {
            state.remove(UNSHARED)?;
        } else {
            state.write(UNSHARED, self.unshared.to_string().as_bytes())?;
        }
        state.remove(JOURNAL)?;
        Ok(applied)
    }
}

/// The step that makes the lock file hold `lock`. An empty lock is no file at all.
pub(super) fn lock_step(before: Option<&File>, lock: &Lock) -> Result<Option<Step>> {
    let mut after = None;
    if !lock.is_empty() {
        let File { executable, linked, read_only, .. } = *before.unwrap_or(&File::default());
        after = Some(File { bytes: lock.to_string().into_bytes(), executable, linked, read_only });
    }
    let hash = |file: &File| Hash::of(&file.bytes);
    if before.map(hash) == after.as_ref().map(hash) {
        return Ok(None);
    }
    let drift = if before.is_none() { Drift::Missing } else { Drift::Stale };
    let mut step = Step {
        path: RelPath::new(lock::FILE_NAME)?,
        before: before.cloned(),
        after,
        shared: false,
        in_doubt: false,
        findings: vec![Finding { drift, part: Part::File }],
    };
    step.respect_read_only();
    Ok(Some(step))
}
