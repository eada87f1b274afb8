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

fn view<'a>(routing: &'a routing::Routing, hosts: Vec<&'a str>) -> Routing<'a> {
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
    }
}

/// For each fact, whether some row has a term on it.
fn facts_asked_for(routing: &routing::Routing) -> Vec<bool> {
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

fn stage_view<'a>(routing: &'a routing::Routing, stage: &'a routing::Stage) -> Stage<'a> {
    let rows = stage.rows.iter().map(|row| row_view(routing, row)).collect();
    Stage { name: &stage.name, rows }
}

fn row_view<'a>(routing: &'a routing::Routing, row: &'a routing::Row) -> Row<'a> {
    let always_matches = row.when.iter().any(|case| case.is_empty());
    let mut when = Vec::new();
    if !always_matches {
        for case in &row.when {
            when.push(case.iter().map(|term| term_view(&routing.facts[term.fact], term.values)).collect());
        }
    }
    Row { route: &row.route, role: &row.role, when, why: row.why.as_deref() }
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
    routing: &'a routing::Routing,
    example: &'a routing::Example,
    is_asked_for: &[bool],
) -> Example<'a> {
    let mut facts = Vec::new();
    for (fact, value) in example.facts.given() {
        if is_asked_for[fact] {
            facts.push(term_view(&routing.facts[fact], 1 << value));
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
