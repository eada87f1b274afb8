//! Measures how often each recovery row applied, and whether that is past its alert.

use std::collections::BTreeMap;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::goals::Goal;
use super::share::Share;
use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::{Place, Position};
use crate::base::text;
use crate::policy::Policy;
use crate::routing::{Destination, Recovery};

/// With fewer goals than this, no rate raises an alert.
const MIN_SAMPLE: usize = 5;

/// The quantile of the normal distribution for 95% confidence on one side.
const Z_95: f64 = 1.645;

/// A rate that equals its alert may come out higher by this much in floating point.
const ROUNDING_ERROR: f64 = 1e-9;

/// How often a recovery row applied.
#[derive(Serialize, JsonSchema)]
pub struct RecoveryRate {
    /// Whose work the row is for: roles or `main`. It is null for anyone.
    pub from: Option<Vec<Destination>>,
    /// The outcomes that the row handles.
    pub outcomes: Vec<String>,
    /// Where the row leads: a role, `main` or `human`.
    pub to: Destination,
    /// The goals that it applied to, out of those in which such work succeeded or failed.
    #[serde(flatten)]
    pub share: Share,
    /// The row's alert, from 0 to 1, if it has one.
    pub alert: Option<f64>,
    /// How the rate stands against the alert, if the row has one.
    pub state: Option<AlertState>,
    /// Where the row is written.
    pub at: Position,
    #[serde(skip)]
    place: Place,
}

/// How a rate stands against its alert.
#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AlertState {
    /// It is no higher than the alert.
    Within,
    /// It is past the alert by more than chance explains.
    Over,
    /// The sample is empty, or so small that the excess may be chance.
    TooFew,
}

/// A recovery row, with the names of the hosts that have it.
struct SharedRow<'a> {
    row: &'a Recovery,
    hosts: Vec<&'a str>,
}

/// A rate for each row as the hosts have it once their disabled roles are gone. A row that leads to
/// different places on different hosts has a rate for each place.
pub fn rates(goals: &[Goal], policy: &Policy) -> Vec<RecoveryRate> {
    let mut rows = BTreeMap::new();
    for host in policy.hosts.values() {
        for row in &host.team.routing.recovery {
            let shared = rows.entry((row.index, &row.to)).or_insert(SharedRow { row, hosts: Vec::new() });
            shared.hosts.push(&host.name);
        }
    }
    // To find a row's line takes a parse of the policy, which is most of the time for small logs.
    rows.into_par_iter().map(|(_, shared)| rate(&shared, goals, policy)).collect()
}

fn rate(shared: &SharedRow<'_>, goals: &[Goal], policy: &Policy) -> RecoveryRate {
    let row = shared.row;
    let sample = goals.iter().filter(|goal| shared.could_apply_to(goal));
    let share = Share::of(sample.map(|goal| goal.took(row)));

    let key = if row.alert.is_some() { "alert" } else { "outcome" };
    let place = policy.layers.place(&["routing", "recovery", &row.index.to_string(), key]);
    RecoveryRate {
        from: row.from.clone(),
        outcomes: row.outcomes.clone(),
        to: row.to.clone(),
        share,
        alert: row.alert,
        state: row.alert.map(|alert| alert_state(share, alert)),
        at: place.position(),
        place,
    }
}

impl SharedRow<'_> {
    fn could_apply_to(&self, goal: &Goal) -> bool {
        self.hosts.contains(&goal.host.as_str())
            && goal.result.decided.iter().any(|worker| self.row.is_from(worker))
    }
}

/// This is the one-sided score test, which asks whether Wilson's interval lies above the alert.
fn alert_state(share: Share, alert: f64) -> AlertState {
    let Some(rate) = share.rate else {
        return AlertState::TooFew;
    };
    let excess = rate - alert;
    if excess <= ROUNDING_ERROR {
        return AlertState::Within;
    }
    let standard_error = (alert * (1.0 - alert) / share.sample as f64).sqrt();
    if share.sample >= MIN_SAMPLE && excess > Z_95 * standard_error {
        AlertState::Over
    } else {
        AlertState::TooFew
    }
}

impl RecoveryRate {
    /// The warning for a rate that is past its alert. It points at the alert in the policy.
    pub(super) fn alert_warning(&self) -> Diagnostic {
        let Share { count, sample, .. } = self.share;
        let message = format!(
            "{count} of {sample} goals went on to `{}` by this row, which is past its alert",
            self.to
        );
        let help = match &self.from {
            Some(workers) => format!("reconsider which work is routed to {}", text::names(workers)),
            None => "reconsider what leads to these outcomes".to_owned(),
        };
        Diagnostic::warning(Code::RateAlert, message).help(help).at(self.place.clone())
    }
}
