//! What Codex's probe cannot say as data.

mod config;
mod hooks;
mod loading;
mod models;
mod shape;

use std::path::PathBuf;

use serde_json::{Map, Value, json};

use super::approval;
use crate::base::diagnostic::Result;
use crate::host::probe::ProbeDriver;
use crate::host::probe::catalogue::Catalogue;
use crate::host::probe::finding::HostFinding;
use crate::host::probe::scratch::Scratch;
use crate::host::probe::setup::{self, FileKind, HostFile, Setup, USER_LAYER};
use crate::system::process::ProcessOutput;

pub struct Codex;

/// The settings file in Codex's home, which also records trust and approvals.
const USER_CONFIG: &str = "config.toml";

/// The key for how many children may run at once. It exists under `agents` and under
/// `features.multi_agent_v2`.
const CONCURRENCY_KEY: &str = "max_concurrent_threads_per_session";

impl ProbeDriver for Codex {
    fn preflight(&self, setup: &mut Setup<'_>, scratch: &Scratch<'_>) -> Result<Vec<HostFinding>> {
        let mut findings = loading::findings(setup);
        findings.extend(config::findings(setup));
        if let Some(finding) = shape::fatal_config_key(setup, scratch)? {
            findings.push(finding);
        }
        if let Some(finding) = hooks::idle_guard(setup, scratch)? {
            findings.push(finding);
        }
        Ok(findings)
    }

    /// The limits on children are taken out, since a run sets its own.
    fn adjust_settings(&self, setup: &Setup<'_>, file: &HostFile, keys: &mut Map<String, Value>) {
        if let Some(path) = keys.get_mut("model_catalog_json") {
            keep_path_working(setup, file, path);
        }
        if let Some(Value::Object(agents)) = keys.get_mut("agents") {
            for agent in agents.values_mut() {
                if let Some(path) = agent.get_mut("config_file") {
                    keep_path_working(setup, file, path);
                }
            }
            agents.remove("max_threads");
        }
        if let Some(features) = keys.get_mut("features")
            && let Some(Value::Object(multi_agent)) = features.get_mut("multi_agent_v2")
        {
            multi_agent.remove(CONCURRENCY_KEY);
        }
    }

    fn give_consent(&self, setup: &Setup<'_>, scratch: &Scratch<'_>) -> Result<()> {
        trust_copy(setup, scratch)?;
        approve_copied_hooks(setup, scratch)
    }

    fn names_successors(&self) -> bool {
        true
    }

    fn catalogue(
        &self,
        setup: &Setup<'_>,
        scratch: &Scratch<'_>,
        _session: &ProcessOutput,
    ) -> Result<Option<Catalogue>> {
        models::catalogue(setup, scratch)
    }
}

/// Has Codex trust every folder of the project's copy.
fn trust_copy(setup: &Setup<'_>, scratch: &Scratch<'_>) -> Result<()> {
    let mut folders = vec![scratch.cwd.as_path()];
    for layer in USER_LAYER + 1..setup.layers.len() {
        folders.push(scratch.layer(layer));
    }
    let mut projects = Map::new();
    for folder in folders {
        projects.insert(folder.to_string_lossy().into_owned(), json!({ "trust_level": "trusted" }));
    }
    scratch.set_in_home(USER_CONFIG, json!({ "projects": projects }))
}

fn approve_copied_hooks(setup: &Setup<'_>, scratch: &Scratch<'_>) -> Result<()> {
    let mut state = Map::new();
    for file in [setup.files_of(FileKind::Hooks), setup.files_of(FileKind::Settings)].concat() {
        let copy = scratch.path_of(file);
        for hook in approval::hooks(&copy, &setup::read_keys(&copy)) {
            state.insert(hook.key, json!({ "trusted_hash": hook.hash }));
        }
    }
    scratch.set_in_home(USER_CONFIG, json!({ "hooks": { "state": state } }))
}

/// The real file that a path in a config file leads to.
fn resolve_path(config: &HostFile, path: &str) -> Option<PathBuf> {
    let folder = config.path.parent()?;
    dunce::canonicalize(folder.join(path)).ok()
}

/// Makes a path in a config file absolute if its file is not copied, so that it still leads there
/// from the config's copy.
fn keep_path_working(setup: &Setup<'_>, config: &HostFile, path: &mut Value) {
    let Some(written) = path.as_str() else { return };
    let Some(target) = resolve_path(config, written) else { return };
    let is_copied = setup.files.iter().any(|file| file.is_at(&target));
    // A project's probe is shown no way to a file outside the copy.
    if !is_copied && setup.probe.is_builtin() {
        *path = json!(target.to_string_lossy());
    }
}
