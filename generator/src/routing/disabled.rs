//! Works out the routing that is left when some roles are disabled.

use indexmap::{IndexMap, IndexSet};

use super::outcomes::OutcomesByWorker;
use super::{Destination, Example, Expectation, HistoryEntry, Part, Recovery, Stage, Table};

impl Table {
    /// The routing among the `enabled` roles alone. The stage rows of the others fall away, and a
    /// recovery row that leads to one of them leads on to where that role's own failure would.
    pub fn among(&self, enabled: IndexMap<String, Part>) -> Table {
        let remainder = Remainder::new(self, &enabled);
        Table {
            facts: self.facts.clone(),
            stages: remainder.stages(),
            success: remainder.success(),
            recovery: remainder.recovery(),
            examples: remainder.examples(),
            // An invariant stays, since its job is to catch what a disabled role leaves behind.
            invariants: self.invariants.clone(),
            parts: enabled,
            ..Table::default()
        }
    }
}

/// A routing as it looks with only some of its roles.
struct Remainder<'a> {
    whole: &'a Table,
    enabled: &'a IndexMap<String, Part>,
    /// The outcomes that some enabled role returns.
    returned: IndexSet<&'a str>,
    /// The outcomes that each agent's work can have in the whole routing.
    outcomes_of_work: OutcomesByWorker<'a>,
}

/// Where a recovery row ends up once it has passed over the disabled roles.
#[derive(PartialEq, Eq, Hash)]
struct Landing {
    to: Destination,
    /// The tightest bound of the rows on the way.
    max: Option<u32>,
}

impl<'a> Remainder<'a> {
    fn new(whole: &'a Table, enabled: &'a IndexMap<String, Part>) -> Remainder<'a> {
        let mut returned = IndexSet::new();
        for part in enabled.values() {
            returned.extend(part.returns.iter().map(String::as_str));
        }
        Remainder { whole, enabled, returned, outcomes_of_work: whole.outcomes_of_work() }
    }

    fn is_disabled(&self, destination: &Destination) -> bool {
        destination.role().is_some_and(|role| self.names_disabled_role(role))
    }

    fn names_disabled_role(&self, name: &str) -> bool {
        self.whole.parts.contains_key(name) && !self.enabled.contains_key(name)
    }

    fn stages(&self) -> Vec<Stage> {
        let mut stages = self.whole.stages.clone();
        for stage in &mut stages {
            stage.rows.retain(|row| !self.is_disabled(&row.role));
        }
        stages
    }

    fn success(&self) -> Vec<String> {
        let mut success = self.whole.success.clone();
        success.retain(|outcome| self.returned.contains(outcome.as_str()));
        success
    }

    fn recovery(&self) -> Vec<Recovery> {
        let mut rows = Vec::new();
        for row in &self.whole.recovery {
            let mut from = row.from.clone();
            if let Some(workers) = &mut from {
                workers.retain(|worker| !self.is_disabled(worker));
                if workers.is_empty() {
                    continue;
                }
            }
            // The outcomes of one row may now lead to different places, which splits the row.
            for (Landing { to, max }, outcomes) in self.outcomes_by_landing(row) {
                // The reason was written for the old destination, and would mislead for another.
                let why = if to == row.to { row.why.clone() } else { None };
                rows.push(Recovery {
                    index: row.index,
                    from: from.clone(),
                    outcomes,
                    to,
                    max,
                    alert: row.alert,
                    why,
                });
            }
        }
        rows
    }

    fn outcomes_by_landing(&self, row: &'a Recovery) -> IndexMap<Landing, Vec<String>> {
        let mut by_landing: IndexMap<Landing, Vec<String>> = IndexMap::new();
        for outcome in &row.outcomes {
            if self.returned.contains(outcome.as_str()) {
                by_landing.entry(self.landing(row, outcome)).or_default().push(outcome.clone());
            }
        }
        by_landing
    }

    fn landing(&self, mut row: &'a Recovery, outcome: &str) -> Landing {
        let mut max = row.max;
        let mut passed_over = IndexSet::new();
        while self.is_disabled(&row.to) {
            passed_over.insert(&row.to);
            let Some(next_row) = self.row_after(&row.to, outcome, &passed_over) else {
                return Landing { to: Destination::Human, max };
            };
            max = tighter_bound(max, next_row.max);
            row = next_row;
        }
        Landing { to: row.to.clone(), max }
    }

    /// The row that would have handled a failure of the disabled `role`. The best guide is a row for
    /// the same outcome, then a row written for this very role, and then a row for anyone.
    fn row_after(
        &self,
        role: &Destination,
        outcome: &str,
        passed_over: &IndexSet<&Destination>,
    ) -> Option<&'a Recovery> {
        let mut failures = self.outcomes_of_work[role].clone();
        failures.retain(|failure| !self.whole.is_success(failure));

        let mut first_for_role = None;
        let mut first_for_anyone = None;
        for row in &self.whole.recovery {
            if passed_over.contains(&row.to) || !failures.iter().any(|failure| row.matches(role, failure)) {
                continue;
            }
            if failures.contains(outcome) && row.handles(outcome) {
                return Some(row);
            }
            if row.from.is_some() {
                first_for_role.get_or_insert(row);
            } else {
                first_for_anyone.get_or_insert(row);
            }
        }
        first_for_role.or(first_for_anyone)
    }

    fn examples(&self) -> Vec<Example> {
        self.whole.examples.iter().filter(|example| self.still_applies(example)).cloned().collect()
    }

    /// An example no longer applies if it names a disabled role, or a route or an outcome that went
    /// away with one.
    fn still_applies(&self, example: &Example) -> bool {
        if example.expect.iter().any(|expectation| self.expects_disabled_role(expectation)) {
            return false;
        }
        for entry in &example.after {
            if let HistoryEntry::Outcome(work) = entry
                && (self.is_disabled(&work.agent) || !self.returned.contains(work.outcome.as_str()))
            {
                return false;
            }
        }
        !example.next.as_ref().is_some_and(|next| self.is_disabled(next))
    }

    fn expects_disabled_role(&self, expectation: &Expectation) -> bool {
        let expected = &expectation.route_or_role;
        if self.names_disabled_role(expected) {
            return true;
        }
        let Ok(stage) = self.whole.stage(&expectation.stage) else {
            return false;
        };
        stage.rows.iter().any(|row| row.route == *expected && self.is_disabled(&row.role))
    }
}

fn tighter_bound(one: Option<u32>, other: Option<u32>) -> Option<u32> {
    match (one, other) {
        (Some(one), Some(other)) => Some(one.min(other)),
        (bound, None) | (None, bound) => bound,
    }
}
