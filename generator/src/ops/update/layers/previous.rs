//! The policy as it was before an update, for the diff.

use std::collections::HashMap;

use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::folder_glob::FolderGlob;
use crate::base::inputs::{File, Inputs, Originals};
use crate::base::path;
use crate::ops::diff;
use crate::plan::lock::Pins;
use crate::policy::{self, Policy, mirror};
use crate::system::{Snapshot, Tree};

/// The project's own files over the old copies. If those do not fit together, as when a layer is new, it
/// is the policy of the last commit. A note says so, or that there is none.
pub fn policy(tree: &Tree, new: &Policy, pins: &Pins, notes: &mut Diagnostics) -> Option<Policy> {
    let remotes = new.layers.remotes();
    let mut folders = HashMap::new();
    for remote in remotes.iter().filter(|remote| pins.of_folder(&remote.folder()).is_none()) {
        if let Some(pin) = pins.superseded_by(remote, remotes) {
            folders.insert(remote.folder(), pin.folder.as_str());
        }
    }
    if let Ok((policy, _)) = policy::load(new.layers.top().clone(), &OldCopies { tree, folders }) {
        return Some(policy);
    }
    let mut committed = None;
    if let Ok(Some(snapshot)) = Snapshot::at(tree, "HEAD") {
        committed = diff::load(&snapshot, &new.layers.name()).unwrap_or_default();
    }
    if committed.is_some() {
        let message = "the policy did not load before this update, so the diff is from `HEAD`";
        notes.push(Diagnostic::note(Code::NotFetched, message));
    } else if !pins.is_empty() {
        let message = "the policy did not load before this update, so the diff has everything as new";
        notes.push(Diagnostic::note(Code::NotFetched, message));
    }
    committed
}

/// The disk, on which a layer whose `ref` has just been changed still has the copy of its old one.
struct OldCopies<'a> {
    tree: &'a Tree,
    /// The old folder for each new one.
    folders: HashMap<String, &'a str>,
}

impl OldCopies<'_> {
    fn old_path(&self, path: &str) -> String {
        match path::vendor_folder(path).and_then(|folder| self.folders.get_key_value(folder)) {
            Some((new, old)) => path.replacen(new, old, 1),
            None => path.to_owned(),
        }
    }
}

impl Inputs for OldCopies<'_> {
    fn read(&self, path: &str) -> Result<Option<File>> {
        self.tree.read(&self.old_path(path))
    }

    fn list(&self, folder: &str) -> Result<Vec<String>> {
        self.tree.list(&self.old_path(folder))
    }

    fn originals(&self, glob: &FolderGlob) -> Result<Originals> {
        if !path::is_vendored(&glob.root) {
            return self.tree.originals(glob);
        }
        Ok(mirror::fetched_originals(self.list(&glob.root)?, glob))
    }

    fn exists(&self, path: &str) -> bool {
        self.tree.exists(&self.old_path(path))
    }
}
