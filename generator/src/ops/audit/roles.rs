//! The figures for each role, model and effort.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::Serialize;

use super::entry::Entry;
use super::figures::Figures;
use crate::policy::Policy;
use crate::routing::MAIN;

/// In place of a name that the logs do not give.
pub const UNKNOWN: &str = "unknown";

#[derive(Serialize)]
pub struct RoleFigures {
    /// `None` without a policy.
    pub in_policy: Option<bool>,
    #[serde(flatten)]
    pub all: Tally,
    pub models: Vec<ModelFigures>,
}

#[derive(Serialize)]
pub struct ModelFigures {
    pub host: &'static str,
    pub model: Option<String>,
    pub effort: Option<String>,
    #[serde(flatten)]
    pub tally: Tally,
}

#[derive(Default, Serialize)]
pub struct Tally {
    #[serde(flatten)]
    pub figures: Figures,
    pub outcomes: BTreeMap<String, u64>,
}

/// The main agent, the policy's roles in its order, then the others by name.
pub fn roles(entries: &[Entry], policy: Option<&Policy>) -> IndexMap<String, RoleFigures> {
    let mut tallies: BTreeMap<_, Tally> = BTreeMap::new();
    for entry in entries {
        for (index, usage) in entry.run.usage.iter().enumerate() {
            let tally =
                tallies.entry((entry.name, entry.thread.host, &usage.model, &usage.effort)).or_default();
            tally.figures += &Figures::spent(entry, usage);
            // A run that changed models is counted once, under the first.
            if index == 0 {
                tally.figures += &Figures::done(std::iter::once(entry.run));
                if !entry.is_main() {
                    *tally.outcomes.entry(entry.outcome.unwrap_or(UNKNOWN).to_owned()).or_default() += 1;
                }
            }
        }
    }
    let rank = |name: &str| match name {
        MAIN => Some(0),
        _ => Some(policy?.common.roles.get_index_of(name)? + 1),
    };
    let mut roles = IndexMap::new();
    for ((name, host, model, effort), tally) in tallies {
        let in_policy = policy.map(|_| rank(name).is_some());
        let role = roles.entry(name.to_owned()).or_insert(RoleFigures {
            in_policy,
            all: Tally::default(),
            models: Vec::new(),
        });
        role.all.figures += &tally.figures;
        for (outcome, count) in &tally.outcomes {
            *role.all.outcomes.entry(outcome.clone()).or_default() += count;
        }
        role.models.push(ModelFigures { host, model: model.clone(), effort: effort.clone(), tally });
    }
    roles.sort_by_cached_key(|name, _| rank(name).unwrap_or(usize::MAX));
    roles
}
