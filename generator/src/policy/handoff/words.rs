//! Finds the choice or the facts that a piece of free text states.

use super::NOT_PROVIDED;
use crate::base::text;
use crate::routing::{Fact, Routing};

/// A choice may have several words, but it is looked for only this far into a text.
const MAX_WORD_BREAKS_IN_CHOICE: usize = 8;

/// What stands between two choices where the writer has not settled on one.
const ALTERNATIVE_SIGNS: [&str; 5] = ["/", "|", "or ", "->", "→"];

#[derive(Clone, Copy, PartialEq)]
enum Checkbox {
    Ticked,
    Unticked,
}

/// One item of a list of facts.
struct FactItem<'t> {
    name: &'t str,
    /// `None` for a name alone.
    value: Option<&'t str>,
}

/// The text without the punctuation and the markup around it.
pub fn bare(text: &str) -> &str {
    text.trim_matches(|c: char| !c.is_alphanumeric())
}

/// Whether the bare text, in lower case, is one of `phrases`.
pub fn is_one_of(text: &str, phrases: &[&str]) -> bool {
    phrases.contains(&bare(text).to_lowercase().as_str())
}

/// Whether a text says nothing, or only holds a place.
pub fn is_blank(text: &str) -> bool {
    is_one_of(text, &["", "tbd", "todo", NOT_PROVIDED])
}

/// The choice that a text opens with, as in `**LOW**: one file only`. `None` if it opens with none,
/// or names another too. What is struck out or left unticked does not count.
pub fn stated_choice<'a>(text: &str, choices: &[&'a str]) -> Option<&'a str> {
    let text = without_withdrawn_parts(text);
    let (choice, rest) = opening_choice(&text, choices)?;
    if opens_with_alternative(rest, choices) || names_another_choice(rest, choice, choices) {
        return None;
    }
    Some(choice)
}

/// The same for the values of a fact. A flag also takes `yes` and `no`.
pub fn stated_value<'a>(fact: &'a Fact, text: &str) -> Option<&'a str> {
    let mut choices: Vec<&str> = fact.values.iter().map(String::as_str).collect();
    if fact.is_flag() {
        choices.extend(["yes", "no"]);
    }
    stated_choice(text, &choices)
}

/// The name and value of each fact on a line such as `noisy, size = TINY`, `- [x] sensitive` or
/// `not located`. The first item always counts as a fact, so that a misspelled one is reported.
pub fn facts_on_line(routing: &Routing, line: &str) -> Vec<(String, String)> {
    let (checkbox, line) = split_checkbox(line);
    let mut found: Vec<(String, String)> = Vec::new();
    for item_text in line.split([',', ';']) {
        if bare(item_text).is_empty() {
            continue;
        }
        let item = fact_item(item_text);
        let known = routing.facts.iter().find(|fact| text::fold(&fact.name) == text::fold(item.name));
        let is_assignment = item_text.contains([':', '=']) && !item.name.contains(' ');
        // A later item that is neither a fact nor `word = value` is a remark on the value before it.
        if known.is_none()
            && !is_assignment
            && let Some((_, previous_value)) = found.last_mut()
        {
            *previous_value += &format!(",{item_text}");
            continue;
        }

        let name = known.map_or(item.name, |fact| &fact.name);
        let value = match checkbox {
            Some(Checkbox::Ticked) => "true",
            Some(Checkbox::Unticked) => "false",
            None => item.value.unwrap_or("true"),
        };
        found.push((name.to_owned(), value.to_owned()));
    }
    found
}

/// Reads `name: value`, `name = value`, `| name | value |`, `not name` or `name (a remark)`.
fn fact_item(text: &str) -> FactItem<'_> {
    if let Some((name, value)) = text.trim_matches([' ', '|']).split_once([':', '：', '=', '|']) {
        return FactItem { name: bare(name), value: Some(value.trim()) };
    }
    if let Some(name) = bare(text).strip_prefix("not ") {
        return FactItem { name: bare(name), value: Some("false") };
    }
    let before_remark = text.split('(').next().unwrap_or_default();
    FactItem { name: bare(before_remark), value: None }
}

/// The box that a line starts with, if it has one, and the rest of the line. The box needs no
/// bullet before it, since the items of a list in YAML come without theirs.
fn split_checkbox(line: &str) -> (Option<Checkbox>, &str) {
    let item = line.trim_start_matches(['-', '*', '+', ' ', '\t']);
    match item.split_at_checked("[x]".len()) {
        Some(("[x]" | "[X]", rest)) => (Some(Checkbox::Ticked), rest),
        Some(("[ ]", rest)) => (Some(Checkbox::Unticked), rest),
        _ => (None, line),
    }
}

/// The text without what is struck out or left unticked.
fn without_withdrawn_parts(text: &str) -> String {
    // Every second piece lies between two `~~`.
    let not_struck_out: String = text.split("~~").step_by(2).collect();
    let mut kept = Vec::new();
    for line in not_struck_out.lines() {
        let (checkbox, rest) = split_checkbox(line);
        if checkbox != Some(Checkbox::Unticked) {
            kept.push(rest);
        }
    }
    kept.join("\n")
}

/// The longest choice that the text's first words spell, and the text after it.
fn opening_choice<'a, 't>(text: &'t str, choices: &[&'a str]) -> Option<(&'a str, &'t str)> {
    let text = text.trim_start_matches(|c: char| !c.is_alphanumeric());
    let word_ends = text.match_indices(is_word_break).map(|(offset, _)| offset).chain([text.len()]);
    let mut longest = None;
    for end in word_ends.take(MAX_WORD_BREAKS_IN_CHOICE) {
        let opening = text::fold(&text[..end]);
        if let Some(&choice) = choices.iter().find(|choice| text::fold(choice) == opening) {
            longest = Some((choice, &text[end..]));
        }
    }
    longest
}

/// Whether the text after a choice goes on as in `or HIGH` or `-> HIGH`.
fn opens_with_alternative(rest: &str, choices: &[&str]) -> bool {
    let rest = rest.trim_start_matches([' ', '`', '*']);
    match ALTERNATIVE_SIGNS.iter().find_map(|sign| rest.strip_prefix(sign)) {
        Some(alternative) => opening_choice(alternative, choices).is_some(),
        None => false,
    }
}

/// Whether the text after a choice names another, other than to deny it. Only a word with capitals
/// counts, since `low` or `none` may be plain prose.
fn names_another_choice(rest: &str, choice: &str, choices: &[&str]) -> bool {
    let mut previous = "";
    for word in rest.split(is_word_break).filter(|word| !word.is_empty()) {
        let is_another = word != choice && choices.contains(&word) && word.contains(char::is_uppercase);
        if is_another && previous != "not" {
            return true;
        }
        previous = word;
    }
    false
}

fn is_word_break(c: char) -> bool {
    !c.is_alphanumeric() && !matches!(c, '_' | '-')
}
