//! Times the hook and `rolecast goal` with the default preset, in a small and in a large repository.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde_json::{Value, json};

use super::measure::{Bench, Case};
use super::table::Table;

const GOAL: &str = "env CODEX_SESSION_ID=s rolecast goal";
const GUARD: &str = "rolecast guard --host codex";
const STATE: &str = ".rolecast/sessions/s/state.json";

pub fn table(bench: &Bench, file_counts: &[usize]) -> io::Result<Table> {
    let mut table = Table::default();
    for &count in file_counts {
        table.start_column(format!("{count} files"));
        let project = repository(bench, count)?;
        let start = format!("{GOAL} start status=ready risk=normal freedom=local");
        table.add("goal start", bench.time(Case::again(&project, &start))?);
        table.add("goal", bench.time(Case::again(&project, GOAL))?);

        let implementer = json!({ "agent_id": "1", "agent_type": "implementer", "last_assistant_message": "STATUS: COMPLETE" });
        let spawn = json!({ "tool_name": "spawn_agent", "tool_use_id": "1", "tool_input": { "agent_type": "implementer" } });
        let mut time =
            |job: &str, name: &str, event: &Value| time_event(bench, &project, job, name, event, &mut table);
        time("a spawn", "PreToolUse", &spawn)?;
        time("a child starts", "SubagentStart", &implementer)?;
        for number in 0..20 {
            fs::write(project.join(path_of(number * 5)), "changed\n".repeat(50))?;
        }
        time("it ends, with 20 files changed", "SubagentStop", &implementer)?;
        time("the main agent is told", "PostToolUse", &json!({ "tool_name": "collaborationwait_agent" }))?;
        time("the main agent stops", "Stop", &json!({}))?;
        time("a judge starts", "SubagentStart", &json!({ "agent_id": "2", "agent_type": "test_reviewer" }))?;
        let status = "git --no-optional-locks status --porcelain --untracked-files=all";
        table.add("floor, git status", bench.time(Case::again(&project, status))?);
        bench.clear()?;
    }
    Ok(table)
}

/// Each run starts from the same state, and the last one leaves the state for the next event.
fn time_event(
    bench: &Bench,
    project: &Path,
    job: &str,
    name: &str,
    event: &Value,
    table: &mut Table,
) -> io::Result<()> {
    let mut event = event.clone();
    event["hook_event_name"] = name.into();
    event["session_id"] = "s".into();
    let state = fs::read(project.join(STATE))?;
    table.add(job, bench.time(Case::again(project, GUARD).fed(&event.to_string()).with_file(STATE, &state))?);
    Ok(())
}

fn repository(bench: &Bench, count: usize) -> io::Result<PathBuf> {
    let files: Vec<_> =
        (0..count).map(|number| (path_of(number), format!("file {number}\n").repeat(50))).collect();
    let project = bench.project("goal", &files)?;
    // Git reads a file again if it is as new as the index, so the index is refreshed a moment later.
    let commit =
        "git -c user.name=bench -c user.email=bench@example.com -c gc.auto=0 commit --quiet -m files";
    for command in ["rolecast init", "git add -A", commit, "sleep 2", "git status"] {
        bench.run(&project, command)?;
    }
    Ok(project)
}

fn path_of(number: usize) -> String {
    format!("src/{}/{}/{number}.txt", number / 1000, number / 20)
}
