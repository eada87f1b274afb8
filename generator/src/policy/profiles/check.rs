//! Finds the mistakes in each of a policy's profiles, with no need to load the policy again.
//!
//! A profile is laid over an excerpt, which has only the models and efforts that it can reach. The resolver
//! then judges those as it does a whole policy's.

use std::collections::HashSet;
use std::sync::Arc;

use super::edits::{self, Agent, Edit, Overlay, Target};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::inputs::NoInputs;
use crate::base::source::Place;
use crate::base::text;
use crate::format::yaml::Budget;
use crate::pack::Pack;
use crate::policy::resolve::Resolver;
use crate::policy::{Layers, preset_tiers, syntax};

/// `problems` has what is wrong with the policy itself, which is not said again for each profile.
pub fn check_all(
    written: &syntax::Policy,
    targets: &[Arc<Pack>],
    hosts: &[Arc<Pack>],
    layers: &mut Layers,
    problems: &mut Diagnostics,
) {
    let mut found = Diagnostics::default();
    for (name, keys) in &written.profiles {
        let overlay = Overlay { keys, path: vec!["profiles", name], places: &*layers };
        let edits = overlay.edits(written, &[], targets, &mut found);
        let mut excerpt = excerpt(written, &edits);
        let mistakes = layers.with_temporary_places(|layers| {
            edits::apply(edits, &mut excerpt, layers);
            preset_tiers::fill(&mut excerpt, hosts, layers, &mut Diagnostics::default());
            Resolver::new(&excerpt, layers, &NoInputs, &Budget::default()).check_choices(hosts)
        });
        for mut mistake in mistakes.0 {
            if !problems.0.iter().any(|known| is_same(known, &mistake)) {
                mistake.message = format!("with the profile `{name}`, {}", mistake.message);
                found.push(mistake);
            }
        }
    }
    problems.extend(found);
}

fn is_same(one: &Diagnostic, other: &Diagnostic) -> bool {
    one.message == other.message
        && one.place.as_ref().and_then(Place::path) == other.place.as_ref().and_then(Place::path)
}

/// The tiers and the main agent, with each role that the edits name or whose tier they change.
fn excerpt(written: &syntax::Policy, edits: &[Edit]) -> syntax::Policy {
    let mut named = HashSet::new();
    let mut tiers = Vec::new();
    for edit in edits {
        match &edit.target {
            Target::ModelId { tier, .. } => tiers.push(tier),
            Target::Agent { agent: Agent::Role(id), .. } => _ = named.insert(id),
            Target::Agent { .. } => {}
        }
    }

    let mut excerpt = syntax::Policy {
        models: written.models.clone(),
        main: main_choice(&written.main),
        ..Default::default()
    };
    excerpt.delegation.unnamed = written.delegation.unnamed.clone();
    for (name, host) in &written.hosts {
        excerpt.hosts.entry(name.clone()).or_default().efforts.clone_from(&host.efforts);
    }
    // Of the many roles that have one tier and one effort on every host, the first stands for all.
    let mut seen = HashSet::new();
    for (id, role) in &written.roles {
        let is_alike_everywhere = role.hosts.is_empty() && role.only.is_none() && role.enabled.is_none();
        let is_repeat =
            is_alike_everywhere && !named.contains(id) && !seen.insert((&role.model, &role.effort));
        if !is_repeat && (named.contains(id) || has_one_of(role, &tiers)) {
            excerpt.roles.insert(id.clone(), role_choice(role));
        }
    }
    excerpt
}

fn has_one_of(role: &syntax::Role, tiers: &[&String]) -> bool {
    let mut used = role.hosts.values().chain([role]).filter_map(|variant| variant.model.as_ref());
    used.any(|tier| text::position(tier, tiers).is_some())
}

fn main_choice(main: &syntax::Main) -> syntax::Main {
    syntax::Main {
        model: main.model.clone(),
        effort: main.effort.clone(),
        hosts: main.hosts.iter().map(|(host, main)| (host.clone(), main_choice(main))).collect(),
        ..Default::default()
    }
}

/// `extra` is there because it may hold a model or an effort too.
fn role_choice(role: &syntax::Role) -> syntax::Role {
    syntax::Role {
        model: role.model.clone(),
        effort: role.effort.clone(),
        enabled: role.enabled,
        only: role.only.clone(),
        extra: role.extra.clone(),
        hosts: role.hosts.iter().map(|(host, role)| (host.clone(), role_choice(role))).collect(),
        ..Default::default()
    }
}
