//! What the start of a child means for a goal: whether it is the next step, another step, or none.

use super::next::{Due, Next, Reason, Task};
use super::{GoalState, Run};
use crate::routing::{Destination, Table, Writes};

/// A child whose end is never seen must not make the state grow without limit.
const MAX_RUNNING: usize = 64;

/// What it would mean to start a role.
#[derive(Clone, Debug, PartialEq)]
pub enum Start {
    /// It is next, perhaps once the main agent's own step is closed. Where a fact is missing, it could be.
    InTurn,
    /// It neither writes nor judges, and is no step of the goal. Its outcome changes nothing.
    Aside,
    /// Another step is next. Its outcome would count all the same.
    OutOfTurn { next: Next },
    /// It is out of turn, and the work has been taken from it because its recovery row is used up.
    UsedUp { next: Next },
}

pub(super) enum Turn {
    /// The role is next, for this stage. `goal` is the state once the main agent's earlier steps are closed.
    Taken {
        stage: usize,
        goal: Box<GoalState>,
    },
    /// The role does this stage out of turn, or writes and has no place in the routing.
    Stray {
        stage: Option<usize>,
    },
    Aside,
}

impl GoalState {
    pub(super) fn judge_start(&self, table: &Table, role: &Destination) -> Start {
        match self.turn_of(table, role) {
            Turn::Taken { .. } => Start::InTurn,
            Turn::Aside => Start::Aside,
            Turn::Stray { .. } if self.is_free_to_choose => Start::InTurn,
            Turn::Stray { .. } => {
                let next = self.due(table).into_next(table);
                if self.used_up.contains(role) && next.to != Destination::Done {
                    Start::UsedUp { next }
                } else {
                    Start::OutOfTurn { next }
                }
            }
        }
    }

    pub(super) fn start(&mut self, table: &Table, role: Destination) {
        if table.part(&role).is_none() {
            return;
        }
        let run = self.begin_run(table, role);
        if self.running.len() >= MAX_RUNNING {
            self.running.remove(0);
        }
        self.running.push(run);
    }

    /// The run that a role's end belongs to. That is the latest, so that a run whose end was never seen
    /// does not take the outcome of each one after it.
    pub(super) fn take_run(&mut self, table: &Table, role: Destination) -> Run {
        match self.running.iter().rposition(|run| run.role == role) {
            Some(index) => self.running.remove(index),
            None => self.begin_run(table, role),
        }
    }

    fn begin_run(&mut self, table: &Table, role: Destination) -> Run {
        let mut run = Run { role, stage: None, is_overtaken: false };
        match self.turn_of(table, &run.role) {
            Turn::Aside => return run,
            Turn::Taken { stage, goal } => {
                *self = *goal;
                self.stage = self.stage.max(stage);
                self.hold_if_good_enough(table, stage, &run.role);
                if table.judged_by(&run.role).is_none() && !self.only_advises(table, stage, &run.role) {
                    self.note_work(table, stage, &run.role);
                }
                run.stage = Some(stage);
            }
            Turn::Stray { stage } => {
                self.note_step_out_of_turn();
                run.stage = stage;
                self.note_stray_writing(table, &run);
            }
        }
        self.is_free_to_choose = false;
        run
    }

    pub(super) fn note_step_out_of_turn(&mut self) {
        if !self.is_free_to_choose {
            self.followed = false;
        }
    }

    /// Notes that a run may have changed files, though the goal has not given it a stage or has moved on.
    pub(super) fn note_stray_writing(&mut self, table: &Table, run: &Run) {
        if table.judged_by(&run.role).is_some() {
            return;
        }
        match (run.stage, table.writes(&run.role)) {
            (Some(stage), Some(Writes::Yes | Writes::Maybe)) if table.is_judged(stage) => {
                let worker = self.workers.get(&stage).unwrap_or(&run.role).clone();
                self.note_work(table, stage, &worker);
            }
            (_, Some(Writes::Yes)) => self.note_changed_files(table),
            _ => {}
        }
    }

    /// Whether a role that cannot write has been called to a stage that is not its own. The work there is
    /// then still its worker's.
    fn only_advises(&self, table: &Table, stage: usize, role: &Destination) -> bool {
        table.writes(role) == Some(Writes::No) && !table.stage_has(stage, role)
    }

    pub(super) fn turn_of(&self, table: &Table, role: &Destination) -> Turn {
        let Some(part) = table.part(role) else { return Turn::Aside };
        let is_side_role = part.writes == Writes::No && part.judges.is_none();

        let mut goal = Box::new(self.clone());
        let mut due = goal.due(table);
        // Each round closes a revision or a stage.
        for _ in 0..table.stages.len() + 2 {
            if let Some(stage) = goal.stage_in_turn(table, &due, role, is_side_role) {
                return Turn::Taken { stage, goal };
            }
            if due.to != Destination::Main || due.task == Task::Facts {
                break;
            }
            goal.finish_own_step(table, &due);
            due = goal.due(table);
        }

        if is_side_role {
            let due = self.due(table);
            let replaces_side_role =
                table.writes(&due.to) == Some(Writes::No) && table.stage_has(due.stage, role);
            return if replaces_side_role { Turn::Stray { stage: Some(due.stage) } } else { Turn::Aside };
        }
        if let Some(stage) = table.stage_of(role, self.stage) {
            return Turn::Stray { stage: Some(stage) };
        }
        if table.recovery.iter().any(|row| row.to == *role) {
            return Turn::Stray { stage: Some(table.work_stage()) };
        }
        // A role with no place in the routing and no `access` of its own is most likely asked a question.
        if part.writes == Writes::Yes { Turn::Stray { stage: None } } else { Turn::Aside }
    }

    /// The stage that a role does, if it is in turn when `due` is.
    fn stage_in_turn(
        &self,
        table: &Table,
        due: &Due,
        role: &Destination,
        is_side_role: bool,
    ) -> Option<usize> {
        if due.to == *role {
            return Some(due.stage);
        }
        if table.stages.is_empty() && self.detour.is_none() {
            return Some(0);
        }
        if due.to != Destination::Main {
            return None;
        }
        match due.reason {
            // The routing has not said who is next, so any role that it could still choose is in turn.
            Reason::NeedsFact { .. } | Reason::Undecidable => {
                let stage = table.stage_of(role, due.stage)?;
                let is_in_reach = if is_side_role { stage == due.stage } else { stage >= due.stage };
                let is_possible = self.facts.is_empty() || self.facts_allow(table, stage, role);
                if is_in_reach && is_possible { Some(stage) } else { None }
            }
            // The main agent may leave a step of its own, such as running checks, to a side role of that stage.
            _ if is_side_role && due.task == Task::Stage && due.stage != table.work_stage() => {
                if table.stage_has(due.stage, role) { Some(due.stage) } else { None }
            }
            _ => None,
        }
    }
}
