//! How an audit's figures are written for people, in the terminal and on the page alike.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Display;

use crate::base::text;
use crate::ops::audit::{Report, Share, Sum, UNKNOWN};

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
    if let Some(skipped) = report.logs.what_was_skipped() {
        line += &format!("; {skipped}");
    }
    line
}
