//! What behaves differently under one policy than under another.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::Policy;

/// What behaves differently.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Diff {
    /// Whether anything does.
    pub changed: bool,
    pub roles: Vec<RoleChange>,
}

/// One field of one role on one host.
#[derive(Debug, Serialize, JsonSchema)]
pub struct RoleChange {
    pub role: String,
    pub host: String,
    pub field: String,
    pub from: Value,
    pub to: Value,
}

/// Without an old policy, all of the new one is a change.
pub fn between(old: Option<&Policy>, new: &Policy) -> Diff {
    let mut roles = Vec::new();
    for host in new.rendered_hosts() {
        for (id, role) in &host.team.roles {
            let before = old.and_then(|old| old.hosts.get(&host.name)?.team.roles.get(id));
            let from = Value::from(before.and_then(|role| role.choice.model.clone()));
            let to = Value::from(role.choice.model.clone());
            if from != to {
                roles.push(RoleChange {
                    role: id.clone(),
                    host: host.name.clone(),
                    field: "model".into(),
                    from,
                    to,
                });
            }
        }
    }
    Diff { changed: !roles.is_empty(), roles }
}
