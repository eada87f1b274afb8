//! What the stand-in makes a parent and its children do, in terms that suit every host.

use std::collections::VecDeque;

use serde_json::Value;

use crate::system::standin::TokenUsage;

/// One agent's part: its steps, one for each request, and then its final text.
#[derive(Clone, Debug, Default)]
pub struct Script {
    steps: VecDeque<Vec<ToolUse>>,
    final_texts: VecDeque<String>,
    pub(super) usage: TokenUsage,
}

#[derive(Clone, Debug)]
pub enum ToolUse {
    /// Starts a child and waits for it. `extra` is laid over the call's arguments, where `null`
    /// removes one.
    Spawn { role: String, extra: Value, child: Script },
    /// Runs a shell command.
    Shell(String),
    /// Creates a file with the host's edit tool.
    Write { path: String, text: String },
    /// Reads a file with the host's own tool.
    Read(String),
    /// Calls a tool of an MCP server, with no arguments.
    Mcp { server: String, tool: String },
    /// Loads a skill.
    Skill(String),
    /// Calls any tool, by the host's own name for it.
    Call { tool: String, input: Value },
}

/// The final text of an agent that has nothing else to say.
pub const DONE: &str = "done";

impl Script {
    pub fn new() -> Script {
        Script::default()
    }

    /// Adds a step that makes several calls in one answer. With no calls, it adds nothing.
    pub fn together(mut self, tool_uses: impl IntoIterator<Item = ToolUse>) -> Script {
        let step: Vec<_> = tool_uses.into_iter().collect();
        if !step.is_empty() {
            self.steps.push_back(step);
        }
        self
    }

    pub fn spawn(self, role: &str, child: Script) -> Script {
        self.spawn_with(role, Value::Null, child)
    }

    pub fn spawn_with(self, role: &str, extra: Value, child: Script) -> Script {
        self.together([ToolUse::Spawn { role: role.to_owned(), extra, child }])
    }

    pub fn shell(self, command: &str) -> Script {
        self.together([ToolUse::Shell(command.to_owned())])
    }

    pub fn write(self, path: &str, text: &str) -> Script {
        self.together([ToolUse::Write { path: path.to_owned(), text: text.to_owned() }])
    }

    pub fn call(self, tool: &str, input: Value) -> Script {
        self.together([ToolUse::Call { tool: tool.to_owned(), input }])
    }

    /// Adds a final text. Each one after the first answers a hook that sends the agent back.
    pub fn says(mut self, text: &str) -> Script {
        self.final_texts.push_back(text.to_owned());
        self
    }

    /// Sets the tokens that every one of its answers reports.
    pub fn uses(self, usage: TokenUsage) -> Script {
        Script { usage, ..self }
    }

    pub(super) fn next_step(&mut self) -> Option<Vec<ToolUse>> {
        self.steps.pop_front()
    }

    /// Takes only the first call of the next step.
    pub(super) fn next_tool_use(&mut self) -> Option<ToolUse> {
        let mut step = self.steps.pop_front()?;
        let first = step.remove(0);
        if !step.is_empty() {
            self.steps.push_front(step);
        }
        Some(first)
    }

    pub(super) fn spawns_next(&self) -> bool {
        let Some(step) = self.steps.front() else { return false };
        step.iter().any(|tool_use| matches!(tool_use, ToolUse::Spawn { .. }))
    }

    /// The last of the final texts is repeated as often as the agent is sent back.
    pub(super) fn next_final_text(&mut self) -> String {
        let Some(text) = self.final_texts.front().cloned() else { return DONE.to_owned() };
        if self.final_texts.len() > 1 {
            self.final_texts.pop_front();
        }
        text
    }
}
