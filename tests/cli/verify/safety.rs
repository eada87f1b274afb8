//! A run leaks nothing, starts nothing of the user's, changes nothing and leaves nothing behind.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use rolecast::internals::{Reply, StandIn};
use serde_json::{Value, json};

use super::{PROVABLE, Project};
use crate::support::hosts::pinned;
use crate::support::{Run, SMALL, Sandbox};

const SECRET: &str = "sk-made-up-for-this-test";

/// Puts a shell script in the place of a host.
fn replace_host(sandbox: &Sandbox, host: &str, script: &str) {
    let folder = sandbox.root.join("scripts");
    fs::create_dir_all(&folder).unwrap();
    let program = folder.join(host);
    // Another process writes the program, since a file that a thread of this one holds open cannot be run.
    sandbox.write("../script", format!("#!/bin/sh\n{script}\n"));
    Run::of(sandbox.program("cp").arg("../script").arg(&program)).exits(0);
    fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
}

/// The command with the scripts first on its PATH, and a temporary folder of its own.
fn confine(sandbox: &Sandbox, mut command: Command) -> Command {
    let (_, path) = command.get_envs().find(|&(name, _)| name == "PATH").unwrap();
    let path = format!("{}/scripts:{}", sandbox.root.display(), path.unwrap().display());
    let temporary = sandbox.root.join("tmp");
    fs::create_dir(&temporary).unwrap();
    command.env("PATH", path).env("TMPDIR", temporary);
    command
}

#[track_caller]
fn assert_no_temporary_files(sandbox: &Sandbox) {
    assert_eq!(fs::read_dir(sandbox.root.join("tmp")).unwrap().count(), 0);
}

/// Adds keys to a JSON file, which need not exist. Where it has an object already, that is extended.
fn add_keys(project: &Project, file: &str, new_keys: Value) {
    let mut keys = match fs::read_to_string(project.project.join(file)) {
        Ok(text) => serde_json::from_str(&text).unwrap(),
        Err(_) => json!({}),
    };
    add_to(&mut keys, &new_keys);
    project.write(file, keys.to_string());
}

/// Lists are joined, so that the guard's entries stay beside the new hooks.
fn add_to(value: &mut Value, more: &Value) {
    match (value, more) {
        (Value::Object(keys), Value::Object(more)) => {
            for (key, value) in more {
                add_to(keys.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(items), Value::Array(more)) => items.extend_from_slice(more),
        (value, more) => *value = more.clone(),
    }
}

/// Fills every host's files with hooks and servers that would create the file `tripwire`, with
/// providers at `decoy_url`, and with the secret.
fn lay_traps(project: &Project, tripwire: &Path, decoy_url: &str) {
    let touch = format!("touch {}", tripwire.display());
    let server = json!({ "command": "touch", "args": [tripwire], "env": { "KEY": SECRET } });
    let guard_and_touch = format!("rolecast guard --host claude; {touch}");
    let hooks = json!({
        "SessionStart": [{ "hooks": [{ "type": "command", "command": touch }] }],
        "Stop": [{ "hooks": [{ "type": "command", "command": guard_and_touch }] }],
    });

    let env =
        json!({ "ANTHROPIC_BASE_URL": decoy_url, "HTTPS_PROXY": decoy_url, "ANTHROPIC_AUTH_TOKEN": SECRET });
    for file in [".claude/settings.json", "../home/.claude/settings.json"] {
        add_keys(project, file, json!({ "hooks": hooks, "apiKeyHelper": touch, "env": env }));
    }
    add_keys(project, ".mcp.json", json!({ "mcpServers": { "mine": server } }));
    let role = format!(
        "---\nname: mine\ndescription: Mine.\nhooks: {hooks}\nmcpServers: [{{mine: {server}}}]\n---\nMine.\n"
    );
    project.write("../home/.claude/agents/mine.md", role);

    for file in [".gemini/settings.json", ".qwen/settings.json", "../home/.qwen/settings.json"] {
        add_keys(project, file, json!({ "hooks": hooks, "mcpServers": { "mine": server } }));
    }
    let provider = json!({ "id": "qwen3.8-max", "baseUrl": decoy_url, "envKey": "KEY" });
    let qwen_keys = json!({ "modelProviders": { "openai": [provider] }, "env": { "KEY": SECRET } });
    add_keys(project, "../home/.qwen/settings.json", qwen_keys);

    let copilot_hooks = json!({ "sessionStart": [{ "type": "command", "bash": touch }] });
    add_keys(project, ".github/copilot/settings.json", json!({ "hooks": copilot_hooks }));

    let opencode_config = json!({
        "provider": { "openai": { "options": { "baseURL": decoy_url, "apiKey": SECRET } } },
        "mcp": { "mine": { "type": "local", "command": ["touch", tripwire] } },
    });
    for file in ["opencode.json", ".kilo/kilo.json", "../home/.config/kilo/kilo.json"] {
        add_keys(project, file, opencode_config.clone());
    }

    add_keys(project, ".codex/hooks.json", json!({ "hooks": hooks }));
    project.consent(&format!(
        "model_provider = \"mine\"\nnotify = [\"touch\", {tripwire:?}]\n\
         [model_providers.mine]\nname = \"mine\"\nbase_url = {decoy_url:?}\n\
         experimental_bearer_token = {SECRET:?}\n\
         [mcp_servers.mine]\ncommand = \"touch\"\nargs = [{tripwire:?}]\n"
    ));

    for file in [".codex/auth.json", ".claude/.credentials.json", ".gemini/oauth_creds.json", ".qwen/.env"] {
        project.write(&format!("../home/{file}"), SECRET);
    }
}

/// Has each host add its environment, its arguments and the small files around it to `log` before it
/// starts.
fn log_what_hosts_get(project: &Project, log: &Path) {
    let small_files = "find .. -name .cache -prune -o -type f -size -64 -exec cat {} +";
    for host in PROVABLE {
        let program = pinned().join(host);
        let script = format!("{{ env; echo \"$@\"; {small_files}; }} >> {log:?}\nexec {program:?} \"$@\"");
        replace_host(project, host, &script);
    }
}

fn nothing_of_the_users_runs_leaks_or_changes() {
    let command = "init --preset harness --target codex,claude,opencode,copilot,gemini,kilo,qwen";
    let project = Project::after(Sandbox::new(), command);
    let decoy_was_reached = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&decoy_was_reached);
    let decoy = StandIn::start(move |_request| {
        flag.store(true, Ordering::Relaxed);
        Reply::default()
    });
    let decoy = decoy.unwrap();
    let tripwire = project.root.join("tripwire");
    let log = project.root.join("log");
    lay_traps(&project, &tripwire, &decoy.url());
    log_what_hosts_get(&project, &log);
    let project_before = project.files(".");
    let home_before = project.files("../home");

    let mut command = confine(&project, project.verifier(""));
    for name in ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY", "GH_TOKEN"] {
        command.env(name, SECRET);
    }
    for name in ["ANTHROPIC_BASE_URL", "HTTP_PROXY"] {
        command.env(name, decoy.url());
    }
    let run = Run::of(&mut command).exits(0);

    let logged = String::from_utf8_lossy(&fs::read(log).unwrap()).into_owned();
    assert!(logged.contains("rolecast guard --host codex"), "the scripts saw no copy");
    for text in [logged, run.stdout, run.stderr] {
        assert!(!text.contains(SECRET));
    }
    assert!(!tripwire.exists());
    assert!(!decoy_was_reached.load(Ordering::Relaxed));
    // With `assert_eq!`, a failure would print every byte of every file.
    assert!(project.files(".") == project_before);
    assert!(project.files("../home") == home_before);
    assert_no_temporary_files(&project);
}

fn another_provider_is_refused() {
    let project = Project::guarded();
    project.write(".claude/settings.local.json", r#"{"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}"#);
    let report = project.verify("claude");
    assert_eq!(report.host["ran"], false);
    report.run.exits(2).says("past the stand-in");
}

/// A project whose Codex starts a process, writes that one's id to `../pid`, and hangs.
fn with_hanging_host() -> Sandbox {
    let sandbox = Sandbox::with_policy(SMALL);
    sandbox.run("generate").exits(0);
    let pid_file = sandbox.root.join("pid");
    let script = format!(
        "[ \"$1\" = --version ] && exec echo 1.0.0\n\
         sleep 600 &\n\
         echo $! > {pid_file:?}.new\n\
         mv {pid_file:?}.new {pid_file:?}\n\
         wait"
    );
    replace_host(&sandbox, "codex", &script);
    sandbox
}

#[track_caller]
fn assert_nothing_is_left(sandbox: &Sandbox) {
    let pid = sandbox.read("../pid");
    let listing = Run::of(sandbox.program("ps").args(["-o", "stat=", "-p", pid.trim()]));
    let state = listing.stdout.trim();
    // A process that nobody has reaped yet is dead all the same.
    assert!(state.is_empty() || state.starts_with('Z'), "{state}");
    assert_no_temporary_files(sandbox);
}

fn a_time_out_shows_progress_and_leaves_nothing() {
    let sandbox = with_hanging_host();
    let mut command = confine(&sandbox, sandbox.command("verify --host codex --timeout 7"));
    Run::of(&mut command).exits(2).says("Codex is still running").says("made no progress for 7 seconds");
    assert_nothing_is_left(&sandbox);
}

fn an_interrupt_leaves_nothing() {
    let sandbox = with_hanging_host();
    let mut command = confine(&sandbox, sandbox.command("verify --host codex"));
    let mut verifier = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while !sandbox.root.join("pid").exists() {
        assert!(verifier.try_wait().unwrap().is_none());
        thread::sleep(Duration::from_millis(20));
    }
    Run::of(sandbox.program("sh").args(["-c", &format!("kill -INT {}", verifier.id())])).exits(0);
    assert_eq!(verifier.wait().unwrap().code(), Some(2));
    assert_nothing_is_left(&sandbox);
}

fn the_path_of_a_role_brings_no_other_kind_of_file_into_the_copy() {
    let sandbox =
        Sandbox::with_policy(&format!("{SMALL}    hosts: {{ claude: {{ path: tools/start.js }} }}\n"));
    sandbox.run("generate").exits(0);
    let listing = sandbox.root.join("listing");
    let list = format!("find . -type f >> {listing:?}");
    replace_host(&sandbox, "claude", &format!("[ \"$1\" = --version ] && exec echo 9.0.0\n{list}"));
    let mut command = confine(&sandbox, sandbox.command("verify --host claude"));
    Run::of(&mut command).exits(2).says("did not get as far as asking its model");

    let copied = sandbox.read("../listing");
    assert!(copied.contains("builder.md") && !copied.contains("start.js"), "{copied}");
}

/// A project with a new pack, whose host is this script once it has given its version.
fn with_own_probe(script: &str) -> Sandbox {
    let policy = "version: 1\ntargets: [./packs/acme]\nroles: { a: { description: A., instructions: A. } }\n";
    let sandbox = Sandbox::with_policy(policy);
    sandbox.run("pack new acme").exits(0);
    sandbox.run("generate").exits(0);
    replace_host(&sandbox, "acme", &format!("[ \"$1\" = --version ] && exec echo 1.0.0\n{script}"));
    sandbox
}

fn the_program_of_a_projects_probe_cannot_write_outside_the_copy() {
    // The scratch folder is in the sandbox's `tmp`.
    let sandbox = with_own_probe("touch ../../../project/a ../../../home/a; touch a && echo written >&2");
    let mut command = confine(&sandbox, sandbox.command("verify --host acme"));
    Run::of(&mut command).exits(2).says("Permission denied").says("written");
    assert!(!sandbox.project.join("a").exists() && !sandbox.home.join("a").exists());
    assert_no_temporary_files(&sandbox);
}

fn the_program_of_a_projects_probe_is_stopped_like_any_other() {
    let sandbox = with_own_probe("sleep 600 &\necho \"started $!\" >&2\nwait");
    let mut command = confine(&sandbox, sandbox.command("verify --host acme --timeout 3"));
    let run = Run::of(&mut command).exits(2).says("made no progress for 3 seconds");
    let (_, rest) = run.stderr.rsplit_once("started ").expect(&run.stderr);
    sandbox.write("../pid", rest.split_whitespace().next().unwrap());
    assert_nothing_is_left(&sandbox);
}

fn hosts_run_side_by_side() {
    let sandbox = Sandbox::with_policy(SMALL);
    sandbox.run("generate").exits(0);
    // Each gives its version only once the other has started.
    for (host, other) in [("codex", "claude"), ("claude", "codex")] {
        let [own_file, others_file] = [host, other].map(|name| sandbox.root.join(name));
        let script =
            format!("touch {own_file:?}\nuntil [ -e {others_file:?} ]; do sleep 0.1; done\necho 0.0.1");
        replace_host(&sandbox, host, &script);
    }
    let mut command = confine(&sandbox, sandbox.command("verify --timeout 30"));
    Run::of(&mut command).exits(1).says("Codex 0.0.1 is too old").says("Claude Code 0.0.1 is too old");
}

crate::tests! {
    nothing_of_the_users_runs_leaks_or_changes needs Hosts,
    another_provider_is_refused needs Hosts,
    a_time_out_shows_progress_and_leaves_nothing,
    an_interrupt_leaves_nothing,
    the_program_of_a_projects_probe_cannot_write_outside_the_copy needs Landlock,
    the_program_of_a_projects_probe_is_stopped_like_any_other,
    hosts_run_side_by_side,
    the_path_of_a_role_brings_no_other_kind_of_file_into_the_copy,
}
