//! `update`: fetches the layers from git, and brings their copies and their pins up to date.
//!
//! The policy is first loaded and rendered straight from what was fetched, so a failure changes nothing.
//! The outputs stay as they are: a layer can add a hook or a server, and the diff is to be read first.

mod previous;
mod upstream;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use self::upstream::Upstream;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::inputs::File;
use crate::base::path::{RelPath, VENDOR};
use crate::ops::detach::FileAction;
use crate::ops::project::{self, Project};
use crate::ops::vendor;
use crate::plan::Step;
use crate::plan::lock::{Copies, Hash, Lock, Pins};
use crate::policy;
use crate::policy::diff::{self, Diff};
use crate::policy::remote::Remote;
use crate::system::{self, History, State, Tree};

/// What `rolecast update` did.
#[derive(Default, Serialize, JsonSchema)]
pub struct LayersReport {
    /// Whether the copies and the lock now have what the sources have.
    pub ok: bool,
    /// Whether a file changed.
    pub written: bool,
    /// Each repository that the policy extends, also through another.
    pub layers: Vec<LayerMove>,
    /// The copies that change. The lock is not among them.
    pub files: Vec<CopyChange>,
    /// What behaves differently. Null if there is nothing to update.
    pub diff: Option<Diff>,
    /// The folder with copies of the hand edits that were replaced, if there were any.
    pub saved: Option<PathBuf>,
    pub diagnostics: Diagnostics,
}

#[derive(Serialize, JsonSchema)]
pub struct LayerMove {
    pub git: String,
    /// Null for the default branch.
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    pub folder: String,
    /// The commit that was pinned for this repository, if one was.
    pub from: Option<String>,
    pub to: String,
}

#[derive(Serialize, JsonSchema)]
pub struct CopyChange {
    pub path: String,
    pub action: FileAction,
}

/// What the sources have now.
struct Wanted {
    project: Project,
    copies: Copies,
    pins: Pins,
}

/// The way from the disk to what is wanted.
struct Changes {
    old_pins: Pins,
    copies: Vec<Step>,
    lock: Option<Step>,
}

pub fn update(policy_file: &Path, dry_run: bool) -> Result<LayersReport> {
    let (tree, name) = project::project_tree(policy_file)?;
    if let Some(owner) = History::of_lock(&tree)?.other_policy(&tree, &name) {
        let message = format!("the lock in this folder belongs to {owner}, and a folder has one policy");
        let help = "give this policy a folder of its own";
        return Err(Diagnostic::error(Code::OtherPolicy, message).help(help).into());
    }
    let wanted = fetch(&tree, &name).map_err(nothing_written)?;
    let mut diagnostics = wanted.project.warnings.clone();
    let policy = &wanted.project.policy;
    let mut changes = compare(&tree, &wanted)?;
    diagnostics.0.extend(vendor::hidden_from_git(&tree, &name, &wanted.copies)?);
    diagnostics.accept(&policy.allow);

    let layers = moves(policy.layers.remotes(), &changes.old_pins, &wanted.pins);
    let mut report = LayersReport { ok: true, layers, diagnostics, ..LayersReport::default() };
    if changes.copies.is_empty() && changes.lock.is_none() {
        return Ok(report);
    }
    let old_policy = previous::policy(&tree, policy, &changes.old_pins, &mut report.diagnostics);
    report.diff = Some(diff::between(old_policy.as_ref(), policy));
    if dry_run {
        report.ok = false;
    } else {
        let state = State::acquire(&tree)?;
        // Another run may have written while this one waited.
        changes = compare(&tree, &wanted)?;
        report.saved = system::apply_steps(&state, &changes.copies, changes.lock.as_ref())?.saved;
        report.written = true;
    }
    report.files = changes.copies.iter().map(describe).collect();
    Ok(report)
}

fn fetch(tree: &Tree, name: &str) -> Result<Wanted> {
    let source = tree.source(name)?;
    let upstream = Upstream::new(tree);
    policy::read_git_layers(source.clone(), &upstream, &|remote| upstream.fetch(remote))?;
    let (policy, warnings) = policy::load(source, &upstream)?;
    let (copies, pins) = upstream.finish()?;
    let project = Project::as_it_would_be(tree, policy, warnings)?;
    project.render(&Lock::default())?;
    Ok(Wanted { project, copies, pins })
}

fn nothing_written(mut problems: Diagnostics) -> Diagnostics {
    let mut note = Diagnostic::note(Code::FetchFailed, "nothing was written");
    let is_fetched =
        |problem: &Diagnostic| problem.place.as_ref().is_some_and(|at| at.source.origin.is_fetched());
    if problems.0.iter().any(is_fetched) {
        note = note.help(format!("the lines of {VENDOR}/ above are the source's, and not those on the disk"));
    }
    problems.push(note);
    problems
}

fn compare(tree: &Tree, wanted: &Wanted) -> Result<Changes> {
    let history = History::of_lock(tree)?;
    let old_pins = history.known.pins.clone();
    if old_pins.is_empty() && wanted.pins.is_empty() {
        return Ok(Changes { old_pins, copies: Vec::new(), lock: None });
    }
    let found = tree.copies(&old_pins)?;
    let (alterations, _) = old_pins.compare(&found, cfg!(unix));
    let by_hand: BTreeSet<_> = alterations.edited.iter().chain(&alterations.added).collect();
    let executables = old_pins.executables();

    let mut copies = Vec::new();
    for path in found.keys().chain(wanted.copies.keys()).collect::<BTreeSet<_>>() {
        let before = match found.get(path) {
            Some(file) => Some(file.clone()),
            // It may have the name of litter, and be there unlisted. A folder in its place gives way.
            None => tree.peek(path).unwrap_or_default(),
        };
        let after = wanted.copies.get(path);
        if !is_same(before.as_ref(), after, executables.contains(path.as_str())) {
            let step = Step::edit(RelPath::new(path)?, before, after.cloned());
            copies.push(Step { shared: false, in_doubt: by_hand.contains(path), ..step });
        }
    }
    let lock = history.step_to_pin(&wanted.pins, &wanted.project.policy.layers.name())?;
    Ok(Changes { old_pins, copies, lock })
}

/// Other line endings make no difference. Nor does an executable bit that the file system has added.
fn is_same(found: Option<&File>, wanted: Option<&File>, was_executable: bool) -> bool {
    let (Some(found), Some(wanted)) = (found, wanted) else { return false };
    let has_other_mode =
        cfg!(unix) && found.executable != wanted.executable && (wanted.executable || was_executable);
    !has_other_mode && Hash::of(&found.bytes) == Hash::of(&wanted.bytes)
}

fn moves(remotes: &[Remote], old: &Pins, new: &Pins) -> Vec<LayerMove> {
    let mut moves = Vec::new();
    for remote in remotes {
        let folder = remote.folder();
        let Some(to) = new.of_folder(&folder) else { continue };
        let from = old.of_folder(&folder).or_else(|| old.superseded_by(remote, remotes));
        moves.push(LayerMove {
            git: remote.url().to_owned(),
            reference: remote.reference().map(str::to_owned),
            from: from.map(|pin| pin.commit.clone()),
            to: to.commit.clone(),
            folder,
        });
    }
    moves
}

fn describe(step: &Step) -> CopyChange {
    CopyChange { path: step.path.to_string(), action: FileAction::between(&step.before, &step.after) }
}
