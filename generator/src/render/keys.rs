//! From a rendered settings fragment to the keys and list entries that Rolecast will own.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::engine::Spec;
use crate::diagnostic::{Diagnostic, Result};
use crate::document::Document;
use crate::output::{Key, Keys, Want};
use crate::pack::Format;
use crate::path::RelPath;
use crate::policy::Policy;
use crate::quote;

pub(super) fn keys(
    policy: &Policy,
    spec: &Spec<'_>,
    path: &RelPath,
    document: Option<Document>,
    values: &minijinja::Value,
) -> Result<Keys> {
    let (output, format) = (spec.output, Format::of(path.as_str()));
    let Some(document) = document.filter(|_| format != Format::Text) else {
        return Err(Diagnostic::error("keys need a file that ends in .toml, .json or .jsonc")
            .at(spec.place("kind"))
            .into());
    };
    if format == Format::Toml && !output.lists.is_empty() {
        return Err(Diagnostic::error("`lists` works only in JSON").at(spec.place("lists")).into());
    }
    let mut tree = Value::Object(document.keys);
    let host = policy.hosts.get(&spec.pack().name).filter(|_| output.settings);
    for (dotted, value) in host.iter().flat_map(|host| &host.settings) {
        let nested = dotted
            .rsplit('.')
            .fold(value.clone(), |value, key| Map::from_iter([(key.to_owned(), value)]).into());
        overlay(&mut tree, nested, &mut Vec::new(), &output.lists);
    }
    let mut keys = Vec::new();
    flatten(tree, &mut Vec::new(), spec, &mut keys);
    let mut withheld = Vec::new();
    for (dotted, when) in &output.withhold {
        let is_it = |key: &Key| {
            key.path.iter().map(String::as_str).take(dotted.split('.').count()).eq(dotted.split('.'))
        };
        if keys.iter().any(is_it) && spec.condition(when, "withhold")?.holds(values)? {
            keys.retain(|key| !is_it(key));
            withheld.push(dotted.clone());
        }
    }
    let holds_null = |key: &&Key| matches!(&key.want, Want::Value(value) if quote::toml(value).is_none());
    if let Some(key) = keys.iter().filter(|_| format == Format::Toml).find(holds_null) {
        let problem =
            Diagnostic::error(format!("`{}` holds a null, which TOML lacks", quote::dotted(&key.path)));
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
    Ok(Keys { keys, withheld, strict_json: output.format.unwrap_or(format) == Format::Json })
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

/// Adds a second output's keys to those for the same file.
pub(super) fn combine(first: &mut Keys, second: Keys) -> std::result::Result<(), String> {
    let mut known: HashMap<&[String], Vec<&Want>> = HashMap::new();
    first.keys.iter().for_each(|key| known.entry(&key.path).or_default().push(&key.want));
    let mut new = Vec::new();
    for key in second.keys {
        match (known.get(key.path.as_slice()), &key.want) {
            (Some(wants), want) if wants.contains(&want) => {}
            (None, _) | (_, Want::Entry(_)) => new.push(key),
            _ => return Err(format!("different values for `{}`", quote::dotted(&key.path))),
        }
    }
    first.keys.extend(new);
    first.strict_json |= second.strict_json;
    Ok(())
}
