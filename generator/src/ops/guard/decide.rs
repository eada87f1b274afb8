//! What the rules say to one event.

#[cfg(test)]
mod tests;

use super::layers::{GuardedRole, Layers, Unreadable};
use super::rules::{Rule, Rules};
use crate::base::text;
use crate::format::shell::{self, Language};
use crate::host::hook::{
    Act, Arguments, Event, HistoryLimit, HookDialect, Report, SCRIPT_ARGUMENT, SKILL_ARGUMENT, text_argument,
};
use crate::pack::{Delegate, Grants, McpGrant, Spawn, ToolUse, Tools};
use crate::routing;

/// All that a decision rests on.
pub struct Guard<'a> {
    pub dialect: &'a dyn HookDialect,
    /// How the host's spawn tool names a role.
    pub spawn: &'a Spawn,
    pub tools: &'a Tools,
    pub layers: &'a Layers,
    pub surroundings: &'a dyn Surroundings,
}

/// What only some decisions need to know, and takes time to find out.
pub trait Surroundings {
    /// The program that confines a command, if this system can confine one.
    fn launcher(&self) -> Option<String>;

    /// Whether a spawn that asks for `asked` gets an agent that the user has defined.
    fn has_agent(&self, asked: &str) -> bool;

    /// The names of the MCP servers in the host's settings.
    fn mcp_servers(&self) -> Vec<String>;

    /// The agent that a skill starts, if it starts one. An empty name stands for a child without a role.
    fn agent_of_skill(&self, name: &str) -> Option<String>;

    /// Whether the host skips the guard for some events.
    fn skips_an_entry(&self) -> bool;
}

/// How the guard steps in. Each reason is written for the model.
#[derive(Debug, PartialEq)]
pub enum Verdict {
    /// The call is not made.
    Refuse(String),
    /// The call goes on with these arguments. The host still asks whatever it would ask about them.
    Rewrite(Arguments),
    /// The child may not end yet.
    SendBack(String),
    /// The main agent is told this as its session starts.
    Greet(String),
}

/// What stands between the parts of an MCP tool's name. A server's or a tool's own name may hold it too.
const MCP_SEPARATOR: &str = "__";

const MAY_NOT_EDIT: &str = "may not edit files. Describe the change in your reply instead.";
const MAY_NOT_PATCH_BY_SHELL: &str =
    "runs no command that writes. Give the patch to the edit tool itself instead.";
const MAY_NOT_DELEGATE: &str =
    "may not start another agent. Do the work yourself, or say in your reply what is left.";
const MAY_NOT_USE_WEB: &str =
    "may not use the web. Work from the files, and say in your reply what you would have looked up.";
const UNREADABLE_CALL: &str = "made a call that the guard cannot read.";
const USE_PLAIN_COMMANDS: &str =
    "Use plain commands such as cat, rg, ls, find, `sed -n 1,80p` and git diff, joined by | or &&.";
const DO_WITHOUT: &str = "Do without it, and say in your reply what you needed it for.";

impl Guard<'_> {
    /// Gives `None` if the rules have nothing to say to the event.
    pub fn decide(&self, event: &Event) -> Option<Verdict> {
        match (&event.child, &event.act) {
            (Some(child), act) => self.judge_child(child, act),
            (None, Act::StartSession) => Some(Verdict::Greet(self.sign_of_life())),
            (None, Act::Spawn(Some(arguments))) => self.judge_spawn(arguments),
            (None, Act::Workflow) => self.judge_workflow(),
            (None, _) => None,
        }
    }

    /// The standing text has the main agent look for this, since a host can skip the guard in silence.
    fn sign_of_life(&self) -> String {
        if self.surroundings.skips_an_entry() {
            return "only some of the guard's hook entries are approved, so the roles' limits may not hold. \
                    Tell the user once to trust each `rolecast guard` entry in `/hooks`."
                .to_owned();
        }
        match self.layers.unreadable() {
            Some(Unreadable { path, repair, .. }) => format!(
                "the guard cannot read its rules in {}, and refuses the children's calls until `{repair}` is run.",
                path.display()
            ),
            None => "the guard is running.".to_owned(),
        }
    }

    fn judge_child(&self, name: &str, act: &Act) -> Option<Verdict> {
        if let Some(unreadable) = self.layers.unreadable() {
            return self.judge_without_rules(unreadable, act);
        }
        let role = self.layers.role(name)?;
        match act {
            Act::Spawn(Some(arguments)) => self
                .judge_delegation(&role, self.asked_role(arguments))
                .or_else(|| self.judge_spawn(arguments)),
            Act::Spawn(None) => Some(refuse(&role, UNREADABLE_CALL)),
            // A workflow can start a child without a role.
            Act::Workflow => self.judge_delegation(&role, "").or_else(|| self.judge_workflow()),
            Act::Call { tool, arguments } => self.judge_call(&role, tool, arguments.as_ref()),
            Act::McpResources(server) => judge_mcp_resources(&role, server.as_deref()),
            Act::HandBack(report) => missing_outcome(role.rule, report).map(Verdict::Refuse),
            Act::End(report) => missing_outcome(role.rule, report).map(Verdict::SendBack),
            Act::StartSession => None,
        }
    }

    /// Without the rules only a tool that changes nothing is known to be allowed. The child may still
    /// end, and so report the fault.
    fn judge_without_rules(&self, unreadable: &Unreadable, act: &Act) -> Option<Verdict> {
        match act {
            Act::End(_) | Act::HandBack(_) | Act::StartSession => return None,
            Act::Call { tool, .. } if self.tools.use_of(tool, &[]) == ToolUse::Read => return None,
            _ => {}
        }
        let Unreadable { path, cause, repair } = unreadable;
        Some(Verdict::Refuse(format!(
            "cannot read the rules in {}: {cause}. Stop, and tell the main agent to run `{repair}`.",
            path.display()
        )))
    }

    fn judge_call(
        &self,
        role: &GuardedRole<'_>,
        tool: &str,
        arguments: Option<&Arguments>,
    ) -> Option<Verdict> {
        let grants = role.rule.grants();
        let argument = |name: &str| arguments?.get(name)?.as_str();
        let predicate = match self.tools.use_of(tool, &[]) {
            ToolUse::Shell => match argument(SCRIPT_ARGUMENT) {
                Some(script) => return self.judge_command(role, &grants, script),
                None => UNREADABLE_CALL.to_owned(),
            },
            ToolUse::Skill => match argument(SKILL_ARGUMENT) {
                Some(skill) => return self.judge_skill(role, &grants, skill),
                None => UNREADABLE_CALL.to_owned(),
            },
            ToolUse::Mcp(_) | ToolUse::EveryMcpTool => return self.judge_mcp_call(role, grants, tool),
            tool_use if grants.allows(&tool_use) => return None,
            ToolUse::Edit => MAY_NOT_EDIT.to_owned(),
            ToolUse::Web => MAY_NOT_USE_WEB.to_owned(),
            ToolUse::Spawn => MAY_NOT_DELEGATE.to_owned(),
            ToolUse::Read | ToolUse::Unknown => {
                format!("may not call `{tool}`, which is not known to only read. {DO_WITHOUT}")
            }
        };
        Some(refuse(role, &predicate))
    }

    /// The shell is also how a role reads, so one that may not run commands keeps those that write nothing.
    fn judge_command(&self, role: &GuardedRole<'_>, grants: &Grants, script: &str) -> Option<Verdict> {
        let may_edit = grants.may_edit();
        if grants.has_narrow_access() && shell::calls_any(script, self.dialect.patch_commands()) {
            return Some(refuse(role, if may_edit { MAY_NOT_PATCH_BY_SHELL } else { MAY_NOT_EDIT }));
        }
        if grants.may_run() {
            return None;
        }
        if let Some(launcher) = self.surroundings.launcher() {
            let mut arguments = Arguments::new();
            arguments.insert(SCRIPT_ARGUMENT.to_owned(), confined(&launcher, script).into());
            return Some(Verdict::Rewrite(arguments));
        }
        let cause = shell::only_reads(script, Language::NATIVE).err()?;
        let limit = if may_edit { "changes files only with the edit tool" } else { "is read-only" };
        Some(refuse(role, &format!("{limit}, and {cause}. {USE_PLAIN_COMMANDS}")))
    }

    fn judge_mcp_call(&self, role: &GuardedRole<'_>, grants: Grants, tool: &str) -> Option<Verdict> {
        let granted = grants.mcp?;
        let spell = |name: &String| self.dialect.mcp_spelling(name);
        // The settings are read only for a name that does not show where the server's own ends.
        let mut servers = Vec::new();
        if tool.matches(MCP_SEPARATOR).count() > 2 {
            servers.extend(self.surroundings.mcp_servers().iter().map(spell));
            servers.extend(granted.iter().map(|grant| spell(&grant.server)));
        }
        if let ToolUse::Mcp(called) = self.tools.use_of(tool, &servers) {
            for grant in &granted {
                let spelled = McpGrant { server: spell(&grant.server), tool: grant.tool.as_ref().map(spell) };
                if spelled.covers(&called) {
                    return None;
                }
            }
        }
        let names: Vec<_> = granted.iter().map(McpGrant::to_string).collect();
        Some(refuse(role, &format!("may not call `{tool}`: {}. {DO_WITHOUT}", only("MCP tool", &names))))
    }

    fn judge_skill(&self, role: &GuardedRole<'_>, grants: &Grants, skill: &str) -> Option<Verdict> {
        let skill = skill.trim().trim_start_matches('/');
        if let Some(skills) = &grants.skills
            && !skills.iter().any(|granted| granted == skill)
        {
            let only = only("skill", skills);
            return Some(refuse(role, &format!("may not invoke `{skill}`: {only}. {DO_WITHOUT}")));
        }
        // The child that a skill starts comes with no spawn to judge.
        let agent = self.surroundings.agent_of_skill(skill)?;
        self.judge_delegation(role, &agent)?;
        Some(refuse(role, &format!("may not start the agent that the skill `{skill}` runs in. {DO_WITHOUT}")))
    }

    fn judge_delegation(&self, role: &GuardedRole<'_>, asked: &str) -> Option<Verdict> {
        match role.rule.grants().delegate {
            Delegate::Any => None,
            Delegate::No => Some(refuse(role, MAY_NOT_DELEGATE)),
            Delegate::Only(names) if names.iter().any(|name| self.dialect.names_match(asked, name)) => None,
            Delegate::Only(names) => {
                let choices = text::choices(&names);
                Some(refuse(
                    role,
                    &format!("may start only {choices}. Name that role, or do the work yourself."),
                ))
            }
        }
    }

    /// A workflow's script picks each child's role and model as it runs, so it cannot be judged before.
    fn judge_workflow(&self) -> Option<Verdict> {
        if !self.layers.limit_spawns() {
            return None;
        }
        let reason = "a workflow starts children past the policy's rules for roles and models. Start each role \
                      yourself, as a sub-agent.";
        Some(Verdict::Refuse(reason.to_owned()))
    }

    /// Empty if the spawn names none.
    fn asked_role<'a>(&self, arguments: &'a Arguments) -> &'a str {
        let Some(role_argument) = &self.spawn.role else { return "" };
        text_argument(arguments, role_argument).unwrap_or_default()
    }

    fn judge_spawn(&self, arguments: &Arguments) -> Option<Verdict> {
        let role_argument = self.spawn.role.as_deref()?;
        let asked = self.asked_role(arguments);

        // A built-in's exact name starts the built-in, whatever role's name is like it.
        let is_built_in = self.spawn.built_in.iter().any(|name| name == asked);
        let is_alias = |name: &str| !is_built_in && self.dialect.names_match(asked, name);
        if let Some(role) = self.layers.role_or_alias(asked, is_alias) {
            if let Some(refusal) = judge_overrides(&role, arguments) {
                return Some(refusal);
            }
            return self.judge_history(role.rules, asked, arguments);
        }

        let rules = self.layers.nearest()?;
        let is_unnamed = self.dialect.is_unnamed(self.spawn, asked);
        if !is_unnamed {
            // The guard leaves alone an agent of the user's own. Unless a role is required, any name that
            // is not the host's is taken for one.
            let is_hosts = self.spawn.built_in.iter().any(|name| self.dialect.names_match(asked, name));
            if !is_hosts && !rules.role_required || self.surroundings.has_agent(asked) {
                return None;
            }
        }
        if rules.role_required {
            let roles: Vec<_> = rules.roles.keys().collect();
            let lack = if is_unnamed { String::new() } else { format!(", and `{asked}` is not one") };
            let choices = text::choices(&roles);
            return Some(Verdict::Refuse(format!(
                "every child needs a role{lack}. Set `{role_argument}` to {choices}."
            )));
        }
        self.judge_history(rules, asked, arguments)
    }

    fn judge_history(&self, rules: &Rules, asked: &str, arguments: &Arguments) -> Option<Verdict> {
        match self.dialect.limit_history(rules.history, asked, arguments) {
            HistoryLimit::Kept => None,
            HistoryLimit::Set { argument, value } => {
                let mut arguments = arguments.clone();
                arguments.insert(argument.to_owned(), value);
                Some(Verdict::Rewrite(arguments))
            }
            HistoryLimit::Exceeded => {
                let reason = "a child may not see your history. Start a role, and tell it what it needs.";
                Some(Verdict::Refuse(reason.to_owned()))
            }
        }
    }
}

/// `predicate` is the rest of a sentence that starts with the role.
fn refuse(role: &GuardedRole<'_>, predicate: &str) -> Verdict {
    Verdict::Refuse(format!("the role `{}` {predicate}", role.name))
}

/// Says which of a `kind` of thing a role has.
fn only(kind: &str, granted: &[String]) -> String {
    if granted.is_empty() {
        format!("it has no {kind}")
    } else {
        format!("it has only {}", text::names(granted))
    }
}

/// A role has a server's resources only if it has all of its tools.
fn judge_mcp_resources(role: &GuardedRole<'_>, server: Option<&str>) -> Option<Verdict> {
    let mut servers = Vec::new();
    for grant in role.rule.grants().mcp? {
        if grant.tool.is_none() {
            servers.push(grant.server);
        }
    }
    if server.is_some_and(|server| servers.iter().any(|granted| granted == server)) {
        return None;
    }
    if servers.is_empty() {
        return Some(refuse(role, &format!("may not read the resources of any MCP server. {DO_WITHOUT}")));
    }
    let choices = text::choices(&servers);
    Some(refuse(role, &format!("may not read the resources of every MCP server. Set `server` to {choices}.")))
}

/// Refuses a spawn that sets what the policy has fixed for the role.
fn judge_overrides(role: &GuardedRole<'_>, arguments: &Arguments) -> Option<Verdict> {
    let overridden: Vec<_> =
        role.rule.fixed.iter().filter(|name| text_argument(arguments, name).is_some()).collect();
    if overridden.is_empty() {
        return None;
    }
    Some(Verdict::Refuse(format!(
        "the policy decides what `{}` runs on. Start it again without {}.",
        role.name,
        text::names(&overridden)
    )))
}

/// What to tell a child whose report does not end with one of its outcomes, if it can be told.
fn missing_outcome(rule: &Rule, report: &Report) -> Option<String> {
    if rule.returns.is_empty() || report.is_final {
        return None;
    }
    if let Some(status) = routing::status(&report.text)
        && status.ends_answer
        && text::position(status.word, &rule.returns).is_some()
    {
        return None;
    }
    let lines: Vec<_> = rule.returns.iter().map(|outcome| format!("STATUS: {outcome}")).collect();
    Some(format!(
        "your reply has no outcome. Give the whole reply again, and end it with one line: {}.",
        text::choices(&lines)
    ))
}

/// A script that has `launcher` run `script` with no right to write.
///
/// The host applies its user's rules to the rewritten text, and cannot see into an argument. A plain
/// wrapper would therefore run, unasked, what those rules forbid or ask about. So the script follows
/// once more, where the shell never arrives and the host still reads it.
fn confined(launcher: &str, script: &str) -> String {
    format!("exec {} guard --read-only {} || exit\n{script}", shell::quoted(launcher), shell::quoted(script))
}
