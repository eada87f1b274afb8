//! Reads a handoff as people and agents write one: in YAML or in Markdown, alone or in a code fence.

use std::sync::Arc;

use serde_json::Value;

use super::labels::{self, Slot, Statement};
use super::lines::{self, LineKind};
use super::{Filled, markdown, words};
use crate::base::diagnostic::Result;
use crate::base::source::Source;
use crate::format::yaml::{self, Budget};
use crate::policy::Policy;

const YAML_ENDINGS: [&str; 3] = [".yaml", ".yml", ".json"];

/// Fails only for a file that is named as YAML and does not parse. Any other text gives a handoff,
/// if perhaps an empty one.
pub fn read(source: &Arc<Source>, policy: &Policy) -> Result<Filled> {
    let file_name = source.origin.to_string().to_lowercase();
    let fenced = between_outer_fences(&source.text);
    if fenced.is_none() && YAML_ENDINGS.iter().any(|ending| file_name.ends_with(ending)) {
        yaml::parse(source, &Budget::default())?;
    }

    let mut statements = if file_name.ends_with(".md") {
        markdown::statements(policy, &source.text)
    } else {
        statements_in_either_format(policy, &source.text)
    };

    // Agents like to put the form into a code fence, with a word of their own around it. That word
    // may look like one part of the form.
    if let Some(fenced) = fenced
        && statements.len() <= 1
    {
        let inside = statements_in_either_format(policy, &fenced);
        if inside.len() > statements.len() {
            statements = inside;
        }
    }
    Ok(fill_in(policy, statements))
}

/// The text between the first code fence and the last.
fn between_outer_fences(text: &str) -> Option<String> {
    let lines = lines::classify(text);
    let first = lines.iter().position(|line| line.kind == LineKind::Fence)?;
    let last = lines.iter().rposition(|line| line.kind == LineKind::Fence)?;
    if first == last {
        return None;
    }
    Some(lines[first + 1..last].iter().map(|line| format!("{}\n", line.text)).collect())
}

/// Reads the text as YAML if that gives any part of the form, and else as Markdown.
fn statements_in_either_format<'a>(policy: &'a Policy, text: &str) -> Vec<Statement<'a>> {
    // A form with headings may well parse as YAML, to which the headings are comments.
    if !has_heading_of_form(policy, text)
        && let Ok(tree) = yaml::parse(&Source::file("", text), &Budget::default())
    {
        let statements = yaml_statements(policy, &tree);
        if !statements.is_empty() {
            return statements;
        }
    }
    markdown::statements(policy, text)
}

/// A heading with one `#` does not count, since a comment in YAML looks the same.
fn has_heading_of_form(policy: &Policy, text: &str) -> bool {
    lines::classify(text).iter().any(|line| match line.kind {
        LineKind::Heading { level, title } => level > 1 && labels::statement(policy, title).is_some(),
        _ => false,
    })
}

fn yaml_statements<'a>(policy: &'a Policy, tree: &Value) -> Vec<Statement<'a>> {
    let mut statements = Vec::new();
    let Value::Object(map) = tree else { return statements };
    for (key, value) in map {
        match labels::slot(policy, key) {
            Some(slot) => statements.push(Statement { slot, text: as_lines(value) }),
            // The key may be a wrapper around the form, such as `handoff:`.
            None => statements.extend(yaml_statements(policy, value)),
        }
    }
    statements
}

/// A value as text, with a line for each item of a list and each key of a map.
fn as_lines(value: &Value) -> String {
    let lines: Vec<String> = match value {
        Value::Null => Vec::new(),
        Value::String(text) => vec![text.clone()],
        Value::Bool(_) | Value::Number(_) => vec![value.to_string()],
        Value::Array(items) => items.iter().map(as_lines).collect(),
        Value::Object(map) => map.iter().map(|(key, value)| format!("{key}: {}", as_lines(value))).collect(),
    };
    lines.join("\n")
}

fn fill_in(policy: &Policy, statements: Vec<Statement<'_>>) -> Filled {
    let routing = &policy.routing;
    let mut filled = Filled::default();
    for statement in statements {
        let text = statement.text.trim();
        if words::is_blank(text) {
            continue;
        }
        match statement.slot {
            Slot::Field(name) => fill_in_field(&mut filled, policy, name, text),
            Slot::Fact(index) => {
                let line = format!("{}: {text}", routing.facts[index].name);
                filled.facts.extend(words::facts_on_line(routing, &line));
            }
            Slot::FactList if words::is_one_of(text, &["none", "default", "defaults"]) => {}
            Slot::FactList => {
                for line in text.lines() {
                    filled.facts.extend(words::facts_on_line(routing, line));
                }
            }
        }
    }
    // The blank form has no value for a fact without a default, and a table of facts has the
    // header `Fact`. Neither states a fact.
    filled.facts.retain(|(name, value)| !words::is_blank(value) && !name.eq_ignore_ascii_case("fact"));
    filled
}

fn fill_in_field(filled: &mut Filled, policy: &Policy, name: &str, text: &str) {
    let field = &policy.handoff[name];
    if field.approval && words::is_one_of(text, &["none", "n/a"]) {
        return;
    }
    let Some(earlier) = filled.fields.get_mut(name) else {
        filled.fields.insert(name.to_owned(), text.to_owned());
        return;
    };
    match &field.fact {
        // The second statement of a fact is kept apart, so that the check finds it if the two differ.
        Some(fact) => filled.facts.push((fact.clone(), text.to_owned())),
        None => *earlier += &format!("\n{text}"),
    }
}
