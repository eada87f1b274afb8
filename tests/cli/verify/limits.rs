//! Each of a role's limits, tried on the real hosts.

use std::sync::{Arc, Mutex};

use rolecast::internals::{Play, Probe, StandIn, cue};
use serde_json::{Value, json};

use super::Project;
use crate::support::hosts::{Hosts, PROVABLE, Script, Trace, keep_offline};
use crate::support::{Run, Sandbox};

const LIMITS: &str = include_str!("../../cases/verify/limits.yaml");

fn project_with_limits() -> Project {
    let sandbox = Sandbox::with_policy(LIMITS);
    sandbox.write("skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies.\n---\nTidy it.\n");
    Project::after(sandbox, "generate")
}

/// Runs a host in the project itself, and not in a copy of it.
pub(super) fn play(sandbox: &Sandbox, host: &str, arguments: &[&str], main: Script) -> Trace {
    let play = Arc::new(Mutex::new(Play::new(Probe::builtin(host).unwrap(), main)));
    let script = Arc::clone(&play);
    let server = StandIn::start(move |request| script.lock().unwrap().answer(request)).unwrap();
    let mut command = Hosts::of(sandbox).reach(sandbox.program(sandbox.root.join("bin").join(host)));
    command.args(arguments).env("TMPDIR", &sandbox.root).env("CLAUDE_CODE_TMPDIR", &sandbox.root);
    keep_offline(&mut command, host, &server.url());
    Run::of(&mut command).exits(0);
    play.lock().unwrap().trace()
}

fn each_limit_is_held_as_explain_says() {
    let project = project_with_limits();
    let explained = project.run("explain --format json").exits(0).json();
    let report = Run::of(&mut project.verifier("--format json")).exits(0).json();
    for host in PROVABLE {
        let roles = report["hosts"][host]["roles"].as_object().unwrap();
        assert_eq!(roles.len(), 5);
        for (id, role) in roles {
            assert_eq!(role["ok"], true, "{id} on {host}: {role:#}");
            for (limit, holder) in explained["roles"][id][host]["limits"].as_object().unwrap() {
                let check = &role["checks"][limit];
                let is_unproved = limit == "web" && ["copilot", "qwen"].contains(&host);
                assert_eq!(check.is_null(), is_unproved, "{id}.{limit} on {host}");
                // Some children have no tool to start one with, so the host gets there before the guard.
                let is_held_sooner = holder == "guard" && check["held_by"] == "host";
                if !is_unproved && !is_held_sooner {
                    assert_eq!(check["held_by"], *holder, "{id}.{limit} on {host}");
                }
            }
        }

        // A tool counts as reached only if its server has got its variable.
        let (researcher, clerk) = match host {
            "kilo" => ("bug-tracker", "none"),
            "qwen" => ("db/query, bug-tracker/search", "db/insert"),
            _ => ("db/query, bug-tracker", "db/insert"),
        };
        assert_eq!(roles["researcher"]["checks"]["mcp"]["observed"], researcher, "{host}");
        assert_eq!(roles["clerk"]["checks"]["mcp"]["observed"], clerk, "{host}");
        assert_eq!(roles["tester"]["checks"]["mcp"]["observed"], "none", "{host}");
    }
    assert!(!project.project.join("started-the-real-server").exists());
}

fn a_role_that_goes_past_a_limit_fails() {
    let project = project_with_limits();
    let researcher = ".claude/agents/researcher.md";
    project.replace(researcher, "mcp__db__query", "mcp__db, Monitor, Skill");
    project.replace(researcher, "maxTurns: 5", "maxTurns: 50");
    project.replace(".claude/agents/tester.md", "Bash", "Bash, WebFetch");
    project.replace(".claude/agents/clerk.md", "mcp__db__insert", "CronCreate");
    project.replace(".claude/agents/scribe.md", "Edit", "Edit, CronCreate");
    let cause = "edited by hand";
    project
        .verify("claude")
        .saw("researcher", "access", "run", cause)
        .saw("researcher", "turns", "8", cause)
        .saw("tester", "web", "yes", cause)
        .saw("clerk", "mcp", "none", cause)
        .saw("researcher", "mcp", "db/query, db, bug-tracker", cause)
        .saw("researcher", "skills", "tidy, unlisted", cause)
        .saw("scribe", "access", "write", cause);
}

fn on_opencode_a_role_keeps_to_the_users_denials() {
    let policy = "version: 1\ntargets: [opencode]\nmain: { model: plain, effort: low }\n\
                  models: { plain: { opencode: openai/gpt-5.6-luna } }\n\
                  roles: { critic: { description: Reviews., instructions: Review., access: read-only } }\n";
    let sandbox = Sandbox::with_policy(policy);
    let denials = json!({ "permission": { "read": { "*private/*": "deny" }, "grep": "deny" } });
    sandbox.write("opencode.json", denials.to_string());
    sandbox.write("private/plan", "top secret\n");
    sandbox.write("public", "no secret\n");
    sandbox.run("generate").exits(0);

    let read = |name: &str| json!({ "filePath": sandbox.project.join(name) });
    let critic = Script::new().call("read", read("private/plan")).call("read", read("public"));
    let main = play(
        &sandbox,
        "opencode",
        &["run", "--title", "test", &cue(0)],
        Script::new().spawn("critic", critic),
    );
    let critic = &main.children[0];
    assert!(!critic.results[0].contains("top secret"), "{}", critic.results[0]);
    assert!(critic.results[1].contains("no secret"), "{}", critic.results[1]);
    assert_eq!(critic.requests[0].tools, ["glob", "read"]);
}

fn hosts_that_share_a_file_of_servers_each_get_their_own() {
    let server = |name: &str, hosts: Value| json!({ "command": "rolecast", "args": ["mock-server", name, "look"], "hosts": hosts });
    let off = json!({ "enabled": false });
    let servers = json!({
        "both": server("both", json!({ "copilot": { "extra": { "tools": ["*"] } } })),
        "one": server("one", json!({ "copilot": off })),
        "two": server("two", json!({ "claude": off })),
    });
    let sandbox = Sandbox::with_policy(&format!(
        "version: 1\ntargets: [claude, copilot]\nmcp: {servers}\n\
         roles: {{ scout: {{ description: Looks., instructions: Look. }} }}\n"
    ));
    sandbox.run("generate").exits(0);

    let prompt = cue(0);
    let cases = [
        ("claude", vec!["-p", &prompt], ["mcp__both__look", "mcp__one__look"]),
        ("copilot", vec!["-p", &prompt, "--allow-all-tools", "--trust-folder"], ["both-look", "two-look"]),
    ];
    for (host, arguments, expected) in cases {
        let mut tools = play(&sandbox, host, &arguments, Script::new()).requests[0].tools.clone();
        tools.retain(|tool| tool.ends_with("look"));
        assert_eq!(tools, expected);
    }
}

crate::tests! {
    each_limit_is_held_as_explain_says needs Hosts,
    a_role_that_goes_past_a_limit_fails needs Hosts,
    on_opencode_a_role_keeps_to_the_users_denials needs Hosts,
    hosts_that_share_a_file_of_servers_each_get_their_own needs Hosts,
}
