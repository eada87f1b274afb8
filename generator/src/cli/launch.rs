//! `rolecast launch`

use std::ffi::OsString;
use std::{process, slice};

use super::profile::ProfileArgs;
use super::text::explain::shell_line;
use super::{Exit, Session};
use crate::base::diagnostic::Result;
use crate::ops::launch::{self, LaunchRequest, PreparedLaunch};

/// Start a host with a profile's models and efforts, and change no tracked file
///
/// The profile and rolecast.local.yaml are laid over the policy. The host takes over the terminal, and
/// the exit code is its own.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  rolecast launch HOST --profile budget\n  rolecast launch HOST --dry-run -- --help"
)]
pub struct Args {
    /// The host, by its name in the policy
    host: String,
    #[command(flatten)]
    profile: ProfileArgs,
    /// Print the command, quoted for a POSIX shell, and do not run it
    #[arg(long)]
    dry_run: bool,
    /// The host's own arguments. They come last, and win
    #[arg(last = true, value_name = "ARGS")]
    args: Vec<OsString>,
}

pub(super) fn run(args: &Args, session: &Session) -> Result<Exit> {
    let terminal = &session.terminal;
    let prepared = launch::prepare(&LaunchRequest {
        policy_file: &session.policy_file()?,
        profile: args.profile.request(session)?,
        host: &args.host,
        cwd: &session.cwd()?,
        args: &args.args,
    })?;
    terminal.diagnostics(&prepared.warnings);
    if let Some(summary) = &prepared.summary {
        terminal.status(&format!("{summary}\n"));
    }
    if args.dry_run {
        terminal.data(&command_line(&prepared)?)?;
        return Ok(Exit::Clean);
    }
    // The host's code may be any number, and not only one of Rolecast's three.
    process::exit(prepared.start(&|warnings| terminal.diagnostics(warnings))?)
}

fn command_line(prepared: &PreparedLaunch) -> Result<String> {
    let mut line = String::new();
    for (name, value) in &prepared.variables {
        line += &format!("{name}={} ", shell_line(slice::from_ref(value))?.trim_end());
    }
    let mut words = vec![prepared.program.clone()];
    words.extend(prepared.args.iter().map(|arg| arg.to_string_lossy().into_owned()));
    Ok(line + &shell_line(&words)?)
}
