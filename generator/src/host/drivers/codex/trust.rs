//! Codex loads a project's files only if the user's config says that the project is trusted.

use std::fs;
use std::path::Path;

use serde_json::{Map, Value};

use crate::format::{Format, document};
use crate::host::hook::SessionFolders;
use crate::pack::HostSpec;
use crate::system;

/// Whether the user's config on this machine trusts the project of a session. A config that cannot
/// be read trusts nothing.
pub(super) fn is_session_trusted(spec: &HostSpec, folders: &SessionFolders<'_>) -> bool {
    let Some(home) = folders.home else { return false };
    let Some(config_file) = spec.settings.user.first() else { return false };
    let Ok(text) = fs::read_to_string(home.join(config_file)) else { return false };
    let Ok(config) = document::parse(Format::Toml, &text) else { return false };
    is_project_trusted(&config.keys, folders.start, folders.repository)
}

/// Codex looks in the user's config for the working directory, then the repository, then the
/// repository that a worktree is of. The first entry that it finds decides.
pub fn is_project_trusted(config: &Map<String, Value>, cwd: &Path, root: Option<&Path>) -> bool {
    let main_checkout = root.and_then(system::main_checkout);
    for folder in [Some(cwd), root, main_checkout.as_deref()] {
        let Some(folder) = folder.and_then(Path::to_str) else { continue };
        if let Some(level) = document::get(config, &["projects", folder, "trust_level"]) {
            return level == "trusted";
        }
    }
    false
}
