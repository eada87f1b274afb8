//! Reads frontmatter as each host does, which is often more than YAML allows.

use std::collections::HashSet;

use serde_json::{Map, Value};

use crate::base::source::Source;
use crate::base::text;
use crate::format::Format;
use crate::format::document::{self, Document, Malformed};
use crate::format::yaml::{self, Budget};
use crate::pack::Frontmatter;

const RULE: &str = "---";

pub struct Reading {
    pub document: Document,
    /// Some of what was meant as frontmatter is in the body.
    pub is_misread: bool,
}

/// An error means that the host drops the file.
pub fn read(dialect: Frontmatter, file: &str) -> Result<Reading, Malformed> {
    let text = text::lf(file.trim_start_matches('\u{feff}'));
    let loose = match dialect {
        Frontmatter::Strict => None,
        Frontmatter::Quoting => read_quoting(&text),
        Frontmatter::Forgiving => read_forgiving(file, &text),
    };
    if let Some(reading) = loose {
        return Ok(reading);
    }
    let document = document::parse(Format::Frontmatter, &text)?;
    if dialect == Frontmatter::Quoting {
        let at = text[RULE.len()..].find(RULE).unwrap_or_default() + RULE.len();
        let message = "a `---` ends the frontmatter in the middle of a value".to_owned();
        return Err(Malformed { message, at, line: text::line_at(&text, at) });
    }
    Ok(Reading { document, is_misread: false })
}

fn read_quoting(text: &str) -> Option<Reading> {
    let (frontmatter, body) = after_opening_line(text)?.split_once(RULE)?;
    let keys = parse(frontmatter)
        .or_else(|| parse(&without_repeated_keys(frontmatter)))
        .or_else(|| parse(&without_repeated_keys(&with_odd_values_quoted(frontmatter))))?;
    let is_misread = !frontmatter.is_empty() && !frontmatter.ends_with('\n');
    Some(Reading { document: Document { keys, body: body.to_owned() }, is_misread })
}

/// `file` is the text as it was saved, and `text` the same with no BOM and LF line endings.
fn read_forgiving(file: &str, text: &str) -> Option<Reading> {
    let all_body =
        |is_misread| Reading { document: Document { keys: Map::new(), body: text.to_owned() }, is_misread };
    let Some(rest) = after_opening_line(text) else {
        return Some(all_body(text.trim_start().starts_with(RULE)));
    };
    let (frontmatter, body) = match rest.strip_prefix(RULE) {
        Some(body) => ("", body),
        // The line break stays with the frontmatter, where it may end a block of text.
        None => match rest.find("\n---") {
            Some(end) => (&rest[..=end], &rest[end + 1 + RULE.len()..]),
            None => (rest, ""),
        },
    };
    let keys = match parse(frontmatter) {
        Some(keys) => keys,
        None => {
            // If the second try has the very same text, the host gets back its own half-made result of
            // the first, which has no keys. It rewrites nothing behind a BOM, and always rewrites CRLF.
            let rewritten = with_colons_as_text(frontmatter);
            if file.starts_with('\u{feff}') || rewritten == frontmatter && !file.starts_with("---\r") {
                return Some(all_body(true));
            }
            parse(&rewritten)?
        }
    };
    Some(Reading { document: Document { keys, body: body.to_owned() }, is_misread: false })
}

fn after_opening_line(text: &str) -> Option<&str> {
    let (first_line, rest) = text.split_once('\n')?;
    if first_line.trim_end() == RULE { Some(rest) } else { None }
}

fn parse(frontmatter: &str) -> Option<Map<String, Value>> {
    match yaml::parse(&Source::file("", frontmatter), &Budget::default()) {
        Ok(Value::Object(keys)) => Some(keys),
        Ok(Value::Null) => Some(Map::new()),
        _ => None,
    }
}

/// The key and the value of a line that starts with a key whose characters all pass `is_key_character`.
fn split_line(line: &str, is_key_character: fn(char) -> bool) -> Option<(&str, &str)> {
    let (key, value) = line.split_once(':')?;
    if key.is_empty() || !key.chars().all(is_key_character) {
        return None;
    }
    Some((key, value))
}

/// Keeps the last of each top-level key, with the lines that belong to it.
fn without_repeated_keys(frontmatter: &str) -> String {
    let mut seen = HashSet::new();
    let mut kept = Vec::new();
    let mut entry = Vec::new();
    for line in frontmatter.lines().rev() {
        entry.push(line);
        if let Some((key, _)) = split_line(line, |c| c.is_alphanumeric() || "_-".contains(c)) {
            if seen.insert(key) {
                kept.append(&mut entry);
            }
            entry.clear();
        }
    }
    kept.append(&mut entry);
    kept.reverse();
    kept.join("\n") + "\n"
}

fn with_odd_values_quoted(frontmatter: &str) -> String {
    let mut rewritten = String::new();
    for line in frontmatter.lines() {
        if let Some((key, value)) = split_line(line, |c| c.is_ascii_alphabetic() || "_-".contains(c))
            && value.starts_with([' ', '\t'])
            && is_odd(value.trim_start())
        {
            rewritten += &format!("{key}: {}\n", Value::from(value.trim_start()));
        } else {
            let without_tabs = line.trim_start_matches('\t');
            rewritten += &format!("{}{without_tabs}\n", "  ".repeat(line.len() - without_tabs.len()));
        }
    }
    rewritten
}

/// Whether a value has a sign of YAML's in it, and is neither in quotes nor a sound list.
fn is_odd(value: &str) -> bool {
    if ['"', '\''].iter().any(|&quote| value.starts_with(quote) && value.ends_with(quote)) {
        return false;
    }
    if value.starts_with('[') && value.ends_with(']') && parse(&format!("list: {value}")).is_some() {
        return false;
    }
    value.contains(": ") || value.contains(|c| "{}[]*&#!|>%@`".contains(c))
}

fn with_colons_as_text(frontmatter: &str) -> String {
    let mut rewritten = String::new();
    for line in frontmatter.split_inclusive('\n') {
        if let Some((key, value)) = split_line(line, |c| c.is_ascii_alphanumeric() || c == '_')
            && value.contains(':')
            && !value.trim_start().starts_with(['"', '\''])
        {
            rewritten += &format!("{key}: |-\n  {}\n", value.trim());
        } else {
            rewritten += line;
        }
    }
    rewritten
}
