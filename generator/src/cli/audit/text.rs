//! Lays out an audit's report for the terminal.

use super::tables::{self, Table};
use super::words;
use crate::cli::text::Paint;
use crate::cli::text::table::table;
use crate::ops::audit::Report;

/// How many of the latest goals are listed. JSON and CSV have them all.
const GOALS_SHOWN: usize = 10;

pub fn human(report: &Report, paint: Paint) -> String {
    let mut text = String::new();
    for table in tables::tables(report, GOALS_SHOWN) {
        text += &format!("{}\n", paint.notable(table.title));
        if !table.rows.is_empty() {
            text += &columns(&table, paint);
        }
        if !table.note.is_empty() {
            text += &format!("{}\n", paint.dim(&table.note));
        }
        text += "\n";
    }
    text += &format!("{}\n", words::coverage(report));
    text
}

/// The header and the rows of a table, with the columns of numbers aligned to the right.
fn columns(source: &Table, paint: Paint) -> String {
    let mut header: Vec<String> = source.columns.iter().map(|column| column.title.to_owned()).collect();
    let mut rows = source.rows.clone();
    for (index, column) in source.columns.iter().enumerate() {
        if !column.numeric {
            continue;
        }
        let widest_cell = rows.iter().map(|row| row[index].len()).max().unwrap_or(0);
        let width = widest_cell.max(column.title.len());
        header[index] = format!("{:>width$}", column.title);
        for row in &mut rows {
            row[index] = format!("{:>width$}", row[index]);
        }
    }
    table(&header, &rows, paint)
}
