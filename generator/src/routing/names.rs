//! Finds what a name stands for in a routing. Names match in any letter case.

use super::{Destination, Event, Routing, Stage};
use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;
use crate::base::text;

impl Routing {
    /// The index of a fact.
    pub fn fact(&self, name: &str) -> Result<usize, Diagnostic> {
        let names = self.facts.iter().map(|fact| &fact.name);
        match text::position(name, names.clone()) {
            Some(index) => Ok(index),
            None => Err(Diagnostic::unknown("fact", name, names)),
        }
    }

    pub fn stage(&self, name: &str) -> Result<&Stage, Diagnostic> {
        let names = self.stages.iter().map(|stage| &stage.name);
        match text::position(name, names.clone()) {
            Some(index) => Ok(&self.stages[index]),
            None => Err(Diagnostic::unknown("stage", name, names)),
        }
    }

    /// A role, or one of the other destinations that are allowed in this place.
    pub(super) fn destination(
        &self,
        name: &str,
        also_allowed: &[Destination],
    ) -> Result<Destination, Diagnostic> {
        // A policy may have thousands of roles, so the exact spelling is looked up before any search.
        if self.parts.contains_key(name) {
            return Ok(Destination::named(name));
        }
        let roles = self.parts.keys().map(String::as_str);
        let others = also_allowed.iter().map(Destination::as_str);
        let spelling = text::pick("role", name, roles.chain(others))?;
        Ok(Destination::named(spelling))
    }

    /// Reads `ROLE:OUTCOME`, where the role did the work that the outcome is about.
    pub fn event(&self, written: &str) -> Result<Event, Diagnostic> {
        let Some((role, outcome)) = written.split_once(':') else {
            let message = format!("`{written}` is not of the form ROLE:OUTCOME");
            return Err(Diagnostic::error(Code::BadValue, message));
        };
        let worker = self.destination(role.trim(), &[Destination::Main])?;
        if let Some(stage) = self.stage_judged_by(&worker) {
            let message =
                format!("`{worker}` judges the stage `{stage}`, so its outcomes are about others' work");
            let help = format!("name the role that did the work of `{stage}`");
            return Err(Diagnostic::error(Code::BadValue, message).help(help));
        }

        let mut possible: Vec<&str> = Vec::new();
        if let Some(outcomes) = self.outcomes_of_work().get(&worker) {
            possible.extend(outcomes);
        }
        if worker == Destination::Main {
            // The main agent has no `returns`, and may report any success.
            possible.extend(self.success.iter().map(String::as_str));
        }
        match text::pick("outcome", outcome.trim(), possible) {
            Ok(outcome) => Ok(Event { worker, outcome: outcome.to_owned() }),
            Err(mut problem) => {
                problem.message = format!("the work of `{worker}` cannot end in `{outcome}`");
                Err(problem)
            }
        }
    }
}
