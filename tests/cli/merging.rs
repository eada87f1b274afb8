//! Keys and blocks come and go, and leave a file as it was. These call the library, to get through
//! thousands of layouts quickly.

use rolecast::internals::{Action, Edit, Format, Markers, splice};
use serde_json::{Value, json};

fn pick<'a>(rng: &mut fastrand::Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

/// The text as some editor might have saved it.
fn saved(rng: &mut fastrand::Rng, text: String) -> String {
    let text = if rng.bool() { text.replace('\n', "\r\n") } else { text };
    format!("{}{text}", pick(rng, &["", "\u{feff}"]))
}

fn edits(action: impl Fn(Value) -> Action) -> Vec<Edit> {
    let keys = [
        ("top", json!("a \"b\"\n\\c")),
        ("agents.one", json!(1)),
        ("agents.two", json!(true)),
        ("agents.deep.er", json!(["x"])),
    ];
    keys.map(|(path, value)| Edit {
        path: path.split('.').map(str::to_owned).collect(),
        action: action(value),
    })
    .into()
}

/// Sets the keys, has `read` confirm them, and removes them again.
fn round_trip(format: Format, text: &str, read: impl Fn(&str) -> Value) {
    let set = splice::keys(format, text, &edits(|value| Action::Set { value, after: None }))
        .unwrap_or_else(|error| panic!("{error:?} in {text:?}"));
    let found = read(set.trim_start_matches('\u{feff}'));
    assert_eq!(
        (&found["top"], &found["agents"]["one"], &found["agents"]["deep"]["er"]),
        (&json!("a \"b\"\n\\c"), &json!(1), &json!(["x"])),
        "{set}"
    );
    assert!(!text.contains('\r') || !set.replace("\r\n", "").contains('\n'), "mixed line endings in {set:?}");
    assert_eq!(splice::keys(format, &set, &edits(|_| Action::Remove)).unwrap(), text, "by way of {set:?}");
}

#[test]
fn toml_keeps_every_byte_that_is_not_ours() {
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..1500 {
        let (root, table) = [
            ("", ""),
            ("agents.mine = 1 # dotted\n", ""),
            ("agents = { mine = 1 }\n", ""),
            ("agents = {mine.a=1,b='}'} # inline\n", ""),
            ("", "[agents] # header\nmine = 1\n"),
            ("", "[ \"agents\" ]\n  mine = [\n    1, # one\n  ]\n# after\n"),
            ("", "[agents.sub]\nmine = 1\n"),
        ][rng.usize(..7)];
        let parts = [
            pick(&mut rng, &["", "# top\n", "#:schema x\n\n"]),
            pick(&mut rng, &["", "a = '''\n[agents]\n'''\n", "a.x = 1\nb = 2\na.y = 3\n"]),
            root,
            pick(&mut rng, &["", "\n# about\n[[list]]\nn = 1\n[[list]]\n"]),
            table,
            pick(&mut rng, &["", "\n[last]\nk = \"日本語\"\n"]),
        ];
        let text = parts.concat();
        let text = if rng.bool() { text.trim_end().to_owned() } else { text };
        round_trip(Format::Toml, &saved(&mut rng, text), |text| {
            basic_toml::from_str(&text.replace("\r\n", "\n")).unwrap()
        });
    }
}

#[test]
fn json_keeps_every_byte_that_is_not_ours() {
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..1500 {
        let gap = pick(&mut rng, &["\n  ", "\n\t", " ", ""]);
        let comment = if gap.contains('\n') { pick(&mut rng, &["", " // note", " /* a, b */"]) } else { "" };
        let members = [r#""n": 1.50"#, r#""agents": {"mine": [1]}"#, r#""s": "} , \" {""#];
        let members: Vec<_> = members.into_iter().filter(|_| rng.bool()).chain([r#""z": null"#]).collect();
        let trailing = if comment.is_empty() { "" } else { pick(&mut rng, &["", ","]) };
        let close = if gap.contains('\n') { "\n" } else { gap };
        let text = format!(
            "{{{gap}{}{trailing}{comment}{close}}}{}",
            members.join(&format!(",{comment}{gap}")),
            pick(&mut rng, &["", "\n"])
        );
        round_trip(Format::Jsonc, &saved(&mut rng, text), |set| match comment {
            "" => serde_json::from_str(set).unwrap(),
            _ => rolecast::internals::document::parse(Format::Jsonc, set).unwrap().keys.into(),
        });
    }
}

#[test]
fn a_block_keeps_every_byte_that_is_not_ours() {
    let (mut rng, markers) = (fastrand::Rng::with_seed(4), Markers::of("AGENTS.md"));
    let lines = [
        "text\n",
        "\n",
        "# 見出し\n",
        "```\n<!-- rolecast:end -->\n```\n",
        "~~~~\n~~~\n<!-- rolecast:begin -->\n~~~~\n",
        "    <!-- rolecast:begin -->\n",
    ];
    for _ in 0..1500 {
        let own: String = (0..rng.usize(..8)).map(|_| pick(&mut rng, &lines)).collect();
        let text = format!("{own}{}", pick(&mut rng, &["", "```\nnever closed\n"]));
        let (text, body, limit) =
            (saved(&mut rng, text), pick(&mut rng, &["ours\n", "```\nours\n"]), rng.usize(80..200));
        let placed = markers.put(&text, body, Some(limit)).unwrap();
        let span = markers.find(&placed).unwrap().unwrap();
        assert_eq!(placed[span.inner].replace('\r', ""), body);
        assert!(span.outer.end <= limit, "{placed:?}");
        assert_eq!(markers.put(&placed, body, Some(limit)).unwrap(), placed);
        assert_eq!(markers.remove(&placed).unwrap(), text);
    }
}

#[test]
fn what_fuzzing_found_stays_mended() {
    let markers = Markers::of("AGENTS.md");
    for text in ["\r", &format!("---\n~~~\n---\n{}", "long\n".repeat(30))] {
        let placed = markers.put(text, "ours\n", Some(120)).unwrap();
        assert_eq!(markers.put(&placed, "ours\n", Some(120)).unwrap(), placed);
    }
    let remove = Edit { path: ["k"].into_iter().collect(), action: Action::Remove };
    assert_eq!(splice::keys(Format::Toml, "# mixed\n\r\nk = 1", &[remove]).unwrap(), "# mixed\n");
}
