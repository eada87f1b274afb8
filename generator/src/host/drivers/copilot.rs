//! How GitHub Copilot CLI is run offline.

use std::process::Command;

use serde_json::{Map, Value, json};

use crate::base::code::Code;
use crate::base::diagnostic::Result;
use crate::base::path::RelPath;
use crate::host::probe::catalogue::{Catalogue, Coverage};
use crate::host::probe::finding::{Aspect, HostFinding};
use crate::host::probe::play::{main_cue, task_name};
use crate::host::probe::scratch::Scratch;
use crate::host::probe::script::{ToolSyntax, patch_adding};
use crate::host::probe::setup::{FileKind, HostFile, Setup, USER_LAYER};
use crate::host::probe::{Probe, SafetyLists};
use crate::routing::MAIN;
use crate::system::process::ProcessOutput;
use crate::system::standin::{Call, ModelRequest};

pub struct Copilot;

const SAFETY: SafetyLists = SafetyLists {
    settings_keys: &["model", "effortLevel", "subagents.agents", "agentDirectories"],
    unsafe_role_keys: &["hooks", "mcp-servers", "mcpServers"],
    system_files: &[
        "/etc/github-copilot/**/*.json",
        "/Library/Application Support/GitHubCopilot/**/*.json",
        "C:/ProgramData/GitHub/Copilot/**/*.json",
    ],
};

impl Probe for Copilot {
    fn safety(&self) -> &'static SafetyLists {
        &SAFETY
    }

    fn preflight(&self, setup: &mut Setup<'_>, _scratch: &Scratch<'_>) -> Result<Vec<HostFinding>> {
        let mut findings = dropped_settings(setup);
        findings.extend(overridden_roles(setup));
        Ok(findings)
    }

    /// A folder of agents outside the copy would not have had its unsafe keys taken out.
    fn adjust_settings(&self, _setup: &Setup<'_>, _file: &HostFile, keys: &mut Map<String, Value>) {
        if let Some(Value::Array(folders)) = keys.get_mut("agentDirectories") {
            folders.retain(|folder| {
                folder.as_str().is_some_and(|folder| !folder.starts_with('~') && RelPath::new(folder).is_ok())
            });
        }
    }

    fn launch(&self, _setup: &Setup<'_>, scratch: &Scratch<'_>) -> Result<Command> {
        let mut command = offline_command(scratch, &["-p", &main_cue()]);
        command.args(["--allow-all-tools", "--trust-folder", "--output-format", "json"]);
        Ok(command)
    }

    /// What it has to say about the roles is in its events, and not on standard error.
    fn complaints(&self, session: &ProcessOutput) -> Vec<String> {
        let mut complaints = Vec::new();
        for event in session.json_lines() {
            complaints.extend(list_of_texts(&event["data"]["errors"]));
            complaints.extend(list_of_texts(&event["data"]["warnings"]));
        }
        complaints.extend(session.error_lines());
        complaints
    }

    /// The help for its settings lists the models below the key `model`.
    fn catalogue(
        &self,
        _setup: &Setup<'_>,
        scratch: &Scratch<'_>,
        _session: &ProcessOutput,
    ) -> Result<Option<Catalogue>> {
        let help = scratch.run(offline_command(scratch, &["help", "config"]))?.stdout;
        let lines: Vec<_> = help.lines().map(str::trim).collect();
        let Some(heading) = lines.iter().position(|line| line.starts_with("`model`")) else {
            return Ok(None);
        };
        let mut ids = Vec::new();
        for line in &lines[heading + 1..] {
            let Some(id) = line.strip_prefix("- ") else { break };
            ids.push(id.trim_matches('"'));
        }
        if ids.is_empty() {
            return Ok(None);
        }
        // An account that is signed in may have more.
        Ok(Some(Catalogue::of_ids(&ids, Coverage::Partial)))
    }

    /// With a provider of one's own, only the environment can choose the main model.
    fn shows_main_choice(&self) -> bool {
        false
    }

    fn offered_roles(&self, parent: &ModelRequest) -> Vec<String> {
        let Value::Array(tools) = &parent.body["tools"] else { return Vec::new() };
        let Some(task) = tools.iter().find(|tool| tool["name"] == "task") else { return Vec::new() };
        list_of_texts(&task["parameters"]["properties"]["agent_type"]["enum"])
    }
}

impl ToolSyntax for Copilot {
    fn spawn(&self, _request: &ModelRequest, role: &str, cue: &str) -> Call {
        let input = json!({
            "agent_type": role,
            "name": task_name(cue),
            "description": "probe",
            "prompt": cue,
            "mode": "sync",
        });
        Call::new("task", input)
    }

    fn shell(&self, _request: &ModelRequest, command: &str) -> Call {
        Call::new("bash", json!({ "command": command, "description": "probe" }))
    }

    fn write(&self, request: &ModelRequest, path: &str, text: &str) -> Call {
        if request.offers("apply_patch") {
            Call::new("apply_patch", patch_adding(path, text))
        } else {
            Call::new("create", json!({ "path": path, "file_text": text }))
        }
    }
}

fn offline_command(scratch: &Scratch<'_>, arguments: &[&str]) -> Command {
    let mut command = scratch.command(arguments);
    command.env("COPILOT_HOME", scratch.host_home());
    command.envs([
        ("COPILOT_OFFLINE", "true"),
        ("COPILOT_AUTO_UPDATE", "false"),
        ("COPILOT_PROVIDER_BASE_URL", &format!("{}/v1", scratch.url)),
        ("COPILOT_PROVIDER_API_KEY", "stand-in"),
        ("COPILOT_PROVIDER_WIRE_API", "responses"),
        ("COPILOT_MODEL", "gpt-5.5"),
    ]);
    command
}

/// A project's settings must be plain JSON.
fn dropped_settings(setup: &Setup<'_>) -> Vec<HostFinding> {
    let mut findings = Vec::new();
    for file in setup.files_of(FileKind::Settings) {
        if file.layer != USER_LAYER && file.is_loose_json() {
            let message =
                format!("Copilot CLI drops all of {}: it has comments or trailing commas", file.shown);
            findings.push(HostFinding::error(Code::NotLoaded, message, "make it plain JSON").about([MAIN]));
        }
    }
    findings
}

/// The settings can give a role another model and effort than its file does.
fn overridden_roles(setup: &Setup<'_>) -> Vec<HostFinding> {
    let mut findings = Vec::new();
    for role in setup.roles() {
        let Some(setting) = setup.setting(&["subagents", "agents", &role.name]) else { continue };
        let message =
            format!("`subagents.agents.{}` in {} beats the role's file", role.name, setting.file.shown);
        let finding = HostFinding::suspect(Code::Overridden, message, "remove it");
        findings.push(finding.about([&role.id]).causing(Aspect::MODEL_AND_EFFORT));
    }
    findings
}

/// Empty for a value that is not such a list.
fn list_of_texts(value: &Value) -> Vec<String> {
    serde_json::from_value(value.clone()).unwrap_or_default()
}
