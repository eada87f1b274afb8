//! The children of a session, and whether each is alive.
//!
//! A spawn, the child's start and its end are three events. They share no id, and any but the first
//! can be missing.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Baseline, Follower, Terms, words};
use crate::base::text;
use crate::routing::{Destination, Event, GoalState, Start};

/// A spawn that has started no child in this time has been refused by someone else, or has failed.
const TIME_TO_START: SignedDuration = SignedDuration::from_secs(30);

/// Those that have ended are kept only so that a follow-up can be known by its target.
const MOST_KEPT: usize = 200;

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Child {
    /// The id of its role.
    pub role: String,
    pub status: Status,
    /// The host's id for it, once that is known.
    pub id: Option<String>,
    /// The name that its parent has given it.
    pub handle: Option<String>,
    /// The id of the call that gave it its latest task, and when that was made.
    pub call: Option<String>,
    pub called: Timestamp,
    pub log: Option<ChildLog>,
    /// Another child has started it, so its work is a part of that one's step.
    pub is_nested: bool,
    /// The person has let work go on beside it, so it no longer counts as a writer.
    pub is_excused: bool,
    /// Its index among the steps of the open goal, if it is one.
    pub step: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Status {
    /// A spawn has asked for it.
    Asked,
    /// That spawn has succeeded.
    Promised,
    /// A follow-up has been sent to it.
    Recalled,
    Running,
    Ended,
    /// It was found dead. An outcome that comes all the same still counts.
    Lost,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ChildLog {
    pub path: String,
    /// Where the child's latest task begins in it.
    pub offset: u64,
}

impl Child {
    pub fn new(role: &str, now: Timestamp) -> Child {
        Child {
            role: role.to_owned(),
            status: Status::Asked,
            id: None,
            handle: None,
            call: None,
            called: now,
            log: None,
            is_nested: false,
            is_excused: false,
            step: None,
        }
    }

    pub fn is_busy(&self) -> bool {
        !matches!(self.status, Status::Ended | Status::Lost)
    }

    /// A host may put the path of the child's parents in front of its handle.
    fn answers_to(&self, target: &str) -> bool {
        self.id.as_deref() == Some(target) || self.handle.as_deref() == target.rsplit('/').next()
    }
}

impl Follower<'_> {
    /// The index of the latest child with this id or handle.
    pub(super) fn child_called(&self, target: &str) -> Option<usize> {
        self.session.children.iter().rposition(|child| child.answers_to(target))
    }

    pub(super) fn child_of_call(&self, call: &str) -> Option<usize> {
        self.session.children.iter().rposition(|child| child.call.as_deref() == Some(call))
    }

    /// The index of the child that has this id, or else of the first spawn that fits it, or else of a new
    /// one. `agent` is the name of its role, or in a team its handle.
    pub(super) fn identify(&mut self, id: &str, agent: &str) -> Option<usize> {
        let children = &self.session.children;
        if let Some(index) = children.iter().rposition(|child| child.id.as_deref() == Some(id)) {
            return Some(index);
        }
        let role = self.charter.role_called(agent, |_| false);
        let waits = |child: &Child| child.id.is_none() && child.is_busy();
        let by_role = children.iter().position(|child| waits(child) && Some(child.role.as_str()) == role);
        let by_handle =
            children.iter().position(|child| waits(child) && child.handle.as_deref() == Some(agent));
        let index = match by_role.or(by_handle) {
            Some(index) => index,
            None => self.add_child(Child::new(role?, self.world.now())),
        };
        self.session.children[index].id = Some(id.to_owned());
        Some(index)
    }

    pub(super) fn add_child(&mut self, child: Child) -> usize {
        let children = &mut self.session.children;
        if children.len() >= MOST_KEPT {
            children.remove(children.iter().position(|child| !child.is_busy()).unwrap_or(0));
        }
        children.push(child);
        children.len() - 1
    }

    pub(super) fn running_roles(&self) -> Vec<&str> {
        let running = self.session.children.iter().filter(|child| child.status == Status::Running);
        running.map(|child| child.role.as_str()).collect()
    }

    /// What it would mean to start a role now. With no goal open, that is for a new one.
    pub(super) fn if_started(&self, role: &str) -> Start {
        let table = &self.charter.table;
        match &self.session.goal {
            Some(goal) if !self.is_between_goals() => goal.if_started(table, role),
            _ => GoalState::new(table).if_started(table, role).expect("the state is the table's own"),
        }
    }

    /// Whether more work would be another goal. Where a judge has passed it, more work needs the same judge.
    pub(super) fn is_between_goals(&self) -> bool {
        let table = &self.charter.table;
        match &self.session.goal {
            Some(goal) => goal.is_done(table) && !table.is_judged(table.work_stage()),
            None => true,
        }
    }

    /// Takes the start of a child's task. `from` is the baseline of the goal that this may open.
    pub(super) fn begin(&mut self, index: usize, from: Baseline) {
        let child = self.session.children[index].clone();
        let mut step = None;
        if !child.is_nested && self.if_started(&child.role) != Start::Aside {
            step = self.begin_step(&child, from);
        }
        let child = &mut self.session.children[index];
        child.status = Status::Running;
        child.is_excused = false;
        child.step = step;
    }

    fn begin_step(&mut self, child: &Child, from: Baseline) -> Option<usize> {
        let (table, now) = (&self.charter.table, self.world.now());
        if self.is_between_goals() {
            let is_first = self.session.goal.is_none();
            self.open_goal(Terms::default(), from);
            if is_first && !table.facts.is_empty() {
                self.session.news.push(words::OPENED.to_owned());
            }
        } else {
            self.look_at_files();
        }

        let goal = self.session.goal.as_mut()?;
        let start = goal.if_started(table, &child.role);
        if let Start::OutOfTurn { next } | Start::UsedUp { next } = &start {
            self.session.news.push(words::out_of_turn(self.charter, &child.role, next));
        }
        goal.step(table, Event::Started { role: child.role.clone() }, now);
        self.session.turn.has_worked = true;
        let agent = Destination::Role(child.role.clone());
        Some(goal.begin_step(agent, child.id.clone(), start == Start::InTurn, now))
    }

    /// Takes the end of a child's task. `word` is that of its `STATUS:` line.
    pub(super) fn end(&mut self, index: usize, word: Option<&str>) {
        let role = self.session.children[index].role.clone();
        let returns = self.charter.table.parts.get(&role).map_or(&[][..], |part| &part.returns);
        let outcome = word.and_then(|word| text::position(word, returns)).map(|found| returns[found].clone());
        let news = words::ended(self.charter, &role, outcome.as_deref());
        self.finish(index, Event::Ended { role, outcome: outcome.clone() }, outcome, news);
        self.session.children[index].status = Status::Ended;
    }

    /// Takes a child that is over and has given no answer.
    pub(super) fn lose(&mut self, index: usize) {
        let child = &self.session.children[index];
        let role = child.role.clone();
        match child.status {
            Status::Ended | Status::Lost => {}
            Status::Recalled => self.session.children[index].status = Status::Ended,
            Status::Asked | Status::Promised => {
                self.session.children.remove(index);
            }
            Status::Running => {
                let news = words::lost(self.charter, &role);
                self.finish(index, Event::Crashed { role }, None, news);
                self.session.children[index].status = Status::Lost;
            }
        }
    }

    fn finish(&mut self, index: usize, event: Event, outcome: Option<String>, news: String) {
        let Some(step) = self.session.children[index].step else { return };
        let is_success = outcome.as_deref().is_some_and(|outcome| self.charter.table.is_success(outcome));
        let is_void = self.look_at_files() && self.judges(index) && is_success;
        if let Some(goal) = &mut self.session.goal {
            let now = self.world.now();
            goal.step(&self.charter.table, event, now);
            goal.end_step(step, outcome, now);
            self.session.turn.has_worked = true;
            self.session.news.push(news);
            if is_void && goal.awaits_judge(&self.charter.table) {
                self.session.news.push(words::CHANGED_MEANWHILE.to_owned());
            }
            // To hear of it now spares the main agent a review that is bound to fail.
            if !goal.terms.surface.is_empty() && self.charter.is_writer(&self.session.children[index].role) {
                let outside = self.world.changed_outside(&goal.terms);
                if !outside.is_empty() {
                    self.session.news.push(words::outside_surface(&outside));
                }
            }
        }
    }

    /// Finds the children that are over though no event has said so.
    pub(super) fn find_dead(&mut self) {
        let now = self.world.now();
        for index in (0..self.session.children.len()).rev() {
            let child = &self.session.children[index];
            let is_dead = match child.status {
                Status::Running => child.log.as_ref().is_some_and(|log| self.world.has_ended(log)),
                Status::Ended | Status::Lost => false,
                _ => now.duration_since(child.called) > TIME_TO_START,
            };
            if is_dead {
                self.lose(index);
            }
        }
    }

    /// Gives up each child that `is_over` picks.
    pub(super) fn lose_each(&mut self, is_over: impl Fn(&Child) -> bool) {
        for index in (0..self.session.children.len()).rev() {
            if is_over(&self.session.children[index]) {
                self.lose(index);
            }
        }
    }
}
