//! The real files that a policy is made from. None of them is ever replaced or deleted as an output.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::tree::with_slashes;
use crate::base::folder_glob::FolderGlob;

#[derive(Clone, Default)]
pub struct Sources {
    /// The policy's folder.
    pub(super) folder: PathBuf,
    /// The files that were asked for, present or not.
    pub(super) files: BTreeSet<PathBuf>,
    /// The folders that were listed, which only `--watch` cares about.
    pub(super) listed: BTreeSet<PathBuf>,
    /// The folders that a mirror copies.
    pub(super) mirrored: HashSet<PathBuf>,
    /// The files that a glob of `include` has matched.
    pub(super) included: HashSet<PathBuf>,
    /// Each glob of a mirror or of `include`, with the real folder that it starts from.
    pub(super) globs: Vec<(PathBuf, FolderGlob)>,
}

impl Sources {
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Whether the file is a source, or would become one if it were written.
    pub fn contains(&self, real: &Path) -> bool {
        if self.files.contains(real) {
            return true;
        }
        if self.globs.is_empty() {
            return false;
        }
        let is_matched = |(root, glob): &(PathBuf, FolderGlob)| {
            real.strip_prefix(root).is_ok_and(|below| glob.takes(&with_slashes(below)))
        };
        real.ancestors().any(|folder| self.mirrored.contains(folder)) || self.globs.iter().any(is_matched)
    }

    /// The files that were read by name, and not as part of a folder or through a glob.
    pub fn named_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().filter(|file| {
            !self.included.contains(*file)
                && !file
                    .ancestors()
                    .any(|folder| self.listed.contains(folder) || self.mirrored.contains(folder))
        })
    }

    /// The files and folders whose change can change the outputs.
    pub fn to_watch(&self) -> BTreeSet<PathBuf> {
        let roots = self.globs.iter().map(|(root, _)| root);
        self.files.iter().chain(&self.listed).chain(roots).cloned().collect()
    }
}
