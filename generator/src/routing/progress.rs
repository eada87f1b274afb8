//! Keeps the score of one goal: its attempts, reviews and failures, and the last word on its work.
//!
//! A [`GoalState`] says whose work an outcome is about and where it leads. The guard gives this the events
//! that it has seen, for the ledger, and `audit` those that it infers from logs.

use super::goal::REVISE;
use super::ledger::{Failure, GoalResult};
use super::{Destination, Event, GoalState, Next, Reason, Table, Writes};

/// The verdict on finished work that no judge has seen.
const UNREVIEWED: &str = "unreviewed";

/// The verdict on work whose facts call for no judge.
const DONE: &str = "done";

/// What has happened to a goal so far.
pub struct Progress<'a> {
    table: &'a Table,
    work_stage: usize,
    state: GoalState,
    /// What the state said after the last event. To work that out again would take a search.
    next: Option<Next>,
    /// The successes that the state has yet to be given. Each step without facts takes a search, and the
    /// state has nothing to add to such a goal until it fails.
    put_off: Vec<Event>,
    verdict: Verdict,
    first_pass: FirstPass,
    /// The last thing that happened was a failure.
    has_just_failed: bool,
    /// The counts and lists. The rest is filled in at the end.
    result: GoalResult,
}

/// What a role does for a goal.
#[derive(Clone, Copy, PartialEq)]
pub enum Job {
    /// It belongs to a stage before the work.
    Prepare,
    /// It does the work, or takes it over.
    Work,
    /// It judges the work.
    Review,
    /// It judges another stage.
    Judge,
    /// It checks or advises.
    Assist,
}

/// The last word on the work.
#[derive(PartialEq)]
enum Verdict {
    Unknown,
    Unreviewed,
    Failed(String),
    Accepted(String),
}

#[derive(Clone, Copy, PartialEq)]
enum FirstPass {
    /// No attempt or review has failed.
    Possible,
    /// A reviewer's verdict could not be read, so a later pass need not be the first.
    Unreadable,
    Failed,
}

impl<'a> Progress<'a> {
    pub fn new(table: &'a Table) -> Progress<'a> {
        Progress {
            table,
            work_stage: table.work_stage(),
            state: GoalState::new(table),
            next: None,
            put_off: Vec::new(),
            verdict: Verdict::Unknown,
            first_pass: FirstPass::Possible,
            has_just_failed: false,
            result: GoalResult::default(),
        }
    }

    pub fn take(&mut self, event: &Event) {
        self.catch_up();
        match event {
            Event::Started { role } => {
                self.step(event);
                self.begin(Destination::Role(role.clone()));
            }
            Event::Ended { role, outcome } => {
                self.end(event, &Destination::Role(role.clone()), outcome.as_deref())
            }
            Event::Recorded(work) => {
                // A verdict may be written with the worker's name in place of its judge's.
                let is_verdict = !self.table.is_own_outcome(&work.agent, &work.outcome);
                if is_verdict && self.job(&work.agent) == Job::Work {
                    if self.result.workers.last() != Some(&work.agent) || self.has_just_failed {
                        self.begin(work.agent.clone());
                    }
                    self.result.reviews += 1;
                    self.take_outcome(event, Job::Review, work.agent.clone(), &work.outcome);
                } else {
                    self.begin(work.agent.clone());
                    self.end(event, &work.agent, Some(&work.outcome));
                }
            }
            Event::Reported { outcome } => self.take_report(event, outcome),
            Event::FilesChanged => {
                self.step(event);
                if self.result.workers.is_empty() {
                    self.main_works();
                }
            }
            Event::Facts(facts) => {
                self.step(&Event::Facts(facts.known_to(self.table)));
            }
            Event::Crashed { .. } | Event::Answered => {
                self.step(event);
            }
        }
    }

    /// Takes a child's whole run, in a goal whose facts are not known.
    pub fn take_run(&mut self, role: &Destination, outcome: Option<&str>) {
        self.begin(role.clone());
        let event = Event::Ended { role: role.to_string(), outcome: outcome.map(str::to_owned) };
        let job = self.job(role);
        if let Some(outcome) = outcome
            && self.table.is_success(outcome)
            && self.returns(role, outcome)
            && job != Job::Judge
        {
            let worker = if job == Job::Review { self.result.workers.last() } else { Some(role) };
            self.succeed(job, worker.cloned().unwrap_or(Destination::Main), outcome);
            self.put_off.push(event);
        } else {
            self.catch_up();
            self.end(&event, role, outcome);
        }
    }

    fn catch_up(&mut self) {
        for event in std::mem::take(&mut self.put_off) {
            self.step(&event);
        }
    }

    fn returns(&self, role: &Destination, outcome: &str) -> bool {
        self.table.part(role).is_some_and(|part| part.returns.iter().any(|listed| listed == outcome))
    }

    fn step(&mut self, event: &Event) -> Next {
        let next = self.state.step(self.table, event.clone());
        self.next.insert(next.expect("the state and the facts are the table's own")).clone()
    }

    fn next(&self) -> Next {
        self.next
            .clone()
            .unwrap_or_else(|| self.state.next(self.table).expect("the state is the table's own"))
    }

    fn begin(&mut self, role: Destination) {
        self.has_just_failed = false;
        match self.job(&role) {
            Job::Work => {
                // What the main agent has changed before it hands the work out is no attempt of its own.
                if self.result.workers == [Destination::Main] && self.verdict == self.verdict_before_review()
                {
                    self.result.workers.clear();
                }
                self.result.workers.push(role);
                self.verdict = Verdict::Unknown;
            }
            Job::Review => {
                // A review with no worker before it is of the main agent's own work.
                if self.result.workers.is_empty() {
                    self.main_works();
                }
                self.result.reviews += 1;
                self.verdict = Verdict::Unknown;
            }
            Job::Judge | Job::Prepare | Job::Assist => {}
        }
    }

    fn main_works(&mut self) {
        self.result.workers.push(Destination::Main);
        self.verdict = self.verdict_before_review();
    }

    fn verdict_before_review(&self) -> Verdict {
        if self.table.is_judged(self.work_stage) { Verdict::Unreviewed } else { Verdict::Unknown }
    }

    fn end(&mut self, event: &Event, role: &Destination, word: Option<&str>) {
        let job = self.job(role);
        let Some(outcome) = word.filter(|word| self.returns(role, word)) else {
            self.step(event);
            if job == Job::Review && self.first_pass == FirstPass::Possible {
                self.first_pass = FirstPass::Unreadable;
            }
            return;
        };
        let worker = match self.table.judged_by(role) {
            Some(stage) => self.state.worker(stage).unwrap_or(&Destination::Main),
            None => role,
        };
        self.take_outcome(event, job, worker.clone(), outcome);
    }

    /// The main agent reports on its own step, or on what its checks have found in the work.
    fn take_report(&mut self, event: &Event, outcome: &str) {
        if !self.table.is_success(outcome) {
            let worker = self.result.workers.last().cloned();
            let job = if worker.is_some() { Job::Review } else { Job::Prepare };
            self.take_outcome(event, job, worker.unwrap_or(Destination::Main), outcome);
            return;
        }
        let stage = self.next().stage;
        self.step(event);
        let is_worker = self.state.worker(self.work_stage) == Some(&Destination::Main);
        if is_worker && stage.as_deref() != Some(REVISE) && !self.is_accepted() {
            if self.result.workers.last() != Some(&Destination::Main) {
                self.main_works();
            }
            self.succeed(Job::Work, Destination::Main, outcome);
        }
    }

    /// Takes an event that has an outcome about `worker`'s work.
    fn take_outcome(&mut self, event: &Event, job: Job, worker: Destination, outcome: &str) {
        if self.table.is_success(outcome) {
            self.step(event);
            self.succeed(job, worker, outcome);
            return;
        }
        if matches!(job, Job::Work | Job::Review) {
            self.first_pass = FirstPass::Failed;
        }
        if job == Job::Review || !self.is_accepted() {
            self.verdict = Verdict::Failed(outcome.to_owned());
        }
        self.has_just_failed = true;
        self.note_decided(&worker);

        let before = self.next();
        let next = self.step(event);
        let mut row = None;
        // The failure of a role that is no step of the goal leaves the earlier row in force.
        if let Reason::Recovery { row: index, .. } = next.reason
            && next != before
        {
            row = Some(index);
            if next.stage.as_deref() == Some(REVISE)
                || next.to.role().is_some() && self.job(&next.to) == Job::Prepare
            {
                self.result.revisions += 1;
            } else if next.to == Destination::Main {
                self.main_works();
            }
        }
        self.result.failures.push(Failure { worker, outcome: outcome.to_owned(), row, next: next.to });
    }

    fn succeed(&mut self, job: Job, worker: Destination, outcome: &str) {
        match job {
            // The worker's own word decides nothing yet, since a judge has the last one.
            Job::Work if self.table.is_judged(self.work_stage) => {
                self.verdict = Verdict::Unreviewed;
                return;
            }
            Job::Work | Job::Review => self.verdict = Verdict::Accepted(outcome.to_owned()),
            // Before the work has begun, a success makes good an earlier failure, such as a planner's.
            Job::Judge | Job::Prepare | Job::Assist => {
                if self.result.workers.is_empty() {
                    self.verdict = Verdict::Unknown;
                }
            }
        }
        self.note_decided(&worker);
    }

    fn note_decided(&mut self, worker: &Destination) {
        if !self.result.decided.contains(worker) {
            self.result.decided.push(worker.clone());
        }
    }

    pub fn job(&self, role: &Destination) -> Job {
        let table = self.table;
        match table.judged_by(role) {
            Some(stage) if stage == self.work_stage => return Job::Review,
            Some(_) => return Job::Judge,
            None => {}
        }
        if table.stage_has(self.work_stage, role)
            || table.stages.is_empty() && table.writes(role) != Some(Writes::No)
        {
            return Job::Work;
        }
        match table.stage_of(role, 0) {
            Some(stage) if stage < self.work_stage => Job::Prepare,
            None if self.takes_over(role) => Job::Work,
            _ => Job::Assist,
        }
    }

    /// Whether a role that is in no stage is there to finish what another could not.
    fn takes_over(&self, role: &Destination) -> bool {
        let Some(part) = self.table.part(role) else { return false };
        let is_recovered_to = self.table.recovery.iter().any(|row| row.to == *role);
        let can_succeed = part.returns.iter().any(|outcome| self.table.is_success(outcome));
        // Where the work is judged, a role that cannot write is only giving advice.
        is_recovered_to
            && can_succeed
            && (part.writes != Writes::No || !self.table.is_judged(self.work_stage))
    }

    /// Whether this role could be the goal's next step. That is less strict than [`GoalState::if_started`],
    /// which takes it that the facts and the main agent's own steps are known.
    pub fn awaits(&self, role: &Destination) -> bool {
        if self.has_just_failed {
            let next = self.next();
            // Once the main agent has revised the request, the same worker tries again.
            let is_retry = next.stage.as_deref() == Some(REVISE) && self.result.workers.last() == Some(role);
            if next.to == *role || is_retry {
                return true;
            }
        }
        match self.job(role) {
            Job::Work => !self.has_work(),
            Job::Review | Job::Assist => self.has_work() && !self.is_accepted(),
            Job::Prepare | Job::Judge => false,
        }
    }

    /// Whether anyone has begun the work.
    pub fn has_work(&self) -> bool {
        !self.result.workers.is_empty()
    }

    pub fn is_accepted(&self) -> bool {
        matches!(self.verdict, Verdict::Accepted(_))
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.verdict, Verdict::Failed(_))
    }

    pub fn result(&self) -> GoalResult {
        let next = if self.put_off.is_empty() { Some(self.next().to) } else { None };
        let is_done = next == Some(Destination::Done);
        let owes_review = next.is_some() && !is_done && self.state.awaits_judge(self.table) == Ok(true);
        let (verdict, accepted) = match &self.verdict {
            // The files have changed since the pass, or the facts call for another judge.
            Verdict::Accepted(_) if owes_review => (Some(UNREVIEWED), None),
            Verdict::Accepted(outcome) => (Some(outcome.as_str()), Some(true)),
            _ if is_done && self.has_work() => (Some(DONE), Some(true)),
            Verdict::Failed(outcome) => (Some(outcome.as_str()), Some(false)),
            Verdict::Unreviewed => (Some(UNREVIEWED), None),
            Verdict::Unknown => (None, None),
        };

        let mut result = self.result.clone();
        result.verdict = verdict.map(str::to_owned);
        result.accepted = accepted;
        result.first_pass = match self.first_pass {
            FirstPass::Failed => Some(false),
            FirstPass::Possible if accepted == Some(true) => Some(true),
            FirstPass::Possible | FirstPass::Unreadable => None,
        };
        result.route = result.workers.first().map(|worker| self.table.routes_of(worker));
        if self.has_just_failed && next == Some(Destination::Human) {
            result.escalated_to = Some(Destination::Human);
        } else if result.workers.first() != result.workers.last() {
            result.escalated_to = result.workers.last().cloned();
        }
        result
    }
}

impl Table {
    /// The routes that give the work to `worker`, joined with `/`. With none, it is the worker's name.
    pub fn routes_of(&self, worker: &Destination) -> String {
        let mut routes = Vec::new();
        if let Some(stage) = self.stages.get(self.work_stage()) {
            for row in &stage.rows {
                if row.role == *worker && !routes.contains(&row.route.as_str()) {
                    routes.push(row.route.as_str());
                }
            }
        }
        if routes.is_empty() { worker.to_string() } else { routes.join("/") }
    }
}
