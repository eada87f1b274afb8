//! `rolecast pack`: its arguments, and its reports as text.

use std::path::Path;

use super::text::Paint;
use super::text::table::table;
use super::{Exit, Format, Session};
use crate::base::diagnostic::Result;
use crate::format::quote;
use crate::ops::pack::{self, NewPack, PackListReport};
use crate::policy;

/// See, add or customise a target
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolecast pack new acme")]
pub struct Args {
    #[command(subcommand)]
    command: PackCommand,
}

#[derive(clap::Subcommand)]
enum PackCommand {
    /// List the built-in packs and the project's own
    #[command(after_help = "Example:\n  rolecast pack list --format json")]
    List {
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    /// Start a pack for another host in packs/NAME
    #[command(after_help = "Example:\n  rolecast pack new acme")]
    New { name: String },
    /// Copy a built-in pack to packs/NAME, to change it
    #[command(after_help = "Example:\n  rolecast pack eject base-md")]
    Eject { name: String },
}

pub(super) fn run(args: &Args, session: &Session) -> Result<Exit> {
    // Where there is no policy yet, the project is the working directory.
    let policy_file = session.policy_file().unwrap_or_else(|_| policy::FILE_NAME.into());
    match &args.command {
        PackCommand::List { format } => list(&policy_file, *format, session)?,
        PackCommand::New { name } => {
            let pack = pack::create_starter(&policy_file, name)?;
            print_files(&pack, session)?;
            let NewPack { name, target, .. } = &pack;
            let advice = format!(
                "Put the host's facts into pack.yaml and probe.yaml, add `{target}` to `targets`, and give each tier \
                 a model id for `{name}`.\nThen run `rolecast generate` and `rolecast verify --host {name}`.\n"
            );
            session.terminal.status(&advice);
        }
        PackCommand::Eject { name } => {
            let pack = pack::eject(&policy_file, name)?;
            print_files(&pack, session)?;
            let advice = format!("Put `{}` in the place of `{}` in `targets`.\n", pack.target, pack.name);
            session.terminal.status(&advice);
        }
    }
    Ok(Exit::Clean)
}

fn list(policy_file: &Path, format: Format, session: &Session) -> Result<()> {
    let terminal = &session.terminal;
    let report = pack::list(policy_file)?;
    for problems in &report.problems {
        terminal.diagnostics(problems);
    }
    match format {
        Format::Human => terminal.out(&pack_table(&report, terminal.paint)),
        Format::Json => terminal.json(&report),
    }
}

fn pack_table(report: &PackListReport, paint: Paint) -> String {
    let mut rows = Vec::new();
    for pack in &report.packs {
        let in_use = if pack.in_use { "yes" } else { "" };
        rows.push(vec![pack.target.clone(), in_use.to_owned(), quote::line(&pack.description)]);
    }
    table(&["Target", "In use", "What it renders"], &rows, paint)
}

fn print_files(pack: &NewPack, session: &Session) -> Result<()> {
    let mut listing = String::new();
    for path in &pack.files {
        listing += &format!("{} {path}\n", session.terminal.paint.good("created"));
    }
    session.terminal.out(&listing)
}
