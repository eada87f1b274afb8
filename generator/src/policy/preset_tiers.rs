//! A tier that the presets know takes their model id for each host that it has none for.

use std::sync::{Arc, LazyLock};

use indexmap::IndexMap;

use super::resolve::is_enabled_on;
use super::{Layers, syntax};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::source::{Origin, Place, Source};
use crate::base::text;
use crate::pack::{Pack, builtin};

/// Host to model id.
type Ids = IndexMap<String, String>;

struct PresetTier {
    preset: Arc<Source>,
    name: String,
    ids: Ids,
}

/// The default preset's come first. They are read only for a policy that lacks an id.
static PRESET_TIERS: LazyLock<Vec<PresetTier>> = LazyLock::new(|| {
    let mut presets: Vec<_> = builtin::presets().collect();
    presets.sort_by_key(|&(name, _)| name != builtin::DEFAULT_PRESET);
    let mut tiers = Vec::new();
    for (name, text) in presets {
        let preset = Source::new(Origin::Preset(name), text);
        let models: IndexMap<String, Ids> =
            serde_json::from_value(builtin::preset_keys(name)["models"].clone()).expect("a preset has tiers");
        for (name, ids) in models {
            tiers.push(PresetTier { preset: preset.clone(), name, ids });
        }
    }
    tiers
});

/// Gives each host an id for each tier that it needs one for, with a note that says so.
pub(super) fn fill(
    written: &mut syntax::Policy,
    hosts: &[Arc<Pack>],
    layers: &mut Layers,
    notes: &mut Diagnostics,
) {
    // What one host takes must not decide which of the presets' tiers the next one gets.
    let own_tiers = written.models.clone();
    for host in hosts {
        let mut taken = IndexMap::new();
        for (tier, ids) in &own_tiers {
            if !ids.contains_key(&host.name)
                && is_used_on(written, tier, &host.name)
                && let Some(known) = preset_tier(tier, ids, hosts)
                && let Some(id) = known.ids.get(&host.name)
            {
                written.models[tier].insert(host.name.clone(), id.clone());
                let place = Place::value(&known.preset, &["models", &known.name, &host.name]);
                layers.note_supplied(&["models", tier, &host.name], place);
                taken.insert(tier.as_str(), id.as_str());
            }
        }
        let (Some(spec), Some((first, _))) = (host.spec(), taken.first()) else { continue };
        let message = format!("{} gets the presets' models: {}", spec.title, listing(&taken));
        let help = format!("to choose your own, add `{}: MODEL-ID` to the tier", host.name);
        let note = Diagnostic::note(Code::PresetModel, message).help(help).about(taken.keys());
        notes.push(note.at(layers.place(&["models", first]).key()));
    }
}

fn is_used_on(written: &syntax::Policy, tier: &str, host: &str) -> bool {
    let is_it = |model: Option<&String>| model.is_some_and(|model| text::position(model, [tier]).is_some());
    let main = &written.main;
    let main_model = main.hosts.get(host).and_then(|main| main.model.as_ref()).or(main.model.as_ref());
    if is_it(main_model) || is_it(written.delegation.unnamed.model.as_ref()) {
        return true;
    }
    written.roles.values().any(|role| {
        let model = role.hosts.get(host).and_then(|role| role.model.as_ref()).or(role.model.as_ref());
        is_enabled_on(role, host) && is_it(model)
    })
}

/// The presets' tier that one of the policy's stands for. It goes by the name, and where presets differ
/// on that, by the models that the tier has already.
fn preset_tier(name: &str, ids: &Ids, hosts: &[Arc<Pack>]) -> Option<&'static PresetTier> {
    let shares_a_model = |known: &&PresetTier| {
        ids.iter().any(|(host, id)| known.ids.get(host).is_some_and(|other| is_same(id, other, host, hosts)))
    };
    let namesakes: Vec<_> =
        PRESET_TIERS.iter().filter(|known| known.name.eq_ignore_ascii_case(name)).collect();
    if let Some(&first) = namesakes.first() {
        return Some(namesakes.into_iter().find(shares_a_model).unwrap_or(first));
    }
    // `import` calls a tier after its model, and such a name says nothing that the id does not.
    let is_its_name = |id: &String| id.rsplit('/').next().is_some_and(|id| id.eq_ignore_ascii_case(name));
    if ids.values().any(is_its_name) { PRESET_TIERS.iter().find(shares_a_model) } else { None }
}

fn is_same(id: &str, other: &str, host: &str, hosts: &[Arc<Pack>]) -> bool {
    match hosts.iter().find(|pack| pack.name == host).and_then(|pack| pack.spec()) {
        Some(spec) => spec.sent_model(id).eq_ignore_ascii_case(spec.sent_model(other)),
        None => id.eq_ignore_ascii_case(other),
    }
}

/// How to mend a tier that has no id for a host.
pub(super) fn help_for_gap(host: &str) -> String {
    let mut ids = Vec::new();
    for known in PRESET_TIERS.iter() {
        if known.preset.origin == Origin::Preset(builtin::DEFAULT_PRESET)
            && let Some(id) = known.ids.get(host)
            && !ids.contains(&id)
        {
            ids.push(id);
        }
    }
    let mut help = format!("add `{host}: MODEL-ID` to it");
    if !ids.is_empty() {
        help += &format!(", such as {}", text::choices(&ids));
    }
    help
}

/// `` `haiku` for `light`, `opus` for `frontier` ``
fn listing(ids: &IndexMap<&str, &str>) -> String {
    let pairs: Vec<_> = ids.iter().map(|(tier, id)| format!("`{id}` for `{tier}`")).collect();
    pairs.join(", ")
}
