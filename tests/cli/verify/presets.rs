//! The presets pass on the real hosts.

use serde_json::{Value, json};

use super::Project;
use crate::support::{Run, SMALL, Sandbox};

const ALL: &str = "--target codex,claude,opencode,copilot,gemini,cursor,base-md";
const PROVABLE: [&str; 5] = ["codex", "claude", "opencode", "copilot", "gemini"];

#[track_caller]
fn check(command: &str, arguments: &str, hosts: &[&str], roles: usize) -> Option<Value> {
    let project = Project::after(Sandbox::new(), command)?;
    let report = Run::of(&mut project.verifier(&format!("--format json {arguments}"))).exits(0).json();
    let mut verified = Vec::from_iter(report["hosts"].as_object().unwrap().keys().map(String::as_str));
    verified.sort_by_key(|host| PROVABLE.iter().position(|known| known == host));
    assert_eq!(verified, hosts);
    for (name, host) in report["hosts"].as_object().unwrap() {
        let passed = host["roles"].as_object().unwrap().values().filter(|role| role["ok"] == true);
        assert_eq!(passed.count(), roles, "{name}");
        // Copilot's main model cannot be seen offline, and that is never a pass.
        assert_eq!(host["main"]["ok"], json!((name != "copilot").then_some(true)), "{name}");
        assert!(!host["diagnostics"].to_string().contains(r#""severity":"warning""#), "{host:#}");
    }
    Some(report)
}

#[test]
fn contract_loop() {
    let Some(report) = check("init --preset contract-loop", "", &PROVABLE[..2], 9) else { return };
    let (codex, claude) = (&report["hosts"]["codex"], &report["hosts"]["claude"]);
    let choice = |agent: &Value| format!("{} {}", agent["model"], agent["effort"]).replace('"', "");
    assert_eq!([&codex["version"], &claude["version"]], ["0.177.4", "2.1.358"]);
    assert_eq!(choice(&codex["main"]), "gpt-5.6-sol medium");
    assert_eq!(choice(&codex["roles"]["test_runner"]), "gpt-5.6-luna low");
    assert_eq!(choice(&claude["roles"]["implementer_deep"]), "claude-sonnet-5-6 high");
    let holders = |host: &Value| {
        ["access", "delegate", "returns"]
            .map(|key| host["roles"]["planner"]["checks"][key]["held_by"].clone())
    };
    assert_eq!(holders(codex), ["guard", "guard", "guard"]);
    assert_eq!(holders(claude), ["host", "host", "guard"]);

    // A legacy model is advice, with the line to change.
    let advice = &codex["diagnostics"][0];
    assert_eq!([&advice["severity"], &advice["at"]["file"]], ["note", "rolecast.yaml"]);
    assert!(advice["help"].as_str().unwrap().contains("`gpt-6-luna`"), "{advice}");
}

#[test]
fn task_aware() {
    let Some(report) = check("init --preset task-aware", "", &PROVABLE[..2], 6) else { return };
    for host in &PROVABLE[..2] {
        assert_eq!(report["hosts"][host]["main"]["checks"]["role_required"]["held_by"], "guard");
    }
    assert_eq!(report["hosts"]["codex"]["main"]["checks"]["overrides"]["held_by"], "host");
}

#[test]
fn harness() {
    check("init --preset harness", "", &PROVABLE[..2], 4);
}

#[test]
fn contract_loop_with_every_target() {
    let Some(report) = check(&format!("init --preset contract-loop {ALL}"), "", &PROVABLE, 9) else { return };
    assert_eq!(report["skipped"], json!({ "cursor": "Cursor cannot be proved offline" }));
}

#[test]
fn task_aware_with_every_target() {
    check(&format!("init --preset task-aware {ALL}"), "", &PROVABLE, 6);
}

#[test]
fn harness_with_every_target() {
    check(&format!("init --preset harness {ALL}"), "", &PROVABLE, 4);
}

#[test]
fn task_aware_installed_for_the_user() {
    check("install --preset task-aware", "--user", &PROVABLE[..2], 6);
}

#[test]
fn a_policy_in_a_subfolder_beside_an_installation() {
    let sandbox = Sandbox::new();
    sandbox.run("install --preset task-aware").exits(0);
    let Some(project) = Project::after(sandbox, "init --preset harness") else { return };
    project.write("my app/rolecast.yaml", SMALL);
    project.run("generate --policy 'my app/rolecast.yaml'").exits(0);
    Run::of(&mut project.verifier("")).exits(0).says("Claude Code 2.1.358: 4 roles verified");
    let inner = Run::of(project.verifier("").current_dir(project.project.join("my app")));
    inner.exits(0).says("Codex 0.177.4: 2 roles verified").says("also declares the role `reviewer`");
}

#[test]
fn an_installation_on_every_host_with_its_main_model() {
    let command =
        "install --preset contract-loop --set-main --target codex,claude,opencode,copilot,gemini,cursor";
    let Some(report) = check(command, "--user", &PROVABLE, 9) else { return };
    for host in ["codex", "claude", "opencode", "gemini"] {
        assert_eq!(report["hosts"][host]["main"]["checks"]["effort"]["declared"], "medium", "{host}");
    }
}
