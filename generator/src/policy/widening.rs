//! The ways in which one version of a role may do more than another on the same host.

use serde_json::{Map, Value};

use super::grants::with_extra;
use super::{Holder, Host, Role};
use crate::pack::{Grants, Nature, Promise, Reading};

/// A role, with the host of the policy that it was resolved in.
#[derive(Clone, Copy)]
pub struct RoleOnHost<'a> {
    pub host: &'a Host,
    pub role: &'a Role,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Widening {
    /// The host did not have the role.
    Host,
    /// One of [`Grants::LIMITS`] allows more. The values are as a policy would write them.
    Limit { limit: Promise, from: Value, to: Value },
    /// The limit is still there, and less holds the role to it.
    Enforcement { limit: Promise, from: Holder, to: Holder },
    /// This key of `extra` allows more, or may.
    Extra { key: String },
}

/// Every way in which `new` may do more than `old`, which is `None` if the host did not have the role.
pub fn widenings(old: Option<RoleOnHost<'_>>, new: RoleOnHost<'_>) -> Vec<Widening> {
    if new.role.nature == Nature::Disabled {
        return Vec::new();
    }
    let old = match old {
        Some(old) if old.role.nature != Nature::Disabled => old,
        _ => return vec![Widening::Host],
    };
    let mut found = Vec::new();
    let (old_keys, new_keys) = (old.keys(), new.keys());
    let has_extra = !old.role.extra.is_empty() || !new.role.extra.is_empty();
    if has_extra || old.role.grants != new.role.grants {
        let (before, after) = (old.reach(&old_keys), new.reach(&new_keys));
        for limit in Grants::LIMITS {
            for (before, after) in [(&before.possible, &after.possible), (&before.sure, &after.sure)] {
                if !before.is_kept_by(limit, after) {
                    let (from, to) = (old.written(limit, before), new.written(limit, after));
                    found.push(Widening::Limit { limit, from, to });
                    break;
                }
            }
        }
    }
    for &(limit, from) in &old.role.holding.holders {
        if let Some(to) = new.role.holding.holder(limit)
            && firmness(to) < firmness(from)
        {
            found.push(Widening::Enforcement { limit, from, to });
        }
    }
    if has_extra {
        for key in new.host.spec().keys_that_widen(&old_keys, &new_keys, &new.host.servers.names) {
            if old.role.extra.contains_key(&key) || new.role.extra.contains_key(&key) {
                found.push(Widening::Extra { key });
            }
        }
    }
    found
}

impl RoleOnHost<'_> {
    fn keys(self) -> Map<String, Value> {
        with_extra(&self.role.holding.keys, &self.role.extra)
    }

    /// What both the policy's limits and the keys of the role's file allow.
    fn reach(self, keys: &Map<String, Value>) -> Reading {
        let grants = &self.role.grants;
        let mut servers = self.host.servers.names.clone();
        servers.extend(grants.mcp.iter().flatten().map(|grant| grant.server.clone()));
        let Reading { sure, possible } = self.host.spec().read_grants(keys, &servers);
        Reading { sure: grants.narrowed_by(&sure), possible: grants.narrowed_by(&possible) }
    }

    /// The policy's own value for a limit, which the user will recognise, unless the role reaches less far.
    fn written(self, limit: Promise, reach: &Grants) -> Value {
        let grants = &self.role.grants;
        if reach.is_kept_by(limit, grants) { grants.written(limit) } else { reach.written(limit) }
    }
}

fn firmness(holder: Holder) -> u8 {
    match holder {
        Holder::Lost => 0,
        Holder::Stated => 1,
        Holder::Host | Holder::Guard => 2,
    }
}

impl Widening {
    /// The key of a policy that it is about: `only`, a limit's key, `enforce` or `extra`.
    pub fn key(&self) -> &'static str {
        match self {
            Widening::Host => "only",
            Widening::Limit { limit, .. } => limit.key(),
            Widening::Enforcement { .. } => "enforce",
            Widening::Extra { .. } => "extra",
        }
    }
}

/// A clause about the role. It has no value of `extra`, which may be a secret.
impl std::fmt::Display for Widening {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let plain = |value: &Value| value.to_string().replace('"', "").replace(',', ", ");
        match self {
            Widening::Host => f.write_str("the host did not have it"),
            Widening::Limit { limit, from, to } => {
                write!(f, "its `{}` goes from {} to {}", limit.key(), plain(from), plain(to))
            }
            Widening::Enforcement { limit, from, to } => {
                write!(f, "its `{}` was {from}, and is now {to}", limit.key())
            }
            Widening::Extra { key } => write!(f, "`{key}` in its `extra` may allow more"),
        }
    }
}
