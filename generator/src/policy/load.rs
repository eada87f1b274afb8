//! From a policy's text to a [`Policy`], reporting as much as one run can find.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::resolve::Resolver;
use super::{Delegation, Field, Host, Layers, MAX_ROLES, Policy, Team, hosts, mirror, review, syntax};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::inputs::Inputs;
use crate::base::source::Source;
use crate::base::text;
use crate::format::yaml::{self, Budget};
use crate::pack::{Pack, builtin};
use crate::routing::{self, Part, Routing};

const VERSION: u32 = 1;

/// The policy in `source`, and the warnings about it.
pub fn load(source: Arc<Source>, inputs: &dyn Inputs) -> Result<(Policy, Diagnostics)> {
    let budget = Budget::default();
    let mut problems = Diagnostics::default();
    let (layers, tree) = Layers::read(source, inputs, &budget, &mut problems)?;
    // A later version may have keys that this one does not know, so that is the first thing to say.
    if let Some(version) =
        tree.get("version").and_then(|version| version.as_u64()).filter(|&v| v != u64::from(VERSION))
    {
        let problem = Diagnostic::error(
            Code::Version,
            format!("this Rolecast reads policies of version {VERSION}, not {version}"),
        );
        return Err(problem.at(layers.place(&["version"])).help("upgrade Rolecast").into());
    }
    let mut written: syntax::Policy = yaml::shape(tree, &|path| layers.place(path))?;
    if written.roles.len() > MAX_ROLES {
        let problem = Diagnostic::error(
            Code::PastLimit,
            format!("{} roles are past the limit of {MAX_ROLES}", written.roles.len()),
        );
        return Err(problem.at(layers.place(&["roles"]).key()).into());
    }

    required_keys(&written, &layers, &mut problems);
    let packs = targets(&written.targets, &layers, inputs, &mut problems);
    let host_packs = host_packs(&packs, &mut problems);
    hosts::resolve_names(&mut written, &packs, &layers, &mut problems);
    hosts::check_settings(&written, &layers, &mut problems);
    hosts::check_efforts(&written, &host_packs, &layers, &mut problems);
    let allow = accepted_codes(&written, &packs, &layers, &mut problems);
    outcome_names(&mut written, &layers, &mut problems);
    let routing = routing::resolve(&written.routing, all_parts(&written), &layers, &mut problems);
    let handoff = handoff(&written, &routing, &layers, &mut problems);

    let mut resolver = Resolver::new(&written, &layers, inputs, &budget);
    let rendered = |pack: &Pack| packs.iter().any(|target| target.name == pack.name);
    let mut common = resolver.common(&host_packs, &rendered);
    let mut hosts: IndexMap<_, _> = (host_packs.iter())
        .map(|pack| {
            let settings =
                written.hosts.get(&pack.name).map(|host| host.settings.clone()).unwrap_or_default();
            let (name, team) = (pack.name.clone(), resolver.host(pack));
            (name.clone(), Host { name, pack: pack.clone(), rendered: rendered(pack), team, settings })
        })
        .collect();
    problems.extend(resolver.finish());
    review::role_names(&written, &hosts, &layers, &mut problems);
    let mirrors = mirror::read(&written.mirrors, &host_packs, &layers, inputs, &mut problems);
    problems.accept(&allow);
    problems.stop_on_error()?;

    if !routing.is_empty() {
        route_teams(&routing, &mut common, &mut hosts, &layers, &mut problems);
    }
    let policy = Policy {
        packs,
        language: written.language,
        prices: review::prices(&written, &layers, &mut problems),
        tiers: written.models,
        limits: written.limits,
        delegation: Delegation {
            role_required: written.delegation.role_required,
            overrides: written.delegation.overrides,
            history: written.delegation.history,
        },
        enforce: written.enforce.unwrap_or(true),
        common,
        hosts,
        routing,
        handoff,
        mirrors,
        allow,
        layers,
    };
    review::escalations(&policy, &mut problems);
    problems.accept(&policy.allow);
    problems.stop_on_error()?;
    Ok((policy, problems))
}

/// Only the packs that a policy targets, whatever may be wrong with the rest of it.
pub fn load_packs(source: Arc<Source>, inputs: &dyn Inputs) -> Result<Vec<Arc<Pack>>> {
    let (layers, tree) = Layers::read(source, inputs, &Budget::default(), &mut Diagnostics::default())?;
    let written = super::layers::child(&tree, "targets").cloned().unwrap_or_default();
    let names: Vec<String> = yaml::shape(written, &|_| layers.place(&["targets"]))?;
    let mut problems = Diagnostics::default();
    let packs = targets(&names, &layers, inputs, &mut problems);
    problems.stop_on_error()?;
    Ok(packs)
}

/// The codes under `allow`, each as Rolecast or its pack spells it.
fn accepted_codes(
    written: &syntax::Policy,
    targets: &[Arc<Pack>],
    layers: &Layers,
    problems: &mut Diagnostics,
) -> Vec<String> {
    let mut known: IndexSet<String> = Code::ALL.iter().map(|&(code, _)| code.to_owned()).collect();
    known.extend(targets.iter().flat_map(|pack| pack.codes()));
    // A code stays valid while the built-in target that gives it is switched off.
    if written.allow.iter().any(|code| !known.contains(code)) {
        for pack in builtin::packs().filter_map(|name| problems.keep(Pack::builtin(name))) {
            known.extend(pack.codes());
        }
    }
    let mut accepted = Vec::new();
    for (index, code) in written.allow.iter().enumerate() {
        match text::pick("code", code, &known) {
            Ok(code) => accepted.push(code.to_owned()),
            Err(unknown) => problems.push(unknown.at(layers.place(&["allow", &index.to_string()]))),
        }
    }
    accepted
}

fn required_keys(written: &syntax::Policy, layers: &Layers, problems: &mut Diagnostics) {
    let keys = [
        ("version", written.version.is_none(), "add `version: 1`"),
        ("targets", written.targets.is_empty(), "add, for example, `targets: [codex, claude]`"),
        ("roles", written.roles.is_empty(), "add a role with a `description` and `instructions`"),
    ];
    for (key, _, help) in keys.into_iter().filter(|&(_, missing, _)| missing) {
        problems.push(
            Diagnostic::error(Code::MissingKey, format!("the policy has no `{key}`"))
                .at(layers.gap(&[key]))
                .help(help),
        );
    }
    if written.limits.concurrent == Some(0) {
        problems.push(
            Diagnostic::error(Code::BadValue, "`concurrent` must be 1 or more")
                .at(layers.place(&["limits", "concurrent"])),
        );
    }
}

fn targets(
    names: &[String],
    layers: &Layers,
    inputs: &dyn Inputs,
    problems: &mut Diagnostics,
) -> Vec<Arc<Pack>> {
    let mut packs: Vec<Arc<Pack>> = Vec::new();
    for (index, target) in names.iter().enumerate() {
        let place = layers.place(&["targets", &index.to_string()]);
        let pack = if crate::pack::is_folder(target) {
            Pack::read(&place.source.origin.resolve(target), inputs)
        } else {
            Pack::builtin(target)
        };
        match problems.keep(pack.map_err(|problems| problems.or_at(&place))) {
            Some(pack) if packs.iter().any(|other| other.name == pack.name) => {
                let twice =
                    Diagnostic::error(Code::Duplicate, format!("two targets are called `{}`", pack.name));
                problems.push(twice.at(place).help("list one of them"));
            }
            pack => packs.extend(pack),
        }
    }
    packs
}

/// The packs that are hosts: the targets, then those that a target `needs`.
fn host_packs(packs: &[Arc<Pack>], problems: &mut Diagnostics) -> Vec<Arc<Pack>> {
    let mut hosts = packs.to_vec();
    for (pack, name) in packs.iter().flat_map(|pack| pack.manifest.needs.iter().map(move |name| (pack, name)))
    {
        if !hosts.iter().any(|host| host.name == *name) {
            hosts.extend(
                problems
                    .keep(Pack::builtin(name).map_err(|problems| problems.or_at(&pack.place(&["needs"])))),
            );
        }
    }
    hosts.retain(|pack| pack.manifest.host.is_some());
    hosts
}

/// Gives each outcome its first spelling everywhere, and each `judges` its stage's.
fn outcome_names(written: &mut syntax::Policy, layers: &Layers, problems: &mut Diagnostics) {
    let mut spellings = HashMap::new();
    let stages = written.routing.stages.keys();
    let mut respell = |returns: &mut Option<Vec<String>>, judges: &mut Option<String>, at: &[&str]| {
        for (index, outcome) in returns.iter_mut().flatten().enumerate() {
            if outcome.is_empty() || !outcome.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-')) {
                let problem =
                    Diagnostic::error(Code::BadName, format!("the outcome `{outcome}` is not one word"))
                        .help("use letters, digits, `_` and `-`; a list is written `[PASS, FAIL]`");
                problems.push(problem.at(layers.place(&[at, &["returns", &index.to_string()]].concat())));
            }
            *outcome = spellings.entry(outcome.to_lowercase()).or_insert_with(|| outcome.clone()).clone();
        }
        *judges = judges.take().and_then(|stage| {
            let found = text::pick("stage", &stage, stages.clone()).map(str::to_owned);
            problems.keep(found.map_err(|unknown| unknown.at(layers.place(&[at, &["judges"]].concat()))))
        });
    };
    for (id, role) in &mut written.roles {
        respell(&mut role.returns, &mut role.judges, &["roles", id]);
        for (host, own) in &mut role.hosts {
            respell(&mut own.returns, &mut own.judges, &["roles", id, "hosts", host]);
        }
    }
}

/// Every role, with the outcomes that it has on any host.
fn all_parts(written: &syntax::Policy) -> IndexMap<String, Part> {
    let part = |role: &syntax::Role| {
        let variants = || std::iter::once(role).chain(role.hosts.values());
        let returns: IndexSet<_> =
            variants().flat_map(|role| role.returns.iter().flatten().cloned()).collect();
        Part {
            returns: returns.into_iter().collect(),
            judges: variants().find_map(|role| role.judges.clone()),
        }
    };
    written.roles.iter().map(|(id, role)| (id.clone(), part(role))).collect()
}

/// Gives each team its routing, and proves each distinct one once.
fn route_teams(
    whole: &Routing,
    common: &mut Team,
    hosts: &mut IndexMap<String, Host>,
    layers: &Layers,
    problems: &mut Diagnostics,
) {
    routing::prove_whole(whole, layers, problems);
    let mut distinct: Vec<(Arc<Routing>, Vec<&str>)> = Vec::new();
    let teams =
        hosts.iter_mut().map(|(name, host)| (Some(name.as_str()), &mut host.team)).chain([(None, common)]);
    for (host, team) in teams {
        let part = |role: &super::Role| Part { returns: role.returns.clone(), judges: role.judges.clone() };
        let parts = team.roles.iter().map(|(id, role)| (id.clone(), part(role))).collect();
        let index = distinct.iter().position(|(routing, _)| routing.parts == parts).unwrap_or_else(|| {
            distinct.push((Arc::new(whole.among(parts)), Vec::new()));
            distinct.len() - 1
        });
        distinct[index].1.extend(host);
        team.routing = distinct[index].0.clone();
    }
    let alike = distinct.len() == 1;
    for (routing, hosts) in distinct.iter().filter(|(_, hosts)| alike || !hosts.is_empty()) {
        let mut found = Diagnostics::default();
        routing::prove_team(routing, layers, &mut found);
        let off: Vec<_> = whole.parts.keys().filter(|role| !routing.parts.contains_key(*role)).collect();
        for problem in &mut found.0 {
            if !alike {
                problem.message += &format!(", on {}", text::names(hosts));
            }
            if !off.is_empty() {
                problem.message += &format!(", with {} disabled", text::names(&off));
            }
        }
        problems.extend(found);
    }
}

fn handoff(
    written: &syntax::Policy,
    routing: &Routing,
    layers: &Layers,
    problems: &mut Diagnostics,
) -> IndexMap<String, Field> {
    let lists = written.handoff.iter().filter(|(_, field)| field.ids.is_some()).map(|(name, _)| name);
    let mut fields = written.handoff.clone();
    for (name, field) in &mut fields {
        let mut respell =
            |key,
             value: &mut Option<String>,
             find: &dyn Fn(&str) -> std::result::Result<String, Diagnostic>| {
                let placed = |problem: Diagnostic| problem.at(layers.place(&["handoff", name, key]));
                *value = value.take().and_then(|value| problems.keep(find(&value).map_err(placed)));
            };
        respell("fact", &mut field.fact, &|fact| Ok(routing.facts[routing.fact(fact)?].name.clone()));
        respell("stage", &mut field.stage, &|stage| Ok(routing.stage(stage)?.name.clone()));
        respell("covers", &mut field.covers, &|list| {
            Ok(text::pick("field with `ids`", list, lists.clone())?.to_owned())
        });
        if field.title.is_empty() {
            field.title = text::title(name);
        }
    }
    fields
}
