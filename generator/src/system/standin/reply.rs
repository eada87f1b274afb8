//! A model's answer, and its form in each protocol.

mod chat;
mod generate_content;
mod messages;
mod responses;

use std::process;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::Value;

use super::request::Protocol;

/// A model's answer. One with no calls ends the agent's turn.
#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<Call>,
    pub usage: TokenUsage,
    /// The request is refused as a bad one, which no host tries again.
    pub is_error: bool,
}

/// A call of one of the host's tools.
#[derive(Clone, Debug)]
pub struct Call {
    pub id: String,
    /// The tool's name, with `NAMESPACE.` before it if it has one.
    pub tool: String,
    /// An object, or the text for a free-form tool.
    pub input: Value,
}

/// The tokens that an answer reports. `input` leaves out the two kinds of cached input, and `output`
/// includes `reasoning`. Each protocol gets them summed in its own way.
#[derive(Clone, Copy, Debug, Default)]
pub struct TokenUsage {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
    pub reasoning: u64,
}

impl Call {
    pub fn new(tool: &str, input: Value) -> Call {
        Call { id: unique_id("call"), tool: tool.to_owned(), input }
    }
}

impl TokenUsage {
    fn all_input(self) -> u64 {
        self.input + self.cache_read + self.cache_write
    }
}

impl Reply {
    /// The answer as one document.
    pub(super) fn whole(&self, protocol: Protocol, model: &str) -> Value {
        match protocol {
            Protocol::Responses => responses::whole(self, model),
            Protocol::Chat => chat::whole(self, model),
            Protocol::Messages => messages::whole(self, model),
            Protocol::GenerateContent => generate_content::whole(self),
        }
    }

    /// The same as the events of a stream.
    pub(super) fn events(&self, protocol: Protocol, model: &str) -> Vec<Value> {
        match protocol {
            Protocol::Responses => responses::events(self, model),
            Protocol::Chat => chat::events(self, model),
            Protocol::Messages => messages::events(self, model),
            Protocol::GenerateContent => vec![generate_content::whole(self)],
        }
    }

    /// An answer needs some content, so one without calls has a text even if that is empty.
    fn has_text_part(&self) -> bool {
        !self.text.is_empty() || self.calls.is_empty()
    }
}

/// An id that no other answer has, since the records in a host's logs are joined by their ids.
fn unique_id(prefix: &str) -> String {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let number = COUNT.fetch_add(1, Ordering::Relaxed);
    format!("{prefix}_{}_{number}", process::id())
}
