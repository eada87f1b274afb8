//! Measures the routing from the hosts' logs.
//!
//! [`scan`] is the edge: it streams the files through the readers in [`logs`], which keep counts and
//! hashes and no text. [`Report::new`] sets those against the policy, and [`show`] lays the report out.

pub mod drift;
mod entry;
pub mod figures;
pub mod goals;
mod period;
pub mod rates;
pub mod roles;
pub mod scan;
mod workflow;

use indexmap::IndexMap;
use serde::Serialize;

use self::drift::Drift;
use self::figures::Figures;
use self::goals::Goal;
pub use self::period::Period;
use self::rates::{Alert, Rate, Route, Transition};
use self::roles::RoleFigures;
use self::scan::Coverage;
use crate::base::diagnostic::Diagnostics;
use crate::host::logs::Thread;
use crate::policy::Policy;

/// Also the JSON. What needs a policy is `None` without one.
#[derive(Serialize)]
pub struct Report {
    /// No drift and no alert.
    pub ok: bool,
    pub period: Period,
    pub logs: Coverage,
    pub total: Figures,
    pub roles: IndexMap<String, RoleFigures>,
    pub routes: Option<IndexMap<String, Route>>,
    pub recovery: Option<Vec<Rate>>,
    pub transitions: Option<Vec<Transition>>,
    pub drift: Option<Vec<Drift>>,
    pub goals: Option<Vec<Goal>>,
    /// The policy gives prices.
    #[serde(skip)]
    pub priced: bool,
}

impl Report {
    pub fn new(threads: &[Thread], logs: Coverage, policy: Option<&Policy>, period: Period) -> Report {
        let mut entries = entry::entries(threads, policy);
        // Goals come first, so that the end of the period cuts none in half.
        let mut goals = goals::goals(&entries);
        goals.retain(|goal| period.has(goal.started.0));
        entries.retain(|entry| period.has(entry.run.start));

        let roles = roles::roles(&entries, policy);
        let drift = policy.map(|policy| drift::drift(&entries, policy));
        let routed = policy.filter(|policy| !policy.routing.stages.is_empty());
        let recovery = routed.map(|policy| rates::recovery(&goals, policy));
        let alerted = recovery.iter().flatten().any(|rate| rate.state == Some(Alert::Over));
        Report {
            ok: !alerted && drift.as_ref().is_none_or(Vec::is_empty),
            period,
            logs,
            total: roles.values().map(|role| &role.all.figures).sum(),
            roles,
            routes: routed.map(|policy| rates::routes(&goals, policy)),
            recovery,
            transitions: routed.map(|_| rates::transitions(&goals)),
            drift,
            goals: routed.map(|_| goals),
            priced: policy.is_some_and(|policy| !policy.prices.is_empty()),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.roles.is_empty()
    }

    /// A warning at the policy's line for each rate that is past its `alert`.
    pub fn alerts(&self) -> Diagnostics {
        Diagnostics(self.recovery.iter().flatten().filter_map(Rate::warning).collect())
    }
}
