//! Installs the pinned programs that the tasks need, each set once, into folders that git ignores.

use std::fs;
use std::path::{Path, PathBuf};

use rolecast::internals::{Diagnostic, Result};

use crate::{program, root, succeed};

/// Installs the npm packages of a folder, unless those very ones are there.
pub fn from_npm(folder: &Path) -> Result<()> {
    let lock = folder.join("package-lock.json");
    let pins = fs::read_to_string(&lock).map_err(|error| Diagnostic::io("read", lock.display(), &error))?;
    // This keeps to the lock as `npm ci` does. That refuses a lock which has Kilo's binary for Linux alone.
    unless_installed(&folder.join("node_modules/.installed-lock.json"), &pins, || {
        succeed(program("npm")?.args(["install", "--no-save", "--no-audit", "--no-fund"]).current_dir(folder))
    })
}

/// Installs packages from PyPI into `target/tools/NAME`, and gives the folder of their programs.
pub fn from_pypi(name: &str, pins: &[&str]) -> Result<PathBuf> {
    let folder = folder(name);
    let programs = folder.join(if cfg!(windows) { "Scripts" } else { "bin" });
    unless_installed(&folder.join(STAMP), &stamp(&folder, pins), || {
        succeed(program("python3")?.args(["-m", "venv", "--clear"]).arg(&folder))?;
        let mut pip = program(programs.join("python"))?;
        succeed(pip.args(["-m", "pip", "install", "--quiet", "--no-compile"]).args(pins))
    })?;
    Ok(programs)
}

/// The same for packages from conda-forge, on Unix.
pub fn from_conda(name: &str, pins: &[&str]) -> Result<PathBuf> {
    let folder = folder(name);
    unless_installed(&folder.join(STAMP), &stamp(&folder, pins), || {
        // What an interrupted installation has left would be refused.
        _ = fs::remove_dir_all(&folder);
        let mut micromamba = program("micromamba")?;
        micromamba.args(["create", "--quiet", "--yes", "--channel", "conda-forge", "--prefix"]);
        succeed(micromamba.arg(&folder).args(pins))
    })?;
    Ok(folder.join("bin"))
}

/// Zig, with the wrapper that makes it Cargo's linker. It links for any glibc, and for macOS.
pub fn zig() -> Result<PathBuf> {
    from_pypi("zig", &["ziglang==0.15.2", "cargo-zigbuild==0.24.1"])
}

/// The PATH with these folders in front.
pub fn path_with(folders: &[&Path]) -> std::ffi::OsString {
    let mut path: Vec<PathBuf> = folders.iter().map(PathBuf::from).collect();
    path.extend(std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()));
    std::env::join_paths(path).expect("the repository's path has no separator of PATH in it")
}

/// The file in a folder of tools that says what has been installed there.
const STAMP: &str = ".installed";

fn folder(name: &str) -> PathBuf {
    root().join("target").join("tools").join(name)
}

/// Such tools have their folder written into them, and so do not survive a move of the repository.
fn stamp(folder: &Path, pins: &[&str]) -> String {
    format!("{}\n{}\n", folder.display(), pins.join("\n"))
}

fn unless_installed(stamp_file: &Path, stamp: &str, install: impl FnOnce() -> Result<()>) -> Result<()> {
    if fs::read_to_string(stamp_file).is_ok_and(|present| present == stamp) {
        return Ok(());
    }
    install()?;
    Ok(fs::write(stamp_file, stamp).map_err(|error| Diagnostic::io("write", stamp_file.display(), &error))?)
}
