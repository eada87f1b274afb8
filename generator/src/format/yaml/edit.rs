//! Changes values in YAML that people keep by hand, and leaves its comments, quoting and layout.
//!
//! The edits are first made to the document's tree. The text is then spliced wherever it no longer says
//! what that tree holds, and read again as proof. So an edit to an anchor does not leak to its aliases.

mod node;
mod splicer;
#[cfg(test)]
mod tests;

use serde_json::{Map, Value};

use self::node::Node;
use self::splicer::Splicer;
use super::Budget;
use crate::base::key_path::KeyPath;
use crate::base::source::{Origin, Source};
use crate::format::document;
use crate::format::splice::lines::{is_blank_line, line_ending, next_line, split_bom};

/// One change. List items are named by their index.
#[derive(Clone, Debug)]
pub enum Edit {
    /// Replaces a value, or adds it after its siblings, with any parents that are missing.
    Set(KeyPath, Value),
    /// Removes a key if it is there.
    Remove(KeyPath),
}

/// The text with the edits made, in their order. It keeps its BOM and its line endings.
///
/// `None` if the text does not parse, or cannot say the result without being laid out anew, as when a key
/// that comes from `<<` is to go.
pub fn apply(text: &str, edits: &[Edit]) -> Option<String> {
    let (bom, body) = split_bom(text);
    let old = tree(body)?;
    let mut new = old.clone();
    for edit in edits {
        match edit {
            Edit::Set(path, value) => *value_at(&mut new, path)? = value.clone(),
            Edit::Remove(path) => remove(&mut new, path)?,
        }
    }
    if new == old {
        return Some(text.to_owned());
    }
    let mut splicer = Splicer::new(body);
    match Node::of(body) {
        Some(root) => splicer.document(&root, &old, &new),
        None => splicer.empty_document(new.as_object()?),
    }
    let edited = splicer.finish(line_ending(body))?;
    if tree(&edited)? == new { Some(format!("{bom}{edited}")) } else { None }
}

/// The same for the frontmatter of a Markdown file. `None` if it has none.
pub fn apply_to_frontmatter(text: &str, edits: &[Edit]) -> Option<String> {
    let (bom, body) = split_bom(text);
    let mut start = 0;
    while start < body.len() && is_blank_line(body, &(start..next_line(body, start))) {
        start = next_line(body, start);
    }
    let (frontmatter, _) = document::split_frontmatter(&body[start..])?;
    // The opening line goes along, since it tells the line ending of an empty frontmatter.
    let end = next_line(body, start) + frontmatter.len();
    Some(format!("{bom}{}{}", apply(&body[..end], edits)?, &body[end..]))
}

fn tree(text: &str) -> Option<Value> {
    super::parse(&Source::new(Origin::Made("edit"), text), &Budget::default()).ok()
}

/// The value at a path. Whatever is on the way and cannot hold the next key becomes a map.
fn value_at<'a>(root: &'a mut Value, path: &[String]) -> Option<&'a mut Value> {
    let mut value = root;
    for key in path {
        if !value.is_object() && !value.is_array() {
            *value = Value::Object(Map::new());
        }
        value = match value {
            Value::Array(items) => items.get_mut(key.parse::<usize>().ok()?)?,
            map => &mut map[key],
        };
    }
    Some(value)
}

fn remove(root: &mut Value, path: &KeyPath) -> Option<()> {
    let mut parent = root;
    for key in path.parent() {
        let child = match parent {
            Value::Array(items) => items.get_mut(key.parse::<usize>().ok()?),
            other => other.get_mut(key),
        };
        let Some(child) = child else { return Some(()) };
        parent = child;
    }
    if let Value::Object(map) = parent {
        map.shift_remove(path.last()?);
    }
    Some(())
}
