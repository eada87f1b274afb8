//! `verify --profile` starts a host as `launch` does.

use serde_json::Value;

use super::{Project, Report};
use crate::support::{Run, Sandbox};

const POLICY: &str = include_str!("../../policies/profiles.yaml");

fn verify_budget(project: &Project, host: &str) -> Report {
    project.verify_with(host, |command| command.args(["--profile", "budget"]))
}

fn choice(agent: &Value) -> [&Value; 2] {
    [&agent["model"], &agent["effort"]]
}

fn a_profile_and_the_personal_layer_are_proved() {
    let project = Project::new(POLICY);
    project.write("rolecast.local.yaml", "main: { effort: low }\n");
    let before = project.files(".");
    for (host, standard, holder) in
        [("codex", "gpt-5.6-terra", "guard"), ("claude", "claude-sonnet-5-6", "host")]
    {
        let report = verify_budget(&project, host).passes().held("reviewer", "access", holder);
        assert_eq!(choice(report.agent("main")), [standard, "low"]);
        assert_eq!(choice(report.agent("builder")), [standard, "low"]);
        assert_eq!(choice(report.agent("reviewer")), [standard, "high"]);
    }
    assert_eq!(project.files("."), before);
}

fn a_variable_that_beats_the_profile_fails_it() {
    let project = Project::new(POLICY);
    let report = project.verify_with("claude", |command| {
        command.args(["--profile", "budget"]).env("CLAUDE_CODE_EFFORT_LEVEL", "high")
    });
    report.saw("builder", "effort", "high", "CLAUDE_CODE_EFFORT_LEVEL");
}

/// Each role is replaced, and has every kind of limit.
fn no_limit_is_lost_in_a_launch() {
    let profile = "profiles: { budget: { roles: { researcher: &low { model: plain, effort: low }, scribe: *low, tester: *low, clerk: *low, lead: *low } } }\n";
    let sandbox =
        Sandbox::with_policy(&(include_str!("../../cases/verify/limits.yaml").to_owned() + profile));
    sandbox.replace("rolecast.yaml", ", opencode, copilot, gemini, kilo, qwen]", "]");
    sandbox.write("skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies.\n---\nTidy up.\n");
    let project = Project::after(sandbox, "generate");
    for host in ["codex", "claude"] {
        let plain = project.verify(host).passes();
        let launched = verify_budget(&project, host).passes();
        for (name, role) in plain.host["roles"].as_object().unwrap() {
            assert_eq!(launched.agent(name)["effort"], "low");
            for (aspect, check) in role["checks"].as_object().unwrap() {
                if aspect != "model" && aspect != "effort" {
                    assert_eq!(launched.agent(name)["checks"][aspect], *check, "{host} {name} {aspect}");
                }
            }
        }
    }
    assert!(!project.project.join("started-the-real-server").exists());
}

fn an_installed_profile_is_proved() {
    let project = Project::after(Sandbox::with_policy(POLICY), "install --profile budget");
    let report = Run::of(&mut project.verifier("--user --format json")).exits(0).json();
    assert_eq!(choice(&report["hosts"]["codex"]["roles"]["builder"]), ["gpt-5.6-terra", "low"]);
    assert_eq!(choice(&report["hosts"]["claude"]["roles"]["reviewer"]), ["claude-sonnet-5-6", "high"]);
}

crate::tests! {
    a_profile_and_the_personal_layer_are_proved needs Hosts,
    a_variable_that_beats_the_profile_fails_it needs Hosts,
    no_limit_is_lost_in_a_launch needs Hosts,
    an_installed_profile_is_proved needs Hosts,
}
