//! The uses of sed that only print. A sed script can also write files and run commands.

use crate::format::shell::word::Word;

const FLAGS: &str = "-n -E -r -nE -En --quiet";

/// The commands that take no argument.
const PLAIN_COMMANDS: &str = "pdq=nN";

/// The flags of `s` that neither write nor run anything.
const SUBSTITUTION_FLAGS: &str = "gpiI0123456789";

const DELIMITERS: [char; 5] = ['/', '|', '#', ',', '@'];

pub fn only_prints(arguments: &[Word]) -> bool {
    let mut has_script = false;
    let mut rest = arguments;
    loop {
        rest = match rest {
            [flag, rest @ ..] if flag.is_among(FLAGS) => rest,
            [option, Word::Exact(script), rest @ ..] if option.is_among("-e -ne") && is_plain(script) => {
                has_script = true;
                rest
            }
            _ => break,
        };
    }
    // Without `-e`, the first word that is no option is the script.
    if !has_script && !rest.first().and_then(Word::exact).is_some_and(is_plain) {
        return false;
    }
    !rest.iter().any(|word| word.is_option() || word.may_hide_an_option())
}

fn is_plain(script: &str) -> bool {
    let mut rest = script;
    while !rest.is_empty() {
        match after_next_part(rest) {
            Some(after) => rest = after,
            None => return false,
        }
    }
    true
}

/// The script less one address, command or separator. `None` if that part is not known to be harmless.
fn after_next_part(script: &str) -> Option<&str> {
    let mut characters = script.chars();
    let first = characters.next()?;
    let rest = characters.as_str();
    match first {
        '0'..='9' | '$' | ',' | '+' | '~' | '!' | ';' | '{' | '}' | ' ' | '\n' => Some(rest),
        '/' => after_pattern(rest, '/'),
        's' => {
            let delimiter = rest.chars().next()?;
            let replacement = after_pattern(rest.strip_prefix(DELIMITERS)?, delimiter)?;
            let flags = after_delimiter(replacement, delimiter)?;
            Some(flags.trim_start_matches(|c| SUBSTITUTION_FLAGS.contains(c)))
        }
        _ if PLAIN_COMMANDS.contains(first) => Some(rest),
        _ => None,
    }
}

/// Versions of sed disagree on whether a delimiter between brackets ends a pattern. So a pattern passes
/// only if its brackets are closed before the first delimiter.
fn after_pattern(text: &str, delimiter: char) -> Option<&str> {
    let after = after_delimiter(text, delimiter)?;
    let mut pattern = text[..text.len() - after.len()].to_owned();
    for class in ["alnum", "alpha", "blank", "digit", "lower", "punct", "space", "upper"] {
        pattern = pattern.replace(&format!("[:{class}:]"), "x");
    }
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        if character == '\\' {
            characters.next();
        } else if character == '[' {
            let (members, rest) = characters.as_str().split_once(']')?;
            // A `]` that comes first is a member, and an inner `[` may start a class.
            if members.is_empty() || members == "^" || members.contains(['[', '\\']) {
                return None;
            }
            characters = rest.chars();
        }
    }
    Some(after)
}

/// What follows the first `delimiter` that has no backslash before it, on this line.
fn after_delimiter(text: &str, delimiter: char) -> Option<&str> {
    let mut characters = text.chars();
    loop {
        match characters.next()? {
            '\n' => return None,
            '\\' => {
                characters.next();
            }
            character if character == delimiter => return Some(characters.as_str()),
            _ => {}
        }
    }
}
