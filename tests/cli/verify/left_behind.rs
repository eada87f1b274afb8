//! Faults in what the scratch copy does not have: the user's other keys, and the project's real place.

use std::fs;

use serde_json::{Value, json};

use super::{Project, Report};
use crate::support::Run;

const CLAUDE_LOCAL_SETTINGS: &str = ".claude/settings.local.json";
const CONFIG: &str = ".codex/config.toml";
const HOOKS: &str = ".codex/hooks.json";

impl Project {
    /// Verifies the setup from a folder of the project, and starts no session.
    fn preflight(&self, host: &str, folder: &str) -> Report {
        self.verify_with(host, |command| command.arg("--no-run").current_dir(self.project.join(folder)))
    }
}

/// The text of a hooks file, with one more hook at the event `Stop`.
fn with_stop_hook(hooks_file: &str, hook: Value) -> String {
    let mut keys: Value = serde_json::from_str(hooks_file).unwrap();
    keys["hooks"]["Stop"].as_array_mut().unwrap().push(json!({ "hooks": [hook] }));
    keys.to_string()
}

fn a_hooks_file_that_codex_cannot_parse() {
    let project = Project::guarded();
    let clean = project.read(HOOKS);
    project
        .write(HOOKS, with_stop_hook(&clean, json!({ "type": "command", "command": "echo", "timeout": 30 })));
    project.preflight("codex", ".").passes();
    for (text, fault) in [
        (
            with_stop_hook(&clean, json!({ "type": "command", "command": "echo", "timeout": "30" })),
            "invalid type: string, expected",
        ),
        (with_stop_hook(&clean, json!({ "type": "cmd" })), "unknown variant `cmd`"),
        (format!("\u{feff}{clean}"), "byte-order mark"),
        (format!("// mine\n{clean}"), "it has comments"),
    ] {
        project.write(HOOKS, text);
        project.preflight("codex", ".").fails("loads no hook from .codex/hooks.json").fails(fault);
    }
    project.write(HOOKS, clean.replacen('{', r#"{"$schema": "x","#, 1));
    project.verify("codex").fails("unknown field `$schema`").held("reviewer", "access", "stated");
}

fn a_key_that_stops_codex_from_starting() {
    let project = Project::guarded();
    project.consent(
        "approval_policy = \"on-request\"\nsandbox_mode = \"workspace-write\"\nmodel_provider = \"mine\"\n\
         [model_providers.mine]\nname = \"Mine\"\nwire_api = \"responses\"\n\
         [tui]\nnotifications = [\"agent-turn-complete\"]\n[mcp_servers.mine]\ncommand = \"a\"\n",
    );
    let clean = project.read(CONFIG);
    project.append(CONFIG, "[mcp_servers.mine]\nenabled = false\n");
    project.preflight("codex", ".").passes();

    let cases = [
        (
            "[mcp_servers.x]\ncommand = \"a\"\nargs = \"b\"",
            "`mcp_servers.x.args` in .codex/config.toml stops Codex from starting: invalid type: string,",
        ),
        ("[mcp_servers.x]\nargs = []", "invalid transport"),
        ("[history]\npersistence = \"always\"", "unknown variant, expected"),
    ];
    for (table, fault) in cases {
        project.write(CONFIG, format!("{clean}{table}\n"));
        project.preflight("codex", ".").fails(fault);
    }
}

fn a_subfolder_from_which_codex_finds_no_root() {
    let project = Project::guarded();
    project.write("web/package.json", "{}");
    project.preflight("codex", "web").passes();
    for markers in ["[]", r#"["package.json", ".git"]"#] {
        project.consent(&format!("project_root_markers = {markers}\n"));
        project.preflight("codex", "web").fails("takes web for the project's root");
        project.preflight("codex", ".").passes();
    }
    project.consent("");
    fs::remove_dir_all(project.project.join(".git")).unwrap();
    project.preflight("codex", "web").fails("takes web for the project's root");
}

fn a_worktree_has_the_hooks_of_the_main_checkout() {
    let project = Project::guarded();
    let commit = "-c user.name=a -c user.email=a@example.com commit -m a";
    for arguments in ["init", "add -A", commit, "worktree add ../tree"] {
        Run::of(project.program("git").args(arguments.split(' '))).exits(0);
    }
    project.preflight("codex", "../tree").passes();
    project.write(HOOKS, "{}");
    project.preflight("codex", "../tree").fails("which lacks this guard");
}

fn a_malformed_hook_for_which_claude_drops_the_settings() {
    let project = Project::guarded();
    let textual_timeout = json!([{ "hooks": [{ "type": "command", "command": "echo", "timeout": "30" }] }]);
    for groups in [
        json!([{ "matcher": "Bash", "command": "echo" }]),
        json!({ "matcher": "Bash", "hooks": [] }),
        json!([{ "hooks": [{ "type": "cmd" }] }]),
        textual_timeout.clone(),
    ] {
        project.write(CLAUDE_LOCAL_SETTINGS, json!({ "hooks": { "PreToolUse": groups } }).to_string());
        project.preflight("claude", ".").fails("drops all of .claude/settings.local.json: hooks.PreToolUse");
    }
    // At another event, only the one entry is ignored.
    let sound = json!([
        { "type": "command", "command": "echo", "shell": "bash", "if": "Bash(git *)", "timeout": 5 },
        { "type": "http", "url": "http://127.0.0.1/hook", "headers": { "A": "b" } },
        { "type": "prompt", "prompt": "Safe?", "model": "haiku" },
        { "type": "agent", "prompt": "Safe?" },
        { "type": "mcp_tool", "server": "mine", "tool": "check" },
    ]);
    let hooks = json!({ "PreToolUse": [{ "matcher": "Bash", "hooks": sound }], "Stop": textual_timeout });
    project.write(CLAUDE_LOCAL_SETTINGS, json!({ "hooks": hooks }).to_string());
    project.preflight("claude", ".").passes();
}

fn a_mode_in_which_claude_has_no_roles() {
    let project = Project::guarded();
    for mode in ["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"] {
        let report = project.verify_with("claude", |command| command.env(mode, "1"));
        report.saw("builder", "started", "not started", mode).saw("main", "routing", "missing or cut", mode);
    }
}

fn an_exclusion_of_the_real_path_of_the_rules() {
    let project = Project::guarded();
    project.write("CLAUDE.md", "Mine.\n");
    project.run("generate").exits(0);
    exclude_on_claude(&project, "AGENTS.*");
    project.verify("claude").passes();
    for glob in [".claude/rules/**", "{web,.claude}/**/*.md"] {
        exclude_on_claude(&project, glob);
        project.verify("claude").saw("main", "routing", "missing or cut", "`claudeMdExcludes`");
    }
}

/// Excludes the instruction files that a glob matches below the project's real path.
fn exclude_on_claude(project: &Project, glob: &str) {
    let absolute = format!("{}/{glob}", project.project.display());
    project.write(CLAUDE_LOCAL_SETTINGS, json!({ "claudeMdExcludes": [absolute] }).to_string());
}

crate::tests! {
    a_hooks_file_that_codex_cannot_parse needs Hosts,
    a_key_that_stops_codex_from_starting needs Hosts,
    a_subfolder_from_which_codex_finds_no_root needs Hosts,
    a_worktree_has_the_hooks_of_the_main_checkout needs Hosts,
    a_malformed_hook_for_which_claude_drops_the_settings needs Hosts,
    a_mode_in_which_claude_has_no_roles needs Hosts,
    an_exclusion_of_the_real_path_of_the_rules needs Hosts,
}
