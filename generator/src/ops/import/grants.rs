//! Says in a policy's words what the agents of one role may use.
//!
//! The role gets the least that any of them surely has, so that a host which is added later widens
//! nothing. Each host's section then gives back what its own agent had.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::agent::NativeAgent;
use super::roles::JoinedRole;
use crate::base::inputs::Inputs;
use crate::pack::{Delegate, Grants, McpGrant, Promise};
use crate::policy::{Policy, finds_skill, servers};

/// One for each key of a role that grants something.
pub const KEYS: [Promise; 6] =
    [Promise::Access, Promise::Web, Promise::Mcp, Promise::Skills, Promise::Turns, Promise::NoDelegation];

/// What the new policy can name. A grant of anything else stays in `extra`.
pub struct Nameable<'a> {
    servers: &'a [String],
    skill_folders: Vec<String>,
    /// A host and its name for an agent, to the role's id.
    role_ids: HashMap<(&'a str, &'a str), &'a str>,
    inputs: &'a dyn Inputs,
}

impl<'a> Nameable<'a> {
    pub fn new(roles: &'a [JoinedRole<'a>], servers: &'a [String], inputs: &'a dyn Inputs) -> Nameable<'a> {
        let mut nameable = Nameable { servers, skill_folders: Vec::new(), role_ids: HashMap::new(), inputs };
        for role in roles {
            for agent in &role.agents {
                nameable.role_ids.insert((agent.host.name(), &agent.name), &role.id);
                for folder in &agent.host.spec.skills.project {
                    if !nameable.skill_folders.contains(folder) {
                        nameable.skill_folders.push(folder.clone());
                    }
                }
            }
        }
        nameable
    }

    pub fn add_roles_of(&mut self, policy: &'a Policy) {
        for host in policy.rendered_hosts() {
            for role in host.team.roles.values() {
                self.role_ids.entry((&host.name, &role.name)).or_insert(&role.id);
            }
        }
    }

    /// The grants for the role itself.
    pub fn least(&self, role: &JoinedRole<'_>) -> Grants {
        let each = role.agents.iter().map(|agent| self.surest(agent));
        each.reduce(|least, other| least.narrowed_by(&other)).unwrap_or_default()
    }

    /// What the agent has beyond doubt.
    pub fn surest(&self, agent: &NativeAgent<'_>) -> Grants {
        self.without_unnameable(agent, &agent.translation.grants.sure)
    }

    /// Grants that cover all that the agent may have. `names_mcp` says whether its role has an `mcp`.
    pub fn widest(&self, agent: &NativeAgent<'_>, names_mcp: bool) -> Grants {
        let possible = &agent.translation.grants.possible;
        let mut grants = self.without_unnameable(agent, possible);
        let lost = |limit| !grants.is_kept_by(limit, possible);
        let (lost_mcp, lost_skills) = (lost(Promise::Mcp), lost(Promise::Skills));
        if lost_mcp {
            // Without an `mcp`, a role keeps the tools that its `extra` names.
            grants.mcp = if names_mcp { None } else { grants.default_mcp() };
        }
        if lost_skills {
            grants.skills = None;
        }
        let count = |delegate: &Delegate| delegate.names().map_or(0, <[String]>::len);
        if count(&grants.delegate) < count(&possible.delegate) {
            grants.delegate = Delegate::Any;
        }
        grants
    }

    /// The keys of the host's section that give its agent what it has, where the role has something else.
    pub fn overrides(&self, agent: &NativeAgent<'_>, of_role: &Map<String, Value>) -> Map<String, Value> {
        let grants = self.widest(agent, of_role.contains_key(Promise::Mcp.key()));
        let defaults = defaults_beside(&grants);
        let mut overrides = Map::new();
        for limit in KEYS {
            let inherited = of_role.get(limit.key()).cloned().unwrap_or_else(|| defaults.written(limit));
            if inherited != grants.written(limit) {
                overrides.insert(limit.key().to_owned(), grants.written(limit));
            }
        }
        overrides
    }

    fn without_unnameable(&self, agent: &NativeAgent<'_>, grants: &Grants) -> Grants {
        let mut grants = grants.clone();
        if let Some(mcp) = &mut grants.mcp {
            let is_nameable = |grant: &McpGrant| {
                self.servers.contains(&grant.server)
                    && grant.tool.as_deref().is_none_or(servers::is_plain_name)
            };
            mcp.retain(is_nameable);
        }
        if let Some(skills) = &mut grants.skills {
            skills.retain(|name| finds_skill(&self.skill_folders, name, self.inputs));
        }
        if let Delegate::Only(names) = &grants.delegate {
            let ids = names.iter().filter_map(|name| self.role_ids.get(&(agent.host.name(), name)));
            grants.delegate = Delegate::only(ids.map(|&id| id.to_owned()).collect());
        }
        grants
    }
}

/// The keys that say these grants, less those that say what a role has anyway.
pub fn fields(grants: &Grants) -> Map<String, Value> {
    let defaults = defaults_beside(grants);
    let mut fields = Map::new();
    for limit in KEYS {
        if grants.written(limit) != defaults.written(limit) {
            fields.insert(limit.key().to_owned(), grants.written(limit));
        }
    }
    fields
}

/// What a role with this access has where a policy says no more.
fn defaults_beside(grants: &Grants) -> Grants {
    Grants { mcp: grants.default_mcp(), ..Grants::default() }
}
