//! How a policy writes an entry of `allow`.

use std::fmt;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Deserializer, MapAccess, Visitor};

/// A code, or a code with the only names that it is accepted for.
#[derive(JsonSchema)]
#[schemars(untagged)]
pub enum Allowed {
    Code(String),
    Subjects(IndexMap<String, Vec<String>>),
}

// Written out because a derived untagged enum loses the place and cause of a mistake.
impl<'de> Deserialize<'de> for Allowed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Allowed, D::Error> {
        deserializer.deserialize_any(AllowedVisitor)
    }
}

struct AllowedVisitor;

impl<'de> Visitor<'de> for AllowedVisitor {
    type Value = Allowed;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a code, or `{ CODE: [NAME, ...] }`")
    }

    fn visit_str<E>(self, code: &str) -> Result<Allowed, E> {
        Ok(Allowed::Code(code.to_owned()))
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<Allowed, A::Error> {
        IndexMap::deserialize(MapAccessDeserializer::new(entries)).map(Allowed::Subjects)
    }
}
