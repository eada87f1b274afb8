//! How Claude Code words its hook events.

mod transcript;

use crate::base::text;
use crate::host::hook::{Arguments, HandBack, HistoryLimit, HookDialect, RawEvent, SpecialTool};
use crate::host::view::Skill;
use crate::policy::History;

/// The built-in agent that goes on from its parent's conversation. No other child sees any of that.
const FORK: &str = "fork";

pub struct ClaudeHooks;

impl HookDialect for ClaudeHooks {
    fn special_tool(&self, name: &str) -> Option<SpecialTool> {
        match name {
            "Agent" | "Task" => Some(SpecialTool::Spawn),
            "Workflow" => Some(SpecialTool::Workflow),
            transcript::HAND_BACK_TOOL => Some(SpecialTool::HandBack),
            _ => None,
        }
    }

    fn role_behind_nickname(&self, event: &RawEvent<'_>) -> Option<String> {
        transcript::agent_type(event)
    }

    fn hand_back(&self, event: &RawEvent<'_>) -> HandBack {
        transcript::hand_back(event)
    }

    fn agent_of_skill(&self, skill: &Skill) -> Option<String> {
        if skill.field("context")? != "fork" {
            return None;
        }
        Some(skill.field("agent").unwrap_or_default().to_owned())
    }

    /// Such an agent is called `PLUGIN:NAME`, and no other may have a colon in its name.
    fn is_from_plugin(&self, name: &str) -> bool {
        name.contains(':')
    }

    fn limit_history(&self, history: History, role: &str, _arguments: &Arguments) -> HistoryLimit {
        if history == History::None && self.names_match(role, FORK) {
            HistoryLimit::Exceeded
        } else {
            HistoryLimit::Kept
        }
    }

    /// Copilot CLI and Cursor run the hooks in Claude Code's settings too, with agents and tools of
    /// their own. Each sends a field that Claude Code does not.
    fn is_from_another_host(&self, event: &RawEvent<'_>) -> bool {
        let is_from_copilot = event.timestamp.is_some();
        let is_from_cursor = event.cursor_version.is_some();
        is_from_copilot || is_from_cursor
    }

    /// A spawn of `Test-Reviewer` starts `test_reviewer`, and the hook sees the name as it was typed.
    fn names_match(&self, asked: &str, name: &str) -> bool {
        text::fold(asked) == text::fold(name)
    }

    fn project_variable(&self) -> Option<&'static str> {
        Some("CLAUDE_PROJECT_DIR")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::host::hook::Event;
    use crate::pack::Pack;

    #[test]
    fn other_hosts_that_read_these_settings_are_left_alone() {
        for event in [
            json!({ "hook_event_name": "PreToolUse", "tool_name": "Task", "tool_input": {} }),
            json!({ "hook_event_name": "SubagentStop", "agent_id": "1", "agent_type": "judge" }),
        ] {
            assert!(Event::read(&ClaudeHooks, &event.to_string()).unwrap().is_some(), "{event}");
            for field in ["timestamp", "cursor_version"] {
                let mut marked = event.clone();
                marked[field] = json!("1");
                assert_eq!(Event::read(&ClaudeHooks, &marked.to_string()).unwrap(), None, "{marked}");
            }
        }
    }

    #[test]
    fn names_match_loosely() {
        let pack = Pack::builtin("claude").unwrap();
        let spawn = &pack.spec().unwrap().spawn;
        for name in ["", "general-purpose", "General Purpose", "fork"] {
            assert!(ClaudeHooks.is_unnamed(spawn, name), "{name}");
        }
        assert!(!ClaudeHooks.is_unnamed(spawn, "Explore"));
        assert!(ClaudeHooks.names_match("Lead Dev", "lead_dev"));
    }

    #[test]
    fn only_a_fork_sees_history() {
        for (history, role, expected) in [
            (History::None, "Fork", HistoryLimit::Exceeded),
            (History::None, "builder", HistoryLimit::Kept),
            (History::OnRequest, "fork", HistoryLimit::Kept),
            (History::Host, "fork", HistoryLimit::Kept),
        ] {
            let limit = ClaudeHooks.limit_history(history, role, &Arguments::new());
            assert_eq!(limit, expected, "{history:?}: {role}");
        }
    }
}
