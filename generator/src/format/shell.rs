//! Reads and rewrites the shell scripts of a child.

mod commands;

use tree_sitter::{Node, Parser, Tree};

use self::commands::Word;

/// A script that runs `script` with no right to write.
///
/// Codex judges the rewritten text, and cannot see into an argument: a plain wrapper would run
/// unasked what the user's rules forbid or ask about. So the script follows once more, where the
/// shell never arrives and Codex still reads it.
pub fn confined(launcher: &str, script: &str) -> String {
    // With a backslash in its place, Codex would give up on the script and apply no rule at all.
    let quoted = |text: &str| format!("'{}'", text.replace('\'', r#"'"'"'"#));
    format!("exec {} guard --read-only {} || exit\n{script}", quoted(launcher), quoted(script))
}

/// Whether a script calls `apply_patch`, which Codex also offers as a command.
pub fn applies_patch(script: &str) -> bool {
    const NAMES: [&str; 2] = ["apply_patch", "applypatch"];
    let tree = NAMES.iter().any(|name| script.contains(name)).then(|| parse(script)).flatten();
    tree.is_some_and(|tree| {
        nodes(&tree).any(|node| node.kind() == "command_name" && NAMES.contains(&&script[node.byte_range()]))
    })
}

/// Passes only a script whose every part is known to change nothing, and else says which is not.
///
/// The grammar was made for editors and forgives much, so each token is checked to be what a shell
/// would take it for.
pub fn only_reads(script: &str) -> Result<(), String> {
    const UNCLEAR: &str = "the guard cannot parse this command";
    if let Some(odd) = script.chars().find(|&c| is_ambiguous(c)) {
        return Err(format!("the guard cannot judge a command with {odd:?} in it"));
    }
    let tree = parse(script).filter(|tree| !tree.root_node().has_error()).ok_or(UNCLEAR)?;
    if let Some(node) = nodes(&tree).find(|&node| !is_known(node, script)) {
        let part = node.parent().filter(|_| !node.is_named()).unwrap_or(node);
        let line = script[part.byte_range()].lines().next().unwrap_or_default();
        return Err(format!("`{line}` is not known to only read"));
    }
    let mut end = 0;
    for token in nodes(&tree).filter(|node| node.child_count() == 0) {
        if !skipped(script, end, token).trim().is_empty() {
            return Err(UNCLEAR.into());
        }
        end = token.end_byte();
    }
    Ok(())
}

/// The grammar takes some characters for blanks that the shell does not. PowerShell, which Codex
/// uses on Windows, also has other escapes, dashes and quotation marks.
fn is_ambiguous(c: char) -> bool {
    match c {
        ' ' | '\t' | '\n' => false,
        '\\' | '(' | '@' | '\u{2013}'..='\u{201e}' => cfg!(windows),
        _ => c.is_control() || c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}' | '\u{2060}'),
    }
}

fn is_known(node: Node<'_>, script: &str) -> bool {
    let (before, text, after) =
        (&script[..node.start_byte()], &script[node.byte_range()], &script[node.end_byte()..]);
    let starts_a_word = before.is_empty() || before.ends_with([' ', '\t', '\n']);
    match node.kind() {
        "command" => words(node, script).is_some_and(|words| commands::only_reads(&words)),
        "file_redirect" => is_harmless_redirect(node, script),
        "file_descriptor" => starts_a_word && ["1", "2"].contains(&text),
        "comment" => starts_a_word,
        "word" | "number" => !unescaped(text).any(|c| "$`'\";&|<>() \t\n".contains(c)),
        "string_content" => !unescaped(text).any(|c| "$`\"".contains(c)),
        // In a regular expression, the end of a line.
        "$" => node.parent().is_some_and(|all| all.kind() == "string") && after.starts_with(['"', '|', ')']),
        "program"
        | "list"
        | "pipeline"
        | "redirected_statement"
        | "command_name"
        | "concatenation"
        | "string"
        | "raw_string"
        | "&&"
        | "||"
        | "|"
        | ";"
        | "\""
        | "<"
        | ">"
        | ">>"
        | "&>"
        | ">&" => true,
        _ => false,
    }
}

/// The characters that no backslash protects.
fn unescaped(text: &str) -> impl Iterator<Item = char> {
    let mut escaped = false;
    text.chars().filter(move |&c| {
        let is_bare = !escaped;
        escaped = is_bare && c == '\\';
        is_bare
    })
}

/// What lies between the offset `end` and a node, with continued lines joined.
fn skipped(script: &str, end: usize, node: Node<'_>) -> String {
    script[end.min(node.start_byte())..node.start_byte()].replace(" \\\n", " ")
}

fn parse(script: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    parser.parse(script, None)
}

/// Every node, parents first. There is no recursion, since a hook that crashes lets the call through.
fn nodes(tree: &Tree) -> impl Iterator<Item = Node<'_>> {
    let mut cursor = tree.walk();
    std::iter::successors(Some(tree.root_node()), move |_| {
        if !cursor.goto_first_child() {
            while !cursor.goto_next_sibling() {
                cursor.goto_parent().then_some(())?;
            }
        }
        Some(cursor.node())
    })
}

/// The words of a command, unless it has something else, or the shell would split it otherwise.
fn words(command: Node<'_>, script: &str) -> Option<Vec<Word>> {
    let (mut words, mut end) = (Vec::new(), None);
    for node in command.children(&mut command.walk()) {
        let gap = end.map(|end| skipped(script, end, node));
        if gap.is_some_and(|gap| gap.is_empty() || gap.contains('\n')) {
            return None;
        }
        end = Some(node.end_byte());
        words.push(word(node, script)?);
    }
    Some(words)
}

fn word(node: Node<'_>, script: &str) -> Option<Word> {
    let mut unquoted = String::new();
    let mut pending = vec![node];
    while let Some(part) = pending.pop() {
        match part.kind() {
            "command_name" | "concatenation" => pending.extend(part.children(&mut part.walk())),
            "word" | "number" => unquoted += &script[part.byte_range()],
            "string" | "raw_string" => {}
            _ => return None,
        }
    }
    // Braces make several words of one.
    if unquoted.contains('{') && (unquoted.contains(',') || unquoted.contains("..")) {
        return None;
    }
    let [text] = shlex::split(&script[node.byte_range()])?.try_into().ok()?;
    Some(Word { is_pattern: unquoted.contains(['*', '?', '[']), text })
}

/// Reading a file, discarding output, or joining one stream to another.
fn is_harmless_redirect(node: Node<'_>, script: &str) -> bool {
    let mut cursor = node.walk();
    let parts: Vec<_> = node.children(&mut cursor).filter(|part| part.kind() != "file_descriptor").collect();
    // The grammar puts a command's later arguments here too, where no one would judge them.
    let [operator, target] = parts[..] else { return false };
    word(target, script).is_some_and(|target| match operator.kind() {
        "<" => !target.text.starts_with("/dev/") || target.text == "/dev/null",
        ">&" => ["1", "2"].contains(&target.text.as_str()),
        _ => target.text == "/dev/null",
    })
}
