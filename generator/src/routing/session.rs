//! One session of a host, followed from goal to goal.
//!
//! A [`GoalState`](super::GoalState) knows roles and outcomes. This knows what a host really reports:
//! children that may never start or never end, prompts, and turns. `moments` takes the hook's events,
//! `commands` those of `rolecast goal`, and `words` has all that an agent is told.
//!
//! A host may report one event twice, to a project's hook and to the user's. The second time changes nothing.

mod children;
mod commands;
mod goal;
mod moments;
#[cfg(test)]
mod tests;
pub mod words;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use self::children::Child;
pub use self::children::ChildLog;
pub use self::commands::{Standing, no_goal};
use self::goal::Goal;
pub use self::goal::{Contract, Terms};
pub use self::moments::{Brief, Moment, Reply};
use super::Charter;
use super::ledger::{GoalEnd, GoalRecord};

/// After this long, a state is taken to be about other work.
const MOST_IDLE: SignedDuration = SignedDuration::from_hours(24);

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Session {
    touched: Timestamp,
    /// Whether the hook has been heard from, so that the ends of children need no report.
    is_hooked: bool,
    goal: Option<Goal>,
    /// Oldest first.
    children: Vec<Child>,
    /// Sentences that the main agent has yet to be told.
    news: Vec<String>,
    turn: Turn,
    /// The lines that the ledger has yet to get. A command in a sandbox may be unable to write there.
    pub unwritten: Vec<GoalRecord>,
}

/// What has happened since the person's last prompt.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Turn {
    /// The host's id for that prompt.
    prompt: Option<String>,
    has_worked: bool,
    was_reminded: bool,
    was_refused: bool,
    /// The prompt came after a refusal, so the person has had the last word.
    is_lifted: bool,
}

/// What a session cannot know by itself. Asking about the files takes time.
pub trait World {
    fn now(&self) -> Timestamp;

    /// A new goal's line for the ledger needs these.
    fn origin(&self) -> Origin;

    /// Whether a spawn that asks for `asked` gets the agent called `name`.
    fn names_match(&self, asked: &str, name: &str) -> bool;

    /// Whether a spawn is over before the host makes the next, so that one with no answer by then has failed.
    fn spawns_one_at_a_time(&self) -> bool;

    fn log_length(&self, path: &str) -> u64;

    /// Whether a child's log shows that its task is over.
    fn has_ended(&self, log: &ChildLog) -> bool;

    /// Notes what the goal's changes are to be counted from.
    fn take_baseline(&self, from: Baseline);

    /// A text that changes when any file does, but for `ignored`. It is `None` outside git.
    fn fingerprint(&self, ignored: &[String]) -> Option<String>;

    /// The files that the goal has changed, though its surface does not allow them.
    fn changed_outside(&self, terms: &Terms) -> Vec<String>;
}

pub struct Origin {
    pub host: String,
    pub session: String,
    pub profile: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Baseline {
    /// The files as they are.
    Now,
    /// The work was done before anyone knew of a goal, so all that is uncommitted may belong to it.
    LastCommit,
}

/// A session, with all that it takes to move it.
pub struct Follower<'a> {
    session: &'a mut Session,
    charter: &'a Charter,
    world: &'a dyn World,
}

impl Session {
    /// Reads a stored state. One that is damaged gives a new session, whose main agent is told so.
    pub fn read(bytes: &[u8]) -> Session {
        match serde_json::from_slice(bytes) {
            Ok(session) => session,
            Err(_) => Session { news: vec![words::DAMAGED.to_owned()], ..Session::default() },
        }
    }
}

impl<'a> Follower<'a> {
    /// Begins anew if the state is old, and fits the goal to the routing if that has been edited.
    pub fn new(session: &'a mut Session, charter: &'a Charter, world: &'a dyn World) -> Follower<'a> {
        let now = world.now();
        let is_old = now.duration_since(session.touched) > MOST_IDLE;
        session.touched = now;
        let mut follower = Follower { session, charter, world };
        // This comes first, since even to close a goal takes a state that fits the routing.
        if let Some(goal) = &mut follower.session.goal
            && goal.refit(&charter.table)
        {
            follower.session.news.push(words::EDITED.to_owned());
        }
        if is_old {
            follower.session.children.clear();
            follower.session.turn = Turn::default();
            if follower.close_goal(GoalEnd::Abandoned) {
                follower.session.news = vec![words::OLD.to_owned()];
            }
        }
        follower
    }

    fn open_goal(&mut self, terms: Terms, from: Baseline) {
        self.close_goal(GoalEnd::Abandoned);
        self.world.take_baseline(from);
        let mut goal = Goal::new(self.charter, self.world.origin(), self.world.now(), terms);
        goal.fingerprint = self.world.fingerprint(&goal.terms.ignored);
        self.session.goal = Some(goal);
    }

    /// Says whether a goal was open and not done. `end` is what the ledger then gets.
    fn close_goal(&mut self, end: GoalEnd) -> bool {
        let Some(mut goal) = self.session.goal.take() else { return false };
        let table = &self.charter.table;
        let is_done = goal.is_done(table);
        self.session.unwritten.extend(goal.new_record(table, if is_done { GoalEnd::Done } else { end }));
        self.session.news.clear();
        for child in &mut self.session.children {
            child.step = None;
        }
        !is_done
    }

    /// Gives the ledger a line for the open goal, if that has moved.
    fn record_goal(&mut self) {
        let table = &self.charter.table;
        if let Some(goal) = &mut self.session.goal {
            let end = if goal.is_done(table) { GoalEnd::Done } else { GoalEnd::Open };
            self.session.unwritten.extend(goal.new_record(table, end));
        }
    }

    /// Looks at the files. A change since the last look is the main agent's, unless a child may have made it.
    /// Says whether the main agent has made one.
    fn look_at_files(&mut self) -> bool {
        let is_anyones = self.running_roles().iter().any(|role| self.charter.table.may_write(role));
        let Some(goal) = &mut self.session.goal else { return false };
        let fingerprint = self.world.fingerprint(&goal.terms.ignored);
        let has_changed =
            fingerprint.is_some() && goal.fingerprint.is_some() && fingerprint != goal.fingerprint;
        goal.fingerprint = fingerprint;
        if !has_changed || is_anyones {
            return false;
        }
        goal.step(&self.charter.table, super::Event::FilesChanged, self.world.now());
        self.session.turn.has_worked = true;
        true
    }
}
