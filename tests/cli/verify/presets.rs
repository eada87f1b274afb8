//! The presets pass on the real hosts.

use serde_json::{Value, json};

use super::{PROVABLE, Project};
use crate::support::{Run, SMALL, Sandbox};

const ALL_TARGETS: &str = "--target codex,claude,opencode,copilot,gemini,kilo,qwen,cursor,base-md";
const DEFAULT_HOSTS: [&str; 2] = ["codex", "claude"];

/// Runs `command` and then `verify` with `arguments`. Exactly `hosts` must be verified, each with this
/// many `roles` and no warning. Returns the report.
#[track_caller]
fn check(command: &str, arguments: &str, hosts: &[&str], roles: usize) -> Value {
    let project = Project::after(Sandbox::new(), command);
    let report = Run::of(&mut project.verifier(&format!("--format json {arguments}"))).exits(0).json();
    let verified = report["hosts"].as_object().unwrap();
    assert_eq!(verified.len(), hosts.len(), "{:?}", verified.keys().collect::<Vec<_>>());
    for &name in hosts {
        let host = &verified[name];
        let passed = host["roles"].as_object().unwrap().values().filter(|role| role["ok"] == true);
        assert_eq!(passed.count(), roles, "{name}");
        // Copilot's main model cannot be seen offline, and that is never a pass.
        let main_is_ok = if name == "copilot" { Value::Null } else { Value::Bool(true) };
        assert_eq!(host["main"]["ok"], main_is_ok, "{name}");
        for diagnostic in host["diagnostics"].as_array().unwrap() {
            assert_ne!(diagnostic["severity"], "warning", "{diagnostic:#}");
        }
    }
    report
}

fn model_and_effort(agent: &Value) -> [&Value; 2] {
    [&agent["model"], &agent["effort"]]
}

/// What holds a role to its access, its delegation and its outcomes.
fn holders(role: &Value) -> [&Value; 3] {
    ["access", "delegate", "returns"].map(|aspect| &role["checks"][aspect]["held_by"])
}

fn contract_loop() {
    let report = check("init --preset contract-loop", "", &DEFAULT_HOSTS, 9);
    let codex = &report["hosts"]["codex"];
    let claude = &report["hosts"]["claude"];
    assert_eq!(codex["version"], "0.177.4");
    assert_eq!(claude["version"], "2.1.358");
    assert_eq!(model_and_effort(&codex["main"]), ["gpt-5.6-sol", "medium"]);
    assert_eq!(model_and_effort(&codex["roles"]["test_runner"]), ["gpt-5.6-luna", "low"]);
    assert_eq!(model_and_effort(&claude["roles"]["implementer_deep"]), ["claude-sonnet-5-6", "high"]);
    assert_eq!(holders(&codex["roles"]["planner"]), ["guard", "guard", "guard"]);
    assert_eq!(holders(&claude["roles"]["planner"]), ["host", "host", "guard"]);

    for host in [codex, claude] {
        assert_eq!(host["main"]["checks"]["goal"]["held_by"], "guard");
    }

    // A legacy model is advice, with the line to change.
    let advice = &codex["diagnostics"][0];
    assert_eq!(advice["severity"], "note");
    assert_eq!(advice["at"]["file"], "rolecast.yaml");
    assert!(advice["help"].as_str().unwrap().contains("`gpt-6-luna`"), "{advice}");
}

fn task_aware() {
    let report = check("init --preset task-aware", "", &DEFAULT_HOSTS, 6);
    for host in DEFAULT_HOSTS {
        assert_eq!(report["hosts"][host]["main"]["checks"]["role_required"]["held_by"], "guard");
    }
    assert_eq!(report["hosts"]["codex"]["main"]["checks"]["overrides"]["held_by"], "host");
}

fn harness() {
    check("init --preset harness", "", &DEFAULT_HOSTS, 4);
}

fn contract_loop_with_every_target() {
    let report = check(&format!("init --preset contract-loop {ALL_TARGETS}"), "", &PROVABLE, 9);
    assert_eq!(report["skipped"], json!({ "cursor": "Cursor cannot be proved offline" }));
}

fn task_aware_with_every_target() {
    check(&format!("init --preset task-aware {ALL_TARGETS}"), "", &PROVABLE, 6);
}

fn harness_with_every_target() {
    check(&format!("init --preset harness {ALL_TARGETS}"), "", &PROVABLE, 4);
}

fn task_aware_installed_for_the_user() {
    check("install --preset task-aware", "--user", &DEFAULT_HOSTS, 6);
}

fn a_policy_in_a_subfolder_beside_an_installation() {
    let sandbox = Sandbox::new();
    sandbox.run("install --preset task-aware").exits(0);
    let project = Project::after(sandbox, "init --preset harness");
    project.write("my app/rolecast.yaml", SMALL);
    project.run("generate --policy 'my app/rolecast.yaml'").exits(0);
    Run::of(&mut project.verifier("")).exits(0).says("Claude Code 2.1.358: 4 roles verified");
    let inner = Run::of(project.verifier("").current_dir(project.project.join("my app")));
    inner.exits(0).says("Codex 0.177.4: 2 roles verified");
}

fn an_installation_on_every_host_with_its_main_model() {
    let command = "install --preset contract-loop --set-main --target codex,claude,opencode,copilot,gemini,kilo,qwen,cursor";
    let report = check(command, "--user", &PROVABLE, 9);
    for host in ["codex", "claude", "opencode", "gemini", "kilo", "qwen"] {
        assert_eq!(report["hosts"][host]["main"]["checks"]["effort"]["declared"], "medium", "{host}");
    }
}

crate::tests! {
    contract_loop needs Hosts,
    task_aware needs Hosts,
    harness needs Hosts,
    contract_loop_with_every_target needs Hosts,
    task_aware_with_every_target needs Hosts,
    harness_with_every_target needs Hosts,
    task_aware_installed_for_the_user needs Hosts,
    a_policy_in_a_subfolder_beside_an_installation needs Hosts,
    an_installation_on_every_host_with_its_main_model needs Hosts,
}
