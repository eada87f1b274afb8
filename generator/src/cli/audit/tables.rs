//! The tables that people read, which are the same in the terminal and on the page.

use serde::Serialize;

use super::words::{self, NONE};
use crate::base::text;
use crate::ops::audit::{
    AlertState, Comparison, Drift, DriftKind, Figures, Goal, Group, Grouping, MIN_ACCEPTED, Measure,
    ProfileUse, RecoveryRate, Report, RouteFigures, Source, Sum, Transition, UNKNOWN,
};
use crate::routing::{self, Destination};

#[derive(Serialize)]
pub struct Table {
    pub title: &'static str,
    /// A line to show below the rows, or in their place. It may be empty.
    pub note: String,
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<String>>,
}

#[derive(Serialize)]
pub struct Column {
    pub title: &'static str,
    /// Whether its cells are aligned to the right.
    pub numeric: bool,
}

/// A cell together with its column, so that a table's header cannot get out of step with its rows.
struct Cell {
    column: &'static str,
    kind: CellKind,
    text: String,
}

#[derive(Clone, Copy, PartialEq)]
enum CellKind {
    Text,
    Number,
    /// This is a number that is shown only if the policy has prices.
    Cost,
    /// This is a text that is shown only if some goal was recorded.
    Recorded,
}

/// The tables of a report. That of the goals has only the latest `goals_shown`.
pub fn tables(report: &Report, goals_shown: usize) -> Vec<Table> {
    if report.is_empty() {
        return vec![Table::note_only("Roles", "no runs")];
    }
    let mut tables = vec![role_table(report)];
    tables.extend(goal_tables(report, goals_shown));

    let mut rate_rows = Vec::new();
    for rate in report.recovery.as_deref().unwrap_or_default() {
        if rate.share.sample > 0 {
            rate_rows.push(rate_row(rate));
        }
    }
    if !rate_rows.is_empty() {
        tables.push(Table::new("Recovery", rate_rows, report));
    }
    if let Some(transitions) = &report.transitions
        && !transitions.is_empty()
    {
        let rows = transitions.iter().map(transition_row).collect();
        tables.push(Table::new("Failures that became another", rows, report));
    }
    if !report.profiles.is_empty() {
        tables.push(Table::new("Profiles", report.profiles.iter().map(profile_row).collect(), report));
    }
    tables.push(drift_table(report));
    if let Some(comparison) = &report.comparison {
        tables.push(comparison_table(comparison, report));
    }
    tables
}

impl Table {
    fn note_only(title: &'static str, note: &str) -> Table {
        Table { title, note: note.to_owned(), columns: Vec::new(), rows: Vec::new() }
    }

    /// All the rows must have the same columns.
    fn new(title: &'static str, rows: Vec<Vec<Cell>>, report: &Report) -> Table {
        let mut table = Table::note_only(title, "");
        for mut cells in rows {
            if !report.has_prices {
                cells.retain(|cell| cell.kind != CellKind::Cost);
            }
            if report.followed.sample == 0 {
                cells.retain(|cell| cell.kind != CellKind::Recorded);
            }
            if table.columns.is_empty() {
                for cell in &cells {
                    let numeric = matches!(cell.kind, CellKind::Number | CellKind::Cost);
                    table.columns.push(Column { title: cell.column, numeric });
                }
            }
            table.rows.push(cells.into_iter().map(|cell| cell.text).collect());
        }
        table
    }
}

impl Cell {
    fn text(column: &'static str, text: impl Into<String>) -> Cell {
        Cell { column, kind: CellKind::Text, text: text.into() }
    }

    fn number(column: &'static str, text: String) -> Cell {
        Cell { column, kind: CellKind::Number, text }
    }

    fn count(column: &'static str, count: u64) -> Cell {
        Cell::number(column, words::number(count))
    }

    fn cost(column: &'static str, text: String) -> Cell {
        Cell { column, kind: CellKind::Cost, text }
    }

    fn recorded(column: &'static str, text: impl Into<String>) -> Cell {
        Cell { column, kind: CellKind::Recorded, text: text.into() }
    }
}

fn role_table(report: &Report) -> Table {
    if report.roles.is_empty() {
        return Table::note_only("Roles", "no runs");
    }
    let mut rows = Vec::new();
    for (name, role) in &report.roles {
        let mark = if role.in_policy == Some(false) { "*" } else { "" };
        for on_model in &role.models {
            let mut row = vec![
                Cell::text("role", format!("{name}{mark}")),
                Cell::text("model", on_model.model.as_deref().unwrap_or(UNKNOWN)),
                Cell::text("effort", on_model.effort.as_deref().unwrap_or(UNKNOWN)),
            ];
            row.extend(figure_cells(&on_model.tally.figures));
            row.push(Cell::text("outcomes", words::counts(&on_model.tally.outcomes)));
            rows.push(row);
        }
    }
    let mut total = vec![Cell::text("role", "all"), Cell::text("model", ""), Cell::text("effort", "")];
    total.extend(figure_cells(&report.total));
    total.push(Cell::text("outcomes", ""));
    rows.push(total);

    let mut notes = Vec::new();
    if report.roles.values().any(|role| role.in_policy == Some(false)) {
        notes.push("* not in the policy");
    }
    if report.total.tokens.is_partial() || report.total.files_read_again.is_partial() {
        notes.push("+ at least: the logs of some runs do not show it");
    }
    let mut table = Table::new("Roles", rows, report);
    table.note = notes.join("; ");
    table
}

fn figure_cells(figures: &Figures) -> Vec<Cell> {
    vec![
        Cell::count("runs", figures.runs),
        Cell::number("input", words::sum(figures.tokens.map(|tokens| tokens.input))),
        Cell::number("cached", words::sum(figures.tokens.map(|tokens| tokens.cached))),
        Cell::number("output", words::sum(figures.tokens.map(|tokens| tokens.output))),
        Cell::number("total", words::sum(figures.total_tokens())),
        Cell::cost("cost", words::money(figures.cost.if_complete())),
        Cell::count("calls", figures.tool_calls),
        Cell::number("reread", words::sum(figures.files_read_again)),
        Cell::count("re-edited", figures.files_edited_again),
    ]
}

/// The tables of the routes and of the goals.
fn goal_tables(report: &Report, goals_shown: usize) -> Vec<Table> {
    let (Some(goals), Some(routes)) = (&report.goals, &report.routes) else {
        return vec![Table::note_only("Goals", "unknown: that needs a policy with `routing.stages`")];
    };
    if goals.is_empty() {
        return vec![Table::note_only("Goals", "none")];
    }
    let route_rows = routes.iter().map(|(name, route)| route_row(name, route)).collect();
    let mut route_table = Table::new("Routes", route_rows, report);
    route_table.note = sources_note(goals, report);

    let hidden = goals.len().saturating_sub(goals_shown);
    let mut goal_table = Table::new("Goals", goals[hidden..].iter().map(goal_row).collect(), report);
    if hidden > 0 {
        goal_table.note =
            format!("the latest {goals_shown} of {}; `--format csv --table goals` lists all", goals.len());
    }
    vec![route_table, goal_table]
}

/// Says where the goals are known from, and how often the routing was followed.
fn sources_note(goals: &[Goal], report: &Report) -> String {
    let recorded = report.followed.sample;
    if recorded == 0 {
        return "every goal is inferred from the logs, since the guard has recorded none".to_owned();
    }
    let mut note =
        format!("the routing was followed in {} of the recorded goals", words::share(report.followed));
    if goals.len() > recorded {
        note += &format!("; {} inferred from the logs", text::count(goals.len() - recorded, "goal"));
    }
    let without_logs =
        goals.iter().filter(|goal| goal.source == Source::Recorded && goal.figures.tokens.known.is_none());
    match without_logs.count() {
        0 => note,
        count => format!("{note}; no log is left of {}", text::count(count, "goal")),
    }
}

fn route_row(name: &str, route: &RouteFigures) -> Vec<Cell> {
    let mut tokens_per_accepted = NONE.to_owned();
    let mut cost_per_accepted = NONE.to_owned();
    if route.accepted > 0 {
        let tokens = Sum { known: route.tokens_per_accepted, has_gaps: route.figures.tokens.has_gaps };
        tokens_per_accepted = words::sum(tokens);
        cost_per_accepted = words::money(route.cost_per_accepted);
    }
    vec![
        Cell::text("route", name),
        Cell::count("goals", route.goals as u64),
        Cell::count("accepted", route.accepted as u64),
        Cell::number("first pass", words::share(route.first_pass)),
        Cell::recorded("followed", words::share(route.followed)),
        Cell::count("attempts", route.implementation_attempts),
        Cell::count("reviews", route.review_attempts),
        Cell::count("revisions", route.contract_revisions),
        Cell::number("tokens/accepted", tokens_per_accepted),
        Cell::cost("cost/accepted", cost_per_accepted),
        Cell::text("escalated to", words::counts(&route.escalated_to)),
        Cell::text("verdicts", words::counts(&route.verdicts)),
    ]
}

fn yes_or_no(answer: Option<bool>) -> &'static str {
    match answer {
        Some(true) => "yes",
        Some(false) => "no",
        None => UNKNOWN,
    }
}

fn goal_row(goal: &Goal) -> Vec<Cell> {
    let source = match goal.source {
        Source::Recorded => "recorded",
        Source::Inferred => "inferred",
    };
    vec![
        Cell::text("started (UTC)", goal.started.to_the_minute()),
        Cell::text("host", &goal.host),
        Cell::text("route", &goal.route),
        Cell::recorded("source", source),
        Cell::recorded("followed", yes_or_no(goal.followed)),
        Cell::text("first pass", yes_or_no(goal.first_pass)),
        Cell::count("attempts", goal.implementation_attempts),
        Cell::count("reviews", goal.review_attempts),
        Cell::count("revisions", goal.contract_revisions),
        Cell::number("tokens", words::sum(goal.figures.total_tokens())),
        Cell::cost("cost", words::money(goal.figures.cost.if_complete())),
        Cell::text("escalated to", goal.escalated_to.as_ref().map_or(NONE, Destination::as_str)),
        Cell::text("verdict", &goal.verdict),
    ]
}

fn comparison_table(comparison: &Comparison, report: &Report) -> Table {
    let title = match comparison.by {
        Grouping::Policy => "By policy",
        Grouping::Profile => "By profile",
    };
    if comparison.groups.is_empty() {
        return Table::note_only(title, "unknown: that takes goals that the guard has recorded");
    }
    let rows = comparison.groups.iter().map(|group| group_row(group, comparison.by)).collect();
    let mut table = Table::new(title, rows, report);
    table.note = format!("in brackets, the 95% interval, which takes {MIN_ACCEPTED} accepted goals");
    let unmeasured: usize = comparison.groups.iter().map(|group| group.goals - group.measured).sum();
    if unmeasured > 0 {
        table.note +=
            &format!("; the estimates leave out {} with a missing log", text::count(unmeasured, "goal"));
    }
    if comparison.inferred_goals > 0 {
        table.note += &format!("; left out: {}", text::count(comparison.inferred_goals, "inferred goal"));
    }
    table
}

fn group_row(group: &Group, by: Grouping) -> Vec<Cell> {
    let per_accepted = |estimate, measure| match estimate {
        Some(estimate) => words::estimate(estimate, measure),
        None if group.accepted == 0 => NONE.to_owned(),
        None => UNKNOWN.to_owned(),
    };
    vec![
        Cell::text("host", &group.host),
        Cell::text(words::grouping(by), words::group_name(group, by)),
        Cell::text("since", group.first.date().to_string()),
        Cell::count("goals", group.goals as u64),
        Cell::count("accepted", group.accepted as u64),
        Cell::number("first pass", words::share(group.first_pass)),
        Cell::number("followed", words::share(group.followed)),
        Cell::number("tokens/accepted", per_accepted(group.tokens_per_accepted, Measure::Tokens)),
        Cell::cost("cost/accepted", per_accepted(group.cost_per_accepted, Measure::Cost)),
        Cell::text("against", group.change.as_ref().map_or(NONE, |change| &change.against)),
        Cell::text("change", group.change.as_ref().map_or(NONE.to_owned(), words::change)),
    ]
}

fn rate_row(rate: &RecoveryRate) -> Vec<Cell> {
    let workers: Vec<&str> = match &rate.from {
        Some(workers) => workers.iter().map(Destination::as_str).collect(),
        None => vec!["anyone"],
    };
    vec![
        Cell::text("work by", workers.join(", ")),
        Cell::text("outcome", rate.outcomes.join(", ")),
        Cell::text("next", rate.to.as_str()),
        Cell::number("goals", words::share(rate.share)),
        Cell::text("alert", alert_text(rate)),
        Cell::text("policy", rate.at.to_string()),
    ]
}

fn alert_text(rate: &RecoveryRate) -> String {
    let (Some(alert), Some(state)) = (rate.alert, rate.state) else {
        return NONE.to_owned();
    };
    let limit = routing::percentage(alert);
    match state {
        AlertState::Within => format!("within {limit}"),
        // The page highlights the cells that start with this word.
        AlertState::Over => format!("PAST {limit}"),
        AlertState::TooFew => format!("past {limit}, too few to tell"),
    }
}

fn transition_row(transition: &Transition) -> Vec<Cell> {
    vec![
        Cell::text("first", &transition.from),
        Cell::text("later", &transition.to),
        Cell::number("goals", words::share(transition.share)),
    ]
}

fn profile_row(used: &ProfileUse) -> Vec<Cell> {
    let known_by = match used.source {
        Source::Recorded => "the guard",
        Source::Inferred => "the time of a launch",
    };
    vec![
        Cell::text("profile", &used.profile),
        Cell::text("host", &used.host),
        Cell::count("sessions", used.sessions as u64),
        Cell::count("child runs", used.runs as u64),
        Cell::text("known by", known_by),
    ]
}

fn drift_table(report: &Report) -> Table {
    match report.drift.as_deref() {
        None => Table::note_only("Drift", "unknown: that needs a policy"),
        Some([]) => Table::note_only("Drift", "none"),
        Some(drift) => Table::new("Drift", drift.iter().map(drift_row).collect(), report),
    }
}

fn drift_row(drift: &Drift) -> Vec<Cell> {
    let expected = drift.expected.as_deref().unwrap_or_default();
    let actual = drift.actual.as_deref().unwrap_or_default();
    let what_happened = match drift.kind {
        DriftKind::Model => format!("ran on {actual}, not {expected}"),
        DriftKind::Effort => format!("ran at effort {actual}, not {expected}"),
        DriftKind::NoRole => "was started without a role".to_owned(),
        DriftKind::Wrote => format!("edited files, but its access is {expected}"),
        DriftKind::Delegated if drift.actual.is_none() => "started a child of its own".to_owned(),
        DriftKind::Delegated => format!("started {actual}, which its `delegate` does not list"),
        DriftKind::Mcp => format!("called {actual}, which it is not granted"),
        DriftKind::Web => format!("used the web, by {actual}"),
    };
    let position = match &drift.at {
        Some(position) => position.to_string(),
        None => NONE.to_owned(),
    };
    vec![
        Cell::text("role", &drift.role),
        Cell::text("host", &drift.host),
        Cell::text("what happened", what_happened),
        Cell::count("runs", drift.runs as u64),
        Cell::text("last (UTC)", drift.last.to_the_minute()),
        Cell::text("policy", position),
    ]
}
