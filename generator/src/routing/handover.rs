//! What each stage is for, and what a recovery row does to the work. A goal's steps and the proof
//! that loops end both go by this. Stages are named by their index.

use std::collections::HashSet;

use super::{Destination, Recovery, Stage, Table, Writes};

/// What a recovery row does with work that has failed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Handover {
    /// The goal stops until a person answers.
    Person,
    /// The main agent puts the request right, and the work then goes back to whoever holds it.
    Revision,
    /// The row's destination does the same stage, and its success finishes that stage.
    TakeOver,
    /// A judge looks at the same work, in this stage.
    SecondOpinion { stage: usize },
    /// A role does this other stage, and the goal goes on from there.
    OtherStage { stage: usize },
}

/// The signs that a stage is the one in which the change is made. They are compared in this order.
#[derive(Default, PartialEq, PartialOrd)]
struct SignsOfWork {
    has_writer: bool,
    is_judged: bool,
    has_role_that_may_write: bool,
}

impl Table {
    /// The stage in which the change is made. It is 0 if there are no stages.
    pub fn work_stage(&self) -> usize {
        let mut work_stage = 0;
        let mut strongest_signs = SignsOfWork::default();
        for (index, stage) in self.stages.iter().enumerate() {
            let has_role_that = |writes| stage.rows.iter().any(|row| self.writes(&row.role) == Some(writes));
            let signs = SignsOfWork {
                has_writer: has_role_that(Writes::Yes),
                is_judged: self.is_judged(index),
                has_role_that_may_write: has_role_that(Writes::Maybe),
            };
            if signs > strongest_signs {
                work_stage = index;
                strongest_signs = signs;
            }
        }
        work_stage
    }

    /// Whether some role judges a stage.
    pub fn is_judged(&self, stage: usize) -> bool {
        let Some(stage) = self.stages.get(stage) else { return false };
        self.parts.values().any(|part| part.judges.as_ref() == Some(&stage.name))
    }

    /// Whether recovery rows can pass a stage from `first` on to `later`, or the two are the same.
    pub fn escalates(&self, stage: &Stage, first: &Destination, later: &Destination) -> bool {
        let mut reached = HashSet::from([first]);
        let mut pending = vec![first];
        while let Some(agent) = pending.pop() {
            if agent == later {
                return true;
            }
            for successor in self.successors(stage, agent) {
                if reached.insert(successor) {
                    pending.push(successor);
                }
            }
        }
        false
    }

    /// Those who can get a stage from `agent` by one recovery row.
    fn successors(&self, stage: &Stage, agent: &Destination) -> Vec<&Destination> {
        let mut successors = Vec::new();
        if let Some(part) = self.part(agent)
            && part.judges.is_some()
        {
            for row in &self.recovery {
                let is_second_opinion = self.stage_judged_by(&row.to) == part.judges.as_deref();
                if is_second_opinion && part.returns.iter().any(|verdict| row.handles(verdict)) {
                    successors.push(&row.to);
                }
            }
            return successors;
        }

        let Some(index) = self.stage_index(&stage.name) else { return successors };
        let own_outcomes = self.own_outcomes(agent).iter().map(String::as_str);
        for outcome in own_outcomes.chain(self.verdicts_on(stage)) {
            for row in self.rows_for(agent, outcome) {
                if self.handover(index, row) == Handover::TakeOver {
                    successors.push(&row.to);
                }
            }
        }
        successors
    }

    /// What `row` does with work that has failed in `stage`.
    pub(super) fn handover(&self, stage: usize, row: &Recovery) -> Handover {
        match &row.to {
            Destination::Human | Destination::Skip | Destination::Done => Handover::Person,
            // Only a bounded row may lead back to the same worker, since that could go on for ever.
            Destination::Main if row.max.is_some() => Handover::Revision,
            Destination::Main => Handover::TakeOver,
            judge if self.judged_by(judge).is_some() => {
                Handover::SecondOpinion { stage: self.stage_of(judge, stage).unwrap_or(stage) }
            }
            role => match self.stage_of(role, stage) {
                Some(own_stage) if own_stage != stage => Handover::OtherStage { stage: own_stage },
                _ => Handover::TakeOver,
            },
        }
    }

    /// The first stage from `earliest` on in which an agent has a row, or else the first of all. A judge
    /// with no row is in the first stage that reviews the work which it judges, or else in that work's.
    pub(super) fn stage_of(&self, agent: &Destination, earliest: usize) -> Option<usize> {
        let mut first_of_all = None;
        for (index, stage) in self.stages.iter().enumerate() {
            if !stage.has(agent) {
                continue;
            }
            if index >= earliest {
                return Some(index);
            }
            first_of_all.get_or_insert(index);
        }
        if first_of_all.is_none()
            && let Some(judged) = self.judged_by(agent)
        {
            return Some(self.reviews_of(judged).first().copied().unwrap_or(judged));
        }
        first_of_all
    }

    /// The stage that an agent judges, if it is a judge.
    pub(super) fn judged_by(&self, agent: &Destination) -> Option<usize> {
        self.stage_index(self.stage_judged_by(agent)?)
    }

    /// The earlier stage whose work a stage reviews, if it has a row for a judge of one.
    pub(super) fn reviewed_in(&self, stage: usize) -> Option<usize> {
        let mut judged_stages =
            self.stages.get(stage)?.rows.iter().filter_map(|row| self.judged_by(&row.role));
        judged_stages.find(|&judged| judged < stage)
    }

    /// The stages that review a stage's work, in order.
    pub(super) fn reviews_of(&self, stage: usize) -> Vec<usize> {
        (stage..self.stages.len()).filter(|&later| self.reviewed_in(later) == Some(stage)).collect()
    }

    /// Whether a stage has a row for an agent. No stage of this index need exist.
    pub(super) fn stage_has(&self, stage: usize, agent: &Destination) -> bool {
        self.stages.get(stage).is_some_and(|stage| stage.has(agent))
    }

    /// Whether an outcome can be about `worker`'s work in a stage, as its own word or as a verdict.
    pub(super) fn can_end_in(&self, stage: usize, worker: &Destination, outcome: &str) -> bool {
        self.is_own_outcome(worker, outcome)
            || self.stages.get(stage).is_some_and(|stage| self.is_verdict_on(stage, outcome))
    }

    /// Whether an outcome says that a stage's work is wrong, and not only that it could not be finished or
    /// judged. The sign of this is that some row has the work done again.
    pub(super) fn rejects_work(&self, stage: usize, outcome: &str) -> bool {
        let mut rows = self.recovery.iter().filter(|row| row.handles(outcome));
        rows.any(|row| match self.handover(stage, row) {
            Handover::Revision | Handover::TakeOver => true,
            Handover::OtherStage { stage: other } => other < stage,
            Handover::Person | Handover::SecondOpinion { .. } => false,
        })
    }

    /// Whether a role changes files. It is `None` for anything but a role.
    pub(super) fn writes(&self, agent: &Destination) -> Option<Writes> {
        self.part(agent).map(|part| part.writes)
    }
}
