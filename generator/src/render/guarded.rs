//! Which of a policy's promises a host would not keep without the guard.

use crate::pack::{Grants, Promise};
use crate::policy::{History, Holder, Host, Overrides, Policy};

pub fn promises(policy: &Policy, host: &Host) -> Vec<Promise> {
    let mut guarded = Vec::new();
    if policy.detached {
        return guarded;
    }
    for limit in Grants::LIMITS {
        if host.team.roles.values().any(|role| role.holding.holder(limit) == Some(Holder::Guard)) {
            guarded.push(limit);
        }
    }
    for promise in Promise::OTHERS {
        if host.enforce && !host.spec().holds.contains(&promise) && is_made(promise, policy, host) {
            guarded.push(promise);
        }
    }
    if host.follows_goals(policy) {
        guarded.push(Promise::Routing);
    }
    guarded
}

fn is_made(promise: Promise, policy: &Policy, host: &Host) -> bool {
    let delegation = policy.delegation;
    let refuses_overrides = delegation.overrides == Overrides::Refuse;
    let mut roles = host.team.roles.values();
    match promise {
        Promise::Returns => roles.any(|role| !role.returns.is_empty()),
        Promise::RoleRequired => delegation.role_required,
        Promise::NoHistory => delegation.history == History::None,
        Promise::HistoryOnRequest => delegation.history == History::OnRequest,
        Promise::OwnChoice => {
            refuses_overrides && roles.any(|role| role.choice.model.is_some() || role.choice.effort.is_some())
        }
        Promise::InheritedChoice => {
            refuses_overrides && roles.any(|role| role.choice.model.is_none() || role.choice.effort.is_none())
        }
        limit => roles.any(|role| role.grants.sets(limit)),
    }
}
