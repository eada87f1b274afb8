//! Repairs frontmatter that its host drops or misreads.
//!
//! Only what has one sensible reading is repaired. A list of tools that does not parse is never
//! guessed at, since a guess could grant something.

use serde_json::{Map, Value};

use super::host::SourceHost;
use crate::base::source::Source;
use crate::base::text;
use crate::format::Format;
use crate::format::document::{self, Document, Malformed};
use crate::format::yaml::{self, Budget};

/// Descriptions often hold an example dialogue. These words open its lines, and are no keys.
const SPEAKERS: [&str; 3] = ["user", "assistant", "context"];

/// A top-level key with all the lines that belong to it.
struct RawEntry<'t> {
    /// Empty for the lines above the first key.
    key: &'t str,
    /// From the key up to the next one.
    text: &'t str,
    /// Where `text` starts in the frontmatter.
    offset: usize,
}

/// What the user should hear of frontmatter that the host reads well.
pub fn remark(host: &SourceHost<'_>, text: &str) -> Option<String> {
    let (frontmatter, _) = document::split_frontmatter(text)?;
    let Ok(document) = document::parse(Format::Frontmatter, text) else {
        return Some(format!(
            "the frontmatter is not valid YAML, and was read as {} reads it",
            host.spec.title
        ));
    };
    let entries = split_into_entries(host, frontmatter);
    if entries.iter().any(|entry| is_description_cut_short(host, entry, &document)) {
        return Some("YAML ends the unquoted description at ` #`, and so does the policy".to_owned());
    }
    None
}

/// Parses a file with no BOM and LF line endings, and adds a phrase to `repairs` for each repair.
pub fn repair(host: &SourceHost<'_>, text: &str, repairs: &mut Vec<String>) -> Result<Document, Malformed> {
    let strict = document::parse(Format::Frontmatter, text);
    let Some((frontmatter, body)) = document::split_frontmatter(text) else { return strict };
    if frontmatter.contains("---") {
        repairs.push("a `---` in the frontmatter no longer ends it".to_owned());
    }
    let strict_error = match strict {
        Ok(document) => {
            repairs.extend(remark(host, text));
            return Ok(document);
        }
        Err(malformed) => malformed,
    };

    let entries = split_into_entries(host, frontmatter);
    let mut keys = Map::new();
    for entry in &entries {
        let Some(entry_keys) = read_entry(host, entry, repairs) else {
            if entry.key.is_empty() {
                return Err(strict_error);
            }
            // The strict parser stopped at the first fault, which may be one that has been repaired.
            return Err(entry_error(text, entry));
        };
        for (key, value) in entry_keys {
            if keys.contains_key(&key) {
                repairs.push(format!("`{key}` is there twice, and the last was taken"));
            }
            keys.insert(key, value);
        }
    }
    Ok(Document { keys, body: body.to_owned() })
}

/// Cuts the frontmatter before each top-level key.
fn split_into_entries<'t>(host: &SourceHost<'_>, frontmatter: &'t str) -> Vec<RawEntry<'t>> {
    let mut entries = Vec::new();
    let mut current = RawEntry { key: "", text: "", offset: 0 };
    // Whether the current entry's text has gone on in a line that is not indented.
    let mut has_spilled = false;
    let mut offset = 0;
    for line in frontmatter.split_inclusive('\n') {
        if let Some(key) = key_that_starts_entry(host, line, current.key, has_spilled) {
            entries.push(current);
            current = RawEntry { key, text: "", offset };
            has_spilled = false;
        } else if !line.starts_with([' ', '\t', '#', '\n']) {
            has_spilled = true;
        }
        offset += line.len();
        current.text = &frontmatter[current.offset..offset];
    }
    entries.push(current);
    entries
}

/// The key at the start of a line, unless the line is more likely prose of the description.
fn key_that_starts_entry<'t>(
    host: &SourceHost<'_>,
    line: &'t str,
    current_key: &str,
    has_spilled: bool,
) -> Option<&'t str> {
    if let Some(key) = leading_host_key(host, line) {
        return Some(key);
    }
    let key = leading_yaml_key(line)?;
    if !host.is_description_key(current_key) {
        return Some(key);
    }
    // Once a description has spilled over, only a key that the host knows can end it.
    let is_prose = has_spilled || !key.starts_with(char::is_lowercase) || SPEAKERS.contains(&key);
    if is_prose { None } else { Some(key) }
}

/// A key of the host's at the start of a line, even in the wrong case or with no space after its colon.
fn leading_host_key<'t>(host: &SourceHost<'_>, line: &'t str) -> Option<&'t str> {
    let (key, _) = line.split_once(':')?;
    let is_named = host.named_keys().any(|named| named.eq_ignore_ascii_case(key));
    let is_common_slip = host.agents.mistaken.keys().any(|slip| slip.eq_ignore_ascii_case(key));
    if is_named || is_common_slip { Some(key) } else { None }
}

/// Any one word at the start of a line that YAML would take for a key.
fn leading_yaml_key(line: &str) -> Option<&str> {
    let (key, rest) = line.split_once(':')?;
    let is_word = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'));
    if is_word && rest.starts_with([' ', '\t', '\n']) { Some(key) } else { None }
}

/// Whether YAML took the end of an unquoted description for a comment.
fn is_description_cut_short(host: &SourceHost<'_>, entry: &RawEntry<'_>, document: &Document) -> bool {
    if !host.is_description_key(entry.key) {
        return false;
    }
    let Some(Value::String(description)) = document.keys.get(entry.key) else { return false };
    let first_line = entry.text.lines().next().unwrap_or_default();
    text_after_key(entry.key, first_line).starts_with(&format!("{description} #"))
}

/// The entry's key and value, repaired if need be. `None` if it has no one sensible reading.
fn read_entry(
    host: &SourceHost<'_>,
    entry: &RawEntry<'_>,
    repairs: &mut Vec<String>,
) -> Option<Map<String, Value>> {
    let key = entry.key;
    if let Some(keys) = parse_single_key(entry.text) {
        return Some(keys);
    }
    if host.is_description_key(key) && !hides_host_key(host, entry) {
        repairs.push(format!("the `{key}` is not valid YAML, and was read as plain text"));
        let description = unquoted(text_after_key(key, entry.text));
        return Some(Map::from_iter([(key.to_owned(), description.into())]));
    }
    let keys = parse_single_key(&entry.text.replace("\n\t", "\n  "))?;
    repairs.push(format!("`{key}` is indented with tabs, which were read as spaces"));
    Some(keys)
}

/// The text as YAML, if that gives at most one key.
fn parse_single_key(text: &str) -> Option<Map<String, Value>> {
    match yaml::parse(&Source::file("", text), &Budget::default()) {
        Ok(Value::Null) => Some(Map::new()),
        Ok(Value::Object(keys)) if keys.len() == 1 => Some(keys),
        _ => None,
    }
}

/// Whether a key of the host's is indented below the entry, and would be lost in its text.
fn hides_host_key(host: &SourceHost<'_>, entry: &RawEntry<'_>) -> bool {
    let mut later_lines = entry.text.lines().skip(1);
    later_lines.any(|line| leading_host_key(host, line.trim_start()).is_some())
}

/// What follows the key and its colon, in a text that starts with them.
fn text_after_key<'t>(key: &str, text: &'t str) -> &'t str {
    text.get(key.len() + ":".len()..).unwrap_or_default().trim()
}

/// The text without the quotes or the block sign that were meant to hold it.
fn unquoted(text: &str) -> &str {
    for quote in ['"', '\''] {
        if let Some(opened) = text.strip_prefix(quote)
            && let Some(inside) = opened.strip_suffix(quote)
        {
            return inside;
        }
    }
    if let Some((first_line, rest)) = text.split_once('\n')
        && ["|", "|-", ">", ">-"].contains(&first_line.trim_end())
    {
        return rest.trim_start();
    }
    text
}

fn entry_error(file_text: &str, entry: &RawEntry<'_>) -> Malformed {
    let mut message = format!("`{}` is not valid YAML", entry.key);
    if let Some(character) = entry.text.chars().find(|&c| is_invisible(c)) {
        message += &format!(", and has the character U+{:04X}", u32::from(character));
    }
    let opening_line = file_text.split_inclusive('\n').next().unwrap_or_default();
    let offset = opening_line.len() + entry.offset;
    Malformed { message, at: offset, line: text::line_at(file_text, offset) }
}

/// Whether an editor would show the character as an ordinary space, or not at all.
fn is_invisible(c: char) -> bool {
    (c.is_control() || c.is_whitespace()) && !matches!(c, ' ' | '\t' | '\n')
}
