//! Which of a policy's promises a host would not keep without the guard.

use crate::pack::Promise;
use crate::policy::{Access, History, Host, Overrides, Policy};

pub(super) fn promises(policy: &Policy, host: &Host) -> Vec<Promise> {
    let mut guarded = Vec::new();
    for promise in Promise::ALL {
        if policy.enforce && !host.spec().holds.contains(&promise) && is_made(promise, policy, host) {
            guarded.push(promise);
        }
    }
    guarded
}

fn is_made(promise: Promise, policy: &Policy, host: &Host) -> bool {
    let delegation = policy.delegation;
    let refuses_overrides = delegation.overrides == Overrides::Refuse;
    let mut roles = host.team.roles.values();
    match promise {
        Promise::Access => roles.any(|role| matches!(role.access, Some(Access::ReadOnly | Access::Run))),
        Promise::NoDelegation => roles.any(|role| !role.delegate),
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
    }
}
