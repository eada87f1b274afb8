//! Lays out YAML for people to edit: short things on one line, prose without quotes where it can be.

use serde_json::{Map, Value};

use crate::format::quote;

const WIDTH: usize = 110;

/// Appends `key: value`, indented by `depth` levels.
pub fn entry(out: &mut String, depth: usize, key: &str, value: &Value) {
    let indent = "  ".repeat(depth);
    let start = format!("{indent}{}:", quote::yaml_word(key));
    let fitting = |line: String| (start.len() + line.len() < WIDTH).then_some(line);
    let rest = match value {
        Value::String(text) => format!(" {}", prose(text, &indent)),
        Value::Object(map) if !map.is_empty() => match flat(map).and_then(fitting) {
            Some(line) => format!(" {line}"),
            None => return block(out, depth, key, map),
        },
        Value::Array(items) if !items.is_empty() && fitting(quote::yaml(value)).is_none() => {
            items.iter().map(|item| format!("\n{indent}  - {}", quote::yaml(item))).collect()
        }
        _ => format!(" {}", quote::yaml(value)),
    };
    *out += &format!("{start}{rest}\n");
}

/// Appends a map with a line for each of its keys.
pub fn block(out: &mut String, depth: usize, key: &str, map: &Map<String, Value>) {
    *out += &format!("{}{}:\n", "  ".repeat(depth), quote::yaml_word(key));
    map.iter().for_each(|(key, value)| entry(out, depth + 1, key, value));
}

/// The map on one line, unless it holds another or several lines of text.
fn flat(map: &Map<String, Value>) -> Option<String> {
    let pair = |(key, value): (&String, &Value)| {
        let is_flat = !value.is_object() && !value.as_str().is_some_and(|text| text.contains('\n'));
        is_flat.then(|| format!("{}: {}", quote::yaml_word(key), quote::yaml(value)))
    };
    Some(format!("{{ {} }}", map.iter().map(pair).collect::<Option<Vec<_>>>()?.join(", ")))
}

fn prose(text: &str, indent: &str) -> String {
    let is_odd = |c: char| {
        c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
    };
    let (lines, sign) = text.strip_suffix('\n').map_or((text, "|-"), |lines| (lines, "|"));
    // White space at either end would be taken for the layout.
    if lines.trim() != lines || lines.is_empty() || text.contains(|c| is_odd(c) && !matches!(c, '\n' | '\t'))
    {
        return quote::yaml_word(text);
    }
    if text.contains('\n') {
        let line = |line: &str| if line.is_empty() { "\n".to_owned() } else { format!("\n{indent}  {line}") };
        return sign.to_owned() + &lines.split('\n').map(line).collect::<String>();
    }
    let is_plain = text.starts_with(char::is_alphabetic)
        && text.contains(|c: char| c == ' ' || !c.is_ascii())
        && !(text.contains('\t') || text.contains(": ") || text.contains(" #") || text.ends_with(':'));
    match (is_plain, text.contains(['"', '\\'])) {
        (true, _) => text.to_owned(),
        (false, true) => format!("|-\n{indent}  {text}"),
        (false, false) => quote::yaml_word(text),
    }
}
