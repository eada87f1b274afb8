//! Codex.

use serde_json::{Value, json};

use crate::verify::script::Dialect;
use crate::verify::standin::{Call, Request};

pub struct Codex;

/// The parent's model picks one of two spawn protocols, each with a namespace of its own.
const V1: &str = "multi_agent_v1";
const V2: &str = "collaboration";

impl Codex {
    /// Arguments that send every request to the stand-in, and nothing anywhere else.
    pub fn offline(url: &str) -> Vec<String> {
        let provider = format!(
            "model_providers.rolecast={{name=\"rolecast\",base_url=\"{url}/v1\",wire_api=\"responses\",\
             request_max_retries=0,stream_max_retries=0}}"
        );
        let settings = [
            "model_provider=\"rolecast\"",
            &provider,
            "analytics.enabled=false",
            "features.plugins=false",
            "features.apps=false",
            "features.shell_snapshot=false",
            "features.memories=false",
        ];
        settings.iter().flat_map(|setting| ["-c", setting]).map(str::to_owned).collect()
    }
}

/// Most models call the other tools from a script.
fn scripted(request: &Request, tool: &str, input: Value) -> Call {
    if request.tools.iter().any(|name| name.rsplit('.').next() == Some("exec")) {
        Call::new("exec", json!(format!("text(await tools.{tool}({input}));")))
    } else {
        Call::new(tool, input)
    }
}

impl Dialect for Codex {
    fn spawn(&self, request: &Request, role: &str, cue: &str) -> Call {
        let mut input = json!({ "agent_type": role, "message": cue });
        let space = if request.offers(&format!("{V2}.spawn_agent")) { V2 } else { V1 };
        if space == V2 {
            // The name comes back in the child's report, where it must not read as a cue.
            (input["task_name"], input["fork_turns"]) = (json!(cue.replace("cue", "task")), json!("none"));
        }
        Call::new(&format!("{space}.spawn_agent"), input)
    }

    fn shell(&self, request: &Request, command: &str) -> Call {
        scripted(request, "exec_command", json!({ "cmd": command, "login": false }))
    }

    fn write(&self, request: &Request, path: &str, text: &str) -> Call {
        scripted(request, "apply_patch", super::patch(path, text))
    }

    fn wait(&self, request: &Request, spawned: &str) -> Option<Call> {
        let spawned: Value = serde_json::from_str(spawned).ok()?;
        if let Some(task) = spawned["task_name"].as_str() {
            let reported = request.body["input"].as_array()?.iter().any(|item| item["author"] == task);
            return (!reported)
                .then(|| Call::new(&format!("{V2}.wait_agent"), json!({ "timeout_ms": 10_000 })));
        }
        // A child keeps its slot until it is closed.
        let id = spawned["agent_id"].as_str()?;
        let steps = [
            ("wait_agent", json!({ "targets": [id], "timeout_ms": 600_000 })),
            ("close_agent", json!({ "target": id })),
        ];
        let calls = steps.map(|(tool, input)| Call {
            id: format!("{tool}_{id}"),
            tool: format!("{V1}.{tool}"),
            input,
        });
        calls.into_iter().find(|call| !request.results.contains_key(&call.id))
    }
}
