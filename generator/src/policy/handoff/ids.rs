//! Finds the ids of a list's items, such as `AC-1`, in text that has no markup.

use std::ops::Range;

use indexmap::IndexSet;

use super::words;

/// What may stand between the prefix and the number.
const PREFIX_SEPARATORS: [char; 3] = ['-', '_', ' '];

/// After one of these, the end of a range may be a bare number, as in `AC-2..4`.
const RANGE_SIGNS: [&str; 6] = ["...", "..", "–", "-", "~", "から"];

/// After one of these it must be a whole id, since `AC-2 to 4 users` is no range.
const RANGE_WORDS: [&str; 6] = [" to ", " through ", " – ", " .. ", " ~ ", " から "];

/// What a plan says of a criterion that it does not prove.
const NOT_COVERED: [&str; 16] = [
    "not covered",
    "not tested",
    "not verified",
    "not checked",
    "not yet",
    "untested",
    "uncovered",
    "unverified",
    "no test",
    "no tests",
    "未検証",
    "未確認",
    "対象外",
    "検証しない",
    "テストなし",
    "未対応",
];

/// These say so only if they are all that is said.
const NOTHING: [&str; 8] = ["none", "n/a", "skip", "skipped", "later", "pending", "なし", "保留"];

/// Two numbers that are this far apart are not taken for a range.
const MAX_RANGE_LENGTH: u32 = 1000;

/// Whether the text has ids, and no list item without one stands beside those that have one.
pub fn all_items_have_ids(text: &str, prefix: &str) -> bool {
    let mut has_item_with_id = false;
    let mut has_item_without_id = false;
    for line in text.lines() {
        // An indented item only details the one above it, and needs no id.
        if words::after_bullet(line).is_none() || line.starts_with(' ') {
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
    let mut covered = IndexSet::new();
    let mut denied = IndexSet::new();
    let lines: Vec<&str> = plan.lines().filter(|line| !line.trim().is_empty()).collect();
    for (index, line) in lines.iter().enumerate() {
        // An answer may follow on the next line, unless that line is about another id.
        let is_continued = lines.get(index + 1).is_some_and(|next| !has_id(next, prefix));
        for sentence in line.split(';').flat_map(|part| part.split(". ")) {
            for (numbers, remark) in remarks(sentence, prefix) {
                let is_left_open =
                    words::bare(&remark).is_empty() && remark.contains([':', '|']) && !is_continued;
                let is_only_ids = is_left_open && starts_with_id(sentence, prefix);
                if is_only_ids || denies_coverage(&remark) {
                    denied.extend(numbers);
                } else {
                    covered.extend(numbers);
                }
            }
        }
    }
    covered.retain(|number| !denied.contains(number));
    covered
}

/// Each run of ids in a sentence, such as `AC-1 and AC-2`, with the text from there to the next run.
fn remarks(sentence: &str, prefix: &str) -> Vec<(Vec<u32>, String)> {
    let sentence = sentence.to_lowercase();
    let mentions = mentions(&sentence, &prefix.to_lowercase());
    let mut remarks = Vec::new();
    let mut numbers = Vec::new();
    for (index, mention) in mentions.iter().enumerate() {
        numbers.extend(&mention.numbers);
        let next = mentions.get(index + 1);
        let remark = &sentence[mention.span.end..next.map_or(sentence.len(), |next| next.span.start)];
        let joins_next =
            next.is_some() && words::is_one_of(remark, &["", "and", "と"]) && !remark.contains(':');
        if !joins_next {
            remarks.push((std::mem::take(&mut numbers), remark.to_owned()));
        }
    }
    remarks
}

/// Whether the text after an id is such as `: TBD` or `is not covered`.
fn denies_coverage(remark: &str) -> bool {
    let remark = words::bare(remark);
    let remark =
        words::bare(words::after_any(remark, &["is", "are"]).or(remark.strip_prefix('は')).unwrap_or(remark));
    words::is_placeholder(remark)
        || words::is_one_of(remark, &NOTHING)
        || words::after_any(remark, &NOT_COVERED).is_some()
}

fn starts_with_id(text: &str, prefix: &str) -> bool {
    let text = words::after_bullet(text).unwrap_or(text);
    leading_id(&words::bare(text).to_lowercase(), &prefix.to_lowercase()).is_some()
}

fn has_id(text: &str, prefix: &str) -> bool {
    !numbers(text, prefix).is_empty()
}

/// The numbers of the ids in a text.
fn numbers(text: &str, prefix: &str) -> IndexSet<u32> {
    let mentions = mentions(&text.to_lowercase(), &prefix.to_lowercase());
    mentions.into_iter().flat_map(|mention| mention.numbers).collect()
}

/// An id, a range such as `AC-2..4`, or a short list such as `AC-2/3`.
struct Mention {
    numbers: Vec<u32>,
    span: Range<usize>,
}

/// Both texts must be in lower case.
fn mentions(text: &str, prefix: &str) -> Vec<Mention> {
    let mut mentions: Vec<Mention> = Vec::new();
    for (offset, _) in text.match_indices(prefix) {
        let is_inside_word = text[..offset].ends_with(|c: char| c.is_ascii_alphanumeric());
        if is_inside_word || mentions.last().is_some_and(|last| offset < last.span.end) {
            continue;
        }
        let Some((first, mut rest)) = leading_id(&text[offset..], prefix) else { continue };
        let mut numbers = vec![first];
        if let Some((last, after_range)) = range_end(rest, prefix)
            && last >= first
            && last - first < MAX_RANGE_LENGTH
        {
            numbers = (first..=last).collect();
            rest = after_range;
        }
        while let Some((number, after_number)) = listed_number(rest) {
            numbers.push(number);
            rest = after_number;
        }
        mentions.push(Mention { numbers, span: offset..text.len() - rest.len() });
    }
    mentions
}

/// The last number of a range and the text after it, given the text after its first id.
fn range_end<'t>(text: &'t str, prefix: &str) -> Option<(u32, &'t str)> {
    if let Some(end) = RANGE_SIGNS.iter().find_map(|sign| text.strip_prefix(sign)) {
        return leading_id(end, prefix).or(leading_number(end));
    }
    leading_id(RANGE_WORDS.iter().find_map(|word| text.strip_prefix(word))?, prefix)
}

/// A bare number that goes on with a list of ids. With a word after it, it is a count, as in `AC-1, 3 users`.
fn listed_number(text: &str) -> Option<(u32, &str)> {
    let (number, rest) = leading_number(text.strip_prefix([',', '/', '・'])?.trim_start())?;
    let is_count = rest.trim_start().starts_with(|c: char| c.is_alphanumeric() || c == '%');
    if is_count { None } else { Some((number, rest)) }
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
