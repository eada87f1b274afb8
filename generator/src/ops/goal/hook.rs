//! Follows a session's goal through the events that reach the guard.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use super::brief;
use super::workplace::Workplace;
use crate::base::diagnostic::Diagnostics;
use crate::host::hook::HookHost;
use crate::ops::guard::Rulebook;
use crate::routing::{Follower, Moment, Reply};
use crate::system::sessions::{SessionFolder, is_session_id};

/// What the guard says about the goal.
pub enum Word {
    Refuse(String),
    /// The main agent may not end its turn yet.
    Remind(String),
    /// The agent whose event it is gets this to read.
    Tell(String),
}

/// Where the folder of an event's session is, if there is one. Most events need no more than this.
pub fn find_session(host: HookHost, id: &str, cwd: &Path) -> Option<PathBuf> {
    if !is_session_id(id) {
        return None;
    }
    SessionFolder::find(id, &[cwd, &host.session_start(cwd)])
}

/// Nothing is refused or held unless the state that could lift that has been stored.
pub fn follow(host: HookHost, rulebook: &Rulebook, id: &str, cwd: &Path, moment: Moment) -> Option<Word> {
    if !is_session_id(id) {
        return None;
    }
    let (charter, top) = rulebook.charter()?;
    let is_about_a_role =
        |agent| charter.role_called(agent, |name| host.dialect.names_match(agent, name)).is_some();
    let base = match find_session(host, id, cwd) {
        Some(base) => base,
        None if moment == Moment::Command || moment.new_agent().is_some_and(is_about_a_role) => {
            let start = host.session_start(cwd);
            // A command that runs elsewhere then says that it finds no goal.
            SessionFolder::point_from(&top, id, &start).ok();
            start
        }
        None => return None,
    };

    let is_spawn = matches!(moment, Moment::Spawn { parent: None, .. });
    let cannot_follow = |problems: Diagnostics| {
        let cause = &problems.0.first().filter(|_| is_spawn)?.message;
        Some(Word::Tell(format!(
            "this session's goal is not followed, so go by the routing yourself: {cause}."
        )))
    };
    let folder = match SessionFolder::open(id, &base) {
        Ok(folder) => folder,
        Err(problems) => return cannot_follow(problems),
    };
    let workplace = Workplace { folder, id, host: Some(host), top: &top, cwd, work_tree: OnceCell::new() };
    let child = match &moment {
        Moment::ChildStarts { id, .. } if is_session_id(id) => id.clone(),
        _ => "child".to_owned(),
    };
    let mut session = workplace.load();
    let reply = Follower::new(&mut session, &charter, &workplace).take(moment);
    if let Err(problems) = workplace.save(&mut session) {
        return cannot_follow(problems);
    }
    match reply? {
        Reply::Refuse(reason) => Some(Word::Refuse(reason)),
        Reply::Remind(reason) => Some(Word::Remind(reason)),
        Reply::Tell(news) => Some(Word::Tell(news)),
        Reply::Brief(brief) => brief::in_words(&workplace, &brief, &child).map(Word::Tell),
    }
}
