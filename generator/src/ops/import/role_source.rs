//! Writes a role as one Markdown file: its keys in the frontmatter, and its instructions below.

use serde_json::{Map, Value, json};

use super::agent::{NativeAgent, without_outer_blank_lines};
use super::common::RoleKeys;
use super::grants::{self, Nameable};
use super::roles::JoinedRole;
use super::tiers::Tiers;
use super::translation::INHERIT;
use crate::base::diagnostic::Result;
use crate::base::path::RelPath;
use crate::format::yaml;

/// One host's own instructions get a file of their own past either limit.
const MAX_INLINE_LINES: usize = 20;
const MAX_INLINE_BYTES: usize = 1000;

/// Any other key follows these.
const KEY_ORDER: [&str; 11] = [
    "description",
    "model",
    "effort",
    "access",
    "web",
    "mcp",
    "skills",
    "turns",
    "delegate",
    "only",
    "on_demand",
];

/// The file of a role, which is not written yet.
pub struct RoleSource<'a> {
    pub path: RelPath,
    pub role: RoleKeys<'a>,
    /// Empty if the keys hold the instructions.
    body: String,
}

/// What a role says for all its hosts.
pub struct Shared<'a> {
    pub id: &'a str,
    pub description: &'a str,
    pub instructions: &'a str,
    /// Its model, its effort and its grants.
    pub fields: Map<String, Value>,
    /// The file that says it, to which the paths in it are relative.
    pub file: &'a str,
}

/// Makes the keys of roles, and collects the files that they refer to.
pub struct RoleWriter<'a> {
    /// The names of the policy's hosts.
    pub hosts: Vec<&'a str>,
    pub tiers: &'a Tiers<'a>,
    pub nameable: Nameable<'a>,
    /// A host's long instructions go into the folder of this name with `-<host>` after it.
    pub role_folder: &'a str,
    pub on_demand: bool,
    pub texts: Vec<(RelPath, String)>,
}

impl RoleSource<'_> {
    pub fn text(&self) -> String {
        let mut text = "---\n".to_owned();
        let mut keys: Vec<_> = self.role.keys.iter().collect();
        keys.sort_by_key(|(key, _)| {
            KEY_ORDER.iter().position(|known| known == key).unwrap_or(KEY_ORDER.len())
        });
        for (key, value) in keys {
            yaml::write_entry(&mut text, 0, key, value);
        }
        text += "---\n";
        if !self.body.is_empty() {
            text += &format!("\n{}", self.body);
        }
        text
    }
}

impl<'a> RoleWriter<'a> {
    /// What all hosts agree on stands in the role, and the rest under its `hosts`.
    pub fn source(&mut self, role: &JoinedRole<'a>, path: RelPath) -> Result<RoleSource<'a>> {
        let lead = role.lead();
        let mut fields = self.choice_fields(lead);
        for agent in &role.agents {
            let of_agent = self.choice_fields(agent);
            fields.retain(|key, value| of_agent.get(key) == Some(value));
        }
        // The hosts differ in their effort, and one that is added later has to have something.
        if fields.get("model").is_some_and(|model| model != INHERIT) {
            fields.entry("effort").or_insert(INHERIT.into());
        }
        fields.extend(grants::fields(&self.nameable.least(role)));

        let mut keys = Map::new();
        set(&mut keys, "description", role.description());
        keys.extend(fields.clone());
        let hosts: Vec<&str> = role.agents.iter().map(|agent| agent.host.name()).collect();
        // A host that is added later would offer any role to its model.
        if hosts.len() < self.hosts.len() || !role.agents.iter().any(|agent| agent.is_subagent()) {
            set(&mut keys, "only", hosts.clone());
        }
        if self.on_demand {
            set(&mut keys, "on_demand", true);
        }
        let mut body = String::new();
        if let Some(file) = &lead.origin.instructions_file {
            set(&mut keys, "instructions", reference(path.as_str(), file));
        } else if fits_a_file(&lead.instructions) {
            body = without_outer_blank_lines(&lead.instructions);
        } else {
            set(&mut keys, "instructions", lead.instructions.as_str());
        }

        let shared = Shared {
            id: &role.id,
            description: role.description(),
            instructions: &lead.instructions,
            fields,
            file: path.as_str(),
        };
        let mut by_host = Map::new();
        for &agent in &role.agents {
            let mut overrides = self.overrides(agent, &shared)?;
            if std::ptr::eq(agent, lead) {
                overrides.shift_remove("instructions");
            }
            set_unless_empty(&mut by_host, agent.host.name(), overrides);
        }
        set_unless_empty(&mut keys, "hosts", by_host);
        Ok(RoleSource { path, role: RoleKeys { keys, hosts }, body })
    }

    /// The agent's `model` and `effort`, where it has them.
    fn choice_fields(&self, agent: &'a NativeAgent<'a>) -> Map<String, Value> {
        let mut fields = Map::new();
        let model = self.tiers.model_field(agent);
        if let Some(model) = model {
            set(&mut fields, "model", model);
        }
        if let Some(effort) = &agent.translation.effort {
            set(&mut fields, "effort", effort.as_str());
        } else if model.is_some_and(|model| model != INHERIT) {
            // A role that has a tier and says nothing of its effort would draw a warning at every run.
            set(&mut fields, "effort", INHERIT);
        }
        fields
    }

    /// What sets one host's agent apart from its role.
    pub fn overrides(
        &mut self,
        agent: &'a NativeAgent<'a>,
        shared: &Shared<'_>,
    ) -> Result<Map<String, Value>> {
        let mut fields = Map::new();
        // Spelling out a reserved name says that the role is meant to have it.
        if agent.name != shared.id || agent.host.spec.is_reserved(&agent.name) {
            set(&mut fields, "name", agent.name.as_str());
        }
        if agent.path.as_str() != agent.host.default_path(shared.id) {
            set(&mut fields, "path", agent.path.as_str());
        }
        if agent.description != shared.description {
            set(&mut fields, "description", agent.description.as_str());
        }
        let choice = self.choice_fields(agent);
        for key in ["model", "effort"] {
            match (choice.get(key), shared.fields.get(key)) {
                (Some(own), of_role) if Some(own) != of_role => set(&mut fields, key, own.clone()),
                (None, Some(of_role)) if of_role != INHERIT => set(&mut fields, key, INHERIT),
                _ => {}
            }
        }
        fields.extend(self.nameable.overrides(agent, &shared.fields));
        if let Some(file) = &agent.origin.instructions_file {
            set(&mut fields, "instructions", reference(shared.file, file));
        } else if !agent.has_instructions(shared.instructions) {
            set(&mut fields, "instructions", self.own_instructions(agent, shared)?);
        }
        set_unless_empty(&mut fields, "extra", agent.translation.extra.clone());
        set_unless_empty(&mut fields, "ignored", agent.set_aside.clone());
        Ok(fields)
    }

    /// The text itself, or a reference to a new file if it is long.
    fn own_instructions(&mut self, agent: &NativeAgent<'_>, shared: &Shared<'_>) -> Result<Value> {
        let text = agent.instructions.as_str();
        let is_long = text.len() > MAX_INLINE_BYTES || text.lines().count() > MAX_INLINE_LINES;
        if !is_long || !fits_a_file(text) {
            return Ok(text.into());
        }
        let folder = folder_of_host(self.role_folder, agent.host.name());
        let path = RelPath::new(&format!("{folder}/{}.md", shared.id))?;
        let reference = reference(shared.file, path.as_str());
        self.texts.push((path, text.to_owned()));
        Ok(reference)
    }
}

/// The folder for one host's own instructions. It lies beside the roles, where no `include` takes it for them.
pub fn folder_of_host(role_folder: &str, host: &str) -> String {
    format!("{role_folder}-{host}")
}

/// Reading a file drops its BOM and changes its line endings. A blank one is taken for a slip, and a
/// role's body starts below any line of white space, however unusual.
pub fn fits_a_file(text: &str) -> bool {
    let starts_with_text =
        without_outer_blank_lines(text).lines().next().is_some_and(|line| !line.trim().is_empty());
    starts_with_text && !text.contains("\r\n") && !text.starts_with('\u{feff}')
}

/// `{ file: … }` for `file`, as the file `written_in` has to say it.
fn reference(written_in: &str, file: &str) -> Value {
    json!({ "file": "../".repeat(written_in.matches('/').count()) + file })
}

fn set(fields: &mut Map<String, Value>, key: &str, value: impl Into<Value>) {
    fields.insert(key.to_owned(), value.into());
}

fn set_unless_empty(fields: &mut Map<String, Value>, key: &str, map: Map<String, Value>) {
    if !map.is_empty() {
        set(fields, key, map);
    }
}
