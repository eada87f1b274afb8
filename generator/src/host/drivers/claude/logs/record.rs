//! The members of Claude Code's records that an audit needs. The parser passes over all others.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::value::SeqAccessDeserializer;
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::host::logs::line::Text;
use crate::host::logs::{SkipReason, Tokens};

const UNCOUNTED_ITERATIONS: [&str; 2] = ["advisor_message", "compaction"];

/// A larger count can only be damage, and could make a sum overflow.
const MAX_TOTAL: u64 = 1 << 40;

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
    pub usage: Option<TranscriptUsage<'a>>,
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
pub struct TranscriptUsage<'a> {
    pub input_tokens: u32,
    pub cache_creation_input_tokens: Option<u32>,
    pub cache_read_input_tokens: Option<u32>,
    pub output_tokens: u32,
    /// The requests that the service has made for this one reply. Few replies need them parsed.
    #[serde(borrow)]
    iterations: Option<&'a RawValue>,
    /// In an iteration, what it was for.
    #[serde(rename = "type")]
    kind: Option<Text<'a>>,
    /// In an iteration, its model, if that is not the reply's.
    pub model: Option<Text<'a>>,
}

/// A `cost-state` record, which has a session's totals so far.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CostState {
    /// When the count began. A fork has its original's.
    pub start_time: Option<u64>,
    #[serde(default)]
    pub model_usage: BTreeMap<String, ModelTotal>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ModelTotal {
    input_tokens: u64,
    cache_creation_input_tokens: u64,
    cache_read_input_tokens: u64,
    output_tokens: u64,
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

impl ModelTotal {
    pub fn tokens(&self) -> Result<Tokens, SkipReason> {
        let cache_write = self.cache_creation_input_tokens;
        let (cached, output) = (self.cache_read_input_tokens, self.output_tokens);
        if self.input_tokens.max(cache_write).max(cached).max(output) > MAX_TOTAL {
            return Err(SkipReason::Unreadable);
        }
        Ok(Tokens { input: self.input_tokens + cache_write, cache_write, cached, output })
    }
}

impl<'a> TranscriptUsage<'a> {
    /// The iterations whose tokens the reply's own counts leave out.
    pub fn uncounted_iterations(&self) -> Vec<TranscriptUsage<'a>> {
        let Some(written) = self.iterations.map(RawValue::get) else { return Vec::new() };
        if !UNCOUNTED_ITERATIONS.iter().any(|kind| written.contains(kind)) {
            return Vec::new();
        }
        let mut iterations: Vec<TranscriptUsage<'a>> = serde_json::from_str(written).unwrap_or_default();
        iterations.retain(|iteration| {
            UNCOUNTED_ITERATIONS.contains(&iteration.kind.as_deref().unwrap_or_default())
        });
        iterations
    }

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
