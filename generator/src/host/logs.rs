//! One log file as a [`Thread`]: what an agent did, in numbers.

pub mod line;
pub mod recorder;
pub mod shell;

use std::ops::AddAssign;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::de::IgnoredAny;

pub use self::recorder::Keys;
use self::recorder::Recorder;
use super::drivers::claude::logs as claude;
use super::drivers::codex::logs as codex;

/// The names of the packs whose hosts' logs can be read, each with the folders of its home that hold them.
pub const HOSTS: [(&str, &[&str]); 2] =
    [(codex::HOST, &["sessions", "archived_sessions"]), (claude::HOST, &["projects"])];

#[derive(Default)]
pub struct Thread {
    pub host: &'static str,
    pub file: PathBuf,
    pub id: String,
    /// The same for a main agent and all below it.
    pub session: String,
    /// The child that started this one. `None` for the main agent and its own children.
    pub parent: Option<String>,
    pub agent: Agent,
    /// Where it was started.
    pub cwd: Option<PathBuf>,
    pub runs: Vec<Run>,
    /// Hashes of what a copy of this log would repeat.
    pub keys: Vec<u64>,
    pub unreadable_lines: u64,
    /// Records of a type that the reader has not heard of.
    pub unknown_records: u64,
}

#[derive(Clone, Default, PartialEq)]
pub enum Agent {
    Main,
    Named(String),
    /// Started without a role, with the host's name for that if it has one.
    Unnamed(Option<String>),
    /// The host started it for its own ends, or the log does not say what it is.
    #[default]
    Other,
}

/// An agent's work from one prompt or task to its answer.
#[derive(Default)]
pub struct Run {
    pub start: Timestamp,
    pub end: Timestamp,
    /// One for each model and effort, in order of first use. Never empty.
    pub usage: Vec<Usage>,
    pub calls: u64,
    /// A hash of the path for each read, or `None` if the log does not record reads.
    pub reads: Option<Vec<u64>>,
    /// The same for each edit that went through.
    pub edits: Vec<u64>,
    /// The word on the answer's `STATUS:` line.
    pub status: Option<String>,
}

#[derive(Default)]
pub struct Usage {
    pub model: Option<String>,
    pub effort: Option<String>,
    pub tokens: Option<Tokens>,
}

/// The hosts count cached input differently. Here `input`, `cached` and `output` do not overlap.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Tokens {
    pub input: u64,
    /// The part of `input` that was written to the cache.
    pub cache_write: u64,
    pub cached: u64,
    pub output: u64,
}

impl Tokens {
    pub fn total(self) -> u64 {
        self.input + self.cached + self.output
    }

    /// Combines two counts, kind by kind.
    pub fn zip(self, other: Tokens, with: impl Fn(u64, u64) -> u64) -> Tokens {
        Tokens {
            input: with(self.input, other.input),
            cache_write: with(self.cache_write, other.cache_write),
            cached: with(self.cached, other.cached),
            output: with(self.output, other.output),
        }
    }
}

impl AddAssign for Tokens {
    fn add_assign(&mut self, other: Tokens) {
        *self = self.zip(other, |a, b| a + b);
    }
}

/// Why a line was left out.
pub enum Skip {
    Unreadable,
    Unknown,
}

enum Dialect {
    Codex(codex::Reader),
    Claude(claude::Reader),
}

/// Takes the lines of one file, of either host.
pub struct Reader<'a> {
    recorder: Recorder<'a>,
    dialect: Option<Dialect>,
}

impl<'a> Reader<'a> {
    /// Leaves out whatever has one of the keys in `copied`.
    pub fn new(file: &Path, copied: &'a Keys) -> Reader<'a> {
        Reader { recorder: Recorder::new(file, copied), dialect: None }
    }

    pub fn line(&mut self, line: &[u8]) {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        if line.is_empty() {
            return;
        }
        if self.dialect.is_none() {
            self.dialect = recognise(line, &mut self.recorder.thread);
        }
        let result = match &mut self.dialect {
            // Most lines are never parsed, so this is all that tells of a cut in one.
            _ if !(line.starts_with(b"{") && line.ends_with(b"}")) => Err(Skip::Unreadable),
            Some(Dialect::Codex(reader)) => reader.line(line, &mut self.recorder),
            Some(Dialect::Claude(reader)) => reader.line(line, &mut self.recorder),
            // Claude Code opens some logs with bookkeeping that names no session.
            None => line::parse::<IgnoredAny>(line).map(drop),
        };
        match result {
            Ok(()) => {}
            Err(Skip::Unreadable) => self.skip_line(),
            Err(Skip::Unknown) => self.recorder.thread.unknown_records += 1,
        }
    }

    pub fn skip_line(&mut self) {
        self.recorder.thread.unreadable_lines += 1;
    }

    /// Known from the first few lines.
    pub fn cwd(&self) -> Option<&Path> {
        self.recorder.thread.cwd.as_deref()
    }

    /// `None` if the file is no log of either host. `beside` reads the file with the same stem and
    /// another ending.
    pub fn finish(mut self, beside: impl FnOnce(&str) -> Option<Vec<u8>>) -> Option<Thread> {
        if let Dialect::Claude(_) = self.dialect? {
            claude::describe(&mut self.recorder.thread, beside);
        }
        Some(self.recorder.finish())
    }
}

fn recognise(line: &[u8], thread: &mut Thread) -> Option<Dialect> {
    let has = |key: &str| memchr::memmem::find(line, format!("\"{key}\":").as_bytes()).is_some();
    let (host, dialect) = if has("type") && has("payload") && has("timestamp") {
        (codex::HOST, Dialect::Codex(codex::Reader::default()))
    } else if has("type") && has("sessionId") {
        (claude::HOST, Dialect::Claude(claude::Reader::default()))
    } else {
        return None;
    };
    thread.host = host;
    Some(dialect)
}

pub trait LogFormat: Sync {}
