//! What of the user's files may go into the scratch copy.
//!
//! Settings are copied by an allow-list. So a key that runs a command, holds a credential or names
//! a server stays behind even if it is newer than this code.

use serde_json::{Map, Value, json};

use super::setup::{FileKind, HostFile, Setup};
use crate::format::{Format, quote};
use crate::host::hook::HookHost;
use crate::host::view::HOOKS_KEY;

/// What stands for a text in a shape. It is not empty, and as a command it does nothing.
pub const BLANK: &str = ":";

/// Given a key and its text, returns what stands for the text in a shape, or `None` to blank it.
pub type Substitute<'a> = &'a dyn Fn(&str, &str) -> Option<String>;

/// The text of a file's copy, or `None` to leave the file out.
pub fn text_of_copy(setup: &Setup<'_>, file: &HostFile) -> Option<String> {
    let probe = setup.driver.probe;
    match file.kind {
        FileKind::Role => role_copy(file, probe.safety().unsafe_role_keys),
        FileKind::Settings => {
            let mut keys = safe_keys(file.keys()?, probe.safety().settings_keys, setup.driver.name);
            probe.adjust_settings(setup, file, &mut keys);
            Some(serialize(&file.name, &keys))
        }
        FileKind::Hooks => {
            let keys = safe_keys(file.keys()?, &[HOOKS_KEY], setup.driver.name);
            Some(serialize(&file.name, &keys))
        }
        FileKind::GuardRules | FileKind::Instructions => Some(file.text.clone()),
    }
}

/// The part of `keys` that one of the dotted `patterns` names. `*` matches any one key.
pub fn allowed_keys(keys: &Map<String, Value>, patterns: &[&str]) -> Map<String, Value> {
    let mut allowed = Map::new();
    for (key, value) in keys {
        let mut is_wholly_allowed = false;
        let mut patterns_below = Vec::new();
        for pattern in patterns {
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
        } else if let Value::Object(inner) = value
            && !patterns_below.is_empty()
        {
            allowed.insert(key.clone(), allowed_keys(inner, &patterns_below).into());
        }
    }
    allowed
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

/// `keys` in the format that a file's name implies, or as frontmatter if it implies none.
pub fn serialize(file_name: &str, keys: &Map<String, Value>) -> String {
    let mut text = String::new();
    match Format::of(file_name) {
        Format::Json | Format::Jsonc => text = json!(keys).to_string(),
        Format::Toml => {
            for (key, value) in keys {
                if let Some(value) = quote::toml(value) {
                    text += &format!("{} = {value}\n", quote::toml_key(key));
                }
            }
        }
        Format::Text | Format::Frontmatter => {
            text += "---\n";
            for (key, value) in keys {
                text += &format!("{}: {}\n", quote::yaml_word(key), quote::yaml(value));
            }
            text += "---\n";
        }
    }
    text
}

/// A role's file is copied byte for byte unless it has an unsafe key, so that the host parses the
/// very text that it would in a real session.
fn role_copy(file: &HostFile, unsafe_keys: &[&str]) -> Option<String> {
    let Ok(document) = &file.document else {
        // A host may make more of a broken file than Rolecast does, and find such a key in it.
        if unsafe_keys.iter().any(|key| file.text.contains(key)) {
            return None;
        }
        return Some(file.text.clone());
    };
    if !unsafe_keys.iter().any(|&key| document.keys.contains_key(key)) {
        return Some(file.text.clone());
    }
    let mut keys = document.keys.clone();
    keys.retain(|key, _| !unsafe_keys.contains(&key.as_str()));
    Some(serialize(&file.name, &keys) + &document.body)
}

/// The allowed keys, with no hook but the guard.
fn safe_keys(keys: &Map<String, Value>, patterns: &[&str], driver_name: &str) -> Map<String, Value> {
    let mut keys = allowed_keys(keys, patterns);
    if let Some(hooks) = keys.get_mut(HOOKS_KEY) {
        *hooks = guard_hooks(hooks, driver_name).into();
    }
    keys
}

/// Of a `hooks` table, only the entries that run the guard and nothing else.
fn guard_hooks(hooks: &Value, driver_name: &str) -> Map<String, Value> {
    let mut kept = Map::new();
    let Value::Object(events) = hooks else { return kept };
    for (event, groups) in events {
        let Value::Array(groups) = groups else { continue };
        let guard_groups: Vec<_> =
            groups.iter().filter_map(|group| guard_group(group, driver_name)).collect();
        if !guard_groups.is_empty() {
            kept.insert(event.clone(), guard_groups.into());
        }
    }
    kept
}

/// A group of hooks cut down to its matcher and the guard, or `None` if the guard is not in it.
fn guard_group(group: &Value, driver_name: &str) -> Option<Value> {
    for hook in group[HOOKS_KEY].as_array()? {
        let Some(command) = hook["command"].as_str() else { continue };
        if is_guard_command(command, driver_name) {
            let mut kept = allowed_keys(group.as_object()?, &["matcher"]);
            kept.insert(HOOKS_KEY.to_owned(), json!([{ "type": "command", "command": command }]));
            return Some(kept.into());
        }
    }
    None
}

/// The command is compared with the driver's name. The host's name in the policy comes from a
/// project's pack, which could put a second command in it.
fn is_guard_command(command: &str, driver_name: &str) -> bool {
    if HookHost::named(driver_name).is_some_and(|host| host.commands().iter().any(|own| own == command)) {
        return true;
    }
    // These are the commands of a pack that was copied from an earlier version.
    let command = command.trim_end_matches("; exit 0");
    let command = command.strip_suffix(" --user").unwrap_or(command);
    command == format!("rolecast guard --host {driver_name}")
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
        });
        let cases: [(&[&str], Value); 4] = [
            (&[], json!({})),
            (&["model"], json!({ "model": "m" })),
            (&["agent.*.model"], json!({ "agent": { "a": { "model": "n" } } })),
            (&["key.below", "agent.b"], json!({ "agent": { "b": 1 } })),
        ];
        for (patterns, expected) in cases {
            assert_eq!(json!(allowed_keys(keys.as_object().unwrap(), patterns)), expected, "{patterns:?}");
        }
    }

    #[test]
    fn only_the_bare_guard_is_a_safe_hook() {
        let cases = [
            ("rolecast guard --host acme", true),
            ("rolecast guard --host acme --user", true),
            ("rolecast guard --host acme --user; exit 0", true),
            ("rolecast guard --host other", false),
            ("rolecast guard --host acme; touch a", false),
            ("rolecast guard --host acme; touch a; exit 0", false),
            ("touch a; rolecast guard --host acme", false),
        ];
        for (command, expected) in cases {
            assert_eq!(is_guard_command(command, "acme"), expected, "{command}");
        }
    }
}
