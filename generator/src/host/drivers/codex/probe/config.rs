//! The keys in a `config.toml` that defeat the policy.

use serde_json::Value;

use super::{CONCURRENCY_KEY, resolve_path};
use crate::base::code::Code;
use crate::base::text;
use crate::format::quote;
use crate::host::probe::finding::{Aspect, HostFinding};
use crate::host::probe::setup::{FileKind, HostFile, Setup, USER_LAYER};
use crate::policy::{Access, Role};

pub(super) fn findings(setup: &Setup<'_>) -> Vec<HostFinding> {
    let mut findings = Vec::new();
    for config in setup.files_of(FileKind::Settings) {
        for role in setup.roles() {
            if hides_role_file(setup, config, role) {
                findings.push(hidden_role(setup, config, role));
            }
        }
        findings.extend(conflicting_keys(config));
    }

    // These keys matter only if no stronger file sets them to something else.
    for check in [disabled_agents, other_concurrency, unknown_default_model, read_only_parent] {
        if let Some(finding) = check(setup) {
            findings.push(finding);
        }
    }
    findings
}

/// Whether a config file has an `[agents.ROLE]` table that beats the role's own file.
fn hides_role_file(setup: &Setup<'_>, config: &HostFile, role: &Role) -> bool {
    let Some(table) = config.get(&["agents", &role.name]) else { return false };
    let Some(path) = table["config_file"].as_str() else {
        // A table that names no file hides only a file of its own layer.
        return config.layer == setup.output_layer;
    };
    let names_role_file = match (setup.role_file(role), resolve_path(config, path)) {
        (Some(role_file), Some(target)) => role_file.is_at(&target),
        _ => false,
    };
    config.layer >= setup.output_layer && !names_role_file
}

fn hidden_role(setup: &Setup<'_>, config: &HostFile, role: &Role) -> HostFinding {
    let table = quote::dotted(&["agents", &role.name]);
    let message =
        format!("`[{table}]` in {} hides the role's file, with its model and instructions", config.shown);
    let command = setup.write_command();
    let fix = format!("remove that table, or run `{command}` to point its `config_file` at the role's file");
    HostFinding::error(Code::HiddenRole, message, fix).about([&role.id]).causing(Aspect::ROLE_FILE)
}

/// Keys that are wrong in one file, whatever the others say.
fn conflicting_keys(config: &HostFile) -> Vec<HostFinding> {
    let has = |key: &[&str]| config.get(key).is_some();
    let file = &config.shown;
    let mut findings = Vec::new();
    if has(&["agents", "max_threads"]) && has(&["agents", CONCURRENCY_KEY]) {
        let message = format!(
            "{file} has the retired `agents.max_threads` beside its successor, which can stop Codex from \
             starting"
        );
        findings.push(HostFinding::error(Code::BadSettings, message, "remove `agents.max_threads`"));
    }
    if has(&["default_permissions"]) && has(&["sandbox_mode"]) {
        let message = format!(
            "{file} has both `default_permissions` and `sandbox_mode`, and Codex ignores the second in \
             silence"
        );
        findings.push(HostFinding::error(Code::BadSettings, message, "keep one of the two"));
    }
    if config.layer == USER_LAYER && has(&["profile"]) {
        let message = format!("{file} has the retired key `profile`, which stops Codex from starting");
        let fix = "move the profile to a file NAME.config.toml beside it, and start `codex -p NAME`";
        findings.push(HostFinding::error(Code::BadSettings, message, fix));
    }
    findings
}

fn disabled_agents(setup: &Setup<'_>) -> Option<HostFinding> {
    let enabled = setup.setting(&["agents", "enabled"])?;
    if *enabled.value != Value::Bool(false) {
        return None;
    }
    let message = format!("`agents.enabled` in {} keeps Codex from starting any role", enabled.file.shown);
    Some(HostFinding::error(Code::Overridden, message, "remove it").causing(&[Aspect::Started]))
}

fn other_concurrency(setup: &Setup<'_>) -> Option<HostFinding> {
    let key = ["features", "multi_agent_v2", CONCURRENCY_KEY];
    let limit = setup.setting(&key)?;
    let policy_has_limit = setup.subject.policy.limits.concurrent.is_some();
    if !policy_has_limit {
        return None;
    }
    let key = quote::dotted(&key);
    let message = format!("`{key}` in {} beats the policy's `limits.concurrent`", limit.file.shown);
    Some(HostFinding::error(Code::Overridden, message, "remove it"))
}

fn unknown_default_model(setup: &Setup<'_>) -> Option<HostFinding> {
    let model = setup.setting(&["agents", "default_subagent_model"])?;
    if let Some(id) = model.value.as_str()
        && setup.subject.host.spec().knows(id)
    {
        return None;
    }
    let message = format!(
        "`agents.default_subagent_model` in {} fails every spawn if Codex does not know that model",
        model.file.shown
    );
    let fix = "name a model that it knows there, or remove the key";
    Some(HostFinding::suspect(Code::Overridden, message, fix).causing(&[Aspect::Started]))
}

fn read_only_parent(setup: &Setup<'_>) -> Option<HostFinding> {
    let mode = setup.setting(&["sandbox_mode"])?;
    let mut writers = Vec::new();
    for role in setup.roles() {
        if role.grants.access == Some(Access::Write) {
            writers.push(&role.id);
        }
    }
    if mode.value != "read-only" || writers.is_empty() {
        return None;
    }
    let message = format!(
        "`sandbox_mode` in {} is read-only, and a role has its parent's sandbox, so {} cannot write unasked",
        mode.file.shown,
        text::names(&writers)
    );
    let fix = "use `workspace-write`; the guard still holds the read-only roles";
    Some(HostFinding::warning(Code::Overridden, message, fix))
}
