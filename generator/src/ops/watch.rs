//! Waits for a policy, or anything that it is made from, to change.
//!
//! It polls the inputs. That sees an editor's atomic save like any other, and cannot be set off by
//! Rolecast's own reads and writes.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, SystemTime};

use walkdir::{DirEntry, WalkDir};

use super::project::{self, Project};
use crate::base::diagnostic::Result;
use crate::base::path::{STATE, VENDOR};
use crate::policy::mirror;

const INTERVAL: Duration = Duration::from_millis(150);

pub struct Watcher {
    policy_file: PathBuf,
    inputs: BTreeSet<PathBuf>,
    /// The inputs as they were when the policy was last loaded.
    loaded_at: Option<Vec<Stamp>>,
}

#[derive(PartialEq)]
struct Stamp {
    file: PathBuf,
    size: u64,
    modified: Option<SystemTime>,
}

impl Watcher {
    pub fn new(policy_file: PathBuf) -> Watcher {
        Watcher { inputs: BTreeSet::from([policy_file.clone()]), policy_file, loaded_at: None }
    }

    /// The project as it is at first, and after that each time it has changed. The inner error is
    /// about a policy that the user can still mend, and the outer one ends the watch.
    pub fn next_change(&mut self) -> Result<Result<Project>> {
        loop {
            let stamps = self.stamps();
            thread::sleep(INTERVAL);
            // A save that is still under way shows as a difference between two looks.
            if self.loaded_at.as_ref() == Some(&stamps) || self.stamps() != stamps {
                continue;
            }
            let (tree, name) = project::project_tree(&self.policy_file)?;
            let loaded = tree.policy(&name);
            let mut inputs = tree.sources().to_watch();
            inputs.insert(self.policy_file.clone());
            // A file that has strayed among the copies stops a run, though the policy does not read it.
            inputs.insert(tree.dir().join(VENDOR));
            if inputs == self.inputs {
                self.loaded_at = Some(stamps);
                return Ok(loaded.map(|(policy, warnings)| Project { tree, policy, warnings }));
            }
            // A new input was not watched while it was read, and may have changed since.
            self.inputs = inputs;
            self.loaded_at = None;
        }
    }

    fn stamps(&self) -> Vec<Stamp> {
        let mut stamps = Vec::new();
        for input in &self.inputs {
            let walk = WalkDir::new(input).follow_links(true).sort_by_file_name().into_iter();
            for entry in walk.filter_entry(may_be_input).flatten() {
                if let Ok(metadata) = entry.metadata()
                    && metadata.is_file()
                {
                    stamps.push(Stamp {
                        file: entry.into_path(),
                        size: metadata.len(),
                        modified: metadata.modified().ok(),
                    });
                }
            }
        }
        stamps
    }
}

/// A glob can start at the policy's own folder, where git and Rolecast keep changing their state.
fn may_be_input(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    entry.depth() == 0 || name != STATE && !mirror::is_litter(&name)
}
