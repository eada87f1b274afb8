use serde_json::json;

use super::*;

fn set(path: &str, value: impl Into<Value>) -> Edit {
    Edit::Set(KeyPath::dotted(path), value.into())
}

fn unset(path: &str) -> Edit {
    Edit::Remove(KeyPath::dotted(path))
}

/// Checks the text as it is, and as Windows saves it.
#[track_caller]
fn check(text: &str, edits: &[Edit], expected: &str) {
    assert_eq!(apply(text, edits).as_deref(), Some(expected));
    if text.contains('\n') {
        let on_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(apply(&on_windows(text), edits), Some(on_windows(expected)));
    }
}

#[test]
fn a_scalar_keeps_its_quotes_and_its_comment() {
    check("é: x   # one\nb: y\n", &[set("é", "z")], "é: z   # one\nb: y\n");
    check("a: 'it''s'  # one\n", &[set("a", "z")], "a: 'z'  # one\n");
    check("\"a\": \"x\\\"\" # one\n", &[set("a", "z")], "\"a\": \"z\" # one\n");
    check(
        "a: {b: x,  c: [1, 2] } # }\n",
        &[set("a.b", "no"), set("a.c.1", 3)],
        "a: {b: \"no\",  c: [1, 3] } # }\n",
    );
    check("a: # one\nb: x\n", &[set("a", "z")], "a: z # one\nb: x\n");
    check("a: x # one\n", &[set("a.b", "z")], "a: { b: z } # one\n");
    check("a: -\u{e9}\nb: ~\n", &[set("a", 1), set("b", 2)], "a: 1\nb: 2\n");
}

#[test]
fn an_outer_map_can_grow_where_an_inner_one_loses_its_last_entry() {
    check("a:\n  b: 1\n  c: 2\n", &[unset("a.c"), set("a.d", 3), set("e", 4)], "a:\n  b: 1\n  d: 3\ne: 4\n");
}

#[test]
fn text_of_several_lines_is_a_block() {
    check("a: &x |\n  # One\nb: *x\n", &[set("a", "2\n"), set("b", "2\n")], "a: &x |\n  2\nb: *x\n");
    check("a: |\n  # One\nb: y\n", &[set("a", "2\n")], "a: |\n  2\nb: y\n");
    check("a: x # one\nb: y\n", &[set("a", "1\n\n2\n")], "a: | # one\n  1\n\n  2\nb: y\n");
    check(
        "a: > # |\n    x\n    y\n\n# two\nb: y\n",
        &[set("a", "1\n2")],
        "a: |- # |\n    1\n    2\n\n# two\nb: y\n",
    );
    check("a:\n  b: |\n    x\n  c: y\n", &[set("a.b", "One line.")], "a:\n  b: One line.\n  c: y\n");
}

#[test]
fn a_new_key_follows_its_siblings() {
    check(
        "a:\n    b: x # one\n\n# two\nc: y\n",
        &[set("a.d", 1)],
        "a:\n    b: x # one\n    d: 1\n\n# two\nc: y\n",
    );
    check(
        "a:\n  b: x",
        &[set("c.d.e", 1), set("c.f", 2), set("a.g", 3)],
        "a:\n  b: x\n  g: 3\nc:\n  d: { e: 1 }\n  f: 2\n",
    );
    check(
        "a: { b: x }\nc: {}\nd:\n",
        &[set("a.e", 1), set("c.e", 1), set("d.e", 1)],
        "a: { b: x, e: 1 }\nc: { e: 1 }\nd:\n  e: 1\n",
    );
    check("a:\n- b: x\n", &[set("a.0.c", 1)], "a:\n- b: x\n  c: 1\n");
    check("a: |\n  x\n\nb: |\n  y\n", &[set("c", 1)], "a: |\n  x\n\nb: |\n  y\nc: 1\n");
    check("a: 1\n# one\nb: |\n  y", &[set("c", 1)], "a: 1\nc: 1\n# one\nb: |\n  y");
    check("# one\n", &[set("a", 1)], "# one\na: 1\n");
}

#[test]
fn a_list_grows_in_its_own_style() {
    check("a: [x] # one\n", &[set("a", json!(["x", "z"]))], "a: [x, z] # one\n");
    check(
        "a: # b-c\n  - x # one\nb: 1\n",
        &[set("a", json!(["x", "z"]))],
        "a: # b-c\n  - x # one\n  - z\nb: 1\n",
    );
    check("a:\n- x\n- w\nb: 1\n", &[set("a", json!(["w"]))], "a: [w]\nb: 1\n");
}

#[test]
fn a_key_goes_with_its_lines() {
    check("a: 1\nb: |\n  x\n\nc: 2\n", &[unset("b"), unset("d.e")], "a: 1\n\nc: 2\n");
    check("a: { b: 1, c: 2, d: 3 }\n", &[unset("a.b"), unset("a.d"), set("a.e", 4)], "a: { c: 2, e: 4 }\n");
    check("a:\n  b: 1\nc: 2\n", &[unset("a.b")], "a: {}\nc: 2\n");
    check("a:\n  - b: 1\n    c: 2\n", &[unset("a.0.b")], "a:\n  - c: 2\n");
}

#[test]
fn an_alias_changes_only_if_it_is_edited() {
    check("a: &x old\nb: *x\n", &[set("a", "new"), set("b", "new")], "a: &x new\nb: *x\n");
    check("a: &x old\nb: *x\n", &[set("a", "new")], "a: &x new\nb: old\n");
    check("a: &x old\nb: *x # one\n", &[set("b", "new")], "a: &x old\nb: new # one\n");
    check("a: &x { k: old }\nb: *x\n", &[set("a.k", "new")], "a: &x { k: new }\nb: { k: old }\n");
    let merged = "a: &x-y\n  k: old\nb:\n  <<: *x-y\n";
    check(merged, &[set("a.k", "new"), set("b.k", "new")], "a: &x-y\n  k: new\nb:\n  <<: *x-y\n");
    check(merged, &[set("b.k", "new")], "a: &x-y\n  k: old\nb:\n  <<: *x-y\n  k: new\n");
    assert_eq!(apply(merged, &[unset("b.k")]), None);
}

#[test]
fn frontmatter_is_edited_and_the_body_is_not() {
    let edited = apply_to_frontmatter("---\r\na: x\r\n---\r\na: x\r\n---\r\n", &[set("a", "z")]);
    assert_eq!(edited.as_deref(), Some("---\r\na: z\r\n---\r\na: x\r\n---\r\n"));
    let edited = apply_to_frontmatter("---\r\n---\r\nText.", &[set("a", "z")]);
    assert_eq!(edited.as_deref(), Some("---\r\na: z\r\n---\r\nText."));
    assert_eq!(apply_to_frontmatter("Text.\n", &[set("a", "z")]), None);
}
