//! Finds a choice, a list of facts or the ids of criteria in free text.

use indexmap::IndexSet;

use super::NOT_PROVIDED;
use crate::base::text;
use crate::routing::{Fact, Routing};

fn in_word(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-')
}

fn bare(text: &str) -> &str {
    text.trim_matches(|c: char| !c.is_alphanumeric())
}

/// Whether a text says nothing, or only holds a place.
pub fn is_blank(text: &str) -> bool {
    ["", "tbd", "todo", NOT_PROVIDED].contains(&bare(text).to_lowercase().as_str())
}

/// `Some(ticked)` and the rest, if the line is a list item with a box.
fn checkbox(line: &str) -> (Option<bool>, &str) {
    let item = line.trim_start_matches(['-', '*', '+', ' ', '\t']);
    match item.split_at_checked("[x]".len()) {
        Some(("[x]" | "[X]", rest)) => (Some(true), rest),
        Some(("[ ]", rest)) => (Some(false), rest),
        _ => (None, line),
    }
}

/// The choice that a text opens with, as in `**LOW**: one file only`. `None` if it opens with none,
/// or names another too. What is struck out or left unticked does not count.
pub fn stated<'a>(text: &str, choices: &[&'a str]) -> Option<&'a str> {
    let standing: String = text.split("~~").step_by(2).collect();
    let lines = standing.lines().map(checkbox).filter(|&(ticked, _)| ticked != Some(false));
    let text = lines.map(|(_, line)| line).collect::<Vec<_>>().join("\n");
    let opening = |text: &str| {
        let text = text.trim_start_matches(|c: char| !c.is_alphanumeric());
        let ends =
            text.char_indices().filter(|&(_, c)| !in_word(c)).map(|(at, _)| at).chain([text.len()]).take(8);
        let matching = |end| {
            choices
                .iter()
                .find(|choice| text::fold(choice) == text::fold(&text[..end]))
                .map(|&choice| (choice, text.len() - end))
        };
        ends.filter_map(matching).last()
    };
    let (choice, left) = opening(&text)?;
    let rest = &text[text.len() - left..];
    let joined = ["/", "|", "or ", "->", "→"]
        .iter()
        .find_map(|joint| rest.trim_start_matches([' ', '`', '*']).strip_prefix(joint));
    // In capitals a word is the value, where `low` or `none` may be plain prose.
    let words: Vec<_> =
        std::iter::once("").chain(rest.split(|c| !in_word(c)).filter(|word| !word.is_empty())).collect();
    let names_another = |pair: &[&str]| {
        pair[0] != "not"
            && pair[1] != choice
            && choices.contains(&pair[1])
            && pair[1].contains(char::is_uppercase)
    };
    (joined.and_then(opening).is_none() && !words.windows(2).any(names_another)).then_some(choice)
}

pub fn stated_value<'a>(fact: &'a Fact, text: &str) -> Option<&'a str> {
    let words =
        fact.values.iter().map(String::as_str).chain(["yes", "no"].into_iter().filter(|_| fact.is_flag()));
    stated(text, &words.collect::<Vec<_>>())
}

/// Name and value of each fact on a line such as `noisy, size = TINY`, `- [x] sensitive` or `not
/// located`. The first item always counts; a later one that is no fact and has no value is a remark.
pub fn facts(routing: &Routing, line: &str) -> Vec<(String, String)> {
    let (ticked, line) = checkbox(line);
    let mut found: Vec<(String, String)> = Vec::new();
    for item in line.split([',', ';']).filter(|item| !bare(item).is_empty()) {
        let (name, value) = match (
            item.trim_matches([' ', '|']).split_once([':', '：', '=', '|']),
            bare(item).strip_prefix("not "),
        ) {
            (Some((name, value)), _) => (bare(name), Some(value.trim())),
            (None, Some(name)) => (bare(name), Some("false")),
            (None, None) => (bare(item.split('(').next().unwrap_or_default()), None),
        };
        let known = routing.facts.iter().find(|fact| text::fold(&fact.name) == text::fold(name));
        match found.last_mut().filter(|_| {
            known.is_none() && (value.is_none() || name.contains(' ') || !item.contains([':', '=']))
        }) {
            Some((_, remark)) => *remark += &format!(",{item}"),
            None => {
                let value = value.filter(|_| ticked.is_none()).unwrap_or(if ticked == Some(false) {
                    "false"
                } else {
                    "true"
                });
                found.push((known.map_or(name, |fact| &fact.name).to_owned(), value.to_owned()));
            }
        }
    }
    found
}

fn number(text: &str) -> Option<(u32, &str)> {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    Some((text[..text.len() - rest.len()].parse().ok()?, rest))
}

/// The numbers of the ids in a text. `AC-2 to AC-4` and `AC-2..4` count as all three.
pub fn ids(text: &str, prefix: &str) -> IndexSet<u32> {
    const LONGEST_RANGE: u32 = 1000;
    let (text, prefix) = (text.to_lowercase(), prefix.to_lowercase());
    let id = |text| {
        str::strip_prefix(text, &prefix)
            .and_then(|rest| number(rest.strip_prefix(['-', '_', ' ', '\u{2011}']).unwrap_or(rest)))
    };
    let starts = text
        .match_indices(&prefix)
        .filter(|&(at, _)| !text[..at].ends_with(|c: char| c.is_ascii_alphanumeric()));
    let mut found = IndexSet::new();
    for (first, rest) in starts.filter_map(|(at, _)| id(&text[at..])) {
        let tight = ["...", "..", "–", "-", "~"]
            .iter()
            .find_map(|dash| rest.strip_prefix(dash))
            .and_then(|rest| id(rest).or(number(rest)));
        let spaced =
            [" to ", " through ", " – ", " .. "].iter().find_map(|word| rest.strip_prefix(word)).and_then(id);
        let last = tight
            .or(spaced)
            .map(|(last, _)| last)
            .filter(|last| last.checked_sub(first).is_some_and(|span| span < LONGEST_RANGE));
        found.extend(first..=last.unwrap_or(first));
    }
    found
}

/// Whether there are ids, and no list item stands beside the numbered ones without one.
pub fn all_have_ids(text: &str, prefix: &str) -> bool {
    let is_item = |line: &&str| ["- ", "* ", "+ "].iter().any(|bullet| line.starts_with(bullet));
    let (with, without): (Vec<_>, Vec<_>) =
        text.lines().filter(is_item).partition(|line| !ids(line, prefix).is_empty());
    !ids(text, prefix).is_empty() && (with.is_empty() || without.is_empty())
}

/// The ids that a plan says something about. `AC-2: TBD` and `AC-2: not covered` say nothing.
pub fn covered_ids(plan: &str, prefix: &str) -> IndexSet<u32> {
    let lines: Vec<_> = plan.lines().filter(|line| !line.trim().is_empty()).collect();
    let is_covered = |&(index, line): &(usize, &&str)| {
        let Some((_, said)) = line.split_once(':').filter(|(label, _)| !ids(label, prefix).is_empty()) else {
            return true;
        };
        let goes_on =
            bare(said).is_empty() && lines.get(index + 1).is_some_and(|next| ids(next, prefix).is_empty());
        goes_on
            || !is_blank(said)
                && !["none", "n/a", "not covered"].contains(&bare(said).to_lowercase().as_str())
    };
    lines.iter().enumerate().filter(is_covered).flat_map(|(_, line)| ids(line, prefix)).collect()
}
