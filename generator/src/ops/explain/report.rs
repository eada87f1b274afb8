//! The JSON report of `rolecast explain`.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::trace::{self, SetBy, TracedValue};
use super::{Engine, HostTeam, Prompts, Selection, prompts};
use crate::base::source::Position;
use crate::pack::{McpGrant, Nature};
use crate::policy::{Access, Choice, Holder, Role};
use crate::routing::MAIN;

/// What each agent resolves to on each host. Where no host is a target, the one host is `any`.
#[derive(Serialize, JsonSchema)]
pub struct ExplainReport<'a> {
    /// The main agent, by host.
    main: IndexMap<&'a str, ExplainedMain>,
    /// The roles by id, then by host. A role is not listed for a host where it is disabled.
    roles: IndexMap<&'a str, IndexMap<&'a str, ExplainedRole<'a>>>,
    #[serde(flatten)]
    prompts: Prompts<'a>,
}

/// The main agent on one host.
#[derive(Serialize, JsonSchema)]
struct ExplainedMain {
    #[serde(flatten)]
    choice: ExplainedChoice,
    /// Whether the model and the effort are written to the host's settings, or only recommended.
    pin: bool,
    /// Where each value was set, unless it is a default. It is there only if `main` was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    set_by: Option<IndexMap<&'static str, Position>>,
    /// Where each part of a value is written, for the values of `set_by` that were added to.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    parts: IndexMap<&'static str, Vec<Position>>,
}

/// A role on one host.
#[derive(Serialize, JsonSchema)]
struct ExplainedRole<'a> {
    #[serde(flatten)]
    choice: ExplainedChoice,
    /// What the host calls the role.
    name: &'a str,
    /// Who can start it. Only a `subagent` is given work.
    nature: Nature,
    /// What the role may do. Null if that is inherited.
    access: Option<Access>,
    /// Whether it may use the web. Null if the host decides.
    web: Option<bool>,
    /// The MCP tools that it may call, each as `SERVER` or `SERVER/TOOL`. Null for its parent's.
    #[schemars(with = "Option<Vec<String>>")]
    mcp: Option<&'a [McpGrant]>,
    /// Its skills. Null if the host decides.
    skills: Option<&'a [String]>,
    /// The most turns that it may take. Null if the host decides.
    turns: Option<u32>,
    /// Whether the role may start children.
    delegate: bool,
    /// The only roles that it may start, by the names that the host knows. Null if there is no such list.
    delegates_to: Option<&'a [String]>,
    /// What holds each limit that it has, by the limit's key.
    limits: IndexMap<&'static str, Holder>,
    /// The outcomes that the role may end with.
    returns: &'a [String],
    /// The stage whose work the role judges, if there is one.
    judges: Option<&'a str>,
    /// The size of all that the child is told.
    bytes: usize,
    /// Where each value was set, unless it is a default. It is there only if this role was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    set_by: Option<IndexMap<&'static str, Position>>,
    /// Where each part of a value is written, for the values of `set_by` that were added to.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    parts: IndexMap<&'static str, Vec<Position>>,
}

#[derive(Serialize, JsonSchema)]
struct ExplainedChoice {
    /// The model's id on this host, which for a role that names none may come from the host's settings.
    /// Null if it is inherited.
    model: Option<String>,
    /// The effort that the host is given, likewise. Null if it is inherited.
    effort: Option<String>,
    /// The tier that the model comes from. Null if it comes from none.
    tier: Option<String>,
}

pub fn report<'a>(selection: &Selection<'a>) -> ExplainReport<'a> {
    let teams = selection.teams();
    let mut report =
        ExplainReport { main: IndexMap::new(), roles: IndexMap::new(), prompts: prompts(selection) };
    for &host_team in &teams {
        report.main.insert(host_team.name(), explain_main(selection, host_team));
    }
    for id in selection.role_ids() {
        if selection.agent.is_some_and(|selected| selected != id) {
            continue;
        }
        for &host_team in &teams {
            if let Some(role) = host_team.team.roles.get(id) {
                let by_host = report.roles.entry(id).or_default();
                by_host.insert(host_team.name(), explain_role(selection, host_team, role));
            }
        }
    }
    report
}

fn explain_main(selection: &Selection<'_>, host_team: HostTeam<'_, '_>) -> ExplainedMain {
    let mut set_by = None;
    let mut parts = IndexMap::new();
    if selection.agent == Some(MAIN) {
        let values = trace::main_values(selection.policy, host_team);
        parts = positions_of_parts(&values);
        set_by = Some(positions(values));
    }
    let main = &host_team.team.main;
    ExplainedMain { choice: explain_choice(&main.choice), pin: main.pin, set_by, parts }
}

fn explain_role<'a>(
    selection: &Selection<'a>,
    host_team: HostTeam<'_, 'a>,
    role: &'a Role,
) -> ExplainedRole<'a> {
    let mut set_by = None;
    let mut parts = IndexMap::new();
    if selection.agent == Some(&role.id) {
        let values = trace::role_values(selection.policy, host_team, role);
        parts = positions_of_parts(&values);
        set_by = Some(positions(values));
    }
    let engine = Engine::new(host_team, role);
    ExplainedRole {
        choice: ExplainedChoice {
            model: engine.model().map(str::to_owned),
            effort: engine.effort().map(str::to_owned),
            tier: engine.tier().map(str::to_owned),
        },
        name: &role.name,
        nature: role.nature,
        access: role.grants.access,
        web: role.grants.web,
        mcp: role.grants.mcp.as_deref(),
        skills: role.grants.skills.as_deref(),
        turns: role.grants.turns,
        delegate: role.grants.may_delegate(),
        delegates_to: role.grants.delegate.names(),
        limits: role.holding.holders.iter().map(|&(limit, holder)| (limit.key(), holder)).collect(),
        returns: &role.returns,
        judges: role.judges.as_deref(),
        bytes: role.prompt.len(),
        set_by,
        parts,
    }
}

fn explain_choice(choice: &Choice) -> ExplainedChoice {
    ExplainedChoice { model: choice.model.clone(), effort: choice.effort.clone(), tier: choice.tier.clone() }
}

fn positions(values: Vec<TracedValue>) -> IndexMap<&'static str, Position> {
    let mut positions = IndexMap::new();
    for value in values {
        if let SetBy::Policy(position) = value.set_by {
            positions.insert(value.field, position);
        }
    }
    positions
}

fn positions_of_parts(values: &[TracedValue]) -> IndexMap<&'static str, Vec<Position>> {
    let joined = values.iter().filter(|value| !value.parts.is_empty());
    joined.map(|value| (value.field, value.parts.clone())).collect()
}
