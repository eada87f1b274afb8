//! What keeps Codex from loading the project, for this user in this folder.

use std::path::Path;

use serde_json::Value;

use super::USER_CONFIG;
use crate::base::code::Code;
use crate::format::quote;
use crate::host::drivers::codex::trust::is_project_trusted;
use crate::host::probe::finding::HostFinding;
use crate::host::probe::setup::{Setup, USER_LAYER};

pub(super) fn findings(setup: &Setup<'_>) -> Vec<HostFinding> {
    let mut findings = Vec::new();
    if setup.in_project() && !is_trusted(setup) {
        findings.push(untrusted_project(setup));
    }
    if let Some(finding) = root_below_policy(setup) {
        findings.push(finding);
    }
    findings
}

fn is_trusted(setup: &Setup<'_>) -> bool {
    let tree = setup.subject.tree;
    let Some(config) = setup.file(USER_LAYER, USER_CONFIG) else { return false };
    config.keys().is_some_and(|keys| is_project_trusted(keys, tree.dir(), Some(tree.root())))
}

fn untrusted_project(setup: &Setup<'_>) -> HostFinding {
    let message = "Codex does not trust this project, so it loads none of its roles, settings or hooks, \
                   whatever the scratch copy shows";
    let config = setup.host_home().join(USER_CONFIG);
    let root = quote::toml_line(&setup.subject.tree.root().to_string_lossy());
    let fix = format!(
        "start `codex` here and trust the folder, or put this in {}:\n\
         [projects.{root}]\n\
         trust_level = \"trusted\"",
        config.display()
    );
    HostFinding::error(Code::NotLoaded, message, fix).about(setup.all_agents()).labelled("untrusted project")
}

/// Codex reads a project from its root down. If it takes a folder below the policy's for the root, it
/// misses the outputs.
fn root_below_policy(setup: &Setup<'_>) -> Option<HostFinding> {
    let policy_folder = setup.subject.tree.dir();
    let cwd = setup.subject.cwd?;
    if !cwd.starts_with(policy_folder) {
        return None;
    }
    let users_markers = users_root_markers(setup);
    let root = project_root(cwd, users_markers.as_deref().unwrap_or(&[".git"]));
    if policy_folder.starts_with(root) {
        return None;
    }

    let message = format!(
        "started here, Codex takes {} for the project's root, and loads none of the roles, settings or \
         routing above it",
        setup.show(root)
    );
    let fix = match users_markers {
        Some(_) => "start it in the policy's folder, or change your `project_root_markers`",
        None => "start it in the policy's folder, or run `git init` there",
    };
    let finding = HostFinding::error(Code::NotLoaded, message, fix);
    Some(finding.about(setup.all_agents()).labelled("not found from here"))
}

fn users_root_markers<'a>(setup: &'a Setup<'_>) -> Option<Vec<&'a str>> {
    let config = setup.file(USER_LAYER, USER_CONFIG)?;
    let markers = config.get(&["project_root_markers"])?.as_array()?;
    Some(markers.iter().filter_map(Value::as_str).collect())
}

/// The nearest folder that holds one of the markers. With none above, the root is where Codex starts.
fn project_root<'a>(cwd: &'a Path, markers: &[&str]) -> &'a Path {
    for folder in cwd.ancestors() {
        if markers.iter().any(|marker| folder.join(marker).exists()) {
            return folder;
        }
    }
    cwd
}
