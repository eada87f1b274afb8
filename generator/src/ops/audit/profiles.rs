//! Which profile each child ran under, and so which model and effort were right for it.
//!
//! The guard notes a session's profile as children begin and end, and the ledger has that of each goal.
//! Where no guard runs, there are only the times of the launches to go by.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Serialize;

use super::entry::{Entry, is_model};
use super::goals::Source;
use crate::ops::launch::record::{Event, Given, Record};
use crate::ops::profile::ProfileRequest;
use crate::ops::project::Project;
use crate::policy::{Choice, Host, Policy};
use crate::routing::ledger::GoalRecord;

/// A launch hands its process over, so nothing notes its end. It is taken to be over after this long.
const LONGEST_LAUNCH: SignedDuration = SignedDuration::from_hours(7 * 24);

/// The children that ran under one profile on one host.
#[derive(Serialize, JsonSchema)]
pub struct ProfileUse {
    /// Its name, or `(local)` for the personal layer alone.
    pub profile: String,
    /// The host's name in the policy.
    pub host: String,
    /// `recorded` by the guard, or `inferred` from the time of a launch and the models in the logs.
    pub source: Source,
    /// How many sessions started them.
    pub sessions: usize,
    /// How many runs they had.
    pub runs: usize,
}

/// All that is known of the profiles of a project's sessions.
#[derive(Default)]
pub struct Profiles {
    /// By session, oldest first.
    sightings: HashMap<String, Vec<Sighting>>,
    /// Newest first.
    launches: Vec<Launch>,
    /// The policy under each profile that was sighted, if it still has that.
    policies: HashMap<String, Option<Policy>>,
}

/// A moment at which a session had a profile, or is known to have had none.
struct Sighting {
    time: Timestamp,
    profile: Option<String>,
}

struct Launch {
    time: Timestamp,
    driver: String,
    profile: String,
    given: Given,
    /// The guard has noted its profile since, and so would have noted any session that came of it.
    is_guarded: bool,
}

/// What a child was to run on.
#[derive(Clone, Copy)]
pub struct Expected<'a> {
    /// `None` takes any, and so it does for the effort.
    pub model: Option<&'a str>,
    pub effort: Option<&'a str>,
    pub profile: Option<(&'a str, Source)>,
    /// The policy that says so. There is none for a personal choice, or for a profile that has changed since.
    pub policy: Option<&'a Policy>,
}

impl Profiles {
    /// The personal layer is not read, since each launch has noted what came of it.
    pub fn read(policy_file: Option<&Path>, project_folder: &Path, goals: &[GoalRecord]) -> Profiles {
        let mut profiles = Profiles::default();
        let mut last_noted = HashMap::new();
        for Record { time, host, profile, event, .. } in Record::read_all(project_folder) {
            match event {
                Event::Launch(given) => {
                    profiles.launches.push(Launch { time, driver: host, profile, given, is_guarded: false });
                }
                Event::Session(id) => {
                    last_noted.insert((host, profile.clone()), time);
                    profiles.sightings.entry(id).or_default().push(Sighting { time, profile: Some(profile) });
                }
            }
        }
        profiles.launches.reverse();
        for launch in &mut profiles.launches {
            let noted = last_noted.get(&(launch.driver.clone(), launch.profile.clone()));
            launch.is_guarded = noted.is_some_and(|&time| time > launch.time);
        }
        for goal in goals {
            let sightings = profiles.sightings.entry(goal.session.clone()).or_default();
            sightings.extend(
                [goal.started, goal.ended].map(|time| Sighting { time, profile: goal.profile.clone() }),
            );
        }

        for sightings in profiles.sightings.values_mut() {
            sightings.sort_by_key(|sighting| sighting.time);
            for name in sightings.iter().filter_map(|sighting| sighting.profile.as_deref()) {
                if !profiles.policies.contains_key(name) {
                    // The profile may be gone or personal, or the name only a label that somebody has set by hand.
                    let request = ProfileRequest { name: Some(name), reads_local: false };
                    let project = policy_file.and_then(|file| Project::open_variant(file, request).ok());
                    profiles.policies.insert(name.to_owned(), project.map(|project| project.policy));
                }
            }
        }
        profiles
    }

    /// Of all that may have been right for a child, the first that it kept to, or else the likeliest. `host`
    /// is that of the plain policy.
    pub fn expected<'a>(&'a self, entry: &Entry<'_>, host: &Host, plain: &'a Policy) -> Expected<'a> {
        let candidates = self.candidates(entry, Expected::by(plain, entry, host), host);
        *candidates.iter().find(|candidate| candidate.fits(entry, host)).unwrap_or(&candidates[0])
    }

    pub fn uses(&self, entries: &[Entry<'_>], plain: &Policy) -> Vec<ProfileUse> {
        let mut groups: BTreeMap<_, (HashSet<&str>, usize)> = BTreeMap::new();
        for entry in entries.iter().filter(|entry| !entry.is_main() && !entry.is_overhead()) {
            if let Some(host) = entry.host
                && let Some((profile, source)) = self.expected(entry, host, plain).profile
            {
                let (sessions, runs) = groups.entry((profile, &host.name, source)).or_default();
                sessions.insert(&entry.thread.session);
                *runs += 1;
            }
        }
        let mut uses = Vec::new();
        for ((profile, host, source), (sessions, runs)) in groups {
            let (profile, host) = (profile.to_owned(), host.clone());
            uses.push(ProfileUse { profile, host, source, sessions: sessions.len(), runs });
        }
        uses
    }

    /// A session can be resumed with another profile or with none, so the sightings on both sides of the run
    /// count. The list is never empty.
    fn candidates<'a>(&'a self, entry: &Entry<'_>, plain: Expected<'a>, host: &Host) -> Vec<Expected<'a>> {
        let start = entry.run.start;
        let launches = self
            .launches
            .iter()
            .filter(|launch| launch.driver == entry.thread.driver && launch.time <= start);
        let mut candidates = Vec::new();
        let Some(sightings) = self.sightings.get(&entry.thread.session) else {
            candidates.push(plain);
            for launch in launches.take_while(|launch| start.duration_since(launch.time) < LONGEST_LAUNCH) {
                if !launch.is_guarded {
                    candidates.push(launch.expected(entry, plain, Source::Inferred));
                }
            }
            return candidates;
        };

        let (before, after) =
            sightings.split_at(sightings.partition_point(|sighting| sighting.time <= start));
        for sighting in [before.last(), after.first()] {
            let Some(name) = sighting.and_then(|sighting| sighting.profile.as_deref()) else {
                candidates.push(plain);
                continue;
            };
            let profile = Some((name, Source::Recorded));
            let committed = self.policies[name]
                .as_ref()
                .map(|policy| Expected { profile, ..Expected::by(policy, entry, host) });
            let count = candidates.len();
            for launch in launches.clone().filter(|launch| launch.profile == name) {
                let given = launch.expected(entry, plain, Source::Recorded);
                match committed {
                    // The policy can say on which line the choice stands.
                    Some(now) if now.is_same_choice(&given) => candidates.push(now),
                    _ => candidates.push(given),
                }
            }
            if candidates.len() == count {
                candidates.push(committed.unwrap_or(Expected { profile, ..plain }));
            }
        }
        candidates
    }
}

impl Launch {
    fn expected<'a>(&'a self, entry: &Entry<'_>, plain: Expected<'a>, source: Source) -> Expected<'a> {
        let profile = Some((self.profile.as_str(), source));
        let given = match entry.role {
            Some(role) => self.given.roles.get(&role.id),
            None => Some(&self.given.unnamed),
        };
        match given {
            Some(given) => Expected {
                model: given.model.as_deref(),
                effort: given.effort.as_deref(),
                profile,
                policy: None,
            },
            None => Expected { profile, ..plain },
        }
    }
}

impl<'a> Expected<'a> {
    fn by(policy: &'a Policy, entry: &Entry<'_>, host: &Host) -> Expected<'a> {
        let team = &policy.hosts[&host.name].team;
        let Choice { model, effort, .. } = match entry.role {
            Some(role) => &team.roles[&role.id].choice,
            None => &team.unnamed,
        };
        Expected { model: model.as_deref(), effort: effort.as_deref(), profile: None, policy: Some(policy) }
    }

    fn is_same_choice(&self, other: &Expected<'_>) -> bool {
        self.model == other.model && self.effort == other.effort
    }

    /// Whether the run kept to it. A child without a role has to have been provided for.
    pub fn fits(&self, entry: &Entry<'_>, host: &Host) -> bool {
        let is_provided_for = entry.role.is_some() || self.model.is_some() || self.effort.is_some();
        is_provided_for && self.other_models(entry, host).is_empty() && self.other_efforts(entry).is_empty()
    }

    pub fn other_models<'e>(&self, entry: &Entry<'e>, host: &Host) -> Vec<&'e str> {
        let Some(model) = self.model else { return Vec::new() };
        let own = entry.run.usage.iter().filter(|usage| !usage.is_consulted);
        own.filter_map(|usage| usage.model.as_deref())
            .filter(|logged| !is_model(host, model, logged))
            .collect()
    }

    pub fn other_efforts<'e>(&self, entry: &Entry<'e>) -> Vec<&'e str> {
        let Some(effort) = self.effort else { return Vec::new() };
        let own = entry.run.usage.iter().filter(|usage| !usage.is_consulted);
        own.filter_map(|usage| usage.effort.as_deref()).filter(|logged| *logged != effort).collect()
    }
}
