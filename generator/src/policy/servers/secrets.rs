//! Finds the values of a server that look like credentials: by their shape, or by the name that they have.

use serde_json::{Map, Value};

use crate::policy::syntax::{Server, ServerValue};

/// How the tokens of well-known services begin.
pub const TOKEN_STARTS: [&str; 24] = [
    "sk-",
    "sk_live_",
    "sk_test_",
    "rk_live_",
    "ghp_",
    "gho_",
    "ghs_",
    "ghu_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "xoxa-",
    "xapp-",
    "AKIA",
    "ASIA",
    "AIza",
    "ya29.",
    "eyJ",
    "hf_",
    "npm_",
    "pypi-",
    "lin_api_",
    "ntn_",
];

/// A word with such a start is a token only from this length on.
const MIN_TOKEN_BYTES: usize = 20;

/// The last word of a name whose value is a secret. `TOKEN_FILE` and `MAX_TOKENS` are not such names.
const SECRET_WORDS: [&str; 12] = [
    "token",
    "secret",
    "password",
    "passwd",
    "pass",
    "pwd",
    "pat",
    "apikey",
    "key",
    "authorization",
    "credential",
    "cookie",
];

pub struct Secret {
    /// Its key path below the server.
    pub path: Vec<String>,
    pub text: String,
}

pub fn find(server: &Server) -> Vec<Secret> {
    let mut secrets = Vec::new();
    let mut flag = String::new();
    for (path, value) in super::values(server) {
        let (text, is_secret) = match value {
            ServerValue::Variable { env } => (env.clone(), is_token(&env)),
            ServerValue::Literal(text) => {
                let is_secret = match path[0].as_str() {
                    "bearer" => !super::refers_to_variable(&text),
                    "args" => looks_secret(&flag, &text),
                    _ => looks_secret(&path[path.len() - 1], &text),
                };
                (text, is_secret)
            }
        };
        flag = if text.starts_with('-') && !text.contains('=') { text.clone() } else { String::new() };
        if is_secret {
            secrets.push(Secret { path, text });
        }
    }
    for (host, on_host) in &server.hosts {
        for (key, value) in &on_host.extra {
            find_in_tree(&["hosts", host, "extra", key].map(str::to_owned), value, &mut secrets);
        }
    }
    secrets
}

/// The same among native keys, such as a role's `extra`.
pub fn find_in_keys(keys: &Map<String, Value>) -> Vec<Secret> {
    let mut secrets = Vec::new();
    for (key, value) in keys {
        find_in_tree(std::slice::from_ref(key), value, &mut secrets);
    }
    secrets
}

fn find_in_tree(path: &[String], value: &Value, secrets: &mut Vec<Secret>) {
    let below = |key: String| [path, &[key]].concat();
    match value {
        Value::String(text) if looks_secret(&path[path.len() - 1], text) => {
            secrets.push(Secret { path: path.to_vec(), text: text.clone() });
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                let path = below(index.to_string());
                let flag = items[..index].last().and_then(Value::as_str).unwrap_or_default();
                match item.as_str() {
                    Some(text)
                        if flag.starts_with('-') && !flag.contains('=') && looks_secret(flag, text) =>
                    {
                        secrets.push(Secret { path, text: text.to_owned() });
                    }
                    _ => find_in_tree(&path, item, secrets),
                }
            }
        }
        Value::Object(map) => {
            for (key, item) in map {
                find_in_tree(&below(key.clone()), item, secrets);
            }
        }
        _ => {}
    }
}

/// `name` is the key or the flag that the text is the value of.
pub fn looks_secret(name: &str, text: &str) -> bool {
    if is_secret_name(name) && could_be_secret(text) || text.contains("PRIVATE KEY-----") {
        return true;
    }
    if let Some((header, value)) = text.split_once(": ")
        && !header.contains(' ')
        && is_secret_name(header)
        && could_be_secret(value)
    {
        return true;
    }
    text.split([' ', '?', '&', ';', '#']).any(|word| {
        let is_assignment =
            word.split_once('=').is_some_and(|(name, value)| is_secret_name(name) && could_be_secret(value));
        is_assignment || has_password(word) || word.split(['=', '/', ':', '@', '"', '\'']).any(is_token)
    })
}

pub fn is_secret_name(name: &str) -> bool {
    let last_word = match name.rfind(['_', '-', '.']) {
        Some(separator) => &name[separator + 1..],
        None if name.contains(char::is_lowercase) => &name[name.rfind(char::is_uppercase).unwrap_or(0)..],
        None => name,
    };
    let last_word = last_word.to_lowercase();
    SECRET_WORDS.contains(&last_word.as_str()) || last_word.ends_with("password")
}

/// A switch, a path and a reference to a variable are no secrets, whatever they are called.
fn could_be_secret(text: &str) -> bool {
    let is_switch = ["", "true", "false", "0", "1", "none"].contains(&text.to_lowercase().as_str());
    let is_path = ["/", "./", "../", "~/"].iter().any(|start| text.starts_with(start));
    !is_switch && !is_path && !text.starts_with("--") && !super::refers_to_variable(text)
}

fn is_token(word: &str) -> bool {
    word.len() >= MIN_TOKEN_BYTES
        && TOKEN_STARTS.iter().any(|start| word.starts_with(start))
        && word.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase())
}

/// Whether it is an address such as `postgres://user:password@host`.
fn has_password(word: &str) -> bool {
    let Some((_, rest)) = word.split_once("://") else { return false };
    let authority = rest.split('/').next().unwrap_or(rest);
    let Some((user_and_password, _)) = authority.rsplit_once('@') else { return false };
    user_and_password.split_once(':').is_some_and(|(_, password)| could_be_secret(password))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_credential_shows_by_its_name_or_its_shape() {
        let token = format!("ghp_{}", "a1".repeat(18));
        let secrets = [
            ("API_KEY", "hunter2"),
            ("X-Api-Key", "abc"),
            ("clientSecret", "abc"),
            ("PGPASSWORD", "abc"),
            ("Authorization", "Bearer abc"),
            ("--token", "abc"),
            ("", "--api-key=abc"),
            ("", "Authorization: Bearer abc"),
            ("DB_URL", "postgres://app:hunter2@db/app"),
            ("url", "https://example.com/mcp?team=a&api_key=abc"),
            ("url", &format!("https://example.com/{token}/mcp")),
            ("ANYTHING", &token),
        ];
        for (name, text) in secrets {
            assert!(looks_secret(name, text), "{name}: {text}");
        }
        let harmless = [
            ("TOKEN_FILE", "token.txt"),
            ("MAX_TOKENS", "4000"),
            ("SSH_KEY", "~/.ssh/id"),
            ("USE_TOKEN", "true"),
            ("--no-token", "--verbose"),
            ("API_KEY", "${API_KEY}"),
            ("", "exec server --token=$TOKEN"),
            ("", "sk-learn-model-server-for-mcp"),
            ("DB_URL", "postgres://app@db:5432/app"),
            ("url", "https://example.com:8443/mcp?team=a"),
            ("monkey", "banana"),
        ];
        for (name, text) in harmless {
            assert!(!looks_secret(name, text), "{name}: {text}");
        }
    }
}
