//! Follows one goal through the routing, a role's run at a time.

use indexmap::IndexSet;

use crate::ops::audit::roles::UNKNOWN;
use crate::ops::audit::workflow::{Job, Workflow};
use crate::routing::{Destination, Event, GoalState, Reason, Recovery, WorkOutcome};

/// The verdict on finished work that no reviewer saw.
const UNREVIEWED: &str = "unreviewed";

/// What has happened to a goal so far.
pub struct Progress<'a> {
    pub workflow: &'a Workflow<'a>,
    /// It is given the failures alone, since the logs show neither the facts nor the main agent's own steps.
    goal: GoalState,
    verdict: Verdict<'a>,
    first_pass: FirstPass,
    /// What the routing said to the last run's failure. It is `None` if that run did not fail.
    after_failure: Option<AfterFailure<'a>>,
    /// Every role that has run, in order.
    steps: Vec<Destination>,
    /// Who made each attempt at the work.
    pub workers: Vec<Destination>,
    pub reviews: u64,
    pub revisions: u64,
    pub failures: Vec<&'a str>,
    /// The recovery rows that applied, in order.
    pub rows_taken: Vec<&'a Recovery>,
    /// The agents whose work is known to have succeeded or failed. They put a goal in a rate's sample.
    pub decided: IndexSet<Destination>,
}

#[derive(Clone, Copy)]
enum AfterFailure<'a> {
    Row(&'a Recovery),
    /// No row had uses left.
    UsedUp,
}

/// The last word on the work.
#[derive(Clone, Copy)]
enum Verdict<'a> {
    Unknown,
    Unreviewed,
    Failed(&'a str),
    Accepted(&'a str),
}

/// Whether the work was accepted at the first try.
#[derive(Clone, Copy, PartialEq)]
enum FirstPass {
    /// There has been no word on the work yet.
    Open,
    /// The first reviewer's verdict could not be read, so a later pass need not be the first.
    Unreadable,
    Passed,
    /// Some attempt or review failed, at any time.
    Failed,
}

impl<'a> Progress<'a> {
    pub fn new(workflow: &'a Workflow<'a>) -> Progress<'a> {
        Progress {
            workflow,
            goal: GoalState::new(workflow.routing),
            verdict: Verdict::Unknown,
            first_pass: FirstPass::Open,
            after_failure: None,
            steps: Vec::new(),
            workers: Vec::new(),
            reviews: 0,
            revisions: 0,
            failures: Vec::new(),
            rows_taken: Vec::new(),
            decided: IndexSet::new(),
        }
    }

    /// Takes a run of a role, with its outcome if that is one of the role's `returns`.
    pub fn step(&mut self, role: Destination, outcome: Option<&'a str>) {
        let job = self.workflow.job(&role);
        self.after_failure = None;
        match job {
            Job::Work => {
                self.workers.push(role.clone());
                self.verdict = Verdict::Unknown;
            }
            Job::Review => {
                // A review with no worker before it is of the main agent's own work.
                if self.workers.is_empty() {
                    self.main_works();
                }
                self.reviews += 1;
                self.verdict = Verdict::Unknown;
            }
            Job::Judge(_) | Job::Prepare | Job::Assist => {}
        }
        let worker = self.whose_work(&role, job);
        self.steps.push(role);

        match outcome {
            Some(outcome) if self.workflow.routing.is_success(outcome) => self.succeed(job, worker, outcome),
            Some(outcome) => self.fail(job, worker, outcome),
            None => {
                if matches!(job, Job::Review) && self.first_pass == FirstPass::Open {
                    self.first_pass = FirstPass::Unreadable;
                }
            }
        }
    }

    /// Takes an attempt by the main agent itself, which reports no outcome.
    pub fn main_works(&mut self) {
        self.workers.push(Destination::Main);
        self.verdict = if self.workflow.is_judged { Verdict::Unreviewed } else { Verdict::Unknown };
    }

    /// The agent whose work the outcome of a run of `role` is about.
    fn whose_work(&self, role: &Destination, job: Job<'_>) -> Destination {
        let worker = match job {
            Job::Review => self.workers.last(),
            Job::Judge(stage) => self.steps.iter().rfind(|earlier| stage.has(earlier)),
            Job::Work | Job::Prepare | Job::Assist => Some(role),
        };
        worker.cloned().unwrap_or(Destination::Main)
    }

    fn succeed(&mut self, job: Job<'_>, worker: Destination, outcome: &'a str) {
        match job {
            // The worker's own word decides nothing yet, since a judge has the last one.
            Job::Work if self.workflow.is_judged => {
                self.verdict = Verdict::Unreviewed;
                return;
            }
            Job::Work | Job::Review => {
                self.verdict = Verdict::Accepted(outcome);
                if self.first_pass == FirstPass::Open {
                    self.first_pass = FirstPass::Passed;
                }
            }
            // Before the work has begun, a success makes good an earlier failure, such as a planner's.
            Job::Judge(_) | Job::Prepare | Job::Assist => {
                if self.workers.is_empty() {
                    self.verdict = Verdict::Unknown;
                }
            }
        }
        self.decided.insert(worker);
    }

    fn fail(&mut self, job: Job<'_>, worker: Destination, outcome: &'a str) {
        self.failures.push(outcome);
        if matches!(job, Job::Work | Job::Review) {
            self.first_pass = FirstPass::Failed;
        }
        if !self.is_accepted() {
            self.verdict = Verdict::Failed(outcome);
        }
        let next = self.recover(&worker, outcome);
        self.after_failure = Some(next);
        self.decided.insert(worker);

        if let AfterFailure::Row(row) = next {
            self.rows_taken.push(row);
            if self.workflow.revises(row) {
                self.revisions += 1;
            } else if row.to == Destination::Main {
                self.main_works();
            }
        }
    }

    fn recover(&mut self, worker: &Destination, outcome: &str) -> AfterFailure<'a> {
        let table = self.workflow.routing;
        let event = Event::Recorded(WorkOutcome { agent: worker.clone(), outcome: outcome.to_owned() });
        if let Ok(next) = self.goal.step(table, event)
            && let Reason::Recovery { row: index, .. } = next.reason
            && let Some(row) = table.recovery.iter().find(|row| row.index == index && row.to == next.to)
        {
            return AfterFailure::Row(row);
        }
        AfterFailure::UsedUp
    }

    /// Whether the routing has this role as the goal's next step.
    pub fn awaits(&self, role: &Destination) -> bool {
        if let Some(AfterFailure::Row(row)) = self.after_failure {
            // Once the main agent has revised the request, the same worker tries again.
            let is_retry = row.to == Destination::Main
                && self.workflow.revises(row)
                && self.workers.last() == Some(role);
            if row.to == *role || is_retry {
                return true;
            }
        }
        match self.workflow.job(role) {
            Job::Work => self.workers.is_empty(),
            Job::Review | Job::Assist => !self.workers.is_empty() && !self.is_accepted(),
            Job::Prepare | Job::Judge(_) => false,
        }
    }

    pub fn is_accepted(&self) -> bool {
        matches!(self.verdict, Verdict::Accepted(_))
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.verdict, Verdict::Failed(_))
    }

    /// Whether the work was accepted, or `None` if the logs end without saying.
    pub fn accepted(&self) -> Option<bool> {
        match self.verdict {
            Verdict::Accepted(_) => Some(true),
            Verdict::Failed(_) => Some(false),
            Verdict::Unknown | Verdict::Unreviewed => None,
        }
    }

    /// Whether the work was accepted at the first try, or `None` if the logs do not say.
    pub fn first_pass(&self) -> Option<bool> {
        match self.first_pass {
            FirstPass::Passed => Some(true),
            FirstPass::Failed => Some(false),
            FirstPass::Open | FirstPass::Unreadable => None,
        }
    }

    pub fn verdict(&self) -> &'a str {
        match self.verdict {
            Verdict::Unknown => UNKNOWN,
            Verdict::Unreviewed => UNREVIEWED,
            Verdict::Failed(outcome) | Verdict::Accepted(outcome) => outcome,
        }
    }

    /// Who had the work in the end, if not the one who began it.
    pub fn escalated_to(&self) -> Option<Destination> {
        let is_left_to_person = match self.after_failure {
            Some(AfterFailure::Row(row)) => row.to == Destination::Human,
            Some(AfterFailure::UsedUp) => true,
            None => false,
        };
        if is_left_to_person {
            return Some(Destination::Human);
        }
        if self.workers.first() == self.workers.last() {
            return None;
        }
        self.workers.last().cloned()
    }
}
