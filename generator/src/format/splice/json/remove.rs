//! Removes keys and entries from JSON.

use std::ops::Range;

use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;

use super::{Changes, Editor, members};
use crate::format::document;

/// What becomes of a value.
#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Stays,
    /// It goes as a whole, and its parent has to delete it.
    Goes,
}

impl Editor<'_> {
    /// The root keeps its braces, even if nothing is left between them.
    pub(super) fn remove_from_root(&mut self, root: &Node<'_>, removals: &Changes<'_>) {
        if self.remove_members(root, removals) == Fate::Goes {
            self.splices.delete(root.start() + 1..root.end() - 1);
        }
    }

    /// A node that this would leave with neither a member nor a comment is not touched, and goes whole.
    fn remove_members(&mut self, node: &Node<'_>, removals: &Changes<'_>) -> Fate {
        let fates = self.fates_of_members(node, removals);
        if !fates.contains(&Fate::Goes) {
            return Fate::Stays;
        }
        let members = members(node);
        let last_that_stays = fates.iter().rposition(|&fate| fate == Fate::Stays);
        if last_that_stays.is_none() && !self.has_comments(node, &members) {
            return Fate::Goes;
        }

        for (member, &fate) in members.iter().zip(&fates) {
            if fate == Fate::Goes {
                self.delete_member(member);
            }
        }
        // The member that is now the last loses its comma, unless the file has trailing commas.
        let has_trailing_comma = members.last().is_some_and(|last| self.comma_after(last.end).is_some());
        if !has_trailing_comma
            && let Some(index) = last_that_stays
            && let Some(comma) = self.comma_after(members[index].end)
        {
            self.splices.delete(comma);
        }
        Fate::Stays
    }

    /// Gives a fate for each member, and makes the removals within those that stay.
    fn fates_of_members(&mut self, node: &Node<'_>, removals: &Changes<'_>) -> Vec<Fate> {
        let mut fates = Vec::new();
        match node {
            Node::Object(object) => {
                for property in &object.properties {
                    let fate = match removals.keys.get(property.name.as_str()) {
                        None => Fate::Stays,
                        Some(below) if below.whole.is_some() => Fate::Goes,
                        Some(below) => self.remove_members(&property.value, below),
                    };
                    fates.push(fate);
                }
            }
            Node::Array(array) => {
                for element in &array.elements {
                    let fate = match document::json::to_value(self.text, element.clone()) {
                        Ok(entry) if removals.entries.contains(&&entry) => Fate::Goes,
                        _ => Fate::Stays,
                    };
                    fates.push(fate);
                }
            }
            _ => {}
        }
        fates
    }

    /// Deletes a member with the space before it and the comma after it.
    fn delete_member(&mut self, member: &Range<usize>) {
        let mut end = member.end;
        if let Some(comma) = self.comma_after(member.end) {
            end = comma.end;
            self.splices.delete(comma);
        }
        let space_start = self.text[..member.start].trim_end().len();
        let starts_its_line = self.text[space_start..member.start].contains('\n');
        let ends_its_line = self.text[end..].trim_start_matches([' ', '\t']).starts_with(['\r', '\n']);
        if starts_its_line && !ends_its_line {
            // The line above may end in a `//` comment, which must not swallow the rest of this line.
            self.splices.delete(member.clone());
        } else {
            self.splices.delete(space_start..member.end);
        }
    }

    /// Whether a comment lies between the members, where nothing else can hold a `/`.
    fn has_comments(&self, node: &Node<'_>, members: &[Range<usize>]) -> bool {
        let mut gap_start = node.start();
        for member in members {
            if self.text[gap_start..member.start].contains('/') {
                return true;
            }
            gap_start = member.end;
        }
        self.text[gap_start..node.end()].contains('/')
    }
}
