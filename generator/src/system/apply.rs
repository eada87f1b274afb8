//! Replaces files so that none is ever torn.
//!
//! All new content is first written beside its target, which is when a full disk shows. Only then
//! is each target checked once more and replaced by a rename.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::tree::{Location, if_present};
use super::{State, Tree, portable};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::inputs::File;
use crate::base::parallel;
use crate::base::path::folders_of;
use crate::plan::Step;

/// How the name ends under which a file's new content is staged.
pub(super) const PARTIAL_ENDING: &str = ".rolecast-new";

#[derive(Debug, Default)]
pub struct Applied {
    /// Where copies went of what was replaced and not Rolecast's own, relative to the tree.
    pub saved: Option<PathBuf>,
}

/// A step with the place on disk that it changes.
struct Job<'a> {
    step: &'a Step,
    target: PathBuf,
    old: Option<fs::Metadata>,
    /// A folder is in the place of the file, or a file in the place of one of its folders.
    is_obstructed: bool,
}

/// Applies `steps`, then `last`.
pub fn apply_steps(state: &State<'_>, steps: &[Step], last: Option<&Step>) -> Result<Applied> {
    let tree = state.tree();
    let steps: Vec<_> = steps.iter().chain(last).filter(|step| step.changes_file()).collect();
    let mut endangered = Vec::new();
    for step in &steps {
        if step.needs_copy()
            && let Some(file) = &step.before
        {
            endangered.push((&step.path, file.bytes.as_slice()));
        }
    }
    let saved = state.save(&endangered)?;

    let mut jobs = parallel::try_map(&steps, |step| Job::new(tree, step))?;
    // Nothing can be staged where a file still stands in a folder's place, or the other way round.
    if jobs.iter().any(|job| job.is_obstructed) {
        let (deletions, writes): (Vec<_>, Vec<_>) = steps.into_iter().partition(|step| step.after.is_none());
        run(tree, &parallel::try_map(&deletions, |step| Job::new(tree, step))?)?;
        for job in jobs.iter().filter(|job| job.is_obstructed) {
            // The plan has deleted every file, and the rename reports any folder that could not go.
            for folder in walkdir::WalkDir::new(&job.target).contents_first(true).into_iter().flatten() {
                _ = fs::remove_dir(folder.path());
            }
        }
        jobs = parallel::try_map(&writes, |step| Job::new(tree, step))?;
    }
    run(tree, &jobs)?;
    Ok(Applied { saved })
}

fn run(tree: &Tree, jobs: &[Job<'_>]) -> Result<()> {
    if let Err(problem) = stage_and_commit(tree, jobs) {
        for job in jobs {
            _ = fs::remove_file(partial(&job.target));
        }
        return Err(problem.into());
    }
    let deletions = jobs.iter().filter(|job| job.step.after.is_none());
    let mut deleted: Vec<_> = deletions.map(|job| job.step.path.as_str()).collect();
    deleted.dedup_by_key(|file| folders_of(file).next_back());
    for file in deleted {
        remove_empty_folders(tree, file);
    }
    Ok(())
}

/// The last job is committed after all the others.
fn stage_and_commit(tree: &Tree, jobs: &[Job<'_>]) -> std::result::Result<(), Diagnostic> {
    let Some((last, rest)) = jobs.split_last() else { return Ok(()) };
    let new_files = jobs.iter().filter(|job| job.old.is_none());
    let folders: BTreeSet<_> = new_files.filter_map(|job| job.target.parent()).collect();
    for folder in folders {
        let name = folder.strip_prefix(tree.dir()).unwrap_or(folder).display();
        fs::create_dir_all(folder).map_err(|error| Diagnostic::io("create", name, &error))?;
    }
    parallel::try_map(jobs, |job| {
        job.stage().map_err(|error| Diagnostic::io("write", &job.step.path, &error))
    })?;

    // Deletions go first, for file systems on which an old and a new name are the same file.
    let (deletions, writes): (Vec<_>, Vec<_>) = rest.iter().partition(|job| job.step.after.is_none());
    parallel::try_map(&deletions, |job| job.commit())?;
    parallel::try_map(&writes, |job| job.commit())?;
    last.commit()
}

/// Removes what a killed run had staged for these paths.
pub fn clear_partials<'a>(tree: &Tree, paths: impl Iterator<Item = &'a str>) {
    parallel::map(&Vec::from_iter(paths), |path| {
        let Ok(Location { entry, real, .. }) = tree.locate(path) else { return };
        // Most are not there, and one that stays is harmless: no host reads such a name.
        _ = fs::remove_file(partial(&entry));
        if real != entry {
            _ = fs::remove_file(partial(&real));
        }
    });
}

/// The name under which a file's new content is staged.
fn partial(target: &Path) -> PathBuf {
    let name = target.file_name().unwrap_or_default().to_string_lossy();
    target.with_file_name(format!(".{name}{PARTIAL_ENDING}"))
}

/// Removes the folders on the way to a deleted file, as far as they are empty.
pub fn remove_empty_folders(tree: &Tree, file: &str) {
    for folder in folders_of(file).rev() {
        // This also fails on a link, so the folder that a link of the user's leads to stays.
        if fs::remove_dir(tree.dir().join(folder)).is_err() {
            break;
        }
    }
}

impl<'a> Job<'a> {
    fn new(tree: &Tree, step: &'a Step) -> Result<Job<'a>> {
        let Location { entry, real, metadata, is_below_file } = tree.locate(step.path.as_str())?;
        let through_link = step.after.as_ref().is_some_and(|file| file.linked) || step.before.is_none();
        let is_obstructed = is_below_file || metadata.as_ref().is_some_and(fs::Metadata::is_dir);
        Ok(Job { step, target: if through_link { real } else { entry }, old: metadata, is_obstructed })
    }

    fn stage(&self) -> io::Result<()> {
        let Some(new) = &self.step.after else { return Ok(()) };
        let path = partial(&self.target);
        let mut file = match self.create(&path, new) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                // A run that was killed has left its own staged file here.
                fs::remove_file(&path)?;
                self.create(&path, new)?
            }
            file => file?,
        };
        file.write_all(&new.bytes)?;
        // Any other file can be made again, so only the user's text is worth the wait for the disk.
        if self.step.shared && self.step.before.is_some() {
            file.sync_all()?;
        }
        Ok(())
    }

    /// A new file, with the mode and owner of the one it replaces from its first byte on.
    #[cfg(unix)]
    fn create(&self, path: &Path, new: &File) -> io::Result<fs::File> {
        use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
        let mut mode = self.old.as_ref().map_or(0o666, |old| old.mode() & 0o7777);
        let is_executable = mode & 0o100 != 0;
        if new.executable && !is_executable {
            // Whoever may read it may now run it.
            mode |= (mode & 0o444) >> 2;
        } else if !new.executable && is_executable {
            mode &= !0o111;
        }
        let file = fs::File::options().write(true).create_new(true).mode(mode).open(path)?;
        if let Some(old) = &self.old {
            // Only root may give a file away; for anyone else it is their own already.
            _ = fchown(&file, Some(old.uid()), Some(old.gid()));
            file.set_permissions(fs::Permissions::from_mode(mode))?;
        }
        Ok(file)
    }

    #[cfg(not(unix))]
    fn create(&self, path: &Path, _: &File) -> io::Result<fs::File> {
        fs::File::create_new(path)
    }

    fn commit(&self) -> std::result::Result<(), Diagnostic> {
        let Step { path, before, after, .. } = self.step;
        // The run lock does not stop an editor or a host.
        let now = if_present(fs::read(&self.target)).map_err(|error| Diagnostic::io("read", path, &error))?;
        if now.as_ref() != before.as_ref().map(|file| &file.bytes) {
            let message = format!("{path} changed while Rolecast was running");
            return Err(Diagnostic::error(Code::Interrupted, message).help("run the command again"));
        }
        match after {
            Some(_) => portable::replace(&partial(&self.target), &self.target)
                .map_err(|error| Diagnostic::io("write", path, &error)),
            None => fs::remove_file(&self.target).map_err(|error| Diagnostic::io("remove", path, &error)),
        }
    }
}
