//! Compares what should be on disk, what is there, and what was last written.
//!
//! `check` reports a plan, and `generate` and `install` apply it. A step always holds the bytes that
//! would replace the file, even where a conflict forbids that without `--force`.

mod block;
mod draft;
mod file;
mod keys;
pub mod lock;
mod names;
mod obstacles;
pub mod recognise;
mod reversal;
mod spelling;
mod step;
pub mod undo;

use std::path::PathBuf;

use self::draft::FilePlan;
use self::lock::{Hash, Lock};
use self::names::RealFile;
pub use self::step::{Drift, Finding, KeyChange, Part, Step};
use crate::base::diagnostic::{Diagnostics, Result};
use crate::base::inputs::{Attributes, File};
use crate::base::parallel;
use crate::base::path::RelPath;
use crate::render::output::Desired;

/// How a plan sees the disk.
pub trait Disk: Sync {
    fn locate(&self, path: &RelPath) -> Result<Spot>;
    /// The content of a file, or `None` if there is none.
    fn read(&self, path: &RelPath) -> Result<Option<File>>;
    /// The same for a path that has been located already.
    fn read_located(&self, path: &RelPath, _spot: &Spot) -> Result<Option<File>> {
        self.read(path)
    }
    /// The files below a folder, relative to it.
    fn list(&self, folder: &str) -> Result<Vec<String>>;
    /// Whether two paths that differ in letter case name one file that is there.
    fn is_same_file(&self, _one: &RelPath, _other: &RelPath) -> bool {
        false
    }
}

/// Where a path leads.
#[derive(Default)]
pub struct Spot {
    /// The same for every name of one file.
    pub real: PathBuf,
    /// `None` if nothing is there.
    pub attributes: Option<Attributes>,
    /// The path's own last part is a link.
    pub is_link: bool,
    /// See [`lock::Record::via`].
    pub via: Option<Hash>,
    /// The policy is made from this file.
    pub is_source: bool,
    /// An installation in another host's home needs this same file.
    pub is_held_elsewhere: bool,
    /// The files that keep a file from being here: one where a folder is needed, or those in a
    /// folder that is here.
    pub obstacles: Option<Vec<RelPath>>,
}

#[derive(Debug, Default)]
pub struct Plan {
    /// One for each file that is not as it should be, by path.
    pub steps: Vec<Step>,
    /// The lock once the plan is applied.
    pub lock: Lock,
    pub warnings: Diagnostics,
}

impl Plan {
    pub fn has_conflict(&self) -> bool {
        self.steps.iter().any(Step::has_conflict)
    }
}

/// The way from what is on `disk` to `desired`, given what `lock` says was last written.
pub fn plan(desired: &Desired, lock: &Lock, revision: u32, disk: &dyn Disk) -> Result<Plan> {
    let files = names::real_files(desired, lock, disk)?;
    let results = parallel::map(&files, |file| plan_real_file(file, desired, disk));
    let mut plan = Plan::default();
    plan.lock.pins = lock.pins.clone();
    let mut problems = Diagnostics::default();
    for (file, result) in files.iter().zip(results) {
        let Some(FilePlan { step, records, warnings }) = problems.keep(result) else { continue };
        if let Some(step) = step {
            plan.steps.push(*step);
        }
        plan.warnings.extend(warnings);
        file.add_records(records, &mut plan.lock);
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

fn plan_real_file(file: &RealFile<'_>, desired: &Desired, disk: &dyn Disk) -> Result<FilePlan> {
    let path = file.path();
    let spot = file.spot();
    let wanted = file.wanted()?;
    if spot.is_source {
        file.require_same_as_source(wanted.as_deref(), disk)?;
        return Ok(FilePlan::default());
    }
    if wanted.is_none() && (spot.is_held_elsewhere || spot.obstacles.is_some()) {
        return Ok(FilePlan::default());
    }
    let resized = block::resized(wanted.as_deref(), desired, disk);
    let before = if spot.obstacles.is_some() { None } else { disk.read_located(path, spot)? };
    draft::plan_path(path, resized.as_ref().or(wanted.as_deref()), &file.records(), before)
}
