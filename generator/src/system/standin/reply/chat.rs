//! An answer in OpenAI's Chat Completions.

use serde_json::{Value, json};

use super::{Reply, unique_id};

pub(super) fn whole(reply: &Reply, model: &str) -> Value {
    let choice = json!({ "index": 0, "message": message(reply), "finish_reason": finish_reason(reply) });
    let mut completion = envelope("chat.completion", model);
    completion["choices"] = json!([choice]);
    completion["usage"] = usage(reply);
    completion
}

/// The first chunk has all of the message, and the second ends it.
pub(super) fn events(reply: &Reply, model: &str) -> Vec<Value> {
    let mut first = envelope("chat.completion.chunk", model);
    let mut last = first.clone();
    first["choices"] = json!([{ "index": 0, "delta": message(reply), "finish_reason": null }]);
    last["choices"] = json!([{ "index": 0, "delta": {}, "finish_reason": finish_reason(reply) }]);
    last["usage"] = usage(reply);
    vec![first, last]
}

fn envelope(object: &str, model: &str) -> Value {
    json!({ "id": unique_id("chatcmpl"), "object": object, "created": 1, "model": model })
}

fn message(reply: &Reply) -> Value {
    let mut message = json!({ "role": "assistant", "content": null });
    if reply.has_text_part() {
        message["content"] = json!(reply.text);
    }
    let mut calls = Vec::new();
    for (index, call) in reply.calls.iter().enumerate() {
        calls.push(match call.input.as_str() {
            Some(input) => {
                let custom = json!({ "name": call.tool, "input": input });
                json!({ "index": index, "id": call.id, "type": "custom", "custom": custom })
            }
            None => {
                let function = json!({ "name": call.tool, "arguments": call.input.to_string() });
                json!({ "index": index, "id": call.id, "type": "function", "function": function })
            }
        });
    }
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    message
}

fn finish_reason(reply: &Reply) -> &'static str {
    if reply.calls.is_empty() { "stop" } else { "tool_calls" }
}

fn usage(reply: &Reply) -> Value {
    let usage = reply.usage;
    json!({
        "prompt_tokens": usage.all_input(),
        "prompt_tokens_details": { "cached_tokens": usage.cache_read },
        "completion_tokens": usage.output,
        "completion_tokens_details": { "reasoning_tokens": usage.reasoning },
        "total_tokens": usage.all_input() + usage.output,
    })
}
