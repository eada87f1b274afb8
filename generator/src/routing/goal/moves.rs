//! How outcomes, new facts and a person's answer move a goal.

use super::next::{Due, Reason, Task};
use super::turn::Turn;
use super::{Detour, GoalState, Run};
use crate::base::text;
use crate::routing::handover::Handover;
use crate::routing::{Destination, Facts, Table, WorkOutcome, Writes};

/// An outcome that is no success.
struct Failure<'a> {
    /// The stage whose work it is about, and who did that work.
    stage: usize,
    worker: &'a Destination,
    outcome: &'a str,
    /// The stage in which it was found.
    found_in: usize,
}

impl GoalState {
    pub(super) fn end(&mut self, table: &Table, role: Destination, word: Option<&str>) {
        let Some(part) = table.part(&role) else { return };
        let run = self.take_run(table, role);
        // A role with no `returns` succeeds by ending.
        if part.returns.is_empty() {
            self.succeed(table, &run);
            return;
        }
        match word.and_then(|word| text::position(word, &part.returns)) {
            Some(index) => self.take_outcome(table, &run, &part.returns[index]),
            None => self.lose(table, &run),
        }
    }

    pub(super) fn crash(&mut self, table: &Table, role: Destination) {
        let run = self.take_run(table, role);
        self.lose(table, &run);
    }

    /// Takes a run that has no outcome. It uses no recovery row, and the same step stays due.
    fn lose(&mut self, table: &Table, run: &Run) {
        if let Some(stage) = run.stage
            && !run.is_overtaken
            && self.due(table).to == run.role
        {
            self.lost_runs += 1;
            // It may have changed files since a judge began.
            if table.writes(&run.role) == Some(Writes::Yes) {
                self.note_work(table, stage, &run.role);
            }
        } else {
            self.note_stray_writing(table, run);
        }
    }

    fn take_outcome(&mut self, table: &Table, run: &Run, outcome: &str) {
        if table.is_success(outcome) {
            self.succeed(table, run);
            return;
        }
        let Some(judged) = table.judged_by(&run.role) else {
            if run.stage.is_none() && table.writes(&run.role) != Some(Writes::Yes) {
                return;
            }
            self.note_stray_writing(table, run);
            let stage = run.stage.unwrap_or(table.work_stage());
            if table.stage_has(stage, &run.role) {
                self.note_work(table, stage, &run.role);
                self.hold_if_good_enough(table, stage, &run.role);
            }
            self.fail(table, &Failure { stage, worker: &run.role, outcome, found_in: stage });
            return;
        };

        let review = run.stage.unwrap_or(judged);
        if table.stage_has(review, &run.role) && self.can_stand_in(table, review, &run.role) {
            self.holders.insert(review, run.role.clone());
        }
        // A review with no worker before it is of the main agent's own work.
        let worker = self.workers.entry(judged).or_insert(Destination::Main).clone();
        self.fail(table, &Failure { stage: judged, worker: &worker, outcome, found_in: review });
    }

    fn succeed(&mut self, table: &Table, run: &Run) {
        let (Some(stage), false) = (run.stage, run.is_overtaken) else {
            self.note_stray_writing(table, run);
            return;
        };
        if let Some(judged) = table.judged_by(&run.role) {
            self.workers.entry(judged).or_insert(Destination::Main);
            // A judge below the one that is due can reject the work, but cannot pass it.
            if self.due(table).to == run.role || self.can_stand_in(table, stage, &run.role) {
                self.pass(stage, Some(run.role.clone()));
            }
        } else if stage >= self.stage || table.writes(&run.role) != Some(Writes::No) {
            self.finish_stage(table, stage, &run.role);
        } else if self.due(table).to == run.role {
            // A role that is no judge has done a review that the goal still owed.
            self.pass(stage, Some(run.role.clone()));
        }
    }

    /// Takes an agent's success in a stage.
    fn finish_stage(&mut self, table: &Table, stage: usize, agent: &Destination) {
        if table.reviewed_in(stage).is_some() {
            self.note_writer_in_other_stage(table, stage, agent);
            if self.can_stand_in(table, stage, agent) {
                self.pass(stage, Some(agent.clone()));
                return;
            }
        } else {
            self.note_work(table, stage, agent);
            self.hold_if_good_enough(table, stage, agent);
        }
        self.go_to(stage + 1, None);
    }

    fn pass(&mut self, review: usize, judge: Option<Destination>) {
        self.passes.insert(review, judge);
        if self.stage <= review {
            self.go_to(review + 1, None);
        }
        self.lost_runs = 0;
    }

    fn go_to(&mut self, stage: usize, detour: Option<Detour>) {
        self.stage = stage;
        self.detour = detour;
        self.lost_runs = 0;
        self.is_free_to_choose = false;
    }

    /// Notes that a stage's work is new, so that no judge has seen it.
    pub(super) fn note_work(&mut self, table: &Table, stage: usize, worker: &Destination) {
        self.note_writer_in_other_stage(table, stage, worker);
        self.workers.insert(stage, worker.clone());
        self.passes.retain(|&review, _| review != stage && table.reviewed_in(review) != Some(stage));
        for run in &mut self.running {
            if table.judged_by(&run.role) == Some(stage) {
                run.is_overtaken = true;
            }
        }
    }

    /// A writer that has taken over a stage such as the checks changes the work itself.
    fn note_writer_in_other_stage(&mut self, table: &Table, stage: usize, agent: &Destination) {
        if table.writes(agent) == Some(Writes::Yes)
            && !table.is_judged(stage)
            && !table.stage_has(stage, agent)
        {
            self.note_changed_files(table);
        }
    }

    /// Lets an agent keep a stage that it does, unless the stage belongs with a stronger one or with nobody.
    pub(super) fn hold_if_good_enough(&mut self, table: &Table, stage: usize, agent: &Destination) {
        if table.stage_has(stage, agent)
            && !self.is_skipped(table, stage)
            && self.can_stand_in(table, stage, agent)
        {
            self.holders.insert(stage, agent.clone());
        }
    }

    fn fail(&mut self, table: &Table, failure: &Failure<'_>) {
        let Failure { stage, worker, outcome, found_in } = *failure;
        self.passes.retain(|&review, _| review != found_in && table.reviewed_in(review) != Some(stage));
        for run in &mut self.running {
            run.is_overtaken = true;
        }

        let after_answer = if table.rejects_work(stage, outcome) { stage } else { found_in };
        let Some(position) = self.use_row(table, worker, outcome) else {
            self.go_to(after_answer, Some(Detour::UsedUp));
            return;
        };
        let row = &table.recovery[position];
        let next_stage = match table.handover(stage, row) {
            Handover::Person => after_answer,
            Handover::Revision => stage,
            Handover::TakeOver if self.lowers_work(table, stage, worker, &row.to) => {
                self.go_to(stage, None);
                return;
            }
            Handover::TakeOver => {
                // It also takes the other stages that it shares with the one whose work has failed.
                for (index, shared) in table.stages.iter().enumerate() {
                    if shared.has(&row.to)
                        && (index == stage || row.to != Destination::Main && shared.has(worker))
                    {
                        self.holders.insert(index, row.to.clone());
                    }
                }
                // No event will say that the main agent has begun.
                if row.to == Destination::Main {
                    self.note_work(table, stage, &row.to);
                }
                stage
            }
            Handover::SecondOpinion { stage: review } => {
                if table.stage_has(review, &row.to) {
                    self.holders.insert(review, row.to.clone());
                }
                review
            }
            Handover::OtherStage { stage } => stage,
        };
        self.go_to(next_stage, Some(Detour::Row(position)));
    }

    /// Whether a row would keep a stage below the role that its facts call for. That happens after work by
    /// someone whose turn it never was, such as the main agent on a risky change.
    fn lowers_work(&self, table: &Table, stage: usize, worker: &Destination, to: &Destination) -> bool {
        let is_for_a_role = matches!(self.assignee(table, stage), Some(Destination::Role(_)));
        let is_below = |agent| table.stage_has(stage, agent) && !self.facts_allow(table, stage, agent);
        is_for_a_role && !self.facts.is_empty() && is_below(worker) && is_below(to)
    }

    /// Counts a use of the first matching recovery row that has uses left, and gives its position.
    fn use_row(&mut self, table: &Table, worker: &Destination, outcome: &str) -> Option<usize> {
        for position in table.positions_of_rows_for(worker, outcome) {
            let row = &table.recovery[position];
            let uses = self.uses.entry(row.index).or_default();
            if row.max.is_none_or(|max| *uses < max) {
                *uses = uses.saturating_add(1);
                self.used_up.remove(&row.to);
                return Some(position);
            }
            if row.to.role().is_some() {
                self.used_up.insert(row.to.clone());
            }
        }
        None
    }

    pub(super) fn take_report(&mut self, table: &Table, word: &str) {
        let Ok(outcome) = table.reported_outcome(word) else { return };
        let due = self.due(table);
        if table.is_success(outcome) {
            self.take_own_success(table, &due);
            return;
        }
        let found_in = due.stage.min(table.stages.len().saturating_sub(1));
        let (stage, worker) =
            self.work_reported_on(table, &due, outcome).unwrap_or((found_in, Destination::Main));
        if table.can_end_in(stage, &worker, outcome) {
            self.workers.insert(stage, worker.clone());
        }
        self.fail(table, &Failure { stage, worker: &worker, outcome, found_in });
    }

    fn take_own_success(&mut self, table: &Table, due: &Due) {
        match (&due.to, &due.reason) {
            // Only new facts settle this.
            (Destination::Main, Reason::WorkSkipped { .. }) => {}
            (Destination::Main, _) if due.task == Task::Facts => {
                if let Some(stage) = table.stage_of(&Destination::Main, due.stage)
                    && stage >= due.stage
                {
                    self.finish_stage(table, stage, &Destination::Main);
                }
            }
            (Destination::Main, _) => self.finish_own_step(table, due),
            // It has done a role's step itself, which it may do with any but a review.
            (Destination::Role(_), _)
                if table.judged_by(&due.to).is_none() && table.reviewed_in(due.stage).is_none() =>
            {
                self.note_step_out_of_turn();
                self.finish_stage(table, due.stage, &Destination::Main);
            }
            _ => {}
        }
    }

    /// Closes a step that is due to the main agent.
    pub(super) fn finish_own_step(&mut self, table: &Table, due: &Due) {
        match due.task {
            Task::Stage => self.finish_stage(table, due.stage, &Destination::Main),
            Task::Revise => self.go_to(due.stage, None),
            Task::Facts => {}
        }
    }

    /// The stage and the worker that a failure is about, if the main agent has found it in some work.
    fn work_reported_on(&self, table: &Table, due: &Due, outcome: &str) -> Option<(usize, Destination)> {
        let main = Destination::Main;
        let is_own_stage = due.to == main && due.task == Task::Stage;
        if is_own_stage && (due.stage == table.work_stage() || table.can_end_in(due.stage, &main, outcome)) {
            return Some((due.stage, main));
        }
        for (&stage, worker) in self.workers.iter().rev() {
            if table.can_end_in(stage, worker, outcome) {
                return Some((stage, worker.clone()));
            }
        }
        let judged = (0..table.stages.len()).find(|&stage| table.can_end_in(stage, &main, outcome))?;
        Some((judged, main))
    }

    pub(super) fn record(&mut self, table: &Table, work: &WorkOutcome) {
        let WorkOutcome { agent, outcome } = work;
        if *agent != Destination::Main && table.part(agent).is_none() {
            return;
        }
        if table.judged_by(agent).is_some() {
            self.end(table, agent.clone(), Some(outcome));
        } else if table.is_own_outcome(agent, outcome) {
            let stage = match self.turn_of(table, agent) {
                Turn::Taken { stage, goal } => {
                    *self = *goal;
                    stage
                }
                Turn::Stray { .. } | Turn::Aside => {
                    self.note_step_out_of_turn();
                    self.stage = table.stage_of(agent, self.stage).unwrap_or(table.work_stage());
                    self.stage
                }
            };
            self.take_outcome(
                table,
                &Run { role: agent.clone(), stage: Some(stage), is_overtaken: false },
                outcome,
            );
        } else {
            self.record_verdict(table, agent, outcome);
        }
    }

    /// Takes a verdict from a judge that is not named, and with it the attempt that it is about.
    fn record_verdict(&mut self, table: &Table, worker: &Destination, verdict: &str) {
        let stage = self.stage_of_verdict(table, worker, verdict);
        if self.workers.get(&stage) != Some(worker) || self.stage <= stage {
            self.note_work(table, stage, worker);
            self.hold_if_good_enough(table, stage, worker);
        }
        let reviews = table.reviews_of(stage);
        let open_review = reviews.iter().find(|&&review| self.has_work_to_review(table, review));
        let review = open_review.or(reviews.first()).copied().unwrap_or(stage);
        if table.is_success(verdict) {
            self.pass(review, None);
        } else {
            self.fail(table, &Failure { stage, worker, outcome: verdict, found_in: review });
        }
    }

    /// The stage that a verdict on `worker`'s work is about.
    pub(in crate::routing) fn stage_of_verdict(
        &self,
        table: &Table,
        worker: &Destination,
        verdict: &str,
    ) -> usize {
        let mut stages: Vec<usize> = (0..table.stages.len()).collect();
        stages.retain(|&stage| table.can_end_in(stage, worker, verdict));
        let is_unpassed = |stage: usize| {
            table.reviews_of(stage).iter().any(|&review| self.has_work_to_review(table, review))
        };
        let unpassed =
            stages.iter().rfind(|&&stage| self.workers.get(&stage) == Some(worker) && is_unpassed(stage));
        let ahead = stages.iter().find(|&&stage| stage >= self.stage && table.stage_has(stage, worker));
        let behind = stages.iter().rfind(|&&stage| table.stage_has(stage, worker));
        let taken_over = stages.iter().rfind(|&&stage| stage <= self.stage);
        unpassed.or(ahead).or(behind).or(taken_over).copied().unwrap_or(table.work_stage())
    }

    pub(super) fn note_changed_files(&mut self, table: &Table) {
        let stage = table.work_stage();
        if !table.is_judged(stage) {
            return;
        }
        // The checks before a review are as much out of date as its pass.
        let was_passed = table.reviews_of(stage).iter().any(|review| self.passes.contains_key(review));
        if was_passed && self.detour.is_none() {
            self.stage = self.stage.min(stage + 1);
        }
        let worker = self.workers.get(&stage).cloned().unwrap_or(Destination::Main);
        self.note_work(table, stage, &worker);
    }

    /// Lifts what the person may lift. The uses of the rows stay as they are, so that a further failure
    /// comes back to the person and does not begin the ladder anew.
    pub(super) fn take_answer(&mut self, table: &Table) {
        self.used_up.clear();
        let due = self.due(table);
        if due.to != Destination::Human {
            return;
        }
        match due.reason {
            Reason::NoOutcome { .. } => self.lost_runs = 0,
            Reason::Recovery { .. } | Reason::UsedUp => self.go_to(due.stage, None),
            // The stage itself is the person's.
            _ if table.reviewed_in(due.stage).is_some() => self.pass(due.stage, Some(Destination::Human)),
            _ => self.go_to(due.stage + 1, None),
        }
        self.is_free_to_choose = true;
    }

    pub(super) fn change_facts(&mut self, table: &Table, facts: Facts) {
        let before: Vec<_> = (0..table.stages.len()).map(|stage| self.assignee(table, stage)).collect();
        self.facts.update(facts);

        // The goal goes back to the first stage that nobody had to do, and that is now called for.
        let work_stage = table.work_stage();
        for (stage, &old) in before.iter().enumerate().take(self.stage) {
            let new = self.assignee(table, stage);
            let was_left_out = matches!(old, Some(Destination::Skip | Destination::Human));
            let is_called_for = new != old && !matches!(new, None | Some(Destination::Skip));
            let is_done = stage >= work_stage && self.workers.contains_key(&stage);
            if was_left_out && is_called_for && !is_done {
                self.go_to(stage, None);
                return;
            }
        }

        // A retry is dropped if the facts now give its stage to a stronger role, or to none.
        if let Some(Detour::Row(position)) = self.detour
            && let Some(&old) = before.get(self.stage)
            && self.assignee(table, self.stage) != old
        {
            let to = &table.recovery[position].to;
            let is_outdated = self.is_skipped(table, self.stage) || !self.facts_allow(table, self.stage, to);
            if to.role().is_some() && table.stage_has(self.stage, to) && is_outdated {
                self.go_to(self.stage, None);
            }
        }
    }
}
