//! From the tier and effort that an agent names to the model id and effort that a host takes.

use super::resolve::{INHERIT, Resolver, TargetHost, Written};
use super::{Choice, preset_tiers};
use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;
use crate::base::text;

impl Resolver<'_> {
    /// Without a host there is no model id, and any effort passes.
    pub fn choice(
        &mut self,
        host: Option<TargetHost<'_>>,
        tier: Option<Written<'_, String>>,
        effort: Option<Written<'_, String>>,
    ) -> Choice {
        let mut choice = Choice::default();
        let is_childs =
            |written: &Written<'_, String>| written.path.first().is_some_and(|key| *key != "main");
        let has_no_effort =
            host.is_some_and(|host| host.spec.main_effort_only) && tier.iter().chain(&effort).any(is_childs);
        if let Some(tier) = tier
            && !tier.value.eq_ignore_ascii_case(INHERIT)
        {
            choice.tier = self.tier(&tier);
            if let (Some(host), Some(name)) = (host, &choice.tier) {
                choice.model = self.model(host, name);
                if effort.is_none()
                    && !has_no_effort
                    && choice.model.as_ref().is_some_and(|model| takes_effort(host, model))
                {
                    let message = "a model without an effort: the inherited effort may not suit it";
                    let help = "add an `effort`, or say `effort: inherit`";
                    let agent = if let ["roles", id, ..] = tier.path[..] { id } else { tier.path[0] };
                    let warning = Diagnostic::warning(Code::MissingEffort, message).help(help).about([agent]);
                    self.report(&tier.path, warning);
                }
            }
        }

        let Some(effort) = effort else { return choice };
        if has_no_effort || effort.value.eq_ignore_ascii_case(INHERIT) {
            return choice;
        }
        let Some(host) = host else {
            choice.effort = Some(effort.value.to_lowercase());
            return choice;
        };
        if host.spec.takes_no_effort() {
            let message =
                format!("{} takes no effort, so the policy's efforts do not reach it", host.spec.title);
            let problem = Diagnostic::warning(Code::UnsupportedEffort, message).about([host.name]);
            // The same path for every agent makes it one warning, which points at the first.
            self.report(&["targets"], problem.at(self.layers.place(&effort.path)));
            return choice;
        }
        match self.effort(host, choice.model.as_deref(), effort.value) {
            Ok(used) => {
                if !used.eq_ignore_ascii_case(effort.value) {
                    choice.instead_of = Some(effort.value.clone());
                }
                choice.effort = Some(used);
            }
            Err(problem) => self.report(&effort.path, problem),
        }
        choice
    }

    /// The tier's name as `models` spells it.
    fn tier(&mut self, tier: &Written<'_, String>) -> Option<String> {
        let tiers = &self.written.models;
        let mut unknown = match text::pick("tier", tier.value, tiers.keys()) {
            Ok(name) => return Some(name.to_owned()),
            Err(unknown) => unknown,
        };
        if let Some((meant, _)) = tiers.iter().find(|(_, ids)| ids.values().any(|id| id == tier.value)) {
            unknown = unknown.help(format!("`model` names a tier, not a model id: did you mean `{meant}`?"));
        } else if tiers.is_empty() {
            unknown =
                unknown.help("`model` names a tier: define it under `models`, with an id for each host");
        }
        self.report(&tier.path, unknown);
        None
    }

    /// The tier's model id, as the host's catalogue spells it if it is there.
    fn model(&mut self, host: TargetHost<'_>, tier: &str) -> Option<String> {
        let path = ["models", tier, host.name];
        let title = &host.spec.title;
        let id = self.written.models[tier].get(host.name).map_or("", |id| id.trim());
        if id.is_empty() {
            let problem =
                Diagnostic::error(Code::MissingKey, format!("the tier `{tier}` has no model for {title}"))
                    .at(self.layers.place(&["models", tier]).key())
                    .help(preset_tiers::help_for_gap(host.name));
            self.report(&path, problem);
            return None;
        }
        if host.spec.knows(id) {
            return Some(id.to_owned());
        }
        let known: Vec<_> = host.spec.model_ids().collect();
        if let Some(index) = text::position(id, &known) {
            return Some(known[index].clone());
        }
        let message = format!("`{id}` is not a known model of {title}; it is written as it is");
        let help = match text::nearest(id, &known) {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("check that it is meant for {title}; if it is a new model, all is well"),
        };
        self.report(&path, Diagnostic::warning(Code::UnknownModel, message).help(help).about([id]));
        Some(id.to_owned())
    }

    /// The effort as the host spells it, or what the policy says to use in its place.
    fn effort(&self, host: TargetHost<'_>, model: Option<&str>, asked: &str) -> Result<String, Diagnostic> {
        let mut fallback = asked;
        if let Some(written) = self.written.hosts.get(host.name)
            && let Some(index) = text::position(asked, written.efforts.keys())
        {
            fallback = &written.efforts[index];
        }
        let Some(supported) = host.spec.efforts_of(model) else { return Ok(fallback.to_owned()) };
        for effort in [asked, fallback] {
            if let Some(index) = text::position(effort, supported) {
                return Ok(supported[index].clone());
            }
        }
        Err(unsupported_effort(host, model, fallback, supported))
    }
}

fn takes_effort(host: TargetHost<'_>, model: &str) -> bool {
    host.spec.efforts_of(Some(model)).is_some_and(|efforts| !efforts.is_empty())
}

fn unsupported_effort(
    host: TargetHost<'_>,
    model: Option<&str>,
    effort: &str,
    supported: &[String],
) -> Diagnostic {
    let TargetHost { name, spec, .. } = host;
    let other_models_have_it = text::position(effort, spec.listed_efforts()).is_some();
    let subject = match model {
        Some(model) if other_models_have_it && spec.knows(model) => format!("{model} on {}", spec.title),
        _ => spec.title.clone(),
    };
    let help = match text::nearest(effort, supported) {
        None if supported.is_empty() => format!("it takes none: say `effort: inherit` under `hosts.{name}`"),
        // `xhigh` is an effort of its own, and no slip for `high`.
        Some(near) if !effort.ends_with(near) => format!("did you mean `{near}`?"),
        _ => {
            let choices = text::choices(supported);
            format!("use {choices}, or say what to use in its place under `hosts.{name}.efforts`")
        }
    };
    Diagnostic::error(Code::UnsupportedEffort, format!("{subject} has no effort `{effort}`")).help(help)
}
