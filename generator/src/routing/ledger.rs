//! What the ledger keeps of a goal: facts, roles, outcomes and times, and no prompt or file content.
//!
//! The ledger has one of these on each line. A goal gets a new line whenever a turn has moved it, and its
//! last line counts.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Destination, Facts};

pub const LEDGER_VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct GoalRecord {
    pub version: u32,
    /// The name of the host's driver.
    pub host: String,
    pub session: String,
    /// With `session`, this tells one goal from another.
    pub started: Timestamp,
    /// When it last moved.
    pub ended: Timestamp,
    /// The hash of the policy under which it began.
    pub policy: String,
    pub profile: Option<String>,
    pub facts: Facts,
    /// The route of the stage in which the change is made, if the facts decide that.
    pub route: Option<String>,
    pub steps: Vec<StepRecord>,
    /// Whether every step was taken by whoever was next, and no work was left without its review.
    pub followed: bool,
    pub end: GoalEnd,
    pub result: GoalResult,
}

/// What a goal's steps came to under the routing of the time, which may have been edited since.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct GoalResult {
    /// The route of whoever made the first attempt. Routes that share that role are joined with `/`.
    pub route: Option<String>,
    /// Who made each attempt at the work.
    pub workers: Vec<Destination>,
    pub reviews: u64,
    /// How often a recovery row sent the request back to be put right.
    pub revisions: u64,
    pub failures: Vec<Failure>,
    /// The agents whose work is known to have succeeded or failed.
    pub decided: Vec<Destination>,
    /// Who had the work in the end, if not the one who began it.
    pub escalated_to: Option<Destination>,
    /// The last outcome that was about the work, or `unreviewed`, or `done`.
    pub verdict: Option<String>,
    pub accepted: Option<bool>,
    /// Whether it was accepted, and no attempt or review failed.
    pub first_pass: Option<bool>,
}

/// An outcome that was no success.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Failure {
    /// The agent whose work it is about.
    pub worker: Destination,
    pub outcome: String,
    /// The index of the recovery row that handled it, if one did.
    pub row: Option<usize>,
    /// Who was next after it.
    pub next: Destination,
}

/// One child's task, or one report of the main agent.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct StepRecord {
    /// A role's id, or `main`.
    pub agent: Destination,
    /// The host's id for the child.
    pub child: Option<String>,
    pub started: Timestamp,
    pub ended: Option<Timestamp>,
    /// One of the policy's outcomes. It is `None` if the child has given none.
    pub outcome: Option<String>,
    pub in_turn: bool,
}

/// How far a recorded goal got.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum GoalEnd {
    /// It could still go on when this was written.
    Open,
    /// Every stage is finished.
    Done,
    /// The main agent has given it up.
    Dropped,
    /// Another goal began before it was done.
    Abandoned,
}
