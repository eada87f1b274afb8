//! Puts an agent's native keys into a policy's terms: its own fields where they fit, or else `extra`.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::host::{AccessLevel, SourceHost};
use crate::base::text;
use crate::policy::Access;

/// In place of a model id or an effort, this says to use the parent's.
pub const INHERIT: &str = "inherit";

#[derive(Default)]
pub struct Translation {
    /// A model id, or [`INHERIT`].
    pub model: Option<String>,
    pub effort: Option<String>,
    /// `None` is the parent's.
    pub access: Option<Access>,
    /// The keys that the fields above do not stand for.
    pub extra: Map<String, Value>,
    /// A phrase for each value that was respelled, or that no field can hold.
    pub repairs: Vec<String>,
}

/// The fields that are not to be used, so that their keys stay in `extra` as they are.
#[derive(Clone, Copy, Default)]
pub struct Verbatim {
    access: bool,
    effort: bool,
    model: bool,
}

impl Verbatim {
    /// What to try for an agent that a policy refuses, the least change first.
    pub const FALLBACKS: [Verbatim; 4] = [
        Verbatim { access: true, effort: false, model: false },
        Verbatim { access: false, effort: true, model: false },
        Verbatim { access: false, effort: true, model: true },
        Verbatim { access: true, effort: true, model: true },
    ];
}

impl Translation {
    pub fn new(
        host: &SourceHost<'_>,
        keys: &Map<String, Value>,
        delegates: bool,
        verbatim: Verbatim,
    ) -> Translation {
        let mut translation = Translation { extra: keys.clone(), ..Translation::default() };

        if let Some(key) = host.model_key()
            && let Some(value) = keys.get(key)
        {
            let model = if verbatim.model { None } else { model_id(host, value) };
            translation.take_from_extra(host, key, value, model.as_deref());
            translation.model = model;
        }

        if let Some(key) = host.effort_key()
            && let Some(value) = keys.get(key)
        {
            let model = translation.model.as_deref();
            let effort = if verbatim.effort { None } else { effort(host, model, value) };
            translation.take_from_extra(host, key, value, effort.as_deref());
            translation.effort = effort;
        }

        let levels = host.access_levels(delegates);
        let level = if verbatim.access { levels[0] } else { narrowest_level(host, &levels, keys) };
        if level.access != Access::Inherit {
            translation.access = Some(level.access);
        }
        // The pack writes the keys of that access by itself.
        for (key, written) in level.keys {
            if keys.get(key).is_some_and(|value| means_the_same(host, key, value, written)) {
                translation.extra.shift_remove(key);
            }
        }
        translation
    }

    /// Takes a key out of `extra` if a field now holds its value, as `word`.
    fn take_from_extra(&mut self, host: &SourceHost<'_>, key: &str, value: &Value, word: Option<&str>) {
        let Some(word) = word else {
            let title = &host.spec.title;
            self.repairs.push(format!(
                "a policy cannot give {title} the `{key}` {value}, so `extra` keeps it as it is"
            ));
            return;
        };
        if value != word {
            self.repairs.push(format!("the `{key}` {value} is now spelled `{word}`"));
        }
        self.extra.shift_remove(key);
    }
}

/// Whether two values of a key mean the same to the host.
pub fn means_the_same(host: &SourceHost<'_>, key: &str, one: &Value, other: &Value) -> bool {
    is_within(host, key, one, other) && is_within(host, key, other, one)
}

/// A value that is text and not blank, trimmed.
fn as_word(value: &Value) -> Option<&str> {
    let word = value.as_str()?.trim();
    if word.is_empty() { None } else { Some(word) }
}

/// The id as the host's catalogue spells it. An id that is not in the catalogue stays as it is.
fn model_id(host: &SourceHost<'_>, value: &Value) -> Option<String> {
    let id = as_word(value)?;
    let known = host.spec.model_ids().map(String::as_str).chain([INHERIT]);
    Some(text::pick("model", id, known).unwrap_or(id).to_owned())
}

/// The effort as the host spells it. `None` if the model does not take it.
fn effort(host: &SourceHost<'_>, model: Option<&str>, value: &Value) -> Option<String> {
    let effort = as_word(value)?;
    let Some(known) = host.spec.efforts_of(model) else { return Some(effort.to_owned()) };
    let index = text::position(effort, known)?;
    Some(known[index].clone())
}

/// The narrowest of `levels`, which start with the widest, that the agent's keys hold it to.
fn narrowest_level<'h>(
    host: &SourceHost<'_>,
    levels: &[AccessLevel<'h>],
    keys: &Map<String, Value>,
) -> AccessLevel<'h> {
    let widest = levels[0];
    for &level in levels.iter().rev() {
        if has_limits_of(host, keys, level, widest) {
            return level;
        }
    }
    widest
}

/// Whether `keys` has every limit that `level` sets.
fn has_limits_of(
    host: &SourceHost<'_>,
    keys: &Map<String, Value>,
    level: AccessLevel<'_>,
    widest: AccessLevel<'_>,
) -> bool {
    for (key, limit) in level.keys {
        // What the pack writes even for the widest access is no limit.
        if widest.keys.get(key) == Some(limit) {
            continue;
        }
        let Some(value) = keys.get(key) else { return false };
        if !is_within(host, key, value, limit) {
            return false;
        }
    }
    true
}

/// Whether `value` means the same as `limit`, or is a list of tools that allows less.
fn is_within(host: &SourceHost<'_>, key: &str, value: &Value, limit: &Value) -> bool {
    if host.agents.tools.as_deref() == Some(key)
        && let Some(tools) = tool_names(value)
        && let Some(allowed) = tool_names(limit)
    {
        return tools.is_subset(&allowed);
    }

    // A policy spells a model or an effort as the host's catalogue does, whatever the file had.
    let is_model_or_effort = host.model_key() == Some(key) || host.effort_key() == Some(key);
    if is_model_or_effort
        && let Value::String(word) = value
        && let Value::String(other) = limit
    {
        return word.trim().eq_ignore_ascii_case(other.trim());
    }

    // The rest is compared as text, because maps are equal whatever the order of their keys, and
    // among permissions that order decides which rule wins.
    let value_text = value.to_string();
    let limit_text = limit.to_string();
    value_text == limit_text
}

/// The names in a list of tools, whether that is a list or one string.
fn tool_names(value: &Value) -> Option<BTreeSet<&str>> {
    match value {
        Value::String(list) => Some(list.split([',', ' ']).filter(|name| !name.is_empty()).collect()),
        Value::Array(items) => items.iter().map(Value::as_str).collect(),
        _ => None,
    }
}
