//! Faults in what the scratch copy does not have: the user's other keys, and the project's real place.

use std::fs;

use serde_json::{Value, json};

use super::{Project, Report};
use crate::support::Run;

const HOOKS: &str = ".codex/hooks.json";

impl Project {
    fn inspect(&self, host: &str, folder: &str) -> Report {
        self.verify_with(host, |command| command.arg("--no-run").current_dir(self.project.join(folder)))
    }
}

#[test]
fn a_hooks_file_that_codex_cannot_parse() {
    let Some(project) = Project::guarded() else { return };
    let clean = project.read(HOOKS);
    let with = |hook: Value| {
        let mut keys: Value = serde_json::from_str(&clean).unwrap();
        keys["hooks"]["Stop"] = json!([{ "hooks": [hook] }]);
        keys.to_string()
    };
    project.write(HOOKS, with(json!({ "type": "command", "command": "echo", "timeout": 30 })));
    project.inspect("codex", ".").passes();
    for (text, fault) in [
        (
            with(json!({ "type": "command", "command": "echo", "timeout": "30" })),
            "invalid type: string, expected",
        ),
        (with(json!({ "type": "cmd" })), "unknown variant `cmd`"),
        (format!("\u{feff}{clean}"), "byte-order mark"),
        (format!("// mine\n{clean}"), "it has comments"),
    ] {
        project.write(HOOKS, text);
        project.inspect("codex", ".").fails("loads no hook from .codex/hooks.json").fails(fault);
    }
    project.write(HOOKS, clean.replacen('{', r#"{"$schema": "x","#, 1));
    project.verify("codex").fails("unknown field `$schema`").held("reviewer", "access", "stated");
}

#[test]
fn a_key_that_stops_codex_from_starting() {
    let Some(project) = Project::guarded() else { return };
    project.consent(
        "approval_policy = \"on-request\"\nsandbox_mode = \"workspace-write\"\nmodel_provider = \"mine\"\n\
         [model_providers.mine]\nname = \"Mine\"\nwire_api = \"responses\"\n\
         [tui]\nnotifications = [\"agent-turn-complete\"]\n[mcp_servers.mine]\ncommand = \"a\"\n",
    );
    let clean = project.read(".codex/config.toml");
    let with = |more: &str| {
        project.write(".codex/config.toml", format!("{clean}{more}\n"));
        project.inspect("codex", ".")
    };
    with("[mcp_servers.mine]\nenabled = false").passes();
    with("[mcp_servers.x]\ncommand = \"a\"\nargs = \"b\"")
        .fails("`mcp_servers.x.args` in .codex/config.toml stops Codex from starting: invalid type: string,");
    with("[mcp_servers.x]\nargs = []").fails("invalid transport");
    with("[history]\npersistence = \"always\"").fails("unknown variant, expected");
}

#[test]
fn a_subfolder_from_which_codex_finds_no_root() {
    let Some(project) = Project::guarded() else { return };
    project.write("web/package.json", "{}");
    project.inspect("codex", "web").passes();
    for markers in ["[]", r#"["package.json", ".git"]"#] {
        project.consent(&format!("project_root_markers = {markers}\n"));
        project.inspect("codex", "web").fails("takes web for the project's root");
        project.inspect("codex", ".").passes();
    }
    project.consent("");
    fs::remove_dir_all(project.project.join(".git")).unwrap();
    project.inspect("codex", "web").fails("takes web for the project's root");
}

#[test]
fn a_worktree_has_the_hooks_of_the_main_checkout() {
    let Some(project) = Project::guarded() else { return };
    let git = "git init && git add -A && git -c user.name=a -c user.email=a@example.com commit -m a && git worktree add ../tree";
    Run::of(project.program("sh").args(["-c", git])).exits(0);
    project.inspect("codex", "../tree").passes();
    project.write(HOOKS, "{}");
    project.inspect("codex", "../tree").fails("which lacks this guard");
}

#[test]
fn a_malformed_hook_for_which_claude_drops_the_settings() {
    let Some(project) = Project::guarded() else { return };
    let with = |hooks: Value| {
        project.write(".claude/settings.local.json", json!({ "hooks": hooks }).to_string());
        project.inspect("claude", ".")
    };
    let late = json!([{ "hooks": [{ "type": "command", "command": "echo", "timeout": "30" }] }]);
    for groups in [
        json!([{ "matcher": "Bash", "command": "echo" }]),
        json!({ "matcher": "Bash", "hooks": [] }),
        json!([{ "hooks": [{ "type": "cmd" }] }]),
        late.clone(),
    ] {
        with(json!({ "PreToolUse": groups }))
            .fails("drops all of .claude/settings.local.json: hooks.PreToolUse");
    }
    // At another event, only the one entry is ignored.
    let sound = json!([
        { "type": "command", "command": "echo", "shell": "bash", "if": "Bash(git *)", "timeout": 5 },
        { "type": "http", "url": "http://127.0.0.1/hook", "headers": { "A": "b" } },
        { "type": "prompt", "prompt": "Safe?", "model": "haiku" },
        { "type": "agent", "prompt": "Safe?" },
        { "type": "mcp_tool", "server": "mine", "tool": "check" },
    ]);
    with(json!({ "PreToolUse": [{ "matcher": "Bash", "hooks": sound }], "Stop": late })).passes();
}

#[test]
fn a_mode_in_which_claude_has_no_roles() {
    let Some(project) = Project::guarded() else { return };
    for mode in ["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"] {
        let report = project.verify_with("claude", |command| command.env(mode, "1"));
        report.saw("builder", "started", "not started", mode).saw("main", "routing", "missing or cut", mode);
    }
}

#[test]
fn an_exclusion_of_the_real_path_of_the_rules() {
    let Some(project) = Project::guarded() else { return };
    let with = |rest: &str| {
        let patterns = json!({ "claudeMdExcludes": [format!("{}/{rest}", project.project.display())] });
        project.write(".claude/settings.local.json", patterns.to_string());
        project.verify("claude")
    };
    with("*.md").passes();
    for rest in [".claude/rules/**", "{web,.claude}/**/*.md"] {
        with(rest).saw("main", "routing", "missing or cut", "`claudeMdExcludes` in");
    }
}
