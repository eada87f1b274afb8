//! One table of the report as CSV. Its columns are members of the JSON.

use serde::Serialize;
use serde_json::{Value, json};

use crate::ops::audit::Report;
use crate::ops::audit::roles::UNKNOWN;

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Sheet {
    #[default]
    Roles,
    Routes,
    Goals,
    Recovery,
    Transitions,
    Drift,
}

const FIGURES: &str = "runs tokens/input tokens/cache_write tokens/cached tokens/output tokens/total cost \
    tool_calls files_read_again files_edited_again incomplete";

const ATTEMPTS: &str = "implementation_attempts review_attempts contract_revisions escalated_to";

/// The columns in which `null` says that there is none. In the others it says that it is not known.
const OPTIONAL: [&str; 7] = ["escalated_to", "from", "alert", "state", "expected", "actual", "at"];

pub fn csv(report: &Report, sheet: Sheet) -> String {
    match sheet {
        Sheet::Roles => {
            let rows = report.roles.iter().flat_map(|(name, role)| {
                role.models
                    .iter()
                    .map(move |own| with(own, [("role", json!(name)), ("in_policy", json!(role.in_policy))]))
            });
            write(&format!("role in_policy host model effort {FIGURES} outcomes"), rows)
        }
        Sheet::Routes => write(
            &format!(
                "route goals accepted first_pass/count first_pass/sample first_pass/rate {ATTEMPTS} verdicts \
                tokens_per_accepted cost_per_accepted {FIGURES}"
            ),
            report.routes.iter().flatten().map(|(name, route)| with(route, [("route", json!(name))])),
        ),
        Sheet::Goals => write(
            &format!(
                "started host session route workers first_pass {ATTEMPTS} failures verdict accepted {FIGURES}"
            ),
            report.goals.iter().flatten(),
        ),
        Sheet::Recovery => {
            write("from outcomes to count sample rate alert state at", report.recovery.iter().flatten())
        }
        Sheet::Transitions => write("from to count sample rate", report.transitions.iter().flatten()),
        Sheet::Drift => {
            write("kind role host expected actual runs last log at", report.drift.iter().flatten())
        }
    }
}

fn with(row: impl Serialize, more: impl IntoIterator<Item = (&'static str, Value)>) -> Value {
    let mut row = json!(row);
    more.into_iter().for_each(|(key, value)| row[key] = value);
    row
}

fn write(columns: &str, rows: impl Iterator<Item: Serialize>) -> String {
    let columns: Vec<_> = columns.split_whitespace().collect();
    let header = columns.iter().map(|column| column.replace('/', "_")).collect::<Vec<_>>();
    let records = rows.map(|row| {
        let row = json!(row);
        let cell = |column: &&str| match row.pointer(&format!("/{column}")).unwrap_or(&Value::Null) {
            Value::Null if OPTIONAL.contains(column) => String::new(),
            Value::Object(at) if *column == "at" => format!("{}:{}", text(&at["file"]), at["line"]),
            value => text(value),
        };
        columns.iter().map(cell).collect()
    });
    let mut bytes = Vec::new();
    let mut writer = csv::Writer::from_writer(&mut bytes);
    for record in std::iter::once(header).chain(records) {
        writer.write_record(record).expect("the records are of one length, and go to memory");
    }
    drop(writer);
    String::from_utf8_lossy(&bytes).into_owned()
}

fn text(value: &Value) -> String {
    let join = |items: Vec<String>| items.join("; ");
    let text = match value {
        Value::Null => UNKNOWN.to_owned(),
        Value::Bool(_) | Value::Number(_) => return value.to_string(),
        Value::String(text) => text.clone(),
        Value::Array(items) => join(items.iter().map(text).collect()),
        Value::Object(counts) => join(counts.iter().map(|(name, count)| format!("{name} {count}")).collect()),
    };
    // A spreadsheet would run this as a formula.
    if text.starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}
