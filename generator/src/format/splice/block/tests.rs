//! A block comes and goes, and leaves the file as it was.

use super::*;
use crate::format::splice::tests::{as_some_editor_saves_it, pick};

fn markers() -> Markers {
    Markers::of("AGENTS.md")
}

/// Writes out the words `BEGIN` and `END` as markers.
fn with_markers(text: &str) -> String {
    text.replace("BEGIN", "<!-- rolecast:begin -->").replace("END", "<!-- rolecast:end -->")
}

#[test]
fn a_marker_in_a_code_fence_is_text() {
    for examples in [
        "```\nBEGIN\nexample\nEND\n```\n",
        "- ```\n  BEGIN\n  ```\n",
        "1. Like this:\n   ~~~\n   END\n   ~~~\n",
        "<example>\n```\nBEGIN\nexample\nEND\n```\n</example>\n",
        "1. Like this:\n   ```\nBEGIN\nexample\nEND\n   ```\n",
        "```\n```\t\n\n```\nBEGIN\n```\n",
    ] {
        let alone = with_markers(examples);
        assert_eq!(markers().body(&alone).unwrap(), None, "{examples:?}");
        let around = with_markers(&format!("{examples}\nBEGIN\nours\nEND\n\n{examples}"));
        assert_eq!(markers().body(&around).unwrap().unwrap(), "ours\n", "{examples:?}");
    }
}

#[test]
fn markers_that_make_no_single_block_are_refused() {
    for (text, line, problem) in [
        ("text\nBEGIN\n", 2, "no end marker"),
        ("END\nBEGIN\n", 1, "no begin marker"),
        ("BEGIN\nBEGIN\nEND\n", 2, "a second begin marker"),
        ("BEGIN\nEND\nBEGIN\nEND\n", 3, "a second begin marker"),
        ("BEGIN\nEND\nEND\n", 3, "no begin marker"),
        ("text\n```\nBEGIN\nEND\n", 2, "never closed"),
        ("BEGIN\nEND\n```\nEND\n", 3, "never closed"),
    ] {
        let broken = markers().find(&with_markers(text)).unwrap_err();
        assert_eq!(broken.line, line, "{text:?}");
        assert!(broken.problem.contains(problem), "{text:?}: {}", broken.problem);
    }
}

#[test]
fn a_block_keeps_every_byte_that_is_not_ours() {
    const PARTS: [&str; 6] = [
        "text\n",
        "\n",
        "# 見出し\n",
        "```\n<!-- rolecast:end -->\n```\n",
        "~~~~\n~~~\n<!-- rolecast:begin -->\n~~~~\n",
        "    <!-- rolecast:begin -->\n",
    ];
    let markers = markers();
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..1500 {
        let mut text = String::new();
        for _ in 0..random.usize(..8) {
            text += pick(&mut random, &PARTS);
        }
        text += pick(&mut random, &["", "```\nnever closed\n"]);
        let text = as_some_editor_saves_it(&mut random, &text);
        let body = pick(&mut random, &["ours\n", "```\nours\n"]);
        let limit = random.usize(80..200);

        let placed = markers.put(&text, body, Some(limit)).unwrap();
        let span = markers.find(&placed).unwrap().unwrap();
        assert_eq!(placed[span.inner].replace('\r', ""), body);
        assert!(span.outer.end <= limit, "{placed:?}");
        assert_eq!(markers.put(&placed, body, Some(limit)).unwrap(), placed);
        assert_eq!(markers.remove(&placed).unwrap(), text);
    }
}

#[test]
fn putting_a_block_twice_changes_nothing_in_odd_files() {
    let fence_in_frontmatter = format!("---\n~~~\n---\n{}", "long\n".repeat(30));
    for text in ["\r", &fence_in_frontmatter] {
        let placed = markers().put(text, "ours\n", Some(120)).unwrap();
        assert_eq!(markers().put(&placed, "ours\n", Some(120)).unwrap(), placed);
    }
}
