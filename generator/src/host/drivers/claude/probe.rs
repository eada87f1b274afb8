//! How Claude Code is run offline.

mod doctor;
mod settings;
mod variables;

use std::process::Command;

use serde_json::{Map, Value, json};

use self::variables::Variable;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::host::probe::catalogue::{Catalogue, Coverage};
use crate::host::probe::finding::HostFinding;
use crate::host::probe::play::main_cue;
use crate::host::probe::scratch::{Scratch, inherit_variable};
use crate::host::probe::script::ToolSyntax;
use crate::host::probe::setup::{FileKind, HostFile, Setup};
use crate::host::probe::{OldestVersion, Probe, SafetyLists};
use crate::host::view;
use crate::pack::HostSpec;
use crate::policy::Role;
use crate::system::process::ProcessOutput;
use crate::system::standin::{Call, ModelRequest};

pub struct Claude;

const SAFETY: SafetyLists = SafetyLists {
    // The variables among these are also taken from the user's own environment.
    settings_keys: &[
        "model",
        "effortLevel",
        "maxEffortLevel",
        "modelSettings",
        "availableModels",
        "agent",
        "permissions",
        "claudeMdExcludes",
        "hooks",
        "disableAllHooks",
        "env.ANTHROPIC_MODEL",
        "env.ANTHROPIC_DEFAULT_HAIKU_MODEL",
        "env.ANTHROPIC_DEFAULT_SONNET_MODEL",
        "env.ANTHROPIC_DEFAULT_OPUS_MODEL",
        "env.ANTHROPIC_DEFAULT_FABLE_MODEL",
        "env.CLAUDE_CODE_EFFORT_LEVEL",
        "env.CLAUDE_CODE_SUBAGENT_MODEL",
        "env.CLAUDE_CODE_SUBAGENT_MODEL_FORCE",
        "env.CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH",
        "env.CLAUDE_CODE_DISABLE_LEGACY_MODEL_REMAP",
        "env.CLAUDE_CODE_DISABLE_CLAUDE_MDS",
        "env.CLAUDE_CODE_SIMPLE",
        "env.CLAUDE_CODE_SAFE_MODE",
    ],
    // The last four would run the child elsewhere, or cut its attempts short.
    unsafe_role_keys: &["hooks", "mcpServers", "isolation", "background", "maxTurns", "observer"],
    system_files: &[
        "/etc/claude-code/**/*.json",
        "/Library/Application Support/ClaudeCode/**/*.json",
        "/Library/Managed Preferences/**/com.anthropic.claudecode.plist",
        "C:/Program Files/ClaudeCode/**/*.json",
    ],
};

/// Each of these sends the requests to a provider that the stand-in cannot replace.
const PROVIDER_SWITCHES: [&str; 4] = [
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_FOUNDRY",
    "CLAUDE_CODE_USE_MANTLE",
];

/// The ending of a model id that asks for a long context. It is not sent.
const LONG_CONTEXT: &str = "[1m]";

impl Claude {
    /// Variables that send every request to the stand-in, and nothing anywhere else.
    pub fn offline(url: &str) -> [(&'static str, &str); 5] {
        [
            ("ANTHROPIC_BASE_URL", url),
            ("ANTHROPIC_API_KEY", "stand-in"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("CLAUDE_CODE_MAX_RETRIES", "0"),
            // Otherwise a request leaves out tools that the agent has.
            ("ENABLE_TOOL_SEARCH", "false"),
        ]
    }
}

impl Probe for Claude {
    fn safety(&self) -> &'static SafetyLists {
        &SAFETY
    }

    fn oldest_version(&self) -> Option<OldestVersion> {
        let reason = "older ones cannot be asked which settings they drop";
        Some(OldestVersion { version: "2.1.220", reason })
    }

    fn preflight(&self, setup: &mut Setup<'_>, scratch: &Scratch<'_>) -> Result<Vec<HostFinding>> {
        // This comes first, so that the other checks see only the files that the host loads.
        let mut findings = doctor::remove_dropped_settings(setup, scratch)?;
        findings.extend(variables::overrides(setup));
        findings.extend(settings::findings(setup));
        Ok(findings)
    }

    fn refusal(&self, setup: &Setup<'_>) -> Option<Diagnostic> {
        let switch = PROVIDER_SWITCHES.iter().find_map(|name| Variable::switched_on(setup, name))?;
        let message =
            format!("{switch} would send Claude Code's requests past the stand-in, to another provider");
        let help =
            "unset it to prove the roles as Anthropic's API gets them; `--no-run` makes the other checks";
        Some(Diagnostic::error(Code::UnsafeProbe, message).help(help))
    }

    /// An exclusion that matches a real file may not match its copy, which has another path. One that
    /// does is added.
    fn adjust_settings(&self, setup: &Setup<'_>, _file: &HostFile, keys: &mut Map<String, Value>) {
        let Some(Value::Array(exclusions)) = keys.get_mut("claudeMdExcludes") else { return };
        let globs = exclusions.clone();
        for file in setup.files_of(FileKind::Instructions) {
            if globs.iter().filter_map(Value::as_str).any(|glob| view::glob_matches(glob, &file.path)) {
                exclusions.push(format!("**/{}", Scratch::path_below_root(setup, file)).into());
            }
        }
    }

    fn launch(&self, _setup: &Setup<'_>, scratch: &Scratch<'_>) -> Result<Command> {
        let mut command = offline_command(scratch, &["-p", &main_cue()]);
        command.args(["--no-session-persistence", "--strict-mcp-config"]);
        // With these allowed, only a role's own limits can stop a write.
        command.args(["--permission-mode", "acceptEdits", "--allowedTools", "Bash"]);
        for key in SAFETY.settings_keys {
            if let Some(name) = key.strip_prefix("env.") {
                inherit_variable(&mut command, name);
            }
        }
        Ok(command)
    }

    /// Claude Code has no list to ask for, but in a session it names each id that it does not know.
    fn catalogue(
        &self,
        setup: &Setup<'_>,
        _scratch: &Scratch<'_>,
        session: &ProcessOutput,
    ) -> Result<Option<Catalogue>> {
        let mut known_ids = Vec::new();
        for ids_by_host in setup.subject.policy.tiers.values() {
            let Some(id) = ids_by_host.get(&setup.subject.host.name) else { continue };
            let complaint = format!("unrecognized_model] {{\"model\":{}", json!(id));
            if !session.stderr.contains(&complaint) {
                known_ids.push(id.as_str());
            }
        }
        // A gateway has ids of its own.
        let coverage = match Variable::find(setup, "ANTHROPIC_BASE_URL") {
            Some(_) => Coverage::Partial,
            None => Coverage::Complete,
        };
        Ok(Some(Catalogue::of_ids(&known_ids, coverage)))
    }

    fn is_same_model(&self, spec: &HostSpec, declared: &str, sent: &str) -> bool {
        let Some(aliased) = spec.aliases.get(declared) else {
            return sent == declared.trim_end_matches(LONG_CONTEXT);
        };
        // An alias moves to a newer model of its family with each release.
        let family = aliased.trim_end_matches(|last: char| last.is_ascii_digit() || last == '-');
        sent.starts_with(family)
    }

    fn reason_not_to_start(&self, role: &Role) -> Option<&'static str> {
        let tools: Vec<&str> = match role.extra.get("tools")? {
            Value::String(list) => list.split([',', ' ']).filter(|tool| !tool.is_empty()).collect(),
            Value::Array(list) => list.iter().filter_map(Value::as_str).collect(),
            _ => return None,
        };
        if !tools.is_empty() && tools.iter().all(|tool| tool.starts_with("mcp__")) {
            return Some("all of its tools come from MCP servers, which a run leaves out");
        }
        None
    }
}

impl ToolSyntax for Claude {
    fn spawn(&self, _request: &ModelRequest, role: &str, cue: &str) -> Call {
        let input = json!({
            "subagent_type": role,
            "description": "probe",
            "prompt": cue,
            "run_in_background": false,
        });
        Call::new("Agent", input)
    }

    fn shell(&self, _request: &ModelRequest, command: &str) -> Call {
        Call::new("Bash", json!({ "command": command }))
    }

    fn write(&self, _request: &ModelRequest, path: &str, text: &str) -> Call {
        Call::new("Write", json!({ "file_path": path, "content": text }))
    }
}

fn offline_command(scratch: &Scratch<'_>, arguments: &[&str]) -> Command {
    let mut command = scratch.command(arguments);
    command.envs(Claude::offline(&scratch.url));
    command.env("CLAUDE_CONFIG_DIR", scratch.host_home());
    command.env("CLAUDE_CODE_TMPDIR", scratch.host_home().join("tmp"));
    command
}
