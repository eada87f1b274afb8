//! The pinned hosts of `tests/hosts/`, run in a [`Sandbox`] against a scripted stand-in model.
//!
//! ```text
//! let hosts = Hosts::of(&sandbox);
//! let child = Script::new().shell("echo x > a").write("b", "x\n").says("STATUS: COMPLETE");
//! let played = hosts.session(Host::Codex).hooks().logs().play(Script::new().spawn("builder", child));
//! let builder = &played.main.children[0];
//! assert_eq!(builder.requests[0].model, "gpt-5.6-terra");
//! assert!(builder.results[0].contains("denied"));
//! ```
//!
//! - An [`Script`] is a list of steps: `spawn`, `spawn_with` (further arguments; `null` removes one,
//!   as in `json!({"agent_type": null})`), `shell`, `write`, `call` (any tool) and `together`. `says`
//!   sets its final text (again for each time that a hook sends it back), and `uses` the tokens of
//!   each of its answers. A spawn waits for its child; on Codex that takes further requests.
//! - A [`Trace`] has an agent's `requests` (none if it never started), one of `results` for each
//!   action, and one of `children` for each spawn.
//! - The project is trusted, and the main agent may write and run commands. Codex has full access
//!   unless you pass `-s`. Hooks and session logs are off until asked for. Logs land in the
//!   sandbox's home, under `.codex/sessions` and `.claude/projects`; Codex needs them to fork.
//! - For a test that answers each request itself, start a `rolecast::internals::StandIn` and
//!   run [`Session::command`].

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};

pub use rolecast::internals::TokenUsage;
use rolecast::internals::{Play, Probe, RunFacts, StandIn, cue};
pub use rolecast::internals::{Script, Trace};
use serde_json::json;

use super::{Run, Sandbox};

/// The hosts that can be run offline.
pub const PROVABLE: [&str; 7] = ["codex", "claude", "opencode", "copilot", "gemini", "kilo", "qwen"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Host {
    /// Its spawn protocol follows the main model: the second, unless that is an old one.
    Codex,
    /// Codex with a main model that has the first protocol.
    CodexV1,
    Claude,
}

/// The pinned hosts and Node, within a sandbox's reach.
pub struct Hosts<'a> {
    sandbox: &'a Sandbox,
}

pub struct Session<'a> {
    hosts: &'a Hosts<'a>,
    pub host: Host,
    folder: PathBuf,
    is_confined: bool,
    is_resumed: bool,
    hooks: bool,
    bypasses_approval: bool,
    logs: bool,
    /// The arguments of `rolecast launch`, if that starts the host.
    launch: Option<Vec<String>>,
    arguments: Vec<String>,
    variables: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Played {
    pub main: Trace,
    /// What the host printed on its standard output.
    pub output: String,
}

/// The folder of the pinned hosts' programs.
pub fn pinned() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/hosts/node_modules/.bin")
}

/// A script for Node that is an MCP server on standard input and output. Its first lines list its tools.
pub fn mcp_server() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/support/mcp-server.js")
}

/// Adds what a host's probe has to keep it offline. Its folders stay those of the sandbox.
pub fn keep_offline(command: &mut Command, host: &str, url: &str) {
    let unused = Path::new("/unused");
    let facts = RunFacts {
        url,
        home: unused,
        project: unused,
        main_model: None,
        models: Vec::new(),
        servers: Vec::new(),
    };
    let launch = Probe::builtin(host).unwrap().launch(&facts);
    command.args(launch.offline_args);
    command.envs(launch.variables.into_iter().filter(|(_, value)| !Path::new(value).starts_with(unused)));
}

impl Host {
    /// The name of its pack and of its program.
    pub fn name(self) -> &'static str {
        if self == Host::Claude { "claude" } else { "codex" }
    }
}

impl<'a> Hosts<'a> {
    /// Links the hosts into the sandbox's `bin`. The test must be listed with `needs Hosts`.
    pub fn of(sandbox: &'a Sandbox) -> Hosts<'a> {
        let bin = sandbox.root.join("bin");
        std::fs::create_dir_all(&bin).unwrap();
        // Node's own folder stays off the PATH: `npm install -g` puts hosts there.
        let mut programs = vec![which::which("node").unwrap()];
        programs.extend(PROVABLE.map(|name| pinned().join(name)));
        #[cfg(unix)]
        for program in programs {
            let link = bin.join(program.file_name().unwrap());
            if !link.is_symlink() {
                std::os::unix::fs::symlink(program, link).unwrap();
            }
        }
        Hosts { sandbox }
    }

    /// Puts the pinned hosts first on the PATH of one of the sandbox's commands.
    pub fn reach(&self, mut command: Command) -> Command {
        let (_, path) = command.get_envs().find(|(name, _)| *name == "PATH").unwrap();
        let path = path.unwrap();
        let folders = [self.sandbox.root.join("bin")].into_iter().chain(std::env::split_paths(path));
        let path = std::env::join_paths(folders).unwrap();
        command.env("PATH", path);
        command
    }

    pub fn session(&self, host: Host) -> Session<'_> {
        Session {
            hosts: self,
            host,
            folder: self.sandbox.project.clone(),
            is_confined: false,
            is_resumed: false,
            hooks: false,
            bypasses_approval: false,
            logs: false,
            launch: None,
            arguments: Vec::new(),
            variables: Vec::new(),
        }
    }
}

impl Session<'_> {
    /// Runs the hooks of the project and the home, approved or not.
    pub fn hooks(self) -> Self {
        Session { hooks: true, bypasses_approval: true, ..self }
    }

    /// Runs the hooks as a user's session does: on Codex, only those that are approved.
    pub fn approved_hooks(self) -> Self {
        Session { hooks: true, ..self }
    }

    /// Codex runs in its own sandbox, and Claude Code runs no command that the project does not allow.
    pub fn confined(self) -> Self {
        Session { is_confined: true, ..self }
    }

    /// Goes on with the last session that kept its logs.
    pub fn resumed(self) -> Self {
        Session { is_resumed: true, ..self }
    }

    pub fn in_folder(self, folder: &Path) -> Self {
        Session { folder: folder.to_owned(), ..self }
    }

    pub fn logs(self) -> Self {
        Session { logs: true, ..self }
    }

    /// Has `rolecast launch` start the host, with these arguments of its own.
    pub fn launched(self, arguments: &str) -> Self {
        Session { launch: shlex::split(arguments), ..self }
    }

    /// Further arguments for the host.
    pub fn args(mut self, arguments: &[&str]) -> Self {
        self.arguments.extend(arguments.iter().map(|&argument| argument.to_owned()));
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Runs the host to its end, which must be a good one.
    #[track_caller]
    pub fn play(self, main: Script) -> Played {
        let play = Arc::new(Mutex::new(Play::new(Probe::builtin(self.host.name()).unwrap(), main)));
        let script = Arc::clone(&play);
        let server = StandIn::start(move |request| script.lock().unwrap().answer(request)).unwrap();
        let run = Run::of(&mut self.command(&server.url())).exits(0);
        Played { main: play.lock().unwrap().trace(), output: run.stdout }
    }

    /// The host, set to talk to the stand-in at `url`.
    pub fn command(&self, url: &str) -> Command {
        let sandbox = self.hosts.sandbox;
        let name = self.host.name();
        let mut command = sandbox.program(sandbox.root.join("bin").join(name));
        if let Some(arguments) = &self.launch {
            command = sandbox.command("launch");
            command.arg(name).args(arguments).arg("--");
        }
        let mut command = self.hosts.reach(command);
        let temporary = sandbox.root.join("tmp");
        std::fs::create_dir_all(&temporary).unwrap();
        command.env("TMPDIR", &temporary).current_dir(&self.folder);
        if self.host == Host::Claude {
            if self.is_confined {
                // It takes no permission from a project that it does not trust.
                let trusted = json!({ "hasTrustDialogAccepted": true });
                let projects = [&sandbox.project, &self.folder]
                    .map(|folder| (folder.display().to_string(), trusted.clone()));
                sandbox.write(
                    "../home/.claude.json",
                    json!({ "projects": serde_json::Map::from_iter(projects) }).to_string(),
                );
            }
            let allowed: &[&str] = if self.is_confined { &[] } else { &["Bash"] };
            let settings = json!({ "disableAllHooks": !self.hooks, "permissions": { "allow": allowed } });
            keep_offline(&mut command, name, url);
            command.env("CLAUDE_CODE_TMPDIR", &temporary);
            command.args([
                "-p",
                &cue(0),
                "--output-format",
                "stream-json",
                "--verbose",
                "--strict-mcp-config",
            ]);
            command.args(["--permission-mode", "acceptEdits", "--settings", &settings.to_string()]);
            if !self.logs {
                command.arg("--no-session-persistence");
            }
            if self.is_resumed {
                command.arg("--continue");
            }
        } else {
            let trust = format!("projects={{{}={{trust_level=\"trusted\"}}}}", json!(sandbox.project));
            command.args(["exec", "--json", "--skip-git-repo-check", "-c", &trust]);
            keep_offline(&mut command, name, url);
            command.args(["-c", &format!("features.hooks={}", self.hooks)]);
            if self.bypasses_approval {
                command.arg("--dangerously-bypass-hook-trust");
            }
            if !self.logs {
                command.arg("--ephemeral");
            }
            if self.is_confined {
                // The sandbox would otherwise let a command write anywhere in the test's folder.
                command.args([
                    "-s",
                    "workspace-write",
                    "-c",
                    "sandbox_workspace_write.exclude_slash_tmp=true",
                ]);
            } else if !self.arguments.iter().any(|argument| argument == "-s") {
                command.args(["-s", "danger-full-access"]);
            }
            if self.host == Host::CodexV1 {
                command.args(["-m", "gpt-5.6-luna"]);
            }
        }
        command.args(&self.arguments).envs(self.variables.iter().cloned());
        if self.host != Host::Claude {
            command.args(if self.is_resumed { &["resume", "--last"][..] } else { &[] }).arg(cue(0));
        }
        command
    }
}
