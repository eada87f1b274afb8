//! The limits that only the guard holds.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use crate::pack::{Grants, Promise};
use crate::policy::{Holder, Host, Policy};
use crate::render::guarded;

/// A promise of the policy that one host no longer keeps.
#[derive(Serialize, JsonSchema)]
pub struct Lapse {
    pub host: String,
    pub promise: Promise,
    /// The roles concerned. It is empty for a promise about all of them.
    pub roles: Vec<String>,
    /// `stated` if the agents' texts ask for it, and else `lost`.
    pub now: Holder,
    #[serde(skip)]
    pub host_title: String,
}

pub fn find(attached: &Policy, detached: &Policy) -> Vec<Lapse> {
    let mut lapses = Vec::new();
    for host in attached.rendered_hosts() {
        for promise in guarded::promises(attached, host) {
            for (now, roles) in roles_by_holder(promise, host, &detached.hosts[&host.name]) {
                let host_title = host.spec().title.clone();
                lapses.push(Lapse { host: host.name.clone(), promise, roles, now, host_title });
            }
        }
    }
    lapses
}

fn roles_by_holder(promise: Promise, attached: &Host, detached: &Host) -> IndexMap<Holder, Vec<String>> {
    if !Grants::LIMITS.contains(&promise) {
        return IndexMap::from([(Holder::Stated, Vec::new())]);
    }
    let mut by_holder: IndexMap<_, Vec<_>> = IndexMap::new();
    for (id, role) in &attached.team.roles {
        if role.holding.holder(promise) == Some(Holder::Guard) {
            let now = detached.team.roles[id].holding.holder(promise).unwrap_or(Holder::Lost);
            by_holder.entry(now).or_default().push(id.clone());
        }
    }
    by_holder
}
