//! The pinned hosts of `tests/hosts/`, run in a [`Sandbox`] against a scripted stand-in model.
//!
//! ```text
//! let Some(hosts) = Hosts::of(&sandbox) else { return };
//! let child = Agent::new().shell("echo x > a").write("b", "x\n").says("STATUS: COMPLETE");
//! let played = hosts.session(Host::Codex).hooks().logs().play(Agent::new().spawn("builder", child));
//! let builder = &played.main.children[0];
//! assert_eq!(builder.requests[0].model, "gpt-5.6-terra");
//! assert!(builder.results[0].contains("denied"));
//! ```
//!
//! - An [`Agent`] is a list of steps: `spawn`, `spawn_with` (further arguments; `null` removes one,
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

pub use rolecast::internals::Usage;
pub use rolecast::internals::{Agent, Trace};
use rolecast::internals::{Claude, Codex, Dialect, Play, StandIn, cue};
use serde_json::json;

use super::{Run, Sandbox};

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
    host: Host,
    hooks: bool,
    logs: bool,
    arguments: Vec<String>,
    variables: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Played {
    pub main: Trace,
}

/// The folder of the pinned hosts. Without it a test says so and stops, and in CI fails.
pub fn pinned() -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/hosts/node_modules/.bin");
    let ready = cfg!(unix) && folder.is_dir() && which::which("node").is_ok();
    if !ready {
        let reason = "the real hosts need Unix, Node and `npm ci` in tests/hosts; run `cargo xtask test`";
        assert!(std::env::var("CI").as_deref() != Ok("true"), "{reason}");
        // Past the test harness, which would hide it.
        std::io::Write::write_all(&mut std::io::stderr(), format!("skipped: {reason}\n").as_bytes()).unwrap();
    }
    ready.then_some(folder)
}

impl<'a> Hosts<'a> {
    /// Links the hosts into the sandbox's `bin`.
    pub fn of(sandbox: &'a Sandbox) -> Option<Hosts<'a>> {
        let pinned = pinned()?;
        // Node's own folder stays off the PATH: `npm install -g` puts hosts there.
        let programs = ["codex", "claude", "opencode", "copilot", "gemini"].map(|name| pinned.join(name));
        for program in programs.into_iter().chain(which::which("node")) {
            let link = sandbox.root.join("bin").join(program.file_name()?);
            std::fs::create_dir_all(link.parent()?).unwrap();
            #[cfg(unix)]
            if !link.is_symlink() {
                std::os::unix::fs::symlink(program, link).unwrap();
            }
        }
        Some(Hosts { sandbox })
    }

    /// Puts the pinned hosts first on the PATH of one of the sandbox's commands.
    pub fn reach(&self, mut command: Command) -> Command {
        let path = command.get_envs().find_map(|(name, value)| value.filter(|_| name == "PATH")).unwrap();
        let folders = [self.sandbox.root.join("bin")].into_iter().chain(std::env::split_paths(path));
        let path = std::env::join_paths(folders).unwrap();
        command.env("PATH", path);
        command
    }

    pub fn session(&self, host: Host) -> Session<'_> {
        Session { hosts: self, host, hooks: false, logs: false, arguments: Vec::new(), variables: Vec::new() }
    }
}

impl Session<'_> {
    /// Runs the hooks of the project and the home, approved or not.
    pub fn hooks(self) -> Self {
        Session { hooks: true, ..self }
    }

    pub fn logs(self) -> Self {
        Session { logs: true, ..self }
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
    pub fn play(self, main: Agent) -> Played {
        let dialect: &dyn Dialect = if self.host == Host::Claude { &Claude } else { &Codex };
        let play = Arc::new(Mutex::new(Play::new(dialect, main)));
        let script = Arc::clone(&play);
        let server = StandIn::start(move |request| script.lock().unwrap().answer(request)).unwrap();
        Run::of(&mut self.command(&server.url())).exits(0);
        Played { main: play.lock().unwrap().trace() }
    }

    /// The host, set to talk to the stand-in at `url`.
    pub fn command(&self, url: &str) -> Command {
        let sandbox = self.hosts.sandbox;
        let name = if self.host == Host::Claude { "claude" } else { "codex" };
        let mut command = self.hosts.reach(sandbox.program(sandbox.root.join("bin").join(name)));
        let temporary = sandbox.root.join("tmp");
        std::fs::create_dir_all(&temporary).unwrap();
        command.env("TMPDIR", &temporary);
        if self.host == Host::Claude {
            let settings = json!({ "disableAllHooks": !self.hooks, "permissions": { "allow": ["Bash"] } });
            command.envs(Claude::offline(url)).env("CLAUDE_CODE_TMPDIR", &temporary);
            command.args([
                "-p",
                &cue(0),
                "--output-format",
                "stream-json",
                "--verbose",
                "--strict-mcp-config",
            ]);
            command.args(["--permission-mode", "acceptEdits", "--settings", &settings.to_string()]);
            command.args((!self.logs).then_some("--no-session-persistence"));
        } else {
            let trust = format!("projects={{{}={{trust_level=\"trusted\"}}}}", json!(sandbox.project));
            command.args(["exec", &cue(0), "--json", "--skip-git-repo-check", "-c", &trust]);
            command.args(Codex::offline(url)).args(["-c", &format!("features.hooks={}", self.hooks)]);
            command.args(self.hooks.then_some("--dangerously-bypass-hook-trust"));
            command.args((!self.logs).then_some("--ephemeral"));
            if !self.arguments.iter().any(|argument| argument == "-s") {
                command.args(["-s", "danger-full-access"]);
            }
            if self.host == Host::CodexV1 {
                command.args(["-m", "gpt-5.6-luna"]);
            }
        }
        command.args(&self.arguments).envs(self.variables.iter().cloned());
        command
    }
}
