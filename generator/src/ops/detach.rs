//! `detach`: stops using Rolecast in a project, and leaves agent files that work without it.
//!
//! The policy is rendered once more with no guard, and planned like any other change. `outputs` turns each
//! conflict of that plan in the user's favour, `hooks` takes out what is left of the guard, and `names`
//! removes the markers. [`Departure`] writes the result in a safe order.

mod files;
mod hooks;
mod lapses;
mod merge;
mod names;
mod outputs;

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use self::files::Files;
pub use self::lapses::Lapse;
use super::drift::diff;
use super::project::Project;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::inputs::File;
use crate::base::path::{RelPath, STATE};
use crate::base::{parallel, text};
use crate::host::hook::RULES_FILE;
use crate::plan::lock;
use crate::plan::{Part, Step};
use crate::system::departure::{self, Departure};
use crate::system::{History, State};

/// What `rolecast detach` did.
#[derive(Default, Serialize, JsonSchema)]
pub struct DetachReport {
    /// Always true.
    pub ok: bool,
    /// Whether a file changed.
    pub written: bool,
    /// It is empty if Rolecast has no outputs here.
    pub files: Vec<DetachedFile>,
    /// The outputs that were changed or deleted by hand. Those changes stay.
    pub hand_edits: Vec<String>,
    /// What the guard held, and nothing holds from now on.
    pub lapses: Vec<Lapse>,
    /// The folder with copies of what was replaced, if any were saved.
    pub saved: Option<PathBuf>,
    /// The folder of private state, if it stays for the saved copies or the ledger in it.
    pub state: Option<String>,
    pub diagnostics: Diagnostics,
    /// The name of the policy's file, which stays.
    #[serde(skip)]
    pub policy: String,
}

#[derive(Serialize, JsonSchema)]
pub struct DetachedFile {
    pub path: String,
    pub action: FileAction,
    /// In a dry run, a unified diff of at most 100 lines. It is empty for a settings file, which may hold
    /// secrets, and for a file that goes.
    pub diff: String,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum FileAction {
    Created,
    Updated,
    Deleted,
}

impl FileAction {
    pub fn between(before: &Option<File>, after: &Option<File>) -> FileAction {
        match (before, after) {
            (None, _) => FileAction::Created,
            (_, None) => FileAction::Deleted,
            _ => FileAction::Updated,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            FileAction::Created => "created",
            FileAction::Updated => "updated",
            FileAction::Deleted => "deleted",
        }
    }
}

pub fn detach(policy_file: &Path, dry_run: bool) -> Result<DetachReport> {
    let attached = Project::open(policy_file)?;
    let tree = &attached.tree;
    let mut report =
        DetachReport { ok: true, policy: attached.policy.layers.name(), ..DetachReport::default() };
    // The plan is made under the run lock, unless taking that would leave a folder where there was none.
    let mut state = None;
    if !dry_run && State::exists(tree)? {
        state = Some(State::acquire(tree)?);
    }

    let detached = Project::open_detached(policy_file)?;
    let mut files = Files::on_disk(tree);
    let mut departure = Departure::default();
    if departure::only_last_round_is_left(tree)? {
        departure.journal = History::read(tree)?.known;
    } else {
        let Some(mut plan) = outputs::plan(&attached, &detached, &mut report)? else { return Ok(report) };
        hooks::remove_the_rest(&attached, &plan.attached, &mut plan.steps, &mut report.diagnostics)?;
        plan.steps.retain(Step::changes_file);
        files.take(&plan.steps);
        departure.journal = plan.journal;
        (departure.rules, departure.outputs) =
            plan.steps.into_iter().partition(|step| step.path.file_name() == RULES_FILE);
    }
    names::plan(&attached, &mut files, &mut departure, &mut report.diagnostics)?;
    departure.lock = files.change(&RelPath::new(lock::FILE_NAME)?, None)?;

    require_writable(&files)?;
    report.diagnostics.extend(names::mentions_left(&attached, &files, &departure)?);
    report.diagnostics.accept(&attached.policy.allow);
    report.lapses = lapses::find(&attached.policy, &detached.policy);
    report.files = describe(&files, &departure, dry_run);
    if dry_run {
        return Ok(report);
    }
    let state = match state {
        Some(state) => state,
        None => State::acquire(tree)?,
    };
    report.saved = departure.apply(&state)?.saved;
    report.written = !report.files.is_empty();
    if !state.remove_if_unused()? {
        report.state = Some(STATE.to_owned());
    }
    Ok(report)
}

fn require_writable(files: &Files<'_>) -> Result<()> {
    let mut read_only = Vec::new();
    for (path, change) in &files.changes {
        if change.before.as_ref().is_some_and(|file| file.read_only) {
            read_only.push(path.to_string());
        }
    }
    if read_only.is_empty() {
        return Ok(());
    }
    let message =
        format!("nothing was written: what has to change is read-only: {}", text::names(&read_only));
    Err(Diagnostic::error(Code::Conflict, message).help("make it writable").about(read_only).into())
}

fn describe(files: &Files<'_>, departure: &Departure, with_diffs: bool) -> Vec<DetachedFile> {
    let mut settings = Vec::new();
    for step in &departure.outputs {
        if step.findings.iter().any(|finding| matches!(finding.part, Part::Keys(_))) {
            settings.push(&step.path);
        }
    }
    let changes: Vec<_> = files.changes.iter().filter(|(_, change)| change.before != change.after).collect();
    parallel::map(&changes, |&(path, change)| {
        let action = FileAction::between(&change.before, &change.after);
        let mut diff = String::new();
        if with_diffs
            && !settings.contains(&path)
            && let Some(new) = change.after.as_ref().and_then(as_text)
        {
            diff = diff::unified(
                path.as_str(),
                change.before.as_ref().and_then(as_text).unwrap_or_default(),
                new,
            );
        }
        DetachedFile { path: path.to_string(), action, diff }
    })
}

fn as_text(file: &File) -> Option<&str> {
    str::from_utf8(&file.bytes).ok()
}
