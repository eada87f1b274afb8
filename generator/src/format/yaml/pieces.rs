//! Reads a large document on all cores. The YAML crate uses one, and that is a third of the time of
//! `check` for a policy with many roles.
//!
//! The document is cut between the entries of its largest map. A cut in a wrong place, such as inside
//! quotes or between an anchor and its alias, makes a piece fail to parse. The caller then reads the
//! document whole, which also gives every error its right place.

use serde::de::DeserializeSeed;
use serde_json::Value;

use super::Budget;
use super::tree::TreeBuilder;
use crate::base::parallel;

/// The document's tree, from pieces of about `piece_bytes`. It is `None` if the text is too short, or if
/// anything speaks against the cuts.
pub fn parse(text: &str, piece_bytes: usize, budget: &Budget) -> Option<Value> {
    // A merge key gives way to keys that may be in another piece.
    if text.len() < 2 * piece_bytes || text.contains("<<") {
        return None;
    }
    let (key, pieces) = cut(text, piece_bytes)?;
    let trial = budget.copy();
    let numbered: Vec<_> = pieces.into_iter().enumerate().collect();
    let trees = parallel::map_of_size(text.len(), &numbered, |&(index, piece)| {
        let document = if index == 0 { piece.to_owned() } else { format!("{key}:\n{piece}") };
        TreeBuilder(&trial).deserialize(serde_yaml::Deserializer::from_str(&document)).ok()
    });

    let mut trees = trees.into_iter();
    let Value::Object(mut root) = trees.next()?? else { return None };
    for tree in trees {
        let Value::Object(mut rest) = tree? else { return None };
        let Value::Object(entries) = rest.shift_remove(key)? else { return None };
        let (last_key, Value::Object(map)) = root.iter_mut().next_back()? else { return None };
        let is_repeated = entries.keys().any(|name| map.contains_key(name));
        if last_key != key || is_repeated {
            return None;
        }
        map.extend(entries);
        if rest.keys().any(|name| root.contains_key(name)) {
            return None;
        }
        root.extend(rest);
    }
    budget.take_over(&trial);
    Some(Value::Object(root))
}

/// The top-level key whose value holds the middle of the text, and the text cut between that value's entries.
fn cut(text: &str, piece_bytes: usize) -> Option<(&str, Vec<&str>)> {
    let starts_with_key = |line: &str| line.starts_with(char::is_alphanumeric);
    let line_starts = || memchr::memchr_iter(b'\n', text.as_bytes()).map(|end| end + 1);
    let middle = text.len() / 2;
    let key_start = line_starts().rfind(|&start| start < middle && starts_with_key(&text[start..]))?;
    let mut lines = text[key_start..].lines();
    let key = lines.next()?.trim_end().strip_suffix(':')?;
    let first_entry = lines.find(|line| starts_with_key(line.trim_start_matches(' ')))?;
    let indent = &first_entry[..first_entry.len() - first_entry.trim_start_matches(' ').len()];

    let mut pieces = Vec::new();
    let mut done = 0;
    for start in line_starts().skip_while(|&start| start <= key_start) {
        let line = &text[start..];
        if starts_with_key(line) {
            break;
        }
        if start >= done.max(key_start) + piece_bytes
            && line.strip_prefix(indent).is_some_and(starts_with_key)
        {
            pieces.push(&text[done..start]);
            done = start;
        }
    }
    pieces.push(&text[done..]);
    Some((key, pieces))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `@` stands for a name that is new, most of the time.
    const ENTRIES: [&str; 22] = [
        "  @: plain\n",
        "  @:\n    text: |\n      one\n\n      two: x\n",
        "  @: |+\n    kept\n\n",
        "  @: >-\n    folded\n    lines\n",
        "  @: over\n    two lines\n",
        "  @: \"quoted\n  @: still quoted\"\n",
        "  @: 'quoted\nroles:\n  @: still quoted'\n",
        "  @: {a: 1,\n  @: 2}\n",
        "  @:\n  - item\n  - item\n",
        "  ? @\n  : value\n",
        "  \"@\": quoted key\n",
        "  @: &shared { a: 1 }\n",
        "  @: &shared other\n",
        "  @: *shared\n",
        "  <<: { @: merged }\n",
        "# comment\n\n",
        "    # comment\n",
        "    @: deeper\n",
        " @: shallower\n",
        "@:\n  @: in another map\n",
        "\"@\":\n  @: in another map\n",
        "---\n",
    ];

    fn random_document(rng: &mut fastrand::Rng) -> String {
        let mut text = "version: 1\nroles:\n".to_owned();
        for _ in 0..rng.usize(2..9) {
            let kinds = if rng.u8(..3) == 0 { ENTRIES.len() } else { 5 };
            for character in ENTRIES[rng.usize(..kinds)].chars() {
                match character {
                    '@' => text += &format!("k{}", rng.u8(..100)),
                    _ => text.push(character),
                }
            }
        }
        text + ["", "after: 1\n", "version: 2\n", "roles:\n  again: 1\n"][rng.usize(..4)]
    }

    #[test]
    fn the_pieces_give_the_tree_of_the_whole_document_or_nothing() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut joined = 0;
        for _ in 0..4000 {
            let text = random_document(&mut rng);
            let Some(tree) = parse(&text, rng.usize(1..30), &Budget::default()) else { continue };
            let whole =
                TreeBuilder(&Budget::default()).deserialize(serde_yaml::Deserializer::from_str(&text));
            // As text, the order of the keys counts too.
            assert_eq!(Some(tree.to_string()), whole.ok().map(|whole| whole.to_string()), "{text}");
            joined += 1;
        }
        assert!(joined > 500, "only {joined} documents were read in pieces");
    }
}
