//! Finds the ids of a list's items, such as `AC-1`, in free text.

use indexmap::IndexSet;

use super::words;

/// What may stand between the prefix and the number. The last is the hyphen that does not break.
const PREFIX_SEPARATORS: [char; 4] = ['-', '_', ' ', '\u{2011}'];

/// After one of these, the end of a range may be a bare number, as in `AC-2..4`.
const RANGE_SIGNS: [&str; 5] = ["...", "..", "–", "-", "~"];

/// After one of these it must be a whole id, since `AC-2 to 4 users` is no range.
const RANGE_WORDS: [&str; 4] = [" to ", " through ", " – ", " .. "];

/// Two numbers that are this far apart are not taken for a range.
const MAX_RANGE_LENGTH: u32 = 1000;

/// Whether the text has ids, and no list item without one stands beside those that have one.
pub fn all_items_have_ids(text: &str, prefix: &str) -> bool {
    let mut has_item_with_id = false;
    let mut has_item_without_id = false;
    for line in text.lines() {
        // An indented item only details the one above it, and needs no id.
        if !["- ", "* ", "+ "].iter().any(|bullet| line.starts_with(bullet)) {
            continue;
        }
        if has_id(line, prefix) {
            has_item_with_id = true;
        } else {
            has_item_without_id = true;
        }
    }
    let is_mixed = has_item_with_id && has_item_without_id;
    has_id(text, prefix) && !is_mixed
}

/// The ids in `list` that `plan` says nothing about.
pub fn omitted(list: &str, plan: &str, prefix: &str) -> Vec<String> {
    let listed = numbers(list, prefix);
    let covered = covered_numbers(plan, prefix);
    listed.difference(&covered).map(|number| format!("{prefix}-{number}")).collect()
}

/// The numbers of the ids that a plan says something about.
fn covered_numbers(plan: &str, prefix: &str) -> IndexSet<u32> {
    let lines: Vec<&str> = plan.lines().filter(|line| !line.trim().is_empty()).collect();
    let mut covered = IndexSet::new();
    for (index, line) in lines.iter().enumerate() {
        if !says_nothing(line, lines.get(index + 1).copied(), prefix) {
            covered.extend(numbers(line, prefix));
        }
    }
    covered
}

/// Whether a line of a plan is such as `AC-2: TBD` or `AC-2: not covered`.
fn says_nothing(line: &str, next_line: Option<&str>, prefix: &str) -> bool {
    let Some((label, answer)) = line.split_once(':') else { return false };
    if !has_id(label, prefix) {
        return false;
    }
    if words::bare(answer).is_empty() {
        // The answer may follow on the next line, unless that line is about another id.
        return next_line.is_none_or(|next| has_id(next, prefix));
    }
    words::is_blank(answer) || words::is_one_of(answer, &["none", "n/a", "not covered"])
}

fn has_id(text: &str, prefix: &str) -> bool {
    !numbers(text, prefix).is_empty()
}

/// The numbers of the ids in a text. `AC-2 to AC-4` and `AC-2..4` count as all three.
fn numbers(text: &str, prefix: &str) -> IndexSet<u32> {
    let text = text.to_lowercase();
    let prefix = prefix.to_lowercase();
    let mut found = IndexSet::new();
    for (offset, _) in text.match_indices(&prefix) {
        let is_inside_word = text[..offset].ends_with(|c: char| c.is_ascii_alphanumeric());
        if is_inside_word {
            continue;
        }
        let Some((first, rest)) = leading_id(&text[offset..], &prefix) else { continue };
        let last = match range_end(rest, &prefix) {
            Some(last) if last >= first && last - first < MAX_RANGE_LENGTH => last,
            _ => first,
        };
        found.extend(first..=last);
    }
    found
}

/// The last number of a range, given the text after its first id.
fn range_end(text: &str, prefix: &str) -> Option<u32> {
    if let Some(end) = RANGE_SIGNS.iter().find_map(|sign| text.strip_prefix(sign)) {
        let (number, _) = leading_id(end, prefix).or(leading_number(end))?;
        return Some(number);
    }
    let end = RANGE_WORDS.iter().find_map(|word| text.strip_prefix(word))?;
    let (number, _) = leading_id(end, prefix)?;
    Some(number)
}

/// The number of the id that a text starts with, and the text after it.
fn leading_id<'t>(text: &'t str, prefix: &str) -> Option<(u32, &'t str)> {
    let rest = text.strip_prefix(prefix)?;
    leading_number(rest.strip_prefix(PREFIX_SEPARATORS).unwrap_or(rest))
}

/// The number that a text starts with, and the text after it.
fn leading_number(text: &str) -> Option<(u32, &str)> {
    let end = text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len());
    let (digits, rest) = text.split_at(end);
    Some((digits.parse().ok()?, rest))
}
