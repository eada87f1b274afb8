//! A project's pack proves a host that Rolecast knows nothing of. `cases/verify/own_probe.txt` has what
//! such a probe may not do.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use super::Project;
use crate::support::{Run, Sandbox};

const PROBE: &str = "packs/odd/probe.yaml";

const POLICY: &str = "\
version: 1
targets: [./packs/odd]
models: { small: { odd: odd-1 }, large: { odd: odd-2 } }
main: { model: large, effort: low }
roles:
  builder: { description: Builds., instructions: Build it., model: small, effort: medium, access: write }
  reviewer: { description: Reviews., instructions: Review it., model: large, effort: high, access: read-only }
";

/// A project for the made-up host of `odd-host.js`.
fn with_odd_host() -> Project {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases/verify");
    let sandbox = Sandbox::with_policy(POLICY);
    for file in ["pack.yaml", "probe.yaml", "role.j2", "settings.j2"] {
        sandbox.write(&format!("packs/odd/{file}"), fs::read(cases.join("odd-pack").join(file)).unwrap());
    }
    let project = Project::after(sandbox, "generate");
    symlink(cases.join("odd-host.js"), project.root.join("bin/odd")).unwrap();
    project
}

fn a_host_that_is_unlike_the_others_is_proved_by_data_alone() {
    let report = with_odd_host().verify("odd").passes().held("reviewer", "access", "host");
    assert_eq!(report.host["version"], "3.1.4");
    for (agent, model, effort) in
        [("main", "odd-2", "low"), ("builder", "odd-1", "medium"), ("reviewer", "odd-2", "high")]
    {
        let agent = report.agent(agent);
        assert_eq!([&agent["model"], &agent["effort"]], [model, effort]);
        assert_eq!(agent["ok"], true, "{agent:#}");
    }
}

fn a_role_with_more_tools_than_its_policy_fails_there_too() {
    let project = with_odd_host();
    project.replace(".odd/roles/reviewer.json", "\"look\"", "\"look\", \"put\", \"sh\"");
    project.verify("odd").saw("reviewer", "access", "write", "edited by hand");
}

fn wrong_names_for_the_tools_that_write_are_no_proof() {
    let project = with_odd_host();
    project.write("packs/odd/pack.yaml", project.read("packs/odd/pack.yaml").replace("[put]", "[save]"));
    project.verify("odd").fails("no agent is offered a tool of `host.tools.edit`");
}

fn a_spawn_that_starts_nothing_is_blamed_on_the_probe() {
    let project = with_odd_host();
    project.replace(PROBE, "ask_{{ role }}", "call_{{ role }}");
    project.verify("odd").fails("the probe's `spawn` starts no child").run.says("`ask_builder`").says(PROBE);
}

fn a_tool_that_the_pack_does_not_know_is_blamed_on_the_pack() {
    let project = with_odd_host();
    project.replace("packs/odd/pack.yaml", "[look, done, team_mode]", "[look]");
    project.verify("odd").saw("reviewer", "access", "write", "does not say what `done` can do");
}

fn a_provider_that_is_not_sent_is_blamed_on_the_probe() {
    let project = with_odd_host();
    project.write("rolecast.yaml", POLICY.replace("odd: odd-", "odd: acme/odd-"));
    project.run("generate").exits(0);
    project.verify("odd").saw("builder", "model", "odd-1", "with its provider").run.says("providers: [acme]");

    project.append(PROBE, "models: { providers: [acme] }\n");
    project.verify("odd").passes();
}

fn the_transcript_has_each_request_and_answer() {
    let project = with_odd_host();
    Run::of(&mut project.verifier("--host odd --transcript ../run.json")).exits(0);
    let transcript: serde_json::Value = project.read("../run.json").parse().unwrap();
    let requests = &transcript["odd"]["requests"];
    assert_eq!(requests[0]["answer"]["text"], "A title");
    assert_eq!(requests[1]["body"]["depth"], "low");
    assert!(requests.to_string().contains(r#"{"tool":"ask_builder","input":{}}"#));
}

crate::tests! {
    a_host_that_is_unlike_the_others_is_proved_by_data_alone needs Hosts,
    a_role_with_more_tools_than_its_policy_fails_there_too needs Hosts,
    wrong_names_for_the_tools_that_write_are_no_proof needs Hosts,
    a_spawn_that_starts_nothing_is_blamed_on_the_probe needs Hosts,
    a_tool_that_the_pack_does_not_know_is_blamed_on_the_pack needs Hosts,
    a_provider_that_is_not_sent_is_blamed_on_the_probe needs Hosts,
    the_transcript_has_each_request_and_answer needs Hosts,
}
