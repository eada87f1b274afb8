//! What has changed in a repository since some moment, without what was uncommitted before it.
//!
//! Nothing is written to git's folder, which a sandbox would not allow. Git names the files that differ
//! from a commit, and a copy is kept of each that did so at the start.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::git::{Repository, Status, is_repository};
use super::sessions::SessionFolder;
use crate::base::diagnostic::Result;

/// A larger file is known by its size and its time, and is not shown.
const MAX_READ_BYTES: u64 = 1 << 20;

/// With more files than this, each is known by its size and its time. Some folder is then not ignored
/// that should be.
const MAX_READ_FILES: usize = 1000;

const BASELINE_FILE: &str = "baseline.json";

/// The name of the file that has the copies, one after the other.
const COPIES_FILE: &str = "baseline.data";

#[derive(Deserialize, Serialize)]
pub struct Baseline {
    root: PathBuf,
    /// The commit that was checked out, unless there was none yet.
    commit: Option<String>,
    /// The files that differed from it.
    dirty: BTreeMap<String, DirtyFile>,
    /// It leaves out what was uncommitted at its time.
    pub is_exact: bool,
}

#[derive(Deserialize, Serialize)]
struct DirtyFile {
    stamp: String,
    /// Where its content is among the copies, if it was there and small enough.
    copy: Option<(usize, usize)>,
}

/// One file that is not as it was.
pub struct Change {
    pub path: String,
    pub before: Content,
    pub after: Content,
}

#[derive(PartialEq)]
pub enum Content {
    Absent,
    Bytes(Vec<u8>),
    /// It is a folder, or too large. The text changes when it does.
    Unread(String),
}

/// The work tree as git has just seen it.
pub struct WorkTree {
    repository: Repository,
    root: PathBuf,
    status: Status,
}

impl WorkTree {
    /// That of the repository around `folder`. It is `None` outside git.
    pub fn around(folder: &Path) -> Option<WorkTree> {
        // Paths are compared with real ones, and on Windows a process may know its folder by another name.
        let root = dunce::canonicalize(folder.ancestors().find(|folder| is_repository(folder))?).ok()?;
        let repository = Repository::at(root.clone());
        let status = repository.status().ok()?;
        Some(WorkTree { repository, root, status })
    }

    /// Stores a baseline. Unless it `is_exact`, it is that of the last commit.
    pub fn store_baseline(&self, folder: &SessionFolder, is_exact: bool) -> Result<()> {
        let mut dirty = BTreeMap::new();
        let mut copies = Vec::new();
        for path in self.status.dirty.iter().filter(|_| is_exact) {
            let mut copy = None;
            if let Content::Bytes(bytes) = self.content(path, self.status.dirty.len()) {
                copy = Some((copies.len(), copies.len() + bytes.len()));
                copies.extend(bytes);
            }
            dirty.insert(path.clone(), DirtyFile { stamp: self.stamp(path), copy });
        }
        let baseline =
            Baseline { root: self.root.clone(), commit: self.status.commit.clone(), dirty, is_exact };
        folder.write(COPIES_FILE, &copies)?;
        folder.write(BASELINE_FILE, &serde_json::to_vec(&baseline).unwrap_or_default())
    }

    /// A text that changes whenever a file does, and not with a commit.
    pub fn fingerprint(&self, baseline: &Baseline, ignored: &[String]) -> Option<String> {
        let paths = self.candidates(baseline, ignored)?;
        let mut hasher = Xxh3::new();
        for path in &paths {
            let content = match self.content(path, paths.len()) {
                Content::Absent => String::new(),
                Content::Bytes(bytes) => xxh3_64(&bytes).to_string(),
                Content::Unread(stamp) => stamp,
            };
            hasher.update(format!("{path}\0{content}\0").as_bytes());
        }
        Some(format!("{:016x}", hasher.digest()))
    }

    /// Each file that differs from the baseline, in the order of their paths.
    pub fn changes(
        &self,
        baseline: &Baseline,
        folder: &SessionFolder,
        ignored: &[String],
    ) -> Option<Vec<Change>> {
        let mut paths = self.candidates(baseline, ignored)?;
        paths.retain(|path| baseline.dirty.get(path).is_none_or(|file| file.stamp != self.stamp(path)));
        let copies = folder.read(COPIES_FILE).unwrap_or_default();
        let mut committed = BTreeMap::new();
        if let Some(commit) = &baseline.commit
            && paths.len() <= MAX_READ_FILES
        {
            let were_clean: Vec<_> =
                paths.iter().filter(|&path| !baseline.dirty.contains_key(path)).collect();
            committed = self.repository.files_at(commit, &were_clean, MAX_READ_BYTES).ok()?;
        }

        let mut changes = Vec::new();
        for path in &paths {
            let before = match (baseline.dirty.get(path), committed.remove(path)) {
                (Some(DirtyFile { copy: Some((start, end)), .. }), _) => {
                    Content::Bytes(copies.get(*start..*end)?.to_vec())
                }
                (Some(file), _) if file.stamp.is_empty() => Content::Absent,
                (Some(file), _) => Content::Unread(file.stamp.clone()),
                (None, Some(Some(bytes))) => Content::Bytes(bytes),
                (None, Some(None)) => Content::Unread(String::new()),
                (None, None) => Content::Absent,
            };
            let after = self.content(path, paths.len());
            if before != after {
                changes.push(Change { path: path.clone(), before, after });
            }
        }
        Some(changes)
    }

    /// The files that may differ from the baseline. `ignored` has absolute paths.
    fn candidates(&self, baseline: &Baseline, ignored: &[String]) -> Option<BTreeSet<String>> {
        let mut paths: BTreeSet<String> =
            self.status.dirty.iter().chain(baseline.dirty.keys()).cloned().collect();
        if let Some(commit) = &self.status.commit
            && self.status.commit != baseline.commit
        {
            paths.extend(self.repository.changed_between(baseline.commit.as_deref(), commit).ok()?);
        }
        paths.retain(|path| !ignored.iter().any(|other| self.root.join(path) == Path::new(other)));
        Some(paths)
    }

    /// A link is not followed: its content is the path in it, as for git.
    fn content(&self, path: &str, file_count: usize) -> Content {
        let file = self.root.join(path);
        let Ok(metadata) = file.symlink_metadata() else { return Content::Absent };
        if let Ok(target) = fs::read_link(&file) {
            return Content::Bytes(target.into_os_string().into_encoded_bytes());
        }
        let is_readable =
            metadata.is_file() && metadata.len() <= MAX_READ_BYTES && file_count <= MAX_READ_FILES;
        if is_readable && let Ok(bytes) = fs::read(&file) {
            return Content::Bytes(bytes);
        }
        Content::Unread(self.stamp(path))
    }

    /// The file's size and time. It is empty if there is no such file.
    fn stamp(&self, path: &str) -> String {
        let Ok(metadata) = self.root.join(path).symlink_metadata() else { return String::new() };
        let time = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        format!("{}@{}", metadata.len(), time.unwrap_or_default().as_nanos())
    }
}

impl Baseline {
    pub fn stored_in(folder: &SessionFolder) -> Option<Baseline> {
        serde_json::from_slice(&folder.read(BASELINE_FILE)?).ok()
    }

    pub fn remove_from(folder: &SessionFolder) {
        folder.remove(BASELINE_FILE);
        folder.remove(COPIES_FILE);
    }

    /// The root of its repository.
    pub fn root(&self) -> &Path {
        &self.root
    }
}
