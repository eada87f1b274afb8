//! One agent file, read as its host reads it.

use std::collections::HashMap;

use indexmap::IndexMap;
use minijinja::value::Serde;
use minijinja::{Expression, context};
use serde_json::{Map, Value};

use super::find::{self, Found, Original};
use super::host::Host;
use super::reading::{Reading, Verbatim};
use super::{Skip, frontmatter};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::path::RelPath;
use crate::base::{parallel, text};
use crate::format::Format;
use crate::format::document::{self, Document};
use crate::pack::{Language, Nameless, template};

/// How the keys end under which hosts take credentials for an MCP server or a hook.
const CREDENTIAL_KEYS: [&str; 2] = ["env", "headers"];

pub struct Agent<'a> {
    pub host: &'a Host<'a>,
    pub path: RelPath,
    pub name: String,
    pub description: String,
    pub instructions: String,
    /// The other keys that the host knows.
    pub keys: Map<String, Value>,
    /// The keys that it does not know.
    pub ignored: Map<String, Value>,
    pub delegates: bool,
    /// How a policy says `keys`.
    pub reading: Reading,
    /// A phrase for each thing that the user should hear of.
    pub notes: Vec<String>,
}

/// The agents among a host's files. Of two with one name, the first is taken.
pub fn read_all<'a>(host: &'a Host<'a>, found: &Found, skips: &mut Vec<Skip>) -> Result<Vec<Agent<'a>>> {
    let environment = template::environment(Language::En, &[], 0);
    let place = host.pack.place(&["host", "agents", "delegates"]);
    let delegates = environment
        .compile_expression(host.agents.delegates.as_deref().unwrap_or("true"))
        .map_err(|error| template::explain(&error).at(place))?;
    let results = parallel::map(&found.originals, |original| Agent::read(host, original, &delegates));

    let (mut agents, mut taken) = (Vec::new(), HashMap::new());
    for (original, result) in found.originals.iter().zip(results) {
        let result = result.and_then(|agent| {
            let is_declared = original.declaration.as_ref().is_some_and(|own| own.name == agent.name);
            let settings = found.declared.get(&agent.name).filter(|_| !is_declared).map(String::as_str);
            let path = original.path.as_str();
            match settings.unwrap_or_else(|| *taken.entry(text::fold(&agent.name)).or_insert(path)) {
                owner if owner == path => Ok(agent),
                owner => Err(Diagnostic::error(
                    Code::Duplicate,
                    format!("{owner} has the name `{}` too", agent.name),
                )),
            }
        });
        match result {
            Ok(agent) => agents.push(agent),
            Err(why) => skips.push(Skip::new(original.path.as_str(), why)),
        }
    }
    Ok(agents)
}

impl<'a> Agent<'a> {
    fn read(
        host: &'a Host<'a>,
        original: &Original,
        delegates: &Expression<'_, '_>,
    ) -> std::result::Result<Agent<'a>, Diagnostic> {
        let parsed = match host.format() {
            Format::Frontmatter => frontmatter::parse(host, &original.text),
            format => document::parse(format, &original.text).map(|document| (document, Vec::new())),
        };
        let (Document { mut keys, body }, mut notes) = parsed.map_err(|malformed| {
            Diagnostic::error(Code::Syntax, format!("{} (line {})", malformed.message, malformed.line))
        })?;
        if let Some(declaration) = &original.declaration {
            let lacks_name = host.agents.fields.name.as_ref().is_none_or(|key| !keys.contains_key(key));
            let is_needed = lacks_name || declaration.keys.keys().any(|key| !keys.contains_key(key));
            if let Some(file) = declaration.private_file.as_ref().filter(|_| is_needed) {
                return Err(find::private(&format!("part of it is in {file}, which")));
            }
            for (key, value) in &declaration.keys {
                keys.entry(key).or_insert_with(|| value.clone());
            }
        }

        let fields = &host.agents.fields;
        let mut take = |key: &Option<String>, field: &str, default: Option<&str>| {
            let value = key.as_ref().and_then(|key| keys.shift_remove(key)).filter(|value| !value.is_null());
            let key = key.as_deref().unwrap_or(field);
            match value.or(default.map(Value::from)) {
                Some(Value::String(text)) if !text.trim().is_empty() => Ok(text),
                Some(Value::String(_)) => {
                    Err(Diagnostic::error(Code::BadValue, format!("its `{key}` text is blank")))
                }
                Some(_) => Err(Diagnostic::error(Code::BadValue, format!("its `{key}` is not text"))),
                None => {
                    let slip =
                        keys.keys().find(|own| !host.knows(own) && host.meant(own).as_deref() == Some(key));
                    let help = slip.map(|slip| format!("is `{slip}` meant to be `{key}`?"));
                    Err(Diagnostic {
                        help,
                        ..Diagnostic::error(Code::MissingKey, format!("it has no `{key}`"))
                    })
                }
            }
        };
        let name = take(&fields.name, "name", default_name(host, original))?.trim().to_owned();
        let description = take(&fields.description, "description", None)?;
        let body = fields.instructions.is_none().then(|| trimmed(&body));
        let instructions = take(&fields.instructions, "instructions", body.as_deref())?;

        // To a policy a null says "leave the key out", and no list of tools means all of them.
        if let Some(key) = host.agents.tools.as_ref().filter(|&key| keys.get(key) == Some(&Value::Null)) {
            notes.push(format!("`{key}` has no value, and was read as an empty list"));
            keys[key] = Value::Array(Vec::new());
        }
        if let Some((key, _)) = keys.iter().find(|(key, value)| holds_credentials(key, value)) {
            notes.push(format!(
                "`{key}` has values that may be secrets; look at them before you commit the policy"
            ));
        }
        gather(host, &mut keys, &mut notes);
        let (mut keys, ignored): (Map<_, _>, _) = keys.into_iter().partition(|(key, _)| host.knows(key));
        let empty = keys.iter().filter(|(_, value)| value.is_null());
        notes.extend(empty.map(|(key, _)| format!("`{key}` has no value, and is left out")));
        keys.retain(|_, value| !value.is_null());

        let delegates = delegates.eval(context! { keys => Serde(&keys) });
        let delegates = delegates.map_err(|error| template::explain(&error))?.is_true();
        let reading = Reading::new(host, &keys, delegates, Verbatim::default());
        let path = original.path.clone();
        Ok(Agent { host, path, name, description, instructions, keys, ignored, delegates, reading, notes })
    }

    /// Whether `instructions` would tell this agent the same as its own.
    pub fn is_told(&self, instructions: &str) -> bool {
        match self.host.agents.fields.instructions {
            Some(_) => instructions == self.instructions,
            None => trimmed(instructions) == self.instructions,
        }
    }
}

fn default_name<'o>(host: &Host<'_>, original: &'o Original) -> Option<&'o str> {
    let path = original.path.as_str();
    match (&original.declaration, host.agents.nameless) {
        (Some(declaration), _) => Some(&declaration.name),
        (None, Some(Nameless::Path)) => host.below_folder(path).map(|path| host.without_ending(path)),
        (None, Some(Nameless::Stem)) => Some(host.stem(path)),
        (None, None) => host.agents.fields.name.is_none().then(|| host.stem(path)),
    }
}

/// Moves unknown keys to where the host would put them, if it has a use for them.
fn gather(host: &Host<'_>, keys: &mut Map<String, Value>, notes: &mut Vec<String>) {
    let Some(into) = &host.agents.gathers else { return };
    let is_stray = |key: &&String| !host.knows(key) && !host.agents.mistaken.contains_key(*key);
    for key in keys.keys().filter(is_stray).cloned().collect::<Vec<_>>() {
        let value = keys[&key].clone();
        let Value::Object(map) = keys.entry(into).or_insert(Map::new().into()) else { return };
        map.insert(key.clone(), value);
        keys.shift_remove(&key);
        let hint = host.meant(&key).map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default();
        notes.push(format!(
            "{} takes the unknown key `{key}` as one of `{into}`, so it moves there{hint}",
            host.facts.title
        ));
    }
}

/// A body without the blank lines around it, which hosts drop.
fn trimmed(body: &str) -> String {
    let blank = body.split_inclusive('\n').take_while(|line| line.trim_ascii().is_empty());
    format!("{}\n", body[blank.map(str::len).sum()..].trim_ascii_end())
}

/// A warning for each note, and one for each unknown key however many files have it.
pub fn remarks(agents: &[Agent<'_>]) -> Diagnostics {
    let mut remarks = Diagnostics::default();
    let mut unknown: IndexMap<_, (&Host<'_>, Vec<_>)> = IndexMap::new();
    for agent in agents {
        let (host, path) = (agent.host, agent.path.as_str());
        let notes = agent.notes.iter().chain(&agent.reading.notes);
        remarks
            .0
            .extend(notes.map(|note| Diagnostic::warning(Code::ImportRepair, format!("{path}: {note}"))));
        for key in agent.ignored.keys() {
            unknown.entry((host.name(), key)).or_insert((host, Vec::new())).1.push(path);
        }
    }
    for ((_, key), (host, paths)) in unknown {
        let message = format!(
            "{} does not know the key `{key}`, so it moves to `ignored` in the policy, from {}",
            host.facts.title,
            text::names(&paths)
        );
        let help = host.meant(key).map(|meant| format!("did you mean `{meant}`?"));
        remarks.push(Diagnostic { help, ..Diagnostic::warning(Code::ImportRepair, message) });
    }
    remarks
}

/// Whether a value is or has a map of variables or headers with a literal in it.
fn holds_credentials(key: &str, value: &Value) -> bool {
    let is_literal = |value: &Value| value.as_str().is_some_and(|text| !text.contains('$'));
    match value {
        Value::Object(map) if CREDENTIAL_KEYS.iter().any(|ending| key.ends_with(ending)) => {
            map.values().any(is_literal)
        }
        Value::Object(map) => map.iter().any(|(key, value)| holds_credentials(key, value)),
        Value::Array(items) => items.iter().any(|item| holds_credentials(key, item)),
        _ => false,
    }
}
