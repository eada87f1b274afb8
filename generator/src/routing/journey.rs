//! Follows one goal through the stages and the recovery table, an outcome at a time.

use std::collections::HashMap;

use super::{Destination, Event, Facts, Recovery, Routing, Undecided};

/// Where one goal stands. Stages are named by their index.
pub struct Journey<'a> {
    routing: &'a Routing,
    /// How often each recovery row has been used, by its index as written.
    uses: HashMap<usize, u32>,
    /// The stage that the last outcome was about.
    current_stage: usize,
    /// The first stage that is not yet behind the goal.
    first_open_stage: usize,
    /// The roles that have taken a stage over by recovery. Work that comes back to the stage goes to
    /// them, whatever its rows say.
    holders: HashMap<usize, &'a Destination>,
}

/// What follows an outcome.
#[derive(Clone, Copy, Debug)]
pub enum Next<'a> {
    /// A recovery row handles it. `uses` counts this use too.
    Recover { row: &'a Recovery, uses: u32 },
    /// No row has uses left, so a person decides.
    UsedUp,
    /// It was a success. The work goes on with this stage, or with the first after it that is not skipped.
    Onward { stage: usize },
}

/// Who says how a piece of work ended.
#[derive(Clone, Copy, PartialEq)]
enum Reporter {
    Worker,
    Judge,
}

impl<'a> Journey<'a> {
    pub fn new(routing: &'a Routing) -> Journey<'a> {
        Journey {
            routing,
            uses: HashMap::new(),
            current_stage: 0,
            first_open_stage: 0,
            holders: HashMap::new(),
        }
    }

    /// Takes the events in order, and gives what follows the last of them.
    pub fn after_all(&mut self, events: &[Event]) -> Option<Next<'a>> {
        let mut next = None;
        for event in events {
            next = Some(self.after(&event.worker, &event.outcome));
        }
        next
    }

    /// Takes the outcome of `worker`'s work, and counts the use of the row that handles it.
    pub fn after(&mut self, worker: &Destination, outcome: &str) -> Next<'a> {
        let reporter = self.reporter(worker, outcome);
        self.current_stage = self.stage_of_work(worker, outcome, reporter);
        if !self.routing.is_success(outcome) {
            self.first_open_stage = self.current_stage;
            return self.recover(worker, outcome);
        }
        let finished_stage = match reporter {
            Reporter::Worker => self.current_stage,
            Reporter::Judge => self.judging_stage(),
        };
        self.first_open_stage = finished_stage + 1;
        Next::Onward { stage: self.first_open_stage }
    }

    /// Who is next: a role, the main agent, a person, or nobody.
    pub fn destination(&self, next: Next<'a>, facts: &Facts) -> Result<Destination, Undecided> {
        match next {
            Next::Recover { row, .. } => Ok(row.to.clone()),
            Next::UsedUp => Ok(Destination::Human),
            Next::Onward { stage } => self.first_worker_from(stage, facts),
        }
    }

    fn reporter(&self, worker: &Destination, outcome: &str) -> Reporter {
        let routing = self.routing;
        let by_worker = match worker {
            // The main agent has no `returns`, so any outcome that no judge gives is its own word.
            Destination::Main => !routing.stages.iter().any(|stage| routing.is_verdict_on(stage, outcome)),
            _ => routing.is_own_outcome(worker, outcome),
        };
        if by_worker { Reporter::Worker } else { Reporter::Judge }
    }

    /// The stage that an outcome is about. A worker that has rows in several stages is in the first
    /// that is still open. One that has no row has taken over the current stage.
    fn stage_of_work(&self, worker: &Destination, outcome: &str, reporter: Reporter) -> usize {
        let mut first_finished = None;
        for (index, stage) in self.routing.stages.iter().enumerate() {
            if !stage.has(worker) {
                continue;
            }
            if reporter == Reporter::Judge && !self.routing.is_verdict_on(stage, outcome) {
                continue;
            }
            if index >= self.first_open_stage {
                return index;
            }
            if first_finished.is_none() {
                first_finished = Some(index);
            }
        }
        first_finished.unwrap_or(self.current_stage)
    }

    /// The stage in which the current stage's work is judged.
    fn judging_stage(&self) -> usize {
        let stages = &self.routing.stages;
        for (index, stage) in stages.iter().enumerate().skip(self.current_stage) {
            let judged_name = stages[self.current_stage].name.as_str();
            if stage.rows.iter().any(|row| self.routing.stage_judged_by(&row.role) == Some(judged_name)) {
                return index;
            }
        }
        self.current_stage
    }

    /// Uses the first matching recovery row that has uses left.
    fn recover(&mut self, worker: &Destination, outcome: &str) -> Next<'a> {
        for row in self.routing.rows_for(worker, outcome) {
            let uses_so_far = self.uses.get(&row.index).copied().unwrap_or(0);
            if row.max.is_some_and(|max| uses_so_far >= max) {
                continue;
            }
            let uses = uses_so_far + 1;
            self.uses.insert(row.index, uses);
            self.hand_over(worker, &row.to);
            return Next::Recover { row, uses };
        }
        Next::UsedUp
    }

    /// Notes the stages that a role takes over when a recovery row leads to it. A judge takes all that
    /// it has a row in, and any other role takes those that it shares with `worker`.
    fn hand_over(&mut self, worker: &Destination, successor: &'a Destination) {
        if successor.role().is_none() {
            return;
        }
        let is_judge = self.routing.stage_judged_by(successor).is_some();
        for (index, stage) in self.routing.stages.iter().enumerate() {
            if stage.has(successor) && (is_judge || stage.has(worker)) {
                self.holders.insert(index, successor);
            }
        }
    }

    /// Who has the first stage from `first_stage` on that is not skipped.
    fn first_worker_from(&self, first_stage: usize, facts: &Facts) -> Result<Destination, Undecided> {
        let mut skips_judged_work = false;
        for (index, stage) in self.routing.stages.iter().enumerate().skip(first_stage) {
            let row = self.routing.decide(stage, facts)?;
            match &row.role {
                Destination::Skip => skips_judged_work |= !self.routing.verdicts_on(stage).is_empty(),
                Destination::Human => return Ok(Destination::Human),
                by_row => {
                    let worker = self.holders.get(&index).copied().unwrap_or(by_row);
                    return Ok(worker.clone());
                }
            }
        }
        // If the facts skip the very work that is to be judged, they are still those from before the
        // success, as after a plan. The main agent then has to settle them anew.
        if skips_judged_work { Ok(Destination::Main) } else { Ok(Destination::Done) }
    }
}
