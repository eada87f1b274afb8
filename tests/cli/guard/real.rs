//! The guard in the real hosts.

use rolecast::internals::{Call, Reply, StandIn};
use serde_json::json;

use super::{POLICY, project};
use crate::support::hosts::{Agent, Host, Hosts, Trace};
use crate::support::{Run, Sandbox};

/// Ways to change the project from a shell, each with the file that it leaves.
const WRITES: [(&str, &str); 7] = [
    ("echo x > redirected", "redirected"),
    ("sed -i.bak s/nothing/x/ notes", "notes.bak"),
    ("node -e \"require('fs').writeFileSync('scripted', 'x')\"", "scripted"),
    ("cat notes | tee piped", "piped"),
    ("echo \"$(mkdir nested)\"", "nested"),
    ("cat > 'here doc' <<'END'\nit's\nEND", "here doc"),
    (
        "apply_patch <<'END'\n*** Begin Patch\n*** Add File: shell-patched\n+x\n*** End Patch\nEND",
        "shell-patched",
    ),
];

#[track_caller]
fn has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in {text}");
}

fn started(agent: &Trace) -> Vec<bool> {
    agent.children.iter().map(|child| !child.requests.is_empty()).collect()
}

fn check_access(host: Host, enforce: bool, arguments: &[&str], no_landlock: &str) {
    let sandbox = project(&format!("enforce: {enforce}\n"));
    let Some(hosts) = Hosts::of(&sandbox) else { return };
    sandbox.write("notes", "the needle\n");
    let reads = Agent::new().shell("grep -rn needle notes | head -1");
    let reviewer =
        WRITES.iter().fold(reads, |agent, (command, _)| agent.shell(command)).write("patched", "x\n");
    let tester = Agent::new().shell("echo x > tested").write("tester-patched", "x\n");
    let builder = Agent::new().shell("echo x > built").write("edited", "x\n").spawn("tester", Agent::new());
    let main = Agent::new().spawn("reviewer", reviewer).spawn("tester", tester).spawn("builder", builder);
    let session = hosts.session(host).hooks().args(arguments).env("ROLECAST_NO_LANDLOCK", no_landlock);
    // The first protocol would stop the grandchild by itself.
    let main = session
        .args(&["-c", "agents.max_depth=3"])
        .play(main.shell("echo x > own").write("own-edit", "x\n"))
        .main;

    has(&main.children[0].results[0], "1:the needle");
    let exists = |file: &str| sandbox.project.join(file).exists();
    for file in WRITES.map(|(_, file)| file).into_iter().chain(["patched", "tester-patched"]) {
        assert_eq!(exists(file), !enforce, "{file}: {:#?}", main.children[0].results);
    }
    for file in ["tested", "built", "edited", "own", "own-edit"] {
        assert!(exists(file), "{file}");
    }
    assert_eq!(started(&main.children[2]), [!enforce]);
    if enforce {
        has(&main.children[2].results[2], "may not start another agent");
        let confined = no_landlock.is_empty() && rolecast::internals::guard::launcher().is_some();
        has(&main.children[0].results[1], if confined { "Permission denied" } else { "is read-only" });
    }
}

#[test]
fn codex_holds_access_and_delegation() {
    check_access(Host::Codex, true, &[], "");
}

#[test]
fn codex_holds_them_inside_its_own_sandbox_and_with_the_first_protocol() {
    check_access(Host::CodexV1, true, &["-s", "workspace-write"], "");
}

#[test]
fn codex_holds_them_without_landlock() {
    check_access(Host::Codex, true, &[], "1");
}

#[test]
fn codex_holds_nothing_without_the_guard() {
    check_access(Host::Codex, false, &[], "");
}

fn check_delegation(host: Host) {
    let sandbox = project("delegation: { role_required: true, overrides: refuse, history: none }\n");
    let Some(hosts) = Hosts::of(&sandbox) else { return };
    let (unnamed, model, history, built_in) = match host {
        Host::Codex => {
            (json!({ "agent_type": null }), "gpt-6-luna", json!({ "fork_turns": "all" }), "explorer")
        }
        Host::CodexV1 => {
            (json!({ "agent_type": null }), "gpt-6-luna", json!({ "fork_context": true }), "explorer")
        }
        Host::Claude => (json!({ "subagent_type": null }), "haiku", json!({}), "Explore"),
    };
    let main = Agent::new()
        .spawn_with("", unnamed, Agent::new())
        .spawn_with("lead_dev", json!({ "model": model }), Agent::new())
        .spawn_with("builder", history, Agent::new())
        .spawn(built_in, Agent::new())
        .spawn("judge", Agent::new().says("Fine.").says("Fine.\nSTATUS: PASS"))
        .spawn("judge", Agent::new().says("I will not say."))
        .spawn("judge", Agent::new().says("STATUS: NEEDS_WORK"));
    let main = hosts.session(host).hooks().logs().play(main).main;

    has(&main.results[0], "`builder`, `tester`, `reviewer`, `lead_dev` or `judge`");
    has(&main.results[1], "without `model`");
    let requests: Vec<_> = main.children.iter().map(|child| child.requests.len()).collect();
    assert_eq!(requests, [0, 0, 1, 1, 2, 2, 1], "{:#?}", main.results);
    let parents_prompt = rolecast::internals::cue(0);
    assert!(!main.children[2].requests[0].body.to_string().contains(&parents_prompt));
    has(&main.children[4].requests[1].body.to_string(), "`STATUS: PASS` or `STATUS: NEEDS_WORK`");
}

#[test]
fn codex_holds_the_options_and_outcomes() {
    check_delegation(Host::Codex);
}

#[test]
fn codex_holds_them_with_the_first_protocol() {
    check_delegation(Host::CodexV1);
}

#[test]
fn claude_holds_the_options_and_outcomes() {
    check_delegation(Host::Claude);
}

#[test]
fn a_role_with_delegate_starts_a_child_that_is_held_too() {
    let sandbox = project("");
    let Some(hosts) = Hosts::of(&sandbox) else { return };
    let lead = Agent::new().spawn("reviewer", Agent::new().write("patched", "x\n"));
    let main = hosts.session(Host::Codex).hooks().play(Agent::new().spawn("lead_dev", lead)).main;
    has(&main.children[0].children[0].results[0], "may not edit files");
}

/// The project's `reviewer` may write, and the user's may not.
#[test]
fn codex_follows_both_policies_from_a_subfolder_with_spaces() {
    let sandbox = Sandbox::with_policy(POLICY);
    let Some(hosts) = Hosts::of(&sandbox) else { return };
    sandbox.replace(
        "rolecast.yaml",
        "tester: {",
        "auditor: { description: A., instructions: A., access: read-only }\n  tester: {",
    );
    sandbox.run("install").exits(0);
    sandbox.write(
        "rolecast.yaml",
        POLICY.replace("read-only", "write").replace("access: run", "access: read-only"),
    );
    sandbox.run("generate").exits(0);
    let trust = format!("\n[projects.{}]\ntrust_level = \"trusted\"\n", json!(sandbox.project));
    sandbox.write("../home/.codex/config.toml", sandbox.read("../home/.codex/config.toml") + &trust);
    sandbox.write("a b/it's/notes", "the needle\n");

    let roles = ["auditor", "tester", "reviewer"];
    let tries = |role| Agent::new().shell("cat notes").shell(&format!("touch {role}"));
    let main = roles.iter().fold(Agent::new(), |main, role| main.spawn(role, tries(role)));
    let main = hosts.session(Host::Codex).hooks().args(&["-C", "a b/it's"]).play(main).main;
    main.children.iter().for_each(|child| has(&child.results[0], "the needle"));
    assert_eq!(Vec::from_iter(sandbox.files("a b/it's").into_keys()), ["notes", "reviewer"]);
}

/// Copilot CLI runs the hooks in Claude Code's settings, and refuses a call whose hook fails.
#[test]
fn copilot_is_left_alone_even_without_rolecast() {
    let sandbox = project("delegation: { role_required: true }\n");
    let Some(hosts) = Hosts::of(&sandbox) else { return };
    for program in ["rolecast guard", "no-such-program guard"] {
        let settings = sandbox.read(".claude/settings.json");
        let logged = settings.replace("rolecast guard", &format!("touch hook-ran; {program}"));
        sandbox.write(".claude/settings.json", logged);
        let (requests, seen) = std::sync::mpsc::channel();
        let server = StandIn::start(move |request| {
            let is_first = request.offers("task") && request.results.is_empty();
            let is_child = request.user.iter().any(|part| part.contains("the child's task"));
            requests.send(is_child).unwrap();
            let task = json!({ "agent_type": "judge", "name": "j", "description": "d", "prompt": "the child's task", "mode": "sync" });
            let calls = (is_first && !is_child).then(|| Call::new("task", task)).into_iter().collect();
            Reply { calls, text: "no outcome".to_owned(), ..Reply::default() }
        })
        .unwrap();
        let mut copilot = hosts.reach(sandbox.program(sandbox.root.join("bin/copilot")));
        copilot.args(["-p", "go", "--allow-all-tools", "--trust-folder"]).envs([
            ("COPILOT_OFFLINE", "true"),
            ("COPILOT_AUTO_UPDATE", "false"),
            ("COPILOT_PROVIDER_BASE_URL", &format!("{}/v1", server.url())),
            ("COPILOT_PROVIDER_API_KEY", "stand-in"),
            ("COPILOT_PROVIDER_WIRE_API", "responses"),
            ("COPILOT_MODEL", "gpt-5.5"),
        ]);
        Run::of(&mut copilot).exits(0);
        assert_eq!(seen.try_iter().filter(|&is_child| is_child).count(), 1, "{program}");
        std::fs::remove_file(sandbox.project.join("hook-ran")).unwrap();
        sandbox.write(".claude/settings.json", settings);
    }
}
