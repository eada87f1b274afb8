//! YAML in. Only this module and its children name the YAML crate.
//!
//! A document is first read into a plain tree, which closes the crate's gaps (repeated keys, merge
//! keys, unbounded aliases). `shape` then turns a tree into Rust types.

mod depth;
mod shape;

use std::cell::Cell;
use std::fmt;
use std::sync::Arc;

use serde::de::{self, DeserializeOwned, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

pub use self::shape::shape;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::source::{MAX_BYTES, Place, Source};

/// What is left of [`MAX_BYTES`].
pub struct Budget(Cell<usize>);

impl Default for Budget {
    fn default() -> Budget {
        Budget(Cell::new(MAX_BYTES))
    }
}

impl Budget {
    pub fn spend(&self, bytes: usize) -> std::result::Result<(), Diagnostic> {
        let left = self.0.get().checked_sub(bytes).ok_or_else(|| {
            let limit = MAX_BYTES >> 20;
            Diagnostic::error(
                Code::PastLimit,
                format!("past the limit of {limit} MiB, counting layers, included text and aliases"),
            )
        })?;
        self.0.set(left);
        Ok(())
    }
}

/// Reads a document that stands alone into `T`.
pub fn read<T: DeserializeOwned>(source: &Arc<Source>) -> Result<T> {
    shape(parse(source, &Budget::default())?, &|path| Place::value(source, path))
}

/// Reads a document into a tree whose keys are all text.
pub fn parse(source: &Arc<Source>, budget: &Budget) -> Result<Value> {
    let place = |offset| Place::token(source, offset);
    if let Some(offset) = depth::too_deep_at(&source.text) {
        return Err(too_deep().at(place(offset)).into());
    }
    Tree(budget).deserialize(serde_yaml::Deserializer::from_str(&source.text)).map_err(|error| {
        let offset = error.location().map_or(0, |location| location.index());
        let line = crate::base::text::line_at(&source.text, offset) - 1;
        let line = source.text.lines().nth(line).unwrap_or_default();
        explain(&error.to_string(), line).at(place(offset)).into()
    })
}

fn too_deep() -> Diagnostic {
    let message = format!("past the limit of {} levels of nested lists and maps", depth::MAX_DEPTH);
    Diagnostic::error(Code::PastLimit, message)
}

/// The crate's message without its own idea of the position, and advice for the usual slips.
fn explain(error: &str, line: &str) -> Diagnostic {
    let message = error.split(" at line ").next().unwrap_or(error);
    if let Some((_, ours)) = message.split_once(OURS) {
        if ours.ends_with("twice") {
            return Diagnostic::error(Code::Duplicate, ours).help("remove or rename one of the two");
        }
        let code = if ours.starts_with("past the limit") { Code::PastLimit } else { Code::BadValue };
        return Diagnostic::error(code, ours);
    }
    if message.ends_with("recursion limit exceeded") {
        return too_deep();
    }
    let help = if line.trim_start_matches(' ').starts_with('\t') {
        Some("indent with spaces, not tabs")
    } else if message.contains("mapping values are not allowed") {
        Some("put quotes around text that holds `: `, and `#` before a title or comment")
    } else if message.contains("more than one document") {
        Some("keep one document: remove the `---` line, or put `#` before the text above it")
    } else {
        None
    };
    let problem = Diagnostic::error(Code::Syntax, format!("not valid YAML: {message}"));
    Diagnostic { help: help.map(str::to_owned), ..problem }
}

/// Separates a message of this module from the key path that the crate puts before it.
const OURS: &str = "\u{1}";

/// Roughly what a node costs in memory, so that a million empty lists count too.
const NODE_BYTES: usize = 16;

#[derive(Clone, Copy)]
struct Tree<'a>(&'a Budget);

impl Tree<'_> {
    fn spend<E: de::Error>(self, bytes: usize) -> std::result::Result<(), E> {
        self.0.spend(bytes).map_err(|problem| E::custom(format_args!("{OURS}{}", problem.message)))
    }
}

impl<'de> DeserializeSeed<'de> for Tree<'_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> std::result::Result<Value, D::Error> {
        self.spend(NODE_BYTES)?;
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Tree<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text, a number, a list or a map, with no `!tag`")
    }

    fn visit_unit<E>(self) -> std::result::Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> std::result::Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> std::result::Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> std::result::Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> std::result::Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> std::result::Result<Value, E> {
        if value.is_finite() {
            Ok(value.into())
        } else {
            Err(E::custom(format_args!("{OURS}not a finite number")))
        }
    }

    fn visit_str<E: de::Error>(self, value: &str) -> std::result::Result<Value, E> {
        self.spend(value.len())?;
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> std::result::Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element_seed(self).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> std::result::Result<Value, A::Error> {
        let mut map = Map::new();
        while let Some(key) = entries.next_key_seed(NewKey(&map))? {
            self.spend(key.len())?;
            map.insert(key, entries.next_value_seed(self)?);
        }
        let bases = match map.shift_remove("<<") {
            Some(Value::Array(bases)) => bases,
            base => base.into_iter().collect(),
        };
        for base in bases {
            let Value::Object(base) = base else {
                return Err(de::Error::custom(format_args!("{OURS}`<<` takes a map or a list of maps")));
            };
            for (key, value) in base {
                map.entry(key).or_insert(value);
            }
        }
        Ok(Value::Object(map))
    }
}

/// A key that the map does not have yet. Failing here puts the error on the second key itself.
struct NewKey<'a>(&'a Map<String, Value>);

impl<'de> DeserializeSeed<'de> for NewKey<'_> {
    type Value = String;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> std::result::Result<String, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for NewKey<'_> {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a plain key (quote text that starts with `{`)")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> std::result::Result<String, E> {
        if self.0.contains_key(key) {
            return Err(E::custom(format_args!("{OURS}`{key}` is defined twice")));
        }
        Ok(key.to_owned())
    }
}
