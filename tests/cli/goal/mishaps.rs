//! Children that do not end well, and state that is not as it should be. Nothing may trap the session.

use rolecast::internals::ToolUse;
use serde_json::{Value, json};

use super::{
    CRASH, END_TURN, FIRST_CHILD, HOSTS, LAST_CHILD, POLICY, START, assert_not_told, assert_told, ends,
    heard, ledger, play, repository, start_slow, story, works,
};
use crate::support::hosts::{Host, Script};

fn a_child_that_crashes_is_replaced_once() {
    for host in HOSTS {
        let sandbox = repository(POLICY);
        let crashes = || Script::new().says(CRASH);
        let main = play(
            &sandbox,
            host,
            Script::new().shell(START).spawn("implementer", crashes()).spawn("implementer", crashes()),
        );
        assert_told(&main, host, "`implementer` stopped with no answer. Next: start `implementer`");
        assert_told(&main, host, "Next: stop, and ask the user (2 children in a row gave no outcome)");
        assert_eq!(main.endings, 1, "{host:?}");
        assert_eq!(story(&ledger(&sandbox)[0]), "implementer:- implementer:- open", "{host:?}");
    }
}

fn a_second_writer_waits_until_the_first_is_cancelled() {
    for host in HOSTS {
        let sandbox = repository(POLICY);
        let script = start_slow(Script::new().shell(START), host, "implementer")
            .spawn("code_mapper", ends("COMPLETE"))
            .spawn("implementer", works("early"));
        let script = match host {
            Host::Codex => script.call("collaboration.interrupt_agent", json!({ "target": "slow" })),
            Host::CodexV1 => script.call("multi_agent_v1.close_agent", json!({ "target": FIRST_CHILD })),
            Host::Claude => script.call("TaskStop", json!({ "task_id": FIRST_CHILD })),
        };
        let main = play(
            &sandbox,
            host,
            script.spawn("implementer", works("late")).spawn("test_reviewer", ends("PASS")),
        );
        assert!(main.children[0].has_started(), "{host:?}");
        assert!(
            main.children[1].spawned.contains("no more children that write may run beside `implementer`"),
            "{host:?}: {:?}",
            main.results
        );
        assert_eq!(sandbox.read("src/app.txt"), "one\nlate\n", "{host:?}");
        assert_eq!(
            story(&ledger(&sandbox)[0]),
            "implementer:- implementer:COMPLETE test_reviewer:PASS done",
            "{host:?}"
        );
    }
}

fn of_two_writers_in_one_response_one_runs() {
    for host in HOSTS {
        let sandbox = repository(POLICY);
        let spawn = |line: &str| {
            let child =
                Script::new().shell(&format!("sleep 1; echo {line} >> src/app.txt")).says("STATUS: COMPLETE");
            ToolUse::Spawn { role: "implementer".to_owned(), extra: Value::Null, child }
        };
        let main = play(&sandbox, host, Script::new().shell(START).together([spawn("a"), spawn("b")]));
        assert_eq!(main.children.iter().filter(|child| child.has_started()).count(), 1, "{host:?}");
        assert_eq!(sandbox.read("src/app.txt").lines().count(), 2, "{host:?}");
    }
}

fn a_turn_may_end_while_a_child_is_at_work() {
    for host in HOSTS {
        let sandbox = repository(POLICY);
        let script =
            start_slow(Script::new().shell(START).shell("echo two >> src/app.txt"), host, "implementer");
        let main = play(&sandbox, host, script.call(END_TURN, json!({})));
        // Codex ends with the turn. Claude Code goes on when the child has ended.
        if host == Host::Claude {
            let woken = main.requests.iter().find(|request| {
                request.parts().any(|part| part.contains("Waiting.") || part.contains("has ended"))
            });
            assert!(!woken.unwrap().parts().any(|part| part.contains("has not passed")));
            assert_told(&main, host, "`implementer` has ended. Next: start `implementer`");
        } else {
            assert_not_told(&main, host, "has not passed");
        }
    }
}

fn a_follow_up_is_another_try() {
    for host in HOSTS {
        let sandbox = repository(POLICY);
        let implementer = works("two").says("STATUS: CONTRACT_ISSUE");
        let script = start_without_closing(Script::new().shell(START), host, implementer)
            .shell("rolecast goal report FAIL_IMPLEMENTATION");
        let script = follow_up(script, host)
            .shell("rolecast goal report COMPLETE")
            .shell("rolecast goal report FAIL_IMPLEMENTATION");
        let main = play(&sandbox, host, follow_up(script, host));
        assert_told(&main, host, "Next: revise what you asked for");
        assert_told(&main, host, "`implementer` has had all its tries. Next: start `implementer_deep`");
    }
}

/// With Codex's first protocol, a script's spawn closes the child when it is over.
fn start_without_closing(script: Script, host: Host, child: Script) -> Script {
    let script = script.spawn("implementer", child);
    if host == Host::CodexV1 {
        script.call("multi_agent_v1.resume_agent", json!({ "id": LAST_CHILD }))
    } else {
        script
    }
}

/// Gives the last child another task, and waits for it.
fn follow_up(script: Script, host: Host) -> Script {
    match host {
        Host::Codex => script
            .call("collaboration.followup_task", json!({ "target": LAST_CHILD, "message": "Again." }))
            .call("collaboration.wait_agent", json!({ "timeout_ms": 10000 })),
        Host::CodexV1 => script
            .call("multi_agent_v1.send_input", json!({ "target": LAST_CHILD, "message": "Again." }))
            .call("multi_agent_v1.wait_agent", json!({ "targets": [LAST_CHILD], "timeout_ms": 10000 })),
        Host::Claude => script
            .call("SendMessage", json!({ "to": LAST_CHILD, "summary": "again", "message": "Again." }))
            .shell("while rolecast goal | grep -q 'Next: wait'; do sleep 0.1; done; rolecast goal"),
    }
}

fn a_policy_may_be_edited_in_the_middle_of_a_goal() {
    for host in HOSTS {
        let sandbox = repository(POLICY);
        let edit = "echo 'routing: { facts: { noisy: { default: true } }, examples: [] }' >> rolecast.yaml && rolecast generate";
        let script = Script::new()
            .shell(START)
            .spawn("implementer", works("two"))
            .shell("echo 'roles: [' > broken.yaml; rolecast goal --policy broken.yaml")
            .shell(edit)
            .spawn("test_runner", ends("COMPLETE"))
            .spawn("test_reviewer", ends("PASS"));
        let main = play(&sandbox, host, script);
        assert!(main.results[2].contains("Next: do `verify` yourself"), "{host:?}: {}", main.results[2]);
        assert_told(&main, host, "The routing has been edited");
        let goal = &ledger(&sandbox)[0];
        assert_eq!(
            story(goal),
            "implementer:COMPLETE test_runner:COMPLETE test_reviewer:PASS done",
            "{host:?}"
        );
        assert_eq!(goal["followed"], true);
    }
}

fn damaged_state_begins_anew() {
    for host in HOSTS {
        let sandbox = repository(POLICY);
        let damage = "for file in .rolecast/sessions/*/*; do echo '{\"goal\": 1' > $file; done";
        let script = Script::new().shell(START).shell(damage).spawn("implementer", works("two"));
        let main = play(&sandbox, host, script.spawn("test_reviewer", ends("FAIL_IMPLEMENTATION")));
        assert_told(&main, host, "was damaged, so it begins anew.");
        assert_told(&main, host, "ended with FAIL_IMPLEMENTATION. Next: start `implementer`");
        assert!(heard(&main.children[1]).contains("+two"), "{host:?}");
    }
}

/// Permissions would not stop root, so a file stands where the folder of sessions has to go.
fn where_nothing_can_be_stored_nothing_is_refused() {
    for host in HOSTS {
        let sandbox = repository(&format!("{POLICY}routing: {{ hold: strict }}\n"));
        sandbox.write(".rolecast/sessions", "");
        let script = Script::new()
            .shell(START)
            .spawn("implementer", works("two"))
            .spawn("implementer_deep", works("three"));
        let main = play(&sandbox, host, script);
        assert!(main.results[0].contains("no goal can be kept here"), "{host:?}: {}", main.results[0]);
        assert_told(&main, host, "this session's goal is not followed");
        assert_eq!(sandbox.read("src/app.txt"), "one\ntwo\nthree\n", "{host:?}");
        assert_eq!(main.endings, 1, "{host:?}");
    }
}

crate::tests! {
    a_child_that_crashes_is_replaced_once needs Hosts,
    a_second_writer_waits_until_the_first_is_cancelled needs Hosts,
    of_two_writers_in_one_response_one_runs needs Hosts,
    a_turn_may_end_while_a_child_is_at_work needs Hosts,
    a_follow_up_is_another_try needs Hosts,
    a_policy_may_be_edited_in_the_middle_of_a_goal needs Hosts,
    damaged_state_begins_anew needs Hosts,
    where_nothing_can_be_stored_nothing_is_refused needs Hosts,
}
