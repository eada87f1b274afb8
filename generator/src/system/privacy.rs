//! Which of a project's files the user keeps to themselves: those that git ignores, and those that
//! only their owner can read. A file that git tracks is shared, whatever else is true of it.

use std::collections::HashMap;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::git::{self, IgnoredBy, Repository};
use crate::base::diagnostic::Result;

pub struct Privacy {
    /// The policy's folder. It and the folders above it make nothing private, since the outputs are
    /// in them as well.
    project: PathBuf,
    pub outermost: Arc<Repository>,
    folders: Mutex<HashMap<PathBuf, Inherited>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Standing {
    Shared,
    /// Git tracks it, though a rule ignores this file or folder on the way to it.
    TrackedThoughIgnored(PathBuf, IgnoredBy),
    Ignored,
    OwnerOnly,
}

/// What a folder passes on to the files in it.
#[derive(Clone)]
struct Inherited {
    repository: Arc<Repository>,
    /// The outermost folder that is ignored, and the rule.
    ignored: Option<(PathBuf, IgnoredBy)>,
    owner_only: bool,
}

impl Standing {
    pub fn is_private(&self) -> bool {
        matches!(self, Standing::Ignored | Standing::OwnerOnly)
    }
}

impl Privacy {
    /// `root` is the repository's, or `project` again outside a repository.
    pub fn new(project: PathBuf, root: PathBuf) -> Privacy {
        Privacy { project, outermost: Arc::new(Repository::at(root)), folders: Mutex::default() }
    }

    /// The innermost repository around a path.
    pub fn repository_of(&self, path: &Path) -> Result<Arc<Repository>> {
        Ok(self.inside(path.parent().unwrap_or(path))?.repository)
    }

    /// The standing of a file, a folder or a link itself. No folder on the way to it is a link.
    pub fn of(&self, path: &Path, metadata: &Metadata) -> Result<Standing> {
        let Inherited { repository, ignored, owner_only } = self.entry(path, Some(metadata))?;
        if ignored.is_none() && !owner_only {
            return Ok(Standing::Shared);
        }
        Ok(match (repository.tracks(path)?, ignored) {
            (true, Some((ignored, rule))) => Standing::TrackedThoughIgnored(ignored, rule),
            (true, None) => Standing::Shared,
            (false, Some(_)) => Standing::Ignored,
            (false, None) => Standing::OwnerOnly,
        })
    }

    /// What is true of `path` as an entry of its parent.
    fn entry(&self, path: &Path, metadata: Option<&Metadata>) -> Result<Inherited> {
        let mut state = self.inside(path.parent().unwrap_or(path))?;
        if self.project.starts_with(path) {
            return Ok(state);
        }
        if state.ignored.is_none() {
            let rule = state.repository.ignores(path, metadata.is_none_or(Metadata::is_dir));
            state.ignored = rule.map(|rule| (path.to_owned(), rule));
        }
        state.owner_only |= metadata.is_some_and(is_owner_only);
        Ok(state)
    }

    fn inside(&self, folder: &Path) -> Result<Inherited> {
        if self.project.starts_with(folder) {
            return Ok(Inherited { repository: self.outermost.clone(), ignored: None, owner_only: false });
        }
        if let Some(known) = self.folders.lock().unwrap_or_else(PoisonError::into_inner).get(folder) {
            return Ok(known.clone());
        }
        let metadata = folder.symlink_metadata().ok();
        let mut state = self.entry(folder, metadata.as_ref())?;
        // A repository inside this one has rules of its own, unless this one hides it whole.
        if git::is_repository(folder) {
            let is_hidden = match &metadata {
                Some(metadata) => self.of(folder, metadata)?.is_private(),
                None => false,
            };
            if !is_hidden {
                let repository = Arc::new(Repository::at(folder.to_owned()));
                state = Inherited { repository, ignored: None, owner_only: false };
            }
        }
        self.folders.lock().unwrap_or_else(PoisonError::into_inner).insert(folder.to_owned(), state.clone());
        Ok(state)
    }
}

#[cfg(unix)]
fn is_owner_only(metadata: &Metadata) -> bool {
    // Others need to search a folder to reach what is in it, and to read a file.
    let needed = if metadata.is_dir() { 0o011 } else { 0o044 };
    std::os::unix::fs::MetadataExt::mode(metadata) & needed == 0
}

#[cfg(not(unix))]
fn is_owner_only(_: &Metadata) -> bool {
    false
}
