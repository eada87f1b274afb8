//! A copy of a built-in pack is proved on the real host, and has no say in what is copied for a run.

use std::fs;

use serde_json::json;

use super::Project;
use crate::support::{Run, SMALL, Sandbox};

const MANIFEST: &str = "packs/mine/pack.yaml";

/// A project whose one target is a copy of Codex's pack, under the name `mine`.
fn with_renamed_copy() -> Sandbox {
    let sandbox = Sandbox::with_policy(SMALL);
    sandbox.run("pack eject codex").exits(0);
    fs::rename(sandbox.project.join("packs/codex"), sandbox.project.join("packs/mine")).unwrap();
    sandbox.replace(MANIFEST, "version: 1\n", "version: 1\nname: mine\n");
    let policy = SMALL
        .replace("[codex, claude]", "[./packs/mine]")
        .replace("codex:", "mine:")
        .replace("enforce: false", "main: { model: frontier, effort: low }");
    sandbox.write("rolecast.yaml", policy);
    sandbox
}

fn a_renamed_copy_is_proved_under_its_own_name() {
    let project = Project::after(with_renamed_copy(), "generate");
    let report = project.verify("mine").passes().held("reviewer", "access", "guard");
    assert_eq!(report.host["version"], "0.177.4");
    assert_eq!(report.agent("builder")["model"], "gpt-5.6-luna");
    Run::of(&mut project.verifier("--host codex")).exits(2).says("unknown host `codex`");
}

fn a_renamed_copy_that_is_installed_for_the_user() {
    let project = Project::after(with_renamed_copy(), "install --set-main");
    let report = project.verify_with("mine", |command| command.arg("--user"));
    report.passes().held("reviewer", "access", "guard");
}

fn a_copy_cannot_name_another_home_or_other_files() {
    let sandbox = with_renamed_copy();
    let elsewhere = sandbox.root.join("elsewhere");
    sandbox.write("../elsewhere/config.toml", "mine = 1\n");
    sandbox.replace(
        MANIFEST,
        "{ env: [$CODEX_HOME], default: .codex }",
        &json!({ "default": elsewhere }).to_string(),
    );
    sandbox.replace(MANIFEST, "project: [.codex/config.toml]", "project: [.codex/config.toml, broken.toml]");
    let project = Project::after(sandbox, "generate");
    project.write("broken.toml", "not TOML");

    let before = project.files("../elsewhere");
    project.verify("mine").passes();
    assert_eq!(project.files("../elsewhere"), before);
}

crate::tests! {
    a_renamed_copy_is_proved_under_its_own_name needs Hosts,
    a_renamed_copy_that_is_installed_for_the_user needs Hosts,
    a_copy_cannot_name_another_home_or_other_files needs Hosts,
}
