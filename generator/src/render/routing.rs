//! The routing as templates see it. These types are a part of the versioned context, and their names
//! and doc comments go into its schema.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use crate::policy::{self, Host, Team};
use crate::routing::{self, Destination};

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
    /// What has been proved for all facts.
    invariants: Vec<Invariant<'a>>,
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
    role: &'a Destination,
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
    from: &'a [Destination],
    /// The outcomes that it handles.
    outcomes: &'a [String],
    /// A role, `main` or `human`.
    to: &'a Destination,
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
    roles: IndexMap<&'a str, &'a Destination>,
}

#[derive(Serialize, JsonSchema)]
struct Invariant<'a> {
    /// Its name.
    name: &'a str,
    /// The facts that it is about, as in a row.
    when: Vec<Vec<Term<'a>>>,
    /// Stage to the roles or routes of which it gets one.
    expect: IndexMap<&'a str, &'a [String]>,
    /// Stage to the roles or routes that it never gets.
    never: IndexMap<&'a str, &'a [String]>,
}

/// Each different routing that the `readers` have. With no reader, it is the routing of `team`.
pub(super) fn distinct<'a>(readers: &[&'a Host], team: &'a Team) -> Vec<Routing<'a>> {
    let groups = policy::by_routing(readers);
    let mut views = Vec::new();
    if groups.is_empty() && !team.routing.is_empty() {
        views.push(view(&team.routing, Vec::new()));
    }
    for group in &groups {
        let routing = &group[0].team.routing;
        if routing.is_empty() {
            continue;
        }
        // A routing that all the readers share need not say whom it is for.
        let mut titles = Vec::new();
        if groups.len() > 1 {
            titles = group.iter().map(|host| host.spec().title.as_str()).collect();
        }
        views.push(view(routing, titles));
    }
    views
}

fn view<'a>(routing: &'a routing::Table, hosts: Vec<&'a str>) -> Routing<'a> {
    let is_asked_for = facts_asked_for(routing);
    let mut facts = Vec::new();
    for (index, fact) in routing.facts.iter().enumerate() {
        if is_asked_for[index] {
            facts.push(fact_view(fact));
        }
    }
    let mut examples = Vec::new();
    for example in &routing.examples {
        if !example.expect.is_empty() {
            examples.push(example_view(routing, example, &is_asked_for));
        }
    }
    Routing {
        hosts,
        facts,
        stages: routing.stages.iter().map(|stage| stage_view(routing, stage)).collect(),
        success: &routing.success,
        recovery: routing.recovery.iter().map(recovery_view).collect(),
        examples,
        invariants: routing.invariants.iter().map(|invariant| invariant_view(routing, invariant)).collect(),
    }
}

/// For each fact, whether some row has a term on it.
fn facts_asked_for(routing: &routing::Table) -> Vec<bool> {
    let mut is_asked_for = vec![false; routing.facts.len()];
    for stage in &routing.stages {
        for row in &stage.rows {
            for term in row.when.iter().flatten() {
                is_asked_for[term.fact] = true;
            }
        }
    }
    is_asked_for
}

fn fact_view(fact: &routing::Fact) -> Fact<'_> {
    Fact {
        name: &fact.name,
        values: &fact.values,
        flag: fact.is_flag(),
        ask: &fact.ask,
        default: fact.default.map(|value| fact.values[value].as_str()),
    }
}

fn stage_view<'a>(routing: &'a routing::Table, stage: &'a routing::Stage) -> Stage<'a> {
    let rows = stage.rows.iter().map(|row| row_view(routing, row)).collect();
    Stage { name: &stage.name, rows }
}

fn row_view<'a>(routing: &'a routing::Table, row: &'a routing::Row) -> Row<'a> {
    Row { route: &row.route, role: &row.role, when: when_view(routing, &row.when), why: row.why.as_deref() }
}

fn when_view<'a>(routing: &'a routing::Table, cases: &[routing::Case]) -> Vec<Vec<Term<'a>>> {
    let always_matches = cases.iter().any(|case| case.is_empty());
    let mut when = Vec::new();
    if !always_matches {
        for case in cases {
            when.push(case.iter().map(|term| term_view(&routing.facts[term.fact], term.values)).collect());
        }
    }
    when
}

fn invariant_view<'a>(routing: &'a routing::Table, invariant: &'a routing::Invariant) -> Invariant<'a> {
    let by_stage = |claims: &'a [routing::Assignees]| {
        claims.iter().map(|claim| (claim.stage.as_str(), claim.routes_or_roles.as_slice())).collect()
    };
    Invariant {
        name: &invariant.name,
        when: when_view(routing, &invariant.when),
        expect: by_stage(&invariant.expect),
        never: by_stage(&invariant.never),
    }
}

/// `values` has a bit for each value that matches.
fn term_view(fact: &routing::Fact, values: u64) -> Term<'_> {
    Term { fact: &fact.name, values: fact.value_names(values), flag: fact.is_flag() }
}

fn recovery_view(row: &routing::Recovery) -> Recovery<'_> {
    Recovery {
        from: row.from.as_deref().unwrap_or_default(),
        outcomes: &row.outcomes,
        to: &row.to,
        max: row.max,
        alert: row.alert.map(routing::percentage),
        why: row.why.as_deref(),
    }
}

fn example_view<'a>(
    routing: &'a routing::Table,
    example: &'a routing::Example,
    is_asked_for: &[bool],
) -> Example<'a> {
    let mut facts = Vec::new();
    for (index, fact) in routing.facts.iter().enumerate() {
        if is_asked_for[index]
            && let Some(value) = example.facts.given(fact)
        {
            facts.push(term_view(fact, 1 << value));
        }
    }
    let mut roles = IndexMap::new();
    for stage in &routing.stages {
        if let Ok(row) = routing.decide(stage, &example.facts)
            && row.role != Destination::Skip
        {
            roles.insert(stage.name.as_str(), &row.role);
        }
    }
    Example { name: &example.name, facts, roles }
}
