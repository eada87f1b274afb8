//! Reads the event that a host sends to a hook.

use std::path::PathBuf;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::{Arguments, HandBack, HookDialect, SpecialTool};

/// Something that an agent is about to do, and that the rules may have a say in.
#[derive(Debug, PartialEq)]
pub struct Event {
    /// The agent's working directory, if the host gives it.
    pub cwd: Option<PathBuf>,
    /// The role of the child that acts, or `None` for the main agent.
    pub child: Option<String>,
    pub act: Act,
}

#[derive(Debug, PartialEq)]
pub enum Act {
    /// Its session begins, or goes on after a pause or a compaction.
    StartSession,
    /// It starts a child, with these arguments. They are `None` if they cannot be read.
    Spawn(Option<Arguments>),
    /// It runs a program that starts children.
    Workflow,
    /// It calls a tool that is not a [`SpecialTool`]. The arguments are `None` if they cannot be read.
    Call { tool: String, arguments: Option<Arguments> },
    /// It asks for the resources of this MCP server, or of every one.
    McpResources(Option<String>),
    /// It gives its report through a tool.
    HandBack(Report),
    /// It ends.
    End(Report),
}

/// What a child tells its parent.
#[derive(Debug, PartialEq)]
pub struct Report {
    pub text: String,
    /// The child may not be asked for another. It is asked only once, so that one which will not comply
    /// can still end. And a host takes no second report from a child that has handed one back.
    pub is_final: bool,
}

/// The fields of an event that the guard reads, as the host sends them.
#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
pub struct RawEvent<'a> {
    hook_event_name: Option<String>,
    cwd: Option<PathBuf>,
    /// Only a child has one. The type does not tell, because a main agent that runs as a role has one too.
    pub agent_id: Option<String>,
    agent_type: Option<String>,
    tool_name: Option<String>,
    pub tool_use_id: Option<String>,
    /// This stays unparsed, so that nothing which a model writes can make the whole event unreadable.
    #[serde(borrow)]
    tool_input: Option<&'a RawValue>,
    last_assistant_message: Option<String>,
    /// Whether a hook has sent the child back already.
    stop_hook_active: Option<bool>,
    pub transcript_path: Option<PathBuf>,
    pub agent_transcript_path: Option<PathBuf>,
    pub permission_mode: Option<String>,
    /// Only its presence counts, for [`HookDialect::is_from_another_host`].
    pub timestamp: Option<IgnoredAny>,
    /// Only its presence counts, likewise.
    pub cursor_version: Option<IgnoredAny>,
}

impl Event {
    /// Gives `None` for an event that is none of the guard's business.
    pub fn read(dialect: &dyn HookDialect, input: &str) -> serde_json::Result<Option<Event>> {
        let raw: RawEvent<'_> = serde_json::from_str(input.trim_start_matches('\u{feff}'))?;
        if dialect.is_from_another_host(&raw) {
            return Ok(None);
        }
        let Some(act) = raw.act(dialect) else { return Ok(None) };
        let mut child = None;
        if raw.agent_id.is_some() {
            child = Some(dialect.role_behind_nickname(&raw).or(raw.agent_type).unwrap_or_default());
        }
        Ok(Some(Event { cwd: raw.cwd, child, act }))
    }
}

impl RawEvent<'_> {
    /// The packs register the guard for more events and tools than are read here, because a new entry
    /// would need a new approval.
    fn act(&self, dialect: &dyn HookDialect) -> Option<Act> {
        match self.hook_event_name.as_deref()? {
            "SessionStart" if dialect.needs_sign_of_life() => Some(Act::StartSession),
            "PreToolUse" => self.tool_call(dialect),
            "SubagentStop" => Some(Act::End(self.last_report(dialect))),
            _ => None,
        }
    }

    fn tool_call(&self, dialect: &dyn HookDialect) -> Option<Act> {
        let name = self.tool_name.as_deref()?;
        match dialect.special_tool(name) {
            Some(SpecialTool::Spawn) => Some(Act::Spawn(self.arguments())),
            Some(SpecialTool::Workflow) => Some(Act::Workflow),
            // The rules bind only how the main agent starts children.
            _ if self.agent_id.is_none() => None,
            Some(SpecialTool::McpResources) => Some(Act::McpResources(self.argument("server"))),
            Some(SpecialTool::HandBack) => Some(Act::HandBack(Report {
                text: self.argument("message").unwrap_or_default(),
                is_final: dialect.hand_back(self) != HandBack::NotTried,
            })),
            None => Some(Act::Call { tool: name.to_owned(), arguments: self.arguments() }),
        }
    }

    /// What the parent gets from a child that ends: what it has handed back, or else its last message.
    fn last_report(&self, dialect: &dyn HookDialect) -> Report {
        let message = self.last_assistant_message.clone().unwrap_or_default();
        match dialect.hand_back(self) {
            HandBack::Tried(text) => Report { text, is_final: true },
            HandBack::Unknown => Report { text: message, is_final: true },
            HandBack::NotTried => Report { text: message, is_final: self.stop_hook_active == Some(true) },
        }
    }

    fn arguments(&self) -> Option<Arguments> {
        serde_json::from_str(self.tool_input?.get()).ok()
    }

    fn argument(&self, name: &str) -> Option<String> {
        let arguments = self.arguments()?;
        Some(arguments.get(name)?.as_str()?.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::host::drivers::codex::hooks::CodexHooks;

    fn read(event: &Value) -> Option<Event> {
        Event::read(&CodexHooks, &event.to_string()).unwrap()
    }

    fn call_by_child(tool: &str, input: Value) -> Value {
        json!({
            "hook_event_name": "PreToolUse",
            "agent_id": "1",
            "agent_type": "reviewer",
            "tool_name": tool,
            "tool_input": input,
        })
    }

    #[test]
    fn a_childs_call_has_its_role_and_its_script() {
        let mut event = call_by_child("Bash", json!({ "command": "ls" }));
        event["cwd"] = json!("/project");
        let expected = Event {
            cwd: Some("/project".into()),
            child: Some("reviewer".into()),
            act: Act::Call {
                tool: "Bash".into(),
                arguments: json!({ "command": "ls" }).as_object().cloned(),
            },
        };
        assert_eq!(read(&event), Some(expected));
    }

    #[test]
    fn what_no_rule_binds_is_no_event() {
        for event in [
            json!({ "hook_event_name": "PreToolUse", "tool_name": "apply_patch", "agent_type": "reviewer" }),
            json!({ "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": { "command": "rm -rf x" } }),
            json!({ "hook_event_name": "PreToolUse", "tool_name": "mcp__own__spawn_agent", "tool_input": {} }),
            json!({ "hook_event_name": "PostToolUse", "agent_id": "1", "tool_name": "spawn_agent" }),
            json!({ "hook_event_name": "Stop", "stop_hook_active": false }),
        ] {
            assert_eq!(read(&event), None, "{event}");
        }
    }

    #[test]
    fn a_child_that_says_nothing_ends_with_an_empty_message() {
        let event =
            json!({ "hook_event_name": "SubagentStop", "agent_id": "1", "last_assistant_message": null });
        assert_eq!(read(&event).unwrap().act, Act::End(Report { text: String::new(), is_final: false }));
    }

    #[test]
    fn arguments_too_deep_to_read_leave_the_event_readable() {
        let mut deep = json!(1);
        for _ in 0..200 {
            deep = json!([deep]);
        }
        let event = call_by_child("Bash", json!({ "command": "touch x", "more": deep }));
        assert_eq!(read(&event).unwrap().act, Act::Call { tool: "Bash".into(), arguments: None });
    }
}
