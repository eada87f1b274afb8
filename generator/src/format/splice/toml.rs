//! Splices keys into TOML, in whichever way the file writes its tables.

use std::ops::Range;

use indexmap::{IndexMap, IndexSet};
use toml_edit::{InlineTable, Item, Table, Value};

use super::{Action, Edit, Splices, line_before, line_ending, line_start, next_line, with_separator};
use crate::format::document::{self, Malformed};
use crate::format::quote;

pub(super) fn edit(text: &str, edits: &[Edit]) -> Result<String, Malformed> {
    // Every line ends while it is edited, and a last one that did not is put back as it was.
    let unended = if text.is_empty() || text.ends_with('\n') { "" } else { line_ending(text) };
    let mut text = set(&format!("{text}{unended}"), edits)?;
    let removals =
        edits.iter().filter(|edit| matches!(edit.action, Action::Remove)).map(|edit| &edit.path[..]);
    let mut removals: IndexSet<_> = removals.collect();
    while !removals.is_empty() {
        (text, removals) = remove(&text, removals)?;
    }
    let last_ending = ["\r\n", "\n"]
        .into_iter()
        .filter(|_| !unended.is_empty())
        .find_map(|ending| text.strip_suffix(ending));
    Ok(last_ending.unwrap_or(&text).to_owned())
}

/// How far a key path leads into the document.
struct Reach<'a> {
    /// The last item on the path that exists.
    item: &'a Item,
    depth: usize,
    /// The table with a header or braces of its own that the item's keys are written relative to.
    scope: &'a Item,
    scope_depth: usize,
}

fn reach<'a>(root: &'a Item, path: &[String]) -> Reach<'a> {
    let mut reach = Reach { item: root, depth: 0, scope: root, scope_depth: 0 };
    while let Some(next) = path.get(reach.depth).and_then(|key| reach.item.as_table_like()?.get(key)) {
        (reach.item, reach.depth) = (next, reach.depth + 1);
        if reach.depth < path.len() && next.as_table_like().is_some_and(|table| !table.is_dotted()) {
            (reach.scope, reach.scope_depth) = (next, reach.depth);
        }
    }
    reach
}

fn span(value: &Value) -> Range<usize> {
    value.span().unwrap_or_default()
}

fn set(text: &str, edits: &[Edit]) -> Result<String, Malformed> {
    let document = document::toml(text)?;
    let mut splices = Splices::default();
    let mut inline: IndexMap<usize, (&InlineTable, Vec<String>)> = IndexMap::new();
    let mut sections: IndexMap<&[String], String> = IndexMap::new();
    let mut first_keys = String::new();
    for Edit { path, action } in edits {
        let Action::Set { value, after } = action else { continue };
        let (value, found) = (quote::toml(value).unwrap_or_default(), reach(document.as_item(), path));
        let pair = |from: usize| format!("{} = {value}", quote::dotted(&path[from..]));
        let parent = path.len() - 1;
        match (found.item, found.scope) {
            (Item::Value(old), _) if found.depth == path.len() => splices.replace(span(old), value),
            (_, Item::Value(Value::InlineTable(table))) => {
                inline
                    .entry(table.span().unwrap_or_default().start)
                    .or_insert((table, Vec::new()))
                    .1
                    .push(pair(found.scope_depth));
            }
            (Item::Table(table), _)
                if table.is_dotted() || found.depth == parent && (parent == 0 || !table.is_implicit()) =>
            {
                let line = pair(found.scope_depth) + "\n";
                match end_of_keys(table, after.as_deref(), found.depth) {
                    Some(end) => splices.insert(next_line(text, end), line),
                    None => first_keys += &line,
                }
            }
            _ => *sections.entry(&path[..parent]).or_default() += &(pair(parent) + "\n"),
        }
    }
    for (start, (table, pairs)) in inline {
        match table.get_values().iter().map(|(_, value)| span(value).end).max() {
            Some(end) => splices.insert(end, format!(", {}", pairs.join(", "))),
            None => splices.insert(start + 1, pairs.join(", ")),
        }
    }
    let mut anything_above = !text.is_empty();
    if !first_keys.is_empty() {
        let at = above_first_header(text);
        splices.insert(at, first_keys + if at == 0 && anything_above { "\n" } else { "" });
        anything_above = true;
    }
    for (table, lines) in sections {
        let gap = if std::mem::replace(&mut anything_above, true) { "\n" } else { "" };
        splices.insert(text.len(), format!("{gap}[{}]\n{lines}", quote::dotted(table)));
    }
    Ok(splices.apply(text))
}

/// Somewhere in the line that a new key of `table` should follow. `None` for a root with no keys.
fn end_of_keys(table: &Table, after: Option<&str>, depth: usize) -> Option<usize> {
    let sibling =
        after.and_then(|key| table.get(key)?.as_value()).filter(|value| value.as_inline_table().is_none());
    let last = || table.get_values().iter().map(|(_, value)| span(value).end).max();
    sibling
        .map(|value| span(value).end)
        .or_else(last)
        .or(table.span().filter(|_| depth > 0).map(|header| header.start))
}

/// Where the first root key goes: above the first header, and above the comments that touch it.
fn above_first_header(text: &str) -> usize {
    let is_preamble = |line: &&str| !line.trim_start().starts_with('[');
    let mut at = text.split_inclusive('\n').take_while(is_preamble).map(str::len).sum();
    let belongs_to_header = |line: &Range<usize>| {
        let line = text[line.clone()].trim_start();
        // `#:schema` has to stay the first line.
        line.starts_with('#') && !line.starts_with("#:")
    };
    while let Some(comment) = line_before(text, at).filter(|line| at < text.len() && belongs_to_header(line))
    {
        at = comment.start;
    }
    // A blank line that is there already then sets the new keys off from the header.
    let blank = line_before(text, at)
        .filter(|line| line.start > 0 && at < text.len() && text[line.clone()].trim().is_empty());
    blank.map_or(at, |line| line.start)
}

type Paths<'a> = IndexSet<&'a [String]>;

/// Makes one round of removals, and returns what is left for the next: the rest of each inline
/// table's keys, and the parents, which go if they turn out empty.
fn remove<'a>(text: &str, paths: Paths<'a>) -> Result<(String, Paths<'a>), Malformed> {
    let document = document::toml(text)?;
    let (mut splices, mut later, mut edited) = (Splices::default(), Paths::new(), IndexSet::new());
    for path in paths {
        let found = reach(document.as_item(), path);
        let occupied = match found.item {
            // Tables below it have headers of their own, and do without this one.
            Item::Table(table) => table.is_implicit() || !table.get_values().is_empty(),
            item => item.as_table_like().is_some_and(|table| !table.is_empty()),
        };
        if found.depth == path.len() && occupied {
            continue;
        }
        match (found.item, found.scope) {
            _ if found.depth < path.len() => {}
            (Item::Value(value), Item::Value(Value::InlineTable(table))) => {
                if !edited.insert(table.span()) {
                    later.insert(path);
                    continue;
                }
                splices.delete(inline_member(text, table, value));
            }
            (Item::Value(value), _) => splices.delete(statement(text, span(value))),
            (Item::Table(table), _) => {
                let start = line_start(text, table.span().unwrap_or_default().start);
                let end = next_line(text, start);
                // A comment on or under the header is the user's, and keeps its table.
                if text[start..end].trim_end().ends_with(']')
                    && !text[end..next_line(text, end)].trim_start().starts_with('#')
                {
                    splices.delete(with_separator(text, start..end));
                }
                continue;
            }
            _ => {}
        }
        later.extend(path.split_last().map(|(_, parent)| parent).filter(|parent| !parent.is_empty()));
    }
    let edited = splices.apply(text);
    // Root keys that went from the top leave the blank line that `set` put below them.
    let blank_top = !text.starts_with(['\r', '\n']) && edited.starts_with(['\r', '\n']);
    Ok((edited[if blank_top { next_line(&edited, 0) } else { 0 }..].to_owned(), later))
}

/// The lines of `key = value`, less a comment that follows it.
fn statement(text: &str, value: Range<usize>) -> Range<usize> {
    let (start, end) = (line_start(text, value.start), next_line(text, value.end));
    start..text[value.end..end].find('#').map_or(end, |comment| value.end + comment)
}

/// A member of an inline table, with one of the commas beside it.
fn inline_member(text: &str, table: &InlineTable, value: &Value) -> Range<usize> {
    let (own, braces) = (span(value), table.span().unwrap_or_default());
    let before =
        table.get_values().iter().map(|(_, other)| span(other).end).filter(|&end| end <= own.start).max();
    match before {
        Some(end) => end..own.end,
        None => {
            let rest = text[own.end..].trim_start();
            braces.start + 1..rest.strip_prefix(',').map_or(own.end, |rest| text.len() - rest.len())
        }
    }
}
