//! What each of a host's events does to a session, and what the hook answers.

use super::children::{Child, ChildLog, Status};
use super::{Baseline, Follower, Terms, Turn, words};
use crate::routing::ledger::GoalEnd;
use crate::routing::syntax::Hold;
use crate::routing::{Destination, Event, Start};

/// A host's event, in no host's words. An `agent` is a name that the host knows, and a `target` is a
/// child's id or handle.
#[derive(Clone, Debug, PartialEq)]
pub enum Moment {
    /// The session has been resumed or compacted. After a resume, no child is left.
    Resumed {
        has_children: bool,
    },
    /// The person has spoken.
    Prompt {
        id: Option<String>,
    },
    /// The main agent is about to run `rolecast goal`.
    Command,
    /// An agent is about to start a child. `parent` is its own id, if it is a child itself.
    Spawn {
        call: String,
        agent: String,
        handle: Option<String>,
        parent: Option<String>,
    },
    /// It is about to give a child another task.
    FollowUp {
        call: String,
        target: String,
    },
    /// One of the main agent's calls about its children has returned, or it has been notified of one.
    Returned {
        /// The id of that call, if it has succeeded.
        call: Option<String>,
        /// The child that it has started, if the host says.
        child: Option<String>,
        /// The targets that are known to be over.
        over: Vec<String>,
    },
    /// A spawn or a follow-up has failed.
    Failed {
        call: String,
    },
    ChildStarts {
        id: String,
        agent: String,
        log: Option<String>,
    },
    /// `word` is that of its `STATUS:` line.
    ChildEnds {
        id: String,
        agent: String,
        word: Option<String>,
    },
    ChildCrashes {
        id: String,
    },
    /// The main agent is about to end its turn. Some hosts say which children are still running.
    Stop {
        running: Option<Vec<String>>,
    },
}

#[derive(Debug, PartialEq)]
pub enum Reply {
    /// The call is not made, for this reason.
    Refuse(String),
    /// The main agent may not end its turn before it has heard this.
    Remind(String),
    /// The main agent is told this.
    Tell(String),
    /// The child that starts is given this.
    Brief(Brief),
}

#[derive(Debug, PartialEq)]
pub struct Brief {
    pub terms: Terms,
    /// The facts and the routes, in words.
    pub routing: Option<String>,
    /// A judge is also given the changes.
    pub judges: bool,
}

impl Moment {
    /// The agent that it is about, if it can be the first that a session has to remember.
    pub fn new_agent(&self) -> Option<&str> {
        match self {
            Moment::Spawn { agent, .. }
            | Moment::ChildStarts { agent, .. }
            | Moment::ChildEnds { agent, .. } => Some(agent),
            _ => None,
        }
    }
}

impl Follower<'_> {
    pub fn take(&mut self, moment: Moment) -> Option<Reply> {
        self.session.is_hooked = true;
        match moment {
            Moment::Resumed { has_children } => self.resume(has_children),
            Moment::Prompt { id } => self.hear_prompt(id),
            Moment::Command => None,
            Moment::Spawn { call, agent, handle, parent } => {
                self.spawn(call, &agent, handle, parent.as_deref())
            }
            Moment::FollowUp { call, target } => self.follow_up(call, &target),
            Moment::Returned { call, child, over } => self.take_return(call.as_deref(), child, &over),
            Moment::Failed { call } => {
                if let Some(index) = self.child_of_call(&call) {
                    self.lose(index);
                }
                self.tell_news()
            }
            Moment::ChildStarts { id, agent, log } => self.start_child(&id, &agent, log),
            Moment::ChildEnds { id, agent, word } => {
                self.end_child(&id, &agent, word.as_deref());
                None
            }
            Moment::ChildCrashes { id } => {
                self.lose(self.child_called(&id)?);
                None
            }
            Moment::Stop { running } => self.stop(running),
        }
    }

    fn resume(&mut self, has_children: bool) -> Option<Reply> {
        if !has_children {
            self.lose_each(|_| true);
        }
        if let Some(goal) = &self.session.goal
            && !goal.is_done(&self.charter.table)
        {
            self.session.news.push(words::open_goal(goal.state.facts()));
        }
        self.tell_news()
    }

    fn hear_prompt(&mut self, id: Option<String>) -> Option<Reply> {
        if id.is_some() && id == self.session.turn.prompt {
            return None;
        }
        self.find_dead();
        let is_lifted = self.session.turn.was_refused;
        self.session.turn = Turn { prompt: id, is_lifted, ..Turn::default() };
        for child in &mut self.session.children {
            child.is_excused |= is_lifted;
        }

        let table = &self.charter.table;
        if self.session.goal.as_ref().is_some_and(|goal| goal.is_done(table)) {
            self.close_goal(GoalEnd::Done);
        }
        if let Some(goal) = &mut self.session.goal {
            self.session.news.push(words::STILL_OPEN.to_owned());
            if goal.next(table).to == Destination::Human {
                self.session.news.push(words::ANSWERED.to_owned());
            }
            goal.step(table, Event::Answered, self.world.now());
        }
        self.tell_news()
    }

    fn spawn(
        &mut self,
        call: String,
        agent: &str,
        handle: Option<String>,
        parent: Option<&str>,
    ) -> Option<Reply> {
        if self.child_of_call(&call).is_some() {
            return None;
        }
        let role = self.charter.role_called(agent, |name| self.world.names_match(agent, name))?;
        if let Some(refusal) = self.refusal(role, parent) {
            return Some(refusal);
        }
        let child = Child::new(role, self.world.now());
        self.add_child(Child { call: Some(call), handle, is_nested: parent.is_some(), ..child });
        None
    }

    fn follow_up(&mut self, call: String, target: &str) -> Option<Reply> {
        self.find_dead();
        let child = self.session.children[self.child_called(target)?].clone();
        if child.is_busy() || child.is_nested {
            return None;
        }
        if let Some(refusal) = self.refusal(&child.role, None) {
            return Some(refusal);
        }
        // Looking for the dead may have moved it.
        let index = self.child_called(target)?;
        let child = &mut self.session.children[index];
        child.status = Status::Recalled;
        child.call = Some(call);
        child.called = self.world.now();
        if let Some(log) = &mut child.log {
            log.offset = self.world.log_length(&log.path);
        }
        None
    }

    /// Why a role may not be given work now. `parent` is the child that asks, if it is not the main agent.
    fn refusal(&mut self, role: &str, parent: Option<&str>) -> Option<Reply> {
        if self.world.spawns_one_at_a_time() && parent.is_none() {
            self.lose_each(|child| {
                matches!(child.status, Status::Asked | Status::Recalled) && !child.is_nested
            });
        }
        self.find_dead();
        let mut reason = self.too_many_writers(role, parent);
        if reason.is_none() && parent.is_none() {
            reason = self.against_routing(role);
        }
        let reason = reason?;
        self.session.turn.was_refused = true;
        Some(Reply::Refuse(reason))
    }

    fn too_many_writers(&self, role: &str, parent: Option<&str>) -> Option<String> {
        let most = self.charter.writers?;
        let mut writers = Vec::new();
        for child in self.session.children.iter().filter(|child| child.is_busy() && !child.is_excused) {
            // A writer that starts another waits for it.
            if self.charter.is_writer(&child.role) && (parent.is_none() || child.id.as_deref() != parent) {
                writers.push(child.role.as_str());
            }
        }
        if !self.charter.is_writer(role) || writers.len() < most.get() as usize {
            return None;
        }
        Some(words::too_many_writers(self.charter, &writers))
    }

    fn against_routing(&self, role: &str) -> Option<String> {
        let table = &self.charter.table;
        let start = self.if_started(role);
        let judges = table.parts.get(role).is_some_and(|part| part.judges.is_some());
        if start == Start::Aside || !judges && !table.may_write(role) {
            return None;
        }
        if let Start::UsedUp { next } = &start {
            return Some(words::used_up(self.charter, role, next));
        }
        if self.charter.hold != Hold::Strict || self.session.turn.is_lifted {
            return None;
        }

        let (Some(goal), false) = (&self.session.goal, self.is_between_goals()) else {
            return Some(words::no_goal());
        };
        if let Start::OutOfTurn { next } = &start {
            return Some(words::wrong_role(self.charter, role, next));
        }
        match &goal.terms.contract {
            _ if judges || !self.charter.has_handoff => None,
            None => Some(words::no_contract()),
            Some(contract) if contract.flaws.is_empty() => None,
            Some(contract) => Some(words::incomplete_contract(&contract.flaws)),
        }
    }

    fn take_return(
        &mut self,
        call: Option<&str>,
        child_id: Option<String>,
        over: &[String],
    ) -> Option<Reply> {
        if let Some(index) = call.and_then(|call| self.child_of_call(call)) {
            let role = self.session.children[index].role.clone();
            match self.session.children[index].status {
                Status::Asked => self.session.children[index].status = Status::Promised,
                // Not every host reports the start of a follow-up.
                Status::Recalled => self.begin_follow_up(index),
                _ => {}
            }
            if let Some(id) = child_id {
                self.identify(&id, self.charter.name_of(&role));
            }
        }
        for target in over {
            if let Some(index) = self.child_called(target) {
                self.lose(index);
            }
        }
        self.find_dead();
        self.tell_news()
    }

    fn begin_follow_up(&mut self, index: usize) {
        self.begin(index, self.baseline_for(index));
        let child = &self.session.children[index];
        if child.step.is_some() && self.judges(index) {
            self.session.news.push(words::judge_without_diff(self.charter, &child.role));
        }
    }

    fn start_child(&mut self, id: &str, agent: &str, log: Option<String>) -> Option<Reply> {
        let index = self.identify(id, agent)?;
        match self.session.children[index].status {
            Status::Running => return None,
            Status::Asked | Status::Promised => self.begin(index, self.baseline_for(index)),
            // No host gives a child more to read at a follow-up.
            Status::Recalled | Status::Ended | Status::Lost => {
                self.begin_follow_up(index);
                return None;
            }
        }
        let child = &mut self.session.children[index];
        child.log = log.map(|path| ChildLog { path, offset: 0 });
        child.step?;
        let goal = self.session.goal.as_ref()?;
        let routing = words::routing_of(&self.charter.table, goal.state.facts());
        Some(Reply::Brief(Brief { terms: goal.terms.clone(), routing, judges: self.judges(index) }))
    }

    fn end_child(&mut self, id: &str, agent: &str, word: Option<&str>) {
        let Some(index) = self.identify(id, agent) else { return };
        match self.session.children[index].status {
            Status::Ended => return,
            Status::Running | Status::Lost => {}
            // Its start was not seen, so its work is done already.
            Status::Asked | Status::Promised | Status::Recalled => self.begin_unseen(index),
        }
        self.end(index, word);
    }

    /// What a child has changed before anyone saw it start is not the main agent's doing.
    fn begin_unseen(&mut self, index: usize) {
        self.session.children[index].status = Status::Running;
        self.begin(index, Baseline::LastCommit);
    }

    /// A judge with no goal open is there to look at work that has been done.
    fn baseline_for(&self, index: usize) -> Baseline {
        if self.judges(index) { Baseline::LastCommit } else { Baseline::Now }
    }

    pub(super) fn judges(&self, index: usize) -> bool {
        let part = self.charter.table.parts.get(&self.session.children[index].role);
        part.is_some_and(|part| part.judges.is_some())
    }

    fn stop(&mut self, running: Option<Vec<String>>) -> Option<Reply> {
        self.find_dead();
        self.lose_each(|child| child.status == Status::Asked && !child.is_nested);
        if let Some(running) = running {
            self.lose_each(|child| {
                !child.is_nested && child.id.as_ref().is_some_and(|id| !running.contains(id))
            });
        }
        // Ending the turn is one way to wait.
        if self.session.children.iter().any(|child| child.is_busy() && !child.is_nested && !child.is_excused)
        {
            return None;
        }
        self.look_at_files();
        self.record_goal();

        let table = &self.charter.table;
        let goal = self.session.goal.as_ref()?;
        let turn = &self.session.turn;
        // After a refusal the main agent has been told to ask the person.
        let may_stop = goal.next(table).to == Destination::Human || turn.was_refused || turn.was_reminded;
        if may_stop || !turn.has_worked || !goal.awaits_judge(table) {
            return None;
        }
        self.session.turn.was_reminded = true;
        self.session.news.push(words::UNREVIEWED.to_owned());
        let Reply::Tell(news) = self.tell_news()? else { return None };
        Some(Reply::Remind(format!("{news} {}", words::MAY_STOP)))
    }

    /// All that the main agent has yet to hear, and then the next step.
    fn tell_news(&mut self) -> Option<Reply> {
        if self.session.news.is_empty() {
            return None;
        }
        let mut sentences = std::mem::take(&mut self.session.news);
        sentences.extend(self.standing().map(|standing| standing.advice));
        Some(Reply::Tell(sentences.join(" ")))
    }
}
