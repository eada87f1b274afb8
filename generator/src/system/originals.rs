//! Finds the files that a mirror copies, or that `include` takes roles from.

use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;

use super::Tree;
use super::git::{Absence, IgnoredBy, Repository};
use super::privacy::{Privacy, Standing};
use super::tree::with_slashes;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::folder_glob::FolderGlob;
use crate::base::inputs::{Ignored, Original, Originals};
use crate::base::source::Origin;
use crate::policy::mirror;

/// The files in the folders that `glob` matches, and where those folders really are. Links are
/// followed, inside the repository.
pub(super) fn find(tree: &Tree, privacy: &Privacy, glob: &FolderGlob) -> Result<(Originals, Vec<PathBuf>)> {
    let root = tree.locate(&glob.root)?;
    let mut walk = Walk {
        tree,
        privacy,
        glob,
        trail: Vec::new(),
        found: Originals::default(),
        candidates: Vec::new(),
        mirrored: Vec::new(),
        is_policy_private: None,
    };
    if privacy.repository_of(&root.real)?.may_be_partial() || root.metadata.is_none() {
        walk.require_checked_out("", &root.real)?;
    }
    if let Some(metadata) = &root.metadata
        && metadata.is_dir()
    {
        let repository = privacy.repository_of(&root.real)?;
        // The walk asks git for its settings and the next step for its index, so the two run at once.
        thread::scope(|scope| -> Result<()> {
            scope.spawn(|| repository.tracks(&root.real));
            walk.found.root_is_private = privacy.of(&root.real, metadata)?.is_private();
            walk.folder("", root.real.clone())
        })?;
        walk.take_what_git_would_commit()?;
    }
    walk.found.files.sort_by(|one, other| one.path.cmp(&other.path));
    walk.found.private.sort();
    Ok((walk.found, walk.mirrored))
}

struct Walk<'a> {
    tree: &'a Tree,
    privacy: &'a Privacy,
    glob: &'a FolderGlob,
    /// The real folders that lead to the one at hand. A link back to one of them would never end.
    trail: Vec<PathBuf>,
    found: Originals,
    /// The files that are not private on the face of it.
    candidates: Vec<Candidate>,
    /// The real folders that are copied.
    mirrored: Vec<PathBuf>,
    /// It is found out when the first private file is met.
    is_policy_private: Option<bool>,
}

struct Candidate {
    original: Original,
    real: PathBuf,
    repository: Arc<Repository>,
}

impl Walk<'_> {
    /// `prefix` is the folder's path below the glob's root, with a closing `/` unless it is empty.
    fn folder(&mut self, prefix: &str, real: PathBuf) -> Result<()> {
        if self.trail.contains(&real) {
            return Ok(());
        }
        if self.glob.takes(prefix) {
            self.mirrored.push(real.clone());
        }
        let unreadable = |error| Diagnostic::io("read", self.glob.path_of(prefix), &error);
        let entries: Vec<_> = fs::read_dir(&real).and_then(Iterator::collect).map_err(unreadable)?;
        // An empty folder is all that a clone shows of a submodule.
        if entries.is_empty() {
            self.require_checked_out(prefix, &real)?;
        }
        self.trail.push(real);
        for entry in entries {
            let name = entry.file_name().to_string_lossy().into_owned();
            let path = format!("{prefix}{name}");
            if !mirror::is_litter(&name) && self.glob.may_reach(&path) {
                let unreadable = |error| Diagnostic::io("read", self.glob.path_of(&path), &error);
                self.entry(&path, &entry.path(), &entry.metadata().map_err(unreadable)?)?;
            }
        }
        self.trail.pop();
        Ok(())
    }

    /// `metadata` is that of the entry itself, which may be a link.
    fn entry(&mut self, path: &str, entry: &Path, metadata: &Metadata) -> Result<()> {
        let is_copied = self.glob.takes(path);
        if mirror::is_editor_file(path) && !self.privacy.repository_of(entry)?.tracks(entry)? {
            return Ok(());
        }
        let standing = self.standing(entry, metadata)?;
        if standing == Standing::Ignored {
            return Ok(());
        }
        let location = match self.tree.locate(&self.glob.path_of(path)) {
            Ok(location) => location,
            // It is no folder and lies in none that is copied, so where it leads does not matter.
            Err(_) if !is_copied && !entry.is_dir() => return Ok(()),
            Err(problems) => return Err(problems),
        };
        let Some(target) = &location.metadata else {
            // Whoever reads the file reports the broken link. A role must not vanish without a word.
            if is_copied && self.glob.files_for().is_some() {
                self.found.files.push(Original { path: path.to_owned(), ignored: None, staged: None });
            }
            return self.require_checked_out(&format!("{path}/"), &location.real);
        };
        let is_link = location.real != location.entry;
        let is_wanted = target.is_dir() || target.is_file() && is_copied;
        if !is_wanted {
            return Ok(());
        }
        if standing.is_private() || is_link && self.standing(&location.real, target)?.is_private() {
            self.found.private.push(path.to_owned());
        } else if target.is_dir() {
            if is_link && self.privacy.repository_of(&location.real)?.may_be_partial() {
                self.require_checked_out(&format!("{path}/"), &location.real)?;
            }
            self.folder(&format!("{path}/"), location.real)?;
        } else {
            let ignored = ignored_part(entry, &standing);
            self.candidates.push(Candidate {
                original: Original { path: path.to_owned(), ignored, staged: None },
                repository: self.privacy.repository_of(&location.real)?,
                real: location.real,
            });
        }
        Ok(())
    }

    fn standing(&mut self, entry: &Path, metadata: &Metadata) -> Result<Standing> {
        let standing = self.privacy.of(entry, metadata)?;
        if standing.is_private() && self.takes_private()? { Ok(Standing::Shared) } else { Ok(standing) }
    }

    /// Whoever keeps a policy private does not mean to share its roles either.
    fn takes_private(&mut self) -> Result<bool> {
        let Some(policy) = self.glob.files_for().and_then(Origin::file) else { return Ok(false) };
        if self.is_policy_private.is_none() {
            self.is_policy_private = Some(self.tree.is_private(policy)?);
        }
        Ok(self.is_policy_private == Some(true))
    }

    /// What git commits of a file can differ from what is on the disk, and a copy must show no more.
    fn take_what_git_would_commit(&mut self) -> Result<()> {
        let candidates = std::mem::take(&mut self.candidates);
        for group in candidates.chunk_by(|one, other| Arc::ptr_eq(&one.repository, &other.repository)) {
            let repository = &group[0].repository;
            let paths: Vec<_> = group.iter().map(|candidate| candidate.real.clone()).collect();
            for (candidate, filter) in group.iter().zip(repository.filters(&paths)?) {
                let mut original = candidate.original.clone();
                if filter.is_some() && filter != self.filter_of_a_copy(&candidate.real)? {
                    self.found.private.push(original.path);
                    continue;
                }
                if repository.overlooks(&candidate.real)? {
                    original.staged = Some(repository.staged_content(&candidate.real)?);
                }
                self.found.files.push(original);
            }
        }
        Ok(())
    }

    /// The filter that a file of the same name gets in any other folder of the project.
    fn filter_of_a_copy(&self, original: &Path) -> Result<Option<String>> {
        let copy = self.tree.dir().join("copy").join(original.file_name().unwrap_or_default());
        let filters = self.privacy.repository_of(&copy)?.filters(&[copy])?;
        Ok(filters.into_iter().next().flatten())
    }

    /// Refuses to go on if git has not checked out something that the glob could match in the folder
    /// at `prefix`. Its copies would otherwise be taken for orphans.
    fn require_checked_out(&self, prefix: &str, real: &Path) -> Result<()> {
        for (absent, why) in self.privacy.repository_of(real)?.absent_around(real)? {
            let below = with_slashes(absent.strip_prefix(real).unwrap_or(Path::new("")));
            if !self.glob.may_reach(format!("{prefix}{below}").trim_end_matches('/')) {
                continue;
            }
            let name = with_slashes(absent.strip_prefix(self.tree.root()).unwrap_or(&absent));
            let (reason, help) = match why {
                Absence::Submodule => {
                    ("a submodule that is not checked out", "run `git submodule update --init`")
                }
                Absence::SparseCheckout => {
                    ("outside the sparse checkout", "add its folder with `git sparse-checkout add`")
                }
            };
            let user = if self.glob.files_for().is_some() { "`include`" } else { "the mirror" };
            let message = format!("{user} needs {name}, which is {reason}");
            return Err(Diagnostic::error(Code::MissingSource, message).help(help).into());
        }
        Ok(())
    }
}

/// How a `.gitignore` applies to a file that git tracks all the same. Personal rules do not count,
/// since the outputs must be the same in every checkout.
fn ignored_part(file: &Path, standing: &Standing) -> Option<Ignored> {
    let Standing::TrackedThoughIgnored(ignored, IgnoredBy::File(rules_folder)) = standing else {
        return None;
    };
    let parts_below = |folder: &Path| file.strip_prefix(folder).map_or(0, |below| below.iter().count());
    Some(Ignored { parts: parts_below(ignored) + 1, parts_below_rule: parts_below(rules_folder) })
}
