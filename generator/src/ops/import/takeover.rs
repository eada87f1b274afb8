//! Writes a converted policy with its outputs, which take the place of the original agent files.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use super::ImportMode;
use super::convert::Conversion;
use super::draft::Draft;
use super::find::Origin;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result, Severity};
use crate::base::inputs::File;
use crate::base::key_path::KeyPath;
use crate::base::path::{self, RelPath};
use crate::base::text;
use crate::format::Format;
use crate::format::splice::{self, Action, Edit};
use crate::host::place;
use crate::ops::ignored::IgnoredOutputs;
use crate::ops::project::{self, Purpose};
use crate::pack::Pack;
use crate::plan::lock::{self, Hash, Record, Unit};
use crate::plan::recognise::{self, Places};
use crate::plan::{Drift, Finding, KeyChange, Part, Step};
use crate::render::output::Output;
use crate::system::{self, History, Tree, TreePlan, TreeView};

/// What was written, or would be in a dry run.
pub struct Takeover {
    pub steps: Vec<Step>,
    pub warnings: Diagnostics,
    /// The folder that holds copies of the originals.
    pub saved: Option<PathBuf>,
}

/// Whose outputs the project's lock lists, if it has one.
#[derive(Clone, Copy, PartialEq)]
pub enum Lock {
    /// Those of the policy that is being changed, which may have dropped some since.
    Ours,
    /// Those of a policy that is gone. None of them may be removed.
    Earlier,
}

/// Writes nothing unless every file that is in an output's way is an original.
pub fn take_over(
    tree: &Tree,
    packs: &[Arc<Pack>],
    conversion: &Conversion,
    lock: Lock,
    mode: ImportMode,
) -> Result<Takeover> {
    let originals: HashSet<&str> = conversion.origins.iter().map(|origin| origin.file.as_str()).collect();
    require_shared_sources(tree, &conversion.draft)?;
    let make_plan = || {
        let mut tree_plan = plan_outputs(tree, packs, conversion)?;
        // The policy goes into the same plan as its outputs, so that a full disk stops the run before
        // any original is replaced.
        tree_plan.plan.steps.splice(..0, policy_steps(tree, &conversion.draft)?);
        Ok(tree_plan)
    };
    let may_write = |tree_plan: &TreePlan| refuse_clashes(tree_plan, &originals, lock).is_ok();
    let (mut tree_plan, state) = match mode {
        ImportMode::DryRun => (make_plan()?, None),
        ImportMode::Write => TreePlan::take_to_write(tree, make_plan, may_write)?,
    };
    refuse_clashes(&tree_plan, &originals, lock)?;
    mark_what_to_save(&mut tree_plan.plan.steps, &originals);

    let saved = match state {
        Some(state) => {
            // A link may lead to another original, and would then change under the run.
            system::apply_steps(&state, &copies_of_links(&tree_plan.plan.steps), None)?;
            tree_plan.apply(&state)?.saved
        }
        None => None,
    };
    Ok(Takeover { steps: tree_plan.plan.steps, warnings: tree_plan.plan.warnings, saved })
}

/// Compares the new policy's outputs with the disk.
fn plan_outputs(tree: &Tree, packs: &[Arc<Pack>], conversion: &Conversion) -> Result<TreePlan> {
    let policy = &conversion.policy;
    let mut history = History::read(tree)?;
    let (mut desired, _) = place::render_in_project(policy, tree, &history.known)?;
    for origin in conversion.origins.iter().filter(|origin| origin.is_link) {
        if let Some(Output::File(file)) = desired.get_mut(origin.file.as_str()) {
            file.no_link = true;
        }
    }
    let desired = &desired;
    let ignored = IgnoredOutputs::find(policy, tree, desired)?;
    let view = TreeView { unshared: ignored.unshared, ..TreeView::of(tree) };
    if history.is_blank() {
        // The project may hold outputs of an earlier policy whose lock is gone. A plan removes what
        // is recognised and no longer wanted, and an import must remove nothing. So only the files
        // that it writes again are recognised, and no hook is.
        let mut recognised = recognise::without_lock(&Places::in_project(packs), desired, &view);
        recognised.records.retain(|path, records| {
            let has_hook = records.iter().any(|record| matches!(record.unit, Unit::Entry(_)));
            desired.contains_key(path) && !has_hook
        });
        history.recognise(recognised);
    }
    // The servers are taken over as the agents are, so that the policy can change them and remove them.
    for (file, key, entry) in &conversion.server_entries {
        let record = Record::new(Unit::Key(key.clone()), Hash::of_value(entry));
        history.known.records.entry(file.clone()).or_default().push(record);
    }
    let mut tree_plan = TreePlan::take(&view, history, desired, Some(conversion.draft.policy_path.as_str()))?;
    remove_entries(tree, &conversion.origins, &mut tree_plan.plan.steps)?;
    tree_plan.plan.warnings.extend(ignored.warnings);
    project::review_plan(policy, &view, desired, &mut tree_plan, Purpose::Write)?;
    Ok(tree_plan)
}

/// Adds to `steps` that the entries which are now roles leave their settings files.
fn remove_entries(tree: &Tree, origins: &[Origin], steps: &mut Vec<Step>) -> Result<()> {
    let mut by_file: BTreeMap<&RelPath, Vec<&KeyPath>> = BTreeMap::new();
    for (file, key) in origins.iter().flat_map(|origin| &origin.entries) {
        by_file.entry(file).or_default().push(key);
    }
    for (path, keys) in by_file {
        let mut step = match steps.iter().position(|step| step.path == *path) {
            Some(index) => steps.remove(index),
            None => {
                let before = tree.peek(path.as_str())?;
                Step::edit(path.clone(), before.clone(), before)
            }
        };
        let Some(file) = &mut step.after else { continue };
        let edits: Vec<_> =
            keys.iter().map(|&key| Edit { path: key.clone(), action: Action::Remove }).collect();
        let text = text::decode(path.as_str(), std::mem::take(&mut file.bytes))?;
        let edited = splice::keys(Format::of(path.as_str()), &text, &edits);
        file.bytes = edited.map_err(|malformed| malformed.in_file(path))?.into_bytes();

        // This kind of drift has a copy saved, since the policy does not hold an entry's comments.
        let changes = keys.iter().map(|&key| KeyChange { path: key.clone(), old: None, new: None }).collect();
        step.findings.push(Finding { drift: Drift::Retired, part: Part::Keys(changes) });
        step.respect_read_only();
        steps.push(step);
    }
    steps.sort_by(|one, other| one.path.cmp(&other.path));
    Ok(())
}

/// For each link that `steps` replace, a step that puts a plain copy of its file in its place.
fn copies_of_links(steps: &[Step]) -> Vec<Step> {
    let mut copies = Vec::new();
    for step in steps {
        if let (Some(before), Some(after)) = (&step.before, &step.after)
            && before.linked
            && !after.linked
        {
            copies.push(Step {
                before: Some(before.clone()),
                ..Step::create(step.path.clone(), before.bytes.clone())
            });
        }
    }
    copies
}

/// Only the originals may be replaced, no read-only file may change, and nothing of an earlier policy may be removed.
fn refuse_clashes(tree_plan: &TreePlan, originals: &HashSet<&str>, lock: Lock) -> Result<()> {
    let mut in_the_way = Vec::new();
    let mut read_only = Vec::new();
    let mut would_remove = false;
    for step in &tree_plan.plan.steps {
        let path = step.path.as_str();
        let is_original = originals.contains(path);
        if !is_original && step.findings.iter().any(|finding| is_clash(&step.path, finding)) {
            in_the_way.push(path);
        } else if has_drift(step, Drift::ReadOnly) {
            read_only.push(path);
        }
        if !is_original && has_drift(step, Drift::Orphaned) {
            would_remove = true;
        }
    }

    let mut conflicts = tree_plan.harm.clone();
    if !in_the_way.is_empty() {
        conflicts.push(clash_error(&in_the_way, lock));
    }
    if !read_only.is_empty() {
        conflicts.push(read_only_error(&read_only));
    }
    conflicts.stop_on_error()?;

    let cause = tree_plan.cause().filter(|cause| cause.severity == Severity::Error);
    if lock == Lock::Ours {
        return cause.map_or(Ok(()), |cause| Err(cause.into()));
    }
    if would_remove || cause.is_some() {
        let message = format!("nothing was written: {} lists another policy's outputs", lock::FILE_NAME);
        let help = "bring that policy back, or delete the lock and the outputs that you no longer want";
        return Err(Diagnostic::error(Code::OtherPolicy, message).help(help).into());
    }
    Ok(())
}

fn clash_error(paths: &[&str], lock: Lock) -> Diagnostic {
    let message = format!("nothing was written: the policy's outputs clash with {}", text::names(paths));
    let help = match lock {
        Lock::Ours => "only an edit of a role's file can be taken in; `rolecast check` shows what differs",
        Lock::Earlier => "move that away, or leave its host out with `--target`",
    };
    Diagnostic::error(Code::Conflict, message).help(help)
}

fn read_only_error(paths: &[&str]) -> Diagnostic {
    let (cause, help) = if paths.len() == 1 {
        ("has to change, and is read-only", "make the file writable")
    } else {
        ("have to change, and are read-only", "make the files writable")
    };
    let message = format!("nothing was written: {} {cause}", text::names(paths));
    Diagnostic::error(Code::Conflict, message).help(help).about(paths)
}

fn has_drift(step: &Step, drift: Drift) -> bool {
    step.findings.iter().any(|finding| finding.drift == drift)
}

/// Whether something of the user's would be lost.
fn is_clash(file: &RelPath, finding: &Finding) -> bool {
    // A read-only file is a conflict too, but it has a remedy of its own.
    finding.drift.is_conflict() && finding.drift != Drift::ReadOnly && !only_respells_paths(file, finding)
}

/// Whether the finding is about keys that only get another spelling of the paths that they hold,
/// such as one without `./`.
fn only_respells_paths(file: &RelPath, finding: &Finding) -> bool {
    let Part::Keys(changes) = &finding.part else { return false };
    changes.iter().all(|change| names_same_path(file, change))
}

fn names_same_path(file: &RelPath, change: &KeyChange) -> bool {
    let (Some(Value::String(old)), Some(Value::String(new))) = (&change.old, &change.new) else {
        return false;
    };
    path::beside(file.as_str(), old) == path::beside(file.as_str(), new)
}

/// Applying a plan saves a copy of each file that is marked foreign. Every original must be saved.
/// A settings file in which only a path is respelled must not be, since it may hold secrets.
fn mark_what_to_save(steps: &mut [Step], originals: &HashSet<&str>) {
    for step in steps {
        for finding in &mut step.findings {
            if originals.contains(step.path.as_str()) && matches!(finding.part, Part::File) {
                finding.drift = Drift::Foreign;
            } else if only_respells_paths(&step.path, finding) {
                finding.drift = Drift::Stale;
            }
        }
    }
}

/// `include` passes over what git ignores, so such a role would be gone at the next run.
fn require_shared_sources(tree: &Tree, draft: &Draft) -> Result<()> {
    let new_files = draft.texts.iter().filter(|(path, _)| !draft.replaced.contains_key(path));
    let ignored = tree.ignored(new_files.map(|(path, _)| path.as_str()))?;
    if ignored.is_empty() {
        return Ok(());
    }
    let paths: Vec<_> = ignored.iter().map(|file| &file.path).collect();
    let message =
        format!("nothing was written: the policy needs {}, which git would ignore", text::names(&paths));
    let help = "let that through with a line in .gitignore that starts with `!`";
    Err(Diagnostic::error(Code::PrivateFile, message).help(help).about(paths).into())
}

/// The steps that write the policy and the files that it is made from. Each of those must be as the draft
/// found it.
fn policy_steps(tree: &Tree, draft: &Draft) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    let texts = draft.texts.iter().map(|(path, text)| (path, text));
    for (path, text) in [(&draft.policy_path, &draft.policy)].into_iter().chain(texts) {
        let before = tree.peek(path.as_str())?;
        if before.as_ref() != draft.replaced.get(path) {
            let message = format!("nothing was written: {path} is in the way, or has just changed");
            return Err(Diagnostic::error(Code::Conflict, message).about([path]).into());
        }
        let bytes = text.clone().into_bytes();
        match before {
            None => steps.push(Step::create(path.clone(), bytes)),
            Some(before) if before.bytes != bytes => {
                let mut step = Step {
                    path: path.clone(),
                    after: Some(File { bytes, ..before }),
                    before: Some(before),
                    shared: true,
                    // This has a copy saved.
                    in_doubt: true,
                    findings: vec![Finding { drift: Drift::Stale, part: Part::File }],
                };
                step.respect_read_only();
                steps.push(step);
            }
            Some(_) => {}
        }
    }
    Ok(steps)
}
