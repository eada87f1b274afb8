//! Input text, and places in it that a diagnostic can point at.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::diagnostic::Result;
use crate::mirror::{FolderGlob, Originals};
use crate::yaml;

/// The most that a policy may hold, with its layers and included text and with aliases expanded.
pub const MAX_BYTES: usize = 64 << 20;

/// How the pure core asks for the files that a policy names. Paths use `/` and are relative to
/// the policy's folder.
pub trait Inputs {
    /// The content of a file, or `None` if there is none.
    fn read(&self, path: &str) -> Result<Option<File>>;
    /// The files below a folder, relative to it and sorted.
    fn list(&self, folder: &str) -> Result<Vec<String>>;
    /// The files that a mirror with this glob copies.
    fn originals(&self, glob: &FolderGlob) -> Result<Originals>;
}

/// For a policy that names no files, such as a preset.
pub struct NoInputs;

impl Inputs for NoInputs {
    fn read(&self, _: &str) -> Result<Option<File>> {
        Ok(None)
    }

    fn list(&self, _: &str) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn originals(&self, _: &FolderGlob) -> Result<Originals> {
        Ok(Originals::default())
    }
}

/// A file as it lies on disk.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct File {
    pub bytes: Vec<u8>,
    pub executable: bool,
    /// It was reached through a symbolic link of its own name.
    pub linked: bool,
    /// Its mode lets nobody write to it.
    pub read_only: bool,
}

/// A named text with no BOM and LF line endings.
#[derive(Debug)]
pub struct Source {
    pub name: String,
    pub text: String,
    outline: OnceLock<yaml::Outline>,
    /// The offset of each line break, for turning thousands of places into lines.
    line_ends: OnceLock<Vec<usize>>,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Source> {
        let mut text = text.into();
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        if text.contains('\r') {
            text = text.replace("\r\n", "\n");
        }
        Arc::new(Source { name: name.into(), text, outline: OnceLock::new(), line_ends: OnceLock::new() })
    }

    pub fn decode(name: &str, bytes: Vec<u8>) -> Result<Arc<Source>> {
        Ok(Source::new(name, crate::text::decode(name, bytes)?))
    }

    fn outline(&self) -> &yaml::Outline {
        self.outline.get_or_init(|| yaml::Outline::of(&self.text))
    }
}

/// Somewhere in a source. A key path becomes a position only when it is shown.
#[derive(Clone, Debug)]
pub struct Place {
    pub source: Arc<Source>,
    spot: Spot,
}

#[derive(Clone, Debug)]
enum Spot {
    Key(Vec<String>),
    Value(Vec<String>),
    Span(Range<usize>),
}

/// A place as people read it; line and column count from 1.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Position {
    pub file: String,
    pub line: usize,
    pub column: usize,
}

impl Place {
    /// The value at a key path of a YAML source. List items are named by their index.
    pub fn value(source: &Arc<Source>, path: &[impl AsRef<str>]) -> Place {
        let path = path.iter().map(|key| key.as_ref().to_owned()).collect();
        Place { source: source.clone(), spot: Spot::Value(path) }
    }

    pub fn span(source: &Arc<Source>, range: Range<usize>) -> Place {
        Place { source: source.clone(), spot: Spot::Span(range) }
    }

    /// The key that holds this value.
    pub fn key(self) -> Place {
        match self.spot {
            Spot::Value(path) => Place { spot: Spot::Key(path), ..self },
            _ => self,
        }
    }

    /// Whether this is a key that is in the text, and not just the place of its parent.
    pub fn is_written(&self) -> bool {
        self.written_key().is_some()
    }

    fn written_key(&self) -> Option<Range<usize>> {
        let Spot::Key(path) = &self.spot else { return None };
        self.source.outline().key(path)
    }

    /// The first `needle` from here on.
    pub fn find(&self, needle: &str) -> Option<Place> {
        let start = self.range().start;
        let at = start + self.source.text[start..].find(needle)?;
        Some(Place::span(&self.source, at..at + needle.len()))
    }

    /// The bytes to underline, always on character boundaries inside the text.
    pub fn range(&self) -> Range<usize> {
        let text = &self.source.text;
        let range = match &self.spot {
            Spot::Key(path) | Spot::Value(path) => self
                .written_key()
                .unwrap_or_else(|| yaml::token(text, self.source.outline().value_start(path))),
            Spot::Span(range) => range.clone(),
        };
        text.floor_char_boundary(range.start)..text.ceil_char_boundary(range.end.max(range.start))
    }

    pub fn position(&self) -> Position {
        let Source { name, text, line_ends, .. } = &*self.source;
        let line_ends = line_ends.get_or_init(|| memchr::memchr_iter(b'\n', text.as_bytes()).collect());
        let offset = self.range().start;
        let lines_above = line_ends.partition_point(|&end| end < offset);
        let line_start = if lines_above == 0 { 0 } else { line_ends[lines_above - 1] + 1 };
        let column = text[line_start..offset].chars().count() + 1;
        Position { file: name.clone(), line: lines_above + 1, column }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}
