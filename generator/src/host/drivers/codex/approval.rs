//! Whether the user has approved the guard in Codex, which skips any other hook in silence.

use std::path::Path;

use serde_json::{Map, Value, json};

use crate::format::document;

/// One of the guard's entries in a `hooks.json`.
#[derive(Debug)]
pub struct Hook {
    /// Its table under `hooks.state` in the user's `config.toml`.
    pub key: String,
    /// What `trusted_hash` is there once the user has approved it.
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

/// The guard's entries among the `keys` of the `hooks.json` at the absolute path `file`.
pub fn hooks(file: &Path, keys: &Map<String, Value>) -> Vec<Hook> {
    let items = |list: Option<&'_ Value>| list.and_then(Value::as_array).cloned().unwrap_or_default();
    let mut found = Vec::new();
    for (event, label) in [("PreToolUse", "pre_tool_use"), ("SubagentStop", "subagent_stop")] {
        for (at, group) in items(document::get(keys, &["hooks", event])).iter().enumerate() {
            for (index, hook) in items(group.get("hooks")).iter().enumerate() {
                if hook["command"].as_str().is_some_and(|command| command.starts_with("rolecast guard")) {
                    let key = format!("{}:{label}:{at}:{index}", file.display());
                    found.push(Hook { key, hash: hash(label, group, hook) });
                }
            }
        }
    }
    found
}

/// Codex hashes the entry with its defaults filled in, as JSON with sorted keys.
fn hash(event: &str, group: &Value, hook: &Value) -> String {
    let mut hook = hook.clone();
    hook["async"] = hook["async"].as_bool().unwrap_or(false).into();
    hook["timeout"] = hook["timeout"].as_u64().unwrap_or(600).into();
    let mut identity = json!({ "event_name": event, "hooks": [hook] });
    if let Some(matcher) = group.get("matcher") {
        identity["matcher"] = matcher.clone();
    }
    identity.sort_all_objects();
    format!("sha256:{}", crate::base::text::sha256(identity.to_string()))
}

impl Hook {
    /// `config` holds the keys of the user's `config.toml`.
    pub fn approval(&self, config: &Map<String, Value>) -> Approval {
        let state = |key| document::get(config, &["hooks", "state", &self.key, key]);
        match state("trusted_hash") {
            _ if state("enabled").is_some_and(|enabled| enabled == false) => Approval::Disabled,
            Some(hash) if *hash == self.hash => Approval::Given,
            Some(_) => Approval::Stale,
            None => Approval::Missing,
        }
    }
}
