//! From a key path back to its value's bytes.
//!
//! The crate gives positions only on errors, so this walks to the path and fails there on purpose.
//! A path that is not in the text, as with a merged or missing key, lands on its nearest parent.

use std::fmt;
use std::ops::Range;

use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};

pub fn locate(text: &str, path: &[String]) -> Range<usize> {
    let stop = Walk { path }.deserialize(serde_yaml::Deserializer::from_str(text));
    token(text, stop.err().and_then(|error| error.location()).map_or(0, |location| location.index()))
}

/// The token that starts at `start`, cut at the end of its line. It only sizes an underline.
pub(super) fn token(text: &str, start: usize) -> Range<usize> {
    let start = text.floor_char_boundary(start);
    let line = text[start..].lines().next().unwrap_or_default();
    let length = match line.chars().next() {
        Some(quote @ ('"' | '\'')) => line[1..].find(quote).map(|at| at + 2),
        Some('{' | '[') => None,
        _ => [": ", ",", "]", "}", " #"].iter().filter_map(|end| line.find(end)).min(),
    };
    start..start + line[..length.unwrap_or(line.len())].trim_end().trim_end_matches(':').len()
}

#[derive(Clone, Copy)]
struct Walk<'a> {
    path: &'a [String],
}

fn here<E: de::Error>() -> E {
    E::custom("here")
}

impl<'de> DeserializeSeed<'de> for Walk<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

// Scalars fail through the trait's default methods, which is all that is needed of them.
impl<'de> Visitor<'de> for Walk<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("nothing")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let (index, path) = self.path.split_first().ok_or_else(here)?;
        for _ in 0..index.parse().map_err(|_| here())? {
            items.next_element::<IgnoredAny>()?;
        }
        items.next_element_seed(Walk { path })?;
        Err(here())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        // A lone map may stand for a list of one, and then has no index in the text.
        let path = if self.path.first().is_some_and(|key| key == "0") { &self.path[1..] } else { self.path };
        let (key, path) = path.split_first().ok_or_else(here)?;
        while let Some(own) = entries.next_key::<String>()? {
            if own.eq_ignore_ascii_case(key) {
                return entries.next_value_seed(Walk { path });
            }
            entries.next_value::<IgnoredAny>()?;
        }
        Err(here())
    }
}
