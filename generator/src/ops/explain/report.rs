//! The JSON report of `rolecast explain`.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::trace::{self, TracedValue};
use super::{HostTeam, Selection};
use crate::base::source::Position;
use crate::policy::{Access, Choice, Role};
use crate::routing::MAIN;

/// What each agent resolves to on each host. Where no host is a target, the one host is `any`.
#[derive(Serialize, JsonSchema)]
pub struct ExplainReport<'a> {
    /// The main agent, by host.
    main: IndexMap<&'a str, ExplainedMain<'a>>,
    /// The roles by id, then by host. A role is not listed for a host where it is disabled.
    roles: IndexMap<&'a str, IndexMap<&'a str, ExplainedRole<'a>>>,
}

/// The main agent on one host.
#[derive(Serialize, JsonSchema)]
struct ExplainedMain<'a> {
    #[serde(flatten)]
    choice: ExplainedChoice<'a>,
    /// Whether the model and the effort are written to the host's settings, or only recommended.
    pin: bool,
    /// Where each value was set, unless it is a default. It is there only if `main` was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    set_by: Option<IndexMap<&'static str, Position>>,
}

/// A role on one host.
#[derive(Serialize, JsonSchema)]
struct ExplainedRole<'a> {
    #[serde(flatten)]
    choice: ExplainedChoice<'a>,
    /// What the host calls the role.
    name: &'a str,
    /// What the role may do. Null if that is inherited.
    access: Option<Access>,
    /// Whether the role may start children.
    delegate: bool,
    /// The outcomes that the role may end with.
    returns: &'a [String],
    /// The stage whose work the role judges, if there is one.
    judges: Option<&'a str>,
    /// The size of all that the child is told.
    bytes: usize,
    /// Where each value was set, unless it is a default. It is there only if this role was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    set_by: Option<IndexMap<&'static str, Position>>,
}

#[derive(Serialize, JsonSchema)]
struct ExplainedChoice<'a> {
    /// The model's id on this host. Null if it is inherited.
    model: Option<&'a str>,
    /// The effort that the host is given. Null if it is inherited.
    effort: Option<&'a str>,
    /// The tier that the model comes from. Null if the model is inherited.
    tier: Option<&'a str>,
}

pub fn report<'a>(selection: &Selection<'a>) -> ExplainReport<'a> {
    let teams = selection.teams();
    let mut report = ExplainReport { main: IndexMap::new(), roles: IndexMap::new() };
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

fn explain_main<'a>(selection: &Selection<'a>, host_team: HostTeam<'a>) -> ExplainedMain<'a> {
    let mut set_by = None;
    if selection.agent == Some(MAIN) {
        set_by = Some(positions(trace::main_values(selection.policy, host_team)));
    }
    let main = &host_team.team.main;
    ExplainedMain { choice: explain_choice(&main.choice), pin: main.pin, set_by }
}

fn explain_role<'a>(selection: &Selection<'a>, host_team: HostTeam<'a>, role: &'a Role) -> ExplainedRole<'a> {
    let mut set_by = None;
    if selection.agent == Some(&role.id) {
        set_by = Some(positions(trace::role_values(selection.policy, host_team, role)));
    }
    ExplainedRole {
        choice: explain_choice(&role.choice),
        name: &role.name,
        access: role.access,
        delegate: role.delegate,
        returns: &role.returns,
        judges: role.judges.as_deref(),
        bytes: role.prompt.len(),
        set_by,
    }
}

fn explain_choice(choice: &Choice) -> ExplainedChoice<'_> {
    ExplainedChoice {
        model: choice.model.as_deref(),
        effort: choice.effort.as_deref(),
        tier: choice.tier.as_deref(),
    }
}

fn positions(values: Vec<TracedValue>) -> IndexMap<&'static str, Position> {
    let mut positions = IndexMap::new();
    for value in values {
        if let Some(position) = value.set_by {
            positions.insert(value.field, position);
        }
    }
    positions
}
