//! Sums the goals up by route.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::figures::Figures;
use super::goals::Goal;
use super::share::Share;
use crate::policy::Policy;
use crate::routing::Destination;

/// The goals of one route.
#[derive(Default, Serialize, JsonSchema)]
pub struct RouteFigures {
    /// How many goals took the route.
    pub goals: usize,
    /// How many of them were accepted.
    pub accepted: usize,
    /// Those that were accepted with no failure, out of those for which that is known.
    pub first_pass: Share,
    /// Those in which the routing was followed, out of those that were recorded.
    pub followed: Share,
    /// The runs of the roles that did the work or took it over.
    pub implementation_attempts: u64,
    /// The runs of the roles that judged the work.
    pub review_attempts: u64,
    /// How often a recovery row sent the request back to be put right.
    pub contract_revisions: u64,
    /// How many goals ended with each role, `main` or `human`, if another began them.
    pub escalated_to: BTreeMap<Destination, u64>,
    /// How many goals ended with each verdict.
    pub verdicts: BTreeMap<String, u64>,
    /// The tokens of all the route's goals that have logs, failed ones too, over the number that were accepted.
    pub tokens_per_accepted: Option<u64>,
    /// The cost of all the route's goals that have logs, failed ones too, over the number that were accepted.
    pub cost_per_accepted: Option<f64>,
    /// What its goals spent and did.
    #[serde(flatten)]
    pub figures: Figures,
}

/// The routes that were taken: first those that the policy has, in its order, and then any others.
pub fn routes(goals: &[Goal], policy: Option<&Policy>) -> IndexMap<String, RouteFigures> {
    let mut goals_by_route: IndexMap<String, Vec<&Goal>> = IndexMap::new();
    if let Some(table) = policy.map(|policy| &policy.common.routing)
        && let Some(work_stage) = table.stages.get(table.work_stage())
    {
        for row in &work_stage.rows {
            goals_by_route.insert(row.route.clone(), Vec::new());
            goals_by_route.insert(table.routes_of(&row.role), Vec::new());
        }
    }
    for goal in goals {
        goals_by_route.entry(goal.route.clone()).or_default().push(goal);
    }

    let mut routes = IndexMap::new();
    for (route, goals) in goals_by_route {
        if !goals.is_empty() {
            routes.insert(route, route_figures(&goals));
        }
    }
    routes
}

fn route_figures(goals: &[&Goal]) -> RouteFigures {
    let mut route = RouteFigures {
        goals: goals.len(),
        accepted: goals.iter().filter(|goal| goal.accepted == Some(true)).count(),
        first_pass: Share::of(goals.iter().filter_map(|goal| goal.first_pass)),
        followed: Share::of(goals.iter().filter_map(|goal| goal.followed)),
        ..RouteFigures::default()
    };
    // A goal whose logs are gone would seem to have cost nothing.
    let mut logged = Figures::default();
    let mut accepted = 0;
    for goal in goals {
        route.implementation_attempts += goal.implementation_attempts;
        route.review_attempts += goal.review_attempts;
        route.contract_revisions += goal.contract_revisions;
        if let Some(destination) = &goal.escalated_to {
            *route.escalated_to.entry(destination.clone()).or_default() += 1;
        }
        *route.verdicts.entry(goal.verdict.clone()).or_default() += 1;
        route.figures += goal.figures;
        if goal.figures.tokens.known.is_some() {
            logged += goal.figures;
            accepted += usize::from(goal.accepted == Some(true));
        }
    }
    if accepted > 0 {
        route.tokens_per_accepted = logged.tokens.known.map(|tokens| tokens.total() / accepted as u64);
        route.cost_per_accepted = logged.cost.map(|cost| cost / accepted as f64).if_complete();
    }
    route
}
