//! Readers that leave something out: what is personal, or what is Rolecast's.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use serde_json::{Map, Value};

use crate::base::diagnostic::Result;
use crate::format::splice::block::Markers;
use crate::format::{Format, splice};
use crate::host::view::{Memo, Reader, SeenFile};
use crate::plan::lock::{Hash, Lock, Record, Unit};
use crate::plan::recognise;
use crate::policy::Policy;
use crate::system::{self, Tree, with_slashes};

/// The files of a project that every checkout has, or will have once they are committed.
pub struct SharedFiles<'a> {
    base: &'a dyn Reader,
    tree: &'a Tree,
    policy: &'a Policy,
    heeds_git: OnceLock<bool>,
    files: Memo<Option<Arc<SeenFile>>>,
}

/// The files as they would be if Rolecast had never written to them.
pub struct UsersPart<'a> {
    base: &'a dyn Reader,
    /// Each folder that has outputs, with its lock.
    locks: Vec<(&'a Path, &'a Lock)>,
    files: Memo<Option<Arc<SeenFile>>>,
}

impl<'a> SharedFiles<'a> {
    pub fn of(base: &'a dyn Reader, tree: &'a Tree, policy: &'a Policy) -> SharedFiles<'a> {
        SharedFiles { base, tree, policy, heeds_git: OnceLock::new(), files: Memo::default() }
    }

    fn is_personal(&self, path: &Path) -> bool {
        let mut names = self.policy.rendered_hosts().flat_map(|host| &host.spec().personal);
        if names.any(|name| path.ends_with(name)) {
            return true;
        }
        // Where the policy itself is kept out of git, nothing of its project is meant for other checkouts.
        let heeds_git = self.heeds_git.get_or_init(|| {
            system::is_repository(self.tree.root()) && !self.is_ignored(&self.policy.layers.name())
        });
        *heeds_git && self.is_ignored(&self.tree.relative(path))
    }

    fn is_ignored(&self, path: &str) -> bool {
        self.tree.ignored([path]).is_ok_and(|ignored| !ignored.is_empty())
    }
}

impl Reader for SharedFiles<'_> {
    fn read(&self, path: &Path) -> Option<Arc<SeenFile>> {
        self.files.get(path, || {
            let file = self.base.read(path)?;
            if self.is_personal(path) { None } else { Some(file) }
        })
    }

    fn list(&self, folder: &Path) -> Result<Vec<String>> {
        self.base.list(folder)
    }

    fn folders(&self, folder: &Path) -> Vec<String> {
        self.base.folders(folder)
    }

    fn real(&self, path: &Path) -> PathBuf {
        self.base.real(path)
    }
}

impl<'a> UsersPart<'a> {
    pub fn of(base: &'a dyn Reader, locks: Vec<(&'a Path, &'a Lock)>) -> UsersPart<'a> {
        UsersPart { base, locks, files: Memo::default() }
    }

    fn strip(&self, path: &Path, file: Arc<SeenFile>) -> Option<Arc<SeenFile>> {
        let mut is_among_outputs = false;
        let mut records = Vec::new();
        for (folder, lock) in &self.locks {
            for name in [path, &file.real] {
                if let Ok(below) = name.strip_prefix(folder) {
                    is_among_outputs = true;
                    records.extend(lock.records_of(&with_slashes(below)));
                }
            }
        }
        if !is_among_outputs || file.failure.is_some() {
            return Some(file);
        }

        let was_there =
            records.iter().any(|record| record.predates || record.found && record.unit == Unit::File);
        let name = with_slashes(path);
        let format = Format::of(&name);
        if format != Format::Text {
            let Ok(document) = file.document(format) else { return Some(file) };
            if records.is_empty() {
                return Some(file);
            }
            let keys = without_own_keys(&document.keys, &records);
            if keys.is_empty() && !was_there {
                return None;
            }
            return Some(Arc::new(SeenFile::of_keys(file.real.clone(), keys)));
        }
        if is_marked(&file.text) || !was_there && records.iter().any(|record| record.unit == Unit::File) {
            return None;
        }
        match Markers::of(&name).remove(&file.text) {
            Ok(rest) if rest.len() == file.text.len() => Some(file),
            Ok(rest) if rest.is_empty() && !was_there => None,
            Ok(rest) => Some(Arc::new(SeenFile::new(file.real.clone(), rest))),
            Err(_) => Some(file),
        }
    }
}

impl Reader for UsersPart<'_> {
    fn read(&self, path: &Path) -> Option<Arc<SeenFile>> {
        self.files.get(path, || self.strip(path, self.base.read(path)?))
    }

    fn list(&self, folder: &Path) -> Result<Vec<String>> {
        self.base.list(folder)
    }

    fn folders(&self, folder: &Path) -> Vec<String> {
        self.base.folders(folder)
    }

    fn real(&self, path: &Path) -> PathBuf {
        self.base.real(path)
    }
}

fn without_own_keys(keys: &Map<String, Value>, records: &[&Record]) -> Map<String, Value> {
    let mut root = Value::Object(keys.clone());
    for record in records.iter().filter(|record| !record.found) {
        let (Unit::Key(path) | Unit::Entry(path)) = &record.unit else { continue };
        let Some(value) = path.iter().try_fold(&mut root, |value, key| value.get_mut(key)) else { continue };
        match (&record.unit, value) {
            (Unit::Entry(_), Value::Array(entries)) => {
                entries.retain(|entry| Hash::of_value(entry) != record.hash)
            }
            (Unit::Key(_), value) if Hash::of_value(value) == record.hash => *value = Value::Null,
            _ => {}
        }
    }
    match splice::pruned(root) {
        Some(Value::Object(keys)) => keys,
        _ => Map::new(),
    }
}

fn is_marked(text: &str) -> bool {
    recognise::starts_with_mark(text.as_bytes())
}

/// The user's own words in an instruction file, or in as much of it as arrives. White space is left
/// out, since a block comes with some.
pub fn users_text(path: &Path, whole: &str, sent_bytes: usize) -> String {
    if is_marked(whole) {
        return String::new();
    }
    let block = match Markers::of(&with_slashes(path)).find(whole) {
        Ok(Some(span)) => span.outer,
        _ => 0..0,
    };
    let mut text = String::new();
    for part in [0..block.start.min(sent_bytes), block.end.min(sent_bytes)..sent_bytes] {
        text.extend(whole[part].trim_start_matches('\u{feff}').split_whitespace());
    }
    text
}
