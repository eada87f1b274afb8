//! A plan's steps as text: what is out of step, and what was done about it.

use super::{Paint, diagnostics};
use crate::base::diagnostic::Severity;
use crate::base::source::Position;
use crate::base::{path, text};
use crate::ops::drift::{self, Item};
use crate::plan::{Drift, Part, Step};

/// Past this many findings, a terminal gets their headings alone.
pub const MAX_DIFFS: usize = 40;

/// Past this many, it gets only their number.
pub const MAX_LINES: usize = 200;

/// Each finding whose kind `is_wanted` picks, with its diff.
pub fn diffs(steps: &[Step], is_wanted: impl Fn(Drift) -> bool, paint: Paint) -> String {
    let mut items = drift::items(steps);
    items.retain(|item| is_wanted(item.finding.drift));
    with_diffs(&items, "", paint)
}

/// All findings, with paths that start where the path of the file `policy` does.
pub fn diffs_beside(policy: &str, steps: &[Step], paint: Paint) -> String {
    with_diffs(&drift::items(steps), policy, paint)
}

fn with_diffs(items: &[Item<'_>], policy: &str, paint: Paint) -> String {
    let mut text = String::new();
    for (index, item) in items.iter().take(MAX_LINES).enumerate() {
        let path = path::beside(policy, item.step.path.as_str());
        text += &heading(*item, &path, paint);
        if index < MAX_DIFFS {
            text += &painted(&item.diff_as(&path), paint);
            text.push('\n');
        }
    }
    text + &left_out(items.len())
}

/// The diffs alone, for changes that are no drift.
pub fn bare_diffs(steps: &[Step], paint: Paint) -> String {
    let items = drift::items(steps);
    items.iter().take(MAX_DIFFS).map(|item| painted(&item.diff(), paint) + "\n").collect()
}

/// What applying the steps did, a line each.
pub fn actions(steps: &[Step], paint: Paint) -> String {
    action_lines("", steps, paint)
}

/// The same for a dry run.
pub fn planned_actions(steps: &[Step], paint: Paint) -> String {
    action_lines("would be ", steps, paint)
}

fn action_lines(opening: &str, steps: &[Step], paint: Paint) -> String {
    let mut text = String::new();
    for step in steps.iter().take(MAX_LINES) {
        text +=
            &format!("{} {}\n", paint.good(&format!("{:>7}", opening.to_owned() + action(step))), step.path);
    }
    text + &left_out(steps.len())
}

/// `2 created, 1 updated`
pub fn action_summary(steps: &[Step]) -> String {
    text::tally(steps.iter().map(action))
}

/// An annotation of GitHub Actions for each finding. `command` is the one that mends it.
pub fn github(steps: &[Step], folder: &str, command: &str) -> String {
    let mut text = String::new();
    for item in drift::items(steps) {
        let position = Position { file: item.step.path.to_string(), line: item.line(), column: 1 };
        let title = format!("rolecast: {}", item.label());
        let heading = heading(item, &position.file, Paint::default());
        let message = format!("{heading}{}help: {}", item.diff(), item.remedy(command));
        text += &diagnostics::annotation(Severity::Error, folder, Some(position), &title, &message);
    }
    text
}

fn heading(item: Item<'_>, path: &str, paint: Paint) -> String {
    let label = format!("{}:", item.label());
    let label = if item.finding.drift.is_conflict() { paint.bad(&label) } else { paint.notable(&label) };
    let mut line = format!("{label} {}", paint.bold(path));
    match item.finding.part {
        Part::File => {}
        Part::Block { .. } => line += " (block)",
        Part::Keys(_) => line += " (keys)",
    }
    if let Some(remark) = item.remark() {
        line += &format!(": {remark}");
    }
    line + "\n"
}

fn action(step: &Step) -> &'static str {
    match (&step.before, &step.after) {
        _ if !step.changes_file() => "kept",
        (None, _) => "created",
        (_, None) => "deleted",
        _ => "updated",
    }
}

pub fn painted(diff: &str, paint: Paint) -> String {
    let mut text = String::new();
    for (index, line) in diff.lines().enumerate() {
        let is_header = index < 2;
        text += &match line.chars().next() {
            _ if is_header => paint.dim(line),
            Some('+') => paint.good(line),
            Some('-') => paint.bad(line),
            Some('@') => paint.dim(line),
            _ => line.to_owned(),
        };
        text.push('\n');
    }
    text
}

pub fn left_out(total: usize) -> String {
    if total > MAX_LINES { format!("... and {} more\n", total - MAX_LINES) } else { String::new() }
}
