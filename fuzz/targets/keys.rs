//! Any TOML or JSON that parses can take new keys and lose them again. `splice::keys` itself checks
//! that nothing else changed.
#![no_main]

use rolecast::internals::{Action, Edit, Format, document, splice};
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for format in [Format::Toml, Format::Jsonc] {
        // Editing may refuse a file with a CR that ends no line, since parsers disagree about it.
        let Some(parsed) =
            document::parse(format, text).ok().filter(|_| !text.replace("\r\n", "").contains('\r'))
        else {
            continue;
        };
        let at = |path: &[&str]| document::get(&parsed.keys, path);
        // A plan refuses a key whose way leads through a value, or that is a table.
        let fits = |path: &&[&str]| {
            (1..path.len()).all(|end| at(&path[..end]).is_none_or(Value::is_object))
                && !at(path).is_some_and(|value| value.is_object() || value.is_array())
        };
        let paths = [&["k"][..], &["a", "k"], &["a", "j"], &["a", "b", "k"]].into_iter().filter(fits);
        let edits = |action: Action| {
            let edit = |path: &[&str]| Edit {
                path: path.iter().map(|&key| key.to_owned()).collect(),
                action: action.clone(),
            };
            paths.clone().map(edit).collect::<Vec<_>>()
        };
        let set =
            splice::keys(format, text, &edits(Action::Set { value: "x\ny".into(), after: None })).unwrap();
        splice::keys(format, &set, &edits(Action::Remove)).unwrap();
    }
});
