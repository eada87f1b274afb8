//! Gemini CLI loads a project only if the user trusts it, and a role only once the user has accepted it.

use std::path::Path;
use std::{env, fs};

use serde_json::{Map, Value, json};

use crate::base::code::Code;
use crate::base::diagnostic::Result;
use crate::base::text;
use crate::format::document;
use crate::host::probe::ProbeDriver;
use crate::host::probe::finding::HostFinding;
use crate::host::probe::scratch::Scratch;
use crate::host::probe::setup::{self, Setup, USER_LAYER};
use crate::system::{Tree, portable};

pub struct Gemini;

/// The file in the host's home that maps a project's folder, then a role, to the hash of the role's
/// file that the user accepted.
const ACCEPTED_FILE: &str = "acknowledgments/agents.json";
const SETTINGS_FILE: &str = "settings.json";

const TRUST_VARIABLE: &str = "GEMINI_CLI_TRUST_WORKSPACE";

impl ProbeDriver for Gemini {
    fn preflight(&self, setup: &mut Setup<'_>, _scratch: &Scratch<'_>) -> Result<Vec<HostFinding>> {
        let mut findings = Vec::new();
        if setup.in_project() {
            if !is_trusted(setup) {
                findings.push(untrusted_project(setup));
            }
            if let Some(finding) = unaccepted_roles(setup) {
                findings.push(finding);
            }
        }
        Ok(findings)
    }

    fn give_consent(&self, setup: &Setup<'_>, scratch: &Scratch<'_>) -> Result<()> {
        let mut accepted = Map::new();
        for role in setup.roles() {
            if let Some(file) = setup.role_file(role) {
                accepted.insert(role.name.clone(), hash_of(&scratch.path_of(file)));
            }
        }
        scratch.set_in_home(ACCEPTED_FILE, json!({ scratch.cwd.to_string_lossy(): accepted }))
    }
}

fn is_trusted(setup: &Setup<'_>) -> bool {
    if env::var(TRUST_VARIABLE).is_ok_and(|value| value == "true") {
        return true;
    }
    if let Some(settings) = setup.file(USER_LAYER, SETTINGS_FILE)
        && settings.get(&["security", "folderTrust", "enabled"]) == Some(&Value::Bool(false))
    {
        return true;
    }

    is_trusted_by(&setup::read_keys(&setup.host_home().join("trustedFolders.json")), setup.subject.tree.dir())
}

/// The longest entry that covers the project decides, and of equally long ones the first.
///
/// On macOS and Windows Gemini CLI writes an entry in lower case and with `/`. It follows links everywhere.
fn is_trusted_by(entries: &Map<String, Value>, project: &Path) -> bool {
    let project = portable::comparable(&project.to_string_lossy());
    let mut longest = 0;
    let mut is_trusted = false;
    for (entry, level) in entries {
        let mut folder = Path::new(entry);
        if level == "TRUST_PARENT" {
            folder = folder.parent().unwrap_or(folder);
        }
        let folder = portable::comparable(&Tree::real_folder(folder).to_string_lossy());
        if entry.len() > longest && Path::new(&project).starts_with(folder) {
            longest = entry.len();
            is_trusted = level != "DO_NOT_TRUST";
        }
    }
    is_trusted
}

fn untrusted_project(setup: &Setup<'_>) -> HostFinding {
    let message = "Gemini CLI does not trust this project, so it loads none of its roles or settings, \
                   whatever the scratch copy shows";
    HostFinding::error(Code::NotLoaded, message, "start `gemini` here and trust the folder")
        .about(setup.all_agents())
        .labelled("untrusted project")
}

fn unaccepted_roles(setup: &Setup<'_>) -> Option<HostFinding> {
    let accepted = setup::read_keys(&setup.host_home().join(ACCEPTED_FILE));
    let project = setup.subject.tree.dir().to_str()?;
    let mut unaccepted = Vec::new();
    for role in setup.roles() {
        let Some(file) = setup.role_file(role) else { continue };
        if document::get(&accepted, &[project, &role.name]) != Some(&hash_of(&file.path)) {
            unaccepted.push(&role.id);
        }
    }
    if unaccepted.is_empty() {
        return None;
    }
    let names = text::names(&unaccepted);
    let message = format!("Gemini CLI skips {names} in silence until you accept each file as it is now");
    let fix = "start `gemini` here and accept the new agents; any change to a role asks again";
    Some(HostFinding::error(Code::NotLoaded, message, fix).about(unaccepted).labelled("not accepted"))
}

/// A file's hash, as the record of accepted roles has it.
fn hash_of(file: &Path) -> Value {
    let bytes = fs::read(file).unwrap_or_default();
    text::sha256(bytes).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trust_is_read_as_the_host_writes_and_reads_it() {
        let scratch = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(scratch.path()).unwrap();
        let project = root.join("Work").join("App");
        fs::create_dir_all(&project).unwrap();
        let entry = |below: &str| portable::comparable(&root.join(below).to_string_lossy());
        let mut cases = vec![
            (json!({ entry("Work/App"): "TRUST_FOLDER" }), true),
            (json!({ entry("Work/Ap"): "TRUST_FOLDER" }), false),
            (json!({ entry("Work"): "TRUST_FOLDER", entry("Work/App"): "DO_NOT_TRUST" }), false),
            (json!({ entry("Work/App"): "DO_NOT_TRUST", entry("Work/Other"): "TRUST_PARENT" }), true),
            (json!({ entry("Work/App"): "DO_NOT_TRUST", entry("Work/B"): "TRUST_PARENT" }), false),
        ];
        cases.push((json!({ entry("Work/App").to_lowercase(): "TRUST_FOLDER" }), portable::IGNORES_CASE));
        #[cfg(unix)]
        {
            std::os::unix::fs::symlink(&project, root.join("link")).unwrap();
            cases.push((json!({ entry("link"): "TRUST_FOLDER" }), true));
        }
        for (entries, expected) in cases {
            assert_eq!(is_trusted_by(entries.as_object().unwrap(), &project), expected, "{entries}");
        }
    }
}
