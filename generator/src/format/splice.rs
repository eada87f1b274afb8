//! Changes Rolecast's part of a file that it shares with the user, and no other byte.
//!
//! Every change is a splice into the text as it is. Nothing is ever printed anew.

pub mod block;
mod json;
pub mod lines;
#[cfg(test)]
mod tests;
mod toml;

use std::ops::Range;

use serde_json::{Map, Value};

use self::lines::{line_ending, split_bom};
use super::Format;
use super::document::{self, Malformed};
use crate::base::key_path::KeyPath;
use crate::base::text;

/// One change to a file of keys.
#[derive(Clone, Debug)]
pub struct Edit {
    pub path: KeyPath,
    pub action: Action,
}

#[derive(Clone, Debug)]
pub enum Action {
    /// Sets the key. A new one goes below the sibling `after`, if that is there.
    Set { value: Value, after: Option<String> },
    /// Removes the key. A table or object that this leaves empty goes too.
    Remove,
    /// Adds an entry at the end of the key's list.
    Append(Value),
    /// Removes every entry like this one from the key's list.
    RemoveEntry(Value),
}

/// `text` with the edits made. The result is parsed again, and must differ by the edits alone.
pub fn keys(format: Format, text: &str, edits: &[Edit]) -> Result<String, Malformed> {
    let (bom, content) = split_bom(text);
    let edited =
        if format == Format::Toml { toml::edit(content, edits)? } else { json::edit(content, edits)? };

    let mut expected = Value::Object(document::parse(format, content)?.keys);
    for edit in edits {
        edit.apply_to(&mut expected);
    }
    if let Ok(found) = document::parse(format, &edited)
        && pruned(Value::Object(found.keys)) == pruned(expected)
    {
        return Ok(format!("{bom}{edited}"));
    }
    Err(Malformed::new(content, 0, "the file's layout leaves no safe way to change its keys"))
}

/// Whether nothing of a keys file is left, not even a comment.
pub fn is_blank(text: &str) -> bool {
    text.chars().all(|c| c.is_whitespace() || matches!(c, '{' | '}' | '\u{feff}'))
}

/// The value without its empty parts, which may or may not survive a removal. `None` if nothing is left.
pub fn pruned(value: Value) -> Option<Value> {
    match value {
        Value::Null => None,
        Value::Array(list) if list.is_empty() => None,
        Value::Object(map) => {
            let mut kept = Map::new();
            for (key, value) in map {
                if let Some(value) = pruned(value) {
                    kept.insert(key, value);
                }
            }
            if kept.is_empty() { None } else { Some(Value::Object(kept)) }
        }
        value => Some(value),
    }
}

impl Edit {
    /// Makes the edit in parsed data. What it removes becomes a null, for [`pruned`] to drop.
    fn apply_to(&self, root: &mut Value) {
        let mut slot = root;
        for key in self.path.iter() {
            if !slot.is_object() {
                *slot = Value::Object(Map::new());
            }
            slot = &mut slot[key];
        }
        match (&self.action, slot) {
            (Action::Set { value, .. }, slot) => *slot = value.clone(),
            (Action::Append(entry), Value::Array(list)) => list.push(entry.clone()),
            (Action::Append(entry), slot) => *slot = Value::Array(vec![entry.clone()]),
            (Action::RemoveEntry(entry), Value::Array(list)) => list.retain(|other| other != entry),
            (Action::Remove | Action::RemoveEntry(_), slot) => *slot = Value::Null,
        }
    }
}

/// Replacements in one text. New text is given with LF, and takes the file's own line endings.
#[derive(Default)]
struct Splices(Vec<(Range<usize>, String)>);

impl Splices {
    fn replace(&mut self, range: Range<usize>, new: impl Into<String>) {
        self.0.push((range, new.into()));
    }

    fn insert(&mut self, offset: usize, new: impl Into<String>) {
        self.replace(offset..offset, new);
    }

    fn delete(&mut self, range: Range<usize>) {
        self.replace(range, "");
    }

    /// Insertions at one place keep their order, and deletions may overlap.
    fn apply(mut self, text: &str) -> String {
        self.0.sort_by_key(|(range, _)| (range.start, range.end));
        let ending = line_ending(text);
        let mut spliced = String::with_capacity(text.len());
        let mut done = 0;
        for (range, new) in self.0 {
            if done < range.start {
                spliced += &text[done..range.start];
            }
            spliced += &text::lf(&new).replace('\n', ending);
            done = done.max(range.end);
        }
        spliced + &text[done..]
    }
}
