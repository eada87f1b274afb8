//! `rolecast handoff`: its arguments, and the choice of which form to print.

use super::{Exit, Session};
use crate::base::diagnostic::Result;
use crate::ops::handoff;

/// Print the policy's blank handoff form
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolecast handoff > task.md")]
pub struct Args {
    #[arg(long, value_enum, default_value_t)]
    format: HandoffFormat,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum HandoffFormat {
    #[default]
    #[value(alias = "human")]
    Markdown,
    Yaml,
    /// The fields' definitions
    Json,
}

pub(super) fn run(args: &Args, session: &Session) -> Result<Exit> {
    session.as_json_if(args.format == HandoffFormat::Json, print(args, session))
}

fn print(args: &Args, session: &Session) -> Result<Exit> {
    let policy = session.policy()?;
    let report = handoff::describe(&policy)?;
    match args.format {
        HandoffFormat::Markdown => session.terminal.out(&report.markdown_form)?,
        HandoffFormat::Yaml => session.terminal.out(&report.yaml_form)?,
        HandoffFormat::Json => session.terminal.json(&report)?,
    }
    Ok(Exit::Clean)
}
