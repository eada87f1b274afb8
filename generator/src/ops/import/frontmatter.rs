//! Frontmatter as people write it, which is often not YAML.
//!
//! Only what has one sensible reading is repaired. A list of tools that does not parse is never
//! guessed at, since a guess could grant something.

use serde_json::{Map, Value};

use super::host::Host;
use crate::base::source::Source;
use crate::format::Format;
use crate::format::document::{self, Document, Malformed};
use crate::format::yaml::{self, Budget};

/// Words that open the lines of an example dialogue in a description, and so are no keys.
const SPEAKERS: [&str; 3] = ["user", "assistant", "context"];

/// The document, and a phrase for each repair.
pub fn parse(host: &Host<'_>, text: &str) -> Result<(Document, Vec<String>), Malformed> {
    let strict = document::parse(Format::Frontmatter, text);
    let Some((head, body)) = document::split_frontmatter(text) else { return Ok((strict?, Vec::new())) };
    let entries = entries(host, head);
    let mut repairs = Vec::new();
    if head.contains("---") {
        repairs
            .push("a `---` in the frontmatter may have hidden the keys after it; now they count".to_owned());
    }
    let description = host.agents.fields.description.as_deref();
    let malformed = match strict {
        Ok(document) => {
            let cut = |&(key, entry): &(&str, &str)| {
                let written = value_of(key, entry.lines().next().unwrap_or_default());
                let read = document.keys.get(key).and_then(Value::as_str);
                Some(key) == description && read.is_some_and(|read| written.starts_with(&format!("{read} #")))
            };
            if entries.iter().any(cut) {
                repairs.push("YAML ends the unquoted description at ` #`, and so does the policy".to_owned());
            }
            return Ok((document, repairs));
        }
        Err(malformed) => malformed,
    };

    let mut keys = Map::new();
    for (key, entry) in entries {
        let read = if let Some(read) = as_map(entry) {
            read
        } else if Some(key) == description && !hides_key(host, entry) {
            repairs.push(format!("the `{key}` is not valid YAML, and was read as plain text"));
            Map::from_iter([(key.to_owned(), unquoted(value_of(key, entry)).into())])
        } else if let Some(read) = as_map(&entry.replace("\n\t", "\n  ")) {
            repairs.push(format!("`{key}` is indented with tabs, which were read as spaces"));
            read
        } else {
            // The first fault may be one that was repaired, so this entry's own is the one to name.
            let at = entry.as_ptr().addr() - text.as_ptr().addr();
            let unseen = |&c: &char| (c.is_control() || c.is_whitespace()) && !" \t\n".contains(c);
            let message = match entry.chars().find(unseen) {
                Some(c) => format!("`{key}` is not valid YAML, and has the character U+{:04X}", c as u32),
                None => format!("`{key}` is not valid YAML"),
            };
            let own = Malformed { message, at, line: crate::base::text::line_at(text, at) };
            return Err(if key.is_empty() { malformed } else { own });
        };
        for (key, value) in read {
            if keys.insert(key.clone(), value).is_some() {
                repairs.push(format!("`{key}` is there twice, and the last was taken"));
            }
        }
    }
    Ok((Document { keys, body: body.to_owned() }, repairs))
}

/// The frontmatter cut before each top-level key. What stands above the first has the key "".
fn entries<'t>(host: &Host<'_>, head: &'t str) -> Vec<(&'t str, &'t str)> {
    let (mut starts, mut at) = (vec![("", 0)], 0);
    // Once a description has spilled over, only a key of the host's can end it.
    let mut spilled = false;
    for line in head.split_inclusive('\n') {
        let in_description = starts.last().map(|&(key, _)| key) == host.agents.fields.description.as_deref();
        let is_key = |key: &&str| {
            !in_description || key.starts_with(char::is_lowercase) && !SPEAKERS.contains(key) && !spilled
        };
        match named_key(host, line).or(key_of(line).filter(is_key)) {
            Some(key) => {
                starts.push((key, at));
                spilled = false;
            }
            None => spilled |= !line.starts_with([' ', '\t', '#', '\n']),
        }
        at += line.len();
    }
    let ends = starts.iter().skip(1).map(|&(_, start)| start).chain([head.len()]);
    starts.iter().zip(ends).map(|(&(key, start), end)| (key, &head[start..end])).collect()
}

/// A key of the host's at the start of a line, even with a slip in its case or after its colon.
fn named_key<'t>(host: &Host<'_>, line: &'t str) -> Option<&'t str> {
    let (key, _) = line.split_once(':')?;
    let mut named = host.named_keys().chain(host.agents.mistaken.keys().map(String::as_str));
    named.any(|known| known.eq_ignore_ascii_case(key)).then_some(key)
}

/// Whether a key of the host's is indented below the entry, and would be lost in its text.
fn hides_key(host: &Host<'_>, entry: &str) -> bool {
    entry.lines().skip(1).any(|line| named_key(host, line.trim_start()).is_some())
}

fn key_of(line: &str) -> Option<&str> {
    let (key, rest) = line.split_once(':')?;
    let is_word = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'));
    (is_word && rest.starts_with([' ', '\t', '\n'])).then_some(key)
}

fn value_of<'t>(key: &str, entry: &'t str) -> &'t str {
    entry.get(key.len() + 1..).unwrap_or_default().trim()
}

/// The entry as YAML, if that gives the one key that it starts with.
fn as_map(entry: &str) -> Option<Map<String, Value>> {
    match yaml::parse(&Source::file("", entry), &Budget::default()).ok()? {
        Value::Null => Some(Map::new()),
        Value::Object(map) if map.len() == 1 => Some(map),
        _ => None,
    }
}

/// The text without the quotes or the block sign that were meant to hold it.
fn unquoted(text: &str) -> &str {
    let quoted = ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote));
    let block = text.split_once('\n').filter(|(sign, _)| ["|", "|-", ">", ">-"].contains(&sign.trim_end()));
    quoted.or(block.map(|(_, rest)| rest.trim_start())).unwrap_or(text)
}
