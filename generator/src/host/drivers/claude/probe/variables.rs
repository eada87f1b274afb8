//! The variables that Claude Code reads, and those that replace the policy's models and efforts.

use std::{env, fmt};

use serde_json::Value;

use crate::base::code::Code;
use crate::base::text;
use crate::host::probe::finding::{Aspect, HostFinding};
use crate::host::probe::setup::Setup;
use crate::policy::Choice;
use crate::routing::MAIN;

/// The ending of a model id that asks for a long context. It is not sent.
const LONG_CONTEXT: &str = "[1m]";

/// An environment variable that is set and not empty.
pub(super) struct Variable {
    name: String,
    value: String,
    /// Where it is set, in words.
    origin: String,
}

impl Variable {
    /// A settings file's `env` beats the environment.
    pub(super) fn find(setup: &Setup<'_>, name: &str) -> Option<Variable> {
        let (value, origin) = match setup.setting(&["env", name]) {
            Some(setting) => (as_text(setting.value), setting.file.shown.as_str()),
            None => (env::var(name).ok()?, "your environment"),
        };
        if value.is_empty() {
            return None;
        }
        Some(Variable { name: name.to_owned(), value, origin: origin.to_owned() })
    }

    /// The variable, if its value is one that Claude Code takes for true.
    pub(super) fn switched_on(setup: &Setup<'_>, name: &str) -> Option<Variable> {
        let variable = Variable::find(setup, name)?;
        match variable.value.to_lowercase().as_str() {
            "1" | "true" | "yes" | "on" => Some(variable),
            _ => None,
        }
    }
}

impl fmt::Display for Variable {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "`{}={}` in {}", self.name, self.value, self.origin)
    }
}

/// Finds the variables that give an agent another model or effort than the policy does.
pub(super) fn overrides(setup: &Setup<'_>) -> Vec<HostFinding> {
    let mut findings = Vec::new();
    for check in [effort_override, main_model_override, subagent_model_override] {
        if let Some(finding) = check(setup) {
            findings.push(finding);
        }
    }
    for alias in ["haiku", "sonnet", "opus", "fable"] {
        if let Some(finding) = alias_override(setup, alias) {
            findings.push(finding);
        }
    }
    findings
}

fn effort_override(setup: &Setup<'_>) -> Option<HostFinding> {
    let variable = Variable::find(setup, "CLAUDE_CODE_EFFORT_LEVEL")?;
    let mut agents = Vec::new();
    for (agent, choice) in declared_choices(setup) {
        if let Some(effort) = &choice.effort
            && !effort.eq_ignore_ascii_case(&variable.value)
        {
            agents.push(agent);
        }
    }
    overridden(&variable, &agents, &[Aspect::Effort])
}

fn main_model_override(setup: &Setup<'_>) -> Option<HostFinding> {
    let variable = Variable::find(setup, "ANTHROPIC_MODEL")?;
    let declared = setup.subject.host.team.main.choice.model.as_ref()?;
    if !setup.subject.pins_main
        || setup.subject.passes_main_model()
        || names_model(setup, &variable, declared)
    {
        return None;
    }
    overridden(&variable, &[MAIN], Aspect::MODEL_AND_EFFORT)
}

/// Alone, the variable is the default for a role whose file has no `model`. When it is forced, it
/// beats every role's file.
fn subagent_model_override(setup: &Setup<'_>) -> Option<HostFinding> {
    let variable = Variable::find(setup, "CLAUDE_CODE_SUBAGENT_MODEL")?;
    let is_forced = Variable::switched_on(setup, "CLAUDE_CODE_SUBAGENT_MODEL_FORCE").is_some();
    let mut agents = Vec::new();
    for role in setup.roles() {
        let is_overridden = match &role.choice.model {
            Some(declared) => is_forced && !names_model(setup, &variable, declared),
            // `model: inherit` is written to the role's file, and counts as a model there.
            None => variable.value != "inherit" && (is_forced || !role.inherit),
        };
        if is_overridden {
            agents.push(role.id.as_str());
        }
    }
    overridden(&variable, &agents, Aspect::MODEL_AND_EFFORT)
}

/// Each alias has a variable that redefines it.
fn alias_override(setup: &Setup<'_>, alias: &str) -> Option<HostFinding> {
    let variable = Variable::find(setup, &format!("ANTHROPIC_DEFAULT_{}_MODEL", alias.to_uppercase()))?;
    if variable.value == setup.subject.host.spec().sent_model(alias) {
        return None;
    }
    let mut agents = Vec::new();
    for (agent, choice) in declared_choices(setup) {
        if choice.model.as_ref().is_some_and(|model| model.starts_with(alias)) {
            agents.push(agent);
        }
    }
    overridden(&variable, &agents, Aspect::MODEL_AND_EFFORT)
}

/// The finding for a variable, unless it overrides no agent. The message names the first aspect.
fn overridden(variable: &Variable, agents: &[&str], aspects: &'static [Aspect]) -> Option<HostFinding> {
    if agents.is_empty() {
        return None;
    }
    let message = format!("{variable} overrides the {} of {}", aspects[0].key(), text::names(agents));
    Some(HostFinding::error(Code::Overridden, message, "unset it").about(agents.to_vec()).causing(aspects))
}

/// Each agent whose model and effort the outputs set, with those.
fn declared_choices<'a>(setup: &Setup<'a>) -> Vec<(&'a str, &'a Choice)> {
    let mut choices = Vec::new();
    if setup.subject.pins_main {
        choices.push((MAIN, &setup.subject.host.team.main.choice));
    }
    for role in setup.roles() {
        choices.push((role.id.as_str(), &role.choice));
    }
    choices
}

/// Whether a variable's value comes to the same model as the declared one.
fn names_model(setup: &Setup<'_>, variable: &Variable, declared: &str) -> bool {
    let spec = setup.subject.host.spec();
    let sent = spec.sent_model(&variable.value).trim_end_matches(LONG_CONTEXT);
    setup.probe.is_same_model(spec, declared, sent)
}

/// A settings file may give a variable as a number or a boolean.
fn as_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
