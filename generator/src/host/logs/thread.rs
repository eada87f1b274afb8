//! What one log says that an agent did. It holds counts, names and fingerprints, and no text.

use std::iter::Sum;
use std::ops::AddAssign;
use std::path::PathBuf;

use jiff::Timestamp;

/// One agent's conversation, as one log file has it.
#[derive(Default)]
pub struct Thread {
    /// The name of the driver whose format the log has.
    pub driver: &'static str,
    pub file: PathBuf,
    pub id: String,
    /// This is the same for a main agent and for all the children below it.
    pub session: String,
    /// The id of the child that started this one. The main agent and its own children have none.
    pub parent: Option<String>,
    pub agent: ThreadAgent,
    /// The folder in which it was started.
    pub cwd: Option<PathBuf>,
    pub runs: Vec<AgentRun>,
    /// What the host has counted for the whole session, each time that it said so.
    pub totals: Vec<Total>,
    /// The session is a fork, so its first total also holds an unknown part of its original's.
    pub inherits_total: bool,
    /// When it was last compacted, if the log leaves out what that cost.
    pub compacted: Option<Timestamp>,
    /// The fingerprints of the prompts and responses, which a copy of this log would repeat.
    pub fingerprints: Vec<u64>,
    pub unreadable_lines: u64,
    /// The number of records of a type that the reader has not heard of.
    pub unknown_records: u64,
}

/// Whose thread it is.
#[derive(Clone, Default, PartialEq)]
pub enum ThreadAgent {
    Main,
    /// A child that was started as the agent of this name: a role, or one of the host's own.
    Named(String),
    /// A child that was started with no name at all.
    Unnamed,
    /// The host started it for its own ends, or the log does not say what it is.
    #[default]
    Other,
    /// It has no log, and stands for the requests that only a session's totals show.
    Host,
}

/// All the tokens of a session so far, with those of its children.
pub struct Total {
    /// The time of the record before it.
    pub after: Timestamp,
    pub by_model: Vec<(String, Tokens)>,
}

/// An agent's work from one prompt or task to its answer.
#[derive(Default)]
pub struct AgentRun {
    pub start: Timestamp,
    pub end: Timestamp,
    /// There is one for each model and effort in order of first use, one for each consultation, and
    /// always at least one.
    pub usage: Vec<ModelUsage>,
    pub tool_calls: u64,
    /// The fingerprint of the path for each read of a file, or `None` if the log does not record reads.
    pub reads: Option<Vec<u64>>,
    /// The fingerprint of the path for each edit that went through.
    pub edits: Vec<u64>,
    /// The names of the web tools and MCP tools that it has used, once each. A refused call is no use.
    pub outside_tools: Vec<String>,
    /// The word on the answer's `STATUS:` line.
    pub status: Option<String>,
}

/// What a run spent on one model at one effort. What the log does not show is `None`.
#[derive(Default)]
pub struct ModelUsage {
    pub model: Option<String>,
    pub effort: Option<String>,
    pub tokens: Option<Tokens>,
    /// The service has consulted this model on the agent's behalf. The agent did not run on it.
    pub is_consulted: bool,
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

impl Thread {
    pub fn is_main(&self) -> bool {
        self.agent == ThreadAgent::Main
    }
}

impl Tokens {
    pub fn total(self) -> u64 {
        self.input + self.cached + self.output
    }

    /// How many more of each kind there are than in `earlier`. A count that fell gives zero.
    pub fn beyond(self, earlier: Tokens) -> Tokens {
        Tokens {
            input: self.input.saturating_sub(earlier.input),
            cache_write: self.cache_write.saturating_sub(earlier.cache_write),
            cached: self.cached.saturating_sub(earlier.cached),
            output: self.output.saturating_sub(earlier.output),
        }
    }

    /// The lower count of each kind.
    pub fn at_most(self, limit: Tokens) -> Tokens {
        self.beyond(self.beyond(limit))
    }

    /// One of `parts` equal parts, counted from 0. The later parts get the remainders, so that all the
    /// parts add up exactly.
    pub fn part(self, index: u64, parts: u64) -> Tokens {
        Tokens {
            input: (self.input + index) / parts,
            cache_write: (self.cache_write + index) / parts,
            cached: (self.cached + index) / parts,
            output: (self.output + index) / parts,
        }
    }
}

impl AddAssign for Tokens {
    fn add_assign(&mut self, other: Tokens) {
        self.input += other.input;
        self.cache_write += other.cache_write;
        self.cached += other.cached;
        self.output += other.output;
    }
}

impl Sum for Tokens {
    fn sum<I: Iterator<Item = Tokens>>(parts: I) -> Tokens {
        let mut sum = Tokens::default();
        for part in parts {
            sum += part;
        }
        sum
    }
}
