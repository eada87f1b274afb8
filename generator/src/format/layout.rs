//! Lays out JSON and YAML the way Prettier does by default. Many repositories run it over every
//! file, and an output that it changed would count as edited by hand.

use serde::Serialize;
use serde_json::{Map, Value};
use unicode_width::UnicodeWidthStr;

use super::quote;

const LINE_WIDTH: usize = 80;

/// What stands before an item of a YAML list, where a member of a map has its key.
const YAML_DASH: &str = "-";

/// A whole JSON file.
pub fn json_file(value: &Value) -> String {
    json_member("", "  ", "", value, "") + "\n"
}

/// The keys of a map as lines of YAML.
pub fn yaml_lines(map: &Map<String, Value>) -> String {
    yaml_map_members("", map)
}

/// One member of an object or a list, from its indentation to its comma.
///
/// `unit` is one level of indentation. `label` comes from [`json_label`], and is empty in a list.
/// `comma` is empty for the last member.
pub(super) fn json_member(indent: &str, unit: &str, label: &str, value: &Value, comma: &str) -> String {
    let mut printer = JsonPrinter { text: String::new(), unit };
    printer.member(indent, label, value, comma);
    printer.text
}

/// A key of a JSON object, with its colon.
pub(super) fn json_label(key: &str) -> String {
    json_text(key) + ": "
}

fn json_text(value: &(impl Serialize + ?Sized)) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

struct JsonPrinter<'a> {
    text: String,
    /// One level of indentation.
    unit: &'a str,
}

impl JsonPrinter<'_> {
    fn member(&mut self, indent: &str, label: &str, value: &Value, comma: &str) {
        self.text += indent;
        self.text += label;
        match value {
            Value::Object(map) if !map.is_empty() => self.object(indent, map),
            Value::Array(items) if !items.is_empty() => {
                let room = LINE_WIDTH.saturating_sub(indent.len() + label.width() + comma.len());
                self.list(indent, items, room);
            }
            _ => self.text += &json_text(value),
        }
        self.text += comma;
    }

    fn object(&mut self, indent: &str, map: &Map<String, Value>) {
        let members: Vec<_> = map.iter().map(|(key, value)| (json_label(key), value)).collect();
        self.text.push('{');
        self.member_lines(indent, &members);
        self.text.push('}');
    }

    /// A list stays on its line if it can, and fits into `room` columns.
    fn list(&mut self, indent: &str, items: &[Value], room: usize) {
        if let Some(line) = json_list_line(items)
            && line.width() <= room
        {
            self.text += &line;
            return;
        }
        let members: Vec<_> = items.iter().map(|item| (String::new(), item)).collect();
        self.text.push('[');
        self.member_lines(indent, &members);
        self.text.push(']');
    }

    /// All that stands between two brackets. Each member is a label and a value.
    fn member_lines(&mut self, indent: &str, members: &[(String, &Value)]) {
        let inner_indent = format!("{indent}{}", self.unit);
        for (index, (label, value)) in members.iter().enumerate() {
            let comma = if index + 1 < members.len() { "," } else { "" };
            self.text.push('\n');
            self.member(&inner_indent, label, value, comma);
        }
        self.text.push('\n');
        self.text += indent;
    }
}

/// A list cannot be on one line if it holds an object with keys, or is a table of several rows and columns.
fn json_list_line(items: &[Value]) -> Option<String> {
    let is_row = |item: &Value| item.as_array().is_some_and(|cells| cells.len() > 1);
    if items.len() > 1 && items.iter().all(is_row) {
        return None;
    }
    let mut texts = Vec::new();
    for item in items {
        texts.push(match item {
            Value::Object(map) if !map.is_empty() => return None,
            Value::Array(inner) => json_list_line(inner)?,
            _ => json_text(item),
        });
    }
    Some(format!("[{}]", texts.join(", ")))
}

fn yaml_map_members(indent: &str, map: &Map<String, Value>) -> String {
    let mut lines = String::new();
    for (key, value) in map {
        lines += &yaml_member(indent, &format!("{}:", quote::yaml_word(key)), value);
    }
    lines
}

/// A value goes on its label's line if it fits there, and else has a line for each of its members.
fn yaml_member(indent: &str, label: &str, value: &Value) -> String {
    let line = format!("{indent}{label} {}", quote::yaml(value));
    if line.width() <= LINE_WIDTH {
        return line + "\n";
    }
    let inner_indent = format!("{indent}  ");
    let members = match value {
        Value::Object(map) if !map.is_empty() => yaml_map_members(&inner_indent, map),
        Value::Array(items) if !items.is_empty() => {
            items.iter().map(|item| yaml_member(&inner_indent, YAML_DASH, item)).collect()
        }
        _ => return line + "\n",
    };
    if label == YAML_DASH {
        // The first member of a list's item stands on the line of the dash.
        format!("{indent}{YAML_DASH} {}", &members[inner_indent.len()..])
    } else {
        format!("{indent}{label}\n{members}")
    }
}
