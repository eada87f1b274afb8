//! How a policy says an agent's native keys: by its own fields where it can, and else in `extra`.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::host::{Host, Profile};
use crate::base::text;
use crate::policy::Access;

/// In place of a model id: the parent's.
pub const INHERIT: &str = "inherit";

pub struct Reading {
    /// A model id, or [`INHERIT`].
    pub model: Option<String>,
    pub effort: Option<String>,
    pub access: Option<Access>,
    pub extra: Map<String, Value>,
    pub notes: Vec<String>,
}

/// The fields whose keys go into `extra` as they are.
#[derive(Clone, Copy, Default)]
pub struct Verbatim {
    pub access: bool,
    pub effort: bool,
    pub model: bool,
}

impl Verbatim {
    /// What to try for an agent that a policy refuses, least change first.
    pub const FALLBACKS: [Verbatim; 4] = [
        Verbatim { access: true, effort: false, model: false },
        Verbatim { access: false, effort: true, model: false },
        Verbatim { access: false, effort: true, model: true },
        Verbatim { access: true, effort: true, model: true },
    ];
}

impl Reading {
    pub fn new(host: &Host<'_>, keys: &Map<String, Value>, delegates: bool, verbatim: Verbatim) -> Reading {
        let (mut extra, mut notes) = (keys.clone(), Vec::new());
        // `spell` gives the word that a policy has for a value, if it has one.
        let mut lift = |key: Option<&str>, spell: &dyn Fn(&str) -> Option<String>| {
            let (key, value) = keys.get_key_value(key?)?;
            let word = value.as_str().map(str::trim).filter(|word| !word.is_empty()).and_then(spell);
            match &word {
                None => notes.push(format!(
                    "a policy cannot give {} the `{key}` {value}, so `extra` keeps it as it is",
                    host.facts.title
                )),
                Some(word) if value != word => {
                    notes.push(format!("the `{key}` {value} is now spelled `{word}`"))
                }
                Some(_) => {}
            }
            word.inspect(|_| _ = extra.shift_remove(key))
        };
        let model = lift(host.model_key(), &|id| {
            let known = host.facts.model_ids().map(String::as_str).chain([INHERIT]);
            (!verbatim.model).then(|| text::pick("model", id, known).unwrap_or(id).to_owned())
        });
        let effort = lift(host.agents.fields.effort.as_deref(), &|effort| match host
            .facts
            .efforts_of(model.as_deref())
        {
            _ if verbatim.effort => None,
            Some(known) => text::position(effort, known).map(|index| known[index].clone()),
            None => Some(effort.to_owned()),
        });

        // The narrowest access whose own keys the file has. Keys of the widest say nothing of access.
        let profiles = host.profiles(delegates);
        let fits = |profile: &&&Profile| {
            let mut own =
                profile.keys.iter().filter(|&(key, value)| profiles[0].keys.get(key) != Some(value));
            own.all(|(key, value)| keys.get(key).is_some_and(|found| is_within(host, key, found, value)))
        };
        let profile = profiles.iter().filter(|_| !verbatim.access).rfind(fits).unwrap_or(&profiles[0]);
        extra.retain(|key, value| !profile.keys.get(key).is_some_and(|own| is_same(host, key, value, own)));
        let access = Some(profile.access).filter(|&access| access != Access::Inherit);
        Reading { model, effort, access, extra, notes }
    }
}

/// Whether two values of a key mean the same to the host.
pub fn is_same(host: &Host<'_>, key: &str, one: &Value, other: &Value) -> bool {
    is_within(host, key, one, other) && is_within(host, key, other, one)
}

/// The same, except that a list of tools may be shorter.
fn is_within(host: &Host<'_>, key: &str, value: &Value, limit: &Value) -> bool {
    let is_choice = [host.model_key(), host.agents.fields.effort.as_deref()].contains(&Some(key));
    if host.agents.tools.as_deref() == Some(key)
        && let Some((own, allowed)) = tools(value).zip(tools(limit))
    {
        own.is_subset(&allowed)
    } else if let Some((word, other)) = value.as_str().zip(limit.as_str()).filter(|_| is_choice) {
        // A policy spells these as the host's catalogue does.
        word.trim().eq_ignore_ascii_case(other.trim())
    } else {
        // As text, because among permissions the order of keys decides which rule wins.
        format!("{value}") == format!("{limit}")
    }
}

fn tools(value: &Value) -> Option<BTreeSet<&str>> {
    match value {
        Value::String(list) => Some(list.split([',', ' ']).filter(|tool| !tool.is_empty()).collect()),
        Value::Array(items) => items.iter().map(Value::as_str).collect(),
        _ => None,
    }
}
