//! What a shell makes of the words of a command.

use tree_sitter::Node;

use crate::format::shell::word::Word;

/// The variables that may be set for one command. They change only how it prints.
const HARMLESS_ASSIGNMENTS: [&str; 6] =
    ["LC_ALL=C", "LANG=C", "NO_COLOR=1", "PAGER=cat", "GIT_PAGER=cat", "GIT_OPTIONAL_LOCKS=0"];

/// The parts of a word that the shell replaces with a text of any kind.
const EXPANSIONS: [&str; 4] =
    ["simple_expansion", "expansion", "command_substitution", "process_substitution"];

/// The parts of one word.
#[derive(Default)]
struct Parts<'tree> {
    /// The plain text that stands outside quotes.
    unquoted: String,
    expansions: Vec<Node<'tree>>,
    /// Whether an expansion stands outside quotes, where its text is split into words.
    is_split: bool,
}

pub fn is_harmless_assignment(text: &str) -> bool {
    HARMLESS_ASSIGNMENTS.contains(&text)
}

/// What lies between the offset `previous_end` and a node, with continued lines joined.
pub fn gap_before(node: Node<'_>, previous_end: usize, script: &str) -> String {
    let start = previous_end.min(node.start_byte());
    script[start..node.start_byte()].replace(" \\\n", " ")
}

/// The words of a command. `None` if it has anything but words, or a shell would split it otherwise.
pub fn of_command(command: Node<'_>, script: &str) -> Option<Vec<Word>> {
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
        // An assignment is judged by itself.
        if node.kind() != "variable_assignment" {
            words.push(of_node(node, script)?);
        }
    }
    Some(words)
}

/// `None` if the node is no word.
pub fn of_node(node: Node<'_>, script: &str) -> Option<Word> {
    let written = &script[node.byte_range()];
    let parts = parts(node, script)?;
    let has_braces = has_brace_list(&parts.unquoted)?;

    if !parts.expansions.is_empty() {
        if let [expansion] = parts.expansions[..]
            && prints_a_commit(&script[expansion.byte_range()])
        {
            // It prints nothing if it fails, and what follows it is then the word's start.
            let around = written.replacen(&script[expansion.byte_range()], "", 1);
            let is_operand = around.trim_matches('"').is_empty() || starts_as_an_operand(&around);
            return Some(if is_operand { Word::Operands } else { Word::Unknown });
        }
        let is_operand = !parts.is_split && starts_as_an_operand(written);
        return Some(if is_operand { Word::Operands } else { Word::Unknown });
    }

    let [text] = <[String; 1]>::try_from(shlex::split(written)?).ok()?;
    if !has_braces && !parts.unquoted.contains(['*', '?', '[']) {
        Some(Word::Exact(text))
    } else if !text.starts_with(['*', '?', '[', '{', '-']) {
        Some(Word::Operands)
    } else if has_braces || text.starts_with('-') {
        Some(Word::Unknown)
    } else {
        Some(Word::Pattern(text))
    }
}

fn parts<'tree>(word: Node<'tree>, script: &str) -> Option<Parts<'tree>> {
    let mut parts = Parts::default();
    let mut pending = vec![word];
    while let Some(part) = pending.pop() {
        let mut children: Vec<_> = part.children(&mut part.walk()).collect();
        match part.kind() {
            "command_name" | "concatenation" => {
                children.reverse();
                pending.extend(children);
            }
            "word" | "number" => parts.unquoted += &script[part.byte_range()],
            "raw_string" => {}
            "string" => {
                children.retain(|child| EXPANSIONS.contains(&child.kind()));
                parts.expansions.extend(children);
            }
            kind if EXPANSIONS.contains(&kind) => {
                parts.expansions.push(part);
                parts.is_split = true;
            }
            _ => return None,
        }
    }
    Some(parts)
}

/// Whether braces make several words of one. `None` if they may hold a range, since `{Z..a}` has a
/// backtick among its letters.
fn has_brace_list(unquoted: &str) -> Option<bool> {
    let Some((_, after_first)) = unquoted.split_once('{') else { return Some(false) };
    for after_brace in after_first.split('{') {
        if after_brace.split('}').next().unwrap_or_default().contains("..") {
            return None;
        }
    }
    // Bash may pass over a closing brace in its search for a range or a list.
    Some(after_first.contains(',') || after_first.contains(".."))
}

/// Whether the word's first character is written in the script, and is no dash.
fn starts_as_an_operand(written: &str) -> bool {
    written.trim_start_matches('"').starts_with(|c: char| c.is_alphanumeric() || c == '.' || c == '/')
}

/// Whether a substitution is one plain `git merge-base`, which prints nothing but ids.
fn prints_a_commit(substitution: &str) -> bool {
    let Some(rest) = substitution.strip_prefix("$(git merge-base ") else { return false };
    let Some(commits) = rest.strip_suffix(')') else { return false };
    // Given an option, it may print its usage.
    let is_commit = |word: &str| {
        !word.starts_with('-') && word.chars().all(|c| c.is_alphanumeric() || "/._-~^@".contains(c))
    };
    commits.split(' ').all(is_commit)
}
