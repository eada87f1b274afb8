//! Where a policy's roles and the other agents of a site get in each other's way.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::{Agent, OwnFile};
use crate::base::diagnostic::Result;
use crate::host::view::{HostView, State};
use crate::pack::{Agents, Nature};
use crate::policy::Role;

/// A role of the viewed host, with its file.
#[derive(Clone, Copy)]
pub struct RoleFile<'a> {
    pub role: &'a Role,
    /// As in an [`OwnFile`].
    pub path: &'a Path,
    pub is_link: bool,
}

pub struct Clash<'a> {
    pub role: &'a Role,
    pub kind: ClashKind,
    /// The other file. For [`ClashKind::NotLoaded`] it is the role's own.
    pub file: PathBuf,
    /// The index of that file's layer. `None` for [`ClashKind::NotLoaded`].
    pub layer: Option<usize>,
}

#[derive(Debug, PartialEq)]
pub enum ClashKind {
    /// The host runs the other file's agent in the role's place.
    Replaced,
    /// The host runs one of the two, and which is not known. This is the only uncertain outcome.
    Contested,
    /// The host does not run the role's file. The reason is a clause.
    NotLoaded { reason: String },
    /// The other file makes the role something that no model can start.
    Unstartable { nature: Nature },
    /// The role runs, but the other file sets or changes these keys of it.
    Amended { keys: Vec<String> },
    /// The role runs, and the other file's agent, which has this name, does not.
    Hides { name: String },
}

impl HostView<'_> {
    /// The clashes, in the order of `roles`. `others` are Rolecast's other agent files that the host
    /// may come upon, such as those for another host. To hide one of them is no clash.
    pub fn clashes<'r>(&self, roles: &[RoleFile<'r>], others: &[OwnFile<'_>]) -> Result<Vec<Clash<'r>>> {
        let Some(facts) = &self.spec.agents else { return Ok(Vec::new()) };
        let mut own = others.to_vec();
        for file in roles {
            own.push(OwnFile { path: file.path, name: &file.role.name, is_link: file.is_link });
        }
        let agents = self.agents(&own)?;
        let index = AgentIndex::new(&agents);

        let mut clashes = Vec::new();
        for &RoleFile { role, path, .. } in roles {
            let reason = match index.by_path.get(path) {
                Some(Agent { state: State::Dropped { reason }, .. }) => reason.clone(),
                Some(agent) => {
                    self.add_rivals(role, agent, &index, &mut clashes);
                    add_changes(facts, role, agent, &mut clashes);
                    continue;
                }
                None => format!("{} does not look for agents there", self.spec.title),
            };
            clashes.push(Clash {
                role,
                kind: ClashKind::NotLoaded { reason },
                file: path.to_owned(),
                layer: None,
            });
        }
        Ok(clashes)
    }

    fn add_rivals<'r>(
        &self,
        role: &'r Role,
        ours: &Agent,
        index: &AgentIndex<'_>,
        clashes: &mut Vec<Clash<'r>>,
    ) {
        let mut add = |kind, other: &Agent| {
            // A link can give the role's own file another name.
            let other_file = other.source.as_ref().map_or(&other.path, |(path, _)| path);
            if self.reader.real(other_file) != self.reader.real(&ours.path) {
                clashes.push(Clash { role, kind, file: other.path.clone(), layer: Some(other.layer) });
            }
        };
        match &ours.state {
            State::Hidden { by } => add(ClashKind::Replaced, index.hider(by, &ours.name)),
            State::Contested => {
                for &other in &index.contested[ours.name.as_str()] {
                    add(ClashKind::Contested, other);
                }
            }
            _ => {}
        }
        for &other in index.hidden_by.get(ours.path.as_path()).into_iter().flatten() {
            if other.body.is_some() {
                add(ClashKind::Hides { name: other.name.clone() }, other);
            }
        }
    }
}

/// Adds what the settings and the merged definitions do to a role whose file the host runs.
fn add_changes<'r>(facts: &Agents, role: &'r Role, ours: &Agent, clashes: &mut Vec<Clash<'r>>) {
    if let Some((file, layer)) = &ours.switched_off_by {
        let kind = ClashKind::Unstartable { nature: Nature::Disabled };
        clashes.push(Clash { role, kind, file: file.clone(), layer: Some(*layer) });
    }
    if ours.additions.is_empty() {
        return;
    }
    let mut keys = role.native_keys(facts);
    for addition in &ours.additions {
        let before = keys.clone();
        addition.apply(&mut keys);
        let changed: Vec<String> =
            keys.keys().filter(|&key| before.get(key) != keys.get(key)).cloned().collect();
        let nature = facts.nature(&role.name, &keys);
        let kind = if nature != Nature::Subagent && nature != facts.nature(&role.name, &before) {
            ClashKind::Unstartable { nature }
        } else if !changed.is_empty() {
            ClashKind::Amended { keys: changed }
        } else {
            continue;
        };
        clashes.push(Clash { role, kind, file: addition.path.clone(), layer: Some(addition.layer) });
    }
}

struct AgentIndex<'a> {
    agents: &'a [Agent],
    /// Rolecast's own files. Of one that the host finds twice, the stronger.
    by_path: HashMap<&'a Path, &'a Agent>,
    /// By name.
    contested: HashMap<&'a str, Vec<&'a Agent>>,
    /// By the path that hides them.
    hidden_by: HashMap<&'a Path, Vec<&'a Agent>>,
}

impl<'a> AgentIndex<'a> {
    fn new(agents: &'a [Agent]) -> AgentIndex<'a> {
        let by_path = HashMap::with_capacity(agents.len());
        let mut index = AgentIndex { agents, by_path, contested: HashMap::new(), hidden_by: HashMap::new() };
        for agent in agents {
            if agent.is_own {
                index.by_path.entry(&agent.path).or_insert(agent);
            }
            match &agent.state {
                State::Contested => index.contested.entry(&agent.name).or_default().push(agent),
                State::Hidden { by } if !agent.is_own => index.hidden_by.entry(by).or_default().push(agent),
                _ => {}
            }
        }
        index
    }

    /// The agent at `path` that hides one called `name`. A settings file may hold several.
    fn hider(&self, path: &Path, name: &str) -> &'a Agent {
        let is_hider = |agent: &&Agent| agent.path == path && (agent.entry.is_none() || agent.name == name);
        self.agents.iter().find(is_hider).expect("an agent is hidden only by another of the list")
    }
}
