//! The arguments of `rolecast route`.

use std::path::PathBuf;

use super::profile::ProfileArgs;
use super::text::route::human;
use super::{Exit, Format, Session};
use crate::base::diagnostic::Result;
use crate::ops::project::Project;
use crate::ops::route::{self, Question};

/// Say who does the work, and why
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  rolecast route status=ready risk=low freedom=none mechanical\n  rolecast route --after implementer:FAIL_IMPLEMENTATION"
)]
pub struct Args {
    /// What is known of the task. A name alone means `true`
    #[arg(value_name = "FACT=VALUE")]
    facts: Vec<String>,
    /// Take the facts from a filled-in handoff, Markdown or YAML, and check it. `-` is standard input
    #[arg(long, value_name = "FILE")]
    handoff: Option<PathBuf>,
    /// An outcome so far, in order. ROLE did the work or judged it. `human` alone is a person's answer
    #[arg(long, value_name = "ROLE:OUTCOME")]
    after: Vec<String>,
    /// Answer for one host [default: all]
    #[arg(long)]
    host: Option<String>,
    #[command(flatten)]
    profile: ProfileArgs,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub(super) fn run(args: &Args, session: &Session) -> Result<Exit> {
    session.as_json_if(args.format == Format::Json, answer(args, session))
}

fn answer(args: &Args, session: &Session) -> Result<Exit> {
    let Project { policy, warnings, .. } = args.profile.project(session)?;
    session.terminal.diagnostics(&warnings);
    let question = Question {
        facts: &args.facts,
        handoff: args.handoff.as_deref(),
        after: &args.after,
        host: args.host.as_deref(),
    };
    let report = route::route(&policy, &question)?;

    let terminal = &session.terminal;
    match args.format {
        Format::Human => terminal.out(&human(&policy, &report, terminal.paint))?,
        Format::Json => terminal.json(&report)?,
    }
    Ok(Exit::finding_if(report.has_incomplete_handoff()))
}
