//! Claude Code.

mod preflight;

use std::env;
use std::path::Path;
use std::process::Command;

use serde_json::{Map, Value, json};

use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::host::hook::RULES_FILE;
use crate::host::probe::catalogue::Catalogue;
use crate::host::probe::finding::Finding;
use crate::host::probe::scratch::Scratch;
use crate::host::probe::script::{Dialect, cue};
use crate::host::probe::setup::{HostFile, Setup, USER};
use crate::host::probe::{Above, Kind, Probe, Profile, Tools};
use crate::pack::HostSpec;
use crate::policy::Role;
use crate::system::process::ProcessOutput;
use crate::system::standin::{Call, Request};

pub struct Claude;

/// The variables among these are also taken from the user's own environment.
const KEYS: &[&str] = &[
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
];

const PROFILE: Profile = Profile {
    project: &[
        (".claude/agents", Kind::Roles),
        (".claude/settings.json", Kind::Settings(KEYS)),
        (".claude/settings.local.json", Kind::Settings(KEYS)),
        (".claude/rolecast-guard.json", Kind::Text),
        (".claude/rules/rolecast.md", Kind::Text),
    ],
    user: &[
        ("agents", Kind::Roles),
        ("settings.json", Kind::Settings(KEYS)),
        (RULES_FILE, Kind::Text),
        ("rules/rolecast.md", Kind::Text),
    ],
    system: &[
        "/etc/claude-code/**/*.json",
        "/Library/Application Support/ClaudeCode/**/*.json",
        "/Library/Managed Preferences/**/com.anthropic.claudecode.plist",
        "C:/Program Files/ClaudeCode/**/*.json",
    ],
    routing: &[".claude/rules/rolecast.md", "rules/rolecast.md"],
    // Beside hooks and servers, those that would run the child elsewhere or cut its attempts short.
    unsafe_role_keys: &["hooks", "mcpServers", "isolation", "background", "maxTurns", "observer"],
    tools: Some(Tools {
        edit: &["Write", "Edit", "NotebookEdit"],
        narrow: &["NotebookEdit"],
        shell: &["Bash", "PowerShell"],
        spawn: &["Agent", "Task"],
    }),
    spawn_arguments: Some(("subagent_type", "effort")),
    oldest: Some(("2.1.220", "older ones cannot be asked which settings they drop")),
    above: Above::Roles,
    follows_links: true,
    user_role_wins: false,
    shows_main: true,
};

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

fn command(scratch: &Scratch<'_>, arguments: &[&str]) -> Command {
    let mut command = scratch.command(arguments);
    command.envs(Claude::offline(&scratch.url)).env("CLAUDE_CONFIG_DIR", scratch.layer(USER));
    command.env("CLAUDE_CODE_TMPDIR", scratch.layer(USER).join("tmp"));
    command
}

/// Whether a glob, which may have `{a,b}` in it, matches a path.
fn matches(pattern: &str, path: &Path) -> bool {
    let braces = pattern.split_once('}').and_then(|(head, after)| Some((head.rsplit_once('{')?, after)));
    if let Some(((before, choices), after)) = braces {
        return choices.split(',').any(|choice| matches(&format!("{before}{choice}{after}"), path));
    }
    let options = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
    glob::Pattern::new(pattern).is_ok_and(|pattern| pattern.matches_path_with(path, options))
}

impl Probe for Claude {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn inspect(&self, setup: &mut Setup<'_>, scratch: &Scratch<'_>) -> Result<Vec<Finding>> {
        let mut findings = preflight::dropped(setup, scratch)?;
        findings.extend(preflight::inspect(setup));
        Ok(findings)
    }

    fn refusal(&self, setup: &Setup<'_>) -> Option<Diagnostic> {
        ["BEDROCK", "VERTEX", "FOUNDRY", "MANTLE"].into_iter().find_map(|provider| {
            let variable =
                preflight::variable(setup, &format!("CLAUDE_CODE_USE_{provider}")).filter(|it| it.is_on())?;
            let message = format!(
                "{variable} would send Claude Code's requests past the stand-in, to another provider"
            );
            let help =
                "unset it to prove the roles as Anthropic's API gets them; `--no-run` makes the other checks";
            Some(Diagnostic::error(Code::UnsafeProbe, message).help(help))
        })
    }

    /// The copy has another path, so an exclusion is settled by the path of the real rules file.
    fn adjust(&self, setup: &Setup<'_>, _: &HostFile, keys: &mut Map<String, Value>) {
        let rules = setup.routing().and_then(|(name, _)| setup.file(setup.own_layer, name));
        let (Some(rules), Some(Value::Array(patterns))) = (rules, keys.get_mut("claudeMdExcludes")) else {
            return;
        };
        if patterns.iter().filter_map(Value::as_str).any(|pattern| matches(pattern, &rules.path)) {
            patterns.push("**/rules/rolecast.md".into());
        }
    }

    fn excuse(&self, role: &Role) -> Option<&'static str> {
        let tools: Vec<_> = match role.extra.get("tools")? {
            Value::String(list) => list.split([',', ' ']).filter(|tool| !tool.is_empty()).collect(),
            list => list.as_array()?.iter().filter_map(Value::as_str).collect(),
        };
        (!tools.is_empty() && tools.iter().all(|tool| tool.starts_with("mcp__")))
            .then_some("all of its tools come from MCP servers, which a run leaves out")
    }

    fn launch(&self, _: &Setup<'_>, scratch: &Scratch<'_>) -> Result<Command> {
        let mut command =
            command(scratch, &["-p", &cue(0), "--no-session-persistence", "--strict-mcp-config"]);
        // With these allowed, only a role's own limits can stop a write.
        command.args(["--permission-mode", "acceptEdits", "--allowedTools", "Bash"]);
        let names = KEYS.iter().filter_map(|key| key.strip_prefix("env."));
        command.envs(names.filter_map(|name| Some((name, env::var_os(name)?))));
        Ok(command)
    }

    /// It has no list to ask for, but names each id in a run that it does not know.
    fn catalogue(
        &self,
        setup: &Setup<'_>,
        _: &Scratch<'_>,
        said: &ProcessOutput,
    ) -> Result<Option<Catalogue>> {
        let ids = setup.subject.policy.tiers.values().filter_map(|tier| tier.get(&setup.subject.host.name));
        let is_known =
            |id: &&String| !said.stderr.contains(&format!("unrecognized_model] {{\"model\":{}", json!(id)));
        // A gateway has ids of its own.
        let complete = preflight::variable(setup, "ANTHROPIC_BASE_URL").is_none();
        Ok(Some(Catalogue::of_ids(ids.filter(is_known), complete)))
    }

    fn is_model(&self, facts: &HostSpec, declared: &str, sent: &str) -> bool {
        match facts.aliases.get(declared) {
            // An alias moves to a newer model of its family with each release.
            Some(known) => sent.starts_with(known.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-')),
            None => sent == declared.trim_end_matches("[1m]"),
        }
    }
}

impl Dialect for Claude {
    fn spawn(&self, _: &Request, role: &str, cue: &str) -> Call {
        let input = json!({ "subagent_type": role, "description": "probe", "prompt": cue, "run_in_background": false });
        Call::new("Agent", input)
    }

    fn shell(&self, _: &Request, command: &str) -> Call {
        Call::new("Bash", json!({ "command": command }))
    }

    fn write(&self, _: &Request, path: &str, text: &str) -> Call {
        Call::new("Write", json!({ "file_path": path, "content": text }))
    }
}
