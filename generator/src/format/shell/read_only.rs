//! Judges by its syntax whether a script only reads.
//!
//! The grammar was made for editors and forgives much. So each token is checked to be what a shell
//! would take it for.

use tree_sitter::Node;

use super::commands::{self, Word};
use super::{nodes, parse};

const CANNOT_PARSE: &str = "the guard cannot parse this command";

/// Nodes that only hold others, each of which is judged by itself.
const CONTAINERS: [&str; 7] =
    ["program", "list", "pipeline", "redirected_statement", "command_name", "concatenation", "string"];

/// Tokens that mean the same to the grammar and to a shell. A redirection is judged as a whole too.
const PLAIN_TOKENS: [&str; 11] = ["raw_string", "\"", "&&", "||", "|", ";", "<", ">", ">>", "&>", ">&"];

/// The characters that a shell acts on in a word without quotes.
const SPECIAL_IN_A_WORD: &str = "$`'\";&|<>() \t\n";

/// The characters that it acts on between double quotes.
const SPECIAL_IN_A_STRING: &str = "$`\"";

/// Passes only a script whose every part is known to change nothing. The error says which part is not.
pub fn only_reads(script: &str) -> Result<(), String> {
    if let Some(character) = script.chars().find(|&c| is_ambiguous(c)) {
        return Err(format!("the guard cannot judge a command with {character:?} in it"));
    }
    let Some(tree) = parse(script) else { return Err(CANNOT_PARSE.to_owned()) };
    if tree.root_node().has_error() {
        return Err(CANNOT_PARSE.to_owned());
    }
    let nodes = nodes(&tree);
    for &node in &nodes {
        if !is_known(node, script) {
            return Err(format!("`{}` is not known to only read", excerpt(node, script)));
        }
    }
    if has_text_between_tokens(&nodes, script) {
        return Err(CANNOT_PARSE.to_owned());
    }
    Ok(())
}

/// The grammar takes some characters for blanks that a shell does not. PowerShell, which runs the
/// commands on Windows, also has other escapes, dashes and quotation marks.
fn is_ambiguous(c: char) -> bool {
    match c {
        ' ' | '\t' | '\n' => false,
        '\\' | '(' | '@' | '\u{2013}'..='\u{201e}' => cfg!(windows),
        '\u{feff}' | '\u{200b}' | '\u{2060}' => true,
        _ => c.is_control() || c.is_whitespace(),
    }
}

/// The first line of a node. An operator says little alone, so it is shown with what it belongs to.
fn excerpt<'a>(node: Node<'_>, script: &'a str) -> &'a str {
    let shown = if node.is_named() { node } else { node.parent().unwrap_or(node) };
    script[shown.byte_range()].lines().next().unwrap_or_default()
}

fn is_known(node: Node<'_>, script: &str) -> bool {
    let text = &script[node.byte_range()];
    match node.kind() {
        "command" => words(node, script).is_some_and(|words| commands::only_reads(&words)),
        "file_redirect" => is_harmless_redirect(node, script),
        "file_descriptor" => starts_a_word(node, script) && matches!(text, "1" | "2"),
        "comment" => starts_a_word(node, script),
        "word" | "number" => !has_unescaped(text, SPECIAL_IN_A_WORD),
        "string_content" => !has_unescaped(text, SPECIAL_IN_A_STRING),
        "$" => is_end_anchor(node, script),
        kind => CONTAINERS.contains(&kind) || PLAIN_TOKENS.contains(&kind),
    }
}

fn starts_a_word(node: Node<'_>, script: &str) -> bool {
    let before = &script[..node.start_byte()];
    before.is_empty() || before.ends_with([' ', '\t', '\n'])
}

/// Whether a `$` stands for the end of a line in a regular expression, where a shell expands nothing.
fn is_end_anchor(dollar: Node<'_>, script: &str) -> bool {
    let is_in_string = dollar.parent().is_some_and(|parent| parent.kind() == "string");
    is_in_string && script[dollar.end_byte()..].starts_with(['"', '|', ')'])
}

/// Whether the text has one of the `special` characters with no backslash to protect it.
fn has_unescaped(text: &str, special: &str) -> bool {
    let mut is_escaped = false;
    for c in text.chars() {
        if is_escaped {
            is_escaped = false;
        } else if c == '\\' {
            is_escaped = true;
        } else if special.contains(c) {
            return true;
        }
    }
    false
}

/// Whether the grammar passed over something that a shell would read.
fn has_text_between_tokens(nodes: &[Node<'_>], script: &str) -> bool {
    let mut previous_end = 0;
    for &token in nodes.iter().filter(|node| node.child_count() == 0) {
        if !gap_before(token, previous_end, script).trim().is_empty() {
            return true;
        }
        previous_end = token.end_byte();
    }
    false
}

/// What lies between the offset `previous_end` and a node, with continued lines joined.
fn gap_before(node: Node<'_>, previous_end: usize, script: &str) -> String {
    let start = previous_end.min(node.start_byte());
    script[start..node.start_byte()].replace(" \\\n", " ")
}

/// The words of a command. `None` if it has anything but words, or a shell would split it otherwise.
fn words(command: Node<'_>, script: &str) -> Option<Vec<Word>> {
    let mut words = Vec::new();
    let mut previous_end = None;
    for node in command.children(&mut command.walk()) {
        if let Some(previous_end) = previous_end {
            // To a shell, two words that touch are one, and a line break ends the command.
            let gap = gap_before(node, previous_end, script);
            if gap.is_empty() || gap.contains('\n') {
                return None;
            }
        }
        previous_end = Some(node.end_byte());
        words.push(word(node, script)?);
    }
    Some(words)
}

/// The one word that a shell makes of a node. `None` if that cannot be told without running it.
fn word(node: Node<'_>, script: &str) -> Option<Word> {
    let unquoted = unquoted_parts(node, script)?;
    // Braces make several words of one.
    if unquoted.contains('{') && (unquoted.contains(',') || unquoted.contains("..")) {
        return None;
    }
    let mut texts = shlex::split(&script[node.byte_range()])?;
    if texts.len() != 1 {
        return None;
    }
    Some(Word { text: texts.remove(0), is_pattern: unquoted.contains(['*', '?', '[']) })
}

/// The parts of a word that stand outside quotes, in no set order. `None` if a part is no plain text.
fn unquoted_parts(word: Node<'_>, script: &str) -> Option<String> {
    let mut unquoted = String::new();
    let mut pending = vec![word];
    while let Some(part) = pending.pop() {
        match part.kind() {
            "command_name" | "concatenation" => pending.extend(part.children(&mut part.walk())),
            "word" | "number" => unquoted += &script[part.byte_range()],
            "string" | "raw_string" => {}
            _ => return None,
        }
    }
    Some(unquoted)
}

/// Whether a redirection reads a file, discards output, or joins one stream to another.
fn is_harmless_redirect(redirect: Node<'_>, script: &str) -> bool {
    let mut walker = redirect.walk();
    let parts: Vec<_> =
        redirect.children(&mut walker).filter(|part| part.kind() != "file_descriptor").collect();
    // Any further parts are later arguments of the command, which the grammar puts here. Nothing
    // would judge them.
    let [operator, target] = parts[..] else { return false };
    let Some(Word { text: target, .. }) = word(target, script) else { return false };
    match operator.kind() {
        // Bash opens a network connection for some paths under `/dev`.
        "<" => target == "/dev/null" || !target.starts_with("/dev/"),
        ">&" => target == "1" || target == "2",
        _ => target == "/dev/null",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(unix)]
    fn only_known_reads_pass() {
        let mut misjudged = Vec::new();
        for line in include_str!("scripts.list").lines() {
            if line.is_empty() || line.starts_with("//") {
                continue;
            }
            let (verdict, script) = line.split_once(' ').unwrap();
            let script = script.trim_start().replace('⏎', "\n").replace('␍', "\r");
            if only_reads(&script).is_ok() != (verdict == "pass") {
                misjudged.push(line);
            }
        }
        assert!(misjudged.is_empty(), "{misjudged:#?}");
    }

    #[test]
    fn a_deeply_nested_script_is_refused_and_crashes_nothing() {
        let script = format!("echo {}x{}", "$(".repeat(20_000), ")".repeat(20_000));
        assert!(only_reads(&script).is_err());
    }
}
