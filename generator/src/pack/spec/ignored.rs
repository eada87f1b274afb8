//! Native keys that a host accepts in some place, and that do nothing there.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::base::key_path::KeyPath;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Ignored {
    /// Dotted keys that draw a warning in a policy. A key stands for all below it.
    pub keys: Vec<String>,
    /// Those that are meant to send requests elsewhere, and so are an error.
    pub rerouting: Vec<String>,
    /// If given, each top-level key that is not among these draws a warning too.
    pub all_but: Vec<String>,
}

#[derive(PartialEq)]
pub struct IgnoredKey {
    pub key: KeyPath,
    pub is_rerouting: bool,
}

impl Ignored {
    /// Whether a key of the top level is named as a whole.
    pub fn lists(&self, key: &str) -> bool {
        self.keys.iter().chain(&self.rerouting).any(|listed| listed == key)
    }

    /// The ignored key that `path` is, or lies below.
    pub fn find(&self, path: &KeyPath) -> Option<IgnoredKey> {
        for (patterns, is_rerouting) in [(&self.rerouting, true), (&self.keys, false)] {
            if let Some(pattern) = patterns.iter().find(|pattern| path.is_within(pattern)) {
                return Some(IgnoredKey { key: path.prefix(pattern.split('.').count()), is_rerouting });
            }
        }
        if self.all_but.is_empty() || self.all_but.contains(path.first()?) {
            return None;
        }
        Some(IgnoredKey { key: path.prefix(1), is_rerouting: false })
    }

    /// The ignored keys that a value at `path` sets. A null sets none.
    pub fn set_by(&self, path: &KeyPath, value: &serde_json::Value) -> Vec<IgnoredKey> {
        let serde_json::Value::Object(table) = value else {
            return if value.is_null() { Vec::new() } else { Vec::from_iter(self.find(path)) };
        };
        let mut found = Vec::new();
        for (key, value) in table {
            found.extend(self.set_by(&path.child(key), value));
        }
        found.dedup();
        found
    }
}
