//! A session on the disk: its state, its baseline, and the ledger that it writes to.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs};

use jiff::Timestamp;

use super::brief;
use crate::base::diagnostic::Result;
use crate::host::hook::HookHost;
use crate::routing::{Baseline as Since, ChildLog, Origin, Session, Terms, World};
use crate::system::changes::{Baseline, Change, WorkTree};
use crate::system::sessions::{LEDGER_FILE, SessionFolder, append_lines};
use crate::system::{is_repository, main_checkout};

const STATE_FILE: &str = "state.json";

/// Whoever starts a host with a profile names it in this variable, for the ledger.
pub const PROFILE_VARIABLE: &str = "ROLECAST_PROFILE";

pub struct Workplace<'a> {
    pub folder: SessionFolder,
    pub id: &'a str,
    /// `None` where no host with hooks runs the session.
    pub host: Option<HookHost>,
    /// The folder of the project, which has the ledger.
    pub top: &'a Path,
    /// Where the agent is at work.
    pub cwd: &'a Path,
    /// Git is asked at most once.
    pub work_tree: OnceCell<Option<WorkTree>>,
}

impl Workplace<'_> {
    pub fn load(&self) -> Session {
        match self.folder.read(STATE_FILE) {
            Some(bytes) => Session::read(&bytes),
            None => Session::default(),
        }
    }

    /// Lines that the ledger cannot be given now stay in the state.
    pub fn save(&self, session: &mut Session) -> Result<()> {
        let mut lines = Vec::new();
        for record in &session.unwritten {
            lines.extend(serde_json::to_vec(record).expect("a record has only text for keys"));
            lines.push(b'\n');
        }
        // Only the logs of a host could say what such a goal cost.
        if self.host.is_none()
            || !lines.is_empty() && append_lines(&ledger_folder(self.top), LEDGER_FILE, &lines).is_ok()
        {
            session.unwritten.clear();
        }
        self.folder.write(STATE_FILE, &serde_json::to_vec(session).expect("a session has only text for keys"))
    }

    /// The goal's changes, with its baseline. It is `None` outside git.
    pub fn changes(&self, ignored: &[String]) -> Option<(Vec<Change>, Baseline)> {
        let baseline = Baseline::stored_in(&self.folder)?;
        let changes = self.work_tree(baseline.root())?.changes(&baseline, &self.folder, ignored)?;
        Some((changes, baseline))
    }

    fn work_tree(&self, folder: &Path) -> Option<&WorkTree> {
        self.work_tree.get_or_init(|| WorkTree::around(folder)).as_ref()
    }
}

/// The profile of the session that this process belongs to.
pub fn session_profile() -> Option<String> {
    env::var(PROFILE_VARIABLE).ok().filter(|name| !name.is_empty())
}

/// The folder whose `.rolecast` has the ledger of the project in `top`. A linked worktree may be gone
/// before anyone audits it, so it uses the main checkout's.
pub fn ledger_folder(top: &Path) -> PathBuf {
    if let Some(root) = top.ancestors().find(|folder| is_repository(folder))
        && let Some(main) = main_checkout(root)
        && let Ok(below) = top.strip_prefix(root)
        && main.join(below).is_dir()
    {
        return main.join(below);
    }
    top.to_owned()
}

impl World for Workplace<'_> {
    fn now(&self) -> Timestamp {
        Timestamp::try_from(SystemTime::now()).unwrap_or_default()
    }

    fn origin(&self) -> Origin {
        Origin {
            host: self.host.map(|host| host.driver.name.to_owned()).unwrap_or_default(),
            session: self.id.to_owned(),
            profile: session_profile(),
        }
    }

    fn names_match(&self, asked: &str, name: &str) -> bool {
        self.host.is_some_and(|host| host.dialect.names_match(asked, name))
    }

    fn spawns_one_at_a_time(&self) -> bool {
        self.host.is_some_and(|host| host.dialect.spawns_one_at_a_time())
    }

    fn log_length(&self, path: &str) -> u64 {
        fs::metadata(path).map_or(0, |metadata| metadata.len())
    }

    fn has_ended(&self, log: &ChildLog) -> bool {
        self.host.is_some_and(|host| host.dialect.log_shows_end(Path::new(&log.path), log.offset))
    }

    /// An earlier goal's baseline must not stay, whatever else fails.
    fn take_baseline(&self, since: Since) {
        Baseline::remove_from(&self.folder);
        if let Some(work_tree) = self.work_tree(self.cwd) {
            // Without a baseline the goal goes on as it would outside git.
            work_tree.store_baseline(&self.folder, since == Since::Now).ok();
        }
    }

    fn changed_outside(&self, terms: &Terms) -> Vec<String> {
        match self.changes(&terms.ignored) {
            Some((changes, _)) => brief::outside_surface(&changes, &terms.surface),
            None => Vec::new(),
        }
    }

    fn fingerprint(&self, ignored: &[String]) -> Option<String> {
        let baseline = Baseline::stored_in(&self.folder)?;
        self.work_tree(baseline.root())?.fingerprint(&baseline, ignored)
    }
}
