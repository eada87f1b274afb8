//! Cuts a file's keys down to those that a host may be shown.

use serde_json::{Map, Value, json};

use crate::format::{Format, quote};

/// What stands for a text in a shape. It is not empty, and as a command it does nothing.
pub const BLANK: &str = ":";

/// Given a key and its text, returns what stands for the text in a shape, or `None` to blank it.
pub type Substitute<'a> = &'a dyn Fn(&str, &str) -> Option<String>;

/// The part of `keys` that one of the dotted `patterns` names. `*` matches any one key, and what
/// follows the key of a list applies to each of its items.
pub fn allowed_keys(keys: &Map<String, Value>, patterns: &[impl AsRef<str>]) -> Map<String, Value> {
    let mut allowed = Map::new();
    for (key, value) in keys {
        let mut is_wholly_allowed = false;
        let mut patterns_below = Vec::new();
        for pattern in patterns.iter().map(AsRef::as_ref) {
            let (first, rest) = pattern.split_once('.').unwrap_or((pattern, ""));
            if first != "*" && first != key {
                continue;
            }
            if rest.is_empty() {
                is_wholly_allowed = true;
            } else {
                patterns_below.push(rest);
            }
        }
        if is_wholly_allowed {
            allowed.insert(key.clone(), value.clone());
        } else if !patterns_below.is_empty()
            && let Some(part) = allowed_part(value, &patterns_below)
        {
            allowed.insert(key.clone(), part);
        }
    }
    allowed
}

fn allowed_part(value: &Value, patterns: &[&str]) -> Option<Value> {
    match value {
        Value::Object(keys) => Some(allowed_keys(keys, patterns).into()),
        Value::Array(items) => Some(items.iter().filter_map(|item| allowed_part(item, patterns)).collect()),
        _ => None,
    }
}

/// The shape of `keys`: the same structure with its texts blanked. A host can check the shape
/// without learning a command or a credential.
pub fn shape(keys: &Map<String, Value>, substitute: Substitute<'_>) -> Map<String, Value> {
    let mut shaped = Map::new();
    for (key, value) in keys {
        shaped.insert(key.clone(), shape_of_value(key, value, substitute));
    }
    shaped
}

/// `keys` in the format that a file's name implies. Any other file gets JSON, which is YAML too.
pub fn serialize(file_name: &str, keys: &Map<String, Value>) -> String {
    serialize_as(Format::of(file_name), keys)
}

pub fn serialize_as(format: Format, keys: &Map<String, Value>) -> String {
    let mut text = String::new();
    match format {
        Format::Json | Format::Jsonc | Format::Text => text = json!(keys).to_string(),
        Format::Toml => {
            for (key, value) in keys {
                if let Some(value) = quote::toml(value) {
                    text += &format!("{} = {value}\n", quote::toml_key(key));
                }
            }
        }
        Format::Frontmatter => {
            text += "---\n";
            for (key, value) in keys {
                text += &format!("{}: {}\n", quote::yaml_word(key), quote::yaml(value));
            }
            text += "---\n";
        }
    }
    text
}

fn shape_of_value(key: &str, value: &Value, substitute: Substitute<'_>) -> Value {
    match value {
        Value::String(text) => match substitute(key, text) {
            Some(replacement) => replacement.into(),
            None => BLANK.into(),
        },
        Value::Array(items) => items.iter().map(|item| shape_of_value(key, item, substitute)).collect(),
        Value::Object(keys) => shape(keys, substitute).into(),
        Value::Null | Value::Bool(_) | Value::Number(_) => value.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_listed_keys_are_kept() {
        let keys = json!({
            "model": "m",
            "key": "secret",
            "agent": { "a": { "model": "n", "prompt": "p" }, "b": 1 },
            "rules": [{ "match": "a", "url": "u" }, "text"],
        });
        let cases: [(&[&str], Value); 5] = [
            (&["rules.match"], json!({ "rules": [{ "match": "a" }] })),
            (&[], json!({})),
            (&["model"], json!({ "model": "m" })),
            (&["agent.*.model"], json!({ "agent": { "a": { "model": "n" } } })),
            (&["key.below", "agent.b"], json!({ "agent": { "b": 1 } })),
        ];
        for (patterns, expected) in cases {
            assert_eq!(json!(allowed_keys(keys.as_object().unwrap(), patterns)), expected, "{patterns:?}");
        }
    }
}
