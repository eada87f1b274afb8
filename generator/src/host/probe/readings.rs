//! What a probe makes of the requests that its host sends, and of what the host prints.

use indexmap::IndexSet;
use minijinja::value::Serde;
use minijinja::{Value as Values, context};
use serde_json::Value;

use super::Probe;
use crate::base::key_path::KeyPath;
use crate::pack::HostSpec;
use crate::policy::Role;
use crate::system::process::ProcessOutput;
use crate::system::standin::ModelRequest;

/// The names that an expression over a request can use.
pub(super) fn request_values(request: &ModelRequest) -> Values {
    context! {
        tools => Serde(&request.tools),
        model => request.model.as_str(),
        system => request.system.join("\n"),
        user => request.user.join("\n"),
        headers => Serde(&request.headers),
        body => Serde(&request.body),
    }
}

impl Probe {
    /// The answer to a request that the host makes for itself, and that is no agent's turn.
    pub(super) fn answer_to_host(&self, request: &ModelRequest) -> Option<&str> {
        for answer in &self.spec().requests.answers {
            if self.evaluate(&answer.when, &request_values(request)).is_true() {
                return Some(&answer.text);
            }
        }
        None
    }

    /// Whether children are known by the prompts that they are started with.
    pub fn goes_by_cue(&self) -> bool {
        self.spec().requests.child.is_none()
    }

    /// On any other host, whether a request comes from a child with this role.
    pub(super) fn is_from_child(&self, request: &ModelRequest, role: &str, instructions: &str) -> bool {
        let Some(child) = &self.spec().requests.child else { return false };
        self.evaluate(child, &context! { role, instructions, ..request_values(request) }).is_true()
    }

    /// The effort that a request was made with.
    pub fn effort(&self, request: &ModelRequest) -> Option<String> {
        if let Some(expression) = &self.spec().requests.effort
            && let Some(effort) = self.evaluate(expression, &request_values(request)).as_str()
        {
            return Some(effort.to_lowercase());
        }
        request.effort.clone()
    }

    /// Whether a request would not show this effort even if it were in force.
    pub fn hides_effort(&self, declared: &str, request: &ModelRequest) -> bool {
        let Some(expression) = &self.spec().requests.hides_effort else { return false };
        self.evaluate(expression, &context! { declared, ..request_values(request) }).is_true()
    }

    /// The roles that a parent is offered, on a host that can load one twice.
    pub fn offered_roles(&self, parent: &ModelRequest) -> Vec<String> {
        let Some(expression) = &self.spec().requests.roles else { return Vec::new() };
        match self.evaluate(expression, &request_values(parent)).try_iter() {
            Ok(roles) => roles.map(|role| role.to_string()).collect(),
            Err(_) => Vec::new(),
        }
    }

    /// Whether `sent` is the model that the policy means by `declared`. `spec` is that of the policy's host.
    pub fn is_same_model(&self, spec: &HostSpec, declared: &str, sent: &str) -> bool {
        let models = &self.spec().models;
        let mut expected = spec.sent_model(declared);
        if !models.providers.is_empty()
            && let Some((_provider, id)) = expected.split_once('/')
        {
            expected = id;
        }
        match &models.same {
            Some(same) => self.evaluate(same, &context! { declared, expected, sent }).is_true(),
            None => sent == expected,
        }
    }

    /// Whether the requests for a model would reach the stand-in.
    pub fn serves(&self, model: &str) -> bool {
        let providers = &self.spec().models.providers;
        let provider = model.split_once('/').map(|(provider, _)| provider);
        providers.is_empty() || providers.iter().any(|served| Some(served.as_str()) == provider)
    }

    /// Why a role that is just as its author wants it cannot start in a run.
    pub fn reason_not_to_start(&self, role: &Role) -> Option<&str> {
        let values = context! { extra => Serde(&role.extra) };
        let rules = &self.spec().hints.unstartable;
        let rule = rules.iter().find(|rule| self.evaluate(&rule.when, &values).is_true())?;
        Some(&rule.reason)
    }

    /// What decides whether a child is offered the spawn tool.
    pub fn spawn_condition(&self) -> &str {
        match &self.spec().hints.delegation {
            Some(condition) => condition,
            None => "a setting of yours may deny the spawn tool, or limit how deep children nest",
        }
    }

    /// The warnings and errors in the output of a session, each once.
    pub fn complaints(&self, session: &ProcessOutput) -> Vec<String> {
        let hints = &self.spec().hints;
        let mut complaints = IndexSet::new();
        for event in session.json_lines() {
            for key in &hints.warnings {
                let texts = match KeyPath::dotted(key).get(&event) {
                    Some(Value::Array(items)) => items.as_slice(),
                    Some(text) => std::slice::from_ref(text),
                    None => continue,
                };
                complaints.extend(texts.iter().filter_map(Value::as_str).map(|text| text.trim().to_owned()));
            }
        }
        complaints.extend(session.error_lines());
        complaints.retain(|line| !hints.noise.iter().any(|noise| line.contains(noise)));
        complaints.into_iter().collect()
    }
}
