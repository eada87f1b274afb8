//! Gemini CLI.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use serde_json::{Map, Value, json};

use crate::base::code::Code;
use crate::base::diagnostic::Result;
use crate::base::text;
use crate::format::document;
use crate::host::probe::catalogue::Catalogue;
use crate::host::probe::finding::{Field, Finding};
use crate::host::probe::scratch::Scratch;
use crate::host::probe::script::{Dialect, cue};
use crate::host::probe::setup::{self, Setup, USER};
use crate::host::probe::{Above, Kind, Probe, Profile, Tools};
use crate::pack::HostSpec;
use crate::routing::MAIN;
use crate::system::process::ProcessOutput;
use crate::system::standin::{Call, Request};

pub struct Gemini;

/// Project folder, then role, to the hash of the file that the user accepted.
const ACCEPTED: &str = "acknowledgments/agents.json";

const SETTINGS: Kind = Kind::Settings(&[
    "model.name",
    "context.fileName",
    "agents.overrides.*.enabled",
    "agents.overrides.*.modelConfig.model",
    "modelConfigs.customOverrides",
    "experimental.enableAgents",
    "tools.core",
    "tools.exclude",
]);

const PROFILE: Profile = Profile {
    project: &[
        (".gemini/agents", Kind::Roles),
        (".gemini/settings.json", SETTINGS),
        ("GEMINI.md", Kind::Text),
        ("AGENTS.md", Kind::Text),
    ],
    user: &[("agents", Kind::Roles), ("settings.json", SETTINGS), ("GEMINI.md", Kind::Text)],
    system: &[
        "/etc/gemini-cli/*.json",
        "/Library/Application Support/GeminiCli/*.json",
        "C:/ProgramData/gemini-cli/*.json",
    ],
    routing: &["GEMINI.md", "AGENTS.md"],
    // The last three make it an agent on another machine.
    unsafe_role_keys: &["mcp_servers", "agent_card_url", "agent_card_json", "auth"],
    tools: Some(Tools {
        edit: &["write_file", "replace"],
        narrow: &[],
        shell: &["run_shell_command"],
        spawn: &[],
    }),
    spawn_arguments: None,
    oldest: None,
    above: Above::Nothing,
    follows_links: false,
    user_role_wins: false,
    shows_main: true,
};

fn command(scratch: &Scratch<'_>, arguments: &[&str]) -> Command {
    let mut command = scratch.command(arguments);
    command.envs([
        ("GEMINI_API_KEY", "stand-in"),
        ("GOOGLE_GEMINI_BASE_URL", &scratch.url),
        ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
        ("GEMINI_CLI_NO_RELAUNCH", "true"),
    ]);
    command
}

fn hash(file: &Path) -> Value {
    crate::base::text::sha256(fs::read(file).unwrap_or_default()).into()
}

fn unaccepted(setup: &Setup<'_>) -> Option<Finding> {
    let (record, project) =
        (setup::record(&setup.layers[USER].join(ACCEPTED)), setup.subject.tree.dir().to_str()?);
    let is_new = |role: &&crate::policy::Role| {
        setup
            .role_file(role)
            .is_some_and(|file| document::get(&record, &[project, &role.name]) != Some(&hash(&file.path)))
    };
    let new: Vec<_> = setup.roles().filter(is_new).map(|role| &role.id).collect();
    (!new.is_empty()).then(|| {
        let message = format!(
            "Gemini CLI skips {} in silence until you accept each file as it is now",
            text::names(&new)
        );
        Finding::error(
            Code::NotLoaded,
            message,
            "start `gemini` here and accept the new agents; any change to a role asks again",
        )
        .about(new)
        .labelled("not accepted")
    })
}

fn untrusted(setup: &Setup<'_>) -> Option<Finding> {
    let folders = setup::record(&setup.layers[USER].join("trustedFolders.json"));
    let covers = |(folder, level): (&String, &Value)| {
        let folder = if level == "TRUST_PARENT" { Path::new(folder).parent()? } else { Path::new(folder) };
        setup
            .subject
            .tree
            .dir()
            .starts_with(folder)
            .then(|| (folder.as_os_str().len(), level != "DO_NOT_TRUST"))
    };
    let asks =
        setup.file(USER, "settings.json").and_then(|file| file.get(&["security", "folderTrust", "enabled"]));
    let trusted = folders.iter().filter_map(covers).max().is_some_and(|(_, trusted)| trusted)
        || asks.is_some_and(|asks| asks == false)
        || env::var("GEMINI_CLI_TRUST_WORKSPACE").is_ok_and(|value| value == "true");
    (!trusted).then(|| {
        let message = "Gemini CLI does not trust this project, so it loads none of its roles or settings, whatever the scratch copy shows";
        Finding::error(Code::NotLoaded, message, "start `gemini` here and trust the folder")
            .about(setup.roles().map(|role| role.id.as_str()).chain([MAIN])).labelled("untrusted project")
    })
}

impl Probe for Gemini {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn inspect(&self, setup: &mut Setup<'_>, _: &Scratch<'_>) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        if setup.in_project() {
            findings.extend(untrusted(setup).into_iter().chain(unaccepted(setup)));
        }
        let model = setup.subject.host.team.main.choice.model.as_ref().filter(|_| setup.subject.pins_main);
        if let Some((set, _)) =
            env::var("GEMINI_MODEL").ok().zip(model).filter(|(set, model)| !set.is_empty() && set != *model)
        {
            let message = format!("`GEMINI_MODEL={set}` in your environment overrides the model of `main`");
            findings.push(
                Finding::error(Code::Overridden, message, "unset it").about([MAIN]).causing(Field::CHOICE),
            );
        }
        Ok(findings)
    }

    /// An override can carry headers and an address of its own.
    fn adjust(&self, _: &Setup<'_>, _: &setup::HostFile, keys: &mut Map<String, Value>) {
        let overrides = keys
            .get_mut("modelConfigs")
            .and_then(|configs| configs.get_mut("customOverrides")?.as_array_mut());
        for rule in overrides.into_iter().flatten().filter_map(Value::as_object_mut) {
            *rule = crate::host::probe::redact::allow(
                rule,
                &["match", "modelConfig.model", "modelConfig.generateContentConfig.thinkingConfig"],
            );
        }
    }

    fn launch(&self, setup: &Setup<'_>, scratch: &Scratch<'_>) -> Result<Command> {
        // The user's own acceptance is judged apart, so that one run shows all the rest.
        let accepted = setup
            .roles()
            .filter_map(|role| Some((role.name.clone(), hash(&scratch.path_of(setup.role_file(role)?)))));
        scratch.amend(ACCEPTED, json!({ scratch.cwd.to_string_lossy(): accepted.collect::<Map<_, _>>() }))?;
        let offline = json!({
            "security": { "auth": { "selectedType": "gemini-api-key" } },
            "privacy": { "usageStatisticsEnabled": false },
            "general": { "enableAutoUpdate": false },
        });
        scratch.amend("settings.json", offline)?;
        // Without `--yolo` no role is offered a tool that writes, and each would look read-only.
        let mut command = command(scratch, &["-p", &cue(0), "--yolo"]);
        command.envs(env::var_os("GEMINI_MODEL").map(|model| ("GEMINI_MODEL", model)));
        Ok(command)
    }

    /// It lists only its current models, and takes older ones too.
    fn catalogue(
        &self,
        _: &Setup<'_>,
        scratch: &Scratch<'_>,
        _: &ProcessOutput,
    ) -> Result<Option<Catalogue>> {
        let list = scratch.ask(command(scratch, &["models", "list", "-o", "json"]))?.stdout;
        let models = serde_json::from_str::<Vec<Value>>(&list).ok();
        Ok(models.map(|models| {
            Catalogue::of_ids(
                models.iter().flat_map(|model| ["id", "name"].map(|key| model[key].as_str())).flatten(),
                false,
            )
        }))
    }

    fn is_model(&self, facts: &HostSpec, declared: &str, sent: &str) -> bool {
        // The same model, tuned for the host's tools.
        let base = |id| str::trim_end_matches(id, "-customtools");
        declared == "auto" || base(sent) == base(facts.sent_model(declared))
    }
}

impl Dialect for Gemini {
    fn spawn(&self, _: &Request, role: &str, cue: &str) -> Call {
        Call::new("invoke_agent", json!({ "agent_name": role, "prompt": cue }))
    }

    fn shell(&self, _: &Request, command: &str) -> Call {
        Call::new("run_shell_command", json!({ "command": command }))
    }

    fn write(&self, _: &Request, path: &str, text: &str) -> Call {
        Call::new("write_file", json!({ "file_path": path, "content": text }))
    }

    /// The model `auto` first asks how hard the task is.
    fn aside(&self, request: &Request) -> Option<&'static str> {
        (request.body["generationConfig"]["responseMimeType"] == "application/json")
            .then_some(r#"{"complexity_reasoning": "", "complexity_score": 99}"#)
    }

    fn finish(&self, request: &Request, text: &str) -> Option<Call> {
        request.offers("complete_task").then(|| Call::new("complete_task", json!({ "result": text })))
    }
}
