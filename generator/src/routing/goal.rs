//! One goal on its way through a [`Table`].
//!
//! This file has the state and the way in. `next` works out what is due, `turn` what the start of a
//! child means, and `moves` what an outcome or new facts change. Stages are named by their index.

mod moves;
mod next;
mod turn;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

pub use self::next::{FACTS, Next, REVISE, Reason};
pub use self::turn::Start;
use super::{Destination, Facts, Table, WorkOutcome};

/// Where one goal stands.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct GoalState {
    /// The hash of the table that all the indexes here refer to.
    table: String,
    facts: Facts,
    /// The first stage that is not behind the goal.
    stage: usize,
    /// Where the last failure has sent the work. It comes before anything that the facts say.
    detour: Option<Detour>,
    /// How often each recovery row has been used, by its index as written.
    uses: BTreeMap<usize, u32>,
    /// Who did each stage last. A verdict on a stage is about this agent's work.
    workers: BTreeMap<usize, Destination>,
    /// Who gets each stage if the goal comes back to it.
    holders: BTreeMap<usize, Destination>,
    /// The reviews that have passed the work as it is now, each with its judge if that is known.
    passes: BTreeMap<usize, Option<Destination>>,
    /// The roles that a failure would have gone to, had their rows had uses left.
    used_up: BTreeSet<Destination>,
    /// The children that have started and not ended, oldest first.
    running: Vec<Run>,
    /// How often in a row the child that was next has ended with no outcome.
    lost_runs: u32,
    /// A person has just answered, so whichever step they asked for is in turn.
    is_free_to_choose: bool,
    followed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
enum Detour {
    /// The recovery row at this position in the table was taken.
    Row(usize),
    /// No row had uses left.
    UsedUp,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Run {
    role: Destination,
    /// The stage that it does. It is `None` for a child that is no step of the goal.
    stage: Option<usize>,
    /// Since it began, other work has failed, or the work that it judges has changed. Its success then
    /// says nothing about the goal as it is now.
    is_overtaken: bool,
}

/// Something that happens to a goal. A role is named by its id, and one that the table lacks is ignored.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// These facts have new values. The others stay as they were.
    Facts(Facts),
    /// A child has begun a task, by a spawn or a follow-up.
    Started { role: String },
    /// A child has answered, with this word on its `STATUS:` line. Its start need not have been seen.
    Ended { role: String, outcome: Option<String> },
    /// A child has crashed or was cancelled.
    Crashed { role: String },
    /// The main agent says how its own step ended, or what its checks found in another's work.
    Reported { outcome: String },
    /// The files have changed other than by a child that does a stage.
    FilesChanged,
    /// The person has spoken.
    Answered,
    /// A history says that some work ended so. Unlike a child's end, this is always a step of the goal.
    Recorded(WorkOutcome),
}

/// A state or an event that belongs to another table. Nothing can be said about such a goal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Misfit {
    /// The routing has been edited since the goal began.
    OtherTable,
    /// The state names a stage, a row or a fact that the table lacks.
    Damaged,
    /// The event gives a fact or a value that the table lacks.
    UnknownFact,
}

impl GoalState {
    /// A goal with no facts, before its first stage.
    pub fn new(table: &Table) -> GoalState {
        GoalState {
            table: table.hash().to_owned(),
            facts: Facts::default(),
            stage: 0,
            detour: None,
            uses: BTreeMap::new(),
            workers: BTreeMap::new(),
            holders: BTreeMap::new(),
            passes: BTreeMap::new(),
            used_up: BTreeSet::new(),
            running: Vec::new(),
            lost_runs: 0,
            is_free_to_choose: false,
            followed: true,
        }
    }

    /// Takes an event, and says what is next. A misfit leaves the state as it was.
    pub fn step(&mut self, table: &Table, event: Event) -> Result<Next, Misfit> {
        self.require_fit(table)?;
        match event {
            Event::Facts(facts) if !facts.fit(table) => return Err(Misfit::UnknownFact),
            Event::Facts(facts) => self.change_facts(table, facts),
            Event::Started { role } => self.start(table, Destination::Role(role)),
            Event::Ended { role, outcome } => self.end(table, Destination::Role(role), outcome.as_deref()),
            Event::Crashed { role } => self.crash(table, Destination::Role(role)),
            Event::Reported { outcome } => self.take_report(table, &outcome),
            Event::FilesChanged => self.note_changed_files(table),
            Event::Answered => self.take_answer(table),
            Event::Recorded(work) => self.record(table, &work),
        }
        Ok(self.due(table).into_next(table))
    }

    /// What is next, as the last step said.
    pub fn next(&self, table: &Table) -> Result<Next, Misfit> {
        self.require_fit(table)?;
        Ok(self.due(table).into_next(table))
    }

    /// What it would mean to start a role now.
    pub fn if_started(&self, table: &Table, role: &str) -> Result<Start, Misfit> {
        self.require_fit(table)?;
        Ok(self.judge_start(table, &Destination::Role(role.to_owned())))
    }

    /// Whether work has been done that a judge has yet to pass.
    pub fn awaits_judge(&self, table: &Table) -> Result<bool, Misfit> {
        self.require_fit(table)?;
        Ok((0..table.stages.len()).any(|stage| self.has_work_to_review(table, stage)))
    }

    /// The facts that were given, without the defaults.
    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    /// Whether every step so far was taken by whoever was next.
    pub fn followed(&self) -> bool {
        self.followed
    }

    /// Who did a stage last.
    pub fn worker(&self, stage: usize) -> Option<&Destination> {
        self.workers.get(&stage)
    }

    fn require_fit(&self, table: &Table) -> Result<(), Misfit> {
        if self.table != table.hash() {
            return Err(Misfit::OtherTable);
        }
        // A table with no stages is followed as if it had one.
        let stage_count = table.stages.len().max(1);
        let mut stages: Vec<usize> = self.running.iter().filter_map(|run| run.stage).collect();
        stages.extend(self.workers.keys().chain(self.holders.keys()).chain(self.passes.keys()));
        let has_stages = self.stage <= stage_count && stages.iter().all(|&stage| stage < stage_count);
        let has_row = match self.detour {
            Some(Detour::Row(position)) => position < table.recovery.len(),
            Some(Detour::UsedUp) | None => true,
        };
        let mut agents = self.workers.values().chain(self.holders.values());
        let has_agents = agents.all(|agent| *agent == Destination::Main || table.part(agent).is_some());
        if has_stages && has_row && has_agents && self.facts.fit(table) {
            Ok(())
        } else {
            Err(Misfit::Damaged)
        }
    }
}

impl fmt::Display for Misfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Misfit::OtherTable => "the goal does not fit the routing, which has changed since it began",
            Misfit::Damaged => "the goal does not fit the routing, since its state is damaged",
            Misfit::UnknownFact => "the facts do not fit the routing, which lacks one of them",
        })
    }
}
