//! What a role runs on where it names no model or no effort. That is not always its parent's.

use std::path::PathBuf;

use serde_json::Value;

use super::{Host, Role, overlay};
use crate::base::key_path::KeyPath;

/// A model and an effort that do not come from a role's own `model` and `effort`.
#[derive(Clone, Default)]
pub struct Defaults {
    pub model: Option<DefaultValue>,
    pub effort: Option<DefaultValue>,
}

#[derive(Clone)]
pub struct DefaultValue {
    pub value: String,
    /// For a model that the policy names by its tier.
    pub tier: Option<String>,
    pub source: DefaultSource,
}

#[derive(Clone)]
pub enum DefaultSource {
    Policy(KeyPath),
    /// One of the host's settings files.
    File(PathBuf),
}

impl Host {
    /// What the policy makes the host give to the children that bring nothing of their own.
    pub fn defaults(&self) -> Defaults {
        let Some(agents) = &self.spec().agents else { return Defaults::default() };
        let unnamed = &self.team.unnamed;
        let mut defaults = Defaults::default();
        if agents.defaults.unnamed && unnamed.model.as_ref().is_none_or(|model| self.spec().knows(model)) {
            let from_unnamed = |field, value: &Option<String>, tier| {
                let source = DefaultSource::Policy(KeyPath::from_iter(["delegation", "unnamed", field]));
                Some(DefaultValue { value: value.clone()?, tier, source })
            };
            defaults.model = from_unnamed("model", &unnamed.model, unnamed.tier.clone());
            defaults.effort = from_unnamed("effort", &unnamed.effort, None);
        }
        self.apply_setting(agents.defaults.model.as_deref(), &mut defaults.model);
        self.apply_setting(agents.defaults.effort.as_deref(), &mut defaults.effort);
        defaults
    }

    /// `hosts.<host>.settings` wins over what the pack writes, and a null there writes nothing.
    fn apply_setting(&self, dotted: Option<&str>, default: &mut Option<DefaultValue>) {
        let Some(dotted) = dotted else { return };
        let key = KeyPath::dotted(dotted);
        for setting in overlay::setting_paths(&self.settings) {
            if setting.value.is_null() && key.starts_with(&setting.path) {
                *default = None;
            } else if let Value::String(value) = setting.value
                && setting.path == key
            {
                let place = KeyPath::from_iter(["hosts", &self.name, "settings", setting.written_under]);
                *default = Some(DefaultValue {
                    value: value.clone(),
                    tier: None,
                    source: DefaultSource::Policy(place),
                });
                return;
            }
        }
    }

    /// The key of a role's file for its model. Where that holds more than the id, such as the
    /// effort, the manifest cannot name it under `fields`.
    pub fn model_key(&self) -> &str {
        let named = self.spec().agents.as_ref().and_then(|agents| agents.fields.model.as_deref());
        named.unwrap_or("model")
    }
}

impl Defaults {
    /// Those that reach a role.
    pub fn of_role(&self, host: &Host, role: &Role) -> Defaults {
        let Some(agents) = &host.spec().agents else { return Defaults::default() };
        let is_in_extra = |key: &str| role.extra.get(key).is_some_and(|value| !value.is_null());
        let mut defaults = self.clone();
        if role.choice.model.is_some()
            || is_in_extra(host.model_key())
            || role.inherit && agents.defaults.inherit_wins
        {
            defaults.model = None;
        }
        if role.choice.effort.is_some() || agents.fields.effort.as_deref().is_some_and(is_in_extra) {
            defaults.effort = None;
        }
        defaults
    }
}
