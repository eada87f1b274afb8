//! A model's answer, and its form in each protocol.

use std::process;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::request::Protocol;

/// A model's answer. One with no calls ends the agent's turn.
#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<Call>,
    pub usage: TokenUsage,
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

impl Reply {
    /// The events of the response. There is at least one.
    pub(super) fn events(&self, protocol: Protocol, model: &str) -> Vec<Value> {
        match protocol {
            Protocol::Responses => responses_events(self, model),
            Protocol::Messages => messages_events(self, model),
            Protocol::GenerateContent => vec![generate_content_event(self)],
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

fn responses_events(reply: &Reply, model: &str) -> Vec<Value> {
    let mut items = Vec::new();
    if reply.has_text_part() {
        items.push(json!({
            "type": "message",
            "id": unique_id("msg"),
            "role": "assistant",
            "content": [{ "type": "output_text", "text": reply.text, "annotations": [] }],
        }));
    }
    for call in &reply.calls {
        items.push(responses_call(call));
    }

    let mut response = json!({
        "id": unique_id("resp"),
        "object": "response",
        "created_at": 1,
        "model": model,
    });
    let mut events = vec![json!({ "type": "response.created", "response": response })];
    for (index, item) in items.iter().enumerate() {
        events.push(json!({ "type": "response.output_item.added", "output_index": index, "item": item }));
        events.push(json!({ "type": "response.output_item.done", "output_index": index, "item": item }));
    }
    response["status"] = json!("completed");
    response["output"] = json!(items);
    response["usage"] = responses_usage(reply.usage);
    events.push(json!({ "type": "response.completed", "response": response }));
    events
}

fn responses_call(call: &Call) -> Value {
    let mut item = if call.input.is_string() {
        json!({ "type": "custom_tool_call", "input": call.input })
    } else {
        json!({ "type": "function_call", "arguments": call.input.to_string() })
    };
    item["id"] = json!(unique_id("fc"));
    item["call_id"] = json!(call.id);
    item["status"] = json!("completed");
    match call.tool.split_once('.') {
        Some((namespace, name)) => {
            item["namespace"] = json!(namespace);
            item["name"] = json!(name);
        }
        None => item["name"] = json!(call.tool),
    }
    item
}

fn responses_usage(usage: TokenUsage) -> Value {
    let all_input = usage.input + usage.cache_read + usage.cache_write;
    json!({
        "input_tokens": all_input,
        "input_tokens_details": {
            "cached_tokens": usage.cache_read,
            "cache_write_tokens": usage.cache_write,
        },
        "output_tokens": usage.output,
        "output_tokens_details": { "reasoning_tokens": usage.reasoning },
        "total_tokens": all_input + usage.output,
    })
}

fn messages_events(reply: &Reply, model: &str) -> Vec<Value> {
    let message = json!({
        "id": unique_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [],
        "stop_reason": null,
        "usage": {
            "input_tokens": reply.usage.input,
            "cache_read_input_tokens": reply.usage.cache_read,
            "cache_creation_input_tokens": reply.usage.cache_write,
            "output_tokens": 0,
        },
    });

    // Each block starts empty, and one delta then brings all of its content.
    let mut blocks = Vec::new();
    if reply.has_text_part() {
        let start = json!({ "type": "text", "text": "" });
        let delta = json!({ "type": "text_delta", "text": reply.text });
        blocks.push((start, delta));
    }
    for call in &reply.calls {
        let start = json!({ "type": "tool_use", "id": call.id, "name": call.tool, "input": {} });
        let delta = json!({ "type": "input_json_delta", "partial_json": call.input.to_string() });
        blocks.push((start, delta));
    }

    let mut events = vec![json!({ "type": "message_start", "message": message })];
    for (index, (start, delta)) in blocks.iter().enumerate() {
        events.push(json!({ "type": "content_block_start", "index": index, "content_block": start }));
        events.push(json!({ "type": "content_block_delta", "index": index, "delta": delta }));
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    let stop_reason = if reply.calls.is_empty() { "end_turn" } else { "tool_use" };
    events.push(json!({
        "type": "message_delta",
        "delta": { "stop_reason": stop_reason },
        "usage": { "output_tokens": reply.usage.output },
    }));
    events.push(json!({ "type": "message_stop" }));
    events
}

fn generate_content_event(reply: &Reply) -> Value {
    let mut parts = Vec::new();
    if reply.has_text_part() {
        parts.push(json!({ "text": reply.text }));
    }
    for call in &reply.calls {
        parts.push(json!({ "functionCall": { "id": call.id, "name": call.tool, "args": call.input } }));
    }
    json!({
        "candidates": [{ "content": { "role": "model", "parts": parts }, "finishReason": "STOP" }],
        "usageMetadata": {
            "promptTokenCount": reply.usage.input,
            "candidatesTokenCount": reply.usage.output,
        },
    })
}
