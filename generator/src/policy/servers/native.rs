//! A server's entry in a host's own file: written from the policy's terms, and read back into them.

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::Flaw;
use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;
use crate::pack::Servers;
use crate::policy::syntax::{Server, ServerValue};

pub(super) const AUTHORIZATION: &str = "Authorization";

const BEARER: &str = "Bearer ";

/// What stands for the variable's name in a pack's `variable`.
const NAME: &str = "NAME";

/// The message of a flaw is a phrase that follows the host's name.
pub fn write(facts: &Servers, server: &Server) -> Result<Map<String, Value>, Flaw> {
    let mut entry = match &server.url {
        Some(url) => remote_entry(facts, server, url)?,
        None => local_entry(facts, server)?,
    };
    entry.retain(|_, value| !is_empty(value));
    Ok(entry)
}

fn local_entry(facts: &Servers, server: &Server) -> Result<Map<String, Value>, Flaw> {
    let keys = &facts.local;
    let mut entry = keys.always.clone();
    let mut arguments = Vec::new();
    for (index, argument) in server.args.iter().enumerate() {
        let Some(text) = spell(facts, argument) else {
            let help = "pass it under `env`, and let a script make the argument of it";
            return Err(cannot(
                &["args", &index.to_string()],
                "cannot put a variable into an argument",
                help,
            ));
        };
        arguments.push(text);
    }
    let command = server.command.clone().unwrap_or_default();
    if let Some(key) = &keys.args {
        entry.insert(keys.command.clone(), command.into());
        entry.insert(key.clone(), arguments.into());
    } else {
        arguments.insert(0, command);
        entry.insert(keys.command.clone(), arguments.into());
    }

    let mut variables = Map::new();
    let mut passed = Vec::new();
    for (name, value) in &server.env {
        if let Some(text) = spell(facts, value) {
            variables.insert(name.clone(), text.into());
        } else if keys.passed.is_some() && variable_of(value) == Some(name) {
            passed.push(name.clone());
        } else {
            let help = format!("call the variable `{name}`");
            return Err(cannot(&["env", name], "cannot give a variable another name", &help));
        }
    }
    entry.insert(keys.env.clone(), variables.into());
    entry.extend(keys.passed.iter().map(|key| (key.clone(), passed.clone().into())));
    Ok(entry)
}

fn remote_entry(facts: &Servers, server: &Server, url: &str) -> Result<Map<String, Value>, Flaw> {
    let keys = &facts.remote;
    let no_variable = |path: &[&str]| cannot(path, "cannot put a variable into a header", "remove it");
    let mut entry = keys.always.clone();
    entry.insert(keys.url.clone(), url.into());
    let mut headers = Map::new();
    if let Some(token) = &server.bearer {
        if let (Some(key), Some(variable)) = (&keys.bearer, variable_of(token)) {
            entry.insert(key.clone(), variable.as_str().into());
        } else {
            let token = spell(facts, token).ok_or_else(|| no_variable(&["bearer"]))?;
            headers.insert(AUTHORIZATION.to_owned(), format!("{BEARER}{token}").into());
        }
    }
    let mut from_variables = Map::new();
    for (name, value) in &server.headers {
        match (spell(facts, value), variable_of(value)) {
            (Some(text), _) => headers.insert(name.clone(), text.into()),
            (None, Some(variable)) if keys.header_variables.is_some() => {
                from_variables.insert(name.clone(), variable.as_str().into())
            }
            (None, _) => return Err(no_variable(&["headers", name])),
        };
    }
    entry.insert(keys.headers.clone(), headers.into());
    entry.extend(keys.header_variables.iter().map(|key| (key.clone(), from_variables.clone().into())));
    Ok(entry)
}

/// The server that an entry declares, and the keys that a policy has no word for. `None` if the entry is
/// of a kind that a policy cannot declare.
pub fn read(facts: &Servers, entry: &Map<String, Value>) -> Option<(Server, Map<String, Value>)> {
    let mut rest = entry.clone();
    rest.retain(|_, value| !is_empty(value));
    let mut server = Server::default();
    let always = if let Some(url) = rest.shift_remove(&facts.remote.url) {
        server.url = Some(url.as_str()?.to_owned());
        read_remote(facts, &mut rest, &mut server)?;
        &facts.remote.always
    } else {
        read_local(facts, &mut rest, &mut server)?;
        rest.retain(|key, value| facts.local.implied.get(key) != Some(value));
        &facts.local.always
    };
    for (key, value) in always {
        if rest.shift_remove(key).as_ref() != Some(value) {
            return None;
        }
    }
    Some((server, rest))
}

fn read_local(facts: &Servers, rest: &mut Map<String, Value>, server: &mut Server) -> Option<()> {
    let keys = &facts.local;
    let command = rest.shift_remove(&keys.command)?;
    let mut words: Vec<String> = match &keys.args {
        Some(key) => [vec![command.as_str()?.to_owned()], take(rest, key)?].concat(),
        None => serde_json::from_value(command).ok()?,
    };
    if words.is_empty() {
        return None;
    }
    server.command = Some(words.remove(0));
    server.args = words.iter().map(|word| unspell(facts, word)).collect();
    for (name, text) in take::<IndexMap<String, String>>(rest, &keys.env)? {
        server.env.insert(name, unspell(facts, &text));
    }
    if let Some(key) = &keys.passed {
        for name in take::<Vec<String>>(rest, key)? {
            server.env.insert(name.clone(), ServerValue::Variable { env: name });
        }
    }
    Some(())
}

fn read_remote(facts: &Servers, rest: &mut Map<String, Value>, server: &mut Server) -> Option<()> {
    let keys = &facts.remote;
    for (name, text) in take::<IndexMap<String, String>>(rest, &keys.headers)? {
        let token = text.strip_prefix(BEARER).map(|token| unspell(facts, token));
        if name == AUTHORIZATION && token.as_ref().and_then(variable_of).is_some() {
            server.bearer = token;
        } else {
            server.headers.insert(name, unspell(facts, &text));
        }
    }
    if let Some(variable) = keys.bearer.as_ref().and_then(|key| rest.shift_remove(key)) {
        server.bearer = Some(ServerValue::Variable { env: variable.as_str()?.to_owned() });
    }
    if let Some(key) = &keys.header_variables {
        for (name, env) in take::<IndexMap<String, String>>(rest, key)? {
            server.headers.insert(name, ServerValue::Variable { env });
        }
    }
    Some(())
}

/// Takes a key's value out. It is empty if the key is absent, and `None` if it has another type.
fn take<T: Default + serde::de::DeserializeOwned>(entry: &mut Map<String, Value>, key: &str) -> Option<T> {
    match entry.shift_remove(key) {
        Some(value) => serde_json::from_value(value).ok(),
        None => Some(T::default()),
    }
}

pub(super) fn refers_to_variable(facts: &Servers, entry: &Value) -> bool {
    let Some((start, _)) = facts.variable.as_ref().and_then(|form| form.split_once(NAME)) else {
        return false;
    };
    entry.to_string().contains(start)
}

/// `None` for a variable, on a host that has no way to refer to one in a text.
fn spell(facts: &Servers, value: &ServerValue) -> Option<String> {
    match value {
        ServerValue::Literal(text) => Some(text.clone()),
        ServerValue::Variable { env } => Some(facts.variable.as_ref()?.replace(NAME, env)),
    }
}

fn unspell(facts: &Servers, text: &str) -> ServerValue {
    if let Some((before, after)) = facts.variable.as_ref().and_then(|form| form.split_once(NAME))
        && let Some(name) = text.strip_prefix(before).and_then(|rest| rest.strip_suffix(after))
        && is_variable_name(name)
    {
        return ServerValue::Variable { env: name.to_owned() };
    }
    ServerValue::Literal(text.to_owned())
}

fn variable_of(value: &ServerValue) -> Option<&String> {
    if let ServerValue::Variable { env } = value { Some(env) } else { None }
}

pub fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

fn is_empty(value: &Value) -> bool {
    value.as_array().is_some_and(Vec::is_empty) || value.as_object().is_some_and(Map::is_empty)
}

fn cannot(path: &[&str], phrase: &str, help: &str) -> Flaw {
    Flaw::new(path, Diagnostic::error(Code::BadValue, phrase).help(help))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pack::{Pack, builtin};

    fn random_value(random: &mut fastrand::Rng, name: &str) -> ServerValue {
        match random.choice(["a b", "-x", "Bearer", "\"'", "$"]).filter(|_| random.bool()) {
            Some(text) => ServerValue::Literal(text.to_owned()),
            None => ServerValue::Variable { env: name.to_owned() },
        }
    }

    #[test]
    fn every_host_reads_back_the_server_that_it_was_given() {
        let mut random = fastrand::Rng::with_seed(4);
        let mut written = 0;
        for pack in builtin::packs().map(|name| Pack::builtin(name).unwrap()) {
            let Some(facts) = pack.spec().and_then(|spec| spec.servers.as_ref()) else { continue };
            for _ in 0..100 {
                let values = ["ONE", "TWO"].iter().take(random.usize(..3));
                let values = values.map(|&name| (name.to_owned(), random_value(&mut random, name))).collect();
                let server = if random.bool() {
                    let args = (0..random.usize(..3)).map(|_| random_value(&mut random, "ARG")).collect();
                    Server { command: Some("run".to_owned()), args, env: values, ..Server::default() }
                } else {
                    let bearer = random
                        .choice([None, Some(ServerValue::Variable { env: "TOKEN".to_owned() })])
                        .unwrap();
                    Server {
                        url: Some("https://example.com".to_owned()),
                        bearer,
                        headers: values,
                        ..Server::default()
                    }
                };
                match write(facts, &server) {
                    Ok(entry) => assert_eq!(read(facts, &entry), Some((server, Map::new())), "{}", pack.name),
                    Err(flaw) => assert!(facts.variable.is_none() && flaw.path[0] == "args", "{}", pack.name),
                }
                written += 1;
            }
        }
        assert!(written >= 600);
    }
}
