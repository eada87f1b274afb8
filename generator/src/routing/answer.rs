//! Answers questions about a routing: what a name means, and which row decides a stage.

use std::collections::BTreeMap;

use super::solve::{Domain, Solver, TooHard};
use super::{Fact, MAIN, Routing, Row, Stage};
use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;
use crate::base::text;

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
            Some(earlier) => Err(Diagnostic::error(
                Code::Duplicate,
                format!(
                    "`{}` is given as both {} and {}",
                    fact.name, fact.values[earlier], fact.values[value]
                ),
            )),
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
        let (role, outcome) = event.split_once(':').ok_or_else(|| {
            Diagnostic::error(Code::BadValue, format!("`{event}` is not of the form ROLE:OUTCOME"))
        })?;
        let role = self.role(role.trim(), &[MAIN])?;
        if let Some(stage) = self.parts.get(role).and_then(|part| part.judges.as_ref()) {
            return Err(Diagnostic::error(
                Code::BadValue,
                format!("`{role}` judges the stage `{stage}`, so its outcomes are about others' work"),
            )
            .help(format!("name the role that did the work of `{stage}`")));
        }
        let outcomes = self.outcomes_of_work();
        // The main agent has no `returns`, and may report any success.
        let successes = self.success.iter().map(String::as_str).filter(|_| role == MAIN);
        let possible = outcomes.get(role).into_iter().flatten().copied().chain(successes);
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
