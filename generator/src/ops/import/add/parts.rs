//! Carries an edit into a text that is put together from parts.

use serde_json::{Map, Value};

const BREAK: &str = "\n\n";

/// Neighbouring parts with the text that they come to. Only a plain text stands alone.
struct Piece<'a> {
    parts: Vec<&'a Value>,
    text: &'a str,
}

/// The parts that come to `new`, given those that come to `old`. Each that the edit left alone stays as it
/// is written. `None` if the edit is in what a template or a file gives.
pub fn edited(written: &Value, old: &str, new: &str) -> Option<Vec<Value>> {
    let parts = written.as_array().map_or(std::slice::from_ref(written), Vec::as_slice);
    let mut edited = Vec::new();
    let mut rest = new.trim();
    for piece in pieces(parts, old)? {
        match split_at_paragraphs(rest, piece.text) {
            Some((above, below)) => {
                add_text(&mut edited, above);
                edited.extend(piece.parts.into_iter().cloned());
                rest = below;
            }
            // Its new wording is in the text above the next piece.
            None if piece.parts[0].is_string() => {}
            None => return None,
        }
    }
    add_text(&mut edited, rest);
    Some(edited)
}

/// The `prepend` and `append` that make `whole` of `inherited`. `None` if `whole` does not hold it in one piece.
pub fn around(inherited: &[Value], whole: &[Value]) -> Option<Value> {
    let start = (0..=whole.len()).find(|&start| whole[start..].starts_with(inherited))?;
    let mut addition = Map::new();
    for (end, parts) in [("prepend", &whole[..start]), ("append", &whole[start + inherited.len()..])] {
        match parts {
            [] => {}
            [Value::String(text)] => _ = addition.insert(end.to_owned(), text.as_str().into()),
            parts => _ = addition.insert(end.to_owned(), parts.into()),
        }
    }
    if addition.is_empty() {
        addition.insert("append".to_owned(), Value::Array(Vec::new()));
    }
    Some(Value::Object(addition))
}

/// Finds each plain text in `whole`. What lies between two of them comes from the parts in between.
fn pieces<'a>(parts: &'a [Value], whole: &'a str) -> Option<Vec<Piece<'a>>> {
    let mut pieces = Vec::new();
    let mut pending = Vec::new();
    let mut rest = whole.trim();
    for part in parts {
        let Some(text) = part.as_str().map(str::trim) else {
            pending.push(part);
            continue;
        };
        let (above, below) = split_at_paragraphs(rest, text)?;
        if !pending.is_empty() {
            pieces.push(Piece { parts: std::mem::take(&mut pending), text: above });
        }
        pieces.push(Piece { parts: vec![part], text });
        rest = below;
    }
    if !pending.is_empty() {
        pieces.push(Piece { parts: pending, text: rest });
    }
    Some(pieces)
}

/// What stands above and below the first place where `paragraphs` have blank lines around them.
fn split_at_paragraphs<'t>(text: &'t str, paragraphs: &str) -> Option<(&'t str, &'t str)> {
    if paragraphs.is_empty() {
        return Some(("", text));
    }
    for (start, _) in text.match_indices(paragraphs) {
        let (above, below) = (&text[..start], &text[start + paragraphs.len()..]);
        if (above.is_empty() || above.ends_with(BREAK)) && (below.is_empty() || below.starts_with(BREAK)) {
            return Some((above.trim_end_matches('\n'), below.trim_start_matches('\n')));
        }
    }
    None
}

fn add_text(parts: &mut Vec<Value>, text: &str) {
    if !text.is_empty() {
        parts.push(text.into());
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_edit_changes_only_the_plain_parts() {
        let template = json!({ "template": "{{ a }}" });
        let written = json!(["One.\n", template, "Three."]);
        let cases = [
            ("One.\n\nTwo.\n\nThree.\n\nFour.\n", Some(json!(["One.\n", template, "Three.", "Four."]))),
            ("One.\nMore.\n\nTwo.\n\nThree.", Some(json!(["One.\nMore.", template, "Three."]))),
            ("Two.\n\nThree.", Some(json!([template, "Three."]))),
            ("One.\n\nTwo. And.\n\nThree.", None),
        ];
        for (new, expected) in cases {
            assert_eq!(edited(&written, "One.\n\nTwo.\n\nThree.", new).map(Value::from), expected, "{new}");
        }
    }
}
