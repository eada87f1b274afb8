//! Finds the children that did not run as the policy says.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::built_in::RefusedAgents;
use super::entry::{Entry, is_model};
use super::period::Time;
use super::variants::{Expected, Variants};
use crate::base::source::Position;
use crate::host::logs::ThreadAgent;
use crate::pack::{Delegate, ToolUse};
use crate::policy::{Host, Policy};

/// The runs of one role that strayed from the policy in one way.
#[derive(Serialize, JsonSchema)]
pub struct Drift {
    /// The way in which they strayed.
    pub kind: DriftKind,
    /// The role's id, or what the report calls a child that has none.
    pub role: String,
    /// The host's name in the policy.
    pub host: String,
    /// The model, effort or access that the policy gives.
    pub expected: Option<String>,
    /// The model, effort, tool or child that the logs show.
    pub actual: Option<String>,
    /// How many runs strayed in this way.
    pub runs: usize,
    /// When the latest of them began.
    pub last: Time,
    /// The path of the latest one's log.
    pub log: String,
    /// The place in the policy that they went against. A child with no role has none.
    pub at: Option<Position>,
}

/// A way in which a child can stray from the policy.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DriftKind {
    /// It ran on another model than its role's.
    Model,
    /// It ran at another effort than its role's.
    Effort,
    /// It was started without a role and did not run as `delegation.unnamed` says, or as one of the host's
    /// own agents where the policy requires a role.
    NoRole,
    /// It edited a file, though its role may not.
    Wrote,
    /// It started a child, though its role may start none, or not that one.
    Delegated,
    /// It called an MCP tool that its role is not granted.
    Mcp,
    /// It searched or fetched from the web, though its role has `web: false`.
    Web,
}

/// How one run strayed.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Deviation<'a> {
    kind: DriftKind,
    expected: Option<&'a str>,
    actual: Option<&'a str>,
}

/// What the runs of one [`Drift`] have in common. The report is sorted by these fields.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Group<'a> {
    role: &'a str,
    host: &'a str,
    deviation: Deviation<'a>,
}

/// `entries` must be oldest first.
pub fn drift(entries: &[Entry<'_>], policy: &Policy, refused: &RefusedAgents, variants: &Variants) -> Vec<Drift> {
    let mut groups: BTreeMap<Group<'_>, Vec<&Entry<'_>>> = BTreeMap::new();
    for entry in entries {
        for deviation in deviations(entry, policy, refused, variants) {
            let group = Group { role: entry.name, host: entry.host_name(), deviation };
            groups.entry(group).or_default().push(entry);
        }
    }

    let mut found = Vec::new();
    for (Group { role, host, deviation }, runs) in groups {
        let Some(latest) = runs.last() else { continue };
        found.push(Drift {
            kind: deviation.kind,
            role: role.to_owned(),
            host: host.to_owned(),
            expected: deviation.expected.map(str::to_owned),
            actual: deviation.actual.map(str::to_owned),
            runs: runs.len(),
            last: Time(latest.run.start),
            log: latest.thread.file.display().to_string(),
            at: broken_rule(variants.policies(latest, policy)[0], latest, deviation.kind),
        });
    }
    found
}

fn deviations<'a>(entry: &Entry<'a>, policy: &'a Policy, refused: &RefusedAgents, variants: &'a Variants) -> BTreeSet<Deviation<'a>> {
    let mut found = BTreeSet::new();
    let Some(host) = entry.host else { return found };
    let Some(role) = entry.role else {
        let has_no_role = match &entry.thread.agent {
            ThreadAgent::Unnamed => true,
            ThreadAgent::Named(name) => host.spec().spawn.unnamed.contains(name) || refused.has(host, name),
            ThreadAgent::Main | ThreadAgent::Other | ThreadAgent::Host => false,
        };
        if has_no_role && !runs_as_unnamed(entry, host, policy, variants) {
            found.insert(Deviation { kind: DriftKind::NoRole, expected: None, actual: None });
        }
        return found;
    };

    let expected = variants.expected(entry, host, policy);
    if !expected.iter().any(|&choice| other_choices(entry, host, choice).is_empty()) {
        found.extend(other_choices(entry, host, expected[0]));
    }
    let grants = &role.grants;
    if let Some(access) = grants.access
        && !grants.may_edit()
        && !entry.run.edits.is_empty()
    {
        found.insert(Deviation { kind: DriftKind::Wrote, expected: Some(access.as_str()), actual: None });
    }
    for &child in &entry.children {
        let actual = match &grants.delegate {
            Delegate::No => None,
            Delegate::Only(names) if !names.iter().any(|name| name == child) => Some(child),
            Delegate::Only(_) | Delegate::Any => continue,
        };
        found.insert(Deviation { kind: DriftKind::Delegated, expected: None, actual });
    }
    for tool in &entry.run.outside_tools {
        let tool_use = host.spec().tools.use_of(tool, &host.servers.names);
        let kind = match tool_use {
            _ if grants.allows(&tool_use) => continue,
            ToolUse::Mcp(_) => DriftKind::Mcp,
            ToolUse::Web => DriftKind::Web,
            _ => continue,
        };
        found.insert(Deviation { kind, expected: None, actual: Some(tool) });
    }
    found
}

/// Whether the policy provides for a child with no role, and this one ran on what it says.
fn runs_as_unnamed(entry: &Entry<'_>, host: &Host, policy: &Policy, variants: &Variants) -> bool {
    let fits = |unnamed: Expected<'_>| {
        (unnamed.model.is_some() || unnamed.effort.is_some()) && other_choices(entry, host, unnamed).is_empty()
    };
    !policy.delegation.role_required && variants.expected(entry, host, policy).into_iter().any(fits)
}

/// The models and efforts of a run that are not those of `choice`.
fn other_choices<'a>(entry: &Entry<'a>, host: &Host, choice: Expected<'a>) -> Vec<Deviation<'a>> {
    let mut found = Vec::new();
    for usage in entry.run.usage.iter().filter(|usage| !usage.is_consulted) {
        if let (Some(model), Some(logged)) = (choice.model, &usage.model)
            && !is_model(host, model, logged)
        {
            found.push(Deviation { kind: DriftKind::Model, expected: Some(model), actual: Some(logged) });
        }
        if let (Some(effort), Some(logged)) = (choice.effort, &usage.effort)
            && effort != logged
        {
            found.push(Deviation { kind: DriftKind::Effort, expected: Some(effort), actual: Some(logged) });
        }
    }
    found
}

/// Where the policy sets the field that a run went against.
fn broken_rule(policy: &Policy, entry: &Entry<'_>, kind: DriftKind) -> Option<Position> {
    let field = match kind {
        DriftKind::Model => "model",
        DriftKind::Effort => "effort",
        DriftKind::Wrote => "access",
        DriftKind::Delegated => "delegate",
        DriftKind::Mcp => "mcp",
        DriftKind::Web => "web",
        DriftKind::NoRole => return None,
    };
    let host = &policy.hosts[&entry.host?.name];
    Some(policy.origin(host, host.team.roles.get(&entry.role?.id), field).position())
}
