//! The limits that a role has only in another host's section.

use serde_json::{Map, Value};

use super::with_extra;
use crate::pack::{Grants, HostSpec, Pack, Promise};
use crate::policy::{Host, Policy, Role};

pub struct LimitElsewhere {
    /// The other host's key in a policy.
    pub host: String,
    pub title: String,
    pub limit: Promise,
    /// The value of the limit's key that would say it for every host.
    pub value: Value,
    /// Native keys say it, and no key of the policy does.
    pub is_in_extra: bool,
}

/// A role in another host's section.
struct Section<'a> {
    host: &'a str,
    spec: &'a HostSpec,
    servers: &'a [String],
    grants: &'a Grants,
    extra: &'a Map<String, Value>,
}

impl Policy {
    /// Those of which the policy says nothing for `host`.
    pub fn limits_elsewhere(&self, host: &Host, role: &Role) -> Vec<LimitElsewhere> {
        let mut limits = Vec::new();
        for other in self.hosts.values().filter(|other| other.name != host.name) {
            if let Some(there) = other.team.roles.get(&role.id) {
                let (grants, extra) = (&there.grants, &there.extra);
                let section = Section {
                    host: &other.name,
                    spec: other.spec(),
                    servers: &other.servers.names,
                    grants,
                    extra,
                };
                section.add_limits(role, &mut limits);
            }
        }
        for (name, extra) in self.dormant_extras.get(&role.id).into_iter().flatten() {
            if let Ok(pack) = Pack::builtin(name)
                && let Some(spec) = pack.spec()
            {
                Section { host: name, spec, servers: &host.servers.names, grants: &role.grants, extra }
                    .add_limits(role, &mut limits);
            }
        }
        limits.retain(|other| {
            let key = other.limit.key();
            // `delegate: true` in the role is all that a list in `extra` could once be imported as.
            if other.limit == Promise::DelegationList {
                return !role.overridden.contains(&key);
            }
            !self.origin(host, Some(role), key).key().is_written()
        });
        limits
    }
}

impl Section<'_> {
    fn add_limits(&self, role: &Role, limits: &mut Vec<LimitElsewhere>) {
        if self.extra.is_empty() && *self.grants == role.grants {
            return;
        }
        let keys = self.spec.keys_for(self.grants, self.servers);
        let without = self.spec.read_grants(&keys, self.servers).sure;
        let with = self.spec.read_grants(&with_extra(&keys, self.extra), self.servers).sure;
        let mut wanted = role.grants.clone();
        for limit in Grants::LIMITS {
            let is_in_extra = !with.is_kept_by(limit, &without);
            let there = if is_in_extra { &with } else { self.grants };
            if there.is_kept_by(limit, &wanted) {
                continue;
            }
            if limit == Promise::Access {
                // A narrow access brings a limit on MCP tools with it.
                wanted.access = there.access;
                wanted.mcp = wanted.mcp.take().or(wanted.default_mcp());
            }
            let (host, title) = (self.host.to_owned(), self.spec.title.clone());
            limits.push(LimitElsewhere { host, title, limit, value: there.written(limit), is_in_extra });
        }
    }
}
