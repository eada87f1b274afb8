//! Works out goals from which roles ran, in what order, and with what outcome.

use jiff::Timestamp;

use super::{Account, Goal, Prompt};
use crate::ops::audit::entry::Entry;
use crate::routing::{Destination, Event, Job, Progress, Table};

/// The goals in some prompts of one session that follow each other. It takes a routing with stages.
pub fn goals(prompts: &[Prompt<'_>]) -> Vec<Goal> {
    let Some(prompt) = prompts.first() else { return Vec::new() };
    let entry = prompt.main.unwrap_or_else(|| prompt.children[0]);
    let Some(host) = entry.host else { return Vec::new() };
    let table = &*host.team.routing;
    if table.stages.is_empty() {
        return Vec::new();
    }

    let mut session = SessionGoals { table, drafts: Vec::new() };
    for prompt in prompts {
        session.add_prompt(prompt);
    }
    let mut goals = Vec::new();
    for GoalDraft { started, progress, account, .. } in session.drafts {
        goals.push(Goal::inferred(
            started,
            &host.name,
            &entry.thread.session,
            progress.result(),
            account.figures(),
        ));
    }
    goals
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
    table: &'a Table,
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
                self.drafts[current].add_step(&role, entry);
            }
            self.drafts[current].account.entries.push(entry);
        }
        add_main_agent(prompt, &mut self.drafts[first..]);
    }

    /// Whether the first role after a prompt is the step that the last goal was waiting for.
    fn continues_last_goal(&self, prompt: &Prompt<'_>, first_role: &Destination) -> bool {
        let Some(last) = self.drafts.last() else { return false };
        // After edits by the main agent, a review is of those edits and not of the earlier work.
        if prompt.main_edited() && matches!(last.progress.job(first_role), Job::Review | Job::Assist) {
            return false;
        }
        last.progress.awaits(first_role)
    }

    fn begin_goal(&mut self, start: Timestamp) {
        let progress = Progress::new(self.table);
        self.drafts.push(GoalDraft {
            progress,
            started: start,
            idle_since: start,
            account: Account::default(),
        });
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
        match last.progress.job(role) {
            // Tasks side by side are one change if one review covers them all. With no review, each
            // is a goal, unless it is another try at one that has failed.
            Job::Work if !self.table.is_judged(self.table.work_stage()) => {
                let is_retry = last.progress.has_failed() && last.is_idle_at(start);
                last.progress.has_work() && !is_retry
            }
            Job::Work | Job::Prepare => last.progress.is_accepted(),
            Job::Review | Job::Judge | Job::Assist => false,
        }
    }
}

/// Shares the main agent's run out among the goals of its prompt, of which there is at least one.
fn add_main_agent<'a>(prompt: &Prompt<'a>, drafts: &mut [GoalDraft<'a>]) {
    if let Some(last) = drafts.last_mut()
        && prompt.main_edited()
        && !last.progress.has_work()
    {
        last.progress.take(&Event::FilesChanged);
    }
    let parts = drafts.len();
    for (index, draft) in drafts.iter_mut().enumerate() {
        draft.account.add_part_of_main(prompt, index, parts);
    }
}

/// A goal that may still get runs.
struct GoalDraft<'a> {
    progress: Progress<'a>,
    started: Timestamp,
    /// When the last of its steps ended.
    idle_since: Timestamp,
    account: Account<'a>,
}

impl GoalDraft<'_> {
    fn is_idle_at(&self, time: Timestamp) -> bool {
        self.idle_since <= time
    }

    fn add_step(&mut self, role: &Destination, entry: &Entry<'_>) {
        self.progress.take_run(role, entry.outcome);
        self.idle_since = self.idle_since.max(entry.run.end);
    }
}
