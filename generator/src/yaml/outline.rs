//! Where every key of a document is, from one parse.
//!
//! The crate lends a key that has no escapes straight from the text, so its address gives its offset.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};

#[derive(Debug, Default)]
pub struct Outline {
    /// `None` for a list item, and for a key with escapes.
    key: Option<Range<usize>>,
    /// By key or index. Keys merged in with `<<` come last, since the map's own win.
    children: Vec<(String, Outline)>,
}

impl Outline {
    pub fn of(text: &str) -> Outline {
        Reader(text).deserialize(serde_yaml::Deserializer::from_str(text)).unwrap_or_default()
    }

    /// The key at a path. `None` if it is not written.
    pub fn key(&self, path: &[String]) -> Option<Range<usize>> {
        let child = |node: &'_ Outline, key: &String| {
            crate::text::position(key, node.children.iter().map(|(name, _)| name))
        };
        path.iter().try_fold(self, |node, key| Some(&node.children[child(node, key)?].1))?.key.clone()
    }
}

#[derive(Clone, Copy)]
struct Reader<'de>(&'de str);

impl<'de> DeserializeSeed<'de> for Reader<'de> {
    type Value = Outline;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Outline, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! leaves {
    ($($visit:ident($($kind:ty)?)),*) => {
        $(fn $visit<E>(self $(, _: $kind)?) -> Result<Outline, E> { Ok(Outline::default()) })*
    };
}

impl<'de> Visitor<'de> for Reader<'de> {
    type Value = Outline;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("anything")
    }

    leaves!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Outline, A::Error> {
        let items = std::iter::from_fn(|| items.next_element_seed(self).transpose()).enumerate();
        let children = items.map(|(index, item)| Ok((index.to_string(), item?))).collect::<Result<_, _>>()?;
        Ok(Outline { key: None, children })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Outline, A::Error> {
        #[derive(serde::Deserialize)]
        #[serde(transparent)]
        struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

        let (mut children, mut merged) = (Vec::new(), Vec::new());
        while let Some(Key(name)) = entries.next_key()? {
            let value = entries.next_value_seed(self)?;
            let start = (name.as_ptr() as usize)
                .checked_sub(self.0.as_ptr() as usize)
                .filter(|_| matches!(name, Cow::Borrowed(_)));
            match &*name {
                "<<" => merged = value.children,
                _ => children.push((
                    name.to_string(),
                    Outline { key: start.map(|start| start..start + name.len()), ..value },
                )),
            }
        }
        // `<<` takes a map, or a list of them.
        for (name, node) in merged {
            if node.key.is_some() { children.push((name, node)) } else { children.extend(node.children) }
        }
        Ok(Outline { key: None, children })
    }
}
