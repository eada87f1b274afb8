//! Checks a handoff that was filled in against the policy.

use super::choice::Values;
use super::{FACTS_HEADING, Filled, Flaw, NOT_PROVIDED, Subject, ids, words};
use crate::base::text;
use crate::policy::{Field, Policy};
use crate::routing::{Fact, Facts};

impl Filled {
    /// Adds the facts that the handoff states to `facts`, and returns the flaws that can be found
    /// without comparing its routes.
    pub fn check(&self, policy: &Policy, facts: &mut Facts) -> Vec<Flaw> {
        let mut flaws = self.doubts.clone();
        for claim in &self.claims {
            if let Subject::Fact(fact) = claim.subject
                && let Err(problem) = set_fact(policy, facts, &policy.routing.facts[fact], &claim.text)
            {
                flaws.push(Flaw::new(&claim.field, problem));
            }
        }
        for mention in self.check_mentions(policy, facts) {
            if !flaws.iter().any(|flaw| flaw.field == mention.field) {
                flaws.push(mention);
            }
        }
        for (name, field) in &policy.handoff {
            if is_needed(policy, field, facts)
                && let Some(problem) = self.field_problem(policy, name, field)
            {
                flaws.push(Flaw::new(name, problem));
            }
        }
        flaws
    }

    fn field_problem(&self, policy: &Policy, name: &str, field: &Field) -> Option<String> {
        let Some(text) = self.fields.get(name) else {
            return if field.required { self.absence_problem(policy, field) } else { None };
        };
        let text = words::plain(text);
        if let Some(prefix) = &field.ids
            && !ids::all_items_have_ids(&text, prefix)
        {
            return Some(format!("give every item an id: {prefix}-1, {prefix}-2 and so on"));
        }
        if let Some(list_name) = &field.covers
            && let Some(list) = self.fields.get(list_name)
            && let Some(prefix) = &policy.handoff[list_name].ids
        {
            let omitted = ids::omitted(&words::plain(list), &text, prefix);
            if !omitted.is_empty() {
                return Some(format!("omits {}", omitted.join(", ")));
            }
        }
        None
    }

    /// What is wrong when a required field is not there. Its fact may be stated among the others.
    fn absence_problem(&self, policy: &Policy, field: &Field) -> Option<String> {
        if field.approval {
            return Some(format!("required, but {NOT_PROVIDED}"));
        }
        let Some(Ok(fact)) = field.fact.as_ref().map(|fact| policy.routing.fact(fact)) else {
            return Some("required, but missing".to_owned());
        };
        if self.claims.iter().any(|claim| claim.subject == Subject::Fact(fact)) {
            return None;
        }
        Some(format!("required, but missing; {}", how_to_state(policy, &policy.routing.facts[fact])))
    }
}

/// A field that is for a stage is not needed while the facts give that stage to no role.
fn is_needed(policy: &Policy, field: &Field, facts: &Facts) -> bool {
    let table = &policy.common.routing;
    let Some(Ok(stage)) = field.for_stage.as_ref().map(|stage| table.stage(stage)) else { return true };
    !table.decide(stage, facts).is_ok_and(|row| row.role.role().is_none())
}

/// The lines of which one states a fact beyond doubt.
pub fn how_to_state(policy: &Policy, fact: &Fact) -> String {
    let field = policy.handoff.values().find(|field| field.fact.as_ref() == Some(&fact.name));
    let label = field.map_or(&fact.name, |field| &field.title);
    let mut advice = if fact.is_flag() {
        format!("write `{label}: true` or `{label}: false`")
    } else {
        format!("write `{label}:` and just one of {}", text::choices(&fact.values))
    };
    if field.is_none() {
        advice += &format!(" under \"{}\"", policy.language.phrase(FACTS_HEADING));
    }
    advice
}

/// Sets a fact to the value that a text states. An error is the problem of a [`Flaw`].
fn set_fact(policy: &Policy, facts: &mut Facts, fact: &Fact, text: &str) -> Result<(), String> {
    let Some(value) = Values::of(fact).stated(text) else {
        return Err(format!(
            "{} is not exactly one value; {}",
            words::quoted(text),
            how_to_state(policy, fact)
        ));
    };
    let contradiction = facts.set(&policy.routing, &fact.name, &fact.values[value]);
    contradiction.map_err(|contradiction| format!("{}; state it once", contradiction.message))
}
