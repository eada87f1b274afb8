//! OpenCode.

use std::process::Command;

use serde_json::{Map, Value, json};

use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::text;
use crate::host::probe::scratch::Scratch;
use crate::host::probe::script::{Dialect, cue};
use crate::host::probe::setup::{HostFile, Setup};
use crate::host::probe::{Above, Kind, Probe, Profile, Tools};
use crate::pack::HostSpec;
use crate::policy::Role;
use crate::system::standin::{Call, Request};

pub struct OpenCode;

/// The providers whose protocols the stand-in speaks. No other is enabled in a run.
const PROVIDERS: [&str; 3] = ["openai", "anthropic", "google"];

const CONFIG: Kind = Kind::Settings(&[
    "model",
    "default_agent",
    "subagent_depth",
    "permission",
    "tools",
    "agent.*.model",
    "agent.*.variant",
    "agent.*.mode",
    "agent.*.disable",
    "agent.*.permission",
    "agent.*.tools",
]);

const PROFILE: Profile = Profile {
    project: &[
        (".opencode/agents", Kind::Roles),
        (".opencode/agent", Kind::Roles),
        ("opencode.json", CONFIG),
        ("opencode.jsonc", CONFIG),
        (".opencode/opencode.json", CONFIG),
        (".opencode/opencode.jsonc", CONFIG),
        ("AGENTS.md", Kind::Text),
    ],
    user: &[
        ("agents", Kind::Roles),
        ("agent", Kind::Roles),
        ("config.json", CONFIG),
        ("opencode.json", CONFIG),
        ("opencode.jsonc", CONFIG),
        ("AGENTS.md", Kind::Text),
    ],
    system: &[
        "/etc/opencode/*.json*",
        "/Library/Application Support/opencode/*.json*",
        "/Library/Managed Preferences/**/ai.opencode.managed.plist",
        "C:/ProgramData/opencode/*.json*",
    ],
    routing: &["AGENTS.md"],
    unsafe_role_keys: &[],
    tools: Some(Tools {
        edit: &["apply_patch", "edit", "write"],
        narrow: &[],
        shell: &["bash"],
        spawn: &["task"],
    }),
    spawn_arguments: None,
    oldest: None,
    above: Above::Everything,
    follows_links: true,
    user_role_wins: false,
    shows_main: true,
};

fn is_served(model: &str) -> bool {
    model.split_once('/').is_some_and(|(provider, _)| PROVIDERS.contains(&provider))
}

impl Probe for OpenCode {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn refusal(&self, setup: &Setup<'_>) -> Option<Diagnostic> {
        let (policy, host) = (setup.subject.policy, setup.subject.host);
        let main = setup.subject.pins_main.then_some(&host.team.main.choice);
        let mut models = setup
            .roles()
            .map(|role| &role.choice)
            .chain(main)
            .filter_map(|it| it.tier.as_ref().zip(it.model.as_ref()));
        let (tier, model) = models.find(|(_, model)| !is_served(model))?;
        let help =
            format!("the stand-in plays only {}; `--no-run` makes the other checks", text::names(&PROVIDERS));
        let message = format!("OpenCode would send requests for `{model}` past the stand-in");
        Some(Diagnostic::error(Code::UnsafeProbe, message).at(policy.model_origin(host, tier)).help(help))
    }

    /// The user's own main model may be one that the stand-in cannot play.
    fn adjust(&self, _: &Setup<'_>, _: &HostFile, keys: &mut Map<String, Value>) {
        let served = |keys: &mut Map<String, Value>| {
            keys.retain(|key, value| key != "model" || value.as_str().is_some_and(is_served))
        };
        served(keys);
        keys.get_mut("agent")
            .and_then(|agents| agents.get_mut("build")?.as_object_mut())
            .into_iter()
            .for_each(served);
    }

    fn launch(&self, _: &Setup<'_>, scratch: &Scratch<'_>) -> Result<Command> {
        let options =
            json!({ "options": { "baseURL": format!("{}/v1", scratch.url), "apiKey": "stand-in" } });
        let providers: Map<_, _> = PROVIDERS.iter().map(|&name| (name.to_owned(), options.clone())).collect();
        let config = json!({ "provider": providers, "enabled_providers": PROVIDERS, "snapshot": false, "lsp": false, "formatter": false });
        let mut command = scratch.command(&["run", "--title", "verify", "--format", "json", &cue(0)]);
        command.env("OPENCODE_CONFIG_CONTENT", config.to_string());
        command.envs(
            ["DISABLE_MODELS_FETCH", "DISABLE_AUTOUPDATE", "PURE"]
                .map(|name| (format!("OPENCODE_{name}"), "1")),
        );
        Ok(command)
    }

    fn complaints(&self, said: &crate::system::process::ProcessOutput) -> Vec<String> {
        let errors =
            said.events().filter_map(|event| Some(event["error"]["data"]["message"].as_str()?.to_owned()));
        said.errors().into_iter().chain(errors).collect()
    }

    fn excuse(&self, role: &Role) -> Option<&'static str> {
        role.extra.get("disable").is_some_and(|off| off == true).then_some("its `disable` switches it off")
    }

    fn is_model(&self, _: &HostSpec, declared: &str, sent: &str) -> bool {
        declared.split_once('/').is_some_and(|(_, id)| id == sent)
    }

    /// Older Claude and Gemini models get a budget of tokens in place of an effort.
    fn hides(&self, _: &str, request: &Request) -> bool {
        let budgets = ["/thinking/budget_tokens", "/generationConfig/thinkingConfig/thinkingBudget"];
        request.effort.is_none() && budgets.iter().any(|budget| request.body.pointer(budget).is_some())
    }
}

impl Dialect for OpenCode {
    fn spawn(&self, _: &Request, role: &str, cue: &str) -> Call {
        Call::new("task", json!({ "subagent_type": role, "description": "probe", "prompt": cue }))
    }

    fn shell(&self, _: &Request, command: &str) -> Call {
        Call::new("bash", json!({ "command": command, "description": "probe" }))
    }

    fn write(&self, request: &Request, path: &str, text: &str) -> Call {
        match request.offers("apply_patch") {
            true => Call::new("apply_patch", json!({ "patchText": crate::host::probe::patch(path, text) })),
            false => Call::new("write", json!({ "filePath": path, "content": text })),
        }
    }
}
