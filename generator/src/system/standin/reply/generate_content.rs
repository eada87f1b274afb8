//! An answer in Google's `generateContent`, whose stream is a row of whole answers.

use serde_json::{Value, json};

use super::Reply;

pub(super) fn whole(reply: &Reply) -> Value {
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
