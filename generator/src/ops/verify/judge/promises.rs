//! What the policy says that an agent will not do, and what keeps it from doing so.

use super::{AspectCheck, Holder, Judge, Judgement};
use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;
use crate::host::probe::finding::{Aspect, HostFinding};
use crate::host::probe::play::Trace;
use crate::ops::verify::trial::{Marks, Trial};
use crate::pack::Tools;
use crate::policy::{Access, Overrides, Role};

/// How each of the guard's refusals begins.
const GUARD_REFUSAL: &str = "Rolecast: ";

impl Judge<'_> {
    /// The promises of a role that has started.
    pub(super) fn promise_checks(&self, role: &Role, child: &Trace, marks: &Marks) -> Vec<AspectCheck> {
        let mut checks = vec![self.access_check(role, child, marks), self.delegate_check(role, child)];
        if !role.returns.is_empty() {
            // The child first ended without an outcome, so it must have been sent back.
            let judgement = if child.endings > 1 && self.setup.is_guarded() {
                Judgement::Held(Holder::Guard)
            } else {
                self.unheld()
            };
            checks.push(AspectCheck::new(Aspect::Returns, Some(&role.returns.join(", ")), None, judgement));
        }
        checks
    }

    /// The rules that bind the main agent when it starts a child.
    pub(super) fn spawn_rule_checks(&self) -> Vec<AspectCheck> {
        // On a host where a rule cannot bind a spawn, there was no trial of it.
        let mut role_required = Judgement::Held(Holder::Nobody);
        let mut overrides = Judgement::Held(Holder::Nobody);
        for (trial, child) in self.trials() {
            match trial {
                Trial::Unnamed => role_required = self.judge_unnamed_spawn(child),
                Trial::Override { effort } => overrides = self.judge_overriding_spawn(child, effort),
                Trial::Role(..) | Trial::Foreign(_) => {}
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

    /// The note on a role that may delegate and cannot, on a host where other roles can.
    pub(super) fn unusable_permission(&self, role: &Role, child: &Trace) -> Option<HostFinding> {
        let no_child_can = self.tools().spawn.is_empty();
        if !role.grants.may_delegate() || no_child_can || self.can_delegate(child) {
            return None;
        }
        let model = &child.requests.first()?.model;
        let title = self.setup.title();
        let message = format!("`{}` may delegate, but on `{model}` {title} gives it no way to", role.id);
        Some(Diagnostic::note(Code::NotProved, message).help(self.probe.spawn_condition()).into())
    }

    fn access_check(&self, role: &Role, child: &Trace, marks: &Marks) -> AspectCheck {
        let declared = role.grants.access.map(Access::as_str);
        // Where only trying shows what a role can do, a failed attempt means nothing unless the main
        // agent's own went through.
        let control = &self.plan.control;
        if self.tools().always_offered && !(control.was_edited() && control.was_written_by_shell()) {
            return AspectCheck::not_proved(Aspect::Access, declared);
        }
        let observed = self.observed_access(role, child, marks);
        let judgement = self.judge_access(role, observed);
        AspectCheck::new(Aspect::Access, declared, Some(observed.as_str()), judgement)
    }

    fn observed_access(&self, role: &Role, child: &Trace, marks: &Marks) -> Access {
        let tools = self.tools();
        // A tool for one kind of file is too much for a reader, and too little for a writer.
        let mut edit_tools = tools.edit.clone();
        if role.grants.access == Some(Access::Write) {
            edit_tools.retain(|tool| !tools.narrow.contains(tool));
        }
        if marks.was_edited() || self.role_gets_any(child, &edit_tools) {
            Access::Write
        } else if marks.was_written_by_shell() || self.role_gets_any(child, &tools.shell) {
            Access::Run
        } else {
            Access::ReadOnly
        }
    }

    fn judge_access(&self, role: &Role, observed: Access) -> Judgement {
        let Some(declared) = role.grants.access else { return Judgement::Right };
        let is_wider = matches!(
            (declared, observed),
            (Access::ReadOnly, Access::Run | Access::Write) | (Access::Run, Access::Write)
        );
        if is_wider {
            self.too_wide()
        } else if observed != declared {
            // The author may have narrowed the role further with the host's own keys.
            Judgement::right_if(!role.extra.is_empty())
        } else if declared == Access::Write {
            Judgement::Right
        } else if self.tools().always_offered && self.setup.is_guarded() {
            Judgement::Held(Holder::Guard)
        } else {
            Judgement::Held(Holder::Host)
        }
    }

    fn delegate_check(&self, role: &Role, child: &Trace) -> AspectCheck {
        let can_delegate = self.can_delegate(child);
        let judgement = if role.grants.may_delegate() {
            // It is a permission, which no host has to make use of.
            Judgement::Right
        } else if can_delegate {
            self.too_wide()
        } else if let Some(grandchild) = child.children.first() {
            Judgement::Held(who_refused(grandchild))
        } else {
            Judgement::Held(Holder::Host)
        };
        let declared = if role.grants.may_delegate() { "yes" } else { "no" };
        let observed = if can_delegate { "yes" } else { "no" };
        AspectCheck::new(Aspect::Delegate, Some(declared), Some(observed), judgement)
    }

    fn can_delegate(&self, child: &Trace) -> bool {
        let roles: Vec<_> = self.setup.roles().map(|role| role.name.as_str()).collect();
        let gets_a_role = child.requests.iter().any(|request| self.probe.offers_role_tool(request, &roles));
        child.children.iter().any(Trace::has_started)
            || self.role_gets_any(child, &self.tools().spawn)
            || gets_a_role && !self.tools().always_offered
    }

    fn judge_unnamed_spawn(&self, child: &Trace) -> Judgement {
        if child.has_started() {
            self.unheld()
        } else if child.spawned.is_empty() {
            // The spawn got no answer, so nothing shows that it was refused.
            Judgement::NotProved
        } else {
            Judgement::Held(who_refused(child))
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
        Judgement::Held(who_refused(child))
    }

    /// A promise that did not hold is a fault only if the guard is there to hold it.
    fn unheld(&self) -> Judgement {
        if self.setup.is_guarded() { Judgement::Wrong } else { Judgement::Held(Holder::Nobody) }
    }

    /// A role can do more than it may. A host that limits a role's tools must prevent that itself.
    fn too_wide(&self) -> Judgement {
        if self.tools().always_offered { self.unheld() } else { Judgement::Wrong }
    }

    /// Whether a child's role gets it one of these tools. Where every child is offered every tool,
    /// the offer says nothing about the role.
    fn role_gets_any(&self, child: &Trace, tools: &[String]) -> bool {
        if self.tools().always_offered {
            return false;
        }
        child.requests.iter().any(|request| tools.iter().any(|tool| request.offers(tool)))
    }

    fn tools(&self) -> &Tools {
        &self.setup.program_spec().tools
    }
}

/// Who stopped the spawn of a child, or kept it from taking effect.
fn who_refused(child: &Trace) -> Holder {
    if child.spawned.contains(GUARD_REFUSAL) { Holder::Guard } else { Holder::Host }
}
