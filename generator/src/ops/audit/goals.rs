//! Sorts each session's runs into goals. `recorded` gives the ledger's goals their runs, and `inferred`
//! makes goals of the rest. `docs/audit.md` has the rules of both.

mod inferred;
mod recorded;

use std::collections::HashMap;

use indexmap::IndexMap;
use jiff::Timestamp;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::entry::Entry;
use super::figures::Figures;
use super::hosts::{drivers_with_logs, policy_host};
use super::period::Time;
use super::roles::UNKNOWN;
use crate::policy::Policy;
use crate::routing::ledger::{GoalEnd, GoalRecord, GoalResult};
use crate::routing::{Destination, Facts, Recovery};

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
    /// Where it is known from.
    pub source: Source,
    /// The route that its facts chose, or else that of whoever made the first attempt, or `(no work)`.
    pub route: String,
    /// Whether every step was taken by whoever was next. It is null for an inferred goal.
    pub followed: Option<bool>,
    /// How far it got. It is null for an inferred goal.
    pub end: Option<GoalEnd>,
    /// The hash of the policy under which it began. It is null for an inferred goal.
    pub policy: Option<String>,
    /// The profile under which it ran, if one was recorded.
    pub profile: Option<String>,
    /// The facts that it was given. It is null for an inferred goal.
    #[schemars(with = "Option<std::collections::BTreeMap<String, String>>")]
    pub facts: Option<Facts>,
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
    /// The last outcome, or `unreviewed`, or `done` where no review was due, or `unknown`.
    pub verdict: String,
    /// Whether the last word on the work was a success. It is null if there has been none.
    pub accepted: Option<bool>,
    /// What it spent and did, with its share of the main agent's tokens.
    #[serde(flatten)]
    pub figures: Figures,
    /// Whether it was judged by the policy as that is now.
    #[serde(skip)]
    pub(super) is_current: bool,
    #[serde(skip)]
    pub(super) result: GoalResult,
}

/// Where a goal is known from.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// The guard has followed it, and written it to the ledger.
    Recorded,
    /// It was worked out from the order of the runs in the logs.
    Inferred,
}

impl Goal {
    fn inferred(started: Timestamp, host: &str, session: &str, result: GoalResult, figures: Figures) -> Goal {
        Goal {
            started: Time(started),
            host: host.to_owned(),
            session: session.to_owned(),
            source: Source::Inferred,
            route: result.route.as_deref().unwrap_or(NO_WORK).to_owned(),
            followed: None,
            end: None,
            policy: None,
            profile: None,
            facts: None,
            workers: result.workers.clone(),
            first_pass: result.first_pass,
            implementation_attempts: result.workers.len() as u64,
            review_attempts: result.reviews,
            contract_revisions: result.revisions,
            escalated_to: result.escalated_to.clone(),
            failures: result.failures.iter().map(|failure| failure.outcome.clone()).collect(),
            verdict: result.verdict.as_deref().unwrap_or(UNKNOWN).to_owned(),
            accepted: result.accepted,
            figures,
            is_current: true,
            result,
        }
    }

    fn recorded(record: &GoalRecord, host: &GoalHost<'_>, figures: Figures) -> Goal {
        let goal = Goal::inferred(record.started, host.name, &record.session, record.result.clone(), figures);
        Goal {
            source: Source::Recorded,
            route: record.route.clone().unwrap_or(goal.route),
            followed: Some(record.followed),
            end: Some(record.end),
            policy: Some(record.policy.clone()),
            profile: record.profile.clone(),
            facts: Some(record.facts.clone()),
            is_current: host.policy_hash.as_ref() == Some(&record.policy),
            ..goal
        }
    }

    /// Whether this recovery row applied to the goal. Under another policy the rows may have had another
    /// order, so there it is enough that the same failure led to the same place.
    pub(super) fn took(&self, row: &Recovery) -> bool {
        self.result.failures.iter().any(|failure| {
            let Some(index) = failure.row else { return false };
            let is_alike = row.is_from(&failure.worker) && row.handles(&failure.outcome);
            failure.next == row.to && if self.is_current { index == row.index } else { is_alike }
        })
    }
}

/// What the policy says of the host that a driver's goals ran on.
struct GoalHost<'a> {
    name: &'a str,
    policy_hash: Option<String>,
}

/// One session's runs and lines of the ledger, each oldest first.
#[derive(Default)]
struct Session<'a> {
    entries: Vec<&'a Entry<'a>>,
    records: Vec<&'a GoalRecord>,
}

/// All goals, oldest first. `entries` and `records` must be oldest first too.
pub fn goals(entries: &[Entry<'_>], records: &[GoalRecord], policy: Option<&Policy>) -> Vec<Goal> {
    let mut hosts = HashMap::new();
    for driver in drivers_with_logs() {
        let host = match policy.and_then(|policy| policy_host(policy, driver)) {
            Some(host) if records.is_empty() => GoalHost { name: &host.name, policy_hash: None },
            Some(host) => GoalHost { name: &host.name, policy_hash: Some(host.team.hash()) },
            None => GoalHost { name: driver.name, policy_hash: None },
        };
        hosts.insert(driver.name, host);
    }
    let mut sessions: IndexMap<(&str, &str), Session<'_>> = IndexMap::new();
    for entry in entries.iter().filter(|entry| !entry.is_overhead()) {
        sessions.entry((entry.thread.driver, &entry.thread.session)).or_default().entries.push(entry);
    }
    for record in records {
        sessions.entry((&record.host, &record.session)).or_default().records.push(record);
    }

    let sessions: Vec<_> = sessions.into_iter().collect();
    let of_each_session =
        sessions.par_iter().flat_map_iter(|((driver, _), session)| match hosts.get(driver) {
            Some(host) => session.goals(host),
            None => Vec::new(),
        });
    let mut goals: Vec<Goal> = of_each_session.collect();
    goals.sort_by_key(|goal| goal.started);
    goals
}

impl Session<'_> {
    fn goals(&self, host: &GoalHost<'_>) -> Vec<Goal> {
        // Each run of the main agent begins the runs of another prompt.
        let prompts: Vec<_> = self.entries.chunk_by(|_, next| !next.is_main()).map(Prompt::new).collect();
        let coverage = recorded::goals_of_each_prompt(&self.records, &prompts);
        let figures = recorded::figures(&self.records, &prompts, &coverage);
        let mut goals = Vec::new();
        for (record, figures) in self.records.iter().zip(figures) {
            goals.push(Goal::recorded(record, host, figures));
        }
        // No inferred goal reaches across a recorded one.
        let mut start = 0;
        for uncovered in coverage.split(|goals| !goals.is_empty()) {
            goals.extend(inferred::goals(&prompts[start..start + uncovered.len()]));
            start += uncovered.len() + 1;
        }
        goals
    }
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
}

/// The runs that one goal pays for.
#[derive(Default)]
struct Account<'a> {
    entries: Vec<&'a Entry<'a>>,
    /// Its share of the main agent's tokens and cost.
    spent_by_main: Figures,
}

impl<'a> Account<'a> {
    /// Adds the part with this index, of `parts` equal parts of what the main agent spent on a prompt.
    fn add_part_of_main(&mut self, prompt: &Prompt<'a>, index: usize, parts: usize) {
        let Some(main) = prompt.main else {
            self.spent_by_main += Figures::spent_unknown();
            return;
        };
        // Its tokens can be divided, but the run itself and its calls count for the first goal.
        if index == 0 {
            self.entries.push(main);
        }
        let mut spent = Figures::spent_by(main);
        spent.tokens = spent.tokens.map(|tokens| tokens.part(index as u64, parts as u64));
        spent.cost = spent.cost.map(|cost| cost / parts as f64);
        self.spent_by_main += spent;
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
}
