//! Joins the agents of several hosts into roles.

use std::collections::{HashMap, HashSet};

use super::agent::Agent;
use crate::base::path::RelPath;
use crate::base::text;
use crate::routing;

/// Leaves room for a number, below the limit on a role's name.
const MAX_ID_BYTES: usize = 100;

pub struct Role<'r> {
    pub id: String,
    /// One for each host that has the role, in the order of the hosts.
    pub agents: Vec<&'r Agent<'r>>,
}

/// Agents of one name, or failing that of one file stem, are one role. They come host by host.
pub fn join<'r>(agents: &'r [Agent<'r>]) -> Vec<Role<'r>> {
    let mut groups: Vec<Vec<&Agent<'_>>> = Vec::new();
    let (mut by_name, mut by_stem) = (HashMap::new(), HashMap::new());
    for own in agents.chunk_by(|one, other| one.host.name() == other.host.name()) {
        let name = |agent: &Agent<'_>| text::fold(&agent.name);
        let (named, others): (Vec<_>, Vec<_>) =
            own.iter().partition(|agent| by_name.contains_key(&name(agent)));
        for agent in named.into_iter().chain(others) {
            let is_open =
                |&index: &usize| groups[index].iter().all(|own| own.host.name() != agent.host.name());
            let (name, stem) = (name(agent), text::fold(stem(agent)));
            let found = [by_name.get(&name), by_stem.get(&stem)].into_iter().flatten().copied().find(is_open);
            let index = found.unwrap_or_else(|| {
                groups.push(Vec::new());
                groups.len() - 1
            });
            groups[index].push(agent);
            by_name.entry(name).or_insert(index);
            by_stem.entry(stem).or_insert(index);
        }
    }
    let mut ids = Names::without(&routing::RESERVED);
    let role = |agents: Vec<&'r Agent<'r>>| {
        let Agent { host, path, name, .. } = agents[0];
        let nested = host.below_folder(path.as_str()).map_or("", |path| host.without_ending(path));
        Role { id: ids.claim(&[stem(agents[0]), name, nested]), agents }
    };
    let mut roles: Vec<_> = groups.into_iter().map(role).collect();
    roles.sort_by_cached_key(|role| role.id.to_lowercase());
    roles
}

fn stem<'r>(agent: &'r Agent<'_>) -> &'r str {
    agent.host.stem(agent.path.as_str())
}

/// Hands out names that are fit for a key and a file, and that no host takes for one another.
pub struct Names {
    taken: HashSet<String>,
    /// The last number that each name was given.
    numbers: HashMap<String, usize>,
}

impl Names {
    pub fn without(reserved: &[&str]) -> Names {
        Names { taken: reserved.iter().map(|name| text::fold(name)).collect(), numbers: HashMap::new() }
    }

    /// The first of `wishes` that is free, or else the first with a number.
    pub fn claim(&mut self, wishes: &[&str]) -> String {
        let wishes: Vec<_> = wishes.iter().filter_map(|wish| slug(wish)).collect();
        if let Some(free) = wishes.iter().find(|wish| self.taken.insert(text::fold(wish))) {
            return free.clone();
        }
        let base = wishes.first().map_or("unnamed", String::as_str);
        let number = self.numbers.entry(base.to_owned()).or_insert(1);
        loop {
            *number += 1;
            let name = format!("{base}-{number}");
            if self.taken.insert(text::fold(&name)) {
                return name;
            }
        }
    }
}

fn slug(name: &str) -> Option<String> {
    let words = name.split(|c: char| !c.is_alphanumeric() && !"_-.".contains(c));
    let slug = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    let slug = slug[..slug.floor_char_boundary(MAX_ID_BYTES)].trim_matches(|c: char| !c.is_alphanumeric());
    RelPath::new(slug).is_ok().then(|| slug.to_owned())
}
