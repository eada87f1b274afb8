//! The project's files as the steps so far would leave them.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use crate::base::diagnostic::Result;
use crate::base::inputs::File;
use crate::base::path::RelPath;
use crate::plan::Step;
use crate::system::Tree;

pub struct Files<'a> {
    tree: &'a Tree,
    pub changes: BTreeMap<RelPath, Change>,
    /// The name under which each real file has changed, since links can give it several.
    names: HashMap<PathBuf, RelPath>,
}

/// What all steps together do to one file.
pub struct Change {
    pub before: Option<File>,
    pub after: Option<File>,
}

impl<'a> Files<'a> {
    pub fn on_disk(tree: &'a Tree) -> Files<'a> {
        Files { tree, changes: BTreeMap::new(), names: HashMap::new() }
    }

    pub fn take(&mut self, steps: &[Step]) {
        for step in steps {
            self.add(step);
        }
    }

    fn add(&mut self, step: &Step) {
        let change = Change { before: step.before.clone(), after: None };
        self.changes.entry(step.path.clone()).or_insert(change).after.clone_from(&step.after);
        if let Some(real) = self.tree.real(step.path.as_str()) {
            self.names.entry(real).or_insert_with(|| step.path.clone());
        }
    }

    fn name_of<'p>(&'p self, path: &'p RelPath) -> &'p RelPath {
        if self.changes.contains_key(path) {
            return path;
        }
        self.tree.real(path.as_str()).and_then(|real| self.names.get(&real)).unwrap_or(path)
    }

    pub fn read(&self, path: &RelPath) -> Result<Option<File>> {
        match self.changes.get(self.name_of(path)) {
            Some(change) => Ok(change.after.clone()),
            None => self.tree.peek(path.as_str()),
        }
    }

    /// The step that gives a file new content, or deletes it. `None` if it is that way already.
    pub fn change(&mut self, path: &RelPath, bytes: Option<Vec<u8>>) -> Result<Option<Step>> {
        let before = self.read(path)?;
        let after = bytes.map(|bytes| File { bytes, ..before.clone().unwrap_or_default() });
        if before == after {
            return Ok(None);
        }
        let path = self.name_of(path).clone();
        let step = Step::edit(path, before, after);
        self.add(&step);
        Ok(Some(step))
    }
}
