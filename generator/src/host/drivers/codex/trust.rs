//! Codex loads a project's files only if the user's config says that the project is trusted.

use std::fs;
use std::path::Path;

use serde_json::{Map, Value};

use crate::format::{Format, document};
use crate::host::hook::SessionFolders;
use crate::pack::HostSpec;
use crate::system::{self, Tree};

/// Whether the user's config on this machine trusts the project of a session. A config that cannot
/// be read trusts nothing.
pub fn is_session_trusted(spec: &HostSpec, folders: &SessionFolders<'_>) -> bool {
    let Some(home) = folders.home else { return false };
    let Some(config_file) = spec.settings.user.first() else { return false };
    let Ok(text) = fs::read_to_string(home.join(config_file)) else { return false };
    let Ok(config) = document::parse(Format::Toml, &text) else { return false };
    is_project_trusted(&config.keys, folders.start, folders.repository)
}

/// Codex looks in the user's config for the working directory, then the repository, then the
/// repository that a worktree is of. It tries each by its real path, and then as it was given. The
/// first entry that it finds decides.
pub fn is_project_trusted(config: &Map<String, Value>, cwd: &Path, root: Option<&Path>) -> bool {
    let main_checkout = root.and_then(system::main_checkout);
    let Some(Value::Object(projects)) = config.get("projects") else { return false };
    for folder in [Some(cwd), root, main_checkout.as_deref()].into_iter().flatten() {
        for spelling in [&Tree::real_folder(folder), folder] {
            if let Some(level) = trust_level(projects, &spelling.to_string_lossy(), cfg!(windows)) {
                return level == "trusted";
            }
        }
    }
    false
}

/// On Windows Codex writes a project's path in lower case, and looks it up in any.
fn trust_level<'a>(projects: &'a Map<String, Value>, folder: &str, ignores_case: bool) -> Option<&'a Value> {
    if !ignores_case {
        return projects.get(folder)?.get("trust_level");
    }
    let mut entry = projects.get(&folder.to_ascii_lowercase());
    if entry.is_none() {
        entry = projects.get(projects.keys().filter(|path| path.eq_ignore_ascii_case(folder)).min()?);
    }
    entry?.get("trust_level")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_path_is_found_in_any_case_only_on_windows() {
        let projects = json!({
            r"C:\Work\App": { "trust_level": "untrusted" },
            r"c:\work\app": { "trust_level": "trusted" },
            r"D:\Other": { "trust_level": "trusted" },
        });
        for (folder, ignores_case, expected) in [
            (r"C:\Work\App", true, Some("trusted")),
            (r"d:\OTHER", true, Some("trusted")),
            (r"C:\Work", true, None),
            (r"C:\Work\App", false, Some("untrusted")),
            (r"d:\OTHER", false, None),
        ] {
            let level = trust_level(projects.as_object().unwrap(), folder, ignores_case);
            assert_eq!(level.and_then(Value::as_str), expected, "{folder}");
        }
    }
}
