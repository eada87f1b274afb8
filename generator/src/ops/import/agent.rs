//! Reads an agent file as its host reads it.

use std::collections::HashMap;

use minijinja::value::Serde;
use minijinja::{Expression, context};
use serde_json::{Map, Value};

use super::convert::{AgentFile, Declaration, HostFiles, SkippedFile};
use super::frontmatter;
use super::host::SourceHost;
use super::translation::{Translation, Verbatim};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::path::RelPath;
use crate::base::{parallel, text};
use crate::format::Format;
use crate::format::document::{self, Document};
use crate::pack::{Language, Nameless, template};

/// Hosts take the credentials for an MCP server or a hook under keys with these endings.
const CREDENTIAL_KEY_ENDINGS: [&str; 2] = ["env", "headers"];

/// An agent in its host's own terms.
pub struct NativeAgent<'a> {
    pub host: &'a SourceHost<'a>,
    pub path: RelPath,
    pub name: String,
    pub description: String,
    pub instructions: String,
    /// The other keys that the host knows.
    pub keys: Map<String, Value>,
    /// The keys that it does not know.
    pub unknown_keys: Map<String, Value>,
    /// Whether it may start other agents.
    pub delegates: bool,
    /// `keys` in a policy's terms.
    pub translation: Translation,
    /// A phrase for each thing about the file that the user should hear of.
    pub repairs: Vec<String>,
}

/// The agents in a host's files. Of two with one name, the first is taken.
pub fn read_all<'a>(
    found: &HostFiles<'a>,
    skipped: &mut Vec<SkippedFile>,
) -> Result<Vec<NativeAgent<'a>>, Diagnostics> {
    let host = found.host;
    let environment = template::environment(Language::En, &[], 0);
    let delegates = environment
        .compile_expression(host.agents.delegates.as_deref().unwrap_or("true"))
        .map_err(|error| template::explain(&error).at(host.pack.place(&["host", "agents", "delegates"])))?;
    let results = parallel::map(&found.files, |file| NativeAgent::read(host, file, &delegates));

    let mut agents = Vec::new();
    let mut owners = NameOwners { declared_in: &found.declared_in, files: HashMap::new() };
    for (file, result) in found.files.iter().zip(results) {
        let agent = match result {
            Ok(agent) => agent,
            Err(problem) => {
                skipped.push(SkippedFile::new(file.path.as_str(), problem));
                continue;
            }
        };
        match owners.claim(&agent.name, file) {
            Ok(()) => agents.push(agent),
            Err(problem) => skipped.push(SkippedFile::new(file.path.as_str(), problem)),
        }
    }
    Ok(agents)
}

/// The reason to leave a private file out of a policy, which everyone with the repository will read.
pub fn private_file_error(subject: &str) -> Diagnostic {
    let message = format!(
        "{subject} is private: git would not commit it as it is, or does not track it and only you can read it"
    );
    Diagnostic::error(Code::PrivateFile, message)
        .help("if it holds no secret, have git track it plainly, as with `git add --force`, and import again")
}

impl<'a> NativeAgent<'a> {
    /// Whether the host would tell the agent the same with `instructions` as with its own.
    pub fn has_instructions(&self, instructions: &str) -> bool {
        if self.host.trims_instructions() {
            without_outer_blank_lines(instructions) == self.instructions
        } else {
            instructions == self.instructions
        }
    }

    /// An error is the reason to skip the file.
    fn read(
        host: &'a SourceHost<'a>,
        file: &AgentFile,
        delegates: &Expression<'_, '_>,
    ) -> Result<NativeAgent<'a>, Diagnostic> {
        let mut repairs = Vec::new();
        let Document { mut keys, body } = parse(host, &file.text, &mut repairs)?;
        if let Some(declaration) = &file.declaration {
            add_declared_keys(host, declaration, &mut keys)?;
        }

        let fields = &host.agents.fields;
        let name = take_text(host, &mut keys, "name", fields.name.as_deref(), default_name(host, file))?;
        let description = take_text(host, &mut keys, "description", fields.description.as_deref(), None)?;
        let instructions = match &fields.instructions {
            Some(key) => take_text(host, &mut keys, "instructions", Some(key), None)?,
            None => refuse_blank("instructions", without_outer_blank_lines(&body))?,
        };

        read_empty_tools_as_none(host, &mut keys, &mut repairs);
        warn_of_credentials(&keys, &mut repairs);
        gather_unknown_keys(host, &mut keys, &mut repairs);
        let mut known_keys = Map::new();
        let mut unknown_keys = Map::new();
        for (key, value) in keys {
            if !host.knows_key(&key) {
                unknown_keys.insert(key, value);
            } else if value.is_null() {
                repairs.push(format!("`{key}` has no value, and is left out"));
            } else {
                known_keys.insert(key, value);
            }
        }

        let delegates = match delegates.eval(context! { keys => Serde(&known_keys) }) {
            Ok(value) => value.is_true(),
            Err(error) => return Err(template::explain(&error)),
        };
        Ok(NativeAgent {
            host,
            path: file.path.clone(),
            name: name.trim().to_owned(),
            description,
            instructions,
            translation: Translation::new(host, &known_keys, delegates, Verbatim::default()),
            keys: known_keys,
            unknown_keys,
            delegates,
            repairs,
        })
    }
}

/// Which file holds each name on one host.
struct NameOwners<'a> {
    /// See [`HostFiles::declared_in`].
    declared_in: &'a HashMap<String, String>,
    /// A folded name, to the first agent file that had it.
    files: HashMap<String, &'a str>,
}

impl<'a> NameOwners<'a> {
    /// Gives the name to the file, unless an earlier file has it or the settings declare another
    /// role with it.
    fn claim(&mut self, name: &str, file: &'a AgentFile) -> Result<(), Diagnostic> {
        let path = file.path.as_str();
        let is_declared = file.declaration.as_ref().is_some_and(|declaration| declaration.name == name);
        let owner = match self.declared_in.get(name) {
            Some(settings_file) if !is_declared => settings_file.as_str(),
            _ => self.files.entry(text::fold(name)).or_insert(path),
        };
        if owner != path {
            return Err(Diagnostic::error(Code::Duplicate, format!("{owner} has the name `{name}` too")));
        }
        Ok(())
    }
}

fn parse(host: &SourceHost<'_>, text: &str, repairs: &mut Vec<String>) -> Result<Document, Diagnostic> {
    let parsed = match host.agents.format() {
        Format::Frontmatter => frontmatter::parse(host, text, repairs),
        format => document::parse(format, text),
    };
    parsed.map_err(|malformed| {
        Diagnostic::error(Code::Syntax, format!("{} (line {})", malformed.message, malformed.line))
    })
}

/// Fills in from the settings file what the agent's own file lacks.
fn add_declared_keys(
    host: &SourceHost<'_>,
    declaration: &Declaration,
    keys: &mut Map<String, Value>,
) -> Result<(), Diagnostic> {
    if let Some(file) = &declaration.private_file {
        let has_name = host.agents.fields.name.as_ref().is_some_and(|key| keys.contains_key(key));
        let has_declared_keys = declaration.keys.keys().all(|key| keys.contains_key(key));
        if !has_name || !has_declared_keys {
            return Err(private_file_error(&format!("part of it is in {file}, which")));
        }
    }
    for (key, value) in &declaration.keys {
        keys.entry(key).or_insert_with(|| value.clone());
    }
    Ok(())
}

/// What the host calls an agent whose file gives no name. `None` if it drops such an agent.
fn default_name<'f>(host: &SourceHost<'_>, file: &'f AgentFile) -> Option<&'f str> {
    if let Some(declaration) = &file.declaration {
        return Some(&declaration.name);
    }
    let path = file.path.as_str();
    match host.agents.nameless {
        Some(Nameless::Path) => host.nested_stem(path),
        Some(Nameless::Stem) => Some(host.stem(path)),
        // A host with no key for the name can only go by the file.
        None if host.agents.fields.name.is_none() => Some(host.stem(path)),
        None => None,
    }
}

/// Takes the text of a field that every role needs out of `keys`. `key` is where this host keeps
/// the field, if it has a key for it.
fn take_text(
    host: &SourceHost<'_>,
    keys: &mut Map<String, Value>,
    field: &str,
    key: Option<&str>,
    default: Option<&str>,
) -> Result<String, Diagnostic> {
    let value = match key {
        Some(key) => keys.shift_remove(key),
        None => None,
    };
    let label = key.unwrap_or(field);
    match value {
        Some(Value::String(text)) => refuse_blank(label, text),
        None | Some(Value::Null) => match default {
            Some(text) => refuse_blank(label, text.to_owned()),
            None => Err(missing_key_error(host, keys, label)),
        },
        Some(_) => Err(Diagnostic::error(Code::BadValue, format!("its `{label}` is not text"))),
    }
}

fn refuse_blank(label: &str, text: String) -> Result<String, Diagnostic> {
    if text.trim().is_empty() {
        return Err(Diagnostic::error(Code::BadValue, format!("its `{label}` text is blank")));
    }
    Ok(text)
}

fn missing_key_error(host: &SourceHost<'_>, keys: &Map<String, Value>, missing: &str) -> Diagnostic {
    let error = Diagnostic::error(Code::MissingKey, format!("it has no `{missing}`"));
    for key in keys.keys() {
        if !host.knows_key(key) && host.intended_key(key).as_deref() == Some(missing) {
            return error.help(format!("is `{key}` meant to be `{missing}`?"));
        }
    }
    error
}

/// The text without the blank lines around it, which hosts drop, and with one final line break.
fn without_outer_blank_lines(text: &str) -> String {
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        if !line.trim_ascii().is_empty() {
            break;
        }
        start += line.len();
    }
    format!("{}\n", text[start..].trim_ascii_end())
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
