//! The members of Codex's records that an audit needs. The parser passes over all others.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::host::logs::line::Text;
use crate::host::logs::{SkipReason, Tokens};

/// One line.
#[derive(Deserialize)]
pub struct RolloutRecord<'a> {
    #[serde(borrow)]
    pub timestamp: Option<Text<'a>>,
    pub ordinal: Option<u64>,
    #[serde(rename = "type")]
    pub kind: Text<'a>,
    #[serde(default)]
    pub payload: Payload<'a>,
}

/// The members of every type of payload and item together. An enum would have Serde buffer each
/// payload until it has found the type.
#[derive(Default, Deserialize)]
pub struct Payload<'a> {
    #[serde(rename = "type", borrow)]
    pub kind: Option<Text<'a>>,
    pub id: Option<Text<'a>>,
    pub session_id: Option<Text<'a>>,
    pub forked_from_id: Option<Text<'a>>,
    pub parent_thread_id: Option<Text<'a>>,
    pub agent_role: Option<Text<'a>>,
    pub source: Option<Value>,
    pub subagent_history_start_ordinal: Option<u64>,
    pub cwd: Option<Text<'a>>,
    pub model: Option<Text<'a>>,
    pub effort: Option<Text<'a>>,
    pub turn_id: Option<Text<'a>>,
    pub turn_attribution: Option<Attribution>,
    pub last_agent_message: Option<&'a RawValue>,
    pub response_id: Option<Text<'a>>,
    pub usage: Option<RolloutUsage>,
    pub info: Option<TokenCounts>,
    pub call_id: Option<Text<'a>>,
    pub item: Option<Box<Payload<'a>>>,
    pub status: Option<Text<'a>>,
    pub server: Option<Text<'a>>,
    pub tool: Option<Text<'a>>,
    pub success: Option<bool>,
    pub changes: Option<BTreeMap<String, IgnoredAny>>,
    pub parsed_cmd: Option<Vec<ParsedCommand<'a>>>,
}

#[derive(Deserialize)]
pub struct Attribution {
    pub initiating_agent_path: Option<IgnoredAny>,
}

/// One command of a script, as Codex has understood it.
#[derive(Deserialize)]
pub struct ParsedCommand<'a> {
    #[serde(rename = "type", borrow)]
    pub kind: Text<'a>,
    pub cmd: Option<Text<'a>>,
    pub path: Option<Text<'a>>,
}

#[derive(Deserialize)]
pub struct TokenCounts {
    pub total_token_usage: RolloutUsage,
    pub last_token_usage: RolloutUsage,
}

/// Here `input_tokens` includes the cached ones.
#[derive(Clone, Copy, Deserialize)]
pub struct RolloutUsage {
    pub input_tokens: u64,
    #[serde(default)]
    pub cached_input_tokens: u64,
    #[serde(default)]
    pub cache_write_input_tokens: u64,
    pub output_tokens: u64,
}

impl RolloutRecord<'_> {
    /// One of the record's ids, or else its time, by which a repeated line can also be told.
    pub fn id_or_time<'a>(&'a self, id: &'a Option<Text<'_>>) -> &'a str {
        id.as_deref().or(self.timestamp.as_deref()).unwrap_or_default()
    }
}

impl Payload<'_> {
    /// In a header, what says that the thread is a subagent's.
    pub fn subagent_source(&self) -> Option<&Value> {
        self.source.as_ref()?.get("subagent")
    }

    /// In a header, what says that another agent started the thread.
    pub fn spawn_source(&self) -> Option<&Value> {
        self.subagent_source()?.get("thread_spawn")
    }

    /// In a header, the id of the thread that started this one.
    pub fn parent(&self) -> Option<&str> {
        match &self.parent_thread_id {
            Some(id) => Some(id),
            None => self.spawn_source()?.get("parent_thread_id")?.as_str(),
        }
    }

    /// In a header, the role that the thread was started with.
    pub fn role(&self) -> Option<&str> {
        match &self.agent_role {
            Some(role) => Some(role),
            None => self.spawn_source()?.get("agent_role")?.as_str(),
        }
    }

    /// In the start of a turn, whether another agent began it and not a person.
    pub fn is_begun_by_agent(&self) -> bool {
        self.turn_attribution.as_ref().is_some_and(|attribution| attribution.initiating_agent_path.is_some())
    }

    /// In a patch or a command, whether it was neither refused nor failed.
    pub fn went_through(&self) -> bool {
        self.success != Some(false) && self.status.as_deref().is_none_or(|status| status == "completed")
    }
}

impl RolloutUsage {
    /// The tokens of one response.
    pub fn tokens(self) -> Result<Tokens, SkipReason> {
        // A count so large can only be damage, and could make a sum overflow.
        if self.input_tokens.max(self.output_tokens) > u64::from(u32::MAX) {
            return Err(SkipReason::Unreadable);
        }
        let cached = self.cached_input_tokens.min(self.input_tokens);
        let input = self.input_tokens - cached;
        let cache_write = self.cache_write_input_tokens.min(input);
        Ok(Tokens { input, cache_write, cached, output: self.output_tokens })
    }
}
