//! Traces each value of one agent to the line of the policy that set it.

use std::path::PathBuf;

use serde_json::Value;

use super::{Engine, HostTeam, INHERITED, Selection};
use crate::base::source::{Place, Position};
use crate::base::text;
use crate::pack::Promise;
use crate::policy::{Access, Choice, DefaultSource, DefaultValue, Holder, Policy, Role};
use crate::routing::MAIN;

/// One role, or the main agent, on each selected host.
pub struct AgentTrace<'a> {
    pub id: &'a str,
    /// `None` for the main agent.
    pub description: Option<&'a str>,
    pub hosts: Vec<HostTrace<'a>>,
}

pub struct HostTrace<'a> {
    pub title: &'a str,
    /// `None` if the role is disabled on this host.
    pub values: Option<Vec<TracedValue>>,
    /// The size of all that a child is told. `None` for the main agent.
    pub prompt_bytes: Option<usize>,
}

pub struct TracedValue {
    pub field: &'static str,
    /// The value in words. For a text it is the size.
    pub value: String,
    pub set_by: SetBy,
    /// Where its parts are written, in their order, if `append` or `prepend` has added to it.
    pub parts: Vec<Position>,
    /// For a limit, what holds it.
    pub holder: Option<Holder>,
}

pub enum SetBy {
    Default,
    Policy(Position),
    /// One of the host's settings files.
    File(PathBuf),
}

/// `id` is that of a role, or `main`.
pub fn trace<'a>(selection: &Selection<'a>, id: &'a str) -> AgentTrace<'a> {
    let policy = selection.policy;
    let mut hosts = Vec::new();
    for host_team in selection.teams() {
        let mut host = HostTrace { title: host_team.title(), values: None, prompt_bytes: None };
        if let Some(role) = host_team.team.roles.get(id) {
            host.values = Some(role_values(policy, host_team, role));
            host.prompt_bytes = Some(role.prompt.len());
        } else if id == MAIN {
            host.values = Some(main_values(policy, host_team));
        }
        hosts.push(host);
    }
    let description = policy.common.roles.get(id).map(|role| &*role.description);
    AgentTrace { id, description, hosts }
}

pub(super) fn main_values(policy: &Policy, host_team: HostTeam<'_, '_>) -> Vec<TracedValue> {
    let main = &host_team.team.main;
    let mut tracer = Tracer { policy, host_team, role: None, values: Vec::new() };
    tracer.add_choice(&main.choice);
    tracer.add_field("pin", &main.pin.to_string());
    tracer.add_field("instructions", &size(&main.instructions));
    tracer.values
}

pub(super) fn role_values(policy: &Policy, host_team: HostTeam<'_, '_>, role: &Role) -> Vec<TracedValue> {
    let mut tracer = Tracer { policy, host_team, role: Some(role), values: Vec::new() };
    tracer.add_choice(&role.choice);
    let engine = Engine::new(host_team, role);
    let defaults = &engine.defaults;
    if let Some(model) = &defaults.model {
        tracer.replace("tier", model.tier.as_deref().unwrap_or("none"), model);
        tracer.replace("model", &model.value, model);
        if engine.effort().is_none() && engine.effort_in_words() != INHERITED {
            tracer.replace("effort", engine.effort_in_words(), model);
        }
    }
    if let Some(effort) = &defaults.effort {
        tracer.replace("effort", &effort.value, effort);
    }
    if !role.is_subagent() {
        let mut place = tracer.place_of("description");
        if let Some(host) = host_team.host
            && !role.description.is_empty()
        {
            place = Some(policy.layers.place(&["roles", &role.id, "hosts", &host.name, "extra"]).key());
        }
        tracer.add("nature", &role.nature.to_string(), place);
    }
    tracer.add_grants(role);
    if !role.returns.is_empty() {
        tracer.add_field("returns", &role.returns.join(", "));
    }
    if let Some(stage) = &role.judges {
        tracer.add_field("judges", stage);
    }
    if role.on_demand {
        tracer.add_field("on_demand", "true");
    }
    if role.name != role.id {
        tracer.add_field("name", &role.name);
    }
    if let Some(path) = &role.path {
        tracer.add_field("path", path.as_str());
    }
    if let Some(host) = host_team.host
        && !role.extra.is_empty()
    {
        let keys: Vec<&str> = role.extra.keys().map(String::as_str).collect();
        let place = policy.layers.place(&["roles", &role.id, "hosts", &host.name, "extra"]);
        tracer.add("extra", &keys.join(", "), Some(place.key()));
    }
    tracer.add_field("description", &size(&role.description));
    tracer.add_field("instructions", &size(&role.instructions));
    tracer.values
}

/// Collects the values of one agent on one host.
struct Tracer<'a> {
    policy: &'a Policy,
    host_team: HostTeam<'a, 'a>,
    /// `None` is the main agent.
    role: Option<&'a Role>,
    values: Vec<TracedValue>,
}

impl Tracer<'_> {
    fn add(&mut self, field: &'static str, value: &str, place: Option<Place>) {
        let set_by = place.map_or(SetBy::Default, |place| SetBy::Policy(place.position()));
        self.values.push(TracedValue {
            field,
            value: value.to_owned(),
            set_by,
            parts: Vec::new(),
            holder: None,
        });
    }

    /// Gives a field that the role leaves open the value that it gets from elsewhere.
    fn replace(&mut self, field: &'static str, value: &str, default: &DefaultValue) {
        let set_by = match &default.source {
            DefaultSource::Policy(path) => {
                let path: Vec<&str> = path.iter().map(String::as_str).collect();
                SetBy::Policy(self.policy.layers.place(&path).key().position())
            }
            DefaultSource::File(file) => SetBy::File(file.clone()),
        };
        if let Some(traced) = self.values.iter_mut().find(|traced| traced.field == field) {
            *traced = TracedValue { field, value: value.to_owned(), set_by, parts: Vec::new(), holder: None };
        }
    }

    /// Adds a value that is set by the agent's key of the same name.
    fn add_field(&mut self, field: &'static str, value: &str) {
        self.add(field, value, self.place_of(field));
        let parts = self.policy.layers.parts(&self.key_path(field)).unwrap_or_default();
        if let Some(added) = self.values.last_mut() {
            added.parts = parts.iter().map(|part| part.place.position()).collect();
        }
    }

    fn add_grants(&mut self, role: &Role) {
        let spawning =
            if role.grants.may_delegate() { Promise::DelegationList } else { Promise::NoDelegation };
        for limit in [Promise::Access, Promise::Web, Promise::Mcp, Promise::Skills, spawning, Promise::Turns]
        {
            let value = match role.grants.written(limit) {
                Value::String(word) if word != Access::Inherit.as_str() => word,
                Value::String(_) if limit == Promise::Access => INHERITED.to_owned(),
                Value::String(_) => continue,
                Value::Array(names) if names.is_empty() => "none".to_owned(),
                Value::Array(names) => names.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(", "),
                other => other.to_string(),
            };
            self.add_field(limit.key(), &value);
            if let Some(added) = self.values.last_mut() {
                added.holder = role.holding.holder(limit);
            }
        }
    }

    /// Adds the tier, the model and the effort.
    fn add_choice(&mut self, choice: &Choice) {
        let host = self.host_team.host;
        // An agent's `model` key holds its tier, and the tier holds the model's id.
        self.add("tier", choice.tier.as_deref().unwrap_or(INHERITED), self.place_of("model"));
        if let Some(host) = host {
            let place = choice.tier.as_ref().map(|tier| self.policy.model_origin(host, tier).key());
            self.add("model", choice.model.as_deref().unwrap_or(INHERITED), place);
        }

        let effort = choice.effort.as_deref().unwrap_or(INHERITED);
        if let Some(host) = host
            && let Some(asked) = &choice.instead_of
        {
            let mapping = self.policy.layers.place(&["hosts", &host.name, "efforts", asked]);
            self.add("asked effort", asked, self.place_of("effort"));
            self.add("effort", effort, Some(mapping));
        } else {
            self.add_field("effort", effort);
        }
    }

    fn key_path<'k>(&'k self, key: &'k str) -> Vec<&'k str> {
        match (self.host_team.host, self.role) {
            (Some(host), role) => host.key_path(role, key),
            (None, Some(role)) => vec!["roles", &role.id, key],
            (None, None) => vec![MAIN, key],
        }
    }

    /// Where one of the agent's keys is written. `None` if it is not.
    fn place_of(&self, key: &str) -> Option<Place> {
        let place = self.policy.layers.place(&self.key_path(key)).key();
        if place.is_written() { Some(place) } else { None }
    }
}

fn size(text: &str) -> String {
    text::count(text.len(), "byte")
}
