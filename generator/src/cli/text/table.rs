//! Columns for a terminal.

use super::Paint;
use super::terminal::width;

/// Rows under a header, each column as wide as its widest cell. Cells may be painted.
pub fn table(header: &[impl AsRef<str>], rows: &[Vec<String>], paint: Paint) -> String {
    let header: Vec<_> = header.iter().map(|title| paint.bold(title.as_ref())).collect();
    let mut widths: Vec<_> = header.iter().map(|title| width(title)).collect();
    for row in rows {
        for (widest, cell) in widths.iter_mut().zip(row) {
            *widest = width(cell).max(*widest);
        }
    }
    let mut text = line(&header, &widths);
    for row in rows {
        text += &line(row, &widths);
    }
    text
}

fn line(cells: &[String], widths: &[usize]) -> String {
    const GAP: usize = 2;
    let mut line = String::new();
    for (cell, column_width) in cells.iter().zip(widths) {
        line += cell;
        line += &" ".repeat(column_width + GAP - width(cell));
    }
    format!("{}\n", line.trim_end())
}
