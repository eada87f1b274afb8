//! Reads a list of facts, such as `noisy, size = TINY`, `- [x] sensitive` or `not located`.

use super::choice::Values;
use super::words;
use crate::routing::{Fact, Table};

/// What may stand between two facts.
const SEPARATORS: [char; 13] = [' ', ',', ';', '/', '|', '.', '&', '+', '{', '}', '`', '・', '·'];
const JOINING_WORDS: [&str; 5] = ["and", "also", "かつ", "および", "と"];

/// What may stand between a fact and its value. `|` parts the cells of a table.
const ASSIGNMENT_SIGNS: [&str; 5] = [":", "==", "=", "->", "→"];
const ASSIGNMENT_WORDS: [&str; 3] = ["is", "は", "が"];

/// A text that opens with one of the first, or has one of the second, says that there is no more to list.
const OPENINGS_OF_NOTHING: [&str; 6] = ["none", "nothing", "n/a", "なし", "特になし", "該当なし"];
const WORDS_FOR_DEFAULT: [&str; 6] = ["default", "defaults", "既定", "既定値", "デフォルト", "デフォルト値"];

/// Fewer words than this are taken for the name of a fact, and not for a sentence.
const MIN_WORDS_IN_SENTENCE: usize = 4;

#[derive(Debug, PartialEq)]
pub enum Item {
    /// A fact by its index, and a text that is to state its value.
    Fact { fact: usize, text: String },
    /// Something that stands where a fact should, and is none.
    Unknown(String),
    /// A fact that the words around it may or may not apply to, as in `not noisy, sensitive`.
    Unclear { fact: usize },
    /// It says that the other facts have their defaults.
    Defaults,
    /// A sentence of prose.
    Sentence(String),
}

/// How an item gave its value.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// By its name alone.
    Bare,
    /// By `not` before its name.
    Denied,
    Assigned,
}

/// The items on one line that has no markup.
pub fn items(table: &Table, line: &str) -> Vec<Item> {
    let bullet_item = words::after_bullet(line);
    let (is_ticked, text) = words::split_checkbox(bullet_item.unwrap_or(line).trim());
    let names = table.facts.iter().map(|fact| fact.name.as_str()).collect();
    let mut reader = ListReader { table, names, items: Vec::new(), forms: Vec::new() };
    let mut rest = skip_separators(text);
    // A line that is no list's item may be a sentence that only begins like a fact.
    if bullet_item.is_none() && !reader.starts_item(rest) && is_sentence(rest) && !says_defaults(rest) {
        return vec![Item::Sentence(rest.to_owned())];
    }
    while !words::bare(rest).is_empty() {
        let after_item = reader.read_item(rest, is_ticked);
        rest = skip_separators(after_item);
        // A semicolon or a full stop ends the reach of `not`, and of a value that several facts share.
        if after_item[..after_item.len() - rest.len()].contains([';', '.']) {
            reader.forms.clear();
        }
    }
    reader.items
}

struct ListReader<'a> {
    table: &'a Table,
    names: Vec<&'a str>,
    items: Vec<Item>,
    /// The facts of the clause so far.
    forms: Vec<(usize, Form)>,
}

/// A fact's name where an item starts.
struct Head<'t> {
    fact: usize,
    is_denied: bool,
    after: &'t str,
}

impl ListReader<'_> {
    /// Reads the item that a text starts with, and returns the text after it.
    fn read_item<'t>(&mut self, text: &'t str, is_ticked: Option<bool>) -> &'t str {
        let Some(head) = self.head(text) else {
            let (stray, rest) = text.split_at(self.end_of_remark(text).max(text.ceil_char_boundary(1)));
            let name = words::bare(stray.split([':', '=', '|', '(']).next().unwrap_or_default());
            let is_assignment =
                stray.contains([':', '=']) && !words::has_any(name, &["other", "others", "rest", "else"]);
            if says_defaults(stray) && !(is_assignment && name.is_ascii() && !name.contains(' ')) {
                self.items.push(Item::Defaults);
            } else {
                self.items.push(Item::Unknown(name.to_owned()));
            }
            return rest;
        };

        let fact = &self.table.facts[head.fact];
        let assigned = assigned_text(fact, head.after);
        let own_text = assigned.unwrap_or(head.after);
        let value_length =
            Values::of(fact).leading(own_text).map_or(0, |(_, rest)| own_text.len() - rest.len());
        let end = value_length + self.end_of_remark(&own_text[value_length..]);
        let (own_text, rest) = own_text.split_at(end);
        let own_text = own_text.trim_end_matches(SEPARATORS);

        let (form, text) = match assigned {
            Some(_) => (Form::Assigned, own_text.replace('|', ";")),
            None if head.is_denied => (Form::Denied, format!("false {own_text}")),
            None => (Form::Bare, format!("{} {own_text}", is_ticked.unwrap_or(true))),
        };
        let is_false = fact.is_flag() && Values::of(fact).stated(&text) == Some(0);
        let contradicts_box = is_ticked.is_some_and(|is_ticked| fact.is_flag() && is_ticked == is_false);
        let follows_denial =
            form == Form::Bare && self.forms.last().is_some_and(|&(_, form)| form == Form::Denied);
        let has_denying_remark = form == Form::Bare && is_ticked.is_none() && opens_with_denial(own_text);
        if contradicts_box || follows_denial || has_denying_remark || head.is_denied && form == Form::Assigned
        {
            self.items.push(Item::Unclear { fact: head.fact });
        } else {
            self.items.push(Item::Fact { fact: head.fact, text });
        }
        // In `sensitive, stateful: false` the value may be meant for both.
        if form == Form::Assigned
            && is_false
            && let Some(&(fact, Form::Bare)) = self.forms.last()
        {
            self.items.push(Item::Unclear { fact });
        }
        self.forms.push((head.fact, form));
        rest
    }

    fn head<'t>(&self, text: &'t str) -> Option<Head<'t>> {
        if let Some((fact, after)) = words::longest(text, &self.names) {
            return Some(Head { fact, is_denied: false, after });
        }
        let denied = words::after_any(text, &["not", "no", "non"]).or(text.strip_prefix('!'))?;
        let (fact, after) = words::longest(denied.trim_start_matches([' ', '-']), &self.names)?;
        Some(Head { fact, is_denied: true, after })
    }

    /// Whether a text starts with an item, and not with a remark that only has a fact's name as its first word.
    fn starts_item(&self, text: &str) -> bool {
        let Some(head) = self.head(text) else {
            let after_word = text.trim_start_matches(words::is_spelled);
            return after_word.len() < text.len() && after_word.trim_start().starts_with([':', '=']);
        };
        let next = head.after.trim_start();
        assigned_text(&self.table.facts[head.fact], head.after).is_some()
            || !next.starts_with(char::is_alphanumeric)
            || words::after_any(next, &JOINING_WORDS).is_some()
            || self.head(next).is_some()
    }

    /// The length of the text before the next item. Nothing in brackets starts one, and after words of prose
    /// it takes punctuation to do so.
    fn end_of_remark(&self, text: &str) -> usize {
        let mut depth = 0usize;
        let mut is_in_prose = false;
        let mut resume_at = 0;
        for (offset, character) in text.char_indices() {
            if offset < resume_at {
                continue;
            }
            let here = &text[offset..];
            let is_separator = if is_in_prose { matches!(character, ',' | ';' | '.') } else { true };
            if depth == 0 && is_separator {
                let next = skip_separators(here);
                resume_at = text.len() - next.len();
                if next.len() < here.len() {
                    let is_stray_word =
                        !is_in_prose && here.trim_start().starts_with(',') && is_one_word(next);
                    if next.is_empty() || self.starts_item(next) || is_stray_word {
                        return offset;
                    }
                    continue;
                }
            }
            match character {
                '(' | '[' => depth += 1,
                ')' | ']' => depth = depth.saturating_sub(1),
                _ => is_in_prose |= depth == 0,
            }
        }
        text.len()
    }
}

/// The text of a fact's value, if the text after its name gives one.
fn assigned_text<'t>(fact: &Fact, after_name: &'t str) -> Option<&'t str> {
    let next = after_name.trim_start_matches([' ', '"', '\'']);
    if let Some(text) = ASSIGNMENT_SIGNS.iter().find_map(|sign| next.strip_prefix(sign)) {
        return Some(text.trim_start());
    }
    // After any other sign or word, it takes a value to show that one is given.
    let values = Values::of(fact);
    let text = words::after_any(next, &ASSIGNMENT_WORDS).unwrap_or(next);
    let text = text.trim_start_matches([' ', '|', '-', '–', '—']);
    if let Some(in_brackets) = text.strip_prefix('(')
        && values.stated(words::first_clause(in_brackets)).is_some()
    {
        return Some(text);
    }
    values.leading(text).map(|_| text)
}

fn skip_separators(text: &str) -> &str {
    let text = text.trim_start_matches(SEPARATORS);
    words::after_any(text, &JOINING_WORDS).unwrap_or(text).trim_start_matches(SEPARATORS)
}

/// Whether a text has one word before the next item, as a misspelled fact would.
fn is_one_word(text: &str) -> bool {
    let after_word = text.trim_start_matches(words::is_spelled).trim_start();
    after_word.len() < text.len() && (after_word.is_empty() || after_word.starts_with([',', ';']))
}

fn opens_with_denial(remark: &str) -> bool {
    let denials =
        ["no", "not", "none", "never", "false", "n/a", "unknown", "unchanged", "なし", "ではな", "不明"];
    let remark_words = words::bare(remark);
    remark.contains(['✗', '✘', '❌', '×'])
        || words::is_placeholder(remark)
        || words::after_any(remark_words, &denials).is_some()
}

fn says_defaults(text: &str) -> bool {
    words::after_any(words::bare(text), &OPENINGS_OF_NOTHING).is_some()
        || words::has_any(text, &WORDS_FOR_DEFAULT)
}

fn is_sentence(text: &str) -> bool {
    let is_japanese_sentence = !text.is_ascii() && text.trim_end().ends_with('.');
    !text.contains([':', '=', '|'])
        && (text.split_whitespace().count() >= MIN_WORDS_IN_SENTENCE || is_japanese_sentence)
}
