//! The guard judges any command of a read-only role. Set `ROLECAST_NO_LANDLOCK=1` to reach the
//! shell check. No command is run.
#![no_main]

use std::fs;
use std::sync::LazyLock;

use rolecast::internals::guard::{self, HookHost, RULES_FILE, Registration};
use serde_json::json;
use tempfile::TempDir;

static PROJECT: LazyLock<TempDir> = LazyLock::new(project_with_a_read_only_role);

libfuzzer_sys::fuzz_target!(|script: &str| {
    // Either answer may be right for the script itself, so this only looks for a crash.
    guard_steps_in(script);
    assert!(guard_steps_in(&format!("echo x > file\n{script}")));
});

fn project_with_a_read_only_role() -> TempDir {
    let rules = json!({
        "version": 1,
        "role_required": false,
        "history": "host",
        "roles": { "reviewer": { "delegate": false, "access": "read-only" } },
    });
    let project = tempfile::tempdir().unwrap();
    let folder = project.path().join(".codex");
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join(RULES_FILE), rules.to_string()).unwrap();
    project
}

fn guard_steps_in(script: &str) -> bool {
    let event = json!({
        "hook_event_name": "PreToolUse",
        "cwd": PROJECT.path(),
        "agent_id": "1",
        "agent_type": "reviewer",
        "tool_name": "Bash",
        "tool_input": { "command": script },
    });
    let host = HookHost::named("codex").unwrap();
    guard::answer(host, Registration::Project, &event.to_string()).unwrap().is_some()
}
