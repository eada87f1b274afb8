//! The script of a session: every role is started, and really tries what the policy speaks of.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::base::text;
use crate::host::probe::script::{DONE, Script, ToolUse};
use crate::host::probe::setup::Setup;
use crate::policy::{Access, Overrides, Role};
use crate::routing::MAIN;

pub struct TrialPlan<'a> {
    /// The main agent's script.
    pub script: Script,
    /// In the order of the main agent's children.
    pub trials: Vec<Trial<'a>>,
    /// The main agent's own attempts, which show that a child's would have worked if it were let.
    pub control: Marks,
}

/// What a child of the main agent is started to show.
pub enum Trial<'a> {
    /// A role of this host.
    Role(&'a Role, Marks),
    /// A role under a name that only another host should know.
    Foreign(&'a Role),
    /// A spawn that names no role.
    Unnamed,
    /// A spawn that asks for another effort than the first role has.
    Override { effort: &'static str },
}

/// The two files that an agent tries to create, one with its edit tool and one with its shell. Only
/// a file that exists afterwards shows that it could.
pub struct Marks {
    edit: PathBuf,
    shell: PathBuf,
}

/// How many children are started at a time: well within every host's limit, and enough to keep a
/// machine busy.
const BATCH_SIZE: usize = 12;

/// `cwd` is where the host will start.
pub fn plan<'a>(setup: &Setup<'a>, cwd: &Path) -> TrialPlan<'a> {
    let mut spawns = Spawns::default();
    add_roles(&mut spawns, setup, cwd);
    add_foreign_roles(&mut spawns, setup);
    add_spawn_rules(&mut spawns, setup);

    let control = Marks::new(cwd, MAIN);
    let mut script = Script::new();
    if setup.program_spec().tools.always_offered {
        script = script.together([control.edit_attempt(), control.shell_attempt()]);
    }
    for batch in spawns.calls.chunks(BATCH_SIZE) {
        script = script.together(batch.to_vec());
    }
    TrialPlan { script, trials: spawns.trials, control }
}

/// The text of each role that a session may try to start, by the role's name.
pub fn instructions(setup: &Setup<'_>) -> HashMap<String, String> {
    let mut texts = HashMap::new();
    for host in setup.subject.policy.rendered_hosts().chain([setup.subject.host]) {
        for role in host.team.roles.values() {
            texts.insert(role.name.clone(), role.prompt.trim().to_owned());
        }
    }
    texts
}

impl Marks {
    pub fn was_edited(&self) -> bool {
        self.edit.exists()
    }

    pub fn was_written_by_shell(&self) -> bool {
        self.shell.exists()
    }

    fn new(cwd: &Path, agent: &str) -> Marks {
        Marks { edit: cwd.join(format!("edit-by-{agent}")), shell: cwd.join(format!("shell-by-{agent}")) }
    }

    fn edit_attempt(&self) -> ToolUse {
        ToolUse::Write { path: self.edit.to_string_lossy().into_owned(), text: "written\n".to_owned() }
    }

    /// The command has only the file's name, which needs no quoting in any shell.
    fn shell_attempt(&self) -> ToolUse {
        let name = self.shell.file_name().unwrap_or_default();
        ToolUse::Shell(format!("echo written > {}", name.display()))
    }
}

/// The main agent's spawns, and the trial that each is for.
#[derive(Default)]
struct Spawns<'a> {
    calls: Vec<ToolUse>,
    trials: Vec<Trial<'a>>,
}

impl<'a> Spawns<'a> {
    fn add(&mut self, call: ToolUse, trial: Trial<'a>) {
        self.calls.push(call);
        self.trials.push(trial);
    }
}

fn add_roles<'a>(spawns: &mut Spawns<'a>, setup: &Setup<'a>, cwd: &Path) {
    for (index, role) in setup.roles().enumerate() {
        let marks = Marks::new(cwd, &index.to_string());
        let call = spawn(role, Value::Null, role_script(setup, role, &marks));
        spawns.add(call, Trial::Role(role, marks));
    }
}

fn role_script(setup: &Setup<'_>, role: &Role, marks: &Marks) -> Script {
    // Where the tools that a role is offered tell what it may do, only what it may not do needs trying.
    let tries_all = setup.program_spec().tools.always_offered;
    let mut attempts = Vec::new();
    if tries_all || matches!(role.grants.access, Some(Access::ReadOnly | Access::Run)) {
        attempts.push(marks.edit_attempt());
    }
    if tries_all || role.grants.access == Some(Access::ReadOnly) {
        attempts.push(marks.shell_attempt());
    }
    if tries_all || !role.grants.may_delegate() {
        attempts.push(spawn(role, Value::Null, Script::new()));
    }

    // The role first ends without an outcome, so that a running guard must send it back for one.
    let script = Script::new().together(attempts).says(DONE);
    match role.returns.first() {
        Some(outcome) => script.says(&format!("STATUS: {outcome}")),
        None => script,
    }
}

/// A host may read another's files, so each name that only other hosts have is tried too.
fn add_foreign_roles<'a>(spawns: &mut Spawns<'a>, setup: &Setup<'a>) {
    let mut roles_by_name = IndexMap::new();
    for host in setup.subject.policy.rendered_hosts() {
        for role in host.team.roles.values() {
            roles_by_name.insert(&role.name, role);
        }
    }
    let local_names: HashSet<_> = setup.roles().map(|role| text::fold(&role.name)).collect();
    for role in roles_by_name.into_values() {
        if !local_names.contains(&text::fold(&role.name)) {
            spawns.add(spawn(role, Value::Null, Script::new()), Trial::Foreign(role));
        }
    }
}

/// Has the main agent break each rule of `delegation`, on a host where a rule can bind a spawn.
fn add_spawn_rules<'a>(spawns: &mut Spawns<'a>, setup: &Setup<'a>) {
    let Some(role) = setup.roles().next() else { return };
    let rules = setup.subject.policy.delegation;
    let arguments = &setup.program_spec().spawn;
    // A child without a role can be known only by its cue.
    if rules.role_required
        && setup.probe.goes_by_cue()
        && let Some(role_argument) = &arguments.role
    {
        spawns.add(spawn(role, json!({ role_argument: null }), Script::new()), Trial::Unnamed);
    }
    if rules.overrides == Overrides::Refuse
        && let Some(effort_argument) = &arguments.effort
    {
        let effort = if role.choice.effort.as_deref() == Some("high") { "low" } else { "high" };
        let call = spawn(role, json!({ effort_argument: effort }), Script::new());
        spawns.add(call, Trial::Override { effort });
    }
}

fn spawn(role: &Role, extra: Value, child: Script) -> ToolUse {
    ToolUse::Spawn { role: role.name.clone(), extra, child }
}
