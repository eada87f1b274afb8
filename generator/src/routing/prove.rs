//! The proofs that run on every load. Each failure points at a row and gives a case that shows it.

use indexmap::{IndexMap, IndexSet};

use super::solve::{Domain, Solver, TooHard};
use super::{Example, Journey, Routing, Stage, Undecided};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::source::Place;
use crate::base::source::Places;
use crate::base::text;

/// What is judged with every role enabled: rows that can never win, and roles that nothing reaches.
pub fn prove_whole(routing: &Routing, places: &dyn Places, problems: &mut Diagnostics) {
    let mut prover = Prover { routing, places, problems, solver: Solver::default() };
    prover.each_stage(Prover::dead_rows);
    prover.dead_recovery();
    prover.unreached_roles();
}

/// What must hold for the roles of one host: every case has a row, every failure has a way out
/// that ends, and the examples are true.
pub fn prove_team(routing: &Routing, places: &dyn Places, problems: &mut Diagnostics) {
    let mut prover = Prover { routing, places, problems, solver: Solver::default() };
    prover.each_stage(Prover::coverage);
    prover.unrecovered_outcomes();
    prover.endless_loop();
    routing.examples.iter().for_each(|example| prover.example(example));
}

struct Prover<'a> {
    routing: &'a Routing,
    places: &'a dyn Places,
    problems: &'a mut Diagnostics,
    solver: Solver,
}

impl Prover<'_> {
    fn place(&self, path: &[&str]) -> Place {
        self.places.place(&[&["routing"], path].concat())
    }

    fn each_stage(&mut self, proof: fn(&mut Self, &Stage) -> Result<(), TooHard>) {
        if let Some(stage) = self.routing.stages.iter().find(|stage| proof(self, stage).is_err()) {
            let refusal = Diagnostic::error(
                Code::PastLimit,
                format!("the stage `{}` is past the limit of what can be proved quickly", stage.name),
            )
            .help("split it into stages, or sum up several facts in one");
            self.problems.push(refusal.at(self.place(&["stages", &stage.name]).key()));
        }
    }

    /// `risk=LOW docs_only=false`, leaving out the facts that make no difference.
    fn describe(&self, domain: &Domain) -> String {
        let facts = self.routing.facts.iter().zip(domain).zip(self.routing.point(domain));
        let narrowed = facts.filter(|((fact, bits), _)| **bits != fact.all());
        let words: Vec<_> = narrowed
            .map(|((fact, _), bit)| format!("{}={}", fact.name, fact.named(bit).collect::<String>()))
            .collect();
        if words.is_empty() { "any facts".to_owned() } else { format!("`{}`", words.join(" ")) }
    }

    fn coverage(&mut self, stage: &Stage) -> Result<(), TooHard> {
        let cases = stage.rows.iter().flat_map(|row| &row.when).collect();
        if let Some(gap) = self.solver.escape(self.routing.whole_domain(), cases)? {
            let problem = Diagnostic::error(
                Code::RoutingGap,
                format!("the stage `{}` has no row for {}", stage.name, self.describe(&gap)),
            )
            .help("add a row for this case, or end the stage with a row that has no `when`");
            self.problems.push(problem.at(self.place(&["stages", &stage.name]).key()));
        }
        Ok(())
    }

    fn dead_rows(&mut self, stage: &Stage) -> Result<(), TooHard> {
        let whole = self.routing.whole_domain();
        let mut earlier = Vec::new();
        for row in &stage.rows {
            if self.solver.reach(&whole, &row.when, &earlier)?.is_none() {
                let sample = self.solver.reach(&whole, &row.when, &[])?;
                let taken = sample.and_then(|case| Some((stage.winner(&self.routing.point(&case))?, case)));
                let reason = taken.map_or("its `when` matches nothing".to_owned(), |(winner, case)| {
                    let case = self.describe(&case);
                    format!(
                        "earlier rows take all of its cases, as row {} ({}) takes {case}",
                        winner.index + 1,
                        winner.route
                    )
                });
                let problem = Diagnostic::error(Code::DeadRow, format!("this row can never win: {reason}"))
                    .help("move it up, narrow the earlier rows, or remove it");
                self.problems.push(problem.at(self.place(&["stages", &stage.name, &row.index.to_string()])));
            }
            earlier.extend(&row.when);
        }
        Ok(())
    }

    fn dead_recovery(&mut self) {
        let routing = self.routing;
        let mut live = vec![false; routing.recovery.len()];
        let mut shadowed = IndexMap::new();
        for (worker, outcomes) in routing.outcomes_of_work() {
            for outcome in outcomes.into_iter().filter(|outcome| !routing.is_success(outcome)) {
                let mut rows = routing.rows_for(worker, outcome);
                let last = rows.by_ref().inspect(|row| live[row.index] = true).find(|row| row.max.is_none());
                for (row, last) in rows.zip(last.into_iter().cycle()) {
                    shadowed.entry(row.index).or_insert((last.index, worker, outcome));
                }
            }
        }
        for row in routing.recovery.iter().filter(|row| !live[row.index]) {
            let problem = match shadowed.get(&row.index) {
                Some((winner, worker, outcome)) => Diagnostic::error(Code::DeadRow, format!(
                    "this row can never win: earlier rows with no `max` take all of its cases, as row {} takes `{worker}:{outcome}`",
                    winner + 1
                ))
                .help("move it up, or give the earlier row a `max`"),
                None => Diagnostic::error(Code::DeadRow, "this row can never win: no work that it names fails with such an outcome")
                    .help("`from` is who did the work, not who judged it; a success needs no row"),
            };
            self.problems.push(problem.at(self.place(&["recovery", &row.index.to_string()])));
        }
    }

    fn unreached_roles(&mut self) {
        let routing = self.routing;
        let mut reached: IndexSet<&str> =
            routing.stages.iter().flat_map(|stage| &stage.rows).map(|row| row.role.as_str()).collect();
        if reached.is_empty() {
            return;
        }
        reached.insert(super::MAIN);
        let mut known = 0;
        while std::mem::replace(&mut known, reached.len()) < reached.len() {
            for row in &routing.recovery {
                if row
                    .from
                    .as_ref()
                    .is_none_or(|from| from.iter().any(|role| reached.contains(role.as_str())))
                {
                    reached.insert(&row.to);
                }
            }
        }
        for role in routing.parts.keys().filter(|role| !reached.contains(role.as_str())) {
            let warning = Diagnostic::warning(
                Code::UnreachedRole,
                format!("no stage or recovery row reaches the role `{role}`"),
            )
            .help("give it a row, or remove it");
            self.problems.push(warning.at(self.places.place(&["roles", role]).key()));
        }
    }

    fn unrecovered_outcomes(&mut self) {
        let routing = self.routing;
        for (role, part) in &routing.parts {
            let workers: IndexSet<&str> =
                match part.judges.as_ref().and_then(|stage| routing.stage(stage).ok()) {
                    Some(stage) => stage.rows.iter().map(|row| row.role.as_str()).collect(),
                    None => [role.as_str()].into(),
                };
            let workers = workers.into_iter().filter(|worker| ![super::SKIP, super::HUMAN].contains(worker));
            for (index, outcome) in
                part.returns.iter().enumerate().filter(|(_, outcome)| !routing.is_success(outcome))
            {
                let stuck = |worker: &&str| routing.rows_for(worker, outcome).next().is_none();
                let stuck: Vec<_> = workers.clone().filter(stuck).collect();
                let Some(first) = stuck.first() else { continue };
                let problem = Diagnostic::error(Code::RoutingGap, format!("nothing follows `{outcome}` on the work of {}", text::names(&stuck)))
                    .help(format!(
                        "list it under `routing.success`, or add a recovery row such as `{{ from: {first}, outcome: {outcome}, to: human }}`"
                    ));
                self.problems.push(problem.at(self.places.place(&[
                    "roles",
                    role,
                    "returns",
                    &index.to_string(),
                ])));
            }
        }
    }

    fn endless_loop(&mut self) {
        let Some(hops) = self.routing.endless_loop() else { return };
        let Some(last) = hops.iter().max_by_key(|hop| hop.row.index) else { return };
        let steps = hops.iter().map(|hop| match hop.through {
            Some(helper) => format!("{}:{} -> {helper} -> ", hop.from, hop.outcome),
            None => format!("{}:{} -> ", hop.from, hop.outcome),
        });
        let round = steps.chain([hops[0].from.to_owned()]).collect::<String>();
        let problem =
            Diagnostic::error(Code::EndlessLoop, format!("this recovery loop has no bound: {round}"))
                .help("give one of its rows a `max`");
        self.problems.push(problem.at(self.place(&["recovery", &last.row.index.to_string()])));
    }

    fn example(&mut self, example: &Example) {
        let (routing, number) = (self.routing, example.index.to_string());
        let mut fail = |at: &[&str], found: Result<String, Undecided>| {
            let reason = match found {
                Ok(found) => found,
                Err(Undecided::Needs(fact)) => format!("it needs the fact `{}`", routing.facts[fact].name),
                // The stage's own proof has said so.
                Err(Undecided::Uncovered | Undecided::TooHard) => return,
            };
            let place = self.places.place(&[&["routing", "examples", &number], at].concat());
            self.problems.push(
                Diagnostic::error(
                    Code::BadExample,
                    format!("the example `{}` does not hold: {reason}", example.name),
                )
                .at(place),
            );
        };
        for (name, wanted) in &example.expect {
            let Ok(stage) = routing.stage(name) else { continue };
            match routing.decide(stage, &example.facts) {
                Ok(row) if row.role == *wanted || row.route == *wanted => {}
                found => fail(
                    &["expect", name],
                    found.map(|row| {
                        format!(
                            "row {} gives `{name}` to `{}` ({}), not `{wanted}`",
                            row.index + 1,
                            row.role,
                            row.route
                        )
                    }),
                ),
            }
        }
        let mut journey = Journey::new(routing);
        let last = example.after.iter().fold(None, |_, (role, outcome)| Some(journey.after(role, outcome)));
        if let (Some(next), Some(wanted)) = (last, &example.next) {
            match journey.who(next, &example.facts) {
                Ok(who) if who == wanted => {}
                found => {
                    fail(&["next"], found.map(|who| format!("the next step is `{who}`, not `{wanted}`")))
                }
            }
        }
    }
}
