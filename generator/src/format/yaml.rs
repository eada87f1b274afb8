//! Reads YAML. Only this module and its children name the YAML crate.
//!
//! A document is first read into a plain tree, by [`parse`]. Then [`shape()`] turns a tree into Rust types.

mod depth;
pub mod edit;
mod pieces;
mod shape;
mod tree;
mod write;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde::de::{DeserializeOwned, DeserializeSeed};
use serde_json::Value;

pub use self::shape::shape;
use self::tree::{OUR_MESSAGE, TreeBuilder};
pub use self::write::{write_block, write_entry};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::source::{MAX_BYTES, Place, Source};
use crate::base::text;

/// A document of at least twice this size is read in pieces.
const PIECE_BYTES: usize = 32 << 10;

/// What is left of [`MAX_BYTES`].
pub struct Budget(AtomicUsize);

impl Default for Budget {
    fn default() -> Budget {
        Budget(AtomicUsize::new(MAX_BYTES))
    }
}

impl Budget {
    pub fn spend(&self, bytes: usize) -> std::result::Result<(), Diagnostic> {
        if self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(bytes)).is_err()
        {
            let mebibytes = MAX_BYTES >> 20;
            let message =
                format!("past the limit of {mebibytes} MiB, counting layers, included text and aliases");
            return Err(Diagnostic::error(Code::PastLimit, message));
        }
        Ok(())
    }

    /// A budget for an attempt that may be given up.
    fn copy(&self) -> Budget {
        Budget(AtomicUsize::new(self.0.load(Ordering::Relaxed)))
    }

    /// Goes on with what such an attempt has left.
    fn take_over(&self, attempt: &Budget) {
        self.0.store(attempt.0.load(Ordering::Relaxed), Ordering::Relaxed);
    }
}

/// Reads a document that stands alone into `T`.
pub fn read<T: DeserializeOwned>(source: &Arc<Source>) -> Result<T> {
    let tree = parse(source, &Budget::default())?;
    shape(tree, &|path| Place::value(source, path))
}

/// Reads a document into a tree whose keys are all text.
pub fn parse(source: &Arc<Source>, budget: &Budget) -> Result<Value> {
    if let Some(offset) = depth::too_deep_at(&source.text) {
        return Err(too_deep().at(Place::token(source, offset)).into());
    }
    if let Some(tree) = pieces::parse(&source.text, PIECE_BYTES, budget) {
        return Ok(tree);
    }
    match TreeBuilder(budget).deserialize(serde_yaml::Deserializer::from_str(&source.text)) {
        Ok(tree) => Ok(tree),
        Err(error) => {
            let offset = error.location().map_or(0, |location| location.index());
            let line_number = text::line_at(&source.text, offset);
            let line = source.text.lines().nth(line_number - 1).unwrap_or_default();
            let problem = explain(&error.to_string(), line);
            Err(problem.at(Place::token(source, offset)).into())
        }
    }
}

fn too_deep() -> Diagnostic {
    let message = format!("past the limit of {} levels of nested lists and maps", depth::MAX_DEPTH);
    Diagnostic::error(Code::PastLimit, message)
}

/// A diagnostic for an error of the crate's that is in `line`.
fn explain(error: &str, line: &str) -> Diagnostic {
    // The diagnostic has a place of its own, so the crate's position is cut off.
    let message = error.split(" at line ").next().unwrap_or(error);
    if let Some((_key_path, our_message)) = message.split_once(OUR_MESSAGE) {
        return explain_our_message(our_message);
    }
    if message.ends_with("recursion limit exceeded") {
        return too_deep();
    }
    let problem = Diagnostic::error(Code::Syntax, format!("not valid YAML: {message}"));
    if line.trim_start_matches(' ').starts_with('\t') {
        problem.help("indent with spaces, not tabs")
    } else if message.contains("mapping values are not allowed") {
        problem.help("put quotes around text that holds `: `, and `#` before a title or comment")
    } else if message.contains("more than one document") {
        problem.help("keep one document: remove the `---` line, or put `#` before the text above it")
    } else {
        problem
    }
}

/// Only the text of a [`TreeBuilder`]'s error comes through the crate, so its code is told from that.
fn explain_our_message(message: &str) -> Diagnostic {
    if message.ends_with("twice") {
        Diagnostic::error(Code::Duplicate, message).help("remove or rename one of the two")
    } else if message.starts_with("past the limit") {
        Diagnostic::error(Code::PastLimit, message)
    } else {
        Diagnostic::error(Code::BadValue, message)
    }
}
