//! `rolecast check`

mod all;

use super::text::{diagnostics, drift};
use super::{Exit, Session, install};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result, Severity};
use crate::base::text;
use crate::ops;
use crate::ops::drift::{remedies, summary};
use crate::ops::install::{HomeCheck, KnownHomes};
use crate::ops::project;
use crate::ops::sync::{self, CheckReport};

/// Report drift between the policy and its outputs, and write nothing
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  rolecast check\n  rolecast check --all --strict --format github")]
pub struct Args {
    /// Check every policy in the repository
    #[arg(long, conflicts_with = "user")]
    all: bool,
    /// Check the user-wide installation against the policy that it came from
    #[arg(long)]
    user: bool,
    /// Also fail on each warning that the policy's `allow` does not accept
    #[arg(long)]
    strict: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    Human,
    Json,
    /// Annotations for GitHub Actions
    Github,
}

pub(super) fn run(args: &Args, session: &Session) -> Result<Exit> {
    let result = if args.all && session.policy.is_some() {
        let message = "`--all` checks every policy, and `--policy` names one";
        Err(Diagnostic::error(Code::Usage, message).help("leave one of the two out").into())
    } else if args.all {
        all::run(args, session)
    } else if args.user {
        check_homes(args, session)
    } else {
        check_project(args, session)
    };
    if args.format == Format::Github
        && let Err(problems) = &result
    {
        session.terminal.out(&diagnostics::github(problems, &folder(session)))?;
    }
    session.as_json_if(args.format == Format::Json, result)
}

fn check_project(args: &Args, session: &Session) -> Result<Exit> {
    let format = args.format;
    let mut report = sync::check(&session.project()?)?;
    if args.strict {
        report.refuse_warnings();
    }
    if format == Format::Json {
        session.terminal.json(&report)?;
    } else {
        print(&report, format, session)?;
    }
    Ok(Exit::finding_if(!report.ok))
}

fn check_homes(args: &Args, session: &Session) -> Result<Exit> {
    let format = args.format;
    let known = KnownHomes::find(session.policy_file().ok().as_deref())?;
    let mut report = ops::install::check(&known.homes, session.policy.as_deref())?;
    if args.strict {
        report.refuse_warnings();
    }
    if format == Format::Json {
        session.terminal.json(&report)?;
    } else {
        for HomeCheck { home, profile, report } in report.hosts.values() {
            install::print_heading(home, session)?;
            if let Some(profile) = profile {
                session.terminal.out(&format!("installed with the profile `{profile}`\n"))?;
            }
            print(report, format, session)?;
        }
    }
    Ok(Exit::finding_if(!report.ok))
}

fn print(report: &CheckReport, format: Format, session: &Session) -> Result<()> {
    let terminal = &session.terminal;
    let steps = &report.drift.0;
    let warnings = shown_diagnostics(report);
    terminal.diagnostics(&warnings);

    let mut out = if format == Format::Github {
        let folder = folder(session);
        diagnostics::github(&warnings, &folder) + &drift::github(steps, &folder, &report.command)
    } else {
        drift::diffs(steps, |_| true, terminal.paint)
    };
    if !report.foreign.is_empty() {
        out += &format!("not Rolecast's, left alone: {}\n", text::names(&report.foreign));
    }
    if report.ok {
        out += &format!("{} up to date\n", text::count(report.outputs, "output"));
    } else if !steps.is_empty() {
        out += &format!("out of step: {}\n{}\n", summary(steps), remedies(steps, &report.command));
    }
    terminal.out(&out)
}

/// What a host cannot express was said when the files were written, and would only nag here.
fn shown_diagnostics(report: &CheckReport) -> Diagnostics {
    let mut shown = report.diagnostics.clone();
    shown.0.retain(|diagnostic| {
        diagnostic.severity != Severity::Note || matches!(diagnostic.code, Code::Version | Code::UnusedAllow)
    });
    shown
}

/// GitHub's paths are relative to the repository, and the policy may be in a folder of it.
fn folder(session: &Session) -> String {
    session.policy_file().and_then(|file| project::folder_in_repository(&file)).unwrap_or_default()
}
