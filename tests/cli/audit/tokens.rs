//! Tokens that the real hosts log in unusual places are counted, and only once.

use std::ffi::OsString;
use std::process::Command;

use rolecast::internals::{Reply, StandIn, cue};
use serde_json::json;

use super::assert_has;
use super::hosts::{audit, child, main_agent, project, tokens, usage};
use crate::support::hosts::{Host, Hosts};
use crate::support::{Run, Sandbox};

/// Runs a host with other words in place of its prompt. Every answer is a summary of 700 tokens.
fn run_with(hosts: &Hosts<'_>, host: Host, words: &[&str], last_words: &[&str]) {
    let answer = |_| Reply {
        text: "<summary>Done.</summary>".to_owned(),
        calls: Vec::new(),
        usage: usage(7),
        is_error: false,
    };
    let server = StandIn::start(answer).unwrap();
    let usual = hosts.session(host).logs().command(&server.url());
    let mut command = Command::new(usual.get_program());
    command.env_clear().current_dir(usual.get_current_dir().unwrap());
    command.envs(usual.get_envs().filter_map(|(name, value)| Some((name, value?))));
    for argument in usual.get_args() {
        if argument == OsString::from(cue(0)) {
            command.args(words);
        } else {
            command.arg(argument);
        }
    }
    Run::of(command.args(last_words)).exits(0);
}

/// The path and the text of each log in the sandbox's home.
fn logs(sandbox: &Sandbox) -> Vec<(String, String)> {
    let (found, _) = sandbox.shell("find ~ -name 'rollout-*.jsonl' -o -path '*/projects/*.jsonl'");
    found.stdout.lines().map(|path| (path.to_owned(), std::fs::read_to_string(path).unwrap())).collect()
}

fn compaction_on_claude() {
    let sandbox = project();
    let hosts = Hosts::of(&sandbox);
    let session = || hosts.session(Host::Claude).logs();
    session().play(main_agent().spawn("implementer", child("COMPLETE")));
    run_with(&hosts, Host::Claude, &["/compact"], &["--continue"]);
    let expected = json!({
        "total": { "runs": 2, "tokens": tokens(28), "incomplete": [] },
        "roles": { "(host)": { "runs": 0, "tokens": tokens(7), "outcomes": {} } },
        "goals": [{ "tokens": tokens(21) }],
    });
    assert_has(&audit(&sandbox, 0), &expected);

    // A fork begins with its original's totals.
    let original = logs(&sandbox);
    session().args(&["--continue", "--fork-session"]).play(main_agent());
    assert_has(&audit(&sandbox, 0)["total"], &json!({ "tokens": tokens(38), "incomplete": [] }));

    // A session that is still running has no totals yet.
    for (path, _) in logs(&sandbox) {
        std::fs::remove_file(path).unwrap();
    }
    for (path, text) in original {
        let lines: Vec<&str> = text.lines().filter(|line| !line.contains(r#""type":"cost-state""#)).collect();
        std::fs::write(path, lines.join("\n")).unwrap();
    }
    assert_has(&audit(&sandbox, 0)["total"], &json!({ "tokens": tokens(21), "incomplete": ["tokens"] }));
}

fn review_on_codex() {
    let sandbox = project();
    run_with(&Hosts::of(&sandbox), Host::Codex, &[], &["review", "Look it over."]);
    let expected = json!({
        "logs": { "files": 2 },
        "total": { "runs": 1, "tokens": tokens(7), "incomplete": [] },
        "roles": { "(other)": { "runs": 1 } },
    });
    assert_has(&audit(&sandbox, 0), &expected);
}

fn compressed_logs() {
    let sandbox = project();
    let hosts = Hosts::of(&sandbox);
    for host in [Host::Codex, Host::Claude] {
        let script =
            main_agent().spawn("implementer", child("COMPLETE")).spawn("test_reviewer", child("PASS"));
        hosts.session(host).logs().play(script);
    }
    let plain = audit(&sandbox, 0);
    let expected = json!({ "total": plain["total"], "roles": plain["roles"], "goals": plain["goals"] });

    // For a moment a log may be there in both forms.
    let plain_logs = logs(&sandbox);
    for (path, text) in &plain_logs {
        std::fs::write(format!("{path}.zst"), zstd::encode_all(text.as_bytes(), 3).unwrap()).unwrap();
    }
    assert_has(&audit(&sandbox, 0), &expected);
    for (path, _) in &plain_logs {
        std::fs::remove_file(path).unwrap();
    }
    assert_has(&audit(&sandbox, 0), &expected);

    // All that comes before a cut still counts.
    let (path, text) = &plain_logs[0];
    let mut cut = zstd::encode_all(text.as_bytes(), 3).unwrap();
    cut.extend_from_within(..20);
    std::fs::write(format!("{path}.zst"), cut).unwrap();
    let report = sandbox.run("audit --format json").exits(0).json();
    assert_has(&report, &expected);
    assert_eq!(report["logs"]["unreadable_lines"], 1);
}

crate::tests! {
    compaction_on_claude needs Hosts,
    review_on_codex needs Hosts,
    compressed_logs needs Hosts,
}
