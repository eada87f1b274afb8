//! What makes Claude Code ignore the outputs for this user, in this folder.

use std::{env, fmt, fs};

use serde_json::Value;

use super::{Claude, KEYS};
use crate::base::code::Code;
use crate::base::diagnostic::{Result, Severity};
use crate::host::probe::finding::{Field, Finding};
use crate::host::probe::scratch::Scratch;
use crate::host::probe::setup::{HostFile, Setup};
use crate::host::probe::{Probe, redact};
use crate::policy::Choice;
use crate::routing::MAIN;

/// An environment variable, and where it is set.
pub struct Variable {
    name: String,
    value: String,
    origin: String,
}

impl Variable {
    pub fn is_on(&self) -> bool {
        ["1", "true", "yes", "on"].contains(&self.value.to_lowercase().as_str())
    }
}

impl fmt::Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}={}` in {}", self.name, self.value, self.origin)
    }
}

/// A settings file's `env` beats the environment.
pub fn variable(setup: &Setup<'_>, name: &str) -> Option<Variable> {
    let (origin, value) = match setup.setting(&["env", name]) {
        Some((file, Value::String(value))) => (file.shown.clone(), value.clone()),
        Some((file, value)) => (file.shown.clone(), value.to_string()),
        None => ("your environment".to_owned(), env::var(name).ok()?),
    };
    (!value.is_empty()).then(|| Variable { name: name.to_owned(), value, origin })
}

/// Takes out the settings files that Claude Code drops whole: for a comment, a malformed hook that
/// could refuse a call, or any one key of the wrong type.
/// Only the host knows every key, so its doctor is shown their shape.
pub fn dropped(setup: &mut Setup<'_>, scratch: &Scratch<'_>) -> Result<Vec<Finding>> {
    // A blank in one of these would itself be a fault that drops the file.
    let in_hook = |key: &str, text: &str| match key {
        "type" | "shell" => Some(text.to_owned()),
        "url" => text.contains("://").then(|| scratch.url.clone()),
        _ => None,
    };
    let mut shapes = Vec::new();
    for (file, document) in setup.settings().filter_map(|file| Some((file, file.document.as_ref().ok()?))) {
        let mut shape = redact::blank(&document.keys, &|_, _| None);
        for (key, value) in redact::allow(&document.keys, KEYS) {
            match (key.as_str(), value) {
                ("env", _) => {}
                ("hooks", Value::Object(hooks)) => shape[&key] = redact::blank(&hooks, &in_hook).into(),
                ("hooks", _) => {}
                (_, value) => shape[&key] = value,
            }
        }
        shapes.push(scratch.path_of(file));
        scratch.write(&scratch.path_of(file), &Value::from(shape).to_string())?;
    }
    let doctor = super::command(scratch, &["doctor"]);
    let report = if shapes.is_empty() { String::new() } else { scratch.ask(doctor)?.stdout };
    shapes.iter().for_each(|shape| drop(fs::remove_file(shape)));

    let fault = |file: &HostFile| {
        if file.document.is_ok() && !file.is_plain_json() {
            return Some("it has comments or trailing commas".to_owned());
        }
        let about = format!("- {} › ", file.path.display());
        // Blanked texts fail other tests, but keep their type.
        let is_fatal =
            |line: &&str| line.contains(", but received ") || line.starts_with("permissions.defaultMode");
        let mut lines = report.lines().filter_map(|line| line.strip_prefix(&about));
        let hook = lines.clone().find_map(|line| Some(line.split_once(" — a PreToolUse")?.0));
        hook.or_else(|| lines.find(is_fatal)).map(str::to_owned)
    };
    let faults: Vec<_> = setup
        .settings()
        .filter_map(|file| Some((file.path.clone(), file.ours, file.shown.clone(), fault(file)?)))
        .collect();
    setup.files.retain(|file| faults.iter().all(|(path, ..)| *path != file.path));
    let finding = |(_, ours, shown, fault)| {
        let finding = Finding::error(
            Code::NotLoaded,
            format!("Claude Code drops all of {shown}: {fault}"),
            "mend that; `claude doctor` checks the file",
        );
        finding.causing(if ours { Field::SETTINGS } else { &[] })
    };
    Ok(faults.into_iter().map(finding).collect())
}

pub fn inspect(setup: &Setup<'_>) -> Vec<Finding> {
    let mut findings = variables(setup);
    if setup.layers.len() > setup.own_layer + 1 && setup.settings().any(|file| file.ours) {
        let message = "started in this subfolder, Claude Code gets the roles but not the project's settings or the guard";
        findings.push(Finding::new(
            Code::NotLoaded,
            Severity::Warning,
            message,
            "start it in the policy's folder, which is what a run proves",
        ));
    }
    if let Some((file, _)) =
        setup.setting(&["disableAllHooks"]).filter(|(_, off)| **off == true && setup.is_guarded())
    {
        let message = format!("`disableAllHooks` in {} keeps Claude Code from running the guard", file.shown);
        findings.push(
            Finding::error(Code::GuardIdle, message, "remove it, or say `enforce: false` to do without")
                .causing(Field::PROMISES),
        );
    }
    for name in ["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"] {
        let Some(mode) = variable(setup, name).filter(Variable::is_on) else { continue };
        let message = format!("{mode} keeps Claude Code from loading the roles and the routing");
        findings.push(Finding::error(Code::NotLoaded, message, "unset it").causing(Field::ALL));
    }
    let suspects: [(&[&str], _, &[Field]); 6] = [
        (&["availableModels"], "gives the parent's model to a role whose own is not listed", &[Field::Model]),
        (&["agent"], "runs a role as the main agent", &[Field::Model, Field::Start]),
        (&["maxEffortLevel"], "caps every effort", &[Field::Effort]),
        (&["claudeMdExcludes"], "can hide the rules file", &[Field::Routing]),
        (
            &["permissions", "deny"],
            "takes tools and agents away",
            &[Field::Start, Field::Access, Field::Delegation],
        ),
        (&["modelSettings"], "beats `effortLevel`", &[Field::Effort]),
    ];
    for (key, effect, fields) in suspects {
        let Some(file) = setup
            .settings()
            .rfind(|file| file.get(key).is_some_and(|value| !setup.is_wanted(file, key, value)))
        else {
            continue;
        };
        let suspect = Finding::suspect(
            Code::Overridden,
            format!("`{}` in {} {effect}", key.join("."), file.shown),
            "change it there, or change the policy",
        );
        findings.push(suspect.about((key == ["modelSettings"]).then_some(MAIN)).causing(fields));
    }
    findings
}

/// Variables that give an agent another model or effort than the policy does.
fn variables(setup: &Setup<'_>) -> Vec<Finding> {
    let roles: Vec<_> = setup.roles().map(|role| (role.id.as_str(), &role.choice)).collect();
    let main =
        Vec::from_iter(setup.subject.pins_main.then_some((MAIN, &setup.subject.host.team.main.choice)));
    let all = [main.as_slice(), &roles].concat();
    let other_model = |choice: &Choice, value: &str| {
        let sent = setup.spec().sent_model(value).trim_end_matches("[1m]");
        choice.model.as_ref().is_some_and(|model| !Claude.is_model(setup.spec(), model, sent))
    };

    let mut findings = Vec::new();
    let mut check = |name: &str,
                     agents: &[(&str, &Choice)],
                     fields: &'static [Field],
                     differs: &dyn Fn(&Choice, &str) -> bool| {
        let Some(variable) = variable(setup, name) else { return };
        let hit: Vec<_> = agents
            .iter()
            .filter(|(_, choice)| differs(choice, &variable.value))
            .map(|agent| agent.0)
            .collect();
        if !hit.is_empty() {
            let message =
                format!("{variable} overrides the {} of {}", fields[0].key(), crate::base::text::names(&hit));
            findings.push(Finding::error(Code::Overridden, message, "unset it").about(hit).causing(fields));
        }
    };
    check("CLAUDE_CODE_EFFORT_LEVEL", &all, &[Field::Effort], &|choice, value| {
        choice.effort.as_ref().is_some_and(|effort| !effort.eq_ignore_ascii_case(value))
    });
    check("ANTHROPIC_MODEL", &main, Field::CHOICE, &other_model);
    let forced = variable(setup, "CLAUDE_CODE_SUBAGENT_MODEL_FORCE").is_some_and(|force| force.is_on());
    check("CLAUDE_CODE_SUBAGENT_MODEL", &roles, Field::CHOICE, &|choice, value| match choice.model {
        Some(_) => forced && other_model(choice, value),
        None => {
            value != "inherit"
                && (forced || setup.roles().any(|role| role.choice == *choice && !role.inherit))
        }
    });
    for alias in ["haiku", "sonnet", "opus", "fable"] {
        check(
            &format!("ANTHROPIC_DEFAULT_{}_MODEL", alias.to_uppercase()),
            &all,
            Field::CHOICE,
            &|choice, value| {
                choice.model.as_ref().is_some_and(|model| model.starts_with(alias))
                    && value != setup.spec().sent_model(alias)
            },
        );
    }
    findings
}
