//! From a tree to Rust types, reading it the way people type it.
//!
//! Keys and fixed words match in any letter case, a lone value serves as a list of one, and an
//! empty key counts as absent. Every unknown key is reported in one run, with a suggestion.

use std::cell::RefCell;
use std::fmt;

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::source::Place;
use crate::base::text;

/// Reads `tree` as a `T`. `place` says where a key path was written.
pub fn shape<T: DeserializeOwned>(tree: Value, place: &dyn Fn(&[&str]) -> Place) -> Result<T, Diagnostics> {
    let reader = Reader { place, problems: RefCell::default() };
    let node = Node { value: tree, at: None, reader: &reader };
    let result = T::deserialize(node).map_err(|mismatch| mismatch.0);
    let mut problems = reader.problems.into_inner();
    match problems.keep(result.map_err(|problem| *problem)) {
        Some(value) if problems.0.is_empty() => Ok(value),
        _ => Err(problems.or_at(&place(&[]))),
    }
}

struct Reader<'a> {
    place: &'a dyn Fn(&[&str]) -> Place,
    problems: RefCell<Diagnostics>,
}

/// A key path as a chain on the stack, so that only errors pay for it.
struct Step<'a> {
    key: &'a str,
    parent: Option<&'a Step<'a>>,
}

impl Reader<'_> {
    fn place(&self, at: Option<&Step<'_>>) -> Place {
        let mut path: Vec<_> = std::iter::successors(at, |step| step.parent).map(|step| step.key).collect();
        path.reverse();
        (self.place)(&path)
    }

    fn descend<'de, T: DeserializeSeed<'de>>(&self, step: Step<'_>, value: Value, seed: T) -> Read<T::Value> {
        seed.deserialize(Node { value, at: Some(&step), reader: self }).map_err(|mut mismatch| {
            mismatch.0.place.get_or_insert_with(|| self.place(Some(&step)));
            mismatch
        })
    }
}

#[derive(Debug)]
struct Mismatch(Box<Diagnostic>);

type Read<T> = Result<T, Mismatch>;

impl From<Diagnostic> for Mismatch {
    fn from(diagnostic: Diagnostic) -> Mismatch {
        Mismatch(Box::new(diagnostic))
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Mismatch {}

impl de::Error for Mismatch {
    fn custom<T: fmt::Display>(message: T) -> Mismatch {
        Diagnostic::error(Code::BadValue, message.to_string()).into()
    }

    fn invalid_type(found: de::Unexpected<'_>, expected: &dyn de::Expected) -> Mismatch {
        let expected = match expected.to_string() {
            name if name == "a string" => "text".to_owned(),
            name if name == "a boolean" => "`true` or `false`".to_owned(),
            name if name.starts_with("struct ") => "a map of keys".to_owned(),
            name if name == "u32" || name == "usize" => "a whole number".to_owned(),
            name if name == "f64" => "a number".to_owned(),
            name => name,
        };
        let quote = expected.starts_with("text").then_some("put it in quotes");
        let (found, help) = match found {
            de::Unexpected::Unit => {
                ("nothing", Some("fill it in; `null` only removes what `extends` brought"))
            }
            de::Unexpected::Bool(_) => ("`true` or `false`", quote),
            de::Unexpected::Unsigned(_) | de::Unexpected::Signed(_) | de::Unexpected::Float(_) => {
                ("a number", quote)
            }
            de::Unexpected::Seq => ("a list", None),
            de::Unexpected::Map => ("a map", quote),
            _ => ("text", None),
        };
        let diagnostic = Diagnostic::error(Code::BadValue, format!("expected {expected}, found {found}"));
        Diagnostic { help: help.map(str::to_owned), ..diagnostic }.into()
    }

    fn invalid_value(found: de::Unexpected<'_>, expected: &dyn de::Expected) -> Mismatch {
        match found {
            de::Unexpected::Unsigned(_) | de::Unexpected::Signed(_) => {
                Mismatch::custom("the number is out of range")
            }
            _ => Mismatch::custom(format_args!("expected {expected}, found {found}")),
        }
    }

    fn missing_field(field: &'static str) -> Mismatch {
        Diagnostic::error(Code::MissingKey, format!("`{field}` is missing")).into()
    }

    fn duplicate_field(field: &'static str) -> Mismatch {
        Diagnostic::error(Code::Duplicate, format!("`{field}` is given twice, in different letter case"))
            .into()
    }
}

struct Node<'a> {
    value: Value,
    at: Option<&'a Step<'a>>,
    reader: &'a Reader<'a>,
}

impl<'de> de::Deserializer<'de> for Node<'_> {
    type Error = Mismatch;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        self.deserialize_struct("", &[], visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Read<V::Value> {
        let Node { value, at, reader } = self;
        match value {
            Value::Null => visitor.visit_unit(),
            Value::Bool(value) => visitor.visit_bool(value),
            Value::Number(number) => match (number.as_u64(), number.as_i64()) {
                (Some(value), _) => visitor.visit_u64(value),
                (_, Some(value)) => visitor.visit_i64(value),
                _ => visitor.visit_f64(number.as_f64().unwrap_or_default()),
            },
            Value::String(text) => visitor.visit_string(text),
            Value::Array(_) if !fields.is_empty() => {
                Err(de::Error::invalid_type(de::Unexpected::Seq, &visitor))
            }
            Value::Array(items) => {
                visitor.visit_seq(Items { items: items.into_iter().enumerate(), at, reader })
            }
            Value::Object(map) => {
                visitor.visit_map(Entries { map: map.into_iter(), next: None, fields, at, reader })
            }
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        if self.value.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        match self.value.as_str().map(str::to_lowercase).as_deref() {
            Some("true" | "yes" | "on") => visitor.visit_bool(true),
            Some("false" | "no" | "off") => visitor.visit_bool(false),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        let value = if self.value.is_array() { self.value } else { Value::Array(vec![self.value]) };
        Node { value, ..self }.deserialize_any(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Read<V::Value> {
        let word = self.value.as_str().map_or_else(|| self.value.to_string(), str::to_owned);
        let variant = text::pick("value", &word, variants)?;
        visitor.visit_enum(StrDeserializer::new(variant))
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Read<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        tuple tuple_struct map identifier ignored_any
    }
}

struct Items<'a> {
    items: std::iter::Enumerate<std::vec::IntoIter<Value>>,
    at: Option<&'a Step<'a>>,
    reader: &'a Reader<'a>,
}

impl<'de> SeqAccess<'de> for Items<'_> {
    type Error = Mismatch;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Read<Option<T::Value>> {
        let Some((index, value)) = self.items.next() else { return Ok(None) };
        self.reader.descend(Step { key: &index.to_string(), parent: self.at }, value, seed).map(Some)
    }
}

struct Entries<'a> {
    map: serde_json::map::IntoIter,
    next: Option<(String, Value)>,
    /// Empty for a map whose keys are the user's own.
    fields: &'static [&'static str],
    at: Option<&'a Step<'a>>,
    reader: &'a Reader<'a>,
}

impl<'de> MapAccess<'de> for Entries<'_> {
    type Error = Mismatch;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Read<Option<K::Value>> {
        for (key, value) in self.map.by_ref() {
            let name = match self.fields {
                [] => key.as_str(),
                fields => match text::pick("key", &key, fields) {
                    Ok(_) if value.is_null() => continue,
                    Ok(field) => field,
                    Err(unknown) => {
                        let place = self.reader.place(Some(&Step { key: &key, parent: self.at }));
                        let unknown = Diagnostic { code: Code::UnknownKey, ..unknown };
                        self.reader.problems.borrow_mut().push(unknown.at(place.key()));
                        continue;
                    }
                },
            };
            let read = seed.deserialize(StrDeserializer::new(name));
            self.next = Some((key, value));
            return read.map(Some);
        }
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Read<V::Value> {
        let (key, value) = self.next.take().unwrap_or_default();
        self.reader.descend(Step { key: &key, parent: self.at }, value, seed)
    }
}
