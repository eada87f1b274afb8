//! Follows one goal through the routing, an outcome at a time.

use indexmap::IndexSet;

use crate::ops::audit::roles::UNKNOWN;
use crate::ops::audit::workflow::{Job, Workflow};
use crate::routing::{HUMAN, Journey, MAIN, Next, Recovery};

/// The verdict on finished work that no reviewer saw.
const UNREVIEWED: &str = "unreviewed";

pub struct Progress<'a> {
    pub workflow: &'a Workflow<'a>,
    journey: Journey<'a>,
    state: State<'a>,
    /// Every role that has run, in order.
    steps: Vec<&'a str>,
    /// Who made each attempt at the work.
    pub workers: Vec<&'a str>,
    pub reviews: u64,
    pub revisions: u64,
    pub failures: Vec<&'a str>,
    pub rows: Vec<&'a Recovery>,
    /// The roles whose work is known to have succeeded or failed. They make a rate's sample.
    pub decided: IndexSet<&'a str>,
    /// The first word on the work: `Some(None)` if a reviewer's could not be read.
    first_pass: Option<Option<bool>>,
    /// The recovery row that the last outcome took, until the next role starts.
    pending: Option<&'a Recovery>,
    /// The last outcome left it to a person.
    stopped: bool,
}

#[derive(Clone, Copy)]
enum State<'a> {
    Unknown,
    Unreviewed,
    Failed(&'a str),
    Accepted(&'a str),
}

impl<'a> Progress<'a> {
    pub fn new(workflow: &'a Workflow<'a>) -> Progress<'a> {
        Progress {
            workflow,
            journey: Journey::new(workflow.routing),
            state: State::Unknown,
            steps: Vec::new(),
            workers: Vec::new(),
            reviews: 0,
            revisions: 0,
            failures: Vec::new(),
            rows: Vec::new(),
            decided: IndexSet::new(),
            first_pass: None,
            pending: None,
            stopped: false,
        }
    }

    /// Takes a run of a role, with its outcome if that is one of the role's `returns`.
    pub fn step(&mut self, role: &'a str, outcome: Option<&'a str>) {
        let job = self.workflow.job(role);
        if matches!(job, Job::Review) && self.workers.is_empty() {
            self.main_works();
        }
        (self.pending, self.stopped) = (None, false);
        let about = match job {
            Job::Work => {
                self.workers.push(role);
                self.state = State::Unknown;
                role
            }
            Job::Review => {
                self.reviews += 1;
                self.state = State::Unknown;
                self.workers.last().unwrap_or(&MAIN)
            }
            Job::Judge(stage) => self.steps.iter().rfind(|role| stage.has(role)).unwrap_or(&MAIN),
            Job::Prepare | Job::Assist => role,
        };
        self.steps.push(role);
        match outcome {
            Some(outcome) if self.workflow.routing.is_success(outcome) => self.succeed(job, about, outcome),
            Some(outcome) => self.fail(job, about, outcome),
            None if matches!(job, Job::Review) => _ = self.first_pass.get_or_insert(None),
            None => {}
        }
    }

    pub fn main_works(&mut self) {
        self.workers.push(MAIN);
        self.state = if self.workflow.judged { State::Unreviewed } else { State::Unknown };
    }

    fn succeed(&mut self, job: Job, about: &'a str, outcome: &'a str) {
        match job {
            Job::Work if self.workflow.judged => return self.state = State::Unreviewed,
            Job::Work | Job::Review => {
                self.state = State::Accepted(outcome);
                self.first_pass.get_or_insert(Some(true));
            }
            _ if self.workers.is_empty() => self.state = State::Unknown,
            _ => {}
        }
        self.decided.insert(about);
    }

    fn fail(&mut self, job: Job, about: &'a str, outcome: &'a str) {
        self.decided.insert(about);
        self.failures.push(outcome);
        if matches!(job, Job::Work | Job::Review) {
            self.first_pass = Some(Some(false));
        }
        if !self.is_accepted() {
            self.state = State::Failed(outcome);
        }
        let Next::Recover(row, _) = self.journey.after(about, outcome) else { return self.stopped = true };
        self.rows.push(row);
        (self.pending, self.stopped) = (Some(row), row.to == HUMAN);
        if self.workflow.revises(row) {
            self.revisions += 1;
        } else if row.to == MAIN {
            self.main_works();
        }
    }

    /// Whether the routing has this role as the goal's next step.
    pub fn awaits(&self, role: &str) -> bool {
        let by_row = |row: &Recovery| {
            row.to == role
                || row.to == MAIN && self.workflow.revises(row) && self.workers.last() == Some(&role)
        };
        self.pending.is_some_and(by_row)
            || match self.workflow.job(role) {
                Job::Work => self.workers.is_empty(),
                Job::Review | Job::Assist => !self.workers.is_empty() && !self.is_accepted(),
                _ => false,
            }
    }

    pub fn is_accepted(&self) -> bool {
        matches!(self.state, State::Accepted(_))
    }

    /// `None` where the logs end without saying.
    pub fn accepted(&self) -> Option<bool> {
        match self.state {
            State::Accepted(_) => Some(true),
            State::Failed(_) => Some(false),
            State::Unknown | State::Unreviewed => None,
        }
    }

    pub fn first_pass(&self) -> Option<bool> {
        self.first_pass.flatten()
    }

    pub fn verdict(&self) -> &'a str {
        match self.state {
            State::Unknown => UNKNOWN,
            State::Unreviewed => UNREVIEWED,
            State::Failed(outcome) | State::Accepted(outcome) => outcome,
        }
    }

    /// Who had the work in the end, if not the one who began it.
    pub fn escalated_to(&self) -> Option<&'a str> {
        let last = self.workers.last().copied().filter(|last| self.workers.first() != Some(last));
        if self.stopped { Some(HUMAN) } else { last }
    }
}
