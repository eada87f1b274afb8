//! A host that lacks some roles has a routing of its own: the policy's, less the rows for those roles.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::{Access, Host, Layers, Role, Team, syntax};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::text;
use crate::routing::{self, Part, Table, Writes};

/// One routing, and the hosts that have it.
struct Variant {
    routing: Arc<Table>,
    hosts: Vec<String>,
}

/// Every role, with the outcomes that it has on any host.
pub(super) fn all_parts(written: &syntax::Policy) -> IndexMap<String, Part> {
    let mut parts = IndexMap::new();
    for (id, role) in &written.roles {
        let mut returns = IndexSet::new();
        let mut judges = None;
        for variant in std::iter::once(role).chain(role.hosts.values()) {
            returns.extend(variant.returns.iter().flatten().cloned());
            if judges.is_none() {
                judges.clone_from(&variant.judges);
            }
        }
        let part = Part {
            returns: returns.into_iter().collect(),
            judges,
            writes: writes(role.access),
            on_demand: role.on_demand == Some(true),
        };
        parts.insert(id.clone(), part);
    }
    parts
}

fn writes(access: Option<Access>) -> Writes {
    match access {
        Some(Access::ReadOnly | Access::Run) => Writes::No,
        Some(Access::Inherit) | None => Writes::Maybe,
        Some(Access::Edit | Access::Write) => Writes::Yes,
    }
}

/// Makes a role of the common team a subagent if it is one on some host.
pub(super) fn share_natures(common: &mut Team, hosts: &IndexMap<String, Host>) {
    for host in hosts.values() {
        for (id, role) in &host.team.roles {
            let is_subagent_on = |other: &Host| other.team.roles.get(id).is_some_and(Role::is_subagent);
            if !role.is_subagent()
                && !hosts.values().any(is_subagent_on)
                && let Some(shared) = common.roles.get_mut(id)
            {
                shared.nature = role.nature;
            }
        }
    }
}

/// Refuses each row that gives work to an agent that a model cannot start.
pub(super) fn require_subagents(
    routing: &Table,
    hosts: &IndexMap<String, Host>,
    layers: &Layers,
    problems: &mut Diagnostics,
) {
    for_each_routed_role(routing, |id, path| {
        for host in hosts.values() {
            if let Some(role) = host.team.roles.get(id)
                && !role.is_subagent()
            {
                let message = format!(
                    "on {} `{id}` is {}, so no work can be routed to it",
                    host.spec().title,
                    role.nature
                );
                let help = format!(
                    "name another role, make it a subagent, or say `enabled: false` under its `hosts.{}`",
                    host.name
                );
                problems
                    .push(Diagnostic::error(Code::NotASubagent, message).at(layers.place(path)).help(help));
            }
        }
    });
}

/// Refuses each row that gives work to a role which is to wait until it is asked for.
pub(super) fn refuse_on_demand(routing: &Table, layers: &Layers, problems: &mut Diagnostics) {
    for_each_routed_role(routing, |id, path| {
        if routing.parts.get(id).is_some_and(|part| part.on_demand) {
            let said_at = layers.place(&["roles", id, "on_demand"]).position();
            let message = format!("`{id}` is on demand ({said_at}), so no work can be routed to it");
            let help = "name another role, or give this one `on_demand: false`";
            problems.push(Diagnostic::error(Code::BadValue, message).at(layers.place(path)).help(help));
        }
    });
}

/// Visits the role that each row gives work to, with the key path that names it.
fn for_each_routed_role(routing: &Table, mut visit: impl FnMut(&str, &[&str])) {
    for stage in &routing.stages {
        for row in &stage.rows {
            if let Some(id) = row.role.role() {
                visit(id, &["routing", "stages", &stage.name, &row.index.to_string(), "role"]);
            }
        }
    }
    for row in &routing.recovery {
        if let Some(id) = row.to.role() {
            visit(id, &["routing", "recovery", &row.index.to_string(), "to"]);
        }
    }
}

/// Gives each team its routing, and proves each distinct one once.
pub(super) fn route_teams(
    whole: &Table,
    common: &mut Team,
    hosts: &mut IndexMap<String, Host>,
    layers: &Layers,
    problems: &mut Diagnostics,
) {
    // An agent that is a subagent nowhere needs no row.
    let mut among_subagents = whole.clone();
    among_subagents.parts.retain(|id, _| common.roles.get(id).is_none_or(Role::is_subagent));
    let whole = &among_subagents;
    routing::prove_whole(whole, layers, problems);
    let mut variants = Vec::new();
    for host in hosts.values_mut() {
        route_team(&mut host.team, whole, &mut variants).hosts.push(host.name.clone());
    }
    route_team(common, whole, &mut variants);

    let hosts_differ = variants.len() > 1;
    for Variant { routing, hosts } in &variants {
        // The common team's routing then runs nowhere, and only serves text that several hosts share.
        if hosts_differ && hosts.is_empty() {
            continue;
        }
        let mut found = Diagnostics::default();
        routing::prove_team(routing, layers, &mut found);
        let disabled: Vec<_> = whole.parts.keys().filter(|role| !routing.parts.contains_key(*role)).collect();
        for problem in &mut found.0 {
            if hosts_differ {
                problem.message += &format!(", on {}", text::names(hosts));
            }
            if !disabled.is_empty() {
                problem.message += &format!(", with {} disabled", text::names(&disabled));
            }
        }
        problems.extend(found);
    }
}

/// Gives a team its routing, and returns the variant that it is proved with. A new one is added to `variants`.
fn route_team<'a>(team: &mut Team, whole: &Table, variants: &'a mut Vec<Variant>) -> &'a mut Variant {
    let mut parts = IndexMap::new();
    for (id, role) in &team.roles {
        if role.is_subagent() {
            let part = Part {
                returns: role.returns.clone(),
                judges: role.judges.clone(),
                writes: writes(role.grants.access),
                on_demand: role.on_demand,
            };
            parts.insert(id.clone(), part);
        }
    }
    let Some(index) = variants.iter().position(|variant| variant.routing.has_parts_like(&parts)) else {
        team.routing = Arc::new(whole.among(parts));
        return variants.push_mut(Variant { routing: team.routing.clone(), hosts: Vec::new() });
    };
    // A role may have another access on this host, which the guard has to know.
    let shared = &variants[index].routing;
    team.routing = if shared.parts == parts { shared.clone() } else { Arc::new(whole.among(parts)) };
    &mut variants[index]
}
