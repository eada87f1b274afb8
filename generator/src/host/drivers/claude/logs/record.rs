//! The members of Claude Code's records that an audit needs. The parser passes over all others.

use std::fmt;

use serde::de::value::SeqAccessDeserializer;
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::host::logs::Tokens;
use crate::host::logs::line::Text;

/// One line.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TranscriptRecord<'a> {
    #[serde(rename = "type", borrow)]
    pub kind: Text<'a>,
    pub uuid: Option<Text<'a>>,
    pub timestamp: Option<Text<'a>>,
    pub cwd: Option<Text<'a>>,
    pub session_id: Option<Text<'a>>,
    pub agent_id: Option<Text<'a>>,
    pub attribution_agent: Option<Text<'a>>,
    pub request_id: Option<Text<'a>>,
    pub request_ref: Option<Text<'a>>,
    pub requested_model: Option<Text<'a>>,
    pub effort: Option<&'a RawValue>,
    pub origin: Option<PromptOrigin<'a>>,
    pub message: Option<Message<'a>>,
    #[serde(default)]
    pub is_sidechain: bool,
    #[serde(default)]
    pub is_meta: bool,
    #[serde(default)]
    pub is_compact_summary: bool,
}

#[derive(Deserialize)]
pub struct PromptOrigin<'a> {
    #[serde(borrow)]
    pub kind: Text<'a>,
}

#[derive(Deserialize)]
pub struct Message<'a> {
    #[serde(borrow)]
    pub id: Option<Text<'a>>,
    pub model: Option<Text<'a>>,
    pub usage: Option<TranscriptUsage>,
    #[serde(default, deserialize_with = "content_blocks")]
    pub content: Vec<ContentBlock<'a>>,
}

#[derive(Deserialize)]
pub struct ContentBlock<'a> {
    #[serde(rename = "type", borrow)]
    pub kind: Text<'a>,
    pub text: Option<&'a RawValue>,
    pub id: Option<Text<'a>>,
    pub name: Option<Text<'a>>,
    pub input: Option<&'a RawValue>,
    pub tool_use_id: Option<Text<'a>>,
    pub is_error: Option<bool>,
}

/// Here `input_tokens` leaves out what was read from or written to the cache.
#[derive(Deserialize)]
pub struct TranscriptUsage {
    pub input_tokens: u32,
    pub cache_creation_input_tokens: Option<u32>,
    pub cache_read_input_tokens: Option<u32>,
    pub output_tokens: u32,
}

/// The `.meta.json` file beside a child's log.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ChildMeta {
    /// For a member of an agent team, this is its nickname.
    agent_type: String,
    /// The agent that a member of a team was started as, if it was started as one.
    custom_agent_type: Option<String>,
    team_name: Option<String>,
    pub parent_agent_id: Option<String>,
}

impl ChildMeta {
    /// The agent that the child runs as.
    pub fn agent(&self) -> &str {
        match &self.custom_agent_type {
            Some(agent) => agent,
            None if self.team_name.is_some() => "general-purpose",
            None => &self.agent_type,
        }
    }
}

impl TranscriptUsage {
    pub fn tokens(&self) -> Tokens {
        let cache_write = u64::from(self.cache_creation_input_tokens.unwrap_or(0));
        Tokens {
            input: u64::from(self.input_tokens) + cache_write,
            cache_write,
            cached: u64::from(self.cache_read_input_tokens.unwrap_or(0)),
            output: u64::from(self.output_tokens),
        }
    }
}

/// Reads a list of blocks. A prompt may be a plain string instead, which counts as no blocks. An
/// untagged enum would do the same, but Serde would buffer the whole content for it.
fn content_blocks<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<ContentBlock<'de>>, D::Error> {
    deserializer.deserialize_any(ContentVisitor)
}

struct ContentVisitor;

impl<'de> Visitor<'de> for ContentVisitor {
    type Value = Vec<ContentBlock<'de>>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string or a list")
    }

    fn visit_str<E>(self, _: &str) -> Result<Self::Value, E> {
        Ok(Vec::new())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(list))
    }
}
