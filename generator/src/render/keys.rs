//! From a rendered settings fragment to the keys and list entries that Rolecast will own.

use serde_json::{Map, Value};

use super::Scope;
use super::engine::OutputSpec;
use super::output::{Key, Keys, Want};
use super::settings::{Flag, Gate, Withheld};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::key_path::KeyPath;
use crate::base::path::RelPath;
use crate::format::document::Document;
use crate::format::{Format, quote};
use crate::policy::Policy;

/// One output with `kind: keys`.
pub(super) struct SettingsFile<'a> {
    pub policy: &'a Policy,
    pub scope: Scope<'a>,
    pub spec: &'a OutputSpec<'a>,
    pub path: &'a RelPath,
    pub values: &'a minijinja::Value,
}

impl SettingsFile<'_> {
    /// `document` is what the output's template gave.
    pub fn keys(&self, document: Option<Document>, warnings: &mut Diagnostics) -> Result<Keys> {
        let output = self.spec.output;
        let format = Format::of(self.path.as_str());
        let (Some(document), Format::Toml | Format::Json | Format::Jsonc) = (document, format) else {
            let problem =
                Diagnostic::error(Code::BadPack, "keys need a file that ends in .toml, .json or .jsonc");
            return Err(problem.at(self.spec.place("kind")).into());
        };
        let mut tree = Value::Object(document.keys);
        let mut withheld = Withheld::default();
        if output.settings {
            self.add_policy_settings(&mut tree, &mut withheld);
        }
        let mut keys = Vec::new();
        self.flatten(KeyPath::default(), tree, &mut keys);
        if output.servers {
            self.add_servers(&mut keys, &mut withheld)?;
        }
        self.withhold(&mut keys, &mut withheld)?;
        if format == Format::Toml {
            self.require_no_null(&keys)?;
        }
        self.add_unwanted(&mut keys)?;
        if let Some(warning) = withheld.warning(self.path) {
            warnings.push(warning);
        }
        Ok(Keys { keys, strict_json: output.format.unwrap_or(format) == Format::Json })
    }

    fn add_policy_settings(&self, tree: &mut Value, withheld: &mut Withheld) {
        let Some(host) = self.policy.hosts.get(&self.spec.pack().name) else { return };
        for (dotted, value) in &host.settings {
            let mut setting = nested(dotted, value);
            if let Scope::User(user) = self.scope {
                let gate =
                    Gate { settings: &host.spec().settings, output: self.spec.output, flags: user.flags };
                gate.sift(&KeyPath::default(), &mut setting, withheld);
            }
            self.overlay(&KeyPath::default(), tree, setting);
        }
    }

    /// A server is owned whole, since a host may not start with half of an entry.
    fn add_servers(&self, keys: &mut Vec<Key>, withheld: &mut Withheld) -> Result<()> {
        let Some(host) = self.policy.hosts.get(&self.spec.pack().name) else { return Ok(()) };
        let Some(facts) = &host.spec().servers else { return Ok(()) };
        for (name, entry) in &host.servers.entries {
            let path = KeyPath::dotted(&facts.table).child(name);
            if keys.iter().any(|key| key.path.starts_with(&path)) {
                let message = format!("`hosts.{}.settings` has keys of the server `{name}` too", host.name);
                let help = format!("move them to `extra` under the server's `hosts.{}`", host.name);
                let place = self.policy.layers.place(&["mcp", name]).key();
                return Err(Diagnostic::error(Code::Duplicate, message).at(place).help(help).into());
            }
            if matches!(self.scope, Scope::User(user) if !user.flags.all_settings) {
                withheld.add(Flag::AllSettings, path.to_string());
            } else {
                keys.push(Key { path, want: Want::Value(entry.clone()) });
            }
        }
        Ok(())
    }

    /// Whether Rolecast owns only its own entries of the list at `path`.
    fn is_shared_list(&self, path: &KeyPath) -> bool {
        self.spec.output.lists.iter().any(|pattern| path.matches(pattern))
    }

    /// Lays the policy's settings over the pack's. A shared list keeps the entries of both.
    fn overlay(&self, path: &KeyPath, base: &mut Value, upper: Value) {
        match (base, upper) {
            (Value::Object(base), Value::Object(upper)) => {
                for (key, value) in upper {
                    self.overlay(&path.child(&key), base.entry(key).or_insert(Value::Null), value);
                }
            }
            (Value::Array(base), Value::Array(mut upper)) if self.is_shared_list(path) => {
                upper.retain(|entry| !base.contains(entry));
                base.extend(upper);
            }
            (base, upper) => *base = upper,
        }
    }

    fn flatten(&self, path: KeyPath, value: Value, keys: &mut Vec<Key>) {
        match value {
            // This is how a policy leaves one of the pack's keys to the user.
            Value::Null => {}
            Value::Array(entries) if self.is_shared_list(&path) => {
                for entry in entries {
                    keys.push(Key { path: path.clone(), want: Want::Entry(entry) });
                }
            }
            Value::Object(map) => {
                for (name, value) in map {
                    self.flatten(path.child(&name), value, keys);
                }
            }
            value if self.spec.output.amend => keys.push(Key { path, want: Want::Amendment(value) }),
            value => keys.push(Key { path, want: Want::Value(value) }),
        }
    }

    /// Takes out the keys that the manifest's `withhold` names.
    fn withhold(&self, keys: &mut Vec<Key>, withheld: &mut Withheld) -> Result<()> {
        for (dotted, when) in &self.spec.output.withhold {
            let is_set = keys.iter().any(|key| key.path.is_within(dotted));
            if is_set && self.spec.condition(when, "withhold")?.holds(self.values)? {
                keys.retain(|key| !key.path.is_within(dotted));
                let flag = if when.contains("full_access") { Flag::FullAccess } else { Flag::SetMain };
                withheld.add(flag, dotted.clone());
            }
        }
        Ok(())
    }

    fn require_no_null(&self, keys: &[Key]) -> Result<()> {
        for key in keys {
            if let Want::Value(value) = &key.want
                && quote::toml(value).is_none()
            {
                let message = format!("`{}` holds a null, which TOML lacks", key.path);
                let place = self.policy.layers.place(&["hosts", &self.spec.pack().name, "settings"]);
                return Err(Diagnostic::error(Code::BadValue, message).at(place).into());
            }
        }
        Ok(())
    }

    /// Adds the keys that the manifest retires or refuses, unless the policy sets them itself.
    fn add_unwanted(&self, keys: &mut Vec<Key>) -> Result<()> {
        let output = self.spec.output;
        let kinds = [("retire", &output.retire, Want::Absent), ("refuse", &output.refuse, Want::Refused)];
        for (manifest_key, unwanted, want) in kinds {
            for (dotted, when) in unwanted {
                let path = KeyPath::dotted(dotted);
                let applies = self.spec.condition(when, manifest_key)?.holds(self.values)?;
                if applies && !keys.iter().any(|key| key.path == path) {
                    keys.push(Key { path, want: want.clone() });
                }
            }
        }
        Ok(())
    }
}

/// A setting as a tree: `a.b: 1` is `a: { b: 1 }`.
fn nested(dotted: &str, value: &Value) -> Value {
    let mut tree = value.clone();
    for key in dotted.rsplit('.') {
        tree = Map::from_iter([(key.to_owned(), tree)]).into();
    }
    tree
}
