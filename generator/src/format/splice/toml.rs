//! Splices keys into TOML, in whichever way the file writes its tables.

mod lists;
mod remove;
mod set;

use std::ops::Range;

use toml_edit::{Item, Value};

use super::Edit;
use super::lines::line_ending;
use crate::format::document::Malformed;

pub(super) fn edit(text: &str, edits: &[Edit]) -> Result<String, Malformed> {
    if text.is_empty() || text.ends_with('\n') {
        return edit_whole_lines(text, edits);
    }
    // The last line gets an ending while the text is edited, and loses it again afterwards.
    let edited = edit_whole_lines(&format!("{text}{}", line_ending(text)), edits)?;
    for ending in ["\r\n", "\n"] {
        if let Some(unended) = edited.strip_suffix(ending) {
            return Ok(unended.to_owned());
        }
    }
    Ok(edited)
}

fn edit_whole_lines(text: &str, edits: &[Edit]) -> Result<String, Malformed> {
    let text = set::set_keys(text, edits)?;
    let text = lists::edit_lists(text, edits)?;
    remove::remove_keys(text, edits)
}

/// How far a key path leads into the document.
struct Reach<'a> {
    /// The last item on the path that exists.
    item: &'a Item,
    /// How many of the path's keys lead to `item`.
    depth: usize,
    /// The last table on the way that has a header or braces of its own. The rest of the path is
    /// written there as one dotted key.
    scope: &'a Item,
    /// How many of the path's keys lead to `scope`.
    scope_depth: usize,
}

impl<'a> Reach<'a> {
    fn of(root: &'a Item, path: &[String]) -> Reach<'a> {
        let mut reach = Reach { item: root, depth: 0, scope: root, scope_depth: 0 };
        for key in path {
            let Some(table) = reach.item.as_table_like() else { break };
            let Some(next) = table.get(key) else { break };
            reach.item = next;
            reach.depth += 1;
            let is_scope = next.as_table_like().is_some_and(|table| !table.is_dotted());
            if is_scope && reach.depth < path.len() {
                reach.scope = next;
                reach.scope_depth = reach.depth;
            }
        }
        reach
    }
}

/// Where a value is written. Every value of a parsed document has a span.
fn span(value: &Value) -> Range<usize> {
    value.span().unwrap_or_default()
}
