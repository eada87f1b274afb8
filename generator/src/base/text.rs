//! Small helpers for names and prose.

use std::borrow::Cow;

use indexmap::IndexMap;
use sha2::{Digest, Sha256};

use super::code::Code;
use super::diagnostic::{Diagnostic, Result};

/// Bytes as text. Everything that Rolecast reads is UTF-8.
pub fn decode(name: &str, bytes: Vec<u8>) -> Result<String> {
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = valid.iter().filter(|&&byte| byte == b'\n').count() + 1;
        Diagnostic::error(Code::Syntax, format!("{name} is not UTF-8 (line {line})"))
            .help("save it as UTF-8")
            .into()
    })
}

/// A name without the differences that people and hosts overlook: case, `-`, `_` and spaces.
pub fn fold(name: &str) -> String {
    name.chars()
        .filter(|c| !matches!(c, '-' | '_') && !c.is_whitespace())
        .flat_map(char::to_lowercase)
        .collect()
}

/// The index of `name` among `known`: spelled exactly if possible, else in any letter case.
pub fn position(name: &str, known: impl IntoIterator<Item: AsRef<str>, IntoIter: Clone>) -> Option<usize> {
    let mut known = known.into_iter();
    if let Some(exact) = known.clone().position(|candidate| candidate.as_ref() == name) {
        return Some(exact);
    }
    let name = name.to_lowercase();
    known.position(|candidate| candidate.as_ref().to_lowercase() == name)
}

/// The spelling in `known` of `name`, or an error that suggests one.
pub fn pick<'a, T: AsRef<str> + ?Sized + 'a>(
    what: &str,
    name: &str,
    known: impl IntoIterator<Item = &'a T, IntoIter: Clone>,
) -> std::result::Result<&'a str, Diagnostic> {
    let known = known.into_iter();
    if let Some(index) = position(name, known.clone())
        && let Some(spelling) = known.clone().nth(index)
    {
        return Ok(spelling.as_ref());
    }
    Err(Diagnostic::unknown(what, name, known))
}

/// The candidate that `name` is most likely a slip for.
pub fn nearest<'a>(name: &str, candidates: &'a [impl AsRef<str>]) -> Option<&'a str> {
    const MAX_SLIPS: usize = 3;
    let name = fold(name);
    let length = name.chars().count();
    // A longer name has room for more slips before it is another word.
    let mut fewest_slips = (length / 3).clamp(1, MAX_SLIPS) + 1;
    let mut nearest = None;
    for candidate in candidates {
        let folded = fold(candidate.as_ref());
        if folded.chars().count().abs_diff(length) > MAX_SLIPS {
            continue;
        }
        let slips = strsim::osa_distance(&name, &folded);
        if slips < fewest_slips {
            fewest_slips = slips;
            nearest = Some(candidate.as_ref());
        }
    }
    nearest
}

/// `` `a`, `b` or `c` ``
pub fn choices(names: &[impl AsRef<str>]) -> String {
    listing(names, "or")
}

/// `` `a`, `b` and `c` ``
pub fn names(names: &[impl AsRef<str>]) -> String {
    listing(names, "and")
}

fn listing(names: &[impl AsRef<str>], conjunction: &str) -> String {
    const SHOWN: usize = 20;
    let mut items: Vec<_> = names.iter().take(SHOWN).map(|name| format!("`{}`", name.as_ref())).collect();
    if names.len() > SHOWN {
        items.push(format!("{} more", names.len() - SHOWN));
    }
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} {conjunction} {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// `1 file`, `2 files`
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// How often each word occurs, as in `2 created, 1 updated`.
pub fn tally<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let mut counts: IndexMap<_, usize> = IndexMap::new();
    for word in words {
        *counts.entry(word).or_default() += 1;
    }
    let counted: Vec<_> = counts.iter().map(|(word, count)| format!("{count} {word}")).collect();
    counted.join(", ")
}

/// `acceptance_criteria` as `Acceptance criteria`.
pub fn title(name: &str) -> String {
    let words = name.replace(['_', '-'], " ");
    let mut letters = words.chars();
    match letters.next() {
        Some(first) => format!("{}{}", first.to_uppercase(), letters.as_str()),
        None => String::new(),
    }
}

/// The text with LF line endings.
pub fn lf(text: &str) -> Cow<'_, str> {
    if text.contains('\r') { text.replace("\r\n", "\n").into() } else { text.into() }
}

/// SHA-256 in hexadecimal, which is how hosts record what the user has approved.
pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The line, counted from 1, that the byte at `offset` is in.
pub fn line_at(text: &str, offset: usize) -> usize {
    text[..text.floor_char_boundary(offset)].matches('\n').count() + 1
}
