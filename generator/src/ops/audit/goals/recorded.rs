//! Finds the runs that belong to each goal of the ledger, in one session.

use jiff::Timestamp;

use super::{Account, Prompt};
use crate::ops::audit::entry::Entry;
use crate::ops::audit::figures::Figures;
use crate::routing::Destination;
use crate::routing::ledger::{GoalRecord, StepRecord};

/// For each prompt, the indexes of the records that it has worked on, in order.
pub fn goals_of_each_prompt(records: &[&GoalRecord], prompts: &[Prompt<'_>]) -> Vec<Vec<usize>> {
    let mut coverage = vec![Vec::new(); prompts.len()];
    let prompt_at = |time: Timestamp| prompts.partition_point(|prompt| prompt.start <= time).checked_sub(1);
    for (goal, record) in records.iter().enumerate() {
        let mut own: Vec<usize> = record.steps.iter().filter_map(|step| prompt_at(step.started)).collect();
        let first = prompt_at(record.started);
        own.extend(first);
        // A prompt that only asks a question in mid-goal is no part of it.
        if let Some(last) = prompt_at(record.ended) {
            own.extend((first.unwrap_or(0)..=last).filter(|&index| prompts[index].main_edited()));
        }
        // "Now review it" opens a goal for what the main agent has changed after the prompt before.
        if let Some(first @ 1..) = first
            && record.result.workers.first() == Some(&Destination::Main)
            && record.facts.is_empty()
            && !prompts[first].main_edited()
            && is_lone_edit(&prompts[first - 1])
            && coverage[first - 1].is_empty()
        {
            own.push(first - 1);
        }
        own.sort_unstable();
        own.dedup();
        for prompt in own {
            coverage[prompt].push(goal);
        }
    }
    coverage
}

fn is_lone_edit(prompt: &Prompt<'_>) -> bool {
    prompt.main_edited() && prompt.children.iter().all(|child| child.role.is_none())
}

/// What each record's goal spent and did.
pub fn figures(records: &[&GoalRecord], prompts: &[Prompt<'_>], coverage: &[Vec<usize>]) -> Vec<Figures> {
    let mut accounts: Vec<Account<'_>> = records.iter().map(|_| Account::default()).collect();
    for (prompt, goals) in prompts.iter().zip(coverage) {
        for (index, &goal) in goals.iter().enumerate() {
            accounts[goal].add_part_of_main(prompt, index, goals.len());
        }
        for &child in prompt.children {
            if let Some(goal) = goal_of_child(child, goals, records) {
                accounts[goal].entries.push(child);
            }
        }
    }

    let mut all_figures = Vec::new();
    for (record, account) in records.iter().zip(&accounts) {
        let mut figures = account.figures();
        let has_no_log = figures.tokens.known.is_none();
        if has_no_log || record.steps.iter().any(|step| lacks_log(step, record, account)) {
            figures += Figures::spent_unknown();
        }
        all_figures.push(figures);
    }
    all_figures
}

/// Which of a prompt's goals a child's run is for. That is the one with a step of that child or of its
/// parent, or else the one that was open at the time. What comes before the first goal prepares that.
fn goal_of_child(entry: &Entry<'_>, goals: &[usize], records: &[&GoalRecord]) -> Option<usize> {
    let start = entry.run.start;
    let child = entry.thread.parent.as_ref().unwrap_or(&entry.thread.id);
    // With follow-ups, one child can have steps in several goals.
    let mut steps_of_child = Vec::new();
    for &goal in goals {
        for step in records[goal].steps.iter().filter(|step| step.child.as_ref() == Some(child)) {
            steps_of_child.push((step.started.duration_since(start).abs(), goal));
        }
    }
    if let Some(&(_, goal)) = steps_of_child.iter().min() {
        return Some(goal);
    }
    let open_goal = goals.iter().rfind(|&&goal| records[goal].started <= start);
    open_goal.or(goals.first()).copied()
}

/// Whether a step was a child's, and the goal has no run for it.
fn lacks_log(step: &StepRecord, record: &GoalRecord, account: &Account<'_>) -> bool {
    let Some(role) = step.agent.role() else { return false };
    if account.entries.iter().any(|entry| step.child.as_ref() == Some(&entry.thread.id)) {
        return false;
    }
    // A step that the main agent has reported names no child, so the role's runs are counted.
    let runs = account.entries.iter().filter(|entry| entry.name == role).count();
    runs < record.steps.iter().filter(|other| other.agent == step.agent).count()
}
