//! Finds the files that are not Rolecast's and declare the name of a role.

use std::collections::HashMap;

use serde_json::Value;

use crate::base::code::Code;
use crate::base::diagnostic::Severity;
use crate::host::probe::finding::{Aspect, HostFinding};
use crate::host::probe::setup::{FileKind, HostFile, Setup, USER_LAYER};
use crate::policy::Role;

pub(super) fn findings(setup: &Setup<'_>) -> Vec<HostFinding> {
    let roles_by_name: HashMap<_, _> = setup.roles().map(|role| (role.name.as_str(), role)).collect();
    let mut findings = Vec::new();
    for file in setup.files_of(FileKind::Role) {
        if !file.is_output
            && let Some(name) = declared_name(setup, file)
            && let Some(role) = roles_by_name.get(name.trim())
            && let Some(finding) = shadow(setup, file, role)
        {
            findings.push(finding);
        }
    }
    findings
}

/// The name by which the host knows the role in a file, or `None` if it drops the file.
fn declared_name<'a>(setup: &Setup<'_>, file: &'a HostFile) -> Option<&'a str> {
    if let Some(Value::String(name)) = file.get(&["name"]) {
        return Some(name);
    }
    // Hosts also load frontmatter that is not valid YAML, and then the stem is the best guess.
    if setup.program_agents().nameless.is_some() || file.document.is_err() {
        return Some(file.stem());
    }
    None
}

/// What comes of a second file for a role, unless it does no harm.
fn shadow(setup: &Setup<'_>, file: &HostFile, role: &Role) -> Option<HostFinding> {
    let role_file = setup.role_file(role);
    let is_weaker = file.layer < setup.output_layer;
    if let Some(role_file) = role_file {
        // A host that reads another's folder too prefers its own file of the same stem.
        if file.layer != USER_LAYER && is_twin(role_file, file) {
            return None;
        }
        if is_weaker && role_file.has_same_text(file) {
            return None;
        }
    }

    let title = setup.title();
    let mut severity = Severity::Error;
    let effect = if !is_weaker {
        format!("{title} may load it instead")
    } else if file.layer == USER_LAYER && setup.program_agents().user_wins {
        format!("on {title} a user-level role beats the project's")
    } else {
        if role_file.is_some() {
            severity = Severity::Warning;
        }
        format!("{title} falls back on it for whatever it cannot get from this project")
    };
    let message = format!("{} also declares the role `{}`, and {effect}", file.shown, role.name);
    let fix = "remove or rename it, or move it out of the host's folders";
    let finding = HostFinding::new(Code::HiddenRole, severity, message, fix);
    Some(finding.about([&role.id]).causing(Aspect::ROLE_FILE))
}

/// Whether two files have the same stem in different hosts' folders.
fn is_twin(one: &HostFile, other: &HostFile) -> bool {
    one.stem() == other.stem() && top_folder(one) != top_folder(other)
}

fn top_folder(file: &HostFile) -> &str {
    file.name.split('/').next().unwrap_or_default()
}
