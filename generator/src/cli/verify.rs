//! `rolecast verify`

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use indexmap::IndexMap;
use serde_json::{Map, json};

use super::{Exit, Format, Session};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::text;
use crate::host::drivers::Driver;
use crate::host::probe::Probe;
use crate::host::probe::setup::Subject;
use crate::ops::install::{self, Installed};
use crate::ops::verify::{self, Depth, Outcome};
use crate::system::process::Watch;

/// Prove the roles on the real hosts, with no key and no tokens
///
/// Each host runs in a scratch copy against a stand-in model, which has the main agent start every
/// role. What the host sends is compared with the policy.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolecast verify --host codex")]
pub struct Args {
    /// A host to verify [default: each of the policy's that is installed]
    #[arg(long = "host", value_name = "HOST", value_delimiter = ',')]
    hosts: Vec<String>,
    /// Verify the user-wide installation, not a project
    #[arg(long)]
    user: bool,
    /// Only check your files, settings and environment, and start no session
    #[arg(long)]
    no_run: bool,
    /// Stop a host that makes no progress for this long
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u64).range(1..))]
    timeout: u64,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub(super) fn run(args: &Args, session: &Session) -> Result<Exit> {
    let result = if args.user { user(args, session) } else { project(args, session) };
    session.as_json_if(args.format == Format::Json, result)
}

fn project(args: &Args, session: &Session) -> Result<Exit> {
    let (project, cwd) = (session.project()?, session.cwd()?);
    let (policy, cwd) = (&project.policy, dunce::simplified(&cwd));
    let (desired, _) = project.render(&Default::default())?;
    let sources = project.tree.sources().clone();
    let subjects = policy.rendered_hosts().map(|host| Subject {
        policy,
        host,
        desired: &desired,
        tree: &project.tree,
        sources: &sources,
        cwd: Some(cwd),
        pins_main: host.team.main.pin,
    });
    prove(args, session, subjects.collect())
}

fn user(args: &Args, session: &Session) -> Result<Exit> {
    let mut homes = install::builtin_homes()?;
    install::require_records(&homes)?;
    for home in &mut homes {
        let Some(request) = &home.request else { continue };
        let policy = request.origin.reload()?.policy;
        let driver = Some(home.host.clone());
        let copy = policy.rendered_hosts().find(|host| host.spec().driver == driver);
        if let (None, Some(copy)) = (home.host_in(&policy), copy) {
            home.host.clone_from(&copy.name);
        }
    }
    let all = Installed::all(&homes, None)?;
    let installation = Installed::installation(&homes, &all)?;
    let subjects = all.iter().zip(&installation.jobs).filter_map(|(installed, job)| {
        Some(Subject {
            policy: &installed.loaded.policy,
            host: job.host?,
            desired: &job.desired,
            tree: &installed.home.tree,
            sources: &installed.loaded.sources,
            cwd: None,
            pins_main: installed.request.set_main,
        })
    });
    prove(args, session, subjects.collect())
}

/// A host's probe and program, or why it cannot be verified here.
fn find(subject: &Subject<'_>) -> std::result::Result<(&'static dyn Probe, PathBuf), String> {
    let title = &subject.host.spec().title;
    let probe = Driver::of(subject.host.spec()).ok_or_else(|| format!("{title} cannot be proved offline"))?;
    let (name, probe) = (probe.name, probe.probe);
    let program = which::which(name).ok().and_then(|program| std::path::absolute(program).ok());
    Ok((probe, program.ok_or_else(|| format!("{title} is not installed: there is no `{name}` on PATH"))?))
}

fn prove(args: &Args, session: &Session, mut subjects: Vec<Subject<'_>>) -> Result<Exit> {
    let names: Vec<_> = subjects.iter().map(|subject| subject.host.name.clone()).collect();
    let asked = args.hosts.iter().map(|host| text::pick("host", host, &names));
    let asked = asked.collect::<std::result::Result<Vec<_>, _>>()?;
    subjects.retain(|subject| asked.is_empty() || asked.contains(&subject.host.name.as_str()));

    let (mut jobs, mut skipped) = (Vec::new(), IndexMap::new());
    for subject in subjects {
        match find(&subject) {
            Ok((probe, program)) => jobs.push((probe, program, subject)),
            Err(reason) => drop(skipped.insert(&subject.host.name, reason)),
        }
    }
    if jobs.is_empty() || !(asked.is_empty() || skipped.is_empty()) {
        let mut reasons: Vec<_> =
            skipped.into_values().map(|reason| Diagnostic::error(Code::HostFailed, reason)).collect();
        reasons.extend(
            names
                .is_empty()
                .then(|| Diagnostic::error(Code::Usage, "the policy has no host among its `targets`")),
        );
        return Err(Diagnostics(reasons));
    }

    ctrlc::set_handler(|| INTERRUPTED.store(true, Ordering::Relaxed))
        .map_err(|error| Diagnostic::error(Code::Io, format!("cannot watch for Ctrl-C: {error}")))?;
    let progress = |line: &str| session.terminal.status(line);
    let watch =
        &Watch { timeout: Duration::from_secs(args.timeout), interrupted: &INTERRUPTED, progress: &progress };
    let depth = if args.no_run { Depth::Situation } else { Depth::Proof };
    let outcomes: Vec<_> = thread::scope(|scope| {
        let runs = jobs.iter().map(|(probe, program, subject)| {
            scope.spawn(move || verify::verify(*probe, program, *subject, depth, watch))
        });
        let runs: Vec<_> = runs.collect();
        runs.into_iter()
            .map(|run| run.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    if INTERRUPTED.load(Ordering::Relaxed) {
        return Err(Diagnostic::error(Code::Interrupted, "interrupted").into());
    }
    report(args, session, &outcomes, &skipped)
}

fn report(
    args: &Args,
    session: &Session,
    outcomes: &[Outcome],
    skipped: &IndexMap<&String, String>,
) -> Result<Exit> {
    let terminal = &session.terminal;
    if args.format == Format::Json {
        let hosts: Map<_, _> =
            outcomes.iter().map(|outcome| (outcome.host.clone(), outcome.json())).collect();
        let all = Diagnostics(outcomes.iter().flat_map(|outcome| outcome.diagnostics().0).collect());
        terminal.json(&json!({
            "ok": outcomes.iter().all(Outcome::is_ok),
            "hosts": hosts,
            "skipped": skipped,
            "diagnostics": all,
        }))?;
    } else {
        let tables = outcomes.iter().map(|outcome| outcome.human(terminal.paint));
        let rest: String = skipped.values().map(|reason| format!("not proved: {reason}\n")).collect();
        terminal.out(&tables.chain((!rest.is_empty()).then_some(rest)).collect::<Vec<_>>().join("\n"))?;
    }
    outcomes.iter().for_each(|outcome| terminal.diagnostics(&outcome.diagnostics()));
    Ok(match outcomes.iter().any(|outcome| outcome.failure.is_some()) {
        true => Exit::Failed,
        false => Exit::finding_if(outcomes.iter().any(Outcome::has_errors)),
    })
}
