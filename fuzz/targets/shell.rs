//! The guard judges any command of a read-only role. Set `ROLECAST_NO_LANDLOCK=1` to reach the
//! shell check. No command is run.
#![no_main]

use std::fs;
use std::sync::LazyLock;

use rolecast::internals::{guard, guard::Dialect, guard::RULES_FILE, guard::Registered};
use serde_json::json;

static PROJECT: LazyLock<tempfile::TempDir> = LazyLock::new(|| {
    let project = tempfile::tempdir().unwrap();
    let rules = json!({ "version": 1, "role_required": false, "history": "host", "roles": { "r": { "delegate": false, "access": "read-only" } } });
    fs::create_dir(project.path().join(".codex")).unwrap();
    fs::write(project.path().join(".codex").join(RULES_FILE), rules.to_string()).unwrap();
    project
});

libfuzzer_sys::fuzz_target!(|script: &str| {
    let verdict = |command: &str| {
        let event = json!({
            "hook_event_name": "PreToolUse", "cwd": PROJECT.path(), "agent_id": "a", "agent_type": "r",
            "tool_name": "Bash", "tool_input": { "command": command },
        });
        guard::answer(Dialect::Codex, Registered::Project, &event.to_string()).unwrap()
    };
    verdict(script);
    assert!(verdict(&format!("echo x > file\n{script}")).is_some());
});
