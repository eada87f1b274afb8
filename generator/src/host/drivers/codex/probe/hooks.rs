//! What keeps Codex from running the guard in the user's own sessions.

use std::path::{Path, PathBuf};

use super::{HOOKS, shape};
use crate::base::code::Code;
use crate::base::diagnostic::Result;
use crate::host::drivers::codex::approval;
use crate::host::drivers::codex::approval::{Approval, Hook};
use crate::host::probe::finding::{Field, Finding};
use crate::host::probe::scratch::Scratch;
use crate::host::probe::setup::{self, Setup, USER};

pub fn idle(setup: &Setup<'_>, scratch: &Scratch<'_>) -> Result<Option<Finding>> {
    let finding = |message: String, fix: &str| {
        Some(Finding::error(Code::GuardIdle, message, fix).causing(Field::PROMISES))
    };
    let own = setup.files.iter().find(|file| file.ours && file.kind == HOOKS && file.document.is_ok());
    let Some(own) = own else { return Ok(None) };
    if let Some((config, _)) = setup.setting(&["features", "hooks"]).filter(|(_, on)| **on == false) {
        let message = format!("`features.hooks` is off in {}, so Codex never runs the guard", config.shown);
        return Ok(finding(message, "remove that key"));
    }

    let path = in_main_checkout(setup, &own.path).unwrap_or_else(|| own.path.clone());
    let [wanted, loaded] = [&own.path, &path].map(|path| approval::hooks(path, &setup::record(path)));
    if wanted.is_empty() {
        // That is reported as a file out of step.
        return Ok(None);
    }
    let shown = setup.show(&path);
    if !wanted.iter().all(|hook| loaded.iter().any(|other| other.hash == hook.hash)) {
        let message = format!("in a worktree Codex takes its hooks from {shown}, which lacks this guard");
        return Ok(finding(message, "bring this policy's outputs to the main checkout too"));
    }
    if let Some(fault) = shape::hooks(&path, scratch)? {
        let message = format!("Codex loads no hook from {shown}, and so never runs the guard: {fault}");
        return Ok(finding(message, "mend that; `/hooks` in Codex shows what it has loaded"));
    }
    Ok(unapproved(setup, &loaded).and_then(|state| {
        finding(
            format!("{state}, so Codex skips it in silence and its promises are only stated"),
            "start `codex`, enter `/hooks` and trust both `rolecast guard` entries; or say `enforce: false` to do without",
        )
    }))
}

/// Where a file of a linked worktree is in the repository's main checkout.
fn in_main_checkout(setup: &Setup<'_>, path: &Path) -> Option<PathBuf> {
    let root = Some(setup.subject.tree.root()).filter(|_| setup.in_project())?;
    Some(crate::system::main_checkout(root)?.join(path.strip_prefix(root).ok()?))
}

fn unapproved(setup: &Setup<'_>, hooks: &[Hook]) -> Option<&'static str> {
    let config = setup::record(&setup.layers[USER].join("config.toml"));
    hooks.iter().find_map(|hook| match hook.approval(&config) {
        Approval::Given => None,
        Approval::Missing => Some("you have not approved the guard's hook"),
        Approval::Stale => Some("the guard's hook has changed or moved since you approved it"),
        Approval::Disabled => Some("you have switched off the guard's hook"),
    })
}
