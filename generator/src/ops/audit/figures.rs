//! Sums that keep what is unknown apart from zero.

use std::ops::AddAssign;

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::entry::Entry;
use crate::host::logs::{Run, Tokens, Usage};

/// A sum of parts, of which the logs may not show every one.
#[derive(Clone, Copy, Default)]
pub struct Sum<T> {
    /// `None` if no part is known.
    pub known: Option<T>,
    /// Some part is not, so the true sum may be higher.
    pub gaps: bool,
}

#[derive(Clone, Default)]
pub struct Figures {
    pub runs: u64,
    pub tokens: Sum<Tokens>,
    pub cost: Sum<f64>,
    pub tool_calls: u64,
    pub files_read_again: Sum<u64>,
    pub files_edited_again: u64,
}

impl<T: Copy + Default + AddAssign> Sum<T> {
    pub fn of(part: Option<T>) -> Sum<T> {
        Sum { known: part, gaps: part.is_none() }
    }

    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Sum<U> {
        Sum { known: self.known.map(change), gaps: self.gaps }
    }

    fn add(&mut self, other: Sum<T>) {
        self.gaps |= other.gaps;
        if let Some(part) = other.known {
            *self.known.get_or_insert_default() += part;
        }
    }
}

impl Sum<f64> {
    /// Money is all or nothing: a price that is missing is most likely the dearest model's.
    pub fn whole(self) -> Option<f64> {
        self.known.filter(|_| !self.gaps).map(|cost| (cost * 1e8).round() / 1e8)
    }
}

impl Figures {
    /// What a run spent on one model.
    pub fn spent(entry: &Entry, usage: &Usage) -> Figures {
        Figures { tokens: Sum::of(usage.tokens), cost: Sum::of(entry.cost(usage)), ..Figures::default() }
    }

    /// What some runs did, with a file counted again wherever among them it came first.
    pub fn done<'a>(runs: impl Iterator<Item = &'a Run> + Clone) -> Figures {
        let reads = runs.clone().map(|run| run.reads.as_ref());
        Figures {
            runs: runs.clone().count() as u64,
            tool_calls: runs.clone().map(|run| run.calls).sum(),
            files_read_again: Sum {
                known: reads
                    .clone()
                    .any(|reads| reads.is_some())
                    .then(|| repeats(reads.clone().flatten().flatten())),
                gaps: reads.clone().any(|reads| reads.is_none()),
            },
            files_edited_again: repeats(runs.flat_map(|run| &run.edits)),
            ..Figures::default()
        }
    }
}

fn repeats<'a>(paths: impl Iterator<Item = &'a u64>) -> u64 {
    let mut paths: Vec<_> = paths.collect();
    paths.sort_unstable();
    paths.windows(2).filter(|pair| pair[0] == pair[1]).count() as u64
}

impl AddAssign<&Figures> for Figures {
    fn add_assign(&mut self, other: &Figures) {
        self.runs += other.runs;
        self.tokens.add(other.tokens);
        self.cost.add(other.cost);
        self.tool_calls += other.tool_calls;
        self.files_read_again.add(other.files_read_again);
        self.files_edited_again += other.files_edited_again;
    }
}

impl<'a> std::iter::Sum<&'a Figures> for Figures {
    fn sum<I: Iterator<Item = &'a Figures>>(parts: I) -> Figures {
        let mut sum = Figures::default();
        parts.for_each(|part| sum += part);
        sum
    }
}

impl Serialize for Figures {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Default, Serialize)]
        struct Counts {
            input: Option<u64>,
            cache_write: Option<u64>,
            cached: Option<u64>,
            output: Option<u64>,
            total: Option<u64>,
        }
        let tokens = self.tokens.known.map(|tokens| Counts {
            input: Some(tokens.input),
            cache_write: Some(tokens.cache_write),
            cached: Some(tokens.cached),
            output: Some(tokens.output),
            total: Some(tokens.total()),
        });
        let gaps = [("tokens", self.tokens.gaps), ("files_read_again", self.files_read_again.gaps)];
        let incomplete: Vec<_> = gaps.iter().filter(|(_, gaps)| *gaps).map(|(name, _)| name).collect();
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("runs", &self.runs)?;
        map.serialize_entry("tokens", &tokens.unwrap_or_default())?;
        map.serialize_entry("cost", &self.cost.whole())?;
        map.serialize_entry("tool_calls", &self.tool_calls)?;
        map.serialize_entry("files_read_again", &self.files_read_again.known)?;
        map.serialize_entry("files_edited_again", &self.files_edited_again)?;
        map.serialize_entry("incomplete", &incomplete)?;
        map.end()
    }
}
