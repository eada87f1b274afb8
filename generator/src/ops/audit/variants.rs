//! What a child may have run on with no drift, given the profiles and the personal layer.
//!
//! The ledger has the profile of each session that had a goal. For any other session there are only the
//! times of the launches to go by.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use jiff::SignedDuration;

use super::entry::Entry;
use crate::base::diagnostic::Result;
use crate::ops::launch::record::LaunchRecord;
use crate::ops::profile::ProfileRequest;
use crate::ops::project::Project;
use crate::policy::{Choice, Host, LOCAL_FILE, Policy};
use crate::routing::ledger::GoalRecord;

/// A launch hands its process over, so nothing notes its end. It is taken to be over after this long.
const LONGEST_LAUNCH: SignedDuration = SignedDuration::from_hours(7 * 24);

#[derive(Default)]
pub struct Variants {
    /// By session, the profile of each of its goals.
    recorded: HashMap<String, BTreeSet<Option<String>>>,
    /// By the ledger's name for a profile, the policy under it: with the personal layer, and then without.
    profiles: HashMap<String, Vec<Policy>>,
    /// The policy as a launch would have it now, if no profile were named.
    personal: Option<Policy>,
    launches: Vec<LaunchRecord>,
}

/// A model and an effort that a child may have had. `None` takes any.
#[derive(Clone, Copy)]
pub struct Expected<'a> {
    pub model: Option<&'a str>,
    pub effort: Option<&'a str>,
}

impl Variants {
    /// Only the profiles that the goals name are loaded.
    pub fn read(policy_file: &Path, project_folder: &Path, goals: &[GoalRecord]) -> Result<Variants> {
        let open = |name, reads_local| {
            Project::open_variant(policy_file, ProfileRequest { name, reads_local }).map(|project| project.policy)
        };
        let mut variants = Variants { launches: LaunchRecord::read_all(project_folder), ..Variants::default() };
        let has_local = project_folder.join(LOCAL_FILE).exists();
        if has_local {
            variants.personal = Some(open(None, true)?);
        }
        for goal in goals {
            variants.recorded.entry(goal.session.clone()).or_default().insert(goal.profile.clone());
            if let Some(name) = &goal.profile
                && !variants.profiles.contains_key(name)
            {
                // The profile may be gone, or the name only a label that somebody has set by hand.
                let with_local = if has_local { open(Some(name), true).ok() } else { None };
                let policies = with_local.into_iter().chain(open(Some(name), false).ok());
                variants.profiles.insert(name.clone(), policies.collect());
            }
        }
        Ok(variants)
    }

    /// The policies under which a run's session may have been. The first is the one to report drift from.
    pub fn policies<'a>(&'a self, entry: &Entry<'_>, plain: &'a Policy) -> Vec<&'a Policy> {
        let mut policies = Vec::new();
        let mut may_be_plain = true;
        if let Some(recorded) = self.recorded.get(&entry.thread.session) {
            may_be_plain = false;
            for profile in recorded {
                match profile.as_ref().and_then(|name| self.profiles.get(name)) {
                    Some(found) if !found.is_empty() => policies.extend(found),
                    _ => may_be_plain = true,
                }
            }
        }
        if may_be_plain {
            policies.push(plain);
            policies.extend(&self.personal);
        }
        policies
    }

    /// All that is right for the child of a run on `host`, which is the plain policy's. It is never empty.
    pub fn expected<'a>(&'a self, entry: &Entry<'_>, host: &'a Host, plain: &'a Policy) -> Vec<Expected<'a>> {
        let choice_on = |host: &'a Host| match entry.role {
            Some(role) => Expected::from(&host.team.roles[&role.id].choice),
            None => Expected::from(&host.team.unnamed),
        };
        let mut expected = Vec::new();
        for policy in self.policies(entry, plain) {
            expected.push(choice_on(&policy.hosts[&host.name]));
        }
        for launch in self.launches.iter().filter(|launch| self.may_have_started(launch, entry)) {
            let given = match entry.role {
                Some(role) => launch.roles.get(&role.id),
                None => Some(&launch.unnamed),
            };
            expected.push(match given {
                Some(given) => Expected { model: given.model.as_deref(), effort: given.effort.as_deref() },
                None => choice_on(host),
            });
        }
        expected
    }

    fn may_have_started(&self, launch: &LaunchRecord, entry: &Entry<'_>) -> bool {
        let age = entry.run.start.duration_since(launch.time);
        if launch.host != entry.host_name() || age.is_negative() {
            return false;
        }
        match self.recorded.get(&entry.thread.session) {
            Some(recorded) => recorded.iter().flatten().any(|profile| *profile == launch.profile),
            None => age < LONGEST_LAUNCH,
        }
    }
}

impl<'a> From<&'a Choice> for Expected<'a> {
    fn from(choice: &'a Choice) -> Expected<'a> {
        Expected { model: choice.model.as_deref(), effort: choice.effort.as_deref() }
    }
}
