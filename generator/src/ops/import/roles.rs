//! Joins the agents of several hosts into roles.

use std::collections::HashMap;

use super::agent::NativeAgent;
use super::common::commonest;
use super::host::SourceHost;
use super::names::FreeNames;
use crate::base::text;
use crate::policy::mirror::is_litter;
use crate::routing;

/// The agents that become one role.
pub struct JoinedRole<'a> {
    pub id: String,
    /// One for each host that has the role, in the order of the hosts. There is at least one.
    pub agents: Vec<&'a NativeAgent<'a>>,
}

/// Makes one role of the agents with one name, or failing that with one file stem. `agents` must be
/// ordered by host. The roles are sorted by id.
pub fn join<'a>(
    agents: impl IntoIterator<Item = &'a NativeAgent<'a>>,
    taken_ids: &[&str],
) -> Vec<JoinedRole<'a>> {
    let agents: Vec<_> = agents.into_iter().collect();
    let mut groups = AgentGroups::default();
    for of_one_host in agents.chunk_by(|one, other| one.host.name() == other.host.name()) {
        groups.add_host(of_one_host);
    }

    let mut ids = FreeNames::without(&[&routing::RESERVED, taken_ids].concat());
    let mut roles = Vec::new();
    for agents in groups.groups {
        let first = agents[0];
        let path = first.path.as_str();
        let nested_stem = first.host.nested_stem(path).unwrap_or_default();
        let id = ids.claim(&[first.host.stem(path), &first.name, nested_stem]);
        roles.push(JoinedRole { id, agents });
    }
    roles.sort_by_cached_key(|role| role.id.to_lowercase());
    roles
}

impl<'a> JoinedRole<'a> {
    /// The agent whose instructions the role has: of those that are no stubs, the one whose text most
    /// hosts have, and then the one with the longest.
    pub fn lead(&self) -> &'a NativeAgent<'a> {
        let rank = |agent: &&NativeAgent<'_>| {
            let sharing = self.agents.iter().filter(|other| other.has_instructions(&agent.instructions));
            (!self.is_stub(agent), sharing.count(), agent.instructions.trim().len())
        };
        self.agents.iter().copied().rev().max_by_key(rank).expect("a role has an agent")
    }

    /// Whether the agent's instructions only send it to read those of another host's.
    fn is_stub(&self, agent: &NativeAgent<'_>) -> bool {
        let text = &agent.instructions;
        self.agents.iter().any(|other| {
            let mut files = [&other.origin.file].into_iter().chain(&other.origin.instructions_file);
            !other.has_instructions(text)
                && other.origin.file != agent.origin.file
                && files.any(|file| text.contains(file))
        })
    }

    /// The description that most hosts have, and then the shortest, since a long one is full of its own
    /// host's examples.
    pub fn description(&self) -> &'a str {
        let mut descriptions: Vec<&str> =
            self.agents.iter().map(|agent| agent.description.as_str()).collect();
        descriptions.retain(|description| !description.is_empty());
        descriptions.sort_by_key(|description| description.len());
        if descriptions.is_empty() { "" } else { commonest(descriptions).0 }
    }

    /// The sub-folder of the agents in which the user keeps it, with a closing `/`, or else nothing.
    pub fn sub_folder(&self) -> String {
        for agent in &self.agents {
            let below = agent.host.below_folder(agent.path.as_str()).unwrap_or_default();
            // No `include` looks into a folder that is hidden or litter.
            if let Some((folder, _)) = below.rsplit_once('/')
                && !folder.split('/').any(|part| part.starts_with('.') || is_litter(part))
            {
                return format!("{folder}/");
            }
        }
        String::new()
    }
}

#[derive(Default)]
struct AgentGroups<'a> {
    groups: Vec<Vec<&'a NativeAgent<'a>>>,
    /// A folded name, to the index of the first group that had it.
    by_name: HashMap<String, usize>,
    /// The same for a folded file stem.
    by_stem: HashMap<String, usize>,
}

impl<'a> AgentGroups<'a> {
    fn add_host(&mut self, agents: &[&'a NativeAgent<'a>]) {
        // The agents that match by name go first, so that a match by stem cannot take their place.
        let mut matching_by_name = Vec::new();
        let mut others = Vec::new();
        for &agent in agents {
            if self.by_name.contains_key(&text::fold(&agent.name)) {
                matching_by_name.push(agent);
            } else {
                others.push(agent);
            }
        }
        for agent in matching_by_name.into_iter().chain(others) {
            self.add(agent);
        }
    }

    fn add(&mut self, agent: &'a NativeAgent<'a>) {
        let name = text::fold(&agent.name);
        let stem = text::fold(agent.host.stem(agent.path.as_str()));
        let index = match (self.by_name.get(&name), self.by_stem.get(&stem)) {
            (Some(&index), _) if self.lacks_host(index, agent.host) => index,
            (_, Some(&index)) if self.lacks_host(index, agent.host) => index,
            _ => {
                self.groups.push(Vec::new());
                self.groups.len() - 1
            }
        };
        self.groups[index].push(agent);
        self.by_name.entry(name).or_insert(index);
        self.by_stem.entry(stem).or_insert(index);
    }

    fn lacks_host(&self, group: usize, host: &SourceHost<'_>) -> bool {
        self.groups[group].iter().all(|member| member.host.name() != host.name())
    }
}
