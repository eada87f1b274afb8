//! Keys and list entries in a settings file of the user's.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::{Map, Value};

use super::lock::{Hash, Record, Unit};
use super::recognise::is_guard_entry;
use super::{Draft, Drift, Finding, KeyChange, Part, judge, judge_unwanted};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::format::splice::{self, Action, Edit};
use crate::format::{Format, document, quote};
use crate::render::output::{Key, Keys, Want};

pub(super) fn plan(draft: &mut Draft<'_>, wanted: &Keys) -> Result<()> {
    let (path, text) = (draft.path, draft.text()?);
    let format = Format::of(path.as_str());
    let malformed = |problem: document::Malformed| match text.lines().any(|line| line.starts_with("<<<<<<< "))
    {
        true => problem
            .in_file(path)
            .help("resolve git's conflict in this file; either side will do for Rolecast's keys"),
        false => problem.in_file(path).help("mend the file; Rolecast changes only a file that it can read"),
    };
    let actual = document::parse(format, &text).map_err(malformed)?.keys;
    let mut comparison = Comparison::new(&actual, draft.records);
    let mut previous = None;
    for key in &wanted.keys {
        comparison
            .want(key, previous.replace(key))
            .map_err(|problem| Diagnostic::error(Code::BadSettings, format!("{path}: {problem}")))?;
    }
    comparison.release_the_rest();

    let Comparison { edits, changes, new_records, replaces_found, .. } = comparison;
    draft.in_doubt |= replaces_found;
    let edited =
        if edits.is_empty() { None } else { Some(splice::keys(format, &text, &edits).map_err(malformed)?) };
    let result = edited.as_deref().unwrap_or(&text).trim_start_matches('\u{feff}');
    if wanted.strict_json
        && !new_records.is_empty()
        && serde_json::from_str::<serde::de::IgnoredAny>(result).is_err()
    {
        let warning = Diagnostic::warning(
            Code::NotLoaded,
            format!("{path} has comments or trailing commas, so its host ignores the whole file"),
        );
        draft.warnings.push(warning.help("make it plain JSON"));
    }
    if let Some(edited) = edited {
        let blank = splice::is_blank(&edited);
        draft.set_text(edited, blank);
    }
    draft.new_records.extend(new_records);
    draft.findings.extend(changes.into_iter().map(|(drift, keys)| Finding { drift, part: Part::Keys(keys) }));
    Ok(())
}

struct Comparison<'a> {
    actual: &'a Map<String, Value>,
    /// The records that no wanted key has claimed yet. An entry is known by its hash as well.
    records: BTreeMap<(Unit, Option<Hash>), Vec<&'a Record>>,
    /// Each list's entries by hash, since a list may hold one for every role.
    lists: HashMap<Vec<String>, HashMap<Hash, &'a Value>>,
    /// The hashes of all that was last written to the file.
    written: HashSet<Hash>,
    edits: Vec<Edit>,
    changes: BTreeMap<Drift, Vec<KeyChange>>,
    new_records: Vec<Record>,
    /// A value that the user had first is about to be replaced.
    replaces_found: bool,
}

impl<'a> Comparison<'a> {
    fn new(actual: &'a Map<String, Value>, all: &'a [Record]) -> Self {
        let mut records = BTreeMap::<_, Vec<_>>::new();
        for record in all.iter().filter(|record| matches!(record.unit, Unit::Key(_) | Unit::Entry(_))) {
            let identity = matches!(record.unit, Unit::Entry(_)).then_some(record.hash);
            records.entry((record.unit.clone(), identity)).or_default().push(record);
        }
        Comparison {
            actual,
            records,
            lists: HashMap::new(),
            written: all.iter().map(|record| record.hash).collect(),
            edits: Vec::new(),
            changes: BTreeMap::new(),
            new_records: Vec::new(),
            replaces_found: false,
        }
    }

    fn want(&mut self, key: &Key, previous: Option<&Key>) -> std::result::Result<(), String> {
        let path = &key.path;
        let (parent, current) = (&path[..path.len() - 1], document::get(self.actual, path));
        let (value, unit, identity, current, action) = match &key.want {
            Want::Amendment(_) if !document::get(self.actual, parent).is_some_and(Value::is_object) => {
                return Ok(());
            }
            Want::Refused if current.is_none() => return Ok(()),
            Want::Refused => {
                return Err(format!(
                    "`{}` is set, and the host would let it override what was asked for",
                    quote::dotted(path)
                ));
            }
            Want::Absent => {
                if let Some(old) = current.filter(|old| !old.is_object()) {
                    self.records.remove(&(Unit::Key(path.clone()), None));
                    self.change(Drift::Retired, path, Some(old), None, Some(Action::Remove));
                }
                return Ok(());
            }
            Want::Value(_) | Want::Imposed(_) | Want::Amendment(_)
                if current.is_some_and(Value::is_object) =>
            {
                return Err(format!("`{}` is a table, where a single value belongs", quote::dotted(path)));
            }
            Want::Value(value) | Want::Imposed(value) | Want::Amendment(value) => {
                let after = previous
                    .and_then(|previous| previous.path.split_last())
                    .filter(|(_, own)| *own == parent);
                let action = Action::Set { value: value.clone(), after: after.map(|(name, _)| name.clone()) };
                (value, Unit::Key(path.clone()), None, current, action)
            }
            Want::Entry(_) if current.is_some_and(|list| !list.is_array()) => {
                return Err(format!("`{}` is not a list", quote::dotted(path)));
            }
            Want::Entry(value) => {
                let hash = Hash::of_value(value);
                (
                    value,
                    Unit::Entry(path.clone()),
                    Some(hash),
                    self.entry(path, hash),
                    Action::Append(value.clone()),
                )
            }
        };
        if let Some(end) = (1..path.len()).find(|&end| {
            document::get(self.actual, &path[..end]).is_some_and(|on_the_way| !on_the_way.is_object())
        }) {
            return Err(format!(
                "`{}` is not a table, so it cannot hold `{}`",
                quote::dotted(&path[..end]),
                quote::dotted(&path[end..])
            ));
        }
        let (hash, records) =
            (Hash::of_value(value), self.records.remove(&(unit.clone(), identity)).unwrap_or_default());
        let drift = judge(hash, current.map(Hash::of_value), &records);
        let found = drift.is_none()
            && !is_guard_entry(value)
            && records.iter().all(|record| record.found && record.hash == hash);
        self.replaces_found |= drift == Some(Drift::Stale) && records.iter().any(|record| record.found);
        self.new_records.push(Record { found, ..Record::new(unit, hash) });
        if let Some(edited) = identity
            .filter(|_| current.is_none() && !records.is_empty())
            .and_then(|_| self.edited_entry(path, value))
        {
            self.change(Drift::Edited, path, Some(edited), None, Some(Action::RemoveEntry(edited.clone())));
            self.change(Drift::Edited, path, None, Some(value), Some(action));
        } else if let Some(drift) = drift {
            let asked = drift.is_conflict() && matches!(key.want, Want::Imposed(_));
            let drift = if asked { Drift::Imposed { edited: drift == Drift::Edited } } else { drift };
            self.change(drift, path, current, Some(value), Some(action));
        }
        Ok(())
    }

    fn release_the_rest(&mut self) {
        for ((unit, identity), records) in std::mem::take(&mut self.records) {
            let (Unit::Key(path) | Unit::Entry(path)) = &unit else { continue };
            let current = identity.map_or(document::get(self.actual, path), |hash| self.entry(path, hash));
            let Some(current) = current else { continue };
            if records.iter().all(|record| record.found) && !is_guard_entry(current) {
                continue;
            }
            match judge_unwanted(Hash::of_value(current), &records) {
                Drift::Orphaned => {
                    let action = if identity.is_some() {
                        Action::RemoveEntry(current.clone())
                    } else {
                        Action::Remove
                    };
                    self.change(Drift::Orphaned, path, Some(current), None, Some(action));
                }
                // The value is the user's now, and so not ours to show.
                drift => self.change(drift, path, None, None, None),
            }
        }
    }

    /// An entry has no name, so an edit of one shows as a stranger that is nearly the same.
    fn edited_entry(&self, path: &[String], ours: &Value) -> Option<&'a Value> {
        const NEARLY: f64 = 0.85;
        let entries = self
            .lists
            .get(path)?
            .iter()
            .filter(|(hash, entry)| entry.is_object() && !self.written.contains(hash));
        let likeness = |entry: &Value| strsim::normalized_levenshtein(&entry.to_string(), &ours.to_string());
        let scored = entries
            .map(|(hash, &entry)| (likeness(entry), hash, entry))
            .filter(|&(likeness, ..)| likeness >= NEARLY);
        scored
            .max_by(|one, other| one.0.total_cmp(&other.0).then(one.1.cmp(other.1)))
            .map(|(.., entry)| entry)
    }

    fn entry(&mut self, path: &[String], hash: Hash) -> Option<&'a Value> {
        let entries = || document::get(self.actual, path).and_then(Value::as_array).into_iter().flatten();
        let list = self
            .lists
            .entry(path.to_vec())
            .or_insert_with(|| entries().map(|entry| (Hash::of_value(entry), entry)).collect());
        list.get(&hash).copied()
    }

    fn change(
        &mut self,
        drift: Drift,
        path: &[String],
        old: Option<&Value>,
        new: Option<&Value>,
        action: Option<Action>,
    ) {
        self.changes.entry(drift).or_default().push(KeyChange {
            path: path.to_vec(),
            old: old.cloned(),
            new: new.cloned(),
        });
        self.edits.extend(action.map(|action| Edit { path: path.iter().cloned().collect(), action }));
    }
}
