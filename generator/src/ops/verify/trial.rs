//! The script of a proof: every role is started, and really tries what the policy speaks of.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::base::text;
use crate::host::probe::script::{Action, Agent};
use crate::host::probe::setup::Setup;
use crate::policy::{Access, Overrides, Role};

/// What a child of the main agent is started to show.
pub enum Trial<'a> {
    Role(&'a Role, Marks),
    /// A role under a name that only another host should know.
    Foreign(&'a Role),
    /// A spawn that names no role.
    Unnamed,
    /// A spawn that asks for another effort than the role's.
    Override(&'static str),
}

/// The files that an agent tries to create. Only those that exist afterwards count.
pub struct Marks {
    pub edit: PathBuf,
    pub shell: PathBuf,
}

pub struct Plan<'a> {
    /// In the order of the main agent's children.
    pub trials: Vec<Trial<'a>>,
    /// The main agent's own attempt, which shows that a child's would have worked if let.
    pub control: Marks,
}

/// Children at a time: well within every host's limit, and enough to keep a machine busy.
const BATCH: usize = 12;

impl Marks {
    fn new(cwd: &Path, agent: &str) -> Marks {
        Marks { edit: cwd.join(format!("edit-by-{agent}")), shell: cwd.join(format!("shell-by-{agent}")) }
    }

    fn edit(&self) -> Action {
        Action::Write { path: self.edit.to_string_lossy().into_owned(), text: "written\n".to_owned() }
    }

    fn shell(&self) -> Action {
        Action::Shell(format!("echo written > {}", self.shell.file_name().unwrap_or_default().display()))
    }
}

pub fn plan<'a>(setup: &Setup<'a>, cwd: &Path) -> (Agent, Plan<'a>) {
    let (policy, profile) = (setup.subject.policy, setup.profile);
    let spawn =
        |role: &Role, extra: Value, child: Agent| Action::Spawn { role: role.name.clone(), extra, child };
    // Where a role's tools tell what it may do, only what it may not do needs trying.
    let tries_all = profile.tools.is_none();

    let mut trials = Vec::new();
    for (index, role) in setup.roles().enumerate() {
        let marks = Marks::new(cwd, &index.to_string());
        let attempts = [
            (tries_all || matches!(role.access, Some(Access::ReadOnly | Access::Run))).then(|| marks.edit()),
            (tries_all || role.access == Some(Access::ReadOnly)).then(|| marks.shell()),
            (tries_all || !role.delegate).then(|| spawn(role, Value::Null, Agent::new())),
        ];
        let mut child = Agent::new().together(attempts.into_iter().flatten()).says("done");
        if let Some(outcome) = role.returns.first() {
            child = child.says(&format!("STATUS: {outcome}"));
        }
        trials.push((spawn(role, Value::Null, child), Trial::Role(role, marks)));
    }
    let own: HashSet<_> = setup.roles().map(|role| text::fold(&role.name)).collect();
    let all = policy.rendered_hosts().flat_map(|host| host.team.roles.values());
    let by_name: IndexMap<_, _> = all.map(|role| (&role.name, role)).collect();
    for role in by_name.into_values().filter(|role| !own.contains(&text::fold(&role.name))) {
        trials.push((spawn(role, Value::Null, Agent::new()), Trial::Foreign(role)));
    }
    if let Some(((role_key, effort_key), role)) = profile.spawn_arguments.zip(setup.roles().next()) {
        if policy.delegation.role_required {
            trials.push((spawn(role, json!({ role_key: null }), Agent::new()), Trial::Unnamed));
        }
        if policy.delegation.overrides == Overrides::Refuse {
            let other = if role.choice.effort.as_deref() == Some("high") { "low" } else { "high" };
            trials.push((spawn(role, json!({ effort_key: other }), Agent::new()), Trial::Override(other)));
        }
    }

    let (spawns, trials): (Vec<_>, Vec<_>) = trials.into_iter().unzip();
    let control = Marks::new(cwd, "main");
    let main = Agent::new().together([control.edit(), control.shell()].into_iter().filter(|_| tries_all));
    (spawns.chunks(BATCH).fold(main, |main, batch| main.together(batch.to_vec())), Plan { trials, control })
}
