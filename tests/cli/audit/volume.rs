//! Many sessions at once, from the benchmark's generator: whole, damaged, and in every format.

use serde_json::{Value, json};

use super::{CONTRACT_LOOP, assert_has, synthetic};
use crate::support::Sandbox;

fn project() -> Sandbox {
    let sandbox = Sandbox::with_policy(CONTRACT_LOOP);
    synthetic::codex(&sandbox.home.join(".codex"), &sandbox.project, 3 << 20).unwrap();
    synthetic::claude(&sandbox.home.join(".claude"), &sandbox.project, 3 << 20).unwrap();
    sandbox
}

fn report(sandbox: &Sandbox) -> Value {
    sandbox.run("audit --format json").exits(0).json()
}

fn rewrite_each_log(sandbox: &Sandbox, mut rewrite: impl FnMut(Vec<u8>) -> Vec<u8>) {
    for (path, bytes) in sandbox.files("../home") {
        if path.ends_with(".jsonl") {
            sandbox.write(&format!("../home/{path}"), rewrite(bytes));
        }
    }
}

fn the_same_session_has_the_same_figures_on_both_hosts() {
    let sandbox = project();
    let before = sandbox.files("..");
    let report = report(&sandbox);
    assert!(before == sandbox.files(".."), "the audit changed a file");
    assert_has(&report, &json!({ "drift": [], "logs": { "unreadable_lines": 0, "unknown_records": 0 } }));
    let goals = report["goals"].as_array().unwrap();
    let mut pairs = 0;
    for goal in goals.iter().filter(|goal| goal["host"] == "codex") {
        let twin =
            goals.iter().find(|other| other["host"] == "claude" && other["session"] == goal["session"]);
        let Some(twin) = twin else { continue };
        let mut expected = goal.clone();
        expected["host"] = twin["host"].clone();
        expected["started"] = twin["started"].clone();
        assert_has(twin, &expected);
        pairs += 1;
    }
    assert!(pairs >= 2, "only {pairs} sessions to compare");
}

fn with_windows_marks(line: &str) -> String {
    format!("\u{feff}{line}\r\n\r\n")
}

fn twice(line: &str) -> String {
    format!("{line}\n{line}\n")
}

fn with_sorted_keys(line: &str) -> String {
    let mut record: Value = serde_json::from_str(line).unwrap();
    record.sort_all_objects();
    format!("{record}\n")
}

fn with_spaces(line: &str) -> String {
    let record: Value = serde_json::from_str(line).unwrap();
    format!("{record:#}").replace('\n', " ") + "\n"
}

fn the_form_of_the_lines_changes_nothing() {
    let mut expected = report(&project());
    expected["logs"] = json!({ "unreadable_lines": 0, "unknown_records": 0 });
    for rewrite_line in [with_windows_marks, twice, with_sorted_keys, with_spaces] {
        let sandbox = project();
        rewrite_each_log(&sandbox, |bytes| {
            let text = String::from_utf8(bytes).unwrap();
            let rewritten: String = text.lines().map(rewrite_line).collect();
            rewritten.into_bytes()
        });
        assert_has(&report(&sandbox), &expected);
    }
}

fn a_copy_of_a_log_counts_once_even_if_it_is_cut_short() {
    let sandbox = project();
    let mut expected = report(&sandbox);
    expected["logs"] = json!({ "unreadable_files": 0 });
    for (path, bytes) in sandbox.files("../home") {
        let kept = if path.ends_with(".jsonl") { bytes.len() * 2 / 3 } else { bytes.len() };
        sandbox.write(&format!("../a-backup/{path}"), &bytes[..kept]);
    }
    assert_has(&sandbox.run("audit --logs .. --logs ../home --format json").exits(0).json(), &expected);
}

fn damage_is_counted_and_never_fatal() {
    let sandbox = project();
    let mut rng = fastrand::Rng::with_seed(8);
    for _ in 0..4 {
        rewrite_each_log(&sandbox, |mut bytes| {
            for _ in 0..40 {
                let offset = rng.usize(..bytes.len());
                bytes[offset] = rng.choice(*b"{}[]\":,\\\n09\0\xff").unwrap();
            }
            bytes.truncate(rng.usize(bytes.len() * 9 / 10..bytes.len()));
            bytes
        });
        assert!(report(&sandbox)["logs"]["unreadable_lines"].as_u64().unwrap() > 0);
        sandbox.run("audit --format html").exits(0);
    }
}

fn a_line_past_the_limit_is_skipped() {
    let sandbox = project();
    let mut expected = report(&sandbox);
    expected["logs"] = json!({ "unreadable_lines": 1 });
    let long_line = format!("{{\"type\":\"world_state\",\"payload\":\"{}\"}}\n", "x".repeat(32 << 20));
    let (path, log) =
        sandbox.files("../home").into_iter().find(|(path, _)| path.ends_with(".jsonl")).unwrap();
    sandbox.write(&format!("../home/{path}"), [long_line.into_bytes(), log].concat());
    assert_has(&report(&sandbox), &expected);
}

fn the_page_has_its_charts_and_fetches_nothing() {
    let page = project().run("audit --format html").exits(0).stdout;
    for wanted in
        ["Tokens by role", "First-pass rate by", "Goals from route to verdict", "<polyline", "<path"]
    {
        assert!(page.contains(wanted), "no {wanted}");
    }
    for unwanted in ["<script", "src=", "href=", "url(", "NaN", "lookup("] {
        assert!(!page.contains(unwanted), "it has {unwanted}");
    }
}

fn every_csv_column_is_a_member_of_the_json() {
    let sandbox = project();
    // With prices no cost is unknown, and with another effort there is drift.
    let prices = "{ codex: { input: 1, output: 2 }, claude: { input: 1, output: 2 } }";
    let more = format!(
        "roles: {{ test_reviewer: {{ effort: low }} }}\nprices: {{ light: &p {prices}, standard: *p, frontier: *p }}\n"
    );
    sandbox.write("rolecast.yaml", CONTRACT_LOOP.to_owned() + &more);
    super::script::write(&sandbox, 0, "implementer:IMPLEMENTATION_BLOCKED implementer_deep:CONTRACT_ISSUE");
    super::ledger::record_sessions(&sandbox, 1, &[("a", None, &[100; 5]), ("b", Some("budget"), &[200; 5])]);
    for table in ["roles", "routes", "goals", "recovery", "transitions", "drift", "comparison"] {
        let text =
            sandbox.run(&format!("audit --logs .. --by policy --format csv --table {table}")).exits(0).stdout;
        let mut reader = csv::Reader::from_reader(text.as_bytes());
        let rows: Vec<_> = reader.records().map(Result::unwrap).collect();
        for (index, column) in reader.headers().unwrap().iter().enumerate() {
            assert!(rows.iter().any(|row| &row[index] != "unknown"), "{table} has nothing in {column}");
        }
    }
}

crate::tests! {
    the_same_session_has_the_same_figures_on_both_hosts,
    the_form_of_the_lines_changes_nothing,
    a_copy_of_a_log_counts_once_even_if_it_is_cut_short,
    damage_is_counted_and_never_fatal,
    a_line_past_the_limit_is_skipped,
    the_page_has_its_charts_and_fetches_nothing,
    every_csv_column_is_a_member_of_the_json,
}
