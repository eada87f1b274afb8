//! `rolecast import`: its arguments, and its report as text.

use std::collections::HashSet;

use super::text::{Terminal, drift};
use super::{Exit, Format, Session};
use crate::base::diagnostic::Result;
use crate::base::text;
use crate::format::document::split_frontmatter;
use crate::ops::import::{self, ImportMode, ImportReport};
use crate::plan::{Step, lock};

/// A dry run shows this many of the roles' files, each with this many lines of its instructions.
const MAX_SOURCES_SHOWN: usize = 40;
const MAX_BODY_LINES: usize = 4;

/// Turn existing agent files into a policy
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolecast import --dry-run\n  rolecast import --add")]
pub struct Args {
    /// Take new agents, and hand edits of the roles' files, into the policy that is there
    #[arg(long)]
    add: bool,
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
    let report = if args.add {
        import::add(&session.policy_file()?, &args.targets, mode)?
    } else {
        import::import(&session.new_policy_file()?, &args.targets, mode)?
    };
    match args.format {
        Format::Human if args.add => print_additions(&report, &session.terminal)?,
        Format::Human => print_text(&report, &session.terminal)?,
        Format::Json => session.terminal.json(&report)?,
    }
    Ok(Exit::Clean)
}

fn print_text(report: &ImportReport, terminal: &Terminal) -> Result<()> {
    terminal.diagnostics(&report.diagnostics);
    let actions = actions(report, terminal);
    let tally = tally(report);
    if !report.written {
        let mut text = format!("{}\n", report.policy);
        for (path, source) in report.sources.iter().take(MAX_SOURCES_SHOWN) {
            text += &format!("{}\n{}\n", terminal.paint.bold(&format!("==> {path}")), opening(source));
        }
        return terminal.out(&format!("{text}{actions}dry run, nothing written: {tally}\n"));
    }
    terminal.out(&format!("{actions}{}", summary(report, &tally)))?;
    terminal.status(&format!(
        "\nFrom now on edit {} and the roles' files, and run `rolecast generate`. Commit the outputs and {} with them.\n",
        report.policy_name,
        lock::FILE_NAME
    ));
    Ok(())
}

fn print_additions(report: &ImportReport, terminal: &Terminal) -> Result<()> {
    terminal.diagnostics(&report.diagnostics);
    let mut text = String::new();
    for edit in &report.edits {
        text += &if edit.keys.is_empty() {
            format!("{}: only its layout or comments were edited\n", edit.file)
        } else {
            format!("{} -> {}: {}\n", edit.file, edit.sources.join(", "), edit.keys.join(", "))
        };
    }
    text += &actions(report, terminal);

    let mut parts = Vec::new();
    if !report.edits.is_empty() {
        parts.push(text::count(report.edits.len(), "edit"));
    }
    if !report.roles.is_empty() {
        parts.push(tally(report));
    }
    let tally = parts.join(" and ");
    if parts.is_empty() {
        text += "no new agent and no edit to import\n";
    } else if report.written {
        text += &summary(report, &tally);
    } else {
        // A dry run's steps for the policy and its files come first.
        let is_source = |step: &&Step| {
            *step.path.as_str() == report.policy_name || report.sources.contains_key(step.path.as_str())
        };
        let sources = &report.steps[..report.steps.iter().take_while(is_source).count()];
        text = drift::bare_diffs(sources, terminal.paint) + &text;
        text += &format!("dry run, nothing written: {tally}\n");
    }
    terminal.out(&text)
}

fn actions(report: &ImportReport, terminal: &Terminal) -> String {
    if report.written {
        drift::actions(&report.steps, terminal.paint)
    } else {
        drift::planned_actions(&report.steps, terminal.paint)
    }
}

fn summary(report: &ImportReport, tally: &str) -> String {
    match &report.saved {
        Some(folder) => format!("imported {tally}; the originals are in {}\n", folder.display()),
        None => format!("imported {tally}\n"),
    }
}

/// A file's frontmatter and the first lines below it.
fn opening(source: &str) -> String {
    let body = split_frontmatter(source).map_or(source, |(_, body)| body);
    let shown: usize = body.split_inclusive('\n').take(MAX_BODY_LINES).map(str::len).sum();
    let rest = if shown < body.len() { "...\n" } else { "" };
    format!("{}{rest}", &source[..source.len() - body.len() + shown])
}

/// `2 roles from 3 files, 1 command, 1 skipped`
fn tally(report: &ImportReport) -> String {
    let roles = text::count(report.roles.len(), "role");
    let originals: HashSet<_> = report.roles.values().flat_map(|by_host| by_host.values()).collect();
    let mut parts = vec![format!("{roles} from {}", text::count(originals.len(), "file"))];
    for (number, noun) in
        [(report.rules.len(), "rule"), (report.commands.len(), "command"), (report.skills.len(), "skill")]
    {
        if number > 0 {
            parts.push(text::count(number, noun));
        }
    }
    if !report.skipped.is_empty() {
        parts.push(format!("{} skipped", report.skipped.len()));
    }
    parts.join(", ")
}
