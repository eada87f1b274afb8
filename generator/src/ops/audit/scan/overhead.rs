//! Finds the tokens that a host has counted for a session, and that no agent's log shows. It spends
//! those for its own ends, as when it compacts a conversation.

use std::collections::HashMap;

use jiff::Timestamp;

use crate::host::logs::{AgentRun, ModelUsage, Thread, ThreadAgent, Tokens, Total};

type TokensByModel<'a> = HashMap<Option<&'a str>, Tokens>;

/// A thread for each session that has such tokens. Originals must come before their copies.
pub fn overhead(threads: &[Thread]) -> Vec<Thread> {
    let mut sessions: HashMap<(&str, &str), Vec<&Thread>> = HashMap::new();
    for thread in threads {
        sessions.entry((thread.driver, &thread.session)).or_default().push(thread);
    }
    let mut found = Vec::new();
    for session in sessions.values() {
        let Some(main) = session.iter().find(|thread| thread.is_main()) else { continue };
        let mut runs = beyond_the_logs(main, session);
        runs.extend(uncounted_compaction(main, session));
        if !runs.is_empty() {
            found.push(Thread {
                driver: main.driver,
                file: main.file.clone(),
                id: main.id.clone(),
                session: main.session.clone(),
                agent: ThreadAgent::Host,
                runs,
                ..Thread::default()
            });
        }
    }
    found
}

/// A run for each total that has grown by more than the session's logs explain.
fn beyond_the_logs<'a>(main: &'a Thread, session: &[&'a Thread]) -> Vec<AgentRun> {
    let mut runs = Vec::new();
    if main.totals.is_empty() {
        return runs;
    }
    let mut logged: Vec<&AgentRun> = session.iter().flat_map(|thread| &thread.runs).collect();
    logged.sort_by_key(|run| run.start);
    let mut logged = logged.into_iter().peekable();

    let mut explained = TokensByModel::new();
    for (index, total) in main.totals.iter().enumerate() {
        // A total has no time of its own, so it may hold any run that began before the next prompt.
        let next_prompt = main.runs.iter().map(|run| run.start).find(|&start| start > total.after);
        while let Some(run) = logged.next_if(|run| next_prompt.is_none_or(|next| run.start < next)) {
            for usage in &run.usage {
                *explained.entry(usage.model.as_deref()).or_default() += usage.tokens.unwrap_or_default();
            }
        }
        let usage = take_excess(total, &mut explained);
        let is_inherited = index == 0 && main.inherits_total;
        if !usage.is_empty() && !is_inherited {
            runs.push(run_at(total.after, usage));
        }
    }
    runs
}

/// What a total has beyond the tokens that are explained. Those then have it too.
fn take_excess<'a>(total: &'a Total, explained: &mut TokensByModel<'a>) -> Vec<ModelUsage> {
    // The total may call a model by another name than a log does. So the excess of all models together
    // is the most that any can have.
    let all: Tokens = total.by_model.iter().map(|(_, tokens)| *tokens).sum();
    let mut left = all.beyond(explained.values().copied().sum());
    let mut usage = Vec::new();
    for (model, tokens) in &total.by_model {
        let of_model = explained.entry(Some(model)).or_default();
        let excess = tokens.beyond(*of_model).at_most(left);
        if excess.total() > 0 {
            left = left.beyond(excess);
            *of_model += excess;
            usage.push(ModelUsage {
                model: Some(model.clone()),
                tokens: Some(excess),
                ..ModelUsage::default()
            });
        }
    }
    usage
}

/// A run of unknown cost, if there was a compaction that no total tells the cost of.
fn uncounted_compaction(main: &Thread, session: &[&Thread]) -> Option<AgentRun> {
    let compacted = session.iter().filter_map(|thread| thread.compacted).max()?;
    let is_counted = match main.totals.iter().position(|total| total.after >= compacted) {
        Some(0) => !main.inherits_total,
        Some(_) => true,
        None => false,
    };
    if is_counted { None } else { Some(run_at(compacted, vec![ModelUsage::default()])) }
}

fn run_at(time: Timestamp, usage: Vec<ModelUsage>) -> AgentRun {
    AgentRun { start: time, end: time, usage, ..AgentRun::default() }
}
