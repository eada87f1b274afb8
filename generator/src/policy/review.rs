//! Checks that look across roles: names that clash, and escalations that lead downhill.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::resolve::INHERIT;
use super::{Host, Layers, Policy, Price, Role, syntax};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::path::RelPath;
use crate::base::text;
use crate::routing;

/// Long enough for any real name, and short enough for a file name with its endings.
const MAX_NAME_BYTES: usize = 128;

pub(super) fn role_names(
    written: &syntax::Policy,
    hosts: &IndexMap<String, Host>,
    layers: &Layers,
    problems: &mut Diagnostics,
) {
    let mut seen = HashMap::new();
    for id in written.roles.keys() {
        let plain = id.starts_with(char::is_alphanumeric)
            && id.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
        let problem = if !plain || id.len() > MAX_NAME_BYTES || RelPath::new(id).is_err() {
            Diagnostic::error(Code::BadName, format!("`{}` cannot name a role, since it is also a file's name", id.escape_debug())).help(format!(
                "use up to {MAX_NAME_BYTES} letters, digits, `_`, `-` and `.`; `hosts.<host>.name` sets the name that a host shows"
            ))
        } else if text::position(id, routing::RESERVED).is_some() {
            Diagnostic::error(
                Code::BadName,
                format!("`{id}` is reserved: in routing it stands in place of a role"),
            )
            .help(format!("choose another name, such as `{id}_agent`"))
        } else if let Some(other) = seen.insert(text::fold(id), id) {
            clash(id, other)
        } else {
            continue;
        };
        problems.push(problem.at(layers.place(&["roles", id]).key()));
    }
    hosts.values().for_each(|host| native_names(host, layers, problems));
    if let Some(tier) = written.models.keys().find(|tier| tier.eq_ignore_ascii_case(INHERIT)) {
        let problem =
            Diagnostic::error(Code::BadName, "`inherit` is reserved: it stands for the parent's model")
                .help("rename the tier");
        problems.push(problem.at(layers.place(&["models", tier]).key()));
    }
}

fn clash(name: &str, other: &str) -> Diagnostic {
    Diagnostic::error(Code::Duplicate, format!("the role name `{name}` collides with `{other}`"))
        .help("hosts and file systems overlook letter case, `-` and `_`: rename one of them")
}

fn native_names(host: &Host, layers: &Layers, problems: &mut Diagnostics) {
    let renamed = |role: &&Role| role.name != role.id;
    let mut seen = HashMap::new();
    if host.team.roles.values().any(|role| renamed(&role)) {
        seen.extend(
            host.team
                .roles
                .values()
                .filter(|role| !renamed(role))
                .map(|role| (text::fold(&role.name), &role.name)),
        );
    }
    for role in host.team.roles.values() {
        let name = &role.name;
        let problem = if host.spec().is_reserved(name) {
            Diagnostic::error(Code::BadName, format!("`{name}` is reserved on {}", host.spec().title))
                .help(format!("rename the role, or give it a `name` under `hosts.{}`", host.name))
        } else if !renamed(&role) {
            continue;
        } else if name.is_empty() || name.trim() != name || name.contains(char::is_control) {
            Diagnostic::error(Code::BadName, "a name is one line of text, with no space around it")
        } else if let Some(other) = seen.insert(text::fold(name), name) {
            clash(name, other)
        } else {
            continue;
        };
        let at = ["roles", &role.id, "hosts", &host.name, "name"];
        problems.push(problem.at(if renamed(&role) {
            layers.place(&at)
        } else {
            layers.place(&at[..2]).key()
        }));
    }
}

/// The prices, by each tier's own spelling.
pub(super) fn prices(
    written: &syntax::Policy,
    layers: &Layers,
    problems: &mut Diagnostics,
) -> IndexMap<String, IndexMap<String, Price>> {
    let tiers = written.prices.iter().filter_map(|(name, by_host)| {
        let negative = |price: &Price| {
            [price.input, price.output]
                .into_iter()
                .chain(price.cached)
                .chain(price.cache_write)
                .any(|n| n < 0.0)
        };
        let tier = match by_host.values().any(negative) {
            true => Err(Diagnostic::error(Code::BadValue, "a price cannot be negative")),
            false => text::pick("tier", name, written.models.keys()),
        };
        let tier =
            problems.keep(tier.map_err(|problem| problem.at(layers.place(&["prices", name]).key())))?;
        Some((tier.to_owned(), by_host.clone()))
    });
    tiers.collect()
}

/// Warns of a recovery row that hands a stage's work to a role with less of tier or effort and
/// more of neither.
pub(super) fn escalations(policy: &Policy, problems: &mut Diagnostics) {
    let mut warned = HashSet::new();
    let teams = policy.hosts.values().map(|host| (&host.team, host.spec().efforts.as_slice()));
    for (team, efforts) in teams.chain(policy.hosts.is_empty().then_some((&policy.common, &[][..]))) {
        let strength = |role: &Role| {
            let effort = role
                .choice
                .effort
                .as_ref()
                .and_then(|effort| efforts.iter().position(|known| known == effort));
            Some((policy.tiers.get_index_of(role.choice.tier.as_ref()?)?, effort))
        };
        for row in &team.routing.recovery {
            let Some((to, new)) = team.roles.get(&row.to).and_then(|to| Some((to, strength(to)?))) else {
                continue;
            };
            let peers =
                team.routing.stages.iter().filter(|stage| stage.has(&to.id)).flat_map(|stage| &stage.rows);
            let mut peers = peers.filter_map(|peer| team.roles.get(&peer.role));
            let stronger = peers.find(|from| {
                row.outcomes.iter().any(|outcome| team.routing.can_take(row, &from.id, outcome))
                    && strength(from).is_some_and(|old| new != old && new.0 <= old.0 && new.1 <= old.1)
            });
            if let Some(from) = stronger.filter(|_| warned.insert(row.index)) {
                let warning = Diagnostic::warning(
                    Code::WeakerEscalation,
                    format!(
                        "this row escalates from `{}` ({}) to the weaker `{}` ({})",
                        from.id, from.choice, to.id, to.choice
                    ),
                );
                let place = policy.layers.place(&["routing", "recovery", &row.index.to_string()]);
                problems.push(
                    warning
                        .at(place)
                        .help("tiers are listed weakest first; check the order and the two roles"),
                );
            }
        }
    }
}
