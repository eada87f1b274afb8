//! Says once, under `defaults`, what most roles have in common.

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::translation::INHERIT;
use crate::base::key_path::KeyPath;
use crate::format::document;
use crate::policy::additions;

/// The keys of one role, and the hosts that have it.
pub struct RoleKeys<'a> {
    pub keys: Map<String, Value>,
    pub hosts: Vec<&'a str>,
}

/// The values that two in three of the roles have. A key is passed over if a role lacks it and has no
/// word for that.
pub fn defaults(roles: &[&RoleKeys<'_>]) -> Map<String, Value> {
    let mut by_path: IndexMap<KeyPath, Vec<&Value>> = IndexMap::new();
    for role in roles {
        for (path, value) in leaves(&role.keys) {
            by_path.entry(path).or_default().push(value);
        }
    }
    by_path.sort_by_cached_key(|path, _| path.len());

    let mut defaults = Map::new();
    for (path, values) in by_path {
        let concerned = roles.iter().filter(|role| role.is_concerned_by(&path)).count();
        let can_be_said = values.len() == concerned || word_for_nothing(&path).is_some();
        // A role's table would be merged with the default's, and not replace it.
        let has_table = values.iter().any(|value| value.is_object());
        if !can_be_said || !may_be_default(&path) || has_table {
            continue;
        }
        let (value, count) = commonest(values);
        if count >= 2 && count * 3 >= concerned * 2 {
            insert(&mut defaults, &path, value.clone());
        }
    }
    defaults
}

impl RoleKeys<'_> {
    /// Rewrites the keys so that they mean the same below these defaults.
    pub fn put_below(&mut self, defaults: &Map<String, Value>) {
        for (path, default) in leaves(defaults) {
            // Every role has instructions, though they may stand below its keys.
            if !self.is_concerned_by(&path) || path[..] == ["instructions"] {
                continue;
            }
            // What the defaults add for a host is kept off by any value there, and by a null.
            if let [_, _, key, _, ..] = &path[..]
                && !["extra", "ignored"].contains(&key.as_str())
                && document::get(defaults, &path[..3]).is_some_and(additions::is_addition)
            {
                let own = document::get(&self.keys, &path[..3]).cloned();
                insert(&mut self.keys, &path.prefix(3), own.unwrap_or_default());
                continue;
            }
            let own = document::get(&self.keys, &path).cloned();
            let own =
                own.or_else(|| self.value_for_host(&path, defaults)).or_else(|| word_for_nothing(&path));
            // A host's default does not reach a role that says the same key for all hosts.
            let is_reached = !matches!(&path[..], [_, _, key] if self.keys.contains_key(key));
            match own {
                Some(own) if own == *default && is_reached => drop(document::remove(&mut self.keys, &path)),
                own => insert(&mut self.keys, &path, own.unwrap_or_default()),
            }
        }
        // The keys that were added go above the hosts' sections.
        if let Some(hosts) = self.keys.shift_remove("hosts") {
            self.keys.insert("hosts".to_owned(), hosts);
        }
    }

    fn is_concerned_by(&self, path: &KeyPath) -> bool {
        match &path[..] {
            [first, host, ..] if first == "hosts" => self.hosts.contains(&host.as_str()),
            _ => true,
        }
    }

    /// For `hosts.<host>.KEY`, the role's own `KEY`.
    fn value_for_host(&self, path: &KeyPath, defaults: &Map<String, Value>) -> Option<Value> {
        let [_, _, key] = &path[..] else { return None };
        let of_role = self.keys.get(key).or(defaults.get(key)).cloned();
        of_role.or_else(|| word_for_nothing(&KeyPath::from_iter([key])))
    }
}

/// The first of the values that occur most often, and how often that is. There must be one.
pub fn commonest<T: PartialEq>(values: impl IntoIterator<Item = T>) -> (T, usize) {
    let mut counts: Vec<(T, usize)> = Vec::new();
    for value in values {
        match counts.iter_mut().find(|(known, _)| *known == value) {
            Some((_, count)) => *count += 1,
            None => counts.push((value, 1)),
        }
    }
    counts.into_iter().rev().max_by_key(|&(_, count)| count).expect("there is a value")
}

/// A text makes a role what it is. And a role's model and access are read best in its own file,
/// so one host's are never defaults.
fn may_be_default(path: &KeyPath) -> bool {
    match &path[..] {
        [key] => key != "description" && key != "instructions",
        [_, _, key] => key == "delegate",
        _ => true,
    }
}

/// What a role writes to mean the same as leaving the key out.
fn word_for_nothing(path: &KeyPath) -> Option<Value> {
    let [key] = &path[..] else { return None };
    match key.as_str() {
        "effort" | "access" | "web" | "skills" | "turns" => Some(INHERIT.into()),
        "delegate" | "on_demand" => Some(false.into()),
        _ => None,
    }
}

/// Each value with its path, the role's own keys first. Only `hosts` and each `extra` are looked into.
fn leaves(keys: &Map<String, Value>) -> Vec<(KeyPath, &Value)> {
    let mut leaves = Vec::new();
    for (key, value) in keys.iter().filter(|(key, _)| *key != "hosts") {
        leaves.push((KeyPath::from_iter([key]), value));
    }
    for (host, section) in keys.get("hosts").and_then(Value::as_object).into_iter().flatten() {
        for (key, value) in section.as_object().into_iter().flatten() {
            let path = KeyPath::from_iter(["hosts", host, key]);
            match value {
                Value::Object(extra) if key == "extra" => {
                    leaves.extend(extra.iter().map(|(key, value)| (path.child(key), value)));
                }
                _ => leaves.push((path, value)),
            }
        }
    }
    leaves
}

fn insert(keys: &mut Map<String, Value>, path: &KeyPath, value: Value) {
    let mut slot = keys.entry(&path[0]).or_insert(Value::Null);
    for key in &path[1..] {
        slot = &mut slot[key];
    }
    *slot = value;
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[track_caller]
    fn check(roles: Value, expected_defaults: Value, expected_roles: Value) {
        let roles: Vec<Map<String, Value>> = serde_json::from_value(roles).unwrap();
        let mut roles: Vec<_> =
            roles.into_iter().map(|keys| RoleKeys { keys, hosts: vec!["acme"] }).collect();
        let defaults = defaults(&roles.iter().collect::<Vec<_>>());
        for role in &mut roles {
            role.put_below(&defaults);
        }
        assert_eq!(Value::Object(defaults), expected_defaults);
        assert_eq!(roles.into_iter().map(|role| role.keys).collect::<Value>(), expected_roles);
    }

    #[test]
    fn a_role_that_lacks_a_common_grant_says_so() {
        check(
            json!([{ "delegate": true }, { "delegate": true }, {}]),
            json!({ "delegate": true }),
            json!([{}, {}, { "delegate": false }]),
        );
    }

    #[test]
    fn a_model_is_no_default_while_a_role_has_none() {
        let roles = json!([{ "model": "a" }, { "model": "a" }, {}]);
        check(roles.clone(), json!({}), roles);
    }

    #[test]
    fn a_hosts_keys_are_shared_one_by_one() {
        let role = |color| json!({ "hosts": { "acme": { "extra": { "color": color, "hint": null } } } });
        let own = |color| json!({ "hosts": { "acme": { "extra": { "color": color } } } });
        check(
            json!([role("red"), role("blue")]),
            json!({ "hosts": { "acme": { "extra": { "hint": null } } } }),
            json!([own("red"), own("blue")]),
        );
    }
}
