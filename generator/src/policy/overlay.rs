//! Lays one layer's tree over another's.
//!
//! Rolecast's own keys and the user's names match in any letter case. A host's native keys do not:
//! `http_proxy` and `HTTP_PROXY` are two variables.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};

use crate::base::key_path::KeyPath;

/// What the keys of a map are, which decides how two such maps merge.
#[derive(Clone, Copy, PartialEq)]
enum Keys {
    /// Rolecast's own keys, or names that the user chose.
    Policy,
    /// `hosts.<host>.settings`, whose keys may be dotted.
    Settings,
    /// A role's `extra` or `ignored`.
    Extra,
}

fn keys_at(path: &[String]) -> Keys {
    match path.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["hosts", _, "settings"] => Keys::Settings,
        ["roles", _, "hosts", _, "extra" | "ignored"] => Keys::Extra,
        ["rules" | "commands", _, "hosts", _, "extra"] => Keys::Extra,
        _ => Keys::Policy,
    }
}

/// Whether a value merges with another. `{ file: … }` and `{ template: … }` are text, and replace
/// like any other text.
pub(super) fn merges(value: &Value) -> bool {
    let Some(map) = value.as_object() else { return false };
    let is_text = |(key, value): (&String, &Value)| {
        value.is_string() && (key.eq_ignore_ascii_case("file") || key.eq_ignore_ascii_case("template"))
    };
    !(map.len() == 1 && map.iter().all(is_text))
}

/// Lays `upper` over `base`. Returns the path of each key that `upper` has twice in different letter
/// case, since only one of the two could count.
pub(super) fn lay(base: &mut Value, upper: &Value) -> Vec<KeyPath> {
    let mut repeated = Vec::new();
    lay_at(&mut Vec::new(), base, upper, &mut repeated);
    repeated
}

/// The path of each name that one map has twice in different letter case, however deep. `value` is to be
/// laid at `path`, which is in lower case.
pub(super) fn twins(path: &mut Vec<String>, value: &Value) -> Vec<KeyPath> {
    let mut found = Vec::new();
    let Some(map) = value.as_object() else { return found };
    // A server's variables and headers are spelled as the server wants them.
    if keys_at(path) != Keys::Policy || *path == ["mcp"] {
        return found;
    }
    let mut seen = HashSet::new();
    for (key, below) in map {
        let lower = key.to_lowercase();
        if !seen.insert(lower.clone()) {
            found.push(KeyPath::from_iter([key]));
        }
        let length = path.len();
        if length == 0 && lower == "defaults" {
            path.extend(["roles".to_owned(), "*".to_owned()]);
        } else {
            path.push(lower);
        }
        found.extend(
            twins(path, below).iter().map(|twin| [key].into_iter().chain(twin.iter()).collect::<KeyPath>()),
        );
        path.truncate(length);
    }
    found
}

/// `path` is in lower case.
fn lay_at(path: &mut Vec<String>, base: &mut Value, upper: &Value, repeated: &mut Vec<KeyPath>) {
    let keys = keys_at(path);
    if keys == Keys::Policy && !(merges(base) && merges(upper)) {
        base.clone_from(upper);
        return;
    }
    let (Value::Object(map), Value::Object(changes)) = (&mut *base, upper) else {
        base.clone_from(upper);
        return;
    };
    match keys {
        Keys::Policy => lay_policy(path, map, changes, repeated),
        Keys::Settings => lay_settings(map, changes),
        Keys::Extra => lay_extra(map, changes),
    }
}

fn lay_policy(
    path: &mut Vec<String>,
    base: &mut Map<String, Value>,
    upper: &Map<String, Value>,
    repeated: &mut Vec<KeyPath>,
) {
    let spellings: HashMap<_, _> = base.keys().map(|key| (key.to_lowercase(), key.clone())).collect();
    let mut changed = HashSet::new();
    let mut removed = HashSet::new();
    for (key, change) in upper {
        let lower = key.to_lowercase();
        let base_key = if base.contains_key(key) { key } else { spellings.get(&lower).unwrap_or(key) };
        path.push(lower);
        if !changed.insert(base_key) {
            repeated.push(path.iter().collect());
        }
        match base.get_mut(base_key) {
            Some(_) if change.is_null() => {
                removed.insert(base_key);
            }
            Some(value) => lay_at(path, value, change, repeated),
            None => {
                base.insert(key.clone(), change.clone());
            }
        }
        path.pop();
    }
    base.retain(|key, _| !removed.contains(key));
}

/// A null stays in the result, where it leaves the pack's own key of that name out as well.
fn lay_extra(base: &mut Map<String, Value>, upper: &Map<String, Value>) {
    for (key, change) in upper {
        lay_native(base.entry(key).or_insert(Value::Null), change);
    }
}

/// Inside a native value, a null only removes the base's key.
fn lay_native(base: &mut Value, upper: &Value) {
    let (Value::Object(map), Value::Object(changes)) = (&mut *base, upper) else {
        base.clone_from(upper);
        return;
    };
    for (key, change) in changes {
        if change.is_null() && map.contains_key(key) {
            map.shift_remove(key);
        } else {
            lay_native(map.entry(key).or_insert(Value::Null), change);
        }
    }
}

/// `env.A` and `env: { A: … }` are one key, so the upper layer's wins in either spelling. A null
/// stays in the result, where it leaves that key to the user.
fn lay_settings(base: &mut Map<String, Value>, upper: &Map<String, Value>) {
    let replaced = setting_paths(upper);
    base.retain(|dotted, value| survives(&KeyPath::dotted(dotted), value, &replaced));
    for (dotted, change) in upper {
        lay_native(base.entry(dotted).or_insert(Value::Null), change);
    }
}

/// Takes what `replaced` covers out of the setting at `path`, and says whether any of it is left.
fn survives(path: &KeyPath, value: &mut Value, replaced: &[Setting<'_>]) -> bool {
    if replaced.iter().any(|setting| path.starts_with(&setting.path)) {
        return false;
    }
    let Value::Object(map) = value else {
        return !replaced.iter().any(|setting| setting.path.starts_with(path));
    };
    map.retain(|key, value| survives(&path.child(key), value, replaced));
    true
}

/// One value among a host's settings that is not a map.
pub(super) struct Setting<'a> {
    /// The key of `settings` that it is written under.
    pub written_under: &'a str,
    pub path: KeyPath,
    pub value: &'a Value,
}

pub(super) fn setting_paths(settings: &Map<String, Value>) -> Vec<Setting<'_>> {
    let mut found = Vec::new();
    for (dotted, value) in settings {
        collect(Setting { written_under: dotted, path: KeyPath::dotted(dotted), value }, &mut found);
    }
    found
}

fn collect<'a>(setting: Setting<'a>, found: &mut Vec<Setting<'a>>) {
    let Value::Object(map) = setting.value else {
        found.push(setting);
        return;
    };
    for (key, value) in map {
        collect(
            Setting { written_under: setting.written_under, path: setting.path.child(key), value },
            found,
        );
    }
}
