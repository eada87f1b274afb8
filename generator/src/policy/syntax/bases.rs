//! How a policy writes an entry of `extends`.

use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Deserializer, MapAccess, Visitor};

/// A preset's name, a file, or a file in a git repository.
#[derive(JsonSchema)]
#[schemars(untagged)]
pub enum Base {
    Git(GitBase),
    Named(String),
}

/// A layer that `rolecast update` fetches into `rolecast.vendor/`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GitBase {
    /// The repository's URL or path, with no credentials in it.
    pub git: String,
    /// A branch, a tag or a commit. Default: the repository's default branch.
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    /// The layer's file, from the repository's root. Default `rolecast.yaml`.
    pub path: Option<String>,
}

// Written out because a derived untagged enum loses the place and cause of a mistake.
impl<'de> Deserialize<'de> for Base {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Base, D::Error> {
        // As a struct, a map has its keys checked and matched in any letter case.
        deserializer.deserialize_struct("Base", &["git", "ref", "path"], BaseVisitor)
    }
}

struct BaseVisitor;

impl<'de> Visitor<'de> for BaseVisitor {
    type Value = Base;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a preset, a file, or `{ git: URL }`")
    }

    fn visit_str<E>(self, name: &str) -> Result<Base, E> {
        Ok(Base::Named(name.to_owned()))
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<Base, A::Error> {
        GitBase::deserialize(MapAccessDeserializer::new(entries)).map(Base::Git)
    }
}
