//! The policy with every default applied and every reference checked.
//!
//! [`load`] is the only way to make one, so a name in a [`Policy`] never dangles.

pub mod additions;
mod allow;
mod bounds;
mod charter;
mod choice;
mod commands;
mod defaults;
pub mod diff;
mod extends;
mod fetched;
mod grants;
pub mod handoff;
mod hosts;
mod include;
mod layer;
mod layers;
mod load;
pub mod mirror;
mod native;
mod overlay;
mod preset_tiers;
mod profiles;
mod prompts;
mod prose;
pub mod remote;
mod requires;
mod resolve;
mod review;
mod role_file;
mod routed;
mod rules;
pub mod servers;
mod spelling;
pub mod syntax;
mod values;
pub mod widening;

use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Map, Value};

pub use self::commands::Command;
pub use self::defaults::{DefaultSource, DefaultValue, Defaults};
pub use self::fetched::read_git_layers;
pub use self::grants::elsewhere::LimitElsewhere;
pub use self::grants::names::finds_skill;
pub use self::grants::{Holder, Holding};
pub use self::layers::Layers;
pub use self::load::{load, load_detached, load_packs, load_variant};
pub use self::profiles::{LOCAL_FILE, Overlays, Variant};
pub use self::rules::Rule;
pub use self::syntax::{Field, History, Limits, Overrides, Price};
use crate::base::allow::Allow;
use crate::base::diagnostic::Result;
use crate::base::path::RelPath;
use crate::base::source::Place;
use crate::base::text;
pub use crate::pack::Access;
use crate::pack::{Agents, Each, Grants, HostSpec, Language, Nature, Pack};
use crate::routing::Table;
use crate::routing::syntax::Hold;

/// The name of a policy file, unless `--policy` gives another.
pub const FILE_NAME: &str = "rolecast.yaml";

/// The most roles that a policy may have.
pub const MAX_ROLES: usize = 20_000;

pub struct Policy {
    /// Where each key was written.
    pub layers: Layers,
    /// The targets, in the author's order.
    pub packs: Vec<Arc<Pack>>,
    pub language: Language,
    /// Tier, then host, to model id. Weakest tier first.
    pub tiers: IndexMap<String, IndexMap<String, String>>,
    /// Tier, then host, to what a million tokens cost.
    pub prices: IndexMap<String, IndexMap<String, Price>>,
    pub limits: Limits,
    pub delegation: Delegation,
    pub enforce: bool,
    /// `routing.hold`, or `Off` with `enforce: false`.
    pub hold: Hold,
    /// The outputs are to work without Rolecast, so there is no guard.
    pub detached: bool,
    /// The roles that some host has, without any host's overrides or model ids.
    pub common: Team,
    /// The policy as each host gets it, by host name.
    pub hosts: IndexMap<String, Host>,
    /// With every role enabled. Each [`Team`] has the routing that is left for its own roles.
    pub routing: Table,
    pub handoff: IndexMap<String, Field>,
    pub mirrors: Vec<mirror::Mirror>,
    /// As they are written. Each [`Host`] has its own in its own terms.
    servers: IndexMap<String, syntax::Server>,
    pub allow: Allow,
    /// As they are written. None of them is applied unless `variant` names it.
    pub profiles: IndexMap<String, syntax::Profile>,
    /// What was laid over the policy. It is plain for every output of a project.
    pub variant: Variant,
    /// Role, then host, to the `extra` for a host that is no target. It may hold the role's only limits.
    dormant_extras: IndexMap<String, IndexMap<String, Map<String, Value>>>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Delegation {
    /// A child must be started with a role.
    pub role_required: bool,
    pub overrides: Overrides,
    pub history: History,
}

pub struct Host {
    pub name: String,
    pub pack: Arc<Pack>,
    /// False for a host that is only resolved because another pack reads its values.
    pub rendered: bool,
    pub team: Team,
    /// `hosts.<host>.settings`
    pub settings: Map<String, Value>,
    /// `hosts.<host>.efforts`, which the team has had applied.
    efforts: IndexMap<String, String>,
    pub servers: servers::HostServers,
    /// Whether the guard holds what the host does not.
    pub enforce: bool,
    /// `routing.hold`, or `Off` if this host is not enforced.
    pub hold: Hold,
}

/// The agents of one host, and the text that goes with them.
#[derive(Clone, Default)]
pub struct Team {
    pub main: Main,
    /// The enabled roles by id, in the author's order.
    pub roles: IndexMap<String, Role>,
    /// What a child started without a role runs on.
    pub unnamed: Choice,
    pub routing: Arc<Table>,
    /// Title to text.
    pub sections: IndexMap<String, Arc<str>>,
    pub style: Option<Style>,
    /// Only the common team has them, since hosts share their files.
    pub rules: IndexMap<String, Rule>,
    /// Empty in the common team.
    pub commands: IndexMap<String, Command>,
}

/// A model and an effort. What is `None` is inherited from the parent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Choice {
    pub tier: Option<String>,
    /// The tier's id on this host.
    pub model: Option<String>,
    /// After `hosts.<host>.efforts`.
    pub effort: Option<String>,
    /// The effort as written, if that mapping replaced it.
    pub instead_of: Option<String>,
}

#[derive(Clone, Default)]
pub struct Main {
    pub choice: Choice,
    /// Whether the choice is written to the host's settings, or only recommended.
    pub pin: bool,
    pub instructions: Arc<str>,
    /// The fields that `hosts.<host>` set.
    pub overridden: Vec<&'static str>,
}

#[derive(Clone, Default)]
pub struct Role {
    /// The key under `roles`, and the file stem.
    pub id: String,
    /// What the host calls it.
    pub name: String,
    /// Replaces the pack's path in a project.
    pub path: Option<RelPath>,
    pub description: Arc<str>,
    pub instructions: Arc<str>,
    /// All that the child is told: the instructions, the limits that nothing else holds, and the reply format.
    pub prompt: Arc<str>,
    pub choice: Choice,
    /// The policy says `model: inherit`, which some hosts tell from saying nothing.
    pub inherit: bool,
    pub grants: Grants,
    /// Empty in the common team.
    pub holding: Arc<Holding>,
    pub returns: Vec<String>,
    pub judges: Option<String>,
    /// Nothing tells the main agent to start it.
    pub on_demand: bool,
    /// What its native keys make of it. In the common team it is a subagent if it is one on some host.
    pub nature: Nature,
    /// Native keys for the role's file.
    pub extra: Map<String, Value>,
    /// The fields that `hosts.<host>` set.
    pub overridden: Vec<&'static str>,
}

#[derive(Clone, Debug)]
pub struct Style {
    pub name: String,
    pub description: String,
    pub text: Arc<str>,
}

impl fmt::Display for Choice {
    /// `model / effort`, with the tier where no host gives an id.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let model = self.model.as_deref().or(self.tier.as_deref());
        match (model, self.effort.as_deref()) {
            (None, None) => f.write_str("inherited"),
            (model, effort) => {
                write!(f, "{} / {}", model.unwrap_or("inherited"), effort.unwrap_or("inherited"))
            }
        }
    }
}

impl Role {
    /// Whether a model can start it, and so whether work can be routed to it.
    pub fn is_subagent(&self) -> bool {
        self.nature == Nature::Subagent
    }

    /// The keys of its file, as the pack states them.
    pub fn native_keys(&self, agents: &Agents) -> Map<String, Value> {
        let mut keys = agents.always.clone();
        keys.extend(self.holding.keys.clone());
        let mut keys = grants::with_extra(&keys, &self.extra);
        let fields = [
            (&agents.fields.name, Some(self.name.as_str())),
            (&agents.fields.description, Some(&*self.description)),
            (&agents.fields.model, self.choice.model.as_deref()),
            (&agents.fields.effort, self.choice.effort.as_deref()),
        ];
        for field in fields {
            if let (Some(key), Some(value)) = field
                && !value.is_empty()
            {
                keys.insert(key.clone(), value.into());
            }
        }
        keys
    }
}

impl Host {
    pub fn spec(&self) -> &HostSpec {
        self.pack.spec().expect("a host is made only from a pack that describes one")
    }

    /// The key that sets a field of a role, or of the main agent for `None`, for this host.
    pub fn key_path<'a>(&'a self, role: Option<&'a Role>, field: &'a str) -> Vec<&'a str> {
        let (mut path, overridden) = match role {
            Some(role) => (vec!["roles", &role.id], &role.overridden),
            None => (vec!["main"], &self.team.main.overridden),
        };
        if overridden.contains(&field) {
            path.extend(["hosts", &self.name]);
        }
        path.push(field);
        path
    }
}

/// The hosts in groups that have the same roles, and so the same routing. No group is empty.
pub fn by_routing<'a>(hosts: &[&'a Host]) -> Vec<Vec<&'a Host>> {
    let mut groups: Vec<Vec<&Host>> = Vec::new();
    for &host in hosts {
        let routing = &host.team.routing;
        let is_alike =
            |other: &Arc<Table>| Arc::ptr_eq(other, routing) || other.has_parts_like(&routing.parts);
        match groups.iter_mut().find(|group| is_alike(&group[0].team.routing)) {
            Some(group) => group.push(host),
            None => groups.push(vec![host]),
        }
    }
    groups
}

impl Policy {
    /// The hosts that get files.
    pub fn rendered_hosts(&self) -> impl Iterator<Item = &Host> + Clone {
        self.hosts.values().filter(|host| host.rendered)
    }

    /// Whether the main agent has anything to be told. It has not if all roles wait to be asked for,
    /// and the policy has no word for it.
    pub fn has_standing_text(&self) -> bool {
        let roles = &self.common.roles;
        let all_wait = roles.values().any(|role| role.on_demand)
            && roles.values().all(|role| role.on_demand || !role.is_subagent());
        let Delegation { role_required, overrides, history } = self.delegation;
        let has_rules = role_required
            || overrides == Overrides::Refuse
            || history != History::Host
            || self.limits.concurrent.is_some()
            || self.limits.writers.is_some();
        let has_text = |team: &Team| {
            let recommends_model = !team.main.pin && team.main.choice.tier.is_some();
            recommends_model || !team.main.instructions.trim().is_empty() || !team.sections.is_empty()
        };
        let mut outputs = self.packs.iter().flat_map(|pack| &pack.manifest.outputs);
        // A host that has no files for rules gets them through that text.
        let needs_index = |host: &Host| {
            !host.pack.renders_each(Each::Rule, true)
                && self.common.rules.values().any(|rule| rule.is_for(host))
        };
        !all_wait
            || self.rendered_hosts().any(needs_index)
            || has_rules
            || !self.routing.is_empty()
            || !self.handoff.is_empty()
            || self.rendered_hosts().any(|host| has_text(&host.team))
            || outputs.any(|output| output.guide)
    }

    /// The host that the user named, or else all that get files.
    pub fn chosen_hosts(&self, name: Option<&str>) -> Result<Vec<&Host>> {
        let Some(name) = name else { return Ok(self.rendered_hosts().collect()) };
        let name = text::pick("host", name, self.hosts.keys())?;
        Ok(vec![&self.hosts[name]])
    }

    /// Where a field of a role, or of the main agent for `None`, was set for a host.
    pub fn origin(&self, host: &Host, role: Option<&Role>, field: &str) -> Place {
        self.layers.place(&host.key_path(role, field))
    }

    /// Where a tier's model id was set for a host.
    pub fn model_origin(&self, host: &Host, tier: &str) -> Place {
        self.layers.place(&["models", tier, &host.name])
    }
}
