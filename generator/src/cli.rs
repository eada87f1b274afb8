//! The command line. Each command has a module with its arguments and a `run`.

pub mod audit;
mod check;
mod detach;
mod diff;
mod explain;
mod generate;
mod goal;
mod guard;
mod handoff;
mod help;
mod import;
mod init;
mod install;
mod launch;
mod manual;
mod mock_server;
mod pack;
mod profile;
mod route;
pub mod text;
mod update;
mod verify;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand, ValueEnum};
use schemars::JsonSchema;
use serde::Serialize;

use self::text::Terminal;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::ops::project::{self, Project};
use crate::policy::{self, Policy};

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
    Diff(diff::Args),
    Explain(explain::Args),
    Route(route::Args),
    Handoff(handoff::Args),
    Goal(goal::Args),
    Launch(launch::Args),
    Verify(verify::Args),
    Guard(guard::Args),
    Import(import::Args),
    Update(update::Args),
    Detach(detach::Args),
    Install(install::Args),
    Uninstall(install::UninstallArgs),
    Audit(audit::Args),
    Pack(pack::Args),
    Completions(manual::CompletionsArgs),
    Man(manual::ManArgs),
    #[command(hide = true)]
    MockServer(mock_server::Args),
}

/// How a command ended. The order gives the exit codes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Clean,
    Finding,
    /// It could not do its job, and has said why.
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

/// What a command prints in the place of its report when it could not do its job.
#[derive(Serialize, JsonSchema)]
pub struct Failure<'a> {
    /// Always false.
    ok: bool,
    diagnostics: &'a Diagnostics,
}

/// What every command may need from its surroundings.
struct Session {
    terminal: Terminal,
    /// `--policy`
    policy: Option<PathBuf>,
}

pub fn main() -> ExitCode {
    // The grouped help is put together only for a command line that does not run anything.
    let cli = Cli::try_parse()
        .unwrap_or_else(|error| help::command().try_get_matches().err().unwrap_or(error).exit());
    let session = Session { terminal: Terminal::default(), policy: cli.policy };
    let result = match cli.command {
        Command::Init(args) => init::run(&args, &session),
        Command::Generate(args) => generate::run(&args, &session),
        Command::Check(args) => check::run(&args, &session),
        Command::Diff(args) => diff::run(&args, &session),
        Command::Explain(args) => explain::run(&args, &session),
        Command::Route(args) => route::run(&args, &session),
        Command::Handoff(args) => handoff::run(&args, &session),
        Command::Goal(args) => goal::run(&args, &session),
        Command::Launch(args) => launch::run(&args, &session),
        Command::Verify(args) => verify::run(&args, &session),
        Command::Guard(args) => guard::run(&args, &session),
        Command::Import(args) => import::run(&args, &session),
        Command::Update(args) => update::run(&args, &session),
        Command::Detach(args) => detach::run(&args, &session),
        Command::Install(args) => install::run(&args, &session),
        Command::Uninstall(args) => install::uninstall(&args, &session),
        Command::Audit(args) => audit::run(&args, &session),
        Command::Pack(args) => pack::run(&args, &session),
        Command::Completions(args) => manual::completions(&args, &session),
        Command::Man(_) => manual::man(&session),
        Command::MockServer(args) => mock_server::run(args),
    };
    let exit = result.unwrap_or_else(|problems| {
        session.terminal.diagnostics(&problems);
        Exit::Failed
    });
    ExitCode::from(exit as u8)
}

impl Session {
    fn cwd(&self) -> Result<PathBuf> {
        Ok(std::env::current_dir()
            .map_err(|error| Diagnostic::io("find", "the working directory", &error))?)
    }

    fn policy_file(&self) -> Result<PathBuf> {
        match &self.policy {
            Some(file) => Ok(file.clone()),
            None => project::find_policy(&self.cwd()?),
        }
    }

    /// Where a new policy goes. There must be none yet.
    fn new_policy_file(&self) -> Result<PathBuf> {
        let file = self.policy.clone().unwrap_or_else(|| policy::FILE_NAME.into());
        project::require_no_policy(&file)?;
        if self.policy.is_none()
            && let Ok(above) = self.policy_file()
        {
            self.terminal
                .status(&format!("This starts a second project; the one above it is {}.\n", above.display()));
        }
        Ok(file)
    }

    /// The project, with its warnings not yet shown.
    fn project(&self) -> Result<Project> {
        Project::open(&self.policy_file()?)
    }

    /// The policy alone, with its warnings shown.
    fn policy(&self) -> Result<Policy> {
        let project = self.project()?;
        self.terminal.diagnostics(&project.warnings);
        Ok(project.policy)
    }

    /// Gives a script that asked for JSON the failure as JSON too.
    fn as_json_if(&self, wants_json: bool, result: Result<Exit>) -> Result<Exit> {
        if wants_json && let Err(problems) = &result {
            self.terminal.json(&Failure { ok: false, diagnostics: problems })?;
        }
        result
    }
}
