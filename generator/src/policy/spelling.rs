//! Outcomes, stages and facts may be typed in any letter case. This gives each its one spelling.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::{Field, Layers, syntax};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::text;
use crate::routing::Table;

/// Gives each outcome its first spelling everywhere, and each `judges` its stage's.
pub(super) fn respell_outcomes(written: &mut syntax::Policy, layers: &Layers, problems: &mut Diagnostics) {
    let stages = written.routing.stages.keys().collect();
    let mut speller = Speller { stages, outcomes: HashMap::new(), layers, problems };
    for (id, role) in &mut written.roles {
        speller.respell(role, &["roles", id]);
        for (host, overrides) in &mut role.hosts {
            speller.respell(overrides, &["roles", id, "hosts", host]);
        }
    }
}

struct Speller<'a> {
    stages: Vec<&'a String>,
    /// The first spelling of each outcome, by its lower case.
    outcomes: HashMap<String, String>,
    layers: &'a Layers,
    problems: &'a mut Diagnostics,
}

impl Speller<'_> {
    fn respell(&mut self, role: &mut syntax::Role, path: &[&str]) {
        for (index, outcome) in role.returns.iter_mut().flatten().enumerate() {
            if !is_one_word(outcome) {
                let problem =
                    Diagnostic::error(Code::BadName, format!("the outcome `{outcome}` is not one word"))
                        .at(self.layers.place(&[path, &["returns", &index.to_string()]].concat()))
                        .help("use letters, digits, `_` and `-`; a list is written `[PASS, FAIL]`");
                self.problems.push(problem);
            }
            let first = self.outcomes.entry(outcome.to_lowercase()).or_insert_with(|| outcome.clone());
            outcome.clone_from(first);
        }
        if let Some(stage) = role.judges.take() {
            match text::pick("stage", &stage, self.stages.iter().copied()) {
                Ok(stage) => role.judges = Some(stage.to_owned()),
                Err(unknown) => {
                    self.problems.push(unknown.at(self.layers.place(&[path, &["judges"]].concat())))
                }
            }
        }
    }
}

fn is_one_word(outcome: &str) -> bool {
    !outcome.is_empty() && outcome.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'))
}

/// The fields of a handoff, each with a title, and with what it refers to as that is spelled.
pub(super) fn handoff_fields(
    written: &syntax::Policy,
    routing: &Table,
    layers: &Layers,
    problems: &mut Diagnostics,
) -> IndexMap<String, Field> {
    let lists = written.handoff.iter().filter(|(_, field)| field.ids.is_some()).map(|(name, _)| name);
    let mut fields = written.handoff.clone();
    for (name, field) in &mut fields {
        let place = |key| layers.place(&["handoff", name, key]);
        if let Some(fact) = field.fact.take() {
            match routing.fact(&fact) {
                Ok(index) => field.fact = Some(routing.facts[index].name.clone()),
                Err(unknown) => problems.push(unknown.at(place("fact"))),
            }
        }
        if let Some(stage) = field.stage.take() {
            match routing.stage(&stage) {
                Ok(stage) => field.stage = Some(stage.name.clone()),
                Err(unknown) => problems.push(unknown.at(place("stage"))),
            }
        }
        if let Some(stage) = field.for_stage.take() {
            match routing.stage(&stage) {
                Ok(stage) => field.for_stage = Some(stage.name.clone()),
                Err(unknown) => problems.push(unknown.at(place("for"))),
            }
        }
        if let Some(list) = field.covers.take() {
            match text::pick("field with `ids`", &list, lists.clone()) {
                Ok(list) => field.covers = Some(list.to_owned()),
                Err(unknown) => problems.push(unknown.at(place("covers"))),
            }
        }
        if field.title.is_empty() {
            field.title = text::title(name);
        }
    }
    fields
}
