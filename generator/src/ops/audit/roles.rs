//! Sums the runs up by role, model and effort.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::entry::Entry;
use super::figures::Figures;
use crate::policy::Policy;

/// This stands in place of a name that the logs do not give.
pub const UNKNOWN: &str = "unknown";

/// The runs of one role.
#[derive(Serialize, JsonSchema)]
pub struct RoleFigures {
    /// Whether it is the main agent or a role of the policy. It is null without a policy.
    pub in_policy: Option<bool>,
    /// Its figures on all models together.
    #[serde(flatten)]
    pub all: Tally,
    /// Its figures for each host, model and effort.
    pub models: Vec<ModelFigures>,
}

/// The runs of one role on one model at one effort.
#[derive(Serialize, JsonSchema)]
pub struct ModelFigures {
    /// The host's name in the policy, or its built-in name if the policy does not target it.
    pub host: String,
    /// The model's id, if the logs give it.
    pub model: Option<String>,
    /// The effort, if the logs give it.
    pub effort: Option<String>,
    /// The figures of those runs.
    #[serde(flatten)]
    pub tally: Tally,
}

/// The figures and the outcomes of some runs.
#[derive(Default, Serialize, JsonSchema)]
pub struct Tally {
    /// What they spent and did.
    #[serde(flatten)]
    pub figures: Figures,
    /// How many children ended with each outcome, or with `unknown`.
    pub outcomes: BTreeMap<String, u64>,
}

/// What the runs of one [`ModelFigures`] have in common. The report is sorted by these fields.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Group<'a> {
    rank: Rank,
    role: &'a str,
    host: &'a str,
    model: Option<&'a str>,
    effort: Option<&'a str>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Main,
    /// A role of the policy, by its position there.
    InPolicy(usize),
    Other,
}

/// The figures of the main agent, of the policy's roles in its order, and of the others by name.
pub fn roles(entries: &[Entry<'_>], policy: Option<&Policy>) -> IndexMap<String, RoleFigures> {
    let mut roles = IndexMap::new();
    for (group, tally) in tallies(entries, policy) {
        let role = roles.entry(group.role.to_owned()).or_insert(RoleFigures {
            in_policy: policy.map(|_| group.rank != Rank::Other),
            all: Tally::default(),
            models: Vec::new(),
        });
        role.all.add(&tally);
        role.models.push(ModelFigures {
            host: group.host.to_owned(),
            model: group.model.map(str::to_owned),
            effort: group.effort.map(str::to_owned),
            tally,
        });
    }
    roles
}

fn tallies<'a>(entries: &[Entry<'a>], policy: Option<&Policy>) -> BTreeMap<Group<'a>, Tally> {
    let mut tallies: BTreeMap<Group<'a>, Tally> = BTreeMap::new();
    for entry in entries {
        let rank = rank(entry, policy);
        for (index, usage) in entry.run.usage.iter().enumerate() {
            let group = Group {
                rank,
                role: entry.name,
                host: entry.host_name(),
                model: usage.model.as_deref(),
                effort: usage.effort.as_deref(),
            };
            let tally = tallies.entry(group).or_default();
            tally.figures += Figures::spent_on(entry, usage);
            // A run that changed models has tokens on each, but is counted once, under the first.
            if index == 0 && !entry.is_overhead() {
                tally.count_run(entry);
            } else {
                tally.figures.files_read_again.known.get_or_insert(0);
            }
        }
    }
    tallies
}

fn rank(entry: &Entry<'_>, policy: Option<&Policy>) -> Rank {
    if entry.is_main() {
        return Rank::Main;
    }
    match policy.and_then(|policy| policy.common.roles.get_index_of(entry.name)) {
        Some(position) => Rank::InPolicy(position),
        None => Rank::Other,
    }
}

impl Tally {
    fn count_run(&mut self, entry: &Entry<'_>) {
        self.figures += Figures::done_in([entry.run]);
        if !entry.is_main() {
            let outcome = entry.outcome.unwrap_or(UNKNOWN);
            *self.outcomes.entry(outcome.to_owned()).or_default() += 1;
        }
    }

    fn add(&mut self, other: &Tally) {
        self.figures += other.figures;
        for (outcome, count) in &other.outcomes {
            *self.outcomes.entry(outcome.clone()).or_default() += count;
        }
    }
}
