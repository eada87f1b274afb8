//! Development tasks: `cargo xtask --help`.

mod bench;
mod cross;
mod derived;
mod dist;
mod reference;
mod schema;
mod suite;
mod tools;
mod tuning;

use std::path::Path;
use std::process::{Command, ExitCode};

use clap::Parser;
use rolecast::internals::{Code, Diagnostic, Result, Terminal};

#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Task {
    /// Rewrite out/, schemas/ and the generated parts of the docs
    Generate,
    /// Show how those differ from what they should be
    Check,
    /// Install the pinned hosts and tools, and run every lint and test
    Test,
    /// Build the archive, the wheel and the npm packages into target/dist/
    Dist(dist::Args),
    /// From Linux, lint for macOS and Windows, and link for macOS
    Cross,
    /// Time every command beside the competing tools and the floor
    Bench(bench::Args),
}

fn main() -> ExitCode {
    let terminal = Terminal::default();
    let result = match Task::parse() {
        Task::Generate => derived::generate(&terminal),
        Task::Check => derived::check(&terminal),
        Task::Test => suite::run(&terminal),
        Task::Dist(args) => dist::run(&args, &terminal),
        Task::Cross => cross::run(),
        Task::Bench(args) => bench::run(&args, &terminal),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(problems) => {
            terminal.diagnostics(&problems);
            ExitCode::FAILURE
        }
    }
}

/// The repository.
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the repository")
}

/// A program from PATH, or one with a path of its own, to run in the repository.
fn program(name: impl AsRef<Path>) -> Result<Command> {
    let name = name.as_ref();
    let path = which::which(name)
        .map_err(|_| Diagnostic::error(Code::Io, format!("this task needs `{}` on PATH", name.display())))?;
    let mut command = Command::new(path);
    command.current_dir(root());
    Ok(command)
}

/// Runs a command that has to succeed.
fn succeed(command: &mut Command) -> Result<()> {
    let status = command.status().map_err(|error| Diagnostic::io("run", format!("{command:?}"), &error))?;
    if !status.success() {
        return Err(Diagnostic::error(Code::Io, format!("{command:?} failed ({status})")).into());
    }
    Ok(())
}
