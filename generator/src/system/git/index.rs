//! What a repository tracks. Only git can read its index, so it is asked, and only when an answer
//! depends on it.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, PoisonError};

use super::Repository;
use super::folders::git_dir;
use crate::base::diagnostic::Result;

/// By the path in the repository.
pub type Index = BTreeMap<String, Tracked>;

#[derive(Clone, Copy, PartialEq)]
pub enum Tracked {
    File,
    Link,
    Submodule,
    /// Git does not look at the file on the disk. A sparse checkout leaves such a file out, and a
    /// user can mark one so to keep an edit of it local.
    SkipWorktree,
    /// The other mark by which users keep an edit local.
    AssumeUnchanged,
}

impl Repository {
    /// Whether git tracks this file, or anything in this folder.
    pub fn tracks(&self, path: &Path) -> Result<bool> {
        let name = self.name_of(path);
        let index = self.index_around(&name)?;
        Ok(index.contains_key(&name) || entries_below(&index, &name).next().is_some())
    }

    /// Whether git has a symbolic link here, whatever is on the disk.
    pub fn tracks_link(&self, path: &Path) -> Result<bool> {
        let name = self.name_of(path);
        Ok(self.index_around(&name)?.get(&name) == Some(&Tracked::Link))
    }

    /// Whether git has been told to overlook changes to this file.
    pub fn overlooks(&self, path: &Path) -> Result<bool> {
        let name = self.name_of(path);
        let index = self.index_around(&name)?;
        Ok(matches!(index.get(&name), Some(Tracked::SkipWorktree | Tracked::AssumeUnchanged)))
    }

    /// The content that git's index has for a file.
    pub fn staged_content(&self, path: &Path) -> Result<Vec<u8>> {
        let object = format!(":0:{}", self.name_of(path));
        Ok(self.git_bytes(&["cat-file", "blob", &object], Stdio::null())?)
    }

    /// Whether the repository has a way to leave tracked files off the disk.
    pub fn may_be_partial(&self) -> bool {
        self.root.join(".gitmodules").exists() || git_dir(&self.root).join("info/sparse-checkout").exists()
    }

    /// What git tracks in or around a folder and has not checked out, each with the reason.
    pub fn absent_around(&self, folder: &Path) -> Result<Vec<(PathBuf, Absence)>> {
        let name = self.name_of(folder);
        let index = self.index_around(&name)?;
        let ends = name.match_indices('/').map(|(end, _)| end).chain([name.len()]);
        let above = ends.filter_map(|end| index.get_key_value(&name[..end]));
        let mut absent = Vec::new();
        for (name, tracked) in above.chain(entries_below(&index, &name)) {
            let path = self.root.join(name);
            if *tracked == Tracked::Submodule && is_empty_or_absent(&path) {
                absent.push((path, Absence::Submodule));
            } else if *tracked == Tracked::SkipWorktree && !path.exists() {
                absent.push((path, Absence::SparseCheckout));
            }
        }
        Ok(absent)
    }

    /// The part of the index that has the same top-level name as `name`.
    fn index_around(&self, name: &str) -> Result<Arc<Index>> {
        let top = match name.split('/').next() {
            Some(top) if !top.is_empty() && !self.lists_whole_index => top,
            _ => ".",
        };
        let mut known = self.index.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(index) = known.get(top) {
            return Ok(index.clone());
        }
        let mut index = Index::new();
        if git_dir(&self.root).join("index").exists() {
            let listing = self.git(&["ls-files", "-z", "-v", "--stage", "--", top])?;
            index.extend(listing.split('\0').filter_map(parse_entry));
        } else if self.root.join(".gitmodules").is_file() {
            // An unpacked archive has no index, and still says which of its folders are submodules.
            let arguments = ["config", "-z", "--file", ".gitmodules", "--get-regexp", r"\.path$"];
            for entry in self.git(&arguments).unwrap_or_default().split('\0') {
                if let Some((_, path)) = entry.split_once('\n') {
                    index.insert(path.to_owned(), Tracked::Submodule);
                }
            }
        }
        let index = Arc::new(index);
        known.insert(top.to_owned(), index.clone());
        Ok(index)
    }
}

fn is_empty_or_absent(folder: &Path) -> bool {
    match fs::read_dir(folder) {
        Ok(mut entries) => entries.next().is_none(),
        Err(_) => true,
    }
}

/// Why something that git tracks is not on the disk.
#[derive(Clone, Copy)]
pub enum Absence {
    Submodule,
    SparseCheckout,
}

/// Reads `TAG MODE OBJECT STAGE<tab>PATH`.
fn parse_entry(entry: &str) -> Option<(String, Tracked)> {
    let (details, path) = entry.split_once('\t')?;
    let mut details = details.split(' ');
    let tracked = match (details.next()?, details.next()?) {
        ("S" | "s", _) => Tracked::SkipWorktree,
        (_, "120000") => Tracked::Link,
        (_, "160000") => Tracked::Submodule,
        ("h", _) => Tracked::AssumeUnchanged,
        _ => Tracked::File,
    };
    Some((path.to_owned(), tracked))
}

fn entries_below<'a>(
    index: &'a Index,
    folder: &str,
) -> impl Iterator<Item = (&'a String, &'a Tracked)> + use<'a> {
    let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
    let from_prefix = index.range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded));
    from_prefix.take_while(move |(name, _)| name.starts_with(&prefix))
}
