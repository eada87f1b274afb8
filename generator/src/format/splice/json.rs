//! Splices keys and list entries into JSON, keeping its comments, commas and indentation.

use std::ops::Range;

use indexmap::IndexMap;
use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::{Token, TokenAndRange};
use serde_json::Value;

use super::{Action, Edit, Splices, line_start};
use crate::format::document::{self, Malformed};
use crate::format::layout;

pub(super) fn edit(text: &str, edits: &[Edit]) -> Result<String, Malformed> {
    let mut text = text.to_owned();
    if document::json(&text)?.value.is_none() {
        text += if text.is_empty() || text.ends_with('\n') { "{}\n" } else { "\n{}\n" };
    }
    let (mut additions, mut removals) = (Changes::default(), Changes::default());
    for Edit { path, action } in edits {
        match action {
            Action::Set { value, .. } => additions.at(path).whole = Some(value),
            Action::Append(entry) => additions.at(path).entries.push(entry),
            Action::Remove => removals.at(path).whole = Some(&Value::Null),
            Action::RemoveEntry(entry) => removals.at(path).entries.push(entry),
        }
    }
    let text = pass(&text, |editor, root| editor.add(root, &additions))?;
    pass(&text, |editor, root| _ = editor.remove(root, &removals, true))
}

fn pass(text: &str, work: impl FnOnce(&mut Editor<'_>, &Node<'_>)) -> Result<String, Malformed> {
    let parsed = document::json(text)?;
    let indented = text.lines().map(indentation).find(|indent| !indent.is_empty());
    let tokens = parsed.tokens.unwrap_or_default();
    let mut editor = Editor { text, tokens, unit: indented.unwrap_or("  "), splices: Splices::default() };
    if let Some(root) = &parsed.value {
        work(&mut editor, root);
    }
    Ok(editor.splices.apply(text))
}

/// Edits as a tree that mirrors the document.
#[derive(Default)]
struct Changes<'a> {
    whole: Option<&'a Value>,
    entries: Vec<&'a Value>,
    keys: IndexMap<&'a str, Changes<'a>>,
}

impl<'a> Changes<'a> {
    fn at(&mut self, path: &'a [String]) -> &mut Changes<'a> {
        path.iter().fold(self, |changes, key| changes.keys.entry(key).or_default())
    }

    /// The value that these additions make from nothing.
    fn value(&self) -> Value {
        match self.whole {
            Some(value) => value.clone(),
            None if self.keys.is_empty() => self.entries.iter().copied().cloned().collect(),
            None => self.keys.iter().map(|(key, changes)| (*key, changes.value())).collect(),
        }
    }
}

struct Editor<'a> {
    text: &'a str,
    /// Without comments.
    tokens: Vec<TokenAndRange<'a>>,
    /// One level of indentation.
    unit: &'a str,
    splices: Splices,
}

fn range(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// The properties of an object, or the entries of a list.
fn members(node: &Node<'_>) -> Vec<Range<usize>> {
    match node {
        Node::Object(object) => object.properties.iter().map(range).collect(),
        Node::Array(array) => array.elements.iter().map(range).collect(),
        _ => Vec::new(),
    }
}

impl Editor<'_> {
    fn add(&mut self, node: &Node<'_>, changes: &Changes<'_>) {
        let mut new = Vec::new();
        match (changes.whole, node) {
            (Some(value), _) => self.splices.replace(range(node), value.to_string()),
            (None, Node::Object(object)) => {
                for (&key, changes) in &changes.keys {
                    match object.get(key) {
                        Some(property) => self.add(&property.value, changes),
                        None => new.push((format!("{}: ", Value::from(key)), changes.value())),
                    }
                }
            }
            (None, _) => new.extend(changes.entries.iter().map(|&entry| (String::new(), entry.clone()))),
        }
        if !new.is_empty() {
            self.append(node, &new);
        }
    }

    /// Adds members at the end of an object or list: on lines of their own, unless it is on one line.
    fn append(&mut self, node: &Node<'_>, new: &[(String, Value)]) {
        let (text, members) = (self.text, members(node));
        let close = node.end() - 1;
        let at = text[..close].trim_end().len();
        let outer = indentation(&text[line_start(text, node.start())..]);
        let indent = match members.last() {
            Some(last) if text[node.start()..last.start].contains('\n') => {
                Some(indentation(&text[line_start(text, last.start)..]).to_owned())
            }
            Some(last) if !text[last.end..close].contains('\n') => None,
            _ => Some(format!("{outer}{}", self.unit)),
        };
        let mut lines = Vec::new();
        for (index, (label, value)) in new.iter().enumerate() {
            lines.push(match &indent {
                Some(indent) => {
                    format!(
                        "\n{}",
                        layout::json_member(indent, self.unit, label, value, index + 1 < new.len())
                    )
                }
                None => format!(" {label}{value}"),
            });
        }
        let mut added = lines.join(",");
        match members.last() {
            Some(last) if self.comma_after(last.end).is_some() => added.push(','),
            Some(last) => self.splices.insert(last.end, ","),
            None if !text[at..close].contains('\n') => added += &format!("\n{outer}"),
            None => {}
        }
        self.splices.insert(at, added);
    }

    fn comma_after(&self, at: usize) -> Option<Range<usize>> {
        let next = self.tokens.get(self.tokens.partition_point(|token| token.range.start < at))?;
        (next.token == Token::Comma).then(|| range(&next.range))
    }

    /// Returns whether the node should go as a whole, in which case its parent removes it.
    fn remove(&mut self, node: &Node<'_>, changes: &Changes<'_>, is_root: bool) -> bool {
        let going: Vec<bool> = match node {
            _ if changes.whole.is_some() => return true,
            Node::Object(object) => (object.properties.iter())
                .map(|own| {
                    changes
                        .keys
                        .get(own.name.as_str())
                        .is_some_and(|changes| self.remove(&own.value, changes, false))
                })
                .collect(),
            Node::Array(array) => (array.elements.iter())
                .map(|own| {
                    document::json_value(self.text, own.clone())
                        .is_ok_and(|own| changes.entries.contains(&&own))
                })
                .collect(),
            _ => Vec::new(),
        };
        let members = members(node);
        let Some(last) = members.last().filter(|_| going.contains(&true)) else { return false };
        let kept = going.iter().rposition(|going| !going);
        if kept.is_none() && !self.has_comments(node, &members) {
            if is_root {
                self.splices.delete(node.start() + 1..node.end() - 1);
            }
            return !is_root;
        }
        for (member, _) in members.iter().zip(&going).filter(|(_, going)| **going) {
            let comma = self.comma_after(member.end);
            let rest = &self.text[comma.as_ref().map_or(member.end, |comma| comma.end)..];
            let space = self.text[..member.start].trim_end().len();
            // The line break above must stay if it may end a `//` comment and none follows.
            let keep_break = self.text[space..member.start].contains('\n')
                && !rest.trim_start_matches([' ', '\t']).starts_with(['\r', '\n']);
            self.splices.delete(if keep_break { member.start } else { space }..member.end);
            comma.into_iter().for_each(|comma| self.splices.delete(comma));
        }
        if let Some(kept) = kept.filter(|_| self.comma_after(last.end).is_none()) {
            self.comma_after(members[kept].end).into_iter().for_each(|comma| self.splices.delete(comma));
        }
        false
    }

    /// Whether anything but commas lies between the members.
    fn has_comments(&self, node: &Node<'_>, members: &[Range<usize>]) -> bool {
        let starts = std::iter::once(node.start() + 1).chain(members.iter().map(|member| member.end));
        let ends = members.iter().map(|member| member.start).chain([node.end() - 1]);
        starts.zip(ends).any(|(start, end)| self.text[start..end].contains('/'))
    }
}
