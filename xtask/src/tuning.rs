//! Profile-guided optimisation: the binary is built to count what it runs, and then built again by those counts.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rolecast::internals::{Code, Diagnostic, Result, Terminal};

use crate::{bench, program, root, succeed, tools};

/// Unlike `RUSTFLAGS`, this takes a path with spaces. The unit separator stands between its flags.
const FLAGS: &str = "CARGO_ENCODED_RUSTFLAGS";

/// Runs `cargo` twice. It puts the binary into `folder`.
///
/// The two builds must differ in nothing but these flags. Any other setting, even `cargo build` in place of
/// `cargo zigbuild`, changes the functions' names, and the compiler then passes over the counts without a word.
pub fn build(cargo: &mut Command, folder: &Path, terminal: &Terminal) -> Result<()> {
    let merger = llvm_profdata()?;
    let counts = root().join("target").join("tuning").join("counts");
    let profile = counts.with_file_name("rolecast.profdata");
    if counts.exists() {
        fs::remove_dir_all(&counts).map_err(|error| Diagnostic::io("remove", counts.display(), &error))?;
    }

    // Zig cannot link the code that counts, which only this machine has to run.
    succeed(cargo.env(FLAGS, format!("-Cprofile-generate={}\x1f-Clinker=cc", counts.display())))?;
    terminal.status("running the benchmark's jobs, to tune the binary to them\n");
    bench::exercise(folder, terminal)?;
    succeed(program(merger)?.args(["merge", "--output"]).arg(&profile).arg(&counts))?;
    succeed(cargo.env(FLAGS, format!("-Cprofile-use={}", profile.display())))
}

/// The program that merges the counts. It must come from the same LLVM as the compiler.
fn llvm_profdata() -> Result<PathBuf> {
    const NAME: &str = "llvm-profdata";
    let libraries = PathBuf::from(ask_rustc("--print=target-libdir")?);
    let from_rustup = libraries.with_file_name("bin").join(NAME);
    if from_rustup.exists() {
        return Ok(from_rustup);
    }
    if which::which("micromamba").is_ok()
        && let Some((_, version)) = ask_rustc("-vV")?.split_once("LLVM version: ")
        && let Some((major, _)) = version.split_once('.')
    {
        return Ok(tools::from_conda("llvm", &[&format!("llvm-tools={major}")])?.join(NAME));
    }
    let problem = Diagnostic::error(Code::Io, format!("this task needs the compiler's `{NAME}`"));
    Err(problem.help("run `rustup component add llvm-tools`").into())
}

fn ask_rustc(option: &str) -> Result<String> {
    let output =
        program("rustc")?.arg(option).output().map_err(|error| Diagnostic::io("run", "rustc", &error))?;
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
