//! The settings and modes that keep Claude Code from following the policy.

use serde_json::Value;

use super::variables::Variable;
use crate::base::code::Code;
use crate::host::probe::finding::{Aspect, HostFinding};
use crate::host::probe::setup::{FileKind, Setup};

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
