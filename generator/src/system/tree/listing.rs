//! What is in a tree's folders.

use std::fs;
use std::path::PathBuf;

use super::{Tree, if_present};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::policy::mirror;

impl Tree {
    /// The files below a folder, relative to it and sorted. Links are followed, inside the fence.
    pub fn files(&self, folder: &str) -> Result<Vec<String>> {
        let mut files = Vec::new();
        self.walk(folder, "", &mut Vec::new(), &mut files)?;
        files.sort();
        Ok(files)
    }

    /// The names of the folders in a folder, sorted. Links count as what they lead to.
    pub fn folders_in(&self, folder: &str) -> Result<Vec<String>> {
        let unreadable = |error| Diagnostic::io("read", folder, &error);
        let mut names = Vec::new();
        let Some(entries) = if_present(fs::read_dir(self.locate(folder)?.real)).map_err(unreadable)? else {
            return Ok(names);
        };
        for entry in entries {
            let entry = entry.map_err(unreadable)?;
            let kind = entry.file_type().map_err(unreadable)?;
            if kind.is_dir() || kind.is_symlink() && entry.path().is_dir() {
                names.push(entry.file_name().to_string_lossy().into_owned());
            }
        }
        names.retain(|name| !mirror::is_litter(name));
        names.sort();
        Ok(names)
    }

    fn walk(
        &self,
        base: &str,
        prefix: &str,
        trail: &mut Vec<PathBuf>,
        files: &mut Vec<String>,
    ) -> Result<()> {
        let path = |name: &str| format!("{}/{prefix}{name}", if base.is_empty() { "." } else { base });
        let folder = self.locate(&path(""))?;
        // A link back to a folder above would never end.
        if !folder.metadata.is_some_and(|metadata| metadata.is_dir()) || trail.contains(&folder.real) {
            return Ok(());
        }
        let unreadable = |error| Diagnostic::io("read", path(""), &error);
        let entries = fs::read_dir(&folder.real).map_err(unreadable)?;
        trail.push(folder.real);
        for entry in entries {
            let entry = entry.map_err(unreadable)?;
            let name = entry.file_name().to_string_lossy().into_owned();
            let mut kind = entry.file_type().map_err(unreadable)?;
            if kind.is_symlink()
                && let Ok(target) = entry.path().metadata()
            {
                kind = target.file_type();
            }
            if kind.is_file() {
                files.push(format!("{prefix}{name}"));
            } else if kind.is_dir() && !mirror::is_litter(&name) {
                self.walk(base, &format!("{prefix}{name}/"), trail, files)?;
            }
        }
        trail.pop();
        Ok(())
    }
}
