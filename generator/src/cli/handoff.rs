//! `rolecast handoff`

use serde_json::json;

use super::{Exit, Session};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::policy::{Field, Policy, handoff};

/// Print the policy's blank handoff form
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolecast handoff > task.md")]
pub struct Args {
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    #[value(alias = "human")]
    Markdown,
    Yaml,
    /// The fields' definitions
    Json,
}

pub(super) fn run(args: &Args, session: &Session) -> Result<Exit> {
    session.as_json_if(
        args.format == Format::Json,
        session.policy().and_then(|policy| print(args, session, &policy)),
    )
}

fn print(args: &Args, session: &Session, policy: &Policy) -> Result<Exit> {
    if policy.handoff.is_empty() {
        return Err(Diagnostic::error(Code::Usage, "the policy has no `handoff`")
            .help("list there the fields that a delegation carries")
            .into());
    }
    let field = |(name, field): (&String, &Field)| {
        let Field { title, ask, required, fact, stage, ids, covers, approval } = field;
        json!({ "name": name, "title": title, "ask": ask, "required": required, "fact": fact, "stage": stage, "ids": ids, "covers": covers, "approval": approval })
    };
    match args.format {
        Format::Markdown => session.terminal.out(&handoff::markdown_form(policy))?,
        Format::Yaml => session.terminal.out(&handoff::yaml_form(policy))?,
        Format::Json => session
            .terminal
            .json(&json!({ "fields": policy.handoff.iter().map(field).collect::<Vec<_>>() }))?,
    }
    Ok(Exit::Clean)
}
