//! What the real Codex asks its user, with the guard and without. `codex exec` never asks, so these
//! tests take the user's place at `codex app-server`.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::sync::{Arc, Mutex};

use rolecast::internals::{Approval, Format, Play, Probe, StandIn, cue, document};
use serde_json::{Value, json};

use super::{POLICY, USER_CONFIG, approve, guard_hooks, project};
use crate::support::Sandbox;
use crate::support::hosts::{Hosts, Script, keep_offline};

const RULES: &str = r#"
prefix_rule(pattern = ["uname"], decision = "prompt")
prefix_rule(pattern = ["cat", "secret"], decision = "prompt")
prefix_rule(pattern = ["whoami"], decision = "forbidden")
"#;

/// What Codex does with a command.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Handling {
    Runs,
    Asks,
    Refuses,
}

/// Each command, and what Codex does with it under [`RULES`].
const COMMANDS: [(&str, Handling); 9] = [
    ("ls", Handling::Runs),
    ("uname -a", Handling::Asks),
    ("cat 'secret'", Handling::Asks),
    ("ls | grep 'a b' && uname", Handling::Asks),
    ("ls\nuname \"it's\" 'a\\b'", Handling::Asks),
    ("whoami", Handling::Refuses),
    ("rm -rf secret", Handling::Asks),
    ("for file in secret; do rm -rf $file; done", Handling::Asks),
    ("for file in secret; do wc $file; done", Handling::Runs),
];

/// The command for which the child asks to leave Codex's sandbox.
const ESCALATED: &str = "touch escalated";

/// A running `codex app-server`.
struct Server {
    process: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Server {
    fn start(sandbox: &Sandbox, hosts: &Hosts<'_>, url: &str) -> Server {
        let mut command = hosts.reach(sandbox.program(sandbox.root.join("bin/codex")));
        keep_offline(command.arg("app-server"), "codex", url);
        let mut process =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let mut server = Server { process, lines };
        server.call("initialize", json!({ "clientInfo": { "name": "test", "version": "1" } }));
        server
    }

    fn send(&mut self, message: &Value) {
        writeln!(self.process.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn next(&mut self) -> Value {
        serde_json::from_str(&self.lines.next().unwrap().unwrap()).unwrap()
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(&json!({ "id": method, "method": method, "params": params }));
        loop {
            let message = self.next();
            if message["id"] == method {
                assert!(message.get("result").is_some(), "{message}");
                return message["result"].clone();
            }
        }
    }

    /// Runs one turn as a user who declines all but [`ESCALATED`]. Gives the scripts that Codex asked about.
    fn run_turn(&mut self) -> Vec<String> {
        let options = json!({ "approvalPolicy": "on-request", "sandbox": "workspace-write" });
        let thread = self.call("thread/start", options)["thread"]["id"].clone();
        self.call("turn/start", json!({ "threadId": thread, "input": [{ "type": "text", "text": cue(0) }] }));
        let mut asked = Vec::new();
        loop {
            let message = self.next();
            if message["method"] == "item/commandExecution/requestApproval" {
                let script = original_script(message["params"]["command"].as_str().unwrap());
                let decision = if script == ESCALATED { "accept" } else { "decline" };
                self.send(&json!({ "id": message["id"], "result": { "decision": decision } }));
                asked.push(script);
            } else if message["method"] == "turn/completed" && message["params"]["threadId"] == thread {
                return asked;
            }
        }
    }
}

impl Drop for Server {
    /// Waiting closes its input, which ends it.
    fn drop(&mut self) {
        self.process.wait().expect("the server was started");
    }
}

/// The script of a command line that starts a shell, without the guard's wrapper if it has one.
fn original_script(command_line: &str) -> String {
    let script = shlex::split(command_line).unwrap().pop().unwrap();
    match script.rsplit_once(" || exit\n") {
        Some((_wrapper, original)) => original.to_owned(),
        None => script,
    }
}

/// A child that tries each of [`COMMANDS`], and then [`ESCALATED`].
fn reviewer() -> Script {
    let mut reviewer = Script::new();
    for (command, _) in COMMANDS {
        reviewer = reviewer.shell(command);
    }
    let escalated =
        json!({ "cmd": ESCALATED, "sandbox_permissions": "require_escalated", "justification": "x" });
    reviewer.call("exec", json!(format!("text(await tools.exec_command({escalated}));")))
}

/// `enforce` is the policy's key of that name.
fn check_prompts(enforce: bool) {
    let sandbox = project(&format!("enforce: {enforce}\n"));
    let hosts = Hosts::of(&sandbox);
    approve(&sandbox);
    sandbox.write("../home/.codex/rules/own.rules", RULES);
    sandbox.write("secret", "x\n");
    let play = Arc::new(Mutex::new(Play::new(
        Probe::builtin("codex").unwrap(),
        Script::new().spawn("reviewer", reviewer()),
    )));
    let models_play = Arc::clone(&play);
    let model = StandIn::start(move |request| models_play.lock().unwrap().answer(request)).unwrap();

    let mut server = Server::start(&sandbox, &hosts, &model.url());
    let asked = server.run_turn();

    let results = play.lock().unwrap().trace().children.remove(0).results;
    for ((command, expected), result) in COMMANDS.iter().zip(&results) {
        let handling = if asked.iter().any(|script| script == command) {
            Handling::Asks
        } else if result.contains("exit_code") {
            Handling::Runs
        } else {
            Handling::Refuses
        };
        assert_eq!(handling, *expected, "{command}: {result}\n{asked:?}");
    }
    // The user's yes lifts Codex's sandbox, and not the role's.
    assert_eq!(asked.last().unwrap(), ESCALATED);
    assert_eq!(sandbox.project.join("escalated").exists(), !enforce);
}

fn codex_asks_and_refuses_without_the_guard() {
    check_prompts(false);
}

#[cfg(target_os = "linux")]
fn codex_asks_and_refuses_the_same_for_a_confined_command() {
    check_prompts(true);
}

/// Checks how Codex lists the guard's entries, after the user's own, and how Rolecast reads them.
#[track_caller]
fn check_approval(sandbox: &Sandbox, hosts: &Hosts<'_>, listed_as: &str, read_as: Approval) {
    let mut server = Server::start(sandbox, hosts, "http://127.0.0.1:9");
    let listing = server.call("hooks/list", json!({ "cwds": [sandbox.project] }));
    let mut statuses = Vec::new();
    for hook in listing["data"][0]["hooks"].as_array().unwrap() {
        statuses.push(if hook["enabled"] == true { hook["trustStatus"].as_str().unwrap() } else { "off" });
    }
    assert_eq!(statuses[0], "untrusted");
    assert_eq!(statuses[1..], [listed_as; 7]);

    let config = document::parse(Format::Toml, &sandbox.read(USER_CONFIG)).unwrap();
    let approvals: Vec<_> = guard_hooks(sandbox).iter().map(|hook| hook.approval(&config.keys)).collect();
    assert_eq!(approvals, [read_as; 7]);
}

fn approval_is_read_as_codex_reads_it_and_outlives_an_edit_to_the_policy() {
    let sandbox = Sandbox::with_policy(POLICY);
    let hosts = Hosts::of(&sandbox);
    let users_hooks =
        json!({ "hooks": { "PreToolUse": [{ "hooks": [{ "type": "command", "command": "true" }] }] } });
    sandbox.write(".codex/hooks.json", users_hooks.to_string());
    sandbox.run("generate").exits(0);
    approve(&sandbox);

    let edited = POLICY.replace("read-only", "run").replace(", returns: [PASS, NEEDS_WORK]", "");
    sandbox.write("rolecast.yaml", edited + "delegation: { role_required: true }\n");
    sandbox.run("generate").exits(0);
    check_approval(&sandbox, &hosts, "trusted", Approval::Given);

    let config = sandbox.read(USER_CONFIG);
    for (old, new, listed_as, read_as) in [
        ("sha256:", "sha256:0", "modified", Approval::Stale),
        ("trusted_hash", "enabled = false\ntrusted_hash", "off", Approval::Disabled),
        ("trusted_hash", "# trusted_hash", "untrusted", Approval::Missing),
    ] {
        sandbox.write(USER_CONFIG, config.replace(old, new));
        check_approval(&sandbox, &hosts, listed_as, read_as);
    }
}

crate::tests! {
    codex_asks_and_refuses_without_the_guard needs Hosts,
    #[cfg(target_os = "linux")] codex_asks_and_refuses_the_same_for_a_confined_command needs Hosts,
    approval_is_read_as_codex_reads_it_and_outlives_an_edit_to_the_policy needs Hosts,
}
