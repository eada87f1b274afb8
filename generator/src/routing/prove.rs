//! The proofs that run on every load. Each failure points at a row and gives a case that shows it.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use super::invariants::how_to_drop;
use super::solve::{Solver, TooHard};
use super::{Destination, Example, Expectation, Invariant, Part, Reason, Row, Stage, Table, Undecided};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::source::{Place, Places};
use crate::base::text;

/// Proves what is judged with every role enabled: each row can win, and each role is reached.
pub fn prove_whole(routing: &Table, places: &dyn Places, problems: &mut Diagnostics) {
    let mut prover = Prover { routing, places, problems, solver: Solver::default() };
    prover.for_each_stage(Prover::every_row_can_win);
    prover.every_recovery_row_can_win();
    prover.every_role_is_reached();
}

/// Proves what must hold for the roles of one host: every case has a row, every failure has a way out
/// that ends, and the invariants and examples are true.
pub fn prove_team(routing: &Table, places: &dyn Places, problems: &mut Diagnostics) {
    let mut prover = Prover { routing, places, problems, solver: Solver::default() };
    prover.for_each_stage(Prover::every_case_has_a_row);
    prover.every_failure_has_a_row();
    prover.no_loop_is_endless();
    for invariant in &routing.invariants {
        prover.invariant_holds(invariant);
    }
    for example in &routing.examples {
        for expectation in &example.expect {
            prover.expectation_holds(example, expectation);
        }
        prover.next_step_holds(example);
    }
}

struct Prover<'a> {
    routing: &'a Table,
    places: &'a dyn Places,
    problems: &'a mut Diagnostics,
    solver: Solver,
}

impl Prover<'_> {
    /// The place of a key path below `routing`.
    fn place(&self, path: &[&str]) -> Place {
        self.places.place(&[&["routing"], path].concat())
    }

    /// Runs a proof on each stage, and stops at the first that uses up the solver's steps.
    fn for_each_stage(&mut self, proof: fn(&mut Self, &Stage) -> Result<(), TooHard>) {
        for stage in &self.routing.stages {
            if proof(self, stage).is_err() {
                let message =
                    format!("the stage `{}` is past the limit of what can be proved quickly", stage.name);
                let help = "split it into stages, or sum up several facts in one";
                let place = self.place(&["stages", &stage.name]).key();
                self.problems.push(Diagnostic::error(Code::PastLimit, message).help(help).at(place));
                return;
            }
        }
    }

    fn every_case_has_a_row(&mut self, stage: &Stage) -> Result<(), TooHard> {
        let cases = stage.rows.iter().flat_map(|row| &row.when).collect();
        if let Some(gap) = self.solver.escape(self.routing.whole_domain(), cases)? {
            let message =
                format!("the stage `{}` has no row for {}", stage.name, self.routing.describe(&gap));
            let help = "add a row for this case, or end the stage with a row that has no `when`";
            let place = self.place(&["stages", &stage.name]).key();
            self.problems.push(Diagnostic::error(Code::RoutingGap, message).help(help).at(place));
        }
        Ok(())
    }

    fn every_row_can_win(&mut self, stage: &Stage) -> Result<(), TooHard> {
        let whole_domain = self.routing.whole_domain();
        let mut earlier_cases = Vec::new();
        for row in &stage.rows {
            if self.solver.reach(&whole_domain, &row.when, &earlier_cases)?.is_none() {
                let message = format!("this row can never win: {}", self.why_row_never_wins(stage, row)?);
                let help = "move it up, narrow the earlier rows, or remove it";
                let place = self.place(&["stages", &stage.name, &row.index.to_string()]);
                self.problems.push(Diagnostic::error(Code::DeadRow, message).help(help).at(place));
            }
            earlier_cases.extend(&row.when);
        }
        Ok(())
    }

    fn why_row_never_wins(&mut self, stage: &Stage, row: &Row) -> Result<String, TooHard> {
        if let Some(matching) = self.solver.reach(&self.routing.whole_domain(), &row.when, &[])?
            && let Some(winner) = stage.winner(&self.routing.point_in(&matching))
        {
            return Ok(format!(
                "earlier rows take all of its cases, as row {} ({}) takes {}",
                winner.index + 1,
                winner.route,
                self.routing.describe(&matching)
            ));
        }
        Ok("its `when` matches nothing".to_owned())
    }

    fn every_recovery_row_can_win(&mut self) {
        let reach = RecoveryReach::of(self.routing);
        for row in &self.routing.recovery {
            if reach.winners.contains(&row.index) {
                continue;
            }
            let reason;
            let help;
            if let Some(Shadow { winner, worker, outcome }) = reach.shadows.get(&row.index) {
                reason = format!(
                    "earlier rows with no `max` take all of its cases, as row {} takes `{worker}:{outcome}`",
                    winner + 1
                );
                help = "move it up, or give the earlier row a `max`";
            } else {
                reason = "no work that it names fails with such an outcome".to_owned();
                help = "`from` is who did the work, not who judged it; a success needs no row";
            }
            let message = format!("this row can never win: {reason}");
            let place = self.place(&["recovery", &row.index.to_string()]);
            self.problems.push(Diagnostic::error(Code::DeadRow, message).help(help).at(place));
        }
    }

    fn every_role_is_reached(&mut self) {
        // With no stage rows the main agent chooses freely, and may start any role.
        if self.routing.stages.iter().all(|stage| stage.rows.is_empty()) {
            return;
        }
        let reached = reached_destinations(self.routing);
        for (role, part) in &self.routing.parts {
            if !part.on_demand && !reached.contains(&Destination::named(role)) {
                let message = format!("no stage or recovery row reaches the role `{role}`");
                let help = "give it a row, or say `on_demand: true`";
                let place = self.places.place(&["roles", role]).key();
                self.problems.push(
                    Diagnostic::warning(Code::UnreachedRole, message).help(help).about([role]).at(place),
                );
            }
        }
    }

    fn every_failure_has_a_row(&mut self) {
        let routing = self.routing;
        for (role, part) in routing.parts.iter().filter(|(_, part)| !part.on_demand) {
            let workers = workers_reported_on(routing, role, part);
            for (index, outcome) in part.returns.iter().enumerate() {
                if routing.is_success(outcome) {
                    continue;
                }
                let stuck: Vec<_> =
                    workers.iter().filter(|worker| routing.rows_for(worker, outcome).is_empty()).collect();
                let Some(first) = stuck.first() else { continue };
                let message = format!("nothing follows `{outcome}` on the work of {}", text::names(&stuck));
                let row = format!("{{ from: {first}, outcome: {outcome}, to: human }}");
                let help = format!("list it under `routing.success`, or add a recovery row such as `{row}`");
                let place = self.places.place(&["roles", role, "returns", &index.to_string()]);
                self.problems.push(Diagnostic::error(Code::RoutingGap, message).help(help).at(place));
            }
        }
    }

    fn no_loop_is_endless(&mut self) {
        let Some(endless) = self.routing.endless_loop() else { return };
        let message = format!("this recovery loop has no bound: {}", endless.steps.join(" -> "));
        let help = "give one of its rows a `max`";
        let place = self.place(&["recovery", &endless.last_row.to_string()]);
        self.problems.push(Diagnostic::error(Code::EndlessLoop, message).help(help).at(place));
    }

    fn invariant_holds(&mut self, invariant: &Invariant) {
        let name = &invariant.name;
        let Ok(breaches) = self.routing.breaches(invariant, &mut self.solver) else {
            let message = format!("the invariant `{name}` is past the limit of what can be proved quickly");
            let problem = Diagnostic::error(Code::PastLimit, message).help("narrow its `when`");
            self.problems.push(problem.at(self.place(&["invariants", name]).key()));
            return;
        };
        for breach in breaches {
            let message = format!(
                "the invariant `{name}` does not hold: for {}, row {} gives `{}` to `{}`",
                self.routing.describe(&breach.facts),
                breach.row.index + 1,
                breach.stage,
                breach.row.role
            );
            let help =
                format!("mend the rows, or enable the role that should get this\n{}", how_to_drop(name));
            let place = self.place(&["invariants", name, breach.key, breach.stage]);
            self.problems.push(Diagnostic::error(Code::BrokenInvariant, message).help(help).at(place));
        }
    }

    fn expectation_holds(&mut self, example: &Example, expectation: &Expectation) {
        let Ok(stage) = self.routing.stage(&expectation.stage) else { return };
        let expected = &expectation.route_or_role;
        let path = ["expect", &stage.name];
        match self.routing.decide(stage, &example.facts) {
            Ok(row) if row.is_named(expected) => {}
            Ok(row) => {
                let reason = format!(
                    "row {} gives `{}` to `{}` ({}), not `{expected}`",
                    row.index + 1,
                    stage.name,
                    row.role,
                    row.route
                );
                self.fail_example(example, &path, &reason);
            }
            Err(Undecided::Needs(fact)) => {
                let reason = format!("it needs the fact `{}`", self.routing.facts[fact].name);
                self.fail_example(example, &path, &reason);
            }
            // The proof of the stage has reported these already.
            Err(Undecided::Uncovered | Undecided::TooHard) => {}
        }
    }

    fn next_step_holds(&mut self, example: &Example) {
        let Some(expected) = &example.next else { return };
        let next = match self.routing.replay(&example.facts, &example.after) {
            Ok(next) => next,
            Err(impossible) => {
                self.fail_example(example, &["after"], &impossible.message);
                return;
            }
        };
        let reason = match &next.reason {
            Reason::NeedsFact { fact, .. } => format!("it needs the fact `{fact}`"),
            // The proof of the stage has reported this already.
            Reason::Undecidable => return,
            _ if next.to == *expected => return,
            _ => format!("the next step is `{}`, not `{expected}`", next.to),
        };
        self.fail_example(example, &["next"], &reason);
    }

    /// `path` is the key path below the example.
    fn fail_example(&mut self, example: &Example, path: &[&str], reason: &str) {
        let message = format!("the example `{}` does not hold: {reason}", example.name);
        let place = self.place(&[&["examples", &example.index.to_string()], path].concat());
        self.problems.push(Diagnostic::error(Code::BadExample, message).at(place));
    }
}

/// Which recovery rows some failure gets to. Rows are named by their index as written.
#[derive(Default)]
struct RecoveryReach<'a> {
    winners: HashSet<usize>,
    /// For each row that matches a failure which never gets to it, the first such failure.
    shadows: HashMap<usize, Shadow<'a>>,
}

/// A failure that the earlier row `winner` always takes, because it has no `max`.
struct Shadow<'a> {
    winner: usize,
    worker: Destination,
    outcome: &'a str,
}

impl<'a> RecoveryReach<'a> {
    fn of(routing: &'a Table) -> RecoveryReach<'a> {
        let mut reach = RecoveryReach::default();
        for (worker, outcomes) in routing.outcomes_of_work() {
            for outcome in outcomes {
                if !routing.is_success(outcome) {
                    reach.add_failure(routing, &worker, outcome);
                }
            }
        }
        reach
    }

    fn add_failure(&mut self, routing: &Table, worker: &Destination, outcome: &'a str) {
        let mut unbounded_row = None;
        for row in routing.rows_for(worker, outcome) {
            if let Some(winner) = unbounded_row {
                self.shadows.entry(row.index).or_insert_with(|| Shadow {
                    winner,
                    worker: worker.clone(),
                    outcome,
                });
                continue;
            }
            self.winners.insert(row.index);
            if row.max.is_none() {
                unbounded_row = Some(row.index);
            }
        }
    }
}

/// Those that a stage gives work to, and all that the recovery rows lead to from there.
fn reached_destinations(routing: &Table) -> HashSet<&Destination> {
    let mut reached = HashSet::from([&Destination::Main]);
    for stage in &routing.stages {
        reached.extend(stage.rows.iter().map(|row| &row.role));
    }
    loop {
        let count_before = reached.len();
        for row in &routing.recovery {
            let can_be_used = match &row.from {
                Some(workers) => workers.iter().any(|worker| reached.contains(worker)),
                None => true,
            };
            if can_be_used {
                reached.insert(&row.to);
            }
        }
        if reached.len() == count_before {
            return reached;
        }
    }
}

/// The agents whose work a role's outcomes are about: those of the stage that it judges, or else itself.
fn workers_reported_on(routing: &Table, role: &str, part: &Part) -> IndexSet<Destination> {
    if let Some(judged) = &part.judges
        && let Ok(stage) = routing.stage(judged)
    {
        return stage.rows.iter().filter(|row| row.role.is_agent()).map(|row| row.role.clone()).collect();
    }
    IndexSet::from([Destination::named(role)])
}
