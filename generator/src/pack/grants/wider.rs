//! Compares two sets of native keys in what grants are too coarse to say, such as the arguments that
//! a tool may be called with.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::read::split_arguments;
use super::{Rules, ToolUse, tool_names};
use crate::base::key_path::KeyPath;
use crate::format::document;
use crate::pack::HostSpec;

type Keys = Map<String, Value>;

impl HostSpec {
    /// The keys of a role's file by which `new` may allow something that `old` does not.
    pub fn keys_that_widen(&self, old: &Keys, new: &Keys, servers: &[String]) -> Vec<String> {
        let Some(agents) = &self.agents else { return Vec::new() };
        let Some(facts) = &agents.grants else { return Vec::new() };
        let mut keys = Vec::new();

        let allowed = list_at(new, &agents.tools);
        if let (Some(before), Some(after)) = (list_at(old, &agents.tools), &allowed) {
            let is_new = |entry: &&str| {
                let name = split_arguments(entry).0;
                let was_given = [*entry, name, "*"].iter().any(|wider| before.contains(wider));
                // The grants say all there is to say of these.
                let is_plain = matches!(self.tools.use_of(name, servers), ToolUse::Read | ToolUse::Mcp(_));
                !was_given && !is_plain
            };
            let gave_all = before.is_empty() && facts.empty_gives_all;
            if !gave_all && after.iter().any(is_new) {
                keys.extend(agents.tools.clone());
            }
        }

        let still_denied = list_at(new, &facts.deny).unwrap_or_default();
        for entry in list_at(old, &facts.deny).unwrap_or_default() {
            let name = split_arguments(entry).0;
            let is_name = |other: &&str| split_arguments(other).0 == name;
            let is_offered =
                allowed.as_ref().is_none_or(|list| list.contains(&"*") || list.iter().any(is_name));
            if is_offered && !still_denied.iter().any(is_name) {
                keys.extend(facts.deny.clone());
                break;
            }
        }

        if let Some(rule_keys) = &facts.rules
            && Rules::of(&self.tools, facts, new).allows_more_than(&Rules::of(&self.tools, facts, old))
        {
            keys.push(rule_keys.key.clone());
            keys.extend(rule_keys.switches.clone());
        }

        for key in facts.adds_edit.iter().chain(&facts.adds_mcp) {
            if !is_part_of(new.get(key), old.get(key)) {
                keys.push(key.clone());
            }
        }

        for (dotted, restraint) in &facts.restrains {
            let path = KeyPath::dotted(dotted);
            let (before, after) = (document::get(old, &path), document::get(new, &path));
            let is_loosened = if restraint == "*" {
                !is_part_of(before, after)
            } else {
                // Of the key's other values nothing is known, so a new one may allow anything.
                after != before && after != Some(restraint) && (after.is_some() || before == Some(restraint))
            };
            if is_loosened {
                keys.extend(dotted.split('.').next().map(str::to_owned));
            }
        }
        keys.retain(|key| old.get(key).map(Value::to_string) != new.get(key).map(Value::to_string));
        keys
    }

    /// Whether [`keys_that_widen`](Self::keys_that_widen) and the grants say all that this key of a
    /// role's file does.
    pub fn says_what_role_may_use(&self, key: &str) -> bool {
        let Some(agents) = &self.agents else { return false };
        let Some(facts) = &agents.grants else { return false };
        let mut known: Vec<&String> = agents.tools.iter().chain(&facts.deny).collect();
        known.extend(facts.adds_edit.iter().chain(&facts.adds_mcp));
        if let Some(rules) = &facts.rules {
            known.push(&rules.key);
            known.extend(&rules.switches);
        }
        known.into_iter().chain(facts.restrains.keys()).any(|known| known == key)
    }

    /// Whether the key lists tools, and both values name the same ones.
    pub fn lists_same_tools(&self, key: &str, old: Option<&Value>, new: Option<&Value>) -> bool {
        let Some(agents) = &self.agents else { return false };
        let deny = agents.grants.as_ref().and_then(|facts| facts.deny.as_deref());
        if agents.tools.as_deref() != Some(key) && deny != Some(key) {
            return false;
        }
        match (old.and_then(tool_names), new.and_then(tool_names)) {
            (Some(old), Some(new)) => BTreeSet::from_iter(old) == BTreeSet::from_iter(new),
            _ => false,
        }
    }

    /// `None` unless the key holds rules of which the last that matches wins. Two maps of those can have
    /// the same entries and still differ.
    pub fn has_same_rules(&self, key: &str, old: Option<&Value>, new: Option<&Value>) -> Option<bool> {
        let facts = self.agents.as_ref()?.grants.as_ref()?;
        if facts.rules.as_ref()?.key != key {
            return None;
        }
        let rules = |value: Option<&Value>| {
            let keys = value.map(|value| (key.to_owned(), value.clone()));
            Rules::of(&self.tools, facts, &keys.into_iter().collect())
        };
        let (before, after) = (rules(old), rules(new));
        Some(old == new && !before.allows_more_than(&after) && !after.allows_more_than(&before))
    }
}

fn list_at<'a>(keys: &'a Keys, key: &Option<String>) -> Option<Vec<&'a str>> {
    tool_names(keys.get(key.as_ref()?)?)
}

/// Whether `whole` has all the entries of `part`.
pub fn is_part_of(part: Option<&Value>, whole: Option<&Value>) -> bool {
    match (part, whole) {
        (None, _) => true,
        (Some(Value::Array(part)), Some(Value::Array(whole))) => part.iter().all(|item| whole.contains(item)),
        (Some(Value::Object(part)), Some(Value::Object(whole))) => {
            part.iter().all(|(key, value)| whole.get(key) == Some(value))
        }
        _ => part == whole,
    }
}
