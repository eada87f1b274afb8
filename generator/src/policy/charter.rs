//! Cuts a policy down to what it takes to follow a session's goals.

use std::num::NonZeroU32;

use xxhash_rust::xxh3::Xxh3;

use super::{Choice, Host, Policy, Team};
use crate::pack::{Grants, Promise};
use crate::routing::Charter;
use crate::routing::syntax::Hold;

impl Policy {
    /// With no host, it is for the roles that any host has.
    pub fn charter(&self, host: Option<&Host>) -> Charter {
        let team = host.map_or(&self.common, |host| &host.team);
        let renamed = team.roles.values().filter(|role| role.name != role.id);
        Charter {
            policy: team.hash(),
            profile: self.variant.profile.clone(),
            hold: host.map_or(self.hold, |host| host.hold),
            writers: self.limits.writers.and_then(NonZeroU32::new),
            has_handoff: !self.handoff.is_empty(),
            names: renamed.map(|role| (role.id.clone(), role.name.clone())).collect(),
            table: (*team.routing).clone(),
        }
    }
}

impl Host {
    /// Whether the guard follows the goals of this host's sessions.
    pub fn follows_goals(&self, policy: &Policy) -> bool {
        let has_rule = !self.team.routing.is_empty() || policy.limits.writers.is_some();
        has_rule && self.hold != Hold::Off && self.spec().guards.contains(&Promise::Routing)
    }
}

impl Team {
    /// Twelve hexadecimal digits that stand for the agents' models, efforts, limits and texts, and for the
    /// routing. They are the same on every machine.
    pub fn hash(&self) -> String {
        let mut hasher = Xxh3::new();
        let mut add = |text: &str| {
            hasher.update(text.as_bytes());
            hasher.update(b"\0");
        };
        let choice = |choice: &Choice| format!("{:?} {:?}", choice.model, choice.effort);
        add(self.routing.hash());
        add(&choice(&self.main.choice));
        add(&self.main.instructions);
        for text in self.sections.values() {
            add(text);
        }
        for role in self.roles.values() {
            for text in [&*role.id, &role.description, &role.prompt, &choice(&role.choice)] {
                add(text);
            }
            for limit in Grants::LIMITS.into_iter().filter(|&limit| role.grants.sets(limit)) {
                add(&role.grants.written(limit).to_string());
            }
            if !role.extra.is_empty() {
                add(&serde_json::to_string(&role.extra).unwrap_or_default());
            }
        }
        format!("{:012x}", hasher.digest() >> 16)
    }
}
