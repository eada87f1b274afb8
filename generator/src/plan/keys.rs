//! Keys and list entries in a settings file of the user's.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::draft::{Draft, judge, judge_unwanted};
use super::lock::{Hash, Record, Unit};
use super::recognise::is_guard_entry;
use super::{Drift, Finding, KeyChange, Part};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::key_path::KeyPath;
use crate::base::path::RelPath;
use crate::format::document::Malformed;
use crate::format::splice::{self, Action, Edit};
use crate::format::{Format, document};
use crate::render::output::{Key, Keys, Want};

/// An entry of the user's that is at least this much like one of Rolecast's counts as an edit of it.
const MIN_LIKENESS: f64 = 0.85;

pub(super) fn plan(draft: &mut Draft<'_>, wanted: &Keys) -> Result<()> {
    let path = draft.path;
    let format = Format::of(path.as_str());
    let mut text = draft.text()?;
    let actual = document::parse(format, &text).map_err(|problem| malformed(path, &text, problem))?.keys;

    let mut comparison = Comparison::new(&actual, draft.records);
    let mut previous = None;
    for key in &wanted.keys {
        if let Err(problem) = comparison.want(key, previous) {
            return Err(Diagnostic::error(Code::BadSettings, format!("{path}: {problem}")).into());
        }
        previous = Some(key);
    }
    comparison.release_the_rest();

    let Comparison { edits, changes, new_records, replaces_found, .. } = comparison;
    if !edits.is_empty() {
        text = splice::keys(format, &text, &edits).map_err(|problem| malformed(path, &text, problem))?;
        draft.set_text(text.clone());
        if splice::is_blank(&text) {
            draft.delete_unless_users();
        }
    }
    if wanted.strict_json && !new_records.is_empty() && !is_plain_json(&text) {
        let message = format!("{path} has comments or trailing commas, so its host ignores the whole file");
        draft.warnings.push(Diagnostic::warning(Code::NotLoaded, message).help("make it plain JSON"));
    }
    draft.in_doubt |= replaces_found;
    draft.new_records.extend(new_records);
    for (drift, keys) in changes {
        draft.findings.push(Finding { drift, part: Part::Keys(keys) });
    }
    Ok(())
}

fn malformed(path: &RelPath, text: &str, problem: Malformed) -> Diagnostic {
    let help = if text.lines().any(|line| line.starts_with("<<<<<<< ")) {
        "resolve git's conflict in this file; either side will do for Rolecast's keys"
    } else {
        "mend the file; Rolecast changes only a file that it can read"
    };
    problem.in_file(path).help(help)
}

fn is_plain_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text.trim_start_matches('\u{feff}')).is_ok()
}

/// Why the file cannot take a key, as a sentence.
type Refusal = std::result::Result<(), String>;

struct Comparison<'a> {
    actual: &'a Map<String, Value>,
    /// The records that no wanted key has claimed yet. An entry is known by its hash as well.
    unclaimed: BTreeMap<(Unit, Option<Hash>), Vec<&'a Record>>,
    /// Each list's entries by hash, since a list may hold one for every role.
    lists: HashMap<KeyPath, HashMap<Hash, &'a Value>>,
    /// The hashes of all that was last written to the file.
    written: HashSet<Hash>,
    edits: Vec<Edit>,
    changes: BTreeMap<Drift, Vec<KeyChange>>,
    new_records: Vec<Record>,
    /// A value that the user had first is about to be replaced.
    replaces_found: bool,
}

impl<'a> Comparison<'a> {
    fn new(actual: &'a Map<String, Value>, records: &'a [Record]) -> Self {
        let mut unclaimed = BTreeMap::<_, Vec<_>>::new();
        for record in records {
            let entry_hash = match record.unit {
                Unit::Key(_) => None,
                Unit::Entry(_) => Some(record.hash),
                Unit::File | Unit::Block => continue,
            };
            unclaimed.entry((record.unit.clone(), entry_hash)).or_default().push(record);
        }
        Comparison {
            actual,
            unclaimed,
            lists: HashMap::new(),
            written: records.iter().map(|record| record.hash).collect(),
            edits: Vec::new(),
            changes: BTreeMap::new(),
            new_records: Vec::new(),
            replaces_found: false,
        }
    }

    fn get(&self, path: &[String]) -> Option<&'a Value> {
        document::get(self.actual, path)
    }

    /// `previous` is the key that is wanted before this one.
    fn want(&mut self, key: &Key, previous: Option<&Key>) -> Refusal {
        let path = &key.path;
        match &key.want {
            Want::Amendment(_) if !self.get(path.parent()).is_some_and(Value::is_object) => Ok(()),
            Want::Value(value) | Want::Imposed(value) | Want::Amendment(value) => {
                self.want_value(key, value, previous)
            }
            Want::Entry(entry) => self.want_entry(path, entry),
            Want::Absent => {
                self.retire(path);
                Ok(())
            }
            Want::Refused if self.get(path).is_some() => {
                Err(format!("`{path}` is set, and the host would let it override what was asked for"))
            }
            Want::Refused => Ok(()),
        }
    }

    fn want_value(&mut self, key: &Key, value: &Value, previous: Option<&Key>) -> Refusal {
        let path = &key.path;
        let current = self.get(path);
        if current.is_some_and(Value::is_object) && !value.is_object() {
            return Err(format!("`{path}` is a table, where a single value belongs"));
        }
        self.require_tables_above(path)?;

        let records = self.unclaimed.remove(&(Unit::Key(path.clone()), None)).unwrap_or_default();
        let Some(mut drift) = self.compare(Unit::Key(path.clone()), value, current, &records) else {
            return Ok(());
        };
        if drift.is_conflict() && matches!(key.want, Want::Imposed(_)) {
            drift = Drift::Imposed { edited: drift == Drift::Edited };
        }
        // A new key goes after its neighbour in the template, so that the file reads in that order.
        let after = match previous {
            Some(previous) if previous.path.parent() == path.parent() => previous.path.last().cloned(),
            _ => None,
        };
        // A table of the user's may hold secrets.
        let is_private = drift.is_conflict() && value.is_object();
        self.report(drift, path, if is_private { None } else { current }, Some(value));
        self.set(path, value, after);
        Ok(())
    }

    /// A table is changed key by key, so that it keeps its layout and its comments.
    fn set(&mut self, path: &KeyPath, value: &Value, after: Option<String>) {
        let current = self.get(path);
        let (Value::Object(wanted), None | Some(Value::Object(_))) = (value, current) else {
            return self.edit(path, Action::Set { value: value.clone(), after });
        };
        let mut previous = None;
        for (key, value) in wanted {
            if current.and_then(|table| table.get(key)) != Some(value) {
                self.set(&path.child(key), value, previous);
            }
            previous = Some(key.clone());
        }
        for key in current.and_then(Value::as_object).into_iter().flat_map(Map::keys) {
            if !wanted.contains_key(key) {
                self.edit(&path.child(key), Action::Remove);
            }
        }
    }

    fn want_entry(&mut self, path: &KeyPath, entry: &Value) -> Refusal {
        if self.get(path).is_some_and(|list| !list.is_array()) {
            return Err(format!("`{path}` is not a list"));
        }
        self.require_tables_above(path)?;

        let hash = Hash::of_value(entry);
        let current = self.find_entry(path, hash);
        let records = self.unclaimed.remove(&(Unit::Entry(path.clone()), Some(hash))).unwrap_or_default();
        let Some(mut drift) = self.compare(Unit::Entry(path.clone()), entry, current, &records) else {
            return Ok(());
        };
        if !records.is_empty()
            && let Some(edited) = self.find_edited_entry(path, entry)
        {
            drift = Drift::Edited;
            self.report(drift, path, Some(edited), None);
            self.edit(path, Action::RemoveEntry(edited.clone()));
        }
        self.report(drift, path, None, Some(entry));
        self.edit(path, Action::Append(entry.clone()));
        Ok(())
    }

    fn retire(&mut self, path: &KeyPath) {
        if let Some(old) = self.get(path)
            && !old.is_object()
        {
            self.unclaimed.remove(&(Unit::Key(path.clone()), None));
            self.report(Drift::Retired, path, Some(old), None);
            self.edit(path, Action::Remove);
        }
    }

    fn require_tables_above(&self, path: &KeyPath) -> Refusal {
        for length in 1..path.len() {
            if self.get(&path[..length]).is_some_and(|value| !value.is_object()) {
                let rest: KeyPath = path[length..].iter().collect();
                return Err(format!("`{}` is not a table, so it cannot hold `{rest}`", path.prefix(length)));
            }
        }
        Ok(())
    }

    /// Makes the new record of a unit that is wanted, and says how the file differs from it.
    fn compare(
        &mut self,
        unit: Unit,
        wanted: &Value,
        current: Option<&Value>,
        records: &[&Record],
    ) -> Option<Drift> {
        let hash = Hash::of_value(wanted);
        let drift = judge(hash, current.map(Hash::of_value), records);
        let never_written = records.iter().all(|record| record.found && record.hash == hash);
        let found = drift.is_none() && never_written && !is_guard_entry(wanted);
        self.replaces_found |= drift == Some(Drift::Stale) && records.iter().any(|record| record.found);
        self.new_records.push(Record { found, ..Record::new(unit, hash) });
        drift
    }

    /// Takes out what Rolecast wrote and no longer wants.
    fn release_the_rest(&mut self) {
        for ((unit, entry_hash), records) in std::mem::take(&mut self.unclaimed) {
            let (Unit::Key(path) | Unit::Entry(path)) = &unit else { continue };
            let current = match entry_hash {
                Some(hash) => self.find_entry(path, hash),
                None => self.get(path),
            };
            let Some(current) = current else { continue };
            if records.iter().all(|record| record.found) && !is_guard_entry(current) {
                continue;
            }
            let drift = judge_unwanted(Hash::of_value(current), &records);
            if drift != Drift::Orphaned {
                // The value is the user's now, and may be a secret, so only the key is named.
                self.report(drift, path, None, None);
                continue;
            }
            self.report(drift, path, Some(current), None);
            match unit {
                Unit::Entry(_) => self.edit(path, Action::RemoveEntry(current.clone())),
                _ => self.edit(path, Action::Remove),
            }
        }
    }

    fn find_entry(&mut self, path: &KeyPath, hash: Hash) -> Option<&'a Value> {
        if !self.lists.contains_key(path) {
            let mut by_hash = HashMap::new();
            for entry in self.get(path)?.as_array()? {
                by_hash.insert(Hash::of_value(entry), entry);
            }
            self.lists.insert(path.clone(), by_hash);
        }
        self.lists[path].get(&hash).copied()
    }

    /// An entry has no name. So an edit of one can only be told by this: Rolecast's entry is gone, and
    /// one that it never wrote is nearly the same.
    fn find_edited_entry(&self, path: &KeyPath, written: &Value) -> Option<&'a Value> {
        // A list of texts can be very long, and a text that differs is simply another entry.
        if !written.is_object() {
            return None;
        }
        let written = written.to_string();
        let mut best_likeness = MIN_LIKENESS;
        let mut best = None;
        for entry in self.get(path)?.as_array()? {
            if !entry.is_object() || self.written.contains(&Hash::of_value(entry)) {
                continue;
            }
            let likeness = strsim::normalized_levenshtein(&entry.to_string(), &written);
            if likeness >= best_likeness {
                best_likeness = likeness;
                best = Some(entry);
            }
        }
        best
    }

    fn report(&mut self, drift: Drift, path: &KeyPath, old: Option<&Value>, new: Option<&Value>) {
        let change = KeyChange { path: path.clone(), old: old.cloned(), new: new.cloned() };
        self.changes.entry(drift).or_default().push(change);
    }

    fn edit(&mut self, path: &KeyPath, action: Action) {
        self.edits.push(Edit { path: path.clone(), action });
    }
}
