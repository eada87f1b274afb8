//! The arguments of `rolecast audit`, and the choice of its report's format.

mod charts;
pub mod csv;
pub mod page;
mod progress;
mod tables;
pub mod text;
mod words;

use std::path::PathBuf;

use self::csv::CsvTable;
use self::progress::ReadingBar;
use super::{Exit, Session};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::ops::audit::{self, Audit, AuditRequest, Grouping, LogSelection};

#[derive(clap::Args)]
#[command(
    about = about(),
    after_help = "Examples:\n  rolecast audit --since 7d --check\n  rolecast audit --by policy\n  rolecast audit --format html > audit.html"
)]
pub struct Args {
    /// Read the logs below this folder, of whatever project [default: this project's, in the hosts' homes]
    #[arg(long, value_name = "DIR")]
    logs: Vec<PathBuf>,
    /// Read the logs of every project in the hosts' homes
    #[arg(long)]
    all_projects: bool,
    /// Leave out what began earlier: a day in UTC (2027-01-31), a moment, or an age (7d)
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Leave out what began later. A day is included
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    /// Compare what an accepted change costs under each policy or profile
    #[arg(long, value_enum)]
    by: Option<By>,
    /// Exit 1 on drift, or on a rate that is past its alert
    #[arg(long)]
    check: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Which table `--format csv` prints [default: roles, or with `--by` comparison]
    #[arg(long, value_enum)]
    table: Option<CsvTable>,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    Human,
    Json,
    Csv,
    /// One self-contained page with charts
    Html,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum By {
    Policy,
    Profile,
}

/// Every command builds this text as it starts. So it has the drivers' names, and not the hosts'
/// titles, for which their packs would have to be loaded.
fn about() -> String {
    let names: Vec<&str> = audit::drivers_with_logs().map(|driver| driver.name).collect();
    format!("Measure the routing from the hosts' logs ({})", names.join(", "))
}

pub(super) fn run(args: &Args, session: &Session) -> Result<Exit> {
    session.as_json_if(args.format == Format::Json, print_audit(args, session))
}

fn print_audit(args: &Args, session: &Session) -> Result<Exit> {
    if args.table.is_some() && args.format != Format::Csv {
        return Err(Diagnostic::error(Code::Usage, "`--table` goes with `--format csv`").into());
    }
    let table = match (args.table, args.by) {
        (Some(CsvTable::Comparison), None) => {
            return Err(Diagnostic::error(Code::Usage, "`--table comparison` goes with `--by`").into());
        }
        (Some(table), _) => table,
        (None, Some(_)) => CsvTable::Comparison,
        (None, None) => CsvTable::Roles,
    };
    let request = AuditRequest {
        policy_file: session.policy_file(),
        needs_policy: args.check || !matches!(table, CsvTable::Roles | CsvTable::Comparison),
        logs: log_selection(args),
        since: args.since.as_deref(),
        until: args.until.as_deref(),
        by: args.by.map(|by| match by {
            By::Policy => Grouping::Policy,
            By::Profile => Grouping::Profile,
        }),
    };
    let bar = ReadingBar::new();
    let result = audit::audit(request, &|file| bar.advance(file));
    bar.clear();
    let Audit { report, mut warnings } = result?;

    let terminal = &session.terminal;
    match args.format {
        Format::Human => terminal.out(&text::human(&report, terminal.paint))?,
        Format::Json => terminal.json(&report)?,
        Format::Csv => terminal.data(&csv::csv(&report, table))?,
        Format::Html => terminal.data(&page::html(&report))?,
    }
    // Every format but CSV says in the report itself what was skipped.
    if args.format != Format::Csv {
        warnings.0.retain(|warning| warning.code != Code::SkippedLogs);
    }
    terminal.diagnostics(&warnings);
    Ok(Exit::finding_if(args.check && !report.ok))
}

fn log_selection(args: &Args) -> LogSelection<'_> {
    if !args.logs.is_empty() {
        LogSelection::Below(&args.logs)
    } else if args.all_projects {
        LogSelection::AllProjects
    } else {
        LogSelection::ThisProject
    }
}
