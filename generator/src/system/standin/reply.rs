//! A model's answer, and its form in each protocol.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::Wire;

/// An answer with no calls ends the agent's turn.
#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<Call>,
    pub usage: Usage,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub id: String,
    /// With `NAMESPACE.` before it if it has one.
    pub tool: String,
    /// An object, or the text for a free-form tool.
    pub input: Value,
}

/// Tokens. `input` leaves out the two kinds of cached input, and `output` includes `reasoning`;
/// each protocol gets them summed in its own way.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
    pub reasoning: u64,
}

impl Call {
    pub fn new(tool: &str, input: Value) -> Call {
        Call { id: fresh("call"), tool: tool.to_owned(), input }
    }
}

/// An id that no other answer has, since the hosts' logs are joined by them.
fn fresh(kind: &str) -> String {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    format!("{kind}_{}_{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed))
}

impl Reply {
    pub(super) fn events(&self, wire: Wire, model: &str) -> Vec<Value> {
        match wire {
            Wire::Responses => self.responses(model),
            Wire::Messages => self.messages(model),
            Wire::Gemini => self.gemini(),
        }
    }

    fn text(&self) -> Option<&str> {
        (!self.text.is_empty() || self.calls.is_empty()).then_some(&self.text)
    }

    fn responses(&self, model: &str) -> Vec<Value> {
        let text = self.text().map(|text| {
            let content = json!([{ "type": "output_text", "text": text, "annotations": [] }]);
            json!({ "type": "message", "id": fresh("msg"), "role": "assistant", "content": content })
        });
        let calls = self.calls.iter().map(|Call { id, tool, input }| {
            let mut item = match input {
                Value::String(_) => json!({ "type": "custom_tool_call", "input": input }),
                _ => json!({ "type": "function_call", "arguments": input.to_string() }),
            };
            (item["id"], item["call_id"]) = (json!(fresh("fc")), json!(id));
            (item["name"], item["status"]) = (json!(tool), json!("completed"));
            if let Some((space, name)) = tool.split_once('.') {
                (item["namespace"], item["name"]) = (json!(space), json!(name));
            }
            item
        });
        let items: Vec<_> = text.into_iter().chain(calls).collect();
        let mut response =
            json!({ "id": fresh("resp"), "object": "response", "created_at": 1, "model": model });
        let mut events = vec![json!({ "type": "response.created", "response": response })];
        for (index, item) in items.iter().enumerate() {
            events.push(json!({ "type": "response.output_item.added", "output_index": index, "item": item }));
            events.push(json!({ "type": "response.output_item.done", "output_index": index, "item": item }));
        }
        let Usage { input, cache_read, cache_write, output, reasoning } = self.usage;
        let input = input + cache_read + cache_write;
        (response["status"], response["output"]) = (json!("completed"), json!(items));
        response["usage"] = json!({
            "input_tokens": input,
            "input_tokens_details": { "cached_tokens": cache_read, "cache_write_tokens": cache_write },
            "output_tokens": output,
            "output_tokens_details": { "reasoning_tokens": reasoning },
            "total_tokens": input + output,
        });
        events.push(json!({ "type": "response.completed", "response": response }));
        events
    }

    fn messages(&self, model: &str) -> Vec<Value> {
        let usage = json!({
            "input_tokens": self.usage.input,
            "cache_read_input_tokens": self.usage.cache_read,
            "cache_creation_input_tokens": self.usage.cache_write,
            "output_tokens": 0,
        });
        let message = json!({
            "id": fresh("msg"), "type": "message", "role": "assistant", "model": model,
            "content": [], "stop_reason": null, "usage": usage,
        });
        let text = self.text().map(|text| {
            (json!({ "type": "text", "text": "" }), json!({ "type": "text_delta", "text": text }))
        });
        let calls = self.calls.iter().map(|Call { id, tool, input }| {
            let block = json!({ "type": "tool_use", "id": id, "name": tool, "input": {} });
            (block, json!({ "type": "input_json_delta", "partial_json": input.to_string() }))
        });
        let mut events = vec![json!({ "type": "message_start", "message": message })];
        for (index, (block, delta)) in text.into_iter().chain(calls).enumerate() {
            events.push(json!({ "type": "content_block_start", "index": index, "content_block": block }));
            events.push(json!({ "type": "content_block_delta", "index": index, "delta": delta }));
            events.push(json!({ "type": "content_block_stop", "index": index }));
        }
        let delta = json!({ "stop_reason": if self.calls.is_empty() { "end_turn" } else { "tool_use" } });
        let usage = json!({ "output_tokens": self.usage.output });
        events.push(json!({ "type": "message_delta", "delta": delta, "usage": usage }));
        events.push(json!({ "type": "message_stop" }));
        events
    }

    fn gemini(&self) -> Vec<Value> {
        let calls = (self.calls.iter()).map(
            |Call { id, tool, input }| json!({ "functionCall": { "id": id, "name": tool, "args": input } }),
        );
        let parts: Vec<_> =
            self.text().map(|text| json!({ "text": text })).into_iter().chain(calls).collect();
        let candidate = json!({ "content": { "role": "model", "parts": parts }, "finishReason": "STOP" });
        let usage =
            json!({ "promptTokenCount": self.usage.input, "candidatesTokenCount": self.usage.output });
        vec![json!({ "candidates": [candidate], "usageMetadata": usage })]
    }
}
