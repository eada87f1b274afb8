//! How Gemini CLI is run offline.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use serde_json::{Map, Value, json};

use crate::base::code::Code;
use crate::base::diagnostic::Result;
use crate::base::text;
use crate::format::document;
use crate::host::probe::catalogue::{Catalogue, Coverage};
use crate::host::probe::finding::{Aspect, HostFinding};
use crate::host::probe::play::main_cue;
use crate::host::probe::scratch::{Scratch, inherit_variable};
use crate::host::probe::script::ToolSyntax;
use crate::host::probe::setup::{self, HostFile, Setup, USER_LAYER};
use crate::host::probe::{Probe, SafetyLists, redact};
use crate::pack::HostSpec;
use crate::routing::MAIN;
use crate::system::process::ProcessOutput;
use crate::system::standin::{Call, ModelRequest};

pub struct Gemini;

const SAFETY: SafetyLists = SafetyLists {
    settings_keys: &[
        "model.name",
        "context.fileName",
        "agents.overrides.*.enabled",
        "agents.overrides.*.modelConfig.model",
        "modelConfigs.customOverrides",
        "experimental.enableAgents",
        "tools.core",
        "tools.exclude",
    ],
    // The last three make the role an agent on another machine.
    unsafe_role_keys: &["mcp_servers", "agent_card_url", "agent_card_json", "auth"],
    system_files: &[
        "/etc/gemini-cli/*.json",
        "/Library/Application Support/GeminiCli/*.json",
        "C:/ProgramData/gemini-cli/*.json",
    ],
};

/// The keys that are copied of each entry of `modelConfigs.customOverrides`. An entry can also carry
/// headers and an address of its own.
const OVERRIDE_KEYS: &[&str] =
    &["match", "modelConfig.model", "modelConfig.generateContentConfig.thinkingConfig"];

/// The file in the host's home that maps a project's folder, then a role, to the hash of the role's
/// file that the user accepted.
const ACCEPTED_FILE: &str = "acknowledgments/agents.json";
const SETTINGS_FILE: &str = "settings.json";

const MODEL_VARIABLE: &str = "GEMINI_MODEL";
const TRUST_VARIABLE: &str = "GEMINI_CLI_TRUST_WORKSPACE";

impl Probe for Gemini {
    fn safety(&self) -> &'static SafetyLists {
        &SAFETY
    }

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
        if let Some(finding) = overridden_main_model(setup) {
            findings.push(finding);
        }
        Ok(findings)
    }

    fn adjust_settings(&self, _setup: &Setup<'_>, _file: &HostFile, keys: &mut Map<String, Value>) {
        let Some(configs) = keys.get_mut("modelConfigs") else { return };
        let Some(Value::Array(overrides)) = configs.get_mut("customOverrides") else { return };
        for entry in overrides {
            if let Value::Object(entry) = entry {
                *entry = redact::allowed_keys(entry, OVERRIDE_KEYS);
            }
        }
    }

    fn launch(&self, setup: &Setup<'_>, scratch: &Scratch<'_>) -> Result<Command> {
        // Every copy is accepted. The preflight has judged the user's own acceptance, and this way one
        // run shows all the rest.
        let mut accepted = Map::new();
        for role in setup.roles() {
            if let Some(file) = setup.role_file(role) {
                accepted.insert(role.name.clone(), hash_of(&scratch.path_of(file)));
            }
        }
        scratch.set_in_home(ACCEPTED_FILE, json!({ scratch.cwd.to_string_lossy(): accepted }))?;

        let offline = json!({
            "security": { "auth": { "selectedType": "gemini-api-key" } },
            "privacy": { "usageStatisticsEnabled": false },
            "general": { "enableAutoUpdate": false },
        });
        scratch.set_in_home(SETTINGS_FILE, offline)?;

        // Without `--yolo` no role is offered a tool that writes, and each would look read-only.
        let mut command = offline_command(scratch, &["-p", &main_cue(), "--yolo"]);
        inherit_variable(&mut command, MODEL_VARIABLE);
        Ok(command)
    }

    fn catalogue(
        &self,
        _setup: &Setup<'_>,
        scratch: &Scratch<'_>,
        _session: &ProcessOutput,
    ) -> Result<Option<Catalogue>> {
        let output = scratch.run(offline_command(scratch, &["models", "list", "-o", "json"]))?;
        let Ok(models) = serde_json::from_str::<Vec<Value>>(&output.stdout) else { return Ok(None) };
        let mut ids = Vec::new();
        for model in &models {
            for key in ["id", "name"] {
                if let Some(id) = model[key].as_str() {
                    ids.push(id);
                }
            }
        }
        // It lists only its current models, and takes older ones too.
        Ok(Some(Catalogue::of_ids(&ids, Coverage::Partial)))
    }

    fn is_same_model(&self, spec: &HostSpec, declared: &str, sent: &str) -> bool {
        // An id with this ending is the same model, tuned for the host's tools.
        const TUNED: &str = "-customtools";
        declared == "auto"
            || sent.trim_end_matches(TUNED) == spec.sent_model(declared).trim_end_matches(TUNED)
    }
}

impl ToolSyntax for Gemini {
    fn spawn(&self, _request: &ModelRequest, role: &str, cue: &str) -> Call {
        Call::new("invoke_agent", json!({ "agent_name": role, "prompt": cue }))
    }

    fn shell(&self, _request: &ModelRequest, command: &str) -> Call {
        Call::new("run_shell_command", json!({ "command": command }))
    }

    fn write(&self, _request: &ModelRequest, path: &str, text: &str) -> Call {
        Call::new("write_file", json!({ "file_path": path, "content": text }))
    }

    /// With the model `auto`, the host first asks how hard the task is.
    fn answer_to_host(&self, request: &ModelRequest) -> Option<&'static str> {
        if request.body["generationConfig"]["responseMimeType"] == "application/json" {
            return Some(r#"{"complexity_reasoning": "", "complexity_score": 99}"#);
        }
        None
    }

    fn finish(&self, request: &ModelRequest, text: &str) -> Option<Call> {
        if request.offers("complete_task") {
            return Some(Call::new("complete_task", json!({ "result": text })));
        }
        None
    }
}

fn offline_command(scratch: &Scratch<'_>, arguments: &[&str]) -> Command {
    let mut command = scratch.command(arguments);
    command.envs([
        ("GEMINI_API_KEY", "stand-in"),
        ("GOOGLE_GEMINI_BASE_URL", &scratch.url),
        (TRUST_VARIABLE, "true"),
        ("GEMINI_CLI_NO_RELAUNCH", "true"),
    ]);
    command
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

fn overridden_main_model(setup: &Setup<'_>) -> Option<HostFinding> {
    let declared = setup.subject.host.team.main.choice.model.as_ref()?;
    let value = env::var(MODEL_VARIABLE).ok()?;
    if !setup.subject.pins_main || value.is_empty() || value == *declared {
        return None;
    }
    let message = format!("`{MODEL_VARIABLE}={value}` in your environment overrides the model of `main`");
    let finding = HostFinding::error(Code::Overridden, message, "unset it");
    Some(finding.about([MAIN]).causing(Aspect::MODEL_AND_EFFORT))
}

/// A file's hash, as the record of accepted roles has it.
fn hash_of(file: &Path) -> Value {
    let bytes = fs::read(file).unwrap_or_default();
    text::sha256(bytes).into()
}
