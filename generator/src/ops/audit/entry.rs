//! Joins each run from the logs with what the policy says of its host and its role.

use std::collections::HashMap;

use super::hosts::{drivers_with_logs, policy_host};
use crate::base::text;
use crate::host::logs::{AgentRun, ModelUsage, Thread, ThreadAgent};
use crate::policy::{Host, Policy, Price, Role};
use crate::routing::MAIN;

/// One run, as the policy sees it.
pub struct Entry<'a> {
    pub thread: &'a Thread,
    pub run: &'a AgentRun,
    /// This is `None` if there is no policy, or if it does not target the host that wrote the log.
    pub host: Option<&'a Host>,
    /// This is `None` for the main agent, and for a child that has no role of the policy.
    pub role: Option<&'a Role>,
    /// The role's id, or what the report calls an agent that has none.
    pub name: &'a str,
    /// The outcome that a child reported.
    pub outcome: Option<&'a str>,
    /// For the run of a child, the names of the agents that it started in turn.
    pub children: Vec<&'a str>,
    policy: Option<&'a Policy>,
}

/// A host of the policy, with its roles by the names that its logs have for them.
struct LoggedHost<'a> {
    host: &'a Host,
    roles: HashMap<&'a str, &'a Role>,
}

/// Every run, oldest first. A main agent's run comes before a child's that starts at the same time.
pub fn entries<'a>(threads: &'a [Thread], policy: Option<&'a Policy>) -> Vec<Entry<'a>> {
    let hosts = policy.map(hosts_by_driver).unwrap_or_default();
    let mut children = children_of_children(threads);
    let mut entries = Vec::new();
    for thread in threads {
        let logged_host = hosts.get(thread.driver);
        let mut name = agent_name(&thread.agent);
        let mut role = None;
        if !thread.is_main()
            && let Some(logged_host) = logged_host
            && let Some(&found) = logged_host.roles.get(name)
        {
            name = &found.id;
            role = Some(found);
        }
        for (index, run) in thread.runs.iter().enumerate() {
            entries.push(Entry {
                thread,
                run,
                host: logged_host.map(|logged_host| logged_host.host),
                role,
                name,
                outcome: if thread.is_main() { None } else { outcome(run, role) },
                children: children.remove(&(thread.id.as_str(), index)).unwrap_or_default(),
                policy,
            });
        }
    }
    entries.sort_by_key(|entry| (entry.run.start, !entry.is_main(), &entry.thread.id));
    entries
}

fn hosts_by_driver(policy: &Policy) -> HashMap<&'static str, LoggedHost<'_>> {
    let mut hosts = HashMap::new();
    for driver in drivers_with_logs() {
        if let Some(host) = policy_host(policy, driver) {
            let roles = host.team.roles.values().map(|role| (role.name.as_str(), role)).collect();
            hosts.insert(driver.name, LoggedHost { host, roles });
        }
    }
    hosts
}

fn agent_name(agent: &ThreadAgent) -> &str {
    match agent {
        ThreadAgent::Main => MAIN,
        // A host lets a child have this name, and its figures must not join the main agent's.
        ThreadAgent::Named(name) if name == MAIN => "main (a child)",
        ThreadAgent::Named(name) => name,
        ThreadAgent::Unnamed => "(no role)",
        ThreadAgent::Other => "(other)",
        ThreadAgent::Host => "(host)",
    }
}

/// The agents that children started, by the id of the starter's thread and the index of its run there.
fn children_of_children(threads: &[Thread]) -> HashMap<(&str, usize), Vec<&str>> {
    let mut by_id = HashMap::new();
    for thread in threads {
        // A copy of a log has the same id as its original, but no runs.
        if !thread.runs.is_empty() && thread.agent != ThreadAgent::Host {
            by_id.insert(&thread.id, thread);
        }
    }
    let mut children: HashMap<_, Vec<_>> = HashMap::new();
    for child in threads {
        if child.agent != ThreadAgent::Other
            && let Some(parent_id) = &child.parent
            && let Some(parent) = by_id.get(parent_id)
            && let Some(first_run) = child.runs.first()
        {
            let run_under_way = parent.runs.iter().rposition(|run| run.start <= first_run.start);
            let run = (parent.id.as_str(), run_under_way.unwrap_or(0));
            children.entry(run).or_default().push(agent_name(&child.agent));
        }
    }
    children
}

/// The outcome of a run, as the policy spells it. A word that the role does not list counts only if it
/// looks like an outcome, so that no prose gets into a report.
fn outcome<'a>(run: &'a AgentRun, role: Option<&'a Role>) -> Option<&'a str> {
    let word = run.status.as_deref()?;
    if let Some(role) = role
        && let Some(index) = text::position(word, &role.returns)
    {
        return Some(&role.returns[index]);
    }
    if word.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_') {
        return Some(word);
    }
    None
}

/// Whether the model id `logged` is what the policy's `model` stands for on a host.
pub fn is_model(host: &Host, model: &str, logged: &str) -> bool {
    let sent = host.spec().sent_model(model);
    if let Some(rest) = without_context_size(logged).strip_prefix(without_context_size(sent)) {
        // A date at the end names a snapshot of the same model.
        let is_date = rest.starts_with("-20") && rest.len() >= "-20270131".len();
        if rest.is_empty() || is_date {
            return true;
        }
    }
    // What an alias stands for moves with the host's version, but it stays in the family of that name.
    let is_alias = sent != model;
    is_alias && logged.split(['-', '.']).any(|part| part == without_context_size(model))
}

/// An ending such as `[1m]` asks the same model for a larger context.
fn without_context_size(model: &str) -> &str {
    match model.split_once('[') {
        Some((plain, _)) => plain,
        None => model,
    }
}

impl<'a> Entry<'a> {
    pub fn is_main(&self) -> bool {
        self.thread.is_main()
    }

    /// Whether it is no agent's run, but only tokens that the host has spent for its own ends.
    pub fn is_overhead(&self) -> bool {
        self.thread.agent == ThreadAgent::Host
    }

    /// The host's name in the policy, or its built-in name if the policy does not target it.
    pub fn host_name(&self) -> &'a str {
        match self.host {
            Some(host) => &host.name,
            None => self.thread.driver,
        }
    }

    /// What a part of the run cost, if its tokens, its model and that model's price are all known.
    pub fn cost(&self, usage: &ModelUsage) -> Option<f64> {
        let tokens = usage.tokens?;
        let price = self.price(usage.model.as_deref()?)?;
        let plain_input = tokens.input.saturating_sub(tokens.cache_write);
        let millionths = plain_input as f64 * price.input
            + tokens.cache_write as f64 * price.cache_write.unwrap_or(price.input)
            + tokens.cached as f64 * price.cached.unwrap_or(price.input)
            + tokens.output as f64 * price.output;
        Some(millionths / 1e6)
    }

    /// The price of the tier that has this model, whichever tier the role should have run on. A tier
    /// with exactly this id comes before one with another snapshot or an alias of it.
    fn price(&self, logged: &str) -> Option<&'a Price> {
        let policy = self.policy?;
        let host = self.host?;
        let mut near_match = None;
        for (tier, prices) in &policy.prices {
            if let Some(price) = prices.get(&host.name)
                && let Some(models) = policy.tiers.get(tier)
                && let Some(model) = models.get(&host.name)
                && is_model(host, model, logged)
            {
                if host.spec().sent_model(model) == logged {
                    return Some(price);
                }
                near_match.get_or_insert(price);
            }
        }
        near_match
    }
}
