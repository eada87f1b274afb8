//! A host's request to a model, reduced to the same fields for each protocol.

use std::collections::BTreeMap;

use serde_json::Value;

#[derive(Clone, Debug)]
pub struct ModelRequest {
    pub(super) protocol: Protocol,
    pub(super) delivery: Delivery,
    /// The path of its URL.
    pub path: String,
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

/// The form in which the answer is wanted.
#[derive(Clone, Copy, Debug)]
pub(super) enum Delivery {
    Whole,
    /// As server-sent events.
    Events,
    /// As those events in one JSON list.
    List,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Protocol {
    /// OpenAI's Responses API.
    Responses,
    /// OpenAI's Chat Completions.
    Chat,
    /// Anthropic's Messages API.
    Messages,
    /// Google's `generateContent`.
    GenerateContent,
}

// A request has at most one key of each of these lists.
const SYSTEM_KEYS: [&str; 4] = ["instructions", "system", "systemInstruction", "system_instruction"];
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
        let protocol = Protocol::of(path)?;
        let body: Value = serde_json::from_slice(body).ok()?;
        let mut request = ModelRequest {
            protocol,
            delivery: protocol.delivery(url, &body),
            path: path.to_owned(),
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
            // In the Responses API, a text stands for one message from the user.
            request.user.extend(body[key].as_str().map(str::to_owned));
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
        let is_users_by_default = role.is_null() && self.protocol == Protocol::GenerateContent;
        if role == "system" || role == "developer" {
            self.system.extend(texts(message));
        } else if role == "user" || message["type"] == "agent_message" || is_users_by_default {
            self.user.extend(texts(message));
        }

        // A tool's result is a message of its own in two protocols, and a part of one in the others.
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
        } else if part["role"] == "tool" {
            (&part["tool_call_id"], texts(&part["content"]).join("\n"))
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
    fn of(path: &str) -> Option<Protocol> {
        if path.ends_with("/responses") {
            Some(Protocol::Responses)
        } else if path.ends_with("/chat/completions") {
            Some(Protocol::Chat)
        } else if path.ends_with("/messages") {
            Some(Protocol::Messages)
        } else if path.ends_with(":generateContent") || path.ends_with(":streamGenerateContent") {
            Some(Protocol::GenerateContent)
        } else {
            None
        }
    }

    fn delivery(self, url: &str, body: &Value) -> Delivery {
        match self {
            Protocol::GenerateContent if url.contains(":generateContent") => Delivery::Whole,
            Protocol::GenerateContent if url.contains("alt=sse") => Delivery::Events,
            Protocol::GenerateContent => Delivery::List,
            _ if body["stream"] == true => Delivery::Events,
            _ => Delivery::Whole,
        }
    }

    fn model<'a>(self, endpoint: &'a str, body: &'a Value) -> Option<&'a str> {
        match self {
            Protocol::Responses | Protocol::Chat | Protocol::Messages => body["model"].as_str(),
            Protocol::GenerateContent => {
                let (model, _method) = endpoint.rsplit_once(':')?;
                Some(model)
            }
        }
    }

    fn effort(self, body: &Value) -> Option<&str> {
        let pointer = match self {
            Protocol::Chat if body["reasoning_effort"].is_string() => "/reasoning_effort",
            // Gateways take this key in Chat Completions too.
            Protocol::Responses | Protocol::Chat => "/reasoning/effort",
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
        // In Chat Completions the name is below the key that the type names. A tool that is built into
        // the API has only a type.
        let kind = tool["type"].as_str();
        let name = tool["name"].as_str().or(tool[kind.unwrap_or_default()]["name"].as_str());
        match name.or(kind) {
            Some(namespace) if tool["tools"].is_array() => {
                for name in tool_names(&tool["tools"]) {
                    names.push(format!("{namespace}.{name}"));
                }
            }
            Some(name) => names.push(name.to_owned()),
            None => {
                names.extend(tool_names(&tool["functionDeclarations"]));
                names.extend(tool_names(&tool["function_declarations"]));
            }
        }
    }
    names
}
