//! The chart of what an accepted change costs under each policy or profile.

use serde::Serialize;

use super::rounded;
use crate::cli::audit::words;
use crate::ops::audit::{Comparison, Measure};

#[derive(Serialize)]
pub struct Intervals {
    title: String,
    rows: Vec<IntervalRow>,
}

/// A point on a scale that begins at zero, with a line from `low` to `high`.
#[derive(Serialize)]
struct IntervalRow {
    label: String,
    text: String,
    value: f64,
    low: f64,
    high: f64,
}

/// There is no chart if no group has an accepted goal.
pub fn intervals(comparison: &Comparison) -> Option<Intervals> {
    let mut measured = comparison.groups.iter().filter(|group| group.tokens_per_accepted.is_some());
    let is_priced = measured.all(|group| group.cost_per_accepted.is_some());
    let measure = if is_priced { Measure::Cost } else { Measure::Tokens };
    let mut estimates = Vec::new();
    for group in &comparison.groups {
        if let Some(estimate) = if is_priced { group.cost_per_accepted } else { group.tokens_per_accepted } {
            estimates.push((group, estimate));
        }
    }
    let ends = estimates.iter().map(|(_, estimate)| estimate.high.unwrap_or(estimate.value));
    let full_width = ends.reduce(f64::max)?;

    let position = |figure: f64| rounded(100.0 * figure / full_width);
    let mut rows = Vec::new();
    for (group, estimate) in estimates {
        rows.push(IntervalRow {
            label: format!("{} {}", group.host, words::group_name(group, comparison.by)),
            text: words::estimate(estimate, measure),
            value: position(estimate.value),
            low: position(estimate.low.unwrap_or(estimate.value)),
            high: position(estimate.high.unwrap_or(estimate.value)),
        });
    }
    let noun = if is_priced { "Cost" } else { "Tokens" };
    let title = format!("{noun} for each accepted change, by {}", words::grouping(comparison.by));
    Some(Intervals { title, rows })
}
