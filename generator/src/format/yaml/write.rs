//! Lays out YAML for people to edit: short things on one line, and prose without quotes where it can be.

use serde_json::{Map, Value};

use crate::format::quote;

const LINE_WIDTH: usize = 110;

/// Appends `key: value`, indented by `depth` levels.
pub fn write_entry(out: &mut String, depth: usize, key: &str, value: &Value) {
    let indent = "  ".repeat(depth);
    let label = format!("{indent}{}:", quote::yaml_word(key));
    match value {
        Value::String(text) => *out += &format!("{label} {}\n", prose(text, &indent)),
        Value::Object(map) if !map.is_empty() => match map_on_one_line(map) {
            Some(line) if fits(&label, &line) => *out += &format!("{label} {line}\n"),
            _ => write_block(out, depth, key, map),
        },
        Value::Array(items) if !items.is_empty() && !fits(&label, &quote::yaml(value)) => {
            *out += &format!("{label}\n");
            for item in items {
                *out += &format!("{indent}  - {}\n", list_item(item, &format!("{indent}  ")));
            }
        }
        _ => *out += &format!("{label} {}\n", quote::yaml(value)),
    }
}

/// Appends a map with a line for each of its keys.
pub fn write_block(out: &mut String, depth: usize, key: &str, map: &Map<String, Value>) {
    *out += &format!("{}{}:\n", "  ".repeat(depth), quote::yaml_word(key));
    for (key, value) in map {
        write_entry(out, depth + 1, key, value);
    }
}

/// Text of several lines is a block, also as the value of a lone key. `indent` is that of the dash.
fn list_item(item: &Value, indent: &str) -> String {
    if let Value::String(text) = item
        && text.contains('\n')
    {
        return prose(text, indent);
    }
    if let Value::Object(map) = item
        && let [(key, Value::String(text))] = map.iter().collect::<Vec<_>>()[..]
        && text.contains('\n')
    {
        return format!("{}: {}", quote::yaml_word(key), prose(text, &format!("{indent}  ")));
    }
    quote::yaml(item)
}

fn fits(label: &str, value: &str) -> bool {
    label.len() + value.len() < LINE_WIDTH
}

/// `None` if the map holds another map, or several lines of text.
fn map_on_one_line(map: &Map<String, Value>) -> Option<String> {
    let mut pairs = Vec::new();
    for (key, value) in map {
        let has_lines = value.as_str().is_some_and(|text| text.contains('\n'));
        if value.is_object() || has_lines {
            return None;
        }
        pairs.push(format!("{}: {}", quote::yaml_word(key), quote::yaml(value)));
    }
    Some(format!("{{ {} }}", pairs.join(", ")))
}

/// A text in the most readable form that YAML reads back the same. `indent` is that of its key.
pub(super) fn prose(text: &str, indent: &str) -> String {
    if needs_quotes(text) {
        quote::yaml_word(text)
    } else if text.contains('\n') {
        literal_block(text, indent)
    } else if is_plain_sentence(text) {
        text.to_owned()
    } else if text.contains(['"', '\\']) {
        // In quotes these would need escapes, which are hard to read and to edit.
        literal_block(text, indent)
    } else {
        quote::yaml_word(text)
    }
}

fn needs_quotes(text: &str) -> bool {
    let content = text.strip_suffix('\n').unwrap_or(text);
    // Without quotes, white space at either end would be taken for the layout.
    content.is_empty() || content.trim() != content || text.contains(needs_escape)
}

fn needs_escape(c: char) -> bool {
    match c {
        '\n' | '\t' => false,
        '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => true,
        _ => c.is_control(),
    }
}

/// Whether a line can stand without quotes, and cannot be taken for anything but text.
fn is_plain_sentence(line: &str) -> bool {
    // A single ASCII word might be `null` or `yes`. `quote::yaml_word` knows those.
    let is_one_word = line.is_ascii() && !line.contains(' ');
    let has_syntax = line.contains('\t') || line.contains(": ") || line.contains(" #") || line.ends_with(':');
    line.starts_with(char::is_alphabetic) && !is_one_word && !has_syntax
}

fn literal_block(text: &str, indent: &str) -> String {
    let (sign, content) = match text.strip_suffix('\n') {
        Some(content) => ("|", content),
        None => ("|-", text),
    };
    let mut block = sign.to_owned();
    for line in content.split('\n') {
        block.push('\n');
        if !line.is_empty() {
            block += &format!("{indent}  {line}");
        }
    }
    block
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_gets_its_most_readable_form() {
        let long = "x".repeat(LINE_WIDTH);
        let cases = [
            (json!("Checks a change."), "key: Checks a change.\n"),
            (json!("null"), "key: \"null\"\n"),
            (json!("Use when: asked"), "key: \"Use when: asked\"\n"),
            (json!("Say: \"no\""), "key: |-\n  Say: \"no\"\n"),
            (json!("One.\n\nTwo.\n"), "key: |\n  One.\n\n  Two.\n"),
            (json!(" One.\n"), "key: \" One.\\n\"\n"),
            (json!({ "a": 1, "b": [] }), "key: { a: 1, b: [] }\n"),
            (json!({ "a": { "b": 1 } }), "key:\n  a: { b: 1 }\n"),
            (
                json!([long, "a\nb", { "c": "d\n" }]),
                &format!("key:\n  - {long}\n  - |-\n    a\n    b\n  - c: |\n      d\n"),
            ),
            (json!([long]), &format!("key:\n  - {long}\n")),
        ];
        for (value, expected) in cases {
            let mut text = String::new();
            write_entry(&mut text, 0, "key", &value);
            assert_eq!(text, expected);
            assert_eq!(serde_yaml::from_str::<Value>(&text).unwrap()["key"], value);
        }
    }
}
