//! Finds the parts of the form in a tree of YAML or JSON.

use serde_json::Value;

use super::labels::{self, Slot, Statement};
use super::read::SAMPLE_WORDS;
use super::words;
use crate::policy::Policy;

/// A map that opens with one of these keys gives a choice there, and remarks under its other keys.
const KEYS_OF_CHOICE: [&str; 6] = ["value", "class", "level", "route", "role", "name"];

pub fn statements<'a>(policy: &'a Policy, tree: &Value) -> Vec<Statement<'a>> {
    let mut found = Vec::new();
    let Value::Object(map) = tree else { return found };
    for (key, value) in map {
        match labels::slot(policy, key) {
            Some(Slot::FactList) => found.extend(fact_list(policy, value)),
            Some(slot) => found.push(statement(policy, slot, value)),
            None if words::is_one_of(key, &SAMPLE_WORDS) => {}
            // The key may be a wrapper around the form, such as `handoff:`.
            None => found.extend(statements(policy, value)),
        }
    }
    found
}

fn statement<'a>(policy: &Policy, slot: Slot<'a>, value: &Value) -> Statement<'a> {
    if let Value::Object(map) = value
        && slot.decides_route(policy)
        && map.keys().next().is_some_and(|key| words::is_one_of(key, &KEYS_OF_CHOICE))
    {
        return Statement::new(slot, &map.values().map(as_lines).collect::<Vec<_>>().join("\n"));
    }
    Statement::new(slot, &as_lines(value))
}

/// Each key and each item has to be a fact, a field or a stage, so each becomes a list's item.
fn fact_list<'a>(policy: &'a Policy, list: &Value) -> Vec<Statement<'a>> {
    let item = |text: String| Statement::new(Slot::FactList, &format!("- {}", text.replace('\n', "; ")));
    let mut found = Vec::new();
    match list {
        Value::Array(items) => {
            for value in items {
                match value {
                    Value::String(text) => found.push(item(text.clone())),
                    _ => found.extend(fact_list(policy, value)),
                }
            }
        }
        Value::Object(map) => {
            for (key, value) in map {
                if let Some(stage) = labels::stage(policy, key) {
                    let fields =
                        policy.handoff.iter().filter(|(_, field)| field.stage.as_deref() == Some(stage));
                    found.extend(fields.map(|(name, _)| statement(policy, Slot::Field(name), value)));
                    continue;
                }
                match labels::slot(policy, key) {
                    Some(Slot::FactList) => found.extend(fact_list(policy, value)),
                    Some(slot) => found.push(statement(policy, slot, value)),
                    None => found.push(item(format!("{key}: {}", as_lines(value)))),
                }
            }
        }
        _ => found.push(Statement::new(Slot::FactList, &as_lines(list))),
    }
    found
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
