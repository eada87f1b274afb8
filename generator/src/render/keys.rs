//! From a rendered settings fragment to the keys and list entries that Rolecast will own.

use serde_json::Value;

use super::Scope;
use super::engine::Spec;
use super::output::{Key, Keys, Want};
use super::settings::{self, Gate, Withheld};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::path::RelPath;
use crate::format::document::Document;
use crate::format::{Format, quote};
use crate::policy::Policy;

pub(super) fn keys(
    policy: &Policy,
    scope: Scope<'_>,
    spec: &Spec<'_>,
    path: &RelPath,
    document: Option<Document>,
    values: &minijinja::Value,
) -> Result<(Keys, Withheld)> {
    let (output, format) = (spec.output, Format::of(path.as_str()));
    let Some(document) = document.filter(|_| format != Format::Text) else {
        return Err(Diagnostic::error(Code::BadPack, "keys need a file that ends in .toml, .json or .jsonc")
            .at(spec.place("kind"))
            .into());
    };
    if format == Format::Toml && !output.lists.is_empty() {
        return Err(Diagnostic::error(Code::BadPack, "`lists` works only in JSON")
            .at(spec.place("lists"))
            .into());
    }
    let mut tree = Value::Object(document.keys);
    let mut withheld = Withheld::default();
    if let Some(host) = policy.hosts.get(&spec.pack().name).filter(|_| output.settings) {
        for (dotted, value) in &host.settings {
            let mut setting = settings::nested(dotted, value);
            if let Scope::User(user) = scope {
                let gate = Gate { kinds: &host.spec().settings, output, flags: user.flags };
                gate.sift(&mut setting, &mut Vec::new(), &mut withheld);
            }
            overlay(&mut tree, setting, &mut Vec::new(), &output.lists);
        }
    }
    let mut keys = Vec::new();
    flatten(tree, &mut Vec::new(), spec, &mut keys);
    for (dotted, when) in &output.withhold {
        let is_it = |key: &Key| settings::is_within(&key.path, dotted);
        if keys.iter().any(is_it) && spec.condition(when, "withhold")?.holds(values)? {
            keys.retain(|key| !is_it(key));
            withheld.add(
                if when.contains("full_access") { "--full-access" } else { "--set-main" },
                dotted.clone(),
            );
        }
    }
    let holds_null = |key: &&Key| matches!(&key.want, Want::Value(value) if quote::toml(value).is_none());
    if let Some(key) = keys.iter().filter(|_| format == Format::Toml).find(holds_null) {
        let problem = Diagnostic::error(
            Code::BadValue,
            format!("`{}` holds a null, which TOML lacks", quote::dotted(&key.path)),
        );
        return Err(problem.at(policy.layers.place(&["hosts", &spec.pack().name, "settings"])).into());
    }
    for (option, unwanted, want) in
        [("retire", &output.retire, Want::Absent), ("refuse", &output.refuse, Want::Refused)]
    {
        for (dotted, when) in unwanted {
            let path: Vec<_> = dotted.split('.').map(str::to_owned).collect();
            if spec.condition(when, option)?.holds(values)? && !keys.iter().any(|key| key.path == path) {
                keys.push(Key { path, want: want.clone() });
            }
        }
    }
    Ok((Keys { keys, strict_json: output.format.unwrap_or(format) == Format::Json }, withheld))
}

fn is_list(path: &[String], lists: &[String]) -> bool {
    lists.iter().any(|pattern| {
        pattern.split('.').count() == path.len()
            && pattern.split('.').zip(path).all(|(part, key)| part == "*" || part == key)
    })
}

/// Lays the policy's settings over the pack's. Shared lists keep the entries of both.
fn overlay(base: &mut Value, upper: Value, path: &mut Vec<String>, lists: &[String]) {
    match (base, upper) {
        (Value::Object(base), Value::Object(upper)) => {
            for (key, value) in upper {
                path.push(key.clone());
                overlay(base.entry(key).or_insert(Value::Null), value, path, lists);
                path.pop();
            }
        }
        (Value::Array(base), Value::Array(upper)) if is_list(path, lists) => {
            let new: Vec<_> = upper.into_iter().filter(|entry| !base.contains(entry)).collect();
            base.extend(new);
        }
        (base, upper) => *base = upper,
    }
}

fn flatten(value: Value, path: &mut Vec<String>, spec: &Spec<'_>, keys: &mut Vec<Key>) {
    let key = |want| Key { path: path.clone(), want };
    match value {
        // This is how a policy leaves one of the pack's keys to the user.
        Value::Null => {}
        Value::Array(entries) if is_list(path, &spec.output.lists) => {
            keys.extend(entries.into_iter().map(Want::Entry).map(key))
        }
        Value::Object(map) => {
            for (name, value) in map {
                path.push(name);
                flatten(value, path, spec, keys);
                path.pop();
            }
        }
        value => keys.push(key(if spec.output.amend { Want::Amendment(value) } else { Want::Value(value) })),
    }
}
