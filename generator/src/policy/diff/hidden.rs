//! Takes what may be a secret out of a value, since a report ends up in logs and pull requests.

use serde_json::Value;

use crate::base::text;
use crate::policy::servers::native::is_variable_name;
use crate::policy::servers::secrets::{is_secret_name, looks_secret};

const HIDDEN: &str = "(hidden)";

/// How the name of a map ends whose values may be secrets under any name.
const PRIVATE_MAPS: [&str; 6] = ["env", "environment", "headers", "auth", "credentials", "secrets"];

/// The value at a key path, as it may be shown.
pub(super) fn value(path: &[String], value: &Value) -> Value {
    let is_private = path.iter().any(|key| holds_secrets(key));
    below(path.last().map_or("", String::as_str), value, is_private)
}

/// A key can be a pattern for a whole command, with a token in it.
pub(super) fn key(key: &str) -> &str {
    if has_secret("", key) { HIDDEN } else { key }
}

/// `name` is the key or the flag that the value belongs to.
fn below(name: &str, value: &Value, is_private: bool) -> Value {
    match value {
        Value::String(text) if has_secret(name, text) || is_private && !is_variable(text) => HIDDEN.into(),
        Value::Number(_) if is_secret_name(name) => HIDDEN.into(),
        Value::Array(items) => {
            let mut shown = Vec::new();
            let mut flag = None;
            for item in items {
                shown.push(below(flag.unwrap_or(name), item, is_private));
                flag = item.as_str().filter(|text| text.starts_with('-'));
            }
            shown.into()
        }
        Value::Object(map) => {
            let shown = |(name, item): (&String, &Value)| {
                (key(name).to_owned(), below(name, item, is_private || holds_secrets(name)))
            };
            Value::Object(map.iter().map(shown).collect())
        }
        _ => value.clone(),
    }
}

fn holds_secrets(key: &str) -> bool {
    let key = text::fold(key);
    PRIVATE_MAPS.iter().any(|ending| key.ends_with(ending))
}

fn is_variable(text: &str) -> bool {
    text.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')).is_some_and(is_variable_name)
}

/// A hook is a whole command in one text, in which a secret may follow a flag or a header's name.
fn has_secret(name: &str, text: &str) -> bool {
    let words: Vec<_> = text.split_whitespace().map(|word| word.trim_matches(['"', '\''])).collect();
    let introduces_secret = |pair: &[&str]| match pair[0] {
        "-u" | "--user" => pair[1].contains(':'),
        word if word.starts_with('-') || word.ends_with(':') => {
            looks_secret(word.trim_end_matches(':'), pair[1])
        }
        _ => false,
    };
    looks_secret(name, text)
        || words.iter().any(|word| looks_secret("", word))
        || words.windows(2).any(introduces_secret)
}
