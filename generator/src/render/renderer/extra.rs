//! A key of a role's `extra` replaces the template's own key of that name, and a null removes it.
//! A template need not see to that itself.

use serde_json::{Map, Value};

use crate::format::{Format, document};

/// A role's file without the top-level keys that `extra` replaces. `None` if it has none.
pub fn without_replaced_keys(format: Format, text: &str, extra: &Map<String, Value>) -> Option<String> {
    let (start, keys_text) = match format {
        Format::Frontmatter => (text.find('\n')? + 1, document::split_frontmatter(text)?.0),
        Format::Toml => (0, text),
        Format::Text | Format::Json | Format::Jsonc => return None,
    };
    // Nearly every file is as it should be, and that shows without parsing.
    let is_in_surplus = |(key, value): (&String, &Value)| {
        let lines = keys_text.lines().filter(|line| starts_with_key(line, key)).count();
        lines > usize::from(!value.is_null())
    };
    if !extra.iter().any(is_in_surplus) {
        return None;
    }

    let mut kept = Vec::new();
    let mut written_from_extra = Vec::new();
    for entry in entries(format, keys_text).into_iter().rev() {
        if let Some((key, value)) = extra.iter().find(|(key, _)| starts_with_key(entry, key)) {
            let is_from_extra =
                !value.is_null() && parse(format, entry).is_some_and(|keys| keys.get(key) == Some(value));
            if !is_from_extra || written_from_extra.contains(&key) {
                continue;
            }
            written_from_extra.push(key);
        }
        kept.push(entry);
    }
    kept.reverse();
    Some([&text[..start], &kept.concat(), &text[start + keys_text.len()..]].concat())
}

fn starts_with_key(line: &str, key: &str) -> bool {
    line.strip_prefix(key).is_some_and(|rest| rest.trim_start_matches(' ').starts_with([':', '=']))
}

/// Cuts the text into its top-level entries. In TOML, all from the first table's header on is one.
fn entries(format: Format, text: &str) -> Vec<&str> {
    let mut entries = Vec::new();
    let (mut start, mut end) = (0, 0);
    for line in text.split_inclusive('\n') {
        let starts_entry = if format == Format::Toml {
            // A line inside a string or a list may look like a key, but what is above it is then incomplete.
            line.contains(['=', '[']) && parse(format, &text[start..end]).is_some()
        } else {
            !line.starts_with([' ', '-', '\n', ']', '}'])
        };
        if starts_entry {
            entries.push(&text[start..end]);
            start = end;
            if line.starts_with('[') {
                break;
            }
        }
        end += line.len();
    }
    entries.push(&text[start..]);
    entries
}

fn parse(format: Format, entry: &str) -> Option<Map<String, Value>> {
    let parsed = match format {
        Format::Frontmatter => document::parse(format, &format!("---\n{entry}---\n")),
        _ => document::parse(format, entry),
    };
    Some(parsed.ok()?.keys)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_templates_own_entry_goes() {
        let extra = json!({ "tools": ["a"], "mode": null });
        let cases = [
            (Format::Frontmatter, "---\ntools: [a]\n---\ntools: b\nmode: c\n", None),
            (
                Format::Frontmatter,
                "---\ntools:\n- b\nmode:\n  c: d\nname: e\ntools: [a]\n---\nmode: f\n",
                Some("---\nname: e\ntools: [a]\n---\nmode: f\n"),
            ),
            (
                Format::Toml,
                "tools = ['a']\ntext = '''\nmode = 1\n'''\ntools = [\n  'b',\n]\nmode = 2\n[t]\nmode = 3\n",
                Some("tools = ['a']\ntext = '''\nmode = 1\n'''\n[t]\nmode = 3\n"),
            ),
        ];
        for (format, text, expected) in cases {
            assert_eq!(without_replaced_keys(format, text, extra.as_object().unwrap()).as_deref(), expected);
        }
    }
}
