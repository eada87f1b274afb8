//! Compares the routing of one host, and says which changes lower a review.

use indexmap::IndexMap;

use super::report::{Concern, Edit, Recorder, RecoveryChange, RouteChange};
use super::{Side, pairs, unordered};
use crate::routing::compare::{self, Comparison, RecoveryShift};
use crate::routing::{Destination, Fact, Table};

/// Most hosts have the same roles, and so share the solver's work.
#[derive(Default)]
pub(super) struct Routings<'a> {
    solved: Vec<(Option<&'a Table>, &'a Table, Comparison)>,
}

impl<'a> Routings<'a> {
    pub fn compare(&mut self, old: Option<Side<'a>>, new: Side<'a>, recorder: &mut Recorder) {
        let (old_table, new_table) = (old.map(|old| &*old.team.routing), &*new.team.routing);
        let no_table = Table::default();
        let before = old_table.unwrap_or(&no_table);
        let is_alike = |(one, other, _): &(Option<&Table>, &Table, Comparison)| {
            one.is_none_or(|one| one.has_parts_like(&before.parts)) && other.has_parts_like(&new_table.parts)
        };
        let position = self.solved.iter().position(is_alike).unwrap_or(self.solved.len());
        if position == self.solved.len() {
            self.solved.push((old_table, new_table, compare::compare(before, new_table)));
        }
        let lowers_review = |stage: &str, from: &Destination, to: &Destination| {
            old.is_some_and(|old| lowers_review(old, new, stage, from, to))
        };
        record(before, new_table, &self.solved[position].2, &lowers_review, recorder);
    }
}

fn record(
    old: &Table,
    new: &Table,
    comparison: &Comparison,
    lowers_review: &dyn Fn(&str, &Destination, &Destination) -> bool,
    recorder: &mut Recorder,
) {
    let Comparison { routes, too_hard, reworded, defaults, recovery, invariants, has_other_examples } =
        comparison;
    for shift in routes {
        let is_lower = shift.from.as_ref().is_some_and(|from| lowers_review(&shift.stage, from, &shift.to));
        for condition in &shift.conditions {
            recorder.route(RouteChange {
                stage: shift.stage.clone(),
                facts: condition.clone(),
                from: shift.from.clone(),
                to: shift.to.clone(),
                complete: shift.is_whole,
                hosts: Vec::new(),
                concern: Concern::Review.when(is_lower || shift.adds_unreviewed_work),
            });
        }
    }
    for stage in too_hard {
        if !recorder.unsolved.contains(stage) {
            recorder.unsolved.push(stage.clone());
        }
    }
    let (before, after) = (stage_names(old), stage_names(new));
    let concern = Concern::Review.when(moves_review_forward(old, &before, &after));
    recorder.order("routing.stages", before.into_iter(), after.into_iter(), concern);
    for stage in reworded {
        recorder.edit(&format!("routing.stages.{stage}"), Edit::Changed, None);
    }

    compare_facts(old, new, recorder, &|fact| {
        let mut shifts = defaults.iter().filter(|shift| shift.fact == fact);
        shifts.any(|shift| lowers_review(&shift.stage, &shift.from, &shift.to))
    });

    recorder.key("routing.success", unordered(&old.success), unordered(&new.success), None);
    for shift in &recovery.shifts {
        recorder.recovery(RecoveryChange {
            role: shift.worker.clone(),
            outcome: shift.outcome.clone(),
            from: shift.from.clone(),
            to: shift.to.clone(),
            hosts: Vec::new(),
            concern: Concern::Review.when(!old.is_empty() && passes_over_verdict(shift)),
        });
    }
    if recovery.is_reworded {
        recorder.edit("routing.recovery", Edit::Changed, None);
    }
    if *has_other_examples {
        recorder.edit("routing.examples", Edit::of(!old.examples.is_empty(), !new.examples.is_empty()), None);
    }
    for change in invariants {
        let has = |table: &Table| table.invariants.iter().any(|invariant| invariant.name == change.name);
        let name = format!("routing.invariants.{}", change.name);
        recorder.edit(&name, Edit::of(has(old), has(new)), Concern::Enforcement.when(change.is_weakened));
    }
}

fn compare_facts(
    old: &Table,
    new: &Table,
    recorder: &mut Recorder,
    default_lowers_review: &dyn Fn(&str) -> bool,
) {
    let (old_facts, new_facts) = (facts_by_name(old), facts_by_name(new));
    for (name, before, after) in pairs(&old_facts, &new_facts) {
        let key = |field: &str| format!("routing.facts.{name}.{field}");
        let values = |fact: Option<&&Fact>| fact.map(|fact| unordered(&fact.values));
        recorder.key(&key("values"), values(before), values(after), None);

        let Some(Fact { name: _, values, ask, default }) = after else { continue };
        let from = before.and_then(|fact| Some(&fact.values[fact.default?]));
        let to = default.map(|default| &values[default]);
        recorder.key(&key("default"), from, to, Concern::Review.when(default_lowers_review(name)));
        if let Some(before) = before {
            recorder.text(&key("ask"), Some(&before.ask), Some(ask), None);
        }
    }
}

fn facts_by_name(table: &Table) -> IndexMap<String, &Fact> {
    table.facts.iter().map(|fact| (fact.name.clone(), fact)).collect()
}

fn stage_names(table: &Table) -> Vec<&String> {
    table.stages.iter().map(|stage| &stage.name).collect()
}

/// Whether some work that came before a review now comes after it.
fn moves_review_forward(old: &Table, before: &[&String], after: &[&String]) -> bool {
    before.iter().enumerate().any(|(position, review)| {
        let mut now_later = after.iter().skip_while(|stage| *stage != review);
        now_later.any(|stage| before[..position].contains(stage)) && old.is_review(review)
    })
}

fn lowers_review(old: Side<'_>, new: Side<'_>, stage: &str, from: &Destination, to: &Destination) -> bool {
    let table = &old.team.routing;
    match (from, to) {
        (Destination::Skip, _) | (_, Destination::Human) => false,
        // A person no longer has the last word.
        (Destination::Human, _) => true,
        (_, Destination::Skip) => table.is_review(stage) || table.follows_work(stage),
        _ if !table.is_review(stage) => false,
        (Destination::Role(from), Destination::Role(to)) => {
            let (Some(from), Some(to)) = (old.team.roles.get(from), new.team.roles.get(to)) else {
                return true;
            };
            let stops_judging = from.judges.is_some() && from.judges != to.judges;
            stops_judging || old.is_weaker(old.strength(from), new.strength(to))
        }
        _ => *to == Destination::Main,
    }
}

/// Whether a failure now passes for a success, a verdict is left behind, or a person is no longer asked.
fn passes_over_verdict(shift: &RecoveryShift) -> bool {
    let asks_person_at_once =
        |steps: &[compare::RecoveryStep]| steps.first().is_some_and(|step| step.to == Destination::Human);
    let stops_asking =
        shift.from.as_deref().is_some_and(asks_person_at_once) && !asks_person_at_once(&shift.to);
    let is_success = shift.to.is_empty();
    is_success && (shift.from.is_some() || shift.is_verdict)
        || shift.is_verdict && shift.moves_on
        || stops_asking
}
