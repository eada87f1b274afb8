//! Routing as data: who does each stage of the work, and what follows each outcome.
//!
//! [`resolve`] makes a [`Table`] from what a policy writes, [`Table::among`] takes the disabled roles
//! out of it, and [`prove_whole`] and [`prove_team`] check it. [`Table::decide`] then says who does a
//! stage, and a [`GoalState`] says who is next after each event. A [`Follower`] feeds that from a live session.

mod charter;
pub mod compare;
mod decide;
mod destination;
mod disabled;
mod facts;
mod goal;
mod handover;
mod history;
mod invariants;
pub mod ledger;
mod loops;
mod names;
mod outcomes;
mod progress;
mod prove;
mod rehearsal;
mod resolve;
mod session;
mod solve;
mod status;
mod stored;
pub mod syntax;
#[cfg(test)]
mod tests;
mod weakening;

use std::sync::OnceLock;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

pub use self::charter::Charter;
pub use self::decide::Undecided;
pub use self::destination::{Destination, MAIN, RESERVED};
pub use self::facts::{Fact, Facts};
pub use self::goal::{Event, GoalState, Misfit, Next, Reason, Start};
pub use self::history::HistoryEntry;
use self::outcomes::RecoveryIndex;
pub use self::progress::{Job, Progress};
pub use self::prove::{prove_team, prove_whole};
pub use self::rehearsal::{Rehearsal, RehearsedStep};
pub use self::resolve::resolve;
pub use self::session::{
    Baseline, Brief, ChildLog, Contract, Follower, Moment, Origin, Reply, Session, Standing, Terms, World,
    no_goal, words,
};
pub use self::status::status;
pub use self::weakening::Weakening;

/// What the main agent reports as a success where the routing names none.
const FALLBACK_SUCCESS: &str = "DONE";

/// A policy's `routing`, with every name checked.
///
/// It is serialized with all that a [`GoalState`] needs. The examples and invariants are left out,
/// since they have been proved by then.
#[derive(Clone, Debug, Default)]
pub struct Table {
    pub facts: Vec<Fact>,
    pub stages: Vec<Stage>,
    /// The outcomes that need no recovery.
    pub success: Vec<String>,
    pub recovery: Vec<Recovery>,
    /// What the routing needs to know of each role, by the role's id.
    pub parts: IndexMap<String, Part>,
    pub examples: Vec<Example>,
    pub invariants: Vec<Invariant>,
    /// This is built on first use, so `recovery` must not change after that.
    recovery_index: OnceLock<RecoveryIndex>,
    /// This too is worked out on first use.
    hash: OnceLock<String>,
}

/// The part that one role plays.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Part {
    /// The outcomes that it can report.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub returns: Vec<String>,
    /// The stage that those outcomes are about, if they are not about its own work.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judges: Option<String>,
    pub writes: Writes,
    /// It is started only when asked for, so it needs no row.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub on_demand: bool,
}

/// Whether a role changes files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Writes {
    /// Its access is `read-only` or `run`.
    No,
    /// It has the access of its parent.
    #[default]
    Maybe,
    /// Its access is `edit` or `write`.
    Yes,
}

/// One step of the work. The first row that matches the facts decides it.
#[derive(Clone, Debug)]
pub struct Stage {
    pub name: String,
    pub rows: Vec<Row>,
}

/// One way of doing a stage.
#[derive(Clone, Debug)]
pub struct Row {
    /// Its index as written, which stays the same when the rows of disabled roles fall away. It only
    /// serves to point into the policy, and is not stored.
    pub index: usize,
    pub route: String,
    pub role: Destination,
    /// One of these must hold. A row that always matches has one empty case.
    pub when: Vec<Case>,
    pub why: Option<String>,
}

/// Terms that must all hold. Each is on a different fact.
pub type Case = Vec<Term>;

/// The condition that a fact has one of some values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    /// An index into the routing's facts.
    pub fact: usize,
    /// A bit for each value that matches.
    pub values: u64,
}

/// A row that says where work goes after an outcome that is no success.
#[derive(Clone, Debug)]
pub struct Recovery {
    /// Its index as written. Where a disabled role splits a row in two, both have the same index and
    /// count their uses together.
    pub index: usize,
    /// Who did the work: roles or the main agent. `None` stands for anyone.
    pub from: Option<Vec<Destination>>,
    pub outcomes: Vec<String>,
    pub to: Destination,
    /// How often one goal may use the row.
    pub max: Option<u32>,
    /// The share of goals, from 0 to 1, past which an audit flags the row.
    pub alert: Option<f64>,
    pub why: Option<String>,
}

/// A case that the policy's author says must hold.
#[derive(Clone, Debug)]
pub struct Example {
    /// Its index as written.
    pub index: usize,
    pub name: String,
    pub facts: Facts,
    pub expect: Vec<Expectation>,
    pub after: Vec<HistoryEntry>,
    /// Who must be next after that history.
    pub next: Option<Destination>,
}

/// What an example expects of one stage.
#[derive(Clone, Debug)]
pub struct Expectation {
    pub stage: String,
    /// The deciding row must have this as its route or as its role.
    pub route_or_role: String,
}

/// What must hold for all the facts that match a condition.
#[derive(Clone, Debug)]
pub struct Invariant {
    pub name: String,
    /// One of these must hold for the invariant to apply.
    pub when: Vec<Case>,
    /// Each of these stages must go to one of its routes or roles.
    pub expect: Vec<Assignees>,
    /// Each of these stages must go to none of its routes or roles.
    pub never: Vec<Assignees>,
}

/// The routes or roles that an invariant names for one stage.
#[derive(Clone, Debug)]
pub struct Assignees {
    pub stage: String,
    pub routes_or_roles: Vec<String>,
}

/// How someone's work ended. It is written `ROLE:OUTCOME`.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct WorkOutcome {
    /// Who did the work, or else the judge who gave the outcome.
    pub agent: Destination,
    pub outcome: String,
}

impl Table {
    pub fn is_empty(&self) -> bool {
        self.stages.is_empty() && self.recovery.is_empty() && self.success.is_empty()
    }

    pub fn is_success(&self, outcome: &str) -> bool {
        outcome == self.success_word() || self.success.iter().any(|success| success == outcome)
    }

    /// The outcome by which the main agent says that its own step went well.
    pub fn success_word(&self) -> &str {
        self.success.first().map_or(FALLBACK_SUCCESS, String::as_str)
    }

    /// Whether a role writes, or has its parent's access and so may.
    pub fn may_write(&self, role: &str) -> bool {
        self.parts.get(role).is_some_and(|part| part.writes != Writes::No)
    }

    /// The name of the stage that `judge` judges, if it is a role that judges one.
    pub fn stage_judged_by(&self, judge: &Destination) -> Option<&str> {
        self.part(judge)?.judges.as_deref()
    }

    /// Whether its roles are these, apart from whether they write. The rows are then the same too.
    pub fn has_parts_like(&self, parts: &IndexMap<String, Part>) -> bool {
        let is_alike = |(id, part): (&String, &Part)| match parts.get(id) {
            Some(other) => part.returns == other.returns && part.judges == other.judges,
            None => false,
        };
        self.parts.len() == parts.len() && self.parts.iter().all(is_alike)
    }

    fn part(&self, destination: &Destination) -> Option<&Part> {
        self.parts.get(destination.role()?)
    }
}

impl Stage {
    /// Whether some row gives the stage to `destination`.
    pub fn has(&self, destination: &Destination) -> bool {
        self.rows.iter().any(|row| row.role == *destination)
    }
}

impl Row {
    /// Whether `name` is its route or its role.
    pub fn is_named(&self, name: &str) -> bool {
        self.route == name || self.role.as_str() == name
    }
}

impl Recovery {
    /// Whether the row is for work that `worker` did.
    pub fn is_from(&self, worker: &Destination) -> bool {
        match &self.from {
            Some(workers) => workers.contains(worker),
            None => true,
        }
    }

    pub fn handles(&self, outcome: &str) -> bool {
        self.outcomes.iter().any(|handled| handled == outcome)
    }

    fn matches(&self, worker: &Destination, outcome: &str) -> bool {
        self.handles(outcome) && self.is_from(worker)
    }
}

/// Writes a row's `alert` as a policy does: 0.15 as `15%`. It keeps two decimal places at most, which
/// hides the error of floating point.
pub fn percentage(share: f64) -> String {
    let percent = (share * 1e4).round() / 100.0;
    format!("{percent}%")
}
