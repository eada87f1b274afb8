//! Turns a tree into Rust types, reading it the way people type it.
//!
//! Keys and fixed words match in any letter case, a lone value serves as a list of one, and an
//! empty key counts as absent. Every unknown key is reported in one run, with a suggestion.

mod mismatch;

use std::cell::RefCell;
use std::iter::Enumerate;
use std::vec;

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::{Number, Value};

use self::mismatch::Mismatch;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::source::Place;
use crate::base::text;

/// Reads `tree` as a `T`. `place` says where a key path was written.
pub fn shape<T: DeserializeOwned>(tree: Value, place: &dyn Fn(&[&str]) -> Place) -> Result<T, Diagnostics> {
    let shaping = Shaping { place, unknown_keys: RefCell::default() };
    let result = T::deserialize(ValueDeserializer { value: tree, path: None, shaping: &shaping });
    let mut problems = shaping.unknown_keys.into_inner();
    match result {
        Ok(value) if problems.0.is_empty() => return Ok(value),
        Ok(_) => {}
        Err(mismatch) => problems.push(*mismatch.0),
    }
    Err(problems.or_at(&place(&[])))
}

type Shaped<T> = Result<T, Mismatch>;

/// What all the values of one tree share while it is read.
struct Shaping<'a> {
    place: &'a dyn Fn(&[&str]) -> Place,
    /// An unknown key does not stop the reading, so that all of them are found.
    unknown_keys: RefCell<Diagnostics>,
}

/// The last key of a path. A path is a chain of these on the stack, so that only an error pays for
/// putting it together.
struct PathLink<'a> {
    key: &'a str,
    parent: Option<&'a PathLink<'a>>,
}

impl Shaping<'_> {
    fn place_of(&self, path: &PathLink<'_>) -> Place {
        let mut keys = vec![path.key];
        let mut link = path;
        while let Some(parent) = link.parent {
            keys.push(parent.key);
            link = parent;
        }
        keys.reverse();
        (self.place)(&keys)
    }

    /// Reads the value at `path`. A mismatch gets that place, unless it has one further down.
    fn read<'de, T: DeserializeSeed<'de>>(
        &self,
        path: &PathLink<'_>,
        value: Value,
        seed: T,
    ) -> Shaped<T::Value> {
        let mut result = seed.deserialize(ValueDeserializer { value, path: Some(path), shaping: self });
        if let Err(Mismatch(problem)) = &mut result
            && problem.place.is_none()
        {
            problem.place = Some(self.place_of(path));
        }
        result
    }

    fn report_unknown_key(&self, path: &PathLink<'_>, mut problem: Diagnostic) {
        problem.code = Code::UnknownKey;
        self.unknown_keys.borrow_mut().push(problem.at(self.place_of(path).key()));
    }
}

/// Hands one value of the tree to serde.
struct ValueDeserializer<'a> {
    value: Value,
    /// `None` for the root.
    path: Option<&'a PathLink<'a>>,
    shaping: &'a Shaping<'a>,
}

impl<'de> de::Deserializer<'de> for ValueDeserializer<'_> {
    type Error = Mismatch;

    /// Any value is read as a struct is, but with no fields to check the keys of a map against.
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Shaped<V::Value> {
        self.deserialize_struct("", &[], visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Shaped<V::Value> {
        let ValueDeserializer { value, path, shaping } = self;
        match value {
            Value::Null => visitor.visit_unit(),
            Value::Bool(value) => visitor.visit_bool(value),
            Value::Number(number) => visit_number(&number, visitor),
            Value::String(text) => visitor.visit_string(text),
            // Serde would fill a struct's fields from a list, in their order.
            Value::Array(_) if !fields.is_empty() => {
                Err(de::Error::invalid_type(de::Unexpected::Seq, &visitor))
            }
            Value::Array(items) => {
                visitor.visit_seq(ListItems { items: items.into_iter().enumerate(), path, shaping })
            }
            Value::Object(map) => visitor.visit_map(MapEntries {
                entries: map.into_iter(),
                current: None,
                fields,
                path,
                shaping,
            }),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Shaped<V::Value> {
        if self.value.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Shaped<V::Value> {
        let word = self.value.as_str().unwrap_or_default().to_lowercase();
        match word.as_str() {
            "true" | "yes" | "on" => visitor.visit_bool(true),
            "false" | "no" | "off" => visitor.visit_bool(false),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(mut self, visitor: V) -> Shaped<V::Value> {
        if !self.value.is_array() {
            self.value = Value::Array(vec![self.value]);
        }
        self.deserialize_any(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Shaped<V::Value> {
        let word = match self.value {
            Value::String(word) => word,
            other => other.to_string(),
        };
        let variant = text::pick("value", &word, variants)?;
        visitor.visit_enum(StrDeserializer::new(variant))
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        visitor: V,
    ) -> Shaped<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        tuple tuple_struct map identifier ignored_any
    }
}

fn visit_number<'de, V: Visitor<'de>>(number: &Number, visitor: V) -> Shaped<V::Value> {
    if let Some(unsigned) = number.as_u64() {
        visitor.visit_u64(unsigned)
    } else if let Some(signed) = number.as_i64() {
        visitor.visit_i64(signed)
    } else {
        visitor.visit_f64(number.as_f64().unwrap_or_default())
    }
}

/// Hands the items of a list to serde.
struct ListItems<'a> {
    items: Enumerate<vec::IntoIter<Value>>,
    path: Option<&'a PathLink<'a>>,
    shaping: &'a Shaping<'a>,
}

impl<'de> SeqAccess<'de> for ListItems<'_> {
    type Error = Mismatch;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Shaped<Option<T::Value>> {
        let Some((index, value)) = self.items.next() else { return Ok(None) };
        let path = PathLink { key: &index.to_string(), parent: self.path };
        Ok(Some(self.shaping.read(&path, value, seed)?))
    }
}

/// Hands the entries of a map to serde.
struct MapEntries<'a> {
    entries: serde_json::map::IntoIter,
    /// The entry whose key serde has taken, and whose value it asks for next.
    current: Option<(String, Value)>,
    /// The keys that the map may have. It is empty for a map whose keys the user chooses.
    fields: &'static [&'static str],
    path: Option<&'a PathLink<'a>>,
    shaping: &'a Shaping<'a>,
}

impl MapEntries<'_> {
    /// The key as serde is to see it, or `None` for an entry that is passed over.
    fn name_for_serde<'k>(&self, key: &'k str, value: &Value) -> Option<&'k str> {
        if self.fields.is_empty() {
            return Some(key);
        }
        match text::pick("key", key, self.fields) {
            Ok(_) if value.is_null() => None,
            Ok(field) => Some(field),
            Err(mut problem) => {
                // YAML reads `{ a: One, two three. }` as two entries, of which the second has no value.
                if value.is_null() && key.contains([' ', '.']) && text::nearest(key, self.fields).is_none() {
                    problem = problem
                        .help("inside `{ }` a comma ends a text, so put a text that has one in quotes");
                }
                self.shaping.report_unknown_key(&PathLink { key, parent: self.path }, problem);
                None
            }
        }
    }
}

impl<'de> MapAccess<'de> for MapEntries<'_> {
    type Error = Mismatch;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Shaped<Option<K::Value>> {
        while let Some((key, value)) = self.entries.next() {
            let Some(name) = self.name_for_serde(&key, &value) else { continue };
            let field = seed.deserialize(StrDeserializer::<Mismatch>::new(name))?;
            self.current = Some((key, value));
            return Ok(Some(field));
        }
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Shaped<V::Value> {
        let (key, value) = self.current.take().unwrap_or_default();
        self.shaping.read(&PathLink { key: &key, parent: self.path }, value, seed)
    }
}
