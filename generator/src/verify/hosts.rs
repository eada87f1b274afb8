//! One module for each host.

pub mod claude;
pub mod codex;

/// A patch in OpenAI's format that adds a file.
fn patch(path: &str, text: &str) -> serde_json::Value {
    let lines: String = text.lines().map(|line| format!("+{line}\n")).collect();
    format!("*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n").into()
}
