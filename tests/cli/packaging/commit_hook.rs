//! The hook of `.pre-commit-hooks.yaml`, run by the real pre-commit.

use std::os::unix::fs::symlink;
use std::path::Path;

use super::machine::{BINARY, Machine, REPOSITORY};
use crate::support::SMALL;
use crate::support::trials::installers;

/// A generated project, with the hook installed from a repository that has its files.
fn project_with_hook() -> Machine {
    let machine = Machine::with(&["cp"]);
    let make_repository = r#"git init --quiet ~/rolecast && cd ~/rolecast
        cp -R "$1/.pre-commit-hooks.yaml" "$1/action" .
        git add . && git commit --quiet --message hooks && git tag v1"#;
    machine.run_with(make_repository, &[Path::new(REPOSITORY)]).exits(0);

    let sandbox = &machine.sandbox;
    let hooks = sandbox.home.join("rolecast");
    let config = format!("repos: [{{ repo: {hooks:?}, rev: v1, hooks: [{{ id: rolecast-check }}] }}]\n");
    sandbox.write(".pre-commit-config.yaml", config);
    sandbox.write("service/rolecast.yaml", SMALL);
    sandbox.run("generate --policy service/rolecast.yaml").exits(0);
    machine.run_with(r#""$1/pre-commit" install && git add ."#, &[&installers()]).exits(0);
    machine
}

fn it_stops_a_commit_with_drift_and_needs_no_compiler() {
    let machine = project_with_hook();
    machine.run("git commit --message first").exits(1).says("there is no rolecast on the PATH, and no cargo");

    symlink(BINARY, machine.path[0].join("rolecast")).unwrap();
    machine.run("git commit --message first").exits(0).says("Passed");
    machine.sandbox.replace("service/rolecast.yaml", "effort: medium", "effort: low");
    machine.run("git commit --all --message second").exits(1).says("stale");

    // Outputs that are generated and not staged would be missing from the commit.
    machine.run("git add . && rolecast generate --policy service/rolecast.yaml").exits(0);
    machine.run("git commit --message second").exits(1).says("stale");
    machine.run("git commit --all --message second").exits(0);
}

/// Cargo is a stand-in here. The test of the crate's archive makes such a build with the real one.
fn without_the_binary_it_builds_once_and_keeps_to_the_lock() {
    let machine = project_with_hook();
    let cargo = format!("echo \"$*\" >> ~/builds\nmkdir -p target/bin\ncp {BINARY:?} target/bin\n");
    machine.add_script("cargo", &cargo);
    machine.run("git commit --message first").exits(0).says("Passed");
    machine.run("git commit --allow-empty --message second").exits(0).says("Passed");
    assert_eq!(machine.sandbox.read("../home/builds"), "install --quiet --locked --path . --root target\n");
    assert!(!machine.sandbox.project.join("target").exists());
}

crate::tests! {
    it_stops_a_commit_with_drift_and_needs_no_compiler needs Installers,
    without_the_binary_it_builds_once_and_keeps_to_the_lock needs Installers,
}
