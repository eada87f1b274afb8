//! Writes values so that each format reads them back unchanged.

use serde_json::Value;

use super::markdown;
use crate::base::key_path::KeyPath;

/// The text with an escape in the place of each character that would act on a terminal.
pub fn visible(text: &str) -> String {
    escaped(text, |_, c| acts_on_a_terminal(c))
}

/// The text on one line.
pub fn line(text: &str) -> String {
    let mut lines: Vec<_> = text.split(['\n', '\r']).map(str::trim).collect();
    lines.retain(|line| !line.is_empty());
    lines.join(" ")
}

/// Text for a comment of one line, in which no character can end the line or be refused.
pub fn comment(text: &str) -> String {
    escaped(&line(text), |_, c| is_fragile(c) && c != '\\' && c != '\t')
}

/// A key path as TOML writes it, which is also how Rolecast shows one.
pub fn dotted(path: &[impl AsRef<str>]) -> String {
    KeyPath::from_iter(path).to_string()
}

/// A TOML key, in quotes unless it is a bare word.
pub fn toml_key(key: &str) -> String {
    let is_bare = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    if is_bare { key.to_owned() } else { toml_line(key) }
}

/// A TOML string on one line.
pub fn toml_line(text: &str) -> String {
    format!("\"{}\"", escaped(text, |_, c| c == '"' || is_fragile(c)))
}

/// A TOML string, over several lines if the text has several.
pub fn toml_text(text: &str) -> String {
    const QUOTES: &str = "\"\"\"";
    if !text.contains('\n') {
        return toml_line(text);
    }
    if is_plain_ascii(text) {
        return [QUOTES, "\n", text, QUOTES].concat();
    }
    let content = escaped(text, |offset, c| match c {
        '\n' | '\t' => false,
        // A quote is harmless unless it is followed by another, or by the closing ones.
        '"' => matches!(text.as_bytes().get(offset + 1), Some(b'"') | None),
        _ => is_fragile(c),
    });
    [QUOTES, "\n", &content, QUOTES].concat()
}

/// A TOML value, or `None` if it holds a null, which TOML lacks.
pub fn toml(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        Value::String(text) => Some(toml_text(text)),
        Value::Array(items) => {
            let mut texts = Vec::new();
            for item in items {
                texts.push(toml(item)?);
            }
            Some(in_brackets(&texts))
        }
        Value::Object(map) => {
            let mut pairs = Vec::new();
            for (key, value) in map {
                pairs.push(format!("{} = {}", toml_key(key), toml(value)?));
            }
            Some(in_braces(&pairs))
        }
    }
}

/// A YAML string on one line. It never holds `---`, at which hosts end the frontmatter even inside
/// quotes.
pub fn yaml_text(text: &str) -> String {
    // Prettier changes to single quotes where that spares every escape.
    if text.contains('"') && !text.contains(is_fragile) && !text.contains("---") {
        return format!("'{}'", text.replace('\'', "''"));
    }
    let content = escaped(text, |offset, c| match c {
        '"' => true,
        '-' => text[..offset].ends_with("--"),
        _ => is_fragile(c),
    });
    format!("\"{content}\"")
}

/// A YAML word, in quotes only if a YAML 1.1 or 1.2 reader could take it for something else.
pub fn yaml_word(word: &str) -> String {
    const KEYWORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    let is_plain = word.starts_with(|c: char| c.is_ascii_alphabetic())
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-./".contains(&byte))
        && !word.contains("---")
        && !KEYWORDS.iter().any(|keyword| word.eq_ignore_ascii_case(keyword));
    if is_plain { word.to_owned() } else { yaml_text(word) }
}

/// A YAML value on one line.
pub fn yaml(value: &Value) -> String {
    match value {
        Value::Null | Value::Bool(_) | Value::Number(_) => value.to_string(),
        Value::String(text) => yaml_word(text),
        Value::Array(items) => {
            let texts: Vec<_> = items.iter().map(yaml).collect();
            in_brackets(&texts)
        }
        Value::Object(map) => {
            let pairs: Vec<_> =
                map.iter().map(|(key, value)| format!("{}: {}", yaml_word(key), yaml(value))).collect();
            in_braces(&pairs)
        }
    }
}

/// Prose for a Markdown table cell or heading. It cannot end the cell or open an HTML tag.
pub fn cell(text: &str) -> String {
    let line = line(text);
    let mut cell = String::with_capacity(line.len());
    let mut done = 0;
    for span in markdown::code_spans(&line) {
        cell += &markdown_prose(&line[done..span.start]);
        done = span.end;
        cell += &line[span];
    }
    cell += &markdown_prose(&line[done..]);
    // A bar ends the cell even in inline code.
    cell.replace('|', "\\|")
}

/// Markdown inline code.
pub fn code(text: &str) -> String {
    let text = line(text);
    let longest_run_of_ticks = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let ticks = "`".repeat(longest_run_of_ticks + 1);
    // Markdown drops these spaces, which keep the text's own ticks apart from those around it.
    let space = if longest_run_of_ticks > 0 { " " } else { "" };
    format!("{ticks}{space}{text}{space}{ticks}")
}

/// Text for the inside of a quoted Mermaid label.
pub fn mermaid(text: &str) -> String {
    let mut label = String::new();
    for c in line(text).chars() {
        if c.is_alphanumeric() || " _-.,/=".contains(c) {
            label.push(c);
        } else {
            label += &format!("#{};", u32::from(c));
        }
    }
    label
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

/// The text with a JSON-style escape for each character that `needs_escape` picks, given its offset
/// too. TOML 1.0 and YAML read the same escapes.
fn escaped(text: &str, needs_escape: impl Fn(usize, char) -> bool) -> String {
    let mut escaped = String::with_capacity(text.len());
    let mut done = 0;
    for (offset, c) in text.char_indices() {
        if !needs_escape(offset, c) {
            continue;
        }
        escaped += &text[done..offset];
        done = offset + c.len_utf8();
        match c {
            '"' => escaped += "\\\"",
            '\\' => escaped += "\\\\",
            '\n' => escaped += "\\n",
            '\r' => escaped += "\\r",
            '\t' => escaped += "\\t",
            _ => escaped += &format!("\\u{:04x}", u32::from(c)),
        }
    }
    escaped + &text[done..]
}

/// Whether some reader takes the character for a line break or an escape, refuses it, or strips it.
fn is_fragile(c: char) -> bool {
    c.is_control() || matches!(c, '\\' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn acts_on_a_terminal(c: char) -> bool {
    match c {
        '\n' | '\t' => false,
        // These reorder the text around them.
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => true,
        _ => c.is_control(),
    }
}

/// Whether the text is lines of printable ASCII with no quote or backslash, as most instructions are.
fn is_plain_ascii(text: &str) -> bool {
    // With no early exit and no branch, the compiler makes this loop test many bytes at a time.
    let mut is_plain = true;
    for byte in text.bytes() {
        is_plain &= matches!(byte, b' '..=b'~' | b'\n') & (byte != b'"') & (byte != b'\\');
    }
    is_plain
}

fn markdown_prose(text: &str) -> String {
    text.replace('\\', "\\\\").replace('<', "&lt;").replace('`', "\\`")
}

fn in_brackets(items: &[String]) -> String {
    format!("[{}]", items.join(", "))
}

fn in_braces(pairs: &[String]) -> String {
    if pairs.is_empty() { "{}".to_owned() } else { format!("{{ {} }}", pairs.join(", ")) }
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
