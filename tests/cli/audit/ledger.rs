//! Comparisons of many recorded goals, whose costs are chosen for the test.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{CONTRACT_LOOP, assert_has};
use crate::support::Sandbox;

/// A policy's hash, a profile, and the input tokens of each goal under them.
type Group<'a> = (&'a str, Option<&'a str>, &'a [u64]);

/// Writes a session with one accepted goal for each count of tokens, one on each day from `first_day` on.
pub(super) fn record_sessions(sandbox: &Sandbox, first_day: i64, groups: &[Group<'_>]) {
    let new_year: Timestamp = "2027-01-01T00:00:00Z".parse().unwrap();
    let mut day = first_day;
    let mut ledger = String::new();
    for (policy, profile, costs) in groups {
        for tokens in *costs {
            let (session, time) = (format!("r{day}"), new_year + SignedDuration::from_hours(24 * day));
            day += 1;
            let header = json!({ "timestamp": time, "type": "session_meta", "payload": { "id": session, "cwd": sandbox.project } });
            let usage =
                json!({ "model": "gpt-5.6-terra", "usage": { "input_tokens": tokens, "output_tokens": 0 } });
            let reply = json!({ "timestamp": time, "type": "token_usage_record", "payload": usage });
            sandbox
                .write(&format!("../home/.codex/sessions/{session}.jsonl"), format!("{header}\n{reply}\n"));
            let result = json!({
                "workers": ["main"], "reviews": 0, "revisions": 0, "failures": [], "decided": [],
                "verdict": "done", "accepted": true, "first_pass": true,
            });
            let line = json!({
                "version": 1, "host": "codex", "session": session, "started": time, "ended": time,
                "policy": policy, "profile": profile, "facts": {}, "route": "DIRECT", "steps": [],
                "followed": true, "end": "done", "result": result,
            });
            ledger += &format!("{line}\n");
        }
    }
    sandbox.write(".rolecast/ledger.jsonl", ledger);
}

const DEAR: &[u64] = &[900, 1_000, 1_100, 1_200, 800];
const CHEAP: &[u64] = &[450, 500, 550, 600, 400];

fn project(groups: &[Group<'_>]) -> Sandbox {
    let sandbox = Sandbox::with_policy(CONTRACT_LOOP);
    record_sessions(&sandbox, 0, groups);
    sandbox
}

fn groups(sandbox: &Sandbox, by: &str) -> Value {
    sandbox.run(&format!("audit --by {by} --format json")).exits(0).json()["comparison"]["groups"].take()
}

fn each_policy_is_set_against_the_one_before() {
    let scattered = &[100, 200, 300, 400, 1_000];
    let sandbox =
        project(&[("a", None, DEAR), ("b", None, CHEAP), ("c", None, scattered), ("d", None, &[9_000; 4])]);
    let change = |against, finding| json!({ "against": against, "measure": "tokens", "finding": finding });
    let expected = json!([
        { "name": "a", "current": false, "tokens_per_accepted": { "value": 1000.0 }, "change": null },
        { "name": "b", "tokens_per_accepted": { "value": 500.0 }, "change": change("a", "lower") },
        { "name": "c", "change": change("b", "unclear") },
        { "name": "d", "tokens_per_accepted": { "low": null, "high": null }, "change": change("c", "unclear") },
    ]);
    let groups = groups(&sandbox, "policy");
    assert_has(&groups, &expected);
    // The textbook interval for the mean of these five is 804 to 1,196. On the logarithm it leans upwards.
    let end = |name: &str| groups[0]["tokens_per_accepted"][name].as_f64().unwrap().round();
    assert_eq!((end("low"), end("high")), (822.0, 1217.0));

    sandbox.run("audit --by policy").exits(0).says("fewer tokens: -50% (-62% to -34%)");
    let page = sandbox.run("audit --by policy --format html").exits(0).stdout;
    assert!(page.contains("Tokens for each accepted change, by policy") && page.contains("routing followed"));
    assert_eq!(page.matches(r#"class="interval""#).count(), 4);
}

fn each_profile_is_set_against_none() {
    let sandbox = project(&[("a", Some("budget"), CHEAP), ("a", Some("lavish"), DEAR), ("a", None, CHEAP)]);
    let prices = "prices: { standard: { codex: { input: 1000, output: 1000 } } }\n";
    sandbox.write("rolecast.yaml", CONTRACT_LOOP.to_owned() + prices);
    let change = |ratio, finding| json!({ "against": "(none)", "measure": "cost", "ratio": { "value": ratio }, "finding": finding });
    let expected = json!([
        { "name": "(none)", "cost_per_accepted": { "value": 0.5 }, "change": null },
        { "name": "budget", "change": change(1.0, "unclear") },
        { "name": "lavish", "change": change(2.0, "higher") },
    ]);
    assert_has(&groups(&sandbox, "profile"), &expected);
}

fn a_goal_whose_log_is_gone_makes_nothing_cheaper() {
    let sandbox = project(&[("a", None, &[700, 1_000])]);
    std::fs::remove_file(sandbox.home.join(".codex/sessions/r0.jsonl")).unwrap();
    let expected = json!({
        "logs": { "oldest": { "codex": "2027-01-02T00:00:00Z" } },
        "goals": [{ "tokens": { "total": null }, "incomplete": ["tokens"] }, { "tokens": { "total": 1_000 } }],
        "routes": { "DIRECT": { "accepted": 2, "tokens_per_accepted": 1_000 } },
        "comparison": { "groups": [{ "goals": 2, "measured": 1, "tokens_per_accepted": { "value": 1000.0 } }] },
    });
    assert_has(&sandbox.run("audit --by policy --format json").exits(0).json(), &expected);
}

fn a_log_leads_to_its_ledger_from_anywhere() {
    let mut sandbox = project(&[("a", None, &[700, 1_000])]);
    sandbox.write("../elsewhere/.git/HEAD", "");
    sandbox.project = sandbox.root.join("elsewhere");
    for (selection, goals) in [
        ("--all-projects", 2),
        ("--logs ../home", 2),
        ("--logs ../home/.codex/sessions/r1.jsonl", 1),
        ("", 0),
    ] {
        let report = sandbox.run(&format!("audit {selection} --format json")).exits(0).json();
        assert_eq!(report["followed"]["sample"], goals, "{selection}");
    }
}

crate::tests! {
    each_policy_is_set_against_the_one_before,
    each_profile_is_set_against_none,
    a_goal_whose_log_is_gone_makes_nothing_cheaper,
    a_log_leads_to_its_ledger_from_anywhere,
}
