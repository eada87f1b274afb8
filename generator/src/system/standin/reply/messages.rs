//! An answer in Anthropic's Messages.

use serde_json::{Value, json};

use super::{Reply, unique_id};

pub(super) fn whole(reply: &Reply, model: &str) -> Value {
    let mut blocks = Vec::new();
    if reply.has_text_part() {
        blocks.push(json!({ "type": "text", "text": reply.text }));
    }
    for call in &reply.calls {
        blocks.push(json!({ "type": "tool_use", "id": call.id, "name": call.tool, "input": call.input }));
    }
    json!({
        "id": unique_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": blocks,
        "stop_reason": if reply.calls.is_empty() { "end_turn" } else { "tool_use" },
        "usage": {
            "input_tokens": reply.usage.input,
            "cache_read_input_tokens": reply.usage.cache_read,
            "cache_creation_input_tokens": reply.usage.cache_write,
            "output_tokens": reply.usage.output,
        },
    })
}

pub(super) fn events(reply: &Reply, model: &str) -> Vec<Value> {
    let message = whole(reply, model);
    let mut begun = message.clone();
    begun["content"] = json!([]);
    begun["stop_reason"] = Value::Null;
    begun["usage"]["output_tokens"] = json!(0);

    let mut events = vec![json!({ "type": "message_start", "message": begun })];
    for (index, block) in message["content"].as_array().into_iter().flatten().enumerate() {
        // Each block starts empty, and one delta then brings all of its content.
        let mut empty = block.clone();
        let delta = if block["type"] == "text" {
            empty["text"] = json!("");
            json!({ "type": "text_delta", "text": block["text"] })
        } else {
            empty["input"] = json!({});
            json!({ "type": "input_json_delta", "partial_json": block["input"].to_string() })
        };
        events.push(json!({ "type": "content_block_start", "index": index, "content_block": empty }));
        events.push(json!({ "type": "content_block_delta", "index": index, "delta": delta }));
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    events.push(json!({
        "type": "message_delta",
        "delta": { "stop_reason": message["stop_reason"] },
        "usage": { "output_tokens": reply.usage.output },
    }));
    events.push(json!({ "type": "message_stop" }));
    events
}
