//! Compares what follows each outcome of each agent's work, whichever rows say so.

use std::collections::{HashMap, HashSet};

use schemars::JsonSchema;
use serde::Serialize;

use crate::routing::handover::Handover;
use crate::routing::{Destination, Recovery, Table};

/// One rung of a recovery.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
pub struct RecoveryStep {
    /// A role, `main` or `human`.
    pub to: Destination,
    /// How often one goal may take the step before the next one counts. The last step has no limit.
    pub max: Option<u32>,
}

#[derive(Default)]
pub struct RecoveryComparison {
    pub shifts: Vec<RecoveryShift>,
    /// Some outcome leads where it did, with another `why` or `alert`.
    pub is_reworded: bool,
}

/// An outcome of one agent's work that leads somewhere else than it did. A success has no steps.
pub struct RecoveryShift {
    pub worker: Destination,
    pub outcome: String,
    /// `None` if the work could not end so.
    pub from: Option<Vec<RecoveryStep>>,
    pub to: Vec<RecoveryStep>,
    /// A judge gives the outcome.
    pub is_verdict: bool,
    /// A new step leads on to a later stage, and not back to the work.
    pub moves_on: bool,
}

/// The rows that one outcome of one agent's work has in each table, in the order of their use.
struct Ladders<'a> {
    worker: &'a Destination,
    outcome: &'a str,
    old: Option<Ladder<'a>>,
    new: Ladder<'a>,
}

struct Ladder<'a> {
    rows: Vec<&'a Recovery>,
    steps: Vec<RecoveryStep>,
    /// The `why` and the `alert` of each row that has one.
    notes: Vec<(&'a Destination, Option<&'a str>, Option<f64>)>,
}

/// If the steps of a shift are the same as they were, a `max` is shared with other outcomes than before.
pub(super) fn compare(old: &Table, new: &Table) -> RecoveryComparison {
    let (old_outcomes, new_outcomes) = (old.outcomes_of_work(), new.outcomes_of_work());
    let mut all = Vec::new();
    for (worker, outcomes) in &new_outcomes {
        for &outcome in outcomes {
            let was_possible = old_outcomes.get(worker).is_some_and(|outcomes| outcomes.contains(outcome));
            let before = if was_possible { Some(old.ladder(worker, outcome)) } else { None };
            all.push(Ladders { worker, outcome, old: before, new: new.ladder(worker, outcome) });
        }
    }

    // A row counts its uses across all that it handles, so to split or to join bounded rows is a change.
    let mut new_rows_of: HashMap<usize, HashSet<usize>> = HashMap::new();
    let mut old_rows_of: HashMap<usize, HashSet<usize>> = HashMap::new();
    for (before, after) in all.iter().flat_map(Ladders::bounded_rows) {
        new_rows_of.entry(before).or_default().insert(after);
        old_rows_of.entry(after).or_default().insert(before);
    }
    let is_regrouped = |(before, after)| new_rows_of[&before].len() > 1 || old_rows_of[&after].len() > 1;

    let work_stage = new.work_stage();
    let mut comparison = RecoveryComparison::default();
    for ladders in all {
        let is_unchanged = match &ladders.old {
            Some(before) => {
                before.steps == ladders.new.steps && !ladders.bounded_rows().into_iter().any(is_regrouped)
            }
            // That a new role's success needs no recovery is no news, but a new way to pass a judge is.
            None => ladders.new.steps.is_empty() && (old.is_success(ladders.outcome) || old.is_empty()),
        };
        if !is_unchanged {
            comparison.shifts.push(ladders.into_shift(new, work_stage));
        } else if ladders.old.is_some_and(|before| before.notes != ladders.new.notes) {
            comparison.is_reworded = true;
        }
    }
    comparison
}

impl Ladders<'_> {
    /// If the steps are the same: the index of each bounded row in the old table and in the new.
    fn bounded_rows(&self) -> Vec<(usize, usize)> {
        let mut indices = Vec::new();
        if let Some(old) = &self.old
            && old.steps == self.new.steps
        {
            for (before, after) in old.rows.iter().zip(&self.new.rows) {
                if after.max.is_some() {
                    indices.push((before.index, after.index));
                }
            }
        }
        indices
    }

    fn into_shift(self, table: &Table, work_stage: usize) -> RecoveryShift {
        let stage = match self.worker {
            Destination::Main => work_stage,
            worker => table.stage_of(worker, 0).unwrap_or(work_stage),
        };
        let from = self.old.map(|old| old.steps);
        let moves_on = self.new.rows.iter().any(|row| {
            matches!(table.handover(stage, row), Handover::OtherStage { stage: other } if other > stage)
                && !from.iter().flatten().any(|step| step.to == row.to)
        });
        RecoveryShift {
            worker: self.worker.clone(),
            outcome: self.outcome.to_owned(),
            is_verdict: table.stages.iter().any(|stage| table.is_verdict_on(stage, self.outcome)),
            from,
            to: self.new.steps,
            moves_on,
        }
    }
}

impl Table {
    fn ladder(&self, worker: &Destination, outcome: &str) -> Ladder<'_> {
        if self.is_success(outcome) {
            return Ladder { rows: Vec::new(), steps: Vec::new(), notes: Vec::new() };
        }
        let mut rows = self.rows_for(worker, outcome);
        if let Some(unbounded) = rows.iter().position(|row| row.max.is_none()) {
            rows.truncate(unbounded + 1);
        }
        let mut notes = Vec::new();
        for Recovery { to, why, alert, index: _, from: _, outcomes: _, max: _ } in &rows {
            if why.is_some() || alert.is_some() {
                notes.push((to, why.as_deref(), *alert));
            }
        }
        // A person is next when all rows are used up, so a last row that says so adds nothing.
        while rows.last().is_some_and(|row| row.to == Destination::Human) {
            rows.pop();
        }
        let mut steps: Vec<_> =
            rows.iter().map(|row| RecoveryStep { to: row.to.clone(), max: row.max }).collect();
        if steps.last().is_none_or(|step| step.max.is_some()) {
            steps.push(RecoveryStep { to: Destination::Human, max: None });
        }
        Ladder { rows, steps, notes }
    }
}
