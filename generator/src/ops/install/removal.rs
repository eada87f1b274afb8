//! Uninstalling from one home: by the install record where it knows a file, and else by the lock.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::PathBuf;

use super::memory::Memory;
use super::record::{self, Record};
use super::{Home, losses};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::path::{RelPath, folders_of};
use crate::plan::lock::{self, Lock};
use crate::plan::{self, Disk, Step, recognise, undo};
use crate::render::output::Desired;
use crate::system::{self, State, TreeView, private};

/// The steps back to the state before the first installation.
pub struct Removal<'a> {
    home: &'a Home,
    pub steps: Vec<Step>,
    pub warnings: Diagnostics,
    record: Record,
    /// Every path that an installation may have written.
    paths: BTreeSet<String>,
}

impl<'a> Removal<'a> {
    pub(super) fn plan(home: &'a Home, homes: &[Home], view: TreeView<'_>) -> Result<Removal<'a>> {
        let (history, Memory { record, had_record, .. }) =
            Memory::recall(home, homes, &Desired::new(), &view)?;
        let known = &history.known;
        let mut steps = Vec::new();
        let mut undone = HashSet::new();
        for (path, undos) in record.files.iter().filter(|(_, undos)| !undos.is_empty()) {
            let path = RelPath::new(path)?;
            let spot = view.locate(&path)?;
            if undone.insert(spot.real) && !spot.is_held_elsewhere && spot.obstacles.is_none() {
                let step = undo::step(&path, undos, known.records_of(path.as_str()), view.read(&path)?)?;
                if let Some(step) = step {
                    steps.push(step);
                }
            }
        }

        let mut rest = Lock::default();
        for (path, records) in &known.records {
            if !undone.contains(&view.locate(path)?.real) {
                rest.records.insert(path.clone(), records.clone());
            }
        }
        let by_lock = plan::plan(&Desired::new(), &rest, 0, &view)?;
        let mut warnings = Diagnostics::default();
        if history.lock_is_lost() {
            warnings.push(recognise::lost_lock_warning(&by_lock));
            losses::warn_of_open_access(home, &mut warnings);
        }
        if !had_record {
            losses::warn_of_lost_record(known, &record, &by_lock.steps, &mut warnings);
        }
        steps.extend(by_lock.steps);
        losses::save_last_copies(home, &record, &mut steps);
        steps.sort_by(|one, other| one.path.cmp(&other.path));

        let is_read_only =
            |step: &&Step| step.changes_file() && step.before.as_ref().is_some_and(|file| file.read_only);
        if let Some(step) = steps.iter().find(is_read_only) {
            let problem =
                Diagnostic::error(Code::Conflict, format!("nothing was removed: {} is read-only", step.path));
            return Err(problem.help("make it writable").into());
        }
        let paths =
            record.files.keys().cloned().chain(known.records.keys().map(RelPath::to_string)).collect();
        Ok(Removal { home, steps, warnings, record, paths })
    }

    /// Takes the steps, and then removes Rolecast's own state. `state` was acquired before planning.
    /// Returns the folder of any saved copies that are still of use.
    pub fn apply(&self, state: State<'_>) -> Result<Option<PathBuf>> {
        let tree = &self.home.tree;
        let dir = tree.dir();
        let paths = self.paths.iter().map(String::as_str);
        system::clear_partials(tree, paths.clone().chain([lock::FILE_NAME]));
        system::apply_steps(&state, &self.steps, None)?;
        self.remove_file(lock::FILE_NAME)?;

        // A run that was cut short may have left folders that no step of this one empties.
        let folders: BTreeSet<_> = paths.flat_map(folders_of).collect();
        for folder in folders.into_iter().rev() {
            _ = fs::remove_dir(dir.join(folder));
        }
        for folder in &self.record.folders {
            let folder = dir.join(folder);
            if !folder.is_symlink() {
                fs::create_dir_all(&folder)
                    .map_err(|error| Diagnostic::io("restore", folder.display(), &error))?;
            }
        }
        self.remove_needless_copies()?;

        // The record goes last, so that a run cut short before this point can be taken up again.
        for name in ["journal", "partial", record::FILE_NAME] {
            state.remove(name)?;
        }
        let is_gone = state.remove_if_unused()?;
        // Without a record it is not known whether the home was there before, and an empty one is of no use.
        let created =
            if self.record.request.is_none() { self.record.created.max(1) } else { self.record.created };
        for folder in dir.ancestors().take(created) {
            // A home that has gained files of the host's is not empty, and stays.
            if fs::remove_dir(folder).is_err() {
                break;
            }
        }
        self.home.unregister()?;
        Ok(if is_gone { None } else { Some(dir.join(private("saved"))) })
    }

    /// Removes the saved copies that are the same as the file that is in their place now.
    fn remove_needless_copies(&self) -> Result<()> {
        let tree = &self.home.tree;
        let bytes = |path: &str| tree.peek(path).ok().flatten().map(|file| file.bytes);
        for dated in tree.files(&private("saved"))? {
            let (_, original) = dated.split_once('/').unwrap_or_default();
            let copy = private(&format!("saved/{dated}"));
            if bytes(&copy).is_some_and(|copy| Some(copy) == bytes(original)) {
                self.remove_file(&copy)?;
                system::remove_empty_folders(tree, &copy);
            }
        }
        Ok(())
    }

    fn remove_file(&self, path: &str) -> Result<()> {
        let path = self.home.tree.dir().join(path);
        system::if_present(fs::remove_file(&path))
            .map_err(|error| Diagnostic::io("remove", path.display(), &error))?;
        Ok(())
    }
}
