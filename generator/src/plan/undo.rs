//! The way back from an installation.
//!
//! Copying a backup over a file would lose what was changed since. So each file that `install`
//! touches is remembered as it was without Rolecast and as Rolecast left it, and undoing reverses
//! that one difference in whatever the file has become.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::lock::{Hash, Record, Unit};
use super::reversal::{self, IsOurs, Versions};
use super::{Drift, Finding, Part, Step, draft};
use crate::base::diagnostic::Result;
use crate::base::inputs::File;
use crate::base::path::RelPath;
use crate::base::text;
use crate::format::splice::block::Markers;
use crate::format::splice::{self, Action, Edit};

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

    fn before(&self) -> Option<&[u8]> {
        match self.before.as_ref()? {
            Content::Text(text) => Some(text.as_bytes()),
            Content::Bytes(bytes) => Some(bytes),
        }
    }

    fn before_text(&self) -> &str {
        match &self.before {
            Some(Content::Text(text)) => text,
            _ => "",
        }
    }

    /// Whether `file` is just as the installation left it.
    fn is_result(&self, file: &File) -> bool {
        match &self.after {
            Written::File(hash) => Hash::of(&file.bytes).to_string() == *hash,
            Written::Block(text) | Written::Keys(text) => text.as_bytes() == file.bytes,
        }
    }

    /// The file as it was, in the place of `current`. `None` if there was none.
    fn restored(&self, current: &File) -> Option<File> {
        let bytes = match (self.before(), &self.after) {
            (Some(before), _) => before,
            (None, _) if !current.linked => return None,
            // A link of the user's is never removed, so the file behind it stays, as empty as can be.
            (None, Written::File(_)) => &current.bytes,
            (None, Written::Keys(text)) if text.starts_with('{') => b"{}\n",
            (None, _) => b"",
        };
        Some(File {
            bytes: bytes.to_vec(),
            executable: self.executable,
            linked: current.linked,
            read_only: current.read_only,
        })
    }

    /// The file without this installation. What the user edited stays, unless `is_ours` claims it.
    fn undo(
        &self,
        path: &RelPath,
        now: File,
        is_ours: IsOurs<'_>,
        findings: &mut Vec<Finding>,
    ) -> Result<Option<File>> {
        if self.before() == Some(&now.bytes) {
            return Ok(Some(now));
        }
        let (Written::Block(after) | Written::Keys(after)) = &self.after else {
            let is_untouched = self.is_result(&now) || is_ours(&Unit::File, Hash::of(&now.bytes));
            let user_linked_it = self.before.is_none() && now.linked;
            if !is_untouched || user_linked_it {
                findings.push(Finding { drift: Drift::Released, part: Part::File });
                return Ok(Some(now));
            }
            findings.push(Finding { drift: Drift::Orphaned, part: Part::File });
            return Ok(self.restored(&now));
        };

        let text = text::decode(path.as_str(), now.bytes.clone())?;
        let versions = Versions { path, before: self.before_text(), after, now: &text };
        let rest = match self.after {
            Written::Block(_) => versions.undo_block(is_ours, findings)?,
            _ => versions.undo_keys(is_ours, findings)?,
        };
        let user_added_nothing = self.is_result(&now) || self.before.is_none() && splice::is_blank(&rest);
        if user_added_nothing {
            return Ok(self.restored(&now));
        }
        Ok(Some(File { bytes: rest.into_bytes(), ..now }))
    }
}

/// The records that a lock would have for a file, by what was done to it.
pub fn records(path: &RelPath, undos: &[UndoRecord]) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    for undo in undos {
        match &undo.after {
            Written::File(hash) => records.push(Record::new(Unit::File, hash.parse()?)),
            Written::Block(text) => {
                if let Ok(Some(body)) = Markers::of(path.as_str()).body(text) {
                    records.push(Record::new(Unit::Block, Hash::of(body.as_bytes())));
                }
            }
            Written::Keys(after) => {
                records
                    .extend(Versions { path, before: undo.before_text(), after, now: after }.key_records()?);
            }
        }
    }
    Ok(records)
}

/// Of the undo records that a file has, those that matter for it as it is now. It has several if it
/// has several names, or after a run that was cut short, when any of them may have reached the disk.
pub fn relevant(undos: &[UndoRecord], current: Option<&File>) -> Vec<UndoRecord> {
    if let Some(file) = current
        && let Some(exact) = undos.iter().rfind(|undo| undo.is_result(file))
    {
        return vec![exact.clone()];
    }
    let mut distinct = Vec::new();
    for undo in undos {
        if !distinct.contains(undo) {
            distinct.push(undo.clone());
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
    let (original, _) = if earlier.is_empty() {
        without_units(&step.path, known, step.before.clone())?
    } else {
        let is_ours = |unit: &Unit, hash| {
            owned.iter().any(|record| record.unit == *unit)
                || known.iter().any(|record| record.is_of(unit, hash))
        };
        undo_all(&step.path, earlier, step.before.as_ref(), &is_ours)?
    };
    // A copy is needless where the record holds what was there, or shows that nothing was.
    step.in_doubt &= earlier.is_empty() && original != step.before;
    if owned.is_empty() && !earlier.is_empty() {
        step.after = original;
        for finding in &mut step.findings {
            if finding.drift == Drift::Spared {
                finding.drift = Drift::Orphaned;
            }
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
    let Some(original) = original else {
        return Ok(Some(UndoRecord { before: None, executable: false, after }));
    };
    let before = match String::from_utf8(original.bytes) {
        Ok(text) => Content::Text(text),
        Err(error) => Content::Bytes(error.into_bytes()),
    };
    Ok(Some(UndoRecord { before: Some(before), executable: original.executable, after }))
}

/// A key that goes gets the value that it had before Rolecast set it.
fn give_back_keys(step: &mut Step, original: &File) -> Result<()> {
    let path = &step.path;
    let mut edits = Vec::new();
    for finding in &mut step.findings {
        let (Drift::Orphaned, Part::Keys(keys)) = (finding.drift, &mut finding.part) else { continue };
        let earlier = reversal::parse(path, &text::decode(path.as_str(), original.bytes.clone())?)?;
        for key in keys {
            // A list only loses Rolecast's entry, and still has the user's.
            if let Some(value) = key.path.get(&earlier)
                && !value.is_array()
            {
                key.new = Some(value.clone());
                edits.push(Edit {
                    path: key.path.clone(),
                    action: Action::Set { value: value.clone(), after: None },
                });
            }
        }
    }
    if !edits.is_empty() {
        let after = step.after.get_or_insert_default();
        let text = text::decode(path.as_str(), after.bytes.clone())?;
        after.bytes = reversal::edit(path, &text, &edits)?.into_bytes();
    }
    Ok(())
}

/// The step of `uninstall` for one file, if there is anything to do or to tell.
pub fn step(
    path: &RelPath,
    undos: &[UndoRecord],
    known: &[Record],
    current: Option<File>,
) -> Result<Option<Step>> {
    let is_ours = |unit: &Unit, hash| known.iter().any(|record| record.is_of(unit, hash));
    let (after, mut findings) = undo_all(path, undos, current.as_ref(), &is_ours)?;
    let (after, more) = without_units(path, &keys_set_elsewhere(path, undos, known)?, after)?;
    findings.extend(more);

    let shared = !undos.iter().all(UndoRecord::is_whole_file);
    let step = Step { path: path.clone(), before: current, after, shared, in_doubt: false, findings };
    Ok(if step.changes_file() || !step.findings.is_empty() { Some(step) } else { None })
}

/// A home that is synced with another machine can have keys in its lock that no installation set here.
fn keys_set_elsewhere(path: &RelPath, undos: &[UndoRecord], known: &[Record]) -> Result<Vec<Record>> {
    let set_here = records(path, undos)?;
    let mut others = known.to_vec();
    others.retain(|record| match &record.unit {
        Unit::Key(_) => !set_here.iter().any(|here| here.unit == record.unit),
        Unit::Entry(_) => !set_here.iter().any(|here| here.is_of(&record.unit, record.hash)),
        Unit::File | Unit::Block => false,
    });
    for undo in undos {
        if matches!(undo.after, Written::Keys(_)) {
            let before = reversal::parse(path, undo.before_text())?;
            others.retain(|record| !holds(&before, record));
        }
    }
    Ok(others)
}

/// Whether a settings file has the very key or entry of a record.
fn holds(settings: &Value, record: &Record) -> bool {
    let (Unit::Key(path) | Unit::Entry(path)) = &record.unit else { return false };
    let Some(value) = path.get(settings) else { return false };
    let is_recorded = |value: &Value| Hash::of_value(value) == record.hash;
    is_recorded(value) || reversal::entries(value).iter().any(is_recorded)
}

/// The file less the units that `records` show to be Rolecast's.
fn without_units(
    path: &RelPath,
    records: &[Record],
    file: Option<File>,
) -> Result<(Option<File>, Vec<Finding>)> {
    match draft::plan_path(path, None, records, file.clone())?.step {
        Some(step) => Ok((step.after, step.findings)),
        None => Ok((file, Vec::new())),
    }
}

/// The file without Rolecast, by its undo records, the latest first.
fn undo_all(
    path: &RelPath,
    undos: &[UndoRecord],
    current: Option<&File>,
    is_ours: IsOurs<'_>,
) -> Result<(Option<File>, Vec<Finding>)> {
    let mut file = current.cloned();
    let mut findings = Vec::new();
    for undo in relevant(undos, current).iter().rev() {
        file = match file {
            Some(now) => undo.undo(path, now, is_ours, &mut findings)?,
            // The user deleted Rolecast's file, and may have had one of their own there before it.
            None if undo.is_whole_file() => undo.restored(&File::default()),
            None => None,
        };
    }
    Ok((file, findings))
}
