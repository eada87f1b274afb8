//! What each role does for a goal, worked out from the routing alone.

use indexmap::IndexSet;

use crate::policy::{Access, Team};
use crate::routing::{HUMAN, MAIN, Recovery, Routing, Stage};

pub struct Workflow<'a> {
    pub routing: &'a Routing,
    team: &'a Team,
    /// The index of the stage in which the change is made.
    work: usize,
    /// Some role judges that stage, so its own success is not yet an acceptance.
    pub judged: bool,
}

#[derive(Clone, Copy)]
pub enum Job<'a> {
    /// It belongs to a stage before the work.
    Prepare,
    Work,
    /// It judges the work.
    Review,
    /// It judges this other stage.
    Judge(&'a Stage),
    /// It checks or advises.
    Assist,
}

impl<'a> Workflow<'a> {
    /// `None` if the routing has no stages.
    pub fn new(team: &'a Team) -> Option<Workflow<'a>> {
        let routing = &*team.routing;
        let judged =
            |stage: &Stage| routing.parts.values().any(|part| part.judges.as_ref() == Some(&stage.name));
        let access = |stage: &Stage, access| {
            stage.rows.iter().any(|row| team.roles.get(&row.role).is_some_and(|role| role.access == access))
        };
        let likelihood =
            |stage: &Stage| (access(stage, Some(Access::Write)), judged(stage), access(stage, None));
        let (work, stage) =
            routing.stages.iter().enumerate().rev().max_by_key(|(_, stage)| likelihood(stage))?;
        Some(Workflow { routing, team, work, judged: judged(stage) })
    }

    pub fn stage(&self) -> &'a Stage {
        &self.routing.stages[self.work]
    }

    pub fn job(&self, role: &str) -> Job<'a> {
        let stages = &self.routing.stages;
        let judges = self.routing.parts.get(role).and_then(|part| part.judges.as_ref());
        match stages.iter().find(|stage| Some(&stage.name) == judges) {
            Some(stage) if stage.name == self.stage().name => Job::Review,
            Some(stage) => Job::Judge(stage),
            None if self.stage().has(role) => Job::Work,
            None => match stages.iter().position(|stage| stage.has(role)) {
                Some(index) if index < self.work => Job::Prepare,
                None if self.takes_over(role) => Job::Work,
                _ => Job::Assist,
            },
        }
    }

    /// Whether a role that is in no stage is there to finish what another could not.
    fn takes_over(&self, name: &str) -> bool {
        self.team.roles.get(name).is_some_and(|role| {
            self.routing.recovery.iter().any(|row| row.to == name)
                && role.returns.iter().any(|outcome| self.routing.is_success(outcome))
                && (!self.judged || matches!(role.access, None | Some(Access::Write)))
        })
    }

    /// The route of a goal that `worker` began. The logs cannot tell apart routes that share a role.
    pub fn route(&self, worker: &str) -> String {
        let rows = self.stage().rows.iter().filter(|row| row.role == worker);
        let routes: IndexSet<_> = rows.map(|row| row.route.as_str()).collect();
        if routes.is_empty() { worker.to_owned() } else { Vec::from_iter(routes).join("/") }
    }

    /// Whether a row sends the request back to be put right, as against handing the work on.
    pub fn revises(&self, row: &Recovery) -> bool {
        match row.to.as_str() {
            MAIN => row.max.is_some() || row.from.is_none(),
            HUMAN => false,
            role => matches!(self.job(role), Job::Prepare),
        }
    }
}
