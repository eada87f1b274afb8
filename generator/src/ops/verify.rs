//! Proves a policy on the real hosts, with no key and no tokens.
//!
//! This file chooses the hosts and runs them side by side. For each one, `examine` reads the user's
//! files and checks them as they are (`preflight`). It then copies their safe part to a scratch folder,
//! has the stand-in model make the main agent start every role there (`trial`), and compares what the
//! host sent with the policy (`judge`). Where the guard follows goals, a second session plays one (`goal`).
//! `rules` and `commands` show that those arrive.

mod arrival;
mod catalogue;
mod commands;
mod doubts;
mod examine;
mod goal;
mod judge;
mod launches;
mod preflight;
mod report;
mod rules;
mod stage;
mod trial;

use std::path::{self, Path};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;
use std::{fs, mem, panic, thread};

use indexmap::IndexMap;

pub use self::arrival::Arrivals;
pub use self::catalogue::catalogue_with_successors;
use self::examine::{Examination, RunnableHost};
pub use self::report::{AgentReport, CheckReport, CheckVerdict, HostReport, Report};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::text;
use crate::host::home::host_home;
pub use crate::host::probe::scratch::Announcement;
use crate::host::probe::setup::Subject;
use crate::host::probe::{Probe, ProbeChoice};
use crate::ops::install::{self, Installed};
use crate::ops::launch::{self, PlainProject};
use crate::ops::project::Project;
use crate::system::Tree;
use crate::system::process::Supervisor;

pub struct VerifyOptions<'a> {
    /// The hosts that must be verified, by their names in the policy. With none, each of the policy's
    /// hosts is verified if it can be.
    pub hosts: &'a [String],
    pub depth: Depth,
    /// Start every command, however many sessions that takes.
    pub all_commands: bool,
    /// How long a host may go without starting another child.
    pub timeout: Duration,
    /// The file for all that passes between the hosts and the stand-in.
    pub transcript: Option<&'a Path>,
    /// Called several times a second with the hosts that are not done.
    pub on_progress: &'a (dyn Fn(&[StillRunning<'_>]) + Sync),
    /// Called before each command of a probe that is not built in, from that host's thread.
    pub announce: &'a (dyn Fn(&Announcement<'_>) + Sync),
}

/// How far a host has got.
pub struct StillRunning<'a> {
    pub title: &'a str,
    pub children_started: usize,
}

/// What comes of looking for a host's probe and program.
enum Readiness<'a> {
    Ready(RunnableHost<'a>),
    Skipped { reason: String },
}

const PROGRESS_INTERVAL: Duration = Duration::from_millis(50);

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

/// Verifies a project as a host would load it when started in `cwd`. A variant of its policy is started as
/// `launch` starts it. A host that cannot be launched is verified on the plain policy, unless the user has
/// named the profile.
pub fn project(
    variant: &Project,
    names_profile: bool,
    cwd: &Path,
    options: &VerifyOptions<'_>,
) -> Result<Report> {
    let mut committed = None;
    if !variant.policy.variant.is_plain() {
        committed = Some(Project::open(&variant.tree.dir().join(variant.policy.layers.name()))?);
    }
    let project = committed.as_ref().unwrap_or(variant);
    let plain = PlainProject::render(project)?;
    let cwd = dunce::simplified(cwd);
    let launches = launches::of_variant(&plain, variant, cwd)?;
    let sources = project.tree.sources().clone();
    let mut subjects = Vec::new();
    for host in project.policy.rendered_hosts() {
        let launched = launches.get(&host.name);
        let policy = if launched.is_some() || names_profile { &variant.policy } else { &project.policy };
        subjects.push(Subject {
            policy,
            host: &policy.hosts[&host.name],
            desired: &plain.desired,
            tree: &project.tree,
            sources: &sources,
            cwd: Some(cwd),
            pins_main: host.team.main.pin
                || launched.is_some_and(|launched| !launched.changes.main.is_empty()),
            launched,
        });
    }
    verify(subjects, options)
}

/// Verifies what `rolecast install` wrote, as a host would load it in an empty project.
pub fn user(options: &VerifyOptions<'_>) -> Result<Report> {
    let mut homes = install::all_homes(&[])?;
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
            launched: None,
        });
    }
    verify(subjects, options)
}

fn verify(subjects: Vec<Subject<'_>>, options: &VerifyOptions<'_>) -> Result<Report> {
    let mut hosts = Vec::new();
    let mut skipped = IndexMap::new();
    for subject in keep_asked(subjects, options.hosts)? {
        match readiness(subject, !options.hosts.is_empty())? {
            Readiness::Ready(host) => hosts.push(host),
            Readiness::Skipped { reason } => {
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
    let examinations = examine_side_by_side(&hosts, options);
    if INTERRUPTED.load(Ordering::Relaxed) {
        return Err(Diagnostic::error(Code::Interrupted, "interrupted").into());
    }

    let mut reports = IndexMap::new();
    let mut transcripts = IndexMap::new();
    for (host, mut examination) in hosts.iter().zip(examinations) {
        let host = host.subject.host;
        transcripts.insert(&host.name, mem::take(&mut examination.transcript));
        reports.insert(host.name.clone(), HostReport::new(&host.spec().title, examination));
    }
    if let Some(file) = options.transcript {
        let text = format!("{:#}\n", serde_json::json!(transcripts));
        fs::write(file, text).map_err(|error| Diagnostic::io("write", file.display(), &error))?;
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

/// `is_named` says whether the user asked for this very host. It fails for a mistake in the probe.
fn readiness(subject: Subject<'_>, is_named: bool) -> Result<Readiness<'_>> {
    let host = subject.host;
    let title = &host.spec().title;
    let skipped = |reason| Ok(Readiness::Skipped { reason });
    if subject.cwd.is_some() && !subject.policy.variant.is_plain() && subject.launched.is_none() {
        return skipped(launch::not_launchable(subject.policy, host).message);
    }
    let probe = match ProbeChoice::of(&host.pack, subject.sources.folder())? {
        ProbeChoice::BuiltIn(name) => Probe::builtin(name)?,
        ProbeChoice::Own(source) if is_named => Probe::own(source, &host.pack)?,
        ProbeChoice::Own(source) => {
            let scope = if subject.cwd.is_some() { "" } else { " --user" };
            let command =
                format!("rolecast verify{scope} --host {}", shlex::try_quote(&host.name).unwrap_or_default());
            return skipped(format!(
                "{title} has a probe of its own: read {}, and run `{command}`",
                source.origin
            ));
        }
        ProbeChoice::None if host.pack.is_builtin() => {
            return skipped(format!("{title} cannot be proved offline"));
        }
        ProbeChoice::None => return skipped(format!("{title} cannot be proved: its pack has no probe.yaml")),
    };

    // A project's arguments could start anything, so they run only with a probe that the user has named.
    if subject.launched.is_some() && probe.is_builtin() && host.spec().launch != probe.host().launch {
        return skipped(format!(
            "{title} has a `host.launch` of its own, which is proved only with a probe.yaml of its own"
        ));
    }
    let program_home = host_home(probe.host()).map(|home| Tree::real_folder(&home));
    if subject.cwd.is_none() && program_home.as_deref() != Some(subject.tree.dir()) {
        return skipped(format!(
            "{title} is installed in {}, which its program does not read",
            subject.tree.dir().display()
        ));
    }
    // The host starts in another folder, where a relative path would lead nowhere.
    let name = &probe.spec().program;
    let Ok(Ok(program)) = which::which(name).map(path::absolute) else {
        return skipped(format!("{title} is not installed: there is no `{name}` on PATH"));
    };
    Ok(Readiness::Ready(RunnableHost { subject, probe, program, children_started: AtomicUsize::new(0) }))
}

/// Gives each host a thread, and reports on them until the last is done.
fn examine_side_by_side(hosts: &[RunnableHost<'_>], options: &VerifyOptions<'_>) -> Vec<Examination> {
    let supervisor = Supervisor { timeout: options.timeout, interrupted: &INTERRUPTED };
    thread::scope(|scope| {
        let mut threads = Vec::new();
        for host in hosts {
            threads.push(scope.spawn(|| examine::examine(host, options, &supervisor)));
        }
        while !threads.iter().all(|thread| thread.is_finished()) {
            let mut running = Vec::new();
            for (host, _) in hosts.iter().zip(&threads).filter(|(_, thread)| !thread.is_finished()) {
                let children_started = host.children_started.load(Ordering::Relaxed);
                running.push(StillRunning { title: &host.subject.host.spec().title, children_started });
            }
            (options.on_progress)(&running);
            thread::sleep(PROGRESS_INTERVAL);
        }
        let mut examinations = Vec::new();
        for thread in threads {
            examinations.push(thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload)));
        }
        examinations
    })
}
