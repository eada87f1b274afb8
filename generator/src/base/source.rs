//! Input text, and places in it that a diagnostic can point at.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::diagnostic::{Diagnostic, Result};
use super::key_path::KeyPath;
use super::outline::{self, Outline};
use super::text;

/// The most that a policy may hold, with its layers and included text and with aliases expanded.
pub const MAX_BYTES: usize = 64 << 20;

/// Where a text comes from.
#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    /// A file of the user's. The path is relative to the policy's folder, or as the user typed it.
    File(String),
    /// A preset, by its name.
    Preset(&'static str),
    /// A file of a built-in pack, by its path below `packs/`.
    BuiltIn(String),
    /// Rolecast made the text up, and this word says from what.
    Made(&'static str),
}

impl Origin {
    /// The path of a file of the user's.
    pub fn file(&self) -> Option<&str> {
        match self {
            Origin::File(path) => Some(path),
            Origin::Preset(_) | Origin::BuiltIn(_) | Origin::Made(_) => None,
        }
    }

    /// Whether this is the copy of a file from another git repository.
    pub fn is_fetched(&self) -> bool {
        self.file().is_some_and(super::path::is_vendored)
    }

    /// A path that is written in this text, made relative to the policy's folder.
    pub fn resolve(&self, path: &str) -> std::result::Result<String, Diagnostic> {
        super::path::beside_in_reach(self.file().unwrap_or_default(), path)
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Origin::File(path) => f.write_str(path),
            Origin::Preset(name) => write!(f, "<preset>/{name}.yaml"),
            Origin::BuiltIn(path) => write!(f, "<built-in>/{path}"),
            Origin::Made(from) => write!(f, "<{from}>"),
        }
    }
}

/// A text with no BOM and LF line endings.
#[derive(Debug)]
pub struct Source {
    pub origin: Origin,
    pub text: String,
    outline: OnceLock<Outline>,
    /// The offset of each line break, for turning thousands of places into lines.
    line_ends: OnceLock<Vec<usize>>,
}

impl Source {
    pub fn new(origin: Origin, text: impl Into<String>) -> Arc<Source> {
        let mut text = text.into();
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        if text.contains('\r') {
            text = text.replace("\r\n", "\n");
        }
        Arc::new(Source { origin, text, outline: OnceLock::new(), line_ends: OnceLock::new() })
    }

    /// The text of a file of the user's.
    pub fn file(path: &str, text: impl Into<String>) -> Arc<Source> {
        Source::new(Origin::File(path.to_owned()), text)
    }

    /// The same, from the file's bytes.
    pub fn decode(path: &str, bytes: Vec<u8>) -> Result<Arc<Source>> {
        Ok(Source::file(path, text::decode(path, bytes)?))
    }

    fn outline(&self) -> &Outline {
        self.outline.get_or_init(|| Outline::of(&self.text))
    }
}

/// Says where the value at a key path was written. List items are named by their index.
pub trait Places {
    fn place(&self, path: &[&str]) -> Place;
}

/// Somewhere in a source. A key path becomes a position only when it is shown.
#[derive(Clone, Debug)]
pub struct Place {
    pub source: Arc<Source>,
    target: Target,
}

#[derive(Clone, Debug)]
enum Target {
    Key(KeyPath),
    Value(KeyPath),
    Span(Range<usize>),
}

/// A place as people read it.
#[derive(Clone, Debug, serde::Serialize, schemars::JsonSchema)]
pub struct Position {
    /// The file's path, or a name in angle brackets for a preset or a built-in pack.
    pub file: String,
    /// Counted from 1.
    pub line: usize,
    /// Counted from 1, in characters.
    pub column: usize,
}

impl Place {
    /// The value at a key path of a YAML source. List items are named by their index.
    pub fn value(source: &Arc<Source>, path: &[impl AsRef<str>]) -> Place {
        Place { source: source.clone(), target: Target::Value(path.iter().collect()) }
    }

    pub fn span(source: &Arc<Source>, range: Range<usize>) -> Place {
        Place { source: source.clone(), target: Target::Span(range) }
    }

    /// The rest of the line from an offset.
    pub fn line(source: &Arc<Source>, offset: usize) -> Place {
        let line = source.text[offset..].lines().next().unwrap_or_default();
        Place::span(source, offset..offset + line.trim_end().len())
    }

    /// The YAML token that starts at an offset.
    pub fn token(source: &Arc<Source>, offset: usize) -> Place {
        Place::span(source, outline::token(&source.text, offset))
    }

    /// The key path in its source, unless it is a span of text.
    pub fn path(&self) -> Option<&KeyPath> {
        if let Target::Key(path) | Target::Value(path) = &self.target { Some(path) } else { None }
    }

    /// A value inside this one. A span of text has none, and stays as it is.
    pub fn below(&self, keys: &[impl AsRef<str>]) -> Place {
        let Target::Value(path) = &self.target else { return self.clone() };
        let whole_path = path.iter().map(String::as_str).chain(keys.iter().map(AsRef::as_ref));
        Place { source: self.source.clone(), target: Target::Value(whole_path.collect()) }
    }

    /// The key that holds this value.
    pub fn key(self) -> Place {
        match self.target {
            Target::Value(path) => Place { target: Target::Key(path), ..self },
            _ => self,
        }
    }

    /// Whether this is a key or a span that is in the text, and not just the place of its parent.
    pub fn is_written(&self) -> bool {
        matches!(self.target, Target::Span(_)) || self.written_key().is_some()
    }

    fn written_key(&self) -> Option<Range<usize>> {
        let Target::Key(path) = &self.target else { return None };
        self.source.outline().key(path)
    }

    /// Moves to a copy of the source in which these texts are blotted out. Every offset stays as it is.
    pub fn mask(&mut self, secrets: &[String]) {
        let mut text = self.source.text.clone();
        for line in secrets.iter().flat_map(|secret| secret.lines()).filter(|line| !line.is_empty()) {
            text = text.replace(line, &"*".repeat(line.len()));
        }
        if text != self.source.text {
            *self = Place::span(&Source::new(self.source.origin.clone(), text), self.range());
        }
    }

    /// The first `needle` from here on.
    pub fn find(&self, needle: &str) -> Option<Place> {
        let start = self.range().start;
        let found = start + self.source.text[start..].find(needle)?;
        Some(Place::span(&self.source, found..found + needle.len()))
    }

    /// The bytes to underline, always on character boundaries inside the text.
    pub fn range(&self) -> Range<usize> {
        let text = &self.source.text;
        let range = match (&self.target, self.written_key()) {
            (_, Some(key)) => key,
            (Target::Key(path) | Target::Value(path), None) => {
                outline::token(text, self.source.outline().value_start(path))
            }
            (Target::Span(range), None) => range.clone(),
        };
        text.floor_char_boundary(range.start)..text.ceil_char_boundary(range.end.max(range.start))
    }

    pub fn position(&self) -> Position {
        let Source { origin, text, line_ends, .. } = &*self.source;
        let line_ends = line_ends.get_or_init(|| memchr::memchr_iter(b'\n', text.as_bytes()).collect());
        let offset = self.range().start;
        let lines_above = line_ends.partition_point(|&end| end < offset);
        let line_start = if lines_above == 0 { 0 } else { line_ends[lines_above - 1] + 1 };
        let column = text[line_start..offset].chars().count() + 1;
        Position { file: origin.to_string(), line: lines_above + 1, column }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}
