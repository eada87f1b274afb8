//! Sorts an agent's keys into those of a role, those that its host acts on, and the rest.

use std::collections::HashMap;

use minijinja::value::Serde;
use minijinja::{Expression, context};
use serde_json::{Map, Value};

use super::convert::{HostFiles, SkippedFile};
use super::find::{FoundAgent, Origin};
use super::frontmatter;
use super::host::SourceHost;
use super::translation::{Translation, Verbatim};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::key_path::KeyPath;
use crate::base::path::RelPath;
use crate::base::{parallel, text};
use crate::format::Format;
use crate::format::document::{self, Document, Malformed};
use crate::host::view::Flaw;
use crate::pack::{Language, Nature, OptionalField, Reading, template};

/// Hosts take the credentials for an MCP server or a hook under keys with these endings.
const CREDENTIAL_KEY_ENDINGS: [&str; 2] = ["env", "headers"];

/// An agent in its host's own terms.
pub struct NativeAgent<'a> {
    pub host: &'a SourceHost<'a>,
    /// Where the role's file goes.
    pub path: RelPath,
    pub origin: Origin,
    pub name: String,
    pub description: String,
    pub instructions: String,
    /// The other keys that the host acts on.
    pub keys: Map<String, Value>,
    /// The keys that it does not know, or ignores. One below the top level is dotted.
    pub set_aside: Map<String, Value>,
    /// What `keys` let it use.
    pub reading: Reading,
    /// `keys` in a policy's terms.
    pub translation: Translation,
    /// A phrase for each thing about the file that the user should hear of.
    pub repairs: Vec<String>,
}

/// Reads agents of the host of `found`. Of two whose names a policy cannot tell apart, the first is taken.
pub fn read_all<'a>(
    found: &HostFiles<'a>,
    originals: &[FoundAgent],
    skipped: &mut Vec<SkippedFile>,
) -> Result<Vec<NativeAgent<'a>>, Diagnostics> {
    let host = found.host;
    let environment = template::environment(Language::En, &[], 0);
    let delegates =
        host.agents.delegates.as_ref().map(|expression| environment.compile_expression(expression));
    let delegates = delegates.transpose();
    let delegates = delegates
        .map_err(|error| template::explain(&error).at(host.pack.place(&["host", "agents", "delegates"])))?;
    let settings = minijinja::Value::from(Serde(&found.settings));
    let servers: Vec<_> = found.servers.iter().map(|server| server.name.clone()).collect();
    let results = parallel::map(originals, |agent| {
        NativeAgent::read(host, agent, delegates.as_ref(), &settings, &servers)
    });

    let mut agents = Vec::new();
    let mut owners = NameOwners { in_use: &found.names, taken: HashMap::new() };
    for (original, result) in originals.iter().zip(results) {
        match result.and_then(|agent| owners.claim(&agent.name, original).map(|()| agent)) {
            Ok(agent) => agents.push(agent),
            Err(problem) => skipped.push(SkippedFile::new(&original.origin.label(), problem)),
        }
    }
    Ok(agents)
}

impl<'a> NativeAgent<'a> {
    /// Whether these are its instructions, but for blank lines around them.
    pub fn has_instructions(&self, instructions: &str) -> bool {
        without_outer_blank_lines(instructions) == without_outer_blank_lines(&self.instructions)
    }

    /// Whether a model may start it.
    pub fn is_subagent(&self) -> bool {
        let agents = self.host.agents;
        let mut keys = self.keys.clone();
        if let Some(key) = &agents.fields.description
            && !self.description.is_empty()
        {
            keys.insert(key.clone(), self.description.as_str().into());
        }
        agents.nature(&self.name, &keys) == Nature::Subagent
    }

    /// Whether two values of one of its keys mean the same to the host.
    pub fn means_the_same(&self, key: &str, one: &Value, other: &Value) -> bool {
        let host = self.host;
        // A policy spells a model or an effort as the host's catalogue does, whatever the file had.
        if (host.model_key() == Some(key) || host.effort_key() == Some(key))
            && let (Value::String(one), Value::String(other)) = (one, other)
        {
            return one.trim().eq_ignore_ascii_case(other.trim());
        }
        let is_only_child = host.agents.always.iter().all(|(key, value)| self.keys.get(key) == Some(value));
        host.spec.grants_the_same(key, (one, other), is_only_child)
    }

    /// An error is the reason to skip the file.
    fn read(
        host: &'a SourceHost<'a>,
        found: &FoundAgent,
        delegates: Option<&Expression<'_, '_>>,
        settings: &minijinja::Value,
        servers: &[String],
    ) -> Result<NativeAgent<'a>, Diagnostic> {
        let mut repairs = found.remarks.clone();
        let Document { mut keys, body } = as_meant(host, found, &mut repairs).map_err(|malformed| {
            Diagnostic::error(Code::Syntax, format!("{} (line {})", malformed.message, malformed.line))
        })?;
        let Texts { name, description, instructions } = take_texts(host, &mut keys, &found.name, &body)?;

        read_empty_tools_as_none(host, &mut keys, &mut repairs);
        warn_of_credentials(&keys, &mut repairs);
        gather_unknown_keys(host, &mut keys, &mut repairs);
        let mut known_keys = Map::new();
        let mut set_aside = Map::new();
        for (key, value) in keys {
            if !host.knows_key(&key) {
                set_aside.insert(key, value);
            } else if value.is_null() {
                repairs.push(format!("`{key}` has no value, and is left out"));
            } else {
                known_keys.insert(key, value);
            }
        }
        set_ignored_keys_aside(host, &mut known_keys, &mut set_aside);

        let values = context! { name => name.as_str(), keys => Serde(&known_keys), body => instructions.as_str(), settings => settings.clone() };
        let delegates = delegates.map(|expression| expression.eval(values)).transpose();
        let delegates = delegates.map_err(|error| template::explain(&error))?.map(|value| value.is_true());
        let reading = host.read_grants(&known_keys, delegates, servers);
        Ok(NativeAgent {
            host,
            path: found.path.clone(),
            origin: found.origin.clone(),
            name,
            description,
            instructions,
            translation: Translation::new(host, &known_keys, reading.clone(), Verbatim::default()),
            keys: known_keys,
            set_aside,
            reading,
            repairs,
        })
    }
}

/// Which agent holds each name on one host.
struct NameOwners<'a> {
    /// See [`HostFiles::names`].
    in_use: &'a HashMap<String, String>,
    /// A folded name, to the first agent that had it.
    taken: HashMap<String, String>,
}

impl NameOwners<'_> {
    /// A repair must not bring back an agent in the place of one that runs.
    fn claim(&mut self, name: &str, agent: &FoundAgent) -> Result<(), Diagnostic> {
        let label = agent.origin.label();
        let owner = match self.in_use.get(name) {
            Some(running) if agent.flaw.is_some() && *running != label => running,
            _ => self.taken.entry(text::fold(name)).or_insert(label.clone()),
        };
        if *owner != label {
            return Err(Diagnostic::error(Code::Duplicate, format!("{owner} has the name `{name}` too")));
        }
        Ok(())
    }
}

/// The agent as its host reads it. Where the host makes no sense of the frontmatter and the author's
/// meaning is plain, that counts, since it may hold limits.
fn as_meant(
    host: &SourceHost<'_>,
    found: &FoundAgent,
    repairs: &mut Vec<String>,
) -> Result<Document, Malformed> {
    let as_read = Document { keys: found.keys.clone(), body: found.body.clone() };
    let Some(text) = &found.text else { return Ok(as_read) };
    let format = host.agents.format();
    match found.flaw {
        Some(Flaw::Syntax) if format == Format::Frontmatter => frontmatter::repair(host, text, repairs),
        Some(Flaw::Syntax) => document::parse(format, text),
        Some(Flaw::Misread) => {
            let title = &host.spec.title;
            let mut made = Vec::new();
            let Ok(repaired) = frontmatter::repair(host, text, &mut made) else {
                repairs
                    .push(format!("{title} takes its frontmatter for instructions, and so does the policy"));
                return Ok(as_read);
            };
            repairs.push(format!("{title} took frontmatter for instructions; now those keys count"));
            repairs.extend(made);
            Ok(repaired)
        }
        Some(Flaw::UnknownKey) | None => {
            if format == Format::Frontmatter {
                repairs.extend(frontmatter::remark(host, text));
            }
            Ok(as_read)
        }
    }
}

struct Texts {
    name: String,
    description: String,
    instructions: String,
}

/// Takes the name and the description out of `keys`. A text that the agent lacks is empty.
fn take_texts(
    host: &SourceHost<'_>,
    keys: &mut Map<String, Value>,
    known_name: &str,
    body: &str,
) -> Result<Texts, Diagnostic> {
    let fields = &host.agents.fields;
    let help = host.misspelled_field(keys);
    let missing = |key: &str| Diagnostic {
        help: help.clone(),
        ..Diagnostic::error(Code::MissingKey, format!("it has no `{key}`"))
    };

    let name = match take_text(keys, fields.name.as_ref())? {
        Some(name) => name.trim().to_owned(),
        None => host.without_own_ending(known_name).to_owned(),
    };
    if name.is_empty() {
        return Err(missing(fields.name.as_deref().unwrap_or("name")));
    }
    let description = take_text(keys, fields.description.as_ref())?.unwrap_or_default();
    if description.is_empty() && host.agents.loading.needs(OptionalField::Description) {
        return Err(missing(fields.description.as_deref().unwrap_or("description")));
    }
    let instructions =
        if host.trims_instructions() { without_outer_blank_lines(body) } else { body.to_owned() };
    if instructions.is_empty() && host.agents.loading.needs(OptionalField::Instructions) {
        return Err(missing(fields.instructions.as_deref().unwrap_or("instructions")));
    }
    Ok(Texts { name, description, instructions })
}

/// `None` if the host has no such key, or the agent's is missing or blank.
fn take_text(keys: &mut Map<String, Value>, key: Option<&String>) -> Result<Option<String>, Diagnostic> {
    let Some(key) = key else { return Ok(None) };
    match keys.shift_remove(key) {
        Some(Value::String(text)) if !text.trim().is_empty() => Ok(Some(text)),
        None | Some(Value::Null | Value::String(_)) => Ok(None),
        Some(_) => Err(Diagnostic::error(Code::BadValue, format!("its `{key}` is not text"))),
    }
}

/// The text without the blank lines around it, and with one final line break.
pub fn without_outer_blank_lines(text: &str) -> String {
    if text.trim().is_empty() {
        return String::new();
    }
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        if !line.trim_ascii().is_empty() {
            break;
        }
        start += line.len();
    }
    format!("{}\n", text[start..].trim_ascii_end())
}

/// Moves the keys that the host accepts and ignores. One that stands for an `access` stays, since it
/// says what the author meant, and the guard can hold that.
fn set_ignored_keys_aside(
    host: &SourceHost<'_>,
    keys: &mut Map<String, Value>,
    set_aside: &mut Map<String, Value>,
) {
    for (key, value) in keys.clone() {
        if host.stands_for_access(&key, &value) {
            continue;
        }
        if host.agents.ignored.lists(&key) {
            keys.shift_remove(&key);
            set_aside.insert(key, value);
            continue;
        }
        for ignored in host.agents.ignored.set_by(&KeyPath::from_iter([&key]), &value) {
            if let Some(value) = document::remove(keys, &ignored.key) {
                set_aside.insert(ignored.key.to_string(), value);
            }
        }
    }
}

/// A key for tools with no value allows none. It must not stay null: a policy would then leave the
/// key out, and a file without it allows every tool.
fn read_empty_tools_as_none(host: &SourceHost<'_>, keys: &mut Map<String, Value>, repairs: &mut Vec<String>) {
    if let Some(key) = &host.agents.tools
        && keys.get(key) == Some(&Value::Null)
    {
        repairs.push(format!("`{key}` has no value, and was read as an empty list"));
        keys[key] = Value::Array(Vec::new());
    }
}

fn warn_of_credentials(keys: &Map<String, Value>, repairs: &mut Vec<String>) {
    if let Some((key, _)) = keys.iter().find(|(key, value)| holds_credentials(key, value)) {
        repairs.push(format!(
            "`{key}` has values that may be secrets; look at them before you commit the policy"
        ));
    }
}

/// Whether a value is, or has inside it, a map of variables or headers with a literal in it.
fn holds_credentials(key: &str, value: &Value) -> bool {
    match value {
        Value::Object(map) if CREDENTIAL_KEY_ENDINGS.iter().any(|ending| key.ends_with(ending)) => {
            map.values().any(is_literal)
        }
        Value::Object(map) => map.iter().any(|(key, value)| holds_credentials(key, value)),
        Value::Array(items) => items.iter().any(|item| holds_credentials(key, item)),
        _ => false,
    }
}

/// Whether a value is text that refers to no variable.
fn is_literal(value: &Value) -> bool {
    value.as_str().is_some_and(|text| !text.contains('$'))
}

/// Some hosts gather the keys that they do not know into one map, and pass that on. This moves such
/// keys there, so that they keep their effect.
fn gather_unknown_keys(host: &SourceHost<'_>, keys: &mut Map<String, Value>, repairs: &mut Vec<String>) {
    let Some(map_key) = &host.agents.gathers else { return };
    for (key, value) in keys.clone() {
        if host.knows_key(&key) || host.agents.mistaken.contains_key(&key) {
            continue;
        }
        let gathered = keys.entry(map_key).or_insert(Value::Object(Map::new()));
        let Value::Object(gathered) = gathered else { return };
        gathered.insert(key.clone(), value);
        keys.shift_remove(&key);

        let title = &host.spec.title;
        let mut repair =
            format!("{title} takes the unknown key `{key}` as one of `{map_key}`, so it moves there");
        if let Some(intended) = host.intended_key(&key) {
            repair += &format!("; did you mean `{intended}`?");
        }
        repairs.push(repair);
    }
}
