//! Lays out JSON and YAML the way Prettier does by default. Many repositories run it over every
//! file, and an output that it changed would count as edited by hand.

use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use super::quote;

const LINE_WIDTH: usize = 80;

/// A whole JSON file.
pub fn json_file(value: &Value) -> String {
    let mut out = String::new();
    JsonPrinter { out: &mut out, unit: "  " }.member("", "", value, false);
    out + "\n"
}

/// One member of an object or list, from its indentation on. `label` is the key with its colon, or
/// empty, and `unit` is one level of indentation.
pub fn json_member(indent: &str, unit: &str, label: &str, value: &Value, has_comma: bool) -> String {
    let mut out = String::new();
    JsonPrinter { out: &mut out, unit }.member(indent, label, value, has_comma);
    out
}

struct JsonPrinter<'a> {
    out: &'a mut String,
    unit: &'a str,
}

impl JsonPrinter<'_> {
    /// The comma counts towards the line's width, but is the caller's to write.
    fn member(&mut self, indent: &str, label: &str, value: &Value, has_comma: bool) {
        self.out.extend([indent, label]);
        let room = LINE_WIDTH.saturating_sub(indent.len() + label.width() + usize::from(has_comma));
        match value {
            Value::Object(map) if !map.is_empty() => {
                let members =
                    map.iter().map(|(key, value)| (format!("{}: ", Value::from(key.as_str())), value));
                self.lines(indent, ['{', '}'], members);
            }
            Value::Array(items) if !items.is_empty() => match flat_json_list(items) {
                Some(line) if line.width() <= room => *self.out += &line,
                _ => self.lines(indent, ['[', ']'], items.iter().map(|item| (String::new(), item))),
            },
            _ => *self.out += &value.to_string(),
        }
    }

    fn lines<'v>(
        &mut self,
        indent: &str,
        brackets: [char; 2],
        members: impl Iterator<Item = (String, &'v Value)>,
    ) {
        let inner = format!("{indent}{}", self.unit);
        self.out.extend([brackets[0], '\n']);
        let mut members = members.peekable();
        while let Some((label, value)) = members.next() {
            let has_comma = members.peek().is_some();
            self.member(&inner, &label, value, has_comma);
            *self.out += if has_comma { ",\n" } else { "\n" };
        }
        *self.out += indent;
        self.out.push(brackets[1]);
    }
}

/// A list on one line, unless it holds lists or objects.
fn flat_json_list(items: &[Value]) -> Option<String> {
    if items.iter().any(|item| item.is_array() || item.is_object()) {
        return None;
    }
    Some(format!("[{}]", items.iter().map(Value::to_string).collect::<Vec<_>>().join(", ")))
}

/// The keys of a map as lines of YAML.
pub fn yaml_lines(map: &serde_json::Map<String, Value>) -> String {
    let mut out = String::new();
    for (key, value) in map {
        yaml_member(&mut out, "", &format!("{}:", quote::yaml_word(key)), value);
    }
    out
}

/// A value goes on its key's line if it fits there, and else has a line for each of its members.
fn yaml_member(out: &mut String, indent: &str, label: &str, value: &Value) {
    let line = format!("{indent}{label} {}", quote::yaml(value));
    let inner = format!("{indent}  ");
    let mut members = String::new();
    match value {
        _ if line.width() <= LINE_WIDTH => {}
        Value::Object(map) => {
            for (key, value) in map {
                yaml_member(&mut members, &inner, &format!("{}:", quote::yaml_word(key)), value);
            }
        }
        Value::Array(items) => {
            for item in items {
                yaml_member(&mut members, &inner, "-", item);
            }
        }
        _ => {}
    }
    if members.is_empty() {
        *out += &format!("{line}\n");
    } else if label == "-" {
        // The first member of a list's item stands on the line of the dash.
        *out += &format!("{indent}- {}", &members[inner.len()..]);
    } else {
        *out += &format!("{indent}{label}\n{members}");
    }
}
