//! Finds the parts of the form in Markdown, where each may be a heading, a label or a table's row.

use super::labels::{self, COLONS, Slot, Statement};
use super::lines::{self, LineKind, MarkdownLine};
use super::words;
use crate::policy::Policy;
use crate::routing::Fact;

/// The level of a heading that is written with a line below it.
const UNDERLINED_LEVEL: usize = 2;

/// The parts that the text states, in its order.
pub fn statements<'a>(policy: &'a Policy, text: &str) -> Vec<Statement<'a>> {
    let text = without_comments(text);
    let lines = lines::classify(&text);
    let mut reader = StatementReader { policy, statements: Vec::new(), opened_by: None };
    for (index, line) in lines.iter().enumerate() {
        match line.kind {
            LineKind::Heading { level, title } => reader.read_heading(line.text, level, title),
            LineKind::Prose if is_underlined_label(policy, line, lines.get(index + 1)) => {
                reader.read_heading(line.text, UNDERLINED_LEVEL, line.text);
            }
            LineKind::Prose => reader.read_prose(line.text),
            LineKind::Code => reader.append(line.text),
            LineKind::Fence => {}
        }
    }
    reader.statements
}

struct StatementReader<'a> {
    policy: &'a Policy,
    statements: Vec<Statement<'a>>,
    /// What opened the last statement, for as long as further lines belong to it.
    opened_by: Option<Opener>,
}

#[derive(Clone, Copy)]
enum Opener {
    Heading { level: usize },
    Label,
}

impl<'a> StatementReader<'a> {
    fn read_heading(&mut self, line: &str, level: usize, title: &str) {
        if let Some(statement) = labels::statement(self.policy, title) {
            self.statements.push(statement);
            self.opened_by = Some(Opener::Heading { level });
            return;
        }
        // Any other heading ends the statement, unless it is a subheading of the statement's own.
        match self.opened_by {
            Some(Opener::Heading { level: open_level }) if level > open_level => self.append(line),
            _ => self.opened_by = None,
        }
    }

    fn read_prose(&mut self, line: &str) {
        if let Some(statement) = labelled_line(self.policy, line)
            && self.is_meant_as_label(&statement, line)
        {
            self.statements.push(statement);
            self.opened_by = Some(Opener::Label);
        } else {
            self.append(line);
        }
    }

    /// Adds a line to the open statement. A line outside any statement is passed over.
    fn append(&mut self, line: &str) {
        if self.opened_by.is_some()
            && !is_rule(line)
            && let Some(statement) = self.statements.last_mut()
        {
            statement.text.push('\n');
            statement.text.push_str(line);
        }
    }

    /// Whether a line that looks like a label starts a statement. Below a field's heading, a line
    /// such as `status: 200` is that field's text, so there it takes bold type or a value that fits.
    fn is_meant_as_label(&self, statement: &Statement<'_>, line: &str) -> bool {
        let value = statement.text.as_str();
        let mut is_nested = matches!(self.opened_by, Some(Opener::Heading { .. }));
        let value_fits = match statement.slot {
            Slot::FactList => {
                // `Facts: we know little` is a sentence, and no list.
                let is_sentence = value.contains(' ') && !value.contains(['=', ':', ',']);
                return is_bold(line) || !is_sentence;
            }
            // A list of facts reads its own lines.
            Slot::Fact(_) if self.is_in_fact_list() => return false,
            Slot::Fact(index) => is_value_of(&self.policy.routing.facts[index], value),
            Slot::Field(name) => {
                if line.starts_with([' ', '\t']) {
                    is_nested = true;
                }
                fits_field(self.policy, name, value)
            }
        };

        let is_repeated = self.statements.iter().any(|earlier| earlier.slot == statement.slot);
        if is_repeated { value_fits && !is_nested } else { value_fits || is_bold(line) || !is_nested }
    }

    fn is_in_fact_list(&self) -> bool {
        self.opened_by.is_some() && self.statements.last().is_some_and(|last| last.slot == Slot::FactList)
    }
}

/// Reads `Label: value`, `**Label**` or `| Label | value |`. A row counts even without the header
/// that Markdown asks of a table.
fn labelled_line<'a>(policy: &'a Policy, line: &str) -> Option<Statement<'a>> {
    if let Some(row) = line.trim().strip_prefix('|') {
        let (label, value) = row.split_once('|')?;
        let slot = labels::slot(policy, label)?;
        return Some(Statement { slot, text: value.trim_end_matches('|').trim().to_owned() });
    }
    if is_bold(line) || line.contains(COLONS) { labels::statement(policy, line) } else { None }
}

/// Whether the value shows that the field is meant. Any text may be a route, so for a field that
/// states one every value fits.
fn fits_field(policy: &Policy, name: &str, value: &str) -> bool {
    let field = &policy.handoff[name];
    if field.stage.is_some() {
        return true;
    }
    let Some(fact) = &field.fact else { return false };
    let Ok(index) = policy.routing.fact(fact) else { return false };
    is_value_of(&policy.routing.facts[index], value)
}

fn is_value_of(fact: &Fact, text: &str) -> bool {
    words::stated_value(fact, text).is_some()
}

/// Markdown takes any text above a rule for a heading. People also put a rule below a field's text,
/// so only a label of the form counts as one.
fn is_underlined_label(policy: &Policy, line: &MarkdownLine<'_>, next: Option<&MarkdownLine<'_>>) -> bool {
    next.is_some_and(|next| is_rule(next.text))
        && !line.text.contains(':')
        && labels::slot(policy, line.text).is_some()
}

/// Whether the line is `---` or `===`, or a longer such line.
fn is_rule(line: &str) -> bool {
    let line = line.trim();
    line.len() >= 3 && line.chars().all(|c| matches!(c, '-' | '='))
}

/// Whether the line, or the list item that it is, starts in bold type.
fn is_bold(line: &str) -> bool {
    line.trim_start_matches(['-', ' ']).starts_with("**")
}

/// Removes the form's hints and any other comment, wherever it stands. A comment that is never
/// closed hides nothing.
fn without_comments(text: &str) -> String {
    let mut pieces = text.split("<!--");
    let mut kept = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once("-->") {
            Some((_comment, after)) => kept.push_str(after),
            None => kept.push_str(piece),
        }
    }
    kept
}
