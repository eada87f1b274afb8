//! Routing as data: who does each stage of the work, and what follows each outcome.

mod answer;
mod journey;
mod loops;
mod project;
mod prove;
mod resolve;
mod solve;
mod status;
pub mod syntax;

use std::collections::{BTreeSet, HashMap};
use std::sync::OnceLock;

use indexmap::IndexMap;

pub use self::answer::{Facts, Undecided};
pub use self::journey::{Journey, Next};
pub use self::prove::{prove_team, prove_whole};
pub use self::resolve::resolve;
pub use self::status::status;

/// The main agent does the work itself.
pub const MAIN: &str = "main";
/// The stage is left out.
pub const SKIP: &str = "skip";
/// The work stops for a person.
pub const HUMAN: &str = "human";
/// Nothing is left to do.
pub const DONE: &str = "done";

/// Words that stand in place of a role, and so cannot name one.
pub const RESERVED: [&str; 4] = [MAIN, SKIP, HUMAN, DONE];

#[derive(Clone, Debug, Default)]
pub struct Routing {
    pub facts: Vec<Fact>,
    pub stages: Vec<Stage>,
    pub success: Vec<String>,
    pub recovery: Vec<Recovery>,
    pub examples: Vec<Example>,
    /// What the routing needs to know of each role.
    pub parts: IndexMap<String, Part>,
    /// The positions in `recovery` by `from`, so that long ladders are proved in linear time.
    by_worker: OnceLock<HashMap<Option<String>, Vec<usize>>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Part {
    pub returns: Vec<String>,
    pub judges: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Fact {
    pub name: String,
    pub values: Vec<String>,
    pub ask: String,
    /// An index into `values`.
    pub default: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct Stage {
    pub name: String,
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug)]
pub struct Row {
    /// Its index as written, which stays when other rows fall away.
    pub index: usize,
    pub route: String,
    pub role: String,
    /// One of these must hold. A row that always matches has one empty case.
    pub when: Vec<Case>,
    pub why: Option<String>,
}

/// Terms that must all hold, on distinct facts.
pub type Case = Vec<Term>;

#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub fact: usize,
    /// A bit for each value that matches.
    pub values: u64,
}

#[derive(Clone, Debug)]
pub struct Recovery {
    /// Its index as written. Rows that a disabled role split in two share it, and share `max`.
    pub index: usize,
    /// `None` is anyone.
    pub from: Option<Vec<String>>,
    pub outcomes: Vec<String>,
    pub to: String,
    pub max: Option<u32>,
    /// A share from 0 to 1.
    pub alert: Option<f64>,
    pub why: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Example {
    pub index: usize,
    pub name: String,
    pub facts: Facts,
    /// Stage to a role or route.
    pub expect: Vec<(String, String)>,
    pub after: Vec<(String, String)>,
    pub next: Option<String>,
}

impl Fact {
    /// A bit for each of its values.
    fn all(&self) -> u64 {
        u64::MAX >> (u64::BITS as usize - self.values.len())
    }

    pub fn is_flag(&self) -> bool {
        self.values == ["false", "true"]
    }

    /// The values whose bits are set.
    pub fn named(&self, bits: u64) -> impl Iterator<Item = &str> {
        self.values
            .iter()
            .enumerate()
            .filter(move |(at, _)| bits >> at & 1 == 1)
            .map(|(_, value)| value.as_str())
    }
}

impl Stage {
    pub fn has(&self, role: &str) -> bool {
        self.rows.iter().any(|row| row.role == role)
    }
}

impl Recovery {
    pub fn matches(&self, worker: &str, outcome: &str) -> bool {
        self.outcomes.iter().any(|own| own == outcome)
            && self.from.as_ref().is_none_or(|from| from.iter().any(|own| own == worker))
    }
}

impl Routing {
    pub fn is_empty(&self) -> bool {
        self.stages.is_empty() && self.recovery.is_empty() && self.success.is_empty()
    }

    pub fn is_success(&self, outcome: &str) -> bool {
        self.success.iter().any(|success| success == outcome)
    }

    /// The recovery rows that match an outcome of `worker`'s work, in order.
    fn rows_for(&self, worker: &str, outcome: &str) -> impl Iterator<Item = &Recovery> + use<'_> {
        let by_worker = self.by_worker.get_or_init(|| {
            let mut index = HashMap::<_, Vec<_>>::new();
            for (position, row) in self.recovery.iter().enumerate() {
                let workers =
                    row.from.iter().flatten().cloned().map(Some).chain(row.from.is_none().then_some(None));
                workers.for_each(|worker| index.entry(worker).or_default().push(position));
            }
            index
        });
        let named =
            [None, Some(worker.to_owned())].into_iter().filter_map(|key| by_worker.get(&key)).flatten();
        let matching =
            named.filter(|&&position| self.recovery[position].outcomes.iter().any(|own| own == outcome));
        matching.collect::<BTreeSet<_>>().into_iter().map(|&position| &self.recovery[position])
    }

    /// Whether `row` ever gets to handle this outcome of a staged role's work.
    pub fn can_take(&self, row: &Recovery, worker: &str, outcome: &str) -> bool {
        let judged =
            self.stages.iter().filter(|stage| stage.has(worker)).flat_map(|stage| self.verdicts(&stage.name));
        let earlier = || self.rows_for(worker, outcome).take_while(|other| other.index < row.index);
        row.matches(worker, outcome)
            && self.own_outcomes(worker).chain(judged).any(|possible| possible == outcome)
            && earlier().all(|other| other.max.is_some())
    }

    /// The outcomes that the judges of a stage may give.
    fn verdicts<'a>(&'a self, stage: &'a str) -> impl Iterator<Item = &'a str> {
        let judges = self.parts.values().filter(move |part| part.judges.as_deref() == Some(stage));
        judges.flat_map(|part| &part.returns).map(String::as_str)
    }

    /// The outcomes that a role gives about its own work.
    fn own_outcomes(&self, role: &str) -> impl Iterator<Item = &str> {
        let part = self.parts.get(role).filter(|part| part.judges.is_none());
        part.into_iter().flat_map(|part| &part.returns).map(String::as_str)
    }
}
