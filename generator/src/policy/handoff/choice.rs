//! Reads a text that is to state one of a few choices, such as `LOW, since one file changes`.
//!
//! The choice has to come first. What follows may explain it, but may not hedge it or name another.

use super::words::{self, Occurrence};
use crate::routing::Fact;

/// The other words for the values of a flag.
const YES: [&str; 3] = ["yes", "はい", "あり"];
const NO: [&str; 3] = ["no", "いいえ", "なし"];

/// Before a choice these change its meaning, as in `>= HIGH`.
const QUALIFYING_SIGNS: [char; 9] = ['<', '>', '=', '!', '~', '≥', '≤', '≠', '¬'];

/// After a choice these leave it open, as in `LOW/MEDIUM` or `LOW?`.
const OPEN_SIGNS: [&str; 9] = ["/", "|", "~", "?", "+", "->", "=>", "→", ".."];

/// The words that may follow a choice with no punctuation between.
const EXPLAINING_WORDS: [&str; 14] = [
    "because",
    "since",
    "as",
    "given",
    "due",
    "for implementation",
    "risk",
    "です",
    "である",
    "とする",
    "とします",
    "と判断",
    "のため",
    "なので",
];

/// A remark that opens with one of these takes the choice back in part.
const HEDGES: [&str; 26] = [
    "or",
    "to",
    "maybe",
    "perhaps",
    "possibly",
    "probably",
    "if",
    "unless",
    "assuming",
    "pending",
    "once",
    "not sure",
    "unsure",
    "not really",
    "not yet",
    "at least",
    "at most",
    "tentative",
    "provisional",
    "blocked",
    "暫定",
    "または",
    "もしくは",
    "あるいは",
    "ただし",
    "たぶん",
];

/// A choice in lower case may be plain prose, as in `high coverage`. Beside one of these words it is not.
const WORDS_BEFORE_CHOICE: [&str; 11] =
    ["or", "to", "but", "maybe", "perhaps", "possibly", "probably", "actually", "now", "then", "be"];
const WORDS_AFTER_CHOICE: [&str; 11] =
    ["risk", "if", "when", "for", "once", "after", "unless", "only", "in", "on", "otherwise"];

/// The words by which a fact's values can be stated.
pub struct Values<'a> {
    words: Vec<&'a str>,
    /// For each word, the index of its value.
    values: Vec<usize>,
    is_flag: bool,
}

impl<'a> Values<'a> {
    pub fn of(fact: &'a Fact) -> Values<'a> {
        let mut words: Vec<&str> = fact.values.iter().map(String::as_str).collect();
        let mut values: Vec<usize> = (0..words.len()).collect();
        if fact.is_flag() {
            for (value, synonyms) in [NO, YES].into_iter().enumerate() {
                words.extend(synonyms);
                values.extend(synonyms.map(|_| value));
            }
        }
        Values { words, values, is_flag: fact.is_flag() }
    }

    /// The index of the value that a text starts with, and the text after it.
    pub fn leading<'t>(&self, text: &'t str) -> Option<(usize, &'t str)> {
        let (word, rest) = words::longest(text, &self.words)?;
        Some((self.values[word], rest))
    }

    /// The index of the value that a text with no markup states beyond doubt.
    pub fn stated(&self, text: &str) -> Option<usize> {
        let text = without_unticked(text);
        let (value, rest) = self.leading(&text).or_else(|| self.leading(opening(&text)))?;
        // In `READY: false` the value is only the name of a question.
        let is_answered_no = !self.is_flag && words::is_one_of(rest, &["no", "false"]);
        if !is_remark(rest) || is_answered_no {
            return None;
        }
        for other in words::occurrences(rest, &self.words) {
            // `なし` and `あり` end any number of remarks.
            let is_plain_word = !other.written.is_ascii() && other.name >= self.first_synonym();
            if self.values[other.name] != value && !is_plain_word && is_offered(&other) {
                return None;
            }
        }
        Some(value)
    }

    fn first_synonym(&self) -> usize {
        self.values.iter().max().map_or(0, |last_value| last_value + 1)
    }
}

/// The text from its first word on.
pub fn opening(text: &str) -> &str {
    text.trim_start_matches(|c: char| !c.is_alphanumeric() && !QUALIFYING_SIGNS.contains(&c))
}

/// The text without its bullets, its boxes and the items that are left unticked.
pub fn without_unticked(text: &str) -> String {
    let mut kept = Vec::new();
    for line in text.lines() {
        let item = words::after_bullet(line).unwrap_or(line.trim_start());
        let (is_ticked, rest) = words::split_checkbox(item);
        if is_ticked != Some(false) {
            kept.push(rest);
        }
    }
    kept.join("\n")
}

/// Whether the text after a choice leaves that choice standing.
fn is_remark(rest: &str) -> bool {
    let line = rest.lines().next().unwrap_or_default();
    let next = line.trim_start_matches([' ', '"', '\'', '”', '」']);
    if words::after_any(words::bare(rest), &HEDGES).is_some()
        || OPEN_SIGNS.iter().any(|sign| next.starts_with(sign))
    {
        return false;
    }
    // This is a compound such as `low-medium`.
    if let Some(second_part) = line.strip_prefix(['-', '–'])
        && second_part.starts_with(char::is_alphanumeric)
    {
        return words::after(second_part, "risk").is_some();
    }
    !next.starts_with(char::is_alphanumeric) || words::after_any(next, &EXPLAINING_WORDS).is_some()
}

/// Whether a further choice in a remark is put forward, and not ruled out or meant as an ordinary word.
pub fn is_offered(other: &Occurrence<'_>) -> bool {
    let is_for_later =
        words::has_any(other.before, &["until"]) || other.after.trim_start().starts_with("になるまで");
    if other.is_denied() || is_for_later {
        return false;
    }
    let is_in_capitals =
        other.written.contains(char::is_uppercase) && !other.written.contains(char::is_lowercase);
    let previous_word = other.before.split_whitespace().next_back().unwrap_or_default();
    is_in_capitals
        || other.ends_clause()
        || words::is_one_of(previous_word, &WORDS_BEFORE_CHOICE)
        || words::after_any(other.after.trim_start_matches([' ', '-']), &WORDS_AFTER_CHOICE).is_some()
}
