//! Finds a project and loads its policy.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::inputs::Inputs;
use crate::base::path::VENDOR;
use crate::base::source::Source;
use crate::host::home::host_home;
use crate::host::place;
use crate::host::review::{self, Change, Reach};
use crate::ops::ignored::IgnoredOutputs;
use crate::ops::vendor;
use crate::pack::{Pack, builtin};
use crate::plan::lock::{self, Lock};
use crate::plan::recognise::{self, Places};
use crate::policy::{self, Policy};
use crate::render::output::Desired;
use crate::system::{History, Tree, TreePlan, TreeView, is_repository};

pub struct Project {
    /// The policy's folder.
    pub tree: Tree,
    pub policy: Policy,
    pub warnings: Diagnostics,
}

/// What a plan is made for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Check,
    Write,
}

/// Adds to a project's plan what the hosts would make of it.
pub fn review_plan(
    policy: &Policy,
    view: &TreeView<'_>,
    desired: &Desired,
    plan: &mut TreePlan,
    purpose: Purpose,
) -> Result<()> {
    let steps = &plan.plan.steps;
    // New text in a role's file changes nothing of what a host finds, but its rules can meet the user's.
    let changes_what_loads = steps.iter().any(|step| step.shared || step.before.is_none());
    let concerns_user = purpose == Purpose::Write
        && (changes_what_loads || !steps.is_empty() && review::can_override_denials(policy));
    let reach = if concerns_user { Reach::Machine } else { Reach::Repository };
    let change =
        Change { policy, tree: view.tree, sources: &view.sources, desired, steps, lock: &plan.history.known };
    plan.add_review(review::project(change, reach)?);
    Ok(())
}

/// The policy in `cwd` or the nearest folder above it, up to the repository's root.
pub fn find_policy(cwd: &Path) -> Result<PathBuf> {
    for dir in cwd.ancestors() {
        let file = dir.join(policy::FILE_NAME);
        let is_copy = dir.iter().any(|name| name == VENDOR);
        if !is_copy && file.symlink_metadata().is_ok() {
            return Ok(file);
        }
        if is_repository(dir) {
            break;
        }
    }
    let help = if cwd.join("rolecast.yml").exists() {
        "rename rolecast.yml to rolecast.yaml"
    } else {
        "`rolecast init` starts one, `rolecast import` makes one from your agent files, and `--policy FILE` names another"
    };
    let message = format!("there is no {} here or above", policy::FILE_NAME);
    Err(Diagnostic::error(Code::MissingFile, message).help(help).into())
}

/// Refuses to put a new policy where there is one already.
pub fn require_no_policy(file: &Path) -> Result<()> {
    if file.symlink_metadata().is_err() {
        return Ok(());
    }
    let message = format!("{} already exists, and a policy is never replaced", file.display());
    let help = "edit it and run `rolecast generate`, take new agents in with `rolecast import --add`, or move it away to start again";
    Err(Diagnostic::error(Code::AlreadyExists, message).help(help).into())
}

/// The policy's folder in its repository, with a closing `/` unless it is the repository's root.
pub fn folder_in_repository(policy: &Path) -> Result<String> {
    let (tree, _) = project_tree(policy)?;
    let below_root = tree.dir().strip_prefix(tree.root()).unwrap_or(Path::new(""));
    Ok(below_root.iter().map(|part| format!("{}/", part.to_string_lossy())).collect())
}

/// The tree for a policy file, which need not exist yet, and the file's name in it.
pub fn project_tree(policy: &Path) -> Result<(Tree, String)> {
    let folder = match policy.parent() {
        Some(folder) if folder != Path::new("") => folder,
        _ => Path::new("."),
    };
    let dir =
        dunce::canonicalize(folder).map_err(|error| Diagnostic::io("read", policy.display(), &error))?;
    let fence = dir.ancestors().find(|dir| is_repository(dir)).unwrap_or(&dir).to_owned();
    Ok((Tree::fenced(dir, fence), policy.file_name().unwrap_or_default().to_string_lossy().into_owned()))
}

impl Project {
    pub fn open(policy: &Path) -> Result<Project> {
        let (tree, name) = project_tree(policy)?;
        let (policy, warnings) = tree.policy(&name)?;
        Ok(Project { tree, policy, warnings })
    }

    /// The project in `tree` with a policy that is not on the disk yet.
    pub fn as_it_would_be(tree: &Tree, policy: Policy, warnings: Diagnostics) -> Result<Project> {
        let (twin, _) = project_tree(&tree.dir().join(policy.layers.name()))?;
        *twin.sources() = tree.sources().clone();
        Ok(Project { tree: twin, policy, warnings })
    }

    /// The same for outputs that have to work without Rolecast.
    pub fn open_detached(policy: &Path) -> Result<Project> {
        let (tree, name) = project_tree(policy)?;
        let (policy, warnings) = policy::load_detached(tree.source(&name)?, &tree)?;
        Ok(Project { tree, policy, warnings })
    }

    /// The outputs, with all that loading and rendering had to say. A built-in pack's file that comes
    /// out just as `lock` has it was parsed back when it was written, and is not parsed again.
    pub fn render(&self, lock: &Lock) -> Result<(Desired, Diagnostics)> {
        let mut diagnostics = self.warnings.clone();
        match place::render_in_project(&self.policy, &self.tree, lock) {
            Ok((desired, more)) => {
                diagnostics.extend(more);
                Ok((desired, diagnostics))
            }
            Err(problems) => {
                diagnostics.extend(problems);
                Err(diagnostics)
            }
        }
    }

    /// Compares the outputs with the disk, and writes nothing.
    pub fn plan(&self, desired: &Desired, mut history: History, purpose: Purpose) -> Result<TreePlan> {
        let ignored = IgnoredOutputs::find(&self.policy, &self.tree, desired)?;
        if purpose == Purpose::Check && !ignored.unshared.is_empty() {
            history.add_unshared(&self.tree)?;
        }
        let view = TreeView { unshared: ignored.unshared, ..TreeView::of(&self.tree) };
        let mut packs = self.policy.packs.clone();
        if history.is_blank() {
            // The targets may have changed since the lock was lost.
            for name in builtin::packs() {
                packs.push(Pack::builtin(name)?);
            }
            history.recognise(recognise::without_lock(&Places::in_project(&packs), desired, &view));
        }
        let stray_hooks = recognise::stray_hooks(&Places::in_project(&packs), desired, &history.known, &view);
        history.known.absorb(stray_hooks);
        let mut plan = TreePlan::take(&view, history, desired, Some(&self.policy.layers.name()))?;
        plan.plan.warnings.extend(ignored.warnings);
        review_plan(&self.policy, &view, desired, &mut plan, purpose)?;
        if purpose == Purpose::Check {
            plan.excuse_missing(&view.unshared);
        }
        Ok(plan)
    }
}

impl Tree {
    /// Loads the policy in the file `name`.
    pub fn policy(&self, name: &str) -> Result<(Policy, Diagnostics)> {
        policy::load(self.source(name)?, self).map_err(|problems| vendor::add_causes(self, problems))
    }

    pub(super) fn source(&self, name: &str) -> Result<Arc<Source>> {
        match self.read(name)? {
            Some(file) => Source::decode(name, file.bytes),
            None => Err(Diagnostic::error(Code::MissingFile, format!("there is no file {name}")).into()),
        }
    }
}

/// The packs that the policy in a file targets, whatever may be wrong with the rest of it.
pub fn packs_of(policy: &Path) -> Result<Vec<Arc<Pack>>> {
    let (tree, name) = project_tree(policy)?;
    policy::load_packs(tree.source(&name)?, &tree)
}

/// Refuses to start a project where its outputs would be the hosts' user-wide files.
pub fn refuse_user_wide_folder(tree: &Tree, packs: &[Arc<Pack>]) -> Result<()> {
    let Some(cause) = why_user_wide(tree, packs)? else { return Ok(()) };
    let help = "run this in a project's folder; `rolecast install` is the way to have roles in every project";
    Err(Diagnostic::error(Code::OtherPolicy, format!("nothing was written: {cause}")).help(help).into())
}

fn why_user_wide(tree: &Tree, packs: &[Arc<Pack>]) -> Result<Option<String>> {
    let here = tree.dir().display();
    let is_here = |folder: &Path| dunce::canonicalize(folder).is_ok_and(|folder| folder == tree.dir());
    let mut homes = Vec::new();
    for spec in packs.iter().filter_map(|pack| pack.spec()) {
        let Some(home) = host_home(spec) else { continue };
        if is_here(&home) {
            return Ok(Some(format!("{here} is the user-wide folder of {}", spec.title)));
        }
        homes.push((spec, home));
    }
    // Outputs that are here already may as well be kept up to date. A lock that `update` made tells of none.
    let has_only_pins = tree.locate(VENDOR)?.metadata.is_some() && History::of_lock(tree)?.is_blank();
    if !has_only_pins && tree.locate(lock::FILE_NAME)?.metadata.is_some() {
        return Ok(None);
    }
    if env::home_dir().is_some_and(|home| is_here(&home)) {
        return Ok(Some(format!(
            "{here} is your home folder, where the hosts keep their settings for every project"
        )));
    }
    // A repository of dotfiles is linked into the home, file by file or folder by folder.
    for (spec, home) in homes {
        let Ok(home) = Tree::open(&home) else { continue };
        for project_file in &spec.settings.project {
            let Some(real) = tree.real(project_file) else { continue };
            if spec.settings.user.iter().any(|user_file| home.real(user_file).as_ref() == Some(&real)) {
                return Ok(Some(format!(
                    "{project_file} holds the settings of {} for every project",
                    spec.title
                )));
            }
        }
    }
    Ok(None)
}
