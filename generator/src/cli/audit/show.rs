//! A report as text, JSON, CSV and as a web page.

mod charts;
mod csv;
mod tables;

use minijinja::value::{Serde, Value};
use minijinja::{Environment, UndefinedBehavior, context};

pub use self::csv::{Sheet, csv};
use self::tables::Table;
use crate::base::text;
use crate::cli::text::{Paint, table};
use crate::ops::audit::Report;

/// How many of the latest goals are listed. JSON and CSV have them all.
const GOALS_IN_TERMINAL: usize = 10;
const GOALS_ON_PAGE: usize = 20;

pub fn terminal(report: &Report, paint: Paint) -> String {
    let section = |Table { title, note, columns, rows }: &Table| {
        let note = if note.is_empty() { String::new() } else { format!("{}\n", paint.dim(note)) };
        let width =
            |index: usize| rows.iter().map(|row| row[index].len()).chain([columns[index].title.len()]).max();
        let widths: Vec<_> = (0..columns.len())
            .map(|index| width(index).filter(|_| columns[index].numeric).unwrap_or(0))
            .collect();
        let align = |(cell, width): (&str, &usize)| format!("{cell:>width$}");
        let header: Vec<_> = columns.iter().map(|column| column.title).zip(&widths).map(align).collect();
        let rows: Vec<_> =
            rows.iter().map(|row| row.iter().map(String::as_str).zip(&widths).map(align).collect()).collect();
        let body = if rows.is_empty() { String::new() } else { table::table(&header, &rows, paint) };
        format!("{}\n{body}{note}\n", paint.notable(title))
    };
    let sections: String = tables::tables(report, GOALS_IN_TERMINAL).iter().map(section).collect();
    format!("{sections}{}\n", coverage(report))
}

/// Straight from the report: a tree of values would take several times its memory.
pub fn json(report: &Report) -> String {
    serde_json::to_string_pretty(report).expect("every key is a string") + "\n"
}

/// One file, with no script and nothing to fetch.
pub fn html(report: &Report) -> String {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    let context = context! {
        coverage => coverage(report),
        tables => Value::from(Serde(tables::tables(report, GOALS_ON_PAGE))),
        charts => Value::from(Serde(charts::charts(report))),
    };
    // The name's ending is what turns escaping on.
    let page = environment.render_named_str("page.html", &text::lf(include_str!("show/page.html")), context);
    page.expect("the tests render every part of the page") + "\n"
}

/// What was read, and what was not.
fn coverage(report: &Report) -> String {
    let mut line = format!("read {}", text::count(report.logs.files, "log"));
    for (word, time) in [("from", report.period.since), ("until", report.period.until)] {
        line.extend(time.map(|time| format!(" {word} {} UTC", time.minute())));
    }
    line.extend(skipped(report).map(|skipped| format!("; {skipped}")));
    line
}

pub fn skipped(report: &Report) -> Option<String> {
    let logs = &report.logs;
    let skipped = [
        (logs.unreadable_files, "unreadable file"),
        (logs.unreadable_lines as usize, "unreadable line"),
        (logs.unknown_records as usize, "unknown record"),
    ];
    let skipped: Vec<_> = skipped
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|&(count, what)| text::count(count, what))
        .collect();
    (!skipped.is_empty()).then(|| format!("skipped {}", skipped.join(", ")))
}
