//! Where each value of a document starts and ends, and in what style it is written.

use std::ops::Range;

use saphyr_parser::{Event, Parser, ScalarStyle};

/// One value as it is written.
pub struct Node {
    /// Without its anchor, and without the comments and blank lines after it.
    pub range: Range<usize>,
    /// The parser numbers anchors from 1, so 0 stands for none.
    pub anchor: usize,
    pub kind: Kind,
}

pub enum Kind {
    /// Nothing is written, as after `key:`.
    Empty,
    Scalar(ScalarStyle),
    Alias(usize),
    List(Vec<Node>),
    Map(Vec<Entry>),
}

pub struct Entry {
    pub name: String,
    /// The offset of the key.
    pub start: usize,
    pub value: Node,
}

impl Node {
    /// `None` if the text holds no value, or does not parse.
    pub fn of(text: &str) -> Option<Node> {
        // The parser counts characters, and everything else here counts bytes.
        let mut offsets = Vec::new();
        if !text.is_ascii() {
            offsets.extend(text.char_indices().map(|(offset, _)| offset));
            offsets.push(text.len());
        }
        let offset = |index: usize| offsets.get(index).copied().unwrap_or(index).min(text.len());
        let mut events = Vec::new();
        for parsed in Parser::new_from_str(text) {
            let (event, span) = parsed.ok()?;
            if !matches!(event, Event::StreamStart | Event::DocumentStart(_)) {
                events.push((event, offset(span.start.index())..offset(span.end.index())));
            }
        }
        let root = Reader { text, events: events.into_iter().peekable() }.node(0)?;
        if matches!(root.kind, Kind::Empty) { None } else { Some(root) }
    }

    /// Whether this is a list or a map in brackets.
    pub fn is_flow(&self, text: &str) -> bool {
        text[self.range.start..].starts_with(['[', '{'])
    }

    /// The value that is written last in this one.
    pub fn last(&self) -> &Node {
        let child = match &self.kind {
            Kind::List(items) => items.last(),
            Kind::Map(entries) => entries.last().map(|entry| &entry.value),
            Kind::Empty | Kind::Scalar(_) | Kind::Alias(_) => None,
        };
        child.map_or(self, Node::last)
    }

    pub fn is_block_text(&self) -> bool {
        matches!(self.kind, Kind::Scalar(ScalarStyle::Literal | ScalarStyle::Folded))
    }
}

/// The end of the line that `offset` is in, before its line break.
pub fn line_end(text: &str, offset: usize) -> usize {
    offset + text[offset..].find(['\r', '\n']).unwrap_or(text.len() - offset)
}

struct Reader<'a> {
    text: &'a str,
    events: std::iter::Peekable<std::vec::IntoIter<(Event<'a>, Range<usize>)>>,
}

impl Reader<'_> {
    /// Reads the next value. What came before it ends at `after`.
    fn node(&mut self, after: usize) -> Option<Node> {
        let (event, span) = self.events.next()?;
        let is_block_text = matches!(event, Event::Scalar(_, ScalarStyle::Literal | ScalarStyle::Folded, ..));
        let span = if is_block_text { span } else { self.without_anchor(span) };
        match event {
            Event::Alias(target) => Some(Node { range: span, anchor: 0, kind: Kind::Alias(target) }),
            Event::Scalar(_, ScalarStyle::Plain, anchor, _) if self.is_empty(&span) => {
                let end = self.find(after, &[':', '-']).map_or(after, |sign| sign + 1);
                Some(Node { range: end..end, anchor, kind: Kind::Empty })
            }
            Event::Scalar(_, style, anchor, _) => Some(Node {
                range: self.scalar_range(style, span, after)?,
                anchor,
                kind: Kind::Scalar(style),
            }),
            Event::SequenceStart(anchor, _) => {
                let mut items = Vec::new();
                let start = self.find(after, &['-', '['])?;
                let mut end = start;
                while !matches!(self.events.peek()?.0, Event::SequenceEnd) {
                    let item = self.node(end)?;
                    end = item.range.end;
                    items.push(item);
                }
                Some(Node { range: self.close(start, end)?, anchor, kind: Kind::List(items) })
            }
            Event::MappingStart(anchor, _) => {
                let mut entries = Vec::new();
                let mut end = span.start;
                while !matches!(self.events.peek()?.0, Event::MappingEnd) {
                    let (Event::Scalar(name, style, ..), key) = self.events.next()? else { return None };
                    let key = self.scalar_range(style, key, end)?;
                    let value = self.node(key.end)?;
                    end = value.range.end;
                    entries.push(Entry { name: name.into_owned(), start: key.start, value });
                }
                let start = match entries.first() {
                    Some(first) if !self.text[span.start..].starts_with('{') => first.start,
                    _ => span.start,
                };
                Some(Node { range: self.close(start, end)?, anchor, kind: Kind::Map(entries) })
            }
            _ => None,
        }
    }

    /// The parser's span starts at a value's anchor, if it has one.
    fn without_anchor(&self, span: Range<usize>) -> Range<usize> {
        let mut rest = &self.text[span.start..];
        while rest.starts_with(['&', '!', '#']) {
            let length = if rest.starts_with('#') { rest.find('\n') } else { rest.find(char::is_whitespace) };
            rest = rest[length.unwrap_or(rest.len())..].trim_start();
        }
        let start = self.text.len() - rest.len();
        start..span.end.max(start)
    }

    /// The parser gives a value that is left out the place of a sign beside it.
    fn is_empty(&self, span: &Range<usize>) -> bool {
        matches!(self.text[span.clone()].trim(), "" | ":" | "-" | "," | "}" | "]")
    }

    /// The range of a collection whose last member ends at `end`.
    fn close(&mut self, start: usize, end: usize) -> Option<Range<usize>> {
        self.events.next()?;
        if self.text[start..].starts_with(['[', '{']) {
            return Some(start..self.find(end, &[']', '}'])? + 1);
        }
        Some(start..end)
    }

    /// The parser's span leaves out a block's header, and may take in the comment after a closing quote.
    fn scalar_range(&self, style: ScalarStyle, span: Range<usize>, after: usize) -> Option<Range<usize>> {
        match style {
            ScalarStyle::Plain => Some(span),
            ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted => {
                Some(span.start..span.start + quoted_length(&self.text[span.start..])?)
            }
            ScalarStyle::Literal | ScalarStyle::Folded => {
                let header = self.find(after, &['|', '>'])?;
                let last_character = self.text[..span.end].trim_end().len();
                Some(header..line_end(self.text, last_character.max(header)))
            }
        }
    }

    /// The first of `signs` from `start` on that is in no comment, anchor or tag.
    fn find(&self, start: usize, signs: &[char]) -> Option<usize> {
        let mut offset = start;
        loop {
            let rest = &self.text[offset..];
            offset += match rest.chars().next()? {
                sign if signs.contains(&sign) => return Some(offset),
                '#' => rest.find('\n')?,
                '&' | '!' => rest.find(char::is_whitespace)?,
                other => other.len_utf8(),
            };
        }
    }
}

/// The length of the quoted text that `text` starts with, with its quotes.
fn quoted_length(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let quote = *bytes.first()?;
    let mut index = 1;
    loop {
        match (quote, *bytes.get(index)?) {
            (b'"', b'\\') => index += 2,
            (b'\'', b'\'') if bytes.get(index + 1) == Some(&b'\'') => index += 2,
            (_, byte) if byte == quote => return Some(index + 1),
            _ => index += 1,
        }
    }
}
