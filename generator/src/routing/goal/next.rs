//! Works out from a goal's state who is next, for which stage, and why.

use std::fmt;

use super::{Detour, GoalState};
use crate::base::text;
use crate::format::quote;
use crate::routing::handover::Handover;
use crate::routing::{Destination, Table, Undecided};

/// What stands in place of a stage's name when the main agent is to put the request right.
pub const REVISE: &str = "revise";

/// The same, when it is to give or to correct the facts.
pub const FACTS: &str = "facts";

/// After this many runs in a row with no outcome, a person is next.
const MAX_LOST_RUNS: u32 = 2;

/// The next step of a goal.
#[derive(Clone, Debug, PartialEq)]
pub struct Next {
    /// A role, the main agent, a person, or nobody. It is never `skip`.
    pub to: Destination,
    /// What they are to do: a stage's name, or for the main agent also `revise` or `facts`. For a person
    /// it is the stage that the goal goes on with. It is `None` when the goal is done, or has no stages.
    pub stage: Option<String>,
    pub reason: Reason,
}

/// Why a step is next. It is shown as a phrase in lower case.
#[derive(Clone, Debug, PartialEq)]
pub enum Reason {
    /// A row of the stage matches the facts.
    Row { route: String, why: Option<String> },
    /// The goal is back at a stage that this agent has had before.
    Holder,
    /// The goal is past a review that has not passed the work as it is now.
    Unreviewed,
    /// A recovery row has handled a failure. `row` is its index as written, and `uses` counts this use too.
    Recovery { row: usize, uses: u32, max: Option<u32>, why: Option<String> },
    /// No recovery row for a failure has uses left.
    UsedUp,
    /// The child that was next has crashed or given no outcome, this many times in a row.
    NoOutcome { runs: u32 },
    /// Who does `stage` depends on a fact that was not given.
    NeedsFact { stage: String, fact: String, values: Vec<String>, ask: String },
    /// The facts skip the very work that is to be judged, as they do before a plan.
    WorkSkipped { stage: String },
    /// With so few facts, no row of the stage can be found in time.
    Undecidable,
    /// The routing has no stages, so the main agent chooses freely.
    NoStages,
    /// Every stage is behind the goal.
    Finished,
}

/// A [`Next`] that still has the index of its stage.
pub(super) struct Due {
    pub to: Destination,
    pub stage: usize,
    pub task: Task,
    pub reason: Reason,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Task {
    /// To do the stage.
    Stage,
    /// To put the request right, after the stage's work has failed.
    Revise,
    /// To settle the facts that the stage needs.
    Facts,
}

impl GoalState {
    pub(super) fn due(&self, table: &Table) -> Due {
        let mut due = match self.detour {
            Some(detour) => self.due_by_detour(table, detour),
            None => self.due_by_stages(table),
        };
        if self.lost_runs > 0 && due.to.role().is_some() {
            due.reason = Reason::NoOutcome { runs: self.lost_runs };
            if self.lost_runs >= MAX_LOST_RUNS {
                due.to = Destination::Human;
            }
        }
        due
    }

    fn due_by_detour(&self, table: &Table, detour: Detour) -> Due {
        let Detour::Row(position) = detour else {
            return Due::stage(self.stage, Destination::Human, Reason::UsedUp);
        };
        let row = &table.recovery[position];
        let uses = self.uses.get(&row.index).copied().unwrap_or(0);
        let reason = Reason::Recovery { row: row.index, uses, max: row.max, why: row.why.clone() };
        let is_revision = table.handover(self.stage, row) == Handover::Revision;
        let task = if is_revision { Task::Revise } else { Task::Stage };
        Due { to: row.to.clone(), stage: self.stage, task, reason }
    }

    fn due_by_stages(&self, table: &Table) -> Due {
        if table.stages.is_empty() && self.stage == 0 {
            return Due::stage(0, Destination::Main, Reason::NoStages);
        }
        let mut skipped_work = None;
        for stage in 0..table.stages.len() {
            let is_behind = stage < self.stage;
            if self.is_passed(table, stage) || is_behind && !self.owes_review(table, stage) {
                continue;
            }
            let Some(mut due) = self.due_in(table, stage) else {
                if skipped_work.is_none() && table.is_judged(stage) {
                    skipped_work = Some(stage);
                }
                continue;
            };
            if is_behind && due.task == Task::Stage {
                due.reason = Reason::Unreviewed;
            }
            return due;
        }
        match skipped_work {
            Some(stage) => Due::work_skipped(table, stage),
            None => Due::stage(table.stages.len(), Destination::Done, Reason::Finished),
        }
    }

    /// What is due in one stage. It is `None` if the stage is skipped.
    fn due_in(&self, table: &Table, stage: usize) -> Option<Due> {
        let decided = table.decide(&table.stages[stage], &self.facts);
        let holder = self.holder(table, stage);
        let by_holder = |holder: &Destination| Due::stage(stage, holder.clone(), Reason::Holder);
        match decided {
            Ok(row) if row.role == Destination::Skip => {
                let reviewed = table.reviewed_in(stage)?;
                // Facts that skip work which has been done are out of date, and cannot excuse its review.
                if self.workers.contains_key(&reviewed) && self.is_skipped(table, reviewed) {
                    return Some(Due::work_skipped(table, reviewed));
                }
                // A judge that has been called in all the same has to pass the work.
                holder.map(by_holder)
            }
            Ok(row) => match holder {
                Some(holder) if *holder != row.role && row.role != Destination::Human => {
                    Some(by_holder(holder))
                }
                _ => {
                    let reason = Reason::Row { route: row.route.clone(), why: row.why.clone() };
                    Some(Due::stage(stage, row.role.clone(), reason))
                }
            },
            Err(undecided) => {
                Some(holder.map_or_else(|| Due::undecided(table, stage, &undecided), by_holder))
            }
        }
    }

    /// Whether a stage is a review that the goal may not leave behind.
    fn owes_review(&self, table: &Table, stage: usize) -> bool {
        let Some(reviewed) = table.reviewed_in(stage) else { return false };
        self.workers.contains_key(&reviewed) || table.decide(&table.stages[stage], &self.facts).is_ok()
    }

    /// Whether a stage is a review of work that has been done, and is neither passed nor skipped.
    pub(super) fn has_work_to_review(&self, table: &Table, stage: usize) -> bool {
        let Some(reviewed) = table.reviewed_in(stage) else { return false };
        self.workers.contains_key(&reviewed)
            && !self.is_passed(table, stage)
            && self.due_in(table, stage).is_some()
    }

    /// Whether a review has passed the work. New facts may call for a stronger judge than the one that did.
    pub(super) fn is_passed(&self, table: &Table, stage: usize) -> bool {
        match self.passes.get(&stage) {
            // Such facts are out of date, so the pass counts only if no facts could call for another judge.
            Some(Some(judge)) if self.skips_work_and_review(table, stage) => {
                let review = &table.stages[stage];
                let mut rows = review.rows.iter();
                rows.all(|row| row.role == Destination::Skip || table.escalates(review, &row.role, judge))
            }
            Some(Some(judge)) => self.facts_allow(table, stage, judge),
            Some(None) => !self.skips_work_and_review(table, stage),
            None => false,
        }
    }

    /// Whether the facts skip both a review and the work that it is about, as they do before a plan.
    fn skips_work_and_review(&self, table: &Table, review: usize) -> bool {
        let Some(reviewed) = table.reviewed_in(review) else { return false };
        self.is_skipped(table, review) && self.is_skipped(table, reviewed)
    }

    pub(super) fn is_skipped(&self, table: &Table, stage: usize) -> bool {
        self.assignee(table, stage) == Some(&Destination::Skip)
    }

    /// To whom the facts give a stage, if they decide it.
    pub(super) fn assignee<'t>(&self, table: &'t Table, stage: usize) -> Option<&'t Destination> {
        let row = table.decide(table.stages.get(stage)?, &self.facts).ok()?;
        Some(&row.role)
    }

    /// The holder of a stage, unless the facts now call for an agent above it.
    fn holder(&self, table: &Table, stage: usize) -> Option<&Destination> {
        let holder = self.holders.get(&stage)?;
        if self.facts_allow(table, stage, holder) { Some(holder) } else { None }
    }

    /// Whether the facts may give a stage to `agent`, or to one from whom recovery leads up to it. Where they
    /// skip the stage, anyone will do.
    pub(super) fn facts_allow(&self, table: &Table, stage: usize, agent: &Destination) -> bool {
        let Some(stage) = table.stages.get(stage) else { return true };
        let mut rows = table.possible_rows(stage, &self.facts);
        rows.retain(|row| row.role != Destination::Skip);
        rows.is_empty() || rows.iter().any(|row| table.escalates(stage, &row.role, agent))
    }

    /// Whether `agent` is good enough for a stage: it is the one that is due there, or one above that.
    pub(super) fn can_stand_in(&self, table: &Table, stage: usize, agent: &Destination) -> bool {
        match (self.holder(table, stage), table.stages.get(stage)) {
            (Some(holder), Some(stage)) => table.escalates(stage, holder, agent),
            _ => self.facts_allow(table, stage, agent),
        }
    }
}

impl Due {
    fn stage(stage: usize, to: Destination, reason: Reason) -> Due {
        Due { to, stage, task: Task::Stage, reason }
    }

    fn work_skipped(table: &Table, stage: usize) -> Due {
        let reason = Reason::WorkSkipped { stage: table.stages[stage].name.clone() };
        Due { to: Destination::Main, stage, task: Task::Facts, reason }
    }

    fn undecided(table: &Table, stage: usize, undecided: &Undecided) -> Due {
        let reason = match undecided {
            Undecided::Needs(fact) => {
                let fact = table.facts[*fact].clone();
                let stage = table.stages[stage].name.clone();
                Reason::NeedsFact { stage, fact: fact.name, values: fact.values, ask: fact.ask }
            }
            Undecided::Uncovered | Undecided::TooHard => Reason::Undecidable,
        };
        Due { to: Destination::Main, stage, task: Task::Facts, reason }
    }

    pub(super) fn into_next(self, table: &Table) -> Next {
        let stage = match self.task {
            Task::Stage => table.stages.get(self.stage).map(|stage| stage.name.clone()),
            Task::Revise => Some(REVISE.to_owned()),
            Task::Facts => Some(FACTS.to_owned()),
        };
        Next { to: self.to, stage, reason: self.reason }
    }
}

impl Reason {
    /// The reason that the policy gives for the row, on one line.
    pub fn why(&self) -> Option<String> {
        match self {
            Reason::Row { why, .. } | Reason::Recovery { why, .. } => why.as_deref().map(quote::line),
            _ => None,
        }
    }

    /// The reason as a phrase in lower case, without what the policy says.
    pub fn cause(&self) -> String {
        match self {
            Reason::Row { .. } => "by the facts".to_owned(),
            Reason::Holder => "the stage stays with whoever has taken it over".to_owned(),
            Reason::Unreviewed => "the work as it is now has not passed this review".to_owned(),
            Reason::Recovery { uses, max: Some(max), .. } => {
                format!("by a recovery row, use {uses} of {max}")
            }
            Reason::Recovery { .. } => "by a recovery row".to_owned(),
            Reason::UsedUp => "no recovery row has uses left".to_owned(),
            Reason::NoOutcome { runs: 1 } => "the last child gave no outcome, so start a new one".to_owned(),
            Reason::NoOutcome { runs } => format!("{runs} children in a row gave no outcome"),
            Reason::NeedsFact { stage, fact, values, .. } => {
                format!("`{stage}` depends on the fact `{fact}`, which is {}", text::choices(values))
            }
            Reason::WorkSkipped { stage } => format!("the facts still skip `{stage}`, so settle them anew"),
            Reason::Undecidable => "with so few facts the routing cannot be decided quickly".to_owned(),
            Reason::NoStages => "the routing has no stages".to_owned(),
            Reason::Finished => "every stage is finished".to_owned(),
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.why() {
            Some(why) => write!(f, "{}: {why}", self.cause()),
            None => f.write_str(&self.cause()),
        }
    }
}
