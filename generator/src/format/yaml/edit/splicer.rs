//! Walks a document beside its old tree and its new one, and splices the text where they differ.

use std::collections::HashMap;
use std::ops::Range;

use saphyr_parser::ScalarStyle;
use serde_json::{Map, Value};

use super::node::{Entry, Kind, Node, line_end};
use crate::format::quote;
use crate::format::splice::lines::{line_before, line_start, next_line};
use crate::format::yaml::write::{prose, write_block, write_entry};

const MERGE_KEY: &str = "<<";

pub struct Splicer<'a> {
    text: &'a str,
    /// Each range with the text that replaces it, in which lines end in LF.
    splices: Vec<(Range<usize>, String)>,
    /// The new value of each anchor that was passed and stays.
    anchors: HashMap<usize, Value>,
}

/// What a value stands in, which decides how it may be written.
#[derive(Clone, Copy)]
enum Holder<'a> {
    /// An entry of a map that has no brackets around it.
    Entry(&'a Entry),
    /// A list that has no brackets around it, or the document.
    Lines,
    Brackets,
}

impl<'a> Splicer<'a> {
    pub fn new(text: &'a str) -> Splicer<'a> {
        Splicer { text, splices: Vec::new(), anchors: HashMap::new() }
    }

    pub fn document(&mut self, root: &Node, old: &Value, new: &Value) {
        self.value(root, Holder::Lines, old, new);
    }

    pub fn empty_document(&mut self, new: &Map<String, Value>) {
        let mut lines = String::new();
        if !self.text.is_empty() && !self.text.ends_with('\n') {
            lines.push('\n');
        }
        for (key, value) in new {
            lines += &entry_lines(key, value, "");
            lines.push('\n');
        }
        self.insert(self.text.len(), lines);
    }

    /// `None` if two splices overlap.
    pub fn finish(mut self, line_ending: &str) -> Option<String> {
        // The sort is stable, so what is added to a map comes before what is added to its parent.
        self.splices.sort_by_key(|(range, _)| (range.start, range.end));
        let mut edited = String::new();
        let mut done = 0;
        for (range, replacement) in &self.splices {
            edited += self.text.get(done..range.start)?;
            edited += &replacement.replace('\n', line_ending);
            done = range.end;
        }
        Some(edited + &self.text[done..])
    }

    fn insert(&mut self, offset: usize, text: String) {
        self.splices.push((offset..offset, text));
    }

    fn value(&mut self, node: &Node, holder: Holder, old: &Value, new: &Value) {
        let mut keeps_anchor = true;
        match (&node.kind, old, new) {
            (Kind::Alias(anchor), ..) if self.anchors.get(anchor) == Some(new) => {}
            (Kind::Empty | Kind::Scalar(_), ..) if old == new => {}
            (Kind::Scalar(style), _, Value::String(text)) => self.text_value(node, holder, *style, text),
            (Kind::Scalar(_), _, Value::Bool(_) | Value::Number(_)) if !node.is_block_text() => {
                self.splices.push((node.range.clone(), quote::yaml(new)));
            }
            (Kind::Map(entries), Value::Object(old), Value::Object(new))
                if entries.iter().any(|entry| stays(entry, new)) =>
            {
                self.map(node, entries, old, new);
            }
            (Kind::List(items), Value::Array(old), Value::Array(new))
                if !old.is_empty() && (old.len() == new.len() || new.starts_with(old)) =>
            {
                self.list(node, items, old, new);
            }
            (Kind::Map(_) | Kind::List(_), ..) if old == new => {}
            _ => {
                self.replace(node, holder, new);
                keeps_anchor = false;
            }
        }
        if node.anchor > 0 && keeps_anchor {
            self.anchors.insert(node.anchor, new.clone());
        }
    }

    /// Text in the place of a scalar, in the same style where that can hold it.
    fn text_value(&mut self, node: &Node, holder: Holder, style: ScalarStyle, text: &str) {
        let has_lines = text.contains('\n');
        let written = match (style, holder) {
            (ScalarStyle::SingleQuoted, _) if !text.contains(char::is_control) => {
                format!("'{}'", text.replace('\'', "''"))
            }
            (ScalarStyle::DoubleQuoted, _) if !has_lines => quote::yaml_text(text),
            (_, Holder::Entry(entry)) => prose(text, &self.text_indent(node, entry)),
            _ => quote::yaml_word(text),
        };
        // A comment stays on the line of the key, where it is not part of a block of text.
        let (first_line, other_lines) = written.split_at(written.find('\n').unwrap_or(written.len()));
        if node.is_block_text() {
            let header_end = line_end(self.text, node.range.start);
            let header = &self.text[node.range.start..header_end];
            let comment = &header[header.find([' ', '\t']).unwrap_or(header.len())..];
            self.splices.push((node.range.clone(), format!("{first_line}{comment}{other_lines}")));
        } else {
            self.splices.push((node.range.clone(), first_line.to_owned()));
            if !other_lines.is_empty() {
                self.insert(line_end(self.text, node.range.end), other_lines.to_owned());
            }
        }
    }

    /// What `prose` takes as the indentation of a key, so that a block of text stays as deep as it was.
    fn text_indent(&self, node: &Node, entry: &Entry) -> String {
        let key_indent = self.indent(entry.start);
        if node.is_block_text() {
            let mut lines = self.text[node.range.clone()].lines().skip(1);
            if let Some(line) = lines.find(|line| !line.trim().is_empty()) {
                let depth = line.len() - line.trim_start_matches(' ').len();
                return " ".repeat(depth.saturating_sub(2).max(key_indent.len()));
            }
        }
        key_indent
    }

    fn replace(&mut self, node: &Node, holder: Holder, new: &Value) {
        let is_on_one_line = !self.text[node.range.clone()].contains('\n');
        let has_lines = new.as_str().is_some_and(|text| text.contains('\n'));
        let stays_on_its_line = match node.kind {
            Kind::Empty => false,
            Kind::Scalar(_) | Kind::Alias(_) => is_on_one_line && !has_lines,
            Kind::List(_) | Kind::Map(_) => node.is_flow(self.text) && is_flat(new),
        };
        let splice = match holder {
            Holder::Entry(entry) if !stays_on_its_line => {
                let indent = self.indent(entry.start);
                let lines = entry_lines(&entry.name, new, &indent);
                (entry.start..node.range.end, lines[indent.len()..].to_owned())
            }
            _ if matches!(node.kind, Kind::Empty) => (node.range.clone(), format!(" {}", quote::yaml(new))),
            _ => (node.range.clone(), quote::yaml(new)),
        };
        self.splices.push(splice);
    }

    fn list(&mut self, node: &Node, items: &[Node], old: &[Value], new: &[Value]) {
        let is_flow = node.is_flow(self.text);
        let holder = if is_flow { Holder::Brackets } else { Holder::Lines };
        let mut end = node.range.start;
        for (item, (old, new)) in items.iter().zip(old.iter().zip(new)) {
            self.value(item, holder, old, new);
            end = item.range.end;
        }
        for value in &new[old.len()..] {
            if is_flow {
                self.insert(end, format!(", {}", quote::yaml(value)));
            } else {
                let line = format!("\n{}- {}", self.indent(node.range.start), quote::yaml(value));
                self.insert(line_end(self.text, end), line);
            }
        }
    }

    fn map(&mut self, node: &Node, entries: &[Entry], old: &Map<String, Value>, new: &Map<String, Value>) {
        let is_flow = node.is_flow(self.text);
        let Some(last) = entries.iter().rposition(|entry| stays(entry, new)) else { return };
        // The keys that need no entry of their own, with their values.
        let mut merged = Map::new();
        for (index, entry) in entries.iter().enumerate() {
            if entry.name == MERGE_KEY {
                self.merge(&entry.value, old, &mut merged);
            } else if let (Some(old), Some(new)) = (old.get(&entry.name), new.get(&entry.name)) {
                let holder = if is_flow { Holder::Brackets } else { Holder::Entry(entry) };
                self.value(&entry.value, holder, old, new);
            } else {
                let start = line_start(self.text, entry.start);
                let end = line_end(self.text, entry.value.range.end);
                let range = if !is_flow && index > last && end < self.text.len() {
                    // The line break after it stays, since an outer map may add its entries there.
                    start - if self.text[..start].ends_with("\r\n") { 2 } else { 1 }..end
                } else if !is_flow && self.text[start..entry.start].trim().is_empty() {
                    start..next_line(self.text, entry.value.range.end)
                } else if index < last {
                    entry.start..entries[index + 1].start
                } else {
                    entries[index - 1].value.range.end..entry.value.range.end
                };
                self.splices.push((range, String::new()));
            }
        }
        let written: HashMap<_, _> = entries.iter().map(|entry| (&entry.name, entry)).collect();
        for (key, value) in new {
            if written.contains_key(key) || merged.get(key) == Some(value) {
                continue;
            }
            if is_flow {
                let pair = format!(", {}: {}", quote::yaml_word(key), quote::yaml(value));
                self.insert(entries[last].value.range.end, pair);
            } else {
                self.add_lines(&entries[last], key, value);
            }
        }
    }

    /// Adds what the value of a `<<` brings to a map whose values were `old`.
    fn merge(&mut self, node: &Node, old: &Map<String, Value>, merged: &mut Map<String, Value>) {
        let mut base = Map::new();
        match &node.kind {
            Kind::Alias(anchor) => {
                if let Some(Value::Object(map)) = self.anchors.get(anchor) {
                    base = map.clone();
                }
            }
            Kind::List(items) => {
                for item in items {
                    self.merge(item, old, merged);
                }
            }
            Kind::Map(entries) => {
                for entry in entries {
                    if let Some(value) = old.get(&entry.name) {
                        base.insert(entry.name.clone(), value.clone());
                    }
                }
                self.anchors.insert(node.anchor, Value::Object(base.clone()));
            }
            Kind::Empty | Kind::Scalar(_) => {}
        }
        for (key, value) in base {
            merged.entry(key).or_insert(value);
        }
    }

    /// Adds an entry to a map whose last one is `last`.
    fn add_lines(&mut self, last: &Entry, key: &str, value: &Value) {
        let lines = entry_lines(key, value, &self.indent(last.start));
        let end = line_end(self.text, last.value.range.end);
        if !self.would_change_text(last.value.last()) {
            // A text that ends in a line break needs one after it, even at the end of the file.
            let ending = if end == self.text.len() && lines.contains('\n') { "\n" } else { "" };
            self.insert(end, format!("\n{lines}{ending}"));
            return;
        }
        let mut start = line_start(self.text, last.start);
        while let Some(above) = line_before(self.text, start)
            && self.text[above.clone()].trim_start().starts_with('#')
        {
            start = above.start;
        }
        self.insert(start, lines + "\n");
    }

    /// Whether a line after this value would change the line breaks that its text ends in.
    fn would_change_text(&self, node: &Node) -> bool {
        let header = self.text[node.range.clone()].split_whitespace().next().unwrap_or_default();
        let ends_the_file = node.range.end == self.text.len();
        node.is_block_text() && (header.contains('+') || (ends_the_file && !header.contains('-')))
    }

    /// Spaces up to the column of an offset.
    fn indent(&self, offset: usize) -> String {
        " ".repeat(offset - line_start(self.text, offset))
    }
}

fn stays(entry: &Entry, new: &Map<String, Value>) -> bool {
    entry.name == MERGE_KEY || new.contains_key(&entry.name)
}

/// Whether a value reads well on one line.
fn is_flat(value: &Value) -> bool {
    match value {
        Value::Object(map) => map.values().all(|value| !value.is_object() && is_flat(value)),
        Value::String(text) => !text.contains('\n'),
        _ => true,
    }
}

/// An entry with no line break at its end. One at the top level has a line for each key, like its siblings.
fn entry_lines(key: &str, value: &Value, indent: &str) -> String {
    let mut text = String::new();
    match value {
        Value::Object(map) if indent.is_empty() && !map.is_empty() => write_block(&mut text, 0, key, map),
        _ => write_entry(&mut text, 0, key, value),
    }
    let mut lines = Vec::new();
    for line in text.lines() {
        lines.push(if line.is_empty() { String::new() } else { format!("{indent}{line}") });
    }
    lines.join("\n")
}
