//! The blank form, in the words that the main agent's guide uses for it.

use indexmap::IndexSet;

use super::{FACTS_HEADING, NOT_PROVIDED};
use crate::format::quote;
use crate::policy::{Field, Policy};
use crate::routing::Fact;

fn values(policy: &Policy, choices: impl IntoIterator<Item = impl AsRef<str>>) -> Option<String> {
    let choices: IndexSet<_> = choices.into_iter().map(|choice| choice.as_ref().to_owned()).collect();
    let label = policy.language.phrase("Values");
    (!choices.is_empty()).then(|| format!("{label}: {}.", Vec::from_iter(choices).join(", ")))
}

fn sentences(parts: impl IntoIterator<Item = Option<String>>) -> String {
    quote::comment(&parts.into_iter().flatten().collect::<Vec<_>>().join("\n"))
}

fn field_hint(policy: &Policy, field: &Field) -> String {
    let (routing, say) = (&policy.common.routing, |phrase| policy.language.phrase(phrase));
    let of_fact = field
        .fact
        .iter()
        .filter_map(|fact| routing.fact(fact).ok())
        .flat_map(|fact| &routing.facts[fact].values);
    let rows = field.stage.iter().filter_map(|stage| routing.stage(stage).ok()).flat_map(|stage| &stage.rows);
    sentences([
        field.required.then(|| format!("{}.", say("Required"))),
        Some(field.ask.clone()),
        values(policy, of_fact.chain(rows.map(|row| &row.route))),
        field
            .ids
            .as_ref()
            .map(|prefix| say("Number them {prefix}-1, {prefix}-2 and so on.").replace("{prefix}", prefix)),
        field.covers.as_ref().map(|list| {
            say("Mention every id under \"{title}\".").replace("{title}", &policy.handoff[list].title)
        }),
        field.approval.then(|| say("With none to cite, write \"not provided\". Never infer one.").to_owned()),
    ])
}

/// The facts that no field states, each with its default and a hint.
fn other_facts(policy: &Policy) -> impl Iterator<Item = (&Fact, &str, String)> {
    let unstated =
        |fact: &&Fact| !policy.handoff.values().any(|field| field.fact.as_ref() == Some(&fact.name));
    policy.routing.facts.iter().filter(unstated).map(|fact| {
        let hint =
            sentences([Some(fact.ask.clone()), values(policy, &fact.values).filter(|_| !fact.is_flag())]);
        (fact, fact.default.map_or("", |value| fact.values[value].as_str()), hint)
    })
}

fn ended(line: &str) -> String {
    format!("{}\n", line.trim_end())
}

pub fn markdown_form(policy: &Policy) -> String {
    let say = |phrase| policy.language.phrase(phrase);
    let comment = |hint: String| {
        if hint.is_empty() { hint } else { format!("<!-- {} -->", hint.replace("-->", "-- >")) }
    };
    let mut form = format!("# {}\n", say("Handoff"));
    for field in policy.handoff.values() {
        let content = if field.approval { NOT_PROVIDED } else { "" };
        form += &ended(&format!(
            "\n## {}\n{}\n{content}",
            quote::comment(&field.title),
            comment(field_hint(policy, field))
        ));
    }
    let facts: String = other_facts(policy)
        .map(|(fact, default, hint)| ended(&format!("- {}: {default} {}", fact.name, comment(hint))))
        .collect();
    if facts.is_empty() { form } else { format!("{form}\n## {}\n{facts}", say(FACTS_HEADING)) }
}

pub fn yaml_form(policy: &Policy) -> String {
    let entry = |indent: &str, hint: String, key: &str, value: &str| {
        let comment = if hint.is_empty() { hint } else { format!("{indent}# {hint}\n") };
        ended(&format!("{comment}{indent}{}: {value}", quote::yaml_word(key)))
    };
    let field = |(name, field): (&String, &Field)| {
        entry("", field_hint(policy, field), name, if field.approval { NOT_PROVIDED } else { "" })
    };
    let fact = |(fact, default, hint): (&Fact, &str, String)| {
        let default =
            if fact.is_flag() || default.is_empty() { default.to_owned() } else { quote::yaml_word(default) };
        entry("  ", hint, &fact.name, &default)
    };
    let (fields, facts): (String, String) =
        (policy.handoff.iter().map(field).collect(), other_facts(policy).map(fact).collect());
    if facts.is_empty() { fields } else { format!("{fields}routing_facts:\n{facts}") }
}
