//! Checks a handoff that was filled in against the policy.

use indexmap::IndexMap;

use super::{Filled, Flaw, NOT_PROVIDED, ids, words};
use crate::base::text;
use crate::format::quote;
use crate::policy::{Field, Policy};
use crate::routing::{Destination, Facts, Routing, Row, Stage};

/// The words by which people say that a stage is left out.
const WORDS_FOR_SKIP: [&str; 3] = ["none", "skipped", "n/a"];

impl Filled {
    /// Adds the facts that the handoff states to `facts`, and returns the flaws that can be found
    /// without routing it.
    pub fn check(&self, policy: &Policy, facts: &mut Facts) -> Vec<Flaw> {
        let mut flaws = Vec::new();
        for (name, field) in &policy.handoff {
            if let Some(fact) = &field.fact
                && let Some(text) = self.fields.get(name)
                && let Err(problem) = set_fact(&policy.routing, facts, fact, text)
            {
                flaws.push(Flaw { field: name.clone(), problem });
            }
        }
        for (name, text) in &self.facts {
            if let Err(problem) = set_fact(&policy.routing, facts, name, text) {
                flaws.push(Flaw { field: name.clone(), problem });
            }
        }
        for (name, field) in &policy.handoff {
            if let Some(problem) = self.field_problem(policy, name, field) {
                flaws.push(Flaw { field: name.clone(), problem });
            }
        }
        flaws
    }

    /// A flaw for each stated route that is not what the policy gives. `decided` has the row that
    /// decides each stage, by the stage's name.
    pub fn check_routes(
        &self,
        policy: &Policy,
        routing: &Routing,
        decided: &IndexMap<&str, &Row>,
    ) -> Vec<Flaw> {
        let mut flaws = Vec::new();
        for (name, field) in &policy.handoff {
            let Some(stage_name) = &field.stage else { continue };
            let Ok(stage) = routing.stage(stage_name) else { continue };
            let Some(text) = self.fields.get(name) else { continue };
            let Some(row) = decided.get(stage.name.as_str()) else { continue };
            if let Some(problem) = self.route_problem(routing, stage, row, text) {
                flaws.push(Flaw { field: name.clone(), problem });
            }
        }
        flaws
    }

    fn field_problem(&self, policy: &Policy, name: &str, field: &Field) -> Option<String> {
        let Some(text) = self.fields.get(name) else {
            if !field.required {
                return None;
            }
            let state = if field.approval { NOT_PROVIDED } else { "missing" };
            return Some(format!("required, but {state}"));
        };
        if let Some(prefix) = &field.ids
            && !ids::all_items_have_ids(text, prefix)
        {
            return Some(format!("give every item an id: {prefix}-1, {prefix}-2 and so on"));
        }
        if let Some(list_name) = &field.covers
            && let Some(list) = self.fields.get(list_name)
            && let Some(prefix) = &policy.handoff[list_name].ids
        {
            let omitted = ids::omitted(list, text, prefix);
            if !omitted.is_empty() {
                return Some(format!("omits {}", omitted.join(", ")));
            }
        }
        None
    }

    /// What is wrong with `text` as the route of a stage that `decided` decides.
    fn route_problem(&self, routing: &Routing, stage: &Stage, decided: &Row, text: &str) -> Option<String> {
        let mut choices = Vec::new();
        for row in &stage.rows {
            choices.push(row.route.as_str());
            choices.push(row.role.as_str());
        }
        choices.extend(WORDS_FOR_SKIP);

        let mut unstated = Vec::new();
        if let Some(word) = words::stated_choice(text, &choices) {
            let agrees_to_skip = decided.role == Destination::Skip && WORDS_FOR_SKIP.contains(&word);
            if names_row(word, decided) || agrees_to_skip {
                return None;
            }
            // The usual cause is a fact that the writer had in mind and did not write down.
            for row in &stage.rows {
                if names_row(word, row) {
                    unstated.extend(self.unstated_facts(routing, row));
                }
            }
        }

        let mut problem = format!(
            "states `{}`, but the policy gives {} (`{}`)",
            quote::line(text),
            decided.route,
            decided.role
        );
        if !unstated.is_empty() {
            problem += &format!("; the handoff does not state {}", text::names(&unstated));
        }
        Some(problem)
    }

    /// The facts that the handoff leaves at their defaults, where the row needs another value.
    fn unstated_facts<'a>(&self, routing: &'a Routing, row: &Row) -> Vec<&'a str> {
        let mut unstated = Vec::new();
        for term in row.when.iter().flatten() {
            let fact = &routing.facts[term.fact];
            let Some(default) = fact.default else { continue };
            let default_matches = term.values & (1 << default) != 0;
            let is_stated = self.facts.iter().any(|(name, _)| name.eq_ignore_ascii_case(&fact.name));
            if !default_matches && !is_stated {
                unstated.push(fact.name.as_str());
            }
        }
        unstated
    }
}

/// A handoff may name a row by its route or by its role.
fn names_row(word: &str, row: &Row) -> bool {
    word == row.route || word == row.role.as_str()
}

/// Sets a fact to the value that a text states. An error is the problem of a [`Flaw`].
fn set_fact(routing: &Routing, facts: &mut Facts, name: &str, text: &str) -> Result<(), String> {
    let fact = match routing.fact(name) {
        Ok(index) => &routing.facts[index],
        Err(unknown) => return Err(format!("no such fact; {}", unknown.help.unwrap_or_default())),
    };
    let Some(value) = words::stated_value(fact, text) else {
        return Err(format!("`{}` is not exactly one of {}", quote::line(text), text::choices(&fact.values)));
    };
    facts.set(routing, name, value).map_err(|contradiction| contradiction.message)
}
