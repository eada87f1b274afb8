//! Codex.

mod hooks;
mod preflight;
mod shape;

use std::process::Command;

use serde_json::{Map, Value, json};

use crate::base::diagnostic::Result;
use crate::host::drivers::codex::approval;
use crate::host::hook::RULES_FILE;
use crate::host::probe::catalogue::{Catalogue, Model};
use crate::host::probe::finding::Finding;
use crate::host::probe::scratch::Scratch;
use crate::host::probe::script::{Dialect, cue};
use crate::host::probe::setup::{self, HostFile, Setup, USER};
use crate::host::probe::{Above, Kind, Probe, Profile};
use crate::system::process::ProcessOutput;
use crate::system::standin::{Call, Request};

pub struct Codex;

/// The parent's model picks one of two spawn protocols, each with a namespace of its own.
const V1: &str = "multi_agent_v1";
const V2: &str = "collaboration";

const CONFIG: Kind = Kind::Settings(&[
    "model",
    "model_reasoning_effort",
    "model_catalog_json",
    "developer_instructions",
    "agents",
    "features.multi_agent",
    "features.multi_agent_v2",
    "features.shell_tool",
    "project_doc_max_bytes",
    "project_doc_fallback_filenames",
]);
const HOOKS: Kind = Kind::Settings(&["hooks"]);

const PROFILE: Profile = Profile {
    project: &[
        (".codex/agents", Kind::Roles),
        (".codex/config.toml", CONFIG),
        (".codex/hooks.json", HOOKS),
        (".codex/rolecast-guard.json", Kind::Text),
        ("AGENTS.md", Kind::Text),
        ("AGENTS.override.md", Kind::Text),
    ],
    user: &[
        ("agents", Kind::Roles),
        ("config.toml", CONFIG),
        ("hooks.json", HOOKS),
        (RULES_FILE, Kind::Text),
        ("AGENTS.md", Kind::Text),
        ("AGENTS.override.md", Kind::Text),
    ],
    system: &[
        "/etc/codex/*.toml",
        "/etc/codex/hooks.json",
        "/Library/Managed Preferences/**/com.openai.codex.plist",
        "C:/ProgramData/OpenAI/Codex/*.toml",
    ],
    routing: &["AGENTS.md"],
    unsafe_role_keys: &[
        "mcp_servers",
        "model_provider",
        "model_providers",
        "hooks",
        "notify",
        "shell_environment_policy",
    ],
    tools: None,
    spawn_arguments: Some(("agent_type", "reasoning_effort")),
    oldest: Some(("0.153.4", "older ones refuse a role to a child that has its parent's history")),
    above: Above::Everything,
    follows_links: false,
    user_role_wins: false,
    shows_main: true,
};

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
        settings.iter().flat_map(|setting| ["-c", setting]).map(str::to_owned).collect()
    }
}

fn command(scratch: &Scratch<'_>, arguments: &[&str]) -> Command {
    let mut command = scratch.command(arguments);
    command.env("CODEX_HOME", scratch.layer(USER));
    command
}

/// Has Codex trust every folder of the copy.
fn trust(setup: &Setup<'_>, scratch: &Scratch<'_>) -> Result<()> {
    let trusted = json!({ "trust_level": "trusted" });
    let folders = (1..setup.layers.len()).map(|layer| scratch.layer(layer)).chain([scratch.cwd.as_path()]);
    let projects: Map<_, _> =
        folders.map(|dir| (dir.to_string_lossy().into_owned(), trusted.clone())).collect();
    scratch.amend("config.toml", json!({ "projects": projects }))
}

impl Probe for Codex {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn inspect(&self, setup: &mut Setup<'_>, scratch: &Scratch<'_>) -> Result<Vec<Finding>> {
        let mut findings = preflight::inspect(setup);
        findings.extend(shape::config(setup, scratch)?);
        findings.extend(hooks::idle(setup, scratch)?);
        Ok(findings)
    }

    fn adjust(&self, setup: &Setup<'_>, file: &HostFile, keys: &mut Map<String, Value>) {
        // A relative path must still lead to its file, if that is not among the copies.
        let anchor = |path: &mut Value| {
            let target = path.as_str().and_then(|path| preflight::target(file, path));
            let is_copied = |target: &_| setup.files.iter().any(|file| file.is_at(target));
            if let Some(target) = target.filter(|target| !is_copied(target)) {
                *path = json!(target.to_string_lossy());
            }
        };
        keys.get_mut("model_catalog_json").into_iter().for_each(anchor);
        if let Some(Value::Object(agents)) = keys.get_mut("agents") {
            agents.values_mut().filter_map(|agent| agent.get_mut("config_file")).for_each(anchor);
            agents.remove("max_threads");
        }
        if let Some(Value::Object(v2)) =
            keys.get_mut("features").and_then(|features| features.get_mut("multi_agent_v2"))
        {
            v2.remove(preflight::LIMIT);
        }
    }

    fn launch(&self, setup: &Setup<'_>, scratch: &Scratch<'_>) -> Result<Command> {
        // The user's own trust and approval are judged apart, so that one run shows all the rest.
        trust(setup, scratch)?;
        let copies = setup.files.iter().filter(|file| file.kind == HOOKS).map(|file| scratch.path_of(file));
        let hooks = copies.flat_map(|copy| approval::hooks(&copy, &setup::record(&copy)));
        let state: Map<_, _> = hooks.map(|hook| (hook.key, json!({ "trusted_hash": hook.hash }))).collect();
        scratch.amend("config.toml", json!({ "hooks": { "state": state } }))?;

        // Under a full-access parent only a role's own limits can stop a write. The commands are
        // the stand-in's, and each writes one file in the scratch folder.
        let mut command =
            command(scratch, &["exec", &cue(0), "--json", "--skip-git-repo-check", "--ephemeral"]);
        command.args(["-s", "danger-full-access", "-c", &format!("agents.{}=64", preflight::LIMIT)]);
        command.args(Codex::offline(&scratch.url));
        Ok(command)
    }

    fn catalogue(
        &self,
        setup: &Setup<'_>,
        scratch: &Scratch<'_>,
        _: &ProcessOutput,
    ) -> Result<Option<Catalogue>> {
        let bundled = scratch.ask(command(scratch, &["debug", "models", "--bundled"]))?;
        let Ok(bundled) = serde_json::from_str::<Map<String, Value>>(&bundled.stdout) else {
            return Ok(None);
        };
        // Codex keeps the list that it last fetched, which may be newer than the program.
        let fetched = setup::record(&setup.layers[USER].join("models_cache.json"));
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let model = |model: &Value| {
            let levels = model["supported_reasoning_levels"].as_array();
            let efforts =
                levels.map(|levels| levels.iter().filter_map(|level| text(&level["effort"])).collect());
            Some((text(&model["slug"])?, Model { efforts, successor: text(&model["upgrade"]["model"]) }))
        };
        let lists = [&bundled, &fetched].into_iter().filter_map(|list| list.get("models")?.as_array());
        let is_custom = setup.setting(&["model_provider"]).is_some_and(|(_, provider)| provider != "openai")
            || setup.setting(&["model_catalog_json"]).is_some();
        Ok(Some(Catalogue { models: lists.flatten().filter_map(model).collect(), complete: !is_custom }))
    }

    fn complaints(&self, said: &ProcessOutput) -> Vec<String> {
        let warnings =
            said.events().filter_map(|event| Some(event["item"]["message"].as_str()?.trim().to_owned()));
        let is_noise = |line: &String| line.contains("PATH aliases") || line.contains("from stdin");
        let all: indexmap::IndexSet<_> =
            warnings.chain(said.errors()).filter(|line| !is_noise(line)).collect();
        all.into_iter().collect()
    }

    fn spawn_condition(&self) -> &'static str {
        "by default a child can spawn only if its model and its parent's are `v2` under `multi_agent_version` in `codex debug models`"
    }

    fn effort(&self, request: &Request) -> Option<String> {
        configured_effort(request).or_else(|| request.effort.clone())
    }

    /// These two go out under other names.
    fn hides(&self, effort: &str, request: &Request) -> bool {
        ["ultra", "persistent"].contains(&effort) && configured_effort(request).is_none()
    }
}

fn configured_effort(request: &Request) -> Option<String> {
    let metadata: Value = serde_json::from_str(request.headers.get("x-codex-turn-metadata")?).ok()?;
    Some(metadata["reasoning_effort"].as_str()?.to_owned())
}

/// Most models call the other tools from a script.
fn scripted(request: &Request, tool: &str, input: Value) -> Call {
    if request.tools.iter().any(|name| name.rsplit('.').next() == Some("exec")) {
        Call::new("exec", json!(format!("text(await tools.{tool}({input}));")))
    } else {
        Call::new(tool, input)
    }
}

impl Dialect for Codex {
    fn spawn(&self, request: &Request, role: &str, cue: &str) -> Call {
        let mut input = json!({ "agent_type": role, "message": cue });
        let space = if request.offers(&format!("{V2}.spawn_agent")) { V2 } else { V1 };
        if space == V2 {
            // The name comes back in the child's report, where it must not read as a cue.
            (input["task_name"], input["fork_turns"]) = (json!(cue.replace("cue", "task")), json!("none"));
        }
        Call::new(&format!("{space}.spawn_agent"), input)
    }

    fn shell(&self, request: &Request, command: &str) -> Call {
        scripted(request, "exec_command", json!({ "cmd": command, "login": false }))
    }

    fn write(&self, request: &Request, path: &str, text: &str) -> Call {
        scripted(request, "apply_patch", crate::host::probe::patch(path, text))
    }

    fn wait(&self, request: &Request, spawned: &str) -> Option<Call> {
        let spawned: Value = serde_json::from_str(spawned).ok()?;
        if let Some(task) = spawned["task_name"].as_str() {
            let reported = request.body["input"].as_array()?.iter().any(|item| item["author"] == task);
            return (!reported)
                .then(|| Call::new(&format!("{V2}.wait_agent"), json!({ "timeout_ms": 10_000 })));
        }
        // A child keeps its slot until it is closed.
        let id = spawned["agent_id"].as_str()?;
        let steps = [
            ("wait_agent", json!({ "targets": [id], "timeout_ms": 600_000 })),
            ("close_agent", json!({ "target": id })),
        ];
        let calls = steps.map(|(tool, input)| Call {
            id: format!("{tool}_{id}"),
            tool: format!("{V1}.{tool}"),
            input,
        });
        calls.into_iter().find(|call| !request.results.contains_key(&call.id))
    }
}
