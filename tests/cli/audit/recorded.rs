//! The real hosts run goals under the guard, and `audit` takes them from the ledger.

use serde_json::json;

use super::assert_has;
use super::hosts::{answers, audit, child, main_agent, project, tokens};
use crate::support::Sandbox;
use crate::support::hosts::{Host, Hosts};

const NORMAL: &str = "rolecast goal start status=ready risk=normal freedom=local";

fn commit(sandbox: &Sandbox) {
    let line = "git init -q && git add -A && git -c user.name=a -c user.email=a@example.com commit -qm start";
    sandbox.shell(line).0.exits(0);
}

/// One goal follows the routing through a failed review. The next has a worker that its facts do not call
/// for, which no log could show. Then the main agent edits alone.
fn goals(host: Host) {
    let sandbox = project();
    commit(&sandbox);
    let hosts = Hosts::of(&sandbox);
    let script = main_agent()
        .spawn("code_mapper", child("COMPLETE"))
        .shell(NORMAL)
        .spawn("implementer", child("COMPLETE").write("a.txt", "SECRET 1\n"))
        .spawn("test_reviewer", child("FAIL_IMPLEMENTATION"))
        .spawn("implementer", child("COMPLETE"))
        .spawn("test_reviewer", child("PASS"))
        .shell(NORMAL)
        .spawn("implementer_strong", child("COMPLETE"))
        .spawn("test_reviewer", child("PASS"));
    let main =
        answers(&hosts.session(host).logs().hooks().env("ROLECAST_PROFILE", "budget").play(script).main);
    hosts.session(host).logs().hooks().play(main_agent().write("b.txt", "1\n"));

    let expected = json!({
        "logs": { "unreadable_ledger_lines": 0 },
        "followed": { "count": 1, "sample": 2 },
        "goals": [
            {
                "source": "recorded", "followed": true, "end": "done", "route": "TERRA", "profile": "budget",
                "facts": { "risk": "NORMAL" }, "workers": ["implementer", "implementer"], "review_attempts": 2,
                "failures": ["FAIL_IMPLEMENTATION"], "verdict": "PASS", "first_pass": false,
                "tokens": tokens(5 * main + 6), "incomplete": [],
            },
            {
                "source": "recorded", "followed": false, "route": "TERRA", "workers": ["implementer_strong"],
                "verdict": "PASS", "first_pass": true, "tokens": tokens(5 * main + 2), "incomplete": [],
            },
            { "source": "inferred", "followed": null, "route": "DIRECT", "tokens": tokens(20) },
        ],
    });
    assert_has(&audit(&sandbox, 0), &expected);
    let by_policy = sandbox.run("audit --by policy --format json").exits(0).json();
    assert_has(
        &by_policy["comparison"],
        &json!({ "groups": [{ "current": true, "measured": 2 }], "inferred_goals": 1 }),
    );
}

fn goals_on_codex() {
    goals(Host::Codex);
}

fn goals_on_codex_with_the_first_protocol() {
    goals(Host::CodexV1);
}

fn goals_on_claude() {
    goals(Host::Claude);
}

/// The goal spans three prompts, of which the second is a side question.
fn a_goal_over_several_prompts() {
    let sandbox = project();
    commit(&sandbox);
    let hosts = Hosts::of(&sandbox);
    let session = || hosts.session(Host::Claude).logs().hooks();
    let first = session().play(main_agent().shell(NORMAL).spawn("implementer", child("CONTRACT_ISSUE"))).main;
    session().args(&["--continue"]).play(main_agent());
    let script = main_agent().spawn("implementer", child("COMPLETE")).spawn("test_reviewer", child("PASS"));
    let last = session().args(&["--continue"]).play(script).main;

    let goal = json!({
        "source": "recorded", "followed": true, "contract_revisions": 1, "accepted": true,
        "tokens": tokens(10 * (answers(&first) + answers(&last)) + 3),
    });
    assert_has(&audit(&sandbox, 0), &json!({ "roles": { "main": { "runs": 3 } }, "goals": [goal] }));
}

/// The review opens the goal, and the edit that it is about was made after the prompt before.
fn a_review_of_an_earlier_edit() {
    let sandbox = project();
    commit(&sandbox);
    let hosts = Hosts::of(&sandbox);
    let session = || hosts.session(Host::Claude).logs().hooks();
    session().play(main_agent().write("a.txt", "1\n"));
    session().args(&["--continue"]).play(main_agent().spawn("test_reviewer", child("PASS")));

    let goal = json!({ "source": "recorded", "route": "DIRECT", "first_pass": true, "tokens": tokens(41) });
    assert_has(&audit(&sandbox, 0)["goals"], &json!([goal]));
}

/// A session in a linked worktree counts while git knows of that, and afterwards if it has recorded a goal.
fn worktrees() {
    let mut sandbox = project();
    commit(&sandbox);
    sandbox.shell("git worktree add -q ../linked").0.exits(0);
    let main_checkout = std::mem::replace(&mut sandbox.project, sandbox.root.join("linked"));
    let hosts = Hosts::of(&sandbox);
    hosts.session(Host::Codex).logs().play(main_agent());
    let script = main_agent()
        .shell(NORMAL)
        .spawn("implementer", child("COMPLETE"))
        .spawn("test_reviewer", child("PASS"));
    hosts.session(Host::Claude).logs().hooks().play(script);

    let goals = json!([{ "source": "recorded", "tokens": tokens(42) }]);
    assert_has(&audit(&sandbox, 0), &json!({ "logs": { "files": 4 }, "goals": goals }));
    sandbox.project = main_checkout;
    assert_has(&audit(&sandbox, 0), &json!({ "logs": { "files": 4 }, "goals": goals }));
    sandbox.shell("git worktree remove --force ../linked").0.exits(0);
    assert_has(&audit(&sandbox, 0), &json!({ "logs": { "files": 3, "other_projects": 1 }, "goals": goals }));
}

crate::tests! {
    goals_on_codex needs Hosts,
    goals_on_codex_with_the_first_protocol needs Hosts,
    goals_on_claude needs Hosts,
    a_goal_over_several_prompts needs Hosts,
    a_review_of_an_earlier_edit needs Hosts,
    worktrees needs Hosts,
}
