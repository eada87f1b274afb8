//! Profiles and the personal layer: other models and efforts, laid over a policy for one command.
//!
//! `read` refuses all else in them. `edits` turns each into the values that it replaces, and notes their
//! places among the layers. `check` finds the mistakes in the profiles that are not in use.

mod check;
mod edits;
mod read;

use std::sync::Arc;

pub(super) use self::check::check_all;
use self::edits::Overlay;
use self::read::LocalFile;
pub(super) use self::read::{explain_refusals, refuse_in_policy};
use super::{Host, Layers, Policy, syntax};
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::key_path::KeyPath;
use crate::base::source::{Place, Source};
use crate::base::text;
use crate::format::yaml::Budget;
use crate::pack::Pack;

/// The personal layer, which lies beside the policy.
pub const LOCAL_FILE: &str = "rolecast.local.yaml";

/// What the ledger calls a session that has only the personal layer. No profile can have this name.
const LOCAL_LABEL: &str = "(local)";

/// What a command wants laid over the policy.
#[derive(Default)]
pub struct Overlays<'a> {
    /// Without one, the personal layer may choose a profile.
    pub profile: Option<&'a str>,
    pub local: Option<Arc<Source>>,
}

/// What has been laid over a policy.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variant {
    pub profile: Option<String>,
    /// The personal layer has changed a value.
    pub is_personal: bool,
    /// Nothing says how strong a tier is that the policy does not list.
    pub(super) has_new_tier: bool,
}

impl Variant {
    /// Whether the policy is as it is committed.
    pub fn is_plain(&self) -> bool {
        self.label().is_none()
    }

    /// The name under which its sessions are recorded.
    pub fn label(&self) -> Option<&str> {
        match &self.profile {
            Some(name) => Some(name),
            None if self.is_personal => Some(LOCAL_LABEL),
            None => None,
        }
    }

    /// Such as ``the profile `budget` and rolecast.local.yaml``. It is `None` for a plain policy.
    pub fn in_words(&self) -> Option<String> {
        match (&self.profile, self.is_personal) {
            (Some(name), true) => Some(format!("the profile `{name}` and {LOCAL_FILE}")),
            (Some(name), false) => Some(format!("the profile `{name}`")),
            (None, true) => Some(LOCAL_FILE.to_owned()),
            (None, false) => None,
        }
    }
}

impl Policy {
    /// Whether a profile or the personal layer gives the main agent's own `model` or `effort`.
    pub fn variant_names_main(&self, host: &Host) -> bool {
        ["model", "effort"].into_iter().any(|field| {
            self.layers.is_supplied(&KeyPath::from_iter(["main", field]))
                || self.layers.is_supplied(&KeyPath::from_iter(["main", "hosts", &host.name, field]))
        })
    }
}

/// Lays the policy's profile over it, then the personal layer's own keys, and then its part of the profile.
pub(super) fn lay(
    written: &mut syntax::Policy,
    wanted: &Overlays<'_>,
    targets: &[Arc<Pack>],
    layers: &mut Layers,
    budget: &Budget,
    problems: &mut Diagnostics,
) -> Result<Variant> {
    let local = match &wanted.local {
        Some(source) => Some(LocalFile::read(source, budget)?),
        None => None,
    };
    let profile = chosen_profile(written, wanted, local.as_ref())?;

    let mut edits = Vec::new();
    if let Some(name) = &profile
        && let Some(keys) = written.profiles.get(name)
    {
        let overlay = Overlay { keys, path: vec!["profiles", name], places: &*layers };
        edits = overlay.edits(written, &[], targets, problems);
    }
    let committed_edits = edits.len();
    if let Some(local) = &local {
        // A person may give their own model to a tier that only some profile has.
        let profiles = written.profiles.values().chain(local.profiles.values()).chain([&local.own]);
        let other_tiers: Vec<&String> = profiles.flat_map(edits::own_tiers).collect();
        let mut overlays = vec![Overlay { keys: &local.own, path: Vec::new(), places: local }];
        for (name, keys) in &local.profiles {
            if profile.as_ref().is_some_and(|chosen| chosen.eq_ignore_ascii_case(name)) {
                overlays.push(Overlay { keys, path: vec!["profiles", name], places: local });
            }
        }
        for overlay in overlays {
            edits.extend(overlay.edits(written, &other_tiers, targets, problems));
        }
    }

    let is_personal = edits.len() > committed_edits;
    let tiers_before = written.models.len();
    edits::apply(edits, written, layers);
    Ok(Variant { profile, is_personal, has_new_tier: written.models.len() > tiers_before })
}

/// The profile's name as it is defined.
fn chosen_profile(
    written: &syntax::Policy,
    wanted: &Overlays<'_>,
    local: Option<&LocalFile>,
) -> std::result::Result<Option<String>, Diagnostic> {
    let mut known: Vec<&String> = written.profiles.keys().collect();
    for name in local.iter().flat_map(|local| local.profiles.keys()) {
        if text::position(name, &known).is_none() {
            known.push(name);
        }
    }
    let pick = |name: &str| Ok(Some(text::pick("profile", name, known.iter().copied())?.to_owned()));
    if let Some(name) = wanted.profile {
        return pick(name);
    }
    let Some(LocalFile { default_profile: Some(name), source, .. }) = local else { return Ok(None) };
    pick(name).map_err(|unknown: Diagnostic| unknown.at(Place::value(source, &["profile"])))
}
