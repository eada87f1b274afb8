//! Files in the hosts' folders that Rolecast does not own: agents, and additions to a mirror's copies.

use std::collections::{BTreeSet, HashSet};

use crate::base::parallel;
use crate::plan::lock::Lock;
use crate::policy::{Policy, mirror};
use crate::system::Tree;

/// Such files of the policy's hosts that none of `locks` lists.
pub fn find(tree: &Tree, policy: &Policy, locks: &[&Lock]) -> Vec<String> {
    let is_listed = |path: &str| locks.iter().any(|lock| lock.records.contains_key(path));
    let mut foreign = Vec::new();
    for host in policy.rendered_hosts() {
        let Some(agents) = &host.spec().agents else { continue };
        for path in agents.folders.iter().flat_map(|folder| files_in(tree, folder)) {
            if path.ends_with(&agents.suffix) && !is_listed(&path) {
                foreign.push(path);
            }
        }
    }
    // A link can give one of Rolecast's own files another name.
    if !foreign.is_empty() {
        let listed = locks.iter().flat_map(|lock| lock.records.keys());
        let outputs: HashSet<_> = listed.filter_map(|path| tree.real(path.as_str())).collect();
        foreign.retain(|path| !tree.real(path).is_some_and(|real| outputs.contains(&real)));
    }
    let copies = Vec::from_iter(copied_folders(policy));
    for path in parallel::map(&copies, |folder| files_in(tree, folder)).into_iter().flatten() {
        let is_source = || tree.real(&path).is_some_and(|real| tree.sources().contains(&real));
        if !is_listed(&path) && !mirror::is_editor_file(&path) && !is_source() {
            foreign.push(path);
        }
    }
    foreign
}

/// The list only informs, so a folder that cannot be read counts as empty.
fn files_in(tree: &Tree, folder: &str) -> Vec<String> {
    let mut paths = Vec::new();
    for file in tree.files(folder).unwrap_or_default() {
        if !file.split('/').any(mirror::is_litter) {
            paths.push(format!("{folder}/{file}"));
        }
    }
    paths
}

fn copied_folders(policy: &Policy) -> BTreeSet<String> {
    let mut folders = BTreeSet::new();
    for host in policy.rendered_hosts() {
        for mirror in &policy.mirrors {
            let Some(places) = host.spec().mirrors.get(&mirror.kind) else { continue };
            let Some(place) = &places.path else { continue };
            folders.extend(mirror.folders(&host.name).keys().map(|name| format!("{place}/{name}")));
        }
    }
    folders
}
