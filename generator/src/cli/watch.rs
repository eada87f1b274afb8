//! `rolecast generate --watch`
//!
//! It polls the policy's inputs. That sees an editor's atomic save like any other, and cannot be
//! set off by its own reads and writes.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use super::{Exit, Session, generate};
use crate::base::diagnostic::Result;
use crate::ops::project::Project;

const INTERVAL: Duration = Duration::from_millis(150);

type Stamps = Vec<(PathBuf, u64, Option<SystemTime>)>;

pub(super) fn watch(args: &generate::Args, session: &Session) -> Result<Exit> {
    let file = session.policy_file()?;
    session.terminal.status(&format!("watching {} and what it includes; Ctrl-C stops\n", file.display()));
    let (mut watched, mut seen) = (BTreeSet::from([file.clone()]), None);
    loop {
        let now = stamps(&watched);
        std::thread::sleep(INTERVAL);
        // A save that is still under way shows as a difference between two looks.
        if seen.as_ref() == Some(&now) || stamps(&watched) != now {
            continue;
        }
        let (tree, name) = crate::ops::project::project_tree(&file)?;
        let loaded = tree.policy(&name);
        let mut inputs = tree.sources().to_watch();
        inputs.insert(file.clone());
        if std::mem::replace(&mut watched, inputs) != watched {
            // The new inputs may have changed since they were read, so they are read again, watched.
            seen = None;
            continue;
        }
        seen = Some(now);
        let run = loaded.and_then(|(policy, warnings)| {
            generate::generate(args, session, &Project { tree, policy, warnings }, &Default::default())
        });
        if let Err(problems) = run {
            session.terminal.diagnostics(&problems);
        }
    }
}

fn stamps(inputs: &BTreeSet<PathBuf>) -> Stamps {
    let entries = inputs
        .iter()
        .flat_map(|input| walkdir::WalkDir::new(input).follow_links(true).sort_by_file_name())
        .flatten();
    let files = entries.filter_map(|entry| {
        Some((entry.metadata().ok().filter(|metadata| metadata.is_file())?, entry.into_path()))
    });
    files.map(|(metadata, path)| (path, metadata.len(), metadata.modified().ok())).collect()
}
