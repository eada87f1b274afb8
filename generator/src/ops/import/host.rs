//! A host whose agents are imported: what its pack says of their paths and keys.

use serde_json::{Map, Value};

use super::role_file::{self, RoleFileFacts};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::inputs::Inputs;
use crate::base::text;
use crate::format::document::Document;
use crate::pack::{Agents, Delegate, Grants, HostSpec, Pack, Reading, narrowest_access};
use crate::policy::Role;

pub struct SourceHost<'a> {
    /// Its entry in a policy's `targets`.
    pub(super) target: &'a str,
    pub(super) pack: &'a Pack,
    pub(super) spec: &'a HostSpec,
    pub(super) agents: &'a Agents,
    role_file: RoleFileFacts,
}

impl<'a> SourceHost<'a> {
    /// Fails for a pack that has no agents. `inputs` is where a pack of the project's is read from.
    pub fn new(target: &'a str, pack: &'a Pack, inputs: &dyn Inputs) -> Result<SourceHost<'a>> {
        let Some(spec) = pack.spec() else { return Err(has_no_agents(target, "is no host")) };
        let Some(agents) = &spec.agents else { return Err(has_no_agents(target, "has no `host.agents`")) };
        let mut facts = role_file::stated(pack, agents);
        if facts.is_none() {
            facts = role_file::learnt(target, agents, inputs)?;
        }
        let Some(role_file) = facts else {
            return Err(has_no_agents(target, "renders no file for each role in `host.agents.folders`"));
        };
        Ok(SourceHost { target, pack, spec, agents, role_file })
    }

    pub(super) fn name(&self) -> &'a str {
        &self.pack.name
    }

    /// Whether the instructions are the text below the frontmatter. A host drops the blank lines
    /// around that text, while it takes the value of a key as it is.
    pub(super) fn trims_instructions(&self) -> bool {
        self.agents.fields.instructions.is_none()
    }

    /// A parsed file's other keys, and its instructions.
    pub(super) fn split_instructions(&self, file: Document) -> (Map<String, Value>, String) {
        let Document { mut keys, body } = file;
        let Some(key) = &self.agents.fields.instructions else { return (keys, body) };
        match keys.shift_remove(key) {
            Some(Value::String(text)) => (keys, text),
            _ => (keys, String::new()),
        }
    }

    /// Where the pack puts the file of a role that has no `path` of its own.
    pub(super) fn default_path(&self, id: &str) -> String {
        format!("{}{id}{}", self.role_file.before_id, self.role_file.after_id)
    }

    /// Where a role of a policy has its file.
    pub(super) fn path_of(&self, role: &Role) -> String {
        match &role.path {
            Some(path) => path.to_string(),
            None => self.default_path(&role.id),
        }
    }

    /// The rest of a path that lies in one of the host's agent folders.
    pub(super) fn below_folder<'p>(&self, path: &'p str) -> Option<&'p str> {
        role_file::below_folder(self.agents, path)
    }

    /// The same without the file's ending, such as `team/lead`.
    pub(super) fn nested_stem<'p>(&self, path: &'p str) -> Option<&'p str> {
        Some(self.without_ending(self.below_folder(path)?))
    }

    /// The file's name without its ending.
    pub(super) fn stem<'p>(&self, path: &'p str) -> &'p str {
        let file_name = path.rsplit('/').next().unwrap_or(path);
        self.without_ending(file_name)
    }

    /// The ending that the pack writes is tried first, since it may be longer than the one that the
    /// host asks for, as `.agent.md` is longer than `.md`.
    fn without_ending<'p>(&self, path: &'p str) -> &'p str {
        if let Some(stem) = path.strip_suffix(&self.role_file.after_id) {
            return stem;
        }
        path.strip_suffix(&self.agents.suffix).unwrap_or(path)
    }

    /// What an agent with these keys may use. `delegates` is what the pack's expression says, if it has one.
    pub(super) fn read_grants(
        &self,
        keys: &Map<String, Value>,
        delegates: Option<bool>,
        servers: &[String],
    ) -> Reading {
        let mut reading = self.spec.read_grants(keys, servers);
        if !self.agents.says_how_to_grant() {
            let mut levels = Vec::new();
            for (access, keys) in &self.role_file.access {
                levels.push((*access, if delegates == Some(false) { &keys.alone } else { &keys.delegating }));
            }
            let access = narrowest_access(self.agents, &levels, keys);
            reading = Reading::exactly(Grants { access, ..Grants::unlimited() });
        }
        let is_overruled = delegates.is_some_and(|delegates| delegates != reading.possible.may_delegate());
        for grants in [&mut reading.sure, &mut reading.possible] {
            if is_overruled {
                grants.delegate = if delegates == Some(true) { Delegate::Any } else { Delegate::No };
            }
            // The host has no say in these, or says no more than the pack would without being asked.
            if self.agents.grants.is_none() {
                grants.mcp = grants.default_mcp();
            }
            let unasked = Grants { skills: None, ..grants.clone() };
            if self.spec.read_grants(&self.spec.keys_for(&unasked, servers), servers).sure.skills
                == grants.skills
            {
                grants.skills = None;
            }
        }
        reading
    }

    /// Whether the pack writes this key by itself, for some role or other.
    pub(super) fn writes_key(&self, key: &str) -> bool {
        self.agents.is_grant_key(key)
            || self.agents.always.contains_key(key)
            || self.learnt_keys().any(|keys| keys.contains_key(key))
    }

    fn learnt_keys(&self) -> impl Iterator<Item = &Map<String, Value>> {
        self.role_file.access.iter().flat_map(|(_, keys)| [&keys.alone, &keys.delegating])
    }

    /// The key for the model. Where it holds more than the id, such as the effort, the manifest
    /// cannot name it under `fields`, and lists it as `model` with the other keys.
    pub(super) fn model_key(&self) -> Option<&'a str> {
        match &self.agents.fields.model {
            Some(key) => Some(key),
            None if self.knows_key("model") => Some("model"),
            None => None,
        }
    }

    pub(super) fn effort_key(&self) -> Option<&'a str> {
        self.agents.fields.effort.as_deref()
    }

    pub(super) fn is_description_key(&self, key: &str) -> bool {
        self.agents.fields.description.as_deref() == Some(key)
    }

    /// A name that the host made from a file's, less what the pack writes before the host's `suffix`.
    pub(super) fn without_own_ending<'n>(&self, name: &'n str) -> &'n str {
        let ending = self.role_file.after_id.strip_suffix(&self.agents.suffix).unwrap_or_default();
        name.strip_suffix(ending).unwrap_or(name)
    }

    /// Whether the pack writes this very value for some access.
    pub(super) fn stands_for_access(&self, key: &str, value: &Value) -> bool {
        self.agents.access.values().chain(self.learnt_keys()).any(|keys| keys.get(key) == Some(value))
    }

    /// A hint, if an unknown key looks like a field that `keys` lacks.
    pub(super) fn misspelled_field(&self, keys: &Map<String, Value>) -> Option<String> {
        for key in keys.keys().filter(|key| !self.knows_key(key)) {
            if let Some(intended) = self.intended_key(key)
                && [&self.agents.fields.name, &self.agents.fields.description]
                    .contains(&&Some(intended.clone()))
                && !keys.contains_key(&intended)
            {
                return Some(format!("is `{key}` meant to be `{intended}`?"));
            }
        }
        None
    }

    /// All the keys that the manifest names.
    pub(super) fn named_keys(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let field_keys = self.agents.fields.keys().map(|(_, key)| key);
        let other_keys = self.agents.keys.iter().flatten().map(String::as_str);
        field_keys.chain(other_keys)
    }

    /// A host whose manifest has no list of keys is taken to know them all.
    pub(super) fn knows_key(&self, key: &str) -> bool {
        self.agents.accepts(key)
    }

    /// The key that an unknown one most likely stands for.
    pub(super) fn intended_key(&self, unknown: &str) -> Option<String> {
        if let Some(intended) = self.agents.mistaken.get(unknown) {
            return Some(intended.clone());
        }
        let known: Vec<&str> = self.named_keys().collect();
        text::nearest(unknown, &known).map(str::to_owned)
    }
}

fn has_no_agents(target: &str, reason: &str) -> Diagnostics {
    let message = format!("the target `{target}` has no agents to import: its pack {reason}");
    Diagnostic::error(Code::Usage, message).into()
}
