//! Compares the invariants of two tables by what they promise, however they are written.

use super::joint::JointFacts;
use crate::routing::solve::Solver;
use crate::routing::{Assignees, Case, Invariant, Table};

/// An invariant that was added or removed, or that promises something else.
pub struct InvariantChange {
    pub name: String,
    /// It promised something that no invariant of the new table does.
    pub is_weakened: bool,
}

pub(super) fn changes(old: &Table, new: &Table, facts: &JointFacts<'_>) -> Vec<InvariantChange> {
    let mut solver = Solver::default();
    let mut changes = Vec::new();
    for before in &old.invariants {
        let when = before.when.iter().map(|case| facts.old_case(case)).collect();
        let before = Invariant { when, ..before.clone() };
        let mut follows =
            |claimed: &Invariant, known: &[Invariant]| follows(claimed, known, facts, &mut solver);
        if let Some(after) = new.invariants.iter().find(|after| after.name == before.name)
            && follows(&before, std::slice::from_ref(after))
            && follows(after, std::slice::from_ref(&before))
        {
            continue;
        }
        let is_weakened = !follows(&before, &new.invariants);
        changes.push(InvariantChange { name: before.name, is_weakened });
    }
    for after in &new.invariants {
        if !old.invariants.iter().any(|before| before.name == after.name) {
            changes.push(InvariantChange { name: after.name.clone(), is_weakened: false });
        }
    }
    changes
}

/// Whether the `known` invariants promise all that `claimed` does. In doubt, they do not.
fn follows(claimed: &Invariant, known: &[Invariant], facts: &JointFacts<'_>, solver: &mut Solver) -> bool {
    let mut is_covered_by = |promises: &dyn Fn(&Invariant) -> bool| {
        let cases: Vec<&Case> =
            known.iter().filter(|other| promises(other)).flat_map(|other| &other.when).collect();
        matches!(solver.reach(&facts.domain, &claimed.when, &cases), Ok(None))
    };
    for claim in &claimed.expect {
        let expects_no_more = |other: &Assignees| {
            other.stage == claim.stage
                && other.routes_or_roles.iter().all(|name| claim.routes_or_roles.contains(name))
        };
        if !is_covered_by(&|other| other.expect.iter().any(expects_no_more)) {
            return false;
        }
    }
    for claim in &claimed.never {
        for name in &claim.routes_or_roles {
            let forbids =
                |other: &Assignees| other.stage == claim.stage && other.routes_or_roles.contains(name);
            if !is_covered_by(&|other| other.never.iter().any(forbids)) {
                return false;
            }
        }
    }
    true
}
