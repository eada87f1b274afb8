//! Changes Rolecast's part of a file that it shares with the user, and no other byte.
//!
//! Every change is a splice into the text as it is. Nothing is ever printed anew.

pub mod block;
mod json;
mod toml;

use std::ops::Range;

use serde_json::{Map, Value};

use super::Format;
use super::document::{self, Malformed};
use crate::base::key_path::KeyPath;

#[derive(Clone, Debug)]
pub struct Edit {
    pub path: KeyPath,
    pub action: Action,
}

#[derive(Clone, Debug)]
pub enum Action {
    /// A new key goes below the sibling `after` if that is there.
    Set {
        value: Value,
        after: Option<String>,
    },
    /// A table or object that this leaves empty goes too.
    Remove,
    Append(Value),
    RemoveEntry(Value),
}

/// `text` with the edits made. The result is parsed again, and must differ by the edits alone.
pub fn keys(format: Format, text: &str, edits: &[Edit]) -> Result<String, Malformed> {
    let (bom, body) = split_bom(text);
    let edited = if format == Format::Toml { toml::edit(body, edits)? } else { json::edit(body, edits)? };
    let mut expected = Value::Object(document::parse(format, body)?.keys);
    edits.iter().for_each(|edit| edit.apply(&mut expected));
    match document::parse(format, &edited) {
        Ok(found) if pruned(found.keys.clone().into()) == pruned(expected) => Ok(format!("{bom}{edited}")),
        _ => Err(Malformed {
            message: "the file's layout leaves no safe way to change its keys".to_owned(),
            at: 0,
            line: 1,
        }),
    }
}

/// Whether nothing of a keys file is left, not even a comment.
pub fn is_blank(text: &str) -> bool {
    text.chars().all(|c| c.is_whitespace() || matches!(c, '{' | '}' | '\u{feff}'))
}

impl Edit {
    fn apply(&self, root: &mut Value) {
        let slot = self.path.iter().fold(root, |value, key| {
            if !value.is_object() {
                *value = Map::new().into();
            }
            &mut value[key]
        });
        match (&self.action, slot) {
            (Action::Set { value, .. }, slot) => slot.clone_from(value),
            (Action::Append(entry), Value::Array(list)) => list.push(entry.clone()),
            (Action::Append(entry), slot) => *slot = vec![entry.clone()].into(),
            (Action::RemoveEntry(entry), Value::Array(list)) => list.retain(|other| other != entry),
            (Action::Remove | Action::RemoveEntry(_), slot) => *slot = Value::Null,
        }
    }
}

/// The value without its empty parts, which may or may not survive a removal.
pub fn pruned(value: Value) -> Option<Value> {
    match value {
        Value::Null => None,
        Value::Array(list) if list.is_empty() => None,
        Value::Object(map) => {
            let map: Map<_, _> =
                map.into_iter().filter_map(|(key, value)| Some((key, pruned(value)?))).collect();
            (!map.is_empty()).then(|| map.into())
        }
        value => Some(value),
    }
}

fn split_bom(text: &str) -> (&str, &str) {
    text.split_at(text.len() - text.trim_start_matches('\u{feff}').len())
}

/// Replacements in one text. New text is given with LF, and takes the file's own line endings.
#[derive(Default)]
struct Splices(Vec<(Range<usize>, String)>);

impl Splices {
    fn replace(&mut self, range: Range<usize>, new: impl Into<String>) {
        self.0.push((range, new.into()));
    }

    fn insert(&mut self, at: usize, new: impl Into<String>) {
        self.replace(at..at, new);
    }

    fn delete(&mut self, range: Range<usize>) {
        self.replace(range, "");
    }

    /// Insertions at one place keep their order, and deletions may overlap.
    fn apply(mut self, text: &str) -> String {
        self.0.sort_by_key(|(range, _)| (range.start, range.end));
        let (mut out, mut copied, ending) = (String::with_capacity(text.len()), 0, line_ending(text));
        for (range, new) in self.0 {
            out += &text[copied..range.start.max(copied)];
            out += &crate::base::text::lf(&new).replace('\n', ending);
            copied = copied.max(range.end);
        }
        out + &text[copied..]
    }
}

fn line_ending(text: &str) -> &'static str {
    if text.find('\n').is_some_and(|at| text[..at].ends_with('\r')) { "\r\n" } else { "\n" }
}

fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |newline| newline + 1)
}

/// The start of the line after the one that `at` is in.
fn next_line(text: &str, at: usize) -> usize {
    text[at..].find('\n').map_or(text.len(), |newline| at + newline + 1)
}

/// The line before the one that starts at `start`.
fn line_before(text: &str, start: usize) -> Option<Range<usize>> {
    Some(line_start(text, start.checked_sub(1).filter(|&at| text.is_char_boundary(at))?)..start)
}

/// Whole lines, with the blank line that set them off from the text above, or else from that below.
fn with_separator(text: &str, lines: Range<usize>) -> Range<usize> {
    let is_blank = |line: &Range<usize>| text[line.clone()].trim().is_empty();
    match line_before(text, lines.start).filter(is_blank) {
        Some(blank) => blank.start..lines.end,
        None => {
            let below =
                Some(lines.end..next_line(text, lines.end)).filter(|line| lines.start == 0 && is_blank(line));
            lines.start..below.map_or(lines.end, |blank| blank.end)
        }
    }
}
