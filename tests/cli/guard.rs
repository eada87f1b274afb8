//! `rolecast guard`, through the binary. The verdicts, the hosts' dialects and the judging of scripts
//! also have direct tests beside their code.

#[cfg(unix)]
mod absent;
mod approvals;
mod claude;
mod events;
mod grants;
mod real;
mod scripts;

use std::io::Write;
use std::process::{Command, Stdio};

use rolecast::internals::{Format, document, guard};
use serde_json::{Value, json};

use crate::support::Sandbox;

const POLICY: &str = include_str!("../cases/guard/policy.yaml");

/// Codex's config in a sandbox's home, from its project.
const USER_CONFIG: &str = "../home/.codex/config.toml";

/// A project that is generated from [`POLICY`] with some lines added.
fn project(more_lines: &str) -> Sandbox {
    let sandbox = Sandbox::with_policy(&format!("{POLICY}{more_lines}"));
    sandbox.run("generate").exits(0);
    sandbox
}

/// The table of Codex's config that gives the sandbox's project a level of trust.
fn trust_table(sandbox: &Sandbox, level: &str) -> String {
    format!("\n[projects.{}]\ntrust_level = \"{level}\"\n", json!(sandbox.project))
}

fn guard_hooks(sandbox: &Sandbox) -> Vec<guard::Hook> {
    let file = sandbox.project.join(".codex/hooks.json");
    let text = std::fs::read_to_string(&file).unwrap_or_default();
    guard::hooks(&file, &document::parse(Format::Json, &text).unwrap().keys)
}

/// Trusts the project and approves the guard, as its user would.
fn approve(sandbox: &Sandbox) {
    let mut config = trust_table(sandbox, "trusted");
    for hook in guard_hooks(sandbox) {
        config += &format!("[hooks.state.{}]\ntrusted_hash = \"{}\"\n", json!(hook.key), hook.hash);
    }
    sandbox.write(USER_CONFIG, config);
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in {text}");
}

/// What `audit` finds in the sandbox's logs, each as its role, its kind and what the logs show.
fn drift(sandbox: &Sandbox) -> Vec<String> {
    let report = sandbox.run("audit --format json").exits(0).json();
    let mut found = Vec::new();
    for drift in report["drift"].as_array().unwrap() {
        let words: Vec<_> = ["role", "kind", "actual"].iter().filter_map(|key| drift[key].as_str()).collect();
        found.push(words.join(" "));
    }
    found
}

/// Sends an event to the guard. `Null` stands for no answer.
#[track_caller]
fn send(command: &mut Command, event: &Value) -> Value {
    let mut guard = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    guard.stdin.take().unwrap().write_all(event.to_string().as_bytes()).unwrap();
    let output = guard.wait_with_output().unwrap();
    assert!(output.status.success(), "{} for {event}", output.status);
    if output.stdout.is_empty() {
        return Value::Null;
    }
    serde_json::from_slice(&output.stdout).unwrap()
}

fn call_by_main(tool: &str, input: Value) -> Value {
    json!({ "hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": input })
}

fn call_by_child(role: &str, tool: &str, input: Value) -> Value {
    let mut event = call_by_main(tool, input);
    event["agent_id"] = json!("1");
    event["agent_type"] = json!(role);
    event
}

/// Why the guard refused. It must have.
#[track_caller]
fn refusal(answer: &Value) -> &str {
    let output = &answer["hookSpecificOutput"];
    assert_eq!(output["permissionDecision"], "deny", "{answer}");
    output["permissionDecisionReason"].as_str().unwrap()
}

crate::tests! {
    modules: [#[cfg(unix)] absent, approvals, claude, events, grants, real, scripts],
}
