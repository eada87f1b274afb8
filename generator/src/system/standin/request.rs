//! A host's request to a model, reduced to the same fields for each protocol.

use std::collections::BTreeMap;

use serde_json::Value;

#[derive(Clone, Debug)]
pub struct ModelRequest {
    pub(super) protocol: Protocol,
    /// Whether the answer must come as a stream of events.
    pub(super) streams: bool,
    /// The HTTP headers, with their names in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Value,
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

#[derive(Clone, Copy, Debug)]
pub(super) enum Protocol {
    /// OpenAI's Responses API.
    Responses,
    /// Anthropic's Messages API.
    Messages,
    /// Google's `generateContent`.
    GenerateContent,
}

// Each protocol has one key of each of these lists.
const SYSTEM_KEYS: [&str; 3] = ["instructions", "system", "systemInstruction"];
const MESSAGES_KEYS: [&str; 3] = ["input", "messages", "contents"];

impl ModelRequest {
    pub fn offers(&self, tool: &str) -> bool {
        self.tools.iter().any(|name| name == tool)
    }

    /// Every part of the prompt, whoever it is from.
    pub fn parts(&self) -> impl Iterator<Item = &str> {
        self.system.iter().chain(&self.user).map(String::as_str)
    }

    /// Returns `None` for anything but a request for an answer from a model.
    pub(super) fn parse(url: &str, headers: BTreeMap<String, String>, body: &[u8]) -> Option<ModelRequest> {
        let path = url.split('?').next()?;
        let endpoint = path.rsplit('/').next()?;
        let protocol = Protocol::of(endpoint)?;
        let body: Value = serde_json::from_slice(body).ok()?;
        let mut request = ModelRequest {
            protocol,
            streams: !endpoint.ends_with(":generateContent"),
            headers,
            body: Value::Null,
            model: protocol.model(endpoint, &body)?.to_owned(),
            effort: protocol.effort(&body).map(str::to_lowercase),
            system: Vec::new(),
            user: Vec::new(),
            tools: tool_names(&body["tools"]),
            results: BTreeMap::new(),
        };
        for key in SYSTEM_KEYS {
            request.system.extend(texts(&body[key]));
        }
        for key in MESSAGES_KEYS {
            for message in items(&body[key]) {
                request.add_message(message);
            }
        }
        request.body = body;
        Some(request)
    }

    fn add_message(&mut self, message: &Value) {
        // In the Responses API, an item of the input can offer further tools.
        self.tools.extend(tool_names(&message["tools"]));

        let role = &message["role"];
        if role == "system" || role == "developer" {
            self.system.extend(texts(message));
        } else if role == "user" || message["type"] == "agent_message" {
            self.user.extend(texts(message));
        }

        // A tool's result is a message of its own in one protocol, and a part of one in the others.
        self.add_result(message);
        for key in ["content", "parts"] {
            for part in items(&message[key]) {
                self.add_result(part);
            }
        }
    }

    /// Records what a call returned, if `part` holds that.
    fn add_result(&mut self, part: &Value) {
        let kind = part["type"].as_str().unwrap_or_default();
        let (id, text) = if kind == "tool_result" {
            (&part["tool_use_id"], texts(&part["content"]).join("\n"))
        } else if kind.ends_with("call_output") {
            (&part["call_id"], texts(&part["output"]).join("\n"))
        } else {
            let result = &part["functionResponse"];
            (&result["id"], result["response"].to_string())
        };
        if let Some(id) = id.as_str() {
            self.results.insert(id.to_owned(), text);
        }
    }
}

impl Protocol {
    /// `endpoint` is the last part of a request's path.
    fn of(endpoint: &str) -> Option<Protocol> {
        if endpoint == "responses" {
            Some(Protocol::Responses)
        } else if endpoint == "messages" {
            Some(Protocol::Messages)
        } else if endpoint.ends_with(":generateContent") || endpoint.ends_with(":streamGenerateContent") {
            Some(Protocol::GenerateContent)
        } else {
            None
        }
    }

    fn model<'a>(self, endpoint: &'a str, body: &'a Value) -> Option<&'a str> {
        match self {
            Protocol::Responses | Protocol::Messages => body["model"].as_str(),
            Protocol::GenerateContent => {
                let (model, _method) = endpoint.rsplit_once(':')?;
                Some(model)
            }
        }
    }

    fn effort(self, body: &Value) -> Option<&str> {
        let pointer = match self {
            Protocol::Responses => "/reasoning/effort",
            Protocol::Messages => "/output_config/effort",
            Protocol::GenerateContent => "/generationConfig/thinkingConfig/thinkingLevel",
        };
        body.pointer(pointer)?.as_str()
    }
}

/// The items of a list. Any other value has none.
fn items(list: &Value) -> &[Value] {
    match list {
        Value::Array(items) => items,
        _ => &[],
    }
}

/// The text parts of a message, less what tools returned.
fn texts(value: &Value) -> Vec<String> {
    let mut found = Vec::new();
    match value {
        Value::String(text) => found.push(text.clone()),
        Value::Array(parts) => {
            for part in parts {
                found.extend(texts(part));
            }
        }
        Value::Object(_) if value["type"] != "tool_result" => {
            for key in ["text", "encrypted_content", "content", "parts"] {
                found.extend(texts(&value[key]));
            }
        }
        _ => {}
    }
    found
}

fn tool_names(tools: &Value) -> Vec<String> {
    let mut names = Vec::new();
    for tool in items(tools) {
        // A tool that is built into the API has only a type.
        match tool["name"].as_str().or(tool["type"].as_str()) {
            Some(namespace) if tool["tools"].is_array() => {
                for name in tool_names(&tool["tools"]) {
                    names.push(format!("{namespace}.{name}"));
                }
            }
            Some(name) => names.push(name.to_owned()),
            None => names.extend(tool_names(&tool["functionDeclarations"])),
        }
    }
    names
}
