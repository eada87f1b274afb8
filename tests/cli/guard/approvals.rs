//! What the real Codex asks its user, with the guard and without. `codex exec` never asks, so these
//! tests take the user's place at `codex app-server`.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::sync::{Arc, Mutex};

use rolecast::internals::{Approval, Codex, Format, Play, StandIn, cue, guard};
use serde_json::{Value, json};

use super::project;
use crate::support::Sandbox;
use crate::support::hosts::{Agent, Hosts};

const RULES: &str = r#"
prefix_rule(pattern = ["uname"], decision = "prompt")
prefix_rule(pattern = ["cat", "secret"], decision = "prompt")
prefix_rule(pattern = ["whoami"], decision = "forbidden")
"#;

/// Each command, and what Codex does with it under [`RULES`].
const COMMANDS: [(&str, &str); 9] = [
    ("ls", "runs"),
    ("uname -a", "asks"),
    ("cat 'secret'", "asks"),
    ("ls | grep 'a b' && uname", "asks"),
    ("ls\nuname \"it's\" 'a\\b'", "asks"),
    ("whoami", "refuses"),
    ("rm -rf secret", "asks"),
    ("for file in secret; do rm -rf $file; done", "asks"),
    ("for file in secret; do wc $file; done", "runs"),
];

struct Server {
    process: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Server {
    fn start(sandbox: &Sandbox, hosts: &Hosts<'_>, url: &str) -> Server {
        let mut command = hosts.reach(sandbox.program(sandbox.root.join("bin/codex")));
        command.arg("app-server").args(Codex::offline(url));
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
        let reply = std::iter::repeat_with(|| self.next()).find(|message| message["id"] == method).unwrap();
        reply.get("result").unwrap_or_else(|| panic!("{reply}")).clone()
    }
}

impl Drop for Server {
    /// Waiting closes its input, which ends it.
    fn drop(&mut self) {
        _ = self.process.wait();
    }
}

fn hooks(sandbox: &Sandbox) -> Vec<guard::Hook> {
    let file = sandbox.project.join(".codex/hooks.json");
    let text = std::fs::read_to_string(&file).unwrap_or_default();
    guard::hooks(&file, &rolecast::internals::document::parse(Format::Json, &text).ok().unwrap().keys)
}

/// Trusts the project and approves the guard, as its user would.
fn approve(sandbox: &Sandbox) {
    let mut config = format!("[projects.{}]\ntrust_level = \"trusted\"\n", json!(sandbox.project));
    for hook in hooks(sandbox) {
        config += &format!("[hooks.state.{}]\ntrusted_hash = \"{}\"\n", json!(hook.key), hook.hash);
    }
    sandbox.write("../home/.codex/config.toml", config);
}

fn check_prompts(enforce: bool) {
    let sandbox = project(&format!("enforce: {enforce}\n"));
    let Some(hosts) = Hosts::of(&sandbox) else { return };
    approve(&sandbox);
    sandbox.write("../home/.codex/rules/own.rules", RULES);
    sandbox.write("secret", "x\n");
    let escalated =
        json!({ "cmd": "touch escalated", "sandbox_permissions": "require_escalated", "justification": "x" });
    let reviewer = COMMANDS.iter().fold(Agent::new(), |agent, (command, _)| agent.shell(command));
    let reviewer = reviewer.call("exec", json!(format!("text(await tools.exec_command({escalated}));")));
    let play = Arc::new(Mutex::new(Play::new(&Codex, Agent::new().spawn("reviewer", reviewer))));
    let script = Arc::clone(&play);
    let model = StandIn::start(move |request| script.lock().unwrap().answer(request)).unwrap();

    let mut server = Server::start(&sandbox, &hosts, &model.url());
    let options = json!({ "approvalPolicy": "on-request", "sandbox": "workspace-write" });
    let thread = server.call("thread/start", options)["thread"]["id"].clone();
    server.call("turn/start", json!({ "threadId": thread, "input": [{ "type": "text", "text": cue(0) }] }));
    let mut asked = Vec::new();
    loop {
        let message = server.next();
        if message["method"] == "item/commandExecution/requestApproval" {
            let words = shlex::split(message["params"]["command"].as_str().unwrap()).unwrap();
            let script = words.last().unwrap().rsplit(" || exit\n").next().unwrap().to_owned();
            let decision = if script == escalated["cmd"] { "accept" } else { "decline" };
            server.send(&json!({ "id": message["id"], "result": { "decision": decision } }));
            asked.push(script);
        } else if message["method"] == "turn/completed" && message["params"]["threadId"] == thread {
            break;
        }
    }

    let results = play.lock().unwrap().trace().children.remove(0).results;
    for ((command, expected), result) in COMMANDS.iter().zip(&results) {
        let did = match asked.iter().any(|script| script == command) {
            true => "asks",
            false if result.contains("exit_code") => "runs",
            false => "refuses",
        };
        assert_eq!(did, *expected, "{command}: {result}\n{asked:?}");
    }
    // The user's yes lifts Codex's sandbox, and not the role's.
    assert_eq!(asked.last().unwrap(), "touch escalated");
    assert_eq!(sandbox.project.join("escalated").exists(), !enforce);
}

#[test]
fn codex_asks_and_refuses_without_the_guard() {
    check_prompts(false);
}

#[test]
#[cfg(target_os = "linux")]
fn codex_asks_and_refuses_the_same_for_a_confined_command() {
    check_prompts(true);
}

#[test]
fn approval_is_read_as_codex_reads_it_and_outlives_an_edit_to_the_policy() {
    let sandbox = Sandbox::with_policy(super::POLICY);
    let Some(hosts) = Hosts::of(&sandbox) else { return };
    let own = json!({ "hooks": { "PreToolUse": [{ "hooks": [{ "type": "command", "command": "true" }] }] } });
    sandbox.write(".codex/hooks.json", own.to_string());
    sandbox.run("generate").exits(0);
    let check = |theirs: &str, ours: Approval| {
        let listed = Server::start(&sandbox, &hosts, "http://127.0.0.1:9")
            .call("hooks/list", json!({ "cwds": [sandbox.project] }));
        let listed = listed["data"][0]["hooks"].as_array().unwrap().iter();
        let statuses: Vec<_> = listed
            .map(|hook| if hook["enabled"] == true { hook["trustStatus"].clone() } else { json!("off") })
            .collect();
        assert_eq!(statuses, ["untrusted", theirs, theirs]);
        let config =
            rolecast::internals::document::parse(Format::Toml, &sandbox.read("../home/.codex/config.toml"))
                .ok()
                .unwrap();
        assert_eq!(Vec::from_iter(hooks(&sandbox).iter().map(|hook| hook.approval(&config.keys))), [ours; 2]);
    };

    approve(&sandbox);
    let edited = super::POLICY.replace("read-only", "run").replace(", returns: [PASS, NEEDS_WORK]", "");
    sandbox.write("rolecast.yaml", edited + "delegation: { role_required: true }\n");
    sandbox.run("generate").exits(0);
    check("trusted", Approval::Given);

    let config = sandbox.read("../home/.codex/config.toml");
    for (old, new, theirs, ours) in [
        ("sha256:", "sha256:0", "modified", Approval::Stale),
        ("trusted_hash", "enabled = false\ntrusted_hash", "off", Approval::Disabled),
        ("trusted_hash", "# trusted_hash", "untrusted", Approval::Missing),
    ] {
        sandbox.write("../home/.codex/config.toml", config.replace(old, new));
        check(theirs, ours);
    }
}
