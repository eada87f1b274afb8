//! Follows a key path through a tree as layers are merged: Rolecast's keys in any letter case, a host's
//! keys exactly, and a setting whether it is dotted or nested.

use serde_json::Value;

use super::keys;
use crate::base::key_path::KeyPath;
use crate::base::text;

pub struct Found<'a> {
    /// As the tree spells them.
    pub keys: Vec<String>,
    pub value: &'a Value,
    /// The path goes on below this value, which is no map and so replaces all that was there.
    is_above: bool,
}

impl Found<'_> {
    pub fn is_there(&self) -> bool {
        !self.is_above && !self.value.is_null()
    }
}

/// What a tree says about a path. `None` if it leaves that to the layers below.
pub fn value<'a>(tree: &'a Value, path: &[String]) -> Option<Found<'a>> {
    descend(tree, path, 0)
}

/// The value at a path, unless it is null.
pub fn inherited<'a>(tree: &'a Value, path: &[String]) -> Option<&'a Value> {
    let found = value(tree, path)?;
    if found.is_there() { Some(found.value) } else { None }
}

/// Replaces the value at a path, or adds it to the map that the rest of the path leads to.
pub fn set(tree: &mut Value, path: &KeyPath, new: Value) {
    let keys = match (value(tree, path), value(tree, path.parent())) {
        (Some(found), _) => found.keys,
        (None, Some(parent)) => [&parent.keys, &path[path.len() - 1..]].concat(),
        (None, None) => return,
    };
    let mut node = tree;
    for key in keys {
        node = &mut node[key];
    }
    *node = new;
}

/// `node` is what the first `depth` keys of the path lead to.
fn descend<'a>(node: &'a Value, path: &[String], depth: usize) -> Option<Found<'a>> {
    let (Value::Object(map), Some(key)) = (node, path.get(depth)) else {
        return Some(Found { keys: Vec::new(), value: node, is_above: depth < path.len() });
    };
    let through = |key: &String, length: usize| {
        let mut found = descend(&map[key], path, depth + length)?;
        found.keys.insert(0, key.clone());
        Some(found)
    };
    if keys::is_settings(&path[..depth]) {
        let mut candidates = Vec::new();
        for dotted in map.keys() {
            let keys = KeyPath::dotted(dotted);
            if path[depth..].starts_with(&keys) {
                candidates.extend(through(dotted, keys.len()));
            }
        }
        // A null may leave a table to the user while another line sets one key of it.
        return candidates.into_iter().min_by_key(|found| found.is_above);
    }
    if map.contains_key(key) {
        return through(key, 1);
    }
    if depth >= keys::own_length(path) {
        return None;
    }
    let index = text::position(key, map.keys())?;
    through(map.keys().nth(index)?, 1)
}
