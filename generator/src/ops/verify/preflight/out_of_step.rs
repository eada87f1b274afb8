//! Finds the outputs that a host reads and that are missing, stale or edited.

use crate::base::diagnostic::Result;
use crate::base::path::{RelPath, folders_of};
use crate::host::probe::finding::{Aspect, HostFinding};
use crate::host::probe::setup::Setup;
use crate::ops::drift;
use crate::pack::builtin;
use crate::plan::{self, Drift, Step};
use crate::render::output::Output;
use crate::system::{History, TreeView};

/// One finding for the roles' files, and one for the rest.
pub(super) fn findings(setup: &Setup<'_>) -> Vec<HostFinding> {
    let mut findings = Vec::new();
    let steps = match pending_steps(setup) {
        Ok(steps) => steps,
        Err(problems) => {
            for problem in problems.0 {
                findings.push(HostFinding::from(problem).causing(Aspect::ROLE_FILE));
            }
            return findings;
        }
    };

    let mut role_ids = Vec::new();
    let mut role_steps = Vec::new();
    let mut other_steps = Vec::new();
    for step in steps {
        // A role's file that is a link has a finding of its own.
        if step.findings.iter().any(|finding| finding.drift == Drift::Linked) {
            continue;
        }
        match setup.role_at(step.path.as_str()) {
            Some(role) => {
                role_ids.push(&role.id);
                role_steps.push(step);
            }
            None => other_steps.push(step),
        }
    }
    if !role_steps.is_empty() {
        findings.push(drift_finding(setup, &role_steps).about(role_ids).causing(Aspect::ROLE_FILE));
    }
    if !other_steps.is_empty() {
        findings.push(drift_finding(setup, &other_steps).causing(Aspect::ALL));
    }
    findings
}

fn drift_finding(setup: &Setup<'_>, steps: &[Step]) -> HostFinding {
    drift::in_hosts_files(setup.title(), steps, setup.write_command()).into()
}

/// What writing the outputs would change, among those that this host reads.
fn pending_steps(setup: &Setup<'_>) -> Result<Vec<Step>> {
    let tree = setup.subject.tree;
    let mut desired = setup.subject.desired.clone();
    let mut lock = History::of_lock(tree)?.known;
    // A project also holds other hosts' outputs. A host's home holds only its own.
    if setup.in_project() {
        desired.retain(|path, output| is_read(setup, path) || output.is_standing_text());
        lock.records.retain(|path, _| desired.contains_key(path) || is_read(setup, path));
    }
    let view = TreeView { sources: setup.subject.sources.clone(), ..TreeView::of(tree) };
    Ok(plan::plan(&desired, &lock, builtin::revision(), &view)?.steps)
}

/// Whether the host reads a path of the project, or its routing text sends the main agent there.
fn is_read(setup: &Setup<'_>, path: &RelPath) -> bool {
    let path = path.as_str();
    let spec = setup.program_spec();
    let agents = setup.program_agents();
    let mut agent_folders = agents.iter().flat_map(|agents| agents.folders.iter().chain(&agents.also_reads));
    let mut outputs = setup.subject.policy.packs.iter().flat_map(|pack| &pack.manifest.outputs);
    let item = setup.subject.desired.get(path).and_then(Output::item);
    setup.role_at(path).is_some()
        || item.is_some_and(|item| item.host.as_ref().is_none_or(|host| *host == setup.subject.host.name))
        || setup.file(setup.output_layer, path).is_some()
        || !setup.probe.is_builtin() && setup.is_packs_output(path)
        || setup.guard_rules() == Some(path)
        || spec.settings.project.iter().chain(&spec.hooks.project).any(|name| name == path)
        || agent_folders.any(|folder| folders_of(path).any(|outer| outer == folder))
        || outputs.any(|output| output.guide && output.path.as_deref() == Some(path))
}
