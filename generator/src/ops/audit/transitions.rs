//! Counts how often one failure was later followed by another in the same goal.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::goals::Goal;
use super::share::Share;

/// One failure that was later followed by another.
#[derive(Serialize, JsonSchema)]
pub struct Transition {
    /// The earlier failure.
    pub from: String,
    /// The later failure.
    pub to: String,
    /// The goals that had both in this order, out of those that had the earlier one.
    #[serde(flatten)]
    pub share: Share,
}

pub fn transitions(goals: &[Goal]) -> Vec<Transition> {
    let mut goals_with_failure: BTreeMap<&String, usize> = BTreeMap::new();
    let mut goals_with_pair: BTreeMap<(&String, &String), usize> = BTreeMap::new();
    for goal in goals {
        // A goal counts once for each failure and each pair, however often it had them.
        let mut failures = BTreeSet::new();
        let mut pairs = BTreeSet::new();
        for failure in &goal.failures {
            for &earlier in &failures {
                if earlier != failure {
                    pairs.insert((earlier, failure));
                }
            }
            failures.insert(failure);
        }
        for failure in failures {
            *goals_with_failure.entry(failure).or_default() += 1;
        }
        for pair in pairs {
            *goals_with_pair.entry(pair).or_default() += 1;
        }
    }

    let mut transitions = Vec::new();
    for ((from, to), count) in goals_with_pair {
        let share = Share::new(count, goals_with_failure[from]);
        transitions.push(Transition { from: from.clone(), to: to.clone(), share });
    }
    transitions
}
