//! Makes tiers from the models in use, so that each model id is written once.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::LazyLock;

use indexmap::IndexMap;

use super::agent::Agent;
use super::reading::INHERIT;
use super::roles::{Names, Role};
use crate::base::source::Source;
use crate::format::yaml;
use crate::pack::builtin;

/// A host and a model id of its.
type Model<'r> = (&'r str, &'r str);

pub struct Tiers<'r> {
    /// Tier, then host, to model id.
    pub models: IndexMap<String, IndexMap<&'r str, &'r str>>,
    names: HashMap<Model<'r>, String>,
}

/// The default preset's tiers, which lend their names and order to the models that they hold.
static KNOWN: LazyLock<IndexMap<String, IndexMap<String, String>>> = LazyLock::new(|| {
    let read = || {
        let source = Source::file("", builtin::preset(builtin::DEFAULT_PRESET).ok()?.1);
        serde_json::from_value(yaml::parse(&source, &yaml::Budget::default()).ok()?["models"].take()).ok()
    };
    read().expect("the default preset has tiers")
});

fn model<'r>(agent: &'r Agent<'r>) -> Option<Model<'r>> {
    Some((agent.host.name(), agent.reading.model.as_deref().filter(|&id| id != INHERIT)?))
}

fn rank((host, id): Model<'_>) -> Option<usize> {
    KNOWN.values().position(|ids| ids.get(host).is_some_and(|known| known == id))
}

fn rank_of(tier: &IndexMap<&str, &str>) -> Option<usize> {
    tier.iter().find_map(|(host, id)| rank((host, id)))
}

impl<'r> Tiers<'r> {
    /// Models that serve one role on different hosts share a tier, the commonest such set first,
    /// unless they are known to differ in strength.
    pub fn new(roles: &[Role<'r>]) -> Tiers<'r> {
        let mut sets: IndexMap<Vec<Model<'_>>, usize> = IndexMap::new();
        for role in roles {
            *sets.entry(role.agents.iter().copied().filter_map(model).collect()).or_default() += 1;
        }
        sets.sort_by_cached_key(|set, &uses| Reverse((set.len(), uses)));

        let mut tiers: Vec<IndexMap<&str, &str>> = Vec::new();
        let (mut placed, mut ranked) = (HashMap::<Model<'_>, usize>::new(), HashMap::new());
        for (set, &(host, id)) in sets.keys().flat_map(|set| set.iter().map(move |model| (set, model))) {
            if placed.contains_key(&(host, id)) {
                continue;
            }
            let rank = rank((host, id));
            let peers = set.iter().filter_map(|peer| placed.get(peer));
            let mut candidates = peers.chain(rank.and_then(|rank| ranked.get(&rank))).copied();
            let has_room = |&index: &usize| {
                let tier = &tiers[index];
                !tier.contains_key(host) && rank.zip(rank_of(tier)).is_none_or(|(own, other)| own == other)
            };
            let index = candidates.find(has_room).unwrap_or_else(|| {
                tiers.push(IndexMap::new());
                tiers.len() - 1
            });
            tiers[index].insert(host, id);
            placed.insert((host, id), index);
            if let Some(rank) = rank {
                ranked.entry(rank).or_insert(index);
            }
        }

        tiers.sort_by_cached_key(|tier| (rank_of(tier).unwrap_or(usize::MAX), tier[0]));
        let (mut free, mut named) =
            (Names::without(&[INHERIT]), Tiers { models: IndexMap::new(), names: HashMap::new() });
        for tier in tiers {
            let known = rank_of(&tier).and_then(|rank| KNOWN.get_index(rank)).map_or("", |(name, _)| name);
            let (host, id) =
                tier.first().map_or(("", ""), |(host, id)| (host, id.rsplit('/').next().unwrap_or(id)));
            let name = free.claim(&[known, &id.to_lowercase(), &format!("{host}-{id}")]);
            named.names.extend(tier.iter().map(|(&host, &id)| ((host, id), name.clone())));
            named.models.insert(name, tier);
        }
        named
    }

    /// What a policy says for the agent's `model`.
    pub fn of(&self, agent: &'r Agent<'r>) -> Option<&str> {
        model(agent).map(|model| self.names[&model].as_str()).or(agent.reading.model.as_deref())
    }
}
