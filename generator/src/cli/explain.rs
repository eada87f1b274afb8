//! `rolecast explain`: its arguments, and the choice of which answer to print.

use super::text::explain as layout;
use super::{Exit, Session};
use crate::base::diagnostic::Result;
use crate::ops::explain::{self, Selection};

const EXAMPLES: &str = "\
Examples:
  rolecast explain planner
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
    session.as_json_if(args.format == ExplainFormat::Json, print(args, session))
}

fn print(args: &Args, session: &Session) -> Result<Exit> {
    let project = session.project()?;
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
