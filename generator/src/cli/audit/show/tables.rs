//! The tables that people read, the same in the terminal and on the page.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::host::logs::Tokens;
use crate::ops::audit::Report;
use crate::ops::audit::drift::Drift;
use crate::ops::audit::figures::{Figures, Sum};
use crate::ops::audit::goals::Goal;
use crate::ops::audit::rates::{Alert, Rate, Route, Share, Transition};
use crate::ops::audit::roles::UNKNOWN;

/// Where there is nothing to say, as against something that is not known.
const NONE: &str = "-";

#[derive(Serialize)]
pub struct Table {
    pub title: &'static str,
    pub note: String,
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<String>>,
}

#[derive(Serialize)]
pub struct Column {
    pub title: &'static str,
    pub numeric: bool,
}

/// A column's title and a cell of it. A title that starts with `#` is that of a column of numbers.
type Row = Vec<(&'static str, String)>;

pub fn tables(report: &Report, goals_shown: usize) -> Vec<Table> {
    let mut tables = Vec::new();
    let mut add = |title, note: &str, mut rows: Vec<Row>| {
        rows.iter_mut().for_each(|row| row.retain(|(title, _)| report.priced || !title.starts_with("#cost")));
        let column = |(title, _): &(&'static str, String)| Column {
            title: title.trim_start_matches('#'),
            numeric: title.starts_with('#'),
        };
        let columns = rows.first().into_iter().flatten().map(column).collect();
        let rows = rows.into_iter().map(|row| row.into_iter().map(|(_, cell)| cell).collect()).collect();
        tables.push(Table { title, note: note.to_owned(), columns, rows });
    };
    if report.is_empty() {
        add("Roles", "no runs", Vec::new());
        return tables;
    }
    let is_partial = |sum: Sum<u64>| sum.gaps && sum.known.is_some();
    let notes = [
        (report.roles.values().any(|role| role.in_policy == Some(false)), "* not in the policy"),
        (
            is_partial(report.total.tokens.map(Tokens::total)) || is_partial(report.total.files_read_again),
            "+ at least: the logs of some runs do not show it",
        ),
    ];
    let notes: Vec<_> = notes.iter().filter(|(applies, _)| *applies).map(|(_, note)| *note).collect();
    add("Roles", &notes.join("; "), roles(report));

    match report.goals.as_deref().zip(report.routes.as_ref()) {
        None => add("Goals", "unknown: that takes a policy with `routing.stages`", Vec::new()),
        Some(([], _)) => add("Goals", "none", Vec::new()),
        Some((goals, routes)) => {
            add("Routes", "", routes.iter().map(|(name, figures)| route(name, figures)).collect());
            let hidden = goals.len().saturating_sub(goals_shown);
            let note = format!(
                "the latest {goals_shown} of {}; `--format csv --table goals` lists all",
                goals.len()
            );
            add("Goals", if hidden > 0 { &note } else { "" }, goals[hidden..].iter().map(goal).collect());
        }
    }
    let rates = report.recovery.iter().flatten().filter(|rate| rate.share.sample > 0).map(rate).collect();
    let transitions = report.transitions.iter().flatten().map(transition).collect();
    for (title, rows) in [("Recovery", rates), ("Failures that became another", transitions)] {
        if !Vec::is_empty(&rows) {
            add(title, "", rows);
        }
    }
    match report.drift.as_deref() {
        None => add("Drift", "unknown: that takes a policy", Vec::new()),
        Some(found) => {
            add("Drift", if found.is_empty() { "none" } else { "" }, found.iter().map(drift).collect())
        }
    }
    tables
}

fn roles(report: &Report) -> Vec<Row> {
    let row = |[role, model, effort]: [&str; 3], figures: &Figures, outcomes: String| {
        let tokens = |kind: fn(Tokens) -> u64| sum(figures.tokens.map(kind));
        vec![
            ("role", role.to_owned()),
            ("model", model.to_owned()),
            ("effort", effort.to_owned()),
            ("#runs", number(figures.runs)),
            ("#input", tokens(|tokens| tokens.input)),
            ("#cached", tokens(|tokens| tokens.cached)),
            ("#output", tokens(|tokens| tokens.output)),
            ("#total", tokens(Tokens::total)),
            ("#cost", money(figures.cost.whole())),
            ("#calls", number(figures.tool_calls)),
            ("#reread", sum(figures.files_read_again)),
            ("#re-edited", number(figures.files_edited_again)),
            ("outcomes", outcomes),
        ]
    };
    let mut rows = Vec::new();
    for (name, role) in &report.roles {
        let name = format!("{name}{}", if role.in_policy == Some(false) { "*" } else { "" });
        for own in &role.models {
            let [model, effort] = [&own.model, &own.effort].map(|text| text.as_deref().unwrap_or(UNKNOWN));
            rows.push(row([&name, model, effort], &own.tally.figures, counts(&own.tally.outcomes)));
        }
    }
    rows.push(row(["all", "", ""], &report.total, String::new()));
    rows
}

fn route(name: &str, route: &Route) -> Row {
    let if_accepted = |cell: String| if route.accepted > 0 { cell } else { NONE.to_owned() };
    let tokens = Sum { known: route.tokens_per_accepted, gaps: route.figures.tokens.gaps };
    vec![
        ("route", name.to_owned()),
        ("#goals", number(route.goals as u64)),
        ("#accepted", number(route.accepted as u64)),
        ("#first pass", share(route.first_pass)),
        ("#attempts", number(route.implementation_attempts)),
        ("#reviews", number(route.review_attempts)),
        ("#revisions", number(route.contract_revisions)),
        ("#tokens/accepted", if_accepted(sum(tokens))),
        ("#cost/accepted", if_accepted(money(route.cost_per_accepted))),
        ("escalated to", counts(&route.escalated_to)),
        ("verdicts", counts(&route.verdicts)),
    ]
}

fn goal(goal: &Goal) -> Row {
    vec![
        ("started (UTC)", goal.started.minute()),
        ("host", goal.host.to_owned()),
        ("route", goal.route.clone()),
        (
            "first pass",
            goal.first_pass.map_or(UNKNOWN, |passed| if passed { "yes" } else { "no" }).to_owned(),
        ),
        ("#attempts", number(goal.implementation_attempts)),
        ("#reviews", number(goal.review_attempts)),
        ("#revisions", number(goal.contract_revisions)),
        ("#tokens", sum(goal.figures.tokens.map(Tokens::total))),
        ("#cost", money(goal.figures.cost.whole())),
        ("escalated to", goal.escalated_to.as_deref().unwrap_or(NONE).to_owned()),
        ("verdict", goal.verdict.clone()),
    ]
}

fn rate(rate: &Rate) -> Row {
    let alert = rate.alert.zip(rate.state).map(|(limit, state)| {
        let limit = (limit * 1e4).round() / 1e2;
        match state {
            Alert::Within => format!("within {limit}%"),
            Alert::Over => format!("PAST {limit}%"),
            Alert::TooFew => format!("past {limit}%, too few to tell"),
        }
    });
    vec![
        ("work by", rate.from.as_ref().map_or("anyone".to_owned(), |from| from.join(", "))),
        ("outcome", rate.outcomes.join(", ")),
        ("next", rate.to.clone()),
        ("#goals", share(rate.share)),
        ("alert", alert.unwrap_or(NONE.to_owned())),
        ("policy", rate.at.to_string()),
    ]
}

fn transition(transition: &Transition) -> Row {
    vec![
        ("first", transition.from.clone()),
        ("later", transition.to.clone()),
        ("#goals", share(transition.share)),
    ]
}

fn drift(drift: &Drift) -> Row {
    vec![
        ("role", drift.role.clone()),
        ("host", drift.host.to_owned()),
        ("what happened", drift.describe()),
        ("#runs", number(drift.runs as u64)),
        ("last (UTC)", drift.last.minute()),
        ("policy", drift.at.as_ref().map_or(NONE.to_owned(), ToString::to_string)),
    ]
}

/// `1,234,567`
pub fn number(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

pub fn sum(sum: Sum<u64>) -> String {
    sum.known.map_or(UNKNOWN.to_owned(), |known| number(known) + if sum.gaps { "+" } else { "" })
}

/// With more places where two would show a cost as nothing.
pub fn money(cost: Option<f64>) -> String {
    cost.map_or(UNKNOWN.to_owned(), |cost| format!("{cost:.0$}", if cost < 0.1 { 4 } else { 2 }))
}

/// `25% (1/4)`
pub fn share(Share { count, sample, rate }: Share) -> String {
    rate.map_or(UNKNOWN.to_owned(), |rate| format!("{:.0}% ({count}/{sample})", rate * 100.0))
}

/// `PASS 3, FAIL 1`
fn counts(counts: &BTreeMap<String, u64>) -> String {
    let mut counts: Vec<_> = counts.iter().collect();
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    let listed: Vec<_> = counts.iter().map(|(name, count)| format!("{name} {count}")).collect();
    if listed.is_empty() { NONE.to_owned() } else { listed.join(", ") }
}
