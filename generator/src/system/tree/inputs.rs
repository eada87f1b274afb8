//! A tree as the source of a policy. It notes all that it is asked for, so that no output replaces an input.

use super::Tree;
use crate::base::diagnostic::Result;
use crate::base::folder_glob::FolderGlob;
use crate::base::inputs::{File, Inputs, Originals};
use crate::base::path;
use crate::base::source::MAX_BYTES;
use crate::policy::mirror;
use crate::system::originals;

impl Inputs for Tree {
    fn read(&self, path: &str) -> Result<Option<File>> {
        let location = self.locate(path)?;
        self.sources().files.insert(location.real.clone());
        self.read_at(&location, path, MAX_BYTES)
    }

    fn exists(&self, path: &str) -> bool {
        self.locate(path).is_ok_and(|location| location.real.is_file())
    }

    fn list(&self, folder: &str) -> Result<Vec<String>> {
        let real = self.locate(folder)?.real;
        self.sources().listed.insert(real);
        self.files(folder)
    }

    fn originals(&self, glob: &FolderGlob) -> Result<Originals> {
        if path::is_vendored(&glob.root) {
            return Ok(mirror::fetched_originals(self.list(&glob.root)?, glob));
        }
        let root = self.locate(&glob.root)?.real;
        self.sources().globs.push((root.clone(), glob.clone()));
        let (originals, folders) = originals::find(self, &self.privacy, glob)?;
        let mut sources = self.sources();
        sources.mirrored.extend(folders);
        if glob.files_for().is_some() {
            sources.included.extend(originals.files.iter().map(|file| root.join(&file.path)));
        } else {
            sources.listed.insert(root);
        }
        Ok(originals)
    }
}
