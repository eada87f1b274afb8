//! Sets keys and appends entries in JSON.

use std::ops::Range;

use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use serde_json::Value;

use super::{Changes, Editor, members, range};
use crate::format::layout;
use crate::format::splice::lines::line_start;

/// A property or a list entry that the text does not have yet.
struct NewMember {
    /// The key with its colon. It is empty for an entry.
    label: String,
    value: Value,
}

impl Editor<'_> {
    pub(super) fn add(&mut self, node: &Node<'_>, additions: &Changes<'_>) {
        if let Some(value) = additions.whole {
            self.splices.replace(range(node), value.to_string());
            return;
        }
        let mut new_members = Vec::new();
        if let Node::Object(object) = node {
            for (&key, below) in &additions.keys {
                match object.get(key) {
                    Some(property) => self.add(&property.value, below),
                    None => new_members
                        .push(NewMember { label: layout::json_label(key), value: new_value(below) }),
                }
            }
        } else {
            for &entry in &additions.entries {
                new_members.push(NewMember { label: String::new(), value: entry.clone() });
            }
        }
        if !new_members.is_empty() {
            self.append(node, &new_members);
        }
    }

    /// Adds members at the end of an object or a list.
    fn append(&mut self, node: &Node<'_>, new_members: &[NewMember]) {
        let last_member = members(node).pop();
        let mut added = match self.member_indentation(node, last_member.as_ref()) {
            Some(indent) => on_their_own_lines(new_members, &indent, indentation_unit(self.text)),
            None => on_one_line(new_members),
        };

        let closing_bracket = node.end() - 1;
        let content_end = self.text[..closing_bracket].trim_end().len();
        match last_member {
            // A file with trailing commas keeps that style.
            Some(last) if self.comma_after(last.end).is_some() => added.push(','),
            Some(last) => self.splices.insert(last.end, ","),
            None => {
                // Empty brackets on one line are opened up.
                if !self.text[content_end..closing_bracket].contains('\n') {
                    added.push('\n');
                    added += indentation_at(self.text, node.start());
                }
            }
        }
        self.splices.insert(content_end, added);
    }

    /// How a new member of the node is indented. `None` if the node is written on one line.
    fn member_indentation(&self, node: &Node<'_>, last_member: Option<&Range<usize>>) -> Option<String> {
        if let Some(last) = last_member {
            if self.text[node.start()..last.start].contains('\n') {
                return Some(indentation_at(self.text, last.start).to_owned());
            }
            if !self.text[last.end..node.end()].contains('\n') {
                return None;
            }
        }
        Some(format!("{}{}", indentation_at(self.text, node.start()), indentation_unit(self.text)))
    }
}

/// The value that these additions make from nothing.
fn new_value(additions: &Changes<'_>) -> Value {
    if let Some(value) = additions.whole {
        return value.clone();
    }
    if additions.keys.is_empty() {
        return Value::Array(additions.entries.iter().map(|&entry| entry.clone()).collect());
    }
    Value::Object(additions.keys.iter().map(|(&key, below)| (key.to_owned(), new_value(below))).collect())
}

fn on_their_own_lines(members: &[NewMember], indent: &str, unit: &str) -> String {
    let mut text = String::new();
    for (index, NewMember { label, value }) in members.iter().enumerate() {
        let comma = if index + 1 < members.len() { "," } else { "" };
        text.push('\n');
        text += &layout::json_member(indent, unit, label, value, comma);
    }
    text
}

fn on_one_line(members: &[NewMember]) -> String {
    let texts: Vec<_> = members.iter().map(|NewMember { label, value }| format!(" {label}{value}")).collect();
    texts.join(",")
}

/// One level of indentation, as the text's first indented line has it.
fn indentation_unit(text: &str) -> &str {
    text.lines().map(indentation).find(|indent| !indent.is_empty()).unwrap_or("  ")
}

/// The indentation of the line that `offset` is in.
fn indentation_at(text: &str, offset: usize) -> &str {
    indentation(&text[line_start(text, offset)..])
}

fn indentation(line: &str) -> &str {
    let rest = line.trim_start_matches([' ', '\t']);
    &line[..line.len() - rest.len()]
}
