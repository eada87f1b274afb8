//! Joins the rules or the commands of several hosts, and says each in a policy's words.

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::file::{Kind, PromptFile};
use crate::base::diagnostic::Result;
use crate::base::path::RelPath;
use crate::ops::import::names::FreeNames;
use crate::ops::import::role_source::fits_a_file;
use crate::pack::{ARGUMENTS, Each};
use crate::policy::Policy;

/// A text past either limit gets a file of its own.
const MAX_INLINE_LINES: usize = 3;
const MAX_INLINE_BYTES: usize = 300;

/// The files that become one rule or one command.
pub struct Entry<'a> {
    pub id: String,
    /// At most one for each host, and at least one in all.
    files: Vec<&'a PromptFile<'a>>,
}

/// Files of one name become one entry. Rules must also say the same, since hosts may share their files.
pub fn join<'a>(files: impl Iterator<Item = &'a PromptFile<'a>>) -> Vec<Entry<'a>> {
    let mut by_stem: IndexMap<String, Vec<Vec<&PromptFile<'_>>>> = IndexMap::new();
    for file in files {
        let groups = by_stem.entry(file.stem().to_lowercase()).or_default();
        let fits = |other: &&PromptFile<'_>| {
            let is_same_rule = other.text == file.text && other.paths() == file.paths();
            other.host.name() != file.host.name() && (file.kind == Kind::Command || is_same_rule)
        };
        match groups.iter_mut().find(|group| group.iter().all(fits)) {
            Some(group) => group.push(file),
            None => groups.push(vec![file]),
        }
    }
    // A file at the top keeps its name, whatever those in folders are called.
    by_stem.sort_by_cached_key(|stem, _| (stem.contains('/'), stem.clone()));

    let mut ids = FreeNames::without(&[]);
    let mut entries = Vec::new();
    for (stem, groups) in by_stem {
        for files in groups {
            let id = ids.claim(&[&stem, &format!("{stem}-{}", files[0].host.name())]);
            entries.push(Entry { id, files });
        }
    }
    entries
}

impl Entry<'_> {
    /// Host, to the file that the entry was made from.
    pub fn originals(&self) -> IndexMap<String, String> {
        self.files.iter().map(|file| (file.host.name().to_owned(), file.path.to_string())).collect()
    }

    /// A long text goes into `texts`, as a file of `folder`.
    pub fn keys(
        &self,
        policy: &Policy,
        folder: &str,
        texts: &mut Vec<(RelPath, String)>,
    ) -> Result<Map<String, Value>> {
        let lead = self.files.iter().copied().find(|file| !is_native(file)).unwrap_or(self.files[0]);
        let described = self.files.iter().map(|file| file.description()).find(|text| !text.is_empty());
        let role = role_of(lead, policy);
        let role = role.filter(|_| self.files.iter().all(|file| role_of(file, policy) == role));

        let mut keys = Map::new();
        if let Some(description) = described {
            keys.insert("description".to_owned(), description.into());
        }
        if !lead.paths().is_empty() {
            keys.insert("paths".to_owned(), lead.paths().into());
        }
        if let Some(role) = role {
            keys.insert("role".to_owned(), role.into());
        }
        // Another host would not expand such a text, or would run it without the agent that it names.
        let is_bound =
            is_native(lead) || role.is_none() && self.files.iter().any(|file| agent_of(file).is_some());
        if is_bound || self.files.len() < policy.rendered_hosts().count() {
            keys.insert("only".to_owned(), self.files.iter().map(|file| file.host.name()).collect());
        }
        let shared_text = text_of(lead);
        keys.insert(
            "text".to_owned(),
            text_or_file(&shared_text, &format!("{folder}/{}.md", self.id), texts)?,
        );

        let mut by_host = Map::new();
        for file in &self.files {
            let host = file.host.name();
            let mut own = Map::new();
            if usual_path(file, &self.id).as_deref() != Some(file.path.as_str()) {
                own.insert("path".to_owned(), file.path.as_str().into());
            }
            if is_native(file) {
                own.insert("native".to_owned(), true.into());
            }
            if text_of(file) != shared_text {
                let path = format!("{folder}/{host}/{}.md", self.id);
                own.insert("text".to_owned(), text_or_file(&text_of(file), &path, texts)?);
            }
            if !file.extra.is_empty() {
                own.insert("extra".to_owned(), file.extra.clone().into());
            }
            if !own.is_empty() {
                by_host.insert(host.to_owned(), own.into());
            }
        }
        if !by_host.is_empty() {
            keys.insert("hosts".to_owned(), by_host.into());
        }
        Ok(keys)
    }
}

/// The text with a policy's word for the person's argument in the place of the host's.
fn portable_text(file: &PromptFile<'_>) -> String {
    match &file.host.spec.commands.argument {
        Some(argument) if file.kind == Kind::Command => file.text.replace(argument, ARGUMENTS),
        _ => file.text.clone(),
    }
}

/// Whether the host acts on more in a command's text than its argument.
fn is_native(file: &PromptFile<'_>) -> bool {
    file.kind == Kind::Command
        && file.host.spec.commands.escape(&portable_text(file)).as_ref() != Ok(&file.text)
}

fn text_of(file: &PromptFile<'_>) -> String {
    if is_native(file) { file.text.clone() } else { portable_text(file) }
}

/// The value of the key by which a command names its agent.
fn agent_of<'f>(file: &'f PromptFile<'_>) -> Option<&'f Value> {
    let key = file.host.spec.commands.fields.role.as_ref()?;
    if file.kind == Kind::Command { file.keys.get(key) } else { None }
}

/// The role that the host starts for a command.
fn role_of<'p>(file: &PromptFile<'_>, policy: &'p Policy) -> Option<&'p str> {
    let name = agent_of(file)?.as_str()?;
    let mut roles = policy.hosts[file.host.name()].team.roles.values();
    let role = roles.find(|role| role.name == name && role.is_subagent())?;
    let starts_it =
        file.host.spec.commands.with_role.iter().all(|(key, value)| file.keys.get(key) == Some(value));
    if starts_it { Some(&role.id) } else { None }
}

/// Where the pack puts an entry with no `path` of its own.
fn usual_path(file: &PromptFile<'_>, id: &str) -> Option<String> {
    let (each, tag) = match file.kind {
        Kind::Rule => (Each::Rule, "{{ rule.id }}"),
        Kind::Command => (Each::Command, "{{ command.id }}"),
    };
    let output = file.host.pack.manifest.outputs.iter().find(|output| output.each == Some(each))?;
    Some(output.path.as_ref()?.replace(tag, id))
}

fn text_or_file(text: &str, path: &str, texts: &mut Vec<(RelPath, String)>) -> Result<Value> {
    let lines = text.lines().count();
    if (text.len() > MAX_INLINE_BYTES || lines > MAX_INLINE_LINES) && fits_a_file(text) {
        texts.push((RelPath::new(path)?, text.to_owned()));
        return Ok(json!({ "file": path }));
    }
    Ok(if lines == 1 { text.trim_end_matches('\n').into() } else { text.into() })
}
