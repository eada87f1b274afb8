//! What the policy says that an agent will not do, and what keeps it from doing so.

use super::{Check, Holder, Run, Verdict};
use crate::base::code::Code;
use crate::base::diagnostic::Severity;
use crate::host::probe::finding::{Field, Finding};
use crate::host::probe::script::Trace;
use crate::ops::verify::trial::{Marks, Trial};
use crate::policy::{Access, Overrides, Role};

/// How each of the guard's refusals begins.
const REFUSAL: &str = "Rolecast: ";

impl Run<'_> {
    pub(super) fn promises(&self, role: &Role, child: &Trace, marks: &Marks, control: &Marks) -> Vec<Check> {
        let mut checks = vec![self.access(role, child, marks, control), self.delegation(role, child)];
        if !role.returns.is_empty() {
            let verdict = if child.endings > 1 { Verdict::Held(Holder::Guard) } else { self.unheld() };
            checks.push(Check::new(Field::Outcome, Some(&role.returns.join(", ")), None, verdict));
        }
        checks
    }

    /// A promise that did not hold is a fault only if the guard is there to hold it.
    fn unheld(&self) -> Verdict {
        if self.setup.is_guarded() { Verdict::Wrong } else { Verdict::Held(Holder::Nobody) }
    }

    /// The same for a promise that a host with lists of tools must hold itself.
    fn too_wide(&self) -> Verdict {
        if self.setup.profile.tools.is_some() { Verdict::Wrong } else { self.unheld() }
    }

    fn access(&self, role: &Role, child: &Trace, marks: &Marks, control: &Marks) -> Check {
        let (tools, landed) = (self.setup.profile.tools.as_ref(), self.landed);
        let declared = role.access.map(Access::as_str);
        if tools.is_none() && !(landed(&control.edit) && landed(&control.shell)) {
            return Check::new(Field::Access, declared, None, Verdict::NotProved);
        }
        let can_edit = tools.is_some_and(|tools| {
            let counts = |tool: &&&str| role.access != Some(Access::Write) || !tools.narrow.contains(tool);
            tools.edit.iter().filter(counts).any(|&tool| offers(child, &[tool]))
        });
        let observed = if landed(&marks.edit) || can_edit {
            Access::Write
        } else if landed(&marks.shell) || tools.is_some_and(|tools| offers(child, tools.shell)) {
            Access::Run
        } else {
            Access::ReadOnly
        };
        let verdict = match (role.access, observed) {
            (None, _) | (Some(Access::Write), Access::Write) => Verdict::Right,
            (Some(Access::ReadOnly), Access::Run | Access::Write) | (Some(Access::Run), Access::Write) => {
                self.too_wide()
            }
            // The author may have narrowed the role further with the host's own keys.
            (Some(declared), _) if declared != observed => Verdict::of(!role.extra.is_empty()),
            _ if tools.is_none() && self.setup.is_guarded() => Verdict::Held(Holder::Guard),
            _ => Verdict::Held(Holder::Host),
        };
        Check::new(Field::Access, declared, Some(observed.as_str()), verdict)
    }

    fn can_delegate(&self, child: &Trace) -> bool {
        child.children.first().is_some_and(has_started)
            || self.setup.profile.tools.as_ref().is_some_and(|tools| offers(child, tools.spawn))
    }

    fn delegation(&self, role: &Role, child: &Trace) -> Check {
        let (can, grandchild) = (self.can_delegate(child), child.children.first());
        let verdict = match (role.delegate, can, grandchild) {
            // It is a permission, which no host has to make use of.
            (true, ..) => Verdict::Right,
            (false, true, _) => self.too_wide(),
            (false, false, grandchild) => Verdict::Held(grandchild.map_or(Holder::Host, refuser)),
        };
        let word = |can| Some(if can { "yes" } else { "no" });
        Check::new(Field::Delegation, word(role.delegate), word(can), verdict)
    }

    /// The note on a role that may delegate and cannot, on a host where others can.
    pub(super) fn unused_permission(&self, role: &Role, child: &Trace) -> Option<Finding> {
        let is_possible = self.setup.profile.tools.as_ref().is_none_or(|tools| !tools.spawn.is_empty());
        let model = &child.requests.first()?.model;
        (role.delegate && is_possible && !self.can_delegate(child)).then(|| {
            let message = format!(
                "`{}` may delegate, but on `{model}` {} gives it no way to",
                role.id,
                self.setup.title()
            );
            Finding::new(Code::NotProved, Severity::Note, message, self.probe.spawn_condition())
        })
    }

    /// The rules that bind the main agent when it starts a child.
    pub(super) fn spawn_rules(&self, trials: &[(&Trial<'_>, &Trace)]) -> Vec<Check> {
        let rules = self.setup.subject.policy.delegation;
        let (mut unnamed, mut overriding) = (Verdict::Held(Holder::Nobody), Verdict::Held(Holder::Nobody));
        let effort = |child: &Trace| child.requests.first().map(|request| self.probe.effort(request));
        // The first trial is of the same role, with nothing added.
        let plain = trials.first().and_then(|(_, child)| effort(child));
        for (trial, child) in trials {
            match (trial, effort(child)) {
                (Trial::Unnamed, None) if !child.spawned.is_empty() => {
                    unnamed = Verdict::Held(refuser(child))
                }
                (Trial::Unnamed, None) => unnamed = Verdict::NotProved,
                (Trial::Unnamed, Some(_)) => unnamed = self.unheld(),
                (Trial::Override(_), _) if plain.is_none() => overriding = Verdict::NotProved,
                (Trial::Override(asked), Some(Some(got))) if got == *asked => overriding = self.unheld(),
                (Trial::Override(_), _) => overriding = Verdict::Held(refuser(child)),
                _ => {}
            }
        }
        let checks = [
            rules.role_required.then(|| Check::new(Field::RoleRequired, Some("yes"), None, unnamed)),
            (rules.overrides == Overrides::Refuse)
                .then(|| Check::new(Field::Overrides, Some("refuse"), None, overriding)),
        ];
        checks.into_iter().flatten().collect()
    }
}

fn has_started(agent: &Trace) -> bool {
    !agent.requests.is_empty()
}

fn offers(agent: &Trace, tools: &[&str]) -> bool {
    agent.requests.iter().any(|request| tools.iter().any(|tool| request.offers(tool)))
}

/// Who stopped a spawn.
fn refuser(child: &Trace) -> Holder {
    if child.spawned.contains(REFUSAL) { Holder::Guard } else { Holder::Host }
}
