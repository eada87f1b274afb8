//! What two tables do differently. They are compared by what they decide, and not by their rows.

mod crossing;
mod invariants;
mod joint;
mod recovery;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use self::crossing::{Crossing, Entry, Region};
pub use self::invariants::InvariantChange;
pub use self::joint::Condition;
use self::joint::JointFacts;
pub use self::recovery::{RecoveryComparison, RecoveryShift, RecoveryStep};
use super::solve::{Domain, Solver};
use super::{Case, Destination, Example, Row, Stage, Table, Term};
use crate::base::text;

#[derive(Default)]
pub struct Comparison {
    pub routes: Vec<RouteShift>,
    /// The stages on which the solver gave up. They may differ in more than `routes` says.
    pub too_hard: Vec<String>,
    /// The stages in which a role keeps some work under another route's name, or for another reason.
    pub reworded: Vec<String>,
    pub defaults: Vec<DefaultShift>,
    pub recovery: RecoveryComparison,
    pub invariants: Vec<InvariantChange>,
    /// The examples, which the main agent may be shown, are not the same.
    pub has_other_examples: bool,
}

/// The facts for which a stage goes to one destination in the place of another. A table that lacks
/// the stage skips it.
pub struct RouteShift {
    pub stage: String,
    /// `None` for facts with a value that the old table does not have.
    pub from: Option<Destination>,
    pub to: Destination,
    /// The shift holds wherever one of them does. There is at least one, and no two overlap.
    pub conditions: Vec<Condition>,
    /// It holds nowhere else.
    pub is_whole: bool,
    /// For some of these facts work is done that was not before, and a review of it is skipped.
    pub adds_unreviewed_work: bool,
}

/// A stage that can go elsewhere when a fact is not given, because that fact has a new default.
pub struct DefaultShift {
    pub fact: String,
    pub stage: String,
    pub from: Destination,
    pub to: Destination,
}

/// Who does a stage. Nobody does for a value that the table does not have.
type Assignee<'a> = Option<&'a Destination>;

const SKIPPED: Assignee<'static> = Some(&Destination::Skip);

struct Tables<'a> {
    old: &'a Table,
    new: &'a Table,
    facts: JointFacts<'a>,
}

/// Both tables must have passed their proofs, so that every case has a row.
pub fn compare(old: &Table, new: &Table) -> Comparison {
    // A new field must find its place below. What a role's part changes shows in the routes and the recovery.
    let Table {
        facts: _,
        stages: _,
        success: _,
        recovery: _,
        invariants: _,
        parts: _,
        examples: _,
        recovery_index: _,
        hash: _,
    } = new;
    let tables = Tables { old, new, facts: JointFacts::new(old, new) };
    let mut comparison = Comparison {
        defaults: tables.default_shifts(),
        recovery: recovery::compare(old, new),
        invariants: invariants::changes(old, new, &tables.facts),
        has_other_examples: examples(old) != examples(new),
        ..Comparison::default()
    };
    let removed = old.stages.iter().filter(|stage| new.stage_named(&stage.name).is_none());
    for stage in new.stages.iter().chain(removed) {
        tables.compare_stage(&stage.name, &mut comparison);
    }
    comparison
}

impl<'a> Tables<'a> {
    fn compare_stage(&self, name: &str, comparison: &mut Comparison) {
        if self.is_reworded(name) {
            comparison.reworded.push(name.to_owned());
        }
        let (before, after) = (self.old_assignees(name), assignees(self.new.stage_named(name)));
        if before == after {
            return;
        }
        let crossing = Crossing::new(&before, &after, &self.facts.domain);
        let mut regions = crossing.differences();
        if regions.is_too_hard {
            comparison.too_hard.push(name.to_owned());
        }
        // A region that could not be described in full says so itself.
        _ = crossing.describe(&mut regions.found);
        let mut solver = Solver::default();
        for region in &regions.found {
            let Some(to) = region.other else { continue };
            comparison.routes.push(RouteShift {
                stage: name.to_owned(),
                from: region.one.cloned(),
                to: to.clone(),
                conditions: region
                    .parts
                    .iter()
                    .map(|part| self.facts.condition(&crossing.case_of(part)))
                    .collect(),
                is_whole: region.is_whole,
                adds_unreviewed_work: self.adds_unreviewed_work(name, region, &mut solver),
            });
        }
    }

    fn old_assignees(&self, name: &str) -> Vec<Entry<Assignee<'a>>> {
        let Some(stage) = self.old.stage_named(name) else { return assignees(None) };
        self.old_entries(stage, |row| &row.role)
    }

    /// The new values come first, and have no answer.
    fn old_entries<T>(&self, stage: &'a Stage, answer: fn(&'a Row) -> T) -> Vec<Entry<Option<T>>> {
        let mut list = Vec::new();
        for term in self.facts.new_values() {
            list.push(Entry { case: vec![term], answer: None });
        }
        for entry in entries(stage, answer) {
            list.push(Entry { case: self.facts.old_case(&entry.case), answer: entry.answer });
        }
        list
    }

    fn is_reworded(&self, name: &str) -> bool {
        type Wording<'a> = (&'a Destination, (&'a str, Option<&'a str>));
        fn wording(row: &Row) -> Wording<'_> {
            let Row { role, route, why, when: _, index: _ } = row;
            (role, (route, why.as_deref()))
        }
        let (Some(old), Some(new)) = (self.old.stage_named(name), self.new.stage_named(name)) else {
            return false;
        };
        let (before, after) = (self.old_entries(old, wording), entries(new, wording));
        let is_reworded = |one: Option<Wording<'_>>, other: Option<Wording<'_>>| match (one, other) {
            (Some((role, words)), Some((other_role, other_words))) => {
                words != other_words && role == other_role
            }
            _ => false,
        };
        before != after
            && Crossing::new(&before, &after, &self.facts.domain)
                .may_give(is_reworded, &mut Solver::default())
    }

    fn adds_unreviewed_work(&self, name: &str, region: &Region<Assignee<'_>>, solver: &mut Solver) -> bool {
        if self.old.stage_named(name).is_none() {
            return false;
        }
        let parts: &[Domain] =
            if region.is_whole { &region.parts } else { std::slice::from_ref(&self.facts.domain) };
        for (index, review) in self.new.stages.iter().enumerate() {
            let Some(work) = self.new.reviewed_in(index) else { continue };
            let work = &self.new.stages[work];
            let is_new_work = work.name == name && region.one == SKIPPED;
            let is_new_gap = review.name == name && region.one.is_none() && region.other == SKIPPED;
            if !is_new_work && !is_new_gap {
                continue;
            }
            let (workers, judges) = (assignees(Some(work)), assignees(Some(review)));
            let is_unreviewed =
                |worker: Assignee<'_>, judge: Assignee<'_>| worker != SKIPPED && judge == SKIPPED;
            if parts.iter().any(|part| Crossing::new(&workers, &judges, part).may_give(is_unreviewed, solver))
            {
                return true;
            }
        }
        false
    }

    fn default_shifts(&self) -> Vec<DefaultShift> {
        let mut shifts = Vec::new();
        for (index, old_fact) in self.old.facts.iter().enumerate() {
            // A fact with no default had to be given, and could have had any value.
            let values = old_fact.default.map_or(old_fact.all_values(), |default| 1 << default);
            let before = self.facts.old_term(Term { fact: index, values });
            let Some(fact) = self.new.facts.get(before.fact) else { continue };
            let Some(default) = fact.default else { continue };
            for value in (0..fact.values.len()).filter(|&value| before.values & (1 << value) != 0) {
                if value == default {
                    continue;
                }
                for stage in &self.new.stages {
                    let list = assignees(Some(stage));
                    let (one, other) = (given(&list, before.fact, value), given(&list, before.fact, default));
                    for region in Crossing::new(&one, &other, &self.facts.domain).differences().found {
                        if let (Some(from), Some(to)) = (region.one.cloned(), region.other.cloned()) {
                            shifts.push(DefaultShift {
                                fact: fact.name.clone(),
                                stage: stage.name.clone(),
                                from,
                                to,
                            });
                        }
                    }
                }
            }
        }
        shifts
    }
}

/// Each example in words that do not depend on any order but that of its history.
fn examples(table: &Table) -> BTreeSet<String> {
    let mut examples = BTreeSet::new();
    for Example { name, facts, expect, after, next, index: _ } in &table.examples {
        let expect: BTreeSet<_> = expect.iter().map(|one| (&one.stage, &one.route_or_role)).collect();
        examples.insert(format!("{name:?} {facts:?} {expect:?} {after:?} {next:?}"));
    }
    examples
}

fn assignees(stage: Option<&Stage>) -> Vec<Entry<Assignee<'_>>> {
    match stage {
        Some(stage) => entries(stage, |row| &row.role),
        None => vec![Entry { case: Case::new(), answer: SKIPPED }],
    }
}

fn entries<'a, T>(stage: &'a Stage, answer: fn(&'a Row) -> T) -> Vec<Entry<Option<T>>> {
    let mut list = Vec::new();
    for row in &stage.rows {
        for case in &row.when {
            let mut case = case.clone();
            case.sort_by_key(|term| term.fact);
            list.push(Entry { case, answer: Some(answer(row)) });
        }
    }
    list
}

/// What is left of a list once a fact has a value.
fn given<T: Clone>(list: &[Entry<T>], fact: usize, value: usize) -> Vec<Entry<T>> {
    let mut list = list.to_vec();
    list.retain(|entry| entry.case.iter().all(|term| term.fact != fact || term.values & (1 << value) != 0));
    for entry in &mut list {
        entry.case.retain(|term| term.fact != fact);
    }
    list
}

impl Table {
    /// The stage with this name, in any letter case.
    fn stage_named(&self, name: &str) -> Option<&Stage> {
        Some(&self.stages[text::position(name, self.stages.iter().map(|stage| &stage.name))?])
    }

    /// Whether some row gives the stage to a judge. A policy need not say who judges, so the name counts too.
    pub fn is_review(&self, stage: &str) -> bool {
        let mut rows = self.stage_named(stage).into_iter().flat_map(|stage| &stage.rows);
        stage.to_lowercase().contains("review") || rows.any(|row| self.stage_judged_by(&row.role).is_some())
    }

    pub fn works_in_review(&self, role: &str) -> bool {
        let has_role = |stage: &Stage| stage.rows.iter().any(|row| row.role.role() == Some(role));
        self.stages.iter().any(|stage| has_role(stage) && self.is_review(&stage.name))
    }

    /// Whether the stage comes after the one that does the work, as a check of that work does.
    pub fn follows_work(&self, stage: &str) -> bool {
        self.stages.iter().skip(self.work_stage() + 1).any(|later| later.name == stage)
    }
}
