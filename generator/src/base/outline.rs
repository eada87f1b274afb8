//! Where every key and value of a document is written.
//!
//! The crate that reads YAML keeps no positions, so a second parser finds them, once for each file
//! and only when a place is to be shown.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;
use saphyr_parser::{Event, Parser};

use super::text;

/// One value of a document, with all that is below it.
#[derive(Clone, Debug, Default)]
pub struct Outline {
    /// The key that holds the value. The root and a list's items have none.
    key: Option<Range<usize>>,
    /// The offset at which the value starts.
    start: usize,
    /// By key or index. An alias shares them with its anchor.
    children: Arc<IndexMap<String, Outline>>,
}

impl Outline {
    /// If the text does not parse, the outline holds what came before the fault.
    pub fn of(text: &str) -> Outline {
        // The parser counts characters, and everything else here counts bytes.
        let mut offsets = Vec::new();
        if !text.is_ascii() {
            offsets.extend(text.char_indices().map(|(offset, _)| offset));
            offsets.push(text.len());
        }
        let offset = |index: usize| offsets.get(index).copied().unwrap_or(index);

        let mut builder = Builder::default();
        for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
            let range = offset(span.start.index())..offset(span.end.index());
            match event {
                Event::MappingStart(anchor, _) => builder.open(range.start, anchor, true),
                Event::SequenceStart(anchor, _) => builder.open(range.start, anchor, false),
                Event::MappingEnd | Event::SequenceEnd => builder.close(),
                Event::Scalar(scalar, ..) => builder.scalar(&scalar, range),
                Event::Alias(anchor) => builder.alias(anchor, range.start),
                _ => {}
            }
        }
        while !builder.open.is_empty() {
            builder.close();
        }
        builder.root
    }

    /// The key at a path, or `None` if it is not written.
    pub fn key(&self, path: &[String]) -> Option<Range<usize>> {
        let (found, is_whole_path) = self.descend(path);
        if is_whole_path { found.key.clone() } else { None }
    }

    /// Where the value at a path starts. A path that is not written leads to its nearest parent.
    pub fn value_start(&self, path: &[String]) -> usize {
        self.descend(path).0.start
    }

    /// The deepest value on a path, and whether that is the path's end.
    fn descend(&self, path: &[String]) -> (&Outline, bool) {
        let mut node = self;
        for key in path {
            match node.child(key) {
                Some(child) => node = child,
                // A lone value may stand for a list of one, and then has no index in the text.
                None if key == "0" => {}
                None => return (node, false),
            }
        }
        (node, true)
    }

    fn child(&self, key: &str) -> Option<&Outline> {
        if let Some(child) = self.children.get(key) {
            return Some(child);
        }
        let index = text::position(key, self.children.keys())?;
        Some(&self.children[index])
    }
}

#[derive(Default)]
struct Builder {
    /// The maps and lists that have begun and not ended, the outermost first.
    open: Vec<Collection>,
    anchors: HashMap<usize, Outline>,
    root: Outline,
}

struct Collection {
    start: usize,
    anchor: usize,
    is_map: bool,
    /// In a map, the key whose value comes next.
    pending_key: Option<(String, Range<usize>)>,
    children: IndexMap<String, Outline>,
}

impl Builder {
    fn open(&mut self, start: usize, anchor: usize, is_map: bool) {
        self.open.push(Collection { start, anchor, is_map, pending_key: None, children: IndexMap::new() });
    }

    fn close(&mut self) {
        let Some(Collection { start, anchor, mut children, .. }) = self.open.pop() else { return };
        if let Some(merged) = children.shift_remove("<<") {
            add_merged_keys(&mut children, &merged);
        }
        let outline = Outline { key: None, start, children: Arc::new(children) };
        // The parser numbers anchors from 1.
        if anchor > 0 {
            self.anchors.insert(anchor, outline.clone());
        }
        self.add(outline);
    }

    fn scalar(&mut self, scalar: &str, range: Range<usize>) {
        match self.open.last_mut() {
            Some(map) if map.is_map && map.pending_key.is_none() => {
                map.pending_key = Some((scalar.to_owned(), range));
            }
            _ => self.add(Outline { start: range.start, ..Outline::default() }),
        }
    }

    fn alias(&mut self, anchor: usize, start: usize) {
        let children = self.anchors.get(&anchor).map(|target| target.children.clone()).unwrap_or_default();
        self.add(Outline { key: None, start, children });
    }

    fn add(&mut self, value: Outline) {
        let Some(parent) = self.open.last_mut() else {
            self.root = value;
            return;
        };
        match parent.pending_key.take() {
            Some((name, key)) => parent.children.insert(name, Outline { key: Some(key), ..value }),
            None => parent.children.insert(parent.children.len().to_string(), value),
        };
    }
}

/// `<<` takes a map or a list of maps, and the keys that are there already win.
fn add_merged_keys(children: &mut IndexMap<String, Outline>, merged: &Outline) {
    for (name, child) in merged.children.iter() {
        if child.key.is_none() {
            add_merged_keys(children, child);
        } else if !children.contains_key(name) {
            children.insert(name.clone(), child.clone());
        }
    }
}

/// The token that starts at `start`, cut at the end of its line. It only sizes an underline.
pub fn token(text: &str, start: usize) -> Range<usize> {
    let start = text.floor_char_boundary(start);
    let line = text[start..].lines().next().unwrap_or_default();
    let length = match line.chars().next() {
        Some(quote @ ('"' | '\'')) => line[1..].find(quote).map(|inside| inside + 2),
        Some('{' | '[') => None,
        _ => [": ", ",", "]", "}", " #"].iter().filter_map(|end| line.find(end)).min(),
    };
    let token = line[..length.unwrap_or(line.len())].trim_end().trim_end_matches(':');
    start..start + token.len()
}
