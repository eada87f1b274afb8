//! From a policy's text to a [`Policy`], reporting as much as one run can find.

use std::sync::Arc;

use indexmap::IndexMap;

use super::layers::{self, Layers};
use super::profiles::{self, Overlays};
use super::resolve::Resolver;
use super::{
    Delegation, Host, MAX_ROLES, Policy, additions, allow, bounds, commands, grants, hosts, mirror,
    preset_tiers, review, routed, servers, spelling, syntax,
};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result, Severity};
use crate::base::inputs::Inputs;
use crate::base::source::{Origin, Source};
use crate::format::yaml::{self, Budget};
use crate::pack::{self, Pack, builtin};
use crate::routing;
use crate::routing::syntax::Hold;

pub(super) const VERSION: u64 = 1;

/// The policy in `source`, and the warnings about it.
pub fn load(source: Arc<Source>, inputs: &dyn Inputs) -> Result<(Policy, Diagnostics)> {
    load_variant(source, inputs, &Overlays::default())
}

/// The same with a profile or the personal layer laid over it.
pub fn load_variant(
    source: Arc<Source>,
    inputs: &dyn Inputs,
    overlays: &Overlays<'_>,
) -> Result<(Policy, Diagnostics)> {
    load_with(source, inputs, overlays, |_| {})
}

/// The same for outputs that have to work where Rolecast is not installed.
pub fn load_detached(source: Arc<Source>, inputs: &dyn Inputs) -> Result<(Policy, Diagnostics)> {
    load_with(source, inputs, &Overlays::default(), |written| {
        written.detached = true;
        written.routing.hold = Hold::Off;
    })
}

fn load_with(
    source: Arc<Source>,
    inputs: &dyn Inputs,
    overlays: &Overlays<'_>,
    adjust: fn(&mut syntax::Policy),
) -> Result<(Policy, Diagnostics)> {
    let budget = Budget::default();
    let mut problems = Diagnostics::default();
    let (layers, tree) = Layers::read(source, inputs, &budget, &mut problems)?;
    let mut written = match read_syntax(tree, &layers) {
        Ok(written) => written,
        Err(mistakes) => {
            // What went wrong in laying the layers may be the cause.
            problems.0.retain(|problem| problem.severity == Severity::Error);
            problems.extend(mistakes);
            return Err(problems);
        }
    };
    adjust(&mut written);

    // A message quotes its line of the policy, and may well end up in a public log.
    let found = written.mcp.values().flat_map(servers::secrets::find);
    let secrets: Vec<_> = found.map(|secret| secret.text).collect();
    let has_defaults = layers.has_defaults();
    let mut result = resolve(written, layers, overlays, inputs, &budget, problems);
    if has_defaults {
        let (Ok((_, problems)) | Err(problems)) = &mut result;
        problems.merge_repeats();
    }
    match &mut result {
        Ok((policy, warnings)) => policy.offer_allow(warnings),
        Err(problems) => problems.mask(&secrets),
    }
    result
}

fn resolve(
    mut written: syntax::Policy,
    mut layers: Layers,
    overlays: &Overlays<'_>,
    inputs: &dyn Inputs,
    budget: &Budget,
    mut problems: Diagnostics,
) -> Result<(Policy, Diagnostics)> {
    check_required_keys(&written, &layers, &mut problems);
    let packs = targets(&written.targets, &layers, inputs, &mut problems);
    let host_packs = host_packs(&packs, &mut problems);
    hosts::resolve_names(&mut written, &packs, &layers, &mut problems);
    let variant = profiles::lay(&mut written, overlays, &packs, &mut layers, budget, &mut problems)?;
    preset_tiers::fill(&mut written, &host_packs, &mut layers, &mut problems);
    hosts::check_settings(&written, &layers, &mut problems);
    hosts::check_lists(&written, &host_packs, &layers, &mut problems);
    hosts::check_efforts(&written, &host_packs, &layers, &mut problems);
    servers::check(&written, &layers, &mut problems);
    commands::check(&mut written, &layers, &mut problems);
    grants::names::respell(&mut written, &layers, &mut problems);
    let allow = allow::read(&written, &packs, &layers, &mut problems);
    spelling::respell_outcomes(&mut written, &layers, &mut problems);
    let routing = routing::resolve(&written.routing, routed::all_parts(&written), &layers, &mut problems);
    let handoff = spelling::handoff_fields(&written, &routing, &layers, &mut problems);

    let mut resolver = Resolver::new(&written, &layers, inputs, budget);
    let rendered_hosts: Vec<_> = packs.iter().map(Arc::as_ref).filter(|pack| pack.spec().is_some()).collect();
    let mut common = resolver.common_team(&rendered_hosts);
    let mut hosts = IndexMap::new();
    for pack in &host_packs {
        let of_host = written.hosts.get(&pack.name);
        let enforce = of_host.and_then(|host| host.enforce).or(written.enforce).unwrap_or(true);
        let servers = servers::of_host(&written, pack, &layers, &mut problems);
        let host = Host {
            name: pack.name.clone(),
            pack: pack.clone(),
            rendered: packs.iter().any(|target| target.name == pack.name),
            team: resolver.team_of(pack, &servers.names, enforce),
            settings: of_host.map(|host| host.settings.clone()).unwrap_or_default(),
            efforts: of_host.map(|host| host.efforts.clone()).unwrap_or_default(),
            servers,
            enforce,
            hold: if enforce { written.routing.hold } else { Hold::Off },
        };
        hosts.insert(pack.name.clone(), host);
    }
    problems.extend(resolver.finish());
    if variant.is_plain() {
        profiles::check_all(&written, &packs, &host_packs, &mut layers, &mut problems);
    }
    routed::share_natures(&mut common, &hosts);
    routed::refuse_on_demand(&routing, &layers, &mut problems);
    routed::require_subagents(&routing, &hosts, &layers, &mut problems);
    review::role_names(&written, &hosts, &layers, &mut problems);
    review::hosts_without_roles(&written, hosts.values(), &layers, &mut problems);
    review::models_left_out(&written, hosts.values(), &layers, &mut problems);
    let mirrors = mirror::read(&written.mirrors, &host_packs, &layers, inputs, &mut problems);
    commands::settle(&written, &mut hosts, &mirrors, &layers, &mut problems);
    problems.accept(&allow);
    problems.stop_on_error()?;

    if !routing.is_empty() {
        routed::route_teams(&routing, &mut common, &mut hosts, &layers, &mut problems);
    }
    let git_layers = std::mem::take(&mut layers.git_layers);
    let policy = Policy {
        dormant_extras: hosts::dormant_extras(&written, &hosts),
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
        hold: if written.enforce == Some(false) { Hold::Off } else { written.routing.hold },
        detached: written.detached,
        common,
        hosts,
        routing,
        handoff,
        mirrors,
        servers: written.mcp,
        allow,
        profiles: written.profiles,
        variant,
        layers,
    };
    if !policy.variant.has_new_tier {
        review::escalations(&policy, &mut problems);
    }
    grants::names::check_skills(&policy, inputs, &mut problems);
    // `detach` gives up the guard on purpose, and nobody can mend a past revision.
    if !policy.detached && !inputs.is_past_revision() {
        bounds::check(&policy, git_layers, inputs, &mut problems);
    }
    problems.accept(&policy.allow);
    problems.stop_on_error()?;
    Ok((policy, problems))
}

fn read_syntax(tree: serde_json::Value, layers: &Layers) -> Result<syntax::Policy> {
    // A later version may have keys that this one does not know, so that is the first thing to say.
    if let Some(version) = tree["version"].as_u64()
        && version != VERSION
    {
        let message = format!("this Rolecast reads policies of version {VERSION}, not {version}");
        let problem = Diagnostic::error(Code::Version, message).at(layers.place(&["version"]));
        return Err(problem.help("upgrade Rolecast").into());
    }
    profiles::refuse_in_policy(&tree, layers).stop_on_error()?;
    let written: syntax::Policy = yaml::shape(tree, &|path| layers.place(path))
        .map_err(additions::explain_misplaced)
        .map_err(profiles::explain_refusals)?;
    if written.roles.len() > MAX_ROLES {
        let message = format!("{} roles are past the limit of {MAX_ROLES}", written.roles.len());
        return Err(Diagnostic::error(Code::PastLimit, message).at(layers.place(&["roles"]).key()).into());
    }
    Ok(written)
}

/// Only the packs that a policy targets, whatever may be wrong with the rest of it.
pub fn load_packs(source: Arc<Source>, inputs: &dyn Inputs) -> Result<Vec<Arc<Pack>>> {
    let (layers, tree) = Layers::read_without_roles(source, inputs)?;
    let written = layers::child(&tree, "targets").cloned().unwrap_or_default();
    let names: Vec<String> = yaml::shape(written, &|_| layers.place(&["targets"]))?;
    let mut problems = Diagnostics::default();
    let packs = targets(&names, &layers, inputs, &mut problems);
    problems.stop_on_error()?;
    Ok(packs)
}

fn check_required_keys(written: &syntax::Policy, layers: &Layers, problems: &mut Diagnostics) {
    let missing = |key: &str| {
        Diagnostic::error(Code::MissingKey, format!("the policy has no `{key}`"))
            .at(layers.place(&[key]).key())
    };
    if written.version.is_none() {
        problems.push(missing("version").help("add `version: 1`"));
    }
    if written.targets.is_empty() {
        problems
            .push(missing("targets").help("list the hosts to write for; `rolecast pack list` names them"));
    }
    if written.roles.is_empty() {
        problems.push(
            missing("roles")
                .help("add a role with a `description` and `instructions`, or `include` role files"),
        );
    }
    for (key, limit) in [("concurrent", written.limits.concurrent), ("writers", written.limits.writers)] {
        if limit == Some(0) {
            let place = layers.place(&["limits", key]);
            problems.push(Diagnostic::error(Code::BadValue, format!("`{key}` must be 1 or more")).at(place));
        }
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
        if target.contains(',') && !pack::is_folder(target) {
            let unknown = Diagnostic::unknown("target", target, builtin::packs()).at(place);
            problems.push(unknown.help(format!("this is read as one name; a list is written `[{target}]`")));
            continue;
        }
        let pack = read_target(target, &place.source.origin, inputs);
        let Some(pack) = problems.keep(pack.map_err(|problems| problems.or_at(&place))) else { continue };
        if packs.iter().any(|other| other.name == pack.name) {
            let message = format!("two targets are called `{}`", pack.name);
            problems.push(Diagnostic::error(Code::Duplicate, message).at(place).help("list one of them"));
        } else {
            packs.push(pack);
        }
    }
    packs
}

pub(super) fn read_target(target: &str, written_in: &Origin, inputs: &dyn Inputs) -> Result<Arc<Pack>> {
    if pack::is_folder(target) {
        Pack::read(&written_in.resolve(target)?, inputs)
    } else {
        Pack::builtin(target)
    }
}

/// The packs that are hosts: the targets, then those that a target `needs`.
fn host_packs(targets: &[Arc<Pack>], problems: &mut Diagnostics) -> Vec<Arc<Pack>> {
    let mut hosts = targets.to_vec();
    for target in targets {
        for name in &target.manifest.needs {
            if hosts.iter().any(|host| host.name == *name) {
                continue;
            }
            match Pack::builtin(name) {
                Ok(pack) => hosts.push(pack),
                Err(unknown) => problems.extend(unknown.or_at(&target.place(&["needs"]))),
            }
        }
    }
    hosts.retain(|pack| pack.spec().is_some());
    hosts
}
