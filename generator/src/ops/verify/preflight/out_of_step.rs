//! Finds the outputs that a host reads and that are missing, stale or edited.

use crate::base::code::Code;
use crate::base::diagnostic::Result;
use crate::base::path::RelPath;
use crate::base::source::Source;
use crate::base::text;
use crate::host::probe::finding::{Aspect, HostFinding};
use crate::host::probe::setup::Setup;
use crate::ops::drift;
use crate::pack::builtin;
use crate::plan::lock::{self, Lock};
use crate::plan::{self, Drift, Step};
use crate::system::{Tree, TreeView};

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
        match setup.roles().find(|role| setup.is_file_of(role, step.path.as_str())) {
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
    let paths: Vec<_> = steps.iter().map(|step| step.path.as_str()).collect();
    let message = format!(
        "{} reads files that are out of step with the policy ({}): {}",
        setup.title(),
        drift::summary(steps),
        text::names(&paths)
    );
    HostFinding::error(Code::Drift, message, drift::remedies(steps, setup.write_command()))
}

/// What writing the outputs would change, among those that this host reads.
fn pending_steps(setup: &Setup<'_>) -> Result<Vec<Step>> {
    let tree = setup.subject.tree;
    let mut desired = setup.subject.desired.clone();
    let mut lock = read_lock(tree)?;
    // A project also holds other hosts' outputs. A host's home holds only its own.
    if setup.in_project() {
        let places = places_read(setup);
        desired.retain(|path, _| is_in_any(path, &places));
        lock.records.retain(|path, _| is_in_any(path, &places));
    }
    let view = TreeView { sources: setup.subject.sources.clone(), ..TreeView::of(tree) };
    Ok(plan::plan(&desired, &lock, builtin::revision(), &view)?.steps)
}

fn read_lock(tree: &Tree) -> Result<Lock> {
    let Some(file) = tree.peek(lock::FILE_NAME)? else { return Ok(Lock::default()) };
    Lock::parse(&Source::decode(lock::FILE_NAME, file.bytes)?)
}

/// The files and folders of a project that the host reads, with the guides that its routing text
/// sends the main agent to.
fn places_read<'a>(setup: &'a Setup<'_>) -> Vec<&'a str> {
    let mut places = Vec::new();
    for location in setup.output_locations() {
        places.push(location.path.as_str());
    }
    for role in setup.roles() {
        if let Some(path) = &role.path {
            places.push(path.as_str());
        }
    }
    for pack in &setup.subject.policy.packs {
        for output in &pack.manifest.outputs {
            if output.guide
                && let Some(path) = &output.path
            {
                places.push(path.as_str());
            }
        }
    }
    places
}

/// Whether a path is one of the places, or below one.
fn is_in_any(path: &RelPath, places: &[&str]) -> bool {
    for place in places {
        if let Some(rest) = path.as_str().strip_prefix(place)
            && (rest.is_empty() || rest.starts_with('/'))
        {
            return true;
        }
    }
    false
}
