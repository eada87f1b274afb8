//! Each package installs from its file, offline and with no Rust, and then does the main job.

use std::fs;
use std::path::Path;

use packages::PLATFORMS;
use serde_json::{Value, json};

use super::machine::{Machine, PACKAGES, RELEASE};
use crate::support::trials::installers;
use crate::support::{Run, Sandbox};

const NPM_INSTALL: &str = "npm install --offline --no-audit --no-fund";

/// Renders a policy, finds drift, and has the guard refuse a call through the hook that was rendered.
fn does_the_main_job(machine: &Machine) {
    machine.run("rolecast init && rolecast check").exits(0).says("up to date");
    machine.sandbox.replace("rolecast.yaml", "claude: haiku", "claude: sonnet");
    machine.run("rolecast check").exits(1).says("+model: sonnet");
    machine.run("rolecast generate && rolecast check").exits(0);
    forbidden_edit(machine, "sh -c").exits(0).says(r#""permissionDecision":"deny""#);
}

/// Gives Codex's hook an edit by a read-only role. `launcher` takes the hook's text as its argument.
fn forbidden_edit(machine: &Machine, launcher: &str) -> Run {
    let hooks: Value = serde_json::from_str(&machine.sandbox.read(".codex/hooks.json")).unwrap();
    let event = json!({
        "hook_event_name": "PreToolUse",
        "cwd": machine.sandbox.project,
        "agent_id": "1",
        "agent_type": "code_mapper",
        "tool_name": "apply_patch",
        "tool_input": { "command": "*** Begin Patch\n*** Add File: a\n+x\n*** End Patch" },
    });
    let mut command = machine.command(&format!(r#"{launcher} "$HOOK" <<<"$EVENT""#));
    command.env("HOOK", hooks["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap());
    Run::of(command.env("EVENT", event.to_string()))
}

fn has_the_binary_itself_on_its_path(machine: &Machine) -> bool {
    let found = machine.run("command -v rolecast").exits(0).stdout;
    fs::read(found.trim_end()).unwrap() == RELEASE.binary
}

fn the_archive_has_the_binary() {
    let mut machine = Machine::with(&[]);
    let unpack = r#"mkdir ~/rolecast && tar -xzf "$1" -C ~/rolecast --strip-components 1"#;
    machine.run_with(unpack, &[&PACKAGES.archive]).exits(0);
    machine.add_to_path("../home/rolecast");
    assert!(has_the_binary_itself_on_its_path(&machine));
    does_the_main_job(&machine);
    assert!(machine.sandbox.read("../home/rolecast/completions/_rolecast").starts_with("#compdef"));
}

#[cfg(target_os = "linux")]
fn every_package_has_its_checksum() {
    let machine = Machine::with(&["sha256sum"]);
    let check = r#"cd "$(dirname "$1")" && sha256sum --check --strict "$1""#;
    let verdicts = machine.run_with(check, &[&PACKAGES.checksums]).exits(0).stdout;
    assert_eq!(verdicts.matches(": OK\n").count(), 5, "{verdicts}");
}

fn pip_installs_the_binary_and_removes_it() {
    let mut machine = Machine::with(&[]);
    let python = installers().join("python");
    let pip = r#""$1" -m pip --python ~/venv/bin/python"#;
    let install = format!(r#""$1" -m venv --without-pip ~/venv && {pip} install --no-index "$2""#);
    machine.run_with(&install, &[&python, &PACKAGES.wheel]).exits(0);
    machine.add_to_path("../home/venv/bin");
    assert!(has_the_binary_itself_on_its_path(&machine));
    does_the_main_job(&machine);

    machine.run_with(&format!("{pip} uninstall --yes rolecast"), &[&python]).exits(0);
    machine.run("command -v rolecast").exits(1);
}

fn uv_installs_the_binary() {
    let mut machine = Machine::with(&[]);
    let install = r#""$1/uv" tool install --offline --no-index --python "$1/python" "$2""#;
    machine.run_with(install, &[&installers(), &PACKAGES.wheel]).exits(0);
    machine.add_to_path("../home/.local/bin");
    assert!(has_the_binary_itself_on_its_path(&machine));
    does_the_main_job(&machine);
}

fn npm_installs_the_binary_for_a_user() {
    let mut machine = Machine::with(&["node", "npm"]);
    machine
        .run_with(&format!(r#"{NPM_INSTALL} --global --prefix ~/npm "$1""#), &[&PACKAGES.npm_native])
        .exits(0);
    machine.add_to_path("../home/npm/bin");
    assert!(has_the_binary_itself_on_its_path(&machine));
    does_the_main_job(&machine);
}

fn npm_installs_the_launcher_in_a_project() {
    let mut machine = Machine::with(&["node", "npm"]);
    machine.sandbox.write("package.json", "{}\n");
    machine.sandbox.write(".gitignore", "node_modules\n");
    let install = format!(r#"{NPM_INSTALL} --save-dev "$@""#);
    machine.run_with(&install, &[&PACKAGES.npm_launcher]).exits(0);
    machine.run("node_modules/.bin/rolecast check").exits(2).says("rolecast needs the package @rolecast/");
    machine.run_with(&install, &[&PACKAGES.npm_platform]).exits(0);
    assert!(!machine.sandbox.read("package-lock.json").contains("hasInstallScript"));

    machine.add_to_path("node_modules/.bin");
    does_the_main_job(&machine);
    machine.path.remove(0);

    // A hook never looks in the project, where an agent could have put a program of its own.
    forbidden_edit(&machine, "sh -c").exits(2).says("the guard did not run");
    forbidden_edit(&machine, "npm exec --offline --call").exits(0).says("deny");

    let platform_package = machine.run("echo node_modules/@rolecast/*").stdout;
    machine.add_to_path(platform_package.trim_end());
    assert!(has_the_binary_itself_on_its_path(&machine));
    forbidden_edit(&machine, "sh -c").exits(0).says("deny");
}

/// Packages for each platform, around a few bytes in the place of a binary.
fn write_every_platform(folder: &Path) {
    for platform in &PLATFORMS {
        let mut release = RELEASE.clone();
        release.platform = platform;
        release.binary = platform.target.into();
        release.write_all(folder).unwrap();
    }
}

fn pip_picks_each_platforms_wheel() {
    let machine = Machine::with(&[]);
    let folder = machine.sandbox.root.join("dist");
    write_every_platform(&folder);
    for (tag, binary, target) in [
        ("manylinux2014_x86_64", "rolecast", "x86_64-unknown-linux-gnu"),
        ("manylinux_2_17_aarch64", "rolecast", "aarch64-unknown-linux-gnu"),
        ("macosx_13_0_x86_64", "rolecast", "x86_64-apple-darwin"),
        ("macosx_15_0_arm64", "rolecast", "aarch64-apple-darwin"),
        ("win_amd64", "rolecast.exe", "x86_64-pc-windows-msvc"),
    ] {
        let options = format!("--no-index --only-binary :all: --platform {tag} --target {tag}");
        let install = format!(r#""$1/python" -m pip install {options} --find-links "$2" rolecast"#);
        machine.run_with(&install, &[&installers(), &folder]).exits(0);
        assert_eq!(machine.sandbox.read(&format!("{tag}/bin/{binary}")), target);
    }
}

fn equal_inputs_give_equal_packages() {
    let sandbox = Sandbox::new();
    for folder in ["first", "second"] {
        write_every_platform(&sandbox.project.join(folder));
    }
    assert!(sandbox.files("first") == sandbox.files("second"));
    // Each platform has four files of its own. They share the launcher and the checksums.
    assert_eq!(sandbox.files("first").len(), 4 * PLATFORMS.len() + 2);
}

/// A plain build takes the newest symbols of this machine's glibc, and so is no binary for a release.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn a_binary_for_a_newer_glibc_is_refused() {
    let listing = Run::of(Sandbox::new().program("readelf").args(["--version-info", super::machine::BINARY]))
        .exits(0)
        .stdout;
    let mut newest = 0;
    for rest in listing.split("Name: GLIBC_2.").skip(1) {
        newest = newest.max(rest.split(['.', ' ']).next().unwrap().parse().unwrap());
    }
    assert!([2, newest] > packages::OLDEST_GLIBC);
    let refusal = packages::require_oldest_system(&RELEASE.binary, RELEASE.platform.system).unwrap_err();
    assert_eq!(
        refusal.to_string(),
        format!("the binary needs glibc 2.{newest}, and its packages promise 2.17")
    );
}

crate::tests! {
    the_archive_has_the_binary,
    #[cfg(target_os = "linux")] every_package_has_its_checksum,
    pip_installs_the_binary_and_removes_it needs Installers,
    uv_installs_the_binary needs Installers,
    npm_installs_the_binary_for_a_user needs Installers,
    npm_installs_the_launcher_in_a_project needs Installers,
    pip_picks_each_platforms_wheel needs Installers,
    equal_inputs_give_equal_packages,
    #[cfg(all(target_os = "linux", target_env = "gnu"))] a_binary_for_a_newer_glibc_is_refused,
}
