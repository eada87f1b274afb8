//! Which paths git would keep out of a commit, whether or not they exist yet.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use super::Tree;
use super::git::IgnoredBy;
use crate::base::diagnostic::Result;
use crate::base::parallel;
use crate::policy::mirror;

/// A file that git ignores and does not track.
pub struct IgnoredFile {
    /// As it was asked about.
    pub path: String,
    /// Where it is, behind any linked folder.
    pub entry: PathBuf,
    /// The file itself, or the outermost of its folders that a rule matches.
    pub matched: PathBuf,
    pub rule: IgnoredBy,
}

impl Tree {
    /// Those of `paths` that git ignores. The policy's folder and those above it do not count. Paths
    /// in one folder should follow each other, and git is started only if a rule matches.
    pub fn ignored<'p>(&self, paths: impl IntoIterator<Item = &'p str>) -> Result<Vec<IgnoredFile>> {
        let paths: Vec<_> = paths.into_iter().collect();
        let by_folder: Vec<_> = paths.chunk_by(|one, other| split(one).0 == split(other).0).collect();
        let mut ignored = Vec::new();
        for found in parallel::map_of_size(paths.len(), &by_folder, |paths| self.ignored_neighbours(paths)) {
            ignored.extend(found?);
        }
        Ok(ignored)
    }

    /// The same for paths in one folder.
    fn ignored_neighbours(&self, paths: &[&str]) -> Result<Vec<IgnoredFile>> {
        let repository = self.repository();
        let mut ignored = Vec::new();
        let Some(folder) = self.real(split(paths[0]).0) else { return Ok(ignored) };
        let rules = repository.usual_rules_for(&folder.join("any"));
        if rules.is_empty() {
            return Ok(ignored);
        }
        let mut ignored_folder = None;
        for outer in folder.ancestors().take_while(|outer| !self.dir().starts_with(outer)) {
            if let Some(rule) = repository.usual_rules_for(outer).ignore(outer, true) {
                ignored_folder = Some((outer.to_owned(), rule));
            }
        }
        for &path in paths {
            let entry = folder.join(split(path).1);
            let found = match &ignored_folder {
                Some(found) => Some(found.clone()),
                None => rules.ignore(&entry, false).map(|rule| (entry.clone(), rule)),
            };
            if let Some((matched, rule)) = found
                && !repository.tracks(&entry)?
            {
                ignored.push(IgnoredFile { path: path.to_owned(), entry, matched, rule });
            }
        }
        Ok(ignored)
    }

    /// The tree's own folder, and each below it that has a file with one of these names. Hidden folders and
    /// those that git ignores are passed over.
    pub fn folders_holding(&self, names: &HashSet<&str>) -> BTreeSet<PathBuf> {
        let mut folders = BTreeSet::from([self.dir().to_owned()]);
        let is_litter = |entry: &ignore::DirEntry| mirror::is_litter(&entry.file_name().to_string_lossy());
        let walk = ignore::WalkBuilder::new(self.dir()).filter_entry(move |entry| !is_litter(entry)).build();
        for entry in walk.flatten() {
            if entry.file_name().to_str().is_some_and(|name| names.contains(name))
                && let Some(folder) = entry.path().parent()
            {
                folders.insert(folder.to_owned());
            }
        }
        folders
    }
}

/// A path's folder and its last part.
fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}
