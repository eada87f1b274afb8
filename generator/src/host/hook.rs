//! The hook protocol by which a host asks the guard about a call.
//!
//! The hosts share the outline of an [`Event`] and of an [`Answer`]. What differs between them is in
//! each driver's [`HookDialect`].

mod answer;
mod entries;
mod event;

use std::path::Path;

use serde_json::{Map, Value};

pub use self::answer::Answer;
pub use self::event::{Act, Event, RawEvent, Report};
use super::drivers::{DRIVERS, Driver};
use super::view::{HostView, Skill};
use crate::pack::{HostSpec, Spawn};
use crate::plan::Step;
use crate::policy::History;

/// The name of the rules file in a host's folder. `packs/shared/guard.json.j2` renders it.
pub const RULES_FILE: &str = "rolecast-guard.json";

/// The argument of a shell tool that holds the script.
pub const SCRIPT_ARGUMENT: &str = "command";

/// The argument of a skill tool that names the skill.
pub const SKILL_ARGUMENT: &str = "skill";

/// The arguments of a call to a tool.
pub type Arguments = Map<String, Value>;

/// How one host words its events, and its quirks. The provided methods describe a host without any.
pub trait HookDialect: Sync {
    /// Whether the guard has rules of its own for the tool of this name. What any other tool can do is in
    /// the pack's `tools`.
    ///
    /// The pack lists the spawn tools too. They are known here because the main agent's other calls are
    /// dismissed by this answer, before the guard spends any time on loading a pack.
    fn special_tool(&self, name: &str) -> Option<SpecialTool>;

    /// What it takes to keep a spawn of `role` within the policy's `delegation.history`.
    fn limit_history(&self, history: History, role: &str, arguments: &Arguments) -> HistoryLimit;

    /// Whether the event comes from another host, which only happens to run this one's hooks.
    fn is_from_another_host(&self, _event: &RawEvent<'_>) -> bool {
        false
    }

    /// The role of the child that an event comes from, if that is not the event's agent type.
    fn role_behind_nickname(&self, _event: &RawEvent<'_>) -> Option<String> {
        None
    }

    /// What the child of an event has done with a [`SpecialTool::HandBack`] tool since it got its task.
    fn hand_back(&self, _event: &RawEvent<'_>) -> HandBack {
        HandBack::NotTried
    }

    /// The name of an MCP server or of one of its tools, as it stands in the name of the host's tool.
    fn mcp_spelling(&self, name: &str) -> String {
        name.to_owned()
    }

    /// The agent that a skill starts, if it starts one. An empty name stands for a child without a role.
    fn agent_of_skill(&self, _skill: &Skill) -> Option<String> {
        None
    }

    /// Whether a plugin defines the agent of this name, which no folder of the host's then shows.
    fn is_from_plugin(&self, _name: &str) -> bool {
        false
    }

    /// Whether a write gives the host an entry of the guard's that its user has yet to approve.
    fn needs_approval(&self, _step: &Step) -> bool {
        false
    }

    /// Whether the host runs the guard at a session's start, but skips it for another event. Only the
    /// entries in the user's home count if `in_home`, and else only the project's.
    fn skips_an_entry(&self, _view: &HostView<'_>, _folders: &SessionFolders<'_>, _in_home: bool) -> bool {
        false
    }

    /// Whether the host can skip the guard in silence, so that the guard has to say that it runs.
    fn needs_sign_of_life(&self) -> bool {
        false
    }

    /// The commands by which a shell script can use the host's patch tool.
    fn patch_commands(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether a spawn that asks for `asked` gets the agent called `name`.
    fn names_match(&self, asked: &str, name: &str) -> bool {
        asked == name
    }

    /// Whether a spawn that asks for `asked` gets a child without a role.
    fn is_unnamed(&self, spawn: &Spawn, asked: &str) -> bool {
        self.names_match(asked, "") || spawn.unnamed.iter().any(|name| self.names_match(asked, name))
    }

    /// The environment variable that names the folder in which the session began. A host needs one if
    /// the working directory of its events follows the agent's `cd`.
    fn project_variable(&self) -> Option<&'static str> {
        None
    }

    /// Whether the host loads the project's own roles in this session.
    fn loads_project(&self, _spec: &HostSpec, _folders: &SessionFolders<'_>) -> bool {
        true
    }
}

/// A host that can call the guard.
#[derive(Clone, Copy)]
pub struct HookHost {
    pub driver: &'static Driver,
    pub dialect: &'static dyn HookDialect,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SpecialTool {
    /// It starts a child.
    Spawn,
    /// It runs a program that starts children with no event for each.
    Workflow,
    /// It lists or reads the resources of the MCP server that its argument `server` names.
    McpResources,
    /// It gives a child's report, in its argument `message`, to the parent.
    HandBack,
}

/// Whether a child has reported through a tool.
#[derive(Debug, PartialEq)]
pub enum HandBack {
    NotTried,
    /// It has called the tool, most recently with this report.
    Tried(String),
    /// It may have such a tool, and there is no record of its calls.
    Unknown,
}

/// What a spawn needs so that the child sees no more of its parent's conversation than it may.
#[derive(Debug, PartialEq)]
pub enum HistoryLimit {
    /// The spawn is within the limit as it is.
    Kept,
    /// It is within the limit once this argument has this value.
    Set { argument: &'static str, value: Value },
    /// No argument can bring it within the limit.
    Exceeded,
}

/// Where a session of a host runs.
pub struct SessionFolders<'a> {
    /// The folder in which the session began.
    pub start: &'a Path,
    /// The root of the repository around `start`.
    pub repository: Option<&'a Path>,
    /// The host's user-wide folder.
    pub home: Option<&'a Path>,
}

impl HookHost {
    /// Every such host, in the order of the drivers.
    pub fn all() -> impl Iterator<Item = HookHost> {
        DRIVERS.iter().filter_map(HookHost::of)
    }

    /// The host that a hook entry means if it has no `--host`.
    pub fn first() -> HookHost {
        HookHost::all().next().expect("at least one driver has hooks")
    }

    /// The host whose driver has this name.
    pub fn named(name: &str) -> Option<HookHost> {
        HookHost::of(Driver::named(name)?)
    }

    fn of(driver: &'static Driver) -> Option<HookHost> {
        Some(HookHost { driver, dialect: driver.hooks? })
    }
}

/// An argument's text without the space around it. A blank one counts as not given.
pub fn text_argument<'a>(arguments: &'a Arguments, name: &str) -> Option<&'a str> {
    let text = arguments.get(name)?.as_str()?.trim();
    if text.is_empty() { None } else { Some(text) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Entries that were written without `--host` are in users' files, and Codex has their hash.
    #[test]
    fn an_entry_without_a_host_means_codex() {
        assert_eq!(HookHost::first().driver.name, "codex");
    }

    #[test]
    fn each_dialect_knows_the_spawn_tools_of_its_pack() {
        for host in HookHost::all() {
            let pack = host.driver.pack();
            for tool in &pack.spec().unwrap().tools.spawn {
                assert_eq!(host.dialect.special_tool(tool), Some(SpecialTool::Spawn), "{tool}");
            }
        }
    }
}
