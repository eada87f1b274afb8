//! Builds the release binary for one platform, and packs it into `target/dist/`.

use std::env::consts::EXE_SUFFIX;
use std::path::PathBuf;
use std::process::Command;

use clap::builder::PossibleValuesParser;
use packages::{OLDEST_GLIBC, OLDEST_MACOS, PLATFORMS, Platform, Release, System, Written};
use rolecast::internals::{Code, Diagnostic, Result, Terminal};

use crate::{program, root, succeed, tools};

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
    let chosen = match &args.target {
        Some(target) => Platform::named(target),
        None => Platform::current(),
    };
    let Some(platform) = chosen else {
        let problem = Diagnostic::error(Code::Usage, "there are no packages for this machine's platform");
        return Err(problem.help("name another with `--target`").into());
    };
    let binary = match &args.binary {
        Some(binary) => {
            std::path::absolute(binary).map_err(|error| Diagnostic::io("read", binary.display(), &error))?
        }
        None if args.debug => build(platform, "dev", "debug")?,
        None => build(platform, "release", "release")?,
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

/// `folder` is where Cargo puts what it builds with the profile.
fn build(platform: &Platform, profile: &str, folder: &str) -> Result<PathBuf> {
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
    succeed(cargo.args(["--profile", profile]).args(THE_BINARY))?;
    Ok(root().join("target").join(platform.target).join(folder).join(platform.binary_name()))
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
