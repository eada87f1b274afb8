//! Goals summed up: by route, by recovery row, and by the failures that followed each other.

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};
use rayon::prelude::*;
use serde::Serialize;

use super::figures::Figures;
use super::goals::Goal;
use super::workflow::Workflow;
use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::{Place, Position};
use crate::policy::Policy;
use crate::routing::Recovery;

/// Below this many goals, no rate raises an alert.
const MIN_SAMPLE: usize = 5;

/// The normal quantile for 95% confidence on one side.
const Z: f64 = 1.645;

/// Some goals out of a sample.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Share {
    pub count: usize,
    pub sample: usize,
    pub rate: Option<f64>,
}

#[derive(Serialize)]
pub struct Route {
    pub goals: usize,
    pub accepted: usize,
    /// Of the goals where it is known.
    pub first_pass: Share,
    pub implementation_attempts: u64,
    pub review_attempts: u64,
    pub contract_revisions: u64,
    pub escalated_to: BTreeMap<String, u64>,
    pub verdicts: BTreeMap<String, u64>,
    /// All that the route's goals used, failed ones too, over those that were accepted.
    pub tokens_per_accepted: Option<u64>,
    pub cost_per_accepted: Option<f64>,
    #[serde(flatten)]
    pub figures: Figures,
}

/// How often a recovery row was taken.
#[derive(Serialize)]
pub struct Rate {
    /// `None` is anyone.
    pub from: Option<Vec<String>>,
    pub outcomes: Vec<String>,
    pub to: String,
    #[serde(flatten)]
    pub share: Share,
    pub alert: Option<f64>,
    pub state: Option<Alert>,
    pub at: Position,
    #[serde(skip)]
    place: Place,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Alert {
    Within,
    Over,
    /// The sample is empty, or so small that the excess may be chance.
    TooFew,
}

/// Of the goals that failed with `from`, those that later failed with `to`.
#[derive(Serialize)]
pub struct Transition {
    pub from: String,
    pub to: String,
    #[serde(flatten)]
    pub share: Share,
}

impl Share {
    pub fn of(answers: impl IntoIterator<Item = bool>) -> Share {
        let (count, sample) =
            answers.into_iter().fold((0, 0), |(count, sample), yes| (count + usize::from(yes), sample + 1));
        Share::new(count, sample)
    }

    fn new(count: usize, sample: usize) -> Share {
        Share { count, sample, rate: (sample > 0).then(|| count as f64 / sample as f64) }
    }

    /// The score test, which is to ask whether Wilson's interval lies above the limit.
    fn against(self, limit: f64) -> Alert {
        let Some(rate) = self.rate else { return Alert::TooFew };
        let chance = Z * (limit * (1.0 - limit) / self.sample as f64).sqrt();
        match rate - limit {
            ..=1e-9 => Alert::Within,
            excess if excess > chance && self.sample >= MIN_SAMPLE => Alert::Over,
            _ => Alert::TooFew,
        }
    }
}

/// The routes that were taken, in the policy's order.
pub fn routes(goals: &[Goal], policy: &Policy) -> IndexMap<String, Route> {
    let mut groups: IndexMap<String, Vec<&Goal>> = IndexMap::new();
    if let Some(workflow) = Workflow::new(&policy.common) {
        groups.extend(workflow.stage().rows.iter().map(|row| (workflow.route(&row.role), Vec::new())));
    }
    for goal in goals {
        groups.entry(goal.route.clone()).or_default().push(goal);
    }
    groups
        .into_iter()
        .filter(|(_, goals)| !goals.is_empty())
        .map(|(name, goals)| (name, route(&goals)))
        .collect()
}

fn route(goals: &[&Goal]) -> Route {
    let figures: Figures = goals.iter().map(|goal| &goal.figures).sum();
    let accepted = goals.iter().filter(|goal| goal.accepted == Some(true)).count();
    let any = |_: &_| accepted > 0;
    Route {
        goals: goals.len(),
        accepted,
        first_pass: Share::of(goals.iter().filter_map(|goal| goal.first_pass)),
        implementation_attempts: goals.iter().map(|goal| goal.implementation_attempts).sum(),
        review_attempts: goals.iter().map(|goal| goal.review_attempts).sum(),
        contract_revisions: goals.iter().map(|goal| goal.contract_revisions).sum(),
        escalated_to: counts(goals.iter().filter_map(|goal| goal.escalated_to.as_ref())),
        verdicts: counts(goals.iter().map(|goal| &goal.verdict)),
        tokens_per_accepted: figures
            .tokens
            .known
            .and_then(|tokens| tokens.total().checked_div(accepted as u64)),
        cost_per_accepted: figures.cost.map(|cost| cost / accepted as f64).whole().filter(any),
        figures,
    }
}

fn counts<'a>(names: impl Iterator<Item = &'a String>) -> BTreeMap<String, u64> {
    let mut counts = BTreeMap::new();
    names.for_each(|name| *counts.entry(name.clone()).or_default() += 1);
    counts
}

/// A rate for each row, as the hosts have it once their disabled roles are gone.
pub fn recovery(goals: &[Goal], policy: &Policy) -> Vec<Rate> {
    let mut rows: BTreeMap<_, (&Recovery, Vec<&str>)> = BTreeMap::new();
    for host in policy.hosts.values() {
        for row in &host.team.routing.recovery {
            rows.entry((row.index, &row.to)).or_insert((row, Vec::new())).1.push(&host.name);
        }
    }
    let rate = |(row, hosts): (&Recovery, Vec<&str>)| {
        let could = |goal: &&Goal| {
            hosts.contains(&goal.host)
                && goal.decided.iter().any(|role| row.from.as_ref().is_none_or(|from| from.contains(role)))
        };
        let did = |goal: &Goal| goal.rows.iter().any(|(index, to)| *index == row.index && *to == row.to);
        let share = Share::of(goals.iter().filter(could).map(did));
        let index = row.index.to_string();
        let key = if row.alert.is_some() { "alert" } else { "outcome" };
        let place = policy.layers.place(&["routing", "recovery", &index, key]);
        Rate {
            from: row.from.clone(),
            outcomes: row.outcomes.clone(),
            to: row.to.clone(),
            share,
            alert: row.alert,
            state: row.alert.map(|limit| share.against(limit)),
            at: place.position(),
            place,
        }
    };
    // Finding a line costs a parse of the policy, which is most of the time for small logs.
    rows.into_par_iter().map(|(_, row)| rate(row)).collect()
}

impl Rate {
    pub fn warning(&self) -> Option<Diagnostic> {
        let Share { count, sample, .. } = self.share;
        let message = format!(
            "{count} of {sample} goals went on to `{}` by this row, which is past its alert",
            self.to
        );
        let help = match &self.from {
            Some(from) => format!("reconsider which work is routed to {}", crate::base::text::names(from)),
            None => "reconsider what leads to these outcomes".to_owned(),
        };
        (self.state == Some(Alert::Over))
            .then(|| Diagnostic::warning(Code::RateAlert, message).at(self.place.clone()).help(help))
    }
}

pub fn transitions(goals: &[Goal]) -> Vec<Transition> {
    let mut pairs: BTreeMap<_, usize> = BTreeMap::new();
    let mut samples: BTreeMap<_, usize> = BTreeMap::new();
    for goal in goals {
        for from in IndexSet::<&String>::from_iter(&goal.failures) {
            *samples.entry(from).or_default() += 1;
            let later = goal
                .failures
                .iter()
                .skip_while(|failure| *failure != from)
                .filter(|failure| *failure != from);
            for to in IndexSet::<&String>::from_iter(later) {
                *pairs.entry((from, to)).or_default() += 1;
            }
        }
    }
    let transition = |((from, to), count): ((&String, &String), usize)| Transition {
        from: from.clone(),
        to: to.clone(),
        share: Share::new(count, samples[from]),
    };
    pairs.into_iter().map(transition).collect()
}
