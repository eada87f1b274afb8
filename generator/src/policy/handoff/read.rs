//! Reads a handoff as people and agents write one: YAML, or Markdown with headings, labels or a table.

use std::sync::Arc;

use serde_json::Value;

use super::{FACTS_HEADING, Filled, words};
use crate::base::diagnostic::Result;
use crate::base::source::Source;
use crate::base::text;
use crate::format::yaml;
use crate::policy::Policy;

/// What a label names.
#[derive(Clone, Copy, PartialEq)]
enum Slot<'a> {
    Field(&'a str),
    Fact(usize),
    /// A list of facts.
    Facts,
}

pub fn read(source: &Arc<Source>, policy: &Policy) -> Result<Filled> {
    let name = source.origin.to_string().to_lowercase();
    let tree = |text| yaml::parse(&Source::new(source.origin.clone(), text), &yaml::Budget::default());
    if [".yaml", ".yml", ".json"].iter().any(|ending| name.ends_with(ending))
        && fenced(&source.text).is_none()
    {
        tree(source.text.as_str())?;
    }
    let reading = |text, may_be_yaml: bool| {
        let mut reader = Reader { policy, entries: Vec::new() };
        let has_field =
            |line| heading(line).is_some_and(|(level, title)| level > 1 && reader.label(title).is_some());
        if may_be_yaml && !str::lines(text).any(has_field) {
            tree(text).iter().for_each(|tree| reader.tree(tree));
        }
        if reader.entries.is_empty() {
            reader.markdown(&without_comments(text));
        }
        reader
    };
    // Agents like to put the form into a code fence, with a word of their own around it.
    let (whole, inside) = (
        reading(source.text.as_str(), !name.ends_with(".md")),
        fenced(&source.text).map(|text| reading(text, true)),
    );
    let is_the_form =
        |inside: &Reader<'_>| inside.entries.len() > whole.entries.len() && whole.entries.len() < 2;
    Ok(inside.filter(is_the_form).unwrap_or(whole).finish())
}

struct Reader<'a> {
    policy: &'a Policy,
    entries: Vec<(Slot<'a>, String)>,
}

impl<'a> Reader<'a> {
    /// The field or fact that a label names, whatever its case, numbering and markup.
    fn slot(&self, label: &str) -> Option<Slot<'a>> {
        let plain = |label: &str| text::fold(label.trim_matches(|c: char| !c.is_alphanumeric()));
        let unnumbered = label.trim_start_matches(|c: char| !c.is_alphabetic());
        let spellings = [plain(label), plain(unnumbered.split(['(', '（']).next().unwrap_or_default())];
        let is = |name: &str| spellings.contains(&plain(name));
        let mut fields = self.policy.handoff.iter();
        let field = fields
            .find(|(name, field)| is(name) || is(&field.title) || field.fact.as_deref().is_some_and(is));
        let fact = || self.policy.routing.facts.iter().position(|fact| is(&fact.name)).map(Slot::Fact);
        let list = || {
            (is(FACTS_HEADING) || is("facts") || is(self.policy.language.phrase(FACTS_HEADING)))
                .then_some(Slot::Facts)
        };
        field.map(|(name, _)| Slot::Field(name)).or_else(fact).or_else(list)
    }

    /// `Label: value`, or a label alone.
    fn label<'t>(&self, line: &'t str) -> Option<(Slot<'a>, &'t str)> {
        let (label, value) = line.split_once([':', '：']).unwrap_or((line, ""));
        Some((self.slot(label)?, value.trim_start_matches(['*', '_']).trim()))
    }

    fn tree(&mut self, tree: &Value) {
        for (key, value) in tree.as_object().into_iter().flatten() {
            match self.slot(key) {
                Some(slot) => self.entries.push((slot, flattened(value))),
                // Such as a wrapper around the whole.
                None => self.tree(value),
            }
        }
    }

    fn markdown(&mut self, text: &str) {
        let lines: Vec<_> = text.lines().collect();
        // `open` is the level of the heading that opened the current entry; a label counts as deepest.
        const LABEL: usize = usize::MAX;
        let (mut open, mut fenced) = (None, false);
        for (index, &line) in lines.iter().enumerate() {
            fenced ^= is_fence(line);
            let underlined = lines.get(index + 1).is_some_and(|next| is_rule(next))
                && self.slot(line).is_some()
                && !line.contains(':');
            let heading = heading(line).or(underlined.then_some((2, line))).filter(|_| !fenced);
            let start = match heading {
                Some((level, title)) => self.label(title).map(|found| (level, found)),
                None if fenced => None,
                None => self
                    .labelled(line, open.is_some(), open.is_some_and(|level| level != LABEL))
                    .map(|found| (LABEL, found)),
            };
            if let Some((level, (slot, value))) = start {
                self.entries.push((slot, value.to_owned()));
                open = Some(level);
            } else if heading.is_some_and(|(level, _)| Some(level) <= open) {
                open = None;
            } else if let Some((_, content)) =
                self.entries.last_mut().filter(|_| open.is_some() && !is_rule(line) && !is_fence(line))
            {
                *content += &format!("\n{line}");
            }
        }
    }

    /// A line that starts an entry without being a heading. Below a field's heading, a line such as
    /// `status: 200` is that field's text, so there it takes bold type or a value that fits.
    fn labelled<'t>(
        &self,
        line: &'t str,
        in_entry: bool,
        under_heading: bool,
    ) -> Option<(Slot<'a>, &'t str)> {
        let bold = line.trim_start_matches(['-', ' ']).starts_with("**");
        let (slot, value) = match line.trim().strip_prefix('|') {
            Some(row) => row
                .split_once('|')
                .and_then(|(label, value)| Some((self.slot(label)?, value.trim_end_matches('|').trim())))?,
            None => self.label(line).filter(|_| bold || line.contains([':', '：']))?,
        };
        let routing = &self.policy.routing;
        let (fact, is_route) = match slot {
            Slot::Fact(fact) => (Some(fact), false),
            Slot::Facts => {
                return (bold || !value.contains(' ') || value.contains(['=', ':', ',']))
                    .then_some((slot, value));
            }
            Slot::Field(name) => {
                let field = &self.policy.handoff[name];
                (field.fact.as_ref().and_then(|fact| routing.fact(fact).ok()), field.stage.is_some())
            }
        };
        let fits =
            is_route || fact.is_some_and(|fact| words::stated_value(&routing.facts[fact], value).is_some());
        let taken = self.entries.iter().any(|(own, _)| *own == slot);
        let nested = under_heading || line.starts_with([' ', '\t']) && !matches!(slot, Slot::Fact(_));
        // In a list of facts, the list reads its own lines.
        if matches!((slot, self.entries.last()), (Slot::Fact(_), Some((Slot::Facts, _)))) && in_entry {
            return None;
        }
        (if taken { fits && !nested } else { fits || bold || !nested }).then_some((slot, value))
    }

    fn finish(self) -> Filled {
        let (routing, mut filled) = (&self.policy.routing, Filled::default());
        for (slot, content) in self.entries {
            let content = content.trim().to_owned();
            let word = content.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
            match slot {
                _ if words::is_blank(&content) => {}
                Slot::Facts if ["none", "default", "defaults"].contains(&word.as_str()) => {}
                Slot::Facts => {
                    filled.facts.extend(content.lines().flat_map(|line| words::facts(routing, line)))
                }
                Slot::Fact(fact) => {
                    let line = format!("{}: {content}", routing.facts[fact].name);
                    filled.facts.extend(words::facts(routing, &line));
                }
                Slot::Field(name) => match (&self.policy.handoff[name], filled.fields.get_mut(name)) {
                    (field, _) if field.approval && ["none", "n/a"].contains(&word.as_str()) => {}
                    // Stated twice, and the two must agree.
                    (crate::policy::Field { fact: Some(fact), .. }, Some(_)) => {
                        filled.facts.push((fact.clone(), content))
                    }
                    (_, Some(earlier)) => *earlier += &format!("\n{content}"),
                    (_, None) => drop(filled.fields.insert(name.to_owned(), content)),
                },
            }
        }
        // A form leaves a fact with no default blank, and a table of facts has a header.
        filled.facts.retain(|(name, value)| !words::is_blank(value) && !name.eq_ignore_ascii_case("fact"));
        filled
    }
}

fn heading(line: &str) -> Option<(usize, &str)> {
    let line = line.trim_start();
    let title = line.trim_start_matches('#');
    (title.len() < line.len() && title.starts_with([' ', '\t']))
        .then(|| (line.len() - title.len(), title.trim()))
}

fn is_rule(line: &str) -> bool {
    line.trim().len() >= 3 && line.trim().chars().all(|c| matches!(c, '-' | '='))
}

fn is_fence(line: &str) -> bool {
    ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence))
}

/// The text between the first code fence and the last.
fn fenced(text: &str) -> Option<&str> {
    let starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1));
    let mut fences = starts.filter(|&at| is_fence(text[at..].lines().next().unwrap_or_default()));
    text[fences.next()?..fences.next_back()?].split_once('\n').map(|(_, inside)| inside)
}

fn without_comments(text: &str) -> String {
    let mut pieces = text.split("<!--");
    let first = pieces.next().unwrap_or_default();
    std::iter::once(first)
        .chain(pieces.map(|piece| piece.split_once("-->").map_or(piece, |(_, after)| after)))
        .collect()
}

fn flattened(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(flattened).collect::<Vec<_>>().join("\n"),
        Value::Object(map) => map
            .iter()
            .map(|(key, value)| format!("{key}: {}", flattened(value)))
            .collect::<Vec<_>>()
            .join("\n"),
        other => other.to_string(),
    }
}
