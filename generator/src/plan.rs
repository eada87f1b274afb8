//! Compares what should be on disk, what is there, and what was last written.
//!
//! `check` reports a plan, and `generate` and `install` apply it. A step always holds the bytes that
//! would replace the file, even where a conflict forbids that without `--force`.

mod block;
mod file;
mod keys;
pub mod undo;

use std::collections::BTreeSet;

use crate::diagnostic::{Diagnostics, Result};
use crate::lock::{Hash, Lock, Record, Unit};
use crate::output::{Desired, Output};
use crate::parallel;
use crate::path::RelPath;
use crate::source::File;

#[derive(Debug, Default)]
pub struct Plan {
    /// One for each file that is not as it should be, by path.
    pub steps: Vec<Step>,
    /// The lock once the plan is applied.
    pub lock: Lock,
    pub warnings: Diagnostics,
}

#[derive(Debug)]
pub struct Step {
    pub path: RelPath,
    pub before: Option<File>,
    /// `None` deletes the file.
    pub after: Option<File>,
    /// The file also holds the user's own text, which no run could make again.
    pub shared: bool,
    pub findings: Vec<Finding>,
}

#[derive(Debug)]
pub struct Finding {
    pub drift: Drift,
    pub part: Part,
}

/// What a finding is about, with as much as may be shown of it.
#[derive(Debug)]
pub enum Part {
    File,
    Block {
        old: String,
        new: String,
    },
    /// Only the keys concerned, since the rest of such a file may hold secrets.
    Keys(Vec<KeyChange>),
}

#[derive(Debug)]
pub struct KeyChange {
    pub path: Vec<String>,
    pub old: Option<serde_json::Value>,
    pub new: Option<serde_json::Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Drift {
    /// It is wanted and not there.
    Missing,
    /// It is as it was last written, and the policy has moved on.
    Stale,
    /// A git merge left it in a state that neither side wrote.
    Merged,
    /// A key of the user's that the host no longer takes beside ours.
    Retired,
    /// A value of the user's that they asked to have replaced. The install record holds it, unless
    /// it is an edit of ours.
    Imposed { edited: bool },
    /// It is no longer wanted, and untouched.
    Orphaned,
    /// It is no longer wanted but was edited, so it stays and becomes the user's.
    Released,
    /// It differs from what was last written.
    Edited,
    /// Something that Rolecast never wrote is in its place.
    Foreign,
    /// It is a symbolic link, which its host cannot use.
    Linked,
}

impl Drift {
    /// Whether it takes `--force` to go on.
    pub fn is_conflict(self) -> bool {
        matches!(self, Drift::Edited | Drift::Foreign | Drift::Linked)
    }

    /// Whether going on replaces something that Rolecast did not write.
    fn needs_copy(self) -> bool {
        self.is_conflict() || matches!(self, Drift::Merged | Drift::Retired | Drift::Imposed { edited: true })
    }
}

impl Step {
    /// A step for a new file that no lock will list.
    pub fn create(path: RelPath, bytes: Vec<u8>) -> Step {
        let findings = vec![Finding { drift: Drift::Missing, part: Part::File }];
        Step { path, before: None, after: Some(File { bytes, ..File::default() }), shared: false, findings }
    }

    pub fn has_conflict(&self) -> bool {
        self.findings.iter().any(|finding| finding.drift.is_conflict())
    }

    pub fn needs_copy(&self) -> bool {
        self.findings.iter().any(|finding| finding.drift.needs_copy())
    }

    pub fn changes_file(&self) -> bool {
        self.before != self.after
    }
}

impl Plan {
    pub fn has_conflict(&self) -> bool {
        self.steps.iter().any(Step::has_conflict)
    }
}

/// How a plan sees the disk.
pub type Read<'a> = &'a (dyn Fn(&RelPath) -> Result<Option<File>> + Sync);

/// The way from what `read` finds to `desired`, given what `lock` says was last written.
pub fn plan(desired: &Desired, lock: &Lock, revision: u32, read: Read<'_>) -> Result<Plan> {
    let paths: BTreeSet<&RelPath> = desired.keys().chain(lock.records.keys()).collect();
    let paths: Vec<_> = paths.into_iter().collect();
    let outcomes = parallel::map(&paths, |&path| {
        let resized = block::resized(desired.get(path), desired, read);
        let records = lock.records.get(path).map_or(&[][..], Vec::as_slice);
        plan_path(path, resized.as_ref().or(desired.get(path)), records, read(path)?)
    });
    let (mut plan, mut problems) = (Plan::default(), Diagnostics::default());
    for (path, outcome) in paths.into_iter().zip(outcomes) {
        let Some((step, records, warnings)) = problems.keep(outcome) else { continue };
        plan.steps.extend(step.map(|step| *step));
        plan.warnings.extend(warnings);
        if !records.is_empty() {
            plan.lock.records.insert(path.clone(), records);
        }
    }
    problems.stop_on_error()?;
    // An upgrade that changes no output should not show as drift.
    let unchanged = plan.steps.is_empty() && plan.lock.records == lock.records;
    plan.lock.revision = if unchanged && lock.revision > 0 { lock.revision } else { revision };
    Ok(plan)
}

/// One file on its way from what it is to what it should be.
struct Draft<'a> {
    path: &'a RelPath,
    /// What was last written to it.
    records: &'a [Record],
    /// The content so far, once something has changed it.
    changed: Option<Option<File>>,
    before: Option<File>,
    findings: Vec<Finding>,
    new_records: Vec<Record>,
    warnings: Diagnostics,
}

type Outcome = (Option<Box<Step>>, Vec<Record>, Diagnostics);

fn plan_path(
    path: &RelPath,
    wanted: Option<&Output>,
    records: &[Record],
    before: Option<File>,
) -> Result<Outcome> {
    let mut draft = Draft {
        path,
        records,
        changed: None,
        before,
        findings: Vec::new(),
        new_records: Vec::new(),
        warnings: Diagnostics::default(),
    };
    let owned = |is_kind: fn(&Unit) -> bool| records.iter().any(|record| is_kind(&record.unit));
    // A path can change kind, so what it no longer is goes first.
    if owned(|unit| *unit == Unit::File) && !matches!(wanted, Some(Output::File(_))) {
        file::release(&mut draft);
    }
    if owned(|unit| *unit == Unit::Block) && !matches!(wanted, Some(Output::Block(_))) {
        block::release(&mut draft)?;
    }
    if owned(|unit| matches!(unit, Unit::Key(_) | Unit::Entry(_))) && !matches!(wanted, Some(Output::Keys(_)))
    {
        keys::plan(&mut draft, &Default::default())?;
    }
    match wanted {
        Some(Output::File(wanted)) => file::plan(&mut draft, wanted),
        Some(Output::Block(wanted)) => block::plan(&mut draft, wanted)?,
        Some(Output::Keys(wanted)) => keys::plan(&mut draft, wanted)?,
        None => {}
    }
    let Draft { changed, before, findings, mut new_records, warnings, .. } = draft;
    new_records.sort();
    let step = (!findings.is_empty()).then(|| {
        let shared = findings.iter().any(|finding| !matches!(finding.part, Part::File));
        Box::new(Step {
            path: path.clone(),
            after: changed.unwrap_or_else(|| before.clone()),
            before,
            shared,
            findings,
        })
    });
    Ok((step, new_records, warnings))
}

impl Draft<'_> {
    fn current(&self) -> Option<&File> {
        self.changed.as_ref().unwrap_or(&self.before).as_ref()
    }

    /// A shared file's text; empty if there is no file.
    fn text(&self) -> Result<String> {
        crate::text::decode(
            self.path.as_str(),
            self.current().map(|file| file.bytes.clone()).unwrap_or_default(),
        )
    }

    /// Gives a shared file new text. It goes if nothing is left of it, unless the user linked it.
    fn set_text(&mut self, text: String, blank: bool) {
        let file = File { bytes: text.into_bytes(), ..self.current().cloned().unwrap_or_default() };
        self.changed = Some((!blank || file.linked).then_some(file));
    }

    fn records_of(&self, unit: Unit) -> Vec<&Record> {
        self.records.iter().filter(|record| record.unit == unit).collect()
    }
}

/// The three-way comparison, for a unit that is wanted. `None` if all is well.
fn judge(wanted: Hash, actual: Option<Hash>, records: &[&Record]) -> Option<Drift> {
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
fn judge_unwanted(actual: Hash, records: &[&Record]) -> Drift {
    if records.iter().any(|record| record.hash == actual) { Drift::Orphaned } else { Drift::Released }
}

/// An "edit" that is git's conflict markers is a merge, even if the lock was resolved by hand.
fn or_merged(drift: Drift, content: &[u8]) -> Drift {
    let starts_a_line =
        |marker: &[u8]| content.split(|&byte| byte == b'\n').any(|line| line.starts_with(marker));
    if drift == Drift::Edited && starts_a_line(b"<<<<<<< ") && starts_a_line(b">>>>>>> ") {
        Drift::Merged
    } else {
        drift
    }
}
