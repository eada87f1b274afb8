//! Any TOML or JSON that parses can take new keys and lose them again. `splice::keys` itself checks
//! that nothing else changed.
#![no_main]

use rolecast::internals::{Action, Edit, Format, document, splice};
use serde_json::{Map, Value};

const PATHS: [&[&str]; 4] = [&["k"], &["a", "k"], &["a", "j"], &["a", "b", "k"]];

libfuzzer_sys::fuzz_target!(|text: &str| {
    // Editing may refuse a file with a CR that ends no line, since parsers disagree about it.
    if text.replace("\r\n", "").contains('\r') {
        return;
    }
    set_and_remove(Format::Toml, text);
    set_and_remove(Format::Jsonc, text);
});

fn set_and_remove(format: Format, text: &str) {
    let Ok(parsed) = document::parse(format, text) else { return };
    let mut additions = Vec::new();
    let mut removals = Vec::new();
    for path in PATHS {
        if can_be_set(&parsed.keys, path) {
            let set = Action::Set { value: "x\ny".into(), after: None };
            additions.push(Edit { path: path.iter().collect(), action: set });
            removals.push(Edit { path: path.iter().collect(), action: Action::Remove });
        }
    }
    let edited = splice::keys(format, text, &additions).unwrap();
    splice::keys(format, &edited, &removals).unwrap();
}

/// A plan refuses a key whose way leads through a value, or that holds a table or a list.
fn can_be_set(keys: &Map<String, Value>, path: &[&str]) -> bool {
    for end in 1..path.len() {
        if document::get(keys, &path[..end]).is_some_and(|on_the_way| !on_the_way.is_object()) {
            return false;
        }
    }
    !matches!(document::get(keys, path), Some(Value::Object(_) | Value::Array(_)))
}
