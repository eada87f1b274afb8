//! A host that lacks some roles has a routing of its own: the policy's, less the rows for those roles.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::{Host, Layers, Team, syntax};
use crate::base::diagnostic::Diagnostics;
use crate::base::text;
use crate::routing::{self, Part, Routing};

/// One routing, and the hosts that have it.
struct Variant {
    routing: Arc<Routing>,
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
        parts.insert(id.clone(), Part { returns: returns.into_iter().collect(), judges });
    }
    parts
}

/// Gives each team its routing, and proves each distinct one once.
pub(super) fn route_teams(
    whole: &Routing,
    common: &mut Team,
    hosts: &mut IndexMap<String, Host>,
    layers: &Layers,
    problems: &mut Diagnostics,
) {
    routing::prove_whole(whole, layers, problems);
    let mut variants = Vec::new();
    for host in hosts.values_mut() {
        let variant = variant_for(&host.team, whole, &mut variants);
        variant.hosts.push(host.name.clone());
        host.team.routing = variant.routing.clone();
    }
    common.routing = variant_for(common, whole, &mut variants).routing.clone();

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

/// The variant for a team's roles, which is added to `variants` if it is new.
fn variant_for<'a>(team: &Team, whole: &Routing, variants: &'a mut Vec<Variant>) -> &'a mut Variant {
    let mut parts = IndexMap::new();
    for (id, role) in &team.roles {
        parts.insert(id.clone(), Part { returns: role.returns.clone(), judges: role.judges.clone() });
    }
    if let Some(index) = variants.iter().position(|variant| variant.routing.parts == parts) {
        return &mut variants[index];
    }
    variants.push_mut(Variant { routing: Arc::new(whole.among(parts)), hosts: Vec::new() })
}
