//! Judges by its syntax whether a script for bash or zsh only reads.
//!
//! The grammar was made for editors and forgives much. So each token is checked to be what a shell
//! would take it for.

mod words;

use tree_sitter::Node;

use super::word::{Word, is_listed};
use super::{commands, nodes, parse};

const CANNOT_PARSE: &str = "the guard cannot parse this command";

/// Nodes that only hold others, each of which is judged by itself.
const CONTAINERS: &str = "program list pipeline redirected_statement command_name concatenation string do_group \
    if_statement elif_clause else_clause negated_command unary_expression binary_expression";

/// Tokens that mean the same to the grammar and to a shell, or that are judged with what they belong to.
const PLAIN_TOKENS: &str = "raw_string \" && || | ; < > >> &> >& $( <( ( ) ${ } [ ] = != variable_name \
    special_variable_name test_operator";

const KEYWORDS: &str = "for in do done if then elif else fi !";

/// The names that a loop's variable may have, beside a single letter. Assigning to some others, such as
/// zsh's `path`, decides which program runs.
const LOOP_VARIABLES: &str = "commit dir entry file filename folder item name pattern ref rev term word";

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

/// The grammar takes some characters for blanks that a shell does not.
fn is_ambiguous(c: char) -> bool {
    match c {
        ' ' | '\t' | '\n' => false,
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
    let before = &script[..node.start_byte()];
    let after = &script[node.end_byte()..];
    match node.kind() {
        "command" => words::of_command(node, script).is_some_and(|words| commands::only_reads(&words)),
        "test_command" => is_plain_test(node, script),
        "for_statement" => is_plain_loop(node, script),
        "variable_assignment" => words::is_harmless_assignment(text),
        "simple_expansion" => is_plain_variable(text) && !starts_with_a_modifier(after),
        "expansion" => is_plain_variable(text),
        "command_substitution" => is_plainly_bracketed(text, "$("),
        "process_substitution" => is_plainly_bracketed(text, "<(") && starts_a_word(before),
        "subshell" => is_plainly_bracketed(text, "(") && starts_a_command(before),
        // In `{name}>file` the shell assigns to `name`.
        "file_redirect" => !before.ends_with('}') && is_harmless_redirect(node, script),
        "file_descriptor" => starts_a_word(before) && matches!(text, "1" | "2"),
        "comment" => starts_a_word(before),
        "word" | "number" => !has_unescaped(text, SPECIAL_IN_A_WORD),
        "string_content" => !has_unescaped(text, SPECIAL_IN_A_STRING),
        "$" => is_harmless_dollar(node, after),
        kind if is_listed(KEYWORDS, kind) => is_keyword(before, after),
        kind => is_listed(CONTAINERS, kind) || is_listed(PLAIN_TOKENS, kind),
    }
}

/// `before` is the script up to a token.
fn starts_a_word(before: &str) -> bool {
    before.is_empty() || before.ends_with([' ', '\t', '\n'])
}

/// Anywhere else, zsh may take parentheses for part of a pattern, and run what is in them.
fn starts_a_command(before: &str) -> bool {
    let before = before.trim_end_matches([' ', '\t']);
    before.is_empty() || before.ends_with(['\n', ';', '|', '&'])
}

fn is_keyword(before: &str, after: &str) -> bool {
    let starts = starts_a_word(before) || before.ends_with([';', '(']);
    starts && (after.is_empty() || after.starts_with([' ', '\t', '\n', ';', '|', ')']))
}

/// Two opening parentheses start arithmetic, and shells disagree on where a comment between them ends.
fn is_plainly_bracketed(text: &str, opening: &str) -> bool {
    text.strip_prefix(opening).is_some_and(|inside| !inside.starts_with('(') && !inside.contains('#'))
}

/// `$name`, `${name}` or `$?`. Other forms can assign, or evaluate a text.
fn is_plain_variable(text: &str) -> bool {
    let Some(name) = text.strip_prefix('$') else { return false };
    let name = name.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or(name);
    name == "?" || !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Zsh evaluates a subscript after a variable's name, and some modifiers, and either can run a command.
fn starts_with_a_modifier(after: &str) -> bool {
    match after.strip_prefix(':') {
        Some(rest) => rest.starts_with(|c: char| c.is_ascii_alphabetic()),
        None => after.starts_with('['),
    }
}

/// A `$` starts a variable, which is judged as a whole, or it stands for the end of a line in a regular
/// expression, where a shell expands nothing.
fn is_harmless_dollar(dollar: Node<'_>, after: &str) -> bool {
    match dollar.parent().map(|parent| parent.kind()) {
        Some("simple_expansion") => true,
        Some("string") => after.starts_with(['"', '|', ')']),
        _ => false,
    }
}

fn is_plain_loop(for_loop: Node<'_>, script: &str) -> bool {
    let Some(variable) = for_loop.child_by_field_name("variable") else { return false };
    let name = &script[variable.byte_range()];
    let is_letter = name.len() == 1 && name.chars().all(|c| c.is_ascii_lowercase());
    let mut walker = for_loop.walk();
    let mut values = for_loop.children_by_field_name("value", &mut walker);
    (is_letter || is_listed(LOOP_VARIABLES, name))
        && values.all(|value| words::of_node(value, script).is_some())
}

/// The grammar reads `[ … ]` as an expression, and a shell as a command. So it is split into words
/// anew, and passes only in characters that both take alike.
fn is_plain_test(test: Node<'_>, script: &str) -> bool {
    let text = &script[test.byte_range()];
    let Some(inside) = text.strip_prefix("[ ").and_then(|rest| rest.strip_suffix(" ]")) else { return false };
    let mut arguments = Vec::new();
    for written in inside.split(' ') {
        let quoted = written.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        let text = quoted.unwrap_or(written);
        if quoted.is_some_and(is_plain_variable) {
            // It stays one word, and the operand of a test is never read as an option.
            arguments.push(Word::Operands);
        } else if text.chars().all(|c| c.is_alphanumeric() || "/._-~=!".contains(c)) {
            arguments.push(Word::Exact(text.to_owned()));
        } else {
            return false;
        }
    }
    commands::is_plain_test(&arguments)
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
        if !words::gap_before(token, previous_end, script).trim().is_empty() {
            return true;
        }
        previous_end = token.end_byte();
    }
    false
}

/// Whether a redirection reads a file, discards output, or joins one stream to another.
fn is_harmless_redirect(redirect: Node<'_>, script: &str) -> bool {
    let mut walker = redirect.walk();
    let parts: Vec<_> =
        redirect.children(&mut walker).filter(|part| part.kind() != "file_descriptor").collect();
    // Any further parts are later arguments of the command, which the grammar puts here. Nothing
    // would judge them.
    let [operator, target] = parts[..] else { return false };
    let Some(target) = words::of_node(target, script) else { return false };
    match operator.kind() {
        "<" => {
            // After `2<file`, a write to `/dev/stderr` would open that file anew.
            let is_standard_input = !script[..operator.start_byte()].ends_with(|c: char| c.is_ascii_digit());
            // Bash opens a network connection for some paths under `/dev`.
            let is_file =
                target.exact().is_some_and(|path| path == "/dev/null" || !path.starts_with("/dev/"));
            is_standard_input && is_file
        }
        ">&" => target.is_among("1 2"),
        _ => commands::is_stream(&target),
    }
}
