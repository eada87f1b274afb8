//! A layer from git by itself, resolved for the hosts of the policy that extends it.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde_json::Value;

use crate::base::allow::Allow;
use crate::base::diagnostic::{Diagnostics, Result};
use crate::base::inputs::Inputs;
use crate::base::source::Origin;
use crate::format::yaml::{self, Budget};
use crate::policy::extends::Parsed;
use crate::policy::resolve::{Resolver, is_enabled_on};
use crate::policy::{Host, Layers, Policy, allow, grants, hosts, servers, syntax};

/// The keys that have a bearing on bounds. The layer may leave the others incomplete.
const KEYS: [&str; 8] = ["allow", "delegation", "enforce", "hosts", "limits", "mcp", "roles", "routing"];

pub(super) struct Baseline {
    pub layers: Layers,
    pub written: syntax::Policy,
    /// Each has all the layer's roles, so that a role which a project enables still has its limits.
    pub hosts: IndexMap<String, Host>,
    /// The roles that the layer keeps from a host, as `(role, host)`.
    pub disabled: HashSet<(String, String)>,
    pub allow: Allow,
    /// Of the layer and all that it extends.
    pub origins: Vec<Origin>,
}

impl Baseline {
    /// A layer need not be a whole policy, so what it lacks is not reported. Whatever it has, and the
    /// policy keeps, has been checked there.
    pub fn resolve(lineage: Vec<Parsed>, policy: &Policy, inputs: &dyn Inputs) -> Result<Baseline> {
        let (budget, ignored) = (Budget::default(), &mut Diagnostics::default());
        let origins = lineage.iter().map(|layer| layer.source.origin.clone()).collect();
        let (layers, mut tree) = Layers::of_lineage(lineage, inputs, &budget, ignored)?;
        if let Value::Object(keys) = &mut tree {
            keys.retain(|key, _| KEYS.iter().any(|wanted| key.eq_ignore_ascii_case(wanted)));
        }
        drop_removals(&mut tree);
        let mut written: syntax::Policy = yaml::shape(tree, &|path| layers.place(path))?;
        written.models.clone_from(&policy.tiers);
        let own_roles = written.roles.len();
        fill_gaps(&mut written);
        hosts::resolve_names(&mut written, &policy.packs, &layers, ignored);
        grants::names::respell(&mut written, &layers, ignored);
        let disabled = enable_all_roles(&mut written, policy);

        let mut resolver = Resolver::new(&written, &layers, inputs, &budget);
        let mut hosts = IndexMap::new();
        for (name, host) in &policy.hosts {
            // A role's native keys depend on the host's servers and on `enforce`. Those are compared by
            // themselves, and are not to show up again in each role.
            let mut team = resolver.team_of(&host.pack, &host.servers.names, host.enforce);
            team.roles.truncate(own_roles);
            let mut servers = servers::of_host(&written, &host.pack, &layers, ignored);
            servers.names.clone_from(&host.servers.names);
            let of_host = written.hosts.get(name);
            let host = Host {
                name: name.clone(),
                pack: host.pack.clone(),
                rendered: host.rendered,
                team,
                settings: of_host.map(|host| host.settings.clone()).unwrap_or_default(),
                efforts: host.efforts.clone(),
                servers,
                enforce: of_host.and_then(|host| host.enforce).or(written.enforce).unwrap_or(true),
                hold: written.routing.hold,
            };
            hosts.insert(name.clone(), host);
        }
        drop(resolver);
        let allow = allow::read(&written, &policy.packs, &layers, ignored);
        Ok(Baseline { layers, written, hosts, disabled, allow, origins })
    }

    pub fn origin(&self) -> &Origin {
        &self.layers.top().origin
    }

    /// Whether this is the layer, or one that it extends.
    pub fn has_layer(&self, origin: &Origin) -> bool {
        self.origins.contains(origin)
    }
}

/// A `null` that is left was meant for a layer below. Among a host's own keys it has a meaning, and stays.
fn drop_removals(value: &mut Value) {
    let Value::Object(map) = value else { return };
    map.retain(|_, value| !value.is_null());
    for (key, value) in map {
        if !["extra", "settings"].iter().any(|native| key.eq_ignore_ascii_case(native)) {
            drop_removals(value);
        }
    }
}

/// Makes sense of a layer that amends or names what it leaves to another to define.
fn fill_gaps(written: &mut syntax::Policy) {
    written
        .routing
        .invariants
        .retain(|_, invariant| !invariant.expect.is_empty() || !invariant.never.is_empty());
    let mut delegates = Vec::new();
    for role in written.roles.values_mut() {
        // This is the one limit that holds by default, and such a layer has not set it.
        if role.description.is_none() {
            role.delegate.get_or_insert(syntax::Delegate::Switch(true));
        }
        for variant in std::iter::once(&*role).chain(role.hosts.values()) {
            if let Some(syntax::Delegate::Roles(ids)) = &variant.delegate {
                delegates.extend(ids.iter().cloned());
            }
        }
    }
    let known: HashSet<_> = written.roles.keys().map(|id| id.to_lowercase()).collect();
    for id in delegates {
        if !known.contains(&id.to_lowercase()) {
            written.roles.insert(id, syntax::Role::default());
        }
    }
}

/// Returns the roles that were disabled, as `(role, host)`.
fn enable_all_roles(written: &mut syntax::Policy, policy: &Policy) -> HashSet<(String, String)> {
    let mut disabled = HashSet::new();
    for (id, role) in &mut written.roles {
        for host in policy.hosts.keys() {
            if !is_enabled_on(role, host) {
                disabled.insert((id.clone(), host.clone()));
            }
        }
        role.only = None;
        role.enabled = None;
        for overrides in role.hosts.values_mut() {
            overrides.enabled = None;
        }
    }
    disabled
}
