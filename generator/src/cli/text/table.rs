//! Columns for a terminal.

use super::Paint;
use super::terminal::width;

/// Rows under a header, each column as wide as its widest cell. Cells may be painted.
pub fn table(header: &[impl AsRef<str>], rows: &[Vec<String>], paint: Paint) -> String {
    let header: Vec<_> = header.iter().map(|title| paint.bold(title.as_ref())).collect();
    let all = || std::iter::once(&header).chain(rows);
    let widest =
        |column: usize| all().filter_map(|row| row.get(column)).map(|cell| width(cell)).max().unwrap_or(0);
    let widths: Vec<_> = (0..header.len()).map(widest).collect();
    let line = |row: &Vec<String>| {
        let cells = row
            .iter()
            .zip(&widths)
            .map(|(cell, widest)| format!("{cell}{:1$}", "", widest + 2 - width(cell)));
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    all().map(line).collect()
}
