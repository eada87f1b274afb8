//! `rolecast explain`

use super::text::explain;
use super::{Exit, Session};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::text;
use crate::policy::{Host, Policy};
use crate::render;
use crate::routing::MAIN;

/// Show what each role resolves to on each host, and which line set it
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  rolecast explain planner\n  eval \"codex exec $(rolecast explain planner --host codex --format args) 'Plan the migration'\""
)]
pub struct Args {
    /// One role, or `main` [default: a table of all]
    role: Option<String>,
    /// Only this host
    #[arg(long)]
    host: Option<String>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    Human,
    Json,
    /// The host's arguments for running the role in a process of its own, quoted for a POSIX shell
    Args,
}

pub(super) fn run(args: &Args, session: &Session) -> Result<Exit> {
    session.as_json_if(
        args.format == Format::Json,
        session.policy().and_then(|policy| show(args, session, &policy)),
    )
}

/// The host of that name, or all that are rendered.
pub(super) fn hosts<'a>(policy: &'a Policy, name: Option<&str>) -> Result<Vec<&'a Host>> {
    let Some(name) = name else { return Ok(policy.rendered_hosts().collect()) };
    Ok(vec![&policy.hosts[text::pick("host", name, policy.hosts.keys())?]])
}

fn show(args: &Args, session: &Session, policy: &Policy) -> Result<Exit> {
    let (terminal, hosts) = (&session.terminal, hosts(policy, args.host.as_deref())?);
    let names = policy.routing.parts.keys().map(String::as_str).chain([MAIN]);
    let role = args.role.as_ref().map(|role| text::pick("role", role, names)).transpose()?;
    match (args.format, role) {
        (Format::Human, None) => terminal.out(&explain::all(policy, &hosts, terminal.paint))?,
        (Format::Human, Some(role)) => terminal.out(&explain::one(policy, &hosts, role, terminal.paint))?,
        (Format::Json, role) => terminal.json(&explain::json(policy, &hosts, role))?,
        (Format::Args, role) => terminal.data(&arguments(policy, &hosts, role)?)?,
    }
    Ok(Exit::Clean)
}

fn arguments(policy: &Policy, hosts: &[&Host], role: Option<&str>) -> Result<String> {
    let (Some(role), [host]) = (role.filter(|&role| role != MAIN), hosts) else {
        return Err(Diagnostic::error(Code::Usage, "`--format args` is for one role on one host")
            .help("give a ROLE and `--host`")
            .into());
    };
    let title = &host.spec().title;
    let role = host
        .team
        .roles
        .get(role)
        .ok_or_else(|| Diagnostic::error(Code::Usage, format!("`{role}` is disabled on {title}")))?;
    let arguments = render::arguments(policy, host, role)?.ok_or_else(|| {
        Diagnostic::error(
            Code::Usage,
            format!("{title} has no way to run a role as declared in a process of its own"),
        )
    })?;
    let line = shlex::try_join(arguments.iter().map(String::as_str));
    Ok(line.map_err(|_| {
        Diagnostic::error(Code::BadValue, "an argument holds a NUL character, which no shell can pass")
    })? + "\n")
}
