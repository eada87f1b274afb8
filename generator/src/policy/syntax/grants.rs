//! How a policy writes what a role may use. Each type has its own reader, because a derived untagged
//! enum loses the place and the cause of a mistake.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::value::{BoolDeserializer, SeqAccessDeserializer, U64Deserializer};
use serde::de::{self, Deserializer, SeqAccess, Visitor};

/// A limit, or `inherit` for none.
#[derive(Clone, Debug)]
pub enum OrInherit<T> {
    Inherit,
    Is(T),
}

/// `true`, `false`, or the roles that may be started.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(untagged)]
pub enum Delegate {
    Switch(bool),
    Roles(Vec<String>),
}

/// A type of value that `inherit` can stand in for.
pub trait Limit: Sized {
    const EXPECTED: &'static str;

    /// The value that one word stands for, if there is one.
    fn of_word(word: &str) -> Option<Self>;
}

impl Limit for bool {
    const EXPECTED: &'static str = "`true`, `false` or `inherit`";

    fn of_word(word: &str) -> Option<bool> {
        match word.to_lowercase().as_str() {
            "true" | "yes" | "on" => Some(true),
            "false" | "no" | "off" => Some(false),
            _ => None,
        }
    }
}

impl Limit for u32 {
    const EXPECTED: &'static str = "a whole number or `inherit`";

    fn of_word(word: &str) -> Option<u32> {
        word.parse().ok()
    }
}

impl Limit for Vec<String> {
    const EXPECTED: &'static str = "a list of names or `inherit`";

    fn of_word(word: &str) -> Option<Vec<String>> {
        Some(vec![word.to_owned()])
    }
}

impl<T> OrInherit<T> {
    pub fn value(&self) -> Option<&T> {
        match self {
            OrInherit::Inherit => None,
            OrInherit::Is(value) => Some(value),
        }
    }
}

impl<T: JsonSchema> JsonSchema for OrInherit<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("OrInherit{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [generator.subschema_for::<T>(), { "const": "inherit" }] })
    }
}

impl<'de, T: Limit + Deserialize<'de>> Deserialize<'de> for OrInherit<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(OrInheritVisitor(PhantomData))
    }
}

struct OrInheritVisitor<T>(PhantomData<T>);

impl<'de, T: Limit + Deserialize<'de>> Visitor<'de> for OrInheritVisitor<T> {
    type Value = OrInherit<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(T::EXPECTED)
    }

    fn visit_str<E: de::Error>(self, word: &str) -> Result<Self::Value, E> {
        if word.eq_ignore_ascii_case("inherit") {
            return Ok(OrInherit::Inherit);
        }
        match T::of_word(word) {
            Some(value) => Ok(OrInherit::Is(value)),
            None => Err(E::invalid_type(de::Unexpected::Str(word), &self)),
        }
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Self::Value, E> {
        let read = T::deserialize(BoolDeserializer::<E>::new(value));
        read.map(OrInherit::Is).map_err(|_| E::invalid_type(de::Unexpected::Bool(value), &self))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Self::Value, E> {
        let read = T::deserialize(U64Deserializer::<E>::new(value));
        read.map(OrInherit::Is).map_err(|_| E::invalid_type(de::Unexpected::Unsigned(value), &self))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
        T::deserialize(SeqAccessDeserializer::new(items)).map(OrInherit::Is)
    }
}

impl<'de> Deserialize<'de> for Delegate {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Delegate, D::Error> {
        deserializer.deserialize_any(DelegateVisitor)
    }
}

struct DelegateVisitor;

impl<'de> Visitor<'de> for DelegateVisitor {
    type Value = Delegate;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("`true`, `false` or a list of roles")
    }

    fn visit_bool<E>(self, value: bool) -> Result<Delegate, E> {
        Ok(Delegate::Switch(value))
    }

    fn visit_str<E>(self, word: &str) -> Result<Delegate, E> {
        match bool::of_word(word) {
            Some(value) => Ok(Delegate::Switch(value)),
            None => Ok(Delegate::Roles(vec![word.to_owned()])),
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, roles: A) -> Result<Delegate, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(roles)).map(Delegate::Roles)
    }
}
