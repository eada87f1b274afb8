//! Replaces files so that none is ever torn.
//!
//! All new content is first written beside its target, which is when a full disk shows. Only then
//! is each target checked once more and replaced by a rename.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::tree::{Location, if_present};
use super::{State, Tree};
use crate::diagnostic::{Diagnostic, Result};
use crate::parallel;
use crate::plan::Step;
use crate::source::File;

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
}

/// Applies `steps`, then `last`.
pub fn apply_steps(state: &State<'_>, steps: &[Step], last: Option<&Step>) -> Result<Applied> {
    let tree = state.tree();
    let steps: Vec<_> = steps.iter().chain(last).filter(|step| step.changes_file()).collect();
    let jobs = distinct(tree, parallel::try_map(&steps, |step| Job::new(tree, step))?)?;
    let endangered = jobs.iter().map(|job| job.step).filter(|step| step.needs_copy());
    let saved = state
        .save(endangered.filter_map(|step| Some((&step.path, step.before.as_ref()?.bytes.as_slice()))))?;

    let (last, rest) = jobs.split_last().map_or((None, &[][..]), |(last, rest)| (Some(last), rest));
    let (deletions, writes): (Vec<_>, Vec<_>) = rest.iter().partition(|job| job.step.after.is_none());
    let run = || {
        let folders: BTreeSet<_> =
            jobs.iter().filter(|job| job.old.is_none()).filter_map(|job| job.target.parent()).collect();
        for folder in folders {
            let name = folder.strip_prefix(tree.dir()).unwrap_or(folder).display();
            fs::create_dir_all(folder).map_err(|error| Diagnostic::io("create", name, &error))?;
        }
        parallel::try_map(&jobs, |job| {
            job.stage().map_err(|error| Diagnostic::io("write", &job.step.path, &error))
        })?;
        // Deletions go first, for file systems on which an old and a new name are the same file.
        [&deletions[..], &writes, last.as_slice()]
            .into_iter()
            .try_for_each(|jobs| parallel::try_map(jobs, |job| job.commit()).map(drop))
    };
    run().inspect_err(|_| jobs.iter().for_each(|job| drop(fs::remove_file(partial(&job.target)))))?;
    let emptied: BTreeSet<_> =
        jobs.iter().filter(|job| job.step.after.is_none()).filter_map(|job| job.target.parent()).collect();
    emptied.into_iter().rev().for_each(|folder| remove_empty_folders(tree, folder));
    Ok(Applied { saved })
}

/// Removes what a killed run had staged for these paths.
pub(super) fn clear_partials<'a>(tree: &Tree, paths: impl Iterator<Item = &'a str>) {
    for Location { entry, real, .. } in paths.filter_map(|path| tree.locate(path).ok()) {
        // Most are not there, and one that stays is harmless: no host reads such a name.
        [entry, real].iter().for_each(|target| drop(fs::remove_file(partial(target))));
    }
}

fn partial(target: &Path) -> PathBuf {
    target
        .with_file_name(format!(".{}.rolecast-new", target.file_name().unwrap_or_default().to_string_lossy()))
}

pub(super) fn remove_empty_folders(tree: &Tree, folder: &Path) {
    let inside =
        folder.ancestors().take_while(|folder| folder.starts_with(tree.dir()) && *folder != tree.dir());
    // Removal fails on the first folder that still holds something, which is the place to stop.
    _ = inside.into_iter().try_for_each(fs::remove_dir);
}

/// Links can make two paths one file, or make an output one of the policy's own inputs.
fn distinct<'a>(tree: &Tree, jobs: Vec<Job<'a>>) -> Result<Vec<Job<'a>>> {
    let inputs = tree.inputs();
    let mut seen: HashMap<PathBuf, &Step> = HashMap::with_capacity(jobs.len());
    let mut kept = Vec::with_capacity(jobs.len());
    for job in jobs {
        let path = &job.step.path;
        match seen.insert(job.target.clone(), job.step) {
            _ if inputs.contains(&job.target) && job.step.after.is_none() => {}
            _ if inputs.contains(&job.target) => {
                return Err(Diagnostic::error(format!(
                    "{path} is both an input of the policy and an output"
                ))
                .into());
            }
            Some(other)
                if other.after.as_ref().map(|file| &file.bytes)
                    != job.step.after.as_ref().map(|file| &file.bytes) =>
            {
                let message = format!(
                    "{path} and {} are one file through a link, and need different content",
                    other.path
                );
                return Err(Diagnostic::error(message)
                    .help("replace the link with a file of its own")
                    .into());
            }
            Some(_) => {}
            None => kept.push(job),
        }
    }
    Ok(kept)
}

impl<'a> Job<'a> {
    fn new(tree: &Tree, step: &'a Step) -> Result<Job<'a>> {
        let Location { entry, real, metadata } = tree.locate(step.path.as_str())?;
        let through_link = step.after.as_ref().is_some_and(|file| file.linked) || step.before.is_none();
        Ok(Job { step, target: if through_link { real } else { entry }, old: metadata })
    }

    fn stage(&self) -> io::Result<()> {
        let Some(new) = &self.step.after else { return Ok(()) };
        let path = partial(&self.target);
        let mut file = match self.create(&path, new) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                fs::remove_file(&path).and_then(|()| self.create(&path, new))?
            }
            file => file?,
        };
        file.write_all(&new.bytes)?;
        if self.step.shared && self.step.before.is_some() { file.sync_all() } else { Ok(()) }
    }

    /// A new file, with the mode and owner of the one it replaces from its first byte on.
    #[cfg(unix)]
    fn create(&self, path: &Path, new: &File) -> io::Result<fs::File> {
        use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
        let mut mode = self.old.as_ref().map_or(0o666, |old| old.mode() & 0o7777);
        if new.executable != (mode & 0o100 != 0) {
            mode = if new.executable { mode | (mode & 0o444) >> 2 } else { mode & !0o111 };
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
            return Err(Diagnostic::error(format!("{path} changed while Rolecast was running"))
                .help("run the command again"));
        }
        match after {
            Some(_) => fs::rename(partial(&self.target), &self.target)
                .map_err(|error| Diagnostic::io("write", path, &error)),
            None => fs::remove_file(&self.target).map_err(|error| Diagnostic::io("remove", path, &error)),
        }
    }
}
