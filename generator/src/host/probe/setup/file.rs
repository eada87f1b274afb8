//! One of the files that a host reads.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use crate::format::Format;
use crate::format::document::{self, Document, Malformed};

pub struct HostFile {
    /// The index of its folder among the setup's layers.
    pub layer: usize,
    /// Its path relative to that folder, with `/` between the parts.
    pub name: String,
    pub path: PathBuf,
    /// Its path as the user is shown it.
    pub shown: String,
    pub kind: FileKind,
    pub text: String,
    pub is_link: bool,
    /// Rolecast renders all or part of it.
    pub is_output: bool,
    /// What it is parsed as. `Text` stands for YAML.
    pub format: Format,
    pub document: Result<Document, Malformed>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum FileKind {
    Role,
    Settings,
    /// A file that holds only hooks.
    Hooks,
    /// The rules that `rolecast guard` reads.
    GuardRules,
    /// Standing instructions, which may carry the routing.
    Instructions,
    /// Any other output of a pack with a probe of its own.
    Other,
}

impl HostFile {
    /// Its top-level keys, or `None` if it does not parse.
    pub fn keys(&self) -> Option<&Map<String, Value>> {
        let document = self.document.as_ref().ok()?;
        Some(&document.keys)
    }

    pub fn get(&self, key: &[&str]) -> Option<&Value> {
        document::get(self.keys()?, key)
    }

    /// Whether it is the file at a canonical path.
    pub fn is_at(&self, canonical: &Path) -> bool {
        dunce::canonicalize(&self.path).is_ok_and(|real| real == canonical)
    }

    /// Whether it is JSON that parses only because Rolecast takes comments and trailing commas.
    pub fn is_loose_json(&self) -> bool {
        let text = self.text.trim_start_matches('\u{feff}');
        if self.document.is_err() || text.trim().is_empty() {
            return false;
        }
        serde_json::from_str::<IgnoredAny>(text).is_err()
    }
}

/// Joins a name with `/` between its parts to a folder, with the system's own separator.
pub fn join(folder: &Path, name: &str) -> PathBuf {
    let mut path = folder.to_owned();
    path.extend(name.split('/'));
    path
}

/// A file's text, or `None` if there is no such file.
pub fn read_text(path: &Path) -> io::Result<Option<String>> {
    let metadata = match fs::metadata(path) {
        Ok(metadata) => metadata,
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        Err(error) => return Err(error),
    };
    // Reading a pipe or a device might never end.
    if !metadata.is_file() {
        return Ok(None);
    }
    let bytes = fs::read(path)?;
    Ok(Some(String::from_utf8_lossy(&bytes).into_owned()))
}

pub fn is_yaml(name: &str) -> bool {
    name.ends_with(".yaml") || name.ends_with(".yml")
}

/// Parses a host's file, taking `Text` for YAML.
pub fn parse(format: Format, text: &str) -> Result<Document, Malformed> {
    if format != Format::Text {
        return document::parse(format, text);
    }
    let yaml = text.trim_start_matches('\u{feff}');
    let yaml = yaml.strip_prefix("---").unwrap_or(yaml);
    let document = document::parse(Format::Frontmatter, &format!("---\n{yaml}\n---\n"))?;
    // Only a text with a second document has a body, and nothing has looked at the keys in that.
    if document.body.is_empty() {
        Ok(document)
    } else {
        Err(Malformed { message: "it has a second document".to_owned(), at: 0, line: 1 })
    }
}

/// The keys of a file that a host keeps for itself. There are none if it cannot be read or parsed.
pub fn read_keys(path: &Path) -> Map<String, Value> {
    let Ok(Some(text)) = read_text(path) else { return Map::new() };
    match parse(Format::of(&path.to_string_lossy()), &text) {
        Ok(document) => document.keys,
        Err(_) => Map::new(),
    }
}
