//! Makes tiers from the models in use, so that the policy has each model id once.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::LazyLock;

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::agent::NativeAgent;
use super::names::FreeNames;
use super::roles::JoinedRole;
use super::translation::INHERIT;
use crate::base::source::Source;
use crate::format::yaml::{self, Budget};
use crate::pack::builtin;

pub struct Tiers<'a> {
    /// Each new tier by its name, with a model for some of the hosts. The weakest known tier is first.
    pub models: IndexMap<String, Vec<HostModel<'a>>>,
    tier_names: HashMap<HostModel<'a>, String>,
}

/// A model id on one host.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct HostModel<'a> {
    pub host: &'a str,
    pub id: &'a str,
}

/// Tier, then host, to model id, as the default preset has them. The preset lends its names and its
/// order to the tiers that hold its models.
static PRESET_TIERS: LazyLock<IndexMap<String, IndexMap<String, String>>> = LazyLock::new(|| {
    let (_, text) = builtin::preset(builtin::DEFAULT_PRESET).expect("the default preset is built in");
    let mut preset = yaml::parse(&Source::file("", text), &Budget::default()).expect("a preset is YAML");
    serde_json::from_value(preset["models"].take()).expect("the default preset has tiers")
});

impl<'a> Tiers<'a> {
    /// Models that serve one role on different hosts share a tier, unless they are known to differ
    /// in strength. A model that is in one of the `existing` tiers gets no new one.
    pub fn new(
        roles: &[JoinedRole<'a>],
        existing: &'a IndexMap<String, IndexMap<String, String>>,
    ) -> Tiers<'a> {
        let mut tiers = Tiers { models: IndexMap::new(), tier_names: HashMap::new() };
        for (name, ids) in existing {
            for (host, id) in ids {
                tiers.tier_names.entry(HostModel { host, id }).or_insert_with(|| name.clone());
            }
        }
        let mut unnamed = UnnamedTiers::default();
        for mut models in model_sets(roles) {
            models.retain(|model| !tiers.tier_names.contains_key(model));
            for &model in &models {
                unnamed.place(model, &models);
            }
        }
        let mut sorted = unnamed.tiers;
        sorted.sort_by_cached_key(|tier| (tier_rank(tier).unwrap_or(usize::MAX), tier[0].id));

        let mut free_names =
            FreeNames::without(&existing.keys().map(String::as_str).chain([INHERIT]).collect::<Vec<_>>());
        for tier in sorted {
            let name = name_tier(&tier, &mut free_names);
            for &model in &tier {
                tiers.tier_names.insert(model, name.clone());
            }
            tiers.models.insert(name, tier);
        }
        tiers
    }

    /// The new tiers, as they stand under `models`.
    pub fn written(&self) -> Map<String, Value> {
        let ids = |models: &[HostModel<'_>]| models.iter().map(|model| (model.host, model.id)).collect();
        self.models.iter().map(|(tier, models)| (tier.clone(), ids(models))).collect()
    }

    /// What the policy says for the agent's `model`: a tier, `inherit`, or nothing.
    pub fn model_field(&self, agent: &'a NativeAgent<'a>) -> Option<&str> {
        match model_of(agent) {
            Some(model) => Some(&self.tier_names[&model]),
            None => agent.translation.model.as_deref(),
        }
    }
}

#[derive(Default)]
struct UnnamedTiers<'a> {
    /// No tier is empty, and none has two models for one host.
    tiers: Vec<Vec<HostModel<'a>>>,
    /// The index of each model's tier.
    by_model: HashMap<HostModel<'a>, usize>,
    /// The index of the first tier that got a model of each rank.
    by_rank: HashMap<usize, usize>,
}

impl<'a> UnnamedTiers<'a> {
    /// Gives a model a tier, if it has none. `peers` are the models that serve the same role.
    fn place(&mut self, model: HostModel<'a>, peers: &[HostModel<'a>]) {
        if self.by_model.contains_key(&model) {
            return;
        }
        let index = match self.tier_to_join(model, peers) {
            Some(index) => index,
            None => {
                self.tiers.push(Vec::new());
                self.tiers.len() - 1
            }
        };
        self.tiers[index].push(model);
        self.by_model.insert(model, index);
        if let Some(rank) = rank(model) {
            self.by_rank.entry(rank).or_insert(index);
        }
    }

    /// A peer's tier that the model fits, or else the tier of its rank.
    fn tier_to_join(&self, model: HostModel<'a>, peers: &[HostModel<'a>]) -> Option<usize> {
        for peer in peers {
            if let Some(&index) = self.by_model.get(peer)
                && fits(model, &self.tiers[index])
            {
                return Some(index);
            }
        }
        let index = *self.by_rank.get(&rank(model)?)?;
        if fits(model, &self.tiers[index]) { Some(index) } else { None }
    }
}

/// The agent's model, if it names one.
fn model_of<'a>(agent: &'a NativeAgent<'a>) -> Option<HostModel<'a>> {
    match agent.translation.model.as_deref() {
        None | Some(INHERIT) => None,
        Some(id) => Some(HostModel { host: agent.host.name(), id }),
    }
}

/// Each set of models that serves a role. Those that span the most hosts come first, and among
/// them the commonest, since they are the best evidence of which models belong together.
fn model_sets<'a>(roles: &[JoinedRole<'a>]) -> Vec<Vec<HostModel<'a>>> {
    let mut uses: IndexMap<Vec<HostModel<'a>>, usize> = IndexMap::new();
    for role in roles {
        let models = role.agents.iter().filter_map(|agent| model_of(agent)).collect();
        *uses.entry(models).or_default() += 1;
    }
    uses.sort_by_cached_key(|models, &count| Reverse((models.len(), count)));
    uses.into_keys().collect()
}

/// Whether the tier has no model for this host yet, and is not known to be of another strength.
fn fits(model: HostModel<'_>, tier: &[HostModel<'_>]) -> bool {
    if tier.iter().any(|member| member.host == model.host) {
        return false;
    }
    match (rank(model), tier_rank(tier)) {
        (Some(model_rank), Some(tier_rank)) => model_rank == tier_rank,
        _ => true,
    }
}

/// The position of the preset's tier that has this model, if one has it.
fn rank(model: HostModel<'_>) -> Option<usize> {
    PRESET_TIERS.values().position(|ids| ids.get(model.host).is_some_and(|id| id == model.id))
}

fn tier_rank(tier: &[HostModel<'_>]) -> Option<usize> {
    tier.iter().find_map(|&model| rank(model))
}

/// The preset's name for the tier, or else one made from the id of its first model.
fn name_tier(tier: &[HostModel<'_>], free_names: &mut FreeNames) -> String {
    let preset_tier = tier_rank(tier).and_then(|rank| PRESET_TIERS.get_index(rank));
    let preset_name = preset_tier.map_or("", |(name, _)| name);
    let HostModel { host, id } = tier[0];
    let without_provider = id.rsplit('/').next().unwrap_or(id);
    free_names.claim(&[preset_name, &without_provider.to_lowercase(), &format!("{host}-{without_provider}")])
}
