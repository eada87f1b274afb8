//! Finds a project and loads its policy.

use std::path::{Path, PathBuf};

use super::Tree;
use crate::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::lock::Lock;
use crate::policy::{self, Policy};
use crate::source::{Inputs, Source};

pub struct Project {
    /// The policy's folder.
    pub tree: Tree,
    pub policy: Policy,
    pub warnings: Diagnostics,
}

fn is_repository(dir: &Path) -> bool {
    dir.join(".git").exists()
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
    Err(Diagnostic::error(format!("there is no {} here or above", policy::FILE_NAME)).help(help).into())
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
}

impl Tree {
    /// Loads the policy in the file `name`.
    pub fn policy(&self, name: &str) -> Result<(Policy, Diagnostics)> {
        let file = self.read(name)?.ok_or_else(|| Diagnostic::error(format!("there is no file {name}")))?;
        policy::load(Source::decode(name, file.bytes)?, self)
    }
}

/// The main checkout of the repository, if `root` is a linked worktree of it.
pub fn main_checkout(root: &Path) -> Option<PathBuf> {
    let link = std::fs::read_to_string(root.join(".git")).ok()?;
    let own = dunce::canonicalize(root.join(link.strip_prefix("gitdir:")?.trim())).ok()?;
    Some(own.parent().filter(|all| all.ends_with(".git/worktrees"))?.ancestors().nth(2)?.to_owned())
}
