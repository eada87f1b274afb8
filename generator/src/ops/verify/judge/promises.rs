//! The rules on how a role ends and how a child is started, and what holds them.

use super::{AspectCheck, Holder, Judge, Judgement, who_refused};
use crate::host::probe::finding::Aspect;
use crate::host::probe::play::Trace;
use crate::ops::verify::trial::Trial;
use crate::policy::{Overrides, Role};

/// A role needs a turn for its attempts, one to end without an outcome, and one to be sent back.
const TURNS_FOR_AN_OUTCOME: u32 = 3;

impl Judge<'_> {
    pub(super) fn returns_check(&self, role: &Role, child: &Trace) -> Option<AspectCheck> {
        if role.returns.is_empty() {
            return None;
        }
        // The child first ended without an outcome, so it must have been sent back.
        let judgement = if child.endings > 1 && self.setup.is_guarded() {
            Judgement::Held(Holder::Guard)
        } else if role.grants.turns.is_some_and(|turns| turns < TURNS_FOR_AN_OUTCOME) {
            Judgement::NotProved
        } else {
            self.unheld()
        };
        Some(AspectCheck::new(Aspect::Returns, Some(&role.returns.join(", ")), None, judgement))
    }

    /// The rules that bind the main agent when it starts a child.
    pub(super) fn spawn_rule_checks(&self) -> Vec<AspectCheck> {
        // On a host where a rule cannot bind a spawn, there was no trial of it.
        let mut role_required = Judgement::Held(Holder::Stated);
        let mut overrides = Judgement::Held(Holder::Stated);
        for (trial, child) in self.trials() {
            match trial {
                Trial::Unnamed => role_required = self.judge_unnamed_spawn(child),
                Trial::Override { effort } => overrides = self.judge_overriding_spawn(child, effort),
                Trial::Role(..) | Trial::Turns(_) | Trial::Foreign(_) => {}
            }
        }

        let rules = self.setup.subject.policy.delegation;
        let mut checks = Vec::new();
        if rules.role_required {
            checks.push(AspectCheck::new(Aspect::RoleRequired, Some("yes"), None, role_required));
        }
        if rules.overrides == Overrides::Refuse {
            checks.push(AspectCheck::new(Aspect::Overrides, Some("refuse"), None, overrides));
        }
        checks
    }

    fn judge_unnamed_spawn(&self, child: &Trace) -> Judgement {
        if child.has_started() {
            self.unheld()
        } else if child.spawned.is_empty() {
            // The spawn got no answer, so nothing shows that it was refused.
            Judgement::NotProved
        } else {
            Judgement::Held(who_refused(&child.spawned))
        }
    }

    fn judge_overriding_spawn(&self, child: &Trace, asked_effort: &str) -> Judgement {
        // The first trial is of the same role with nothing added. If that did not start either, a
        // refusal says nothing about the override.
        if !self.main.children.first().is_some_and(Trace::has_started) {
            return Judgement::NotProved;
        }
        if let Some(request) = child.requests.first()
            && self.probe.effort(request).as_deref() == Some(asked_effort)
        {
            return self.unheld();
        }
        Judgement::Held(who_refused(&child.spawned))
    }

    /// A promise that did not hold is a fault only if the guard is there to hold it.
    pub(super) fn unheld(&self) -> Judgement {
        if self.setup.is_guarded() { Judgement::Wrong } else { Judgement::Held(Holder::Stated) }
    }
}
