//! Reads the event that a host sends to a hook.

use std::path::PathBuf;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::moment::BackgroundTask;
use super::{Arguments, HandBack, HookDialect, SpecialTool};
use crate::format::json;

/// Something that an agent is about to do, and that the rules may have a say in.
#[derive(Debug, PartialEq)]
pub struct Event {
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
///
/// A host goes on with a call whose event the guard cannot read. So a field that does not say who does what
/// counts as absent if it has an unexpected shape.
#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
pub struct RawEvent<'a> {
    pub hook_event_name: Option<String>,
    /// The agent's working directory.
    #[serde(default, deserialize_with = "if_readable")]
    pub cwd: Option<PathBuf>,
    #[serde(default, deserialize_with = "if_readable")]
    pub session_id: Option<String>,
    /// A host has one or the other for the person's prompt.
    #[serde(default, deserialize_with = "if_readable")]
    pub(super) prompt_id: Option<String>,
    #[serde(default, deserialize_with = "if_readable")]
    pub(super) turn_id: Option<String>,
    #[serde(default, deserialize_with = "if_readable")]
    pub(super) prompt: Option<String>,
    /// Why a session starts.
    #[serde(default, deserialize_with = "if_readable")]
    pub(super) source: Option<String>,
    /// Only a child has one. The type does not tell, because a main agent that runs as a role has one too.
    pub agent_id: Option<String>,
    pub(super) agent_type: Option<String>,
    pub(super) tool_name: Option<String>,
    #[serde(default, deserialize_with = "if_readable")]
    pub tool_use_id: Option<String>,
    /// This stays unparsed, so that nothing which a model writes can make the whole event unreadable.
    #[serde(borrow)]
    pub(super) tool_input: Option<&'a RawValue>,
    #[serde(borrow)]
    pub(super) tool_response: Option<&'a RawValue>,
    #[serde(default, deserialize_with = "if_readable")]
    pub(super) background_tasks: Option<Vec<BackgroundTask>>,
    #[serde(default, deserialize_with = "if_readable")]
    last_assistant_message: Option<String>,
    /// Whether a hook has sent the child back already.
    stop_hook_active: Option<bool>,
    #[serde(default, deserialize_with = "if_readable")]
    pub transcript_path: Option<PathBuf>,
    #[serde(default, deserialize_with = "if_readable")]
    pub agent_transcript_path: Option<PathBuf>,
    #[serde(default, deserialize_with = "if_readable")]
    pub permission_mode: Option<String>,
    /// Only its presence counts, for [`HookDialect::is_from_another_host`].
    pub timestamp: Option<IgnoredAny>,
    /// Only its presence counts, likewise.
    pub cursor_version: Option<IgnoredAny>,
}

impl<'a> RawEvent<'a> {
    /// Gives `None` for an event of another host.
    pub fn read(dialect: &dyn HookDialect, input: &'a str) -> serde_json::Result<Option<RawEvent<'a>>> {
        let raw: RawEvent<'a> = serde_json::from_str(input.trim_start_matches('\u{feff}'))?;
        Ok(if dialect.is_from_another_host(&raw) { None } else { Some(raw) })
    }

    /// Gives `None` for an event that no rule binds.
    pub fn event(&self, dialect: &dyn HookDialect) -> Option<Event> {
        let act = self.act(dialect)?;
        let mut child = None;
        if self.agent_id.is_some() {
            child = Some(
                dialect.role_behind_nickname(self).or_else(|| self.agent_type.clone()).unwrap_or_default(),
            );
        }
        Some(Event { child, act })
    }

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

    pub(super) fn arguments(&self) -> Option<Arguments> {
        json::read(self.tool_input?.get()).ok()
    }

    pub(super) fn argument(&self, name: &str) -> Option<String> {
        let arguments = self.arguments()?;
        Some(arguments.get(name)?.as_str()?.to_owned())
    }
}

fn if_readable<'de, D: Deserializer<'de>, T: DeserializeOwned>(field: D) -> Result<Option<T>, D::Error> {
    let written = <&RawValue>::deserialize(field)?;
    Ok(json::read(written.get()).unwrap_or(None))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::host::drivers::codex::hooks::CodexHooks;

    fn read(event: &Value) -> Option<Event> {
        RawEvent::read(&CodexHooks, &event.to_string()).unwrap()?.event(&CodexHooks)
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
        let event = call_by_child("Bash", json!({ "command": "ls" }));
        let expected = Event {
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
