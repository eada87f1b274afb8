//! `rolecast explain`: its arguments, and the choice of which answer to print.

use super::profile::ProfileArgs;
use super::text::{self, explain as layout};
use super::{Exit, Session};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::ops::explain::{self, Selection};
use crate::ops::loads;

const EXAMPLES: &str = "\
Examples:
  rolecast explain planner
  rolecast explain --host HOST --loads
  eval \"PROGRAM $(rolecast explain planner --host HOST --format args) 'Plan the migration'\"";

/// Show what each role resolves to on each host, and which line set it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// One role, or `main` [default: a table of all]
    role: Option<String>,
    /// Only this host
    #[arg(long)]
    host: Option<String>,
    /// Show each file that the host loads here, and what hides what
    #[arg(long, requires = "host", conflicts_with_all = ["role", "profile"])]
    loads: bool,
    #[command(flatten)]
    profile: ProfileArgs,
    #[arg(long, value_enum, default_value_t)]
    format: ExplainFormat,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum ExplainFormat {
    #[default]
    Human,
    Json,
    /// The host's arguments for running the role in a process of its own, quoted for a POSIX shell
    Args,
}

pub(super) fn run(args: &Args, session: &Session) -> Result<Exit> {
    let result = match &args.host {
        Some(host) if args.loads => print_loads(host, args.format, session),
        _ => print(args, session),
    };
    session.as_json_if(args.format == ExplainFormat::Json, result)
}

fn print_loads(host: &str, format: ExplainFormat, session: &Session) -> Result<Exit> {
    let terminal = &session.terminal;
    let report = loads::loads(session.policy_file().ok().as_deref(), &session.cwd()?, host)?;
    match format {
        ExplainFormat::Human => terminal.out(&text::loads::report(&report, terminal.paint))?,
        ExplainFormat::Json => terminal.json(&report)?,
        ExplainFormat::Args => {
            return Err(Diagnostic::error(Code::Usage, "`--loads` has no format `args`").into());
        }
    }
    Ok(Exit::Clean)
}

fn print(args: &Args, session: &Session) -> Result<Exit> {
    let project = args.profile.project(session)?;
    session.terminal.diagnostics(&project.warnings);
    let selection = Selection::new(&project, args.host.as_deref(), args.role.as_deref())?;
    let terminal = &session.terminal;
    match args.format {
        ExplainFormat::Human => {
            let text = match selection.agent {
                Some(id) => layout::trace(&explain::trace(&selection, id), terminal.paint),
                None => layout::overview(&explain::overview(&selection), terminal.paint),
            };
            terminal.out(&text)?;
        }
        ExplainFormat::Json => terminal.json(&explain::report(&selection))?,
        ExplainFormat::Args => terminal.data(&layout::shell_line(&explain::arguments(&selection)?)?)?,
    }
    Ok(Exit::Clean)
}
