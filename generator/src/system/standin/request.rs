//! A model request, reduced to the same fields for each protocol.

use std::collections::BTreeMap;

use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wire {
    /// OpenAI's Responses API.
    Responses,
    /// Anthropic's Messages API.
    Messages,
    /// Google's `generateContent`.
    Gemini,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub wire: Wire,
    /// With names in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Value,
    pub streams: bool,
    pub model: String,
    pub effort: Option<String>,
    /// Each part of the system and developer messages.
    pub system: Vec<String>,
    /// Each part of the messages from the user and from other agents.
    pub user: Vec<String>,
    /// The tools on offer, with `NAMESPACE.` before those in a namespace.
    pub tools: Vec<String>,
    /// What each earlier call returned, by the call's id.
    pub results: BTreeMap<String, String>,
}

impl Request {
    /// `None` for anything but a request for an answer from a model.
    pub(super) fn parse(url: &str, headers: BTreeMap<String, String>, body: &[u8]) -> Option<Request> {
        let path = url.split('?').next()?;
        let body: Value = serde_json::from_slice(body).ok()?;
        let (wire, model, effort) = match path.rsplit('/').next()? {
            "responses" => (Wire::Responses, body["model"].as_str()?, &body["reasoning"]["effort"]),
            "messages" => (Wire::Messages, body["model"].as_str()?, &body["output_config"]["effort"]),
            last if last.ends_with("enerateContent") => {
                let level = &body["generationConfig"]["thinkingConfig"]["thinkingLevel"];
                (Wire::Gemini, last.rsplit_once(':')?.0, level)
            }
            _ => return None,
        };
        let mut request = Request {
            wire,
            headers,
            body: Value::Null,
            streams: !path.ends_with(":generateContent"),
            model: model.to_owned(),
            effort: effort.as_str().map(str::to_lowercase),
            system: ["instructions", "system", "systemInstruction"]
                .iter()
                .flat_map(|key| texts(&body[key]))
                .collect(),
            user: Vec::new(),
            tools: tool_names(&body["tools"]),
            results: BTreeMap::new(),
        };
        for message in ["input", "messages", "contents"].iter().flat_map(|key| items(&body[key])) {
            request.read(message);
        }
        Some(Request { body, ..request })
    }

    fn read(&mut self, message: &Value) {
        self.tools.extend(tool_names(&message["tools"]));
        match (message["role"].as_str(), message["type"].as_str()) {
            (Some("system" | "developer"), _) => self.system.extend(texts(message)),
            (Some("user"), _) | (_, Some("agent_message")) => self.user.extend(texts(message)),
            _ => {}
        }
        for part in [message].into_iter().chain(items(&message["content"])).chain(items(&message["parts"])) {
            let (id, text) = match part["type"].as_str() {
                Some("tool_result") => (&part["tool_use_id"], texts(&part["content"]).join("\n")),
                Some(kind) if kind.ends_with("call_output") => {
                    (&part["call_id"], texts(&part["output"]).join("\n"))
                }
                _ => (&part["functionResponse"]["id"], part["functionResponse"]["response"].to_string()),
            };
            self.results.extend(id.as_str().map(|id| (id.to_owned(), text)));
        }
    }

    pub fn offers(&self, tool: &str) -> bool {
        self.tools.iter().any(|name| name == tool)
    }

    /// Every part of the prompt, whoever it is from.
    pub fn parts(&self) -> impl Iterator<Item = &str> {
        self.system.iter().chain(&self.user).map(String::as_str)
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The text parts of a message, less what tools returned.
fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => vec![text.clone()],
        Value::Array(parts) => parts.iter().flat_map(texts).collect(),
        Value::Object(_) if value["type"] != "tool_result" => {
            ["text", "encrypted_content", "content", "parts"]
                .iter()
                .flat_map(|key| texts(&value[key]))
                .collect()
        }
        _ => Vec::new(),
    }
}

fn tool_names(tools: &Value) -> Vec<String> {
    let names = |tool: &Value| match tool["name"].as_str().or(tool["type"].as_str()) {
        Some(space) if tool["tools"].is_array() => {
            tool_names(&tool["tools"]).iter().map(|name| format!("{space}.{name}")).collect()
        }
        Some(name) => vec![name.to_owned()],
        None => tool_names(&tool["functionDeclarations"]),
    };
    items(tools).iter().flat_map(names).collect()
}
