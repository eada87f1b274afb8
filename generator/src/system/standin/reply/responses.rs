//! An answer in OpenAI's Responses.

use serde_json::{Value, json};

use super::{Call, Reply, TokenUsage, unique_id};

pub(super) fn whole(reply: &Reply, model: &str) -> Value {
    let mut items = Vec::new();
    if reply.has_text_part() {
        items.push(json!({
            "type": "message",
            "id": unique_id("msg"),
            "role": "assistant",
            "status": "completed",
            "content": [text_part(&reply.text)],
        }));
    }
    items.extend(reply.calls.iter().map(call_item));
    json!({
        "id": unique_id("resp"),
        "object": "response",
        "created_at": 1,
        "model": model,
        "status": "completed",
        "output": items,
        "usage": usage(reply.usage),
    })
}

pub(super) fn events(reply: &Reply, model: &str) -> Vec<Value> {
    let response = whole(reply, model);
    let mut begun = response.clone();
    begun["status"] = json!("in_progress");
    begun["output"] = json!([]);
    begun["usage"] = Value::Null;

    let mut events = vec![json!({ "type": "response.created", "response": begun })];
    for (index, item) in response["output"].as_array().into_iter().flatten().enumerate() {
        for mut event in item_events(item) {
            event["output_index"] = json!(index);
            events.push(event);
        }
    }
    events.push(json!({ "type": "response.completed", "response": response }));
    for (number, event) in events.iter_mut().enumerate() {
        event["sequence_number"] = json!(number);
    }
    events
}

/// Some clients read only the deltas and others only the finished item, so both have all of it.
fn item_events(item: &Value) -> Vec<Value> {
    let id = &item["id"];
    let mut empty = item.clone();
    empty["status"] = json!("in_progress");
    let mut events = Vec::new();
    if item["type"] == "message" {
        empty["content"] = json!([]);
        let text = &item["content"][0]["text"];
        events.extend([
            json!({ "type": "response.content_part.added", "item_id": id, "content_index": 0, "part": text_part("") }),
            json!({ "type": "response.output_text.delta", "item_id": id, "content_index": 0, "delta": text }),
        ]);
    } else {
        let (key, kind) = if item["type"] == "function_call" {
            ("arguments", "response.function_call_arguments.delta")
        } else {
            ("input", "response.custom_tool_call_input.delta")
        };
        empty[key] = json!("");
        events.push(json!({ "type": kind, "item_id": id, "delta": item[key] }));
    }
    events.insert(0, json!({ "type": "response.output_item.added", "item": empty }));
    events.push(json!({ "type": "response.output_item.done", "item": item }));
    events
}

fn text_part(text: &str) -> Value {
    json!({ "type": "output_text", "text": text, "annotations": [] })
}

fn call_item(call: &Call) -> Value {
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

fn usage(usage: TokenUsage) -> Value {
    let all_input = usage.all_input();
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
