//! How OpenCode is run offline.

use std::path::Path;
use std::process::Command;

use serde_json::{Map, Value, json};

use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::text;
use crate::host::probe::play::main_cue;
use crate::host::probe::scratch::Scratch;
use crate::host::probe::script::{ToolSyntax, patch_adding};
use crate::host::probe::setup::{HostFile, Setup};
use crate::host::probe::{Probe, SafetyLists};
use crate::pack::HostSpec;
use crate::system::process::ProcessOutput;
use crate::system::standin::{Call, ModelRequest};

pub struct OpenCode;

const SAFETY: SafetyLists = SafetyLists {
    settings_keys: &[
        "model",
        "default_agent",
        "instructions",
        "subagent_depth",
        "permission",
        "tools",
        "agent.*.model",
        "agent.*.variant",
        "agent.*.mode",
        "agent.*.disable",
        "agent.*.permission",
        "agent.*.tools",
    ],
    unsafe_role_keys: &[],
    system_files: &[
        "/etc/opencode/*.json*",
        "/Library/Application Support/opencode/*.json*",
        "/Library/Managed Preferences/**/ai.opencode.managed.plist",
        "C:/ProgramData/opencode/*.json*",
    ],
};

/// The providers whose protocols the stand-in speaks. No other is enabled in a run.
const SERVED_PROVIDERS: [&str; 3] = ["openai", "anthropic", "google"];

impl Probe for OpenCode {
    fn safety(&self) -> &'static SafetyLists {
        &SAFETY
    }

    fn refusal(&self, setup: &Setup<'_>) -> Option<Diagnostic> {
        let host = setup.subject.host;
        let mut choices: Vec<_> = setup.roles().map(|role| &role.choice).collect();
        if setup.subject.pins_main {
            choices.push(&host.team.main.choice);
        }
        for choice in choices {
            let (Some(tier), Some(model)) = (&choice.tier, &choice.model) else { continue };
            if is_served(model) {
                continue;
            }
            let message = format!("OpenCode would send requests for `{model}` past the stand-in");
            let providers = text::names(&SERVED_PROVIDERS);
            let help = format!("the stand-in plays only {providers}; `--no-run` makes the other checks");
            let place = setup.subject.policy.model_origin(host, tier);
            return Some(Diagnostic::error(Code::UnsafeProbe, message).at(place).help(help));
        }
        None
    }

    /// The user's own main model may be one that the stand-in cannot play. Two keys can set it.
    fn adjust_settings(&self, _setup: &Setup<'_>, _file: &HostFile, keys: &mut Map<String, Value>) {
        // The host would fetch an address, and read a file outside the scratch folder.
        if let Some(Value::Array(names)) = keys.get_mut("instructions") {
            names.retain(|name| {
                name.as_str().is_some_and(|name| !name.contains("://") && !Path::new(name).is_absolute())
            });
        }
        remove_unserved_model(keys);
        if let Some(agents) = keys.get_mut("agent")
            && let Some(Value::Object(main_agent)) = agents.get_mut("build")
        {
            remove_unserved_model(main_agent);
        }
    }

    fn launch(&self, _setup: &Setup<'_>, scratch: &Scratch<'_>) -> Result<Command> {
        let options = json!({ "baseURL": format!("{}/v1", scratch.url), "apiKey": "stand-in" });
        let mut providers = Map::new();
        for name in SERVED_PROVIDERS {
            providers.insert(name.to_owned(), json!({ "options": options }));
        }
        let config = json!({
            "provider": providers,
            "enabled_providers": SERVED_PROVIDERS,
            "snapshot": false,
            "lsp": false,
            "formatter": false,
        });

        let mut command = scratch.command(&["run", "--title", "verify", "--format", "json", &main_cue()]);
        command.env("OPENCODE_CONFIG_CONTENT", config.to_string());
        command.env("OPENCODE_DISABLE_MODELS_FETCH", "1");
        command.env("OPENCODE_DISABLE_AUTOUPDATE", "1");
        command.env("OPENCODE_PURE", "1");
        Ok(command)
    }

    fn complaints(&self, session: &ProcessOutput) -> Vec<String> {
        let mut complaints = session.error_lines();
        for event in session.json_lines() {
            if let Some(message) = event["error"]["data"]["message"].as_str() {
                complaints.push(message.to_owned());
            }
        }
        complaints
    }

    /// A model is declared as `PROVIDER/ID`, and only the id is sent.
    fn is_same_model(&self, _spec: &HostSpec, declared: &str, sent: &str) -> bool {
        declared.split_once('/').is_some_and(|(_, id)| id == sent)
    }

    /// Older Claude and Gemini models get a budget of tokens in place of an effort.
    fn hides_effort(&self, _effort: &str, request: &ModelRequest) -> bool {
        let budgets = ["/thinking/budget_tokens", "/generationConfig/thinkingConfig/thinkingBudget"];
        request.effort.is_none() && budgets.iter().any(|budget| request.body.pointer(budget).is_some())
    }
}

impl ToolSyntax for OpenCode {
    fn spawn(&self, _request: &ModelRequest, role: &str, cue: &str) -> Call {
        Call::new("task", json!({ "subagent_type": role, "description": "probe", "prompt": cue }))
    }

    fn shell(&self, _request: &ModelRequest, command: &str) -> Call {
        Call::new("bash", json!({ "command": command, "description": "probe" }))
    }

    fn write(&self, request: &ModelRequest, path: &str, text: &str) -> Call {
        if request.offers("apply_patch") {
            Call::new("apply_patch", json!({ "patchText": patch_adding(path, text) }))
        } else {
            Call::new("write", json!({ "filePath": path, "content": text }))
        }
    }
}

fn is_served(model: &str) -> bool {
    model.split_once('/').is_some_and(|(provider, _)| SERVED_PROVIDERS.contains(&provider))
}

fn remove_unserved_model(keys: &mut Map<String, Value>) {
    if let Some(model) = keys.get("model")
        && !model.as_str().is_some_and(is_served)
    {
        // The order of the other keys stays, since the last matching permission wins.
        keys.shift_remove("model");
    }
}
