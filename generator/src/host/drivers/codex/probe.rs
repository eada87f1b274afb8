//! How Codex is run offline.

mod config;
mod hooks;
mod loading;
mod models;
mod shape;
mod tools;

use std::path::PathBuf;
use std::process::Command;

use indexmap::IndexSet;
use serde_json::{Map, Value, json};

use super::approval;
use crate::base::diagnostic::Result;
use crate::host::probe::catalogue::Catalogue;
use crate::host::probe::finding::HostFinding;
use crate::host::probe::play::main_cue;
use crate::host::probe::scratch::Scratch;
use crate::host::probe::setup::{self, FileKind, HostFile, Setup, USER_LAYER};
use crate::host::probe::{OldestVersion, Probe, SafetyLists};
use crate::system::process::ProcessOutput;
use crate::system::standin::ModelRequest;

pub struct Codex;

const SAFETY: SafetyLists = SafetyLists {
    settings_keys: &[
        "model",
        "model_reasoning_effort",
        "model_catalog_json",
        "developer_instructions",
        "agents",
        "hooks",
        "features.multi_agent",
        "features.multi_agent_v2",
        "features.shell_tool",
        "project_doc_max_bytes",
        "project_doc_fallback_filenames",
    ],
    unsafe_role_keys: &[
        "mcp_servers",
        "model_provider",
        "model_providers",
        "hooks",
        "notify",
        "shell_environment_policy",
    ],
    system_files: &[
        "/etc/codex/*.toml",
        "/etc/codex/hooks.json",
        "/Library/Managed Preferences/**/com.openai.codex.plist",
        "C:/ProgramData/OpenAI/Codex/*.toml",
    ],
};

/// The settings file in Codex's home, which also records trust and approvals.
const USER_CONFIG: &str = "config.toml";

/// The key for how many children may run at once. It exists under `agents` and under
/// `features.multi_agent_v2`.
const CONCURRENCY_KEY: &str = "max_concurrent_threads_per_session";

impl Codex {
    /// Arguments that send every request to the stand-in, and nothing anywhere else.
    pub fn offline(url: &str) -> Vec<String> {
        let provider = format!(
            "model_providers.rolecast={{name=\"rolecast\",base_url=\"{url}/v1\",wire_api=\"responses\",\
             request_max_retries=0,stream_max_retries=0}}"
        );
        let settings = [
            "model_provider=\"rolecast\"",
            &provider,
            "analytics.enabled=false",
            "features.plugins=false",
            "features.apps=false",
            "features.shell_snapshot=false",
            "features.memories=false",
        ];
        let mut arguments = Vec::new();
        for setting in settings {
            arguments.push("-c".to_owned());
            arguments.push(setting.to_owned());
        }
        arguments
    }
}

impl Probe for Codex {
    fn safety(&self) -> &'static SafetyLists {
        &SAFETY
    }

    fn oldest_version(&self) -> Option<OldestVersion> {
        let reason = "older ones refuse a role to a child that has its parent's history";
        Some(OldestVersion { version: "0.153.4", reason })
    }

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

    fn launch(&self, setup: &Setup<'_>, scratch: &Scratch<'_>) -> Result<Command> {
        // The preflight has judged the user's own trust and approval. Both are given in the copy, so
        // that one run shows all the rest.
        trust_copy(setup, scratch)?;
        approve_copied_hooks(setup, scratch)?;

        let mut command = codex_command(scratch, &["exec", &main_cue()]);
        command.args(["--json", "--skip-git-repo-check", "--ephemeral"]);
        // Under a full-access parent only a role's own limits can stop a write. The commands are
        // the stand-in's, and each writes one file in the scratch folder.
        command.args(["-s", "danger-full-access"]);
        command.args(["-c", &format!("agents.{CONCURRENCY_KEY}=64")]);
        command.args(Codex::offline(&scratch.url));
        Ok(command)
    }

    fn complaints(&self, session: &ProcessOutput) -> Vec<String> {
        // It is a set because Codex sends each warning twice.
        let mut complaints = IndexSet::new();
        for event in session.json_lines() {
            if let Some(message) = event["item"]["message"].as_str() {
                complaints.insert(message.trim().to_owned());
            }
        }
        complaints.extend(session.error_lines());
        // These two come of how a run starts Codex, and not of the user's files.
        complaints.retain(|line| !line.contains("PATH aliases") && !line.contains("from stdin"));
        complaints.into_iter().collect()
    }

    fn catalogue(
        &self,
        setup: &Setup<'_>,
        scratch: &Scratch<'_>,
        _session: &ProcessOutput,
    ) -> Result<Option<Catalogue>> {
        models::catalogue(setup, scratch)
    }

    fn effort(&self, request: &ModelRequest) -> Option<String> {
        configured_effort(request).or(request.effort.clone())
    }

    /// These two efforts are sent under other names, so only the header can show them.
    fn hides_effort(&self, effort: &str, request: &ModelRequest) -> bool {
        ["ultra", "persistent"].contains(&effort) && configured_effort(request).is_none()
    }

    fn spawn_condition(&self) -> &'static str {
        "by default a child can spawn only if its model and its parent's are `v2` under \
         `multi_agent_version` in `codex debug models`"
    }
}

fn codex_command(scratch: &Scratch<'_>, arguments: &[&str]) -> Command {
    let mut command = scratch.command(arguments);
    command.env("CODEX_HOME", scratch.host_home());
    command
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
    // The home's own settings may hold the guard.
    let mut hooks =
        setup::read_keys(&scratch.host_home().join(USER_CONFIG)).remove("hooks").unwrap_or_default();
    hooks["state"] = state.into();
    scratch.set_in_home(USER_CONFIG, json!({ "hooks": hooks }))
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
    if !is_copied {
        *path = json!(target.to_string_lossy());
    }
}

/// The effort as the settings give it, which newer versions name in a header.
fn configured_effort(request: &ModelRequest) -> Option<String> {
    let header = request.headers.get("x-codex-turn-metadata")?;
    let metadata: Value = serde_json::from_str(header).ok()?;
    metadata["reasoning_effort"].as_str().map(str::to_owned)
}
