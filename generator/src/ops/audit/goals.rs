//! Sorts a session's runs into goals. `docs/audit.md` has the definition.

mod progress;

use std::collections::HashMap;

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::Serialize;

use self::progress::Progress;
use super::entry::Entry;
use super::figures::{Figures, Sum};
use super::period::Time;
use super::workflow::{Job, Workflow};

/// The route of a goal that ended before anyone began the work.
const NO_WORK: &str = "(no work)";

#[derive(Serialize)]
pub struct Goal {
    pub started: Time,
    pub host: &'static str,
    pub session: String,
    pub route: String,
    /// Who made each attempt at the work.
    pub workers: Vec<String>,
    pub first_pass: Option<bool>,
    pub implementation_attempts: u64,
    pub review_attempts: u64,
    pub contract_revisions: u64,
    pub escalated_to: Option<String>,
    /// In the order that they came.
    pub failures: Vec<String>,
    pub verdict: String,
    pub accepted: Option<bool>,
    #[serde(flatten)]
    pub figures: Figures,
    /// The recovery rows that it took, by index and destination.
    #[serde(skip)]
    pub rows: Vec<(usize, String)>,
    /// The roles whose work is known to have succeeded or failed.
    #[serde(skip)]
    pub decided: Vec<String>,
}

/// A goal that may still get runs.
struct Draft<'a> {
    progress: Progress<'a>,
    started: Timestamp,
    /// When the last of its steps ended.
    idle_since: Timestamp,
    entries: Vec<&'a Entry<'a>>,
    /// Its share of the main agent's runs.
    main: Figures,
}

/// The goals on the hosts that have a routing, oldest first.
pub fn goals(entries: &[Entry]) -> Vec<Goal> {
    let mut workflows = HashMap::new();
    let mut sessions: IndexMap<_, Vec<&Entry>> = IndexMap::new();
    for entry in entries {
        let Some(host) = entry.host else { continue };
        workflows.entry(entry.thread.host).or_insert_with(|| Workflow::new(&host.team));
        sessions.entry((entry.thread.host, &entry.thread.session)).or_default().push(entry);
    }
    let mut goals = Vec::new();
    for ((host, session), entries) in &sessions {
        let Some(workflow) = &workflows[host] else { continue };
        let mut drafts = Vec::new();
        for prompt in entries.chunk_by(|_, next| !next.is_main()) {
            follow(prompt, workflow, &mut drafts);
        }
        goals.extend(drafts.into_iter().map(|draft| draft.finish(host, session)));
    }
    goals.sort_by_key(|goal| goal.started);
    goals
}

/// Takes the main agent's run for one prompt, unless its log is missing, and the runs that it started.
fn follow<'a>(prompt: &[&'a Entry<'a>], workflow: &'a Workflow<'a>, drafts: &mut Vec<Draft<'a>>) {
    let main = prompt.first().copied().filter(|entry| entry.is_main());
    let children = &prompt[usize::from(main.is_some())..];
    let main_edited = main.is_some_and(|main| !main.run.edits.is_empty());
    // What a child's own children do is part of that child's step.
    let is_step = |entry: &Entry| entry.role.is_some() && entry.thread.parent.is_none();
    let first_step = children.iter().find(|entry| is_step(entry));
    if first_step.is_none() && !main_edited {
        return;
    }

    // With edits of the main agent's own before it, a review is of those and not of the earlier work.
    let is_new_work =
        |step: &Entry| main_edited && matches!(workflow.job(step.name), Job::Review | Job::Assist);
    let continues = |(draft, step): (&Draft, &&Entry)| draft.progress.awaits(step.name) && !is_new_work(step);
    if !drafts.last().zip(first_step).is_some_and(continues) {
        drafts.push(Draft::new(workflow, prompt[0].run.start));
    }
    let first = drafts.len() - 1;
    let mut current = first;
    for &entry in children {
        if is_step(entry) {
            current = choose(&drafts[first..], entry, workflow).map_or(drafts.len(), |index| first + index);
            if current == drafts.len() {
                drafts.push(Draft::new(workflow, entry.run.start));
            }
            drafts[current].step(entry);
        }
        drafts[current].entries.push(entry);
    }

    let own = &mut drafts[first..];
    if let Some(last) = own.last_mut().filter(|last| main_edited && last.progress.workers.is_empty()) {
        last.progress.main_works();
    }
    own[0].entries.extend(main);
    let shares = own.len() as u64;
    for (index, draft) in (0..).zip(own) {
        draft.main += &share(main, index, shares);
    }
}

/// Which of a prompt's goals a step is part of. `None` begins another.
fn choose(drafts: &[Draft], step: &Entry, workflow: &Workflow) -> Option<usize> {
    let is_idle = |draft: &Draft| draft.idle_since <= step.run.start;
    let waiting = drafts.iter().position(|draft| is_idle(draft) && draft.progress.awaits(step.name));
    let last = drafts.last()?;
    let begins = match workflow.job(step.name) {
        // Work side by side is one change if one review covers it, and otherwise several.
        Job::Work if !workflow.judged => {
            !last.progress.workers.is_empty() && (last.progress.accepted() != Some(false) || !is_idle(last))
        }
        Job::Work | Job::Prepare => last.progress.is_accepted(),
        Job::Review | Job::Judge(_) | Job::Assist => false,
    };
    waiting.or((!begins).then_some(drafts.len() - 1))
}

/// One of several equal parts of what the main agent spent on a prompt. The parts add up exactly.
fn share(main: Option<&Entry>, index: u64, shares: u64) -> Figures {
    let Some(main) = main else {
        return Figures { tokens: Sum::of(None), cost: Sum::of(None), ..Figures::default() };
    };
    let mut spent = spent(main);
    spent.tokens = spent.tokens.map(|tokens| tokens.zip(tokens, |count, _| (count + index) / shares));
    spent.cost = spent.cost.map(|cost| cost / shares as f64);
    spent
}

fn spent(entry: &Entry) -> Figures {
    let mut figures = Figures::default();
    entry.run.usage.iter().for_each(|usage| figures += &Figures::spent(entry, usage));
    figures
}

impl<'a> Draft<'a> {
    fn new(workflow: &'a Workflow<'a>, started: Timestamp) -> Draft<'a> {
        Draft {
            progress: Progress::new(workflow),
            started,
            idle_since: started,
            entries: Vec::new(),
            main: Figures::default(),
        }
    }

    fn step(&mut self, entry: &'a Entry<'a>) {
        let is_listed =
            |outcome: &&str| entry.role.is_some_and(|role| role.returns.iter().any(|own| own == outcome));
        self.progress.step(entry.name, entry.outcome.filter(is_listed));
        self.idle_since = self.idle_since.max(entry.run.end);
    }

    fn finish(self, host: &'static str, session: &str) -> Goal {
        let Draft { progress, started, entries, main: mut figures, .. } = self;
        figures += &Figures::done(entries.iter().map(|entry| entry.run));
        entries.iter().filter(|entry| !entry.is_main()).for_each(|entry| figures += &spent(entry));
        let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
        Goal {
            started: Time(started),
            host,
            session: session.to_owned(),
            route: progress
                .workers
                .first()
                .map_or(NO_WORK.to_owned(), |first| progress.workflow.route(first)),
            workers: owned(&progress.workers),
            first_pass: progress.first_pass(),
            implementation_attempts: progress.workers.len() as u64,
            review_attempts: progress.reviews,
            contract_revisions: progress.revisions,
            escalated_to: progress.escalated_to().map(str::to_owned),
            failures: owned(&progress.failures),
            verdict: progress.verdict().to_owned(),
            accepted: progress.accepted(),
            figures,
            rows: progress.rows.iter().map(|row| (row.index, row.to.clone())).collect(),
            decided: progress.decided.iter().map(|&role| role.to_owned()).collect(),
        }
    }
}
