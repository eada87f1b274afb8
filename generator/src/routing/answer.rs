//! Answers questions about a routing: which row decides a stage, and what follows an outcome.

use std::collections::{BTreeMap, HashMap};

use super::solve::{Domain, Solver, TooHard};
use super::{DONE, Fact, HUMAN, MAIN, Recovery, Routing, Row, SKIP, Stage};
use crate::diagnostic::Diagnostic;
use crate::text;

/// The facts that were given, as indexes of fact and value.
#[derive(Clone, Debug, Default)]
pub struct Facts(pub BTreeMap<usize, usize>);

/// Why a stage has no answer.
#[derive(Debug)]
pub enum Undecided {
    /// The answer turns on this fact, which has neither a value nor a default.
    Needs(usize),
    /// Only in a routing that fails its proofs.
    Uncovered,
    TooHard,
}

impl From<TooHard> for Undecided {
    fn from(_: TooHard) -> Undecided {
        Undecided::TooHard
    }
}

impl Fact {
    /// The index of a value, in any letter case.
    pub fn value(&self, word: &str) -> Result<usize, Diagnostic> {
        let word = match word.to_lowercase().as_str() {
            "yes" if self.is_flag() => "true",
            "no" if self.is_flag() => "false",
            _ => word,
        };
        text::position(word, &self.values).ok_or_else(|| {
            let unknown = Diagnostic::unknown("value", word, &self.values);
            Diagnostic { message: format!("`{word}` is not a value of `{}`", self.name), ..unknown }
        })
    }
}

impl Facts {
    pub fn set(&mut self, routing: &Routing, name: &str, value: &str) -> Result<(), Diagnostic> {
        let index = routing.fact(name)?;
        let fact = &routing.facts[index];
        let value = fact.value(value)?;
        match self.0.insert(index, value).filter(|&earlier| earlier != value) {
            None => Ok(()),
            Some(earlier) => Err(Diagnostic::error(format!(
                "`{}` is given as both {} and {}",
                fact.name, fact.values[earlier], fact.values[value]
            ))),
        }
    }

    /// The value that a fact has, given or by default.
    pub fn get(&self, routing: &Routing, fact: usize) -> Option<usize> {
        self.0.get(&fact).copied().or(routing.facts[fact].default)
    }

    fn domain(&self, routing: &Routing) -> Domain {
        let bits =
            |(index, fact): (usize, &Fact)| self.get(routing, index).map_or(fact.all(), |value| 1 << value);
        routing.facts.iter().enumerate().map(bits).collect()
    }
}

impl Stage {
    /// The row that wins where every fact has one value.
    pub(super) fn winner(&self, point: &Domain) -> Option<&Row> {
        let holds = |case: &super::Case| case.iter().all(|term| point[term.fact] & term.values != 0);
        self.rows.iter().find(|row| row.when.iter().any(holds))
    }
}

impl Routing {
    pub fn fact(&self, name: &str) -> Result<usize, Diagnostic> {
        let names = self.facts.iter().map(|fact| &fact.name);
        text::position(name, names.clone()).ok_or_else(|| Diagnostic::unknown("fact", name, names))
    }

    pub fn stage(&self, name: &str) -> Result<&Stage, Diagnostic> {
        let names = self.stages.iter().map(|stage| &stage.name);
        let index =
            text::position(name, names.clone()).ok_or_else(|| Diagnostic::unknown("stage", name, names))?;
        Ok(&self.stages[index])
    }

    /// The spelling of a role, or of one of the `reserved` words.
    pub(super) fn role<'a>(&'a self, name: &str, reserved: &[&'a str]) -> Result<&'a str, Diagnostic> {
        match self.parts.get_key_value(name) {
            Some((role, _)) => Ok(role),
            None => text::pick(
                "role",
                name,
                self.parts.keys().map(String::as_str).chain(reserved.iter().copied()),
            ),
        }
    }

    /// Reads `ROLE:OUTCOME`, where the role did the work that the outcome is about.
    pub fn event(&self, event: &str) -> Result<(String, String), Diagnostic> {
        let (role, outcome) = event
            .split_once(':')
            .ok_or_else(|| Diagnostic::error(format!("`{event}` is not of the form ROLE:OUTCOME")))?;
        let role = self.role(role.trim(), &[MAIN])?;
        if let Some(stage) = self.parts.get(role).and_then(|part| part.judges.as_ref()) {
            return Err(Diagnostic::error(format!(
                "`{role}` judges the stage `{stage}`, so its outcomes are about others' work"
            ))
            .help(format!("name the role that did the work of `{stage}`")));
        }
        let outcomes = self.outcomes_of_work();
        let possible = outcomes.get(role).into_iter().flatten().copied();
        let outcome = text::pick("outcome", outcome.trim(), possible).map_err(|unknown| Diagnostic {
            message: format!("the work of `{role}` cannot end in `{outcome}`"),
            ..unknown
        })?;
        Ok((role.to_owned(), outcome.to_owned()))
    }

    /// The row that decides a stage. A missing fact is in the way only if some value of it would
    /// give another route or role.
    pub fn decide<'a>(&self, stage: &'a Stage, facts: &Facts) -> Result<&'a Row, Undecided> {
        let domain = facts.domain(self);
        let mut point = self.point(&domain);
        let first = stage.winner(&point).ok_or(Undecided::Uncovered)?;
        let agrees = |row: &Row| row.route == first.route && row.role == first.role;
        let (mut solver, mut earlier) = (Solver::default(), Vec::new());
        for row in &stage.rows {
            if !agrees(row)
                && let Some(other) = solver.reach(&domain, &row.when, &earlier)?
            {
                // Walk from one answer to the other; the step that changes it names a fact that matters.
                for (fact, value) in self.point(&other).into_iter().enumerate() {
                    point[fact] = value;
                    if !stage.winner(&point).is_some_and(agrees) {
                        return Err(Undecided::Needs(fact));
                    }
                }
            }
            earlier.extend(&row.when);
        }
        Ok(first)
    }

    /// One value for each fact: its default where the domain allows that, else the first.
    pub(super) fn point(&self, domain: &Domain) -> Domain {
        let pick = |(fact, &bits): (&Fact, &u64)| {
            let default = fact.default.map(|value| 1 << value).filter(|bit| bits & bit != 0);
            default.unwrap_or(1 << bits.trailing_zeros())
        };
        self.facts.iter().zip(domain).map(pick).collect()
    }
}

/// The way of one goal through the recovery table.
pub struct Journey<'a> {
    routing: &'a Routing,
    uses: HashMap<usize, u32>,
    /// The stage that the work has come to, for a role that took over and is in none.
    stage: usize,
}

/// What follows an outcome.
#[derive(Clone, Copy, Debug)]
pub enum Next<'a> {
    /// A recovery row, with the number of this use of it.
    Recover(&'a Recovery, u32),
    /// No row has uses left, so a person decides.
    UsedUp,
    /// A success: the work goes on with the first stage from this index that is not skipped.
    Onward(usize),
}

impl<'a> Journey<'a> {
    pub fn new(routing: &'a Routing) -> Journey<'a> {
        Journey { routing, uses: HashMap::new(), stage: 0 }
    }

    /// Takes the outcome of `worker`'s work, and counts the use of the row that handles it.
    pub fn after(&mut self, worker: &str, outcome: &str) -> Next<'a> {
        let routing = self.routing;
        let own = routing.own_outcomes(worker).any(|own| own == outcome);
        let mut stages = routing.stages.iter().enumerate().filter(|(_, stage)| stage.has(worker));
        let judged = |stage: &Stage| routing.verdicts(&stage.name).any(|verdict| verdict == outcome);
        if let Some((index, _)) = stages.find(|(_, stage)| own || judged(stage)) {
            self.stage = index;
        }
        if routing.is_success(outcome) {
            let done = if own { self.stage } else { routing.judging_stage(self.stage) };
            return Next::Onward(done + 1);
        }
        for row in routing.recovery.iter().filter(|row| row.matches(worker, outcome)) {
            let uses = self.uses.entry(row.index).or_default();
            if row.max.is_none_or(|max| *uses < max) {
                *uses += 1;
                return Next::Recover(row, *uses);
            }
        }
        Next::UsedUp
    }
}

impl Routing {
    /// The stage in which the work of another is judged.
    fn judging_stage(&self, judged: usize) -> usize {
        let name = self.stages.get(judged).map(|stage| &stage.name);
        let judges = |row: &Row| self.parts.get(&row.role).is_some_and(|part| part.judges.as_ref() == name);
        (judged..self.stages.len())
            .find(|&index| self.stages[index].rows.iter().any(judges))
            .unwrap_or(judged)
    }

    /// Who is next: a role, `main`, `human` or `done`.
    pub fn who<'a>(&'a self, next: Next<'a>, facts: &Facts) -> Result<&'a str, Undecided> {
        match next {
            Next::Recover(row, _) => Ok(&row.to),
            Next::UsedUp => Ok(HUMAN),
            Next::Onward(from) => {
                let roles =
                    self.stages.iter().skip(from).map(|stage| Ok(self.decide(stage, facts)?.role.as_str()));
                roles.into_iter().find(|role| !matches!(role, Ok(SKIP))).unwrap_or(Ok(DONE))
            }
        }
    }
}
