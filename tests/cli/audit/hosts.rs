//! The real hosts play scripted loops, and every figure is compared with the script's.

use serde_json::{Value, json};

use super::{CONTRACT_LOOP, assert_has, rows_taken};
use crate::support::Sandbox;
use crate::support::hosts::{Host, Hosts, Script, TokenUsage, Trace};

/// The usage of one answer: 100 tokens times `scale`, which is 10 for the main agent and 1 for a child.
pub(super) fn usage(scale: u64) -> TokenUsage {
    TokenUsage {
        input: 20 * scale,
        cache_write: 10 * scale,
        cache_read: 60 * scale,
        output: 10 * scale,
        reasoning: scale,
    }
}

/// The tokens of so many answers of scale 1, as a report has them.
pub(super) fn tokens(hundreds: usize) -> Value {
    json!({
        "input": 30 * hundreds,
        "cache_write": 10 * hundreds,
        "cached": 60 * hundreds,
        "output": 10 * hundreds,
        "total": 100 * hundreds,
    })
}

pub(super) fn main_agent() -> Script {
    Script::new().uses(usage(10))
}

pub(super) fn child(outcome: &str) -> Script {
    Script::new().uses(usage(1)).says(&format!("SECRET findings.\n\nSTATUS: {outcome}"))
}

/// Has an agent read some files, in the way that is usual on its host.
fn reads(mut agent: Script, host: Host, sandbox: &Sandbox, files: &[&str]) -> Script {
    for file in files {
        agent = match host {
            Host::Claude => agent.call("Read", json!({ "file_path": sandbox.project.join(file) })),
            Host::Codex | Host::CodexV1 => agent.shell(&format!("cat {file}")),
        };
    }
    agent
}

pub(super) fn project() -> Sandbox {
    let sandbox = Sandbox::with_policy(CONTRACT_LOOP);
    sandbox.write("notes.txt", "SECRET notes\n");
    sandbox.write("other.txt", "SECRET others\n");
    sandbox.run("generate").exits(0);
    sandbox
}

/// The report on a project's logs, which must all be understood and must leak no text into it.
#[track_caller]
pub(super) fn audit(sandbox: &Sandbox, exit: i32) -> Value {
    let run = sandbox.run("audit --check --format json").exits(exit);
    assert!(!run.stdout.contains("SECRET") && !run.stdout.contains("rolecast_cue"), "{}", run.stdout);
    let report = run.json();
    assert_has(
        &report["logs"],
        &json!({ "unreadable_files": 0, "unreadable_lines": 0, "unknown_records": 0 }),
    );
    report
}

/// How often Codex's main agent has to wait depends on timing, so its answers are counted.
pub(super) fn answers(main: &Trace) -> usize {
    main.requests.len()
}

/// A clean pass, a two-step escalation and a contract revision, each in a session of its own.
fn loops(host: Host) {
    let sandbox = project();
    let hosts = Hosts::of(&sandbox);
    let read = |agent, files: &[&str]| reads(agent, host, &sandbox, files);
    let play = |main| answers(&hosts.session(host).logs().play(main).main);

    let thorough = read(child("COMPLETE"), &["notes.txt", "other.txt", "notes.txt"]);
    let clean = play(
        main_agent()
            .spawn("implementer", thorough.write("a.txt", "SECRET 1\n").write("a.txt", "SECRET 2\n"))
            .spawn("test_reviewer", read(child("PASS"), &["notes.txt"])),
    );
    let escalated = play(
        main_agent()
            .spawn("implementer_cheap", child("COMPLETE").write("b.txt", "1\n"))
            .spawn("test_reviewer", child("FAIL_IMPLEMENTATION"))
            .spawn("implementer", child("IMPLEMENTATION_BLOCKED"))
            .spawn("implementer_deep", read(child("COMPLETE"), &["b.txt"]).write("b.txt", "2\n"))
            .spawn("test_reviewer", child("PASS")),
    );
    let revised = play(
        main_agent()
            .spawn("implementer", child("COMPLETE"))
            .spawn("test_reviewer", child("FAIL_IMPLEMENTATION"))
            .spawn("implementer", child("COMPLETE"))
            .spawn("test_reviewer", child("FAIL_CONTRACT"))
            .spawn("implementer", child("COMPLETE"))
            .spawn("test_reviewer", child("PASS")),
    );

    let report = audit(&sandbox, 0);
    let main = clean + escalated + revised;
    let [light, standard] = match host {
        Host::Claude => ["claude-haiku-5-5", "claude-sonnet-5-6"],
        Host::Codex | Host::CodexV1 => ["gpt-5.6-luna", "gpt-5.6-terra"],
    };
    // Each answer but the last of a run makes one call.
    let expected = json!({
        "logs": { "files": 16 },
        "total": { "runs": 16, "tokens": tokens(10 * main + 22) },
        "roles": {
            "main": { "runs": 3, "tokens": tokens(10 * main), "tool_calls": main - 3, "outcomes": {} },
            "implementer_cheap": {
                "runs": 1, "tokens": tokens(2), "tool_calls": 1, "incomplete": [],
                "files_read_again": 0, "files_edited_again": 0,
                "outcomes": { "COMPLETE": 1 },
                "models": [{ "model": light, "effort": "medium", "runs": 1 }],
            },
            "implementer": {
                "runs": 5, "tokens": tokens(10), "tool_calls": 5, "incomplete": [],
                "files_read_again": 1, "files_edited_again": 1,
                "outcomes": { "COMPLETE": 4, "IMPLEMENTATION_BLOCKED": 1 },
                "models": [{ "model": standard, "effort": "medium", "runs": 5 }],
            },
            "implementer_deep": {
                "runs": 1, "tokens": tokens(3), "tool_calls": 2, "incomplete": [],
                "files_read_again": 0, "files_edited_again": 0,
                "outcomes": { "COMPLETE": 1 },
                "models": [{ "model": standard, "effort": "high", "runs": 1 }],
            },
            "test_reviewer": {
                "runs": 6, "tokens": tokens(7), "tool_calls": 1, "incomplete": [],
                "files_read_again": 0, "files_edited_again": 0,
                "outcomes": { "PASS": 3, "FAIL_IMPLEMENTATION": 2, "FAIL_CONTRACT": 1 },
                "models": [{ "model": standard, "effort": "medium", "runs": 6 }],
            },
        },
        "goals": [
            {
                "route": "TERRA", "first_pass": true, "escalated_to": null, "verdict": "PASS",
                "implementation_attempts": 1, "review_attempts": 1, "contract_revisions": 0,
                "tokens": tokens(10 * clean + 8), "tool_calls": (clean - 1) + 6,
                "files_read_again": 2, "files_edited_again": 1,
            },
            {
                "route": "LUNA", "first_pass": false, "escalated_to": "implementer_deep", "verdict": "PASS",
                "implementation_attempts": 3, "review_attempts": 2, "contract_revisions": 0,
                "tokens": tokens(10 * escalated + 8), "tool_calls": (escalated - 1) + 3,
                "files_read_again": 0, "files_edited_again": 1,
            },
            {
                "route": "TERRA", "first_pass": false, "escalated_to": null, "verdict": "PASS",
                "implementation_attempts": 3, "review_attempts": 3, "contract_revisions": 1,
                "tokens": tokens(10 * revised + 6), "tool_calls": revised - 1,
                "files_read_again": 0, "files_edited_again": 0,
            },
        ],
        "routes": {
            "LUNA": { "goals": 1, "first_pass": { "rate": 0.0 }, "tokens_per_accepted": 1000 * escalated + 800 },
            "TERRA": { "goals": 2, "first_pass": { "rate": 0.5 }, "tokens_per_accepted": 500 * (clean + revised) + 700 },
        },
        "transitions": [
            { "from": "FAIL_IMPLEMENTATION", "to": "FAIL_CONTRACT", "count": 1, "sample": 2 },
            { "from": "FAIL_IMPLEMENTATION", "to": "IMPLEMENTATION_BLOCKED", "count": 1, "sample": 2 },
        ],
        "drift": [],
    });
    assert_has(&report, &expected);
    let expected = json!([
        { "from": ["implementer_cheap"], "to": "implementer", "count": 1, "sample": 1, "state": "too_few" },
        { "from": ["implementer"], "to": "implementer", "count": 1, "sample": 3 },
        { "from": ["implementer"], "to": "implementer_deep", "count": 1, "sample": 3 },
        { "from": null, "to": "main", "count": 1, "sample": 3 },
    ]);
    assert_has(&rows_taken(&report), &expected);
}

fn loops_on_codex() {
    loops(Host::Codex);
}

fn loops_on_codex_with_the_first_protocol() {
    loops(Host::CodexV1);
}

fn loops_on_claude() {
    loops(Host::Claude);
}

fn codex_forks_and_drifts() {
    let sandbox = project();
    let hosts = Hosts::of(&sandbox);
    let unruly = child("PASS").write("a.txt", "1\n").spawn("code_mapper", child("COMPLETE"));
    let script = main_agent()
        .spawn("implementer", child("COMPLETE"))
        .spawn_with("test_reviewer", json!({ "fork_turns": "all" }), unruly)
        .spawn_with("", json!({ "agent_type": null, "fork_turns": "all" }), child("COMPLETE"));
    let main = hosts.session(Host::Codex).logs().play(script).main;
    let reviewer = answers(&main.children[1]);
    let expected = json!({
        "roles": {
            "main": { "runs": 1, "tokens": tokens(10 * answers(&main)), "tool_calls": answers(&main) - 1 },
            "test_reviewer": { "runs": 1, "tokens": tokens(reviewer), "tool_calls": reviewer - 1 },
            "(no role)": { "runs": 1, "tokens": tokens(1), "tool_calls": 0, "in_policy": false },
        },
        "goals": [{ "first_pass": true, "tokens": tokens(10 * answers(&main) + reviewer + 3) }],
        "drift": [
            { "kind": "wrote", "role": "test_reviewer", "runs": 1 },
            { "kind": "delegated", "role": "test_reviewer", "runs": 1 },
        ],
    });
    assert_has(&audit(&sandbox, 1), &expected);

    // The child with no role has run as `delegation.unnamed` says. It is drift once the policy says otherwise.
    for delegation in ["unnamed: { effort: high }", "role_required: true"] {
        sandbox.write("rolecast.yaml", format!("{CONTRACT_LOOP}delegation: {{ {delegation} }}\n"));
        assert_has(
            &audit(&sandbox, 1)["drift"][0],
            &json!({ "kind": "no_role", "role": "(no role)", "runs": 1 }),
        );
    }
}

fn claude_overrides_and_forks() {
    let sandbox = project();
    let hosts = Hosts::of(&sandbox);
    let script = main_agent()
        .spawn_with("implementer", json!({ "model": "opus", "effort": "max" }), child("COMPLETE"))
        // The host refuses this write, so it is no drift.
        .spawn("test_reviewer", child("PASS").write("a.txt", "1\n"))
        .spawn_with("", json!({ "subagent_type": null }), child("COMPLETE"));
    hosts.session(Host::Claude).logs().play(script);
    // The fork's log starts with a copy of all that the main agent did above.
    let script = main_agent().spawn("implementer_strong", child("ENVIRONMENT_BLOCKED"));
    hosts.session(Host::Claude).logs().args(&["--continue", "--fork-session"]).play(script);
    let expected = json!({
        "logs": { "files": 6 },
        "roles": {
            "main": { "runs": 2, "tokens": tokens(60), "tool_calls": 4 },
            "implementer": { "models": [{ "model": "claude-opus-5-6", "effort": "max", "tokens": tokens(1) }] },
            "test_reviewer": { "tokens": tokens(2), "tool_calls": 1 },
        },
        "goals": [
            { "route": "TERRA", "verdict": "PASS", "tokens": tokens(44) },
            { "route": "SOL", "verdict": "ENVIRONMENT_BLOCKED", "escalated_to": "human", "tokens": tokens(21) },
        ],
        "drift": [
            { "kind": "no_role", "role": "general-purpose" },
            { "kind": "model", "role": "implementer", "expected": "sonnet", "actual": "claude-opus-5-6" },
            { "kind": "effort", "role": "implementer", "expected": "medium", "actual": "max" },
        ],
    });
    assert_has(&audit(&sandbox, 1), &expected);
}

/// The guard sends a child back for its `STATUS:` line, and on Codex wraps a read-only role's commands.
fn guarded(host: Host) {
    let sandbox = project();
    let hosts = Hosts::of(&sandbox);
    let forgetful = Script::new().uses(usage(1)).says("Done.").says("STATUS: COMPLETE");
    let reviewer = reads(child("PASS"), host, &sandbox, &["notes.txt", "notes.txt"]);
    let script =
        main_agent().spawn("implementer", forgetful).spawn("test_reviewer", reviewer.write("a.txt", "1\n"));
    hosts.session(host).logs().hooks().play(script);
    let expected = json!({
        "roles": {
            "implementer": { "runs": 1, "tokens": tokens(2), "outcomes": { "COMPLETE": 1 } },
            "test_reviewer": { "runs": 1, "tool_calls": 3, "files_read_again": 1 },
        },
        "goals": [{ "first_pass": true, "implementation_attempts": 1 }],
    });
    assert_has(&audit(&sandbox, 0), &expected);
}

fn guarded_on_codex() {
    guarded(Host::Codex);
}

fn guarded_on_claude() {
    guarded(Host::Claude);
}

/// A child that gets the review's findings back makes a second attempt, in the same log.
fn follow_up(host: Host) {
    let sandbox = project();
    let hosts = Hosts::of(&sandbox);
    let script = main_agent()
        .spawn("implementer", child("COMPLETE"))
        .spawn("test_reviewer", child("FAIL_IMPLEMENTATION"));
    if host == Host::Claude {
        // The child's id is known only once it has run, so the follow-up is a second prompt.
        let first = hosts.session(host).logs().play(script).main;
        let id = &first.children[0].requests[0].headers["x-claude-code-agent-id"];
        let script =
            main_agent().call("SendMessage", json!({ "to": id, "summary": "fix", "message": "Fix it." }));
        hosts.session(host).logs().args(&["--continue"]).play(script);
    } else {
        let script = script
            .call(
                "collaboration.followup_task",
                json!({ "target": "rolecast_task_1_go", "message": "Fix it." }),
            )
            .call("collaboration.wait_agent", json!({ "timeout_ms": 60_000 }));
        hosts.session(host).logs().play(script);
    }
    let expected = json!({
        "logs": { "files": 3 },
        "roles": { "implementer": { "runs": 2 } },
        "goals": [{ "workers": ["implementer", "implementer"], "review_attempts": 1, "first_pass": false }],
    });
    assert_has(&audit(&sandbox, 0), &expected);
}

fn follow_up_on_codex() {
    follow_up(Host::Codex);
}

fn follow_up_on_claude() {
    follow_up(Host::Claude);
}

crate::tests! {
    loops_on_codex needs Hosts,
    loops_on_codex_with_the_first_protocol needs Hosts,
    loops_on_claude needs Hosts,
    codex_forks_and_drifts needs Hosts,
    claude_overrides_and_forks needs Hosts,
    guarded_on_codex needs Hosts,
    guarded_on_claude needs Hosts,
    follow_up_on_codex needs Hosts,
    follow_up_on_claude needs Hosts,
}
