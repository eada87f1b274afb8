//! Adds entries to TOML's lists and takes them out, whether a list has brackets or a header for each entry.

use std::ops::Range;

use serde_json::Value as Data;
use toml_edit::{Array, Item, Table, Value};

use super::{Reach, remove, set, span};
use crate::base::key_path::KeyPath;
use crate::format::document::{self, Malformed};
use crate::format::quote;
use crate::format::splice::lines::{line_start, next_line, with_separator};
use crate::format::splice::{Action, Edit, Splices};

/// Makes the edits of lists, one by one. Every line of `text` has an ending.
pub(super) fn edit_lists(mut text: String, edits: &[Edit]) -> Result<String, Malformed> {
    for Edit { path, action } in edits {
        match action {
            Action::Append(entry) => text = append(&text, path, entry)?,
            Action::RemoveEntry(entry) => {
                while let Some(shorter) = remove_one(&text, path, entry)? {
                    text = shorter;
                }
            }
            Action::Set { .. } | Action::Remove => {}
        }
    }
    Ok(text)
}

fn append(text: &str, path: &KeyPath, entry: &Data) -> Result<String, Malformed> {
    let document = document::toml::syntax_tree(text)?;
    let reach = Reach::of(document.as_item(), path);
    let mut splices = Splices::default();
    if reach.depth == path.len()
        && let Some(list) = reach.item.as_array()
    {
        let entry = quote::toml(entry).unwrap_or_default();
        match list.iter().last() {
            Some(last) => splices.insert(span(last).end, format!(", {entry}")),
            None => splices.insert(list.span().unwrap_or_default().start + 1, entry),
        }
    } else if let Data::Object(keys) = entry
        && !reach.item.is_inline_table()
    {
        let gap = if text.is_empty() { "" } else { "\n" };
        let mut section = format!("{gap}[[{path}]]\n");
        for (key, value) in keys {
            section += &format!("{} = {}\n", quote::toml_key(key), quote::toml(value).unwrap_or_default());
        }
        splices.insert(text.len(), section);
    } else {
        let action = Action::Set { value: Data::Array(vec![entry.clone()]), after: None };
        return set::set_keys(text, &[Edit { path: path.clone(), action }]);
    }
    Ok(splices.apply(text))
}

/// The text without the first entry that equals `entry`, or `None` if there is none.
fn remove_one(text: &str, path: &KeyPath, entry: &Data) -> Result<Option<String>, Malformed> {
    let keys = document::toml::keys(text)?;
    let Some(Data::Array(entries)) = document::get(&keys, path) else { return Ok(None) };
    let Some(index) = entries.iter().position(|other| other == entry) else { return Ok(None) };

    let document = document::toml::syntax_tree(text)?;
    let range = match Reach::of(document.as_item(), path).item {
        Item::ArrayOfTables(tables) => tables.get(index).map(|table| section(text, table)),
        Item::Value(Value::Array(list)) if list.len() > 1 => member(list, index),
        _ => {
            let whole_list = Edit { path: path.clone(), action: Action::Remove };
            return Ok(Some(remove::remove_keys(text.to_owned(), &[whole_list])?));
        }
    };
    let Some(range) = range else { return Ok(None) };
    let mut splices = Splices::default();
    splices.delete(range);
    Ok(Some(splices.apply(text)))
}

/// An entry in brackets, with the comma before it. The first takes the comma after it.
fn member(list: &Array, index: usize) -> Option<Range<usize>> {
    let entry = span(list.get(index)?);
    if index == 0 {
        return Some(entry.start..span(list.get(1)?).start);
    }
    Some(span(list.get(index - 1)?).end..entry.end)
}

/// The lines of an entry that has a header, with the tables below it.
fn section(text: &str, table: &Table) -> Range<usize> {
    let start = line_start(text, table.span().unwrap_or_default().start);
    with_separator(text, start..next_line(text, end_of(table).max(start)))
}

fn end_of(table: &Table) -> usize {
    let mut end = table.span().unwrap_or_default().start;
    for (_, item) in table {
        let item_end = match item {
            Item::Value(value) => span(value).end,
            Item::Table(inner) => end_of(inner),
            Item::ArrayOfTables(tables) => tables.iter().map(end_of).max().unwrap_or_default(),
            Item::None => 0,
        };
        end = end.max(item_end);
    }
    end
}
