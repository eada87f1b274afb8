//! How Codex's tools are called.

use serde_json::{Value, json};

use super::Codex;
use crate::host::probe::play::task_name;
use crate::host::probe::script::{ToolSyntax, patch_adding};
use crate::system::standin::{Call, ModelRequest};

// The parent's model picks one of two spawn protocols, each with a namespace of its own.
const V1: &str = "multi_agent_v1";
const V2: &str = "collaboration";

impl ToolSyntax for Codex {
    fn spawn(&self, request: &ModelRequest, role: &str, cue: &str) -> Call {
        let v2_tool = format!("{V2}.spawn_agent");
        if request.offers(&v2_tool) {
            let input = json!({
                "agent_type": role,
                "message": cue,
                "task_name": task_name(cue),
                "fork_turns": "none",
            });
            Call::new(&v2_tool, input)
        } else {
            Call::new(&format!("{V1}.spawn_agent"), json!({ "agent_type": role, "message": cue }))
        }
    }

    fn shell(&self, request: &ModelRequest, command: &str) -> Call {
        direct_or_scripted(request, "exec_command", json!({ "cmd": command, "login": false }))
    }

    fn write(&self, request: &ModelRequest, path: &str, text: &str) -> Call {
        direct_or_scripted(request, "apply_patch", patch_adding(path, text))
    }

    fn wait(&self, request: &ModelRequest, spawn_result: &str) -> Option<Call> {
        // A spawn that failed returns plain text.
        let spawn_result: Value = serde_json::from_str(spawn_result).ok()?;
        match spawn_result["task_name"].as_str() {
            Some(task) => wait_in_v2(request, task),
            None => wait_in_v1(request, spawn_result["agent_id"].as_str()?),
        }
    }
}

/// Most models are offered only the tool `exec`, and call the others from a script in it.
fn direct_or_scripted(request: &ModelRequest, tool: &str, input: Value) -> Call {
    if request.tools.iter().any(|name| name == "exec" || name.ends_with(".exec")) {
        let script = format!("text(await tools.{tool}({input}));");
        Call::new("exec", script.into())
    } else {
        Call::new(tool, input)
    }
}

/// A child is over once its report is in the parent's input.
fn wait_in_v2(request: &ModelRequest, task: &str) -> Option<Call> {
    let input = request.body["input"].as_array()?;
    if input.iter().any(|item| item["author"] == task) {
        return None;
    }
    Some(Call::new(&format!("{V2}.wait_agent"), json!({ "timeout_ms": 10_000 })))
}

/// A child keeps its slot until it is closed, so the parent waits for it and then closes it. The ids
/// of the two calls are made from the child's, so that a request shows which are done.
fn wait_in_v1(request: &ModelRequest, agent_id: &str) -> Option<Call> {
    let steps = [
        ("wait_agent", json!({ "targets": [agent_id], "timeout_ms": 600_000 })),
        ("close_agent", json!({ "target": agent_id })),
    ];
    for (tool, input) in steps {
        let id = format!("{tool}_{agent_id}");
        if !request.results.contains_key(&id) {
            return Some(Call { id, tool: format!("{V1}.{tool}"), input });
        }
    }
    None
}
