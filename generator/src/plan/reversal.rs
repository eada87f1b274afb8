//! Takes back one change to a shared file, from whatever the file has become since.
//!
//! Each function is given three texts: the file `before` the change, the file `after` it, and the
//! file `now`.

use indexmap::IndexSet;
use serde_json::Value;

use super::lock::{Hash, Record, Unit};
use super::{Drift, Finding, KeyChange, Part, block};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::key_path::KeyPath;
use crate::base::path::RelPath;
use crate::format::splice::block::Markers;
use crate::format::splice::{self, Action, Edit};
use crate::format::{Format, document};

/// Whether an installation has made a unit what it is: the unit, and the hash of what it holds.
pub(super) type IsOurs<'a> = &'a dyn Fn(&Unit, Hash) -> bool;

pub(super) struct Versions<'a> {
    pub path: &'a RelPath,
    pub before: &'a str,
    pub after: &'a str,
    pub now: &'a str,
}

impl Versions<'_> {
    /// The text with its block as it was before. A block that the user has edited stays.
    pub fn undo_block(&self, is_ours: IsOurs<'_>, findings: &mut Vec<Finding>) -> Result<String> {
        let markers = Markers::of(self.path.as_str());
        let refuse = |broken| block::refuse(self.path, broken);
        let earlier = markers.body(self.before).map_err(refuse)?;
        let Some(current) = markers.body(self.now).map_err(refuse)? else { return Ok(self.now.to_owned()) };
        let written = markers.body(self.after).map_err(refuse)?;

        let is_untouched =
            written.as_ref() == Some(&current) || is_ours(&Unit::Block, Hash::of(current.as_bytes()));
        let part = Part::Block { old: current, new: earlier.clone().unwrap_or_default() };
        if !is_untouched {
            findings.push(Finding { drift: Drift::Released, part });
            return Ok(self.now.to_owned());
        }
        findings.push(Finding { drift: Drift::Orphaned, part });
        let text = match earlier {
            Some(earlier) => markers.put(self.now, &earlier, None),
            None => markers.remove(self.now),
        };
        Ok(text.map_err(refuse)?)
    }

    /// The text with its keys as they were before. A key that the user has edited stays.
    pub fn undo_keys(&self, is_ours: IsOurs<'_>, findings: &mut Vec<Finding>) -> Result<String> {
        let KeyReversal { edits, undone, kept, .. } = self.compare_keys(is_ours)?;
        if !undone.is_empty() {
            findings.push(Finding { drift: Drift::Orphaned, part: Part::Keys(undone) });
        }
        if !kept.is_empty() {
            findings.push(Finding { drift: Drift::Released, part: Part::Keys(kept) });
        }
        let by_keys = if edits.is_empty() { self.now.to_owned() } else { edit(self.path, self.now, &edits)? };

        // A merge by lines also puts comments and order back, so it is taken where it means the same.
        let merge = similar::TextMerge::from_lines(self.after, self.now, self.before);
        if merge.is_conflicted() {
            return Ok(by_keys);
        }
        let by_lines = merge.to_string();
        let meaning = |text: &str| parse(self.path, text).ok().map(splice::pruned);
        Ok(if meaning(&by_lines) == meaning(&by_keys) { by_lines } else { by_keys })
    }

    /// A record for each key and entry that the change wrote and that is still there.
    pub fn key_records(&self) -> Result<Vec<Record>> {
        let reversal = self.compare_keys(&|_, _| false)?;
        let mut records = Vec::new();
        for (change, edit) in reversal.undone.into_iter().zip(reversal.edits) {
            let Some(value) = change.old else { continue };
            let unit = match edit.action {
                Action::RemoveEntry(_) => Unit::Entry(change.path),
                _ => Unit::Key(change.path),
            };
            records.push(Record::new(unit, Hash::of_value(&value)));
        }
        Ok(records)
    }

    fn compare_keys<'o>(&self, is_ours: IsOurs<'o>) -> Result<KeyReversal<'o>> {
        let before = parse(self.path, self.before)?;
        let after = parse(self.path, self.after)?;
        let now = parse(self.path, self.now)?;
        let shares_lists = Format::of(self.path.as_str()) != Format::Toml;
        let mut reversal =
            KeyReversal { is_ours, shares_lists, edits: Vec::new(), undone: Vec::new(), kept: Vec::new() };
        reversal.compare(&KeyPath::default(), &before, &after, &now);
        Ok(reversal)
    }
}

pub(super) fn parse(path: &RelPath, text: &str) -> std::result::Result<Value, Diagnostic> {
    match document::parse(Format::of(path.as_str()), text) {
        Ok(document) => Ok(document.keys.into()),
        Err(malformed) => Err(malformed.in_file(path)),
    }
}

pub(super) fn edit(path: &RelPath, text: &str, edits: &[Edit]) -> std::result::Result<String, Diagnostic> {
    splice::keys(Format::of(path.as_str()), text, edits).map_err(|malformed| malformed.in_file(path))
}

struct KeyReversal<'a> {
    is_ours: IsOurs<'a>,
    /// Rolecast owns single entries of this file's lists, and not whole lists.
    shares_lists: bool,
    /// One for each change in `undone`.
    edits: Vec<Edit>,
    undone: Vec<KeyChange>,
    kept: Vec<KeyChange>,
}

impl KeyReversal<'_> {
    /// Null stands for a key that is not there.
    fn compare(&mut self, path: &KeyPath, before: &Value, after: &Value, now: &Value) {
        if before == after || now == before {
            return;
        }
        let versions = [before, after, now];
        if versions.iter().all(|value| value.is_object() || value.is_null()) {
            let mut names = IndexSet::new();
            for map in [after, before].into_iter().filter_map(Value::as_object) {
                names.extend(map.keys());
            }
            for name in names {
                self.compare(&path.child(name), &before[name], &after[name], &now[name]);
            }
        } else if self.shares_lists && versions.iter().all(|value| value.is_array() || value.is_null()) {
            for entry in entries(after) {
                if !entries(before).contains(entry) && entries(now).contains(entry) {
                    self.undo(path, entry, &Value::Null, Action::RemoveEntry(entry.clone()));
                }
            }
        } else if now != after && !(self.is_ours)(&Unit::Key(path.clone()), Hash::of_value(now)) {
            self.kept.push(KeyChange { path: path.clone(), old: None, new: None });
        } else if before.is_null() {
            self.undo(path, now, before, Action::Remove);
        } else {
            self.undo(path, now, before, Action::Set { value: before.clone(), after: None });
        }
    }

    fn undo(&mut self, path: &KeyPath, old: &Value, new: &Value, action: Action) {
        self.undone.push(KeyChange { path: path.clone(), old: unless_null(old), new: unless_null(new) });
        self.edits.push(Edit { path: path.clone(), action });
    }
}

/// Empty for a value that is no list.
pub(super) fn entries(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn unless_null(value: &Value) -> Option<Value> {
    if value.is_null() { None } else { Some(value.clone()) }
}
