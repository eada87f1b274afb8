//! Reads the hosts' file formats as plain data.

pub(super) mod json;
pub(super) mod toml;

use std::fmt;

use serde_json::{Map, Value};

use super::{Format, yaml};
use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Source;
use crate::base::text;

/// A parsed file.
#[derive(Debug, Default)]
pub struct Document {
    pub keys: Map<String, Value>,
    /// The text below the frontmatter.
    pub body: String,
}

/// Why a text does not parse.
#[derive(Debug)]
pub struct Malformed {
    pub message: String,
    /// An offset into the text, once it has no BOM and LF line endings.
    pub at: usize,
    pub line: usize,
}

impl Malformed {
    pub(super) fn new(text: &str, offset: usize, message: impl Into<String>) -> Malformed {
        Malformed { message: message.into(), at: offset, line: text::line_at(text, offset) }
    }

    /// Names the line but does not quote it, since settings files hold secrets.
    pub fn in_file(&self, path: impl fmt::Display) -> Diagnostic {
        Diagnostic::error(Code::Syntax, format!("{path}:{}: {}", self.line, self.message))
    }
}

/// Parses `text`, whatever its BOM and line endings. JSON may have comments and trailing commas.
pub fn parse(format: Format, text: &str) -> Result<Document, Malformed> {
    let text = text::lf(text.trim_start_matches('\u{feff}'));
    let keys = match format {
        Format::Text => Map::new(),
        Format::Toml => toml::keys(&text)?,
        Format::Json | Format::Jsonc => json::keys(&text)?,
        Format::Frontmatter => return parse_with_frontmatter(&text),
    };
    Ok(Document { keys, body: String::new() })
}

/// The value at a key path.
pub fn get<'a>(keys: &'a Map<String, Value>, path: &[impl AsRef<str>]) -> Option<&'a Value> {
    let (first, rest) = path.split_first()?;
    let mut value = keys.get(first.as_ref())?;
    for key in rest {
        value = value.get(key.as_ref())?;
    }
    Some(value)
}

/// Takes a value out, with the tables that it leaves empty.
pub fn remove(keys: &mut Map<String, Value>, path: &[String]) -> Option<Value> {
    let (first, rest) = path.split_first()?;
    if rest.is_empty() {
        return keys.shift_remove(first);
    }
    let table = keys.get_mut(first)?.as_object_mut()?;
    let value = remove(table, rest)?;
    if table.is_empty() {
        keys.shift_remove(first);
    }
    Some(value)
}

/// Merges two sets of keys, table by table.
pub fn lay_over(weaker: &mut Map<String, Value>, stronger: Map<String, Value>) {
    for (key, value) in stronger {
        match (weaker.get_mut(&key), value) {
            (Some(Value::Object(table)), Value::Object(stronger_table)) => lay_over(table, stronger_table),
            (_, value) => {
                weaker.insert(key, value);
            }
        }
    }
}

/// The YAML between the opening `---` line and the next, and the text below.
pub fn split_frontmatter(text: &str) -> Option<(&str, &str)> {
    let mut lines = text.split_inclusive('\n');
    let first_line = lines.next()?;
    if !is_frontmatter_rule(first_line) {
        return None;
    }
    let start = first_line.len();
    let mut end = start;
    for line in lines {
        if is_frontmatter_rule(line) {
            return Some((&text[start..end], &text[end + line.len()..]));
        }
        end += line.len();
    }
    None
}

fn is_frontmatter_rule(line: &str) -> bool {
    line.trim_end() == "---"
}

fn parse_with_frontmatter(text: &str) -> Result<Document, Malformed> {
    let Some((frontmatter, body)) = split_frontmatter(text) else {
        let message = "no frontmatter: the file must start with a `---` line, and have a second";
        return Err(Malformed::new(text, 0, message));
    };
    let start = text.find('\n').unwrap_or(0) + 1;
    let keys = match yaml::parse(&Source::file("", frontmatter), &yaml::Budget::default()) {
        Ok(Value::Object(keys)) => keys,
        Ok(Value::Null) => Map::new(),
        Ok(_) => return Err(Malformed::new(text, start, "the frontmatter is not a map of keys")),
        Err(mut problems) => {
            let problem = problems.0.swap_remove(0);
            let offset = problem.place.map_or(0, |place| place.range().start);
            return Err(Malformed::new(text, start + offset, problem.message));
        }
    };
    Ok(Document { keys, body: body.to_owned() })
}
