//! Claude Code's other ways to start a child and to hear from it: workflows, skills, teams and hand-backs.

use serde_json::{Value, json};

use super::{assert_has, call_by_child, drift, project, refusal, send};
use crate::support::Sandbox;
use crate::support::hosts::{Host, Hosts, Script};

/// Has the main agent run a workflow that starts one child with no role, and gives the tool's result.
fn run_workflow(sandbox: &Sandbox) -> String {
    let script = "export const meta = { name: 'w', description: 'd' }\nreturn await agent('Work.', { model: 'haiku' })";
    let hosts = Hosts::of(sandbox);
    let session = hosts.session(Host::Claude).hooks().logs().args(&["--allowedTools", "Workflow"]);
    session.play(Script::new().call("Workflow", json!({ "script": script }))).main.results.remove(0)
}

fn a_workflow_runs_only_where_the_policy_binds_no_spawn() {
    let free = project("");
    run_workflow(&free);
    assert_eq!(drift(&free), ["workflow-subagent no_role"]);

    for (rule, reason) in
        [("role_required: true", "Start each role yourself"), ("overrides: refuse", "Workflow")]
    {
        let bound = project(&format!("delegation: {{ {rule} }}\n"));
        assert_has(&run_workflow(&bound), reason);
        assert_eq!(drift(&bound), [""; 0], "{rule}");
    }
}

fn a_skill_starts_only_an_agent_that_its_caller_may() {
    let sandbox = project("  foreman: { description: F., instructions: F., delegate: [builder] }\n");
    let mut foreman = Script::new();
    for role in ["builder", "tester"] {
        let skill = format!("---\ndescription: d\ncontext: fork\nagent: {role}\n---\nWork.\n");
        sandbox.write(&format!(".claude/skills/as-{role}/SKILL.md"), skill);
        foreman = foreman.call("Skill", json!({ "skill": format!("as-{role}") }));
    }
    let hosts = Hosts::of(&sandbox);
    let main = hosts.session(Host::Claude).hooks().logs().play(Script::new().spawn("foreman", foreman)).main;
    assert_has(&main.children[0].results[1], "may not start the agent that the skill `as-tester` runs in");
    let report = sandbox.run("audit --format json").exits(0).json();
    assert_eq!(report["roles"]["builder"]["runs"], 1, "{:#?}", main.children[0].results);
    assert_eq!(report["roles"]["tester"], Value::Null);
}

/// Teams exist only in a terminal, which util-linux's `script` provides.
#[cfg(target_os = "linux")]
fn a_teammate_is_held_to_its_role_whatever_its_nickname() {
    use std::process::Stdio;
    use std::sync::{Arc, Mutex, mpsc};
    use std::time::Duration;

    use rolecast::internals::{Play, Probe, Reply, StandIn, cue};

    use crate::support::hosts::keep_offline;

    let sandbox = project("");
    let hosts = Hosts::of(&sandbox);
    let state = json!({
        "hasCompletedOnboarding": true,
        "customApiKeyResponses": { "approved": ["stand-in"] },
        "projects": { sandbox.project.to_str().unwrap(): { "hasTrustDialogAccepted": true } },
    });
    sandbox.write("../home/.claude.json", state.to_string());

    let script = Script::new().spawn_with("judge", json!({ "name": "builder" }), Script::new().says("Fine."));
    let play = Arc::new(Mutex::new(Play::new(Probe::builtin("claude").unwrap(), script)));
    let models_play = Arc::clone(&play);
    let (sender, sent_back) = mpsc::channel();
    let model = StandIn::start(move |request| {
        // The request for the session's title has the prompt too.
        if request.tools.is_empty() {
            return Reply::default();
        }
        if request.parts().any(|part| part.contains("your reply has no outcome")) {
            let _ = sender.send(());
        }
        models_play.lock().unwrap().answer(request)
    });
    let model = model.unwrap();

    let mut terminal = hosts.reach(sandbox.program("script"));
    terminal.args(["-qc", &format!("exec claude {} --permission-mode acceptEdits", cue(0)), "/dev/null"]);
    keep_offline(&mut terminal, "claude", &model.url());
    terminal.env("CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS", "1");
    terminal.env("TERM", "xterm").env("CLAUDE_CODE_TMPDIR", &sandbox.root);
    let mut terminal = terminal.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let was_sent_back = sent_back.recv_timeout(Duration::from_secs(60)).is_ok();
    // The host ends when its terminal is gone.
    terminal.kill().unwrap();
    terminal.wait().unwrap();

    let main = play.lock().unwrap().trace();
    assert!(was_sent_back, "{:#?}", main.results);
    let logs = sandbox.files("../home/.claude/projects");
    let is_teammate = |bytes: &Vec<u8>| String::from_utf8_lossy(bytes).contains("\"teamName\"");
    assert!(logs.values().any(is_teammate), "the child was not in a team");
}

/// The host refuses auto mode with a stand-in model, so these events and their transcript are made up.
fn a_report_that_is_handed_back_needs_its_outcome_and_is_never_asked_for_again() {
    let sandbox = project("");
    let session = sandbox.project.join("session.jsonl");
    let mut transcript = format!("{}\n", json!({ "type": "user", "message": { "content": "Judge it." } }));
    let mut hand_back = |id: &str, message: &str| {
        let input = json!({ "message": message });
        let call = json!({ "type": "tool_use", "id": id, "name": "SubagentHandback", "input": input });
        transcript += &format!("{}\n", json!({ "type": "assistant", "message": { "content": [call] } }));
        sandbox.write("session/subagents/agent-1.jsonl", &transcript);
        let mut event = call_by_child("judge", "SubagentHandback", input);
        event["tool_use_id"] = json!(id);
        event["transcript_path"] = json!(session);
        send(&mut sandbox.command("guard --host claude"), &event)
    };
    assert_has(refusal(&hand_back("a", "Fine.")), "`STATUS: PASS` or `STATUS: NEEDS_WORK`");
    assert_eq!(hand_back("b", "I will not say."), Value::Null);

    let end = json!({
        "hook_event_name": "SubagentStop",
        "agent_id": "1",
        "agent_type": "judge",
        "permission_mode": "auto",
        "agent_transcript_path": sandbox.project.join("session/subagents/agent-1.jsonl"),
        "last_assistant_message": "I have reported.",
    });
    assert_eq!(send(&mut sandbox.command("guard --host claude"), &end), Value::Null);

    // A follow-up is a new task, whose outcome is still due.
    transcript += &format!("{}\n", json!({ "type": "user", "message": { "content": "Judge again." } }));
    sandbox.write("session/subagents/agent-1.jsonl", transcript);
    assert_eq!(send(&mut sandbox.command("guard --host claude"), &end)["decision"], "block");
}

crate::tests! {
    a_workflow_runs_only_where_the_policy_binds_no_spawn needs Hosts,
    a_skill_starts_only_an_agent_that_its_caller_may needs Hosts,
    #[cfg(target_os = "linux")] a_teammate_is_held_to_its_role_whatever_its_nickname needs Hosts,
    a_report_that_is_handed_back_needs_its_outcome_and_is_never_asked_for_again,
}
