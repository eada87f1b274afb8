//! The routing as templates see it; a part of the versioned context.

use schemars::JsonSchema;
use serde::Serialize;

use crate::policy::{self, Host, Team};
use crate::routing;

#[derive(Serialize, JsonSchema)]
pub(super) struct Routing<'a> {
    /// The titles of the hosts that it is for. Empty if it is for every reader.
    hosts: Vec<&'a str>,
    /// The facts that some row asks for.
    facts: Vec<Fact<'a>>,
    /// The stages, in order.
    stages: Vec<Stage<'a>>,
    /// The outcomes that need no recovery.
    success: &'a [String],
    /// The recovery rows, in order.
    recovery: Vec<Recovery<'a>>,
    /// The examples of routing a task.
    examples: Vec<Example<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct Fact<'a> {
    /// Its name.
    name: &'a str,
    /// Its values.
    values: &'a [String],
    /// Whether those are `false` and `true`.
    flag: bool,
    /// The question that decides it; may be empty.
    ask: &'a str,
    /// Its default, or none.
    default: Option<&'a str>,
}

#[derive(Serialize, JsonSchema)]
struct Stage<'a> {
    /// Its name.
    name: &'a str,
    /// Its rows, in order.
    rows: Vec<Row<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct Row<'a> {
    /// The route's name.
    route: &'a str,
    /// A role, `main`, `skip` or `human`.
    role: &'a str,
    /// Cases of which one must hold, each a list of terms that must all hold. Empty for "always".
    when: Vec<Vec<Term<'a>>>,
    /// The reason, or none.
    why: Option<&'a str>,
}

#[derive(Serialize, JsonSchema)]
struct Term<'a> {
    /// The fact's name.
    fact: &'a str,
    /// The values that match.
    values: Vec<&'a str>,
    /// Whether the fact is true or false.
    flag: bool,
}

#[derive(Serialize, JsonSchema)]
struct Recovery<'a> {
    /// Who did the work. Empty for anyone.
    from: &'a [String],
    /// The outcomes that it handles.
    outcomes: &'a [String],
    /// A role, `main` or `human`.
    to: &'a str,
    /// How often it may be used for one goal, or none.
    max: Option<u32>,
    /// The percentage of goals at which `audit` flags it, or none.
    alert: Option<String>,
    /// The reason, or none.
    why: Option<&'a str>,
}

#[derive(Serialize, JsonSchema)]
struct Example<'a> {
    /// What kind of task it is.
    name: &'a str,
    /// Its facts, each with one value.
    facts: Vec<Term<'a>>,
    /// Stage to the role that does it, for the stages that its facts decide and do not skip.
    roles: indexmap::IndexMap<&'a str, &'a str>,
}

/// The routings of `readers`, each once. With no reader, that of `team`.
pub(super) fn distinct<'a>(readers: &[&'a Host], team: &'a Team) -> Vec<Routing<'a>> {
    let titled = |group: Vec<&'a Host>| {
        (&group[0].team.routing, group.iter().map(|host| host.spec().title.as_str()).collect())
    };
    let mut groups: Vec<(_, Vec<_>)> = policy::by_routing(readers).into_iter().map(titled).collect();
    if groups.len() < 2 {
        groups = vec![(groups.first().map_or(&team.routing, |(routing, _)| routing), Vec::new())];
    }
    groups
        .into_iter()
        .filter(|(routing, _)| !routing.is_empty())
        .map(|(routing, hosts)| view(routing, hosts))
        .collect()
}

fn view<'a>(routing: &'a routing::Routing, hosts: Vec<&'a str>) -> Routing<'a> {
    let mut used = vec![false; routing.facts.len()];
    let cases = routing.stages.iter().flat_map(|stage| &stage.rows).flat_map(|row| &row.when);
    cases.flatten().for_each(|term| used[term.fact] = true);
    let term = |fact: usize, bits| {
        let fact = &routing.facts[fact];
        Term { fact: &fact.name, values: fact.named(bits).collect(), flag: fact.is_flag() }
    };
    let row = |row: &'a routing::Row| {
        let cases = row.when.iter().filter(|_| !row.when.iter().any(Vec::is_empty));
        let when = cases.map(|case| case.iter().map(|own| term(own.fact, own.values)).collect()).collect();
        Row { route: &row.route, role: &row.role, when, why: row.why.as_deref() }
    };
    let example = |example: &'a routing::Example| {
        let decided = routing.stages.iter().filter_map(|stage| {
            Some((stage.name.as_str(), routing.decide(stage, &example.facts).ok()?.role.as_str()))
        });
        Example {
            name: &example.name,
            facts: example
                .facts
                .0
                .iter()
                .filter(|(fact, _)| used[**fact])
                .map(|(&fact, value)| term(fact, 1 << value))
                .collect(),
            roles: decided.filter(|&(_, role)| role != routing::SKIP).collect(),
        }
    };
    Routing {
        hosts,
        facts: (routing.facts.iter().zip(&used).filter(|(_, used)| **used))
            .map(|(fact, _)| Fact {
                name: &fact.name,
                values: &fact.values,
                flag: fact.is_flag(),
                ask: &fact.ask,
                default: fact.default.map(|value| fact.values[value].as_str()),
            })
            .collect(),
        stages: routing
            .stages
            .iter()
            .map(|stage| Stage { name: &stage.name, rows: stage.rows.iter().map(row).collect() })
            .collect(),
        success: &routing.success,
        recovery: (routing.recovery.iter())
            .map(|row| Recovery {
                from: row.from.as_deref().unwrap_or_default(),
                outcomes: &row.outcomes,
                to: &row.to,
                max: row.max,
                alert: row.alert.map(|share| format!("{}%", (share * 1e4).round() / 100.0)),
                why: row.why.as_deref(),
            })
            .collect(),
        examples: routing.examples.iter().filter(|example| !example.expect.is_empty()).map(example).collect(),
    }
}
