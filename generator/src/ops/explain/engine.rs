//! The model and the effort that a role really runs on.

use std::fmt;

use serde_json::Value;

use super::{HostTeam, INHERITED};
use crate::base::key_path::KeyPath;
use crate::host::view::{DiskReader, HostView, Site};
use crate::policy::{DefaultSource, DefaultValue, Defaults, Host, Role};
use crate::system::Tree;

/// A role's own choice, with what fills its gaps.
pub struct Engine<'a> {
    pub role: &'a Role,
    pub defaults: Defaults,
    /// The host's settings give it a model and nothing gives it an effort, so the model decides.
    has_models_effort: bool,
}

/// The host's defaults: the policy's, or else those in the project's and the user's own settings.
pub(super) fn defaults(host: &Host, tree: &Tree) -> Defaults {
    let mut defaults = host.defaults();
    let Some(agents) = &host.spec().agents else { return defaults };
    let site = Site::in_repository(tree, tree.dir()).with_home(host.spec());
    let reader = DiskReader::anywhere();
    let view = HostView::new(host.spec(), &site, &reader);
    let keys = &agents.defaults;
    for (default, dotted) in [(&mut defaults.model, &keys.model), (&mut defaults.effort, &keys.effort)] {
        if default.is_none()
            && let Some(dotted) = dotted
            && let Some(setting) = view.setting(&KeyPath::dotted(dotted))
            && let Value::String(value) = setting.value
        {
            let file = &setting.file.path;
            let source = DefaultSource::File(file.strip_prefix(tree.dir()).unwrap_or(file).to_owned());
            *default = Some(DefaultValue { value: value.clone(), tier: None, source });
        }
    }
    defaults
}

impl<'a> Engine<'a> {
    pub(super) fn new(host_team: HostTeam<'_, 'a>, role: &'a Role) -> Engine<'a> {
        let Some(host) = host_team.host else {
            return Engine { role, defaults: Defaults::default(), has_models_effort: false };
        };
        let mut defaults = host_team.defaults.of_role(host, role);
        let has_effort_setting =
            host.spec().agents.as_ref().is_some_and(|agents| agents.defaults.effort.is_some());
        let has_models_effort = has_effort_setting
            && defaults.model.is_some()
            && defaults.effort.is_none()
            && role.choice.effort.is_none();
        if let Some(value) = role.extra.get(host.model_key())
            && !value.is_null()
        {
            let place =
                KeyPath::from_iter(["roles", &role.id, "hosts", &host.name, "extra", host.model_key()]);
            let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            defaults.model = Some(DefaultValue { value, tier: None, source: DefaultSource::Policy(place) });
        }
        Engine { role, defaults, has_models_effort }
    }

    pub fn effort_in_words(&self) -> &str {
        self.effort().unwrap_or(if self.has_models_effort { "its default" } else { INHERITED })
    }

    pub fn tier(&self) -> Option<&str> {
        match &self.defaults.model {
            Some(default) => default.tier.as_deref(),
            None => self.role.choice.tier.as_deref(),
        }
    }

    pub fn model(&self) -> Option<&str> {
        self.defaults
            .model
            .as_ref()
            .map(|default| &default.value)
            .or(self.role.choice.model.as_ref())
            .map(String::as_str)
    }

    pub fn effort(&self) -> Option<&str> {
        self.defaults
            .effort
            .as_ref()
            .map(|default| &default.value)
            .or(self.role.choice.effort.as_ref())
            .map(String::as_str)
    }
}

impl fmt::Display for Engine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.defaults.model.is_none() && self.defaults.effort.is_none() {
            return self.role.choice.fmt(f);
        }
        write!(f, "{} / {}", self.model().unwrap_or(INHERITED), self.effort_in_words())
    }
}
