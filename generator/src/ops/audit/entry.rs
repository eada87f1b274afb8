//! A run from the logs, joined with what the policy says of its role.

use std::collections::{HashMap, HashSet};

use crate::base::text;
use crate::host::logs::{Agent, Run, Thread, Usage};
use crate::policy::{Host, Policy, Price, Role};
use crate::routing::MAIN;

pub struct Entry<'a> {
    pub thread: &'a Thread,
    pub run: &'a Run,
    /// `None` also where the policy does not target the thread's host.
    pub host: Option<&'a Host>,
    pub role: Option<&'a Role>,
    /// The role's id, or what the report calls an agent that has none.
    pub name: &'a str,
    pub outcome: Option<&'a str>,
    /// It started a child of its own.
    pub delegated: bool,
    policy: Option<&'a Policy>,
}

/// Every run, oldest first.
pub fn entries<'a>(threads: &'a [Thread], policy: Option<&'a Policy>) -> Vec<Entry<'a>> {
    let hosts = policy.iter().flat_map(|policy| policy.hosts.values());
    let roles: HashMap<_, _> = hosts
        .flat_map(|host| {
            host.team.roles.values().map(|role| ((host.name.as_str(), role.name.as_str()), role))
        })
        .collect();
    let delegating = delegating(threads);
    let mut entries = Vec::new();
    for thread in threads {
        let name = match &thread.agent {
            Agent::Main => MAIN,
            Agent::Named(name) if name == MAIN => "main (a child)",
            Agent::Named(name) | Agent::Unnamed(Some(name)) => name,
            Agent::Unnamed(None) => "(no role)",
            Agent::Other => "(other)",
        };
        let role = roles.get(&(thread.host, name)).copied().filter(|_| thread.agent != Agent::Main);
        entries.extend(thread.runs.iter().enumerate().map(|(index, run)| {
            Entry {
                thread,
                run,
                host: policy.and_then(|policy| policy.hosts.get(thread.host)),
                role,
                name: role.map_or(name, |role| &role.id),
                outcome: run
                    .status
                    .as_deref()
                    .filter(|_| thread.agent != Agent::Main)
                    .and_then(|word| outcome(word, role)),
                delegated: delegating.contains(&(thread.id.as_str(), index)),
                policy,
            }
        }));
    }
    entries.sort_by_key(|entry| (entry.run.start, !entry.is_main(), &entry.thread.id));
    entries
}

/// The runs of children that started a child, as the thread's id and the run's index.
fn delegating(threads: &[Thread]) -> HashSet<(&str, usize)> {
    let by_id: HashMap<_, _> =
        threads.iter().filter(|thread| !thread.runs.is_empty()).map(|thread| (&thread.id, thread)).collect();
    let started = threads.iter().filter(|child| child.agent != Agent::Other).filter_map(|child| {
        let (parent, start) = (by_id.get(child.parent.as_ref()?)?, child.runs.first()?.start);
        Some((parent.id.as_str(), parent.runs.iter().rposition(|run| run.start <= start).unwrap_or(0)))
    });
    started.collect()
}

/// The policy's spelling of an outcome. Any other word must look like one, so that no prose gets
/// into a report.
fn outcome<'a>(word: &'a str, role: Option<&'a Role>) -> Option<&'a str> {
    let listed = role.and_then(|role| Some(role.returns[text::position(word, &role.returns)?].as_str()));
    listed.or(word.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_').then_some(word))
}

/// Whether a model id from a log is what the policy's `model` stands for.
pub fn is_model(host: &Host, model: &str, logged: &str) -> bool {
    let sent = host.spec().sent_model(model);
    // `[1m]` asks for a larger context, and a date names a snapshot of the same model.
    let plain = |id: &'_ str| id.split('[').next().unwrap_or_default().to_owned();
    let is_date = |rest: &str| rest.starts_with("-20") && rest.len() > 8;
    let same = plain(logged).strip_prefix(&plain(sent)).is_some_and(|rest| rest.is_empty() || is_date(rest));
    // What an alias stands for moves with the host's version, but stays in its family.
    same || sent != model && logged.split(['-', '.']).any(|part| part == plain(model))
}

impl Entry<'_> {
    pub fn is_main(&self) -> bool {
        self.thread.agent == Agent::Main
    }

    pub fn cost(&self, usage: &Usage) -> Option<f64> {
        let (tokens, price) = (usage.tokens?, self.price(usage.model.as_deref()?)?);
        let parts = [
            (tokens.input.saturating_sub(tokens.cache_write), price.input),
            (tokens.cache_write, price.cache_write.unwrap_or(price.input)),
            (tokens.cached, price.cached.unwrap_or(price.input)),
            (tokens.output, price.output),
        ];
        Some(parts.iter().map(|&(tokens, price)| tokens as f64 * price).sum::<f64>() / 1e6)
    }

    /// The price of the tier that has this model, whichever tier the role should have run on.
    fn price(&self, logged: &str) -> Option<&Price> {
        let (policy, host) = (self.policy?, self.host?);
        let priced = policy.prices.iter().filter_map(|(tier, prices)| {
            let model = policy.tiers.get(tier)?.get(&host.name)?;
            Some((model, prices.get(&host.name)?)).filter(|_| is_model(host, model, logged))
        });
        priced.min_by_key(|(model, _)| host.spec().sent_model(model) != logged).map(|(_, price)| price)
    }
}
