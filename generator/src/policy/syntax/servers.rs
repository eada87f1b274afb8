//! How a policy writes an MCP server. The doc comments here are the JSON Schema's descriptions and the
//! reference's text.

use std::fmt;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::de::{self, Deserializer, MapAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A server has a `command`, a `url`, or `external: true`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Server {
    /// The program of a local server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// Its arguments.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<ServerValue>,
    /// The variables that it gets.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub env: IndexMap<String, ServerValue>,
    /// The address of a remote server, which speaks streamable HTTP.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The variable that holds its bearer token, as `{ env: NAME }`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bearer: Option<ServerValue>,
    /// The other headers of its requests.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub headers: IndexMap<String, ServerValue>,
    /// People set this server up themselves. Roles can name it, and nothing is rendered for it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub external: bool,
    /// Settings for single hosts.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub hosts: IndexMap<String, ServerOnHost>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ServerOnHost {
    /// `false` leaves the server out. Default `true`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enabled: Option<bool>,
    /// Native keys for its entry, such as a timeout. One replaces the pack's key of that name, and
    /// `null` leaves it out.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub extra: Map<String, Value>,
}

/// Literal text, or `{ env: NAME }` for the value of a variable where the host runs.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
pub enum ServerValue {
    Literal(String),
    Variable {
        /// The variable's name.
        env: String,
    },
}

// Written out because a derived untagged enum loses the place and cause of a mistake.
impl<'de> Deserialize<'de> for ServerValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<ServerValue, D::Error> {
        deserializer.deserialize_any(ServerValueVisitor)
    }
}

struct ServerValueVisitor;

impl<'de> Visitor<'de> for ServerValueVisitor {
    type Value = ServerValue;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text or `{ env: NAME }`")
    }

    fn visit_str<E>(self, text: &str) -> Result<ServerValue, E> {
        Ok(ServerValue::Literal(text.to_owned()))
    }

    fn visit_bool<E>(self, value: bool) -> Result<ServerValue, E> {
        Ok(ServerValue::Literal(value.to_string()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<ServerValue, E> {
        Ok(ServerValue::Literal(value.to_string()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<ServerValue, A::Error> {
        let key = entries.next_key::<String>()?.unwrap_or_default();
        if key.eq_ignore_ascii_case("env") {
            let env = entries.next_value()?;
            if entries.next_key::<String>()?.is_none() {
                return Ok(ServerValue::Variable { env });
            }
        }
        Err(de::Error::invalid_type(de::Unexpected::Map, &self))
    }
}
