//! `rolecast generate`

use super::text::{Terminal, drift};
use super::{Exit, Format, Session};
use crate::base::code::Code;
use crate::base::diagnostic::{Result, Severity};
use crate::base::text;
use crate::ops::drift::summary;
use crate::ops::project::Project;
use crate::ops::sync::{self, GenerateReport, WriteOptions};
use crate::ops::watch::Watcher;
use crate::plan::Drift;

/// Bring the outputs up to date
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolecast generate --dry-run")]
pub struct Args {
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Replace hand edits and files in the way, after saving a copy of each
    #[arg(long)]
    force: bool,
    /// Keep running, and generate again whenever the policy or one of its files changes
    #[arg(long, conflicts_with = "force")]
    watch: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub(super) fn run(args: &Args, session: &Session) -> Result<Exit> {
    if args.watch {
        return watch(args, session);
    }
    let result = session.project().and_then(|project| generate(&project, args, session));
    session.as_json_if(args.format == Format::Json, result)
}

fn watch(args: &Args, session: &Session) -> Result<Exit> {
    let file = session.policy_file()?;
    session.terminal.status(&format!("watching {} and what it includes; Ctrl-C stops\n", file.display()));
    let mut watcher = Watcher::new(file);
    loop {
        let project = watcher.next_change()?;
        if let Err(problems) = project.and_then(|project| generate(&project, args, session)) {
            session.terminal.diagnostics(&problems);
        }
    }
}

fn generate(project: &Project, args: &Args, session: &Session) -> Result<Exit> {
    let report = sync::generate(project, WriteOptions { dry_run: args.dry_run, force: args.force })?;
    if args.format == Format::Json {
        session.terminal.json(&report)?;
        print_diagnostics(&report, &session.terminal);
    } else {
        print(&report, &session.terminal)?;
    }
    Ok(if report.ok { Exit::Clean } else { Exit::Failed })
}

/// Tells what was written, as `init` and `install` do too.
pub(super) fn print(report: &GenerateReport, terminal: &Terminal) -> Result<()> {
    let steps = &report.drift.0;
    let paint = terminal.paint;
    let mut out = String::new();
    if !report.ok {
        out += &drift::diffs(steps, Drift::is_conflict, paint);
    } else if steps.is_empty() {
        out += &format!("{} up to date\n", text::count(report.outputs, "output"));
    } else if !report.written {
        out += &drift::diffs(steps, |_| true, paint);
        out += &format!("dry run, nothing written: {}\n", summary(steps));
    } else {
        let may_surprise = |drift| matches!(drift, Drift::Retired | Drift::Released | Drift::Spared);
        out += &drift::diffs(steps, may_surprise, paint);
        out += &drift::actions(steps, paint);
        out += &drift::action_summary(steps);
        if let Some(folder) = &report.saved {
            out += &format!("; copies of what was replaced are in {}", folder.display());
        }
        out.push('\n');
    }
    terminal.out(&out)?;
    print_diagnostics(report, terminal);
    Ok(())
}

fn print_diagnostics(report: &GenerateReport, terminal: &Terminal) {
    // What a host cannot express is said when its files are new, and not on every run.
    let has_new_files = report.ok && report.drift.0.iter().any(|step| step.before.is_none());
    let mut diagnostics = report.diagnostics.clone();
    diagnostics.0.retain(|diagnostic| {
        let is_about_this_write = diagnostic.code == Code::SentTwice && report.written;
        let asks_for_approval = report.approvals.iter().any(|code| code == diagnostic.code.as_str());
        diagnostic.severity != Severity::Note || has_new_files || is_about_this_write || asks_for_approval
    });
    terminal.diagnostics(&diagnostics);
}
