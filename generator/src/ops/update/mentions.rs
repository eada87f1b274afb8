//! Finds the model ids in a policy: those of its tiers and its profiles, and any among a host's native keys.

use serde_json::{Map, Value};

use crate::base::key_path::KeyPath;
use crate::base::source::Place;
use crate::base::text;
use crate::policy::{Host, Policy};

pub struct Mention {
    /// In the policy with all its layers merged.
    pub path: KeyPath,
    pub tier: Option<String>,
    /// As the pack spells it, if it knows it.
    pub id: String,
}

impl Mention {
    pub fn place(&self, policy: &Policy) -> Place {
        place_of(policy, &self.path)
    }
}

pub fn place_of(policy: &Policy, path: &KeyPath) -> Place {
    let keys: Vec<_> = path.iter().map(String::as_str).collect();
    policy.layers.place(&keys)
}

/// The tiers come first, from the weakest on.
pub fn find(policy: &Policy, host: &Host) -> Vec<Mention> {
    let mut mentions = Vec::new();
    for (tier, ids) in &policy.tiers {
        if let Some(id) = ids.get(&host.name) {
            let path = KeyPath::from_iter(["models", tier, &host.name]);
            mentions.push(Mention { path, tier: Some(tier.clone()), id: id.trim().to_owned() });
        }
    }
    for (name, profile) in &policy.profiles {
        for (tier, ids) in &profile.models {
            for (written_host, id) in ids.iter().filter(|(other, _)| other.eq_ignore_ascii_case(&host.name)) {
                let path = KeyPath::from_iter(["profiles", name, "models", tier, written_host]);
                mentions.push(Mention { path, tier: None, id: id.trim().to_owned() });
            }
        }
    }
    add_native(&KeyPath::from_iter(["hosts", &host.name, "settings"]), &host.settings, &mut mentions);
    for role in host.team.roles.values().filter(|role| !role.extra.is_empty()) {
        let path = KeyPath::from_iter(["roles", &role.id, "hosts", &host.name, "extra"]);
        add_native(&path, &role.extra, &mut mentions);
    }
    for command in host.team.commands.values().filter(|command| !command.extra.is_empty()) {
        let path = KeyPath::from_iter(["commands", &command.id, "hosts", &host.name, "extra"]);
        add_native(&path, &command.extra, &mut mentions);
    }

    let known: Vec<_> = host.spec().model_ids().collect();
    for mention in &mut mentions {
        if let Some(index) = text::position(&mention.id, &known) {
            mention.id.clone_from(known[index]);
        }
    }
    mentions
}

/// A native key is taken to hold a model if its name ends in that word, as `review_model` does.
fn add_native(parent: &KeyPath, keys: &Map<String, Value>, mentions: &mut Vec<Mention>) {
    for (key, value) in keys {
        match value {
            Value::Object(inner) => add_native(&parent.child(key), inner, mentions),
            Value::String(id) if key.to_lowercase().ends_with("model") => {
                mentions.push(Mention { path: parent.child(key), tier: None, id: id.clone() });
            }
            _ => {}
        }
    }
}
