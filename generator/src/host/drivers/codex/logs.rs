//! Codex's rollout files: one for each thread, with a `{timestamp, ordinal, type, payload}` on each line.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::host::logs::line::{self, Key, Text};
use crate::host::logs::recorder::{Recorder, key, path_key};
use crate::host::logs::{Agent, Skip, Tokens, shell};

pub const HOST: &str = "codex";

/// The types of record that hold nothing to count.
const IGNORED: [&str; 3] = ["world_state", "inter_agent_communication_metadata", "compacted"];

/// The members that follow all that matters of a record, and hold most of its bytes.
static OUTPUT: Key = Key::new(",\"aggregated_output\":");
static SCRIPT: Key = Key::new(",\"input\":");
static TOTALS: Key = Key::new(",\"turn_token_usage\":");

#[derive(Default)]
pub struct Reader {
    has_header: bool,
    /// A fork's file opens with its parent's history.
    forked: bool,
    first_own_ordinal: u64,
    /// The turn under way is another thread's, or another file's.
    foreign_turn: bool,
    model: Option<String>,
    effort: Option<String>,
    /// Newer versions log the usage twice, and the `token_count` events are then left alone.
    has_usage_records: bool,
}

#[derive(Deserialize)]
struct Record<'a> {
    #[serde(borrow)]
    timestamp: Option<Text<'a>>,
    ordinal: Option<u64>,
    #[serde(rename = "type")]
    kind: Text<'a>,
    #[serde(default)]
    payload: Payload<'a>,
}

/// The members that matter, of every type of payload and item.
#[derive(Default, Deserialize)]
struct Payload<'a> {
    #[serde(rename = "type", borrow)]
    kind: Option<Text<'a>>,
    id: Option<Text<'a>>,
    session_id: Option<Text<'a>>,
    forked_from_id: Option<Text<'a>>,
    parent_thread_id: Option<Text<'a>>,
    agent_role: Option<Text<'a>>,
    source: Option<Value>,
    subagent_history_start_ordinal: Option<u64>,
    cwd: Option<Text<'a>>,
    model: Option<Text<'a>>,
    effort: Option<Text<'a>>,
    turn_id: Option<Text<'a>>,
    turn_attribution: Option<Attribution>,
    last_agent_message: Option<&'a RawValue>,
    response_id: Option<Text<'a>>,
    usage: Option<Usage>,
    info: Option<Counts>,
    call_id: Option<Text<'a>>,
    item: Option<Box<Payload<'a>>>,
    status: Option<Text<'a>>,
    success: Option<bool>,
    changes: Option<BTreeMap<String, IgnoredAny>>,
    parsed_cmd: Option<Vec<Command<'a>>>,
}

#[derive(Deserialize)]
struct Attribution {
    initiating_agent_path: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Command<'a> {
    #[serde(rename = "type", borrow)]
    kind: Text<'a>,
    cmd: Option<Text<'a>>,
    path: Option<Text<'a>>,
}

#[derive(Deserialize)]
struct Counts {
    total_token_usage: Usage,
    last_token_usage: Usage,
}

/// `input_tokens` includes the cached ones.
#[derive(Clone, Copy, Deserialize)]
struct Usage {
    input_tokens: u64,
    #[serde(default)]
    cached_input_tokens: u64,
    #[serde(default)]
    cache_write_input_tokens: u64,
    output_tokens: u64,
}

impl Usage {
    /// For one response, where a count that could overflow a sum can only be damage.
    fn tokens(self) -> Result<Tokens, Skip> {
        u32::try_from(self.input_tokens.max(self.output_tokens)).map_err(|_| Skip::Unreadable)?;
        let cached = self.cached_input_tokens.min(self.input_tokens);
        let input = self.input_tokens - cached;
        Ok(Tokens {
            input,
            cache_write: self.cache_write_input_tokens.min(input),
            cached,
            output: self.output_tokens,
        })
    }
}

fn is_call(kind: &[u8]) -> bool {
    kind.ends_with(b"_call")
}

impl Reader {
    pub fn line(&mut self, line: &[u8], recorder: &mut Recorder) -> Result<(), Skip> {
        let mut types = line::types(line);
        let head = match types.next() {
            Some(b"response_item") => match types.next() {
                Some(b"custom_tool_call") => SCRIPT.cut(line, "}}"),
                Some(kind) if !is_call(kind) => return Ok(()),
                _ => None,
            },
            Some(b"event_msg") => match types.next() {
                Some(b"item_completed") => match types.next() {
                    Some(b"CommandExecution") => OUTPUT.cut(line, "}}}"),
                    Some(b"FileChange") | None => None,
                    Some(_) => return Ok(()),
                },
                Some(b"token_count") if !self.has_usage_records => None,
                Some(b"task_started" | b"task_complete" | b"patch_apply_end") | None => None,
                Some(_) => return Ok(()),
            },
            Some(b"token_usage_record") => TOTALS.cut(line, "}}"),
            Some(b"session_meta" | b"turn_context") | None => None,
            Some(other) => return ignore(other),
        };
        self.record(&line::parse(head.as_deref().unwrap_or(line))?, recorder)
    }

    fn record(&mut self, record: &Record, recorder: &mut Recorder) -> Result<(), Skip> {
        let payload = &record.payload;
        recorder.at(record.timestamp.as_deref())?;
        if &*record.kind == "session_meta" {
            self.header(payload, recorder);
            return Ok(());
        }
        if record.ordinal.is_some_and(|ordinal| ordinal < self.first_own_ordinal) {
            return Ok(());
        }
        match (&*record.kind, payload.kind.as_deref().unwrap_or_default()) {
            ("event_msg", "task_started") => self.begin_turn(record, recorder),
            ("turn_context", _) => {
                self.model = payload.model.as_deref().map(str::to_owned);
                self.effort = payload.effort.as_deref().map(str::to_owned);
                if !self.foreign_turn && recorder.thread.agent != Agent::Main {
                    self.reply_without_usage(recorder);
                }
            }
            ("event_msg", "token_count") => self.token_count(payload, recorder)?,
            ("token_usage_record" | "response_item" | "event_msg", _) if self.foreign_turn => {}
            ("token_usage_record", _) => {
                let tokens = payload.usage.ok_or(Skip::Unreadable)?.tokens()?;
                self.has_usage_records = true;
                // Not every provider gives each response an id of its own.
                let place = record.ordinal.unwrap_or(0);
                if recorder.is_new(key(&["usage", id(&payload.response_id, record)]) ^ place) {
                    self.reply(payload.model.as_deref(), Some(tokens), recorder);
                }
            }
            ("response_item", kind) if is_call(kind.as_bytes()) => self.call(record, recorder),
            ("event_msg", "task_complete") => {
                if let Some(answer) = payload.last_agent_message {
                    self.reply_without_usage(recorder);
                    recorder.run().status = line::status(answer);
                }
            }
            ("event_msg", "patch_apply_end") => touch(payload, id(&payload.call_id, record), recorder),
            ("event_msg", "item_completed") => {
                if let Some(item) = &payload.item {
                    touch(item, id(&item.id, record), recorder);
                }
            }
            ("response_item" | "event_msg", _) => {}
            (other, _) => return ignore(other.as_bytes()),
        }
        Ok(())
    }

    /// Only the first header is the thread's own; a fork repeats its parent's.
    fn header(&mut self, meta: &Payload, recorder: &mut Recorder) {
        if std::mem::replace(&mut self.has_header, true) {
            return;
        }
        let thread = &mut recorder.thread;
        let source = meta.source.as_ref().and_then(|source| source.get("subagent"));
        let spawn = source.and_then(|source| source.get("thread_spawn"));
        let spawned = |member: &str| spawn?.get(member)?.as_str();
        let parent = meta.parent_thread_id.as_deref().or(spawned("parent_thread_id"));
        thread.id = line::name(meta.id.as_deref().unwrap_or(&thread.id));
        thread.session = line::name(meta.session_id.as_deref().or(parent).unwrap_or(&thread.id));
        thread.parent = parent.map(line::name).filter(|parent| *parent != thread.session);
        thread.cwd = meta.cwd.as_deref().map(Into::into);
        thread.agent = match meta.agent_role.as_deref().or(spawned("agent_role")) {
            Some(name @ "default") => Agent::Unnamed(Some(name.to_owned())),
            Some(name) => Agent::Named(line::name(name)),
            None if source.is_some() && spawn.is_none() => Agent::Other,
            None if parent.is_some() => Agent::Unnamed(None),
            None => Agent::Main,
        };
        self.forked = meta.forked_from_id.is_some();
        self.first_own_ordinal = meta.subagent_history_start_ordinal.unwrap_or(0);
    }

    fn begin_turn(&mut self, record: &Record, recorder: &mut Recorder) {
        let (turn, thread) = (id(&record.payload.turn_id, record), &recorder.thread);
        // Older versions do not mark where a fork's own lines start. Ids begin with the time, so a
        // turn from before the thread was made is its parent's.
        let is_timed = |id: &str| id.len() == 36 && id.as_bytes()[14] == b'7';
        let inherited = self.forked && is_timed(turn) && is_timed(&thread.id) && *turn < *thread.id;
        let by_child = thread.agent == Agent::Main
            && record.payload.turn_attribution.as_ref().is_some_and(|by| by.initiating_agent_path.is_some());
        let turn = key(&[&thread.session, turn]);
        self.foreign_turn = inherited || !recorder.claim(turn);
        if !self.foreign_turn && recorder.is_new(turn) && !by_child {
            recorder.begin_run();
        }
    }

    fn token_count(&mut self, payload: &Payload, recorder: &mut Recorder) -> Result<(), Skip> {
        let Some(counts) = payload.info.as_ref().filter(|_| !self.has_usage_records) else { return Ok(()) };
        let tokens = counts.last_token_usage.tokens()?;
        // The event comes again whenever a rate limit changes, with the same running total.
        if recorder.is_new(key(&["total"]) ^ counts.total_token_usage.input_tokens) && !self.foreign_turn {
            self.reply(None, Some(tokens), recorder);
        }
        Ok(())
    }

    fn call(&mut self, record: &Record, recorder: &mut Recorder) {
        if recorder.is_new(key(&["call", id(&record.payload.call_id, record)])) {
            self.reply_without_usage(recorder);
            let run = recorder.run();
            run.calls += 1;
            // The format without ordinals keeps no record of the commands that a call ran.
            if record.ordinal.is_none() {
                run.reads = None;
            }
        }
    }

    fn reply(&self, model: Option<&str>, tokens: Option<Tokens>, recorder: &mut Recorder) {
        // Until a response says otherwise, the model is the one that the turn asked for.
        recorder.run().usage.retain(|usage| usage.tokens.is_some());
        recorder.reply(model.or(self.model.as_deref()), self.effort.as_deref(), tokens);
    }

    fn reply_without_usage(&self, recorder: &mut Recorder) {
        if recorder.run().usage.is_empty() {
            self.reply(None, None, recorder);
        }
    }
}

/// The id, or else the record's time, which also tells a repeated line.
fn id<'a>(id: &'a Option<Text>, record: &'a Record) -> &'a str {
    id.as_deref().or(record.timestamp.as_deref()).unwrap_or_default()
}

fn ignore(kind: &[u8]) -> Result<(), Skip> {
    if IGNORED.iter().any(|known| known.as_bytes() == kind) { Ok(()) } else { Err(Skip::Unknown) }
}

/// Notes the files that a patch changed or a command read, if it went through.
fn touch(item: &Payload, id: &str, recorder: &mut Recorder) {
    let went_through =
        item.success != Some(false) && item.status.as_deref().is_none_or(|status| status == "completed");
    if !went_through || !recorder.is_new(key(&["item", id])) {
        return;
    }
    let cwd = item.cwd.as_deref().unwrap_or_default().trim_start_matches("file://");
    let run = recorder.run();
    run.edits.extend(item.changes.iter().flatten().map(|(path, _)| path_key(cwd, path)));
    if let Some(reads) = &mut run.reads {
        for command in item.parsed_cmd.iter().flatten() {
            match (&*command.kind, &command.path, &command.cmd) {
                ("read", Some(path), _) => reads.push(path_key(cwd, path)),
                // Codex gives up on a script with one part that it does not know, such as the guard's wrapper.
                ("unknown", _, Some(script)) => reads.extend(shell::reads(cwd, script)),
                _ => {}
            }
        }
    }
}

pub struct CodexLogs;

impl crate::host::logs::LogFormat for CodexLogs {}
