//! Writes one table of an audit's report as CSV.
//!
//! Each row is an object of the report's JSON, and each column is a member of it. So the two formats
//! cannot disagree. A column is named here by its path, such as `tokens/input`.

use serde::Serialize;
use serde_json::Value;

use crate::ops::audit::{ModelFigures, Report, RouteFigures, UNKNOWN};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum CsvTable {
    Roles,
    Routes,
    Goals,
    Recovery,
    Transitions,
    Drift,
    Comparison,
}

const FIGURES: &[&str] = &[
    "runs",
    "tokens/input",
    "tokens/cache_write",
    "tokens/cached",
    "tokens/output",
    "tokens/total",
    "cost",
    "tool_calls",
    "files_read_again",
    "files_edited_again",
    "incomplete",
];

const ATTEMPTS: &[&str] =
    &["implementation_attempts", "review_attempts", "contract_revisions", "escalated_to"];

const FOLLOWED: &[&str] = &["followed/count", "followed/sample", "followed/rate"];

/// In these columns `null` says that there is none. In the others it says that it is not known.
const OPTIONAL: [&str; 11] = [
    "escalated_to",
    "profile",
    "change/against",
    "change/measure",
    "change/finding",
    "from",
    "alert",
    "state",
    "expected",
    "actual",
    "at",
];

/// The JSON has a role's name as a key, and a row needs it as a member.
#[derive(Serialize)]
struct RoleRow<'a> {
    role: &'a str,
    in_policy: Option<bool>,
    #[serde(flatten)]
    figures: &'a ModelFigures,
}

/// The JSON has a route's name as a key, and a row needs it as a member.
#[derive(Serialize)]
struct RouteRow<'a> {
    route: &'a str,
    #[serde(flatten)]
    figures: &'a RouteFigures,
}

pub fn csv(report: &Report, table: CsvTable) -> String {
    let columns = columns(table);
    match table {
        CsvTable::Roles => write(&columns, &role_rows(report)),
        CsvTable::Routes => write(&columns, &route_rows(report)),
        CsvTable::Goals => write(&columns, report.goals.as_deref().unwrap_or_default()),
        CsvTable::Recovery => write(&columns, report.recovery.as_deref().unwrap_or_default()),
        CsvTable::Transitions => write(&columns, report.transitions.as_deref().unwrap_or_default()),
        CsvTable::Drift => write(&columns, report.drift.as_deref().unwrap_or_default()),
        CsvTable::Comparison => match &report.comparison {
            Some(comparison) => write(&columns, &comparison.groups),
            None => String::new(),
        },
    }
}

fn columns(table: CsvTable) -> Vec<&'static str> {
    let groups: &[&[&str]] = match table {
        CsvTable::Roles => &[&["role", "in_policy", "host", "model", "effort"], FIGURES, &["outcomes"]],
        CsvTable::Routes => &[
            &["route", "goals", "accepted", "first_pass/count", "first_pass/sample", "first_pass/rate"],
            ATTEMPTS,
            &["verdicts", "tokens_per_accepted", "cost_per_accepted"],
            FIGURES,
            FOLLOWED,
        ],
        CsvTable::Goals => &[
            &["started", "host", "session", "route", "workers", "first_pass"],
            ATTEMPTS,
            &["failures", "verdict", "accepted"],
            FIGURES,
            &["source", "followed", "end", "policy", "profile"],
        ],
        CsvTable::Recovery => {
            &[&["from", "outcomes", "to", "count", "sample", "rate", "alert", "state", "at"]]
        }
        CsvTable::Transitions => &[&["from", "to", "count", "sample", "rate"]],
        CsvTable::Drift => &[&["kind", "role", "host", "expected", "actual", "runs", "last", "log", "at"]],
        CsvTable::Comparison => &[
            &["host", "name", "current", "first", "last", "goals", "accepted", "measured"],
            &["first_pass/count", "first_pass/sample", "first_pass/rate"],
            FOLLOWED,
            &["tokens_per_accepted/value", "tokens_per_accepted/low", "tokens_per_accepted/high"],
            &["cost_per_accepted/value", "cost_per_accepted/low", "cost_per_accepted/high"],
            &[
                "change/against",
                "change/measure",
                "change/ratio/value",
                "change/ratio/low",
                "change/ratio/high",
            ],
            &["change/finding"],
        ],
    };
    groups.concat()
}

fn role_rows(report: &Report) -> Vec<RoleRow<'_>> {
    let mut rows = Vec::new();
    for (name, role) in &report.roles {
        for figures in &role.models {
            rows.push(RoleRow { role: name, in_policy: role.in_policy, figures });
        }
    }
    rows
}

fn route_rows(report: &Report) -> Vec<RouteRow<'_>> {
    let Some(routes) = &report.routes else {
        return Vec::new();
    };
    routes.iter().map(|(name, figures)| RouteRow { route: name, figures }).collect()
}

fn write(columns: &[&str], rows: &[impl Serialize]) -> String {
    const CANNOT_FAIL: &str = "the records are of one length, and go to memory";
    let mut writer = csv::Writer::from_writer(Vec::new());
    let header = columns.iter().map(|column| column.replace('/', "_"));
    writer.write_record(header).expect(CANNOT_FAIL);
    for row in rows {
        let object = serde_json::to_value(row).expect("every key of a report is a string");
        let cells = columns.iter().map(|column| cell(&object, column));
        writer.write_record(cells).expect(CANNOT_FAIL);
    }
    let bytes = writer.into_inner().expect(CANNOT_FAIL);
    String::from_utf8_lossy(&bytes).into_owned()
}

fn cell(object: &Value, column: &str) -> String {
    let value = object.pointer(&format!("/{column}")).unwrap_or(&Value::Null);
    match value {
        Value::Null if OPTIONAL.contains(&column) => String::new(),
        Value::Object(position) if column == "at" => {
            format!("{}:{}", text(&position["file"]), position["line"])
        }
        _ => text(value),
    }
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => UNKNOWN.to_owned(),
        Value::Bool(_) | Value::Number(_) => value.to_string(),
        Value::String(text) => without_formula(text),
        Value::Array(items) => {
            let items: Vec<String> = items.iter().map(text).collect();
            items.join("; ")
        }
        Value::Object(counts) => {
            let items: Vec<String> = counts.iter().map(|(name, count)| format!("{name} {count}")).collect();
            without_formula(&items.join("; "))
        }
    }
}

/// A spreadsheet runs a cell that starts with one of these signs, unless an apostrophe comes first.
fn without_formula(text: &str) -> String {
    if text.starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text.to_owned() }
}
