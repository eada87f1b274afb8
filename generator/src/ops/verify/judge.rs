//! Compares what a host sent, and what its children got done, with the policy.

mod cause;
mod promises;

use std::path::Path;

use super::trial::{Plan, Trial};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Severity};
use crate::host::probe::Probe;
use crate::host::probe::finding::{Field, Finding};
use crate::host::probe::script::Trace;
use crate::host::probe::setup::Setup;
use crate::policy::{Choice, Role};
use crate::routing::MAIN;
use crate::system::standin::Request;

pub struct Proof {
    /// The main agent is first.
    pub rows: Vec<Row>,
}

/// One agent, as declared and as observed.
pub struct Row {
    pub agent: String,
    pub checks: Vec<Check>,
    pub tools: Vec<String>,
}

pub struct Check {
    pub field: Field,
    /// `None` where the policy leaves it open.
    pub declared: Option<String>,
    pub observed: Option<String>,
    pub verdict: Verdict,
    /// For a mismatch, what accounts for it.
    pub cause: Option<Diagnostic>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Right,
    Wrong,
    NotProved,
    /// A promise, and what keeps it.
    Held(Holder),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Holder {
    Host,
    Guard,
    /// Nothing but the role's instructions.
    Nobody,
}

/// A finished run of a host.
pub struct Run<'a> {
    pub setup: &'a Setup<'a>,
    pub probe: &'a dyn Probe,
    /// The host's own warnings.
    pub complaints: Vec<String>,
    pub landed: &'a dyn Fn(&Path) -> bool,
}

const ONCE: [&str; 2] = ["started", "loaded twice"];

impl Check {
    fn new(field: Field, declared: Option<&str>, observed: Option<&str>, verdict: Verdict) -> Check {
        let (declared, observed) = (declared.map(str::to_owned), observed.map(str::to_owned));
        Check { field, declared, observed, verdict, cause: None }
    }

    /// A check of something that is either so or not.
    fn that(field: Field, holds: bool, [yes, no]: [&str; 2]) -> Check {
        Check::new(field, Some(yes), Some(if holds { yes } else { no }), Verdict::of(holds))
    }
}

impl Verdict {
    fn of(right: bool) -> Verdict {
        if right { Verdict::Right } else { Verdict::Wrong }
    }
}

impl Row {
    pub fn check(&self, field: Field) -> Option<&Check> {
        self.checks.iter().find(|check| check.field == field)
    }

    pub fn has(&self, verdict: Verdict) -> bool {
        self.checks.iter().any(|check| check.verdict == verdict)
    }
}

impl Run<'_> {
    /// Every mismatch ends up with a cause among the `findings`. The main agent made a request.
    pub fn judge(&self, plan: &Plan<'_>, main: &Trace, findings: &mut Vec<Finding>) -> Proof {
        let (parent, unstarted) = (&main.requests[0], Trace::default());
        let guard_is_idle = findings.iter().any(Finding::idles_guard);
        let children = main.children.iter().chain(std::iter::repeat(&unstarted));
        let trials: Vec<_> = plan.trials.iter().zip(children).collect();

        let mut rows = vec![(self.main(parent), None, main)];
        let delegates = trials.iter().any(|(_, child)| !child.requests.is_empty());
        // If not, each role that did not start has its own mismatch.
        let verdict = if delegates { Verdict::Right } else { Verdict::NotProved };
        rows[0].0.checks.push(Check::new(
            Field::Delegation,
            Some("yes"),
            delegates.then_some("yes"),
            verdict,
        ));
        rows[0].0.checks.extend(self.spawn_rules(&trials));
        for (trial, child) in trials {
            let (role, checks) = match (trial, child.requests.first()) {
                (Trial::Role(role, marks), Some(request)) => {
                    let mut checks = self.role(role, request, parent);
                    checks.extend(self.promises(role, child, marks, &plan.control));
                    findings.extend(self.unused_permission(role, child));
                    (role, checks)
                }
                (Trial::Role(role, _), None) => (role, self.absent(role, findings)),
                (Trial::Foreign(role), Some(request)) if has_text(&request.system, &role.instructions) => {
                    if let Some((row, ..)) = rows.iter_mut().find(|(row, ..)| row.agent == role.id) {
                        row.checks[0] = Check::that(Field::Start, false, ONCE);
                        continue;
                    }
                    if !self.setup.subject.policy.enforce {
                        let message = format!(
                            "{} starts `{}` from another host's file, though it is disabled there",
                            self.setup.title(),
                            role.id
                        );
                        findings.push(Finding::new(
                            Code::NotEnforced,
                            Severity::Warning,
                            message,
                            "drop `enforce: false` to have it hidden, or enable the role",
                        ));
                        continue;
                    }
                    (role, vec![Check::that(Field::Start, false, ["disabled", "started"])])
                }
                _ => continue,
            };
            let tools = child.requests.first().map(|request| request.tools.clone()).unwrap_or_default();
            rows.push((Row { agent: role.id.clone(), checks, tools }, Some(*role), child));
        }

        for (row, role, trace) in &mut rows {
            for check in &mut row.checks {
                match check.verdict {
                    Verdict::Wrong => check.cause = Some(self.cause(*role, check, trace, findings)),
                    // The scratch copy ran the guard, but the user's own sessions do not.
                    Verdict::Held(Holder::Guard) if guard_is_idle => {
                        check.verdict = Verdict::Held(Holder::Nobody)
                    }
                    _ => {}
                }
            }
        }
        Proof { rows: rows.into_iter().map(|(row, ..)| row).collect() }
    }

    fn main(&self, request: &Request) -> Row {
        let main = &self.setup.subject.host.team.main;
        let declared = if self.setup.subject.pins_main { main.choice.clone() } else { Choice::default() };
        let mut checks = match self.setup.profile.shows_main {
            true => self.choice(&declared, request),
            false => unproved(&declared),
        };
        checks.push(match self.setup.routing() {
            Some((_, text)) => {
                let parts = [request.system.as_slice(), &request.user].concat();
                Check::that(Field::Routing, has_text(&parts, text), ["whole", "missing or cut"])
            }
            None => Check::new(Field::Routing, Some("whole"), None, Verdict::NotProved),
        });
        Row { agent: MAIN.to_owned(), checks, tools: request.tools.clone() }
    }

    fn role(&self, role: &Role, request: &Request, parent: &Request) -> Vec<Check> {
        let once = self.probe.offered(parent).iter().filter(|&name| *name == role.name).count() < 2;
        let mut checks = vec![Check::that(Field::Start, once, ONCE)];
        checks.extend(self.choice(&role.choice, request));
        // A model that the policy leaves open must come from the parent, unless `extra` may set it.
        if role.choice.model.is_none() && role.extra.is_empty() {
            let unnamed = self.setup.subject.host.team.unnamed.model.as_ref();
            checks[1].verdict = Verdict::of(request.model == parent.model || Some(&request.model) == unnamed);
        }
        let instructed = has_text(&request.system, &role.prompt);
        checks.push(Check::that(Field::Instructions, instructed, ["whole", "missing or changed"]));
        checks
    }

    fn absent(&self, role: &Role, findings: &mut Vec<Finding>) -> Vec<Check> {
        let mut checks = vec![Check::that(Field::Start, false, ["started", "not started"])];
        if let Some(excuse) = self.probe.excuse(role) {
            checks[0].verdict = Verdict::NotProved;
            let message = format!("on {}, `{}` is not proved: {excuse}", self.setup.title(), role.id);
            findings.push(Diagnostic::new(Code::NotProved, Severity::Note, message).into());
        }
        checks.extend(unproved(&role.choice));
        let rest = [Field::Instructions, Field::Access, Field::Delegation];
        checks.extend(rest.map(|field| Check::new(field, None, None, Verdict::NotProved)));
        checks
    }

    /// The model, then the effort.
    fn choice(&self, declared: &Choice, request: &Request) -> Vec<Check> {
        let (model, effort) = (declared.model.as_deref(), declared.effort.as_deref());
        let is_model =
            model.is_none_or(|model| self.probe.is_model(self.setup.spec(), model, &request.model));
        let observed = self.probe.effort(request);
        let verdict = match effort {
            Some(effort) if Some(effort) != observed.as_deref() && self.probe.hides(effort, request) => {
                Verdict::NotProved
            }
            _ => Verdict::of(effort.is_none() || effort == observed.as_deref()),
        };
        vec![
            Check::new(Field::Model, model, Some(&request.model), Verdict::of(is_model)),
            Check::new(Field::Effort, effort, observed.as_deref(), verdict),
        ]
    }
}

fn unproved(declared: &Choice) -> Vec<Check> {
    let check = |field, value: &Option<String>| Check::new(field, value.as_deref(), None, Verdict::NotProved);
    vec![check(Field::Model, &declared.model), check(Field::Effort, &declared.effort)]
}

/// Whether one of the parts has all of `text`. Hosts drop HTML comments and change white space.
fn has_text(parts: &[String], text: &str) -> bool {
    let bare = |text: &str| {
        let mut pieces = text.split("<!--");
        let first = pieces.next().into_iter();
        let kept = first.chain(pieces.map(|piece| piece.split_once("-->").map_or(piece, |(_, rest)| rest)));
        kept.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
    };
    let wanted = bare(text);
    parts.iter().any(|part| part.contains(text.trim()) || bare(part).contains(&wanted))
}
