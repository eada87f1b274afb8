//! Claude Code.

use serde_json::json;

use crate::verify::script::Dialect;
use crate::verify::standin::{Call, Request};

pub struct Claude;

impl Claude {
    /// Variables that send every request to the stand-in, and nothing anywhere else.
    pub fn offline(url: &str) -> [(&'static str, &str); 5] {
        [
            ("ANTHROPIC_BASE_URL", url),
            ("ANTHROPIC_API_KEY", "stand-in"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("CLAUDE_CODE_MAX_RETRIES", "0"),
            // Otherwise a request leaves out tools that the agent has.
            ("ENABLE_TOOL_SEARCH", "false"),
        ]
    }
}

impl Dialect for Claude {
    fn spawn(&self, _: &Request, role: &str, cue: &str) -> Call {
        let input = json!({ "subagent_type": role, "description": "probe", "prompt": cue, "run_in_background": false });
        Call::new("Agent", input)
    }

    fn shell(&self, _: &Request, command: &str) -> Call {
        Call::new("Bash", json!({ "command": command }))
    }

    fn write(&self, _: &Request, path: &str, text: &str) -> Call {
        Call::new("Write", json!({ "file_path": path, "content": text }))
    }
}
