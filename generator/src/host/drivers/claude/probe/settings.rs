//! The settings and modes that keep Claude Code from following the policy.

use serde_json::Value;

use super::variables::Variable;
use crate::base::code::Code;
use crate::host::probe::finding::{Aspect, HostFinding};
use crate::host::probe::setup::{FileKind, HostFile, Setup};
use crate::routing::MAIN;

/// A setting that is often harmless, and is reported only if a run shows what it can cause.
struct SuspectKey {
    key: &'static [&'static str],
    effect: &'static str,
    /// The agents that it can affect. With none, it can affect any.
    agents: &'static [&'static str],
    aspects: &'static [Aspect],
}

const SUSPECT_KEYS: [SuspectKey; 6] = [
    SuspectKey {
        key: &["availableModels"],
        effect: "gives the parent's model to a role whose own is not listed",
        agents: &[],
        aspects: &[Aspect::Model],
    },
    SuspectKey {
        key: &["agent"],
        effect: "runs a role as the main agent",
        agents: &[],
        aspects: &[Aspect::Model, Aspect::Started],
    },
    SuspectKey {
        key: &["maxEffortLevel"],
        effect: "caps every effort",
        agents: &[],
        aspects: &[Aspect::Effort],
    },
    SuspectKey {
        key: &["claudeMdExcludes"],
        effect: "can hide the rules file",
        agents: &[],
        aspects: &[Aspect::Routing],
    },
    SuspectKey {
        key: &["permissions", "deny"],
        effect: "takes tools and agents away",
        agents: &[],
        aspects: &[Aspect::Started, Aspect::Access, Aspect::Delegate],
    },
    SuspectKey {
        key: &["modelSettings"],
        effect: "beats `effortLevel`",
        agents: &[MAIN],
        aspects: &[Aspect::Effort],
    },
];

pub(super) fn findings(setup: &Setup<'_>) -> Vec<HostFinding> {
    let mut findings = Vec::new();
    if let Some(finding) = started_in_subfolder(setup) {
        findings.push(finding);
    }
    if let Some(finding) = disabled_hooks(setup) {
        findings.push(finding);
    }
    for name in ["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"] {
        if let Some(mode) = Variable::switched_on(setup, name) {
            let message = format!("{mode} keeps Claude Code from loading the roles and the routing");
            findings.push(HostFinding::error(Code::NotLoaded, message, "unset it").causing(Aspect::ALL));
        }
    }
    for suspect in SUSPECT_KEYS {
        if let Some(file) = file_with_users_value(setup, suspect.key) {
            let message = format!("`{}` in {} {}", suspect.key.join("."), file.shown, suspect.effect);
            let finding =
                HostFinding::suspect(Code::Overridden, message, "change it there, or change the policy");
            findings.push(finding.about(suspect.agents.to_vec()).causing(suspect.aspects));
        }
    }
    findings
}

fn started_in_subfolder(setup: &Setup<'_>) -> Option<HostFinding> {
    let is_in_subfolder = setup.layers.len() > setup.output_layer + 1;
    let renders_settings = setup.files_of(FileKind::Settings).iter().any(|file| file.is_output);
    if !is_in_subfolder || !renders_settings {
        return None;
    }
    let message =
        "started in this subfolder, Claude Code gets the roles but not the project's settings or the guard";
    let fix = "start it in the policy's folder, which is what a run proves";
    Some(HostFinding::warning(Code::NotLoaded, message, fix))
}

fn disabled_hooks(setup: &Setup<'_>) -> Option<HostFinding> {
    let disabled = setup.setting(&["disableAllHooks"])?;
    if *disabled.value != Value::Bool(true) || !setup.is_guarded() {
        return None;
    }
    let message =
        format!("`disableAllHooks` in {} keeps Claude Code from running the guard", disabled.file.shown);
    Some(HostFinding::idle_guard(message, "remove it, or say `enforce: false` to do without"))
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
