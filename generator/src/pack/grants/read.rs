//! From the native keys of a role's file to what they grant.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::rules::{Rules, Verdict};
use super::{Access, Delegate, Grants, McpGrant, ToolUse, tool_names};
use crate::base::key_path::KeyPath;
use crate::format::document;
use crate::pack::{Agents, GrantKeys, HostSpec, Promise, Tools};

/// Native keys can say more than grants can, and can name tools of which nothing is known. So there
/// are two bounds.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    /// What the author has plainly given. Another host may give this much.
    pub sure: Grants,
    /// All that the role may be able to do on this host.
    pub possible: Grants,
}

#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
enum Reach {
    #[default]
    No,
    /// For some arguments, under a condition, by a side door, or by a tool that is not known.
    Partly,
    Fully,
}

/// How far the keys give each ability.
#[derive(Default)]
struct Abilities {
    edit: Reach,
    shell: Reach,
    web: Reach,
    spawn: Reach,
    skills: Reach,
    /// All of the parent's MCP tools.
    mcp: Reach,
    mcp_grants: Vec<McpGrant>,
    skill_names: Vec<String>,
    /// The only agents that it is meant to start.
    agent_names: Vec<String>,
    /// The tools are listed one by one.
    is_listed: bool,
}

struct KeyReader<'a> {
    tools: &'a Tools,
    facts: &'a GrantKeys,
    servers: &'a [String],
    found: Abilities,
}

impl HostSpec {
    /// `servers` are the MCP servers that are known by name.
    pub fn read_grants(&self, keys: &Map<String, Value>, servers: &[String]) -> Reading {
        let Some(agents) = &self.agents else { return Reading::exactly(Grants::unlimited()) };
        let Some(facts) = &agents.grants else {
            let levels = Access::WIDEST_FIRST.map(|access| (access, agents.access.get(access.as_str())));
            let levels: Vec<_> = levels.iter().filter_map(|&(access, keys)| Some((access, keys?))).collect();
            return Reading::exactly(Grants {
                access: narrowest_access(agents, &levels, keys),
                ..Grants::unlimited()
            });
        };
        let mut reader = KeyReader { tools: &self.tools, facts, servers, found: Abilities::default() };
        if facts.rules.is_some() {
            reader.read_rules(&Rules::of(&self.tools, facts, keys));
        } else {
            let list_at = |key: &Option<String>| tool_names(keys.get(key.as_ref()?)?);
            let denied = list_at(&facts.deny).unwrap_or_default();
            match list_at(&agents.tools) {
                Some(allowed) if !(allowed.contains(&"*") || allowed.is_empty() && facts.empty_gives_all) => {
                    reader.read_allowed(&allowed, &denied);
                }
                _ => reader.read_denied(&denied),
            }
            reader.read_other_keys(keys, &denied);
        }

        let turns = facts.turns.iter().find_map(|key| u32::try_from(keys.get(key)?.as_u64()?).ok());
        let turns = turns.filter(|&turns| turns > 0);
        Reading {
            sure: Grants { turns, ..reader.found.grants(Reach::Fully) },
            possible: Grants { turns, ..reader.found.grants(Reach::Partly) },
        }
    }
}

impl HostSpec {
    /// The tools and keys among `keys` that go past one limit of the grants.
    pub fn tools_beyond(
        &self,
        grants: &Grants,
        limit: Promise,
        keys: &Map<String, Value>,
        servers: &[String],
    ) -> Vec<String> {
        let Some(agents) = &self.agents else { return Vec::new() };
        let listed = agents.tools.as_ref().and_then(|key| tool_names(keys.get(key)?)).unwrap_or_default();
        let mut beyond = Vec::new();
        for entry in listed {
            let tool_use = self.tools.use_of(split_arguments(entry).0, servers);
            if tool_use.limit() == Some(limit) && !grants.allows(&tool_use) {
                beyond.push(entry.to_owned());
            }
        }
        let adding = match (&agents.grants, limit) {
            (Some(facts), Promise::Access) if !grants.may_edit() => facts.adds_edit.as_slice(),
            (Some(facts), Promise::Mcp) => facts.adds_mcp.as_slice(),
            _ => &[],
        };
        beyond.extend(adding.iter().filter(|&key| keys.contains_key(key)).cloned());
        beyond
    }
}

impl Reading {
    pub fn exactly(grants: Grants) -> Reading {
        Reading { sure: grants.clone(), possible: grants }
    }
}

impl Access {
    pub const WIDEST_FIRST: [Access; 5] =
        [Access::Inherit, Access::Write, Access::Edit, Access::Run, Access::ReadOnly];
}

/// The narrowest of `levels`, which start with the widest, whose keys are all among `keys`. Of two
/// levels with the same keys, only the wider can be told.
pub fn narrowest_access(
    agents: &Agents,
    levels: &[(Access, &Map<String, Value>)],
    keys: &Map<String, Value>,
) -> Option<Access> {
    let of_parent = levels.iter().find(|(access, _)| *access == Access::Inherit);
    for (index, &(access, limits)) in levels.iter().enumerate().rev() {
        if access == Access::Inherit
            || limits.is_empty()
            || levels[..index].iter().any(|(_, wider)| *wider == limits)
        {
            continue;
        }
        let is_met = |(key, limit): (&String, &Value)| {
            // What the pack writes even for the parent's access is no limit.
            of_parent.is_some_and(|(_, always)| always.get(key) == Some(limit))
                || keys.get(key).is_some_and(|value| agents.is_within(key, value, limit))
        };
        if limits.iter().all(is_met) {
            return Some(access);
        }
    }
    None
}

impl Agents {
    /// Whether `value` means the same as `limit`, or is a list of tools that allows less.
    fn is_within(&self, key: &str, value: &Value, limit: &Value) -> bool {
        if self.tools.as_deref() == Some(key)
            && let (Some(tools), Some(allowed)) = (tool_names(value), tool_names(limit))
        {
            return tools.iter().all(|tool| allowed.contains(tool));
        }
        is_same_in_order(value, limit)
    }
}

impl HostSpec {
    /// Whether two values of a key in a role's file grant just the same tools.
    /// `is_only_child` says that the agent never runs as a main agent.
    pub fn grants_the_same(&self, key: &str, (one, other): (&Value, &Value), is_only_child: bool) -> bool {
        let Some(agents) = &self.agents else { return is_same_in_order(one, other) };
        let facts = agents.grants.as_ref();
        let list_keys = [
            agents.tools.as_ref(),
            facts.and_then(|facts| facts.deny.as_ref()),
            facts.and_then(|facts| facts.skills.as_ref()),
        ];
        if list_keys.into_iter().flatten().any(|list_key| list_key == key)
            && let (Some(one), Some(other)) = (tool_names(one), tool_names(other))
        {
            return BTreeSet::from_iter(one) == BTreeSet::from_iter(other);
        }
        if let Some(facts) = facts
            && let Some(rule_keys) = facts.rules.as_ref().filter(|rule_keys| rule_keys.key == key)
        {
            let in_effect = |value: &Value| {
                // A null stands for a file that lacks the key.
                let mut rules =
                    Rules::of(&self.tools, facts, &Map::from_iter([(key.to_owned(), value.clone())])).0;
                // Among denials alone the order decides nothing, and a child needs none for a tool that must be named.
                if rules.iter().all(|rule| rule.denies()) {
                    rules.retain(|rule| {
                        !(is_only_child && rule.argument == "*" && rule_keys.named.contains_key(&rule.tool))
                    });
                    rules.sort_by(|one, other| {
                        (&one.tool, &one.argument).cmp(&(&other.tool, &other.argument))
                    });
                }
                rules
            };
            return in_effect(one) == in_effect(other);
        }
        is_same_in_order(one, other)
    }
}

/// Maps are equal whatever the order of their keys, but among rules that order decides which one wins.
fn is_same_in_order(one: &Value, other: &Value) -> bool {
    let (one, other) = (one.to_string(), other.to_string());
    one == other
}

impl KeyReader<'_> {
    fn read_allowed(&mut self, allowed: &[&str], denied: &[&str]) {
        self.found.is_listed = true;
        let takes = self.facts.takes();
        for &entry in allowed {
            let (name, arguments) = split_arguments(entry);
            if is_denied(name, denied) {
                continue;
            }
            let is_partial = arguments.is_some() || self.tools.is_named(&self.tools.narrow, name);
            let tool_use = self.tools.use_of(name, self.servers);
            if tool_use == ToolUse::Spawn {
                let names = arguments.unwrap_or_default().split(',').map(str::trim);
                self.found.agent_names.extend(names.filter(|name| !name.is_empty()).map(str::to_owned));
            } else if self.tools.is_named(&takes.spawn, name) {
                self.found.raise(ToolUse::Spawn, Reach::Partly);
            }
            self.found.raise(tool_use, if is_partial { Reach::Partly } else { Reach::Fully });
        }
    }

    fn read_denied(&mut self, denied: &[&str]) {
        let GrantKeys { gives, .. } = self.facts;
        let takes = self.facts.takes();
        let abilities = [
            (ToolUse::Shell, &gives.shell, &takes.shell),
            (ToolUse::Edit, &gives.edit, &takes.edit),
            (ToolUse::Web, &gives.web, &takes.web),
            (ToolUse::Skill, &gives.skills, &takes.skills),
            (ToolUse::Spawn, &gives.spawn, &takes.spawn),
        ];
        for (tool_use, usual, all) in abilities {
            for name in all.iter().filter(|name| !is_denied(name, denied)) {
                // Beside a shell, a tool that edits one kind of file adds nothing.
                if self.tools.narrow.contains(name) && self.found.shell != Reach::No {
                    continue;
                }
                self.found
                    .raise(tool_use.clone(), if usual.contains(name) { Reach::Fully } else { Reach::Partly });
            }
        }
        let denied_uses: Vec<_> = denied.iter().map(|name| self.tools.use_of(name, self.servers)).collect();
        if denied_uses.contains(&ToolUse::EveryMcpTool) {
            return;
        }
        let denies_a_server = denied_uses.iter().any(|tool_use| matches!(tool_use, ToolUse::Mcp(_)));
        self.found.mcp = if denies_a_server { Reach::Partly } else { Reach::Fully };
    }

    fn read_other_keys(&mut self, keys: &Map<String, Value>, denied: &[&str]) {
        let facts = self.facts;
        let has_any = |names: &[String]| names.iter().any(|key| keys.contains_key(key));
        if has_any(&facts.adds_edit) && !facts.gives.edit.iter().all(|name| is_denied(name, denied)) {
            self.found.raise(ToolUse::Edit, Reach::Partly);
        }
        if has_any(&facts.adds_mcp) {
            self.found.raise(ToolUse::EveryMcpTool, Reach::Partly);
        }
        let is_set = |(key, wanted): (&String, &Value)| {
            document::get(keys, &KeyPath::dotted(key)).is_some_and(|value| wanted == "*" || value == wanted)
        };
        if facts.restrains.iter().any(is_set) {
            for ability in [&mut self.found.edit, &mut self.found.shell, &mut self.found.mcp] {
                if *ability == Reach::Fully {
                    *ability = Reach::Partly;
                }
            }
        }
        if let Some(skills) = facts.skills.as_ref().and_then(|key| tool_names(keys.get(key)?)) {
            self.found.skill_names.extend(skills.into_iter().map(str::to_owned));
        }
    }

    fn read_rules(&mut self, rules: &Rules) {
        let takes = self.facts.takes();
        let abilities = [
            (ToolUse::Edit, &takes.edit),
            (ToolUse::Shell, &takes.shell),
            (ToolUse::Web, &takes.web),
            (ToolUse::Skill, &takes.skills),
            (ToolUse::Spawn, &takes.spawn),
        ];
        for (tool_use, names) in abilities {
            for name in names {
                let naming = self.facts.rules.as_ref().and_then(|keys| keys.named.get(name));
                if naming.is_some() && !rules.0.iter().any(|rule| rule.tool == *name) {
                    continue;
                }
                match rules.verdict(name) {
                    Verdict::Unlimited if rules.restrains(name, naming) => {
                        self.found.raise(tool_use.clone(), Reach::Partly)
                    }
                    verdict => self.add_verdict(tool_use.clone(), verdict),
                }
            }
        }

        let mut denies_a_server = false;
        for rule in &rules.0 {
            let tool_use = self.tools.use_of(&rule.tool, self.servers);
            let is_pattern = rule.tool.contains(['*', '?']);
            let is_withheld = rules.verdict(&rule.tool) == Verdict::Only(Vec::new());
            match tool_use {
                ToolUse::Mcp(_) if is_withheld => denies_a_server = true,
                ToolUse::Mcp(_) => self.found.raise(tool_use, Reach::Fully),
                ToolUse::Unknown if !is_withheld && !is_pattern => self.found.raise(tool_use, Reach::Partly),
                _ => {}
            }
        }
        let some_mcp_tool = self.tools.mcp.as_ref().map(|names| names.offered_name("anyserver", "anytool"));
        if some_mcp_tool.is_none_or(|name| rules.verdict(&name) == Verdict::Unlimited) {
            self.found.mcp = if denies_a_server { Reach::Partly } else { Reach::Fully };
        }
    }

    fn add_verdict(&mut self, tool_use: ToolUse, verdict: Verdict) {
        let Verdict::Only(arguments) = verdict else { return self.found.raise(tool_use, Reach::Fully) };
        let (patterns, names): (Vec<_>, Vec<_>) =
            arguments.into_iter().partition(|argument| argument.contains(['*', '?']));
        let takes_names = matches!(tool_use, ToolUse::Skill | ToolUse::Spawn);
        if !patterns.is_empty() || !takes_names && !names.is_empty() {
            self.found.raise(tool_use.clone(), Reach::Partly);
        }
        match tool_use {
            ToolUse::Skill => self.found.skill_names.extend(names),
            ToolUse::Spawn => self.found.agent_names.extend(names),
            _ => {}
        }
    }
}

impl Abilities {
    fn raise(&mut self, tool_use: ToolUse, reach: Reach) {
        let ability = match tool_use {
            ToolUse::Read => return,
            ToolUse::Edit => &mut self.edit,
            ToolUse::Shell => &mut self.shell,
            ToolUse::Web => &mut self.web,
            ToolUse::Skill => &mut self.skills,
            ToolUse::Spawn => &mut self.spawn,
            ToolUse::EveryMcpTool => &mut self.mcp,
            ToolUse::Mcp(grant) => {
                if !self.mcp_grants.contains(&grant) {
                    self.mcp_grants.push(grant);
                }
                return;
            }
            ToolUse::Unknown => {
                self.raise(ToolUse::Edit, Reach::Partly);
                return self.raise(ToolUse::Shell, Reach::Partly);
            }
        };
        if reach > *ability {
            *ability = reach;
        }
    }

    /// The grants if an ability counts from `least` on.
    fn grants(&self, least: Reach) -> Grants {
        let access = Access::of(self.edit >= least, self.shell >= least);
        let is_writer = access == Access::Write;
        let has_web = self.web >= least;
        Grants {
            access: if is_writer && !self.is_listed { None } else { Some(access) },
            web: if is_writer && has_web { None } else { Some(has_web) },
            mcp: if self.mcp >= least { None } else { Some(self.mcp_grants.clone()) },
            skills: if self.skills >= least { None } else { Some(self.skill_names.clone()) },
            delegate: if self.spawn >= least {
                Delegate::Any
            } else {
                Delegate::only(self.agent_names.clone())
            },
            turns: None,
        }
    }
}

/// `Bash(git diff:*)` is the tool `Bash` with arguments.
pub(super) fn split_arguments(entry: &str) -> (&str, Option<&str>) {
    match entry.split_once('(') {
        Some((name, rest)) => (name, Some(rest.trim_end_matches(')'))),
        None => (entry, None),
    }
}

/// A denial with arguments takes the whole tool away.
fn is_denied(name: &str, denied: &[&str]) -> bool {
    denied.iter().any(|entry| split_arguments(entry).0 == name)
}
