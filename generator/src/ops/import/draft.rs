//! Writes the text of the policy for a set of agents.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value, json};

use super::agent::NativeAgent;
use super::grants::{self, Nameable};
use super::host::SourceHost;
use super::proof::Prover;
use super::roles::{self, JoinedRole};
use super::servers::TakenServers;
use super::tiers::Tiers;
use super::translation::INHERIT;
use crate::base::diagnostic::Result;
use crate::base::path::RelPath;
use crate::format::{quote, yaml};
use crate::render::SCHEMA_LINE;

/// Instructions past either limit get a file of their own.
const MAX_INLINE_LINES: usize = 12;
const MAX_INLINE_BYTES: usize = 800;

const MODELS_COMMENT: &str =
    "# Tiers: the only place for a model id. Name them as you like, and list them weakest first.\n";
const HOSTS_COMMENT: &str = "\
# These hosts work as they did. Remove an `enforce: false`, and `rolecast guard` holds the limits that
# the host ignores. Remove a line of `settings`, and Rolecast sets that key.
";

/// A policy that is not written yet.
pub struct Draft {
    pub policy_path: RelPath,
    pub policy: String,
    /// The files that hold its long instructions.
    pub texts: Vec<(RelPath, String)>,
    /// Role, then host, to the path of the agent file that the role was made from.
    pub originals: IndexMap<String, IndexMap<String, String>>,
}

/// Host, to the dotted keys of its settings that the policy must leave alone.
pub type UntouchedSettings = IndexMap<String, IndexSet<String>>;

impl Draft {
    /// `agents` must be ordered by host.
    pub(super) fn new(
        prover: &Prover<'_>,
        agents: &[NativeAgent<'_>],
        servers: &TakenServers<'_>,
        untouched: &UntouchedSettings,
    ) -> Result<Draft> {
        let Prover { policy_path, text_folder, inputs } = *prover;
        let roles = roles::join(agents);
        let tiers = Tiers::new(&roles);
        let mut hosts: Vec<&SourceHost<'_>> = agents.iter().map(|agent| agent.host).collect();
        hosts.dedup_by_key(|host| host.name());

        let mut policy = format!("{SCHEMA_LINE}\nversion: 1\n");
        let targets: Value = hosts.iter().map(|host| host.target).collect();
        yaml::write_entry(&mut policy, 0, "targets", &targets);
        write_models(&mut policy, &tiers);
        write_servers(&mut policy, servers);

        let mut server_names: Vec<_> = servers.by_name.keys().cloned().collect();
        server_names.retain(|name| !servers.ambiguous.contains(name));
        let nameable = Nameable::new(&roles, &server_names, inputs);
        let mut writer =
            RoleWriter { nameable, hosts: &hosts, tiers: &tiers, text_folder, texts: Vec::new() };
        policy += "\nroles:";
        for role in &roles {
            policy.push('\n');
            yaml::write_block(&mut policy, 1, &role.id, &writer.role_fields(role)?);
        }
        write_hosts(&mut policy, &hosts, untouched);

        Ok(Draft {
            policy_path: policy_path.clone(),
            policy,
            texts: writer.texts,
            originals: originals(&roles),
        })
    }

    /// The agent files that the policy takes over.
    pub(super) fn original_paths(&self) -> HashSet<&str> {
        self.originals.values().flat_map(IndexMap::values).map(String::as_str).collect()
    }
}

/// Makes the entries under `roles`, and collects the files that they refer to.
struct RoleWriter<'a> {
    hosts: &'a [&'a SourceHost<'a>],
    tiers: &'a Tiers<'a>,
    nameable: Nameable<'a>,
    text_folder: &'a str,
    texts: Vec<(RelPath, String)>,
}

impl<'a> RoleWriter<'a> {
    /// What all hosts agree on stands in the role, and the rest under its `hosts`.
    fn role_fields(&mut self, role: &JoinedRole<'a>) -> Result<Map<String, Value>> {
        let first = role.first();
        let mut shared = self.choice_fields(first);
        for agent in &role.agents[1..] {
            let of_agent = self.choice_fields(agent);
            shared.retain(|key, value| of_agent.get(key) == Some(value));
        }

        let mut fields = Map::new();
        set(&mut fields, "description", first.description.as_str());
        shared.extend(grants::fields(&self.nameable.least(role)));
        fields.extend(shared.clone());
        set(&mut fields, "instructions", self.instructions(&role.id, first)?);

        let mut by_host = Map::new();
        for host in self.hosts {
            match role.agent_on(host) {
                Some(agent) => {
                    set_unless_empty(&mut by_host, host.name(), self.overrides(role, agent, &shared)?)
                }
                None => set(&mut by_host, host.name(), json!({ "enabled": false })),
            }
        }
        set_unless_empty(&mut fields, "hosts", by_host);
        Ok(fields)
    }

    /// The agent's `model` and `effort`, where they are not the defaults.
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
    fn overrides(
        &mut self,
        role: &JoinedRole<'a>,
        agent: &'a NativeAgent<'a>,
        shared: &Map<String, Value>,
    ) -> Result<Map<String, Value>> {
        let mut fields = Map::new();
        // Spelling out a reserved name says that the role is meant to have it.
        if agent.name != role.id || agent.host.spec.is_reserved(&agent.name) {
            set(&mut fields, "name", agent.name.as_str());
        }
        if agent.path.as_str() != agent.host.default_path(&role.id) {
            set(&mut fields, "path", agent.path.as_str());
        }
        if agent.description != role.first().description {
            set(&mut fields, "description", agent.description.as_str());
        }
        for (key, value) in self.choice_fields(agent) {
            if !shared.contains_key(&key) {
                fields.insert(key, value);
            }
        }
        fields.extend(self.nameable.overrides(agent, shared));
        let has_own_file = agent.origin.instructions_file.is_some() && !std::ptr::eq(agent, role.first());
        if has_own_file || !agent.has_instructions(&role.first().instructions) {
            let stem = format!("{}/{}", agent.host.name(), role.id);
            set(&mut fields, "instructions", self.instructions(&stem, agent)?);
        }
        set_unless_empty(&mut fields, "extra", agent.translation.extra.clone());
        set_unless_empty(&mut fields, "ignored", agent.set_aside.clone());
        Ok(fields)
    }

    /// The text itself, or a reference to the file that holds it. A long text gets a new file.
    fn instructions(&mut self, file_stem: &str, agent: &NativeAgent<'_>) -> Result<Value> {
        if let Some(file) = &agent.origin.instructions_file {
            return Ok(json!({ "file": file }));
        }
        let text = agent.instructions.as_str();
        let is_long = text.len() > MAX_INLINE_BYTES || text.lines().count() > MAX_INLINE_LINES;
        // Reading a file drops its BOM and changes its line endings, so such a text stays inline.
        let would_change = text.contains("\r\n") || text.starts_with('\u{feff}');
        if !is_long || would_change {
            return Ok(text.into());
        }
        let path = RelPath::new(&format!("{}/{file_stem}.md", self.text_folder))?;
        let reference = json!({ "file": path });
        self.texts.push((path, text.to_owned()));
        Ok(reference)
    }
}

fn write_models(policy: &mut String, tiers: &Tiers<'_>) {
    if tiers.models.is_empty() {
        return;
    }
    *policy += &format!("\n{MODELS_COMMENT}models:\n");
    for (tier, models) in &tiers.models {
        let ids: Value = models.iter().map(|model| (model.host, model.id)).collect();
        yaml::write_entry(policy, 1, tier, &ids);
    }
}

fn write_servers(policy: &mut String, servers: &TakenServers<'_>) {
    if servers.by_name.is_empty() {
        return;
    }
    *policy += "\nmcp:\n";
    for (name, server) in &servers.by_name {
        yaml::write_entry(policy, 1, name, &json!(server));
    }
}

/// `enforce` is off host by host, so that a host which is added later gets the guard.
fn write_hosts(policy: &mut String, hosts: &[&SourceHost<'_>], untouched: &UntouchedSettings) {
    *policy += &format!("\n{HOSTS_COMMENT}hosts:\n");
    for host in hosts {
        *policy += &format!("  {}:\n    enforce: false\n", quote::yaml_word(host.name()));
        if let Some(keys) = untouched.get(host.name()) {
            let nulls = keys.iter().map(|key| (key.clone(), Value::Null)).collect();
            yaml::write_block(policy, 2, "settings", &nulls);
        }
    }
}

fn originals(roles: &[JoinedRole<'_>]) -> IndexMap<String, IndexMap<String, String>> {
    let mut originals = IndexMap::new();
    for role in roles {
        let mut by_host = IndexMap::new();
        for agent in &role.agents {
            by_host.insert(agent.host.name().to_owned(), agent.origin.file.clone());
        }
        originals.insert(role.id.clone(), by_host);
    }
    originals
}

fn set(fields: &mut Map<String, Value>, key: &str, value: impl Into<Value>) {
    fields.insert(key.to_owned(), value.into());
}

fn set_unless_empty(fields: &mut Map<String, Value>, key: &str, map: Map<String, Value>) {
    if !map.is_empty() {
        set(fields, key, map);
    }
}
