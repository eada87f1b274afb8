//! The geometry of the page's charts. Lengths are in percent of a chart unless they say otherwise, so
//! that the shapes stretch with the window while the labels keep their size.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use jiff::ToSpan;
use jiff::civil::Date;
use serde::Serialize;

use super::tables::{money, number, share, sum};
use crate::host::logs::Tokens;
use crate::ops::audit::Report;
use crate::ops::audit::goals::Goal;
use crate::ops::audit::rates::{Alert, Share};

/// In pixels: the height of all goals together, the least for a node with its label, and between nodes.
const FLOW_HEIGHT: f64 = 220.0;
const NODE_HEIGHT: f64 = 16.0;
const NODE_GAP: f64 = 8.0;

/// How many colours the page has for routes.
const COLOURS: usize = 6;

#[derive(Serialize)]
pub struct Charts {
    headlines: Vec<Headline>,
    bars: Vec<Bar>,
    flow: Option<Flow>,
    trend: Option<Trend>,
}

#[derive(Serialize)]
struct Headline {
    label: &'static str,
    value: String,
    bad: bool,
}

#[derive(Serialize)]
struct Bar {
    role: String,
    total: String,
    /// The class, the width and the count of each part.
    parts: Vec<(&'static str, f64, String)>,
}

/// Heights are in pixels.
#[derive(Serialize)]
struct Flow {
    height: f64,
    nodes: Vec<Node>,
    ribbons: Vec<Ribbon>,
}

#[derive(Serialize)]
struct Node {
    column: usize,
    name: String,
    goals: usize,
    top: f64,
    height: f64,
}

#[derive(Serialize)]
struct Ribbon {
    outline: String,
    colour: usize,
    title: String,
}

#[derive(Serialize)]
struct Trend {
    unit: &'static str,
    first: String,
    last: String,
    points: Vec<Point>,
}

#[derive(Serialize)]
struct Point {
    x: f64,
    y: f64,
    title: String,
}

pub fn charts(report: &Report) -> Charts {
    let goals = report.goals.as_deref().unwrap_or_default();
    let routes: Vec<_> = report.routes.iter().flatten().map(|(name, _)| name.as_str()).collect();
    Charts {
        headlines: headlines(report, goals),
        bars: bars(report),
        flow: flow(goals, &routes),
        trend: trend(goals),
    }
}

fn rounded(length: f64) -> f64 {
    (length * 100.0).round() / 100.0
}

fn headlines(report: &Report, goals: &[Goal]) -> Vec<Headline> {
    let plain = |label, value| Headline { label, value, bad: false };
    let finding = |label, count: usize| Headline { label, value: number(count as u64), bad: count > 0 };
    let first_pass = Share::of(goals.iter().filter_map(|goal| goal.first_pass));
    let headlines = [
        Some(plain("tokens", sum(report.total.tokens.map(Tokens::total)))),
        report.priced.then(|| plain("cost", money(report.total.cost.whole()))),
        report.goals.as_ref().map(|goals| plain("goals", number(goals.len() as u64))),
        report.goals.as_ref().map(|_| plain("first pass", share(first_pass))),
        report.recovery.as_ref().map(|rates| {
            finding("alerts", rates.iter().filter(|rate| rate.state == Some(Alert::Over)).count())
        }),
        report.drift.as_ref().map(|drift| finding("kinds of drift", drift.len())),
    ];
    headlines.into_iter().flatten().collect()
}

fn bars(report: &Report) -> Vec<Bar> {
    let mut roles: Vec<_> = report.roles.iter().map(|(name, role)| (name, role.all.figures.tokens)).collect();
    roles.sort_by_key(|(_, tokens)| std::cmp::Reverse(tokens.known.map(Tokens::total)));
    let most = roles.first().and_then(|(_, tokens)| tokens.known).map_or(1, |tokens| tokens.total().max(1));
    let part = |(class, count): (&'static str, u64)| {
        (class, rounded(100.0 * count as f64 / most as f64), number(count))
    };
    let bars = roles.into_iter().map(|(name, tokens)| {
        let parts =
            tokens.known.map(|own| [("input", own.input), ("cached", own.cached), ("output", own.output)]);
        Bar {
            role: name.clone(),
            total: sum(tokens.map(Tokens::total)),
            parts: parts.into_iter().flatten().map(part).collect(),
        }
    });
    bars.collect()
}

/// Each way from a route through an escalation to a verdict is one ribbon across the three columns.
fn flow(goals: &[Goal], routes: &[&str]) -> Option<Flow> {
    let mut ways: IndexMap<[&str; 3], usize> = IndexMap::new();
    for goal in goals {
        *ways
            .entry([&goal.route, goal.escalated_to.as_deref().unwrap_or("not escalated"), &goal.verdict])
            .or_default() += 1;
    }
    let columns = [0, 1, 2].map(|column| {
        let mut nodes: IndexMap<&str, usize> = IndexMap::new();
        ways.iter().for_each(|(way, count)| *nodes.entry(way[column]).or_default() += count);
        nodes.sort_by(|_, a, _, b| b.cmp(a));
        nodes
    });
    ways.sort_by_cached_key(|way, _| [0, 1, 2].map(|column| columns[column].get_index_of(way[column])));

    let scale = FLOW_HEIGHT / goals.len() as f64;
    let mut flow = Flow { height: 0.0, nodes: Vec::new(), ribbons: Vec::new() };
    // Where the next ribbon meets each node.
    let mut free = BTreeMap::new();
    for (column, nodes) in columns.iter().enumerate() {
        let mut slot = 0.0;
        for (&name, &goals) in nodes {
            let height = goals as f64 * scale;
            let top = slot + (NODE_HEIGHT - height).max(0.0) / 2.0;
            flow.nodes.push(Node {
                column,
                name: name.to_owned(),
                goals,
                top: rounded(top),
                height: rounded(height),
            });
            free.insert((column, name), top);
            slot += height.max(NODE_HEIGHT) + NODE_GAP;
        }
        flow.height = flow.height.max(slot.ceil());
    }
    for (way, &count) in &ways {
        let height = count as f64 * scale;
        let [a, b, c] = [0, 1, 2].map(|column| {
            let top = free.entry((column, way[column])).or_default();
            std::mem::replace(top, *top + height)
        });
        let [x, y, z] = [a, b, c].map(|top| top + height.max(1.0));
        flow.ribbons.push(Ribbon {
            outline: format!(
                "M0 {a:.1}C25 {a:.1} 25 {b:.1} 50 {b:.1}S75 {c:.1} 100 {c:.1}V{z:.1}C75 {z:.1} 75 {y:.1} 50 {y:.1}S25 {x:.1} 0 {x:.1}Z"
            ),
            colour: routes.iter().position(|route| *route == way[0]).unwrap_or(0) % COLOURS,
            title: format!("{}: {count}", way.join(" → ")),
        });
    }
    (!goals.is_empty()).then_some(flow)
}

fn trend(goals: &[Goal]) -> Option<Trend> {
    let known: Vec<_> =
        goals.iter().filter_map(|goal| Some((goal.started.date(), goal.first_pass?))).collect();
    let days = |from: Date, to: Date| (to - from).get_days();
    let (unit, start): (_, fn(Date) -> Date) = match days(known.first()?.0, known.last()?.0) {
        ..=21 => ("day", |day| day),
        22..=210 => ("week", |day| day.saturating_sub(day.weekday().to_monday_zero_offset().days())),
        _ => ("month", Date::first_of_month),
    };
    let (first, last) = (start(known.first()?.0), start(known.last()?.0));
    let point = |goals: &[(Date, bool)]| {
        let (day, passed) = (start(goals[0].0), Share::of(goals.iter().map(|(_, passed)| *passed)));
        let along =
            if first == last { 0.5 } else { f64::from(days(first, day)) / f64::from(days(first, last)) };
        Point {
            x: rounded(100.0 * along),
            y: rounded(100.0 - 100.0 * passed.rate.unwrap_or(0.0)),
            title: format!("{day}: {}", share(passed)),
        }
    };
    let points = known.chunk_by(|a, b| start(a.0) == start(b.0)).map(point).collect();
    Some(Trend { unit, first: first.to_string(), last: last.to_string(), points })
}
