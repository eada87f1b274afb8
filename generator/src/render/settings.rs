//! Which of `hosts.<host>.settings` go into a user-wide file. There they reach every project, so a
//! key passes only if its pack knows it to be harmless, or the user gave the flag for it.

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::Flags;
use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;
use crate::base::path::RelPath;
use crate::base::text;
use crate::format::quote;
use crate::pack::{self, Settings};

/// The dotted keys that were left out, by the flag that lets them through.
#[derive(Default)]
pub(super) struct Withheld(IndexMap<&'static str, Vec<String>>);

pub(super) struct Gate<'a> {
    pub kinds: &'a Settings,
    pub output: &'a pack::Output,
    pub flags: Flags,
}

/// A setting as a tree: `a.b: 1` is `a: { b: 1 }`.
pub(super) fn nested(dotted: &str, value: &Value) -> Value {
    let mut tree = value.clone();
    for key in dotted.rsplit('.') {
        tree = Map::from_iter([(key.to_owned(), tree)]).into();
    }
    tree
}

/// Whether `path` is at or below a dotted `pattern`, in which `*` matches any one key.
pub(super) fn is_within(path: &[String], pattern: &str) -> bool {
    let mut keys = path.iter();
    pattern.split('.').all(|part| keys.next().is_some_and(|key| part == "*" || part == key))
}

impl Gate<'_> {
    /// Takes the keys that may not pass out of a tree of settings.
    pub fn sift(&self, tree: &mut Value, path: &mut Vec<String>, withheld: &mut Withheld) {
        let Value::Object(map) = tree else { return };
        map.retain(|key, value| {
            path.push(key.clone());
            self.sift(value, path, withheld);
            // A null only keeps Rolecast from writing the key.
            let missing_flag =
                if value.is_object() || value.is_null() { None } else { self.missing_flag(path) };
            if let Some(flag) = missing_flag {
                withheld.add(flag, quote::dotted(path));
            }
            path.pop();
            missing_flag.is_none()
        });
    }

    fn missing_flag(&self, path: &[String]) -> Option<&'static str> {
        let is_among = |patterns: &[String]| patterns.iter().any(|pattern| is_within(path, pattern));
        let (flag, is_given) = if is_among(&self.kinds.main) {
            ("--set-main", self.flags.set_main)
        } else if is_among(&self.kinds.access) {
            ("--full-access", self.flags.full_access)
        } else if is_among(&self.kinds.harmless)
            || self.output.withhold.keys().any(|key| is_within(path, key))
        {
            // The pack's own expression under `withhold` decides about such a key.
            return None;
        } else {
            ("--all-settings", self.flags.all_settings)
        };
        if is_given { None } else { Some(flag) }
    }
}

impl Withheld {
    pub fn add(&mut self, flag: &'static str, key: String) {
        self.0.entry(flag).or_default().push(key);
    }

    pub fn warning(&self, path: &RelPath, host: &str) -> Option<Diagnostic> {
        let keys: Vec<_> = self.0.values().flatten().collect();
        if keys.is_empty() {
            return None;
        }
        let message = format!("{path} does not get {} from `hosts.{host}.settings`", text::names(&keys));
        let mut help = "a user-wide setting reaches every project".to_owned();
        for (flag, keys) in &self.0 {
            help += &format!("\n`{flag}` installs {}", text::names(keys));
        }
        Some(Diagnostic::warning(Code::WithheldSetting, message).help(help).about(keys))
    }
}
