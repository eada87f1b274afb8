//! Everything that CI runs.

use std::fs;

use rolecast::internals::{Diagnostic, Result, Terminal};

use crate::{derived, program, root, succeed};

const STEPS: [&str; 4] = [
    "fmt --all --check",
    "check --locked --package rolecast",
    "clippy --locked --workspace --all-targets -- --deny warnings",
    "test --locked --package rolecast",
];

pub fn run(terminal: &Terminal) -> Result<()> {
    derived::check(terminal)?;
    install_hosts()?;
    STEPS.iter().try_for_each(|step| succeed(program("cargo")?.args(step.split(' '))))
}

/// Installs the pinned hosts into `tests/hosts/node_modules`, unless those very ones are there.
fn install_hosts() -> Result<()> {
    let hosts = root().join("tests/hosts");
    let (lock, installed) =
        (hosts.join("package-lock.json"), hosts.join("node_modules/.installed-lock.json"));
    if fs::read(&installed).is_ok_and(|then| fs::read(&lock).is_ok_and(|now| now == then)) {
        return Ok(());
    }
    succeed(program("npm")?.args(["ci", "--no-audit", "--no-fund"]).current_dir(&hosts))?;
    Ok(fs::copy(&lock, &installed)
        .map(drop)
        .map_err(|error| Diagnostic::io("write", installed.display(), &error))?)
}
