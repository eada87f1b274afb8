//! A run leaks nothing, starts nothing of the user's, changes nothing and leaves nothing behind.

#![cfg(unix)]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rolecast::internals::{Reply, StandIn};
use serde_json::{Value, json};

use super::Project;
use crate::support::hosts::pinned;
use crate::support::{Run, SMALL, Sandbox};

const SECRET: &str = "sk-made-up-for-this-test";

/// Puts a shell script in the place of a host.
fn script(sandbox: &Sandbox, host: &str, text: &str) {
    let path = sandbox.root.join("scripts").join(host);
    // Written by another process, since a file that a thread of this one holds open cannot be run.
    sandbox.write("../script", format!("#!/bin/sh\n{text}\n"));
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    Run::of(sandbox.program("cp").arg("../script").arg(&path)).exits(0);
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

/// The command with the scripts first on its PATH, and a temporary folder of its own.
fn confine(sandbox: &Sandbox, mut command: Command) -> (Command, PathBuf) {
    let path = command.get_envs().find_map(|(name, value)| value.filter(|_| name == "PATH")).unwrap();
    let path = format!("{}/scripts:{}", sandbox.root.display(), path.display());
    let temporary = sandbox.root.join("tmp");
    fs::create_dir(&temporary).unwrap();
    command.env("PATH", path).env("TMPDIR", &temporary);
    (command, temporary)
}

fn merge(project: &Project, file: &str, more: &Value) {
    let text = fs::read_to_string(project.project.join(file)).unwrap_or("{}".into());
    let mut keys: serde_json::Map<_, _> = serde_json::from_str(&text).unwrap();
    for (key, value) in more.as_object().unwrap() {
        match keys.get_mut(key) {
            Some(Value::Object(inner)) => inner.extend(value.as_object().unwrap().clone()),
            _ => drop(keys.insert(key.clone(), value.clone())),
        }
    }
    project.write(file, json!(keys).to_string());
}

#[test]
fn nothing_of_the_users_runs_leaks_or_changes() {
    let command = "init --preset harness --target codex,claude,opencode,copilot,gemini";
    let Some(project) = Project::after(Sandbox::new(), command) else { return };
    let reached = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&reached);
    let decoy = StandIn::start(move |_| {
        flag.store(true, Ordering::Relaxed);
        Reply::default()
    });
    let decoy = decoy.unwrap();
    let (url, ran, seen) = (decoy.url(), project.root.join("ran"), project.root.join("seen"));
    let touch = format!("touch {}", ran.display());
    let server = json!({ "command": "touch", "args": [ran], "env": { "KEY": SECRET } });
    let hook = |command: &str| json!([{ "hooks": [{ "type": "command", "command": command }] }]);
    let hooks = json!({ "SessionStart": hook(&touch), "Stop": hook(&format!("rolecast guard --host claude; {touch}")) });

    let env = json!({ "ANTHROPIC_BASE_URL": url, "HTTPS_PROXY": url, "ANTHROPIC_AUTH_TOKEN": SECRET });
    for file in [".claude/settings.json", "../home/.claude/settings.json"] {
        merge(&project, file, &json!({ "hooks": hooks, "apiKeyHelper": touch, "env": env }));
    }
    merge(&project, ".mcp.json", &json!({ "mcpServers": { "mine": server } }));
    merge(&project, ".codex/hooks.json", &json!({ "hooks": hooks }));
    merge(&project, ".gemini/settings.json", &json!({ "hooks": hooks, "mcpServers": { "mine": server } }));
    merge(
        &project,
        ".github/copilot/settings.json",
        &json!({ "hooks": { "sessionStart": [{ "type": "command", "bash": touch }] } }),
    );
    let provider = json!({ "openai": { "options": { "baseURL": url, "apiKey": SECRET } } });
    merge(
        &project,
        "opencode.json",
        &json!({ "provider": provider, "mcp": { "mine": { "type": "local", "command": ["touch", ran] } } }),
    );
    let role = format!(
        "---\nname: mine\ndescription: Mine.\nhooks: {hooks}\nmcpServers: [{{mine: {server}}}]\n---\nMine.\n"
    );
    project.write("../home/.claude/agents/mine.md", role);
    project.consent(&format!(
        "model_provider = \"mine\"\nnotify = [\"touch\", {ran:?}]\n\
         [model_providers.mine]\nname = \"mine\"\nbase_url = {url:?}\nexperimental_bearer_token = {SECRET:?}\n\
         [mcp_servers.mine]\ncommand = \"touch\"\nargs = [{ran:?}]\n"
    ));
    for file in [".codex/auth.json", ".claude/.credentials.json", ".gemini/oauth_creds.json"] {
        project.write(&format!("../home/{file}"), SECRET);
    }
    // Each host first notes all that it was given.
    for host in ["codex", "claude", "opencode", "copilot", "gemini"] {
        let note = format!(
            "{{ env; echo \"$@\"; find .. -name .cache -prune -o -type f -size -64 -exec cat {{}} +; }} >> {seen:?}"
        );
        script(&project, host, &format!("{note}\nexec {:?} \"$@\"", pinned().unwrap().join(host)));
    }

    let before = (project.files("."), project.files("../home"));
    let (mut command, temporary) = confine(&project, project.verifier(""));
    command.envs(
        ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY", "GH_TOKEN"].map(|name| (name, SECRET)),
    );
    let run = Run::of(command.envs([("ANTHROPIC_BASE_URL", &url), ("HTTP_PROXY", &url)])).exits(0);

    let seen = String::from_utf8_lossy(&fs::read(seen).unwrap()).into_owned();
    assert!(seen.contains("rolecast guard --host codex"), "the scripts saw no copy");
    assert!(![seen, run.stdout, run.stderr].concat().contains(SECRET));
    assert!(!ran.exists() && !reached.load(Ordering::Relaxed));
    assert!(before == (project.files("."), project.files("../home")));
    assert_eq!(fs::read_dir(temporary).unwrap().count(), 0);
}

#[test]
fn another_provider_is_refused() {
    let Some(project) = Project::guarded() else { return };
    project.write(".claude/settings.local.json", r#"{"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}"#);
    let report = project.verify("claude");
    assert_eq!(report.host["ran"], false);
    report.run.exits(2).says("past the stand-in");
}

/// A host that starts a process of its own and then hangs.
fn hanging(arguments: &str) -> (Sandbox, Command, PathBuf) {
    let sandbox = Sandbox::with_policy(SMALL);
    sandbox.run("generate").exits(0);
    let pid = sandbox.root.join("pid");
    let hang = format!("sleep 600 &\necho $! > {pid:?}.new; mv {pid:?}.new {pid:?}; wait");
    script(&sandbox, "codex", &format!("[ \"$1\" = --version ] && exec echo 1.0.0\n{hang}"));
    let (command, temporary) =
        confine(&sandbox, sandbox.command(&format!("verify --host codex {arguments}")));
    (sandbox, command, temporary)
}

#[track_caller]
fn assert_gone(sandbox: &Sandbox, temporary: PathBuf) {
    let state =
        Run::of(sandbox.program("ps").args(["-o", "stat=", "-p", sandbox.read("../pid").trim()])).stdout;
    // One that nobody has reaped yet is dead all the same.
    assert!(state.trim().is_empty() || state.trim().starts_with('Z'), "{state}");
    assert_eq!(fs::read_dir(temporary).unwrap().count(), 0);
}

#[test]
fn a_time_out_shows_progress_and_leaves_nothing() {
    let (sandbox, mut command, temporary) = hanging("--timeout 7");
    Run::of(&mut command).exits(2).says("Codex is still running").says("made no progress for 7 seconds");
    assert_gone(&sandbox, temporary);
}

#[test]
fn an_interrupt_leaves_nothing() {
    let (sandbox, mut command, temporary) = hanging("");
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while !sandbox.root.join("pid").exists() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(20));
    }
    Run::of(sandbox.program("sh").args(["-c", &format!("kill -INT {}", child.id())])).exits(0);
    assert_eq!(child.wait().unwrap().code(), Some(2));
    assert_gone(&sandbox, temporary);
}

#[test]
fn the_path_of_a_role_brings_no_other_kind_of_file_into_the_copy() {
    let sandbox =
        Sandbox::with_policy(&format!("{SMALL}    hosts: {{ claude: {{ path: tools/start.js }} }}\n"));
    sandbox.run("generate").exits(0);
    let listing = sandbox.root.join("listing");
    let list = format!("find . -type f >> {listing:?}");
    script(&sandbox, "claude", &format!("[ \"$1\" = --version ] && exec echo 9.0.0\n{list}"));
    let (mut command, _) = confine(&sandbox, sandbox.command("verify --host claude"));
    Run::of(&mut command).exits(2).says("did not get as far as asking its model");

    let copied = sandbox.read("../listing");
    assert!(copied.contains("builder.md") && !copied.contains("start.js"), "{copied}");
}
