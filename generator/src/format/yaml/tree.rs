//! Builds a plain tree from what the YAML crate reads.
//!
//! This closes the crate's gaps: it refuses repeated keys, applies merge keys, and bounds aliases.

use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::Budget;

/// The crate passes an error on only as text, with a key path in front. This character marks where a
/// message of this module starts in that text.
pub const OUR_MESSAGE: char = '\u{1}';

/// Roughly what a node costs in memory, so that a million empty lists count too.
const NODE_BYTES: usize = 16;

/// Reads one value with all that is below it, and pays for it from the budget.
#[derive(Clone, Copy)]
pub struct TreeBuilder<'a>(pub &'a Budget);

impl TreeBuilder<'_> {
    fn spend<E: de::Error>(self, bytes: usize) -> Result<(), E> {
        self.0.spend(bytes).map_err(|problem| our_error(&problem.message))
    }
}

impl<'de> DeserializeSeed<'de> for TreeBuilder<'_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        self.spend(NODE_BYTES)?;
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for TreeBuilder<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text, a number, a list or a map, with no `!tag`")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Value, E> {
        if !value.is_finite() {
            return Err(our_error("not a finite number"));
        }
        Ok(value.into())
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<Value, E> {
        self.spend(value.len())?;
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut list = Vec::new();
        while let Some(item) = items.next_element_seed(self)? {
            list.push(item);
        }
        Ok(Value::Array(list))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut map = Map::new();
        while let Some(key) = entries.next_key_seed(NewKey(&map))? {
            self.spend(key.len())?;
            map.insert(key, entries.next_value_seed(self)?);
        }
        apply_merge_key(&mut map)?;
        Ok(Value::Object(map))
    }
}

/// Replaces the key `<<` with the keys of the maps that it holds. The keys that are there already win.
fn apply_merge_key<E: de::Error>(map: &mut Map<String, Value>) -> Result<(), E> {
    let bases = match map.shift_remove("<<") {
        None => return Ok(()),
        Some(Value::Array(bases)) => bases,
        Some(base) => vec![base],
    };
    for base in bases {
        let Value::Object(base) = base else {
            return Err(our_error("`<<` takes a map or a list of maps"));
        };
        for (key, value) in base {
            map.entry(key).or_insert(value);
        }
    }
    Ok(())
}

fn our_error<E: de::Error>(message: &str) -> E {
    E::custom(format_args!("{OUR_MESSAGE}{message}"))
}

/// A key that the map does not have yet. Failing here puts the error on the second key itself.
struct NewKey<'a>(&'a Map<String, Value>);

impl<'de> DeserializeSeed<'de> for NewKey<'_> {
    type Value = String;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<String, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for NewKey<'_> {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a plain key (quote text that starts with `{`)")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<String, E> {
        if self.0.contains_key(key) {
            return Err(our_error(&format!("`{key}` is defined twice")));
        }
        Ok(key.to_owned())
    }
}
