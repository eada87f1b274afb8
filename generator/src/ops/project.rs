//! Finds a project and loads its policy.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::inputs::Inputs;
use crate::base::path::RelPath;
use crate::base::source::Source;
use crate::pack::{Pack, builtin};
use crate::plan::lock::{self, Lock};
use crate::plan::recognise::{self, Places};
use crate::policy::{self, Policy};
use crate::render::output::Desired;
use crate::render::{self, Scope};
use crate::system::is_repository;
use crate::system::{History, Tree, TreePlan, TreeView};

pub struct Project {
    /// The policy's folder.
    pub tree: Tree,
    pub policy: Policy,
    pub warnings: Diagnostics,
}

/// The policy in `cwd` or the nearest folder above it, up to the repository's root.
pub fn find_policy(cwd: &Path) -> Result<PathBuf> {
    for dir in cwd.ancestors() {
        let file = dir.join(policy::FILE_NAME);
        if file.symlink_metadata().is_ok() {
            return Ok(file);
        }
        if is_repository(dir) {
            break;
        }
    }
    let help = match cwd.join("rolecast.yml").exists() {
        true => "rename rolecast.yml to rolecast.yaml",
        false => {
            "`rolecast init` starts one, `rolecast import` makes one from your agent files, and `--policy FILE` names another"
        }
    };
    Err(Diagnostic::error(Code::MissingFile, format!("there is no {} here or above", policy::FILE_NAME))
        .help(help)
        .into())
}

/// The tree for a policy file, which need not exist yet, and the file's name in it.
pub fn project_tree(policy: &Path) -> Result<(Tree, String)> {
    let folder = policy.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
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

    /// The same for a command that will compare the outputs, with the lock. Parsing YAML takes one
    /// core, so another reads the outputs meanwhile.
    pub fn open_with_outputs(policy: &Path) -> Result<(Project, Lock)> {
        let (tree, name) = project_tree(policy)?;
        let (loaded, lock) = std::thread::scope(|scope| {
            let reader = std::thread::Builder::new().spawn_scoped(scope, || tree.read_ahead());
            (tree.policy(&name), reader.ok().and_then(|reader| reader.join().ok()).unwrap_or_default())
        });
        loaded.map(|(policy, warnings)| (Project { tree, policy, warnings }, lock))
    }

    /// The outputs, with all that loading and rendering had to say. `lock` only saves time.
    pub fn render(&self, lock: &Lock) -> Result<(Desired, Diagnostics)> {
        let real_file = |_: &Pack, path: &RelPath| self.tree.real(path.as_str());
        let mut remarks = self.warnings.clone();
        match render::render_on_disk(&self.policy, Scope::Project, lock, &real_file) {
            Ok((desired, more)) => {
                remarks.extend(more);
                Ok((desired, remarks))
            }
            Err(problems) => {
                remarks.extend(problems);
                Err(remarks)
            }
        }
    }

    /// Compares the outputs with the disk, and writes nothing.
    pub fn survey(&self, desired: &Desired, mut history: History) -> Result<TreePlan> {
        let view = TreeView::of(&self.tree);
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
        TreePlan::take(&view, history, desired, Some(&self.policy.layers.name()))
    }
}

impl Tree {
    /// Loads the policy in the file `name`.
    pub fn policy(&self, name: &str) -> Result<(Policy, Diagnostics)> {
        policy::load(self.source(name)?, self)
    }

    fn source(&self, name: &str) -> Result<Arc<Source>> {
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
    let is_here = |folder: PathBuf| dunce::canonicalize(folder).is_ok_and(|folder| folder == tree.dir());
    let mut hosts = packs.iter().filter_map(|pack| pack.manifest.host.as_ref());
    let what = match hosts.find(|host| crate::host::home::host_home(host).is_some_and(is_here)) {
        Some(host) => format!("the user-wide folder of {}", host.title),
        // Outputs that are here already may as well be kept up to date.
        None if std::env::home_dir().is_some_and(is_here) && tree.peek(lock::FILE_NAME)?.is_none() => {
            "your home folder, where the hosts keep their settings for every project".to_owned()
        }
        None => return Ok(()),
    };
    let message = format!("nothing was written: {} is {what}", tree.dir().display());
    let help = "run this in a project's folder; `rolecast install` is the way to have roles in every project";
    Err(Diagnostic::error(Code::OtherPolicy, message).help(help).into())
}
