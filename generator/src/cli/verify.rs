//! The arguments and the exit code of `rolecast verify`.

mod progress;
mod show;

use std::path::PathBuf;
use std::time::Duration;

use self::progress::Progress;
use super::profile::ProfileArgs;
use super::{Exit, Format, Session};
use crate::base::diagnostic::Result;
use crate::ops::verify::{self, Depth, Report, VerifyOptions};

/// Prove the roles on the real hosts, with no key and no tokens
///
/// Each host runs in a scratch copy against a stand-in model, which has the main agent start every
/// role. What the host sends is compared with the policy.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  rolecast verify\n  rolecast verify --profile budget\n  rolecast verify --user --no-run"
)]
pub struct Args {
    /// A host to verify [default: each of the policy's that is installed and has a built-in probe]
    #[arg(long = "host", value_name = "HOST", value_delimiter = ',')]
    hosts: Vec<String>,
    /// Verify the user-wide installation, not a project
    #[arg(long, conflicts_with = "profile")]
    user: bool,
    #[command(flatten)]
    profile: ProfileArgs,
    /// Only check your files, settings and environment against each installed host, and start no session
    #[arg(long)]
    no_run: bool,
    /// Start every command of the policy, though each takes a session
    #[arg(long, conflicts_with = "no_run")]
    all_commands: bool,
    /// Stop a host that makes no progress for this long
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u64).range(1..))]
    timeout: u64,
    /// Write each request and answer to this file, as JSON
    #[arg(long, value_name = "FILE")]
    transcript: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub(super) fn run(args: &Args, session: &Session) -> Result<Exit> {
    let result = verify_and_print(args, session);
    session.as_json_if(args.format == Format::Json, result)
}

fn verify_and_print(args: &Args, session: &Session) -> Result<Exit> {
    let terminal = &session.terminal;
    let progress = Progress::new(terminal);
    let options = VerifyOptions {
        hosts: &args.hosts,
        depth: if args.no_run { Depth::Preflight } else { Depth::Session },
        all_commands: args.all_commands,
        timeout: Duration::from_secs(args.timeout),
        transcript: args.transcript.as_deref(),
        on_progress: &|running| progress.update(running),
        announce: &|command| progress.announce(command),
    };
    let report = if args.user {
        verify::user(&options)
    } else {
        verify::project(
            &args.profile.project(session)?,
            args.profile.names_profile(),
            &session.cwd()?,
            &options,
        )
    };
    progress.clear();
    let report = report?;

    match args.format {
        Format::Json => terminal.json(&report)?,
        Format::Human => terminal.out(&show::report(&report, terminal.paint))?,
    }
    for host in report.hosts.values() {
        terminal.diagnostics(&host.diagnostics);
    }
    Ok(exit_code(&report))
}

fn exit_code(report: &Report) -> Exit {
    if report.is_finished() { Exit::finding_if(!report.ok) } else { Exit::Failed }
}
