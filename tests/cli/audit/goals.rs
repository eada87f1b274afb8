//! How runs become goals, and goals become rates.

use serde_json::{Value, json};

use super::{CONTRACT_LOOP, assert_has, rows_taken, script};

/// Each case is a script, with the summary of each goal that it should make.
#[track_caller]
fn check(policy: &str, cases: &[(&str, &[&str])]) {
    let scripts: Vec<_> = cases.iter().map(|(script, _)| *script).collect();
    let report = script::project(policy, &scripts).run("audit --logs logs --format json").exits(0).json();
    for (number, (script, expected)) in cases.iter().enumerate() {
        let mut summaries = Vec::new();
        for goal in report["goals"].as_array().unwrap() {
            if goal["session"] == format!("s{number}") {
                summaries.push(summary(goal));
            }
        }
        assert_eq!(summaries, *expected, "{script}");
    }
}

fn summary(goal: &Value) -> String {
    let summary = format!(
        "{} {} {}/{}/{} {} {} {}",
        goal["route"],
        goal["first_pass"],
        goal["implementation_attempts"],
        goal["review_attempts"],
        goal["contract_revisions"],
        goal["escalated_to"],
        goal["verdict"],
        goal["tokens"]["total"],
    );
    summary.replace('"', "")
}

#[rustfmt::skip]
fn contract_loop() {
    check(CONTRACT_LOOP, &[
        // A conversation is no goal, and a change by the main agent is one.
        ("| |", &[]),
        ("edit", &["DIRECT null 1/0/0 null unreviewed 1000"]),
        ("edit test_reviewer:PASS", &["DIRECT true 1/1/0 null PASS 1100"]),
        ("edit test_reviewer:FAIL_IMPLEMENTATION implementer:COMPLETE test_reviewer:PASS", &["DIRECT false 2/2/0 implementer PASS 1300"]),
        ("code_mapper:COMPLETE", &["(no work) null 0/0/0 null unknown 1100"]),
        ("planner:NEEDS_DECISION", &["(no work) null 0/0/0 human NEEDS_DECISION 1100"]),
        // Other stages cost tokens, but are no attempts.
        ("code_mapper:COMPLETE planner:READY implementer_strong:COMPLETE test_runner:COMPLETE test_reviewer_strong:PASS", &["SOL true 1/1/0 null PASS 1500"]),
        ("implementer:COMPLETE test_reviewer:FAIL_EVIDENCE test_runner:COMPLETE test_reviewer:PASS", &["TERRA false 1/2/0 null PASS 1400"]),
        ("implementer:CONTRACT_ISSUE implementer:CONTRACT_ISSUE planner:READY implementer:COMPLETE test_reviewer:PASS", &["TERRA false 3/1/2 null PASS 1500"]),
        ("implementer_strong:COMPLETE test_reviewer_strong:FAIL_IMPLEMENTATION", &["SOL false 1/1/0 human FAIL_IMPLEMENTATION 1200"]),
        // A verdict that cannot be read is neither a pass nor a failure.
        ("implementer:COMPLETE test_reviewer:", &["TERRA null 1/1/0 null unknown 1200"]),
        ("implementer:COMPLETE test_reviewer:COMPLETE test_reviewer:pass", &["TERRA null 1/2/0 null PASS 1300"]),
        // An accepted change ends its goal, and the goals of one prompt share its cost.
        ("implementer:COMPLETE test_reviewer:PASS planner:READY implementer_cheap:COMPLETE test_reviewer:PASS", &["TERRA true 1/1/0 null PASS 700", "LUNA true 1/1/0 null PASS 800"]),
        ("implementer:COMPLETE &implementer:COMPLETE test_reviewer:PASS", &["TERRA true 2/1/0 null PASS 1300"]),
        // A prompt carries a goal on only with the step that the routing was waiting for.
        ("planner:NEEDS_DECISION | implementer:COMPLETE | | test_runner:COMPLETE test_reviewer:PASS", &["TERRA true 1/1/0 null PASS 3400"]),
        ("implementer_cheap:ROUTE_UPGRADE_REQUIRED | implementer:COMPLETE test_reviewer:PASS", &["LUNA false 2/1/0 implementer PASS 2300"]),
        ("implementer:CONTRACT_ISSUE | implementer:COMPLETE test_reviewer:PASS", &["TERRA false 2/1/1 null PASS 2300"]),
        ("implementer:COMPLETE | implementer:COMPLETE", &["TERRA null 1/0/0 null unreviewed 1100"; 2]),
        ("implementer:COMPLETE | edit test_reviewer:PASS", &["TERRA null 1/0/0 null unreviewed 1100", "DIRECT true 1/1/0 null PASS 1100"]),
    ]);
}

#[rustfmt::skip]
fn task_aware() {
    check("version: 1\nextends: task-aware\n", &[
        // With no reviewer, a worker's own success is the verdict.
        ("luna_task:COMPLETE", &["D1 true 1/0/0 null COMPLETE 1100"]),
        ("luna_task:NEEDS_ESCALATION terra_worker:NEEDS_ESCALATION sol_specialist:COMPLETE", &["D1 false 3/0/0 sol_specialist COMPLETE 1300"]),
        ("sol_specialist:NEEDS_ESCALATION luna_task:COMPLETE", &["D3 false 2/0/0 main unknown 600", "D1 true 1/0/0 null COMPLETE 600"]),
        ("luna_task:NEEDS_ESCALATION &terra_worker:COMPLETE terra_worker:COMPLETE", &["D1 false 2/0/0 terra_worker COMPLETE 700", "D2 true 1/0/0 null COMPLETE 600"]),
        ("edit", &["DIRECT/SPLIT null 1/0/0 null unknown 1000"]),
    ]);
}

#[rustfmt::skip]
fn harness() {
    check("version: 1\nextends: harness\n", &[
        ("worker:BLOCKED advisor:CORRECTION worker:COMPLETE reviewer:APPROVE", &["worker false 2/1/0 null APPROVE 1400"]),
        ("worker:BLOCKED advisor:PLAN planner:READY worker:COMPLETE reviewer:APPROVE", &["worker false 2/1/1 null APPROVE 1500"]),
        (&"worker:COMPLETE reviewer:REQUEST_CHANGES ".repeat(4), &["worker false 4/4/0 human REQUEST_CHANGES 1800"]),
    ]);
}

const PASSES: &str = "implementer_cheap:COMPLETE test_reviewer:PASS";
const FAILS: &str = "implementer_cheap:ROUTE_UPGRADE_REQUIRED implementer:COMPLETE test_reviewer:PASS";

fn an_alert_needs_a_sample_that_can_tell() {
    check_alert(3, 20, "within");
    check_alert(5, 20, "too_few");
    check_alert(6, 20, "over");
    check_alert(4, 4, "too_few");
    check_alert(3, 5, "over");
}

/// Checks the state of the row with an alert of 15%, when so many goals of a sample took it.
#[track_caller]
fn check_alert(failed: usize, sample: usize, state: &str) {
    let mut scripts = vec![FAILS; failed];
    scripts.resize(sample, PASSES);
    // Neither a goal of another route nor one with no verdict yet is part of the sample.
    scripts.push("implementer:COMPLETE test_reviewer:PASS");
    scripts.push("implementer_cheap:COMPLETE");
    let sandbox = script::project(CONTRACT_LOOP, &scripts);

    let is_over = state == "over";
    let run = sandbox.run("audit --logs logs --check --format json").exits(if is_over { 1 } else { 0 });
    let expected = json!({ "count": failed, "sample": sample, "alert": 0.15, "state": state });
    assert_has(&run.json()["recovery"][0], &expected);
    assert_eq!(run.stderr.contains("alert: 15%"), is_over, "{}", run.stderr);
    sandbox.run("audit --logs logs").exits(0);
}

fn failed_goals_are_paid_for_by_the_accepted() {
    let sandbox = script::project(CONTRACT_LOOP, &[PASSES, FAILS, "implementer_cheap:ENVIRONMENT_BLOCKED"]);
    let expected =
        json!({ "goals": 3, "accepted": 2, "tokens": { "total": 3_600 }, "tokens_per_accepted": 1_800 });
    assert_has(&sandbox.run("audit --logs logs --format json").json()["routes"]["LUNA"], &expected);
}

fn a_disabled_role_moves_its_rows() {
    let policy = format!("{CONTRACT_LOOP}roles:\n  implementer_deep: {{ enabled: false }}\n");
    let sandbox =
        script::project(&policy, &["implementer:IMPLEMENTATION_BLOCKED implementer_strong:COMPLETE"]);
    let report = sandbox.run("audit --logs logs --format json").json();
    assert_has(
        &rows_taken(&report),
        &json!([{ "from": ["implementer"], "to": "implementer_strong", "count": 1 }]),
    );
}

fn a_period_takes_whole_goals() {
    let sandbox = script::project(CONTRACT_LOOP, &[PASSES, FAILS, PASSES]);
    for (period, tokens) in [
        ("--since 2027-01-02", json!([1_300, 1_200])),
        ("--until 2027-01-02", json!([1_200, 1_300])),
        ("--since 2027-01-02T01:00+01:00 --until '2027-01-02 00:00:25'", json!([1_300])),
        ("--since 1000y", json!([1_200, 1_300, 1_200])),
    ] {
        let report = sandbox.run(&format!("audit --logs logs --format json {period}")).exits(0).json();
        let goals = report["goals"].as_array().unwrap().iter();
        assert_eq!(goals.map(|goal| goal["tokens"]["total"].clone()).collect::<Value>(), tokens, "{period}");
    }
}

crate::tests! {
    contract_loop,
    task_aware,
    harness,
    an_alert_needs_a_sample_that_can_tell,
    failed_goals_are_paid_for_by_the_accepted,
    a_disabled_role_moves_its_rows,
    a_period_takes_whole_goals,
}
