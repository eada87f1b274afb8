//! Writes the policy for a set of agents.

use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value, json};

use super::agent::Agent;
use super::host::Host;
use super::reading::INHERIT;
use super::roles::{self, Role};
use super::tiers::Tiers;
use super::yaml;
use crate::base::diagnostic::Result;
use crate::base::path::RelPath;
use crate::render::SCHEMA_LINE;

/// Instructions past either limit get a file of their own.
const INLINE_LINES: usize = 12;
const INLINE_BYTES: usize = 800;

const ENFORCE: &str = "\
# Off, so that each agent may do just what it could before. Remove this line, and `rolecast guard`
# holds `access` and `delegate` where a host ignores them.
enforce: false
";
const MODELS: &str =
    "# Tiers: the only place for a model id. Name them as you like, and list them weakest first.\n";
const HOSTS: &str = "# Your settings stay as they were. Remove a line, and Rolecast sets that key.\n";

/// Host to the dotted keys of its settings that the policy leaves alone.
pub type Untouched = IndexMap<String, IndexSet<String>>;

pub struct Draft {
    /// The policy, then the files that hold its long texts.
    pub files: Vec<(RelPath, String)>,
    /// Role, then host, to the original.
    pub roles: IndexMap<String, IndexMap<String, RelPath>>,
}

struct Writer<'w> {
    hosts: Vec<&'w Host<'w>>,
    tiers: Tiers<'w>,
    /// The folder for long texts.
    folder: &'w str,
    texts: Vec<(RelPath, String)>,
}

impl Draft {
    /// `name` is the policy's file, and `folder` takes the long texts.
    pub fn new(name: &str, folder: &str, agents: &[Agent<'_>], untouched: &Untouched) -> Result<Draft> {
        let roles = roles::join(agents);
        let mut hosts: Vec<_> = agents.iter().map(|agent| agent.host).collect();
        hosts.dedup_by_key(|host| host.name());
        let mut writer = Writer { hosts, tiers: Tiers::new(&roles), folder, texts: Vec::new() };

        let mut text = format!("{SCHEMA_LINE}\nversion: 1\n");
        yaml::entry(&mut text, 0, "targets", &writer.hosts.iter().map(|host| host.target).collect());
        text += &format!("\n{ENFORCE}");
        if !writer.tiers.models.is_empty() {
            text += &format!("\n{MODELS}models:\n");
            writer.tiers.models.iter().for_each(|(tier, ids)| yaml::entry(&mut text, 1, tier, &json!(ids)));
        }
        text += "\nroles:";
        for role in &roles {
            text.push('\n');
            yaml::block(&mut text, 1, &role.id, &writer.role(role)?);
        }
        if !untouched.is_empty() {
            text += &format!("\n{HOSTS}hosts:\n");
            for (host, keys) in untouched {
                text += &format!("  {}:\n", crate::format::quote::yaml_word(host));
                yaml::block(
                    &mut text,
                    2,
                    "settings",
                    &keys.iter().map(|key| (key.clone(), Value::Null)).collect(),
                );
            }
        }

        let files = [(RelPath::new(name)?, text)].into_iter().chain(writer.texts).collect();
        let original = |agent: &&Agent<'_>| (agent.host.name().to_owned(), agent.path.clone());
        let roles = roles.into_iter().map(|role| (role.id, role.agents.iter().map(original).collect()));
        Ok(Draft { files, roles: roles.collect() })
    }
}

impl<'w> Writer<'w> {
    /// What all hosts agree on stands in the role, and the rest under `hosts`.
    fn role(&mut self, role: &Role<'w>) -> Result<Map<String, Value>> {
        let (id, first) = (&role.id, role.agents[0]);
        let mut shared = self.settings(first);
        for agent in &role.agents[1..] {
            let own = self.settings(agent);
            shared.retain(|key, value| own.get(key) == Some(value));
        }
        let mut fields = Map::from_iter([("description".to_owned(), first.description.as_str().into())]);
        fields.extend(shared.clone());
        fields.insert("instructions".to_owned(), self.text(id, &first.instructions)?);

        let mut hosts = Map::new();
        for host in self.hosts.clone() {
            let own = match role.agents.iter().find(|agent| agent.host.name() == host.name()) {
                Some(agent) => self.overrides(role, agent, &shared)?,
                None => Map::from_iter([("enabled".to_owned(), false.into())]),
            };
            hosts.extend(filled(own).map(|own| (host.name().to_owned(), own)));
        }
        fields.extend(filled(hosts).map(|hosts| ("hosts".to_owned(), hosts)));
        Ok(fields)
    }

    fn settings(&self, agent: &'w Agent<'w>) -> Map<String, Value> {
        let (model, reading) = (self.tiers.of(agent), &agent.reading);
        // A tier with no word on effort would draw a warning at every run.
        let effort = reading.effort.as_deref().or(model.filter(|&tier| tier != INHERIT).and(Some(INHERIT)));
        present([
            ("model", model.map(Value::from)),
            ("effort", effort.map(Value::from)),
            ("access", reading.access.map(|access| access.as_str().into())),
            ("delegate", agent.delegates.then_some(true.into())),
        ])
    }

    fn overrides(
        &mut self,
        role: &Role<'w>,
        agent: &'w Agent<'w>,
        shared: &Map<String, Value>,
    ) -> Result<Map<String, Value>> {
        let (id, first, host) = (&role.id, role.agents[0], agent.host);
        let unless = |usual: &str, own: &str| (own != usual).then(|| own.into());
        let mut fields = present([
            ("name", unless(id, &agent.name)),
            ("path", unless(&host.default_path(id), agent.path.as_str())),
            ("description", unless(&first.description, &agent.description)),
        ]);
        fields.extend(self.settings(agent).into_iter().filter(|(key, _)| !shared.contains_key(key)));
        let instructions = (!agent.is_told(&first.instructions))
            .then(|| self.text(&format!("{}/{id}", host.name()), &agent.instructions));
        fields.extend(present([
            ("instructions", instructions.transpose()?),
            ("extra", filled(agent.reading.extra.clone())),
            ("ignored", filled(agent.ignored.clone())),
        ]));
        Ok(fields)
    }

    /// The text itself, or a reference to a new file if it is long and would be read back the same.
    fn text(&mut self, stem: &str, text: &str) -> Result<Value> {
        let is_long = text.len() > INLINE_BYTES || text.lines().count() > INLINE_LINES;
        if !is_long || text.contains("\r\n") || text.starts_with('\u{feff}') {
            return Ok(text.into());
        }
        let path = RelPath::new(&format!("{}/{stem}.md", self.folder))?;
        let reference = json!({ "file": path });
        self.texts.push((path, text.to_owned()));
        Ok(reference)
    }
}

fn present<const N: usize>(fields: [(&str, Option<Value>); N]) -> Map<String, Value> {
    fields.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
}

fn filled(map: Map<String, Value>) -> Option<Value> {
    (!map.is_empty()).then(|| map.into())
}
