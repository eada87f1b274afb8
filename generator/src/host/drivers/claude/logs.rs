//! Reads Claude Code's transcripts. There is one for a session, and one for each child with a
//! `.meta.json` beside it.

pub(super) mod record;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use serde_json::value::RawValue;

use self::record::{ChildMeta, ContentBlock, CostState, Message, TranscriptRecord};
use crate::host::logs::fingerprint::{self, ByFingerprint};
use crate::host::logs::line::{self, KeyFinder, Text, Types};
use crate::host::logs::{
    LineReader, LogFormat, ReadBeside, Recorder, SkipReason, Thread, ThreadAgent, Tokens, shell,
};
use crate::pack::{Pack, ToolUse};

/// The types of record that hold nothing to count begin with one of these.
const IGNORED_PREFIXES: [&str; 15] = [
    "agent-",
    "ai-title",
    "api-request",
    "atis-latch",
    "attachment",
    "call-",
    "custom-title",
    "file-history",
    "last-prompt",
    "mode",
    "permission-mode",
    "progress",
    "queue-operation",
    "summary",
    "tools-used",
];

static CALL_ID: KeyFinder = KeyFinder::new("\"tool_use_id\":");
static IS_ERROR: KeyFinder = KeyFinder::new("\"is_error\":");
/// This finds both `file_path` and `notebook_path`.
static FILE_PATH: KeyFinder = KeyFinder::new("_path\":");
static SUBTYPE: KeyFinder = KeyFinder::new("\"subtype\":");
static TIMESTAMP: KeyFinder = KeyFinder::new("\"timestamp\":");
static COMMAND: KeyFinder = KeyFinder::new("\"command\":");

/// It says what each tool can do.
static PACK: LazyLock<Arc<Pack>> = LazyLock::new(|| Pack::builtin("claude").expect("the pack is built in"));

pub struct ClaudeLogs;

impl LogFormat for ClaudeLogs {
    fn recognises(&self, line: &[u8]) -> bool {
        line::has_key(line, "type") && line::has_key(line, "sessionId")
    }

    fn line_reader(&self) -> Box<dyn LineReader> {
        Box::new(TranscriptReader::default())
    }

    /// The file beside a child's log has its role and its parent.
    fn read_beside(&self, thread: &mut Thread, read: &ReadBeside<'_>) {
        if !thread.is_main()
            && let Some(bytes) = read("meta.json")
            && let Ok(meta) = serde_json::from_slice::<ChildMeta>(&bytes)
        {
            thread.agent = child_agent(meta.agent());
            thread.parent = meta.parent_agent_id.as_deref().map(line::printable_name);
        }
    }
}

#[derive(Default)]
struct TranscriptReader {
    /// The tokens counted so far for each response. A response has a line for each of its blocks, and
    /// each line repeats the usage.
    counted: ByFingerprint<Tokens>,
    latest_response: u64,
    /// The effects of the calls that have no result yet. Refused calls are logged too, so only the
    /// result shows whether one happened.
    pending: ByFingerprint<Effect>,
    /// The last thing that the model wrote was text, and not a call.
    has_answered: bool,
    /// The run has given its report through a tool, as in auto mode, so later words do not replace it.
    has_handed_back: bool,
}

/// What a call does that an audit counts. Files are given by their fingerprints.
enum Effect {
    Read(Vec<u64>),
    Edit(u64),
    /// It uses the web tool or the MCP tool of this name.
    Outside(String),
}

impl LineReader for TranscriptReader {
    fn read(&mut self, line: &[u8], recorder: &mut Recorder<'_>) -> Result<(), SkipReason> {
        match Types::of(line).next() {
            Some(b"user") if self.take_results_unparsed(line, recorder) => return Ok(()),
            Some(b"user" | b"assistant") => {}
            Some(other) => return read_other(other, line, recorder),
            None if is_attachment(line) => return Ok(()),
            None => {}
        }

        let record: TranscriptRecord<'_> = line::parse(line)?;
        if !matches!(&*record.kind, "user" | "assistant") {
            return read_other(record.kind.as_bytes(), line, recorder);
        }
        let Some(message) = &record.message else {
            return Err(SkipReason::Unreadable);
        };
        recorder.set_time(record.timestamp.as_deref())?;
        identify_thread(&record, &mut recorder.thread);
        if &*record.kind == "user" {
            self.read_user_message(&record, message, recorder);
        } else {
            self.read_response(&record, message, recorder);
        }
        Ok(())
    }
}

impl TranscriptReader {
    /// Tool results are most of a log, so a line of them is taken without a parse. This gives false if
    /// the line needs one: if it holds no results, or if it takes a parse to know which call failed.
    fn take_results_unparsed(&mut self, line: &[u8], recorder: &mut Recorder<'_>) -> bool {
        let mut call_ids = CALL_ID.values::<&str>(line);
        let Some(first_id) = call_ids.next() else {
            return false;
        };
        if self.pending.is_empty() {
            return true;
        }
        if IS_ERROR.values::<bool>(line).any(|is_error| is_error) {
            return false;
        }
        self.call_succeeded(first_id, recorder);
        // The search for another id goes through the whole result, so it stops as soon as it can.
        while !self.pending.is_empty()
            && let Some(id) = call_ids.next()
        {
            self.call_succeeded(id, recorder);
        }
        true
    }

    fn call_succeeded(&mut self, id: &str, recorder: &mut Recorder<'_>) {
        match self.pending.remove(&fingerprint::of_ids(&[id])) {
            Some(Effect::Read(files)) => recorder.current_run().reads.get_or_insert_default().extend(files),
            Some(Effect::Edit(file)) => recorder.current_run().edits.push(file),
            Some(Effect::Outside(tool)) => recorder.add_outside_tool(&tool),
            None => {}
        }
    }

    /// A user's message holds either the results of calls or a prompt.
    fn read_user_message(
        &mut self,
        record: &TranscriptRecord<'_>,
        message: &Message<'_>,
        recorder: &mut Recorder<'_>,
    ) {
        let mut has_results = false;
        for block in &message.content {
            let Some(id) = block.tool_use_id.as_deref() else { continue };
            has_results = true;
            if block.is_error == Some(true) {
                self.pending.remove(&fingerprint::of_ids(&[id]));
            } else {
                self.call_succeeded(id, recorder);
            }
        }
        if has_results || !self.begins_run(record, &recorder.thread) {
            return;
        }

        let uuid = record.uuid.as_deref().unwrap_or_default();
        let timestamp = record.timestamp.as_deref().unwrap_or_default();
        let prompt = fingerprint::of_ids(&[uuid, timestamp]);
        if recorder.claim(prompt) && recorder.is_new(prompt) {
            recorder.begin_run();
            self.has_answered = false;
            self.has_handed_back = false;
        }
    }

    /// Whether a prompt gives the agent something new to do, and is not the host talking to it.
    fn begins_run(&self, prompt: &TranscriptRecord<'_>, thread: &Thread) -> bool {
        let origin = prompt.origin.as_ref().map(|origin| &*origin.kind);
        if prompt.is_compact_summary || origin == Some("task-notification") {
            return false;
        }
        if thread.is_main() {
            return !prompt.is_meta;
        }
        if thread.runs.is_empty() {
            return true;
        }
        // A follow-up has an origin. A hook that sends a child back for a better answer has none.
        self.has_answered && (origin.is_some() || !prompt.is_meta)
    }

    fn read_response(
        &mut self,
        record: &TranscriptRecord<'_>,
        message: &Message<'_>,
        recorder: &mut Recorder<'_>,
    ) {
        // The host's own words, such as an API error, are logged as a response of this model.
        if message.model.as_deref() == Some("<synthetic>") {
            return;
        }
        let response = response_fingerprint(record, message);
        if !recorder.claim(response) {
            return;
        }
        let is_first_line = !self.counted.contains_key(&response);
        let new_tokens = self.count_tokens(response, message);
        if is_first_line {
            self.latest_response = response;
            // The outcome is that of the last response, so an earlier one's no longer counts.
            if !self.has_handed_back {
                recorder.current_run().status = None;
            }
        } else if response != self.latest_response {
            // The log repeats a line of an earlier response.
            return;
        }

        let model = record.requested_model.as_deref().or(message.model.as_deref());
        let effort = record.effort.map(|effort| effort.get().trim_matches('"'));
        recorder.add_reply(model, effort, new_tokens);
        self.count_consultations(message, model, recorder);
        for block in &message.content {
            match &*block.kind {
                "text" => self.read_text(block, recorder),
                "tool_use" => self.read_call(block, record, recorder),
                _ => {}
            }
        }
    }

    /// The tokens that a line has beyond those of the response's earlier lines.
    fn count_tokens(&mut self, response: u64, message: &Message<'_>) -> Option<Tokens> {
        let counted = self.counted.entry(response).or_default();
        let new_tokens = message.usage.as_ref()?.tokens().beyond(*counted);
        *counted += new_tokens;
        Some(new_tokens)
    }

    /// Counts the advisor's tokens, and the like. Each line of the latest response may repeat them.
    fn count_consultations(
        &mut self,
        message: &Message<'_>,
        model: Option<&str>,
        recorder: &mut Recorder<'_>,
    ) {
        let Some(usage) = &message.usage else { return };
        for (index, iteration) in usage.uncounted_iterations().iter().enumerate() {
            let key = self.latest_response ^ fingerprint::of_ids(&["iteration", &index.to_string()]);
            let counted = self.counted.entry(key).or_default();
            let new_tokens = iteration.tokens().beyond(*counted);
            *counted += new_tokens;
            if new_tokens.total() > 0 {
                recorder.add_consultation(iteration.model.as_deref().or(model), new_tokens);
            }
        }
    }

    fn read_text(&mut self, block: &ContentBlock<'_>, recorder: &mut Recorder<'_>) {
        let Some(text) = block.text else { return };
        self.has_answered = true;
        if let Some(status) = line::status(text) {
            recorder.current_run().status = Some(status);
        }
    }

    fn read_call(
        &mut self,
        block: &ContentBlock<'_>,
        record: &TranscriptRecord<'_>,
        recorder: &mut Recorder<'_>,
    ) {
        self.has_answered = false;
        let call = fingerprint::of_ids(&[block.id.as_deref().unwrap_or_default()]);
        // A call is a repeat only if the same response has had its id before.
        if !recorder.is_new(call ^ self.latest_response) {
            return;
        }
        recorder.current_run().tool_calls += 1;

        let (Some(tool), Some(input)) = (block.name.as_deref(), block.input) else { return };
        if tool == "SubagentHandback" {
            let arguments: BTreeMap<String, &RawValue> =
                serde_json::from_str(input.get()).unwrap_or_default();
            recorder.current_run().status = arguments.into_values().find_map(line::status);
            self.has_handed_back = true;
        } else if let Some(effect) = effect(tool, input, record.cwd.as_deref().unwrap_or_default()) {
            self.pending.insert(call, effect);
        }
    }
}

/// Behind a gateway a message's id alone need not be unique, so the request's id is added to it.
fn response_fingerprint(record: &TranscriptRecord<'_>, message: &Message<'_>) -> u64 {
    let message_id = message.id.as_deref().or(record.uuid.as_deref());
    let request_id = record.request_ref.as_deref().or(record.request_id.as_deref());
    fingerprint::of_ids(&[message_id.unwrap_or_default(), request_id.unwrap_or_default()])
}

/// What a call will have done if it goes through.
fn effect(tool: &str, input: &RawValue, cwd: &str) -> Option<Effect> {
    let path = || Some(fingerprint::of_path(cwd, &argument(input, &FILE_PATH)?));
    if tool == "Read" {
        return Some(Effect::Read(vec![path()?]));
    }
    match PACK.spec()?.tools.use_of(tool, &[]) {
        ToolUse::Edit => Some(Effect::Edit(path()?)),
        ToolUse::Shell => {
            let files = shell::reads(cwd, &argument(input, &COMMAND)?);
            // With nothing pending, the line with the command's output need not be searched.
            if files.is_empty() { None } else { Some(Effect::Read(files)) }
        }
        ToolUse::Web | ToolUse::Mcp(_) => Some(Effect::Outside(tool.to_owned())),
        _ => None,
    }
}

/// One argument of a call. The others, which may hold a whole file, are not parsed.
fn argument<'a>(input: &'a RawValue, key: &KeyFinder) -> Option<Text<'a>> {
    key.values(input.get().as_bytes()).next()
}

/// An attachment holds the host's own prompts, and names its type only after them. So it is told by the
/// key of its first inner object.
fn is_attachment(line: &[u8]) -> bool {
    let members = &line[1..];
    match memchr::memchr(b'{', members) {
        Some(inner_object) => members[..inner_object].ends_with(b"\"attachment\":"),
        None => false,
    }
}

/// Reads a record that is no message, and reports one of an unknown type.
fn read_other(kind: &[u8], line: &[u8], recorder: &mut Recorder<'_>) -> Result<(), SkipReason> {
    match kind {
        b"cost-state" => read_total(line, recorder),
        _ if kind.starts_with(b"system") => read_notice(line, recorder),
        _ if IGNORED_PREFIXES.iter().any(|prefix| kind.starts_with(prefix.as_bytes())) => Ok(()),
        _ => Err(SkipReason::UnknownType),
    }
}

fn read_total(line: &[u8], recorder: &mut Recorder<'_>) -> Result<(), SkipReason> {
    let state: CostState = line::parse(line)?;
    let mut by_model = Vec::new();
    for (model, total) in &state.model_usage {
        by_model.push((line::printable_name(model), total.tokens()?));
    }
    if let Some(start) = state.start_time
        && !recorder.claim(fingerprint::of_ids(&["total", &start.to_string()]))
    {
        recorder.thread.inherits_total = true;
    }
    recorder.add_total(by_model);
    Ok(())
}

/// Only the notice of a compaction matters, since the request that made the summary is not logged.
fn read_notice(line: &[u8], recorder: &mut Recorder<'_>) -> Result<(), SkipReason> {
    if SUBTYPE.values::<&str>(line).next() != Some("compact_boundary") {
        return Ok(());
    }
    let timestamp = TIMESTAMP.values::<&str>(line).next();
    recorder.set_time(timestamp)?;
    if recorder.claim(fingerprint::of_ids(&["compaction", timestamp.unwrap_or_default()])) {
        recorder.add_compaction();
    }
    Ok(())
}

/// A transcript has no header. Its first messages say whose it is.
fn identify_thread(record: &TranscriptRecord<'_>, thread: &mut Thread) {
    if thread.cwd.is_none() {
        thread.cwd = record.cwd.as_deref().map(Into::into);
        if let Some(session) = &record.session_id {
            thread.session = line::printable_name(session);
        }
        if let Some(id) = &record.agent_id {
            thread.id = line::printable_name(id);
        }
        if !record.is_sidechain {
            thread.agent = ThreadAgent::Main;
        }
    }
    if thread.agent == ThreadAgent::Other
        && let Some(agent_type) = &record.attribution_agent
    {
        thread.agent = child_agent(agent_type);
    }
}

fn child_agent(agent_type: &str) -> ThreadAgent {
    ThreadAgent::Named(line::printable_name(agent_type))
}
