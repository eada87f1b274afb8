//! Compares the profiles on one host, by the values that each of them replaces.

use indexmap::IndexMap;

use super::report::{Concern, Recorder};
use super::{Side, pairs};
use crate::base::text;
use crate::policy::Role;
use crate::policy::syntax::{Profile, ProfileAgent, ProfileDelegation, TierAndEffort};

/// What the profiles of one policy say for one host.
struct Choices<'a> {
    side: Side<'a>,
    host: &'a str,
    by_key: IndexMap<String, Choice>,
}

struct Choice {
    value: String,
    reaches_reviewer: bool,
}

pub(super) fn compare(old: Option<Side<'_>>, new: Side<'_>, recorder: &mut Recorder) {
    let (before, after) = (old.map(choices).unwrap_or_default(), choices(new));
    for (key, from, to) in pairs(&before, &after) {
        // A tier or an effort that profiles only begin or cease to use has not changed by that.
        if !key.starts_with("profiles.") && (from.is_none() || to.is_none()) {
            continue;
        }
        let reaches_reviewer = from.into_iter().chain(to).any(|choice| choice.reaches_reviewer);
        let concern = Concern::Review.when(old.is_some() && reaches_reviewer);
        recorder.key(key, from.map(|choice| &choice.value), to.map(|choice| &choice.value), concern);
    }
}

fn choices(side: Side<'_>) -> IndexMap<String, Choice> {
    let host = side.host.map_or("", |host| &host.name);
    let mut choices = Choices { side, host, by_key: IndexMap::new() };
    for (name, profile) in &side.policy.profiles {
        choices.add_profile(&format!("profiles.{name}"), profile);
    }
    choices.by_key
}

impl Choices<'_> {
    fn add_profile(&mut self, key: &str, profile: &Profile) {
        let Profile { models, main, roles, delegation: ProfileDelegation { unnamed } } = profile;
        let side = self.side;
        let reviewers: Vec<&Role> = side.team.roles.values().filter(|role| side.is_reviewer(role)).collect();
        let is_inherited =
            reviewers.iter().any(|role| role.choice.tier.is_none() || role.choice.effort.is_none());

        for (tier, ids) in models {
            let Some(id) = find(ids, self.host) else { continue };
            let has_tier = |role: &&Role| {
                let own = find(roles, &role.id).and_then(|agent| self.on_host(agent).0);
                own.or(role.choice.tier.as_ref()).is_none_or(|own| own.eq_ignore_ascii_case(tier))
            };
            let reaches_reviewer = reviewers.iter().any(has_tier);
            self.add(format!("{key}.models.{}", tier.to_lowercase()), id, reaches_reviewer);
        }
        self.add_agent(&format!("{key}.main"), self.on_host(main), is_inherited);
        let TierAndEffort { model, effort } = unnamed;
        self.add_agent(&format!("{key}.delegation.unnamed"), (model.as_ref(), effort.as_ref()), is_inherited);
        for (name, agent) in roles {
            if let Some(role) = find(&side.team.roles, name) {
                self.add_agent(
                    &format!("{key}.roles.{}", role.id),
                    self.on_host(agent),
                    side.is_reviewer(role),
                );
            }
        }
    }

    /// The agent's tier and its effort.
    fn on_host<'p>(&self, agent: &'p ProfileAgent) -> (Option<&'p String>, Option<&'p String>) {
        let ProfileAgent { model, effort, hosts } = agent;
        match find(hosts, self.host) {
            Some(own) => (own.model.as_ref().or(model.as_ref()), own.effort.as_ref().or(effort.as_ref())),
            None => (model.as_ref(), effort.as_ref()),
        }
    }

    /// What the policy makes of the tier and the effort counts too, since nothing else may use them.
    fn add_agent(
        &mut self,
        key: &str,
        (tier, effort): (Option<&String>, Option<&String>),
        reaches_reviewer: bool,
    ) {
        let (side, host) = (self.side, self.host);
        if let Some(tier) = tier.map(|tier| tier.to_lowercase()) {
            self.add(format!("{key}.model"), &tier, reaches_reviewer);
            if let Some(id) = find(&side.policy.tiers, &tier).and_then(|ids| ids.get(host)) {
                self.add(format!("models.{tier}"), id, reaches_reviewer);
            }
        }
        if let Some(effort) = effort.map(|effort| effort.to_lowercase()) {
            self.add(format!("{key}.effort"), &effort, reaches_reviewer);
            if let Some(replacement) = side.host.and_then(|host| find(&host.efforts, &effort)) {
                self.add(format!("hosts.{host}.efforts.{effort}"), replacement, reaches_reviewer);
            }
        }
    }

    fn add(&mut self, key: String, value: &str, reaches_reviewer: bool) {
        let choice = self.by_key.entry(key).or_insert(Choice { value: value.to_owned(), reaches_reviewer });
        choice.reaches_reviewer |= reaches_reviewer;
    }
}

/// A profile's names are as they were written, in any letter case.
fn find<'a, T>(map: &'a IndexMap<String, T>, name: &str) -> Option<&'a T> {
    map.get(name).or_else(|| Some(&map[text::position(name, map.keys())?]))
}
