//! Reads and quotes shell scripts.

mod commands;
mod read_only;

use tree_sitter::{Node, Parser, Tree};

pub use self::read_only::only_reads;

/// The text as one word of a script.
pub fn quoted(text: &str) -> String {
    // A quote is put in double quotes, and not behind a backslash. A host that matches commands against
    // its user's rules may give up at a backslash, and then apply no rule at all.
    format!("'{}'", text.replace('\'', r#"'"'"'"#))
}

/// Whether a script calls one of these commands.
pub fn calls_any(script: &str, commands: &[&str]) -> bool {
    // This spares nearly every script the parser.
    if !commands.iter().any(|command| script.contains(command)) {
        return false;
    }
    let Some(tree) = parse(script) else { return false };
    for node in nodes(&tree) {
        if node.kind() == "command_name" && commands.contains(&&script[node.byte_range()]) {
            return true;
        }
    }
    false
}

fn parse(script: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    parser.parse(script, None)
}

/// Every node, parents first. This does not recurse, because a deep script could then crash the guard,
/// and a hook that crashes lets the call through.
fn nodes(tree: &Tree) -> Vec<Node<'_>> {
    let mut nodes = Vec::new();
    let mut walker = tree.walk();
    loop {
        nodes.push(walker.node());
        if walker.goto_first_child() {
            continue;
        }
        while !walker.goto_next_sibling() {
            if !walker.goto_parent() {
                return nodes;
            }
        }
    }
}
