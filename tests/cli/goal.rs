//! Goals on the real hosts. `cases/goal/` has the command's answers and the hook's, event by event.

mod mishaps;
mod places;
mod prompts;

use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use rolecast::internals::{ModelRequest, Play, Probe, Reply, StandIn};
use serde_json::{Value, json};

use crate::support::hosts::{Host, Hosts, Script, Session, Trace};
use crate::support::{Run, Sandbox};

const HOSTS: [Host; 3] = [Host::Codex, Host::CodexV1, Host::Claude];

const POLICY: &str = "extends: contract-loop\n";

/// Opens a goal that goes to `implementer` and then to `test_reviewer`.
const START: &str = "rolecast goal start status=ready risk=normal freedom=local";

/// A script's call of this tool ends the turn, and the script goes on in the next.
const END_TURN: &str = "END_TURN";

/// An agent that would say this gets an error from the stand-in.
const CRASH: &str = "CRASH";

// In a call's arguments, these stand for the children that were started first and last.
const FIRST_CHILD: &str = "FIRST_CHILD";
const LAST_CHILD: &str = "LAST_CHILD";

/// A child with this task gets its answer late, and then has no outcome.
const SLOW_TASK: &str = "Take your time.";

/// A repository with one commit, which has the outputs of a policy.
fn repository(policy: &str) -> Sandbox {
    let sandbox = Sandbox::with_policy(policy);
    sandbox.write("src/app.txt", "one\n");
    sandbox.run("generate").exits(0);
    sandbox
        .shell(
            "git init -q . && git add -A && git -c user.name=T -c user.email=t@example.com commit -qm first",
        )
        .0
        .exits(0);
    sandbox
}

fn play(sandbox: &Sandbox, host: Host, script: Script) -> Trace {
    play_in(Hosts::of(sandbox).session(host), script)
}

/// The same as the next prompt of the last session.
fn resume(sandbox: &Sandbox, host: Host, script: Script) -> Trace {
    play_in(Hosts::of(sandbox).session(host).resumed(), script)
}

fn play_in(session: Session<'_>, script: Script) -> Trace {
    let session = session.hooks().logs();
    let play = Arc::new(Mutex::new(Play::new(Probe::builtin(session.host.name()).unwrap(), script)));
    let models_play = Arc::clone(&play);
    let model = StandIn::start(move |request| answer(&models_play, request)).unwrap();
    Run::of(&mut session.command(&model.url())).exits(0);
    play.lock().unwrap().trace()
}

fn answer(play: &Mutex<Play>, request: ModelRequest) -> Reply {
    let is_main = request.parts().any(|part| part.contains("rolecast_cue_0_go"));
    if !is_main && request.parts().any(|part| part.contains(SLOW_TASK)) {
        thread::sleep(Duration::from_secs(4));
    }
    // A summary has to keep the cue, by which the main agent is known.
    if request
        .user
        .last()
        .is_some_and(|text| text.contains("COMPACTION") || text.contains("detailed summary"))
    {
        return Reply { text: "A summary of rolecast_cue_0_go.".to_owned(), ..Reply::default() };
    }
    let children = children_in(&request);
    let mut reply = play.lock().unwrap().answer(request);
    if let (Some(first), Some(last)) = (children.first(), children.last()) {
        for call in &mut reply.calls {
            let input = call.input.to_string().replace(FIRST_CHILD, first).replace(LAST_CHILD, last);
            call.input = serde_json::from_str(&input).unwrap();
        }
    }
    for call in &mut reply.calls {
        // A resumed session still has the children of its earlier prompts, under their names.
        if let Some(name) = call.input.get_mut("task_name").filter(|name| *name != "slow") {
            *name = call.id.clone().into();
        }
    }
    reply.is_error = reply.text == CRASH;
    if reply.calls.first().is_some_and(|call| call.tool == END_TURN) {
        return Reply { text: "Waiting.".to_owned(), ..Reply::default() };
    }
    reply
}

/// What the results of the spawns so far call their children.
fn children_in(request: &ModelRequest) -> Vec<String> {
    let body = request.body.to_string().replace('\\', "");
    let mut children = Vec::new();
    for start in ["agentId: ", "{\"agent_id\":\"", "{\"task_name\":\"/root/"] {
        for rest in body.split(start).skip(1) {
            children
                .push(rest.chars().take_while(|c| c.is_ascii_alphanumeric() || "-_".contains(*c)).collect());
        }
    }
    children
}

fn ends(outcome: &str) -> Script {
    Script::new().says(&format!("STATUS: {outcome}"))
}

/// An implementer that changes a file.
fn works(line: &str) -> Script {
    Script::new().shell(&format!("echo {line} >> src/app.txt")).says("STATUS: COMPLETE")
}

/// Adds a spawn that the main agent does not wait for.
fn start_slow(script: Script, host: Host, role: &str) -> Script {
    match host {
        Host::Codex => script.call(
            "collaboration.spawn_agent",
            json!({ "agent_type": role, "message": SLOW_TASK, "task_name": "slow", "fork_turns": "none" }),
        ),
        Host::CodexV1 => script.call("multi_agent_v1.spawn_agent", json!({ "agent_type": role, "message": SLOW_TASK })),
        Host::Claude => script.call(
            "Agent",
            json!({ "subagent_type": role, "description": "slow", "prompt": SLOW_TASK, "run_in_background": true }),
        ),
    }
}

/// All that an agent has read by its last request.
fn heard(agent: &Trace) -> String {
    let request = agent.requests.last().expect("the agent has started");
    request.parts().chain(request.results.values().map(String::as_str)).collect::<Vec<_>>().join("\n")
}

/// Each thing that Rolecast has told an agent.
fn told(agent: &Trace) -> String {
    let heard = heard(agent).replace("\\n", "\n");
    let lines = heard.lines().filter(|line| line.contains("Rolecast: ") || line.contains("Next: "));
    lines.map(|line| format!("{line}\n")).collect()
}

#[track_caller]
fn assert_told(agent: &Trace, host: Host, words: &str) {
    assert!(told(agent).contains(words), "{host:?}: no {words:?} in\n{}\n{:#?}", told(agent), agent.results);
}

#[track_caller]
fn assert_not_told(agent: &Trace, host: Host, words: &str) {
    assert!(!told(agent).contains(words), "{host:?}: {words:?} in\n{}", told(agent));
}

/// The last line of each goal in the ledger.
fn ledger(sandbox: &Sandbox) -> Vec<Value> {
    let mut goals: Vec<Value> = Vec::new();
    for line in sandbox.read(".rolecast/ledger.jsonl").lines() {
        let record: Value = serde_json::from_str(line).unwrap();
        goals.retain(|earlier| earlier["started"] != record["started"]);
        goals.push(record);
    }
    goals
}

/// A goal's steps, each as `AGENT:OUTCOME`, and then how it ended.
fn story(goal: &Value) -> String {
    let mut words = Vec::new();
    for step in goal["steps"].as_array().unwrap() {
        words.push(format!(
            "{}:{}",
            step["agent"].as_str().unwrap(),
            step["outcome"].as_str().unwrap_or("-")
        ));
    }
    format!("{} {}", words.join(" "), goal["end"].as_str().unwrap())
}

/// Nobody is asked for leave: Codex runs in its sandbox, and Claude Code allows no other command.
fn a_goal_goes_through_a_failed_review_to_a_pass() {
    for host in HOSTS {
        let sandbox = repository(POLICY);
        sandbox.write("src/app.txt", "one\nmine, from before\n");
        let contract = "# Goal\nCount to `two`, for $5.\n";
        let path = |name: &str| sandbox.project.join(name).to_string_lossy().into_owned();
        let script = Script::new()
            .shell(&format!("{START} --surface src --contract - <<'EOF'\n{contract}EOF"))
            .spawn("implementer", Script::new().write(&path("src/two.txt"), "two\n").says("STATUS: COMPLETE"))
            .spawn("test_reviewer", ends("FAIL_IMPLEMENTATION"))
            .spawn("implementer", Script::new().write(&path("stray.txt"), "three\n").says("STATUS: COMPLETE"))
            .shell("rolecast goal report COMPLETE")
            .spawn("test_reviewer", ends("PASS"));
        let hosts = Hosts::of(&sandbox);
        let main = play_in(hosts.session(host).confined(), script);

        assert_told(&main, host, "Next: start `implementer` for `implement`");
        assert_told(&main, host, "`implementer` ended with COMPLETE. Next: do `verify` yourself");
        assert_told(
            &main,
            host,
            "ended with FAIL_IMPLEMENTATION. Next: start `implementer` for `implement` (by a recovery row, use 1 of 1)",
        );
        assert_told(&main, host, "`test_reviewer` ended with PASS. The goal is done.");
        assert_not_told(&main, host, "has not passed");
        assert!(!heard(&main).contains("No hook follows"), "{host:?}");
        for child in &main.children {
            assert!(heard(child).contains(contract), "{host:?}: {}", heard(child));
        }
        assert!(!heard(&main.children[2]).contains("+two"), "{host:?}");
        let review = heard(&main.children[3]);
        assert!(review.contains("+++ b/src/two.txt\n@@ -0,0 +1 @@\n+two\n"), "{host:?}: {review}");
        assert!(review.contains("Changed outside the allowed files: `stray.txt`."), "{host:?}");
        assert!(!review.contains("+mine, from before"), "{host:?}");

        let goals = ledger(&sandbox);
        let expected = "implementer:COMPLETE test_reviewer:FAIL_IMPLEMENTATION implementer:COMPLETE main:COMPLETE test_reviewer:PASS done";
        assert_eq!(goals.iter().map(story).collect::<Vec<_>>(), [expected], "{host:?}");
        assert_eq!((&goals[0]["followed"], &goals[0]["route"]), (&json!(true), &json!("TERRA")));
        assert!(!sandbox.read(".rolecast/ledger.jsonl").contains("Count to"));
    }
}

fn a_judge_can_read_a_long_diff_from_its_file() {
    for host in HOSTS {
        let sandbox = repository(POLICY);
        let work = Script::new().shell("seq 10000 > src/numbers.txt").says("STATUS: COMPLETE");
        let first = play(
            &sandbox,
            host,
            Script::new()
                .shell(START)
                .spawn("implementer", work)
                .spawn("test_reviewer", ends("FAIL_EVIDENCE")),
        );
        let brief = heard(&first.children[1]);
        let (_, rest) = brief.split_once("changed since the goal began is in the file `").expect(&brief);
        let (file, _) = rest.split_once('`').unwrap();

        let reader = match host {
            Host::Claude => Script::new().call("Read", json!({ "file_path": file, "offset": 9990 })),
            Host::Codex | Host::CodexV1 => Script::new().shell(&format!("tail {file}")),
        };
        let hosts = Hosts::of(&sandbox);
        let second = play_in(
            hosts.session(host).confined(),
            Script::new().spawn("test_reviewer", reader.says("STATUS: PASS")),
        );
        assert!(
            second.children[0].results[0].contains("+9999"),
            "{host:?}: {:?}",
            second.children[0].results
        );
    }
}

crate::tests! {
    modules: [mishaps, places, prompts],
    a_goal_goes_through_a_failed_review_to_a_pass needs Hosts,
    a_judge_can_read_a_long_diff_from_its_file needs Hosts,
}
