//! Synthetic logs of `contract-loop` sessions, shaped like those that the pinned hosts write.
//!
//! `home` is the host's own folder, such as `~/.codex`, and need not exist. The same
//! arguments give the same bytes, and the two hosts get the same sessions in the same order.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use fastrand::Rng;
use serde_json::json;

/// Writes sessions until they hold `bytes`.
pub fn codex(home: &Path, project: &Path, bytes: usize) -> io::Result<()> {
    sessions(project, bytes, |log, session, agent| {
        let (day, time) = (log.time()[..10].replace('-', "/"), log.time()[..19].replace(':', "-"));
        log.open(&home.join(format!("sessions/{day}/rollout-{time}-{}.jsonl", agent.id)))?;
        codex_thread(log, session, agent)
    })
}

/// Writes sessions until they hold `bytes`.
pub fn claude(home: &Path, project: &Path, bytes: usize) -> io::Result<()> {
    let name = project.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let folder = home.join("projects").join(name);
    sessions(project, bytes, |log, session, agent| {
        if agent.id == session {
            log.open(&folder.join(format!("{session}.jsonl")))?;
        } else {
            let file = folder.join(format!("{session}/subagents/agent-{}.jsonl", agent.id));
            log.open(&file)?;
            let meta = json!({ "agentType": agent.role.name, "spawnDepth": 1, "finished": true });
            fs::write(file.with_extension("meta.json"), meta.to_string())?;
        }
        claude_thread(log, session, agent)
    })
}

#[derive(Clone, Copy)]
struct Role {
    name: &'static str,
    tier: usize,
    effort: &'static str,
}

const MAIN: Role = Role { name: "main", tier: 2, effort: "medium" };
const REVIEWER: Role = Role { name: "test_reviewer", tier: 1, effort: "medium" };

/// In the order of escalation, each with the percentage of its attempts that pass.
const WORKERS: [(Role, u8); 4] = [
    (Role { name: "implementer_cheap", tier: 0, effort: "medium" }, 70),
    (Role { name: "implementer", tier: 1, effort: "medium" }, 65),
    (Role { name: "implementer_deep", tier: 1, effort: "high" }, 60),
    (Role { name: "implementer_strong", tier: 2, effort: "high" }, 75),
];

struct Agent {
    id: String,
    role: Role,
    outcome: &'static str,
    steps: Vec<Step>,
}

/// One response with one call. The last step is the answer instead.
struct Step {
    file: u8,
    edits: bool,
    /// The size of what the call returns, or writes.
    bytes: usize,
    input: u32,
    cached: u32,
    output: u32,
}

fn sessions(
    project: &Path,
    bytes: usize,
    write: impl Fn(&mut Log, &str, &Agent) -> io::Result<()>,
) -> io::Result<()> {
    let (mut rng, mut log) = (Rng::with_seed(1), Log::new(project));
    while log.bytes < bytes {
        log.millisecond = rng.u64(..83 * DAY);
        let agents = session(&mut rng);
        agents.iter().try_for_each(|agent| write(&mut log, &agents[0].id, agent))?;
    }
    log.close()
}

/// The main agent, and then the children of one goal.
fn session(rng: &mut Rng) -> Vec<Agent> {
    let mut cast = vec![(MAIN, "DONE")];
    let (mut level, mut retried) = ([0, 0, 0, 1, 1, 1, 1, 1, 2, 3][rng.usize(..10)], false);
    while let Some(&(worker, passes)) = WORKERS.get(level) {
        let verdict = match rng.u8(..100) {
            roll if roll < passes => "PASS",
            95.. if cast.len() < 5 => "FAIL_CONTRACT",
            _ => "FAIL_IMPLEMENTATION",
        };
        cast.extend([(worker, "COMPLETE"), (REVIEWER, verdict)]);
        match verdict {
            "PASS" => break,
            "FAIL_CONTRACT" => {}
            _ if worker.tier == 1 && !retried => retried = true,
            _ => (level, retried) = (level + 1, false),
        }
    }
    let agent = |(role, outcome): (Role, &'static str)| {
        let count = rng.u32(8..40);
        let step = |number: u32| Step {
            file: rng.u8(..40),
            edits: outcome == "COMPLETE" && rng.u8(..4) == 0,
            // Most outputs are short, and a few are very long.
            bytes: 100 << rng.u8(..9),
            input: rng.u32(200..3_000),
            cached: 9_000 + 1_500 * number,
            output: rng.u32(50..900),
        };
        let steps = (0..count).map(step).collect();
        Agent { id: uuid(rng), role, outcome, steps }
    };
    cast.into_iter().map(agent).collect()
}

fn uuid(rng: &mut Rng) -> String {
    let hex = format!("{:032x}", rng.u128(..));
    format!("{}-{}-7{}-8{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}

const DAY: u64 = 86_400_000;

/// The file being written, with a clock that never gives a time twice in it.
struct Log {
    file: Option<BufWriter<File>>,
    /// As a JSON string, without the quotes.
    project: String,
    bytes: usize,
    lines: usize,
    millisecond: u64,
    rng: Rng,
    /// Source code as the inside of a JSON string.
    code: String,
}

impl Log {
    fn new(project: &Path) -> Log {
        let inside = |text: &str| {
            let quoted = json!(text).to_string();
            quoted[1..quoted.len() - 1].to_owned()
        };
        let line = |number| {
            format!("    let value_{number} = lookup(&table, \"key {number}\").unwrap_or_default();\n")
        };
        let code = inside(&(0..2_000).map(line).collect::<String>());
        Log {
            file: None,
            project: inside(&project.to_string_lossy()),
            bytes: 0,
            lines: 0,
            millisecond: 0,
            rng: Rng::with_seed(2),
            code,
        }
    }

    fn open(&mut self, path: &Path) -> io::Result<()> {
        self.close()?;
        path.parent().map(fs::create_dir_all).transpose()?;
        (self.file, self.lines) = (Some(BufWriter::new(File::create(path)?)), 0);
        Ok(())
    }

    fn close(&mut self) -> io::Result<()> {
        self.file.take().map_or(Ok(()), |mut file| file.flush())
    }

    fn line(&mut self, line: String) -> io::Result<()> {
        self.bytes += line.len() + 1;
        self.lines += 1;
        self.millisecond += self.rng.u64(1..2_000);
        self.file.as_mut().map_or(Ok(()), |file| writeln!(file, "{line}"))
    }

    /// Within twelve weeks from 1 February 2026.
    fn time(&self) -> String {
        let (month, day) = match self.millisecond / DAY {
            day @ ..28 => (2, day),
            day @ ..59 => (3, day - 28),
            day => (4, day - 59),
        };
        let (second, milli) = (self.millisecond % DAY / 1_000, self.millisecond % 1_000);
        format!(
            "2026-{month:02}-{:02}T{:02}:{:02}:{:02}.{milli:03}Z",
            day + 1,
            second / 3_600,
            second / 60 % 60,
            second % 60
        )
    }

    fn text(&self, bytes: usize) -> String {
        self.code[..bytes].trim_end_matches('\\').to_owned()
    }

    fn id(&mut self) -> String {
        uuid(&mut self.rng)
    }

    fn rollout(&mut self, kind: &str, payload: String) -> io::Result<()> {
        let (time, ordinal) = (self.time(), self.lines);
        self.line(format!(
            r#"{{"timestamp":"{time}","ordinal":{ordinal},"type":"{kind}","payload":{{{payload}}}}}"#
        ))
    }
}

fn codex_thread(log: &mut Log, session: &str, agent: &Agent) -> io::Result<()> {
    let (Agent { id, role: Role { name, tier, effort }, outcome, steps }, cwd, turn) =
        (agent, log.project.clone(), log.id());
    let model = ["gpt-5.6-luna", "gpt-5.6-terra", "gpt-5.6-sol"][*tier];
    let source = match id == session {
        true => r#""source":"cli""#.to_owned(),
        false => format!(
            r#""parent_thread_id":"{session}","source":{{"subagent":{{"thread_spawn":{{"parent_thread_id":"{session}","depth":1,"agent_role":"{name}"}}}}}},"agent_role":"{name}""#
        ),
    };
    let (base, rules, time) = (log.text(18_000), log.text(12_000), log.time());
    log.rollout("session_meta", format!(r#""session_id":"{session}","id":"{id}","timestamp":"{time}","cwd":"{cwd}","cli_version":"0.177.4",{source},"base_instructions":{{"text":"{base}"}},"history_mode":"paginated""#))?;
    log.rollout("event_msg", format!(r#""type":"task_started","turn_id":"{turn}""#))?;
    log.rollout(
        "response_item",
        format!(
            r#""type":"message","role":"developer","content":[{{"type":"input_text","text":"{rules}"}}]"#
        ),
    )?;
    log.rollout("turn_context", format!(r#""turn_id":"{turn}","cwd":"{cwd}","model":"{model}","effort":"{effort}","sandbox_policy":{{"type":"workspace-write"}}"#))?;
    let usage = |[input, cached, output]: [u32; 3]| {
        format!(
            r#"{{"input_tokens":{},"cached_input_tokens":{cached},"cache_write_input_tokens":0,"output_tokens":{output},"reasoning_output_tokens":0,"total_tokens":{}}}"#,
            input + cached,
            input + cached + output
        )
    };
    let (mut sum, owner) = ([0; 3], format!(r#""thread_id":"{id}","turn_id":"{turn}""#));
    for (number, Step { file, edits, bytes, input, cached, output }) in steps.iter().enumerate() {
        let (call, text, thought) = (log.id(), log.text(*bytes), "gAAAAB".repeat(200));
        sum = [sum[0] + input, sum[1] + cached, sum[2] + output];
        let (last, total) = (usage([*input, *cached, *output]), usage(sum));
        log.rollout(
            "response_item",
            format!(r#""type":"reasoning","id":"rs_{call}","summary":[],"encrypted_content":"{thought}""#),
        )?;
        if number + 1 < steps.len() {
            let cat = format!("cat src/{file}.rs");
            let (script, item, result) = match edits {
                true => (
                    &*text,
                    format!(
                        r#""type":"FileChange","id":"exec-{call}","changes":{{"{cwd}/src/{file}.rs":{{"type":"update","unified_diff":"{text}"}}}},"status":"completed""#
                    ),
                    "Success.",
                ),
                false => (
                    &*cat,
                    format!(
                        r#""type":"CommandExecution","id":"exec-{call}","command":["/bin/bash","-c","{cat}"],"cwd":"file://{cwd}","parsed_cmd":[{{"type":"read","cmd":"{cat}","name":"{file}.rs","path":"src/{file}.rs"}}],"source":"unified_exec_startup","status":"completed","aggregated_output":"{text}","exit_code":0"#
                    ),
                    &*text,
                ),
            };
            log.rollout("response_item", format!(r#""type":"custom_tool_call","id":"ctc_{call}","status":"completed","call_id":"{call}","name":"exec","input":"{script}""#))?;
            log.rollout("event_msg", format!(r#""type":"item_completed",{owner},"item":{{{item}}}"#))?;
            log.rollout("response_item", format!(r#""type":"custom_tool_call_output","call_id":"{call}","output":[{{"type":"input_text","text":"{result}"}}]"#))?;
        }
        log.rollout("token_usage_record", format!(r#"{owner},"session_id":"{session}","response_id":"resp_{call}","model":"{model}","usage":{last},"turn_token_usage":{total},"thread_token_usage":{total}"#))?;
        log.rollout("event_msg", format!(r#""type":"token_count","info":{{"total_token_usage":{total},"last_token_usage":{last},"model_context_window":258400}},"rate_limits":null"#))?;
    }
    let answer = log.text(1_500);
    log.rollout("event_msg", format!(r#""type":"task_complete","turn_id":"{turn}","last_agent_message":"{answer}\n\nSTATUS: {outcome}""#))
}

fn claude_thread(log: &mut Log, session: &str, agent: &Agent) -> io::Result<()> {
    let (Agent { id, role: Role { tier, effort, .. }, outcome, steps }, cwd) = (agent, log.project.clone());
    let model = ["claude-haiku-5-5", "claude-sonnet-5-6", "claude-opus-5-6"][*tier];
    let chain = if id == session { "false".to_owned() } else { format!(r#"true,"agentId":"{id}""#) };
    let record = |log: &mut Log, body: String| {
        let (parent, uuid, time) = (log.id(), log.id(), log.time());
        log.line(format!(r#"{{"parentUuid":"{parent}","isSidechain":{chain},{body},"uuid":"{uuid}","timestamp":"{time}","userType":"external","cwd":"{cwd}","sessionId":"{session}","version":"2.1.358","gitBranch":"main"}}"#))
    };
    let (task, prompt) = (log.text(1_500), log.text(30_000));
    record(log, format!(r#""type":"user","message":{{"role":"user","content":"{task}"}}"#))?;
    record(
        log,
        format!(r#""attachment":{{"type":"instructions","content":"{prompt}"}},"type":"attachment""#),
    )?;
    log.line(format!(r#"{{"type":"api-request-shape","sessionId":"{session}","system":"{prompt}"}}"#))?;
    for (number, Step { file, edits, bytes, input, cached, output }) in steps.iter().enumerate() {
        let (call, text, request) = (log.id(), log.text(*bytes), log.text(1_000));
        log.line(format!(
            r#"{{"type":"api-request","sessionId":"{session}","id":"{call}","params":"{request}"}}"#
        ))?;
        let reply = |block: String| {
            format!(
                r#""message":{{"id":"msg_{call}","type":"message","role":"assistant","model":"{model}","content":[{{{block}}}],"usage":{{"input_tokens":{input},"cache_creation_input_tokens":0,"cache_read_input_tokens":{cached},"output_tokens":{output},"service_tier":"standard"}}}},"requestId":"req_{call}","requestedModel":"{model}","type":"assistant","effort":"{effort}""#
            )
        };
        record(
            log,
            reply(format!(r#""type":"thinking","thinking":"","signature":"{}""#, "EqQBCk".repeat(200))),
        )?;
        if number + 1 == steps.len() {
            return record(log, reply(format!(r#""type":"text","text":"{task}\n\nSTATUS: {outcome}""#)));
        }
        let (tool, more, result) = if *edits {
            ("Write", format!(r#","content":"{text}""#), "Done.")
        } else {
            ("Read", String::new(), &*text)
        };
        record(
            log,
            reply(format!(
                r#""type":"tool_use","id":"toolu_{call}","name":"{tool}","input":{{"file_path":"{cwd}/src/{file}.rs"{more}}}"#
            )),
        )?;
        record(
            log,
            format!(
                r#""type":"user","message":{{"role":"user","content":[{{"tool_use_id":"toolu_{call}","type":"tool_result","content":"{result}"}}]}}"#
            ),
        )?;
    }
    Ok(())
}
