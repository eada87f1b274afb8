//! Lints all code, the tests included, as macOS and Windows see it, and links the binary for macOS.
//!
//! Nothing is run. The compiler comes from conda-forge, which has the standard library for both.

use std::process::Command;

use rolecast::internals::Result;

use crate::{program, root, succeed, tools};

const MACOS: &str = "aarch64-apple-darwin";
const WINDOWS: &str = "x86_64-pc-windows-msvc";

const TOOLCHAIN: [&str; 3] =
    ["rust=1.96.0", "rust-std-aarch64-apple-darwin=1.96.0", "rust-std-x86_64-pc-windows-msvc=1.96.0"];

/// The fuzz targets are left out, since libFuzzer is C++ that needs each system's own headers.
const LINT: &str = "clippy --locked --workspace --exclude rolecast-fuzz --all-targets";

pub fn run() -> Result<()> {
    let rust = tools::from_conda("rust", &TOOLCHAIN)?;
    let zig = tools::zig()?;
    let zigbuild = zig.join("cargo-zigbuild");
    let cargo = |path, arguments: &str| -> Result<Command> {
        let mut command = program(path)?;
        command.args(arguments.split(' '));
        command.env("PATH", tools::path_with(&[&rust, &zig])).env("CARGO", rust.join("cargo"));
        command.env("CARGO_TARGET_DIR", root().join("target/cross")).env("CARGO_INCREMENTAL", "0");
        Ok(command)
    };

    succeed(&mut cargo(&zigbuild, &format!("{LINT} --target {MACOS} -- --deny warnings"))?)?;

    // The libraries in C have to compile even for a lint. Microsoft's headers cannot be had, and since
    // nothing is linked, those of MinGW serve.
    let own_cargo = rust.join("cargo");
    let mut lint = cargo(&own_cargo, &format!("{LINT} --target {WINDOWS} -- --deny warnings"))?;
    lint.env("TARGET_CC", "cargo-zigbuild zig cc -- -target x86_64-windows-gnu");
    lint.env("TARGET_AR", "cargo-zigbuild zig lib --");
    succeed(&mut lint)?;

    succeed(&mut cargo(&zigbuild, &format!("zigbuild --locked --package rolecast --target {MACOS}"))?)
}
