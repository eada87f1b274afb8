//! What `rolecast.vendor/` holds on the disk.

use std::collections::BTreeSet;

use walkdir::{DirEntry, WalkDir};

use super::Tree;
use super::apply::PARTIAL_ENDING;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::parallel;
use crate::base::path::VENDOR;
use crate::plan::lock::{Copies, Pins};
use crate::policy::mirror;

impl Tree {
    /// Each file in the folder, less the litter of editors and tools unless `pins` has it. A link is
    /// refused, since `update` would write and delete through it.
    pub fn copies(&self, pins: &Pins) -> Result<Copies> {
        let mut paths: BTreeSet<String> = pins.paths().map(str::to_owned).collect();
        let folder = self.dir().join(VENDOR);
        if folder.symlink_metadata().is_err() {
            return Ok(Copies::new());
        }
        let may_be_copy = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            let is_litter =
                mirror::is_litter(&name) || mirror::is_editor_file(&name) || name.ends_with(PARTIAL_ENDING);
            entry.depth() == 0 || !is_litter
        };
        for entry in WalkDir::new(&folder).follow_root_links(false).into_iter().filter_entry(may_be_copy) {
            let entry = entry.map_err(|error| Diagnostic::io("read", VENDOR, &error.into()))?;
            let path = self.relative(entry.path());
            if entry.path_is_symlink() {
                let problem =
                    Diagnostic::error(Code::EditedCopy, format!("{path} is a link, and a copy has none"));
                return Err(problem.help("remove it, and run `rolecast update`").into());
            }
            if entry.file_type().is_dir() {
                paths.remove(&path);
            } else {
                paths.insert(path);
            }
        }
        let paths = Vec::from_iter(paths);
        let files = parallel::try_map(&paths, |path| self.peek(path))?;
        Ok(paths.into_iter().zip(files).filter_map(|(path, file)| Some((path, file?))).collect())
    }
}
