//! Builds the release binary for one platform, and packs it into `target/dist/`.

use std::env::consts::EXE_SUFFIX;
use std::path::PathBuf;
use std::process::Command;

use clap::builder::PossibleValuesParser;
use packages::{OLDEST_GLIBC, OLDEST_MACOS, PLATFORMS, Platform, Release, System, Written};
use rolecast::internals::{Code, Diagnostic, Result, Terminal};

use crate::{program, root, succeed, tools, tuning};

#[derive(clap::Args)]
pub struct Args {
    /// The platform, whose standard library must be installed [default: this machine's]
    #[arg(long, value_parser = PossibleValuesParser::new(PLATFORMS.iter().map(|platform| platform.target)))]
    target: Option<String>,
    /// Build without optimisation, to try the packages sooner
    #[arg(long)]
    debug: bool,
    /// Pack this binary, and build none for the platform
    #[arg(long, value_name = "FILE", conflicts_with = "debug")]
    binary: Option<PathBuf>,
}

pub fn run(args: &Args, terminal: &Terminal) -> Result<()> {
    let platform = match args.target.as_deref().and_then(Platform::named) {
        Some(platform) => platform,
        None => current_platform()?,
    };
    let binary = match &args.binary {
        Some(binary) => {
            std::path::absolute(binary).map_err(|error| Diagnostic::io("read", binary.display(), &error))?
        }
        None if args.debug => {
            succeed(&mut cargo_build(platform)?)?;
            built_in(platform, "debug").join(platform.binary_name())
        }
        None => build_release(platform, terminal)?.join(platform.binary_name()),
    };
    let runnable =
        if Platform::current() == Some(platform) { binary.clone() } else { build_for_this_machine()? };

    let pack = || -> packages::Result<Written> {
        let release = Release::new(platform, &binary, &runnable)?;
        packages::require_oldest_system(&release.binary, platform.system)?;
        release.write_all(&root().join("target").join("dist"))
    };
    let Written { archive, wheel, npm_launcher, npm_platform, npm_native, checksums } = pack()
        .map_err(|error| Diagnostic::error(Code::Io, format!("cannot pack {}: {error}", binary.display())))?;
    for path in [archive, wheel, npm_launcher, npm_platform, npm_native, checksums] {
        terminal.out(&format!("{}\n", path.strip_prefix(root()).unwrap_or(&path).display()))?;
    }
    Ok(())
}

pub fn current_platform() -> Result<&'static Platform> {
    let problem = Diagnostic::error(Code::Usage, "there are no packages for this machine's platform");
    Ok(Platform::current().ok_or(problem.help("name another with `--target`"))?)
}

/// Builds the binary of the packages, and gives its folder.
pub fn build_release(platform: &Platform, terminal: &Terminal) -> Result<PathBuf> {
    let folder = built_in(platform, "release");
    let mut cargo = cargo_build(platform)?;
    cargo.arg("--release");
    // Tuning runs the binary through the benchmark, which is made for Linux.
    if platform.system == System::Linux && Platform::current() == Some(platform) {
        tuning::build(&mut cargo, &folder, terminal)?;
    } else {
        succeed(&mut cargo)?;
    }
    Ok(folder)
}

fn built_in(platform: &Platform, profile_folder: &str) -> PathBuf {
    root().join("target").join(platform.target).join(profile_folder)
}

fn cargo_build(platform: &Platform) -> Result<Command> {
    let mut cargo = match platform.system {
        System::Linux => {
            let [major, minor] = OLDEST_GLIBC;
            with_zig(&format!("{}.{major}.{minor}", platform.target))?
        }
        System::MacOs if !cfg!(target_os = "macos") => with_zig(platform.target)?,
        System::MacOs | System::Windows => {
            let mut cargo = program("cargo")?;
            cargo.args(["build", "--target", platform.target]);
            cargo
        }
    };
    if platform.system == System::MacOs {
        let [major, minor] = OLDEST_MACOS;
        cargo.env("MACOSX_DEPLOYMENT_TARGET", format!("{major}.{minor}"));
    }
    if platform.system == System::Windows {
        // The C runtime's DLL is not part of Windows.
        cargo.env("RUSTFLAGS", "-C target-feature=+crt-static");
    }
    cargo.args(THE_BINARY);
    Ok(cargo)
}

const THE_BINARY: [&str; 7] =
    ["--locked", "--package", "rolecast", "--bin", "rolecast", "--target-dir", "target"];

fn with_zig(target: &str) -> Result<Command> {
    let zig = tools::zig()?;
    let mut cargo = program(zig.join("cargo-zigbuild"))?;
    cargo.args(["zigbuild", "--target", target]).env("PATH", tools::path_with(&[&zig]));
    Ok(cargo)
}

/// Another platform's binary cannot print its own manual here.
fn build_for_this_machine() -> Result<PathBuf> {
    succeed(program("cargo")?.arg("build").args(THE_BINARY))?;
    Ok(root().join("target").join("debug").join(format!("rolecast{EXE_SUFFIX}")))
}
