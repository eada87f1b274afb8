//! Writes the blank form, in the words that the main agent's guide uses for it.

use indexmap::IndexSet;

use super::{FACTS_HEADING, NOT_PROVIDED};
use crate::format::quote;
use crate::policy::{Field, Policy};
use crate::routing::Fact;

pub fn markdown_form(policy: &Policy) -> String {
    let mut form = format!("# {}\n", policy.language.phrase("Handoff"));
    for field in policy.handoff.values() {
        let title = quote::comment(&field.title);
        let hint = markdown_comment(&field_hint(policy, field));
        push_line(&mut form, &format!("\n## {title}\n{hint}\n{}", initial_text(field)));
    }

    let facts = facts_without_field(policy);
    if !facts.is_empty() {
        form += &format!("\n## {}\n", policy.language.phrase(FACTS_HEADING));
    }
    for fact in facts {
        let hint = markdown_comment(&fact_hint(policy, fact));
        push_line(&mut form, &format!("- {}: {} {hint}", fact.name, default_value(fact)));
    }
    form
}

pub fn yaml_form(policy: &Policy) -> String {
    let mut form = String::new();
    for (name, field) in &policy.handoff {
        push_yaml_entry(&mut form, "", &field_hint(policy, field), name, initial_text(field));
    }

    let facts = facts_without_field(policy);
    if !facts.is_empty() {
        form += "routing_facts:\n";
    }
    for fact in facts {
        let default = default_value(fact);
        let value =
            if fact.is_flag() || default.is_empty() { default.to_owned() } else { quote::yaml_word(default) };
        push_yaml_entry(&mut form, "  ", &fact_hint(policy, fact), &fact.name, &value);
    }
    form
}

fn facts_without_field(policy: &Policy) -> Vec<&Fact> {
    let mut facts = Vec::new();
    for fact in &policy.routing.facts {
        if !policy.handoff.values().any(|field| field.fact.as_ref() == Some(&fact.name)) {
            facts.push(fact);
        }
    }
    facts
}

/// What a field holds before anyone has filled it in.
fn initial_text(field: &Field) -> &'static str {
    if field.approval { NOT_PROVIDED } else { "" }
}

/// Empty for a fact that has no default.
fn default_value(fact: &Fact) -> &str {
    match fact.default {
        Some(index) => &fact.values[index],
        None => "",
    }
}

/// How to fill in a field, on one line.
fn field_hint(policy: &Policy, field: &Field) -> String {
    let language = policy.language;
    let mut sentences = Vec::new();
    match &field.for_stage {
        _ if !field.required => {}
        Some(stage) => {
            let condition = language.phrase("for {stage}").replace("{stage}", stage);
            sentences.push(format!("{} ({condition}).", language.phrase("Required")));
        }
        None => sentences.push(format!("{}.", language.phrase("Required"))),
    }
    sentences.push(field.ask.clone());
    let choices = field_choices(policy, field);
    if !choices.is_empty() {
        sentences.push(values_sentence(policy, &choices));
    }
    if let Some(prefix) = &field.ids {
        let sentence = language.phrase("Number them {prefix}-1, {prefix}-2 and so on.");
        sentences.push(sentence.replace("{prefix}", prefix));
    }
    if let Some(list) = &field.covers {
        let sentence = language.phrase("Mention every id under \"{title}\".");
        sentences.push(sentence.replace("{title}", &policy.handoff[list].title));
    }
    if field.approval {
        let sentence = language.phrase("With none to cite, write \"not provided\". Never infer one.");
        sentences.push(sentence.to_owned());
    }
    quote::comment(&sentences.join("\n"))
}

/// The values of the field's fact and the routes of its stage, each once.
fn field_choices(policy: &Policy, field: &Field) -> Vec<String> {
    let routing = &policy.common.routing;
    let mut choices = IndexSet::new();
    if let Some(name) = &field.fact
        && let Ok(index) = routing.fact(name)
    {
        choices.extend(&routing.facts[index].values);
    }
    if let Some(name) = &field.stage
        && let Ok(stage) = routing.stage(name)
    {
        choices.extend(stage.rows.iter().map(|row| &row.route));
    }
    choices.into_iter().cloned().collect()
}

/// How to state a fact, on one line.
fn fact_hint(policy: &Policy, fact: &Fact) -> String {
    let mut sentences = vec![fact.ask.clone()];
    if !fact.is_flag() {
        sentences.push(values_sentence(policy, &fact.values));
    }
    quote::comment(&sentences.join("\n"))
}

fn values_sentence(policy: &Policy, values: &[String]) -> String {
    format!("{}: {}.", policy.language.phrase("Values"), values.join(", "))
}

fn markdown_comment(hint: &str) -> String {
    if hint.is_empty() {
        return String::new();
    }
    format!("<!-- {} -->", hint.replace("-->", "-- >"))
}

fn push_yaml_entry(form: &mut String, indent: &str, hint: &str, key: &str, value: &str) {
    if !hint.is_empty() {
        *form += &format!("{indent}# {hint}\n");
    }
    push_line(form, &format!("{indent}{}: {value}", quote::yaml_word(key)));
}

/// Appends a text and one line break, without the white space that an empty hint or value leaves
/// at its end.
fn push_line(form: &mut String, text: &str) {
    form.push_str(text.trim_end());
    form.push('\n');
}
