//! Where the routing can send work.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The name of the main agent.
pub const MAIN: &str = "main";
const SKIP: &str = "skip";
const HUMAN: &str = "human";
const DONE: &str = "done";

/// The words that stand in place of a role, and so cannot name one.
pub const RESERVED: [&str; 4] = [MAIN, SKIP, HUMAN, DONE];

/// A role, or what stands in place of one. It is shown, serialized and sorted as its name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Destination {
    /// A role, by its id.
    Role(String),
    /// The main agent does the work itself.
    Main,
    /// The stage is left out.
    Skip,
    /// The work stops for a person.
    Human,
    /// Nothing is left to do.
    Done,
}

impl Destination {
    /// The destination with exactly this name. Any word that is not reserved is taken for a role.
    pub(super) fn named(name: &str) -> Destination {
        match name {
            MAIN => Destination::Main,
            SKIP => Destination::Skip,
            HUMAN => Destination::Human,
            DONE => Destination::Done,
            role => Destination::Role(role.to_owned()),
        }
    }

    pub fn as_str(&self) -> &str {
        match self {
            Destination::Role(id) => id,
            Destination::Main => MAIN,
            Destination::Skip => SKIP,
            Destination::Human => HUMAN,
            Destination::Done => DONE,
        }
    }

    /// The role's id, if this is a role.
    pub fn role(&self) -> Option<&str> {
        match self {
            Destination::Role(id) => Some(id),
            _ => None,
        }
    }

    /// Whether this is a role or the main agent, whose work has an outcome.
    pub(super) fn is_agent(&self) -> bool {
        matches!(self, Destination::Role(_) | Destination::Main)
    }
}

impl AsRef<str> for Destination {
    fn as_ref(&self) -> &str {
        self.as_str()
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl Ord for Destination {
    fn cmp(&self, other: &Destination) -> Ordering {
        self.as_str().cmp(other.as_str())
    }
}

impl PartialOrd for Destination {
    fn partial_cmp(&self, other: &Destination) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Serialize for Destination {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl<'de> Deserialize<'de> for Destination {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Destination, D::Error> {
        Ok(Destination::named(&String::deserialize(deserializer)?))
    }
}

impl JsonSchema for Destination {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Destination".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string" })
    }
}
