//! Codex logs from a one-line script, such as `implementer:COMPLETE test_reviewer:PASS | edit`.
//!
//! `|` is the next prompt, `ROLE:OUTCOME` a child, `&` before one starts it while the last still runs,
//! and `edit` is an edit by the main agent. A prompt costs the main agent 1,000 tokens, and a child 100.

use serde_json::{Value, json};

use crate::support::Sandbox;

/// Writes session number `number` into `logs/`, on that day after 1 January 2027.
pub fn write(sandbox: &Sandbox, number: usize, script: &str) {
    let session = format!("s{number}");
    let line = |second: usize, kind: &str, payload: Value| {
        let time = jiff::Timestamp::from_second((1_798_761_600 + number * 86_400 + second) as i64).unwrap();
        format!(
            "{}\n",
            json!({ "timestamp": time.to_string(), "ordinal": second, "type": kind, "payload": payload })
        )
    };
    let turn = |start: usize, tokens: u64| {
        let usage = json!({ "input_tokens": tokens - 10, "output_tokens": 10 });
        line(start, "event_msg", json!({ "type": "task_started" }))
            + &line(start, "token_usage_record", json!({ "usage": usage }))
    };
    let (mut main, mut clock) = (line(0, "session_meta", json!({ "id": session })), 0);
    for prompt in script.split('|') {
        clock += 10;
        main += &turn(clock, 1_000);
        for word in prompt.split_whitespace() {
            clock += if word.starts_with('&') { 1 } else { 10 };
            let Some((role, outcome)) = word.trim_start_matches('&').split_once(':') else {
                main +=
                    &line(clock, "event_msg", json!({ "type": "patch_apply_end", "changes": { "/a": {} } }));
                continue;
            };
            let id = format!("{session}-{clock}");
            let header =
                json!({ "id": id, "session_id": session, "parent_thread_id": session, "agent_role": role });
            let answer =
                json!({ "type": "task_complete", "last_agent_message": format!("STATUS: {outcome}") });
            let log = line(clock, "session_meta", header)
                + &turn(clock, 100)
                + &line(clock + 5, "event_msg", answer);
            sandbox.write(&format!("logs/{id}.jsonl"), log);
        }
    }
    sandbox.write(&format!("logs/{session}.jsonl"), main);
}

/// A project with a session for each script.
pub fn project(policy: &str, scripts: &[&str]) -> Sandbox {
    let sandbox = Sandbox::with_policy(policy);
    scripts.iter().enumerate().for_each(|(number, script)| write(&sandbox, number, script));
    sandbox
}
