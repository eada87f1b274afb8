//! The checks of the user's setup that a probe or its pack asks for as data.

use std::env;

use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;
use crate::base::text;
use crate::host::probe::finding::{Aspect, HostFinding};
use crate::host::probe::setup::{FileKind, HostFile, Setup, USER_LAYER};
use crate::pack::probe::Suspect;
use crate::routing::MAIN;

pub(super) fn findings(setup: &Setup<'_>) -> Vec<HostFinding> {
    let mut findings = dropped_settings(setup);
    findings.extend(overridden_main_model(setup));
    findings.extend(lost_efforts(setup));
    for suspect in &setup.probe.spec().hints.suspects {
        findings.extend(suspect_settings(setup, suspect));
    }
    findings
}

/// The refusal of a policy with a model whose requests would not reach the stand-in.
pub fn unserved_model(setup: &Setup<'_>) -> Option<Diagnostic> {
    let host = setup.subject.host;
    let mut choices: Vec<_> = setup.roles().map(|role| &role.choice).collect();
    if setup.subject.pins_main {
        choices.push(&host.team.main.choice);
    }
    for choice in choices {
        let (Some(tier), Some(model)) = (&choice.tier, &choice.model) else { continue };
        if setup.probe.serves(model) {
            continue;
        }
        let message = format!("{} would send requests for `{model}` past the stand-in", setup.title());
        let providers = text::names(&setup.probe.spec().models.providers);
        let help = format!("the stand-in plays only {providers}; `--no-run` makes the other checks");
        let place = setup.subject.policy.model_origin(host, tier);
        return Some(Diagnostic::error(Code::UnsafeProbe, message).at(place).help(help));
    }
    None
}

/// The copy of such a file is plain JSON, so no run would show this.
fn dropped_settings(setup: &Setup<'_>) -> Vec<HostFinding> {
    let mut findings = Vec::new();
    for file in setup.files_of(FileKind::Settings) {
        if setup.program_spec().settings.plain_json && file.layer != USER_LAYER && file.is_loose_json() {
            let message =
                format!("{} drops all of {}: it has comments or trailing commas", setup.title(), file.shown);
            findings.push(HostFinding::error(Code::NotLoaded, message, "make it plain JSON").about([MAIN]));
        }
    }
    findings
}

fn overridden_main_model(setup: &Setup<'_>) -> Option<HostFinding> {
    let variable = setup.probe.spec().models.main_variable.as_ref()?;
    let declared = setup.subject.host.team.main.choice.model.as_ref()?;
    let value = env::var(variable).ok()?;
    if !setup.subject.pins_main || setup.subject.passes_main_model() || value.is_empty() || value == *declared
    {
        return None;
    }
    let message = format!("`{variable}={value}` in your environment overrides the model of `main`");
    let finding = HostFinding::error(Code::Overridden, message, "unset it");
    Some(finding.about([MAIN]).causing(Aspect::MODEL_AND_EFFORT))
}

/// On such a host the roles are judged as if they inherited their efforts, so the report must say that.
fn lost_efforts(setup: &Setup<'_>) -> Option<HostFinding> {
    if !setup.subject.host.spec().main_effort_only {
        return None;
    }
    let mut ids = Vec::new();
    for role in setup.roles() {
        let common = setup.subject.policy.common.roles.get(&role.id);
        if common.is_some_and(|common| common.choice.effort.is_some()) {
            ids.push(&role.id);
        }
    }
    if ids.is_empty() {
        return None;
    }
    let message = format!(
        "{} has no effort for a role, so the policy's does not reach {}",
        setup.title(),
        text::names(&ids)
    );
    let help = "each runs at the main agent's effort, which the table shows";
    Some(Diagnostic::note(Code::UnsupportedEffort, message).help(help).about(ids).into())
}

fn suspect_settings(setup: &Setup<'_>, suspect: &Suspect) -> Vec<HostFinding> {
    let key: Vec<&str> = suspect.key.split('.').collect();
    if !key.contains(&"*") {
        let agents = if suspect.main { vec![MAIN] } else { Vec::new() };
        return Vec::from_iter(suspect_setting(setup, suspect, &key).map(|finding| finding.about(agents)));
    }
    let mut findings = Vec::new();
    for role in setup.roles() {
        let key: Vec<&str> = key.iter().map(|&part| if part == "*" { &role.name } else { part }).collect();
        if let Some(finding) = suspect_setting(setup, suspect, &key) {
            findings.push(finding.about([&role.id]));
        }
    }
    findings
}

fn suspect_setting(setup: &Setup<'_>, suspect: &Suspect, key: &[&str]) -> Option<HostFinding> {
    let file = file_with_users_value(setup, key)?;
    let message = format!("`{}` in {} {}", key.join("."), file.shown, suspect.effect);
    let aspects: Vec<Aspect> = suspect.causes.iter().map(|&symptom| symptom.into()).collect();
    Some(
        HostFinding::suspect(Code::Overridden, message, "change it there, or change the policy")
            .causing(&aspects),
    )
}

/// The strongest settings file in which a key holds something that the policy did not put there.
fn file_with_users_value<'a>(setup: &'a Setup<'_>, key: &[&str]) -> Option<&'a HostFile> {
    for file in setup.files_of(FileKind::Settings).into_iter().rev() {
        if let Some(value) = file.get(key)
            && !setup.is_from_policy(file, key, value)
        {
            return Some(file);
        }
    }
    None
}
