//! Everything that CI runs.

use std::env;

use rolecast::internals::{Result, Terminal};

use crate::{derived, program, root, succeed, tools};

const STEPS: [&str; 4] = [
    "fmt --all --check",
    "check --locked --package rolecast",
    "clippy --locked --workspace --all-targets -- --deny warnings",
    "test --locked --package rolecast",
];

/// The tests install the packages and run the commit hook with these.
const INSTALLERS: [&str; 2] = ["uv==0.14.0", "pre-commit==4.7.0"];

const SCRIPT_LINTERS: [&str; 2] = ["actionlint=1.7.12", "shellcheck=0.11.0"];

const WORKFLOWS: [&str; 3] =
    [".github/workflows/release.yml", ".github/workflows/test.yml", "docs/examples/github-actions.yml"];
const SCRIPTS: [&str; 5] =
    [".ci/run", "action/check.sh", "action/install.sh", "action/summary.sh", "action/pre-commit.sh"];

pub fn run(terminal: &Terminal) -> Result<()> {
    derived::check(terminal)?;
    tools::from_npm(&root().join("tests/hosts"))?;
    tools::from_pypi("installers", &INSTALLERS)?;
    lint_launcher()?;
    lint_scripts(terminal)?;
    for step in STEPS {
        succeed(program("cargo")?.args(step.split(' ')))?;
    }
    Ok(())
}

fn lint_launcher() -> Result<()> {
    let folder = root().join("xtask/packages/npm");
    tools::from_npm(&folder)?;
    succeed(program("npm")?.args(["run", "--silent", "lint"]).current_dir(folder))
}

fn lint_scripts(terminal: &Terminal) -> Result<()> {
    let is_ci = env::var("CI").is_ok_and(|value| value == "true");
    if !is_ci && which::which("micromamba").is_err() {
        terminal
            .status("the workflows and scripts are not linted: their linters are installed by micromamba\n");
        return Ok(());
    }
    let programs = tools::from_conda("scripts", &SCRIPT_LINTERS)?;
    succeed(program(programs.join("shellcheck"))?.args(SCRIPTS))?;
    // It hands each `run` step to the shellcheck on its PATH.
    succeed(program(programs.join("actionlint"))?.args(WORKFLOWS).env("PATH", tools::path_with(&[&programs])))
}
