//! Splices keys and list entries into JSON, keeping its comments, commas and indentation.

mod add;
mod remove;

use std::ops::Range;

use indexmap::IndexMap;
use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::{Token, TokenAndRange};
use serde_json::Value;

use super::{Action, Edit, Splices};
use crate::format::document::{self, Malformed};

/// Additions and removals can touch the same commas, so each kind is made in a pass of its own.
pub(super) fn edit(text: &str, edits: &[Edit]) -> Result<String, Malformed> {
    let mut additions = Changes::default();
    let mut removals = Changes::default();
    for Edit { path, action } in edits {
        match action {
            Action::Set { value, .. } => additions.below(path).whole = Some(value),
            Action::Append(entry) => additions.below(path).entries.push(entry),
            Action::Remove => removals.below(path).whole = Some(&Value::Null),
            Action::RemoveEntry(entry) => removals.below(path).entries.push(entry),
        }
    }
    let text = with_root(text)?;
    let text = pass(&text, |editor, root| editor.add(root, &additions))?;
    pass(&text, |editor, root| editor.remove_from_root(root, &removals))
}

/// Edits as a tree that mirrors the document.
#[derive(Default)]
struct Changes<'a> {
    /// The value that replaces this one. Among removals, any value here means that this one goes.
    whole: Option<&'a Value>,
    /// The entries to add to this list, or to remove from it.
    entries: Vec<&'a Value>,
    /// The changes within this object.
    keys: IndexMap<&'a str, Changes<'a>>,
}

/// One pass over a text.
struct Editor<'a> {
    text: &'a str,
    /// The text's tokens, without its comments.
    tokens: Vec<TokenAndRange<'a>>,
    splices: Splices,
}

impl<'a> Changes<'a> {
    fn below(&mut self, path: &'a [String]) -> &mut Changes<'a> {
        let mut changes = self;
        for key in path {
            changes = changes.keys.entry(key).or_default();
        }
        changes
    }
}

impl Editor<'_> {
    /// The first token from `offset` on, if that is a comma.
    fn comma_after(&self, offset: usize) -> Option<Range<usize>> {
        let index = self.tokens.partition_point(|token| token.range.start < offset);
        let next = self.tokens.get(index)?;
        if next.token == Token::Comma { Some(range(&next.range)) } else { None }
    }
}

/// The text, with an empty object at its end if it holds nothing but comments.
fn with_root(text: &str) -> Result<String, Malformed> {
    if document::json::syntax_tree(text)?.value.is_some() {
        return Ok(text.to_owned());
    }
    let line_break = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    Ok(format!("{text}{line_break}{{}}\n"))
}

/// The text with the splices that `work` makes, given the root.
fn pass(text: &str, work: impl FnOnce(&mut Editor<'_>, &Node<'_>)) -> Result<String, Malformed> {
    let parsed = document::json::syntax_tree(text)?;
    let mut editor = Editor { text, tokens: parsed.tokens.unwrap_or_default(), splices: Splices::default() };
    if let Some(root) = &parsed.value {
        work(&mut editor, root);
    }
    Ok(editor.splices.apply(text))
}

fn range(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

/// Where the properties of an object are, or the entries of a list.
fn members(node: &Node<'_>) -> Vec<Range<usize>> {
    match node {
        Node::Object(object) => object.properties.iter().map(range).collect(),
        Node::Array(array) => array.elements.iter().map(range).collect(),
        _ => Vec::new(),
    }
}
