//! One host's user-wide folder.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::record::{Record, Request};
use crate::base::diagnostic::{Diagnostics, Result};
use crate::base::path::{RelPath, STATE};
use crate::pack::Pack;
use crate::plan::recognise::{self, Places};
use crate::policy::{Host, Policy};
use crate::render::output::Desired;
use crate::system::{History, Tree, TreeView};

pub struct Home {
    pub host: String,
    pub title: String,
    pub tree: Tree,
    /// What is installed there now, by its record.
    pub request: Option<Request>,
    /// Where the host's pack writes. It is empty if that pack is not at hand.
    pub(super) places: Places,
    /// Whether a built-in pack leads here, so that any later command finds it.
    pub(super) is_builtin: bool,
    /// How many folders, from the home upwards, do not exist yet.
    pub(super) missing_folders: usize,
}

impl Home {
    pub(super) fn at(host: &str, title: &str, dir: &Path) -> Result<Home> {
        let tree = Tree::open(dir)?;
        Ok(Home {
            host: host.to_owned(),
            title: title.to_owned(),
            request: Record::read(&tree)?.and_then(|record| record.request),
            places: Places::default(),
            is_builtin: false,
            missing_folders: tree.dir().ancestors().take_while(|folder| !folder.exists()).count(),
            tree,
        })
    }

    /// `None` for a pack that has no home.
    pub(super) fn of(pack: &Pack) -> Result<Option<Home>> {
        let Some(facts) = &pack.manifest.host else { return Ok(None) };
        let Some(dir) = crate::host::home::host_home(facts) else { return Ok(None) };
        let home = Home::at(&pack.name, &facts.title, &dir)?;
        Ok(Some(Home { places: Places::in_home(pack), is_builtin: pack.is_builtin(), ..home }))
    }

    /// This home's host, if the policy targets it.
    pub fn host_in<'p>(&self, policy: &'p Policy) -> Option<&'p Host> {
        policy.rendered_hosts().find(|host| host.name == self.host)
    }

    /// Whether anything is installed here, with or without a record of it. A file that only a link
    /// brings here from one of the other `homes` does not count.
    pub fn has_outputs(&self, homes: &[Home]) -> Result<bool> {
        if self.request.is_some() || !History::of_lock(&self.tree)?.is_blank() {
            return Ok(true);
        }
        let recognised = recognise::without_lock(&self.places, &Desired::new(), &TreeView::of(&self.tree));
        let mut files: HashSet<_> =
            recognised.records.keys().filter_map(|path| self.tree.real(path.as_str())).collect();
        for other in homes {
            if !files.is_empty() && other.host != self.host {
                files = &files - &other.real_files()?;
            }
        }
        Ok(!files.is_empty())
    }

    /// Whether there is anything to uninstall, even if only from a run that was cut short.
    pub fn is_used(&self, homes: &[Home]) -> Result<bool> {
        Ok(self.has_outputs(homes)? || self.tree.dir().join(STATE).exists() && !self.has_saved_copies())
    }

    pub(super) fn has_saved_copies(&self) -> bool {
        !self.tree.files(&crate::system::private("saved")).is_ok_and(|copies| copies.is_empty())
    }

    /// The real files that its lock or its record lists.
    pub(super) fn real_files(&self) -> Result<HashSet<PathBuf>> {
        let history = History::read(&self.tree).map_err(|problems| self.blame(problems))?;
        let recorded = Record::read(&self.tree)?.map(|record| record.files).unwrap_or_default();
        let paths =
            history.known.records.keys().map(RelPath::as_str).chain(recorded.keys().map(String::as_str));
        Ok(paths.filter_map(|path| self.tree.real(path)).collect())
    }

    /// Says in which home these problems are, since their paths are relative to it.
    pub fn blame(&self, mut problems: Diagnostics) -> Diagnostics {
        for problem in &mut problems.0 {
            problem.message.insert_str(0, &format!("in {}: ", self.tree.dir().display()));
        }
        problems
    }
}
