//! One run over several homes.
//!
//! Each home has a lock and a record of its own. Links can still make two homes share a file, so
//! whatever is done in one home is planned with the others in view.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::memory::Memory;
use super::removal::Removal;
use super::{Home, Job, losses};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::host::review::{self, Change};
use crate::ops::sync::WriteOptions;
use crate::render::output::Output;
use crate::system::{Applied, Sources, State, TreePlan, TreeView};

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
    pub(super) fn new(homes: &'a [Home], jobs: Vec<Job<'a>>, leaving: &[&Home]) -> Result<Installation<'a>> {
        let mut untouched = HashMap::new();
        for home in homes {
            let is_in_run =
                jobs.iter().any(|job| job.home.is(home)) || leaving.iter().any(|other| other.is(home));
            if !is_in_run {
                untouched.extend(home.real_files()?.into_iter().map(|real| (real, home)));
            }
        }
        let mut needed = real_outputs(&jobs)?;
        needed.extend(untouched.keys().cloned());
        Ok(Installation { homes, jobs, needed, untouched })
    }

    /// Compares a home with what it should hold, and writes nothing.
    pub(super) fn plan(&self, job: &Job<'_>) -> Result<TreePlan> {
        let (plan, _) = self.plan_with_memory(job).map_err(|problems| job.home.blame(problems))?;
        Ok(plan)
    }

    /// Refuses a plan that would change a file which a home outside this run needs as it is.
    pub(super) fn require_others_unharmed(&self, job: &Job<'_>, plan: &TreePlan) -> Result<()> {
        for step in plan.plan.steps.iter().filter(|step| step.changes_file()) {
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

    /// Plans one home again once no other run can interfere, and installs there if `options` allow it.
    pub(super) fn apply(&self, job: &Job<'_>, options: WriteOptions) -> Result<(TreePlan, Option<Applied>)> {
        job.home.register()?;
        let state = State::acquire(&job.home.tree)?;
        let (plan, mut memory) = self.plan_with_memory(job).map_err(|problems| job.home.blame(problems))?;
        if !options.allows(&plan) {
            return Ok((plan, None));
        }
        // Until every file is in place, the record must serve both what was and what will be.
        memory.record.write(&state)?;
        let applied = plan.apply(&state)?;
        memory.settle(&plan);
        memory.record.write(&state)?;
        Ok((plan, Some(applied)))
    }

    fn plan_with_memory(&self, job: &Job<'_>) -> Result<(TreePlan, Memory)> {
        let view = self.view(job.home, job.sources);
        let (history, mut memory) = Memory::recall(job.home, self.homes, &job.desired, &view)?;
        let mut plan = TreePlan::take(&view, history, &job.desired, None)?;
        memory.remember(&mut plan, job.request)?;
        losses::save_last_copies(job.home, &memory.record, &mut plan.plan.steps);
        if plan.history.lock_is_lost() {
            losses::warn_of_open_access(job.home, &mut plan.plan.warnings);
        }
        if let Some(host) = job.host {
            let change = Change {
                policy: job.policy,
                tree: &job.home.tree,
                sources: job.sources,
                desired: &job.desired,
                steps: &plan.plan.steps,
                lock: &plan.history.known,
            };
            plan.add_review(review::home(change, host)?);
        }
        Ok((plan, memory))
    }

    /// What uninstalling would do in one of the homes that are leaving.
    pub(super) fn removal(&self, home: &'a Home) -> Result<Removal<'a>> {
        let sources = home.installed_policy().map(|loaded| loaded.sources.clone()).unwrap_or_default();
        Removal::plan(home, self.homes, self.view(home, &sources)).map_err(|problems| home.blame(problems))
    }

    fn view<'h>(&self, home: &'h Home, sources: &Sources) -> TreeView<'h> {
        TreeView { sources: sources.clone(), held_elsewhere: self.needed.clone(), ..TreeView::of(&home.tree) }
    }
}

/// The real files that the jobs write. Two homes may share one only if they agree on its content.
fn real_outputs(jobs: &[Job<'_>]) -> Result<HashSet<PathBuf>> {
    let mut outputs: HashMap<PathBuf, (&Home, &Output)> = HashMap::new();
    for job in jobs {
        for (path, output) in &job.desired {
            let Some(real) = job.home.tree.real(path.as_str()) else { continue };
            if let Some((other, theirs)) = outputs.insert(real.clone(), (job.home, output))
                && !other.is(job.home)
                && !theirs.agrees_with(output)
            {
                let hosts = format!("{} and {}", other.title, job.home.title);
                let message =
                    format!("{hosts} share {} through a link, and need different content", real.display());
                let help = "replace the link with a file or folder of its own";
                return Err(Diagnostic::error(Code::LinkClash, message).help(help).into());
            }
        }
    }
    Ok(outputs.into_keys().collect())
}
