//! Any bytes can be read as a ledger, and reported on in every format. No goal goes missing in silence,
//! and nothing from the ledger can steer a terminal or run in a browser.
#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use clap::ValueEnum;
use rolecast::internals::audit::{self, CsvTable, Grouping, Ledgers, LogReader, Report, Thread};
use rolecast::internals::{NoInputs, Policy, Source, policy};
use rolecast_fuzz::json_lines;
use serde_json::{Value, json};

static POLICY: LazyLock<Policy> = LazyLock::new(|| {
    let text =
        "version: 1\nextends: contract-loop\nprices: { standard: { claude: { input: 3, output: 15 } } }";
    let (policy, _) = policy::load(Source::file("rolecast.yaml", text), &NoInputs).unwrap();
    policy
});

static THREADS: LazyLock<[Thread; 2]> = LazyLock::new(logs_of_a_session);

libfuzzer_sys::fuzz_target!(
    init: {
        // To hand so little work to other threads would take longer than the work.
        rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    },
    |bytes: &[u8]| report_on(bytes)
);

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    json_lines::mutate(data, size, max_size, seed)
});

fn report_on(bytes: &[u8]) {
    let mut ledgers = Ledgers::default();
    ledgers.add(bytes);
    let records = ledgers.into_records();
    if records.is_empty() {
        return;
    }
    // The length picks the options, so that an input is a ledger and nothing else.
    let policy = if bytes.len().is_multiple_of(3) { None } else { Some(&*POLICY) };
    let by = if bytes.len().is_multiple_of(2) { Grouping::Policy } else { Grouping::Profile };
    let (coverage, refused, profiles, period) = Default::default();
    let mut report = Report::new(&*THREADS, &records, coverage, policy, &refused, &profiles, period);
    report.compare(by);
    assert_eq!(report.followed.sample, records.len());

    let page = audit::html(&report);
    assert!(!page.contains("<script"), "{page}");
    // The control characters in JSON are escaped only as it is printed.
    serde_json::to_string(&report).unwrap();
    let mut texts = vec![page, audit::human(&report, Default::default())];
    for &table in CsvTable::value_variants() {
        texts.push(audit::csv(&report, table));
    }
    for text in texts {
        assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "{text:?}");
    }
}

/// The session `s` on Claude Code has a prompt in each of its first minutes, and one child.
fn logs_of_a_session() -> [Thread; 2] {
    let mut main = Vec::new();
    for minute in 0..6 {
        main.extend(prompt_and_reply(&format!("2027-01-02T09:0{minute}:00Z"), 100 + minute * minute));
    }
    let mut child = prompt_and_reply("2027-01-02T09:00:10Z", 500);
    child[0]["isSidechain"] = true.into();
    child[0]["agentId"] = "1".into();
    [thread("s.jsonl", &main), thread("s/subagents/agent-1.jsonl", &child)]
}

fn prompt_and_reply(time: &str, tokens: u32) -> [Value; 2] {
    let reply = json!({
        "id": time,
        "model": "claude-sonnet-5",
        "content": [{ "type": "text", "text": "STATUS: COMPLETE" }],
        "usage": { "input_tokens": tokens, "output_tokens": 10 },
    });
    [
        json!({ "type": "user", "message": { "content": "Go." }, "timestamp": time, "sessionId": "s", "cwd": "/p" }),
        json!({ "type": "assistant", "message": reply, "timestamp": time }),
    ]
}

fn thread(path: &str, lines: &[Value]) -> Thread {
    let nothing_copied = Default::default();
    let mut reader = LogReader::new(Path::new(path), &nothing_copied);
    for line in lines {
        reader.line(line.to_string().as_bytes());
    }
    let thread = reader.finish(&|_| Some(br#"{"agentType":"implementer"}"#.to_vec())).unwrap();
    assert!(!thread.runs.is_empty() && thread.unreadable_lines == 0);
    thread
}
