//! Which outcomes each agent's work can have, and which recovery rows handle them.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};

use super::{Destination, Recovery, Stage, Table};

/// Some outcomes for each role and for the main agent.
pub(super) type OutcomesByWorker<'a> = IndexMap<Destination, IndexSet<&'a str>>;

/// The positions of the recovery rows by their `from`. With it, a ladder of thousands of roles is
/// proved in linear time.
#[derive(Clone, Debug, Default)]
pub(super) struct RecoveryIndex {
    from_anyone: Vec<usize>,
    from_worker: HashMap<Destination, Vec<usize>>,
}

impl RecoveryIndex {
    fn new(rows: &[Recovery]) -> RecoveryIndex {
        let mut index = RecoveryIndex::default();
        for (position, row) in rows.iter().enumerate() {
            let Some(workers) = &row.from else {
                index.from_anyone.push(position);
                continue;
            };
            for worker in workers {
                index.from_worker.entry(worker.clone()).or_default().push(position);
            }
        }
        index
    }
}

impl Table {
    /// Whether `row` ever gets to handle this outcome of the work of a role that is in a stage.
    pub fn can_take(&self, row: &Recovery, worker: &Destination, outcome: &str) -> bool {
        if !row.matches(worker, outcome) {
            return false;
        }
        let is_possible = self.is_own_outcome(worker, outcome)
            || self.stages.iter().any(|stage| stage.has(worker) && self.is_verdict_on(stage, outcome));
        if !is_possible {
            return false;
        }
        // An earlier row with no `max` never runs out of uses.
        let matching = self.rows_for(worker, outcome);
        !matching.iter().any(|other| other.index < row.index && other.max.is_none())
    }

    /// The recovery rows that match an outcome of `worker`'s work, in order.
    pub(super) fn rows_for(&self, worker: &Destination, outcome: &str) -> Vec<&Recovery> {
        let positions = self.positions_of_rows_for(worker, outcome);
        positions.into_iter().map(|position| &self.recovery[position]).collect()
    }

    /// The positions of those rows in `recovery`.
    pub(super) fn positions_of_rows_for(&self, worker: &Destination, outcome: &str) -> Vec<usize> {
        let index = self.recovery_index.get_or_init(|| RecoveryIndex::new(&self.recovery));
        let from_worker = index.from_worker.get(worker).map(Vec::as_slice).unwrap_or_default();
        let mut positions = Vec::new();
        for &position in index.from_anyone.iter().chain(from_worker) {
            if self.recovery[position].handles(outcome) {
                positions.push(position);
            }
        }
        positions.sort_unstable();
        positions.dedup();
        positions
    }

    /// The outcomes that the judges of a stage may give.
    pub(super) fn verdicts_on(&self, stage: &Stage) -> IndexSet<&str> {
        let mut verdicts = IndexSet::new();
        for part in self.parts.values() {
            if part.judges.as_ref() == Some(&stage.name) {
                verdicts.extend(part.returns.iter().map(String::as_str));
            }
        }
        verdicts
    }

    pub(super) fn is_verdict_on(&self, stage: &Stage, outcome: &str) -> bool {
        let mut judges = self.parts.values().filter(|part| part.judges.as_ref() == Some(&stage.name));
        judges.any(|judge| judge.returns.iter().any(|verdict| verdict == outcome))
    }

    /// The outcomes that a role gives about its own work. A judge has none.
    pub(super) fn own_outcomes(&self, worker: &Destination) -> &[String] {
        match self.part(worker) {
            Some(part) if part.judges.is_none() => &part.returns,
            _ => &[],
        }
    }

    pub(super) fn is_own_outcome(&self, worker: &Destination, outcome: &str) -> bool {
        self.own_outcomes(worker).iter().any(|returned| returned == outcome)
    }

    /// The outcomes that each agent's work can have: those that it gives itself, the verdicts on its
    /// stages, and, if it is in no stage, the verdicts on the work that it takes over.
    pub(super) fn outcomes_of_work(&self) -> OutcomesByWorker<'_> {
        let mut by_worker = self.verdicts_on_staged_work();
        self.add_verdicts_on_work_taken_over(&mut by_worker);
        for (worker, verdicts) in &mut by_worker {
            let mut outcomes: IndexSet<&str> = self.own_outcomes(worker).iter().map(String::as_str).collect();
            outcomes.append(verdicts);
            *verdicts = outcomes;
        }
        by_worker
    }

    fn verdicts_on_staged_work(&self) -> OutcomesByWorker<'_> {
        let mut by_worker = OutcomesByWorker::with_capacity(self.parts.len() + 1);
        for role in self.parts.keys() {
            by_worker.insert(Destination::named(role), IndexSet::new());
        }
        by_worker.insert(Destination::Main, IndexSet::new());

        for stage in &self.stages {
            let on_stage = self.verdicts_on(stage);
            for row in &stage.rows {
                if let Some(verdicts) = by_worker.get_mut(&row.role) {
                    verdicts.extend(&on_stage);
                }
            }
        }
        by_worker
    }

    /// An agent that is in no stage takes over the work that a recovery row sends to it, and is judged
    /// as that work would have been. It may hand the work on in turn.
    fn add_verdicts_on_work_taken_over<'a>(&'a self, by_worker: &mut OutcomesByWorker<'a>) {
        let first_stages = self.first_stages();
        let mut pending = Vec::new();
        for (worker, verdicts) in by_worker.iter() {
            if !verdicts.is_empty() {
                pending.push(worker.clone());
            }
        }

        while let Some(worker) = pending.pop() {
            let verdicts = by_worker[&worker].clone();
            let own_outcomes = self.own_outcomes(&worker).iter().map(String::as_str);
            for outcome in own_outcomes.chain(verdicts.iter().copied()) {
                for row in self.rows_for(&worker, outcome) {
                    let takes_over =
                        !first_stages.contains_key(&row.to) && self.stage_judged_by(&row.to).is_none();
                    if takes_over
                        && let Some(inherited) = by_worker.get_mut(&row.to)
                        && !verdicts.is_subset(inherited)
                    {
                        inherited.extend(&verdicts);
                        pending.push(row.to.clone());
                    }
                }
            }
        }
    }

    /// For each agent that has a row in some stage, the index of the first such stage.
    pub(super) fn first_stages(&self) -> HashMap<&Destination, usize> {
        let mut first_stages = HashMap::new();
        for (index, stage) in self.stages.iter().enumerate() {
            for row in &stage.rows {
                if row.role.is_agent() {
                    first_stages.entry(&row.role).or_insert(index);
                }
            }
        }
        first_stages
    }
}
