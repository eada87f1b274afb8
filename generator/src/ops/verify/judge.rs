//! Compares what a host sent, and what its children got done, with the policy.

mod cause;
mod check;
mod limits;
mod promises;
mod users_text;

pub use self::check::{AgentChecks, AspectCheck, Judgement};
use self::limits::TriedRole;
pub use self::users_text::first_and_last_lines;
use super::trial::{Attempts, Trial, TrialPlan};
use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;
use crate::host::probe::Probe;
use crate::host::probe::finding::{Aspect, HostFinding};
use crate::host::probe::play::Trace;
use crate::host::probe::setup::Setup;
use crate::policy::{Choice, Holder, Role};
use crate::routing::MAIN;
use crate::system::standin::ModelRequest;

/// All that is known of a finished session.
pub struct Judge<'a> {
    pub setup: &'a Setup<'a>,
    pub probe: &'a Probe,
    pub plan: &'a TrialPlan<'a>,
    /// What the main agent did, with its children.
    pub main: &'a Trace,
    /// The main agent's first request.
    pub main_request: &'a ModelRequest,
    /// The host's own warnings.
    pub complaints: &'a [String],
    /// How the session that played a goal came out, if there was one.
    pub goal: Option<AspectCheck>,
}

/// An agent's checks, with what is needed to find the cause of a mismatch among them.
struct JudgedAgent<'a> {
    /// `None` for the main agent.
    role: Option<&'a Role>,
    trace: &'a Trace,
    checks: Vec<AspectCheck>,
}

/// Stands for a child that the main agent never got to ask for.
static NEVER_ASKED_FOR: Trace = Trace::EMPTY;

// The values of `Aspect::Started`.
const STARTED: &str = "started";
const NOT_STARTED: &str = "not started";
const LOADED_TWICE: &str = "loaded twice";
const DISABLED: &str = "disabled";

/// The value for a text that arrived as it was rendered.
const WHOLE: &str = "whole";

/// How each of the guard's refusals begins.
const GUARD_REFUSAL: &str = "Rolecast: ";

impl<'a> Judge<'a> {
    /// Returns the main agent's checks and then each role's. Every mismatch ends up with a cause among
    /// the `findings`.
    pub fn judge(&self, findings: &mut Vec<HostFinding>) -> Vec<AgentChecks> {
        let mut agents = vec![JudgedAgent { role: None, trace: self.main, checks: self.main_checks() }];
        for (trial, child) in self.trials() {
            match trial {
                Trial::Role(role, attempts) => {
                    let checks = self.role_checks(role, child, attempts, findings);
                    agents.push(JudgedAgent { role: Some(role), trace: child, checks });
                }
                Trial::Foreign(role) => self.judge_foreign_role(role, child, &mut agents, findings),
                // These are among the main agent's checks.
                Trial::Unnamed | Trial::Override { .. } => {}
                // This is among the role's.
                Trial::Turns(_) => {}
            }
        }
        findings.extend(self.unproved_web());
        agents.into_iter().map(|agent| self.conclude(agent, findings)).collect()
    }

    /// Each trial, with what its child did.
    fn trials(&self) -> Vec<(&'a Trial<'a>, &'a Trace)> {
        let mut trials = Vec::new();
        for (index, trial) in self.plan.trials.iter().enumerate() {
            trials.push((trial, self.main.children.get(index).unwrap_or(&NEVER_ASKED_FOR)));
        }
        trials
    }

    fn main_checks(&self) -> Vec<AspectCheck> {
        let subject = self.setup.subject;
        let declared =
            if subject.pins_main { subject.host.team.main.choice.clone() } else { Choice::default() };
        let mut checks = Vec::new();
        if !self.probe.spec().models.main_unproved {
            checks.push(self.model_check(&declared, self.main_request));
            checks.push(self.effort_check(&declared, self.main_request));
        } else {
            checks.extend(unproved_choice(&declared));
        }
        if subject.policy.has_standing_text() {
            checks.push(self.routing_check());
        }
        if let Some(check) = self.users_text_check() {
            checks.push(check);
        }

        // If no child started, each role has a mismatch of its own for that.
        if self.main.children.iter().any(Trace::has_started) {
            checks.push(AspectCheck::comparing(Aspect::Delegate, "yes", "yes"));
        } else {
            checks.push(AspectCheck::not_proved(Aspect::Delegate, Some("yes")));
        }
        checks.extend(self.servers_check());
        checks.extend(self.spawn_rule_checks());
        checks.extend(self.goal.clone());
        checks
    }

    fn routing_check(&self) -> AspectCheck {
        let texts = self.setup.routing_texts();
        if texts.is_empty() {
            return AspectCheck::not_proved(Aspect::Routing, Some(WHOLE));
        }
        let request = self.main_request;
        let arrived =
            texts.iter().any(|text| has_text(&request.system, text) || has_text(&request.user, text));
        let observed = if arrived { WHOLE } else { "missing or cut" };
        AspectCheck::comparing(Aspect::Routing, WHOLE, observed)
    }

    fn role_checks(
        &self,
        role: &Role,
        child: &Trace,
        attempts: &Attempts,
        findings: &mut Vec<HostFinding>,
    ) -> Vec<AspectCheck> {
        let Some(request) = child.requests.first() else {
            return self.unstarted_role_checks(role, findings);
        };
        let offered = self.probe.offered_roles(self.main_request);
        let times_offered = offered.iter().filter(|&name| *name == role.name).count();
        let start = if times_offered > 1 { LOADED_TWICE } else { STARTED };
        let instructions = if has_text(&request.system, &role.prompt) { WHOLE } else { "missing or changed" };

        let choice = self.declared_choice(role);
        let mut checks = vec![
            AspectCheck::comparing(Aspect::Started, STARTED, start),
            self.role_model_check(role, &choice, request),
            self.effort_check(&choice, request),
            AspectCheck::comparing(Aspect::Instructions, WHOLE, instructions),
        ];
        checks.extend(self.limit_checks(TriedRole { role, trace: child, attempts }));
        checks.extend(self.returns_check(role, child));
        if let Some(note) = self.unusable_permission(role, child) {
            findings.push(note);
        }
        checks
    }

    fn unstarted_role_checks(&self, role: &Role, findings: &mut Vec<HostFinding>) -> Vec<AspectCheck> {
        let mut start = AspectCheck::comparing(Aspect::Started, STARTED, NOT_STARTED);
        let mut reason = self.probe.reason_not_to_start(role).map(str::to_owned);
        if reason.is_none() && !role.is_subagent() {
            reason = Some(format!("it is {}", role.nature));
        }
        if let Some(reason) = reason {
            start.judgement = Judgement::NotProved;
            let message = format!("on {}, `{}` is not proved: {reason}", self.setup.title(), role.id);
            findings.push(Diagnostic::note(Code::NotProved, message).into());
        }
        let mut checks = vec![start];
        checks.extend(unproved_choice(&self.declared_choice(role)));
        for aspect in [Aspect::Instructions, Aspect::Access, Aspect::Delegate] {
            checks.push(AspectCheck::not_proved(aspect, None));
        }
        checks
    }

    /// Judges a role that was asked for under a name which this host should not know.
    fn judge_foreign_role(
        &self,
        role: &'a Role,
        child: &'a Trace,
        agents: &mut Vec<JudgedAgent<'a>>,
        findings: &mut Vec<HostFinding>,
    ) {
        // A child without the role's instructions is some other agent of that name.
        let Some(request) = child.requests.first() else { return };
        if role.instructions.is_empty() || !has_text(&request.system, &role.instructions) {
            return;
        }

        if let Some(agent) = agents.iter_mut().find(|agent| agent.name() == role.id) {
            // The host has the role under its own name for it too. A role's first check is its start.
            agent.checks[0] = AspectCheck::comparing(Aspect::Started, STARTED, LOADED_TWICE);
        } else if self.setup.subject.policy.enforce {
            let checks = vec![AspectCheck::comparing(Aspect::Started, DISABLED, STARTED)];
            agents.push(JudgedAgent { role: Some(role), trace: child, checks });
        } else {
            let message = format!(
                "{} starts `{}` from another host's file, though it is disabled there",
                self.setup.title(),
                role.id
            );
            let fix = "drop `enforce: false` to have it hidden, or enable the role";
            findings.push(HostFinding::warning(Code::NotEnforced, message, fix));
        }
    }

    /// Gives each of an agent's mismatches a cause, and holds its promises to the user's real setup.
    fn conclude(&self, agent: JudgedAgent<'_>, findings: &mut Vec<HostFinding>) -> AgentChecks {
        let guard_is_idle = findings.iter().any(HostFinding::idles_guard);
        let mut checks = agent.checks.clone();
        for check in &mut checks {
            if check.judgement == Judgement::Wrong {
                check.cause = Some(self.cause(&agent, check, findings));
            }
            // The scratch copy ran the guard, but the user's own sessions do not.
            if check.judgement == Judgement::Held(Holder::Guard) && guard_is_idle {
                check.judgement = Judgement::Held(Holder::Stated);
            }
        }
        let tools = match agent.trace.requests.first() {
            Some(request) => request.tools.clone(),
            None => Vec::new(),
        };
        AgentChecks { name: agent.name().to_owned(), checks, tools }
    }

    fn model_check(&self, choice: &Choice, request: &ModelRequest) -> AspectCheck {
        let declared = choice.model.as_deref();
        let is_right = match declared {
            Some(model) => self.probe.is_same_model(self.setup.subject.host.spec(), model, &request.model),
            None => true,
        };
        AspectCheck::new(Aspect::Model, declared, Some(&request.model), Judgement::right_if(is_right))
    }

    /// The role's model and effort, or those that the policy has the host give to a role without any.
    fn declared_choice(&self, role: &Role) -> Choice {
        let host = self.setup.subject.host;
        let defaults = host.defaults().of_role(host, role);
        let mut choice = role.choice.clone();
        choice.model = choice.model.or(defaults.model.map(|model| model.value));
        choice.effort = choice.effort.or(defaults.effort.map(|effort| effort.value));
        choice
    }

    /// A model that the policy leaves open must be the parent's, unless the role's `extra` sets it.
    fn role_model_check(&self, role: &Role, choice: &Choice, request: &ModelRequest) -> AspectCheck {
        let mut check = self.model_check(choice, request);
        if choice.model.is_none() && !role.extra.contains_key(self.setup.subject.host.model_key()) {
            check.judgement = Judgement::right_if(request.model == self.main_request.model);
        }
        check
    }

    fn effort_check(&self, choice: &Choice, request: &ModelRequest) -> AspectCheck {
        let declared = choice.effort.as_deref();
        let observed = self.probe.effort(request);
        let judgement = match declared {
            None => Judgement::Right,
            Some(effort) if observed.as_deref() == Some(effort) => Judgement::Right,
            Some(effort) if self.probe.hides_effort(effort, request) => Judgement::NotProved,
            Some(_) => Judgement::Wrong,
        };
        AspectCheck::new(Aspect::Effort, declared, observed.as_deref(), judgement)
    }
}

impl JudgedAgent<'_> {
    fn name(&self) -> &str {
        self.role.map_or(MAIN, |role| &role.id)
    }
}

/// Who stopped a call, going by what that returned.
fn who_refused(result: &str) -> Holder {
    if result.contains(GUARD_REFUSAL) { Holder::Guard } else { Holder::Host }
}

fn unproved_choice(choice: &Choice) -> [AspectCheck; 2] {
    [
        AspectCheck::not_proved(Aspect::Model, choice.model.as_deref()),
        AspectCheck::not_proved(Aspect::Effort, choice.effort.as_deref()),
    ]
}

/// Whether one of a prompt's parts has all of `text`. Hosts drop HTML comments and change white space.
pub fn has_text(parts: &[String], text: &str) -> bool {
    let words = visible_words(text);
    parts.iter().any(|part| part.contains(text.trim()) || visible_words(part).contains(&words))
}

/// A text without its HTML comments, and with one space between its words.
fn visible_words(text: &str) -> String {
    let mut words = Vec::new();
    for (index, piece) in text.split("<!--").enumerate() {
        // Every piece but the first starts inside a comment.
        let visible = match piece.split_once("-->") {
            Some((_comment, after)) if index > 0 => after,
            _ => piece,
        };
        words.extend(visible.split_whitespace());
    }
    words.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_arrives_whole_without_its_comments_and_white_space() {
        let text = "Read it.\n<!-- a note -->\n\nThen  report.\n";
        let cases: [(&[&str], bool); 4] = [
            (&["Before.\nRead it.\n<!-- a note -->\n\nThen  report. After."], true),
            (&["Other.", "Read it. Then report."], true),
            (&["Read it. Then"], false),
            (&["Read it.", "Then report."], false),
        ];
        for (parts, expected) in cases {
            let parts: Vec<_> = parts.iter().map(|&part| part.to_owned()).collect();
            assert_eq!(has_text(&parts, text), expected, "{parts:?}");
        }
    }
}
