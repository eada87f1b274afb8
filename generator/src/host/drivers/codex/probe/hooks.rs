//! What keeps Codex from running the guard in the user's own sessions.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{USER_CONFIG, shape};
use crate::base::diagnostic::Result;
use crate::host::drivers::codex::approval::{self, Approval, Hook};
use crate::host::probe::finding::HostFinding;
use crate::host::probe::scratch::Scratch;
use crate::host::probe::setup::{self, FileKind, Setup};
use crate::system::main_checkout;

pub(super) fn idle_guard(setup: &Setup<'_>, scratch: &Scratch<'_>) -> Result<Option<HostFinding>> {
    let files = [setup.files_of(FileKind::Hooks), setup.files_of(FileKind::Settings)].concat();
    // A file that has lost the guard is reported as out of step with the policy.
    let Some(rendered_file) =
        files.iter().find(|file| file.is_output && !guard_entries(&file.path).is_empty())
    else {
        return Ok(None);
    };
    if let Some(feature) = setup.setting(&["features", "hooks"])
        && *feature.value == Value::Bool(false)
    {
        let message =
            format!("`features.hooks` is off in {}, so Codex never runs the guard", feature.file.shown);
        return Ok(Some(HostFinding::idle_guard(message, "remove that key")));
    }

    let rendered = guard_entries(&rendered_file.path);
    let loaded_file = match in_main_checkout(setup, &rendered_file.path) {
        Some(path) => path,
        None => rendered_file.path.clone(),
    };
    let loaded = guard_entries(&loaded_file);
    let shown = setup.show(&loaded_file);
    for entry in &rendered {
        if !loaded.iter().any(|loaded_entry| loaded_entry.hash == entry.hash) {
            let message = format!("in a worktree Codex takes its hooks from {shown}, which lacks this guard");
            let fix = "bring this policy's outputs to the main checkout too";
            return Ok(Some(HostFinding::idle_guard(message, fix)));
        }
    }

    if rendered_file.kind == FileKind::Hooks
        && let Some(fault) = shape::hooks_file_fault(&loaded_file, scratch)?
    {
        let message = format!("Codex loads no hook from {shown}, and so never runs the guard: {fault}");
        let fix = "mend that; `/hooks` in Codex shows what it has loaded";
        return Ok(Some(HostFinding::idle_guard(message, fix)));
    }
    Ok(missing_approval(setup, &loaded))
}

fn guard_entries(hooks_file: &Path) -> Vec<Hook> {
    approval::hooks(hooks_file, &setup::read_keys(hooks_file))
}

/// Where a file of a linked worktree is in the repository's main checkout.
fn in_main_checkout(setup: &Setup<'_>, path: &Path) -> Option<PathBuf> {
    if !setup.in_project() {
        return None;
    }
    let root = setup.subject.tree.root();
    let relative = path.strip_prefix(root).ok()?;
    Some(main_checkout(root)?.join(relative))
}

fn missing_approval(setup: &Setup<'_>, entries: &[Hook]) -> Option<HostFinding> {
    let config = setup::read_keys(&setup.host_home().join(USER_CONFIG));
    for entry in entries {
        let state = match entry.approval(&config) {
            Approval::Given => continue,
            Approval::Missing => "you have not approved the guard's hook",
            Approval::Stale => "the guard's hook has changed or moved since you approved it",
            Approval::Disabled => "you have switched off the guard's hook",
        };
        let message = format!("{state}, so Codex skips it in silence and its promises are only stated");
        let fix = "start `codex`, enter `/hooks` and trust each `rolecast guard` entry; or say \
                   `enforce: false` to do without";
        return Some(HostFinding::idle_guard(message, fix));
    }
    None
}
