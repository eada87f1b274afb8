//! Codex loads a project's files only if the user's config says that the project is trusted.

use std::path::Path;

use serde_json::{Map, Value};

use crate::format::document;
use crate::system;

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
