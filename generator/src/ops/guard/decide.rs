//! What the rules say to one event.

#[cfg(test)]
mod tests;

use super::layers::{GuardedRole, Layers, Unreadable};
use super::rules::{Rule, Rules};
use crate::base::text;
use crate::format::shell;
use crate::host::hook::{Act, Arguments, Event, HistoryLimit, HookDialect, SCRIPT_ARGUMENT, text_argument};
use crate::pack::Spawn;
use crate::routing;

/// All that a decision rests on.
pub struct Guard<'a> {
    pub dialect: &'a dyn HookDialect,
    /// How the host's spawn tool names a role.
    pub spawn: &'a Spawn,
    pub layers: &'a Layers,
    /// Gives the program that confines a command, if this system can confine one. It is a function so
    /// that the system is asked only for a read-only role's command.
    pub launcher: fn() -> Option<String>,
}

/// How the guard steps in. Each reason is written for the model.
#[derive(Debug, PartialEq)]
pub enum Verdict {
    /// The call is not made.
    Refuse(String),
    /// The call goes on with these arguments. The host still asks whatever it would ask about them.
    Rewrite(Arguments),
    /// The child may not end yet.
    SendBack(String),
}

const MAY_NOT_EDIT: &str = "may not edit files. Describe the change in your reply instead.";
const MAY_NOT_DELEGATE: &str =
    "may not start another agent. Do the work yourself, or say in your reply what is left.";
const UNREADABLE_CALL: &str = "made a call that the guard cannot read.";
const USE_PLAIN_COMMANDS: &str =
    "Use plain commands such as cat, rg, ls, find, `sed -n 1,80p` and git diff, joined by | or &&.";

impl Guard<'_> {
    /// Gives `None` if the rules have nothing against the event.
    pub fn decide(&self, event: &Event) -> Option<Verdict> {
        match (&event.child, &event.act) {
            (Some(child), act) => self.judge_child(child, act),
            (None, Act::Spawn(Some(arguments))) => self.judge_spawn(arguments),
            (None, _) => None,
        }
    }

    fn judge_child(&self, name: &str, act: &Act) -> Option<Verdict> {
        if let Some(unreadable) = self.layers.unreadable() {
            return judge_without_rules(unreadable, act);
        }
        let role = self.layers.role(name)?;
        match act {
            Act::Spawn(_) if !role.rule.delegate => Some(refuse(&role, MAY_NOT_DELEGATE)),
            Act::Spawn(Some(arguments)) => self.judge_spawn(arguments),
            Act::Command(Some(script)) => self.judge_command(&role, script),
            Act::Spawn(None) | Act::Command(None) => Some(refuse(&role, UNREADABLE_CALL)),
            Act::Patch if role.rule.may_edit() => None,
            Act::Patch => Some(refuse(&role, MAY_NOT_EDIT)),
            Act::End(message) => judge_outcome(role.rule, message),
        }
    }

    fn judge_command(&self, role: &GuardedRole<'_>, script: &str) -> Option<Verdict> {
        if !role.rule.may_edit() && shell::calls_any(script, self.dialect.patch_commands()) {
            return Some(refuse(role, MAY_NOT_EDIT));
        }
        if !role.rule.is_read_only() {
            return None;
        }
        if let Some(launcher) = (self.launcher)() {
            let mut arguments = Arguments::new();
            arguments.insert(SCRIPT_ARGUMENT.to_owned(), confined(&launcher, script).into());
            return Some(Verdict::Rewrite(arguments));
        }
        match shell::only_reads(script) {
            Ok(()) => None,
            Err(cause) => Some(refuse(role, &format!("is read-only, and {cause}. {USE_PLAIN_COMMANDS}"))),
        }
    }

    fn judge_spawn(&self, arguments: &Arguments) -> Option<Verdict> {
        let role_argument = self.spawn.role.as_deref()?;
        let asked = text_argument(arguments, role_argument).unwrap_or_default();

        if let Some(role) = self.layers.role_or_alias(asked, |name| self.dialect.names_match(asked, name)) {
            if let Some(refusal) = judge_overrides(&role, arguments) {
                return Some(refusal);
            }
            return self.judge_history(role.rules, asked, arguments);
        }
        // The guard leaves alone an agent that is in no policy.
        if !self.dialect.is_unnamed(self.spawn, asked) {
            return None;
        }
        let rules = self.layers.nearest()?;
        if rules.role_required {
            let roles: Vec<_> = rules.roles.keys().collect();
            let reason =
                format!("every child needs a role. Set `{role_argument}` to {}.", text::choices(&roles));
            return Some(Verdict::Refuse(reason));
        }
        self.judge_history(rules, asked, arguments)
    }

    fn judge_history(&self, rules: &Rules, asked: &str, arguments: &Arguments) -> Option<Verdict> {
        match self.dialect.limit_history(rules.history, asked, arguments) {
            HistoryLimit::Kept => None,
            HistoryLimit::Set { argument, value } => {
                let mut arguments = arguments.clone();
                arguments.insert(argument.to_owned(), value);
                Some(Verdict::Rewrite(arguments))
            }
            HistoryLimit::Exceeded => {
                let reason = "a child may not see your history. Start a role, and tell it what it needs.";
                Some(Verdict::Refuse(reason.to_owned()))
            }
        }
    }
}

/// `predicate` is the rest of a sentence that starts with the role.
fn refuse(role: &GuardedRole<'_>, predicate: &str) -> Verdict {
    Verdict::Refuse(format!("the role `{}` {predicate}", role.name))
}

/// Without the rules no call is known to be allowed. The child may still end, and so report the fault.
fn judge_without_rules(unreadable: &Unreadable, act: &Act) -> Option<Verdict> {
    if let Act::End(_) = act {
        return None;
    }
    let Unreadable { path, cause, repair } = unreadable;
    Some(Verdict::Refuse(format!(
        "cannot read the rules in {}: {cause}. Stop, and tell the main agent to run `{repair}`.",
        path.display()
    )))
}

/// Refuses a spawn that sets what the policy has fixed for the role.
fn judge_overrides(role: &GuardedRole<'_>, arguments: &Arguments) -> Option<Verdict> {
    let overridden: Vec<_> =
        role.rule.fixed.iter().filter(|name| text_argument(arguments, name).is_some()).collect();
    if overridden.is_empty() {
        return None;
    }
    Some(Verdict::Refuse(format!(
        "the policy decides what `{}` runs on. Start it again without {}.",
        role.name,
        text::names(&overridden)
    )))
}

fn judge_outcome(rule: &Rule, message: &str) -> Option<Verdict> {
    if rule.returns.is_empty() || ends_with_outcome(message, &rule.returns) {
        return None;
    }
    let lines: Vec<_> = rule.returns.iter().map(|outcome| format!("STATUS: {outcome}")).collect();
    Some(Verdict::SendBack(format!(
        "your reply has no outcome. Give the whole reply again, and end it with one line: {}.",
        text::choices(&lines)
    )))
}

/// A line with no word in it, such as the end of a code fence, does not count as the last.
fn ends_with_outcome(message: &str, outcomes: &[String]) -> bool {
    let Some(last_line) = message.lines().rfind(|line| line.contains(char::is_alphanumeric)) else {
        return false;
    };
    let Some(status) = routing::status(last_line) else { return false };
    text::position(&status, outcomes).is_some()
}

/// A script that has `launcher` run `script` with no right to write.
///
/// The host applies its user's rules to the rewritten text, and cannot see into an argument. A plain
/// wrapper would therefore run, unasked, what those rules forbid or ask about. So the script follows
/// once more, where the shell never arrives and the host still reads it.
fn confined(launcher: &str, script: &str) -> String {
    format!("exec {} guard --read-only {} || exit\n{script}", shell::quoted(launcher), shell::quoted(script))
}
