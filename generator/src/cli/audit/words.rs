//! How an audit's figures are written for people, in the terminal and on the page alike.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Display;

use crate::base::text;
use crate::ops::audit::{Change, Estimate, Finding, Group, Grouping, Measure, Report, Share, Sum, UNKNOWN};

/// This stands where there is nothing to say, which is not the same as something that is not known.
pub const NONE: &str = "-";

/// Writes a number as `1,234,567`.
pub fn number(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// Writes a sum that lacks some parts as `120+`.
pub fn sum(sum: Sum<u64>) -> String {
    match sum.known {
        Some(known) if sum.has_gaps => format!("{}+", number(known)),
        Some(known) => number(known),
        None => UNKNOWN.to_owned(),
    }
}

pub fn money(cost: Option<f64>) -> String {
    match cost {
        // Two decimal places would show a small cost as nothing.
        Some(cost) if cost < 0.1 => format!("{cost:.4}"),
        Some(cost) => format!("{cost:.2}"),
        None => UNKNOWN.to_owned(),
    }
}

/// Writes a share as `25% (1/4)`.
pub fn share(share: Share) -> String {
    match share.rate {
        Some(rate) => format!("{:.0}% ({}/{})", rate * 100.0, share.count, share.sample),
        None => UNKNOWN.to_owned(),
    }
}

/// Writes an estimate as `1,200 (900 to 1,600)`.
pub fn estimate(estimate: Estimate, measure: Measure) -> String {
    with_interval(estimate, |figure| match measure {
        Measure::Cost => money(Some(figure)),
        Measure::Tokens => number(figure.round() as u64),
    })
}

/// Writes a change as `cheaper: -30% (-45% to -11%)`.
pub fn change(change: &Change) -> String {
    let finding = match (change.finding, change.measure) {
        (Finding::Lower, Measure::Cost) => "cheaper",
        (Finding::Higher, Measure::Cost) => "dearer",
        (Finding::Unclear, Measure::Cost) => "cost unclear",
        (Finding::Lower, Measure::Tokens) => "fewer tokens",
        (Finding::Higher, Measure::Tokens) => "more tokens",
        (Finding::Unclear, Measure::Tokens) => "tokens unclear",
    };
    format!("{finding}: {}", with_interval(change.ratio, |ratio| format!("{:+.0}%", (ratio - 1.0) * 100.0)))
}

fn with_interval(estimate: Estimate, write: impl Fn(f64) -> String) -> String {
    match (estimate.low, estimate.high) {
        (Some(low), Some(high)) => format!("{} ({} to {})", write(estimate.value), write(low), write(high)),
        _ => write(estimate.value),
    }
}

pub fn grouping(by: Grouping) -> &'static str {
    match by {
        Grouping::Policy => "policy",
        Grouping::Profile => "profile",
    }
}

pub fn group_name(group: &Group, by: Grouping) -> String {
    if by == Grouping::Policy && group.current { format!("{} (now)", group.name) } else { group.name.clone() }
}

/// Writes counts as `PASS 3, FAIL 1`, with the largest first.
pub fn counts(counts: &BTreeMap<impl Display, u64>) -> String {
    if counts.is_empty() {
        return NONE.to_owned();
    }
    let mut sorted: Vec<_> = counts.iter().collect();
    sorted.sort_by_key(|&(_, count)| Reverse(count));
    let phrases: Vec<String> = sorted.iter().map(|(name, count)| format!("{name} {count}")).collect();
    phrases.join(", ")
}

/// One line on what was read, and what was not.
pub fn coverage(report: &Report) -> String {
    let mut line = format!("read {}", text::count(report.logs.files, "log"));
    if let Some(since) = report.period.since {
        line += &format!(" from {} UTC", since.to_the_minute());
    }
    if let Some(until) = report.period.until {
        line += &format!(" until {} UTC", until.to_the_minute());
    }
    let mut reaches = Vec::new();
    for (host, oldest) in &report.logs.oldest {
        if report.period.since.is_none_or(|since| since < *oldest) {
            reaches.push(format!("{} on {host}", oldest.date()));
        }
    }
    if !reaches.is_empty() {
        line += &format!(", back to {}", reaches.join(" and "));
    }
    if let Some(skipped) = report.logs.what_was_skipped() {
        line += &format!("; {skipped}");
    }
    line
}
