//! The report of `rolecast audit`. The doc comments on its fields, and on those of its parts, are the
//! JSON Schema's descriptions.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::built_in::RefusedAgents;
use super::comparison::{self, Comparison, Grouping};
use super::drift::{self, Drift};
use super::entry;
use super::figures::Figures;
use super::goals::{self, Goal};
use super::period::Period;
use super::profiles::{ProfileUse, Profiles};
use super::recovery::{self, AlertState, RecoveryRate};
use super::roles::{self, RoleFigures};
use super::routes::{self, RouteFigures};
use super::scan::Coverage;
use super::share::Share;
use super::transitions::{self, Transition};
use crate::host::logs::Thread;
use crate::policy::Policy;
use crate::routing::ledger::GoalRecord;

/// What the logs show of the roles and the routing.
#[derive(Serialize, JsonSchema)]
pub struct Report {
    /// Whether there is no drift, and no rate is past its alert.
    pub ok: bool,
    /// The time that the report covers.
    pub period: Period,
    /// How much of the logs the report rests on.
    pub logs: Coverage,
    /// The figures of all runs together.
    pub total: Figures,
    /// The figures of each role: first `main`, then the policy's roles in its order, then the others.
    pub roles: IndexMap<String, RoleFigures>,
    /// The recorded goals in which every step was taken by whoever was next, out of all that were recorded.
    pub followed: Share,
    /// The figures of each route that was taken. It is null if `goals` is.
    pub routes: Option<IndexMap<String, RouteFigures>>,
    /// How often each recovery row applied. It is null without a policy that has stages.
    pub recovery: Option<Vec<RecoveryRate>>,
    /// How often one failure was followed by another. It is null if `goals` is.
    pub transitions: Option<Vec<Transition>>,
    /// The profiles under which children ran. It is left out if there were none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub profiles: Vec<ProfileUse>,
    /// The ways in which children did not run as the policy says. It is null without a policy.
    pub drift: Option<Vec<Drift>>,
    /// The goals, oldest first. It is null if none was recorded and there is no policy with stages.
    pub goals: Option<Vec<Goal>>,
    /// What `--by` has asked for. It is null without that option.
    pub comparison: Option<Comparison>,
    /// Whether the policy gives prices.
    #[serde(skip)]
    pub has_prices: bool,
}

impl Report {
    pub fn new(
        threads: &[Thread],
        records: &[GoalRecord],
        logs: Coverage,
        policy: Option<&Policy>,
        refused: &RefusedAgents,
        profiles: &Profiles,
        period: Period,
    ) -> Report {
        let mut entries = entry::entries(threads, policy);
        // Goals are made from all the runs, so that the ends of the period cut none in half.
        let mut goals = goals::goals(&entries, records, policy);
        goals.retain(|goal| period.contains(goal.started.0));
        entries.retain(|entry| period.contains(entry.run.start));

        let roles = roles::roles(&entries, policy);
        let mut total = Figures::default();
        for role in roles.values() {
            total += role.all.figures;
        }
        let mut report = Report {
            ok: true,
            period,
            logs,
            total,
            roles,
            followed: Share::of(goals.iter().filter_map(|goal| goal.followed)),
            routes: None,
            recovery: None,
            transitions: None,
            profiles: Vec::new(),
            drift: None,
            goals: None,
            comparison: None,
            has_prices: false,
        };
        if let Some(policy) = policy
            && !policy.routing.stages.is_empty()
        {
            report.recovery = Some(recovery::rates(&goals, policy));
        }
        if report.recovery.is_some() || !goals.is_empty() {
            report.routes = Some(routes::routes(&goals, policy));
            report.transitions = Some(transitions::transitions(&goals));
            report.goals = Some(goals);
        }
        let Some(policy) = policy else { return report };

        report.profiles = profiles.uses(&entries, policy);
        let drift = drift::drift(&entries, policy, refused, profiles);
        report.ok = drift.is_empty() && report.alerts().is_empty();
        report.drift = Some(drift);
        report.has_prices = !policy.prices.is_empty();
        report
    }

    pub fn compare(&mut self, by: Grouping) {
        self.comparison = Some(comparison::compare(self.goals.as_deref().unwrap_or_default(), by));
    }

    /// Whether the period has no run and no recorded goal.
    pub fn is_empty(&self) -> bool {
        self.roles.is_empty() && self.followed.sample == 0
    }

    /// The rates that are past their alert.
    pub fn alerts(&self) -> Vec<&RecoveryRate> {
        let rates = self.recovery.as_deref().unwrap_or_default();
        rates.iter().filter(|rate| rate.state == Some(AlertState::Over)).collect()
    }
}
