//! Reads a handoff as people and agents write one: in YAML or in Markdown, alone or in a code fence.

use std::sync::Arc;

use serde_json::Value;

use super::approval::{self, Approval};
use super::fact_list::{self, Item};
use super::labels::{self, Slot, Statement};
use super::lines::{self, LineKind, MarkdownLine};
use super::{Claim, FACTS_HEADING, Filled, Flaw, Subject, how_to_state, markdown, words, yaml};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::source::Source;
use crate::base::text;
use crate::format::yaml::{Budget, parse};
use crate::format::{Format, document};
use crate::policy::Policy;

const YAML_ENDINGS: [&str; 3] = [".yaml", ".yml", ".json"];

/// The name under which a flaw of the whole text is reported.
const WHOLE_TEXT: &str = "handoff";

/// A form that is introduced by one of these words is not the handoff.
pub(super) const SAMPLE_WORDS: [&str; 8] =
    ["sample", "example", "template", "例", "記入例", "サンプル", "テンプレート", "見本"];

/// Fails only for a file that is named as YAML and does not parse. Any other text gives a handoff,
/// if perhaps an empty one.
pub fn read(source: &Arc<Source>, policy: &Policy) -> Result<Filled> {
    let file_name = source.origin.to_string().to_lowercase();
    let whole_text = text::lf(&source.text).replace('\r', "\n");
    let text = lines::without_comments(&whole_text);
    let lines = lines::classify(&text);
    let fenced = between_outer_fences(&lines);
    if fenced.is_none() && YAML_ENDINGS.iter().any(|ending| file_name.ends_with(ending)) {
        parse_tree(source)?;
    }

    let mut filler =
        Filler { policy, filled: Filled { plain_text: words::plain(&text), ..Filled::default() } };
    let mut statements = if file_name.ends_with(".md") {
        markdown::statements(policy, &lines)
    } else {
        statements_in_either_format(policy, &whole_text)
    };
    // Agents like to put the form into a code fence, with a word of their own around it.
    if let Some(fenced) = fenced
        && statements.iter().all(|statement| is_stray(policy, statement))
    {
        let inside = statements_in_either_format(policy, &fenced);
        if inside.len() > statements.len() {
            let is_sample = |line: &MarkdownLine<'_>| words::has_any(line.text, &SAMPLE_WORDS);
            if lines.iter().take_while(|line| line.kind != LineKind::Fence).any(is_sample) {
                filler.doubt(
                    WHOLE_TEXT,
                    "its only form is a sample in a code fence; write the handoff outside the fence",
                );
            } else {
                statements = inside;
            }
        }
    }
    if let Some(opening) = lines.iter().find(|line| line.kind == LineKind::UnclosedFence) {
        let problem = format!("the code fence {} is never closed; close it", opening.text.trim());
        filler.doubt(WHOLE_TEXT, problem);
    }
    for statement in &statements {
        filler.add(statement);
    }
    Ok(filler.filled)
}

/// YAML takes most JSON, but not the pairs of escapes by which JSON writes an emoji.
fn parse_tree(source: &Arc<Source>) -> Result<Value> {
    match document::parse(Format::Json, &source.text) {
        Ok(json) => Ok(Value::Object(json.keys)),
        Err(_) => parse(source, &Budget::default()),
    }
}

/// Whether a statement outside a fence only looks like one, as `Status: done` does.
fn is_stray(policy: &Policy, statement: &Statement<'_>) -> bool {
    let first_line = Statement::new(statement.slot, statement.text.lines().next().unwrap_or_default());
    matches!(statement.slot, Slot::Field(_))
        && statement.slot.decides_route(policy)
        && !first_line.has_fitting_value(policy)
}

/// The text between the first code fence and the last.
fn between_outer_fences(lines: &[MarkdownLine<'_>]) -> Option<String> {
    let first = lines.iter().position(|line| line.kind == LineKind::Fence)?;
    let last = lines.iter().rposition(|line| line.kind == LineKind::Fence)?;
    if first == last {
        return None;
    }
    Some(lines[first + 1..last].iter().map(|line| format!("{}\n", line.text)).collect())
}

/// Reads the text as YAML if that gives any part of the form, and else as Markdown.
fn statements_in_either_format<'a>(policy: &'a Policy, text: &str) -> Vec<Statement<'a>> {
    let markdown_text = lines::without_comments(text);
    let lines = lines::classify(&markdown_text);
    // A form with headings may well parse as YAML, to which the headings are comments.
    if !lines.iter().any(|line| is_heading_of_form(policy, line))
        && let Ok(tree) = parse_tree(&Source::file("", text))
    {
        let statements = yaml::statements(policy, &tree);
        if !statements.is_empty() {
            return statements;
        }
    }
    markdown::statements(policy, &lines)
}

/// A heading with one `#` does not count, since a comment in YAML looks the same.
fn is_heading_of_form(policy: &Policy, line: &MarkdownLine<'_>) -> bool {
    let LineKind::Heading { level, title } = line.kind else { return false };
    level > 1 && labels::slot(policy, title.split([':', '：']).next().unwrap_or(title)).is_some()
}

struct Filler<'a> {
    policy: &'a Policy,
    filled: Filled,
}

impl Filler<'_> {
    fn add(&mut self, statement: &Statement<'_>) {
        let text = statement.text.trim();
        let plain = words::plain(text);
        match statement.slot {
            Slot::Field(name) => self.add_field(name, text, plain),
            Slot::Fact(index) => {
                // Further facts may follow on its line and below it. Only the first line must be one.
                let name = &self.policy.routing.facts[index].name;
                let (first_line, below) = plain.split_once('\n').unwrap_or((&plain, ""));
                self.add_items(fact_list::items(&self.policy.routing, &format!("- {name}: {first_line}")));
                for line in below.lines() {
                    let mut items = fact_list::items(&self.policy.routing, line);
                    items.retain(|item| !matches!(item, Item::Unknown(_)));
                    self.add_items(items);
                }
            }
            Slot::FactList => self.add_fact_list(&plain, statement.has_fields),
        }
    }

    fn add_field(&mut self, name: &str, text: &str, plain: String) {
        let field = &self.policy.handoff[name];
        let fact = field.fact.as_ref().and_then(|fact| self.policy.routing.fact(fact).ok());
        // A fact's default must not stand in for a value that is said to be still open.
        let has_default = fact.is_some_and(|fact| self.policy.routing.facts[fact].default.is_some());
        if words::bare(&plain).is_empty() || words::is_placeholder(&plain) && !has_default {
            return;
        }
        if field.approval {
            match approval::read(&plain) {
                Approval::Absent => return,
                Approval::Qualified if field.required => {
                    self.doubt(name, "also says that something is not approved; cite only what is");
                }
                Approval::Qualified | Approval::Cited => {}
            }
        }

        let subjects = [fact.map(Subject::Fact), field.stage.clone().map(Subject::Route)];
        for subject in subjects.into_iter().flatten() {
            self.filled.claims.push(Claim { field: name.to_owned(), subject, text: plain.clone() });
        }
        match self.filled.fields.get_mut(name) {
            Some(earlier) if fact.is_none() => *earlier += &format!("\n{text}"),
            Some(_) => {}
            None => {
                self.filled.fields.insert(name.to_owned(), text.to_owned());
            }
        }
    }

    fn add_fact_list(&mut self, plain: &str, has_fields: bool) {
        self.filled.fact_lists.push(plain.to_owned());
        let mut items = Vec::new();
        let mut indent_of_fact = None;
        for line in plain.lines() {
            let mut on_line = fact_list::items(&self.policy.routing, line);
            let indent = line.len() - line.trim_start().len();
            // What is indented below a fact explains it.
            if indent_of_fact.is_some_and(|above| indent > above) {
                on_line.retain(|item| !matches!(item, Item::Unknown(name) if !self.is_near_a_fact(name)));
            } else if let Some(first) = on_line.first() {
                indent_of_fact = if matches!(first, Item::Fact { .. }) { Some(indent) } else { None };
            }
            items.extend(on_line);
        }
        // Prose may follow a list, but cannot take its place.
        if let Some(Item::Sentence(sentence)) = items.first()
            && items.iter().all(|item| matches!(item, Item::Sentence(_)))
            && !has_fields
        {
            let problem =
                format!("{} names no fact; write each as `name: value`, or `none`", words::quoted(sentence));
            self.doubt(FACTS_HEADING, problem);
        }
        self.add_items(items);
    }

    fn is_near_a_fact(&self, name: &str) -> bool {
        let names: Vec<&str> = self.policy.routing.facts.iter().map(|fact| fact.name.as_str()).collect();
        text::nearest(name, &names).is_some()
    }

    fn add_items(&mut self, items: Vec<Item>) {
        let facts = &self.policy.routing.facts;
        for item in items {
            match item {
                // The blank form has no value for a fact that has no default.
                Item::Fact { fact, text } if words::is_blank(&text) && facts[fact].default.is_none() => {}
                Item::Fact { fact, text } => {
                    let field = facts[fact].name.clone();
                    self.filled.claims.push(Claim { field, subject: Subject::Fact(fact), text });
                }
                Item::Unclear { fact } => {
                    let problem = format!(
                        "it is unclear whether this holds; {}",
                        how_to_state(self.policy, &facts[fact])
                    );
                    self.doubt(&facts[fact].name, problem);
                }
                Item::Unknown(name) => {
                    let unknown = Diagnostic::unknown("fact", &name, facts.iter().map(|fact| &fact.name));
                    let problem = format!("no such fact; {}", unknown.help.unwrap_or_default());
                    self.doubt(words::quoted(&name).trim_matches('`'), problem);
                }
                Item::Defaults | Item::Sentence(_) => {}
            }
        }
    }

    fn doubt(&mut self, field: &str, problem: impl Into<String>) {
        self.filled.doubts.push(Flaw::new(field, problem));
    }
}
