//! From grants to the native keys of a role's file.

use serde_json::{Map, Value};

use super::rules::{ALLOW, DENY};
use super::{Access, Delegate, Grants, McpGrant};
use crate::pack::{Agents, GrantKeys, HostSpec, RuleKeys, Tools};

struct Writer<'a> {
    tools: &'a Tools,
    facts: &'a GrantKeys,
    grants: &'a Grants,
    servers: &'a [String],
}

impl HostSpec {
    /// The keys that give a role these grants, as nearly as the host can. `servers` are those of the
    /// policy that the host gets.
    pub fn keys_for(&self, grants: &Grants, servers: &[String]) -> Map<String, Value> {
        let Some(agents) = &self.agents else { return Map::new() };
        let mut keys = access_keys(agents, grants);
        let Some(facts) = &agents.grants else { return keys };
        let writer = Writer { tools: &self.tools, facts, grants, servers };
        if let Some(rule_keys) = &facts.rules {
            keys.insert(rule_keys.key.clone(), writer.rules(rule_keys).into());
        } else if let Some(key) = &facts.deny
            && !grants.has_narrow_access()
            && grants.mcp.is_none()
        {
            // A list of denials leaves a role whatever else its parent has.
            let denied = writer.denied();
            if !denied.is_empty() {
                keys.insert(key.clone(), list(facts, denied));
            }
        } else if let Some(key) = &agents.tools
            && writer.withholds_a_tool()
        {
            keys.insert(key.clone(), list(facts, writer.allowed()));
        }
        if let (Some(key), Some(skills)) = (&facts.skills, &grants.skills)
            && !skills.is_empty()
        {
            keys.insert(key.clone(), skills.clone().into());
        }
        if let (Some(key), Some(turns)) = (facts.turns.first(), grants.turns) {
            keys.insert(key.clone(), turns.into());
        }
        keys
    }

    /// The key that keeps a role from delegating whatever its list of tools gives, if the host has one.
    pub fn denial_of_delegation(&self) -> Option<(String, Value)> {
        let facts = self.agents.as_ref()?.grants.as_ref()?;
        Some((facts.deny.clone()?, list(facts, facts.takes().spawn.clone())))
    }
}

fn access_keys(agents: &Agents, grants: &Grants) -> Map<String, Value> {
    let access = grants.access.unwrap_or(Access::Inherit);
    agents.access.get(access.as_str()).cloned().unwrap_or_default()
}

fn list(facts: &GrantKeys, names: Vec<String>) -> Value {
    if facts.as_text { names.join(", ").into() } else { names.into() }
}

impl Writer<'_> {
    fn withholds_a_tool(&self) -> bool {
        self.grants.has_narrow_access() || self.grants.mcp.is_some() || !self.denied().is_empty()
    }

    /// Where the named skills are loaded at the start, the tool would only add the others.
    fn withholds_the_skill_tool(&self) -> bool {
        self.grants.skills.as_ref().is_some_and(|skills| skills.is_empty() || self.facts.skills.is_some())
    }

    fn denied(&self) -> Vec<String> {
        let takes = self.facts.takes();
        let withheld = [
            (!self.grants.may_delegate(), &takes.spawn),
            (self.withholds_the_skill_tool(), &takes.skills),
            (self.grants.web == Some(false), &takes.web),
        ];
        let mut denied = Vec::new();
        for (is_withheld, names) in withheld {
            for name in names {
                if is_withheld && !denied.contains(name) {
                    denied.push(name.clone());
                }
            }
        }
        denied
    }

    fn allowed(&self) -> Vec<String> {
        let Writer { facts, grants, .. } = self;
        let is_writer = !grants.has_narrow_access();
        let has_skills = grants.skills.is_some() || is_writer && grants.may_delegate();
        let given = [
            (true, &facts.gives.read),
            (grants.may_edit(), &facts.gives.edit),
            (grants.may_run(), &facts.gives.shell),
            (is_writer, &facts.for_writers),
            (grants.web.unwrap_or(is_writer), &facts.gives.web),
            (has_skills && !self.withholds_the_skill_tool(), &facts.gives.skills),
            (grants.may_delegate(), &facts.gives.spawn),
        ];
        let mut allowed = Vec::new();
        for (is_given, names) in given {
            if is_given {
                allowed.extend_from_slice(names);
            }
        }
        allowed.extend(self.mcp_names());
        allowed
    }

    fn mcp_names(&self) -> Vec<String> {
        let Some(names) = &self.tools.mcp else { return Vec::new() };
        match (&self.grants.mcp, &names.all) {
            (Some(grants), _) => grants.iter().map(|grant| names.name_of(grant)).collect(),
            (None, Some(all)) => vec![all.clone()],
            (None, None) => {
                self.servers.iter().map(|server| names.name_of(&McpGrant::parse(server))).collect()
            }
        }
    }

    /// An `allow` overrides the user's own rules, so one is written only to take back a denial here.
    fn rules(&self, keys: &RuleKeys) -> Map<String, Value> {
        let grants = self.grants;
        let takes = self.facts.takes();
        let is_closed = !grants.may_run();
        let mut rules = if is_closed { keys.closing.clone() } else { Map::new() };
        if grants.mcp.is_some() || is_closed {
            self.add_mcp_rules(&mut rules);
        }

        let mut set = |names: &[String], rule: Value| {
            for name in names {
                rules.insert(name.clone(), rule.clone());
            }
        };
        // A denial by name also beats that of a user-wide agent of this name, which the host merges in.
        if !grants.may_edit() {
            set(&takes.edit, DENY.into());
        }
        if !grants.may_run() {
            set(&takes.shell, DENY.into());
        }
        match grants.web {
            Some(false) if !is_closed => set(&takes.web, DENY.into()),
            Some(true) if is_closed => set(&takes.web, ALLOW.into()),
            _ => {}
        }
        if let Some(skills) = &grants.skills {
            set(&takes.skills, only(skills));
        }
        match &grants.delegate {
            Delegate::No => set(&takes.spawn, DENY.into()),
            Delegate::Only(names) => set(&takes.spawn, only(names)),
            Delegate::Any => {
                for (name, rule) in keys.named.iter().filter(|(name, _)| takes.spawn.contains(name)) {
                    rules.insert(name.clone(), rule.clone());
                }
            }
        }
        rules
    }

    fn add_mcp_rules(&self, rules: &mut Map<String, Value>) {
        let Some(names) = &self.tools.mcp else { return };
        if let Some(all) = &names.all {
            rules.insert(all.clone(), DENY.into());
        }
        let of_policy: Vec<_> = self.servers.iter().map(|server| McpGrant::parse(server)).collect();
        let mut granted: Vec<&McpGrant> = self.grants.mcp.as_ref().unwrap_or(&of_policy).iter().collect();
        // The pattern for the server `db` also matches the tools of `db_admin`, whose rules must follow it.
        granted.sort_by_key(|grant| grant.server.len());
        for grant in granted {
            let name = names.name_of(grant);
            if let Some(start) = name.strip_suffix('*') {
                rules.shift_remove(&name);
                rules.insert(name.clone(), ALLOW.into());
                for other in of_policy.iter().filter(|other| other.server != grant.server) {
                    let other_name = names.name_of(other);
                    if other_name.starts_with(start) {
                        rules.shift_remove(&other_name);
                        rules.insert(other_name, DENY.into());
                    }
                }
            } else {
                rules.insert(name, ALLOW.into());
            }
        }
    }
}

/// The rule that leaves a tool only these arguments.
fn only(arguments: &[String]) -> Value {
    if arguments.is_empty() {
        return DENY.into();
    }
    let mut rule = Map::from_iter([("*".to_owned(), DENY.into())]);
    for argument in arguments {
        rule.insert(argument.clone(), ALLOW.into());
    }
    rule.into()
}
