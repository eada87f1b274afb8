//! Finds a way for work to go round the recovery table for ever.
//!
//! A row with a `max` runs out of uses, so an endless goal ends up using only rows that have none.
//! Those rows make a graph of agents, and an endless loop is a cycle in it.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::{Destination, Recovery, Routing};

/// A way for work to pass from one agent to another that no `max` limits.
#[derive(Clone)]
pub(super) struct Hop<'a> {
    pub from: Destination,
    pub outcome: &'a str,
    pub row: &'a Recovery,
    /// The row leads to a role that only helps. When that succeeds, the work is back with `from`.
    pub comes_back: bool,
}

impl Hop<'_> {
    /// Who has the work after the hop.
    fn end(&self) -> &Destination {
        if self.comes_back { &self.from } else { &self.row.to }
    }
}

impl Routing {
    /// The hops of an endless loop in their order, if there is such a loop.
    pub(super) fn endless_loop(&self) -> Option<Vec<Hop<'_>>> {
        find_cycle(&self.unbounded_hops())
    }

    fn unbounded_hops(&self) -> Vec<Hop<'_>> {
        let first_stages = self.first_stages();
        let mut hops = Vec::new();
        for (worker, outcomes) in self.outcomes_of_work() {
            // Outside the stages the main agent only decides what to do, as a person would.
            if worker == Destination::Main && !first_stages.contains_key(&worker) {
                continue;
            }
            for outcome in outcomes {
                if self.is_success(outcome) {
                    continue;
                }
                let rows = self.rows_for(&worker, outcome);
                let Some(row) = rows.into_iter().find(|row| row.max.is_none()) else {
                    continue;
                };
                if row.to == Destination::Human {
                    continue;
                }
                hops.push(Hop { from: worker.clone(), outcome, row, comes_back: false });
                if self.comes_back(&worker, outcome, &row.to, &first_stages) {
                    hops.push(Hop { from: worker.clone(), outcome, row, comes_back: true });
                }
            }
        }
        hops
    }

    /// Whether `worker`'s work can end in `outcome` again once `helper` has had its turn.
    fn comes_back(
        &self,
        worker: &Destination,
        outcome: &str,
        helper: &Destination,
        first_stages: &HashMap<&Destination, usize>,
    ) -> bool {
        let Some(helper_part) = self.part(helper) else {
            return false;
        };
        // A second judge may give the same verdict on the same work.
        if helper_part.judges.is_some() {
            return helper_part.returns.iter().any(|verdict| verdict == outcome);
        }
        // A role that is in no stage, or in one of the worker's, takes the work over.
        let (Some(helper_stage), Some(worker_stage)) = (first_stages.get(helper), first_stages.get(worker))
        else {
            return false;
        };
        if self.stages.iter().any(|stage| stage.has(worker) && stage.has(helper)) {
            return false;
        }
        // After an earlier stage the worker runs again. After a later one, its work is judged again.
        let is_verdict = !self.is_own_outcome(worker, outcome);
        helper_stage < worker_stage || is_verdict
    }
}

/// This is a depth-first search. It keeps its own stack, since a ladder may be thousands of roles long.
fn find_cycle<'a>(hops: &[Hop<'a>]) -> Option<Vec<Hop<'a>>> {
    let mut untried: HashMap<&Destination, Vec<&Hop<'a>>> = HashMap::new();
    for hop in hops {
        untried.entry(&hop.from).or_default().push(hop);
    }

    for start in hops {
        // The agents on the way from the start, each with the hop by which the work left it.
        let mut trail: IndexMap<&Destination, &Hop<'a>> = IndexMap::new();
        let mut current = &start.from;
        loop {
            let Some(hop) = untried.get_mut(current).and_then(Vec::pop) else {
                let Some((previous, _)) = trail.pop() else { break };
                current = previous;
                continue;
            };
            trail.insert(current, hop);
            current = hop.end();
            if let Some(first) = trail.get_index_of(current) {
                return Some(trail[first..].values().map(|&hop| hop.clone()).collect());
            }
        }
    }
    None
}
