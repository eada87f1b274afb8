//! Judges whether a PowerShell script only reads.
//!
//! Only a small part of the language is read: commands of plain and quoted words, joined by `|`, `;`,
//! `&&` and `||`. All that can evaluate something is refused.

use super::commands;
use super::word::Word;

const SEPARATORS: [&str; 6] = ["&&", "||", "|", ";", "\r\n", "\n"];

const HARMLESS_REDIRECTIONS: [&str; 4] = ["2>&1", "2>$null", "2> $null", ">$null"];

/// What a word may hold outside quotes, beside letters and digits. A backslash is part of a path.
const PLAIN_CHARACTERS: &str = "\\/._-:=~^+*?[],%";

/// These names mean something else on Windows, or could start a program that does.
const OTHER_PROGRAMS: &str = "date expand find tee xargs";

/// Passes only a script whose every part is known to change nothing. The error says which part is not.
pub fn only_reads(script: &str) -> Result<(), String> {
    if let Some(character) = script.chars().find(|&c| is_ambiguous(c)) {
        return Err(format!("the guard cannot judge a command with {character:?} in it"));
    }
    let mut rest = script;
    while !rest.is_empty() {
        let Some((words, after)) = next_command(rest) else { return Err(not_known(rest)) };
        if let Some(program) = words.first() {
            // `select` is a keyword in other shells, so it is not among the programs that all have.
            let reads = commands::only_reads(&words) || program.is("select");
            if !reads || program.is_among(OTHER_PROGRAMS) {
                return Err(not_known(&rest[..rest.len() - after.len()]));
            }
        }
        rest = without_prefix(after, &SEPARATORS).unwrap_or(after);
    }
    Ok(())
}

/// PowerShell takes typographic dashes and quotation marks for the plain ones.
fn is_ambiguous(c: char) -> bool {
    match c {
        ' ' | '\t' | '\r' | '\n' => false,
        '\u{2013}'..='\u{201e}' => true,
        _ => c.is_control() || c.is_whitespace(),
    }
}

fn not_known(part: &str) -> String {
    format!("`{}` is not known to only read", part.trim().lines().next().unwrap_or_default())
}

/// The words of the first command, and the script from its separator on.
fn next_command(script: &str) -> Option<(Vec<Word>, &str)> {
    let mut words = Vec::new();
    let mut rest = script;
    loop {
        rest = rest.trim_start_matches([' ', '\t']);
        if ends_command(rest) {
            return Some((words, rest));
        }
        if let Some(after) = without_prefix(rest, &HARMLESS_REDIRECTIONS) {
            rest = after;
        } else {
            let (word, after) = next_word(rest)?;
            words.push(word);
            rest = after;
        }
        if !ends_command(rest) && !rest.starts_with([' ', '\t']) {
            return None;
        }
    }
}

/// A word is plain text, quoted text, or the one and then the other, as in `--format='%h'`.
fn next_word(script: &str) -> Option<(Word, &str)> {
    let is_plain = |c: char| c.is_alphanumeric() || PLAIN_CHARACTERS.contains(c);
    let (plain, mut rest) = script.split_at(script.find(|c| !is_plain(c)).unwrap_or(script.len()));
    let mut text = plain.to_owned();
    if let Some(quote @ ('\'' | '"')) = rest.chars().next() {
        let (quoted, after) = rest[1..].split_once(quote)?;
        if quote == '"' && quoted.contains(['$', '`']) {
            return None;
        }
        text += quoted;
        rest = after;
    } else if plain.is_empty() || plain.contains("--%") {
        // After `--%` the rest of the line is read by other rules.
        return None;
    }

    // Windows PowerShell passes a program's arguments as one line, where these are lost or split anew.
    let is_mangled =
        text.is_empty() || text.contains('"') || text.ends_with('\\') && text.contains([' ', '\t']);
    // A comma makes a list, and a short option is parted from what follows its colon or its dot.
    let is_short_option = plain.starts_with('-') && !plain.starts_with("--");
    let may_be_several =
        plain.starts_with(',') || plain.contains(",-") || is_short_option && plain.contains([':', '.']);
    if is_mangled || may_be_several {
        return Some((Word::Unknown, rest));
    }
    Some((Word::Exact(text), rest))
}

fn ends_command(script: &str) -> bool {
    script.is_empty() || without_prefix(script, &SEPARATORS).is_some()
}

fn without_prefix<'a>(text: &'a str, prefixes: &[&str]) -> Option<&'a str> {
    prefixes.iter().find_map(|prefix| text.strip_prefix(prefix))
}
