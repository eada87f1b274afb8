//! The command line. Each command has a module with its arguments and a `run`.

mod audit;
mod check;
mod generate;
mod guard;
mod import;
mod init;
mod verify;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand, ValueEnum};

use crate::diagnostic::{Diagnostic, Result};
use crate::disk::{self, Project};
use crate::report::{self, Terminal};

/// One policy for your coding agents' roles, rendered for every host.
#[derive(Parser)]
#[command(name = "rolecast", version, max_term_width = 100, after_help = EXIT_CODES)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    /// The policy file [default: rolecast.yaml, here or above]
    #[arg(long, global = true, value_name = "FILE", display_order = 100)]
    policy: Option<PathBuf>,
}

const EXIT_CODES: &str = "Exit codes: 0 all is well, 1 a finding, 2 the command could not do its job.";

#[derive(Subcommand)]
enum Command {
    Init(init::Args),
    Generate(generate::Args),
    Check(check::Args),
    Verify(verify::Args),
    Guard(guard::Args),
    Import(import::Args),
    Audit(audit::Args),
}

/// How a command ended, if it could do its job.
#[derive(Clone, Copy, PartialEq)]
enum Exit {
    Clean,
    Finding,
    /// It could not, and has said why.
    Failed,
}

impl Exit {
    fn finding_if(found: bool) -> Exit {
        if found { Exit::Finding } else { Exit::Clean }
    }
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum Format {
    #[default]
    Human,
    Json,
}

/// What every command may need from its surroundings.
struct Session {
    terminal: Terminal,
    /// `--policy`
    policy: Option<PathBuf>,
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let session = Session { terminal: Terminal::default(), policy: cli.policy };
    let result = match cli.command {
        Command::Init(args) => init::run(&args, &session),
        Command::Generate(args) => generate::run(&args, &session),
        Command::Check(args) => check::run(&args, &session),
        Command::Verify(args) => verify::run(&args, &session),
        Command::Guard(args) => guard::run(&args, &session),
        Command::Import(args) => import::run(&args, &session),
        Command::Audit(args) => audit::run(&args, &session),
    };
    ExitCode::from(
        result.inspect_err(|problems| session.terminal.diagnostics(problems)).unwrap_or(Exit::Failed) as u8,
    )
}

impl Session {
    fn cwd(&self) -> Result<PathBuf> {
        Ok(std::env::current_dir()
            .map_err(|error| Diagnostic::io("find", "the working directory", &error))?)
    }

    fn policy_file(&self) -> Result<PathBuf> {
        self.policy.clone().map_or_else(|| disk::find_policy(&self.cwd()?), Ok)
    }

    /// The project, with its warnings not yet shown.
    fn project(&self) -> Result<Project> {
        Project::open(&self.policy_file()?)
    }

    /// Gives a script that asked for JSON the failure as JSON too.
    fn as_json_if(&self, json: bool, result: Result<Exit>) -> Result<Exit> {
        if let (true, Err(problems)) = (json, &result) {
            self.terminal.json(
                &serde_json::json!({ "ok": false, "diagnostics": report::diagnostics::json(problems) }),
            )?;
        }
        result
    }
}
