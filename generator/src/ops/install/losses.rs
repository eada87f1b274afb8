//! What a home could lose, or be left with, when the project or Rolecast's own state is gone.

use indexmap::IndexSet;

use super::Home;
use super::record::Record;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::key_path::KeyPath;
use crate::base::path::folders_of;
use crate::base::text;
use crate::format::{Format, document};
use crate::plan::lock::Lock;
use crate::plan::{Drift, Part, Step};
use crate::policy::Policy;

/// Has a copy saved of each mirrored file that goes while its original is gone too.
pub(super) fn save_last_copies(home: &Home, record: &Record, steps: &mut [Step]) {
    let mut copies: Vec<_> = steps.iter_mut().filter(|step| removes_mirrored_file(record, step)).collect();
    if copies.is_empty() {
        return;
    }
    let originals = match home.installed_policy() {
        Some(loaded) => mirrored_paths(&loaded.policy, &home.host),
        None => IndexSet::new(),
    };
    for step in &mut copies {
        let path = step.path.as_str();
        let mut endings = path.match_indices('/').map(|(slash, _)| &path[slash + 1..]);
        step.in_doubt |= !endings.any(|ending| originals.contains(ending));
    }
}

fn removes_mirrored_file(record: &Record, step: &Step) -> bool {
    let is_orphaned_file = step
        .findings
        .iter()
        .any(|finding| finding.drift == Drift::Orphaned && matches!(finding.part, Part::File));
    let is_in_mirror = folders_of(step.path.as_str()).any(|folder| record.mirror_folders.contains(folder));
    is_orphaned_file && is_in_mirror
}

/// The path of each copy that a host gets, below the host's folder for them.
fn mirrored_paths(policy: &Policy, host: &str) -> IndexSet<String> {
    let mut paths = IndexSet::new();
    for mirror in &policy.mirrors {
        for (name, folder) in mirror.folders(host) {
            paths.extend(folder.files.iter().map(|file| format!("{name}/{}", file.path)));
        }
    }
    paths
}

/// With no lock and no record, settings stay, since they may be the user's. Those for approvals and the
/// sandbox are too weighty to stay unnamed.
pub(super) fn warn_of_open_access(home: &Home, warnings: &mut Diagnostics) {
    let Some(spec) = home.spec() else { return };
    for file in &spec.settings.user {
        let Ok(Some(content)) = home.tree.peek(file) else { continue };
        let Ok(settings) = document::parse(Format::of(file), &String::from_utf8_lossy(&content.bytes)) else {
            continue;
        };
        let is_set = |dotted: &&String| document::get(&settings.keys, &KeyPath::dotted(dotted)).is_some();
        let keys: Vec<_> = spec.settings.access.iter().filter(is_set).collect();
        if !keys.is_empty() {
            let message =
                format!("{file} sets {}, which may be left from `--full-access`", text::names(&keys));
            let help = "these keys decide about approvals and the sandbox in every project: remove any that you did not set";
            warnings.push(Diagnostic::warning(Code::LostState, message).help(help).about(keys));
        }
    }
}

/// Says what cannot be brought back for want of a record. `steps` are those that go by the lock alone.
pub(super) fn warn_of_lost_record(known: &Lock, record: &Record, steps: &[Step], warnings: &mut Diagnostics) {
    let all_are_accounted_for = known.records.iter().all(|(path, records)| {
        record.files.contains_key(path.as_str()) || records.iter().all(|record| record.found)
    });
    if all_are_accounted_for {
        return;
    }
    let mut keys = IndexSet::new();
    for finding in steps.iter().flat_map(|step| &step.findings) {
        let Part::Keys(changes) = &finding.part else { continue };
        for change in changes {
            if change.old.as_ref().is_some_and(|old| !old.is_object()) {
                keys.insert(change.path.to_string());
            }
        }
    }
    let keys: Vec<_> = keys.into_iter().collect();
    let mut help =
        "a file or a value of yours that an installation replaced or removed cannot be restored".to_owned();
    if !keys.is_empty() {
        help += &format!("\nif you had values of your own for {}, set them again", text::names(&keys));
    }
    let message = "the install record is missing, so what was here before Rolecast is not known";
    warnings.push(Diagnostic::warning(Code::LostState, message).help(help).about(keys));
}
