//! Writes Codex logs from a one-line script, such as `implementer:COMPLETE test_reviewer:PASS | edit`.
//!
//! `|` is the next prompt, and `ROLE:OUTCOME` is a child. `&` before a child starts it while the last
//! one still runs. `edit` is an edit by the main agent.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::Sandbox;

/// What a prompt costs the main agent.
const MAIN_TOKENS: u64 = 1_000;
const CHILD_TOKENS: u64 = 100;

/// A project with a session for each script.
pub fn project(policy: &str, scripts: &[&str]) -> Sandbox {
    let sandbox = Sandbox::with_policy(policy);
    for (number, script) in scripts.iter().enumerate() {
        write(&sandbox, number, script);
    }
    sandbox
}

/// Writes the session `s<number>` into `logs/`. It takes place `number` days after 1 January 2027.
pub fn write(sandbox: &Sandbox, number: usize, script: &str) {
    let session = format!("s{number}");
    let mut main = Log::new(number);
    let mut second = 0;
    main.add(second, "session_meta", json!({ "id": session }));
    for prompt in script.split('|') {
        second += 10;
        main.add_turn(second, MAIN_TOKENS);
        for word in prompt.split_whitespace() {
            // A child runs for five seconds.
            second += if word.starts_with('&') { 1 } else { 10 };
            if word == "edit" {
                main.add(second, "event_msg", json!({ "type": "patch_apply_end", "changes": { "/a": {} } }));
                continue;
            }
            let (role, outcome) = word.trim_start_matches('&').split_once(':').unwrap();
            let id = format!("{session}-{second}");
            let header =
                json!({ "id": id, "session_id": session, "parent_thread_id": session, "agent_role": role });
            let answer =
                json!({ "type": "task_complete", "last_agent_message": format!("STATUS: {outcome}") });
            let mut child = Log::new(number);
            child.add(second, "session_meta", header);
            child.add_turn(second, CHILD_TOKENS);
            child.add(second + 5, "event_msg", answer);
            sandbox.write(&format!("logs/{id}.jsonl"), child.text);
        }
    }
    sandbox.write(&format!("logs/{session}.jsonl"), main.text);
}

/// The log of one thread. Its times are seconds since the start of its day.
struct Log {
    midnight: i64,
    text: String,
}

impl Log {
    fn new(day: usize) -> Log {
        let new_year: Timestamp = "2027-01-01T00:00:00Z".parse().unwrap();
        Log { midnight: new_year.as_second() + day as i64 * 86_400, text: String::new() }
    }

    fn add(&mut self, second: i64, kind: &str, payload: Value) {
        let time = Timestamp::from_second(self.midnight + second).unwrap();
        let record =
            json!({ "timestamp": time.to_string(), "ordinal": second, "type": kind, "payload": payload });
        self.text += &format!("{record}\n");
    }

    fn add_turn(&mut self, second: i64, tokens: u64) {
        let usage = json!({ "input_tokens": tokens - 10, "output_tokens": 10 });
        self.add(second, "event_msg", json!({ "type": "task_started" }));
        self.add(second, "token_usage_record", json!({ "usage": usage }));
    }
}
