//! The handoff: a blank form from the policy, and the check of one that was filled in.
//!
//! A misread fact would send risky work down a cheap route, so what cannot be read for sure is a flaw.

mod form;
mod read;
mod words;

use indexmap::IndexMap;

pub use self::form::{markdown_form, yaml_form};
pub use self::read::read;
use super::{Field, Policy};
use crate::base::text;
use crate::format::quote;
use crate::routing::{Facts, Routing, Row, SKIP};

/// What an approval reads as when none is cited.
pub const NOT_PROVIDED: &str = "not provided";

/// The heading of the facts that no field states.
const FACTS_HEADING: &str = "Routing facts";

/// A handoff as it was filled in. Empty fields are not listed.
#[derive(Debug, Default)]
pub struct Filled {
    /// By the field's name.
    pub fields: IndexMap<String, String>,
    /// Facts stated outside a field, as name and value. Neither is checked yet.
    pub facts: Vec<(String, String)>,
}

/// Something that makes a handoff incomplete.
#[derive(Debug, serde::Serialize)]
pub struct Flaw {
    pub field: String,
    pub problem: String,
}

impl Filled {
    /// Adds the facts that the handoff states to `facts`, and finds all that can be found without routing it.
    pub fn check(&self, policy: &Policy, facts: &mut Facts) -> Vec<Flaw> {
        let in_fields = policy
            .handoff
            .iter()
            .filter_map(|(name, field)| Some((name, field.fact.as_ref()?, self.fields.get(name)?)));
        let stated = in_fields.chain(self.facts.iter().map(|(name, text)| (name, name, text)));
        let of_facts = stated.filter_map(|(field, name, text)| {
            Some((field, set_fact(&policy.routing, facts, name, text).err()?))
        });
        let of_fields = policy
            .handoff
            .iter()
            .filter_map(|(name, field)| Some((name, self.problem(policy, name, field)?)));
        of_facts.chain(of_fields).map(|(field, problem)| Flaw { field: field.clone(), problem }).collect()
    }

    fn problem(&self, policy: &Policy, name: &str, field: &Field) -> Option<String> {
        let Some(content) = self.fields.get(name) else {
            return field
                .required
                .then(|| format!("required, but {}", if field.approval { NOT_PROVIDED } else { "missing" }));
        };
        if let Some(prefix) = field.ids.as_ref().filter(|prefix| !words::all_have_ids(content, prefix)) {
            return Some(format!("give every item an id: {prefix}-1, {prefix}-2 and so on"));
        }
        let list = field.covers.as_ref()?;
        let (list, prefix) = (self.fields.get(list)?, policy.handoff[list].ids.as_ref()?);
        let covered = words::covered_ids(content, prefix);
        let omitted: Vec<_> = words::ids(list, prefix)
            .difference(&covered)
            .map(|number| format!("{prefix}-{number}"))
            .collect();
        (!omitted.is_empty()).then(|| format!("omits {}", omitted.join(", ")))
    }

    /// The stated routes that are not what the policy gives.
    pub fn check_routes(
        &self,
        policy: &Policy,
        routing: &Routing,
        decided: &IndexMap<&str, &Row>,
    ) -> Vec<Flaw> {
        let disagreement = |(name, field): (&String, &Field)| {
            let (stage, text) = (routing.stage(field.stage.as_ref()?).ok()?, self.fields.get(name)?);
            let row = decided.get(stage.name.as_str())?;
            let nothing = ["none", "skipped", "n/a"];
            let choices: Vec<_> =
                stage.rows.iter().flat_map(|row| [row.route.as_str(), &row.role]).chain(nothing).collect();
            let word = words::stated(text, &choices);
            if word.is_some_and(|word| {
                word == row.route || word == row.role || row.role == SKIP && nothing.contains(&word)
            }) {
                return None;
            }
            let mut problem = format!(
                "states `{}`, but the policy gives {} (`{}`)",
                quote::line(text),
                row.route,
                row.role
            );
            // The usual cause is a fact that the writer had in mind and did not write down.
            let meant = stage
                .rows
                .iter()
                .filter(|own| word.is_some_and(|word| word == own.route || word == own.role));
            let turns_on = meant.flat_map(|own| own.when.iter().flatten()).filter_map(|term| {
                let fact = &routing.facts[term.fact];
                let stated = self.facts.iter().any(|(name, _)| name.eq_ignore_ascii_case(&fact.name));
                (!stated && term.values >> fact.default? & 1 == 0).then_some(&fact.name)
            });
            let unstated: Vec<_> = turns_on.collect();
            if !unstated.is_empty() {
                problem += &format!("; the handoff does not state {}", text::names(&unstated));
            }
            Some(Flaw { field: name.clone(), problem })
        };
        policy.handoff.iter().filter_map(disagreement).collect()
    }
}

fn set_fact(routing: &Routing, facts: &mut Facts, name: &str, text: &str) -> Result<(), String> {
    let index = routing
        .fact(name)
        .map_err(|unknown| format!("no such fact; {}", unknown.help.unwrap_or_default()))?;
    let fact = &routing.facts[index];
    let unclear = || format!("`{}` is not exactly one of {}", quote::line(text), text::choices(&fact.values));
    facts
        .set(routing, name, words::stated_value(fact, text).ok_or_else(unclear)?)
        .map_err(|twice| twice.message)
}
