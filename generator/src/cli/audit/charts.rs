//! The headlines and the geometry of the page's charts, as `page.html` takes them.
//!
//! Lengths are in percent of a chart unless they say otherwise. So the shapes stretch with the window,
//! while the labels keep their size.

mod flow;
mod intervals;
mod trend;

use std::cmp::Reverse;

use serde::Serialize;

use self::flow::Flow;
use self::intervals::Intervals;
use self::trend::Trend;
use super::words;
use crate::ops::audit::{Report, Share};

#[derive(Serialize)]
pub struct Charts {
    headlines: Vec<Headline>,
    intervals: Option<Intervals>,
    bars: Vec<Bar>,
    flow: Option<Flow>,
    trend: Option<Trend>,
}

/// One figure at the top of the page.
#[derive(Serialize)]
struct Headline {
    label: &'static str,
    value: String,
    /// Whether it is shown as a warning.
    bad: bool,
}

/// The tokens of one role.
#[derive(Serialize)]
struct Bar {
    role: String,
    total: String,
    parts: Vec<BarPart>,
}

/// The tokens of one kind in a bar.
#[derive(Serialize)]
struct BarPart {
    /// The kind, which is also the CSS class that gives its colour.
    class: &'static str,
    width: f64,
    count: String,
}

pub fn charts(report: &Report) -> Charts {
    let goals = report.goals.as_deref().unwrap_or_default();
    let mut routes = Vec::new();
    if let Some(by_name) = &report.routes {
        routes = by_name.keys().map(String::as_str).collect();
    }
    Charts {
        headlines: headlines(report),
        intervals: report.comparison.as_ref().and_then(intervals::intervals),
        bars: bars(report),
        flow: flow::flow(goals, &routes),
        trend: trend::trend(goals),
    }
}

fn headlines(report: &Report) -> Vec<Headline> {
    let mut headlines = vec![Headline::figure("tokens", words::sum(report.total.total_tokens()))];
    if report.has_prices {
        headlines.push(Headline::figure("cost", words::money(report.total.cost.if_complete())));
    }
    if let Some(goals) = &report.goals {
        let first_pass = Share::of(goals.iter().filter_map(|goal| goal.first_pass));
        headlines.push(Headline::figure("goals", words::number(goals.len() as u64)));
        headlines.push(Headline::figure("first pass", words::share(first_pass)));
    }
    if report.followed.sample > 0 {
        headlines.push(Headline::figure("routing followed", words::share(report.followed)));
    }
    if report.recovery.is_some() {
        headlines.push(Headline::findings("alerts", report.alerts().len()));
    }
    if let Some(drift) = &report.drift {
        headlines.push(Headline::findings("kinds of drift", drift.len()));
    }
    headlines
}

impl Headline {
    fn figure(label: &'static str, value: String) -> Headline {
        Headline { label, value, bad: false }
    }

    fn findings(label: &'static str, count: usize) -> Headline {
        Headline { label, value: words::number(count as u64), bad: count > 0 }
    }
}

/// A bar for each role. The longest comes first, and fills the chart's width.
fn bars(report: &Report) -> Vec<Bar> {
    let mut roles: Vec<_> = report.roles.iter().map(|(name, role)| (name, &role.all.figures)).collect();
    roles.sort_by_key(|(_, figures)| Reverse(figures.total_tokens().known));
    let most_tokens = roles.iter().filter_map(|(_, figures)| figures.total_tokens().known).max();
    let full_width = most_tokens.unwrap_or(0).max(1) as f64;

    let mut bars = Vec::new();
    for (name, figures) in roles {
        let mut parts = Vec::new();
        if let Some(tokens) = figures.tokens.known {
            for (class, count) in
                [("input", tokens.input), ("cached", tokens.cached), ("output", tokens.output)]
            {
                let width = rounded(100.0 * count as f64 / full_width);
                parts.push(BarPart { class, width, count: words::number(count) });
            }
        }
        bars.push(Bar { role: name.clone(), total: words::sum(figures.total_tokens()), parts });
    }
    bars
}

/// A length with two decimal places, which is more than a screen can show.
fn rounded(length: f64) -> f64 {
    (length * 100.0).round() / 100.0
}
