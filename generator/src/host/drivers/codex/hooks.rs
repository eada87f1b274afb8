//! How Codex words its hook events.
//!
//! Codex has two protocols for starting a child, and the main agent's model decides which is in use.

use super::{approval, trust};
use crate::host::hook::{Arguments, HistoryLimit, HookDialect, SessionFolders, SpecialTool, text_argument};
use crate::host::view::HostView;
use crate::pack::HostSpec;
use crate::plan::Step;
use crate::policy::History;

/// Codex's own tools for the resources of MCP servers.
pub(super) const RESOURCE_TOOLS: [&str; 3] =
    ["list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"];

pub struct CodexHooks;

impl HookDialect for CodexHooks {
    fn special_tool(&self, name: &str) -> Option<SpecialTool> {
        match name {
            _ if RESOURCE_TOOLS.contains(&name) => Some(SpecialTool::McpResources),
            // The second protocol puts its namespace in front of the name, with nothing between.
            _ if name.ends_with("spawn_agent") && !name.starts_with("mcp__") => Some(SpecialTool::Spawn),
            _ => None,
        }
    }

    fn limit_history(&self, history: History, _role: &str, arguments: &Arguments) -> HistoryLimit {
        // Only the second protocol has a `task_name`.
        if arguments.contains_key("task_name") {
            limit_fork_turns(history, arguments)
        } else {
            limit_fork_context(history, arguments)
        }
    }

    /// Codex also drops the underscores next to the `__` between a server and its tool.
    fn mcp_spelling(&self, name: &str) -> String {
        name.replace(|c: char| !c.is_ascii_alphanumeric(), "_").trim_matches('_').to_owned()
    }

    fn needs_approval(&self, step: &Step) -> bool {
        approval::is_needed_after(step)
    }

    fn skips_an_entry(&self, view: &HostView<'_>, folders: &SessionFolders<'_>, in_home: bool) -> bool {
        approval::is_partial(view, folders, in_home)
    }

    fn needs_sign_of_life(&self) -> bool {
        true
    }

    fn patch_commands(&self) -> &'static [&'static str] {
        &["apply_patch", "applypatch"]
    }

    fn loads_project(&self, spec: &HostSpec, folders: &SessionFolders<'_>) -> bool {
        trust::is_session_trusted(spec, folders)
    }
}

/// The second protocol passes on all history, unless `fork_turns` says otherwise.
fn limit_fork_turns(history: History, arguments: &Arguments) -> HistoryLimit {
    const ARGUMENT: &str = "fork_turns";
    let turns = text_argument(arguments, ARGUMENT);
    let is_kept = match history {
        History::Host => true,
        History::OnRequest => turns.is_some(),
        History::None => turns == Some("none"),
    };
    if is_kept { HistoryLimit::Kept } else { HistoryLimit::Set { argument: ARGUMENT, value: "none".into() } }
}

/// The first protocol passes on no history, unless `fork_context` asks for it.
fn limit_fork_context(history: History, arguments: &Arguments) -> HistoryLimit {
    const ARGUMENT: &str = "fork_context";
    let asks_for_history = arguments.get(ARGUMENT).is_some_and(|value| value == true);
    if history == History::None && asks_for_history {
        HistoryLimit::Set { argument: ARGUMENT, value: false.into() }
    } else {
        HistoryLimit::Kept
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::pack::Pack;

    #[test]
    fn tools_are_known_in_both_protocols() {
        for (name, expected) in [
            ("spawn_agent", Some(SpecialTool::Spawn)),
            ("collaborationspawn_agent", Some(SpecialTool::Spawn)),
            ("read_mcp_resource", Some(SpecialTool::McpResources)),
            ("mcp__own__spawn_agent", None),
            ("collaborationwait_agent", None),
        ] {
            assert_eq!(CodexHooks.special_tool(name), expected, "{name}");
        }
    }

    #[test]
    fn history_is_set_as_the_policy_says() {
        // The last column is the value that the guard sets, if it sets one.
        for (history, argument, given, set) in [
            (History::None, "fork_turns", Value::Null, Some(json!("none"))),
            (History::None, "fork_turns", json!("all"), Some(json!("none"))),
            (History::None, "fork_turns", json!("none"), None),
            (History::None, "fork_context", json!(true), Some(json!(false))),
            (History::None, "fork_context", Value::Null, None),
            (History::OnRequest, "fork_turns", Value::Null, Some(json!("none"))),
            (History::OnRequest, "fork_turns", json!("all"), None),
            (History::OnRequest, "fork_context", json!(true), None),
            (History::Host, "fork_turns", Value::Null, None),
        ] {
            let mut arguments = Arguments::new();
            arguments.insert(argument.into(), given.clone());
            if argument == "fork_turns" {
                arguments.insert("task_name".into(), "t".into());
            }
            let expected = match set {
                Some(value) => HistoryLimit::Set { argument, value },
                None => HistoryLimit::Kept,
            };
            for role in ["builder", ""] {
                let limit = CodexHooks.limit_history(history, role, &arguments);
                assert_eq!(limit, expected, "{history:?}: {argument} = {given}");
            }
        }
    }

    #[test]
    fn names_are_taken_as_they_are_spelled() {
        let pack = Pack::builtin("codex").unwrap();
        let spawn = &pack.spec().unwrap().spawn;
        assert!(CodexHooks.is_unnamed(spawn, ""));
        assert!(CodexHooks.is_unnamed(spawn, "default"));
        assert!(!CodexHooks.is_unnamed(spawn, "Default"));
        assert!(!CodexHooks.names_match("Lead Dev", "lead_dev"));
    }
}
