//! Which files and folders a host reads, by its built-in pack.

use super::{FileKind, spec_of};
use crate::host::hook::RULES_FILE;
use crate::pack::Pack;

/// A file that a host reads or, for roles, a folder that it searches.
pub struct ReadLocation {
    /// Relative to a layer.
    pub path: String,
    pub kind: FileKind,
}

/// What the host reads in a folder of a project. Its own folders of roles come before other hosts',
/// and the files of each other kind are in the pack's order, weakest first.
pub(super) fn in_project_folder(pack: &Pack) -> Vec<ReadLocation> {
    let spec = spec_of(pack);
    let mut locations = Vec::new();
    if let Some(agents) = &spec.agents {
        add(&mut locations, FileKind::Role, &agents.folders);
        add(&mut locations, FileKind::Role, &agents.also_reads);
    }
    add(&mut locations, FileKind::Settings, &spec.settings.project);
    add(&mut locations, FileKind::Hooks, &spec.hooks.project);
    for output in &pack.manifest.outputs {
        add_if_guard_rules(&mut locations, output.path.as_deref());
    }
    add(&mut locations, FileKind::Instructions, &spec.instructions.project);
    locations
}

/// What the host reads in its user-wide folder, in the same order.
pub(super) fn in_host_home(pack: &Pack) -> Vec<ReadLocation> {
    let spec = spec_of(pack);
    let mut locations = Vec::new();
    if let Some(agents) = &spec.agents {
        add(&mut locations, FileKind::Role, &agents.user_folders);
    }
    add(&mut locations, FileKind::Settings, &spec.settings.user);
    add(&mut locations, FileKind::Hooks, &spec.hooks.user);
    for output in &pack.manifest.outputs {
        add_if_guard_rules(&mut locations, output.user.as_deref());
    }
    add(&mut locations, FileKind::Instructions, &spec.instructions.user);
    locations
}

fn add(locations: &mut Vec<ReadLocation>, kind: FileKind, paths: &[String]) {
    for path in paths {
        locations.push(ReadLocation { path: path.clone(), kind });
    }
}

/// It is the guard that reads its rules, and not the host, so they are found among the pack's outputs.
fn add_if_guard_rules(locations: &mut Vec<ReadLocation>, output_path: Option<&str>) {
    if let Some(path) = output_path
        && path.ends_with(RULES_FILE)
    {
        locations.push(ReadLocation { path: path.to_owned(), kind: FileKind::GuardRules });
    }
}
