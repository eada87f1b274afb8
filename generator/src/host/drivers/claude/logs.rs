//! Claude Code's transcripts: one for a session, and one for each child with a `.meta.json` beside it.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::value::SeqAccessDeserializer;
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::host::logs::line::{self, Key, Text};
use crate::host::logs::recorder::{ByKey, Recorder, key, path_key};
use crate::host::logs::{Agent, Skip, Thread, Tokens, shell};

pub const HOST: &str = "claude";

/// How the types of record that hold nothing to count begin.
const IGNORED: [&str; 16] = [
    "agent-",
    "ai-title",
    "api-request",
    "atis-latch",
    "attachment",
    "cost-state",
    "custom-title",
    "file-history",
    "last-prompt",
    "mode",
    "permission-mode",
    "progress",
    "queue-operation",
    "summary",
    "system",
    "tools-used",
];

/// What the host calls a child that was given no role.
const UNNAMED: [&str; 2] = ["general-purpose", "fork"];

static RESULT: Key = Key::new("\"tool_use_id\":");
static ERROR: Key = Key::new("\"is_error\":");
/// `file_path`, or `notebook_path`.
static FILE: Key = Key::new("_path\":");
static COMMAND: Key = Key::new("\"command\":");

#[derive(Default)]
pub struct Reader {
    /// The usage so far of each response. It has a line for each block, and each line repeats the usage.
    responses: ByKey<Tokens>,
    last_response: u64,
    /// The reads and edits that have no result yet, by call. Refused calls are logged too.
    pending: ByKey<UndoRecord>,
    /// The last thing that the model wrote was not a call.
    answered: bool,
    /// The run has given its report through a tool, as in auto mode, so later words do not replace it.
    handed_back: bool,
}

enum UndoRecord {
    Read(Vec<u64>),
    Edit(u64),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record<'a> {
    #[serde(rename = "type", borrow)]
    kind: Text<'a>,
    uuid: Option<Text<'a>>,
    timestamp: Option<Text<'a>>,
    cwd: Option<Text<'a>>,
    session_id: Option<Text<'a>>,
    agent_id: Option<Text<'a>>,
    attribution_agent: Option<Text<'a>>,
    request_id: Option<Text<'a>>,
    request_ref: Option<Text<'a>>,
    requested_model: Option<Text<'a>>,
    effort: Option<&'a RawValue>,
    origin: Option<Origin<'a>>,
    message: Option<Message<'a>>,
    #[serde(default)]
    is_sidechain: bool,
    #[serde(default)]
    is_meta: bool,
    #[serde(default)]
    is_compact_summary: bool,
}

#[derive(Deserialize)]
struct Origin<'a> {
    #[serde(borrow)]
    kind: Text<'a>,
}

#[derive(Deserialize)]
struct Message<'a> {
    #[serde(borrow)]
    id: Option<Text<'a>>,
    model: Option<Text<'a>>,
    usage: Option<Usage>,
    #[serde(default, deserialize_with = "blocks")]
    content: Vec<Block<'a>>,
}

#[derive(Deserialize)]
struct Block<'a> {
    #[serde(rename = "type", borrow)]
    kind: Text<'a>,
    text: Option<&'a RawValue>,
    id: Option<Text<'a>>,
    name: Option<Text<'a>>,
    input: Option<&'a RawValue>,
    tool_use_id: Option<Text<'a>>,
    is_error: Option<bool>,
}

/// `input_tokens` leaves out what was read from or written to the cache.
#[derive(Deserialize)]
struct Usage {
    input_tokens: u32,
    cache_creation_input_tokens: Option<u32>,
    cache_read_input_tokens: Option<u32>,
    output_tokens: u32,
}

impl Usage {
    fn tokens(&self) -> Tokens {
        let cache_write = self.cache_creation_input_tokens.unwrap_or(0).into();
        let cached = self.cache_read_input_tokens.unwrap_or(0).into();
        Tokens {
            input: u64::from(self.input_tokens) + cache_write,
            cache_write,
            cached,
            output: self.output_tokens.into(),
        }
    }
}

/// A list of blocks, or none for the plain string that a prompt may be.
fn blocks<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Block<'de>>, D::Error> {
    struct Blocks;
    impl<'de> Visitor<'de> for Blocks {
        type Value = Vec<Block<'de>>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a string or a list")
        }

        fn visit_str<E>(self, _: &str) -> Result<Self::Value, E> {
            Ok(Vec::new())
        }

        fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
            Vec::deserialize(SeqAccessDeserializer::new(list))
        }
    }
    deserializer.deserialize_any(Blocks)
}

impl Reader {
    pub fn line(&mut self, line: &[u8], recorder: &mut Recorder) -> Result<(), Skip> {
        match line::types(line).next() {
            Some(b"user") if self.plain_results(line, recorder) => return Ok(()),
            None if is_attachment(line) => return Ok(()),
            Some(b"user" | b"assistant") | None => {}
            Some(other) => return ignore(other),
        }
        let record: Record = line::parse(line)?;
        if !matches!(&*record.kind, "user" | "assistant") {
            return ignore(record.kind.as_bytes());
        }
        let message = record.message.as_ref().ok_or(Skip::Unreadable)?;
        recorder.at(record.timestamp.as_deref())?;
        identify(&record, &mut recorder.thread);
        match &*record.kind {
            "user" => self.user(&record, message, recorder),
            _ => self.assistant(&record, message, recorder),
        }
        Ok(())
    }

    /// Takes a line of tool results without a parse, unless one failed. They are most of a log.
    fn plain_results(&mut self, line: &[u8], recorder: &mut Recorder) -> bool {
        let mut calls = RESULT.values::<&str>(line).peekable();
        if calls.peek().is_none() {
            return false;
        }
        if !self.pending.is_empty() {
            if ERROR.values(line).any(|failed: bool| failed) {
                return false;
            }
            while !self.pending.is_empty()
                && let Some(call) = calls.next()
            {
                self.result(call, true, recorder);
            }
        }
        true
    }

    fn result(&mut self, call: &str, went_through: bool, recorder: &mut Recorder) {
        match self.pending.remove(&key(&[call])).filter(|_| went_through) {
            Some(UndoRecord::Read(paths)) => recorder.run().reads.get_or_insert_default().extend(paths),
            Some(UndoRecord::Edit(path)) => recorder.run().edits.push(path),
            None => {}
        }
    }

    fn user(&mut self, record: &Record, message: &Message, recorder: &mut Recorder) {
        let results =
            message.content.iter().filter_map(|block| Some((block.tool_use_id.as_deref()?, block.is_error)));
        if results.map(|(call, failed)| self.result(call, failed != Some(true), recorder)).count() > 0 {
            return;
        }
        let origin = record.origin.as_ref().map(|origin| &*origin.kind);
        let begins = match (&recorder.thread.agent, recorder.thread.runs.last()) {
            _ if record.is_compact_summary || origin == Some("task-notification") => false,
            (Agent::Main, _) => !record.is_meta,
            (_, None) => true,
            // A follow-up has an origin. A hook that sends a child back for a better answer has none.
            (_, Some(_)) => self.answered && (origin.is_some() || !record.is_meta),
        };
        let prompt = key(&[&record.uuid, &record.timestamp].map(|id| id.as_deref().unwrap_or_default()));
        if begins && recorder.claim(prompt) && recorder.is_new(prompt) {
            recorder.begin_run();
            (self.answered, self.handed_back) = (false, false);
        }
    }

    fn assistant(&mut self, record: &Record, message: &Message, recorder: &mut Recorder) {
        // The host's own words, such as an API error, are logged as a reply.
        if message.model.as_deref() == Some("<synthetic>") {
            return;
        }
        // Behind a gateway, a message's id alone need not be unique.
        let ids = [
            message.id.as_ref().or(record.uuid.as_ref()),
            record.request_ref.as_ref().or(record.request_id.as_ref()),
        ];
        let response = key(&ids.map(|id| id.map_or("", |id| id)));
        if !recorder.claim(response) {
            return;
        }
        let is_first_line = !self.responses.contains_key(&response);
        let counted = self.responses.entry(response).or_default();
        let more = message.usage.as_ref().map(|usage| usage.tokens().zip(*counted, u64::saturating_sub));
        *counted += more.unwrap_or_default();
        if is_first_line {
            self.last_response = response;
            recorder.run().status.take_if(|_| !self.handed_back);
        } else if response != self.last_response {
            return;
        }
        let model = record.requested_model.as_deref().or(message.model.as_deref());
        recorder.reply(model, record.effort.map(|effort| effort.get().trim_matches('"')), more);
        for block in &message.content {
            match (&*block.kind, block.text) {
                ("text", Some(text)) => {
                    self.answered = true;
                    if let Some(status) = line::status(text) {
                        recorder.run().status = Some(status);
                    }
                }
                ("tool_use", _) => self.call(block, record, recorder),
                _ => {}
            }
        }
    }

    fn call(&mut self, block: &Block, record: &Record, recorder: &mut Recorder) {
        self.answered = false;
        let call = key(&[block.id.as_deref().unwrap_or_default()]);
        if !recorder.is_new(call ^ self.last_response) {
            return;
        }
        recorder.run().calls += 1;
        if let (Some("SubagentHandback"), Some(input)) = (block.name.as_deref(), block.input) {
            let members: BTreeMap<String, &RawValue> = serde_json::from_str(input.get()).unwrap_or_default();
            recorder.run().status = members.into_values().find_map(line::status);
            self.handed_back = true;
        }
        let cwd = record.cwd.as_deref().unwrap_or_default();
        let input = |key: &Key| key.values::<Text>(block.input?.get().as_bytes()).next();
        let touch = match block.name.as_deref() {
            Some("Read") => input(&FILE).map(|file| UndoRecord::Read(vec![path_key(cwd, &file)])),
            Some("Bash") => input(&COMMAND)
                .map(|script| shell::reads(cwd, &script))
                .filter(|files| !files.is_empty())
                .map(UndoRecord::Read),
            Some("Edit" | "MultiEdit" | "Write" | "NotebookEdit") => {
                input(&FILE).map(|file| UndoRecord::Edit(path_key(cwd, &file)))
            }
            _ => None,
        };
        self.pending.extend(touch.map(|touch| (call, touch)));
    }
}

/// These hold the host's own prompts, and name their type only after them.
fn is_attachment(line: &[u8]) -> bool {
    memchr::memchr(b'{', &line[1..]).is_some_and(|at| line[..=at].ends_with(b"\"attachment\":"))
}

fn ignore(kind: &[u8]) -> Result<(), Skip> {
    if IGNORED.iter().any(|known| kind.starts_with(known.as_bytes())) { Ok(()) } else { Err(Skip::Unknown) }
}

fn identify(record: &Record, thread: &mut Thread) {
    if thread.cwd.is_none() {
        thread.cwd = record.cwd.as_deref().map(Into::into);
        thread.session = line::name(record.session_id.as_deref().unwrap_or(&thread.session));
        thread.id = line::name(record.agent_id.as_deref().unwrap_or(&thread.id));
        if !record.is_sidechain {
            thread.agent = Agent::Main;
        }
    }
    if let (Agent::Other, Some(name)) = (&thread.agent, &record.attribution_agent) {
        thread.agent = agent(name);
    }
}

fn agent(name: &str) -> Agent {
    if UNNAMED.contains(&name) {
        Agent::Unnamed(Some(name.to_owned()))
    } else {
        Agent::Named(line::name(name))
    }
}

/// Adds what the file beside a child's log says of it.
pub fn describe(thread: &mut Thread, beside: impl FnOnce(&str) -> Option<Vec<u8>>) {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Meta {
        agent_type: String,
        parent_agent_id: Option<String>,
    }
    if thread.agent != Agent::Main
        && let Some(Ok(meta)) = beside("meta.json").map(|bytes| serde_json::from_slice::<Meta>(&bytes))
    {
        thread.agent = agent(&meta.agent_type);
        thread.parent = meta.parent_agent_id.as_deref().map(line::name);
    }
}

pub struct ClaudeLogs;

impl crate::host::logs::LogFormat for ClaudeLogs {}
