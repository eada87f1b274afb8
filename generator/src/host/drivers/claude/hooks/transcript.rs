//! What a child's events do not say, and the files beside its session's transcript do.

use std::fs;
use std::path::PathBuf;

use memchr::memmem;
use serde_json::Value;

use crate::format::json;
use crate::host::drivers::claude::logs::record::ChildMeta;
use crate::host::hook::{HandBack, RawEvent};

/// The tool through which a child reports in the permission mode `auto`.
pub const HAND_BACK_TOOL: &str = "SubagentHandback";

/// The agent that a child runs as. The events of a member of an agent team have its nickname instead,
/// which may even be the name of another role.
pub fn agent_type(event: &RawEvent<'_>) -> Option<String> {
    let bytes = fs::read(transcript(event)?.with_extension("meta.json")).ok()?;
    let meta: ChildMeta = serde_json::from_slice(&bytes).ok()?;
    Some(meta.agent().to_owned())
}

/// A call that the event itself is about does not count.
pub fn hand_back(event: &RawEvent<'_>) -> HandBack {
    let Some(bytes) = transcript(event).and_then(|path| fs::read(path).ok()) else {
        let may_have_the_tool =
            event.permission_mode.as_deref() == Some("auto") || event.tool_use_id.is_some();
        return if may_have_the_tool { HandBack::Unknown } else { HandBack::NotTried };
    };
    if memmem::find(&bytes, HAND_BACK_TOOL.as_bytes()).is_none() {
        return HandBack::NotTried;
    }
    for line in bytes.rsplit(|&byte| byte == b'\n') {
        let Ok(record) = json::read::<Value>(&String::from_utf8_lossy(line)) else { continue };
        if is_task(&record) {
            break;
        }
        for block in blocks(&record) {
            let is_this_call = event.tool_use_id.as_deref().is_some_and(|id| block["id"] == id);
            if block["type"] == "tool_use" && block["name"] == HAND_BACK_TOOL && !is_this_call {
                return HandBack::Tried(block["input"]["message"].as_str().unwrap_or_default().to_owned());
            }
        }
    }
    HandBack::NotTried
}

/// Only the event at a child's end names its transcript. The others name the session's.
fn transcript(event: &RawEvent<'_>) -> Option<PathBuf> {
    if let Some(path) = &event.agent_transcript_path {
        return Some(path.clone());
    }
    let session = event.transcript_path.as_ref()?.with_extension("");
    Some(session.join("subagents").join(format!("agent-{}.jsonl", event.agent_id.as_ref()?)))
}

/// Whether a record gives the child a task or a follow-up, and is not the host or a hook talking to it.
fn is_task(record: &Value) -> bool {
    let has_results = blocks(record).iter().any(|block| block["type"] == "tool_result");
    if record["type"] != "user" || has_results || record["isCompactSummary"] == true {
        return false;
    }
    match record["origin"]["kind"].as_str() {
        Some(origin) => origin != "task-notification",
        None => record["isMeta"] != true,
    }
}

fn blocks(record: &Value) -> &[Value] {
    match &record["message"]["content"] {
        Value::Array(blocks) => blocks,
        _ => &[],
    }
}
