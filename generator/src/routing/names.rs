//! Finds what a name stands for in a routing. Names match in any letter case.

use indexmap::IndexSet;

use super::{Destination, Stage, Table};
use crate::base::diagnostic::Diagnostic;
use crate::base::text;

impl Table {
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

    /// The index of the stage with exactly this name.
    pub(super) fn stage_index(&self, name: &str) -> Option<usize> {
        self.stages.iter().position(|stage| stage.name == name)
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

    /// The spelling of an outcome that the main agent reports: any that some role returns.
    pub fn reported_outcome(&self, word: &str) -> Result<&str, Diagnostic> {
        let mut possible = IndexSet::from([self.success_word()]);
        for part in self.parts.values() {
            possible.extend(part.returns.iter().map(String::as_str));
        }
        text::pick("outcome", word, possible.iter().copied())
    }
}
