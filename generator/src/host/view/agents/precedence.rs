//! Settles which of several definitions of one name the host runs.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::PathBuf;

use serde_json::{Map, Value};

use super::definition::{self, Definition};
use super::{Addition, Agent};
use crate::host::view::State;
use crate::pack::{Agents, Nature, Ties};

/// `definitions` has the strongest first, and so has the result.
pub fn settle(facts: &Agents, mut definitions: Vec<Definition>) -> Vec<Agent> {
    hide_by_id(&mut definitions);
    for rivals in rivals(facts, &definitions) {
        settle_name(facts, &mut definitions, &rivals);
    }

    let mut agents = Vec::with_capacity(definitions.len());
    for mut definition in definitions {
        definition.agent.is_listed |= matches!(definition.agent.state, State::Loaded | State::Contested);
        if definition.agent.state == State::Loaded {
            if !definition.agent.is_own
                && let Some(reason) = definition::missing_description(facts, &definition.agent.keys)
            {
                definition.agent.is_listed = false;
                definition.drop_for(reason);
            } else if let Some(reason) = definition.start_failure.take() {
                definition.drop_for(reason);
            }
        }
        agents.push(definition.agent);
    }
    agents
}

fn hide_by_id(definitions: &mut [Definition]) {
    let mut owners: HashMap<&str, &PathBuf> = HashMap::new();
    for Definition { agent, id, .. } in definitions {
        let Some(id) = id else { continue };
        if agent.state != State::Loaded {
            continue;
        }
        match owners.entry(id) {
            Entry::Occupied(owner) => agent.state = State::Hidden { by: (*owner.get()).clone() },
            Entry::Vacant(free) => {
                free.insert(&agent.path);
            }
        }
    }
}

/// For each name that several definitions have, their indices.
fn rivals(facts: &Agents, definitions: &[Definition]) -> Vec<Vec<usize>> {
    let mut first_by_name = HashMap::with_capacity(definitions.len());
    let mut by_first: HashMap<usize, Vec<usize>> = HashMap::new();
    for (index, Definition { agent, .. }) in definitions.iter().enumerate() {
        // A host that has ids goes by the name only when a model starts an agent.
        let is_known_by_id_alone = facts.loading.ids.is_some()
            && !agent.is_own
            && facts.nature(&agent.name, &agent.keys) != Nature::Subagent;
        if agent.state != State::Loaded || is_known_by_id_alone {
            continue;
        }
        let first = *first_by_name.entry(agent.name.as_str()).or_insert(index);
        if first != index {
            by_first.entry(first).or_insert_with(|| vec![first]).push(index);
        }
    }
    by_first.into_values().collect()
}

fn settle_name(facts: &Agents, definitions: &mut [Definition], rivals: &[usize]) {
    // Only the first of a rank reaches beyond it.
    let mut leaders = rivals.to_vec();
    leaders.dedup_by_key(|index| definitions[*index].rank);
    // An entry that gives no instructions only adds to the definition that does.
    let with_body = leaders.iter().find(|&&index| definitions[index].agent.body.is_some());
    let winner = *with_body.unwrap_or(&leaders[0]);

    let winning_path = definitions[winner].agent.path.clone();
    for &index in rivals {
        if index == winner {
            continue;
        }
        // A host that has ids lists each, though only one of them answers to the name.
        definitions[index].agent.is_listed = facts.loading.ids.is_some();
        let is_tie = definitions[index].rank == definitions[winner].rank;
        if is_tie && facts.loading.ties == Ties::Unknown && definitions[winner].agent.entry.is_none() {
            definitions[index].agent.state = State::Contested;
            definitions[winner].agent.state = State::Contested;
        } else {
            definitions[index].agent.state = State::Hidden { by: winning_path.clone() };
        }
    }

    // The nearest in strength are merged first, so that the strongest of all has the last word.
    let weaker = leaders.iter().filter(|&&index| index > winner);
    let stronger = leaders.iter().rev().filter(|&&index| index < winner);
    for &index in weaker.chain(stronger) {
        let other = &definitions[index].agent;
        let addition = Addition {
            path: other.path.clone(),
            entry: other.entry.clone(),
            layer: other.layer,
            keys: keys_that_merge(facts, &other.keys),
            is_stronger: index < winner,
        };
        if !addition.keys.is_empty() {
            let agent = &mut definitions[winner].agent;
            addition.apply(&mut agent.keys);
            agent.additions.push(addition);
        }
    }
}

fn keys_that_merge(facts: &Agents, keys: &Map<String, Value>) -> Map<String, Value> {
    let mut merging = keys.clone();
    if !facts.loading.merges {
        merging.retain(|key, _| facts.declared.as_ref().is_some_and(|declared| declared.keys.contains(key)));
    }
    merging
}
