//! The way from a policy, by its rules file, to the guard's answer.

use serde_json::{Value, json};

use super::{POLICY, USER_CONFIG, call_by_child, call_by_main, project, refusal, send, trust_table};
use crate::support::Sandbox;

fn ask(sandbox: &Sandbox, arguments: &str, event: &Value) -> Value {
    send(&mut sandbox.command(&format!("guard {arguments}")), event)
}

/// Whether the user-wide entry lets the role edit a file.
fn may_patch(sandbox: &Sandbox, role: &str) -> bool {
    ask(sandbox, "--user", &call_by_child(role, "apply_patch", json!({}))).is_null()
}

fn the_policys_history_reaches_the_spawn() {
    let asks_for_all = json!({ "agent_type": "builder", "task_name": "t", "fork_turns": "all" });
    let does_not_say = json!({ "agent_type": "builder", "task_name": "t" });
    let limited = json!({ "agent_type": "builder", "task_name": "t", "fork_turns": "none" });
    for (history, arguments, expected) in [
        ("none", &asks_for_all, &limited),
        ("on-request", &does_not_say, &limited),
        ("host", &does_not_say, &Value::Null),
    ] {
        let sandbox = project(&format!("delegation: {{ history: {history} }}\n"));
        let answer = ask(&sandbox, "", &call_by_main("collaborationspawn_agent", arguments.clone()));
        assert_eq!(&answer["hookSpecificOutput"]["updatedInput"], expected, "{history}");
    }
}

fn an_override_is_refused_only_where_the_host_would_honour_it() {
    let sandbox = project(
        "  thinker: { description: T., instructions: T., effort: high }\ndelegation: { overrides: refuse }\n",
    );
    let rules: Value = serde_json::from_str(&sandbox.read(".codex/rolecast-guard.json")).unwrap();
    assert_eq!(rules["roles"]["builder"]["fixed"], json!([]));
    assert_eq!(rules["roles"]["thinker"]["fixed"], json!(["model"]));
    assert_eq!(rules["roles"]["lead_dev"]["fixed"], json!(["model", "reasoning_effort"]));

    let loosely_named = call_by_main("Agent", json!({ "subagent_type": "Lead Dev", "effort": "max" }));
    assert!(refusal(&ask(&sandbox, "--host claude", &loosely_named)).contains("`lead_dev`"));
}

fn the_hosts_own_names_for_no_role_are_no_role() {
    let sandbox = project("delegation: { role_required: true }\n");
    for (host, tool, argument, name) in [
        ("codex", "collaborationspawn_agent", "agent_type", "default"),
        ("claude", "Agent", "subagent_type", "general-purpose"),
    ] {
        let answer = ask(&sandbox, &format!("--host {host}"), &call_by_main(tool, json!({ argument: name })));
        assert!(refusal(&answer).contains(&format!("Set `{argument}` to `builder`")), "{name}");
    }
}

fn claude_keeps_its_rules_when_the_agent_leaves_the_project() {
    let sandbox = project("");
    let event = json!({
        "hook_event_name": "SubagentStop",
        "cwd": sandbox.home,
        "agent_id": "1",
        "agent_type": "judge",
        "last_assistant_message": "done",
    });
    let mut guard = sandbox.command("guard --host claude");
    guard.env("CLAUDE_PROJECT_DIR", &sandbox.project);
    assert_eq!(send(&mut guard, &event)["decision"], "block");
}

fn a_project_replaces_a_users_role_only_if_codex_loads_it() {
    let sandbox = Sandbox::with_policy(POLICY);
    sandbox.run("install").exits(0);
    assert!(!may_patch(&sandbox, "reviewer"));

    let config = sandbox.read(USER_CONFIG);
    // The project's `reviewer` may write, and the project has no `tester`.
    let policy = POLICY.replace("read-only", "write").replace("tester:", "runner:");
    for enforce in [true, false] {
        sandbox.write("rolecast.yaml", format!("{policy}enforce: {enforce}\n"));
        sandbox.run("generate").exits(0);
        for (level, is_loaded) in [("untrusted", false), ("trusted", true)] {
            sandbox.write(USER_CONFIG, format!("{config}{}", trust_table(&sandbox, level)));
            assert_eq!(may_patch(&sandbox, "reviewer"), is_loaded, "{level}, enforce: {enforce}");
            assert!(!may_patch(&sandbox, "tester"));
        }
    }
}

fn a_nearer_agent_is_known_as_the_host_knows_it() {
    let agent =
        |name: &str| format!("name = '{name}'\ndescription = 'd'\ndeveloper_instructions = 'Work.'\n");
    let cases = [
        (".codex/agents/team/other.toml", agent("reviewer"), true),
        (".codex/agents/reviewer.toml", agent("other"), false),
        // Codex drops this one, and falls back on the user's role.
        (".codex/agents/reviewer.toml", agent("reviewer") + "effort = 'low'", false),
        // It takes the missing description from the user's role, and runs the project's file.
        (".codex/agents/reviewer.toml", agent("reviewer").replace("description = 'd'", ""), true),
        (".codex/config.toml", "agents.reviewer.description = 'd'".to_owned(), false),
        (".codex/config.toml", "agents.reviewer.config_file = '../role.toml'".to_owned(), true),
    ];
    for (path, text, replaces) in cases {
        let sandbox = Sandbox::with_policy(POLICY);
        sandbox.run("install").exits(0);
        sandbox.write(USER_CONFIG, sandbox.read(USER_CONFIG) + &trust_table(&sandbox, "trusted"));
        sandbox.write("role.toml", "developer_instructions = 'Work.'");
        sandbox.write(path, &text);
        assert_eq!(may_patch(&sandbox, "reviewer"), replaces, "{path}: {text}");
    }
}

crate::tests! {
    a_nearer_agent_is_known_as_the_host_knows_it,
    the_policys_history_reaches_the_spawn,
    an_override_is_refused_only_where_the_host_would_honour_it,
    the_hosts_own_names_for_no_role_are_no_role,
    claude_keeps_its_rules_when_the_agent_leaves_the_project,
    a_project_replaces_a_users_role_only_if_codex_loads_it,
}
