//! Finds the folders of a repository that hold a policy or its outputs.

use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};

use super::is_repository;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::path::VENDOR;
use crate::plan::lock;
use crate::policy::{self, mirror};

/// The folders at or below `root` that have a policy or a lock, in the order of their paths. Links, other
/// repositories, fetched layers and the folders that git ignores are not searched. A folder that cannot be
/// read is added to `problems`, since it may hide a policy.
pub fn project_folders(root: &Path, problems: &mut Diagnostics) -> Vec<PathBuf> {
    let is_in_git = is_repository(root);
    let walk = WalkBuilder::new(root)
        .hidden(false)
        .ignore(false)
        .parents(false)
        .require_git(false)
        .git_global(is_in_git)
        .current_dir(root)
        .filter_entry(is_searched)
        .build();
    let mut folders = Vec::new();
    for entry in walk {
        match entry {
            Ok(entry) => {
                let has = |name: &str| entry.path().join(name).symlink_metadata().is_ok();
                if has(policy::FILE_NAME) || has(lock::FILE_NAME) {
                    folders.push(entry.into_path());
                }
            }
            Err(error) => {
                problems.push(Diagnostic::error(Code::Io, format!("cannot search for policies: {error}")));
            }
        }
    }
    folders.sort();
    folders
}

fn is_searched(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    entry.file_type().is_some_and(|kind| kind.is_dir())
        && name != VENDOR
        && !mirror::is_litter(&name)
        && !is_repository(entry.path())
}
