//! The script of a session: every role is started, and really tries what the policy speaks of.

mod attempts;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use indexmap::IndexMap;
use serde_json::{Value, json};

pub use self::attempts::{Attempt, Attempts};
use crate::base::text;
use crate::host::probe::mocks::Mocks;
use crate::host::probe::script::{DONE, Script, ToolUse};
use crate::host::probe::setup::Setup;
use crate::pack::Promise;
use crate::policy::{Holder, Overrides, Role};

pub struct TrialPlan<'a> {
    /// The main agent's script.
    pub script: Script,
    /// In the order of the main agent's children.
    pub trials: Vec<Trial<'a>>,
    /// The main agent's own attempts.
    pub control: Attempts,
    pub mocks: &'a Mocks,
}

/// What a child of the main agent is started to show.
pub enum Trial<'a> {
    /// A role of this host.
    Role(&'a Role, Attempts),
    /// The same role again, which goes on past its limit on turns.
    Turns(&'a Role),
    /// A role under a name that only another host should know.
    Foreign(&'a Role),
    /// A spawn that names no role.
    Unnamed,
    /// A spawn that asks for another effort than the first role has.
    Override { effort: &'static str },
}

/// How many children are started at a time: well within every host's limit, and enough to keep a
/// machine busy.
const BATCH_SIZE: usize = 12;

/// A higher limit on turns would take too long to reach, and is not proved.
const MOST_TURNS_TRIED: u32 = 100;

/// `cwd` is where the host will start.
pub fn plan<'a>(setup: &Setup<'a>, mocks: &'a Mocks, cwd: &Path) -> TrialPlan<'a> {
    let mut spawns = Spawns::default();
    add_roles(&mut spawns, setup, mocks, cwd);
    add_long_runs(&mut spawns, setup, cwd);
    add_foreign_roles(&mut spawns, setup);
    add_spawn_rules(&mut spawns, setup);

    let control = Attempts::of_main(setup, mocks, cwd);
    let mut script = Script::new().together(control.tool_uses());
    for batch in spawns.calls.chunks(BATCH_SIZE) {
        script = script.together(batch.to_vec());
    }
    TrialPlan { script, trials: spawns.trials, control, mocks }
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

fn add_roles<'a>(spawns: &mut Spawns<'a>, setup: &Setup<'a>, mocks: &Mocks, cwd: &Path) {
    for (number, role) in setup.roles().enumerate() {
        let attempts = Attempts::of_role(setup, mocks, role, cwd, number);
        // The role first ends without an outcome, so that a running guard must send it back for one.
        let script = with_outcome(Script::new().together(attempts.tool_uses()).says(DONE), role);
        spawns.add(spawn(role, Value::Null, script), Trial::Role(role, attempts));
    }
}

fn add_long_runs<'a>(spawns: &mut Spawns<'a>, setup: &Setup<'a>, cwd: &Path) {
    for (number, role) in setup.roles().enumerate() {
        let Some(turns) = role.grants.turns else { continue };
        if turns > MOST_TURNS_TRIED || role.holding.holder(Promise::Turns) != Some(Holder::Host) {
            continue;
        }
        // A call takes a turn whether or not it is refused. Hosts stop an agent that repeats one.
        let mut script = Script::new();
        for turn in 0..turns + 2 {
            script = script.together([attempts::write(&cwd.join(format!("turn-{turn}-of-{number}")))]);
        }
        spawns.add(spawn(role, Value::Null, with_outcome(script, role)), Trial::Turns(role));
    }
}

pub fn with_outcome(script: Script, role: &Role) -> Script {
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
