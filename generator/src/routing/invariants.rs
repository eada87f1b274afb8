//! Searches for facts on which an invariant does not hold.

use super::solve::{Domain, Solver, TooHard, matching_part};
use super::{Assignees, Invariant, Row, Stage, Table};

/// A counterexample to an invariant.
pub(super) struct Breach<'a> {
    /// The invariant's key that has the claim: `expect` or `never`.
    pub key: &'static str,
    pub stage: &'a str,
    /// The row that wins, and should not.
    pub row: &'a Row,
    /// It wins throughout this domain.
    pub facts: Domain,
}

impl Table {
    /// One counterexample for each claim of the invariant that has any.
    pub(super) fn breaches(
        &self,
        invariant: &Invariant,
        solver: &mut Solver,
    ) -> Result<Vec<Breach<'_>>, TooHard> {
        let mut breaches = Vec::new();
        for (key, claims, must_be_named) in
            [("expect", &invariant.expect, true), ("never", &invariant.never, false)]
        {
            for claim in claims {
                let Ok(stage) = self.stage(&claim.stage) else { continue };
                for (position, row) in stage.rows.iter().enumerate() {
                    if claim.names(row) != must_be_named
                        && let Some(facts) = self.where_row_wins_under(invariant, stage, position, solver)?
                    {
                        breaches.push(Breach { key, stage: &stage.name, row, facts });
                        break;
                    }
                }
            }
        }
        Ok(breaches)
    }

    /// Some facts that the invariant is about, for which the row at `position` wins.
    pub(super) fn where_row_wins_under(
        &self,
        invariant: &Invariant,
        stage: &Stage,
        position: usize,
        solver: &mut Solver,
    ) -> Result<Option<Domain>, TooHard> {
        let whole_domain = self.whole_domain();
        for case in &invariant.when {
            if let Some(domain) = matching_part(&whole_domain, case)
                && let Some(facts) = stage.where_row_wins(position, &domain, solver)?
            {
                return Ok(Some(facts));
            }
        }
        Ok(None)
    }
}

impl Assignees {
    pub(super) fn names(&self, row: &Row) -> bool {
        self.routes_or_roles.iter().any(|name| row.is_named(name))
    }
}

/// The advice for an invariant that comes from a base, and that the user means to do without.
pub(super) fn how_to_drop(name: &str) -> String {
    format!("to do without a base's invariant, put `{name}: null` under `routing.invariants`")
}
