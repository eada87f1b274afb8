//! Reads and quotes shell scripts.

mod commands;
mod posix;
mod powershell;
mod word;

use tree_sitter::{Node, Parser, Tree};

/// Judging a script takes time that grows with the square of its depth, and a host lets a call through
/// when its hook is too slow.
const MAX_JUDGED_BYTES: usize = 16_000;

/// The language of a script.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    /// That of bash and zsh.
    Posix,
    PowerShell,
}

impl Language {
    /// The one in which a host runs its commands on this system.
    pub const NATIVE: Language = if cfg!(windows) { Language::PowerShell } else { Language::Posix };
}

/// Passes only a script whose every part is known to change nothing. The error says which part is not.
pub fn only_reads(script: &str, language: Language) -> Result<(), String> {
    if script.len() > MAX_JUDGED_BYTES {
        return Err("this command is too long for the guard to judge".to_owned());
    }
    match language {
        Language::Posix => posix::only_reads(script),
        Language::PowerShell => powershell::only_reads(script),
    }
}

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
