//! Takes hooks, servers, commands and credentials out of a copy, by their names and their looks.

use serde_json::{Map, Value};

use super::words;
use crate::policy::servers::secrets::TOKEN_STARTS;

/// No word or model id has this many letters and digits in a row.
const RANDOM_RUN: usize = 20;

pub fn scrub(keys: &mut Map<String, Value>) {
    keys.retain(|key, value| {
        // A table of variables may keep those that choose a model.
        if key == "env"
            && let Value::Object(variables) = value
        {
            variables.retain(|name, value| words::is_plain_variable(name) && !is_unsafe_value(value));
            return true;
        }
        let is_provider_table = !value.is_string() && words::of(key).iter().any(|word| word == "provider");
        if !is_switch(value) && (words::is_unsafe_key(key) || is_provider_table || is_unsafe_value(value)) {
            return false;
        }
        scrub_below(value);
        true
    });
}

/// Whether a text that does not parse might still give its host a key that [`scrub`] would remove.
pub fn may_hide_unsafe_key(text: &str) -> bool {
    let mut names = text.split(|letter: char| !letter.is_alphanumeric() && !matches!(letter, '_' | '-'));
    names.any(|name| words::is_unsafe_key(name) || looks_like_credential(name))
}

fn scrub_below(value: &mut Value) {
    match value {
        Value::Object(keys) => scrub(keys),
        Value::Array(items) => {
            items.retain(|item| !is_unsafe_value(item));
            for item in items {
                scrub_below(item);
            }
        }
        _ => {}
    }
}

/// Such a value runs nothing and is no secret, whatever its key. A role's limits are made of them.
fn is_switch(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(_) | Value::Number(_) => true,
        Value::String(word) => ["allow", "ask", "deny"].contains(&word.as_str()),
        Value::Array(_) | Value::Object(_) => false,
    }
}

/// Whether it is a credential, an address or a path out of the copy. Prose may mention those.
fn is_unsafe_value(value: &Value) -> bool {
    let Some(text) = value.as_str().map(str::trim) else { return false };
    if text.contains(char::is_whitespace) {
        return text.starts_with("Bearer ") || text.contains("PRIVATE KEY-----");
    }
    text.contains(":/") || text.contains(":\\") || text.starts_with('/') || looks_like_credential(text)
}

fn looks_like_credential(word: &str) -> bool {
    let is_random =
        |run: &str| run.len() >= RANDOM_RUN && run.contains(|letter: char| letter.is_ascii_digit());
    TOKEN_STARTS.iter().any(|start| word.starts_with(start))
        || word.split(|letter: char| !letter.is_ascii_alphanumeric()).any(is_random)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn scrubbed(keys: &Value) -> Value {
        let mut keys = keys.as_object().unwrap().clone();
        scrub(&mut keys);
        keys.into()
    }

    #[test]
    fn a_roles_model_text_and_limits_stay() {
        let keys = json!({
            "model": "anthropic/claude-opus-4-5-20251101",
            "provider": "openai",
            "max_tokens": 100,
            "prompt": "See https://example.com/guide and /etc/hosts.",
            "tools": ["read", "run_command"],
            "permission": { "read": { "*.env": "deny" }, "execute_command": false },
            "agent": { "auth_reviewer": { "model": "m" } },
            "env": { "ACME_MODEL": "m" },
        });
        assert_eq!(scrubbed(&keys), keys);
    }

    #[test]
    fn hooks_servers_and_credentials_go_under_any_spelling() {
        let keys = [
            "hooks",
            "hookDirectories",
            "mcpServers",
            "mcp-servers",
            "apiKey",
            "APIKey",
            "api_key_helper",
            "AUTH_TOKEN",
            "baseURL",
            "notify",
            "executor",
            "modelProviders",
            "plugins",
            "headers",
        ];
        for key in keys {
            assert_eq!(scrubbed(&json!({ "a": [{ key: ["x"] }] })), json!({ "a": [{}] }), "{key}");
        }
        let values =
            ["sk-abc", "Bearer abc", "a1B2c3D4e5F6g7H8i9J0k", "https://a.example", "/root/a", "{file:/a}"];
        for value in values {
            let keys =
                json!({ "plain": value, "list": [value, "b"], "env": { "ACME_MODEL": value, "A": "b" } });
            assert_eq!(scrubbed(&keys), json!({ "list": ["b"], "env": {} }), "{value}");
        }
    }
}
