//! Puts an agent's native keys into a policy's terms: its own fields where they fit, or else `extra`.

use serde_json::{Map, Value};

use super::host::SourceHost;
use crate::base::text;
use crate::pack::{Grants, Reading};

/// In place of a model id or an effort, this says to use the parent's.
pub const INHERIT: &str = "inherit";

pub struct Translation {
    /// A model id, or [`INHERIT`].
    pub model: Option<String>,
    pub effort: Option<String>,
    pub grants: Reading,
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
        mut grants: Reading,
        verbatim: Verbatim,
    ) -> Translation {
        if verbatim.access {
            grants.possible = Grants { delegate: grants.possible.delegate, ..Grants::default() };
        }
        let mut translation =
            Translation { model: None, effort: None, grants, extra: keys.clone(), repairs: Vec::new() };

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

        // The proof brings back each of these that the pack would write otherwise.
        translation.extra.retain(|key, _| !host.writes_key(key));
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
