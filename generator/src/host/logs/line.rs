//! Looks into a line of JSON without parsing all of it.
//!
//! A quote inside a JSON string is always escaped, so `"key":` in the raw bytes is a key and never
//! someone's text.

use std::borrow::Cow;
use std::sync::OnceLock;

use memchr::memmem::Finder;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::Skip;

/// A string that is borrowed from the line unless it has escapes.
#[derive(Deserialize)]
pub struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl std::ops::Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// The `type` of each object on the way in: the line's, that of the first object inside it, and so
/// on. It ends at an object that does not open with its type, which then takes a parse to know.
pub fn types(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    const KEY: &[u8] = b"\"type\":\"";
    let mut rest = line;
    std::iter::from_fn(move || {
        rest = &rest[memchr::memchr(b'{', rest)? + 1..];
        let stop =
            |&at: &usize| rest[at] == b'{' || rest[..at].ends_with(b"\"t") && rest[at - 2..].starts_with(KEY);
        let at = memchr::memchr2_iter(b'y', b'{', rest).find(stop).filter(|&at| rest[at] != b'{')?;
        rest = &rest[at - 2 + KEY.len()..];
        Some(&rest[..memchr::memchr(b'"', rest)?])
    })
    .fuse()
}

/// A key with its quotes and colon, to be searched for at any depth.
pub struct Key {
    text: &'static str,
    finder: OnceLock<Finder<'static>>,
}

impl Key {
    pub const fn new(text: &'static str) -> Key {
        Key { text, finder: OnceLock::new() }
    }

    fn places(&self, line: &[u8]) -> impl Iterator<Item = usize> {
        self.finder.get_or_init(|| Finder::new(self.text)).find_iter(line)
    }

    pub fn values<'a, T: Deserialize<'a>>(&self, line: &'a [u8]) -> impl Iterator<Item = T> {
        let value = |at| {
            T::deserialize(&mut serde_json::Deserializer::from_slice(&line[at + self.text.len()..])).ok()
        };
        self.places(line).filter_map(value)
    }

    /// The line up to the key, with `closing` to end the objects that are open there.
    pub fn cut(&self, line: &[u8], closing: &str) -> Option<Vec<u8>> {
        Some([&line[..self.places(line).next()?], closing.as_bytes()].concat())
    }
}

/// One check of the encoding is much quicker than the parser's, which is one for each key.
pub fn parse<'a, T: Deserialize<'a>>(line: &'a [u8]) -> Result<T, Skip> {
    let text = str::from_utf8(line).map_err(|_| Skip::Unreadable)?;
    serde_json::from_str(text).map_err(|_| Skip::Unreadable)
}

/// The outcome in an answer that is still a JSON string.
pub fn status(answer: &RawValue) -> Option<String> {
    // Most of what a model says is no answer, and need not be decoded.
    let raw = Some(answer.get()).filter(|raw| ["STATUS", "tatus"].iter().any(|word| raw.contains(word)))?;
    // JavaScript writes half an emoji where it has cut a text, and Rust cannot decode that.
    let text = serde_json::from_str(raw).unwrap_or_else(|_| raw.trim_matches('"').replace("\\n", "\n"));
    crate::routing::status(&text)
}

/// A role, model or id from a log, made fit to print.
pub fn name(text: &str) -> String {
    text.chars().take(256).map(|c| if c.is_control() { '\u{fffd}' } else { c }).collect()
}
