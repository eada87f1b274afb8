//! The way back from an installation.
//!
//! Copying a backup over a file would lose what was changed since. So each file that `install`
//! touches is remembered as it was without Rolecast and as Rolecast left it, and undoing reverses
//! that one difference in whatever the file has become.

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::lock::{Hash, Record, Unit};
use super::{Drift, Finding, KeyChange, Part, Step};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::inputs::File;
use crate::base::path::RelPath;
use crate::base::text;
use crate::format::splice::block::Markers;
use crate::format::splice::{self, Action, Edit};
use crate::format::{Format, document};

/// What an installation did to one file. This is stored, so its shape is a contract.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UndoRecord {
    /// The file without Rolecast; `None` if there was none.
    before: Option<Content>,
    executable: bool,
    after: Written,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Content {
    Text(String),
    Bytes(Vec<u8>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Written {
    /// The hash of a whole file.
    File(String),
    /// The whole text of a file with a block.
    Block(String),
    /// The whole text of a file with keys.
    Keys(String),
}

impl UndoRecord {
    pub fn of_new_file(hash: Hash) -> UndoRecord {
        UndoRecord { before: None, executable: false, after: Written::File(hash.to_string()) }
    }

    pub fn is_whole_file(&self) -> bool {
        matches!(self.after, Written::File(_))
    }

    pub fn before(&self) -> Option<&[u8]> {
        self.before.as_ref().map(|content| match content {
            Content::Text(text) => text.as_bytes(),
            Content::Bytes(bytes) => bytes,
        })
    }

    fn before_text(&self) -> &str {
        self.before().and_then(|bytes| str::from_utf8(bytes).ok()).unwrap_or_default()
    }

    fn left(&self, file: &File) -> bool {
        match &self.after {
            Written::File(hash) => Hash::of(&file.bytes).to_string() == *hash,
            Written::Block(text) | Written::Keys(text) => text.as_bytes() == file.bytes,
        }
    }

    /// The file as it was, in the place of `current`. A link of the user's is never removed.
    fn restored(&self, current: &File) -> Option<File> {
        let emptied = match &self.after {
            Written::File(_) => current.bytes.as_slice(),
            Written::Keys(text) if text.starts_with('{') => b"{}\n",
            _ => b"",
        };
        let bytes = self.before().or(current.linked.then_some(emptied))?.to_vec();
        Some(File {
            bytes,
            executable: self.executable,
            linked: current.linked,
            read_only: current.read_only,
        })
    }
}

/// Whether an installation has made a unit what it is: the unit, and the hash of what it holds.
type IsOurs<'a> = &'a dyn Fn(&Unit, Hash) -> bool;

/// The records that a lock would have for a file, by what was done to it.
pub fn records(path: &RelPath, touches: &[UndoRecord]) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    for touch in touches {
        match &touch.after {
            Written::File(hash) => records.push(Record::new(Unit::File, hash.parse()?)),
            Written::Block(text) => {
                let body = Markers::of(path.as_str()).body(text).ok().flatten();
                records.extend(body.map(|body| Record::new(Unit::Block, Hash::of(body.as_bytes()))));
            }
            Written::Keys(text) => {
                let (before, after) = (parse(path, touch.before_text())?, parse(path, text)?);
                let mut reversal = Reversal::new(path, &|_, _| false);
                reversal.compare(&[], &before, &after, &after);
                for (change, edit) in reversal.undone.into_iter().zip(reversal.edits) {
                    let is_entry = matches!(edit.action, Action::RemoveEntry(_));
                    let unit = if is_entry { Unit::Entry(change.path) } else { Unit::Key(change.path) };
                    records.extend(change.old.map(|value| Record::new(unit, Hash::of_value(&value))));
                }
            }
        }
    }
    Ok(records)
}

/// Of the touches that a file has under several names, those that matter for it as it is now.
pub fn latest(touches: &[UndoRecord], current: Option<&File>) -> Vec<UndoRecord> {
    if let Some(exact) = touches.iter().rfind(|touch| current.is_some_and(|file| touch.left(file))) {
        return vec![exact.clone()];
    }
    let mut distinct = Vec::new();
    for touch in touches {
        if !distinct.contains(touch) {
            distinct.push(touch.clone());
        }
    }
    distinct
}

/// Makes a step of `install` give back what it no longer wants, and returns what to remember of it.
/// `known` are the file's records before the step, and `owned` those after it.
pub fn remember(
    step: &mut Step,
    earlier: &[UndoRecord],
    known: &[Record],
    owned: &[Record],
) -> Result<Option<UndoRecord>> {
    let original = if earlier.is_empty() {
        without_units(&step.path, known, step.before.clone())?.0
    } else {
        let is_ours =
            |unit: &Unit, hash| owned.iter().any(|record| record.unit == *unit) || has(known, unit, hash);
        reverse(&step.path, earlier, step.before.as_ref(), &is_ours)?.0
    };
    // A copy is needless where the record holds what was there, or shows that nothing was.
    step.in_doubt &= earlier.is_empty() && original != step.before;
    if owned.is_empty() && !earlier.is_empty() {
        step.after = original;
        for finding in step.findings.iter_mut().filter(|finding| finding.drift == Drift::Spared) {
            finding.drift = Drift::Orphaned;
        }
        return Ok(None);
    }
    if owned.is_empty() && !known.is_empty() {
        return Ok(None);
    }
    if let Some(original) = &original {
        give_back_keys(step, original)?;
    }
    let Some(after) = &step.after else { return Ok(None) };
    let text = || text::decode(step.path.as_str(), after.bytes.clone());
    let after = match step.findings.last().map(|finding| &finding.part) {
        Some(Part::Keys(_)) => Written::Keys(text()?),
        Some(Part::Block { .. }) => Written::Block(text()?),
        _ => Written::File(Hash::of(&after.bytes).to_string()),
    };
    let executable = original.as_ref().is_some_and(|file| file.executable);
    let content = |file: File| {
        String::from_utf8(file.bytes).map_or_else(|error| Content::Bytes(error.into_bytes()), Content::Text)
    };
    Ok(Some(UndoRecord { before: original.map(content), executable, after }))
}

/// A key that goes gets the value that it had before Rolecast set it.
fn give_back_keys(step: &mut Step, original: &File) -> Result<()> {
    let (path, mut edits) = (&step.path, Vec::new());
    for finding in step.findings.iter_mut().filter(|finding| finding.drift == Drift::Orphaned) {
        let Part::Keys(keys) = &mut finding.part else { continue };
        let earlier = parse(path, &text::decode(path.as_str(), original.bytes.clone())?)?;
        for key in keys {
            key.new = key
                .path
                .iter()
                .try_fold(&earlier, |value, key| value.get(key))
                .filter(|value| !value.is_array())
                .cloned();
            edits.extend(key.new.clone().map(|value| Edit {
                path: key.path.iter().cloned().collect(),
                action: Action::Set { value, after: None },
            }));
        }
    }
    if !edits.is_empty() {
        let after = step.after.get_or_insert_default();
        after.bytes = edit(path, &text::decode(path.as_str(), after.bytes.clone())?, &edits)?.into_bytes();
    }
    Ok(())
}

fn has(records: &[Record], unit: &Unit, hash: Hash) -> bool {
    records.iter().any(|record| record.unit == *unit && record.hash == hash)
}

/// The file less the units that `records` show to be Rolecast's.
fn without_units(
    path: &RelPath,
    records: &[Record],
    file: Option<File>,
) -> Result<(Option<File>, Vec<Finding>)> {
    match super::plan_path(path, None, records, file.clone())?.step {
        Some(step) => Ok((step.after, step.findings)),
        None => Ok((file, Vec::new())),
    }
}

/// The step of `uninstall` for one file, if there is anything to do or to tell.
pub fn step(
    path: &RelPath,
    touches: &[UndoRecord],
    known: &[Record],
    current: Option<File>,
) -> Result<Option<Step>> {
    let (after, mut findings) =
        reverse(path, touches, current.as_ref(), &|unit, hash| has(known, unit, hash))?;

    // A home that is synced with another machine can have keys in its lock that were never set here.
    let touched = records(path, touches)?;
    let mut untouched = known.to_vec();
    untouched.retain(|record| match &record.unit {
        Unit::Key(_) => !touched.iter().any(|own| own.unit == record.unit),
        Unit::Entry(_) => !has(&touched, &record.unit, record.hash),
        Unit::File | Unit::Block => false,
    });
    for touch in touches.iter().filter(|touch| matches!(touch.after, Written::Keys(_))) {
        let before = parse(path, touch.before_text())?;
        untouched.retain(|record| !holds(&before, record));
    }
    let (after, more) = without_units(path, &untouched, after)?;
    findings.extend(more);

    let shared = !touches.iter().all(UndoRecord::is_whole_file);
    let step = Step { path: path.clone(), before: current, after, shared, in_doubt: false, findings };
    Ok(if step.changes_file() || !step.findings.is_empty() { Some(step) } else { None })
}

/// Whether a settings file has the very key or entry of a record.
fn holds(document: &Value, record: &Record) -> bool {
    let (Unit::Key(path) | Unit::Entry(path)) = &record.unit else { return false };
    let Some(value) = path.iter().try_fold(document, |value, key| value.get(key)) else { return false };
    let mut candidates = value.as_array().into_iter().flatten().chain([value]);
    candidates.any(|value| Hash::of_value(value) == record.hash)
}

/// The file without Rolecast. What the user edited stays, unless `is_ours` claims it. There are
/// several touches only after a run that was cut short, and any of them may have reached the disk.
fn reverse(
    path: &RelPath,
    touches: &[UndoRecord],
    current: Option<&File>,
    is_ours: IsOurs<'_>,
) -> Result<(Option<File>, Vec<Finding>)> {
    let (mut file, mut findings) = (current.cloned(), Vec::new());
    let exact = touches.iter().rfind(|touch| current.is_some_and(|file| touch.left(file)));
    for touch in exact.map_or(touches, std::slice::from_ref).iter().rev() {
        let Some(now) = file.clone().filter(|now| touch.before() != Some(&now.bytes)) else {
            // The user deleted our file, and theirs was there before it.
            if file.is_none() && touch.is_whole_file() {
                file = touch.restored(&File::default());
            }
            continue;
        };
        let text = || text::decode(path.as_str(), now.bytes.clone());
        let rest = match &touch.after {
            Written::File(_) => {
                let ours = (touch.left(&now) || is_ours(&Unit::File, Hash::of(&now.bytes)))
                    && (touch.before.is_some() || !now.linked);
                findings.push(Finding {
                    drift: if ours { Drift::Orphaned } else { Drift::Released },
                    part: Part::File,
                });
                file = if ours { touch.restored(&now) } else { file };
                continue;
            }
            Written::Block(after) => {
                block(path, touch.before_text(), after, &text()?, is_ours, &mut findings)?
            }
            Written::Keys(after) => keys(path, touch.before_text(), after, &text()?, is_ours, &mut findings)?,
        };
        let nothing_else = touch.left(&now) || touch.before.is_none() && splice::is_blank(&rest);
        file =
            if nothing_else { touch.restored(&now) } else { Some(File { bytes: rest.into_bytes(), ..now }) };
    }
    Ok((file, findings))
}

fn block(
    path: &RelPath,
    before: &str,
    after: &str,
    now: &str,
    is_ours: IsOurs<'_>,
    findings: &mut Vec<Finding>,
) -> Result<String> {
    let markers = Markers::of(path.as_str());
    let refuse = |broken| super::block::refuse(path, broken);
    let body = |text: &str| markers.body(text).map_err(refuse);
    let (earlier, Some(old)) = (body(before)?, body(now)?) else { return Ok(now.to_owned()) };
    let ours = body(after)?.as_ref() == Some(&old) || is_ours(&Unit::Block, Hash::of(old.as_bytes()));
    let drift = if ours { Drift::Orphaned } else { Drift::Released };
    findings.push(Finding { drift, part: Part::Block { old, new: earlier.clone().unwrap_or_default() } });
    let rest = match earlier {
        _ if !ours => Ok(now.to_owned()),
        Some(earlier) => markers.put(now, &earlier, None),
        None => markers.remove(now),
    };
    Ok(rest.map_err(refuse)?)
}

fn parse(path: &RelPath, text: &str) -> std::result::Result<Value, Diagnostic> {
    let document = document::parse(Format::of(path.as_str()), text);
    document.map(|document| document.keys.into()).map_err(|malformed| malformed.in_file(path))
}

fn edit(path: &RelPath, text: &str, edits: &[Edit]) -> std::result::Result<String, Diagnostic> {
    splice::keys(Format::of(path.as_str()), text, edits).map_err(|malformed| malformed.in_file(path))
}

fn keys(
    path: &RelPath,
    before: &str,
    after: &str,
    now: &str,
    is_ours: IsOurs<'_>,
    findings: &mut Vec<Finding>,
) -> Result<String> {
    let mut reversal = Reversal::new(path, is_ours);
    reversal.compare(&[], &parse(path, before)?, &parse(path, after)?, &parse(path, now)?);
    let Reversal { edits, undone, kept, .. } = reversal;
    let groups =
        [(Drift::Orphaned, undone), (Drift::Released, kept)].into_iter().filter(|(_, keys)| !keys.is_empty());
    findings.extend(groups.map(|(drift, keys)| Finding { drift, part: Part::Keys(keys) }));
    let by_keys = if edits.is_empty() { now.to_owned() } else { edit(path, now, &edits)? };
    // A merge by lines also puts comments and order back. It is taken where it means the same.
    let by_lines = similar::TextMerge::from_lines(after, now, before);
    let by_lines = (!by_lines.is_conflicted()).then(|| by_lines.to_string());
    let meaning = |text: &str| parse(path, text).ok().map(splice::pruned);
    Ok(by_lines.filter(|text| meaning(text) == meaning(&by_keys)).unwrap_or(by_keys))
}

struct Reversal<'a> {
    is_ours: IsOurs<'a>,
    has_entries: bool,
    edits: Vec<Edit>,
    undone: Vec<KeyChange>,
    kept: Vec<KeyChange>,
}

impl<'a> Reversal<'a> {
    fn new(path: &RelPath, is_ours: IsOurs<'a>) -> Reversal<'a> {
        let has_entries = Format::of(path.as_str()) != Format::Toml;
        Reversal { is_ours, has_entries, edits: Vec::new(), undone: Vec::new(), kept: Vec::new() }
    }

    /// Null stands for a key that is not there.
    fn compare(&mut self, path: &[String], before: &Value, after: &Value, now: &Value) {
        let all =
            |is: fn(&Value) -> bool| [before, after, now].iter().all(|value| is(value) || value.is_null());
        if before == after || now == before {
        } else if all(Value::is_object) {
            let names: IndexSet<_> =
                [after, before].into_iter().filter_map(Value::as_object).flat_map(|map| map.keys()).collect();
            for name in names {
                self.compare(
                    &[path, std::slice::from_ref(name)].concat(),
                    &before[name],
                    &after[name],
                    &now[name],
                );
            }
        } else if all(Value::is_array) && self.has_entries {
            let has = |list: &Value, entry| list.as_array().is_some_and(|list| list.contains(entry));
            for entry in
                after.as_array().into_iter().flatten().filter(|entry| !has(before, entry) && has(now, entry))
            {
                self.undo(path, entry, &Value::Null, Action::RemoveEntry(entry.clone()));
            }
        } else if now == after || (self.is_ours)(&Unit::Key(path.to_vec()), Hash::of_value(now)) {
            let action = if before.is_null() {
                Action::Remove
            } else {
                Action::Set { value: before.clone(), after: None }
            };
            self.undo(path, now, before, action);
        } else {
            self.kept.push(KeyChange { path: path.to_vec(), old: None, new: None });
        }
    }

    fn undo(&mut self, path: &[String], old: &Value, new: &Value, action: Action) {
        let given = |value: &Value| Some(value.clone()).filter(|value| !value.is_null());
        self.undone.push(KeyChange { path: path.to_vec(), old: given(old), new: given(new) });
        self.edits.push(Edit { path: path.iter().cloned().collect(), action });
    }
}
