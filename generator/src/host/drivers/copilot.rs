//! GitHub Copilot CLI.

use std::process::Command;

use serde_json::json;

use crate::base::code::Code;
use crate::base::diagnostic::Result;
use crate::host::probe::catalogue::Catalogue;
use crate::host::probe::finding::{Field, Finding};
use crate::host::probe::scratch::Scratch;
use crate::host::probe::script::{Dialect, cue};
use crate::host::probe::setup::{Setup, USER};
use crate::host::probe::{Above, Kind, Probe, Profile, Tools};
use crate::policy::Role;
use crate::routing::MAIN;
use crate::system::process::ProcessOutput;
use crate::system::standin::{Call, Request};

pub struct Copilot;

const SETTINGS: Kind = Kind::Settings(&["model", "effortLevel", "subagents.agents"]);

const PROFILE: Profile = Profile {
    project: &[
        (".github/agents", Kind::Roles),
        (".claude/agents", Kind::Roles),
        (".github/copilot/settings.json", SETTINGS),
        (".github/copilot/settings.local.json", SETTINGS),
        ("AGENTS.md", Kind::Text),
        (".claude/rules/rolecast.md", Kind::Text),
    ],
    user: &[("agents", Kind::Roles), ("settings.json", SETTINGS), ("copilot-instructions.md", Kind::Text)],
    system: &[
        "/etc/github-copilot/**/*.json",
        "/Library/Application Support/GitHubCopilot/**/*.json",
        "C:/ProgramData/GitHub/Copilot/**/*.json",
    ],
    routing: &["AGENTS.md", ".claude/rules/rolecast.md", "copilot-instructions.md"],
    unsafe_role_keys: &["hooks", "mcp-servers", "mcpServers"],
    tools: Some(Tools {
        edit: &["apply_patch", "create", "edit"],
        narrow: &[],
        shell: &["bash", "powershell"],
        spawn: &["task"],
    }),
    spawn_arguments: None,
    oldest: None,
    above: Above::Everything,
    follows_links: true,
    user_role_wins: true,
    // With a provider of one's own, only the environment can choose the main model.
    shows_main: false,
};

fn command(scratch: &Scratch<'_>, arguments: &[&str]) -> Command {
    let mut command = scratch.command(arguments);
    command.env("COPILOT_HOME", scratch.layer(USER)).envs([
        ("COPILOT_OFFLINE", "true"),
        ("COPILOT_AUTO_UPDATE", "false"),
        ("COPILOT_PROVIDER_BASE_URL", &format!("{}/v1", scratch.url)),
        ("COPILOT_PROVIDER_API_KEY", "stand-in"),
        ("COPILOT_PROVIDER_WIRE_API", "responses"),
        ("COPILOT_MODEL", "gpt-5.5"),
    ]);
    command
}

impl Probe for Copilot {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn inspect(&self, setup: &mut Setup<'_>, _: &Scratch<'_>) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        for file in setup
            .settings()
            .filter(|file| file.layer != USER && file.document.is_ok() && !file.is_plain_json())
        {
            let message =
                format!("Copilot CLI drops all of {}: it has comments or trailing commas", file.shown);
            findings.push(Finding::error(Code::NotLoaded, message, "make it plain JSON").about([MAIN]));
        }
        for role in setup.roles() {
            let Some((file, _)) = setup.setting(&["subagents", "agents", &role.name]) else { continue };
            let message = format!("`subagents.agents.{}` in {} beats the role's file", role.name, file.shown);
            findings.push(
                Finding::suspect(Code::Overridden, message, "remove it")
                    .about([&role.id])
                    .causing(Field::CHOICE),
            );
        }
        Ok(findings)
    }

    fn launch(&self, _: &Setup<'_>, scratch: &Scratch<'_>) -> Result<Command> {
        Ok(command(
            scratch,
            &["-p", &cue(0), "--allow-all-tools", "--trust-folder", "--output-format", "json"],
        ))
    }

    /// Signed in, an account may have more.
    fn catalogue(
        &self,
        _: &Setup<'_>,
        scratch: &Scratch<'_>,
        _: &ProcessOutput,
    ) -> Result<Option<Catalogue>> {
        let help = scratch.ask(command(scratch, &["help", "config"]))?.stdout;
        let lines = help.lines().map(str::trim).skip_while(|line| !line.starts_with("`model`")).skip(1);
        let ids: Vec<_> =
            lines.map_while(|line| line.strip_prefix("- ")).map(|id| id.trim_matches('"')).collect();
        Ok((!ids.is_empty()).then(|| Catalogue::of_ids(ids, false)))
    }

    fn complaints(&self, said: &ProcessOutput) -> Vec<String> {
        let lists =
            said.events().flat_map(|event| ["errors", "warnings"].map(|key| event["data"][key].clone()));
        let lines = lists.filter_map(|list| serde_json::from_value::<Vec<String>>(list).ok()).flatten();
        lines.chain(said.errors()).collect()
    }

    fn excuse(&self, role: &Role) -> Option<&'static str> {
        let is_manual = role.extra.get("disable-model-invocation").is_some_and(|off| off == true);
        is_manual.then_some("its `disable-model-invocation` lets only you start it")
    }

    fn offered(&self, parent: &Request) -> Vec<String> {
        let task = parent.body["tools"]
            .as_array()
            .and_then(|tools| tools.iter().find(|tool| tool["name"] == "task"));
        let names = task.and_then(|task| task.pointer("/parameters/properties/agent_type/enum"));
        names.and_then(|names| serde_json::from_value(names.clone()).ok()).unwrap_or_default()
    }
}

impl Dialect for Copilot {
    fn spawn(&self, _: &Request, role: &str, cue: &str) -> Call {
        let name = cue.replace("cue", "task");
        Call::new(
            "task",
            json!({ "agent_type": role, "name": name, "description": "probe", "prompt": cue, "mode": "sync" }),
        )
    }

    fn shell(&self, _: &Request, command: &str) -> Call {
        Call::new("bash", json!({ "command": command, "description": "probe" }))
    }

    fn write(&self, request: &Request, path: &str, text: &str) -> Call {
        match request.offers("apply_patch") {
            true => Call::new("apply_patch", crate::host::probe::patch(path, text)),
            false => Call::new("create", json!({ "path": path, "file_text": text })),
        }
    }
}
