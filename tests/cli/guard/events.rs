//! The guard's answer to single events.

use serde_json::{Value, json};

use super::{POLICY, call, project, refusal, send};
use crate::support::Sandbox;

const V2: &str = "collaborationspawn_agent";

fn ask(sandbox: &Sandbox, arguments: &str, event: &Value) -> Value {
    send(&mut sandbox.command(&format!("guard {arguments}")), event)
}

fn may_patch(sandbox: &Sandbox, arguments: &str, role: &str) -> bool {
    ask(sandbox, arguments, &call(role, "apply_patch", json!({}))).is_null()
}

fn end(role: &str, message: Value) -> Value {
    json!({ "hook_event_name": "SubagentStop", "agent_id": "1", "agent_type": role, "last_assistant_message": message })
}

#[test]
fn the_main_agent_and_strangers_are_left_alone() {
    let sandbox = project("delegation: { role_required: true, overrides: refuse, history: none }\n");
    let mut main_as_role = call("main", "apply_patch", json!({}));
    main_as_role["agent_type"] = json!("reviewer");
    for event in [
        main_as_role,
        call("main", "Bash", json!({ "command": "rm -rf x" })),
        call("main", V2, json!({ "agent_type": "stranger", "task_name": "t", "model": "m" })),
        call("main", "mcp__own__spawn_agent", json!({})),
        call("stranger", "Bash", json!({ "command": "touch x" })),
        call("stranger", "apply_patch", json!({})),
        call("stranger", V2, json!({ "task_name": "t" })),
        call("Reviewer", "apply_patch", json!({})),
        call("builder", "Bash", json!({ "command": "apply_patch < change" })),
        call("tester", "Bash", json!({ "command": "rg apply_patch > found" })),
        end("stranger", json!("done")),
        end("builder", json!("done")),
        json!({ "hook_event_name": "SessionStart" }),
    ] {
        assert_eq!(ask(&sandbox, "", &event), Value::Null, "{event}");
    }
}

#[test]
fn other_hosts_that_read_claudes_settings_are_left_alone() {
    let sandbox = project("delegation: { role_required: true }\n");
    for event in [call("main", "Task", json!({})), end("judge", json!("done"))] {
        assert_ne!(ask(&sandbox, "--host claude", &event), Value::Null);
        for mark in ["timestamp", "cursor_version"] {
            let mut event = event.clone();
            event[mark] = json!("1");
            assert_eq!(ask(&sandbox, "--host claude", &event), Value::Null);
        }
    }
}

#[test]
fn history_is_set_as_the_policy_says() {
    for (history, key, given, expected) in [
        ("none", "fork_turns", json!(null), json!("none")),
        ("none", "fork_turns", json!("all"), json!("none")),
        ("none", "fork_turns", json!("none"), json!(null)),
        ("none", "fork_context", json!(true), json!(false)),
        ("none", "fork_context", json!(null), json!(null)),
        ("on-request", "fork_turns", json!(null), json!("none")),
        ("on-request", "fork_turns", json!("all"), json!(null)),
        ("on-request", "fork_context", json!(true), json!(null)),
        ("host", "fork_turns", json!(null), json!(null)),
    ] {
        let sandbox = project(&format!("delegation: {{ history: {history} }}\n"));
        for role in [json!("builder"), json!(null)] {
            let mut input = json!({ "agent_type": role, "message": "m", key: given });
            if key == "fork_turns" {
                input["task_name"] = json!("t");
            }
            let answer = ask(&sandbox, "", &call("main", "spawn_agent", input.clone()));
            input[key] = expected.clone();
            let expected = if expected.is_null() { &expected } else { &input };
            assert_eq!(&answer["hookSpecificOutput"]["updatedInput"], expected, "{history}: {key} = {given}");
        }
    }
}

#[test]
fn an_override_is_refused_only_where_the_host_would_honour_it() {
    let sandbox = project(
        "  thinker: { description: T., instructions: T., effort: high }\ndelegation: { overrides: refuse }\n",
    );
    for (role, key, refused) in [
        ("builder", "model", false),
        ("builder", "reasoning_effort", false),
        ("thinker", "model", true),
        ("thinker", "reasoning_effort", false),
        ("lead_dev", "reasoning_effort", true),
    ] {
        let answer = ask(&sandbox, "", &call("lead_dev", V2, json!({ "agent_type": role, key: "x" })));
        assert_eq!(refusal(&answer).is_some(), refused, "{role} with {key}");
    }
    let loosely = call("main", "Agent", json!({ "subagent_type": "Lead Dev", "effort": "max" }));
    assert!(refusal(&ask(&sandbox, "--host claude", &loosely)).unwrap().contains("`lead_dev`"));
}

#[test]
fn the_hosts_own_names_for_no_role_are_no_role() {
    let sandbox = project("delegation: { role_required: true }\n");
    for (host, tool, key, name) in [
        ("codex", V2, "agent_type", " "),
        ("codex", V2, "agent_type", "default"),
        ("claude", "Agent", "subagent_type", "general-purpose"),
        ("claude", "Agent", "subagent_type", "fork"),
    ] {
        let answer = ask(&sandbox, &format!("--host {host}"), &call("main", tool, json!({ key: name })));
        assert!(refusal(&answer).unwrap().contains(&format!("Set `{key}` to `builder`")), "{name}");
    }
}

#[test]
fn an_outcome_is_the_last_line() {
    let sandbox = project("");
    for (message, is_given) in [
        (json!("Fine.\r\nSTATUS: PASS\r\n\r\n"), true),
        (json!("**Status:** `needs_work`"), true),
        (json!("```\nSTATUS: PASS\n```"), true),
        (json!("STATUS: PASS\nOr maybe not."), false),
        (json!("STATUS: PASSED"), false),
        (json!("STATUS: COMPLETE"), false),
        (json!(null), false),
    ] {
        assert_eq!(ask(&sandbox, "", &end("judge", message.clone())).is_null(), is_given, "{message}");
    }
}

#[test]
fn arguments_too_deep_to_read_do_not_get_past() {
    let deep = (0..200).fold(json!(1), |inner, _| json!([inner]));
    let answer =
        ask(&project(""), "", &call("reviewer", "Bash", json!({ "command": "touch x", "more": deep })));
    assert!(refusal(&answer).is_some());
}

#[test]
fn rules_are_read_as_editors_save_them() {
    let (sandbox, file) = (project(""), ".codex/rolecast-guard.json");
    sandbox.write(file, format!("\u{feff}{}", sandbox.read(file).replace('\n', "\r\n")));
    assert!(may_patch(&sandbox, "", "builder") && !may_patch(&sandbox, "", "reviewer"));
}

#[test]
fn claude_keeps_its_rules_when_the_agent_leaves_the_project() {
    let sandbox = project("");
    let mut event = end("judge", json!("done"));
    event["cwd"] = json!(sandbox.home);
    let answer =
        send(sandbox.command("guard --host claude").env("CLAUDE_PROJECT_DIR", &sandbox.project), &event);
    assert_eq!(answer["decision"], "block");
}

#[test]
fn a_project_replaces_a_users_role_only_if_codex_loads_it() {
    let sandbox = Sandbox::with_policy(POLICY);
    sandbox.run("install").exits(0);
    assert!(!may_patch(&sandbox, "--user", "reviewer"));
    let config = sandbox.read("../home/.codex/config.toml");
    for enforce in [true, false] {
        let policy = POLICY.replace("read-only", "write").replace("tester:", "runner:");
        sandbox.write("rolecast.yaml", format!("{policy}enforce: {enforce}\n"));
        sandbox.run("generate").exits(0);
        for (level, loaded) in [("untrusted", false), ("trusted", true)] {
            let trust = format!("\n[projects.{}]\ntrust_level = \"{level}\"\n", json!(sandbox.project));
            sandbox.write("../home/.codex/config.toml", format!("{config}{trust}"));
            assert_eq!(may_patch(&sandbox, "--user", "reviewer"), loaded, "{level}, enforce: {enforce}");
            assert!(!may_patch(&sandbox, "--user", "tester"));
        }
    }
}
