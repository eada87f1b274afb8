//! Compares what should be on disk, what is there, and what was last written.
//!
//! `check` reports a plan, and `generate` and `install` apply it. A step always holds the bytes that
//! would replace the file, even where a conflict forbids that without `--force`.

mod block;
mod file;
mod keys;
pub mod lock;
mod names;
mod obstacles;
pub mod recognise;
pub mod undo;

use std::path::PathBuf;

use self::lock::{Hash, Lock, Record, Unit};
use self::names::RealFile;
use crate::base::diagnostic::{Diagnostics, Result};
use crate::base::inputs::File;
use crate::base::parallel;
use crate::base::path::RelPath;
use crate::render::output::{Desired, Output};

/// How a plan sees the disk.
pub trait Disk: Sync {
    fn locate(&self, path: &RelPath) -> Result<Spot>;
    /// The content of a file, or `None` if there is none.
    fn read(&self, path: &RelPath) -> Result<Option<File>>;
    /// The files below a folder, relative to it.
    fn list(&self, folder: &str) -> Result<Vec<String>>;
}

/// Where a path leads.
#[derive(Default)]
pub struct Spot {
    /// The same for every name of one file.
    pub real: PathBuf,
    /// The path's own last part is a link.
    pub is_link: bool,
    /// See [`Record::via`].
    pub via: Option<Hash>,
    /// The policy is made from this file.
    pub is_source: bool,
    /// An installation in another host's home needs this same file.
    pub is_held_elsewhere: bool,
    /// The files that keep a file from being here: one where a folder is needed, or those in a
    /// folder that is here.
    pub obstacles: Option<Vec<RelPath>>,
}

/// For planning the outputs of a project that has no files yet.
pub struct EmptyDisk;

impl Disk for EmptyDisk {
    fn locate(&self, path: &RelPath) -> Result<Spot> {
        Ok(Spot { real: path.as_str().into(), ..Spot::default() })
    }

    fn read(&self, _: &RelPath) -> Result<Option<File>> {
        Ok(None)
    }

    fn list(&self, _: &str) -> Result<Vec<String>> {
        Ok(Vec::new())
    }
}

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
    /// What is replaced or deleted may be the user's, though nothing says so.
    pub in_doubt: bool,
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
    /// It is no longer wanted, but may have been there before Rolecast, so it stays.
    Spared,
    /// It differs from what was last written.
    Edited,
    /// Something that Rolecast never wrote is in its place.
    Foreign,
    /// It is a symbolic link, which its host cannot use.
    Linked,
    /// It has to change, and its mode forbids that.
    ReadOnly,
    /// It is a file where an output needs a folder, or lies in a folder where one needs a file.
    Obstacle,
}

impl Drift {
    /// Whether it takes `--force` to go on.
    pub fn is_conflict(self) -> bool {
        matches!(self, Drift::Edited | Drift::Foreign | Drift::Linked | Drift::ReadOnly | Drift::Obstacle)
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
        Step {
            path,
            before: None,
            after: Some(File { bytes, ..File::default() }),
            shared: false,
            in_doubt: false,
            findings,
        }
    }

    pub fn has_conflict(&self) -> bool {
        self.findings.iter().any(|finding| finding.drift.is_conflict())
    }

    pub fn needs_copy(&self) -> bool {
        self.in_doubt || self.findings.iter().any(|finding| finding.drift.needs_copy())
    }

    /// Makes it a conflict if it would change a read-only file.
    pub fn respect_read_only(&mut self) {
        if self.changes_file() && self.before.as_ref().is_some_and(|file| file.read_only) {
            self.findings.insert(0, Finding { drift: Drift::ReadOnly, part: Part::File });
        }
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

/// The way from what is on `disk` to `desired`, given what `lock` says was last written.
pub fn plan(desired: &Desired, lock: &Lock, revision: u32, disk: &dyn Disk) -> Result<Plan> {
    let files = names::real_files(desired, lock, disk)?;
    let outcomes = parallel::map(&files, |file| plan_real_file(file, desired, disk));
    let (mut plan, mut problems) = (Plan::default(), Diagnostics::default());
    for (file, outcome) in files.iter().zip(outcomes) {
        let Some(outcome) = problems.keep(outcome) else { continue };
        plan.steps.extend(outcome.step.map(|step| *step));
        plan.warnings.extend(outcome.warnings);
        plan.lock.records.extend(file.records_by_name(outcome.records));
    }
    problems.stop_on_error()?;
    obstacles::clear(&files, &mut plan.steps, disk)?;
    for step in &mut plan.steps {
        step.respect_read_only();
    }
    plan.steps.sort_by(|one, other| one.path.cmp(&other.path));
    // An upgrade that changes no output should not show as drift.
    let unchanged = plan.steps.is_empty() && plan.lock.records == lock.records;
    plan.lock.revision = if unchanged && lock.revision > 0 { lock.revision } else { revision };
    Ok(plan)
}

fn plan_real_file(file: &RealFile<'_>, desired: &Desired, disk: &dyn Disk) -> Result<Outcome> {
    let (path, spot, wanted) = (file.path(), file.spot(), file.wanted()?);
    if spot.is_source {
        file.require_same_as_source(wanted.as_deref(), disk)?;
        return Ok(Outcome::default());
    }
    if wanted.is_none() && (spot.is_held_elsewhere || spot.obstacles.is_some()) {
        return Ok(Outcome::default());
    }
    let resized = block::resized(wanted.as_deref(), desired, disk);
    let before = if spot.obstacles.is_some() { None } else { disk.read(path)? };
    plan_path(path, resized.as_ref().or(wanted.as_deref()), &file.records(), before)
}

/// One file on its way from what it is to what it should be.
struct Draft<'a> {
    path: &'a RelPath,
    /// What was last written to it.
    records: &'a [Record],
    /// The content so far, once something has changed it.
    changed: Option<Option<File>>,
    before: Option<File>,
    in_doubt: bool,
    findings: Vec<Finding>,
    new_records: Vec<Record>,
    warnings: Diagnostics,
}

#[derive(Default)]
struct Outcome {
    /// Boxed, since most files have none.
    step: Option<Box<Step>>,
    records: Vec<Record>,
    warnings: Diagnostics,
}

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
        in_doubt: records.iter().any(|record| record.recognised),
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
    Ok(draft.finish())
}

impl Draft<'_> {
    fn finish(mut self) -> Outcome {
        // A shared file goes when nothing is left in it, so one that the user had left blank is noted.
        let was_blank = |file: &File| str::from_utf8(&file.bytes).is_ok_and(crate::format::splice::is_blank);
        let predates =
            self.predates() || self.records.is_empty() && self.before.as_ref().is_some_and(was_blank);
        for record in &mut self.new_records {
            record.predates |= predates && record.unit != Unit::File;
        }
        self.new_records.sort();
        let mut outcome = Outcome { step: None, records: self.new_records, warnings: self.warnings };
        if !self.findings.is_empty() {
            outcome.step = Some(Box::new(Step {
                path: self.path.clone(),
                after: self.changed.unwrap_or_else(|| self.before.clone()),
                before: self.before,
                shared: self.findings.iter().any(|finding| !matches!(finding.part, Part::File)),
                in_doubt: self.in_doubt,
                findings: self.findings,
            }));
        }
        outcome
    }

    /// Whether the lock says that the file was there before Rolecast.
    fn predates(&self) -> bool {
        self.before.is_some() && self.records.iter().any(|record| record.predates)
    }

    fn current(&self) -> Option<&File> {
        self.changed.as_ref().unwrap_or(&self.before).as_ref()
    }

    /// A shared file's text; empty if there is no file.
    fn text(&self) -> Result<String> {
        crate::base::text::decode(
            self.path.as_str(),
            self.current().map(|file| file.bytes.clone()).unwrap_or_default(),
        )
    }

    /// Gives a shared file new text. It goes if nothing is left of it, unless the user made or linked it.
    fn set_text(&mut self, text: String, blank: bool) {
        let file = File { bytes: text.into_bytes(), ..self.current().cloned().unwrap_or_default() };
        let stays = !blank || file.linked || self.predates();
        self.changed = Some(if stays { Some(file) } else { None });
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
