//! The keys of a policy that take `append` and `prepend`.
//!
//! They are known by their paths, because anywhere else `append` is a name like any other: a role, a stage, a
//! section or a variable may be called so. The editor's schema is made from this table.

use crate::base::key_path::KeyPath;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Text that may be a file, a template or a list of paragraphs.
    Text,
    /// Plain text, whose pieces are joined by a space.
    Line,
    List,
    /// A list of what a role may use, or a word such as `inherit`.
    Limit,
    /// A list of maps whose keys are facts, and so may be called `append`.
    Conditions,
    /// A list among a host's own keys.
    NativeList,
}

/// `*` stands for any one name.
pub const KEYS: &[(&str, Kind)] = &[
    ("targets", Kind::List),
    ("allow", Kind::List),
    ("main.instructions", Kind::Text),
    ("main.hosts.*.instructions", Kind::Text),
    ("snippets.*", Kind::Text),
    ("mcp.*.args", Kind::List),
    ("roles.*.description", Kind::Text),
    ("roles.*.instructions", Kind::Text),
    ("roles.*.mcp", Kind::Limit),
    ("roles.*.skills", Kind::Limit),
    ("roles.*.delegate", Kind::Limit),
    ("roles.*.only", Kind::List),
    ("roles.*.returns", Kind::List),
    ("roles.*.hosts.*.description", Kind::Text),
    ("roles.*.hosts.*.instructions", Kind::Text),
    ("roles.*.hosts.*.mcp", Kind::Limit),
    ("roles.*.hosts.*.skills", Kind::Limit),
    ("roles.*.hosts.*.delegate", Kind::Limit),
    ("roles.*.hosts.*.returns", Kind::List),
    ("routing.facts.*.values", Kind::List),
    ("routing.facts.*.ask", Kind::Line),
    ("routing.stages.*", Kind::List),
    ("routing.success", Kind::List),
    ("routing.recovery", Kind::List),
    ("routing.examples", Kind::List),
    ("routing.invariants.*.when", Kind::Conditions),
    ("routing.invariants.*.expect.*", Kind::List),
    ("routing.invariants.*.never.*", Kind::List),
    ("handoff.*.title", Kind::Line),
    ("handoff.*.ask", Kind::Line),
    ("sections.*", Kind::Text),
    ("style.description", Kind::Line),
    ("style.text", Kind::Text),
    ("rules.*.text", Kind::Text),
    ("rules.*.paths", Kind::List),
    ("rules.*.description", Kind::Line),
    ("rules.*.only", Kind::List),
    ("commands.*.text", Kind::Text),
    ("commands.*.description", Kind::Line),
    ("commands.*.only", Kind::List),
    ("commands.*.hosts.*.text", Kind::Text),
    ("commands.*.hosts.*.description", Kind::Line),
    ("mirrors.*.from", Kind::List),
    ("mirrors.*.hosts.*", Kind::List),
];

const SETTINGS: &str = "hosts.*.settings";

/// The maps that hold a host's own keys.
const NATIVE_MAPS: [&str; 6] = [
    SETTINGS,
    "roles.*.hosts.*.extra",
    "roles.*.hosts.*.ignored",
    "rules.*.hosts.*.extra",
    "commands.*.hosts.*.extra",
    "mcp.*.hosts.*.extra",
];

/// The maps whose keys stand in for those of the map two levels up.
const OVERRIDES: [&str; 3] = ["main.hosts.*", "roles.*.hosts.*", "commands.*.hosts.*"];

fn matches(path: &[impl AsRef<str>], pattern: &str) -> bool {
    let mut parts = pattern.split('.');
    let is_next = |key: &str, part: Option<&str>| {
        part.is_some_and(|part| part == "*" || part.eq_ignore_ascii_case(key))
    };
    path.iter().all(|key| is_next(key.as_ref(), parts.next())) && parts.next().is_none()
}

pub(super) fn kind_at(path: &[String]) -> Option<Kind> {
    let (_, kind) = KEYS.iter().find(|(pattern, _)| matches(path, pattern))?;
    Some(*kind)
}

pub(super) fn is_native_map(path: &[impl AsRef<str>]) -> bool {
    NATIVE_MAPS.iter().any(|pattern| matches(path, pattern))
}

/// Whether the keys of the map at this path may be dotted.
pub(super) fn is_settings(path: &[String]) -> bool {
    matches(path, SETTINGS)
}

/// How many of a path's keys are Rolecast's own or the user's names. The rest are a host's.
pub(super) fn own_length(path: &[impl AsRef<str>]) -> usize {
    (1..path.len()).find(|&length| is_native_map(&path[..length])).unwrap_or(path.len())
}

/// A path in the one spelling by which it is compared.
pub(super) fn folded(path: &[impl AsRef<str>]) -> Vec<String> {
    let (own, native) = path.split_at(own_length(path));
    let mut folded: Vec<_> = own.iter().map(|key| key.as_ref().to_lowercase()).collect();
    folded.extend(native.iter().map(|key| key.as_ref().to_owned()));
    folded
}

/// The path of the value that the one at `path` replaces on one host.
pub(super) fn for_all_hosts(path: &[String]) -> Option<KeyPath> {
    let (key, overrides) = path.split_last()?;
    if !OVERRIDES.iter().any(|pattern| matches(overrides, pattern)) {
        return None;
    }
    Some(overrides[..overrides.len() - 2].iter().chain([key]).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::policy::syntax;

    /// Adds the path of each text and list at or below `schema`.
    fn collect(root: &Value, schema: &Value, path: &KeyPath, found: &mut Vec<KeyPath>) {
        let is_list = schema["items"].is_object();
        if is_list || schema["$ref"] == "#/$defs/Text" {
            found.push(path.clone());
        } else if path.iter().filter(|key| *key == "hosts").count() < 2 {
            if let Some(name) = schema["$ref"].as_str() {
                collect(root, root.pointer(&name[1..]).unwrap(), path, found);
            }
            for alternative in schema["anyOf"].as_array().into_iter().flatten() {
                collect(root, alternative, path, found);
            }
            for (key, property) in schema["properties"].as_object().into_iter().flatten() {
                collect(root, property, &path.child(key), found);
            }
            if schema["additionalProperties"].is_object() {
                collect(root, &schema["additionalProperties"], &path.child("*"), found);
            }
        }
    }

    #[test]
    fn each_text_and_list_that_is_inherited_takes_additions() {
        let schema = schemars::schema_for!(syntax::Policy).to_value();
        let mut found = Vec::new();
        collect(&schema, &schema, &KeyPath::default(), &mut found);
        assert!(found.len() > 30, "{found:?}");
        let never_inherited = ["extends", "include", "defaults", "roles.*.hosts.*.only"];
        found
            .retain(|path| kind_at(path).is_none() && !never_inherited.iter().any(|key| path.is_within(key)));
        assert_eq!(found, []);
    }
}
