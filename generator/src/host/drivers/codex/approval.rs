//! Whether the user has approved the guard in Codex, which silently skips a hook that is not approved.

use std::path::Path;

use serde_json::{Map, Value, json};

use crate::base::text;
use crate::format::document;

/// One of the guard's entries in a `hooks.json` or a `config.toml`.
#[derive(Debug)]
pub struct Hook {
    /// The name of its table under `hooks.state` in the user's `config.toml`.
    pub key: String,
    /// What `trusted_hash` is in that table once the user has approved it.
    pub hash: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Approval {
    Given,
    Missing,
    /// The user approved something else at this place in the file.
    Stale,
    /// The user has switched the hook off.
    Disabled,
}

/// The events that the guard is registered for: as `hooks.json` names each, and as an approval does.
const EVENTS: [(&str, &str); 2] = [("PreToolUse", "pre_tool_use"), ("SubagentStop", "subagent_stop")];

/// What Codex takes for the `timeout` of an entry that has none.
const DEFAULT_TIMEOUT_SECONDS: u64 = 600;

impl Hook {
    /// `config` holds the keys of the user's `config.toml`.
    pub fn approval(&self, config: &Map<String, Value>) -> Approval {
        let Some(state) = document::get(config, &["hooks", "state", &self.key]) else {
            return Approval::Missing;
        };
        if state["enabled"] == false {
            return Approval::Disabled;
        }
        match state.get("trusted_hash") {
            Some(hash) if *hash == self.hash => Approval::Given,
            Some(_) => Approval::Stale,
            None => Approval::Missing,
        }
    }
}

/// The guard's entries among the `keys` of the file at the absolute path `file`.
pub fn hooks(file: &Path, keys: &Map<String, Value>) -> Vec<Hook> {
    let mut found = Vec::new();
    for (event, label) in EVENTS {
        let groups = items(document::get(keys, &["hooks", event]));
        for (group_index, group) in groups.iter().enumerate() {
            for (entry_index, entry) in items(group.get("hooks")).iter().enumerate() {
                if runs_the_guard(entry) {
                    let key = format!("{}:{label}:{group_index}:{entry_index}", file.display());
                    found.push(Hook { key, hash: hash(label, group, entry) });
                }
            }
        }
    }
    found
}

/// The items of a list. Anything else has none.
fn items(list: Option<&Value>) -> &[Value] {
    match list {
        Some(Value::Array(items)) => items,
        _ => &[],
    }
}

fn runs_the_guard(entry: &Value) -> bool {
    entry["command"].as_str().is_some_and(|command| command.starts_with("rolecast guard"))
}

/// Codex hashes the entry with its defaults filled in, as JSON with sorted keys.
fn hash(event_label: &str, group: &Value, entry: &Value) -> String {
    let mut entry = entry.clone();
    entry["async"] = entry["async"].as_bool().unwrap_or(false).into();
    entry["timeout"] = entry["timeout"].as_u64().unwrap_or(DEFAULT_TIMEOUT_SECONDS).into();
    let mut identity = json!({ "event_name": event_label, "hooks": [entry] });
    if let Some(matcher) = group.get("matcher") {
        identity["matcher"] = matcher.clone();
    }
    identity.sort_all_objects();
    format!("sha256:{}", text::sha256(identity.to_string()))
}
