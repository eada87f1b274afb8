//! Whether the user has approved the guard in Codex, which silently skips a hook that is not approved.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use crate::base::inputs::File;
use crate::base::text;
use crate::format::{Format, document};
use crate::host::hook::SessionFolders;
use crate::host::view::{HostView, SettingsFile};
use crate::plan::Step;
use crate::plan::recognise::runs_guard;
use crate::system;

/// One of the guard's entries in a `hooks.json` or a `config.toml`.
#[derive(Debug, PartialEq)]
pub struct Hook {
    /// The event, as the file names it.
    pub event: &'static str,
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
const EVENTS: [(&str, &str); 7] = [
    (SESSION_START, "session_start"),
    ("UserPromptSubmit", "user_prompt_submit"),
    ("PreToolUse", "pre_tool_use"),
    ("PostToolUse", "post_tool_use"),
    ("SubagentStart", "subagent_start"),
    ("SubagentStop", "subagent_stop"),
    ("Stop", "stop"),
];

const SESSION_START: &str = "SessionStart";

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
    let file = system::portable::native(file);
    let mut found = Vec::new();
    for (event, label) in EVENTS {
        let groups = items(document::get(keys, &["hooks", event]));
        for (group_index, group) in groups.iter().enumerate() {
            for (entry_index, entry) in items(group.get("hooks")).iter().enumerate() {
                if runs_guard(entry) {
                    let key = format!("{}:{label}:{group_index}:{entry_index}", file.display());
                    found.push(Hook { event, key, hash: hash(label, group, entry) });
                }
            }
        }
    }
    found
}

/// Whether a write leaves an entry of the guard's at a place where that entry was not before.
pub fn is_needed_after(step: &Step) -> bool {
    let entries = |file: &Option<File>| {
        let Some(file) = file else { return Vec::new() };
        let text = String::from_utf8_lossy(&file.bytes);
        // This tells Codex's files from another host's, and spares parsing all the others.
        if !text.contains("rolecast guard --host codex") {
            return Vec::new();
        }
        match document::parse(Format::of(step.path.as_str()), &text) {
            Ok(document) => hooks(Path::new(""), &document.keys),
            Err(_) => Vec::new(),
        }
    };
    let before = entries(&step.before);
    entries(&step.after).iter().any(|entry| !before.contains(entry))
}

/// Whether the guard's entry for a session's start is approved, and another one beside it is not.
///
/// If that entry runs without an approval, then Codex was told to run every hook.
pub fn is_partial(view: &HostView<'_>, folders: &SessionFolders<'_>, in_home: bool) -> bool {
    let is_in_home = |file: &SettingsFile| view.site.layers[file.layer].is_home();
    let Some(config) = view.settings.iter().find(|file| is_in_home(file)).and_then(SettingsFile::keys) else {
        return false;
    };
    for file in view.hook_files().iter().chain(&view.settings) {
        let Some(keys) = file.keys() else { continue };
        if is_in_home(file) != in_home {
            continue;
        }
        let entries = hooks(&approved_path(&file.path, folders), keys);
        let is_approved = |entry: &Hook| entry.approval(config) == Approval::Given;
        let starts = entries.iter().any(|entry| entry.event == SESSION_START && is_approved(entry));
        if starts && !entries.iter().all(is_approved) {
            return true;
        }
    }
    false
}

/// In a linked worktree Codex runs the hooks of the main checkout, and records approvals under its paths.
fn approved_path(file: &Path, folders: &SessionFolders<'_>) -> PathBuf {
    if let Some(root) = folders.repository
        && let Ok(relative) = file.strip_prefix(root)
        && let Some(main_checkout) = system::main_checkout(root)
    {
        return main_checkout.join(relative);
    }
    file.to_owned()
}

/// The items of a list. Anything else has none.
fn items(list: Option<&Value>) -> &[Value] {
    match list {
        Some(Value::Array(items)) => items,
        _ => &[],
    }
}

/// Codex hashes the entry with its defaults filled in and only this system's command, as JSON with sorted keys.
fn hash(event_label: &str, group: &Value, entry: &Value) -> String {
    let mut entry = entry.clone();
    let windows_command = entry.as_object_mut().and_then(|keys| keys.remove("commandWindows"));
    if cfg!(windows)
        && let Some(command) = windows_command
    {
        entry["command"] = command;
    }
    entry["async"] = entry["async"].as_bool().unwrap_or(false).into();
    entry["timeout"] = entry["timeout"].as_u64().unwrap_or(DEFAULT_TIMEOUT_SECONDS).into();
    let mut identity = json!({ "event_name": event_label, "hooks": [entry] });
    if let Some(matcher) = group.get("matcher") {
        identity["matcher"] = matcher.clone();
    }
    identity.sort_all_objects();
    format!("sha256:{}", text::sha256(identity.to_string()))
}
