//! The plan for one file while it is being made, and the three-way comparison that all its kinds of
//! unit go by.

use super::lock::{Hash, Record, Unit};
use super::{Drift, Finding, Part, Step, block, file, keys};
use crate::base::diagnostic::{Diagnostics, Result};
use crate::base::inputs::File;
use crate::base::path::RelPath;
use crate::base::text;
use crate::format::splice;
use crate::render::output::{Keys, Output};

/// One file on its way from what it is to what it should be.
pub(super) struct Draft<'a> {
    pub path: &'a RelPath,
    /// What was last written to it.
    pub records: &'a [Record],
    pub change: Change,
    before: Option<File>,
    pub in_doubt: bool,
    pub findings: Vec<Finding>,
    pub new_records: Vec<Record>,
    pub warnings: Diagnostics,
}

/// What the draft has made of the file so far.
pub(super) enum Change {
    None,
    Write(File),
    Delete,
}

#[derive(Default)]
pub(super) struct FilePlan {
    /// Boxed, since most files have none.
    pub step: Option<Box<Step>>,
    pub records: Vec<Record>,
    pub warnings: Diagnostics,
}

pub(super) fn plan_path(
    path: &RelPath,
    wanted: Option<&Output>,
    records: &[Record],
    before: Option<File>,
) -> Result<FilePlan> {
    let mut draft = Draft {
        path,
        records,
        change: Change::None,
        before,
        in_doubt: records.iter().any(|record| record.recognised),
        findings: Vec::new(),
        new_records: Vec::new(),
        warnings: Diagnostics::default(),
    };
    // A path can change kind, as from a whole file to a block. What it no longer is goes first.
    let had_file = records.iter().any(|record| record.unit == Unit::File);
    if had_file && !matches!(wanted, Some(Output::File(_))) {
        file::release(&mut draft);
    }
    let had_block = records.iter().any(|record| record.unit == Unit::Block);
    if had_block && !matches!(wanted, Some(Output::Block(_))) {
        block::release(&mut draft)?;
    }
    let had_keys = records.iter().any(|record| matches!(record.unit, Unit::Key(_) | Unit::Entry(_)));
    if had_keys && !matches!(wanted, Some(Output::Keys(_))) {
        keys::plan(&mut draft, &Keys::default())?;
    }
    match wanted {
        Some(Output::File(wanted)) => file::plan(&mut draft, wanted),
        Some(Output::Block(wanted)) => block::plan(&mut draft, wanted)?,
        Some(Output::Keys(wanted)) => keys::plan(&mut draft, wanted)?,
        None => {}
    }
    Ok(draft.finish())
}

impl Draft<'_> {
    fn finish(mut self) -> FilePlan {
        // A shared file is deleted once nothing is left in it. If the user had it blank to begin with,
        // the lock has to say so, or it would go then too.
        let was_blank = |file: &File| str::from_utf8(&file.bytes).is_ok_and(splice::is_blank);
        let predates =
            self.predates() || self.records.is_empty() && self.before.as_ref().is_some_and(was_blank);
        for record in &mut self.new_records {
            record.predates |= predates && record.unit != Unit::File;
        }
        self.new_records.sort();
        let mut plan = FilePlan { step: None, records: self.new_records, warnings: self.warnings };
        if !self.findings.is_empty() {
            plan.step = Some(Box::new(Step {
                path: self.path.clone(),
                after: match self.change {
                    Change::None => self.before.clone(),
                    Change::Write(file) => Some(file),
                    Change::Delete => None,
                },
                before: self.before,
                shared: self.findings.iter().any(|finding| !matches!(finding.part, Part::File)),
                in_doubt: self.in_doubt,
                findings: self.findings,
            }));
        }
        plan
    }

    /// Whether the lock says that the file was there before Rolecast.
    pub fn predates(&self) -> bool {
        self.before.is_some() && self.records.iter().any(|record| record.predates)
    }

    pub fn current(&self) -> Option<&File> {
        match &self.change {
            Change::None => self.before.as_ref(),
            Change::Write(file) => Some(file),
            Change::Delete => None,
        }
    }

    /// A shared file's text; empty if there is no file.
    pub fn text(&self) -> Result<String> {
        match self.current() {
            Some(file) => text::decode(self.path.as_str(), file.bytes.clone()),
            None => Ok(String::new()),
        }
    }

    /// Gives a shared file new text.
    pub fn set_text(&mut self, text: String) {
        self.change =
            Change::Write(File { bytes: text.into_bytes(), ..self.current().cloned().unwrap_or_default() });
    }

    /// For a shared file in which nothing is left. It stays if the user made or linked it.
    pub fn delete_unless_users(&mut self) {
        let is_link = self.current().is_some_and(|file| file.linked);
        if !is_link && !self.predates() {
            self.change = Change::Delete;
        }
    }

    pub fn records_of(&self, unit: Unit) -> Vec<&Record> {
        self.records.iter().filter(|record| record.unit == unit).collect()
    }
}

/// The three-way comparison, for a unit that is wanted. `None` if all is well.
pub(super) fn judge(wanted: Hash, actual: Option<Hash>, records: &[&Record]) -> Option<Drift> {
    match actual {
        None => Some(Drift::Missing),
        Some(actual) if actual == wanted => None,
        Some(actual) if records.iter().any(|record| record.hash == actual) => Some(Drift::Stale),
        Some(_) if records.iter().any(|record| record.disputed) => Some(Drift::Merged),
        Some(_) if records.is_empty() => Some(Drift::Foreign),
        Some(_) => Some(Drift::Edited),
    }
}

/// The same, for a unit that is there and no longer wanted.
pub(super) fn judge_unwanted(actual: Hash, records: &[&Record]) -> Drift {
    if records.iter().any(|record| record.hash == actual) { Drift::Orphaned } else { Drift::Released }
}

/// An "edit" that is git's conflict markers is a merge, even if the lock was resolved by hand.
pub(super) fn or_merged(drift: Drift, content: &[u8]) -> Drift {
    let starts_a_line =
        |marker: &[u8]| content.split(|&byte| byte == b'\n').any(|line| line.starts_with(marker));
    if drift == Drift::Edited && starts_a_line(b"<<<<<<< ") && starts_a_line(b">>>>>>> ") {
        Drift::Merged
    } else {
        drift
    }
}
