//! A session's open goal: its state, what it was given, and its line for the ledger.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Origin;
use crate::routing::ledger::{GoalEnd, GoalRecord, GoalResult, LEDGER_VERSION, StepRecord};
use crate::routing::{Charter, Destination, Event, Facts, GoalState, Next, Progress, Start, Table};

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Goal {
    pub state: GoalState,
    /// All that has moved it, so that it can be taken through an edited routing again.
    events: Vec<Event>,
    pub terms: Terms,
    /// That of the files, when they were last looked at.
    pub fingerprint: Option<String>,
    record: GoalRecord,
    /// Whether the ledger has a line for the goal as it is.
    is_recorded: bool,
}

/// What the main agent has said of a goal, beside its facts.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Terms {
    pub contract: Option<Contract>,
    /// Globs for the files that may change. With none, any may.
    pub surface: Vec<String>,
    /// The files that hold a contract, which are no part of the work.
    pub ignored: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Contract {
    pub text: String,
    /// What makes it incomplete, each as `FIELD: PROBLEM`.
    pub flaws: Vec<String>,
}

impl Goal {
    pub fn new(charter: &Charter, origin: Origin, now: Timestamp, terms: Terms) -> Goal {
        let record = GoalRecord {
            version: LEDGER_VERSION,
            host: origin.host,
            session: origin.session,
            started: now,
            ended: now,
            policy: charter.policy.clone(),
            profile: origin.profile.or_else(|| charter.profile.clone()),
            facts: Facts::default(),
            route: None,
            steps: Vec::new(),
            followed: true,
            end: GoalEnd::Open,
            result: GoalResult::default(),
        };
        let state = GoalState::new(&charter.table);
        Goal { state, events: Vec::new(), terms, fingerprint: None, record, is_recorded: false }
    }

    /// Takes the goal through `table` from its start, if its state is for another. Says whether it was.
    /// A fact that the table has lost is left out.
    pub fn refit(&mut self, table: &Table) -> bool {
        if self.state.next(table).is_ok() {
            return false;
        }
        self.state = GoalState::new(table);
        for event in &self.events {
            let event = match event {
                Event::Facts(facts) => Event::Facts(facts.known_to(table)),
                other => other.clone(),
            };
            self.state.step(table, event).expect("the state and the facts are the table's own");
        }
        true
    }

    /// The goal must have been fitted to the table, as for all that follows.
    pub fn step(&mut self, table: &Table, event: Event, now: Timestamp) {
        let before = self.state.clone();
        if self.state.step(table, event.clone()).is_ok() && self.state != before {
            self.events.push(event);
            self.record.ended = now;
            self.is_recorded = false;
        }
    }

    pub fn next(&self, table: &Table) -> Next {
        self.state.next(table).expect("the goal has been fitted to the table")
    }

    pub fn if_started(&self, table: &Table, role: &str) -> Start {
        self.state.if_started(table, role).expect("the goal has been fitted to the table")
    }

    pub fn awaits_judge(&self, table: &Table) -> bool {
        self.state.awaits_judge(table) == Ok(true)
    }

    pub fn is_done(&self, table: &Table) -> bool {
        self.next(table).to == Destination::Done
    }

    /// Adds a step to the record, and gives its index.
    pub fn begin_step(
        &mut self,
        agent: Destination,
        child: Option<String>,
        in_turn: bool,
        now: Timestamp,
    ) -> usize {
        self.record.steps.push(StepRecord {
            agent,
            child,
            started: now,
            ended: None,
            outcome: None,
            in_turn,
        });
        self.is_recorded = false;
        self.record.steps.len() - 1
    }

    pub fn end_step(&mut self, index: usize, outcome: Option<String>, now: Timestamp) {
        if let Some(step) = self.record.steps.get_mut(index) {
            step.ended = Some(now);
            step.outcome = outcome;
            self.record.ended = now;
            self.is_recorded = false;
        }
    }

    /// The goal's line for the ledger, unless that has this very line.
    pub fn new_record(&mut self, table: &Table, end: GoalEnd) -> Option<GoalRecord> {
        if self.is_recorded && self.record.end == end {
            return None;
        }
        self.is_recorded = true;
        self.record.end = end;
        self.record.facts = self.state.facts().clone();
        let is_excused = end == GoalEnd::Dropped || self.next(table).to == Destination::Human;
        self.record.followed = self.state.followed() && (is_excused || !self.awaits_judge(table));
        let mut progress = Progress::new(table);
        for event in &self.events {
            progress.take(event);
        }
        self.record.result = progress.result();
        self.record.route = None;
        if let Some(stage) = table.stages.get(table.work_stage())
            && let Ok(row) = table.decide(stage, &self.record.facts)
            && row.role != Destination::Skip
        {
            self.record.route = Some(row.route.clone());
        }
        Some(self.record.clone())
    }
}
