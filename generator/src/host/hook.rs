//! How each host words its hook events.

use std::path::PathBuf;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::base::text;

/// The name of the rules file in a host's folder. `packs/shared/guard.json.j2` renders it.
pub const RULES_FILE: &str = "rolecast-guard.json";

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Dialect {
    #[default]
    Codex,
    Claude,
}

/// A call that the rules may have something to say about.
pub struct Event {
    pub cwd: PathBuf,
    /// The role of the child that calls, or `None` for the main agent.
    pub child: Option<String>,
    pub act: Act,
}

pub enum Act {
    /// The arguments are `None` if they cannot be read.
    Spawn(Option<Map<String, Value>>),
    Command(Option<String>),
    Patch,
    /// The child is about to end with this message.
    End(String),
}

#[derive(Deserialize)]
struct Wire<'a> {
    hook_event_name: Option<String>,
    cwd: Option<PathBuf>,
    agent_id: Option<IgnoredAny>,
    agent_type: Option<String>,
    tool_name: Option<String>,
    /// Unparsed, so that nothing which a model writes can make the whole event unreadable.
    #[serde(borrow)]
    tool_input: Option<&'a RawValue>,
    last_assistant_message: Option<String>,
    stop_hook_active: Option<bool>,
    /// Only Copilot CLI sends this.
    timestamp: Option<IgnoredAny>,
    /// Only Cursor sends this.
    cursor_version: Option<IgnoredAny>,
}

impl Dialect {
    /// The dialect of a host, by its key in a policy.
    pub fn of(host: &str) -> Option<Dialect> {
        [Dialect::Codex, Dialect::Claude].into_iter().find(|dialect| dialect.pack() == host)
    }

    pub fn pack(self) -> &'static str {
        match self {
            Dialect::Codex => "codex",
            Dialect::Claude => "claude",
        }
    }

    /// The host's folder in a project.
    pub fn folder(self) -> &'static str {
        match self {
            Dialect::Codex => ".codex",
            Dialect::Claude => ".claude",
        }
    }

    /// Names the folder that the session began in, where an event's `cwd` follows the agent's `cd`.
    pub fn project_variable(self) -> Option<&'static str> {
        (self == Dialect::Claude).then_some("CLAUDE_PROJECT_DIR")
    }

    /// The argument of a spawn that names the role.
    pub fn role_argument(self) -> &'static str {
        match self {
            Dialect::Codex => "agent_type",
            Dialect::Claude => "subagent_type",
        }
    }

    /// Whether this is the host's own name for a child without a role.
    pub fn is_unnamed(self, name: &str) -> bool {
        match self {
            Dialect::Codex => ["", "default"].contains(&name),
            Dialect::Claude => ["", "generalpurpose", "fork"].contains(&text::fold(name).as_str()),
        }
    }

    /// Whether a spawn that asks for `asked` gets the role `name`, though they are spelled apart.
    pub fn is_alias(self, asked: &str, name: &str) -> bool {
        self == Dialect::Claude && text::fold(asked) == text::fold(name)
    }

    /// `None` for what is none of the guard's business.
    pub fn event(self, input: &str) -> serde_json::Result<Option<Event>> {
        let wire: Wire<'_> = serde_json::from_str(input.trim_start_matches('\u{feff}'))?;
        // These hosts run the hooks in Claude Code's settings too, with agents and tools of their own.
        if self == Dialect::Claude && (wire.timestamp.is_some() || wire.cursor_version.is_some()) {
            return Ok(None);
        }
        // A main agent that runs as a role has a type too, but no id.
        let child = wire.agent_id.map(|_| wire.agent_type.unwrap_or_default());
        let arguments = || serde_json::from_str::<Map<String, Value>>(wire.tool_input?.get()).ok();
        let act = match wire.hook_event_name.as_deref() {
            Some("PreToolUse") => match (self, wire.tool_name.as_deref().unwrap_or_default()) {
                (Dialect::Claude, "Agent" | "Task") => Act::Spawn(arguments()),
                // The second protocol puts its namespace in front, with nothing between.
                (Dialect::Codex, tool) if tool.ends_with("spawn_agent") && !tool.starts_with("mcp__") => {
                    Act::Spawn(arguments())
                }
                (Dialect::Codex, "Bash") if child.is_some() => {
                    Act::Command(arguments().and_then(|all| Some(all.get("command")?.as_str()?.to_owned())))
                }
                (Dialect::Codex, "apply_patch") if child.is_some() => Act::Patch,
                _ => return Ok(None),
            },
            // The flag says that a hook has sent the child back already.
            Some("SubagentStop") if wire.stop_hook_active != Some(true) => {
                Act::End(wire.last_assistant_message.unwrap_or_default())
            }
            _ => return Ok(None),
        };
        let cwd = wire.cwd.or_else(|| std::env::current_dir().ok()).unwrap_or_default();
        Ok(Some(Event { cwd, child, act }))
    }
}

pub trait HookDialect: Sync {}
