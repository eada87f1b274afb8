//! What behaves differently under one policy than under another.
//!
//! Both are compared as they are resolved, so it makes no difference which layer says a thing, or how.
//! Each part is taken apart by a pattern that names all its fields. A new field therefore does not
//! compile until it is either compared, or passed over with a reason.

mod agents;
mod files;
mod hidden;
mod native;
mod profiles;
mod report;
mod routes;
mod strength;

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Map, Value, json};

pub(super) use self::native::holds_program;
use self::report::Recorder;
pub use self::report::{Concern, Diff, Edit, KeyChange, RecoveryChange, RoleChange, RouteChange, TextChange};
use super::{Delegation, Field, Host, Limits, Overrides, Policy, Price, Team};
use crate::base::allow::Allow;
use crate::routing::syntax::Hold;

/// One policy, as one host gets it.
#[derive(Clone, Copy)]
struct Side<'a> {
    policy: &'a Policy,
    /// `None` in a policy whose targets are no hosts.
    host: Option<&'a Host>,
    team: &'a Team,
}

/// Without an old policy, all of the new one is a change.
pub fn between(old: Option<&Policy>, new: &Policy) -> Diff {
    let mut recorder = Recorder::default();
    compare_shared(old, new, &mut recorder);

    let mut routings = routes::Routings::default();
    for new_side in Side::all(new) {
        let old_side = old.and_then(|old| Side::on(old, new_side.host));
        recorder.host = new_side.host.map(|host| host.name.clone());
        compare_on_host(old_side, new_side, &mut recorder);
        // A host that is new gets the routing that the others had, and that is no change of route.
        routings.compare(old_side.or(old.map(Side::common)), new_side, &mut recorder);
    }
    recorder.host = None;
    files::compare_common_texts(old.map(|old| &old.common), &new.common, &mut recorder);
    recorder.finish(new.hosts.keys().cloned().collect())
}

impl<'a> Side<'a> {
    fn all(policy: &'a Policy) -> Vec<Side<'a>> {
        if policy.hosts.is_empty() {
            return vec![Side::common(policy)];
        }
        policy.hosts.values().map(|host| Side { policy, host: Some(host), team: &host.team }).collect()
    }

    fn common(policy: &'a Policy) -> Side<'a> {
        Side { policy, host: None, team: &policy.common }
    }

    /// The policy on the host that has the name of another policy's host, if it has that host.
    fn on(policy: &'a Policy, other: Option<&Host>) -> Option<Side<'a>> {
        let Some(other) = other else { return Some(Side::common(policy)) };
        let host = policy.hosts.get(&other.name)?;
        // A host that only now gets files is new.
        if other.rendered && !host.rendered {
            return None;
        }
        Some(Side { policy, host: Some(host), team: &host.team })
    }

    fn enforce(self) -> bool {
        self.host.map_or(self.policy.enforce, |host| host.enforce)
    }

    fn hold(self) -> Hold {
        self.host.map_or(self.policy.hold, |host| host.hold)
    }
}

/// What is the same for every host.
fn compare_shared(old: Option<&Policy>, new: &Policy, recorder: &mut Recorder) {
    let Policy {
        packs,
        language,
        prices,
        limits,
        delegation,
        handoff,
        allow,
        // These are compared as each host gets them.
        hosts: _,
        common: _,
        tiers: _,
        enforce: _,
        hold: _,
        routing: _,
        mirrors: _,
        servers: _,
        profiles: _,
        // These say where things are written, or reach no host.
        layers: _,
        dormant_extras: _,
        detached: _,
        variant: _,
    } = new;
    files::compare_packs(old.map_or(&[], |old| &old.packs), packs, recorder);
    recorder.key("language", old.map(|old| old.language).unwrap_or_default(), *language, None);
    compare_limits(old.map(|old| old.limits).unwrap_or_default(), *limits, recorder);
    compare_delegation(old.map(|old| old.delegation).unwrap_or_default(), *delegation, recorder);
    compare_handoff(old.map_or(&IndexMap::new(), |old| &old.handoff), handoff, recorder);

    let (before, after) = (old.map(|old| price_list(&old.prices)).unwrap_or_default(), price_list(prices));
    for (key, from, to) in pairs(&before, &after) {
        recorder.key(key, from, to, None);
    }
    let (before, after) = (old.map(|old| allowances(&old.allow)).unwrap_or_default(), allowances(allow));
    recorder.key("allow", &before, &after, Concern::Enforcement.when(!after.is_subset(&before)));
}

fn compare_on_host(old: Option<Side<'_>>, new: Side<'_>, recorder: &mut Recorder) {
    let Team { main: _, roles: _, unnamed: _, routing: _, sections: _, style: _, rules: _, commands: _ } =
        new.team;
    agents::compare(old, new, recorder);
    profiles::compare(old, new, recorder);
    files::compare_main_texts(old.map(|old| old.team), new.team, recorder);

    let was_enforced = old.is_none_or(Side::enforce);
    recorder.key("enforce", was_enforced, new.enforce(), Concern::Enforcement.when(was_enforced));
    let old_hold = old.map(Side::hold).unwrap_or_default();
    let is_looser = old_hold == Hold::Strict || new.hold() == Hold::Off;
    recorder.key("routing.hold", old_hold, new.hold(), Concern::Enforcement.when(is_looser));

    let Some(host) = new.host else { return };
    let Host {
        name: _,
        pack: _,
        rendered: _,
        team: _,
        enforce: _,
        hold: _,
        settings,
        efforts: _,
        servers: _,
    } = host;
    let old_host = old.and_then(|old| Some((old.policy, old.host?)));
    native::compare_settings(
        old_host.map_or(&Map::new(), |(_, old)| &old.settings),
        settings,
        host,
        recorder,
    );
    native::compare_servers(old_host, (new.policy, host), recorder);
    files::compare_on_host(old_host, (new.policy, host), recorder);
}

fn compare_limits(old: Limits, new: Limits, recorder: &mut Recorder) {
    let Limits { concurrent, writers } = new;
    recorder.key("limits.concurrent", old.concurrent, concurrent, None);
    let has_more_writers = writers.unwrap_or(u32::MAX) > old.writers.unwrap_or(u32::MAX);
    recorder.key("limits.writers", old.writers, writers, Concern::Access.when(has_more_writers));
}

fn compare_delegation(old: Delegation, new: Delegation, recorder: &mut Recorder) {
    let Delegation { role_required, overrides, history } = new;
    let concern = Concern::Enforcement.when(!role_required);
    recorder.key("delegation.role_required", old.role_required, role_required, concern);
    let concern = Concern::Enforcement.when(overrides == Overrides::Allow);
    recorder.key("delegation.overrides", old.overrides, overrides, concern);
    recorder.key("delegation.history", old.history, history, None);
}

fn compare_handoff(old: &IndexMap<String, Field>, new: &IndexMap<String, Field>, recorder: &mut Recorder) {
    recorder.order("handoff", old.keys(), new.keys(), None);
    let no_field = Field::default();
    for (name, before, after) in pairs(old, new) {
        let key = |field: &str| format!("handoff.{name}.{field}");
        let wording = |field: &Field| format!("{}\n{}", field.title, field.ask);
        recorder.text(&format!("handoff.{name}"), before.map(wording), after.map(wording), None);

        let loosens = |was_checked: bool| Concern::Enforcement.when(was_checked);
        let Field { title: _, ask: _, required, for_stage, fact, stage, ids, covers, approval } =
            after.unwrap_or(&no_field);
        let before = before.unwrap_or(&no_field);
        recorder.key(&key("required"), before.required, *required, loosens(before.required));
        recorder.key(&key("approval"), before.approval, *approval, loosens(before.approval));
        recorder.key(
            &key("for"),
            &before.for_stage,
            for_stage,
            loosens(before.required && for_stage.is_some()),
        );
        for (field, from, to) in [
            ("fact", &before.fact, fact),
            ("stage", &before.stage, stage),
            ("ids", &before.ids, ids),
            ("covers", &before.covers, covers),
        ] {
            recorder.key(&key(field), from, to, loosens(from.is_some()));
        }
    }
}

fn price_list(prices: &IndexMap<String, IndexMap<String, Price>>) -> IndexMap<String, Value> {
    let mut list = IndexMap::new();
    for (tier, by_host) in prices {
        for (host, &Price { input, cached, cache_write, output }) in by_host {
            let (cached, cache_write) = (cached.unwrap_or(input), cache_write.unwrap_or(input));
            let price =
                json!({ "input": input, "cached": cached, "cache_write": cache_write, "output": output });
            list.insert(format!("prices.{tier}.{host}"), price);
        }
    }
    list
}

fn allowances(allow: &Allow) -> BTreeSet<String> {
    let mut allowances = BTreeSet::new();
    for entry in &allow.entries {
        allowances.insert(match &entry.subject {
            Some(subject) => format!("{}: {subject}", entry.code),
            None => entry.code.clone(),
        });
    }
    allowances
}

/// Each name of either map, with its value in the old one and in the new. Those that are gone come last.
fn pairs<'a, T>(
    old: &'a IndexMap<String, T>,
    new: &'a IndexMap<String, T>,
) -> impl Iterator<Item = (&'a str, Option<&'a T>, Option<&'a T>)> {
    let gone = old.keys().filter(|name| !new.contains_key(*name));
    new.keys().chain(gone).map(|name| (name.as_str(), old.get(name), new.get(name)))
}

/// A list whose order means nothing, in the one order that all its arrangements share.
fn unordered(list: impl Serialize) -> Value {
    let mut value = json!(list);
    if let Value::Array(items) = &mut value {
        items.sort_by_cached_key(Value::to_string);
        items.dedup();
    }
    value
}
