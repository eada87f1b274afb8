//! Reads Codex's rollout files. There is one for each thread, and each of its lines is a
//! `{timestamp, ordinal, type, payload}`.

mod record;

use self::record::{Payload, RolloutRecord};
use super::hooks::RESOURCE_TOOLS;
use crate::host::logs::line::{self, KeyFinder, Types};
use crate::host::logs::{
    LineReader, LogFormat, Recorder, SkipReason, ThreadAgent, Tokens, fingerprint, shell,
};

/// The types of record that hold nothing to count.
const IGNORED: [&str; 3] = ["world_state", "inter_agent_communication_metadata", "compacted"];

// Each of these members holds most of the bytes of its record, and comes after all that matters in it.
static COMMAND_OUTPUT: KeyFinder = KeyFinder::new(",\"aggregated_output\":");
static SCRIPT: KeyFinder = KeyFinder::new(",\"input\":");
static TURN_TOTALS: KeyFinder = KeyFinder::new(",\"turn_token_usage\":");

pub struct CodexLogs;

impl LogFormat for CodexLogs {
    fn recognises(&self, line: &[u8]) -> bool {
        line::has_key(line, "type") && line::has_key(line, "payload") && line::has_key(line, "timestamp")
    }

    fn line_reader(&self) -> Box<dyn LineReader> {
        Box::new(RolloutReader::default())
    }
}

#[derive(Default)]
struct RolloutReader {
    has_read_header: bool,
    /// The file of a fork opens with its parent's history.
    is_fork: bool,
    /// The records before this one are that history.
    first_own_ordinal: u64,
    /// The turn under way is counted in another thread or another file.
    in_foreign_turn: bool,
    /// The model that the turn asked for.
    model: Option<String>,
    effort: Option<String>,
    /// Newer versions log the usage twice, and the `token_count` events are then left alone.
    has_usage_records: bool,
}

/// How much of a line has to be parsed.
enum ToParse {
    Nothing,
    /// The part before this member. `closing` ends the objects that are open there.
    Before {
        member: &'static KeyFinder,
        closing: &'static str,
    },
    All,
}

impl LineReader for RolloutReader {
    fn read(&mut self, line: &[u8], recorder: &mut Recorder<'_>) -> Result<(), SkipReason> {
        let shortened = match self.part_to_parse(line)? {
            ToParse::Nothing => return Ok(()),
            ToParse::Before { member, closing } => member.cut_before(line, closing),
            ToParse::All => None,
        };
        let record = line::parse(shortened.as_deref().unwrap_or(line))?;
        self.read_record(&record, recorder)
    }
}

impl RolloutReader {
    /// Judges a line by its types. Where a type cannot be seen without a parse, all of it is parsed.
    fn part_to_parse(&self, line: &[u8]) -> Result<ToParse, SkipReason> {
        let mut types = Types::of(line);
        let part = match types.next() {
            Some(b"response_item") => match types.next() {
                Some(b"custom_tool_call") => ToParse::Before { member: &SCRIPT, closing: "}}" },
                Some(kind) if !is_call(kind) => ToParse::Nothing,
                _ => ToParse::All,
            },
            Some(b"event_msg") => match types.next() {
                Some(b"item_completed") => match types.next() {
                    Some(b"CommandExecution") => ToParse::Before { member: &COMMAND_OUTPUT, closing: "}}}" },
                    Some(b"FileChange" | b"McpToolCall" | b"WebSearch") | None => ToParse::All,
                    Some(_) => ToParse::Nothing,
                },
                Some(b"token_count") if !self.has_usage_records => ToParse::All,
                Some(b"task_started" | b"task_complete" | b"patch_apply_end") | None => ToParse::All,
                Some(_) => ToParse::Nothing,
            },
            Some(b"token_usage_record") => ToParse::Before { member: &TURN_TOTALS, closing: "}}" },
            Some(b"session_meta" | b"turn_context") | None => ToParse::All,
            Some(other) => {
                ignore(other)?;
                ToParse::Nothing
            }
        };
        Ok(part)
    }

    fn read_record(
        &mut self,
        record: &RolloutRecord<'_>,
        recorder: &mut Recorder<'_>,
    ) -> Result<(), SkipReason> {
        recorder.set_time(record.timestamp.as_deref())?;
        let is_history = record.ordinal.is_some_and(|ordinal| ordinal < self.first_own_ordinal);
        match &*record.kind {
            "session_meta" => self.read_header(&record.payload, recorder),
            _ if is_history => {}
            "turn_context" => self.read_turn_context(&record.payload, recorder),
            "event_msg" => self.read_event(record, recorder)?,
            "token_usage_record" => self.read_usage_record(record, recorder)?,
            "response_item" => self.read_response_item(record, recorder),
            other => ignore(other.as_bytes())?,
        }
        Ok(())
    }

    fn read_header(&mut self, header: &Payload<'_>, recorder: &mut Recorder<'_>) {
        // Only the first header is the thread's own. A fork goes on to repeat its parent's.
        if self.has_read_header {
            return;
        }
        self.has_read_header = true;
        self.is_fork = header.forked_from_id.is_some();
        self.first_own_ordinal = header.subagent_history_start_ordinal.unwrap_or(0);

        let thread = &mut recorder.thread;
        if let Some(id) = &header.id {
            thread.id = line::printable_name(id);
        }
        let session = header.session_id.as_deref().or(header.parent()).unwrap_or(&thread.id);
        thread.session = line::printable_name(session);
        // The main agent's thread has the session's id, and does not count as a parent.
        if let Some(parent) = header.parent().map(line::printable_name)
            && parent != thread.session
        {
            thread.parent = Some(parent);
        }
        thread.cwd = header.cwd.as_deref().map(Into::into);
        thread.agent = agent(header);
    }

    fn read_turn_context(&mut self, context: &Payload<'_>, recorder: &mut Recorder<'_>) {
        self.model = context.model.as_deref().map(str::to_owned);
        self.effort = context.effort.as_deref().map(str::to_owned);
        // A child's run has its model even if it never gets a response.
        if !self.in_foreign_turn && !recorder.thread.is_main() {
            self.note_model(recorder);
        }
    }

    fn read_event(
        &mut self,
        record: &RolloutRecord<'_>,
        recorder: &mut Recorder<'_>,
    ) -> Result<(), SkipReason> {
        let event = &record.payload;
        match event.kind.as_deref().unwrap_or_default() {
            "task_started" => self.begin_turn(record, recorder),
            "token_count" => self.read_token_count(event, recorder)?,
            _ if self.in_foreign_turn => {}
            "task_complete" => {
                if let Some(answer) = event.last_agent_message {
                    self.note_model(recorder);
                    recorder.current_run().status = line::status(answer);
                }
            }
            "patch_apply_end" => note_files(event, record.id_or_time(&event.call_id), recorder),
            "item_completed" => {
                if let Some(item) = &event.item {
                    note_files(item, record.id_or_time(&item.id), recorder);
                    note_outside_tool(item, recorder);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn begin_turn(&mut self, record: &RolloutRecord<'_>, recorder: &mut Recorder<'_>) {
        let turn_id = record.id_or_time(&record.payload.turn_id);
        // Older versions do not mark where a fork's own lines start. But a turn from before the thread
        // was made can only be its parent's.
        if self.is_fork && is_older_id(turn_id, &recorder.thread.id) {
            self.in_foreign_turn = true;
            return;
        }
        // The log that asks for a review repeats the start of the reviewer's turn, but none of its tokens.
        let thread = &recorder.thread;
        let owner =
            if thread.agent == ThreadAgent::Other && !self.is_fork { &thread.id } else { &thread.session };
        let turn = fingerprint::of_ids(&[owner, turn_id]);
        self.in_foreign_turn = !recorder.claim(turn);
        if self.in_foreign_turn || !recorder.is_new(turn) {
            return;
        }
        // When a child wakes the main agent, that turn is still a part of the run for the last prompt.
        let woken_by_child = recorder.thread.is_main() && record.payload.is_begun_by_agent();
        if !woken_by_child {
            recorder.begin_run();
        }
    }

    /// Reads the usage of a response as newer versions log it.
    fn read_usage_record(
        &mut self,
        record: &RolloutRecord<'_>,
        recorder: &mut Recorder<'_>,
    ) -> Result<(), SkipReason> {
        if self.in_foreign_turn {
            return Ok(());
        }
        let Some(usage) = record.payload.usage else {
            return Err(SkipReason::Unreadable);
        };
        let tokens = usage.tokens()?;
        self.has_usage_records = true;
        // Not every provider gives each response an id of its own, so the ordinal is mixed in.
        let response = fingerprint::of_ids(&["usage", record.id_or_time(&record.payload.response_id)]);
        if recorder.is_new(response ^ record.ordinal.unwrap_or(0)) {
            self.add_reply(record.payload.model.as_deref(), Some(tokens), recorder);
        }
        Ok(())
    }

    /// Reads the usage of a response as older versions log it.
    fn read_token_count(&self, event: &Payload<'_>, recorder: &mut Recorder<'_>) -> Result<(), SkipReason> {
        if self.has_usage_records {
            return Ok(());
        }
        let Some(counts) = &event.info else { return Ok(()) };
        let tokens = counts.last_token_usage.tokens()?;
        // The event comes again whenever a rate limit changes, with the same running total. A total is
        // noted in a foreign turn too, since the thread's own first turn may repeat it.
        let total = fingerprint::of_ids(&["total"]) ^ counts.total_token_usage.input_tokens;
        if recorder.is_new(total) && !self.in_foreign_turn {
            self.add_reply(None, Some(tokens), recorder);
        }
        Ok(())
    }

    fn read_response_item(&self, record: &RolloutRecord<'_>, recorder: &mut Recorder<'_>) {
        let kind = record.payload.kind.as_deref().unwrap_or_default();
        if self.in_foreign_turn || !is_call(kind.as_bytes()) {
            return;
        }
        let call = fingerprint::of_ids(&["call", record.id_or_time(&record.payload.call_id)]);
        if !recorder.is_new(call) {
            return;
        }
        self.note_model(recorder);
        note_outside_tool(&record.payload, recorder);
        let run = recorder.current_run();
        run.tool_calls += 1;
        // The format without ordinals keeps no record of the commands that a call ran.
        if record.ordinal.is_none() {
            run.reads = None;
        }
    }

    /// Notes the model that the turn asked for, if the run has none so far.
    fn note_model(&self, recorder: &mut Recorder<'_>) {
        if recorder.current_run().usage.is_empty() {
            self.add_reply(None, None, recorder);
        }
    }

    /// `model` is the one that the response names, if it names one.
    fn add_reply(&self, model: Option<&str>, tokens: Option<Tokens>, recorder: &mut Recorder<'_>) {
        // What `note_model` has noted holds only until a response says which model really ran.
        recorder.current_run().usage.retain(|usage| usage.tokens.is_some());
        recorder.add_reply(model.or(self.model.as_deref()), self.effort.as_deref(), tokens);
    }
}

fn is_call(kind: &[u8]) -> bool {
    kind.ends_with(b"_call")
}

/// Passes over a record that holds nothing to count, and reports one of an unknown type.
fn ignore(kind: &[u8]) -> Result<(), SkipReason> {
    if IGNORED.iter().any(|ignored| ignored.as_bytes() == kind) {
        Ok(())
    } else {
        Err(SkipReason::UnknownType)
    }
}

fn agent(header: &Payload<'_>) -> ThreadAgent {
    let is_started_by_host = header.subagent_source().is_some() && header.spawn_source().is_none();
    match header.role() {
        Some(role) => ThreadAgent::Named(line::printable_name(role)),
        None if is_started_by_host => ThreadAgent::Other,
        None if header.parent().is_some() => ThreadAgent::Unnamed,
        None => ThreadAgent::Main,
    }
}

/// Whether `id` is known to have been made before `other`. A UUID of version 7 begins with its time.
fn is_older_id(id: &str, other: &str) -> bool {
    is_uuid_v7(id) && is_uuid_v7(other) && id < other
}

fn is_uuid_v7(id: &str) -> bool {
    const VERSION_DIGIT: usize = "xxxxxxxx-xxxx-".len();
    id.len() == 36 && id.as_bytes()[VERSION_DIGIT] == b'7'
}

/// Notes the files that a patch changed or a command read, if it went through.
fn note_files(item: &Payload<'_>, id: &str, recorder: &mut Recorder<'_>) {
    if !item.went_through() || !recorder.is_new(fingerprint::of_ids(&["item", id])) {
        return;
    }
    let cwd = item.cwd.as_deref().unwrap_or_default().trim_start_matches("file://");
    let run = recorder.current_run();
    if let Some(changes) = &item.changes {
        for path in changes.keys() {
            run.edits.push(fingerprint::of_path(cwd, path));
        }
    }
    let (Some(reads), Some(commands)) = (&mut run.reads, &item.parsed_cmd) else { return };
    for command in commands {
        match (&*command.kind, &command.path, &command.cmd) {
            ("read", Some(path), _) => reads.push(fingerprint::of_path(cwd, path)),
            // Codex gives up on a script that has one part it does not know, such as the guard's wrapper.
            ("unknown", _, Some(script)) => reads.extend(shell::reads(cwd, script)),
            _ => {}
        }
    }
}

/// Notes a search of the web or a call to an MCP tool, if it went through.
fn note_outside_tool(item: &Payload<'_>, recorder: &mut Recorder<'_>) {
    if !item.went_through() {
        return;
    }
    match (item.kind.as_deref(), item.server.as_deref(), item.tool.as_deref()) {
        (Some("WebSearch" | "web_search_call"), ..) => recorder.add_outside_tool("web_search"),
        (Some("McpToolCall"), Some(server), Some(tool)) if !RESOURCE_TOOLS.contains(&tool) => {
            recorder.add_outside_tool(&format!("mcp__{server}__{tool}"));
        }
        _ => {}
    }
}
