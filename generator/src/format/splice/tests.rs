//! Keys come and go in thousands of layouts, and leave the file as it was.

use serde_json::json;

use super::*;

pub(super) fn pick<T: Copy>(random: &mut fastrand::Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

/// The text with either kind of line ending, and with or without a BOM.
pub(super) fn as_some_editor_saves_it(random: &mut fastrand::Rng, text: &str) -> String {
    let ending = if random.bool() { "\r\n" } else { "\n" };
    let bom = pick(random, &["", "\u{feff}"]);
    format!("{bom}{}", text.replace('\n', ending))
}

/// Sets some keys, has `read` confirm them, and removes them again.
#[track_caller]
fn check_round_trip(format: Format, text: &str, read: fn(&str) -> Value) {
    let values = [
        ("top", json!("a \"b\"\n\\c")),
        ("agents.one", json!(1)),
        ("agents.two", json!(true)),
        ("agents.deep.er", json!(["x"])),
    ];
    let mut additions = Vec::new();
    let mut removals = Vec::new();
    for (path, value) in &values {
        let path = KeyPath::dotted(path);
        additions
            .push(Edit { path: path.clone(), action: Action::Set { value: value.clone(), after: None } });
        removals.push(Edit { path, action: Action::Remove });
    }

    let edited = keys(format, text, &additions).unwrap_or_else(|error| panic!("{error:?} in {text:?}"));
    let found = read(split_bom(&edited).1);
    for (path, value) in &values {
        assert_eq!(KeyPath::dotted(path).get(&found), Some(value), "{edited}");
    }
    if text.contains('\r') {
        assert!(!edited.replace("\r\n", "").contains('\n'), "mixed line endings in {edited:?}");
    }
    assert_eq!(keys(format, &edited, &removals).unwrap(), text, "by way of {edited:?}");
}

fn random_toml(random: &mut fastrand::Rng) -> String {
    // The ways to write the table `agents`: among the root's keys, or under a header.
    const AGENTS: [(&str, &str); 7] = [
        ("", ""),
        ("agents.mine = 1 # dotted\n", ""),
        ("agents = { mine = 1 }\n", ""),
        ("agents = {mine.a=1,b='}'} # inline\n", ""),
        ("", "[agents] # header\nmine = 1\n"),
        ("", "[ \"agents\" ]\n  mine = [\n    1, # one\n  ]\n# after\n"),
        ("", "[agents.sub]\nmine = 1\n"),
    ];
    let (among_root_keys, under_header) = pick(random, &AGENTS);
    let parts = [
        pick(random, &["", "# top\n", "#:schema x\n\n"]),
        pick(random, &["", "a = '''\n[agents]\n'''\n", "a.x = 1\nb = 2\na.y = 3\n"]),
        among_root_keys,
        pick(random, &["", "\n# about\n[[list]]\nn = 1\n[[list]]\n"]),
        under_header,
        pick(random, &["", "\n[last]\nk = \"日本語\"\n"]),
    ];
    let text = parts.concat();
    if random.bool() { text.trim_end().to_owned() } else { text }
}

fn random_json(random: &mut fastrand::Rng) -> String {
    let gap = pick(random, &["\n  ", "\n\t", " ", ""]);
    let has_lines = gap.contains('\n');
    let comment = if has_lines { pick(random, &["", " // note", " /* a, b */"]) } else { "" };
    let mut members = Vec::new();
    for member in [r#""n": 1.50"#, r#""agents": {"mine": [1]}"#, r#""s": "} , \" {""#] {
        if random.bool() {
            members.push(member);
        }
    }
    members.push(r#""z": null"#);
    let members = members.join(&format!(",{comment}{gap}"));
    let last_comma = if comment.is_empty() { "" } else { pick(random, &["", ","]) };
    let last_gap = if has_lines { "\n" } else { gap };
    let ending = pick(random, &["", "\n"]);
    format!("{{{gap}{members}{last_comma}{comment}{last_gap}}}{ending}")
}

/// Reads with another parser than the one that edits.
fn read_toml(text: &str) -> Value {
    basic_toml::from_str(&text.replace("\r\n", "\n")).expect(text)
}

/// Likewise, unless the text has comments, which the other parser does not take.
fn read_json(text: &str) -> Value {
    if text.contains('/') {
        return document::parse(Format::Jsonc, text).unwrap().keys.into();
    }
    serde_json::from_str(text).unwrap()
}

#[test]
fn toml_keeps_every_byte_that_is_not_ours() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..1500 {
        let text = random_toml(&mut random);
        check_round_trip(Format::Toml, &as_some_editor_saves_it(&mut random, &text), read_toml);
    }
}

#[test]
fn json_keeps_every_byte_that_is_not_ours() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..1500 {
        let text = random_json(&mut random);
        check_round_trip(Format::Jsonc, &as_some_editor_saves_it(&mut random, &text), read_json);
    }
}

#[test]
fn a_table_goes_whole_however_it_is_written_and_leaves_its_comments() {
    let remove = Edit { path: KeyPath::dotted("s.db"), action: Action::Remove };
    for (text, rest) in [
        ("a = 1\n\n[s.db]\nx = 1\n\n[s.db.env]\ny = 2\n\n[s.mine]\nz = 3\n", "a = 1\n\n[s.mine]\nz = 3\n"),
        ("[s.db] # ask\n# more\nx = 1 # first\n", "# ask\n# more\n# first\n"),
        ("[s.db.env]\ny = 2\n[last]\n", "[last]\n"),
        ("[s.db]\nx = 1\n[s.db.env]\n", ""),
        ("[s]\ndb = { x = 1, env = { y = 2, z = 3 } }\nmine = 1\n", "[s]\nmine = 1\n"),
        ("s.db.x = 1\nk = 2\ns.db.env.y = 2\n", "k = 2\n"),
        ("s = { db = { x = 1, y = 2 }, mine = 1 }\n", "s = { mine = 1 }\n"),
    ] {
        assert_eq!(keys(Format::Toml, text, std::slice::from_ref(&remove)).expect(text), rest);
    }
}

#[test]
fn the_last_key_goes_from_a_file_with_mixed_line_endings() {
    let remove = Edit { path: KeyPath::dotted("k"), action: Action::Remove };
    assert_eq!(keys(Format::Toml, "# mixed\n\r\nk = 1", &[remove]).unwrap(), "# mixed\n");
}

#[test]
fn an_entry_comes_and_goes_in_each_form_of_toml_list() {
    let entry = json!({ "matcher": "a \"b\"", "hooks": [{ "type": "command", "timeout": 30 }] });
    let path = KeyPath::dotted("hooks.Start");
    let append = Edit { path: path.clone(), action: Action::Append(entry.clone()) };
    let remove = Edit { path: path.clone(), action: Action::RemoveEntry(entry.clone()) };
    let mut random = fastrand::Rng::with_seed(5);
    for text in [
        "",
        "a = 1",
        "[[hooks.Start]]\nmatcher = 'x'\n\n[[hooks.Start.hooks]]\ntype = 'command'\n\n[last]\nk = 1 # note\n",
        "[[hooks.Other]]\nmatcher = 'x'\n",
        "[hooks]\nStart = [\n  { matcher = 'x' }, # mine\n]\n",
        "[hooks]\nOther = []\n",
        "hooks = { Other = [] }\n",
        "hooks = { Start = [{ matcher = 'x' }] }\n",
        "[hooks.state.'a:b']\ntrusted_hash = 'x'\n",
    ] {
        let text = as_some_editor_saves_it(&mut random, text);
        let edited = keys(Format::Toml, &text, std::slice::from_ref(&append)).expect(&text);
        let found = read_toml(split_bom(&edited).1);
        assert_eq!(path.get(&found).unwrap().as_array().unwrap().last(), Some(&entry), "{edited}");
        assert_eq!(keys(Format::Toml, &edited, std::slice::from_ref(&remove)).unwrap(), text);
    }
}

/// TOML 1.0 allows this, and the other parser is older.
#[test]
fn a_list_of_tables_may_follow_a_dotted_key() {
    let append = Edit { path: KeyPath::dotted("a.list"), action: Action::Append(json!({ "n": 1 })) };
    assert_eq!(keys(Format::Toml, "a.b = 1\n", &[append]).unwrap(), "a.b = 1\n\n[[a.list]]\nn = 1\n");
}

#[test]
fn an_entry_goes_from_among_others_with_the_tables_below_it() {
    let remove =
        Edit { path: KeyPath::dotted("l"), action: Action::RemoveEntry(json!({ "s": [{ "n": 1 }] })) };
    for (text, rest) in [
        ("[[l]]\n[[l.s]]\nn = 1\n\n[[l]]\nn = 2\n", "[[l]]\nn = 2\n"),
        ("l = [{ s = [{ n = 1 }] }, 2]\n", "l = [2]\n"),
    ] {
        assert_eq!(keys(Format::Toml, text, std::slice::from_ref(&remove)).unwrap(), rest);
    }
}
