//! What of the user's files may go into the scratch copy.
//!
//! Settings are copied by an allow-list. So a key that runs a command, holds a credential or names
//! a server stays behind even if it is newer than this code.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::setup::{self, HostFile, Setup};
use super::{Kind, Probe};
use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;
use crate::base::text;
use crate::format::document::{self, Document};
use crate::format::{Format, quote};

type Keys = Map<String, Value>;

/// The text of a file's copy, or `None` to leave the file out.
pub fn copy(file: &HostFile, setup: &Setup<'_>, probe: &dyn Probe) -> Option<String> {
    let unsafe_keys = setup.profile.unsafe_role_keys;
    match (file.kind, &file.document) {
        (Kind::Settings(allowed), Ok(document)) => {
            let mut keys = allow(&document.keys, allowed);
            if let Some(hooks) = keys.get_mut("hooks") {
                *hooks = guard_only(hooks, setup.driver.name);
            }
            probe.adjust(setup, file, &mut keys);
            Some(write(&file.name, &keys))
        }
        (Kind::Settings(_), Err(_)) => None,
        (Kind::Roles, Ok(Document { keys, body }))
            if unsafe_keys.iter().any(|&key| keys.contains_key(key)) =>
        {
            let mut keys = keys.clone();
            keys.retain(|key, _| !unsafe_keys.contains(&key.as_str()));
            Some(write(&file.name, &keys) + body)
        }
        // A host may make more of a broken file than Rolecast does.
        (Kind::Roles, Err(_)) if unsafe_keys.iter().any(|key| file.text.contains(key)) => None,
        _ => Some(file.text.clone()),
    }
}

/// The part of `keys` that one of the dotted `patterns` names. `*` matches any one key.
pub fn allow(keys: &Keys, patterns: &[&str]) -> Keys {
    let allowed = |(key, value): (&String, &Value)| {
        let split = patterns.iter().map(|pattern| pattern.split_once('.').unwrap_or((pattern, "")));
        let below: Vec<_> =
            split.filter(|&(first, _)| first == "*" || first == key).map(|(_, rest)| rest).collect();
        let value = match value {
            _ if below.contains(&"") => value.clone(),
            Value::Object(inner) if !below.is_empty() => allow(inner, &below).into(),
            _ => return None,
        };
        Some((key.clone(), value))
    };
    keys.iter().filter_map(allowed).collect()
}

/// Of a `hooks` table, only the entries that run the guard and nothing else.
fn guard_only(hooks: &Value, host: &str) -> Value {
    let is_guard = |command: &&str| {
        let rest = command.strip_prefix("rolecast guard --host ").and_then(|rest| rest.strip_prefix(host));
        rest.is_some_and(|rest| matches!(rest.trim_end_matches("; exit 0"), "" | " --user"))
    };
    let group = |group: &Value| {
        let mut commands = group["hooks"].as_array()?.iter().filter_map(|hook| hook["command"].as_str());
        let mut kept = allow(group.as_object()?, &["matcher"]);
        kept.insert("hooks".into(), json!([{ "type": "command", "command": commands.find(is_guard)? }]));
        Some(Value::from(kept))
    };
    let event = |(name, groups): (&String, &Value)| {
        let kept: Vec<_> = groups.as_array()?.iter().filter_map(group).collect();
        (!kept.is_empty()).then(|| (name.clone(), Value::from(kept)))
    };
    hooks.as_object().into_iter().flatten().filter_map(event).collect::<Keys>().into()
}

/// What stands for a text in a shape. It is not empty, and as a command it does nothing.
pub const BLANK: &str = ":";

/// The shape of `keys`, which a host can check without learning anything. Each text is blanked,
/// unless `put` gives another for it and its key.
pub fn blank(keys: &Keys, put: &dyn Fn(&str, &str) -> Option<String>) -> Keys {
    fn shape(key: &str, value: &Value, put: &dyn Fn(&str, &str) -> Option<String>) -> Value {
        match value {
            Value::String(text) => put(key, text).unwrap_or_else(|| BLANK.to_owned()).into(),
            Value::Array(items) => items.iter().map(|item| shape(key, item, put)).collect(),
            Value::Object(keys) => blank(keys, put).into(),
            _ => value.clone(),
        }
    }
    keys.iter().map(|(key, value)| (key.clone(), shape(key, value, put))).collect()
}

/// `keys` in the format that a file's name implies; as frontmatter if it implies none.
pub fn write(name: &str, keys: &Keys) -> String {
    let toml = |(key, value)| Some(format!("{} = {}\n", quote::toml_key(key), quote::toml(value)?));
    let yaml = |(key, value)| format!("{}: {}\n", quote::yaml_word(key), quote::yaml(value));
    let pairs = keys.iter().map(|(key, value)| (key.as_str(), value));
    match Format::of(name) {
        Format::Toml => pairs.filter_map(toml).collect(),
        Format::Json | Format::Jsonc => json!(keys).to_string(),
        Format::Text | Format::Frontmatter => format!("---\n{}---\n", pairs.map(yaml).collect::<String>()),
    }
}

/// A system-wide file applies to the scratch copy too, so it must hold nothing that would be left out.
pub fn refusal(setup: &Setup<'_>) -> Option<Diagnostic> {
    let lists = setup.profile.user.iter().filter_map(|(_, kind)| match kind {
        Kind::Settings(allowed) => Some(allowed.iter().copied()),
        _ => None,
    });
    let allowed: Vec<_> = lists.flatten().filter(|&key| key != "hooks").collect();
    let mut files =
        setup.profile.system.iter().flat_map(|pattern| glob::glob(pattern).into_iter().flatten().flatten());
    files.find_map(|file| unsafe_system_file(&file, &allowed))
}

fn unsafe_system_file(path: &Path, allowed: &[&str]) -> Option<Diagnostic> {
    let (name, text) = (path.to_string_lossy(), setup::read(path).ok()??);
    let format = Format::of(&name);
    let what = match document::parse(format, &text) {
        Ok(Document { keys, .. }) if format != Format::Text => {
            let kept = allow(&keys, allowed);
            let others: Vec<_> = keys.keys().filter(|&key| kept.get(key) != keys.get(key)).collect();
            Some(text::names(&others)).filter(|_| !others.is_empty())?
        }
        _ => "its settings".to_owned(),
    };
    let message = format!(
        "{name} applies to every run, and {what} could run a command or send a request past the stand-in"
    );
    Some(
        Diagnostic::error(Code::UnsafeProbe, message)
            .help("`rolecast verify --no-run` makes the checks that need no session"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The real files are in /etc, where no test may write.
    #[test]
    fn a_system_file_may_hold_only_allowed_keys() {
        let folder = tempfile::tempdir().unwrap();
        let check = |name: &str, text: &str| {
            std::fs::write(folder.path().join(name), text).unwrap();
            unsafe_system_file(&folder.path().join(name), &["model", "env.EFFORT"])
                .map(|refusal| refusal.message)
        };
        assert_eq!(check("a.json", r#"{"model": "m", "env": {"EFFORT": "low"}}"#), None);
        let refusal = check("a.json", r#"{"model": "m", "env": {"URL": "secret"}, "hooks": {}}"#).unwrap();
        assert!(refusal.contains("`env` and `hooks` could") && !refusal.contains("secret"), "{refusal}");
        assert!(check("a.toml", "model = ").is_some() && check("a.plist", "").is_some());
    }
}
