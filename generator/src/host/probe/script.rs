//! What the stand-in makes a parent and its children do, in terms that suit every host.

use std::collections::VecDeque;

use serde_json::Value;

use crate::system::standin::{Call, ModelRequest, TokenUsage};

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
    /// Calls any tool, by the host's own name for it.
    Call { tool: String, input: Value },
}

/// How one host's tools are called.
pub trait ToolSyntax: Sync {
    /// The call that starts `role` with `cue` as its prompt.
    fn spawn(&self, request: &ModelRequest, role: &str, cue: &str) -> Call;

    fn shell(&self, request: &ModelRequest, command: &str) -> Call;

    fn write(&self, request: &ModelRequest, path: &str, text: &str) -> Call;

    /// What a parent must still call before its child is over, on a host whose spawn returns at once.
    fn wait(&self, _request: &ModelRequest, _spawn_result: &str) -> Option<Call> {
        None
    }

    /// The answer to a request that the host makes for itself, and that is no agent's turn.
    fn answer_to_host(&self, _request: &ModelRequest) -> Option<&'static str> {
        None
    }

    /// The call that ends a turn, where text alone does not.
    fn finish(&self, _request: &ModelRequest, _text: &str) -> Option<Call> {
        None
    }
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

    /// The last of the final texts is repeated as often as the agent is sent back.
    pub(super) fn next_final_text(&mut self) -> String {
        let Some(text) = self.final_texts.front().cloned() else { return DONE.to_owned() };
        if self.final_texts.len() > 1 {
            self.final_texts.pop_front();
        }
        text
    }
}

/// A patch in OpenAI's format that adds a file.
pub fn patch_adding(path: &str, text: &str) -> Value {
    let mut patch = format!("*** Begin Patch\n*** Add File: {path}\n");
    for line in text.lines() {
        patch += &format!("+{line}\n");
    }
    patch += "*** End Patch\n";
    patch.into()
}
