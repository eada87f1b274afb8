//! Runs a real host until its main agent's first request.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use rolecast::internals::{ModelRequest, Reply, StandIn};
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::json;

use super::layout::Layout;
use crate::support::Sandbox;
use crate::support::hosts::{Hosts, keep_offline};

const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Host {
    Codex,
    Claude,
    OpenCode,
    Gemini,
    Copilot,
    Kilo,
    Qwen,
}

pub struct Start {
    /// `None` if the host ended, or hung, without one.
    pub request: Option<ModelRequest>,
    /// All that the host printed until then.
    pub output: String,
}

impl Host {
    pub const ALL: [Host; 7] =
        [Host::Codex, Host::Claude, Host::OpenCode, Host::Gemini, Host::Copilot, Host::Kilo, Host::Qwen];

    /// The name of its pack and of its program.
    pub fn name(self) -> &'static str {
        match self {
            Host::Codex => "codex",
            Host::Claude => "claude",
            Host::OpenCode => "opencode",
            Host::Gemini => "gemini",
            Host::Copilot => "copilot",
            Host::Kilo => "kilo",
            Host::Qwen => "qwen",
        }
    }

    /// The prefix of its agents and skills in a project.
    pub fn project_folder(self) -> &'static str {
        match self {
            Host::Codex => ".codex/",
            Host::Claude => ".claude/",
            Host::OpenCode => ".opencode/",
            Host::Gemini => ".gemini/",
            Host::Copilot => ".github/",
            Host::Kilo => ".kilo/",
            Host::Qwen => ".qwen/",
        }
    }

    pub fn start(self, sandbox: &Sandbox, layout: &Layout) -> Start {
        let (sender, receiver) = mpsc::channel();
        let server = StandIn::start(move |request| {
            // Only the main agent has tools. Before it starts, Gemini CLI may ask how hard the task is.
            if !request.tools.is_empty() {
                // Nobody listens for a second request.
                sender.send(request).ok();
            }
            let text = json!({ "complexity_reasoning": "", "complexity_score": 99 }).to_string();
            Reply { text, ..Reply::default() }
        });
        let server = server.unwrap();

        let mut command = self.command(sandbox, &server.url());
        layout.enter(sandbox, &mut command);
        let log = sandbox.root.join("tmp/output");
        let file = File::create(&log).unwrap();
        command.stdout(file.try_clone().unwrap()).stderr(file).process_group(0);
        let mut child = command.spawn().unwrap();

        let deadline = Instant::now() + PATIENCE;
        let request = loop {
            let has_ended = child.try_wait().unwrap().is_some();
            if let Ok(request) = receiver.recv_timeout(Duration::from_millis(50)) {
                break Some(request);
            }
            if has_ended || Instant::now() > deadline {
                break None;
            }
        };
        // The group is gone if the host has ended by itself.
        kill_process_group(Pid::from_child(&child), Signal::KILL).ok();
        child.wait().unwrap();
        Start { request, output: String::from_utf8_lossy(&fs::read(log).unwrap()).into_owned() }
    }

    /// The host, set to talk to the stand-in at `url`. No option here changes which files it loads.
    fn command(self, sandbox: &Sandbox, url: &str) -> Command {
        let program = sandbox.program(sandbox.root.join("bin").join(self.name()));
        let mut command = Hosts::of(sandbox).reach(program);
        let temporary = sandbox.root.join("tmp");
        fs::create_dir_all(&temporary).unwrap();
        command.env("TMPDIR", &temporary);
        match self {
            Host::Codex => {
                command.args(["exec", "go", "--json", "--skip-git-repo-check", "--ephemeral"]);
                // The descriptions tell two skills of one name apart.
                command.args(["-c", "features.omit_skill_descriptions=false"]);
            }
            Host::Claude => {
                command.args(["-p", "go", "--no-session-persistence"]).env("CLAUDE_CODE_TMPDIR", &temporary);
            }
            Host::OpenCode => {
                command.args(["run", "--title", "loads", "go"]);
                command.envs([("OPENCODE_DB", ":memory:"), ("npm_config_offline", "true")]);
            }
            Host::Kilo => {
                command.args(["run", "--title", "loads", "go"]).env("npm_config_offline", "true");
            }
            Host::Gemini => {
                command.args(["-p", "go"]);
            }
            Host::Qwen => {
                command
                    .args(["-p", "go", "--auth-type", "openai"])
                    .env("QWEN_USAGE_STATISTICS_ENABLED", "false");
            }
            Host::Copilot => {
                command.args(["-p", "go", "--allow-all-tools"]);
                // The host unpacks itself there, which is worth doing only once.
                command.env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("copilot-cache"));
            }
        }
        keep_offline(&mut command, self.name(), url);
        // As in `verify`, the stand-in refuses whatever else the host asks of the network.
        command.envs([("HTTP_PROXY", url), ("HTTPS_PROXY", url), ("NO_PROXY", "127.0.0.1")]);
        command
    }
}
