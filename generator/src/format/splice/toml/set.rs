//! Sets keys in TOML.

use indexmap::IndexMap;
use toml_edit::{InlineTable, Item, Table, TableLike, Value};

use super::{Reach, span};
use crate::format::document::{self, Malformed};
use crate::format::quote;
use crate::format::splice::lines::{is_blank_line, line_before, next_line};
use crate::format::splice::{Action, Edit, Splices};

/// Makes the edits that set a key. Every line of `text` has an ending.
pub(super) fn set_keys(text: &str, edits: &[Edit]) -> Result<String, Malformed> {
    let document = document::toml::syntax_tree(text)?;
    let mut additions = Additions { text, ..Additions::default() };
    for Edit { path, action } in edits {
        if let Action::Set { value, after } = action {
            let value = quote::toml(value).unwrap_or_default();
            additions.set(document.as_item(), path, &value, after.as_deref());
        }
    }
    Ok(additions.apply())
}

/// What is to be added to a text. Keys that share a new place are gathered, and written together.
#[derive(Default)]
struct Additions<'a> {
    text: &'a str,
    splices: Splices,
    /// The new `key = value` pairs of each inline table, by the table's offset.
    inline_pairs: IndexMap<usize, (&'a InlineTable, Vec<String>)>,
    /// The lines for a root that has no key yet.
    first_root_lines: String,
    /// The lines for each table that needs a new header, by the table's path.
    new_sections: IndexMap<&'a [String], String>,
}

impl<'a> Additions<'a> {
    /// `value` is written as TOML already.
    fn set(&mut self, root: &'a Item, path: &'a [String], value: &str, after: Option<&str>) {
        let reach = Reach::of(root, path);
        if reach.depth == path.len()
            && let Item::Value(old) = reach.item
        {
            self.splices.replace(span(old), value);
            return;
        }

        let pair = format!("{} = {value}", quote::dotted(&path[reach.scope_depth..]));
        if let Item::Value(Value::InlineTable(table)) = reach.scope {
            let offset = table.span().unwrap_or_default().start;
            let (_, pairs) = self.inline_pairs.entry(offset).or_insert((table, Vec::new()));
            pairs.push(pair);
            return;
        }

        let (parent, key) = path.split_at(path.len() - 1);
        let Some(table) = table_with_lines(&reach, parent) else {
            let lines = self.new_sections.entry(parent).or_default();
            *lines += &format!("{} = {value}\n", quote::dotted(key));
            return;
        };
        let line = format!("{pair}\n");
        if let Some(offset) = end_of_sibling(table, after).or_else(|| end_of_last_value(table)) {
            self.splices.insert(next_line(self.text, offset), line);
        } else if reach.depth > 0
            && let Some(header) = table.span()
        {
            self.splices.insert(next_line(self.text, header.start), line);
        } else {
            self.first_root_lines += &line;
        }
    }

    fn apply(mut self) -> String {
        for (offset, (table, pairs)) in self.inline_pairs {
            let pairs = pairs.join(", ");
            match end_of_last_value(table) {
                Some(end) => self.splices.insert(end, format!(", {pairs}")),
                None => self.splices.insert(offset + 1, pairs),
            }
        }

        // A blank line sets each new part off from what is there.
        let mut has_content = !self.text.is_empty();
        if !self.first_root_lines.is_empty() {
            let offset = place_for_first_root_key(self.text);
            let gap = if offset == 0 && has_content { "\n" } else { "" };
            self.splices.insert(offset, self.first_root_lines + gap);
            has_content = true;
        }
        for (path, lines) in self.new_sections {
            let gap = if has_content { "\n" } else { "" };
            self.splices.insert(self.text.len(), format!("{gap}[{}]\n{lines}", quote::dotted(path)));
            has_content = true;
        }
        self.splices.apply(self.text)
    }
}

/// The table among whose lines a new key below `parent` can go. `None` if it needs a new header.
fn table_with_lines<'a>(reach: &Reach<'a>, parent: &[String]) -> Option<&'a Table> {
    let table = reach.item.as_table()?;
    // TOML allows no header for a table that dotted keys have made.
    if table.is_dotted() {
        return Some(table);
    }
    // An implicit table has no header, and exists only because a table below it has one.
    let has_lines = parent.is_empty() || !table.is_implicit();
    if reach.depth == parent.len() && has_lines { Some(table) } else { None }
}

fn end_of_sibling(table: &Table, key: Option<&str>) -> Option<usize> {
    let sibling = table.get(key?)?.as_value()?;
    if sibling.is_inline_table() { None } else { Some(span(sibling).end) }
}

fn end_of_last_value(table: &dyn TableLike) -> Option<usize> {
    table.get_values().iter().map(|(_, value)| span(value).end).max()
}

/// Above the first header, and above the comments that touch it.
fn place_for_first_root_key(text: &str) -> usize {
    let Some(mut offset) = first_header(text) else { return text.len() };
    while let Some(above) = line_before(text, offset) {
        let line = text[above.clone()].trim_start();
        // `#:schema` has to stay the first line.
        if !line.starts_with('#') || line.starts_with("#:") {
            break;
        }
        offset = above.start;
    }
    // A blank line that is there already then sets the new keys off from the header.
    match line_before(text, offset) {
        Some(above) if above.start > 0 && is_blank_line(text, &above) => above.start,
        _ => offset,
    }
}

/// The offset of the first header's line, in a text whose root has no keys.
fn first_header(text: &str) -> Option<usize> {
    let mut offset = 0;
    for line in text.split_inclusive('\n') {
        if line.trim_start().starts_with('[') {
            return Some(offset);
        }
        offset += line.len();
    }
    None
}
