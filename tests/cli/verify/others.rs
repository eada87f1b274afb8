//! The hosts beside Codex and Claude Code, and hosts that read each other's files.

use std::fs;

use super::Project;
use super::limits::play;
use crate::support::hosts::Script;
use crate::support::{Run, Sandbox};

/// Awkward text, inheritance, delegation, a role that one host lacks, and one that is renamed.
const ODD: &str = include_str!("../../cases/verify/odd.yaml");

fn an_odd_policy_holds_on_every_host() {
    let project = Project::new(ODD);
    let report = Run::of(&mut project.verifier("--format json")).exits(0).json();
    assert_eq!(report["hosts"].as_object().unwrap().len(), 5);
    for (name, host) in report["hosts"].as_object().unwrap() {
        let roles = &host["roles"];
        let delegates = if name == "gemini" { "no" } else { "yes" };
        assert_eq!(roles["lead"]["checks"]["delegate"]["observed"], delegates, "{name}");
        if name == "copilot" {
            assert!(roles["private"].is_null(), "{name}");
        } else {
            assert_eq!(roles["private"]["ok"], true, "{name}");
            assert_eq!(roles["plain"]["effort"], "low", "{name}");
        }
    }
}

fn without_its_twins_copilot_loads_the_claude_files() {
    let project = Project::new(ODD);
    for twin in ["private", "team/other"] {
        fs::remove_file(project.project.join(format!(".github/agents/{twin}.agent.md"))).unwrap();
    }
    project.write("../home/.copilot/agents/lead.agent.md", "---\ndescription: Mine.\n---\nMine.\n");
    project
        .verify("copilot")
        .saw("private", "started", "started", "2 missing")
        .saw("named_role", "started", "loaded twice", "2 missing")
        .saw("lead", "access", "write", "lead.agent.md in the place of the role `lead`");
}

fn gemini_needs_trust_and_each_changed_file_accepted() {
    let project = Project::new(ODD);
    project.replace("rolecast.yaml", "Lead it.", "Lead ${it}.");
    project.run("generate").exits(0).says("Gemini CLI fills in each `${name}`");
    project.write("../home/.gemini/trustedFolders.json", "{}");
    let report = project.verify("gemini").fails("Gemini CLI skips `lead` in silence").fails("does not trust");
    report
        .saw("lead", "started", "not started", "`lead` was not started")
        .run
        .says("Missing required input parameters: it");
}

fn opencode_gives_every_tool_to_a_role_with_broken_frontmatter() {
    let project = Project::new(ODD);
    project.prepend(".opencode/agents/lead.md", "<!-- mine -->\n");
    project.verify("opencode").saw("lead", "access", "write", "edited by hand");
}

fn opencode_is_not_run_with_a_provider_that_the_stand_in_cannot_play() {
    let project = Project::new(&ODD.replace("opencode: anthropic/", "opencode: elsewhere/"));
    project.verify("opencode").run.exits(2).says("`elsewhere/claude-haiku-5-5` past the stand-in");
}

fn a_role_that_is_meant_not_to_start_is_not_proved() {
    let hosts = "\n    access: inherit\n    hosts:
      claude: { extra: { tools: mcp__gh__x } }
      opencode: { extra: { disable: true } }
      copilot: { extra: { disable-model-invocation: true } }";
    let project = Project::new(&ODD.replace("Do it.", &format!("Do it.{hosts}")));
    for host in ["claude", "opencode", "copilot"] {
        let report = project.verify(host).passes();
        assert_eq!(report.agent("plain")["checks"]["started"]["verdict"], "not proved", "{host}");
        report.run.says("`plain` is not proved");
    }
}

fn unenforced_a_disabled_role_that_starts_is_a_warning() {
    let (without_renamed_role, _) = ODD.split_once("  named_role:").unwrap();
    let policy = without_renamed_role.replace("roles:", "enforce: false\nroles:");
    let project = Project::new(&policy);
    project.verify("copilot").passes().run.says("starts `private` from another host's file");
}

fn a_row_says_which_consent_gemini_lacks() {
    let project = Project::new(ODD);
    project.write("../home/.gemini/acknowledgments/agents.json", "{}");
    let table = Run::of(&mut project.verifier("--host gemini")).exits(1).stdout;
    assert!(table.contains("failed (not accepted)"), "{table}");
}

/// Starts a host where the outputs are, in a project and in the home. It must write each of `changed`.
fn what_it_writes_is_no_drift(host: &str, arguments: &[&str], changed: &[&str]) {
    let sandbox = Sandbox::new();
    Run::of(sandbox.program("git").args(["init", "-q"])).exits(0);
    sandbox.run(&format!("init --preset contract-loop --target {host}")).exits(0);
    sandbox.run("install --set-main").exits(0);
    let before = sandbox.files("..");

    play(&sandbox, host, arguments, Script::new());
    let after = sandbox.files("..");
    for &file in changed {
        assert!(after.get(file) != before.get(file), "{host} has not written {file}");
    }
    for command in ["check", "check --user", "generate"] {
        let run = sandbox.run(command).exits(0).says("up to date");
        assert!(!run.stderr.contains("warning"), "{}", run.stderr);
    }
}

fn what_kilo_writes_is_no_drift() {
    let changed = ["project/.kilo/kilo.json", "project/.kilo/.gitignore", "home/.config/kilo/kilo.json"];
    what_it_writes_is_no_drift("kilo", &["run", "--title", "test", "go"], &changed);
}

fn what_qwen_writes_is_no_drift() {
    let changed = ["project/.qwen/settings.json", "home/.qwen/settings.json"];
    what_it_writes_is_no_drift("qwen", &["-p", "go", "--auth-type", "openai"], &changed);
}

crate::tests! {
    what_kilo_writes_is_no_drift needs Hosts,
    what_qwen_writes_is_no_drift needs Hosts,
    an_odd_policy_holds_on_every_host needs Hosts,
    without_its_twins_copilot_loads_the_claude_files needs Hosts,
    gemini_needs_trust_and_each_changed_file_accepted needs Hosts,
    opencode_gives_every_tool_to_a_role_with_broken_frontmatter needs Hosts,
    opencode_is_not_run_with_a_provider_that_the_stand_in_cannot_play needs Hosts,
    a_role_that_is_meant_not_to_start_is_not_proved needs Hosts,
    unenforced_a_disabled_role_that_starts_is_a_warning needs Hosts,
    a_row_says_which_consent_gemini_lacks needs Hosts,
}
