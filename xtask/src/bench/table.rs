//! Timings as a Markdown table, which is filled column by column.

use super::measure::Timing;

#[derive(Default)]
pub struct Table {
    columns: Vec<String>,
    rows: Vec<Row>,
}

struct Row {
    title: String,
    cells: Vec<String>,
}

impl Table {
    pub fn start_column(&mut self, title: String) {
        self.columns.push(title);
    }

    /// Fills a row's cell in the newest column.
    pub fn add(&mut self, title: &str, timing: Timing) {
        let row = match self.rows.iter().position(|row| row.title == title) {
            Some(index) => &mut self.rows[index],
            None => self.rows.push_mut(Row { title: title.to_owned(), cells: Vec::new() }),
        };
        row.cells.resize(self.columns.len() - 1, String::new());
        row.cells.push(timing.to_string());
    }

    /// Puts rows together whose titles, of the form `JOB: TOOL`, have the same job.
    pub fn group_by_job(&mut self) {
        self.rows.sort_by_key(|row| row.title.split(':').next().map(str::to_owned));
    }

    pub fn markdown(&self) -> String {
        let rule = "---:|".repeat(self.columns.len());
        let mut text = format!("| ms (peak MB) | {} |\n|---|{rule}\n", self.columns.join(" | "));
        for row in &self.rows {
            let mut cells = row.cells.clone();
            cells.resize(self.columns.len(), String::new());
            text += &format!("| {} | {} |\n", row.title, cells.join(" | "));
        }
        text
    }
}
