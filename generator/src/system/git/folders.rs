//! Where git keeps the parts of a repository, and where its checkouts are.

use std::fs;
use std::path::{Path, PathBuf};

pub fn is_repository(dir: &Path) -> bool {
    dir.join(".git").exists()
}

/// The main checkout of the repository, if `root` is a linked worktree of it.
pub fn main_checkout(root: &Path) -> Option<PathBuf> {
    let git_dir = dunce::canonicalize(git_dir(root)).ok()?;
    let worktrees = git_dir.parent()?;
    if !worktrees.ends_with(".git/worktrees") {
        return None;
    }
    Some(worktrees.parent()?.parent()?.to_owned())
}

/// The roots of all the checkouts of the repository in `root`. Git also lists a linked worktree that
/// has been deleted, until it is pruned.
pub fn checkouts(root: &Path) -> Vec<PathBuf> {
    let mut roots = vec![root.to_owned()];
    roots.extend(main_checkout(root));
    let Ok(worktrees) = fs::read_dir(common_dir(root).join("worktrees")) else { return roots };
    for worktree in worktrees.flatten() {
        let Ok(pointer) = fs::read_to_string(worktree.path().join("gitdir")) else { continue };
        if let Some(linked) = worktree.path().join(pointer.trim()).parent() {
            // The path may be relative.
            roots.push(dunce::canonicalize(linked).unwrap_or_else(|_| linked.to_owned()));
        }
    }
    roots
}

/// In a worktree or a submodule, `.git` is a file that names the folder.
pub fn git_dir(root: &Path) -> PathBuf {
    let pointer = fs::read_to_string(root.join(".git")).unwrap_or_default();
    root.join(pointer.strip_prefix("gitdir:").map_or(".git", str::trim))
}

/// The part of git's folder that all worktrees of a repository share.
pub fn common_dir(root: &Path) -> PathBuf {
    let git_dir = git_dir(root);
    let pointer = fs::read_to_string(git_dir.join("commondir")).unwrap_or_default();
    git_dir.join(pointer.trim())
}
