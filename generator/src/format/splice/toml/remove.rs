//! Removes keys from TOML, and the tables that this leaves empty.

use std::ops::Range;

use indexmap::IndexSet;
use toml_edit::{InlineTable, Item, Table, Value};

use super::{Reach, span};
use crate::format::document::{self, Malformed};
use crate::format::splice::lines::{line_start, next_line, with_separator};
use crate::format::splice::{Action, Edit, Splices};

type Paths<'a> = IndexSet<&'a [String]>;

/// Makes the edits that remove a key. Every line of `text` has an ending.
pub(super) fn remove_keys(mut text: String, edits: &[Edit]) -> Result<String, Malformed> {
    let mut asked = Paths::new();
    for edit in edits {
        if let Action::Remove = edit.action {
            asked.insert(&edit.path);
        }
    }
    if asked.is_empty() {
        return Ok(text);
    }
    let mut innermost = Vec::new();
    let document = document::toml::syntax_tree(&text)?;
    for &path in &asked {
        let reach = Reach::of(document.as_item(), path);
        let item = if reach.depth == path.len() { reach.item } else { &Item::None };
        add_innermost_paths(item, path.to_vec(), &mut innermost);
    }

    let mut paths: Paths<'_> = innermost.iter().map(Vec::as_slice).collect();
    while !paths.is_empty() {
        let document = document::toml::syntax_tree(&text)?;
        let mut round = Round { asked: asked.clone(), ..Round::default() };
        for path in paths {
            round.remove(&text, document.as_item(), path);
        }
        paths = round.postponed;
        text = without_new_blank_top(&text, round.splices.apply(&text));
    }
    Ok(text)
}

/// A table goes key by key, since its keys may stand in many places.
fn add_innermost_paths(item: &Item, path: Vec<String>, paths: &mut Vec<Vec<String>>) {
    match item.as_table_like() {
        Some(table) if !table.is_empty() => {
            for (key, child) in table.iter() {
                add_innermost_paths(child, [&path[..], &[key.to_owned()]].concat(), paths);
            }
        }
        _ => paths.push(path),
    }
}

/// The removals that can be made from one parse of the text.
#[derive(Default)]
struct Round<'a> {
    /// The keys that are to go, with all below them.
    asked: Paths<'a>,
    splices: Splices,
    /// The spans of the inline tables that have lost a member. Two members can share a comma, so each
    /// table loses only one in a round.
    edited_inline_tables: IndexSet<Option<Range<usize>>>,
    /// What is left for the next round: the other members, and the parents, which go if they turn out
    /// to be empty.
    postponed: Paths<'a>,
}

impl<'a> Round<'a> {
    fn remove(&mut self, text: &str, root: &Item, path: &'a [String]) {
        let reach = Reach::of(root, path);
        if reach.depth < path.len() {
            // A table of dotted keys is gone with its last key, and its own parent may now be empty.
            self.postpone_parent(path);
            return;
        }
        if is_table_in_use(reach.item) {
            return;
        }
        let is_asked = self.asked.iter().any(|asked| path.starts_with(asked));
        match (reach.item, reach.scope) {
            (Item::Value(value), Item::Value(Value::InlineTable(table))) => {
                let is_first_edit = self.edited_inline_tables.insert(table.span());
                if is_first_edit {
                    self.splices.delete(inline_member(text, table, value));
                    self.postpone_parent(path);
                } else {
                    self.postponed.insert(path);
                }
            }
            (Item::Value(value), _) => {
                self.splices.delete(statement(text, value));
                self.postpone_parent(path);
            }
            (Item::Table(table), _) if is_asked => {
                self.splices.delete(header(text, table));
                self.postpone_parent(path);
            }
            (Item::Table(table), _) => self.remove_header(text, table),
            _ => self.postpone_parent(path),
        }
    }

    fn postpone_parent(&mut self, path: &'a [String]) {
        if path.len() > 1 {
            self.postponed.insert(&path[..path.len() - 1]);
        }
    }

    /// A comment on or under the header is the user's, and keeps its table.
    fn remove_header(&mut self, text: &str, table: &Table) {
        let start = line_start(text, table.span().unwrap_or_default().start);
        let end = next_line(text, start);
        let has_comment_on_it = !text[start..end].trim_end().ends_with(']');
        let has_comment_under_it = text[end..next_line(text, end)].trim_start().starts_with('#');
        if !has_comment_on_it && !has_comment_under_it {
            self.splices.delete(with_separator(text, start..end));
        }
    }
}

/// Whether the item is a table that has keys, or that has no header to remove.
fn is_table_in_use(item: &Item) -> bool {
    match item {
        // The tables below it do not count. They have headers of their own, and do without this one.
        Item::Table(table) => table.is_implicit() || !table.get_values().is_empty(),
        Item::Value(Value::InlineTable(table)) => !table.is_empty(),
        _ => false,
    }
}

/// Root keys that go from the top of a file leave behind the blank line that was put below them.
fn without_new_blank_top(before: &str, after: String) -> String {
    if after.starts_with(['\r', '\n']) && !before.starts_with(['\r', '\n']) {
        return after[next_line(&after, 0)..].to_owned();
    }
    after
}

/// The line of a table's header, less a comment that follows it.
fn header(text: &str, table: &Table) -> Range<usize> {
    let start = line_start(text, table.span().unwrap_or_default().start);
    let end = next_line(text, start);
    let line = &text[start..end];
    // A quoted key may hold either character, so each place is tried until the rest is a header.
    for (offset, _) in line.match_indices('#') {
        if document::toml::syntax_tree(&line[..offset]).is_ok() {
            return start..start + offset;
        }
    }
    with_separator(text, start..end)
}

/// The lines of `key = value`, less a comment that follows it.
fn statement(text: &str, value: &Value) -> Range<usize> {
    let value = span(value);
    let start = line_start(text, value.start);
    let end = next_line(text, value.end);
    match text[value.end..end].find('#') {
        Some(distance) => start..value.end + distance,
        None => start..end,
    }
}

/// A member of an inline table, with the comma before it. The first member takes the comma after it.
fn inline_member(text: &str, table: &InlineTable, value: &Value) -> Range<usize> {
    let value = span(value);
    let ends: Vec<_> = table.get_values().iter().map(|(_, other)| span(other).end).collect();
    if let Some(previous_end) = ends.into_iter().filter(|&end| end <= value.start).max() {
        return previous_end..value.end;
    }
    let after_brace = table.span().unwrap_or_default().start + 1;
    match text[value.end..].trim_start().strip_prefix(',') {
        Some(after_comma) => after_brace..text.len() - after_comma.len(),
        None => after_brace..value.end,
    }
}
