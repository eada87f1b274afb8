//! `rolecast guard`

mod approvals;
mod events;
mod real;
mod scripts;

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Sandbox, cases};

const POLICY: &str = include_str!("../cases/guard/policy.yaml");

#[test]
fn cases() {
    cases::run("guard");
}

/// A project that is generated from [`POLICY`] with some lines added.
fn project(more: &str) -> Sandbox {
    let sandbox = Sandbox::with_policy(&format!("{POLICY}{more}"));
    sandbox.run("generate").exits(0);
    sandbox
}

/// Sends an event to the guard. `Null` is no answer.
#[track_caller]
fn send(command: &mut Command, event: &Value) -> Value {
    let mut guard = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    guard.stdin.take().unwrap().write_all(event.to_string().as_bytes()).unwrap();
    let output = guard.wait_with_output().unwrap();
    assert!(output.status.success(), "{} for {event}", output.status);
    if output.stdout.is_empty() { Value::Null } else { serde_json::from_slice(&output.stdout).unwrap() }
}

/// A call by a child, or by the main agent for `main`.
fn call(caller: &str, tool: &str, input: Value) -> Value {
    let mut event = json!({ "hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": input });
    if caller != "main" {
        (event["agent_id"], event["agent_type"]) = (json!("1"), json!(caller));
    }
    event
}

/// Why the guard refused, if it did.
fn refusal(answer: &Value) -> Option<&str> {
    let output = &answer["hookSpecificOutput"];
    output["permissionDecisionReason"].as_str().filter(|_| output["permissionDecision"] == "deny")
}
