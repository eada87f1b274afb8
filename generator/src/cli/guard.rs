//! `rolecast guard`

use std::io::{self, IsTerminal};
use std::process;

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::{Exit, Session};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::host::hook::{Answer, HookHost};
use crate::ops::guard::{self, Registration};

/// The hook that hosts call, to hold the rules that they ignore
///
/// It reads one hook event from standard input, and prints a refusal, a narrower call or nothing.
/// `rolecast generate` registers it.
#[derive(clap::Args)]
#[command(after_help = example())]
pub struct Args {
    /// The host that calls
    #[arg(long, value_parser = host_parser(), default_value = HookHost::first().driver.name)]
    host: HookHost,
    /// The call comes from the user-wide settings, not a project's
    #[arg(long)]
    user: bool,
    /// Exit with 9 in place of 0, which shows a hook's entry that this very program has answered
    #[arg(long)]
    confirm: bool,
    /// Run a shell script with no right to write, as a read-only role's are (Linux)
    #[arg(long, value_name = "SCRIPT", allow_hyphen_values = true, conflicts_with_all = ["host", "user", "confirm"])]
    read_only: Option<String>,
}

/// An empty file on the `PATH` exits with 0 too, and so would pass for a guard that has no objection.
const CONFIRMED: i32 = 9;

const HOW_IT_IS_CALLED: &str = "a host runs this command, and sends the event as JSON on standard input";

pub(super) fn run(args: &Args, session: &Session) -> Result<Exit> {
    if let Some(script) = &args.read_only {
        // The script's exit code is passed on, and it can be any number.
        process::exit(guard::run_read_only(script)?);
    }
    if io::stdin().is_terminal() {
        let problem = Diagnostic::error(Code::Usage, "there is no hook event to answer");
        return Err(problem.help(HOW_IT_IS_CALLED).into());
    }
    let answer = match answer_standard_input(args) {
        Ok(answer) => answer,
        // An error would give exit code 2. A host takes that for a refusal, even of the main agent's call.
        Err(error) => {
            let problem = Diagnostic::io("read", "the hook event", &error);
            session.terminal.diagnostics(&problem.help(HOW_IT_IS_CALLED).into());
            return Ok(Exit::Finding);
        }
    };
    if let Some(answer) = answer {
        let line = serde_json::to_string(&answer).expect("an answer holds nothing that JSON lacks");
        session.terminal.data(&format!("{line}\n"))?;
    }
    if args.confirm {
        process::exit(CONFIRMED);
    }
    Ok(Exit::Clean)
}

fn answer_standard_input(args: &Args) -> io::Result<Option<Answer>> {
    let registration = if args.user { Registration::User } else { Registration::Project };
    let input = io::read_to_string(io::stdin())?;
    Ok(guard::answer(args.host, registration, &input)?)
}

/// Takes the name of a driver that has hooks.
fn host_parser() -> impl TypedValueParser<Value = HookHost> {
    let names = HookHost::all().map(|host| host.driver.name);
    PossibleValuesParser::new(names).map(|name| HookHost::named(&name).expect("the name is a listed host's"))
}

fn example() -> String {
    format!("Example:\n  rolecast guard --host {} < event.json", HookHost::first().driver.name)
}
