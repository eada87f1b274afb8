//! A tree as a plan sees it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::tree::{attributes, with_slashes};
use super::{Sources, Tree};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::inputs::File;
use crate::base::path::{RelPath, folders_of};
use crate::plan::{Disk, Spot};

pub struct TreeView<'a> {
    pub tree: &'a Tree,
    /// What the policy is made from. Under `install` that lies in another tree.
    pub sources: Sources,
    /// The real files that installations in other homes need.
    pub held_elsewhere: HashSet<PathBuf>,
    /// The outputs that are kept out of git.
    pub unshared: HashSet<RelPath>,
}

impl<'a> TreeView<'a> {
    /// The view of a tree that the policy was loaded from.
    pub fn of(tree: &'a Tree) -> TreeView<'a> {
        TreeView {
            tree,
            sources: tree.sources().clone(),
            held_elsewhere: HashSet::new(),
            unshared: HashSet::new(),
        }
    }

    /// The files in a folder that stands where a file is needed.
    fn contents(&self, folder: &RelPath, real: &Path) -> Result<Vec<RelPath>> {
        let mut files = Vec::new();
        for entry in walkdir::WalkDir::new(real).sort_by_file_name() {
            let entry = entry.map_err(|error| Diagnostic::io("read", folder, &error.into()))?;
            if entry.file_type().is_file() {
                let below = with_slashes(entry.path().strip_prefix(real).unwrap_or(entry.path()));
                files.push(RelPath::new(&format!("{folder}/{below}"))?);
            } else if !entry.file_type().is_dir() {
                return Err(not_a_file(folder).into());
            }
        }
        Ok(files)
    }

    /// The file that stands where `path` needs a folder, if there is one.
    fn file_on_the_way(&self, path: &RelPath) -> Result<Option<RelPath>> {
        for folder in folders_of(path.as_str()).rev() {
            match self.tree.locate(folder)?.metadata {
                Some(metadata) if metadata.is_dir() => return Ok(None),
                Some(_) => return Ok(Some(RelPath::new(folder)?)),
                None => {}
            }
        }
        Ok(None)
    }
}

fn not_a_file(path: &RelPath) -> Diagnostic {
    Diagnostic::error(Code::Conflict, format!("{path} is a folder, where an output needs a file"))
        .help("move it away")
}

impl Disk for TreeView<'_> {
    fn locate(&self, path: &RelPath) -> Result<Spot> {
        let location = self.tree.locate(path.as_str())?;
        let is_link = location.entry != location.real;
        let obstacles = match &location.metadata {
            Some(metadata) if metadata.is_dir() && is_link => return Err(not_a_file(path).into()),
            Some(metadata) if metadata.is_dir() => Some(self.contents(path, &location.real)?),
            Some(_) => None,
            None if location.is_below_file => self.file_on_the_way(path)?.map(|file| vec![file]),
            None => None,
        };
        Ok(Spot {
            via: self.tree.via(path.as_str(), &location.real),
            is_link,
            attributes: location.metadata.as_ref().map(attributes),
            is_source: self.sources.contains(&location.real),
            is_held_elsewhere: self.held_elsewhere.contains(&location.real),
            obstacles,
            real: location.real,
        })
    }

    fn read(&self, path: &RelPath) -> Result<Option<File>> {
        self.tree.peek(path.as_str())
    }

    fn read_located(&self, path: &RelPath, spot: &Spot) -> Result<Option<File>> {
        self.tree.peek_located(path.as_str(), &spot.real, spot.attributes, spot.is_link)
    }

    fn list(&self, folder: &str) -> Result<Vec<String>> {
        self.tree.files(folder)
    }

    fn is_same_file(&self, one: &RelPath, other: &RelPath) -> bool {
        let [one, other] = [one, other].map(|path| self.tree.dir().join(path.as_str()));
        same_file::is_same_file(one, other).unwrap_or(false)
    }
}
