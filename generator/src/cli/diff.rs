//! `rolecast diff`

use super::text::diff;
use super::{Exit, Session};
use crate::base::diagnostic::Result;
use crate::ops;

/// Say what behaves differently than at a git revision, and exit with 1 if anything does
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  rolecast diff\n  rolecast diff origin/main --format markdown")]
pub struct Args {
    /// The commit, branch or tag to compare the work tree with
    #[arg(value_name = "REV", default_value = "HEAD")]
    revision: String,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    #[value(alias = "text")]
    Human,
    Json,
    /// For a pull request or a job's summary
    Markdown,
}

pub(super) fn run(args: &Args, session: &Session) -> Result<Exit> {
    session.as_json_if(args.format == Format::Json, compare(args, session))
}

fn compare(args: &Args, session: &Session) -> Result<Exit> {
    let terminal = &session.terminal;
    let report = ops::diff::diff(&session.project()?, &args.revision)?;
    terminal.diagnostics(&report.diagnostics);
    match args.format {
        Format::Human => terminal.out(&diff::human(&report.diff, terminal.paint))?,
        Format::Json => terminal.json(&report)?,
        Format::Markdown => terminal.data(&diff::markdown(&report.diff, &report.revision))?,
    }
    Ok(Exit::finding_if(report.diff.changed))
}
