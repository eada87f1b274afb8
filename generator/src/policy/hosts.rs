//! The keys of a policy that name a host.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value};

use super::overlay::{self, Setting};
use super::{Host, Layers, additions, prompts, syntax};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::text;
use crate::pack::{Pack, builtin};

/// Gives each such key its host's own spelling, and reports the ones that would have no effect.
/// `targets` are the policy's packs, hosts or not.
pub(super) fn resolve_names(
    written: &mut syntax::Policy,
    targets: &[Arc<Pack>],
    layers: &Layers,
    problems: &mut Diagnostics,
) {
    let mut packs: IndexSet<String> = targets.iter().map(|pack| pack.name.clone()).collect();
    packs.extend(builtin::packs().map(str::to_owned));
    let pack_names: Vec<_> = packs.iter().cloned().collect();

    // A policy may keep its values for a pack of its own while that target is switched off. Its
    // tiers then introduce the name, unless that looks like a slip for another.
    let mut known = packs.clone();
    for host in written.models.values().flat_map(IndexMap::keys) {
        if text::position(host, &known).is_none() && text::nearest(host, &pack_names).is_none() {
            known.insert(host.clone());
        }
    }

    // A pack that does not load has an error of its own, and may well be the one that is meant.
    let are_all_targets_known = targets.len() == written.targets.len();

    prompts::respell_only(written, &known, layers, problems);
    let mut names = HostNames { known, layers, problems, first_places: IndexMap::new() };
    for (tier, ids) in &mut written.models {
        names.respell(ids, &["models", tier]);
    }
    for (tier, prices) in &mut written.prices {
        names.respell(prices, &["prices", tier]);
    }
    names.respell(&mut written.main.hosts, &["main", "hosts"]);
    for (id, role) in &mut written.roles {
        names.respell(&mut role.hosts, &["roles", id, "hosts"]);
        for (index, host) in role.only.iter_mut().flatten().enumerate() {
            if let Some(name) = names.spelling(host, &["roles", id, "only", &index.to_string()]) {
                *host = name;
            }
        }
    }
    for (name, server) in &mut written.mcp {
        names.respell(&mut server.hosts, &["mcp", name, "hosts"]);
    }
    for (id, rule) in &mut written.rules {
        names.respell(&mut rule.hosts, &["rules", id, "hosts"]);
    }
    for (id, command) in &mut written.commands {
        names.respell(&mut command.hosts, &["commands", id, "hosts"]);
    }
    for (kind, mirror) in &mut written.mirrors {
        names.respell(&mut mirror.hosts, &["mirrors", kind, "hosts"]);
    }
    names.respell(&mut written.hosts, &["hosts"]);

    for (name, path) in names.first_places {
        let is_no_host = targets.iter().any(|pack| pack.name == name && pack.spec().is_none());
        let (cause, help) = if is_no_host {
            ("that pack is not a host", "give its manifest a `host` section, or remove the entries")
        } else if !packs.contains(&name) && are_all_targets_known {
            ("no target has that name", "add its pack to `targets`, or remove the entries")
        } else {
            continue;
        };
        let message = format!("the entries for `{name}` have no effect: {cause}");
        let place = layers.place(&path.iter().map(String::as_str).collect::<Vec<_>>()).key();
        problems.push(Diagnostic::warning(Code::UnusedEntry, message).at(place).help(help).about([name]));
    }
}

struct HostNames<'a> {
    known: IndexSet<String>,
    layers: &'a Layers,
    problems: &'a mut Diagnostics,
    /// The key path of each host's first mention.
    first_places: IndexMap<String, Vec<String>>,
}

impl HostNames<'_> {
    /// The host that the name at `path` means.
    fn spelling(&mut self, written: &str, path: &[&str]) -> Option<String> {
        let name = match text::pick("host", written, &self.known) {
            Ok(name) => name.to_owned(),
            Err(unknown) => {
                self.problems.push(unknown.at(self.layers.place(path).key()));
                return None;
            }
        };
        if !self.first_places.contains_key(&name) {
            self.first_places.insert(name.clone(), path.iter().map(|&key| key.to_owned()).collect());
        }
        Some(name)
    }

    fn respell<T>(&mut self, by_host: &mut IndexMap<String, T>, parent: &[&str]) {
        for (written, value) in std::mem::take(by_host) {
            let path = [parent, &[&written]].concat();
            let Some(name) = self.spelling(&written, &path) else { continue };
            if by_host.insert(name.clone(), value).is_some() {
                let message = format!("`{name}` is given twice, in different letter case");
                self.problems
                    .push(Diagnostic::error(Code::Duplicate, message).at(self.layers.place(&path).key()));
            }
        }
    }
}

/// Refuses a setting that one layer gives both as a dotted key and nested, with different values.
pub(super) fn check_settings(written: &syntax::Policy, layers: &Layers, problems: &mut Diagnostics) {
    for (name, host) in &written.hosts {
        let mut settings = overlay::setting_paths(&host.settings);
        // A key then stands right before the keys that it would have to hold.
        settings.sort_by(|one, other| one.path.cmp(&other.path));
        for pair in settings.windows(2) {
            if contradict(&pair[0], &pair[1]) {
                let message = format!("the setting `{}` is given twice", pair[0].path);
                let place = layers.place(&["hosts", name, "settings", pair[1].written_under]).key();
                let help = "a dotted key and a nested one are the same key: keep one of them";
                problems.push(Diagnostic::error(Code::Duplicate, message).at(place).help(help));
            }
        }
    }
}

/// Refuses an `append` or a `prepend` that had nothing to add to, where the host is known to want a list.
pub(super) fn check_lists(
    written: &syntax::Policy,
    hosts: &[Arc<Pack>],
    layers: &Layers,
    problems: &mut Diagnostics,
) {
    for pack in hosts {
        let Some(host) = written.hosts.get(&pack.name) else { continue };
        let outputs = pack.manifest.outputs.iter().filter(|output| output.settings);
        let patterns: Vec<_> = outputs.flat_map(|output| &output.lists).collect();
        for Setting { written_under, path, .. } in overlay::setting_paths(&host.settings) {
            let Some(length) = path.iter().position(|key| additions::is_end(key)) else { continue };
            let list = path.prefix(length);
            if !patterns.iter().any(|pattern| list.matches(pattern)) {
                continue;
            }
            let subject = [list.to_string()];
            problems.0.retain(|problem| problem.code != Code::NativeAppend || problem.subjects != subject);
            let message = format!("cannot {} to `{list}`: nothing is inherited there", path[length]);
            let help = "write the list itself; its entries are added to those that the host's file has";
            let place = layers.place(&["hosts", &pack.name, "settings", written_under]).key();
            problems.push(Diagnostic::error(Code::BadValue, message).at(place).help(help));
        }
    }
}

/// Warns of a replacement effort that the host lacks, also where no agent needs it yet.
pub(super) fn check_efforts(
    written: &syntax::Policy,
    hosts: &[Arc<Pack>],
    layers: &Layers,
    problems: &mut Diagnostics,
) {
    for pack in hosts {
        let (Some(spec), Some(host)) = (pack.spec(), written.hosts.get(&pack.name)) else { continue };
        let efforts = spec.listed_efforts();
        for (lacking, replacement) in &host.efforts {
            if !efforts.is_empty() && text::position(replacement, efforts).is_none() {
                let message = format!("{} has no effort `{replacement}`", spec.title);
                let problem = Diagnostic::warning(Code::UnsupportedEffort, message)
                    .at(layers.place(&["hosts", &pack.name, "efforts", lacking]))
                    .help(format!("use {}", text::choices(efforts)));
                problems.push(problem);
            }
        }
    }
}

/// Role, then host, to the `extra` for each host that is not among `resolved`.
pub(super) fn dormant_extras(
    written: &syntax::Policy,
    resolved: &IndexMap<String, Host>,
) -> IndexMap<String, IndexMap<String, Map<String, Value>>> {
    let mut extras: IndexMap<_, IndexMap<_, _>> = IndexMap::new();
    for (id, role) in &written.roles {
        for (host, overrides) in &role.hosts {
            if !overrides.extra.is_empty() && !resolved.contains_key(host) {
                extras.entry(id.clone()).or_default().insert(host.clone(), overrides.extra.clone());
            }
        }
    }
    extras
}

fn contradict(outer: &Setting<'_>, inner: &Setting<'_>) -> bool {
    if outer.path == inner.path {
        return outer.value != inner.value;
    }
    // A null may leave a table to the user while another line sets one key of it.
    inner.path.starts_with(&outer.path) && !outer.value.is_null()
}
