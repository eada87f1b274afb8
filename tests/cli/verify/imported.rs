//! An import passes its own `verify`, and the host did the same with the original files.

use std::fs;

use serde_json::{Value, json};

use super::{Project, Report};
use crate::support::Sandbox;

/// `started` are the roles that the host must start, sorted.
fn check(host: &str, files: &[(&str, &str)], started: &[&str]) {
    let sandbox = Sandbox::new();
    for (path, text) in files {
        sandbox.write(path, text);
    }
    let project = Project::after(sandbox, "import");
    project.run("check").exits(0);
    let after = observed(&project.verify(host).passes());
    let names: Vec<&str> = after.iter().map(|(name, _)| name.as_str()).collect();
    assert_eq!(names, started);

    // The policy stays, so that `verify` starts the same roles from the files as they were.
    for path in project.files(".").into_keys().filter(|path| path.contains("/agents/")) {
        fs::remove_file(project.project.join(path)).unwrap();
    }
    for (path, text) in files {
        project.write(path, text);
    }
    project.consent("");
    assert_eq!(observed(&project.verify(host)), after);
}

/// What was sent for each role that started.
fn observed(report: &Report) -> Vec<(String, Value)> {
    let mut roles = Vec::new();
    for (name, role) in report.host["roles"].as_object().expect(&report.run.stderr) {
        let checks = &role["checks"];
        if checks["started"]["observed"] == "started" {
            let sent =
                json!([role["model"], role["effort"], role["tools"], checks["instructions"]["observed"]]);
            assert!(role["tools"].is_array(), "{role}");
            roles.push((name.clone(), sent));
        }
    }
    roles.sort_by(|one, other| one.0.cmp(&other.0));
    roles
}

/// `verify` leaves a `prompt` out of its copy of the settings, so the entry here has none.
fn opencode() {
    let settings = r#"{
  "$schema": "https://opencode.ai/config.json",
  "model": "openai/gpt-5.5",
  "agent": {
    // It writes the manual.
    "docs": { "description": "Writes docs.", "tools": { "bash": false } },
    "tuned": { "model": "openai/gpt-5.4", "variant": "low" }
  }
}"#;
    let files = [
        ("opencode.jsonc", settings),
        (".opencode/agent/helper.md", "---\nmode: subagent\nmodel: openai/gpt-5.4-mini\n---\nHelp.\n"),
        (".opencode/agent/explore.md", "---\nmodel: openai/gpt-5.4-mini\n---\nSearch.\n"),
        (".opencode/agents/lead.md", "---\ndescription: Use when: big\ntools:\n  task: true\n---\nLead.\n"),
        (".opencode/agents/plan.md", "---\ndescription: Plans.\n---\nPlan.\n"),
        (".opencode/agents/retired.md", "---\ndescription: Off.\ndisable: true\n---\nRest.\n"),
        (".opencode/agents/tuned.md", "---\ndescription: Has no text.\n---\n"),
    ];
    check("opencode", &files, &["docs", "explore", "helper", "lead", "plan", "tuned"]);
}

fn copilot() {
    let files = [
        (".github/agents/research.agent.md", "---\nname: Research\ndescription: Asks.\n---\nAsk.\n"),
        (".github/agents/team/quiet.md", "---\ndescription: ''\ntools: [read]\n---\n"),
        (".github/agents/release.md", "---\ndescription: Ships.\ninfer: false\n---\nShip.\n"),
    ];
    check("copilot", &files, &["quiet", "research"]);
}

fn claude() {
    let files = [
        (
            ".claude/agents/empty.md",
            "---\nname: empty\ndescription: Has: no text.\nmodel: haiku\ntools: Read\n---\n",
        ),
        (".claude/agents/star.md", "---\nname: star\ndescription: Has all.\ntools: *\n---\nDo.\n"),
    ];
    check("claude", &files, &["empty", "star"]);
}

/// The role's file names no model, so only the host's default can put it on this one.
fn a_role_without_a_model_is_held_to_what_explain_says() {
    let policy = "extends: contract-loop\ntargets: [codex]\nroles:\n  scout: { description: Looks., instructions: Look. }\n";
    let project = Project::new(policy);
    let explained = project.run("explain scout --format json").exits(0).json();
    let report = project.verify("codex").passes();
    for aspect in ["model", "effort"] {
        let check = &report.agent("scout")["checks"][aspect];
        assert!(check["declared"].is_string(), "{check}");
        assert_eq!(check["declared"], explained["roles"]["scout"]["codex"][aspect]);
        assert_eq!(check["observed"], check["declared"]);
    }
}

fn rules_and_commands_still_arrive() {
    let sandbox = Sandbox::new();
    sandbox.write(".claude/agents/a.md", "---\nname: a\ndescription: Looks.\n---\nLook.\n");
    sandbox.write(".claude/rules/db/safe.md", "---\npaths: db/**\n---\nNever edit a migration.\n");
    sandbox.write(".claude/commands/fix.md", "Fix $ARGUMENTS.\n");
    sandbox.write(".claude/commands/git/look.md", "---\ncontext: fork\nagent: a\n---\nLook at $ARGUMENTS.\n");
    let report = Project::after(sandbox, "import").verify("claude").passes();
    assert_eq!(report.host["rules"]["db-safe"]["observed"], "when a matching file is read");
    assert_eq!(report.host["commands"]["fix"]["observed"], "text and argument");
    assert_eq!(report.host["commands"]["git-look"]["observed"], "text and argument; starts `a`");
}

crate::tests! {
    rules_and_commands_still_arrive needs Hosts,
    opencode needs Hosts,
    copilot needs Hosts,
    claude needs Hosts,
    a_role_without_a_model_is_held_to_what_explain_says needs Hosts,
}
