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

    // The entry for the longest path above the project decides. Where two name the same folder, trust
    // wins.
    let mut longest = 0;
    let mut is_trusted = false;
    for (folder, level) in setup::read_keys(&setup.host_home().join("trustedFolders.json")) {
        let mut folder = Path::new(&folder);
        if level == "TRUST_PARENT" {
            let Some(parent) = folder.parent() else { continue };
            folder = parent;
        }
        if !setup.subject.tree.dir().starts_with(folder) {
            continue;
        }
        let length = folder.as_os_str().len();
        let gives_trust = level != "DO_NOT_TRUST";
        if length > longest || (length == longest && gives_trust) {
            longest = length;
            is_trusted = gives_trust;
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
