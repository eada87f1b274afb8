//! What of the user's files goes into the scratch copy.
//!
//! Settings are copied by an allow-list. So a key that runs a command, holds a credential or names
//! a server stays behind even if it is newer than the probe.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::redact::{self, allowed_keys};
use super::setup::{FileKind, HostFile, Setup, USER_LAYER};
use super::strict;
use crate::base::path;
use crate::format::Format;
use crate::host::hook::HookHost;
use crate::host::view::HOOKS_KEY;

/// The text of a file's copy, or `None` to leave the file out.
pub fn text_of_copy(setup: &Setup<'_>, file: &HostFile) -> Option<String> {
    match file.kind {
        FileKind::Settings | FileKind::Hooks => {
            Some(redact::serialize(&file.name, &keys_of_copy(setup, file)?))
        }
        FileKind::GuardRules => Some(file.text.clone()),
        FileKind::Instructions if setup.probe.is_builtin() => Some(file.text.clone()),
        FileKind::Role | FileKind::Instructions | FileKind::Other => whole_copy(setup, file),
    }
}

/// The keys that a file's copy has, or `None` if it does not parse.
pub fn keys_of_copy(setup: &Setup<'_>, file: &HostFile) -> Option<Map<String, Value>> {
    let probe = &setup.probe;
    let rules = &probe.spec().copy;
    let mut keys = match file.kind {
        FileKind::Settings => allowed_keys(file.keys()?, &rules.settings),
        FileKind::Hooks => allowed_keys(file.keys()?, &[HOOKS_KEY]),
        _ => file.keys()?.clone(),
    };
    let mut hooks = None;
    if matches!(file.kind, FileKind::Settings | FileKind::Hooks) {
        hooks = keys.shift_remove(HOOKS_KEY);
    } else {
        keys.retain(|key, _| !rules.unsafe_role_keys.contains(key));
    }
    if !probe.is_builtin() {
        strict::scrub(&mut keys);
    }
    if let (Some(hooks), Some(guard_name)) = (hooks, probe.guard_name()) {
        keys.insert(HOOKS_KEY.to_owned(), guard_hooks(&hooks, guard_name).into());
    }
    if file.kind == FileKind::Settings {
        adjust_settings(setup, file, &mut keys);
    }
    Some(keys)
}

/// A file is copied byte for byte unless it has an unsafe key, so that the host parses the very text
/// that it would in a real session.
fn whole_copy(setup: &Setup<'_>, file: &HostFile) -> Option<String> {
    let Ok(document) = &file.document else {
        // A host may make more of a broken file than Rolecast does, and find such a key in it.
        let has_unsafe_key =
            setup.probe.spec().copy.unsafe_role_keys.iter().any(|key| file.text.contains(key));
        let is_doubtful = !setup.probe.is_builtin() && strict::may_hide_unsafe_key(keyed_part(file));
        return if has_unsafe_key || is_doubtful { None } else { Some(file.text.clone()) };
    };
    let keys = keys_of_copy(setup, file)?;
    if keys == document.keys {
        return Some(file.text.clone());
    }
    Some(redact::serialize_as(file.format, &keys) + &document.body)
}

/// The part of a file in which a host could find keys. The rest is prose.
fn keyed_part(file: &HostFile) -> &str {
    if file.format != Format::Frontmatter {
        return &file.text;
    }
    match file.text.trim_start_matches('\u{feff}').trim_start().strip_prefix("---") {
        Some(rest) => rest.split("\n---").next().unwrap_or(rest),
        None => "",
    }
}

fn adjust_settings(setup: &Setup<'_>, file: &HostFile, keys: &mut Map<String, Value>) {
    let probe = &setup.probe;
    for dotted in &probe.spec().copy.paths {
        if let Some((table, key)) = table_of(keys, dotted)
            && let Some(Value::Array(paths)) = table.get_mut(key)
        {
            let depth = file.layer.saturating_sub(USER_LAYER + 1);
            paths.retain(|path| path.as_str().is_some_and(|path| stays_in_copy(path, depth)));
        }
    }
    // The user's own main model may be one that the stand-in cannot play.
    for dotted in &probe.host().settings.main_model {
        if let Some((table, key)) = table_of(keys, dotted)
            && table.get(key).is_some_and(|model| !probe.serves(model.as_str().unwrap_or_default()))
        {
            // The order of the other keys stays, since it can decide which permission wins.
            table.shift_remove(key);
        }
    }
    if let Some(driver) = probe.driver() {
        driver.adjust_settings(setup, file, keys);
    }
}

/// The table that holds a dotted key, with the last part of the key.
fn table_of<'k, 'd>(
    keys: &'k mut Map<String, Value>,
    dotted: &'d str,
) -> Option<(&'k mut Map<String, Value>, &'d str)> {
    match dotted.split_once('.') {
        Some((first, rest)) => table_of(keys.get_mut(first)?.as_object_mut()?, rest),
        None => Some((keys, dotted)),
    }
}

/// `depth` is how far below the project's top the path starts. In a run, `~` is the scratch home.
fn stays_in_copy(path: &str, depth: usize) -> bool {
    let (start, rest) = match path.strip_prefix("~/") {
        Some(rest) => (String::new(), rest),
        None => ("folder/".repeat(depth), path),
    };
    let is_elsewhere =
        rest.contains(':') || rest.starts_with(['~', '/', '\\']) || Path::new(rest).is_absolute();
    !is_elsewhere && !path::beside(&start, rest).starts_with("..")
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
    // An ejected pack may register the bare command.
    let command = command.trim_end_matches("; exit 0");
    let command = command.strip_suffix(" --user").unwrap_or(command);
    command == format!("rolecast guard --host {driver_name}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listed_path_may_not_lead_out_of_the_copy() {
        for path in ["a.md", "docs/**/*.md", "~/a.md", "../a.md"] {
            assert!(stays_in_copy(path, 1), "{path}");
        }
        for path in
            ["/a.md", "https://example.com/a.md", "~/../a.md", "~root/a.md", "~//a.md", "a/../../../a.md"]
        {
            assert!(!stays_in_copy(path, 1), "{path}");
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
