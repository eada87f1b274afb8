//! Finds words and phrases in free text, in English or Japanese.

use super::NOT_PROVIDED;
use crate::format::markdown;

/// What holds the place of a text that is still to be written. More words may follow it.
const PLACEHOLDERS: [&str; 8] =
    ["tbd", "tba", "to be determined", "to be defined", "to be decided", "未定", "未記入", "未確定"];

/// What ends a clause.
const CLAUSE_ENDS: [char; 9] = [',', ';', '.', ':', '(', ')', '\n', '—', '|'];

/// A clause is searched only this far back, which keeps the time for a long text linear.
const MAX_CLAUSE_BYTES: usize = 120;

/// A message quotes only so much of a text.
const MAX_QUOTED_CHARACTERS: usize = 60;

/// A name where a text has it.
pub struct Occurrence<'t> {
    /// Its index among the names that were looked for.
    pub name: usize,
    /// The part of its clause that comes before it.
    pub before: &'t str,
    pub written: &'t str,
    /// All the text that follows it.
    pub after: &'t str,
}

/// A text without its markup, and with the ASCII forms of the signs and letters that Japanese has wide ones of.
pub fn plain(text: &str) -> String {
    const WIDE_TO_ASCII: u32 = 'Ａ' as u32 - 'A' as u32;
    let mut plain = String::new();
    for line in text.lines() {
        let content = line.trim_start();
        plain += &" ".repeat(line.len() - content.len());
        for character in markdown::plain(content).trim_end().chars() {
            match character {
                '！'..='～' => plain.extend(char::from_u32(character as u32 - WIDE_TO_ASCII)),
                '、' => plain.push(','),
                '。' => plain += ". ",
                '〜' => plain.push('~'),
                '\u{2010}' | '\u{2011}' | '\u{2212}' => plain.push('-'),
                '’' => plain.push('\''),
                '\u{200b}' | '\u{feff}' => {}
                '\n' => plain.push('\n'),
                _ if character.is_whitespace() => plain.push(' '),
                _ => plain.push(character),
            }
        }
        plain.push('\n');
    }
    plain.pop();
    plain
}

/// The start of a text on one line, for a message.
pub fn quoted(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(MAX_QUOTED_CHARACTERS) {
        Some((end, _)) => format!("`{}...`", &line[..end]),
        None => format!("`{line}`"),
    }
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
    bare(text).is_empty() || is_placeholder(text)
}

pub fn is_placeholder(text: &str) -> bool {
    let text = bare(text);
    let opens_with_one = after_any(text, &PLACEHOLDERS).is_some()
        || after(text, "todo").is_some_and(|rest| rest.starts_with(':'));
    is_one_of(text, &["todo", NOT_PROVIDED]) || opens_with_one && !text.contains('\n')
}

/// The text of a list's item, if the line is one.
pub fn after_bullet(line: &str) -> Option<&str> {
    let line = line.trim_start();
    if let Some(item) = line.strip_prefix(['・', '•']) {
        return Some(item.trim_start());
    }
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let signs: &[char] = if after_number.len() < line.len() { &['.', ')'] } else { &['-', '*', '+'] };
    let item = after_number.strip_prefix(signs)?;
    if item.starts_with(char::is_whitespace) { Some(item.trim_start()) } else { None }
}

/// Whether the box that an item starts with is ticked, if it has one, and the rest of the item.
pub fn split_checkbox(item: &str) -> (Option<bool>, &str) {
    for (checkbox, is_ticked) in
        [("[x]", true), ("[X]", true), ("☑", true), ("[ ]", false), ("[]", false), ("☐", false)]
    {
        if let Some(rest) = item.strip_prefix(checkbox) {
            return (Some(is_ticked), rest.trim_start());
        }
    }
    (None, item)
}

/// The rest of a text that starts with `name` as a whole word. Letter case does not count, nor do `-`, `_`
/// and spaces where the name has one of them.
pub fn after<'t>(text: &'t str, name: &str) -> Option<&'t str> {
    const JOINERS: [char; 3] = ['-', '_', ' '];
    let mut rest = text;
    let mut last = None;
    for wanted in name.chars() {
        if JOINERS.contains(&wanted) && last.is_some() {
            rest = rest.strip_prefix(JOINERS).unwrap_or(rest);
            continue;
        }
        rest = rest
            .strip_prefix(|found: char| found == wanted || found.to_lowercase().eq(wanted.to_lowercase()))?;
        last = Some(wanted);
    }
    let last = last?;
    if rest.starts_with(|next| is_same_word(last, next)) { None } else { Some(rest) }
}

/// The same for the first of several phrases that the text starts with.
pub fn after_any<'t>(text: &'t str, phrases: &[&str]) -> Option<&'t str> {
    phrases.iter().find_map(|phrase| after(text, phrase))
}

/// The index of the longest name that a text starts with, and the text after it.
pub fn longest<'t>(text: &'t str, names: &[&str]) -> Option<(usize, &'t str)> {
    let mut longest: Option<(usize, &str)> = None;
    for (index, name) in names.iter().enumerate() {
        if let Some(rest) = after(text, name)
            && longest.is_none_or(|(_, longest_rest)| rest.len() < longest_rest.len())
        {
            longest = Some((index, rest));
        }
    }
    longest
}

/// Each place where a text has one of the names as a whole word.
pub fn occurrences<'t>(text: &'t str, names: &[&str]) -> Vec<Occurrence<'t>> {
    let mut found = Vec::new();
    let mut previous = ' ';
    let mut resume_at = 0;
    for (offset, character) in text.char_indices() {
        let is_in_word = is_spelled(previous) && is_spelled(character);
        previous = character;
        if offset < resume_at || is_in_word {
            continue;
        }
        let Some((name, after)) = longest(&text[offset..], names) else { continue };
        resume_at = text.len() - after.len();
        let earlier = &text[text.ceil_char_boundary(offset.saturating_sub(MAX_CLAUSE_BYTES))..offset];
        let before = earlier.rsplit(CLAUSE_ENDS).next().unwrap_or_default();
        found.push(Occurrence { name, before, written: &text[offset..resume_at], after });
    }
    found
}

pub fn has_any(text: &str, phrases: &[&str]) -> bool {
    !occurrences(text, phrases).is_empty()
}

/// The text up to the end of its first clause.
pub fn first_clause(text: &str) -> &str {
    text.split(CLAUSE_ENDS).next().unwrap_or_default()
}

/// Whether two characters side by side belong to one word. Japanese has no spaces, so there a word is taken
/// to end where the script changes, and after any hiragana.
fn is_same_word(one: char, next: char) -> bool {
    let is_noun = |c: char| c.is_alphanumeric() && !is_spelled(c) && !('ぁ'..='ゖ').contains(&c);
    is_spelled(one) && is_spelled(next) || is_noun(one) && is_noun(next)
}

/// Whether a character belongs to a word of a script that has spaces.
pub fn is_spelled(character: char) -> bool {
    const FIRST_EAST_ASIAN: char = '\u{2e80}';
    character == '_' || character.is_alphanumeric() && character < FIRST_EAST_ASIAN
}

impl Occurrence<'_> {
    /// Whether it is named only to rule it out, as in `not HIGH`.
    pub fn is_denied(&self) -> bool {
        const FILLERS: [&str; 8] = ["a", "an", "the", "be", "yet", "quite", "really", "considered"];
        const BEFORE: [&str; 9] =
            ["not", "no", "non", "never", "nor", "neither", "than", "nothing", "without"];
        const AFTER: [&str; 10] = [
            "ではな",
            "ではあり",
            "でな",
            "じゃな",
            "ほどでは",
            "には当た",
            "には該当",
            "なし",
            "はな",
            "は不要",
        ];
        let mut earlier_words = self.before.split([' ', '-']).rev();
        let previous =
            earlier_words.find(|word| !word.is_empty() && !FILLERS.contains(word)).unwrap_or_default();
        is_one_of(previous, &BEFORE)
            || previous.ends_with("n't")
            || AFTER.iter().any(|denial| self.after.trim_start().starts_with(denial))
    }

    /// Whether no word of its clause follows it.
    pub fn ends_clause(&self) -> bool {
        let after = self.after.trim_start_matches(' ');
        let is_hyphenated = self.after.strip_prefix('-').is_some_and(|rest| rest.starts_with(is_spelled));
        !after.starts_with(is_spelled) && !is_hyphenated
    }
}
