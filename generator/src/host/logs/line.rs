//! Looks into a line of JSON without parsing all of it.
//!
//! A quote inside a JSON string is always escaped, so `"key":` in the raw bytes is a key and never
//! someone's text.

use std::borrow::Cow;
use std::ops::Deref;
use std::sync::OnceLock;

use memchr::memmem::{self, Finder};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::SkipReason;
use crate::routing;

/// The most characters of a name from a log that a report shows.
const MAX_NAME_CHARS: usize = 256;

/// A string that is borrowed from the line unless it has escapes. Serde would copy a bare `Cow` that
/// stands in an `Option`.
#[derive(Deserialize)]
pub struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// The `type` of each object on the way into a line: the line's own, that of the first object inside
/// it, and so on. It ends at an object in which another object opens before the type is given. It then
/// takes a parse to know the type.
pub struct Types<'a> {
    rest: &'a [u8],
}

impl<'a> Types<'a> {
    pub fn of(line: &'a [u8]) -> Types<'a> {
        Types { rest: line }
    }
}

impl<'a> Iterator for Types<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        const KEY: &[u8] = b"\"type\":\"";
        const BEFORE_Y: &[u8] = b"\"t";

        // Any return without a type leaves `rest` empty, which ends the iteration for good.
        let rest = std::mem::take(&mut self.rest);
        let object = &rest[memchr::memchr(b'{', rest)? + 1..];
        // One pass finds either the key, by its rarest letter, or the start of an inner object.
        for found in memchr::memchr2_iter(b'y', b'{', object) {
            if object[found] == b'{' {
                return None;
            }
            if object[..found].ends_with(BEFORE_Y)
                && let Some(value) = object[found - BEFORE_Y.len()..].strip_prefix(KEY)
            {
                let end = memchr::memchr(b'"', value)?;
                self.rest = value;
                return Some(&value[..end]);
            }
        }
        None
    }
}

/// A key as it is written, with its quotes and its colon, to be searched for at any depth.
pub struct KeyFinder {
    written: &'static str,
    /// Setting up a search takes time, so it is done once for all lines.
    finder: OnceLock<Finder<'static>>,
}

impl KeyFinder {
    pub const fn new(written: &'static str) -> KeyFinder {
        KeyFinder { written, finder: OnceLock::new() }
    }

    /// The values that the key has in a line, leaving out those that are no `T`. Each is parsed only
    /// when it is asked for.
    pub fn values<'a, T: Deserialize<'a>>(&self, line: &'a [u8]) -> impl Iterator<Item = T> {
        self.finder().find_iter(line).filter_map(|start| leading_value(&line[start + self.written.len()..]))
    }

    /// The line up to the key, followed by `closing` to end the objects that are open there.
    pub fn cut_before(&self, line: &[u8], closing: &str) -> Option<Vec<u8>> {
        let start = self.finder().find(line)?;
        Some([&line[..start], closing.as_bytes()].concat())
    }

    fn finder(&self) -> &Finder<'static> {
        self.finder.get_or_init(|| Finder::new(self.written))
    }
}

/// The JSON value that `bytes` start with. What follows it is not looked at.
fn leading_value<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Option<T> {
    let mut deserializer = serde_json::Deserializer::from_slice(bytes);
    T::deserialize(&mut deserializer).ok()
}

/// Whether the line has a key of this name at any depth. Use a [`KeyFinder`] to search many lines.
pub fn has_key(line: &[u8], name: &str) -> bool {
    let written = format!("\"{name}\":");
    memmem::find(line, written.as_bytes()).is_some()
}

pub fn parse<'a, T: Deserialize<'a>>(line: &'a [u8]) -> Result<T, SkipReason> {
    // One check of the whole line's encoding is much quicker than the parser's check of each key.
    let text = str::from_utf8(line).map_err(|_| SkipReason::Unreadable)?;
    serde_json::from_str(text).map_err(|_| SkipReason::Unreadable)
}

/// The outcome in an answer that is still a JSON string.
pub fn status(answer: &RawValue) -> Option<String> {
    let raw = answer.get();
    // Most of what a model says is no answer, and need not be decoded. The second search finds both
    // `Status` and `status`.
    if !raw.contains("STATUS") && !raw.contains("tatus") {
        return None;
    }
    let text = match serde_json::from_str::<String>(raw) {
        Ok(text) => text,
        // JavaScript writes half an emoji where it has cut a text, and Rust cannot decode that. The
        // line breaks are all that is needed here.
        Err(_) => raw.trim_matches('"').replace("\\n", "\n"),
    };
    Some(routing::status(&text)?.word.to_owned())
}

/// A role, model or id from a log, cut to length and with no control characters.
pub fn printable_name(text: &str) -> String {
    let characters = text.chars().take(MAX_NAME_CHARS);
    characters.map(|c| if c.is_control() { char::REPLACEMENT_CHARACTER } else { c }).collect()
}
