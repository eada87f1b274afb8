//! Installing a policy in the hosts' user-wide folders, and the way back.
//!
//! Each home has a lock and a record of its own. Links can still make two homes share a file, so
//! whatever is done in one home is planned with the others in view.

mod home;
mod homes;
mod memory;
mod record;
mod removal;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

pub use self::home::Home;
pub use self::homes::{all_homes, builtin_homes};
use self::memory::Memory;
pub use self::record::{Origin, Request};
pub use self::removal::Removal;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::path::RelPath;
use crate::policy::{Host, Policy};
use crate::render::output::{Desired, Output, Want};
use crate::render::{self, Scope, UserScope};
use crate::system::{Applied, Sources, State, TreePlan, TreeView};

/// A policy that was loaded to be installed.
pub struct Loaded {
    pub policy: Policy,
    pub warnings: Diagnostics,
    pub sources: Sources,
}

/// What one home should hold.
pub struct Job<'a> {
    pub home: &'a Home,
    /// `None` if the policy no longer has this host.
    pub host: Option<&'a Host>,
    pub desired: Desired,
    pub remarks: Diagnostics,
    request: &'a Request,
    sources: &'a Sources,
}

impl<'a> Job<'a> {
    /// `together` are the homes that get this policy, `home` among them.
    pub fn new(
        loaded: &'a Loaded,
        request: &'a Request,
        home: &'a Home,
        together: &[&Home],
    ) -> Result<Job<'a>> {
        let policy = &loaded.policy;
        let host = home.host_in(policy);
        let (mut desired, mut remarks) = Default::default();
        if let Some(host) = host {
            let beside: Vec<_> = together.iter().filter_map(|other| other.host_in(policy)).collect();
            let real_file = |pack: &crate::pack::Pack, path: &RelPath| {
                together.iter().find(|other| other.host == pack.name)?.tree.real(path.as_str())
            };
            let scope = UserScope { host, beside: &beside, flags: request.flags() };
            (desired, remarks) =
                render::render_on_disk(policy, Scope::User(scope), &Default::default(), &real_file)?;
            impose_flagged_keys(policy, scope, &mut desired)?;
        }
        Ok(Job { home, host, desired, remarks, request, sources: &loaded.sources })
    }
}

/// A flag is the user's leave to replace the values of the keys that it adds.
fn impose_flagged_keys(policy: &Policy, scope: UserScope<'_>, desired: &mut Desired) -> Result<()> {
    if !scope.flags.set_main && !scope.flags.full_access {
        return Ok(());
    }
    let flags = render::Flags { set_main: false, full_access: false, ..scope.flags };
    let (plain, _) = render::render(policy, Scope::User(UserScope { flags, ..scope }))?;
    for (path, output) in desired {
        let Output::Keys(keys) = output else { continue };
        let unasked: HashSet<_> =
            plain.get(path).map_or(&[][..], Output::keys).iter().map(|key| &key.path).collect();
        for key in keys.keys.iter_mut().filter(|key| !unasked.contains(&key.path)) {
            if let Want::Value(value) = &key.want {
                key.want = Want::Imposed(value.clone());
            }
        }
    }
    Ok(())
}

/// One run over several homes.
pub struct Installation<'a> {
    /// Every home that is known, whether or not this run touches it.
    homes: &'a [Home],
    pub jobs: Vec<Job<'a>>,
    /// The real files that some home will still need.
    needed: HashSet<PathBuf>,
    /// Those of them that belong to a home which this run does not touch.
    untouched: HashMap<PathBuf, &'a Home>,
}

impl<'a> Installation<'a> {
    /// The homes in `leaving` are to be uninstalled.
    pub fn new(homes: &'a [Home], jobs: Vec<Job<'a>>, leaving: &[&Home]) -> Result<Installation<'a>> {
        let is_in_run = |home: &Home| {
            jobs.iter().map(|job| job.home).chain(leaving.iter().copied()).any(|own| own.host == home.host)
        };
        let mut untouched = HashMap::new();
        for home in homes.iter().filter(|home| !is_in_run(home)) {
            untouched.extend(home.real_files()?.into_iter().map(|real| (real, home)));
        }
        let mut needed: HashSet<_> = untouched.keys().cloned().collect();
        let mut outputs: HashMap<PathBuf, (&Home, &Output)> = HashMap::new();
        for job in &jobs {
            for (path, output) in &job.desired {
                let Some(real) = job.home.tree.real(path.as_str()) else { continue };
                if let Some((other, theirs)) = outputs.insert(real.clone(), (job.home, output))
                    && other.host != job.home.host
                    && theirs != output
                {
                    let message = format!(
                        "{} and {} share {} through a link, and need different content",
                        other.title,
                        job.home.title,
                        real.display()
                    );
                    let help = "replace the link with a file or folder of its own";
                    return Err(Diagnostic::error(Code::LinkClash, message).help(help).into());
                }
                needed.insert(real);
            }
        }
        Ok(Installation { homes, jobs, needed, untouched })
    }

    /// Compares a home with what it should hold, and writes nothing.
    pub fn survey(&self, job: &Job<'_>) -> Result<TreePlan> {
        Ok(self.plan(job).map_err(|problems| job.home.blame(problems))?.0)
    }

    /// Refuses a survey that would change a file which a home outside this run needs as it is.
    pub fn require_others_unharmed(&self, job: &Job<'_>, survey: &TreePlan) -> Result<()> {
        for step in survey.plan.steps.iter().filter(|step| step.changes_file()) {
            let real = job.home.tree.real(step.path.as_str()).unwrap_or_default();
            if let Some(other) = self.untouched.get(&real) {
                let message =
                    format!("{} is installed for {} too, through a link", real.display(), other.title);
                let help = format!(
                    "install both hosts in one run, as with `--target {},{}`",
                    job.home.host, other.host
                );
                return Err(Diagnostic::error(Code::LinkClash, message).help(help).into());
            }
        }
        Ok(())
    }

    /// Installs in one home, if `proceed` still agrees once no other run can interfere.
    pub fn apply(
        &self,
        job: &Job<'_>,
        proceed: impl Fn(&TreePlan) -> bool,
    ) -> Result<(TreePlan, Option<Applied>)> {
        job.home.register()?;
        let state = State::acquire(&job.home.tree)?;
        let (survey, mut memory) = self.plan(job).map_err(|problems| job.home.blame(problems))?;
        if !proceed(&survey) {
            return Ok((survey, None));
        }
        // Until every file is in place, the record must serve both what was and what will be.
        memory.record.write(&state)?;
        let applied = survey.apply(&state)?;
        memory.settle(&survey);
        memory.record.write(&state)?;
        Ok((survey, Some(applied)))
    }

    fn plan(&self, job: &Job<'_>) -> Result<(TreePlan, Memory)> {
        let view = self.view(job.home, job.sources);
        let (history, mut memory) = Memory::recall(job.home, self.homes, &job.desired, &view)?;
        let mut survey = TreePlan::take(&view, history, &job.desired, None)?;
        memory.remember(&mut survey, job.request)?;
        Ok((survey, memory))
    }

    /// What uninstalling would do in one of the homes that are leaving.
    pub fn removal(&self, home: &'a Home) -> Result<Removal<'a>> {
        let sources = home.request.as_ref().map(|request| request.origin.sources()).unwrap_or_default();
        Removal::plan(home, self.homes, self.view(home, &sources)).map_err(|problems| home.blame(problems))
    }

    fn view<'h>(&self, home: &'h Home, sources: &Sources) -> TreeView<'h> {
        TreeView { tree: &home.tree, sources: sources.clone(), held_elsewhere: self.needed.clone() }
    }
}

/// A home with the policy that it was installed from, as that policy is now.
pub struct Installed<'a> {
    pub home: &'a Home,
    pub request: Request,
    pub loaded: Loaded,
}

impl<'a> Installed<'a> {
    /// Each of `homes` that has an install record. `policy` replaces the recorded one.
    pub fn all(homes: &'a [Home], policy: Option<&std::path::Path>) -> Result<Vec<Installed<'a>>> {
        let mut all = Vec::new();
        for home in homes {
            let Some(mut request) = home.request.clone() else { continue };
            if let Some(file) = policy {
                request.origin = Origin::Policy(file.to_owned());
            }
            all.push(Installed { home, loaded: request.origin.reload()?, request });
        }
        Ok(all)
    }

    /// The run that would bring all of them up to date.
    pub fn installation(homes: &'a [Home], all: &'a [Installed<'a>]) -> Result<Installation<'a>> {
        let together: Vec<_> = all.iter().map(|installed| installed.home).collect();
        let mut jobs = Vec::new();
        for installed in all {
            jobs.push(Job::new(&installed.loaded, &installed.request, installed.home, &together)?);
        }
        Installation::new(homes, jobs, &[])
    }
}

/// Refuses to judge an installation if there is none, or if a home has lost the record of its policy.
pub fn require_records(homes: &[Home]) -> Result<()> {
    for home in homes {
        if home.request.is_none() && home.has_outputs(homes)? {
            let message = "Rolecast's files are here, but not the record of the policy that they came from";
            let help = "`rolecast install` writes a new record, and `rolecast uninstall` removes the files";
            return Err(home.blame(Diagnostic::error(Code::LostState, message).help(help).into()));
        }
    }
    if homes.iter().all(|home| home.request.is_none()) {
        let problem = Diagnostic::error(Code::NotInstalled, "nothing is installed user-wide");
        return Err(problem.help("`rolecast install` does that").into());
    }
    Ok(())
}
