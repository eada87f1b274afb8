//! The real hosts, started by `launch`.

use serde_json::{Value, json};

use super::{POLICY, git_status, repository};
use crate::support::Sandbox;
use crate::support::hosts::{Host, Hosts, Script, Session, Trace};

const BUDGET: &str = "--profile budget";

fn session<'a>(hosts: &'a Hosts<'a>, host: Host) -> Session<'a> {
    hosts.session(host).hooks().logs()
}

/// The model and the effort of an agent's first request.
fn choice(agent: &Trace) -> String {
    let request = agent.requests.first().expect("the agent has started");
    format!("{} {}", request.model, request.effort.as_deref().unwrap_or("-"))
}

/// The ids that a host sends for the tiers `standard` and `frontier`.
fn models(host: Host) -> [&'static str; 2] {
    match host {
        Host::Claude => ["claude-sonnet-5-6", "claude-opus-5-6"],
        Host::Codex | Host::CodexV1 => ["gpt-5.6-terra", "gpt-5.6-sol"],
    }
}

fn team() -> Script {
    Script::new().spawn("builder", Script::new()).spawn("reviewer", Script::new().says("STATUS: PASS"))
}

fn audit(sandbox: &Sandbox) -> Value {
    sandbox.run("audit --format json").exits(0).json()
}

fn check_profile(host: Host) {
    let sandbox = repository(&format!("{POLICY}delegation: {{ overrides: refuse }}\n"));
    let hosts = Hosts::of(&sandbox);
    let path = |name: &str| sandbox.project.join(name).to_string_lossy().into_owned();
    let script = || {
        let reviewer = Script::new().shell("echo x > by-shell").write(&path("by-edit"), "x\n");
        Script::new()
            .spawn("builder", Script::new().spawn("tester", Script::new()))
            .spawn("reviewer", reviewer.says("Fine.").says("STATUS: PASS"))
            .spawn("tester", Script::new())
    };
    let plain = session(&hosts, host).play(script()).main;
    let launched = session(&hosts, host).launched(BUDGET).play(script()).main;

    let [standard, frontier] = models(host);
    if host != Host::CodexV1 {
        assert_eq!(
            [&plain, &launched].map(choice),
            [frontier, standard].map(|model| format!("{model} high"))
        );
    }
    let choices = |main: &Trace| main.children.iter().map(choice).collect::<Vec<_>>();
    assert_eq!(
        choices(&plain),
        [format!("{standard} high"), format!("{frontier} high"), format!("{standard} low")]
    );
    assert_eq!(
        choices(&launched),
        [format!("{standard} low"), format!("{standard} high"), format!("{standard} low")]
    );

    // The builder has one model in both sessions, so that all which the host tells it can be compared.
    let [before, after] = [&plain, &launched].map(|main| &main.children[0].requests[0]);
    assert_eq!(before.system, after.system);
    for (before, after) in plain.children.iter().zip(&launched.children) {
        assert_eq!(before.requests[0].tools, after.requests[0].tools);
        assert_eq!(before.requests.len(), after.requests.len());
    }
    let [builder, reviewer, _] = launched.children.as_slice() else { panic!("{:?}", launched.results) };
    assert!(reviewer.requests[0].parts().any(|part| part.contains("Review it.")));
    assert!(launched.requests[0].body.to_string().contains("Reviews."), "the role has lost its description");
    assert!(!builder.children[0].has_started());
    let last_request = reviewer.requests.last().unwrap().body.to_string();
    assert!(last_request.contains("Rolecast: "), "the guard did not ask for an outcome");
    assert_eq!(git_status(&sandbox), "");

    let report = audit(&sandbox);
    let drift = report["drift"].as_array().unwrap();
    assert!(!drift.iter().any(|drift| drift["kind"] == "model" || drift["kind"] == "effort"), "{drift:#?}");
    let used =
        json!({ "profile": "budget", "host": host.name(), "source": "recorded", "sessions": 1, "runs": 3 });
    assert_eq!(report["profiles"], json!([used]));
}

fn codex_runs_a_profile_with_the_same_limits() {
    check_profile(Host::Codex);
}

fn codex_does_so_with_the_first_protocol() {
    check_profile(Host::CodexV1);
}

fn claude_runs_a_profile_with_the_same_limits() {
    check_profile(Host::Claude);
}

fn the_ledger_has_the_profile_that_the_personal_layer_chose() {
    for host in [Host::Codex, Host::Claude] {
        let profiles = "profiles: { budget: { roles: { implementer: { effort: low } } } }";
        let sandbox = repository(&format!("extends: contract-loop\n{profiles}\n"));
        let local = "profile: budget\nroles: { test_reviewer: { model: frontier, effort: low } }\n";
        sandbox.write("rolecast.local.yaml", local);
        let hosts = Hosts::of(&sandbox);
        let script = Script::new()
            .shell("rolecast goal start status=ready risk=normal freedom=local")
            .spawn("implementer", Script::new().says("STATUS: COMPLETE"))
            .spawn("test_reviewer", Script::new().says("STATUS: PASS"));
        let main = session(&hosts, host).confined().launched("").play(script).main;
        let choices: Vec<_> = main.children.iter().map(choice).collect();
        assert_eq!(choices, models(host).map(|model| format!("{model} low")));
        assert_eq!(git_status(&sandbox), "");

        // What the launch gave stays right for that session, whatever becomes of the file.
        sandbox.write("rolecast.local.yaml", "[broken");
        let report = audit(&sandbox);
        assert_eq!(report["drift"], json!([]));
        assert_eq!([&report["goals"][0]["profile"], &report["goals"][0]["end"]], ["budget", "done"]);
    }
}

fn without_a_guard_audit_goes_by_the_time_of_the_launch() {
    let sandbox = repository(POLICY);
    let hosts = Hosts::of(&sandbox);
    hosts.session(Host::Claude).logs().launched(BUDGET).play(team());
    let report = audit(&sandbox);
    assert_eq!(report["drift"], json!([]));
    assert_eq!([&report["profiles"][0]["profile"], &report["profiles"][0]["source"]], ["budget", "inferred"]);
}

/// Codex reads the file anew each time that it starts the role.
fn an_agent_in_the_sandbox_of_codex_cannot_change_a_launched_role() {
    let sandbox = repository(POLICY);
    let hosts = Hosts::of(&sandbox);
    let edit = "sed -i s/gpt-5.6-terra/gpt-5.6-sol/ .codex/.rolecast/launch/*.toml";
    let script = Script::new().shell(edit).spawn("builder", Script::new());
    let main = session(&hosts, Host::Codex).confined().launched(BUDGET).play(script).main;
    assert!(main.results[0].contains("Read-only file system"), "{}", main.results[0]);
    assert_eq!(choice(&main.children[0]), "gpt-5.6-terra low");
}

fn a_role_with_a_dot_in_its_name_is_replaced_too() {
    for host in [Host::Codex, Host::Claude] {
        let sandbox = repository(&POLICY.replace("builder:", "build.v2:"));
        let hosts = Hosts::of(&sandbox);
        let script = Script::new()
            .spawn("build.v2", Script::new())
            .spawn("reviewer", Script::new().says("STATUS: PASS"));
        let main = session(&hosts, host).launched(BUDGET).play(script).main;
        let [standard, _] = models(host);
        let choices: Vec<_> = main.children.iter().map(choice).collect();
        assert_eq!(choices, [format!("{standard} low"), format!("{standard} high")]);
    }
}

fn a_session_can_be_resumed_with_a_profile() {
    for host in [Host::Codex, Host::Claude] {
        let sandbox = repository(POLICY);
        let hosts = Hosts::of(&sandbox);
        let [standard, _] = models(host);
        let first = session(&hosts, host)
            .play(Script::new().spawn("reviewer", Script::new().says("STATUS: PASS")))
            .main;
        assert!(first.children[0].has_started());
        // Codex takes no second child under the name of an earlier one.
        let name = if host == Host::Codex { json!({ "task_name": "again" }) } else { json!({}) };
        let script = Script::new().spawn_with("reviewer", name, Script::new().says("STATUS: PASS"));
        let main = session(&hosts, host).resumed().launched(BUDGET).play(script).main;
        assert_eq!(
            [&main, &main.children[0]].map(choice),
            [format!("{standard} high"), format!("{standard} high")]
        );

        let report = audit(&sandbox);
        assert_eq!([&report["drift"], &report["profiles"][0]["runs"]], [&json!([]), &json!(1)]);
    }
}

fn the_users_own_arguments_win() {
    for (host, flag) in [(Host::Codex, "-m"), (Host::Claude, "--model")] {
        let sandbox = repository(POLICY);
        let hosts = Hosts::of(&sandbox);
        let [standard, frontier] = models(host);
        let main = session(&hosts, host).launched(BUDGET).args(&[flag, frontier]).play(team()).main;
        assert_eq!([&main.requests[0].model, &main.children[1].requests[0].model], [frontier, standard]);
    }
}

fn claude_gets_roles_that_are_too_long_for_an_argument_in_a_file() {
    let sandbox = repository(&POLICY.replace("Build it.", &"Build it. ".repeat(14_000)));
    let hosts = Hosts::of(&sandbox);
    let main = session(&hosts, Host::Claude).launched(BUDGET).play(team()).main;
    assert_eq!(choice(&main.children[0]), "claude-sonnet-5-6 low");
    assert_eq!(git_status(&sandbox), "");
}

crate::tests! {
    codex_runs_a_profile_with_the_same_limits needs Hosts,
    codex_does_so_with_the_first_protocol needs Hosts,
    claude_runs_a_profile_with_the_same_limits needs Hosts,
    the_ledger_has_the_profile_that_the_personal_layer_chose needs Hosts,
    without_a_guard_audit_goes_by_the_time_of_the_launch needs Hosts,
    an_agent_in_the_sandbox_of_codex_cannot_change_a_launched_role needs Hosts,
    a_role_with_a_dot_in_its_name_is_replaced_too needs Hosts,
    a_session_can_be_resumed_with_a_profile needs Hosts,
    the_users_own_arguments_win needs Hosts,
    claude_gets_roles_that_are_too_long_for_an_argument_in_a_file needs Hosts,
}
