//! Each way to get Rolecast. Here it is the crate's archive, which, installed away from the checkout,
//! is all that the binary needs.

#[cfg(unix)]
mod action;
#[cfg(unix)]
mod commit_hook;
#[cfg(unix)]
mod installers;
#[cfg(unix)]
mod machine;

use std::path::Path;
use std::process::Command;

use crate::support::hosts::Hosts;
use crate::support::{Run, Sandbox};

fn the_packaged_crate_installs_and_runs() {
    let (sandbox, root) = (Sandbox::new(), Path::new(env!("CARGO_MANIFEST_DIR")));
    // A folder of its own, since the running `cargo test` may hold the usual one.
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("packaging");
    let cargo = |arguments: &str, folder: &Path| {
        let mut command = Command::new(env!("CARGO"));
        Run::of(
            command
                .args(shlex::split(arguments).unwrap())
                .current_dir(folder)
                .env("CARGO_TARGET_DIR", &target),
        )
        .exits(0);
    };
    cargo("package --package rolecast --no-verify --allow-dirty", root);
    let name = concat!("rolecast-", env!("CARGO_PKG_VERSION"));
    // With the archive's fixed times, cargo would take its last build for current.
    Run::of(
        sandbox
            .program("tar")
            .arg("-xmzf")
            .arg(target.join(format!("package/{name}.crate")))
            .arg("-C")
            .arg(&sandbox.root),
    )
    .exits(0);
    cargo("install --debug --locked --path . --root ../installed", &sandbox.root.join(name));
    std::fs::remove_dir_all(sandbox.root.join(name)).unwrap();

    let installed = |arguments: &str| {
        let mut command = sandbox.program(sandbox.root.join("installed/bin/rolecast"));
        let folders = ["installed/bin", "bin"].map(|folder| sandbox.root.join(folder));
        let path = std::env::join_paths(folders.into_iter().chain(["/usr/bin".into(), "/bin".into()]));
        Run::of(command.args(arguments.split(' ')).env("PATH", path.unwrap()))
    };
    installed("init").exits(0);
    installed("check").exits(0);
    Hosts::of(&sandbox);
    installed("verify --host claude").exits(0).says("9 roles verified");
}

crate::tests! {
    modules: [#[cfg(unix)] action, #[cfg(unix)] commit_hook, #[cfg(unix)] installers],
    the_packaged_crate_installs_and_runs needs Hosts,
}
