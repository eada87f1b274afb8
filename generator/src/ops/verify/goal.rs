//! A session of its own, in which the main agent takes one goal through the routing.

use std::path::Path;

use serde_json::Value;

use super::judge::{AspectCheck, Judgement};
use crate::base::diagnostic::Result;
use crate::format::shell;
use crate::host::probe::finding::Aspect;
use crate::host::probe::play::Trace;
use crate::host::probe::scratch::Scratch;
use crate::host::probe::script::Script;
use crate::host::probe::setup::{FileKind, Setup};
use crate::policy::{Holder, Role};
use crate::routing::{Destination, Rehearsal, RehearsedStep};

/// The key of the guard's rules without which it follows no goal.
const CHARTER_KEY: &str = "charter";

// The words by which the contract and the change are known when they arrive.
const CONTRACT: &str = "contract_of_the_trial";
const CHANGE: &str = "change_of_the_trial";

pub struct GoalTrial<'a> {
    setup: &'a Setup<'a>,
    rehearsal: Rehearsal,
}

/// How the copy of the guard's rules is to treat goals.
#[derive(Clone, Copy, PartialEq)]
pub enum Following {
    /// The roles are all started at once and out of turn, which a goal would refuse.
    Off,
    /// The trial's contract is not a complete one, so `strict` would refuse it.
    Advising,
}

/// Writes the copies of the guard's rules anew.
pub fn set_following(setup: &Setup<'_>, scratch: &Scratch<'_>, following: Following) -> Result<()> {
    for file in setup.files_of(FileKind::GuardRules) {
        let Some(mut rules) =
            file.keys().filter(|rules| rules.get(CHARTER_KEY).is_some_and(Value::is_object)).cloned()
        else {
            continue;
        };
        if following == Following::Off {
            rules.remove(CHARTER_KEY);
        } else {
            rules[CHARTER_KEY]["hold"] = "advise".into();
        }
        scratch.write(&scratch.path_of(file), &Value::Object(rules).to_string())?;
    }
    Ok(())
}

impl<'a> GoalTrial<'a> {
    /// `None` if the guard follows no goal on this host, or no goal there has a child.
    pub fn of(setup: &'a Setup<'a>) -> Option<GoalTrial<'a>> {
        let host = setup.subject.host;
        if !host.follows_goals(setup.subject.policy) || !setup.is_guarded() {
            return None;
        }
        Some(GoalTrial { setup, rehearsal: host.team.routing.rehearsal()? })
    }

    /// `cwd` is where the host starts.
    pub fn script(&self, cwd: &Path) -> Script {
        let facts: Vec<_> = self.rehearsal.facts.words().iter().map(|word| shell::quoted(word)).collect();
        let start = format!("rolecast goal start --contract contract.md -- {}", facts.join(" "));
        let mut script =
            Script::new().shell("git init -q").shell(&format!("echo {CONTRACT} > contract.md")).shell(&start);
        let change = cwd.join("change.txt");
        let mut is_changed = false;
        for step in &self.rehearsal.steps {
            let role = self.role_of(step);
            // Whoever does the work, a judge has to see it.
            if !is_changed && role.is_some_and(|role| role.judges.is_some()) {
                script = script.write(&change.to_string_lossy(), &format!("{CHANGE}\n"));
                is_changed = true;
            }
            script = match (role, &step.outcome) {
                (Some(role), Some(outcome)) => {
                    script.spawn(&role.name, Script::new().says(&format!("STATUS: {outcome}")))
                }
                (Some(role), None) => script.spawn(&role.name, Script::new()),
                (None, outcome) => script.shell(&format!(
                    "rolecast goal report {}",
                    shell::quoted(outcome.as_deref().unwrap_or_default())
                )),
            };
        }
        script
    }

    /// `main` is what the main agent did.
    pub fn check(&self, main: &Trace) -> AspectCheck {
        let mut steps = Vec::new();
        for RehearsedStep { agent, outcome, .. } in &self.rehearsal.steps {
            steps.push(outcome.as_ref().map_or(agent.to_string(), |outcome| format!("{agent}:{outcome}")));
        }
        let declared = steps.join(" ");
        match self.first_fault(main) {
            None => AspectCheck::new(
                Aspect::Goal,
                Some(&declared),
                Some(&declared),
                Judgement::Held(Holder::Guard),
            ),
            Some(fault) => AspectCheck::new(Aspect::Goal, Some(&declared), Some(&fault), Judgement::Wrong),
        }
    }

    fn first_fault(&self, main: &Trace) -> Option<String> {
        // Without git the guard has no diff to give.
        let has_git = which::which("git").is_ok();
        let mut children = main.children.iter();
        for step in &self.rehearsal.steps {
            let Some(role) = self.role_of(step) else { continue };
            let Some(child) = children.next().filter(|child| child.has_started()) else {
                return Some(format!("`{}` was not started", role.id));
            };
            if !has_read(child, CONTRACT) {
                return Some(format!("`{}` got no contract", role.id));
            }
            if role.judges.is_some() && has_git && !has_read(child, &format!("+{CHANGE}")) {
                return Some(format!("`{}` got no diff", role.id));
            }
            let mut news = match &step.outcome {
                Some(outcome) => format!("`{}` ended with {outcome}. ", role.name),
                None => format!("`{}` has ended. ", role.name),
            };
            match &step.then.to {
                Destination::Role(id) => {
                    news += &format!("Next: start `{}`", self.setup.subject.host.team.roles[id].name)
                }
                Destination::Done => news += "The goal is done.",
                _ => news += "Next: ",
            }
            if !has_read(main, &news) {
                return Some(format!("the main agent was not told what follows `{}`", role.id));
            }
        }
        if main.endings > 1 {
            Some("the main agent was held though the goal was done".to_owned())
        } else {
            None
        }
    }

    fn role_of(&self, step: &RehearsedStep) -> Option<&'a Role> {
        self.setup.subject.host.team.roles.get(step.agent.role()?)
    }
}

fn has_read(agent: &Trace, words: &str) -> bool {
    let Some(request) = agent.requests.last() else { return false };
    request.parts().chain(request.results.values().map(String::as_str)).any(|part| part.contains(words))
}
