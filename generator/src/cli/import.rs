//! `rolecast import`: its arguments, and its report as text.

use std::collections::HashSet;

use super::text::{Terminal, drift};
use super::{Exit, Format, Session};
use crate::base::diagnostic::Result;
use crate::base::text;
use crate::ops::import::{self, ImportMode, ImportReport};
use crate::plan::lock;

/// Turn existing agent files into a policy
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolecast import --dry-run")]
pub struct Args {
    /// Show the policy and what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// The hosts whose agents to take, or folders of packs [default: all that have some]
    #[arg(long = "target", value_name = "TARGET", value_delimiter = ',')]
    targets: Vec<String>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub(super) fn run(args: &Args, session: &Session) -> Result<Exit> {
    session.as_json_if(args.format == Format::Json, import_and_print(args, session))
}

fn import_and_print(args: &Args, session: &Session) -> Result<Exit> {
    let mode = if args.dry_run { ImportMode::DryRun } else { ImportMode::Write };
    let report = import::import(&session.new_policy_file()?, &args.targets, mode)?;
    match args.format {
        Format::Human => print_text(&report, &session.terminal)?,
        Format::Json => session.terminal.json(&report)?,
    }
    Ok(Exit::Clean)
}

fn print_text(report: &ImportReport, terminal: &Terminal) -> Result<()> {
    terminal.diagnostics(&report.diagnostics);
    let actions = drift::actions(&report.steps, terminal.paint);
    let tally = tally(report);
    if !report.written {
        return terminal.out(&format!("{}\n{actions}dry run, nothing written: {tally}\n", report.policy));
    }

    let mut summary = format!("imported {tally}");
    if let Some(folder) = &report.saved {
        summary += &format!("; the originals are in {}", folder.display());
    }
    terminal.out(&format!("{actions}{summary}\n"))?;
    terminal.status(&format!(
        "\nFrom now on edit {} and run `rolecast generate`. Commit the outputs and {} with it.\n",
        report.policy_name,
        lock::FILE_NAME
    ));
    Ok(())
}

/// `2 roles from 3 files, 1 skipped`
fn tally(report: &ImportReport) -> String {
    let roles = text::count(report.roles.len(), "role");
    let originals: HashSet<_> = report.roles.values().flat_map(|by_host| by_host.values()).collect();
    let files = text::count(originals.len(), "file");
    if report.skipped.is_empty() {
        format!("{roles} from {files}")
    } else {
        format!("{roles} from {files}, {} skipped", report.skipped.len())
    }
}
