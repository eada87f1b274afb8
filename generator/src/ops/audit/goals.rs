//! Sorts each session's runs into goals. `docs/audit.md` says where a goal begins and ends.

mod progress;

use std::collections::HashMap;

use indexmap::IndexMap;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use self::progress::Progress;
use super::entry::Entry;
use super::figures::Figures;
use super::period::Time;
use super::workflow::{Job, Workflow};
use crate::routing::{Destination, Recovery};

/// The route of a goal that ended before anyone began the work.
const NO_WORK: &str = "(no work)";

/// One change on its way through the routing.
#[derive(Serialize, JsonSchema)]
pub struct Goal {
    /// When it began.
    pub started: Time,
    /// The host's name in the policy.
    pub host: String,
    /// The id of its session.
    pub session: String,
    /// The route of whoever made the first attempt, or `(no work)`.
    pub route: String,
    /// Who made each attempt at the work: roles or `main`.
    pub workers: Vec<Destination>,
    /// Whether it was accepted, and no attempt or review failed. It is null without a verdict.
    pub first_pass: Option<bool>,
    /// The runs of the roles that did the work or took it over.
    pub implementation_attempts: u64,
    /// The runs of the roles that judged the work.
    pub review_attempts: u64,
    /// How often a recovery row sent the request back to be put right.
    pub contract_revisions: u64,
    /// Who had the work in the end, if not the one who began it: a role, `main` or `human`.
    pub escalated_to: Option<Destination>,
    /// The outcomes that were no success, in the order in which they came.
    pub failures: Vec<String>,
    /// The last outcome, or `unreviewed`, or `unknown`.
    pub verdict: String,
    /// Whether the last word on the work was a success. It is null if the logs end without saying.
    pub accepted: Option<bool>,
    /// What it spent and did, with its share of the main agent's tokens.
    #[serde(flatten)]
    pub figures: Figures,
    /// The recovery rows that applied to it, each by its index and its destination.
    #[serde(skip)]
    rows_taken: Vec<(usize, Destination)>,
    /// The agents whose work is known to have succeeded or failed.
    #[serde(skip)]
    pub(super) decided: Vec<Destination>,
}

impl Goal {
    /// Whether this recovery row applied to the goal.
    pub(super) fn took(&self, row: &Recovery) -> bool {
        self.rows_taken.iter().any(|(index, to)| *index == row.index && *to == row.to)
    }
}

/// The goals on the hosts that have a routing, oldest first. `entries` must be oldest first too.
pub fn goals(entries: &[Entry<'_>]) -> Vec<Goal> {
    let mut workflows = HashMap::new();
    let mut sessions: IndexMap<(&str, &str), Vec<&Entry<'_>>> = IndexMap::new();
    for entry in entries {
        let Some(host) = entry.host else { continue };
        workflows.entry(host.name.as_str()).or_insert_with(|| Workflow::new(&host.team));
        sessions.entry((&host.name, &entry.thread.session)).or_default().push(entry);
    }

    let mut goals = Vec::new();
    for ((host, session), entries) in &sessions {
        let Some(workflow) = &workflows[host] else { continue };
        let mut session_goals = SessionGoals { workflow, drafts: Vec::new() };
        // Each run of the main agent begins the runs of another prompt.
        for runs in entries.chunk_by(|_, next| !next.is_main()) {
            session_goals.add_prompt(&Prompt::new(runs));
        }
        for draft in session_goals.drafts {
            goals.push(draft.finish(host, session));
        }
    }
    goals.sort_by_key(|goal| goal.started);
    goals
}

/// The runs that followed one prompt of a person.
struct Prompt<'a> {
    start: Timestamp,
    /// The main agent's run, unless its log is missing.
    main: Option<&'a Entry<'a>>,
    children: &'a [&'a Entry<'a>],
}

impl<'a> Prompt<'a> {
    /// There must be at least one run.
    fn new(runs: &'a [&'a Entry<'a>]) -> Prompt<'a> {
        let first = runs[0];
        if first.is_main() {
            Prompt { start: first.run.start, main: Some(first), children: &runs[1..] }
        } else {
            Prompt { start: first.run.start, main: None, children: runs }
        }
    }

    fn main_edited(&self) -> bool {
        self.main.is_some_and(|main| !main.run.edits.is_empty())
    }

    /// One of `parts` equal parts of what the main agent spent on the prompt.
    fn part_of_main(&self, index: usize, parts: usize) -> Figures {
        let Some(main) = self.main else {
            return Figures::spent_unknown();
        };
        let mut spent = Figures::spent_by(main);
        spent.tokens = spent.tokens.map(|tokens| tokens.part(index as u64, parts as u64));
        spent.cost = spent.cost.map(|cost| cost / parts as f64);
        spent
    }
}

/// The role of a run that is a step of a goal. What a child's own children do is a part of that child's
/// step, and a child with no role of the policy is no step.
fn role_of_step(entry: &Entry<'_>) -> Option<Destination> {
    if entry.thread.parent.is_some() {
        return None;
    }
    Some(Destination::Role(entry.role?.id.clone()))
}

/// The goals of one session so far, oldest first.
struct SessionGoals<'a> {
    workflow: &'a Workflow<'a>,
    drafts: Vec<GoalDraft<'a>>,
}

impl<'a> SessionGoals<'a> {
    fn add_prompt(&mut self, prompt: &Prompt<'a>) {
        let first_role = prompt.children.iter().find_map(|entry| role_of_step(entry));
        let continues_last_goal = match &first_role {
            Some(role) => self.continues_last_goal(prompt, role),
            None if prompt.main_edited() => false,
            // The prompt was only conversation.
            None => return,
        };
        if !continues_last_goal {
            self.begin_goal(prompt.start);
        }

        // The goals from this index on are the prompt's.
        let first = self.drafts.len() - 1;
        let mut current = first;
        for &entry in prompt.children {
            if let Some(role) = role_of_step(entry) {
                current = self.goal_for_step(first, &role, entry.run.start);
                self.drafts[current].add_step(role, entry);
            }
            self.drafts[current].entries.push(entry);
        }
        add_main_agent(prompt, &mut self.drafts[first..]);
    }

    /// Whether the first role after a prompt is the step that the last goal was waiting for.
    fn continues_last_goal(&self, prompt: &Prompt<'_>, first_role: &Destination) -> bool {
        // After edits by the main agent, a review is of those edits and not of the earlier work.
        if prompt.main_edited() && matches!(self.workflow.job(first_role), Job::Review | Job::Assist) {
            return false;
        }
        self.drafts.last().is_some_and(|draft| draft.progress.awaits(first_role))
    }

    fn begin_goal(&mut self, start: Timestamp) {
        self.drafts.push(GoalDraft::new(self.workflow, start));
    }

    /// The index of the goal that a step belongs to. That is a goal from `first` on that waits for the
    /// role, or else the last goal, or else a new one.
    fn goal_for_step(&mut self, first: usize, role: &Destination, start: Timestamp) -> usize {
        for (index, draft) in self.drafts.iter().enumerate().skip(first) {
            if draft.is_idle_at(start) && draft.progress.awaits(role) {
                return index;
            }
        }
        if self.step_begins_goal(role, start) {
            self.begin_goal(start);
        }
        self.drafts.len() - 1
    }

    /// Whether a step that no goal waits for begins a new one.
    fn step_begins_goal(&self, role: &Destination, start: Timestamp) -> bool {
        let Some(last) = self.drafts.last() else { return true };
        match self.workflow.job(role) {
            // Tasks side by side are one change if one review covers them all. With no review, each
            // is a goal, unless it is another try at one that has failed.
            Job::Work if !self.workflow.is_judged => {
                let is_retry = last.progress.has_failed() && last.is_idle_at(start);
                !last.progress.workers.is_empty() && !is_retry
            }
            Job::Work | Job::Prepare => last.progress.is_accepted(),
            Job::Review | Job::Judge(_) | Job::Assist => false,
        }
    }
}

/// Shares the main agent's run out among the goals of its prompt, of which there is at least one.
fn add_main_agent<'a>(prompt: &Prompt<'a>, drafts: &mut [GoalDraft<'a>]) {
    if let Some(last) = drafts.last_mut()
        && prompt.main_edited()
        && last.progress.workers.is_empty()
    {
        last.progress.main_works();
    }
    // Its tokens can be divided, but the run itself and its calls count for the first goal.
    if let Some(main) = prompt.main {
        drafts[0].entries.push(main);
    }
    let parts = drafts.len();
    for (index, draft) in drafts.iter_mut().enumerate() {
        draft.spent_by_main += prompt.part_of_main(index, parts);
    }
}

/// A goal that may still get runs.
struct GoalDraft<'a> {
    progress: Progress<'a>,
    started: Timestamp,
    /// When the last of its steps ended.
    idle_since: Timestamp,
    entries: Vec<&'a Entry<'a>>,
    /// Its share of the main agent's tokens and cost.
    spent_by_main: Figures,
}

impl<'a> GoalDraft<'a> {
    fn new(workflow: &'a Workflow<'a>, started: Timestamp) -> GoalDraft<'a> {
        GoalDraft {
            progress: Progress::new(workflow),
            started,
            idle_since: started,
            entries: Vec::new(),
            spent_by_main: Figures::default(),
        }
    }

    fn is_idle_at(&self, time: Timestamp) -> bool {
        self.idle_since <= time
    }

    fn add_step(&mut self, role: Destination, entry: &Entry<'a>) {
        self.progress.step(role, listed_outcome(entry));
        self.idle_since = self.idle_since.max(entry.run.end);
    }

    fn figures(&self) -> Figures {
        let mut figures = self.spent_by_main;
        figures += Figures::done_in(self.entries.iter().map(|entry| entry.run));
        for entry in &self.entries {
            if !entry.is_main() {
                figures += Figures::spent_by(entry);
            }
        }
        figures
    }

    fn finish(self, host: &str, session: &str) -> Goal {
        let progress = &self.progress;
        let route = match progress.workers.first() {
            Some(worker) => progress.workflow.route(worker),
            None => NO_WORK.to_owned(),
        };
        Goal {
            started: Time(self.started),
            host: host.to_owned(),
            session: session.to_owned(),
            route,
            workers: progress.workers.clone(),
            first_pass: progress.first_pass(),
            implementation_attempts: progress.workers.len() as u64,
            review_attempts: progress.reviews,
            contract_revisions: progress.revisions,
            escalated_to: progress.escalated_to(),
            failures: progress.failures.iter().map(|&failure| failure.to_owned()).collect(),
            verdict: progress.verdict().to_owned(),
            accepted: progress.accepted(),
            figures: self.figures(),
            rows_taken: progress.rows_taken.iter().map(|row| (row.index, row.to.clone())).collect(),
            decided: progress.decided.iter().cloned().collect(),
        }
    }
}

/// A run's outcome, if it is one of its role's `returns`. The routing knows nothing of any other.
fn listed_outcome<'a>(entry: &Entry<'a>) -> Option<&'a str> {
    let outcome = entry.outcome?;
    let listed = entry.role?.returns.iter().find(|listed| *listed == outcome)?;
    Some(listed)
}
