//! Adds up what runs spent and did, and keeps what is unknown apart from zero.

use std::ops::AddAssign;

use schemars::JsonSchema;
use serde::Serialize;

use super::entry::Entry;
use crate::host::logs::{AgentRun, ModelUsage, Tokens};

#[derive(Clone, Copy, Default, Serialize, JsonSchema)]
#[serde(into = "FiguresJson")]
#[schemars(with = "FiguresJson")]
pub struct Figures {
    pub runs: u64,
    pub tokens: Sum<Tokens>,
    pub cost: Sum<f64>,
    pub tool_calls: u64,
    pub files_read_again: Sum<u64>,
    pub files_edited_again: u64,
}

/// A sum of parts, of which the logs may not show every one.
#[derive(Clone, Copy, Default)]
pub struct Sum<T> {
    /// The sum of the known parts, or `None` if no part is known.
    pub known: Option<T>,
    /// Some part is not known, so the true sum may be higher.
    pub has_gaps: bool,
}

impl Figures {
    pub fn total_tokens(&self) -> Sum<u64> {
        self.tokens.map(Tokens::total)
    }

    /// The tokens and the cost of a run on one of its models.
    pub(super) fn spent_on(entry: &Entry<'_>, usage: &ModelUsage) -> Figures {
        Figures { tokens: Sum::of(usage.tokens), cost: Sum::of(entry.cost(usage)), ..Figures::default() }
    }

    /// The tokens and the cost of a whole run.
    pub(super) fn spent_by(entry: &Entry<'_>) -> Figures {
        let mut figures = Figures::default();
        for usage in &entry.run.usage {
            figures += Figures::spent_on(entry, usage);
        }
        figures
    }

    /// The tokens and the cost of a run whose log is missing.
    pub(super) fn spent_unknown() -> Figures {
        Figures { tokens: Sum::of(None), cost: Sum::of(None), ..Figures::default() }
    }

    /// All the other figures, for some runs together. A file counts as read or edited again whichever
    /// of the runs had it first.
    pub(super) fn done_in<'a>(runs: impl IntoIterator<Item = &'a AgentRun>) -> Figures {
        let mut figures = Figures::default();
        let mut reads: Option<Vec<u64>> = None;
        let mut edits = Vec::new();
        for run in runs {
            figures.runs += 1;
            figures.tool_calls += run.tool_calls;
            match &run.reads {
                Some(files) => reads.get_or_insert_default().extend(files),
                None => figures.files_read_again.has_gaps = true,
            }
            edits.extend(&run.edits);
        }
        figures.files_read_again.known = reads.map(count_repeats);
        figures.files_edited_again = count_repeats(edits);
        figures
    }
}

fn count_repeats(mut files: Vec<u64>) -> u64 {
    let count = files.len();
    files.sort_unstable();
    files.dedup();
    (count - files.len()) as u64
}

impl AddAssign for Figures {
    fn add_assign(&mut self, other: Figures) {
        self.runs += other.runs;
        self.tokens += other.tokens;
        self.cost += other.cost;
        self.tool_calls += other.tool_calls;
        self.files_read_again += other.files_read_again;
        self.files_edited_again += other.files_edited_again;
    }
}

impl<T> Sum<T> {
    /// The sum of one part, which may be unknown.
    fn of(part: Option<T>) -> Sum<T> {
        Sum { has_gaps: part.is_none(), known: part }
    }

    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Sum<U> {
        Sum { known: self.known.map(change), has_gaps: self.has_gaps }
    }

    /// Whether some parts are known and some are not.
    pub fn is_partial(&self) -> bool {
        self.has_gaps && self.known.is_some()
    }
}

impl Sum<f64> {
    /// A cost, if all its parts are known. A partial cost would mislead, since a price that is missing
    /// is most likely the dearest model's.
    pub fn if_complete(self) -> Option<f64> {
        if self.has_gaps {
            return None;
        }
        // Eight decimal places hide the error of floating point.
        Some((self.known? * 1e8).round() / 1e8)
    }
}

impl<T: Default + AddAssign> AddAssign for Sum<T> {
    fn add_assign(&mut self, other: Sum<T>) {
        self.has_gaps |= other.has_gaps;
        if let Some(part) = other.known {
            *self.known.get_or_insert_default() += part;
        }
    }
}

/// What some runs spent and did. What the logs do not show is null, and never zero.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Figures")]
struct FiguresJson {
    /// How many prompts the main agent answered, and how many tasks children were given.
    runs: u64,
    /// The tokens that they used.
    tokens: TokensJson,
    /// What they cost at the policy's prices. It is null if any of their models has no price.
    cost: Option<f64>,
    /// How many calls the models made, refused ones too.
    tool_calls: u64,
    /// How often a file was read that had been read before.
    files_read_again: Option<u64>,
    /// How often a file was edited that had been edited before.
    files_edited_again: u64,
    /// The names of the sums that lack some runs: `tokens`, `files_read_again`, or both.
    incomplete: Vec<&'static str>,
}

/// Counts of tokens. They are all null if the logs show none.
#[derive(Default, Serialize, JsonSchema)]
#[schemars(rename = "Tokens")]
struct TokensJson {
    /// The input that was not read from the cache.
    input: Option<u64>,
    /// The part of `input` that was written to the cache.
    cache_write: Option<u64>,
    /// The input that was read from the cache.
    cached: Option<u64>,
    /// The output, with reasoning.
    output: Option<u64>,
    /// The sum of `input`, `cached` and `output`.
    total: Option<u64>,
}

impl From<Figures> for FiguresJson {
    fn from(figures: Figures) -> FiguresJson {
        let tokens = match figures.tokens.known {
            Some(tokens) => TokensJson {
                input: Some(tokens.input),
                cache_write: Some(tokens.cache_write),
                cached: Some(tokens.cached),
                output: Some(tokens.output),
                total: Some(tokens.total()),
            },
            None => TokensJson::default(),
        };
        let mut incomplete = Vec::new();
        if figures.tokens.has_gaps {
            incomplete.push("tokens");
        }
        if figures.files_read_again.has_gaps {
            incomplete.push("files_read_again");
        }
        FiguresJson {
            runs: figures.runs,
            tokens,
            cost: figures.cost.if_complete(),
            tool_calls: figures.tool_calls,
            files_read_again: figures.files_read_again.known,
            files_edited_again: figures.files_edited_again,
            incomplete,
        }
    }
}
