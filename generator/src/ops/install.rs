//! `install` and `uninstall`: a policy in the hosts' user-wide folders, and the way back.

mod home;
mod homes;
mod installation;
mod installed;
mod job;
mod losses;
mod memory;
mod record;
mod removal;

use std::path::{Path, PathBuf};

pub use self::home::{Home, HomeName};
pub use self::homes::{all_homes, builtin_homes};
use self::installation::Installation;
pub use self::installed::{HomeCheck, Installed, UserCheckReport, check, require_records};
use self::job::Job;
pub use self::record::{Origin, Request};
use super::project;
use super::sync::{GenerateReport, WriteOptions};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::text;
use crate::plan::Step;
use crate::policy::Policy;
use crate::system::{Sources, State, TreePlan};

const COMMAND: &str = "rolecast install";

/// A policy that was loaded to be installed.
pub struct Loaded {
    pub policy: Policy,
    pub warnings: Diagnostics,
    pub sources: Sources,
}

/// What was done in each home. Homes are changed one by one, so a run can fail after some are done.
#[derive(Default)]
pub struct InstallReport {
    pub installed: Vec<(HomeName, GenerateReport)>,
    pub removed: Vec<RemovalReport>,
    pub failure: Option<Diagnostics>,
}

pub struct RemovalReport {
    pub home: HomeName,
    pub steps: Vec<Step>,
    /// The folder of any saved copies that are still of use.
    pub saved: Option<PathBuf>,
    pub warnings: Diagnostics,
}

/// Every home that is known, with those of the packs that a project's policy targets.
pub struct KnownHomes {
    pub homes: Vec<Home>,
    /// What kept that policy's targets from being read. The other homes are found all the same.
    unreadable_policy: Option<Diagnostics>,
}

impl KnownHomes {
    pub fn find(policy_file: Option<&Path>) -> Result<KnownHomes> {
        match policy_file.map(project::packs_of) {
            Some(Ok(packs)) => Ok(KnownHomes { homes: all_homes(&packs)?, unreadable_policy: None }),
            Some(Err(problems)) => {
                Ok(KnownHomes { homes: all_homes(&[])?, unreadable_policy: Some(problems) })
            }
            None => Ok(KnownHomes { homes: all_homes(&[])?, unreadable_policy: None }),
        }
    }
}

/// Installs in the homes of `targets`, or with none in those of all the policy's hosts.
pub fn install(
    loaded: &Loaded,
    request: &Request,
    targets: &[String],
    options: WriteOptions,
) -> Result<InstallReport> {
    let policy = &loaded.policy;
    let homes = all_homes(&policy.packs)?;
    let (mut wanted, others): (Vec<_>, Vec<_>) =
        chosen(&homes, targets)?.into_iter().partition(|home| home.host_in(policy).is_some());
    // A home without its pack is one that the host had earlier, and is left to `uninstall`.
    wanted.retain(|home| home.spec().is_some());
    if wanted.is_empty() || !targets.is_empty() && !others.is_empty() {
        let message = "the policy does not target that host, or no host of its has a user-wide folder";
        let help = "add the host to `targets`; a pack of your own also needs `host.home`";
        return Err(Diagnostic::error(Code::Usage, message).help(help).into());
    }
    // The policy that was installed before may have had more hosts.
    let mut leaving = Vec::new();
    for home in others {
        if home.has_outputs(&homes)? {
            leaving.push(home);
        }
    }
    let jobs = wanted.iter().map(|home| Job::new(loaded, request, home, &wanted)).collect::<Result<_>>()?;
    let installation = Installation::new(&homes, jobs, &leaving)?;

    // Nothing is written in any home until all of them can be.
    let mut plans = Vec::new();
    for job in &installation.jobs {
        let plan = installation.plan(job)?;
        installation.require_others_unharmed(job, &plan)?;
        plans.push((job, plan));
    }
    for home in &leaving {
        installation.removal(home)?;
    }
    if plans.iter().any(|(_, plan)| !options.allows(plan)) {
        plans.retain(|(_, plan)| !options.allows(plan));
    }

    let mut report = InstallReport::default();
    for (job, plan) in plans {
        match install_one(&installation, job, plan, policy, options) {
            Ok(generated) => report.installed.push((job.home.name(), generated)),
            Err(problems) => return Ok(InstallReport { failure: Some(problems), ..report }),
        }
    }
    if report.installed.iter().all(|(_, generated)| generated.ok) {
        remove_all(&installation, &leaving, options, &mut report);
    }
    Ok(report)
}

/// Uninstalls from the homes of `targets`, or with none from all.
pub fn uninstall(known: &KnownHomes, targets: &[String], options: WriteOptions) -> Result<InstallReport> {
    let mut leaving = Vec::new();
    for home in chosen(&known.homes, targets)? {
        if home.is_used(&known.homes)? {
            leaving.push(home);
        }
    }
    // The policy here may have a pack whose home would not be empty.
    if leaving.is_empty()
        && let Some(mut problems) = known.unreadable_policy.clone()
    {
        let message =
            "nothing is installed for the hosts that are known, but the policy's targets cannot be read";
        problems.push(Diagnostic::error(Code::NotInstalled, message));
        return Err(problems);
    }
    let installation = Installation::new(&known.homes, Vec::new(), &leaving)?;
    // A file that cannot be read in one home should show before another is changed.
    for home in &leaving {
        installation.removal(home)?;
    }
    let mut report = InstallReport::default();
    remove_all(&installation, &leaving, options, &mut report);
    Ok(report)
}

fn install_one(
    installation: &Installation<'_>,
    job: &Job<'_>,
    mut plan: TreePlan,
    policy: &Policy,
    options: WriteOptions,
) -> Result<GenerateReport> {
    let mut diagnostics = job.diagnostics.clone();
    if job.request.full_access
        && let Some(host) = job.host
    {
        diagnostics.push(job.full_access_notice(policy, host)?);
    }
    let has_work = plan.has_work() || job.home.request.as_ref() != Some(job.request);
    let mut applied = None;
    if has_work && !options.dry_run && options.allows(&plan) {
        (plan, applied) = installation.apply(job, options)?;
    }
    Ok(GenerateReport::new(plan, applied, options, policy, diagnostics, &job.request.command()))
}

fn remove_all<'a>(
    installation: &Installation<'a>,
    homes: &[&'a Home],
    options: WriteOptions,
    report: &mut InstallReport,
) {
    for home in homes {
        match remove_one(installation, home, options) {
            Ok(removed) => report.removed.push(removed),
            Err(problems) => {
                report.failure = Some(problems);
                return;
            }
        }
    }
}

fn remove_one<'a>(
    installation: &Installation<'a>,
    home: &'a Home,
    options: WriteOptions,
) -> Result<RemovalReport> {
    let state = if options.dry_run { None } else { Some(State::acquire(&home.tree)?) };
    let removal = installation.removal(home)?;
    let saved = match state {
        Some(state) => removal.apply(state)?,
        None => None,
    };
    Ok(RemovalReport { home: home.name(), steps: removal.steps, saved, warnings: removal.warnings })
}

/// The homes that `targets` name, or all of them.
fn chosen<'a>(homes: &'a [Home], targets: &[String]) -> Result<Vec<&'a Home>> {
    let mut names = Vec::new();
    for target in targets {
        names.push(text::pick("host", target.trim(), homes.iter().map(|home| &home.host))?);
    }
    Ok(homes.iter().filter(|home| names.is_empty() || names.contains(&home.host.as_str())).collect())
}
