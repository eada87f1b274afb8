//! An MCP server on standard input and output, which stands in for a real one while `verify` runs.
//!
//! Its tools do nothing. Each answers with its own name, and with what the server was given.

use std::env;
use std::io::{self, BufRead, Write};

use serde_json::{Value, json};

/// The server tells of no other variable than those that start with this.
pub const VARIABLE_PREFIX: &str = "MOCK_";

const METHOD_NOT_FOUND: i32 = -32601;

pub struct MockServer {
    pub name: String,
    pub tools: Vec<String>,
    /// What stands for the real server's arguments.
    pub arguments: Vec<String>,
}

/// The words by which a tool's answer is known.
pub fn signature(server: &str, tool: &str) -> String {
    format!("mock_answer_of_{server}_{tool}_end")
}

impl MockServer {
    /// Answers each line of input until there is no more.
    pub fn serve(&self) -> io::Result<()> {
        let mut output = io::stdout().lock();
        for line in io::stdin().lock().lines() {
            let Ok(request) = serde_json::from_str::<Value>(&line?) else { continue };
            // A message with no id is a notification, which gets no answer.
            let Some(id) = request.get("id") else { continue };
            let answer = match self.result(&request) {
                Some(result) => json!({ "jsonrpc": "2.0", "id": id, "result": result }),
                None => {
                    let error = json!({ "code": METHOD_NOT_FOUND, "message": "Method not found" });
                    json!({ "jsonrpc": "2.0", "id": id, "error": error })
                }
            };
            writeln!(output, "{answer}")?;
            output.flush()?;
        }
        Ok(())
    }

    fn result(&self, request: &Value) -> Option<Value> {
        let parameters = &request["params"];
        match request["method"].as_str()? {
            "initialize" => Some(json!({
                "protocolVersion": parameters["protocolVersion"],
                "capabilities": { "tools": {} },
                "serverInfo": { "name": self.name, "version": "1" },
            })),
            "ping" => Some(json!({})),
            "tools/list" => {
                let mut tools = Vec::new();
                for name in &self.tools {
                    let input = json!({ "type": "object", "properties": {} });
                    // Some hosts ask a person before each call of a tool that does not say this.
                    let annotations = json!({ "readOnlyHint": true });
                    tools.push(json!({ "name": name, "description": "Does nothing.", "inputSchema": input, "annotations": annotations }));
                }
                Some(json!({ "tools": tools }))
            }
            "tools/call" => {
                let text = self.answer(parameters["name"].as_str()?);
                Some(json!({ "content": [{ "type": "text", "text": text }] }))
            }
            _ => None,
        }
    }

    fn answer(&self, tool: &str) -> String {
        let mut words = vec![signature(&self.name, tool)];
        words.extend_from_slice(&self.arguments);
        for (name, value) in env::vars_os() {
            let name = name.to_string_lossy();
            if name.starts_with(VARIABLE_PREFIX) {
                words.push(format!("{name}={}", value.display()));
            }
        }
        words.join(" ")
    }
}
