//! Reads the event that a host sends to a hook.

use std::path::PathBuf;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::{Arguments, GuardedTool, HookDialect, SCRIPT_ARGUMENT};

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
    /// It starts a child, with these arguments. They are `None` if they cannot be read.
    Spawn(Option<Arguments>),
    /// It runs this script, which is `None` if it cannot be read.
    Command(Option<String>),
    /// It edits files.
    Patch,
    /// It ends with this message.
    End(String),
}

/// The fields of an event that the guard reads, as the host sends them.
#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
pub struct RawEvent<'a> {
    hook_event_name: Option<String>,
    cwd: Option<PathBuf>,
    agent_id: Option<IgnoredAny>,
    agent_type: Option<String>,
    tool_name: Option<String>,
    /// This stays unparsed, so that nothing which a model writes can make the whole event unreadable.
    #[serde(borrow)]
    tool_input: Option<&'a RawValue>,
    last_assistant_message: Option<String>,
    /// Whether a hook has sent the child back already.
    stop_hook_active: Option<bool>,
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
        let child = if raw.is_from_child() { Some(raw.agent_type.unwrap_or_default()) } else { None };
        Ok(Some(Event { cwd: raw.cwd, child, act }))
    }
}

impl RawEvent<'_> {
    /// The type does not tell, because a main agent that runs as a role has one too.
    fn is_from_child(&self) -> bool {
        self.agent_id.is_some()
    }

    fn act(&self, dialect: &dyn HookDialect) -> Option<Act> {
        match self.hook_event_name.as_deref()? {
            "PreToolUse" => self.tool_call(dialect),
            // A child is sent back only once, so that one which will not comply can still end.
            "SubagentStop" if self.stop_hook_active != Some(true) => {
                Some(Act::End(self.last_assistant_message.clone().unwrap_or_default()))
            }
            _ => None,
        }
    }

    fn tool_call(&self, dialect: &dyn HookDialect) -> Option<Act> {
        match dialect.guarded_tool(self.tool_name.as_deref()?)? {
            GuardedTool::Spawn => Some(Act::Spawn(self.arguments())),
            // No rule binds the main agent's commands and edits.
            GuardedTool::Shell | GuardedTool::Patch if !self.is_from_child() => None,
            GuardedTool::Shell => Some(Act::Command(self.script())),
            GuardedTool::Patch => Some(Act::Patch),
        }
    }

    fn arguments(&self) -> Option<Arguments> {
        serde_json::from_str(self.tool_input?.get()).ok()
    }

    fn script(&self) -> Option<String> {
        let arguments = self.arguments()?;
        Some(arguments.get(SCRIPT_ARGUMENT)?.as_str()?.to_owned())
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
            act: Act::Command(Some("ls".into())),
        };
        assert_eq!(read(&event), Some(expected));
    }

    #[test]
    fn what_no_rule_binds_is_no_event() {
        for event in [
            json!({ "hook_event_name": "PreToolUse", "tool_name": "apply_patch", "agent_type": "reviewer" }),
            json!({ "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": { "command": "rm -rf x" } }),
            json!({ "hook_event_name": "PreToolUse", "tool_name": "mcp__own__spawn_agent", "tool_input": {} }),
            json!({ "hook_event_name": "SubagentStop", "agent_id": "1", "stop_hook_active": true }),
            json!({ "hook_event_name": "SessionStart" }),
        ] {
            assert_eq!(read(&event), None, "{event}");
        }
    }

    #[test]
    fn a_child_that_says_nothing_ends_with_an_empty_message() {
        let event =
            json!({ "hook_event_name": "SubagentStop", "agent_id": "1", "last_assistant_message": null });
        assert_eq!(read(&event).unwrap().act, Act::End(String::new()));
    }

    #[test]
    fn arguments_too_deep_to_read_leave_the_event_readable() {
        let mut deep = json!(1);
        for _ in 0..200 {
            deep = json!([deep]);
        }
        let event = call_by_child("Bash", json!({ "command": "touch x", "more": deep }));
        assert_eq!(read(&event).unwrap().act, Act::Command(None));
    }
}
