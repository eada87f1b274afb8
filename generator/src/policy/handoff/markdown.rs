//! Finds the parts of the form in Markdown, where each may be a heading, a label or a table's row.

use std::collections::HashSet;

use super::labels::{self, Slot, Statement};
use super::lines::{LineKind, MarkdownLine};
use super::words;
use crate::policy::Policy;

/// The level of a heading that has no `#`: a label alone on its line.
const LEVEL_OF_LONE_LABEL: usize = 2;

/// What ends a label. People who write in Japanese type the full-width forms.
const COLONS: [char; 2] = [':', '：'];
const EQUALS_SIGNS: [char; 2] = ['=', '＝'];

/// What may part two statements on one line.
const SEPARATORS: [char; 12] = [',', ';', '.', '/', '|', '·', '•', '、', '。', '，', '／', '｜'];

/// A label has at most this many words.
const MAX_WORDS_IN_LABEL: usize = 4;

/// The parts that the lines state, in their order.
pub fn statements<'a>(policy: &'a Policy, lines: &[MarkdownLine<'_>]) -> Vec<Statement<'a>> {
    let mut reader = StatementReader { policy, statements: Vec::new(), stated: HashSet::new(), open: None };
    let mut is_after_gap = true;
    for (index, line) in lines.iter().enumerate() {
        let next = lines.get(index + 1).map_or("", |next| next.text);
        let text = without_quote_marks(line.text);
        match line.kind {
            LineKind::Heading { level, title } => reader.read_heading(text, level, title),
            LineKind::Prose if (is_after_gap || is_rule(next)) && is_lone_label(policy, text) => {
                reader.read_heading(text, LEVEL_OF_LONE_LABEL, text);
            }
            LineKind::Prose if reader.is_in_fact_list() && is_table_header(policy, text, next) => {}
            LineKind::Prose => reader.read_prose(text),
            LineKind::Code if reader.is_in_fact_list() => {
                reader.read_prose(text.split(" #").next().unwrap_or(text))
            }
            LineKind::Code => reader.append(line.text),
            LineKind::Fence | LineKind::UnclosedFence => {}
        }
        is_after_gap = text.trim().is_empty();
    }
    reader.statements
}

struct StatementReader<'a> {
    policy: &'a Policy,
    statements: Vec<Statement<'a>>,
    stated: HashSet<Slot<'a>>,
    /// The statement that further lines belong to.
    open: Option<Open>,
}

#[derive(Clone, Copy)]
struct Open {
    /// Its index among the statements.
    statement: usize,
    opener: Opener,
    /// The indent of its first line.
    indent: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Opener {
    Heading { level: usize },
    Label,
}

/// A line cut into what may be a label, and the rest.
struct Labelled<'t> {
    label: &'t str,
    value: String,
    /// The label is in bold type or in brackets.
    is_marked: bool,
}

impl<'a> StatementReader<'a> {
    fn read_heading(&mut self, line: &str, level: usize, title: &str) {
        // In `**Goal** (required)` the brackets belong to the label.
        let ends_in_remark = title.ends_with([')', '）']) && !title.contains(COLONS);
        let (label, value) = match split_label(title) {
            Some(labelled) if !(ends_in_remark && labelled.value.starts_with(['(', '（'])) => {
                (labelled.label, labelled.value)
            }
            _ => (title, String::new()),
        };
        if let Some(slot) = labels::slot(self.policy, label) {
            self.begin(Statement::new(slot, &value), Opener::Heading { level }, line);
            return;
        }
        // Any other heading ends the statement, unless it is a subheading of the statement's own.
        match self.open.map(|open| open.opener) {
            Some(Opener::Heading { level: open_level }) if level > open_level => {
                if !self.is_in_fact_list() {
                    self.append(line);
                }
            }
            _ => self.open = None,
        }
    }

    fn read_prose(&mut self, line: &str) {
        if self.is_in_fact_list() {
            for piece in pieces(self.policy, line, false) {
                self.read_in_fact_list(piece);
            }
            return;
        }
        let Some(statement) = self.labelled_statement(line) else {
            self.append_prose(line);
            return;
        };
        if !statement.slot.decides_route(self.policy) {
            self.begin(statement, Opener::Label, line);
            return;
        }
        let is_field = matches!(statement.slot, Slot::Field(_));
        for piece in pieces(self.policy, line, is_field) {
            match split_label(piece).and_then(|labelled| self.statement_of(&labelled)) {
                Some(statement) => self.begin(statement, Opener::Label, line),
                None => self.append(piece),
            }
        }
    }

    /// A list of facts reads its own lines, but fields and routes may stand among them.
    fn read_in_fact_list(&mut self, line: &str) {
        let policy = self.policy;
        let Some(labelled) = split_label(line) else {
            self.append(line);
            return;
        };
        let statement = match labels::stage(policy, labelled.label) {
            Some(stage) if self.is_below_heading() || words::after_bullet(line).is_some() => {
                let mut fields = policy.handoff.iter();
                let field = fields.find(|(_, field)| field.stage.as_deref() == Some(stage));
                // No field asks for this stage's route, so it is not checked.
                let Some((name, _)) = field else { return };
                Some(Statement::new(Slot::Field(name), &labelled.value))
            }
            _ => self.statement_of(&labelled),
        };
        match statement {
            Some(Statement { slot: Slot::FactList, text, .. }) => self.append(&text),
            Some(Statement { slot: Slot::Fact(_), .. }) | None => self.append_prose(line),
            Some(statement) if statement.slot.decides_route(policy) && !labelled.value.is_empty() => {
                if let Some(open) = self.open {
                    self.statements[open.statement].has_fields = true;
                }
                self.stated.insert(statement.slot);
                self.statements.push(statement);
            }
            Some(statement) => self.begin(statement, Opener::Label, line),
        }
    }

    fn begin(&mut self, statement: Statement<'a>, opener: Opener, line: &str) {
        self.open = Some(Open { statement: self.statements.len(), opener, indent: indent(line) });
        self.stated.insert(statement.slot);
        self.statements.push(statement);
    }

    /// Adds a line to the open statement. A line outside any statement is passed over.
    fn append(&mut self, line: &str) {
        if let Some(open) = self.open
            && !is_rule(line)
            && !is_tag(line)
        {
            let text = &mut self.statements[open.statement].text;
            text.push('\n');
            text.push_str(line);
        }
    }

    /// A label of the writer's own, such as `**Notes:**`, must not pass for a fact or an approval. In any
    /// other field it does no harm, and may take back what the field says.
    fn append_prose(&mut self, line: &str) {
        if let Some(Open { statement, opener: Opener::Label, .. }) = self.open
            && words::after_bullet(line).is_none()
            && split_label(line)
                .is_some_and(|labelled| labelled.is_marked && self.statement_of(&labelled).is_none())
        {
            let is_ended = match self.statements[statement].slot {
                Slot::Field(name) => self.policy.handoff[name].approval,
                Slot::Fact(_) | Slot::FactList => {
                    !line.contains(['=']) && !words::has_any(line, &["true", "false"])
                }
            };
            if is_ended {
                self.open = None;
            }
        }
        self.append(line);
    }

    fn statement_of(&self, labelled: &Labelled<'_>) -> Option<Statement<'a>> {
        Some(Statement::new(labels::slot(self.policy, labelled.label)?, &labelled.value))
    }

    /// The statement that a line starts, if it has a label and that is meant as one. Below a field's heading,
    /// a line such as `status: 200` is that field's text, so there it takes bold type or a value that fits.
    fn labelled_statement(&self, line: &str) -> Option<Statement<'a>> {
        let labelled = split_label(line)?;
        let statement = self.statement_of(&labelled)?;
        let is_indented = self.open.is_some_and(|open| indent(line) > open.indent);
        let is_meant = if statement.slot == Slot::FactList {
            // `Facts: we know little` is a sentence, and no list.
            let names: Vec<&str> = self.policy.routing.facts.iter().map(|fact| fact.name.as_str()).collect();
            let value = words::plain(&labelled.value);
            let is_sentence =
                value.trim().contains(' ') && !words::has_any(&value, &names) && !value.contains([':', '=']);
            labelled.is_marked || !is_sentence || !self.is_below_heading()
        } else if statement.has_fitting_value(self.policy) {
            // An indented line that is no item goes on with the item above it.
            !is_indented || words::after_bullet(line).is_some() || labelled.is_marked
        } else {
            let is_nested = self.is_below_heading() || is_indented;
            let is_repeated = self.stated.contains(&statement.slot);
            labelled.is_marked && !(is_repeated && is_nested) || !is_nested && !is_repeated
        };
        if is_meant { Some(statement) } else { None }
    }

    fn is_below_heading(&self) -> bool {
        self.open.is_some_and(|open| open.opener != Opener::Label)
    }

    fn is_in_fact_list(&self) -> bool {
        self.open.is_some_and(|open| self.statements[open.statement].slot == Slot::FactList)
    }
}

/// Reads `Label: value`, `label=value`, `**Label** value`, `【Label】value` or `| Label | value |`. A row
/// counts even without the header that Markdown asks of a table.
fn split_label(line: &str) -> Option<Labelled<'_>> {
    let line = words::after_bullet(line).unwrap_or(line).trim();
    if let Some(row) = line.strip_prefix('|') {
        let (label, cells) = row.split_once('|')?;
        let cells: Vec<&str> = cells.split('|').map(str::trim).filter(|cell| !cell.is_empty()).collect();
        return Some(Labelled { label, value: cells.join("; "), is_marked: false });
    }
    // A box changes what the line says, which only a list of facts can tell.
    if words::split_checkbox(line).0.is_some() || line.starts_with("~~") {
        return None;
    }

    let mut end_of_marks = None;
    for (opening, closing) in [("**【", "】"), ("【", "】"), ("**", "**"), ("__", "__")] {
        if let Some(marked) = line.strip_prefix(opening)
            && let Some(length) = marked.find(closing)
        {
            end_of_marks = Some(opening.len() + length + closing.len());
            break;
        }
    }
    let sign = line.find(|c| COLONS.contains(&c) || EQUALS_SIGNS.contains(&c));
    let end = match (sign, end_of_marks) {
        // A remark in brackets may stand between the marks and the colon.
        (Some(sign), Some(marks)) if sign < marks || line[marks..].trim_start().starts_with(['(', '（']) => {
            sign
        }
        (_, Some(marks)) => marks,
        (sign, None) => sign?,
    };
    let (label, rest) = line.split_at(end);
    let value = rest.strip_prefix("**").unwrap_or(rest).trim_start();
    let value =
        value.strip_prefix(|c| COLONS.contains(&c) || EQUALS_SIGNS.contains(&c) || c == '—').unwrap_or(value);
    // In `**Label:** value` the label's markup ends after the colon.
    let is_still_marked = label.matches("**").count() % 2 == 1 || label.matches("__").count() % 2 == 1;
    let value = if is_still_marked { value.trim_start_matches(['*', '_']) } else { value };
    // In `` `label: value` `` the code goes on after the colon.
    let opening_mark = if label.matches('`').count() % 2 == 1 { "`" } else { "" };
    Some(Labelled {
        label,
        value: format!("{opening_mark}{}", value.trim()),
        is_marked: end_of_marks.is_some(),
    })
}

/// Cuts a line such as `Status: READY / Risk: LOW` before each further label of a field that decides a
/// route, and with `at_facts` before the other facts too.
fn pieces<'t>(policy: &Policy, line: &'t str, at_facts: bool) -> Vec<&'t str> {
    if line.trim_start().starts_with('|') {
        return vec![line];
    }
    let mut pieces = Vec::new();
    let mut start = 0;
    // Where the text after the latest colon begins.
    let mut value_start = None;
    let mut depth = 0usize;
    for (offset, character) in line.char_indices() {
        match character {
            '(' | '（' => depth += 1,
            ')' | '）' => depth = depth.saturating_sub(1),
            _ if depth == 0 && (COLONS.contains(&character) || EQUALS_SIGNS.contains(&character)) => {
                if let Some(value_start) = value_start
                    && let Some(label_start) = start_of_label(policy, &line[value_start..offset], at_facts)
                {
                    pieces.push(line[start..value_start + label_start].trim_end_matches(is_gap));
                    start = value_start + label_start;
                }
                value_start = Some(offset + character.len_utf8());
            }
            _ => {}
        }
    }
    pieces.push(&line[start..]);
    pieces
}

/// Where a label begins in the text between two colons. It has to follow a separator or a value of one
/// word, since in `SOL if sensitive: true` it belongs to the remark.
fn start_of_label(policy: &Policy, text: &str, at_facts: bool) -> Option<usize> {
    let gaps = text.rmatch_indices(is_gap).map(|(offset, gap)| offset + gap.len());
    let mut starts: Vec<usize> =
        gaps.filter(|&start| !text[start..].starts_with(is_gap)).take(MAX_WORDS_IN_LABEL).collect();
    starts.reverse();
    starts.into_iter().find(|&start| {
        let before = text[..start].trim();
        let is_set_off = before.ends_with(SEPARATORS) || !words::bare(before).contains(' ');
        let is_label = match labels::slot(policy, &text[start..]) {
            Some(Slot::Fact(_)) => at_facts,
            Some(slot) => slot.decides_route(policy),
            None => false,
        };
        is_set_off && is_label && !words::bare(before).is_empty()
    })
}

fn is_gap(character: char) -> bool {
    character.is_whitespace() || SEPARATORS.contains(&character)
}

/// Whether a line is only the title of a field, as in plain text or above a rule. Markdown takes any text
/// above a rule for a heading, but people also put a rule below a field's text.
fn is_lone_label(policy: &Policy, line: &str) -> bool {
    let is_plain = words::after_bullet(line).is_none() && split_label(line).is_none();
    is_plain && matches!(labels::slot(policy, line), Some(Slot::Field(_) | Slot::FactList))
}

/// Whether a row only names the columns below it.
fn is_table_header(policy: &Policy, line: &str, next: &str) -> bool {
    let is_delimiter_row = next.contains('|') && next.contains('-') && words::bare(next).is_empty();
    let names_a_fact = split_label(line)
        .is_some_and(|labelled| !matches!(labels::slot(policy, labelled.label), None | Some(Slot::FactList)));
    is_delimiter_row && !names_a_fact
}

/// Whether the line is `---` or `===`, or a longer such line.
fn is_rule(line: &str) -> bool {
    let line = line.trim();
    line.len() >= 3 && line.chars().all(|c| matches!(c, '-' | '='))
}

/// Whether the line only closes a tag around the form, such as `</task>`.
fn is_tag(line: &str) -> bool {
    let name = line.trim().strip_prefix("</").and_then(|rest| rest.strip_suffix('>'));
    name.is_some_and(|name| name.chars().all(words::is_spelled))
}

fn without_quote_marks(line: &str) -> &str {
    match line.trim_start().strip_prefix('>') {
        Some(quoted) if quoted.is_empty() || quoted.starts_with(' ') => {
            quoted.strip_prefix(' ').unwrap_or(quoted)
        }
        _ => line,
    }
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}
