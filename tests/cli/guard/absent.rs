//! A guard that is not running must not look like one that is.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use serde_json::{Value, json};

use super::{USER_CONFIG, approve, assert_has, call_by_child, call_by_main, project};
use crate::support::Sandbox;
use crate::support::hosts::{Host, Hosts, Script, Trace};

const HOW_TO_INSTALL: &str = "Install its wheel, npm package or archive";
const SIGN_OF_LIFE: &str = "Rolecast: the guard is running.";

/// Has the hosts and the system's tools, and not the binary.
fn path_without_rolecast(sandbox: &Sandbox) -> String {
    format!("{}:/usr/bin:/bin", sandbox.root.join("bin").display())
}

fn first_prompt(agent: &Trace) -> String {
    agent.requests[0].parts().collect()
}

fn check_missing_program(host: Host) {
    let sandbox = project("");
    let hosts = Hosts::of(&sandbox);
    approve(&sandbox);
    let reviewer =
        Script::new().shell("touch by-shell").write("patched", "x\n").spawn("builder", Script::new());
    let script = Script::new().spawn("reviewer", reviewer).spawn("judge", Script::new()).shell("touch own");
    let session = hosts.session(host).approved_hooks().env("PATH", &path_without_rolecast(&sandbox));
    let main = session.args(&["-c", "agents.max_depth=3"]).play(script).main;

    let reviewer = &main.children[0];
    assert_eq!(reviewer.results.len(), 3);
    for result in &reviewer.results {
        assert_has(result, HOW_TO_INSTALL);
    }
    assert!(!reviewer.children[0].has_started());
    for (file, exists) in [("by-shell", false), ("patched", false), ("own", true)] {
        assert_eq!(sandbox.project.join(file).exists(), exists, "{file}");
    }
    assert_eq!([main.endings, reviewer.endings, main.children[1].endings], [1, 1, 1]);
    assert!(!first_prompt(&main).contains(SIGN_OF_LIFE));
}

fn codex_refuses_only_the_childrens_calls_without_the_program() {
    check_missing_program(Host::Codex);
}

fn codex_refuses_them_with_the_first_protocol() {
    check_missing_program(Host::CodexV1);
}

fn claude_goes_on_without_the_program() {
    let sandbox = project("delegation: { role_required: true }\n");
    let hosts = Hosts::of(&sandbox);
    let script = Script::new().spawn("judge", Script::new().write("written", "x\n"));
    let played =
        hosts.session(Host::Claude).hooks().env("PATH", &path_without_rolecast(&sandbox)).play(script);
    assert!(sandbox.project.join("written").exists());
    assert_eq!([played.main.endings, played.main.children[0].endings], [1, 1]);
    assert_has(&played.output, HOW_TO_INSTALL);
}

fn codexs_main_agent_can_tell_whether_the_guard_is_approved() {
    let sandbox = project("");
    let hosts = Hosts::of(&sandbox);
    let prompt = || first_prompt(&hosts.session(Host::Codex).approved_hooks().play(Script::new()).main);

    let unapproved = prompt();
    assert_has(&unapproved, "If it has not, tell the user once");
    assert!(!unapproved.contains(SIGN_OF_LIFE));

    approve(&sandbox);
    assert_has(&prompt(), SIGN_OF_LIFE);

    sandbox.replace(USER_CONFIG, ":pre_tool_use:", ":another_event:");
    let partly_approved = prompt();
    assert_has(&partly_approved, "only some of the guard's hook entries are approved");
    assert!(!partly_approved.contains(SIGN_OF_LIFE));
}

#[derive(Debug, PartialEq)]
enum Outcome {
    Refused,
    GoesOnWithNotice,
}

/// Gives an event to a hook's command, as a host does. The guard must not get to answer it.
fn run_entry(sandbox: &Sandbox, entries: &Value, event: &Value) -> Outcome {
    let command =
        entries[event["hook_event_name"].as_str().unwrap()][0]["hooks"][0]["command"].as_str().unwrap();
    let mut shell = sandbox.program("sh");
    shell.args(["-c", command]).env("PATH", path_without_rolecast(sandbox));
    let mut shell =
        shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // A command that does not read the event may have ended by now.
    let _ = shell.stdin.take().unwrap().write_all(event.to_string().as_bytes());
    let output = shell.wait_with_output().unwrap();
    if output.status.code() == Some(2) {
        assert_has(&String::from_utf8_lossy(&output.stderr), HOW_TO_INSTALL);
        return Outcome::Refused;
    }
    assert!(output.status.success(), "{event}: {output:?}");
    let answer: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_has(answer["systemMessage"].as_str().unwrap(), HOW_TO_INSTALL);
    Outcome::GoesOnWithNotice
}

fn a_broken_program_stops_only_a_childs_call_on_codex() {
    let sandbox = project("");
    let entries = |path| serde_json::from_str::<Value>(&sandbox.read(path)).unwrap()["hooks"].take();
    let (codex, claude) = (entries(".codex/hooks.json"), entries(".claude/settings.json"));
    let install = |program: &str| {
        sandbox.write("../bin/rolecast", program);
        let executable = std::fs::Permissions::from_mode(0o755);
        std::fs::set_permissions(sandbox.root.join("bin/rolecast"), executable).unwrap();
    };
    let id_before_input =
        json!({ "hook_event_name": "PreToolUse", "agent_id": "1", "tool_input": { "a": "}" } });
    let id_after_input = call_by_child("builder", "Bash", json!({ "command": "ls" }));
    let id_in_input = call_by_main("mcp__crm__find", json!({ "agent_id": "1", "text": "}\"agent_id\"" }));

    // One that is too old exits with 2, as for any option that it does not know.
    for program in ["#!/bin/sh\nexit 2\n", "#!/bin/sh\nkill -KILL $$\n", "#!/no/such/loader\n"] {
        install(program);
        assert_eq!(run_entry(&sandbox, &codex, &id_before_input), Outcome::Refused, "{program}");
        assert_eq!(run_entry(&sandbox, &codex, &id_after_input), Outcome::Refused, "{program}");
        assert_eq!(run_entry(&sandbox, &codex, &id_in_input), Outcome::GoesOnWithNotice, "{program}");
        for entries in [&codex, &claude] {
            for name in entries.as_object().unwrap().keys() {
                let event = json!({ "hook_event_name": name, "agent_id": "1" });
                let is_refused = run_entry(&sandbox, entries, &event) == Outcome::Refused;
                assert_eq!(is_refused, *entries == codex && name == "PreToolUse", "{name}: {program}");
            }
        }
    }
    // A shell takes an empty file for a script that succeeds.
    install("");
    assert_eq!(run_entry(&sandbox, &codex, &id_before_input), Outcome::Refused);
}

crate::tests! {
    codex_refuses_only_the_childrens_calls_without_the_program needs Hosts,
    codex_refuses_them_with_the_first_protocol needs Hosts,
    claude_goes_on_without_the_program needs Hosts,
    codexs_main_agent_can_tell_whether_the_guard_is_approved needs Hosts,
    a_broken_program_stops_only_a_childs_call_on_codex,
}
