//! Proves a policy on the real hosts, with no key and no tokens.
//!
//! This file chooses the hosts and runs them side by side. For each one, `examine` reads the user's
//! files and checks them as they are (`preflight`). It then copies their safe part to a scratch folder,
//! has the stand-in model make the main agent start every role there (`trial`), and compares what the
//! host sent with the policy (`judge`).

mod examine;
mod judge;
mod preflight;
mod report;
mod trial;

use std::path::{self, Path};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{panic, thread};

use indexmap::IndexMap;

use self::examine::RunnableHost;
pub use self::judge::Holder;
pub use self::report::{AgentReport, CheckReport, CheckVerdict, HostReport, Report};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::text;
use crate::host::drivers::Driver;
use crate::host::probe::setup::Subject;
use crate::ops::install::{self, Installed};
use crate::ops::project::Project;
use crate::system::History;
use crate::system::process::{StillRunning, Supervisor};

pub struct VerifyOptions<'a> {
    /// The hosts that must be verified, by their names in the policy. With none, each of the policy's
    /// hosts is verified if it can be.
    pub hosts: &'a [String],
    pub depth: Depth,
    /// How long a host may go without starting another child.
    pub timeout: Duration,
    /// Called every few seconds while a host runs, from that host's thread.
    pub on_progress: &'a (dyn Fn(StillRunning<'_>) + Sync),
}

/// How far to go.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// Check the user's files, settings and environment, and start no session.
    Preflight,
    /// Also run a session that starts every role.
    Session,
}

/// Set by Ctrl-C. Each thread then stops its host and removes its scratch folder.
static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Verifies a project as a host would load it when started in `cwd`.
pub fn project(project: &Project, cwd: &Path, options: &VerifyOptions<'_>) -> Result<Report> {
    let (desired, _remarks) = project.render(&History::of_lock(&project.tree)?.known)?;
    let sources = project.tree.sources().clone();
    let mut subjects = Vec::new();
    for host in project.policy.rendered_hosts() {
        subjects.push(Subject {
            policy: &project.policy,
            host,
            desired: &desired,
            tree: &project.tree,
            sources: &sources,
            cwd: Some(dunce::simplified(cwd)),
            pins_main: host.team.main.pin,
        });
    }
    verify(subjects, options)
}

/// Verifies what `rolecast install` wrote, as a host would load it in an empty project.
pub fn user(options: &VerifyOptions<'_>) -> Result<Report> {
    // Only these homes are read by the real programs.
    let mut homes = install::builtin_homes()?;
    install::require_records(&homes)?;
    for home in &mut homes {
        home.adopt_name_of_installed_copy()?;
    }

    let all_installed = Installed::all(&homes, None)?;
    let installation = Installed::installation(&homes, &all_installed)?;
    let mut subjects = Vec::new();
    for (installed, job) in all_installed.iter().zip(&installation.jobs) {
        let Some(host) = job.host else { continue };
        subjects.push(Subject {
            policy: &installed.loaded.policy,
            host,
            desired: &job.desired,
            tree: &installed.home.tree,
            sources: &installed.loaded.sources,
            cwd: None,
            pins_main: installed.request.set_main,
        });
    }
    verify(subjects, options)
}

fn verify(subjects: Vec<Subject<'_>>, options: &VerifyOptions<'_>) -> Result<Report> {
    let mut hosts = Vec::new();
    let mut skipped = IndexMap::new();
    for subject in keep_asked(subjects, options.hosts)? {
        match runnable(subject) {
            Ok(host) => hosts.push(host),
            Err(reason) => {
                skipped.insert(subject.host.name.clone(), reason);
            }
        }
    }
    let skips_an_asked_host = !options.hosts.is_empty() && !skipped.is_empty();
    if hosts.is_empty() || skips_an_asked_host {
        let reasons = skipped.values().map(|reason| Diagnostic::error(Code::HostFailed, reason));
        return Err(Diagnostics(reasons.collect()));
    }

    ctrlc::set_handler(|| INTERRUPTED.store(true, Ordering::Relaxed))
        .map_err(|error| Diagnostic::error(Code::Io, format!("cannot watch for Ctrl-C: {error}")))?;
    let reports = examine_side_by_side(&hosts, options);
    if INTERRUPTED.load(Ordering::Relaxed) {
        return Err(Diagnostic::error(Code::Interrupted, "interrupted").into());
    }
    Ok(Report::new(reports, skipped))
}

/// The subjects that were asked for, or all of them if none was. At least one is returned.
fn keep_asked<'a>(mut subjects: Vec<Subject<'a>>, asked: &[String]) -> Result<Vec<Subject<'a>>> {
    let names: Vec<&String> = subjects.iter().map(|subject| &subject.host.name).collect();
    let mut asked_names = Vec::new();
    for name in asked {
        asked_names.push(text::pick("host", name, names.iter().copied())?);
    }
    if subjects.is_empty() {
        return Err(Diagnostic::error(Code::Usage, "the policy has no host among its `targets`").into());
    }
    if !asked_names.is_empty() {
        subjects.retain(|subject| asked_names.contains(&subject.host.name.as_str()));
    }
    Ok(subjects)
}

/// Finds a host's driver and program. The error says why the host cannot be verified here.
fn runnable(subject: Subject<'_>) -> std::result::Result<RunnableHost<'_>, String> {
    let title = &subject.host.spec().title;
    let Some(driver) = Driver::of(subject.host.spec()) else {
        return Err(format!("{title} cannot be proved offline"));
    };
    // The host starts in another folder, where a relative path would lead nowhere.
    if let Ok(found) = which::which(driver.name)
        && let Ok(program) = path::absolute(found)
    {
        return Ok(RunnableHost { subject, driver, program });
    }
    Err(format!("{title} is not installed: there is no `{}` on PATH", driver.name))
}

/// Gives each host a thread. The reports are in the order of `hosts`, by name.
fn examine_side_by_side(
    hosts: &[RunnableHost<'_>],
    options: &VerifyOptions<'_>,
) -> IndexMap<String, HostReport> {
    let supervisor =
        Supervisor { timeout: options.timeout, interrupted: &INTERRUPTED, on_progress: options.on_progress };
    thread::scope(|scope| {
        let mut threads = Vec::new();
        for host in hosts {
            threads.push(scope.spawn(|| examine::examine(host, options.depth, &supervisor)));
        }
        let mut reports = IndexMap::new();
        for (host, thread) in hosts.iter().zip(threads) {
            let examination = match thread.join() {
                Ok(examination) => examination,
                Err(payload) => panic::resume_unwind(payload),
            };
            let host = host.subject.host;
            reports.insert(host.name.clone(), HostReport::new(&host.spec().title, examination));
        }
        reports
    })
}
