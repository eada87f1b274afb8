//! Writes the text of the policy, and of each role's file, for a set of agents.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value, json};

use super::agent::NativeAgent;
use super::common;
use super::grants::Nameable;
use super::host::SourceHost;
use super::proof::Prover;
use super::role_source::RoleWriter;
use super::roles::{self, JoinedRole};
use super::servers::TakenServers;
use super::tiers::Tiers;
use crate::base::diagnostic::Result;
use crate::base::inputs::File;
use crate::base::path::RelPath;
use crate::format::{quote, yaml};
use crate::render::SCHEMA_LINE;

const MODELS_COMMENT: &str =
    "# Tiers: the only place for a model id. Name them as you like, and list them weakest first.\n";
const DEFAULTS_COMMENT: &str = "\
# What a role has unless its file says otherwise. Without `on_demand`, the main agent is told to use the roles.
";
const HOSTS_COMMENT: &str = "\
# These hosts work as they did. Remove an `enforce: false`, and `rolecast guard` holds the limits that
# the host ignores. Remove a null from `settings`, and Rolecast sets that key.
";

/// An entry's `hosts` stands on one line up to this length.
const MAX_HOSTS_LINE: usize = 100;

/// A name in the policy, then a host, to the path of the file that it was made from.
pub type Originals = IndexMap<String, IndexMap<String, String>>;

/// What has been taken into a policy.
#[derive(Clone, Default)]
pub struct Taken {
    pub roles: Originals,
    pub rules: Originals,
    pub commands: Originals,
    /// The folders of the skills.
    pub skills: Vec<String>,
}

/// A policy that is not written yet.
#[derive(Clone)]
pub struct Draft {
    pub policy_path: RelPath,
    pub policy: String,
    /// The other files that it is made from and that are new or change, such as those of the roles.
    pub texts: Vec<(RelPath, String)>,
    /// Those of all these files that exist, as they were read.
    pub replaced: HashMap<RelPath, File>,
    pub taken: Taken,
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
        let Prover { policy_path, role_folder, on_demand, inputs } = *prover;
        let roles = roles::join(agents, &[]);
        let no_tiers = IndexMap::new();
        let tiers = Tiers::new(&roles, &no_tiers);
        let mut hosts: Vec<&SourceHost<'_>> = agents.iter().map(|agent| agent.host).collect();
        hosts.dedup_by_key(|host| host.name());

        let mut server_names: Vec<_> = servers.by_name.keys().cloned().collect();
        server_names.retain(|name| !servers.ambiguous.contains(name));
        let mut writer = RoleWriter {
            hosts: hosts.iter().map(|host| host.name()).collect(),
            tiers: &tiers,
            nameable: Nameable::new(&roles, &server_names, inputs),
            role_folder,
            on_demand,
            texts: Vec::new(),
        };
        let mut sources = Vec::new();
        for role in &roles {
            let path = RelPath::new(&format!("{role_folder}/{}{}.md", role.sub_folder(), role.id))?;
            sources.push(writer.source(role, path)?);
        }
        let mut defaults = common::defaults(&sources.iter().map(|source| &source.role).collect::<Vec<_>>());
        if on_demand {
            // This one is a default even for a single role, since it is about the project.
            defaults.shift_insert(0, "on_demand".to_owned(), true.into());
        }
        let mut texts = Vec::new();
        for mut source in sources {
            source.role.put_below(&defaults);
            texts.push((source.path.clone(), source.text()));
        }
        texts.extend(writer.texts);

        let mut policy = format!("{SCHEMA_LINE}\nversion: 1\n");
        let targets: Value = hosts.iter().map(|host| host.target).collect();
        yaml::write_entry(&mut policy, 0, "targets", &targets);
        yaml::write_entry(&mut policy, 0, "include", &json!([glob_for(role_folder)]));
        write_models(&mut policy, &tiers);
        if !defaults.is_empty() {
            policy += &format!("\n{DEFAULTS_COMMENT}");
            yaml::write_block(&mut policy, 0, "defaults", &defaults);
        }
        write_servers(&mut policy, servers);
        write_hosts(&mut policy, &hosts, untouched);

        Ok(Draft {
            policy_path: policy_path.clone(),
            policy,
            texts,
            replaced: HashMap::new(),
            taken: Taken::of_roles(&roles),
        })
    }
}

/// The entry of `include` for a folder of roles.
pub(super) fn glob_for(role_folder: &str) -> String {
    format!("{role_folder}/**/*.md")
}

fn write_models(policy: &mut String, tiers: &Tiers<'_>) {
    if tiers.models.is_empty() {
        return;
    }
    *policy += &format!("\n{MODELS_COMMENT}");
    yaml::write_block(policy, 0, "models", &tiers.written());
}

fn write_servers(policy: &mut String, servers: &TakenServers<'_>) {
    if servers.by_name.is_empty() {
        return;
    }
    *policy += "\nmcp:\n";
    for (name, server) in &servers.by_name {
        write_named(policy, name, &json!(server));
    }
}

/// `enforce` is off host by host, so that a host which is added later gets the guard.
fn write_hosts(policy: &mut String, hosts: &[&SourceHost<'_>], untouched: &UntouchedSettings) {
    *policy += &format!("\n{HOSTS_COMMENT}hosts:\n");
    for host in hosts {
        let mut section = json!({ "enforce": false });
        if let Some(keys) = untouched.get(host.name()) {
            section["settings"] =
                keys.iter().map(|key| (key.clone(), Value::Null)).collect::<Map<_, _>>().into();
        }
        yaml::write_entry(policy, 1, host.name(), &section);
    }
}

/// Writes a server, a rule or a command. Its `hosts` is seldom of interest, and takes one line if it can.
pub(super) fn write_named(policy: &mut String, name: &str, keys: &Value) {
    let Some(keys) = keys.as_object().filter(|keys| keys.contains_key("hosts") || keys.contains_key("text"))
    else {
        return yaml::write_entry(policy, 1, name, keys);
    };
    *policy += &format!("  {}:\n", quote::yaml_word(name));
    for (key, value) in keys {
        let line = quote::yaml(value);
        if key == "hosts" && line.len() <= MAX_HOSTS_LINE && !line.contains("\\n") {
            *policy += &format!("    hosts: {line}\n");
        } else {
            yaml::write_entry(policy, 2, key, value);
        }
    }
}

impl Taken {
    pub(super) fn of_roles(roles: &[JoinedRole<'_>]) -> Taken {
        let mut taken = Taken::default();
        for role in roles {
            let files =
                role.agents.iter().map(|agent| (agent.host.name().to_owned(), agent.origin.file.clone()));
            taken.roles.insert(role.id.clone(), files.collect());
        }
        taken
    }
}
