//! Claude Code runs the hooks and servers of a project's agent only in a project that the user has trusted.

use std::path::Path;
use std::{env, fs};

use serde_json::Value;

use crate::host::hook::SessionFolders;
use crate::pack::HostSpec;
use crate::system;

const STATE_FILE: &str = ".claude.json";

/// The variable that moves the host's folder also moves this file into it.
const HOME_VARIABLE: &str = "CLAUDE_CONFIG_DIR";

/// In a repository only its own entry counts, which for a linked worktree is the main checkout's. Elsewhere
/// that of any folder above does. A file that cannot be read trusts nothing.
pub fn is_session_trusted(_spec: &HostSpec, folders: &SessionFolders<'_>) -> bool {
    let is_moved = env::var_os(HOME_VARIABLE).is_some_and(|folder| !folder.is_empty());
    let folder = if is_moved { folders.home.map(Path::to_owned) } else { env::home_dir() };
    let Some(Ok(bytes)) = folder.map(|folder| fs::read(folder.join(STATE_FILE))) else { return false };
    let Ok(state) = serde_json::from_slice::<Value>(&bytes) else { return false };
    let is_accepted = |folder: &Path| {
        let mut key = folder.to_string_lossy().into_owned();
        if cfg!(windows) {
            key = key.replace('\\', "/");
        }
        state["projects"][key]["hasTrustDialogAccepted"] == true
    };
    match folders.repository {
        Some(root) => is_accepted(&system::main_checkout(root).unwrap_or_else(|| root.to_owned())),
        None => folders.start.ancestors().any(is_accepted),
    }
}
