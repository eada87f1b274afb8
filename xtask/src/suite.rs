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
    for step in STEPS {
        succeed(program("cargo")?.args(step.split(' ')))?;
    }
    Ok(())
}

/// Installs the pinned hosts into `tests/hosts/node_modules`, unless those very ones are there.
fn install_hosts() -> Result<()> {
    let hosts = root().join("tests/hosts");
    let lock = hosts.join("package-lock.json");
    let installed = hosts.join("node_modules/.installed-lock.json");
    if let (Ok(wanted), Ok(present)) = (fs::read(&lock), fs::read(&installed))
        && wanted == present
    {
        return Ok(());
    }
    // This keeps to the lock as `npm ci` does. That refuses a lock which has Kilo's binary for Linux alone.
    succeed(program("npm")?.args(["install", "--no-save", "--no-audit", "--no-fund"]).current_dir(&hosts))?;
    fs::copy(&lock, &installed).map_err(|error| Diagnostic::io("write", installed.display(), &error))?;
    Ok(())
}
