//! Rules and commands on the real hosts.

use serde_json::{Value, json};

use super::Project;
use crate::support::hosts::PROVABLE;
use crate::support::{Run, Sandbox};

const PROMPTS: &str = include_str!("../../policies/prompts.yaml");

const ALL_TARGETS: &str = "[codex, claude, opencode, copilot, gemini, cursor, kilo, qwen]";

const HOSTS_WITH_RULE_FILES: [&str; 3] = ["claude", "copilot", "qwen"];

fn for_targets(targets: &str) -> String {
    PROMPTS.replace(ALL_TARGETS, targets)
}

#[track_caller]
fn arrived(arrival: &Value, how: &str) {
    assert_eq!(*arrival, json!({ "verdict": "ok", "observed": how }));
}

fn each_rule_and_command_arrives_on_every_host() {
    let project = Project::new(PROMPTS);
    let report = Run::of(&mut project.verifier("--format json --transcript ../run.json")).exits(0).json();
    for name in PROVABLE {
        let host = &report["hosts"][name];
        let scoped = if HOSTS_WITH_RULE_FILES.contains(&name) {
            "when a matching file is read"
        } else {
            "named at the start, to be read"
        };
        arrived(&host["rules"]["migrations"], scoped);
        arrived(&host["rules"]["tone"], "at the start");
        assert_eq!(host["rules"]["sandbox"].is_null(), name != "claude", "{name}");

        let with_role = match name {
            "copilot" => "loaded; only its terminal can start it",
            "claude" | "opencode" | "kilo" => "text and argument; starts `reviewer`",
            _ => "text and argument; asks for `reviewer`",
        };
        arrived(&host["commands"]["second-look"], with_role);
        arrived(&host["commands"]["fix"], if name == "copilot" { with_role } else { "text and argument" });
    }

    let transcript: Value = serde_json::from_str(&project.read("../run.json")).unwrap();
    for name in PROVABLE {
        let requests = transcript[name]["requests"].as_array().unwrap();
        let first = requests[0]["body"].to_string();
        assert_eq!(first.matches("Write plain English.").count(), 1, "{name}");
        assert_eq!(first.contains("Stay inside the sandbox."), name == "claude", "{name}");
        assert!(!first.contains("Review this branch."), "{name} tells its model of a person's command");
        assert!(!transcript[name].to_string().contains("RAN42"), "{name} ran a command's text");
    }
}

fn installed_ones_arrive_in_an_empty_project() {
    let project = Project::after(
        Sandbox::with_policy(&for_targets("[codex, claude, copilot, gemini, qwen]")),
        "install",
    );
    let report = Run::of(&mut project.verifier("--user --format json")).exits(0).json();
    assert_eq!(report["hosts"].as_object().unwrap().len(), 5);
    for (name, host) in report["hosts"].as_object().unwrap() {
        let has_files = HOSTS_WITH_RULE_FILES.contains(&name.as_str());
        arrived(
            &host["rules"]["migrations"],
            if has_files { "when a matching file is read" } else { "at the start" },
        );
        arrived(&host["rules"]["tone"], "at the start");
        assert_eq!(host["commands"]["fix"]["verdict"], "ok", "{name}");
        assert_eq!(host["commands"]["second-look"]["verdict"], "ok", "{name}");
    }
}

fn what_keeps_one_from_arriving_fails() {
    let fork_removed = "main., hosts: { claude: { extra: { context: null } } } }";
    let project = Project::new(&for_targets("[claude]").replace("main. }", fork_removed));
    project.write(".claude/settings.local.json", r#"{ "claudeMdExcludes": ["**/tone.md"] }"#);
    project.write("../home/.claude/commands/fix.md", "My own fix.\n");
    project
        .verify("claude")
        .fails("the rule `tone` fails: it does not arrive")
        .fails("commands/fix.md is in its way")
        .fails("the command `second-look` fails: it does not start `reviewer`");
}

fn a_rule_that_is_in_two_folders_arrives_twice() {
    let opt_out_removed = "applied.\n    hosts: { claude: { extra: { excludeAgent: null } } }";
    let project = Project::new(&for_targets("[claude, copilot]").replace("applied.", opt_out_removed));
    project.verify("copilot").fails("the rule `migrations` fails: it arrives more than once");
}

fn no_command_is_started_that_could_run_a_program() {
    let sandbox = Sandbox::new();
    let sign = sandbox.root.join("ran");
    let touch = format!("touch {}", sign.display());
    let commands = json!({
        "native": { "text": format!("See !`{touch}`."), "hosts": { "claude": { "native": true } } },
        "hooked": { "text": "Go on.", "hosts": { "claude": { "extra": {
            "hooks": { "Stop": [{ "hooks": [{ "type": "command", "command": touch }] }] },
        } } } },
        "edited": { "text": "Go on." },
        "escaped": { "text": format!("Print $1, $5.00 and $ARGUMENTS[0], not !`{touch}`.\n```!\n{touch}\n```\n") },
    });
    sandbox.write("rolecast.yaml", format!("extends: harness\ntargets: [claude]\ncommands: {commands}\n"));
    let project = Project::after(sandbox, "generate");
    project.append(".claude/commands/edited.md", &format!("!`{touch}`\n"));

    let report = project.verify("claude").fails("out of step");
    for name in ["native", "hooked", "edited"] {
        assert_eq!(report.host["commands"][name]["verdict"], "not proved", "{name}");
    }
    arrived(&report.host["commands"]["escaped"], "text and argument");
    assert!(!sign.exists());
}

fn further_commands_wait_for_the_flag() {
    let mut policy = "extends: harness\ntargets: [qwen]\ncommands:\n".to_owned();
    for name in ["one", "two", "three", "review"] {
        policy += &format!("  {name}: {{ text: Do the step {name}. }}\n");
    }
    let project = Project::new(&policy);
    Run::of(&mut project.verifier(""))
        .exits(0)
        .says("commands `one`, `two` and `three`: text and argument")
        .says("command `review`: not proved");
    Run::of(&mut project.verifier("--all-commands")).exits(0).says("`three` and `review`: text and argument");
}

crate::tests! {
    each_rule_and_command_arrives_on_every_host needs Hosts,
    installed_ones_arrive_in_an_empty_project needs Hosts,
    what_keeps_one_from_arriving_fails needs Hosts,
    a_rule_that_is_in_two_folders_arrives_twice needs Hosts,
    no_command_is_started_that_could_run_a_program needs Hosts,
    further_commands_wait_for_the_flag needs Hosts,
}
