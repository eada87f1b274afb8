//! Finds the children that did not run as the policy says.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::built_in::RefusedAgents;
use super::entry::Entry;
use super::period::Time;
use super::profiles::Profiles;
use crate::base::source::Position;
use crate::host::logs::ThreadAgent;
use crate::pack::{Delegate, ToolUse};
use crate::policy::Policy;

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
    /// The place in the policy that they went against. A child with no role has none, and nor has a personal choice.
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
pub fn drift(
    entries: &[Entry<'_>],
    policy: &Policy,
    refused: &RefusedAgents,
    profiles: &Profiles,
) -> Vec<Drift> {
    let mut groups: BTreeMap<Group<'_>, Vec<&Entry<'_>>> = BTreeMap::new();
    for entry in entries {
        for deviation in deviations(entry, policy, refused, profiles) {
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
            at: broken_rule(policy, profiles, latest, deviation.kind),
        });
    }
    found
}

fn deviations<'a>(
    entry: &Entry<'a>,
    policy: &'a Policy,
    refused: &RefusedAgents,
    profiles: &'a Profiles,
) -> BTreeSet<Deviation<'a>> {
    let mut found = BTreeSet::new();
    let Some(host) = entry.host else { return found };
    let expected = profiles.expected(entry, host, policy);
    let Some(role) = entry.role else {
        let has_no_role = match &entry.thread.agent {
            ThreadAgent::Unnamed => true,
            ThreadAgent::Named(name) => host.spec().spawn.unnamed.contains(name) || refused.has(host, name),
            ThreadAgent::Main | ThreadAgent::Other | ThreadAgent::Host => false,
        };
        let runs_as_unnamed = !policy.delegation.role_required && expected.fits(entry, host);
        if has_no_role && !runs_as_unnamed {
            found.insert(Deviation { kind: DriftKind::NoRole, expected: None, actual: None });
        }
        return found;
    };

    for logged in expected.other_models(entry, host) {
        found.insert(Deviation { kind: DriftKind::Model, expected: expected.model, actual: Some(logged) });
    }
    for logged in expected.other_efforts(entry) {
        found.insert(Deviation { kind: DriftKind::Effort, expected: expected.effort, actual: Some(logged) });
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

/// Where the policy sets the field that a run went against.
fn broken_rule(plain: &Policy, profiles: &Profiles, entry: &Entry<'_>, kind: DriftKind) -> Option<Position> {
    let field = match kind {
        DriftKind::Model => "model",
        DriftKind::Effort => "effort",
        DriftKind::Wrote => "access",
        DriftKind::Delegated => "delegate",
        DriftKind::Mcp => "mcp",
        DriftKind::Web => "web",
        DriftKind::NoRole => return None,
    };
    let policy = match kind {
        DriftKind::Model | DriftKind::Effort => profiles.expected(entry, entry.host?, plain).policy?,
        _ => plain,
    };
    let host = &policy.hosts[&entry.host?.name];
    Some(policy.origin(host, host.team.roles.get(&entry.role?.id), field).position())
}
