//! Writes values so that each format reads them back unchanged.

use std::fmt::Write;
use std::ops::Range;

use serde_json::Value;

/// Appends `text`, with a JSON-style escape for each character that `escape` picks by its offset.
/// TOML 1.0 and YAML read the same escapes.
fn escaped(out: &mut String, text: &str, escape: impl Fn(usize, char) -> bool) {
    let mut plain = 0;
    for (at, c) in text.char_indices().filter(|&(at, c)| escape(at, c)) {
        out.push_str(&text[plain..at]);
        plain = at + c.len_utf8();
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            _ => drop(write!(out, "\\u{:04x}", c as u32)),
        }
    }
    out.push_str(&text[plain..]);
}

/// What some reader takes for a line break, refuses, or strips.
fn is_fragile(c: char) -> bool {
    c.is_control() || matches!(c, '\\' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// The text with an escape in the place of each character that would act on a terminal.
pub fn visible(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    escaped(&mut out, text, |_, c| {
        let reorders_text = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        reorders_text || c.is_control() && !matches!(c, '\n' | '\t')
    });
    out
}

/// Text for a comment of one line, in which no character can end the line or be refused.
pub fn comment(text: &str) -> String {
    let mut out = String::new();
    escaped(&mut out, &line(text), |_, c| is_fragile(c) && !matches!(c, '\\' | '\t'));
    out
}

fn one_line(text: &str, also: impl Fn(usize, char) -> bool) -> String {
    let mut out = String::from('"');
    escaped(&mut out, text, |at, c| c == '"' || is_fragile(c) || also(at, c));
    out + "\""
}

/// A TOML string on one line.
pub fn toml_line(text: &str) -> String {
    one_line(text, |_, _| false)
}

/// A TOML string, over several lines if the text has several.
pub fn toml_text(text: &str) -> String {
    if !text.contains('\n') {
        return toml_line(text);
    }
    let mut out = String::with_capacity(text.len() + 16) + "\"\"\"\n";
    // Most text needs no escape, and this test, with no early exit, runs on many bytes at a time.
    let is_plain = |byte| matches!(byte, b' '..=b'~' | b'\n') & (byte != b'"') & (byte != b'\\');
    if text.bytes().fold(true, |plain, byte| plain & is_plain(byte)) {
        return out + text + "\"\"\"";
    }
    escaped(&mut out, text, |at, c| match c {
        '\n' | '\t' => false,
        '"' => text.as_bytes().get(at + 1).is_none_or(|&next| next == b'"'),
        _ => is_fragile(c),
    });
    out + "\"\"\""
}

fn is_bare(key: &str) -> bool {
    !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'))
}

pub fn toml_key(key: &str) -> String {
    if is_bare(key) { key.to_owned() } else { toml_line(key) }
}

/// A key path as TOML writes it, which is also how Rolecast shows one.
pub fn dotted(path: &[impl AsRef<str>]) -> String {
    path.iter().map(|key| toml_key(key.as_ref())).collect::<Vec<_>>().join(".")
}

/// A TOML value, or `None` if it holds a null, which TOML lacks.
pub fn toml(value: &Value) -> Option<String> {
    Some(match value {
        Value::Null => return None,
        Value::String(text) => toml_text(text),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(toml).collect::<Option<Vec<_>>>()?.join(", "))
        }
        Value::Object(map) if map.is_empty() => "{}".to_owned(),
        Value::Object(map) => {
            let pairs = map.iter().map(|(key, value)| Some(format!("{} = {}", toml_key(key), toml(value)?)));
            format!("{{ {} }}", pairs.collect::<Option<Vec<_>>>()?.join(", "))
        }
        Value::Bool(_) | Value::Number(_) => value.to_string(),
    })
}

/// A YAML string on one line. It never holds `---`, at which hosts end the frontmatter even inside
/// quotes.
pub fn yaml_text(text: &str) -> String {
    // Prettier changes to single quotes where that spares every escape.
    if text.contains('"') && !text.contains(is_fragile) && !text.contains("---") {
        return format!("'{}'", text.replace('\'', "''"));
    }
    one_line(text, |at, c| c == '-' && text[..at].ends_with("--"))
}

/// A YAML word, in quotes only if a YAML 1.1 or 1.2 reader could take it for something else.
pub fn yaml_word(word: &str) -> String {
    const KEYWORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    let plain = word.starts_with(|c: char| c.is_ascii_alphabetic())
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-./".contains(&byte))
        && !word.contains("---")
        && !KEYWORDS.iter().any(|keyword| word.eq_ignore_ascii_case(keyword));
    if plain { word.to_owned() } else { yaml_text(word) }
}

/// A YAML value on one line.
pub fn yaml(value: &Value) -> String {
    match value {
        Value::String(text) => yaml_word(text),
        Value::Array(items) => format!("[{}]", items.iter().map(yaml).collect::<Vec<_>>().join(", ")),
        Value::Object(map) if map.is_empty() => "{}".to_owned(),
        Value::Object(map) => {
            let pairs = map.iter().map(|(key, value)| format!("{}: {}", yaml_word(key), yaml(value)));
            format!("{{ {} }}", pairs.collect::<Vec<_>>().join(", "))
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => value.to_string(),
    }
}

/// The text on one line.
pub fn line(text: &str) -> String {
    text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Prose for a Markdown table cell or heading. It cannot end the cell or open an HTML tag.
pub fn cell(text: &str) -> String {
    let line = line(text);
    let prose = |text: &str| text.replace('\\', "\\\\").replace('<', "&lt;").replace('`', "\\`");
    let mut out = String::with_capacity(line.len());
    let mut copied = 0;
    for span in code_spans(&line) {
        out += &prose(&line[copied..span.start]);
        out += &line[span.clone()];
        copied = span.end;
    }
    out += &prose(&line[copied..]);
    out.replace('|', "\\|")
}

/// Where a line of Markdown has inline code.
fn code_spans(line: &str) -> Vec<Range<usize>> {
    /// Keeps the parser from taking the line for a code block or for raw HTML.
    const LEAD: &str = "a ";
    let mut spans = Vec::new();
    if line.contains('`') {
        for (event, span) in pulldown_cmark::Parser::new(&format!("{LEAD}{line}")).into_offset_iter() {
            if matches!(event, pulldown_cmark::Event::Code(_)) {
                spans.push(span.start - LEAD.len()..span.end - LEAD.len());
            }
        }
    }
    spans
}

/// Markdown inline code.
pub fn code(text: &str) -> String {
    let text = line(text);
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (ticks, pad) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

/// Text for the inside of a quoted Mermaid label.
pub fn mermaid(text: &str) -> String {
    let entity = |c: char| match c {
        c if c.is_alphanumeric() || " _-.,/=".contains(c) => c.to_string(),
        c => format!("#{};", c as u32),
    };
    line(text).chars().map(entity).collect()
}

/// A Mermaid node id that is different for each name.
pub fn node_id(name: &str) -> String {
    let mut id = String::from("n_");
    for c in name.chars() {
        if c.is_ascii_alphanumeric() {
            id.push(c);
        } else if c == '_' {
            id += "__";
        } else {
            id += &format!("_{:x}_", u32::from(c));
        }
    }
    id
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_name_has_a_node_id_of_its_own() {
        assert_eq!(node_id("test_runner"), "n_test__runner");
        assert_eq!(node_id("a--b"), "n_a_2d__2d_b");
        assert_eq!(node_id("a-5f-b"), "n_a_2d_5f_2d_b");
    }
}
