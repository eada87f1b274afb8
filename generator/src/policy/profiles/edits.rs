//! A profile as the list of the values that it replaces, and how those get into the policy.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::source::{Place, Places};
use crate::base::text;
use crate::pack::{Pack, builtin};
use crate::policy::Layers;
use crate::policy::syntax::{self, Profile, ProfileAgent};

/// A profile, or the personal layer's own keys.
pub(super) struct Overlay<'a> {
    pub keys: &'a Profile,
    /// Where the keys stand among `places`.
    pub path: Vec<&'a str>,
    pub places: &'a dyn Places,
}

pub(super) struct Edit {
    pub target: Target,
    value: String,
    place: Place,
}

/// What an edit replaces. Roles and hosts are spelled as the policy has them.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Target {
    ModelId { tier: String, host: String },
    Agent { agent: Agent, host: Option<String>, field: Field },
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Agent {
    Main,
    Role(String),
    Unnamed,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Field {
    Model,
    Effort,
}

/// Collects the edits of one overlay.
struct Collector<'a> {
    overlay: &'a Overlay<'a>,
    hosts: IndexSet<&'a str>,
    edits: Vec<Edit>,
    targets: HashSet<Target>,
    problems: &'a mut Diagnostics,
}

impl Overlay<'_> {
    /// `other_tiers` are those that it may change though neither the policy nor its own agents have them.
    pub fn edits(
        &self,
        written: &syntax::Policy,
        other_tiers: &[&String],
        packs: &[Arc<Pack>],
        problems: &mut Diagnostics,
    ) -> Vec<Edit> {
        let mut hosts: IndexSet<&str> = packs.iter().map(|pack| pack.name.as_str()).collect();
        for name in builtin::packs() {
            hosts.insert(name);
        }
        hosts.extend(written.models.values().flat_map(IndexMap::keys).map(String::as_str));
        let mut collector =
            Collector { overlay: self, hosts, edits: Vec::new(), targets: HashSet::new(), problems };

        // A tier that is new and that nobody gets would have no effect, and is most likely a slip.
        let mut tiers: Vec<&String> = written.models.keys().collect();
        tiers.extend(own_tiers(self.keys));
        tiers.extend(other_tiers);
        for (tier, ids) in &self.keys.models {
            match text::position(tier, &tiers) {
                Some(index) => collector.add_tier(tiers[index], ids, &["models", tier]),
                None => collector.refuse(&["models", tier], Diagnostic::unknown("tier", tier, &tiers)),
            }
        }

        collector.add_agent(&Agent::Main, &self.keys.main, &["main"]);
        for (id, keys) in &self.keys.roles {
            match text::pick("role", id, written.roles.keys()) {
                Ok(role) => collector.add_agent(&Agent::Role(role.to_owned()), keys, &["roles", id]),
                Err(unknown) => collector.refuse(&["roles", id], unknown),
            }
        }
        let unnamed = &self.keys.delegation.unnamed;
        let path = ["delegation", "unnamed"];
        collector.add_choice(&Agent::Unnamed, None, [&unnamed.model, &unnamed.effort], &path);
        collector.edits
    }

    fn place(&self, path: &[&str]) -> Place {
        self.places.place(&[&self.path, path].concat())
    }
}

/// The tiers that a profile both has under `models` and gives to an agent.
pub(super) fn own_tiers(profile: &Profile) -> Vec<&String> {
    let mut given: Vec<&String> = profile.delegation.unnamed.model.iter().collect();
    for agent in profile.roles.values().chain([&profile.main]) {
        given.extend(&agent.model);
        given.extend(agent.hosts.values().filter_map(|on_host| on_host.model.as_ref()));
    }
    profile.models.keys().filter(|tier| text::position(tier, &given).is_some()).collect()
}

impl Collector<'_> {
    fn add_tier(&mut self, tier: &str, ids: &IndexMap<String, String>, path: &[&str]) {
        for (written_host, id) in ids {
            let path = [path, &[written_host]].concat();
            if let Some(host) = self.host(written_host, &path) {
                self.add(Target::ModelId { tier: tier.to_owned(), host }, id, &path);
            }
        }
    }

    /// What is said for all hosts comes first, since it clears what single hosts have.
    fn add_agent(&mut self, agent: &Agent, keys: &ProfileAgent, path: &[&str]) {
        self.add_choice(agent, None, [&keys.model, &keys.effort], path);
        for (written_host, keys) in &keys.hosts {
            let path = [path, &["hosts", written_host]].concat();
            if let Some(host) = self.host(written_host, &path) {
                self.add_choice(agent, Some(host), [&keys.model, &keys.effort], &path);
            }
        }
    }

    fn add_choice(
        &mut self,
        agent: &Agent,
        host: Option<String>,
        [model, effort]: [&Option<String>; 2],
        path: &[&str],
    ) {
        for (field, value) in [(Field::Model, model), (Field::Effort, effort)] {
            if let Some(value) = value {
                let target = Target::Agent { agent: agent.clone(), host: host.clone(), field };
                self.add(target, value, &[path, &[field.key()]].concat());
            }
        }
    }

    fn add(&mut self, target: Target, value: &str, path: &[&str]) {
        if self.targets.insert(target.clone()) {
            self.edits.push(Edit { target, value: value.to_owned(), place: self.overlay.place(path) });
        } else {
            let message = format!("`{}` is given twice, in different letter case", path.join("."));
            self.refuse(path, Diagnostic::error(Code::Duplicate, message));
        }
    }

    fn host(&mut self, written: &str, path: &[&str]) -> Option<String> {
        match text::pick("host", written, self.hosts.iter().copied()) {
            Ok(host) => Some(host.to_owned()),
            Err(unknown) => {
                self.refuse(path, unknown);
                None
            }
        }
    }

    fn refuse(&mut self, path: &[&str], problem: Diagnostic) {
        self.problems.push(problem.at(self.overlay.place(path).key()));
    }
}

impl Field {
    fn key(self) -> &'static str {
        match self {
            Field::Model => "model",
            Field::Effort => "effort",
        }
    }

    fn of<'a>(self, model: &'a mut Option<String>, effort: &'a mut Option<String>) -> &'a mut Option<String> {
        match self {
            Field::Model => model,
            Field::Effort => effort,
        }
    }
}

/// Puts each value into the policy, and makes its line the place of the key that it replaces.
pub(super) fn apply(edits: Vec<Edit>, written: &mut syntax::Policy, layers: &mut Layers) {
    if edits.is_empty() {
        return;
    }
    let old_tiers = written.models.clone();
    for Edit { target, value, place } in edits {
        match &target {
            Target::ModelId { tier, host } => {
                if !written.models.contains_key(tier) {
                    layers.note_supplied(&["models", tier], place.clone());
                }
                written.models.entry(tier.clone()).or_default().insert(host.clone(), value);
                layers.note_supplied(&["models", tier, host], place);
            }
            Target::Agent { agent, host, field } => {
                let mut path = match agent {
                    Agent::Main => vec!["main"],
                    Agent::Role(id) => vec!["roles", id],
                    Agent::Unnamed => vec!["delegation", "unnamed"],
                };
                if let Some(host) = host {
                    path.extend(["hosts", host]);
                }
                path.push(field.key());
                layers.note_supplied(&path, place);
                *cleared_field(written, agent, host.as_ref(), *field) = Some(value);
            }
        }
    }
    move_prices(written, &old_tiers);
}

/// The field that an edit sets. Without a host, the same field is taken from every single host, where it
/// would otherwise win.
fn cleared_field<'a>(
    written: &'a mut syntax::Policy,
    agent: &Agent,
    host: Option<&String>,
    field: Field,
) -> &'a mut Option<String> {
    match agent {
        Agent::Main => {
            let mut main = &mut written.main;
            if let Some(host) = host {
                main = main.hosts.entry(host.clone()).or_default();
            }
            for on_host in main.hosts.values_mut() {
                *field.of(&mut on_host.model, &mut on_host.effort) = None;
            }
            field.of(&mut main.model, &mut main.effort)
        }
        Agent::Role(id) => {
            let mut role = &mut written.roles[id];
            if let Some(host) = host {
                role = role.hosts.entry(host.clone()).or_default();
            }
            for on_host in role.hosts.values_mut() {
                *field.of(&mut on_host.model, &mut on_host.effort) = None;
            }
            field.of(&mut role.model, &mut role.effort)
        }
        Agent::Unnamed => {
            let unnamed = &mut written.delegation.unnamed;
            field.of(&mut unnamed.model, &mut unnamed.effort)
        }
    }
}

/// A price belongs to a model. So a tier that has got another model takes that model's price, or has none.
fn move_prices(written: &mut syntax::Policy, old_tiers: &IndexMap<String, IndexMap<String, String>>) {
    let old_id = |tier: &str, host: &str| old_tiers[text::position(tier, old_tiers.keys())?].get(host);
    let old_prices = written.prices.clone();
    for (tier, prices) in &mut written.prices {
        let Some(index) = text::position(tier, written.models.keys()) else { continue };
        for (host, id) in &written.models[index] {
            if old_id(tier, host).is_none_or(|old| old == id) {
                continue;
            }
            prices.shift_remove(host);
            for (other_tier, other_prices) in &old_prices {
                if old_id(other_tier, host) == Some(id)
                    && let Some(price) = other_prices.get(host)
                {
                    prices.insert(host.clone(), *price);
                }
            }
        }
    }
}
