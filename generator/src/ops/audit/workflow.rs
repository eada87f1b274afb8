//! Works out what each role does for a goal, from the routing and the roles' access.

use crate::policy::{Role, Team};
use crate::routing::{Destination, Recovery, Stage, Table};

/// A routing, with one of its stages picked out as the one in which the change is made.
pub struct Workflow<'a> {
    pub routing: &'a Table,
    team: &'a Team,
    /// The index of the stage in which the change is made.
    work_index: usize,
    /// Some role judges that stage, so a worker's own success is not yet an acceptance.
    pub is_judged: bool,
}

/// What a role does for a goal.
#[derive(Clone, Copy)]
pub enum Job<'a> {
    /// It belongs to a stage before the work.
    Prepare,
    /// It does the work, or takes it over.
    Work,
    /// It judges the work.
    Review,
    /// It judges this other stage.
    Judge(&'a Stage),
    /// It checks or advises.
    Assist,
}

impl<'a> Workflow<'a> {
    /// A routing with no stages has no workflow.
    pub fn new(team: &'a Team) -> Option<Workflow<'a>> {
        let routing = &*team.routing;
        if routing.stages.is_empty() {
            return None;
        }
        let work_index = routing.work_stage();
        Some(Workflow { routing, team, work_index, is_judged: routing.is_judged(work_index) })
    }

    pub fn work_stage(&self) -> &'a Stage {
        &self.routing.stages[self.work_index]
    }

    pub fn job(&self, role: &Destination) -> Job<'a> {
        let stages = &self.routing.stages;
        if let Some(judged) = self.routing.stage_judged_by(role)
            && let Some(index) = stages.iter().position(|stage| stage.name == judged)
        {
            return if index == self.work_index { Job::Review } else { Job::Judge(&stages[index]) };
        }
        if self.work_stage().has(role) {
            return Job::Work;
        }
        match stages.iter().position(|stage| stage.has(role)) {
            Some(index) if index < self.work_index => Job::Prepare,
            None if self.takes_over(role) => Job::Work,
            _ => Job::Assist,
        }
    }

    /// Whether a role that is in no stage is there to finish what another could not.
    fn takes_over(&self, destination: &Destination) -> bool {
        let Some(role) = role_of(self.team, destination) else {
            return false;
        };
        let is_recovered_to = self.routing.recovery.iter().any(|row| row.to == *destination);
        let can_succeed = role.returns.iter().any(|outcome| self.routing.is_success(outcome));
        // Where the work is judged, a role that cannot write is only giving advice.
        let may_write = role.grants.may_edit();
        is_recovered_to && can_succeed && (may_write || !self.is_judged)
    }

    /// The route of a goal that `worker` began. The logs cannot tell apart routes that share a role, so
    /// those are joined with `/`.
    pub fn route(&self, worker: &Destination) -> String {
        let mut routes = Vec::new();
        for row in &self.work_stage().rows {
            if row.role == *worker && !routes.contains(&row.route.as_str()) {
                routes.push(row.route.as_str());
            }
        }
        if routes.is_empty() { worker.to_string() } else { routes.join("/") }
    }

    /// Whether a row sends the request back to be put right, and does not hand the work on.
    pub fn revises(&self, row: &Recovery) -> bool {
        match &row.to {
            // An unbounded row for the work of named roles means that the main agent takes the work over.
            Destination::Main => row.max.is_some() || row.from.is_none(),
            Destination::Role(_) => matches!(self.job(&row.to), Job::Prepare),
            Destination::Skip | Destination::Human | Destination::Done => false,
        }
    }
}

fn role_of<'a>(team: &'a Team, destination: &Destination) -> Option<&'a Role> {
    team.roles.get(destination.role()?)
}
