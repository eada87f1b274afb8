//! Compares what each host loads with what it should, once a plan is carried out.
//!
//! An error here stops a write as a conflict does, and fails `check`. Only what is true of every
//! checkout is looked at on each run. A run that writes also asks what this user's hosts would lose.

mod agents;
mod commands;
mod grants;
mod instructions;
mod rules;
mod skills;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

pub use self::grants::can_override_denials;
pub use self::instructions::holds_text;
use super::place::{SharedFiles, Target, UsersPart};
use super::view::{DiskReader, HostView, Overlay, Reader, Site};
use crate::base::diagnostic::{Diagnostics, Result, Severity};
use crate::base::parallel;
use crate::pack::{HostSpec, Pack, builtin};
use crate::plan::lock::Lock;
use crate::plan::{Part, Step};
use crate::policy::{Host, Policy};
use crate::render::output::{Desired, Output};
use crate::system::{Sources, Tree};

/// What is to be written in one folder.
#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub policy: &'a Policy,
    /// The policy's folder, or a host's home.
    pub tree: &'a Tree,
    /// What the policy is made from.
    pub sources: &'a Sources,
    pub desired: &'a Desired,
    pub steps: &'a [Step],
    /// What was last written there.
    pub lock: &'a Lock,
}

/// How far a review goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// It reads nothing outside the repository.
    Repository,
    /// It also reads the user's own files for each host.
    Machine,
}

/// One host in one site, with its files at three times.
struct Comparison<'a> {
    change: Change<'a>,
    spec: &'a HostSpec,
    /// Its key in a policy.
    name: &'a str,
    site: &'a Site,
    /// As they would be without Rolecast.
    users: &'a dyn Reader,
    now: &'a dyn Reader,
    after: &'a dyn Reader,
    /// What is asked is whether this user's sessions follow the policy, so the user's own files count as
    /// much as the team's.
    is_for_user: bool,
}

pub fn project(change: Change<'_>, reach: Reach) -> Result<Diagnostics> {
    let Change { policy, tree, lock, .. } = change;
    let targets = Target::all_in_project(policy, tree);
    let now = DiskReader::within(tree);
    let users = UsersPart::of(&now, vec![(tree.dir(), lock)]);
    let after = change.laid_over(&now);
    let mut found = Diagnostics::default();
    let review = |target| review_in_repository(Comparison::of(change, target, &users, &now, &after), target);
    for of_host in parallel::map_of_size(change.desired.len(), &targets, review) {
        found.extend(of_host?);
    }
    if reach == Reach::Machine {
        review_on_machine(change, &targets, &mut found)?;
    }
    Ok(without_repeats(found))
}

fn review_in_repository(comparison: Comparison<'_>, target: &Target<'_>) -> Result<Diagnostics> {
    let Comparison { change, after, .. } = comparison;
    let mut found = Diagnostics::default();
    comparison.review_losses(&mut found);
    comparison.review_roles(target.host, &mut found)?;
    comparison.review_new_roles(target.host, &mut found);
    comparison.review_denials(target.host, &mut found);
    comparison.review_servers(&mut found);
    comparison.review_skills(target, &mut found);
    comparison.review_rules(target, &mut found);
    comparison.review_commands(target, &mut found);
    let Some(mut remark) = comparison.review_text(target) else { return Ok(found) };

    // A file of this user's alone is in the way, and no output may depend on that.
    if remark.severity == Severity::Error {
        let shared_files = SharedFiles::of(after, change.tree, change.policy);
        let mut shared = Overlay::over(&shared_files);
        for (path, _) in change.desired.iter().filter(|(_, output)| output.is_standing_text()) {
            if let Some(file) = after.read(&target.absolute(path)) {
                shared.put(file);
            }
        }
        let for_everyone = Comparison { after: &shared, ..comparison }.review_text(target);
        if for_everyone.is_none_or(|other| other.severity != Severity::Error) {
            remark.severity = Severity::Warning;
        }
    }
    found.push(remark);
    Ok(found)
}

/// The same as [`project`] for a host's home.
pub fn home(change: Change<'_>, host: &Host) -> Result<Diagnostics> {
    let target = Target::in_home(host, change.tree);
    let now = DiskReader::anywhere();
    let users = UsersPart::of(&now, vec![(change.tree.dir(), change.lock)]);
    let after = change.laid_over(&now);
    let comparison = Comparison::of(change, &target, &users, &now, &after);
    let mut found = Diagnostics::default();
    comparison.review_losses(&mut found);
    comparison.review_roles(host, &mut found)?;
    comparison.review_new_roles(host, &mut found);
    comparison.review_denials(host, &mut found);
    comparison.review_skills(&target, &mut found);
    comparison.review_rules(&target, &mut found);
    comparison.review_commands(&target, &mut found);
    comparison.note_originals_in_reach(&mut found);
    if let Some(remark) = comparison.review_text(&target) {
        found.push(remark);
    }
    Ok(found)
}

/// What keeps one user's sessions from following the policy, with the files as they are. `spec` is
/// that of the real program.
pub fn sessions(
    change: Change<'_>,
    target: &Target<'_>,
    spec: &HostSpec,
    now: &dyn Reader,
) -> Result<Diagnostics> {
    let users = UsersPart::of(now, vec![(change.tree.dir(), change.lock)]);
    let comparison =
        Comparison { spec, is_for_user: true, ..Comparison::of(change, target, &users, now, now) };
    let mut found = Diagnostics::default();
    comparison.review_losses(&mut found);
    comparison.review_roles(target.host, &mut found)?;
    comparison.review_denials(target.host, &mut found);
    comparison.review_rules(target, &mut found);
    comparison.review_commands(target, &mut found);
    if let Some(remark) = comparison.review_text(target) {
        found.push(remark);
    }
    Ok(found)
}

fn review_on_machine(change: Change<'_>, targets: &[Target<'_>], found: &mut Diagnostics) -> Result<()> {
    let tree = change.tree;
    let now = DiskReader::around(tree);
    let users = UsersPart::of(&now, vec![(tree.dir(), change.lock)]);
    let after = change.laid_over(&now);
    for target in targets {
        let target = Target { site: target.site.clone().with_home(target.spec()), ..*target };
        let comparison = Comparison::of(change, &target, &users, &now, &after);
        comparison.review_losses(found);
        comparison.review_roles(target.host, found)?;
        comparison.review_denials(target.host, found);
        comparison.review_rules(&target, found);
        comparison.review_commands(&target, found);
        if let Some(mut remark) = comparison.review_text(&target) {
            remark.severity = remark.severity.max(Severity::Warning);
            found.push(remark);
        }
    }
    if !change.adds_instructions() {
        return Ok(());
    }

    // A new file can also hide one from a host that is no target, or in a session that starts further down.
    let packs: Vec<_> = builtin::packs().map(Pack::builtin).collect::<Result<_>>()?;
    let mut hosts: Vec<_> = targets.iter().map(|target| (target.host.name.as_str(), target.spec())).collect();
    for pack in &packs {
        let is_target =
            |target: &Target<'_>| target.host.name == pack.name && target.movable_text().is_some();
        if let Some(spec) = pack.spec()
            && !targets.iter().any(is_target)
        {
            hosts.push((&pack.name, spec));
        }
    }
    hosts.retain(|(_, spec)| spec.instructions.can_lose_files());
    let names: HashSet<_> = hosts.iter().flat_map(|(_, spec)| spec.instructions.file_names()).collect();
    for start in tree.folders_holding(&names) {
        for &(name, spec) in &hosts {
            let site = Site::in_repository(tree, &start).with_home(spec);
            let comparison = Comparison {
                change,
                spec,
                name,
                site: &site,
                users: &users,
                now: &now,
                after: &after,
                is_for_user: false,
            };
            if change.policy.rendered_hosts().any(|host| host.name == name) || comparison.is_in_use() {
                comparison.review_losses(found);
            } else if start == tree.dir() {
                comparison.note_losses(found);
            }
        }
    }
    Ok(())
}

impl<'a> Change<'a> {
    /// The files once the steps are carried out. The roles' files are known without being read.
    fn laid_over<'r>(&self, now: &'r dyn Reader) -> Overlay<'r> {
        let mut after = Overlay::over(now);
        for step in self.steps {
            let path = self.tree.dir().join(step.path.as_str());
            let is_known = matches!(self.desired.get(&step.path), Some(Output::File(file)) if file.role.is_some() || file.is_copy);
            match &step.after {
                Some(_) if is_known => {}
                Some(file) => after.write(&path, String::from_utf8_lossy(&file.bytes).into_owned()),
                None => after.delete(&path),
            }
        }
        after
    }

    fn adds_instructions(&self) -> bool {
        let mut findings = self.steps.iter().flat_map(|step| &step.findings);
        findings.any(|finding| matches!(&finding.part, Part::Block { old, new } if new.len() > old.len()))
    }

    fn step_at(&self, path: &Path) -> Option<&'a Step> {
        let relative = self.tree.relative(path);
        self.steps.iter().find(|step| step.path.as_str() == relative)
    }
}

impl<'a> Comparison<'a> {
    fn of(
        change: Change<'a>,
        target: &'a Target<'a>,
        users: &'a dyn Reader,
        now: &'a dyn Reader,
        after: &'a dyn Reader,
    ) -> Comparison<'a> {
        Comparison {
            change,
            spec: target.spec(),
            name: &target.host.name,
            site: &target.site,
            users,
            now,
            after,
            is_for_user: false,
        }
    }

    fn view<'r>(&'r self, reader: &'r dyn Reader) -> HostView<'r> {
        HostView::new(self.spec, self.site, reader)
    }

    /// Whether the project has settings or agents of the user's for this host.
    fn is_in_use(&self) -> bool {
        let folder = self.change.tree.dir();
        let settings = &self.spec.settings;
        let own_settings = settings.project.iter().filter(|name| !settings.borrowed.contains(name));
        let mut paths: Vec<PathBuf> = own_settings.map(|name| folder.join(name)).collect();
        for agents in self.spec.agents.iter().flat_map(|agents| &agents.folders) {
            let agents = folder.join(agents);
            paths.extend(self.users.list(&agents).unwrap_or_default().iter().map(|file| agents.join(file)));
        }
        paths.iter().any(|path| self.users.read(path).is_some())
    }
}

/// A fault that several sites show is told once, as the first of them has it.
fn without_repeats(mut found: Diagnostics) -> Diagnostics {
    let mut messages = HashSet::new();
    found.0.retain(|diagnostic| messages.insert(diagnostic.message.clone()));
    found
}
