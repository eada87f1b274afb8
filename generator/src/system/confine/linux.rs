//! Confines a script with Landlock and seccomp.

mod metadata;
mod supervisor;

use std::fmt::Display;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::{env, thread};

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    RulesetError, path_beneath_rules,
};
use rustix::process::Pid;

use self::supervisor::Supervisor;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};

/// The environment variable that makes the guard act as on a system without Landlock.
const NO_LANDLOCK: &str = "ROLECAST_NO_LANDLOCK";

/// The Landlock of Linux 6.2. Earlier versions let a process empty any file.
const LANDLOCK_VERSION: ABI = ABI::V3;

/// The path of this program, if the kernel can confine a script. The bare name would not do, because
/// the host's login shell may have another `PATH`.
pub fn launcher() -> Option<String> {
    let is_switched_off = env::var_os(NO_LANDLOCK).is_some_and(|value| !value.is_empty());
    if is_switched_off || !metadata::can_be_protected() || ruleset_against_writing().is_err() {
        return None;
    }
    let program = env::current_exe().ok()?;
    Some(program.to_str()?.to_owned())
}

/// Runs the script, and gives its exit code.
pub fn run(script: &str) -> Result<i32> {
    // This comes first, so that no signal can leave the scratch folder behind.
    let supervisor = Supervisor::start().map_err(cannot_confine)?;

    let mut writable = vec![Path::new("/dev/null"), Path::new("/dev/tty")];
    if io::stdout().is_terminal() {
        writable.push(Path::new("/dev/stdout"));
    }

    let mut command = Command::new(shell());
    command.args(["-c", "--", script]);
    // Without this, `git status` would try to write the index.
    command.env("GIT_OPTIONAL_LOCKS", "0");

    // Here-documents, `sort` and `tac` need temporary files. The host's own sandbox may allow none,
    // and the script then runs without.
    let scratch = tempfile::Builder::new().prefix("rolecast-").tempdir();
    if let Ok(scratch) = &scratch {
        command.env("TMPDIR", scratch.path());
        command.env("TMPPREFIX", scratch.path().join("zsh"));
        writable.push(scratch.path());
    }

    // Landlock and seccomp bind one thread and what it starts. That leaves this thread free to delete
    // the scratch folder afterwards.
    let joined = thread::scope(|scope| scope.spawn(|| confine_thread_and_start(command, &writable)).join());
    let child = joined.expect("nothing in the thread panics")?;
    match supervisor.wait(Pid::from_child(&child)) {
        Ok(code) => Ok(code),
        Err(error) => Err(Diagnostic::io("wait for", "the command", &error).into()),
    }
}

fn confine_thread_and_start(mut command: Command, writable: &[&Path]) -> Result<Child> {
    forbid_writing_but(writable).map_err(cannot_confine)?;
    metadata::protect().map_err(cannot_confine)?;
    match command.spawn() {
        Ok(child) => Ok(child),
        Err(error) => Err(Diagnostic::io("run", command.get_program().display(), &error).into()),
    }
}

fn cannot_confine(error: impl Display) -> Diagnostic {
    Diagnostic::error(Code::Io, format!("cannot confine the command: {error}"))
}

fn forbid_writing_but(writable: &[&Path]) -> std::result::Result<(), RulesetError> {
    let exceptions = path_beneath_rules(writable, AccessFs::from_write(LANDLOCK_VERSION));
    ruleset_against_writing()?.add_rules(exceptions)?.restrict_self()?;
    Ok(())
}

/// Fails on a kernel that cannot stop every kind of write.
fn ruleset_against_writing() -> std::result::Result<RulesetCreated, RulesetError> {
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(LANDLOCK_VERSION))?
        .create()
}

/// The shell that the host would have given the script to.
fn shell() -> PathBuf {
    let users_shell = PathBuf::from(env::var_os("SHELL").unwrap_or_default());
    if users_shell.ends_with("zsh") || users_shell.ends_with("bash") {
        return users_shell;
    }
    which::which("bash").unwrap_or_else(|_| PathBuf::from("/bin/sh"))
}
