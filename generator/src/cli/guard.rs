//! `rolecast guard`

use std::io::{self, IsTerminal};

use super::{Exit, Session};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::host::hook::Dialect;
use crate::ops::guard::{self, Registered};

/// The hook that hosts call, to hold the rules that they ignore
///
/// It reads one hook event from standard input, and prints a refusal, a narrower call or nothing.
/// `rolecast generate` registers it.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolecast guard --host codex < event.json")]
pub struct Args {
    /// The host that calls
    #[arg(long, value_enum, default_value_t)]
    host: Dialect,
    /// The call comes from the user-wide settings, not a project's
    #[arg(long)]
    user: bool,
    /// Run a shell script with no right to write, as a read-only role's are (Linux)
    #[arg(long, value_name = "SCRIPT", allow_hyphen_values = true, conflicts_with_all = ["host", "user"])]
    read_only: Option<String>,
}

pub(super) fn run(args: &Args, session: &Session) -> Result<Exit> {
    if let Some(script) = &args.read_only {
        std::process::exit(crate::system::confine::run(script)?);
    }
    let help = "a host runs this command, and sends the event as JSON on standard input";
    if io::stdin().is_terminal() {
        return Err(Diagnostic::error(Code::Usage, "there is no hook event to answer").help(help).into());
    }
    let registered = if args.user { Registered::User } else { Registered::Project };
    let answer =
        io::read_to_string(io::stdin()).and_then(|input| Ok(guard::answer(args.host, registered, &input)?));
    match answer {
        Ok(Some(answer)) => session.terminal.data(&format!("{answer}\n"))?,
        Ok(None) => {}
        // To a host, exit code 2 means "refuse", and this call may be the main agent's.
        Err(error) => {
            session.terminal.diagnostics(&Diagnostic::io("read", "the hook event", &error).help(help).into());
            return Ok(Exit::Finding);
        }
    }
    Ok(Exit::Clean)
}
