//! Finds one goal that shows a table at work: it goes through a failed review to a pass.

use super::goal::FACTS;
use super::{Destination, Event, Facts, GoalState, Next, Table};

/// How many sets of facts are tried, beside those of the examples.
const MOST_TRIED: usize = 2000;

const MOST_STEPS: usize = 16;

pub struct Rehearsal {
    pub facts: Facts,
    pub steps: Vec<RehearsedStep>,
}

pub struct RehearsedStep {
    /// A role or the main agent.
    pub agent: Destination,
    /// `None` for a role that has no outcomes.
    pub outcome: Option<String>,
    /// Who is next afterwards.
    pub then: Next,
}

impl Table {
    /// Where no review can fail and then pass, it is any goal that has a child. It is `None` if there is none.
    pub fn rehearsal(&self) -> Option<Rehearsal> {
        let of_examples = self.examples.iter().map(|example| example.facts.clone());
        let mut without_failure = None;
        for facts in of_examples.chain((0..MOST_TRIED).map_while(|number| self.numbered_facts(number))) {
            let Some(steps) = self.rehearse(&facts) else { continue };
            let has_failure = steps
                .iter()
                .filter_map(|step| step.outcome.as_ref())
                .any(|outcome| !self.is_success(outcome));
            if has_failure {
                return Some(Rehearsal { facts, steps });
            }
            if without_failure.is_none() && steps.iter().any(|step| step.agent.role().is_some()) {
                without_failure = Some(Rehearsal { facts, steps });
            }
        }
        without_failure
    }

    /// Each number stands for another set of values. It is `None` past the last.
    fn numbered_facts(&self, mut number: usize) -> Option<Facts> {
        let mut facts = Facts::default();
        for fact in &self.facts {
            let index = (number + fact.default.unwrap_or(0)) % fact.values.len();
            facts.set(self, &fact.name, &fact.values[index]).ok()?;
            number /= fact.values.len();
        }
        if number == 0 { Some(facts) } else { None }
    }

    /// The steps to `done`, if these facts get there with no person. The first judge rejects the work if it can.
    fn rehearse(&self, facts: &Facts) -> Option<Vec<RehearsedStep>> {
        let mut goal = GoalState::new(self);
        let mut next = goal.step(self, Event::Facts(facts.clone())).ok()?;
        let mut steps = Vec::new();
        let mut has_failed = false;
        while next.to != Destination::Done {
            if steps.len() == MOST_STEPS || next.stage.as_deref() == Some(FACTS) {
                return None;
            }
            let agent = next.to;
            let mut outcome = Some(self.success_word().to_owned());
            let event = match &agent {
                Destination::Main => Event::Reported { outcome: self.success_word().to_owned() },
                Destination::Role(role) => {
                    goal.step(self, Event::Started { role: role.clone() }).ok()?;
                    let part = self.parts.get(role)?;
                    outcome = part.returns.iter().find(|word| self.is_success(word)).cloned();
                    if part.judges.is_some()
                        && !has_failed
                        && let Some(verdict) =
                            part.returns.iter().find(|word| self.leads_to_rework(&goal, role, word))
                    {
                        outcome = Some(verdict.clone());
                        has_failed = true;
                    }
                    Event::Ended { role: role.clone(), outcome: outcome.clone() }
                }
                Destination::Human | Destination::Skip | Destination::Done => return None,
            };
            next = goal.step(self, event).ok()?;
            steps.push(RehearsedStep { agent, outcome, then: next.clone() });
        }
        Some(steps)
    }

    fn leads_to_rework(&self, goal: &GoalState, judge: &str, verdict: &str) -> bool {
        let event = Event::Ended { role: judge.to_owned(), outcome: Some(verdict.to_owned()) };
        !self.is_success(verdict) && goal.clone().step(self, event).is_ok_and(|next| next.to.is_agent())
    }
}
