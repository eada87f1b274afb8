//! One host's user-wide folder.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::Loaded;
use super::record::{Record, Request};
use crate::base::diagnostic::{Diagnostics, Result};
use crate::base::path::{RelPath, STATE};
use crate::host::home::host_home;
use crate::pack::{HostSpec, Pack};
use crate::plan::recognise::{self, Places};
use crate::policy::{Host, Policy};
use crate::render::output::Desired;
use crate::system::{self, History, Tree, TreeView};

pub struct Home {
    pub host: String,
    pub title: String,
    pub tree: Tree,
    /// What is installed there now, by its record.
    pub request: Option<Request>,
    /// The pack that leads here. `None` for a home that is only remembered from an installation.
    pack: Option<Arc<Pack>>,
    /// The policy of `request`, once it has been asked for. Homes with the same one share this.
    installed: Arc<OnceLock<Option<Loaded>>>,
    /// How many folders, from the home upwards, do not exist yet.
    pub(super) missing_folders: usize,
}

/// A home as a report names it.
pub struct HomeName {
    /// The host's name in prose.
    pub title: String,
    pub dir: PathBuf,
}

impl Home {
    pub(super) fn at(host: &str, title: &str, dir: &Path) -> Result<Home> {
        let tree = Tree::open(dir)?;
        Ok(Home {
            host: host.to_owned(),
            title: title.to_owned(),
            request: Record::read(&tree)?.and_then(|record| record.request),
            pack: None,
            installed: Arc::default(),
            missing_folders: tree.dir().ancestors().take_while(|folder| !folder.exists()).count(),
            tree,
        })
    }

    /// `None` for a pack that has no home.
    pub(super) fn of(pack: &Arc<Pack>) -> Result<Option<Home>> {
        let Some(spec) = pack.spec() else { return Ok(None) };
        let Some(dir) = host_home(spec) else { return Ok(None) };
        Ok(Some(Home { pack: Some(pack.clone()), ..Home::at(&pack.name, &spec.title, &dir)? }))
    }

    pub fn name(&self) -> HomeName {
        HomeName { title: self.title.clone(), dir: self.tree.dir().to_owned() }
    }

    pub(super) fn is(&self, other: &Home) -> bool {
        self.tree.dir() == other.tree.dir()
    }

    pub(super) fn spec(&self) -> Option<&HostSpec> {
        self.pack.as_ref()?.spec()
    }

    /// Whether a built-in pack leads here, so that any later command finds it.
    pub(super) fn is_builtin(&self) -> bool {
        self.pack.as_ref().is_some_and(|pack| pack.is_builtin())
    }

    /// Where the host's pack writes.
    pub(super) fn places(&self) -> Places {
        self.pack.as_deref().map(Places::in_home).unwrap_or_default()
    }

    /// The policy that was installed here, as it is now. `None` if it is gone or does not load.
    pub(super) fn installed_policy(&self) -> Option<&Loaded> {
        self.installed.get_or_init(|| self.request.as_ref()?.load().ok()).as_ref()
    }

    /// Makes sure that a policy which is also installed in one of `others` is loaded only once.
    pub(super) fn share_policy_with(&mut self, others: &[Home]) {
        if let Some(other) = others.iter().find(|other| other.request == self.request) {
            self.installed = other.installed.clone();
        }
    }

    /// This home's host, if the policy targets it.
    pub fn host_in<'p>(&self, policy: &'p Policy) -> Option<&'p Host> {
        policy.rendered_hosts().find(|host| host.name == self.host)
    }

    /// A built-in host's home may hold a renamed copy of its pack. The home then takes that name, since
    /// it finds its host in the installed policy by name.
    pub fn adopt_name_of_installed_copy(&mut self) -> Result<()> {
        let Some(request) = &self.request else { return Ok(()) };
        let policy = request.reload()?.policy;
        if self.host_in(&policy).is_some() {
            return Ok(());
        }
        let copy = policy.rendered_hosts().find(|host| host.spec().driver.as_ref() == Some(&self.host));
        if let Some(copy) = copy {
            self.host.clone_from(&copy.name);
        }
        Ok(())
    }

    /// Whether anything is installed here, with or without a record of it. A file that only a link
    /// brings here from one of the other `homes` does not count.
    pub fn has_outputs(&self, homes: &[Home]) -> Result<bool> {
        if self.request.is_some() || !History::of_lock(&self.tree)?.is_blank() {
            return Ok(true);
        }
        let recognised = recognise::without_lock(&self.places(), &Desired::new(), &TreeView::of(&self.tree));
        let mut files: HashSet<_> =
            recognised.records.keys().filter_map(|path| self.tree.real(path.as_str())).collect();
        for other in homes {
            if !files.is_empty() && !other.is(self) {
                files = &files - &other.real_files()?;
            }
        }
        Ok(!files.is_empty())
    }

    /// Whether there is anything to uninstall, even if only from a run that was cut short.
    pub fn is_used(&self, homes: &[Home]) -> Result<bool> {
        Ok(self.has_outputs(homes)? || self.tree.dir().join(STATE).exists() && !self.has_saved_copies())
    }

    fn has_saved_copies(&self) -> bool {
        !self.tree.files(&system::private("saved")).is_ok_and(|copies| copies.is_empty())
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
