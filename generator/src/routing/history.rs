//! A goal's past as people write it down, for `route --after` and the policy's examples.
//!
//! A history may leave successes out, and may have steps out of turn. It is impossible only if it has a
//! verdict on work that nobody has done, or an attempt that the guard would have refused.

use indexmap::IndexSet;

use super::{Destination, Event, Facts, GoalState, Misfit, Next, Start, Table, WorkOutcome};
use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;
use crate::base::text;

#[derive(Clone, Debug)]
pub enum HistoryEntry {
    Outcome(WorkOutcome),
    /// A person has answered. It is written `human`.
    Answer,
}

impl Table {
    /// Reads `ROLE:OUTCOME`, where the role did the work or judged it, or else `human`.
    pub fn history_entry(&self, written: &str) -> Result<HistoryEntry, Diagnostic> {
        if written.trim().eq_ignore_ascii_case(Destination::Human.as_str()) {
            return Ok(HistoryEntry::Answer);
        }
        let Some((role, outcome)) = written.split_once(':') else {
            let message = format!("`{written}` is not of the form ROLE:OUTCOME");
            return Err(Diagnostic::error(Code::BadValue, message).help("a person's answer is `human` alone"));
        };
        let agent = self.destination(role.trim(), &[Destination::Main])?;
        let spelling = match agent {
            Destination::Main => self.reported_outcome(outcome.trim()),
            _ => text::pick("outcome", outcome.trim(), self.outcomes_in_history(&agent).iter().copied()),
        };
        match spelling {
            Ok(outcome) => Ok(HistoryEntry::Outcome(WorkOutcome { agent, outcome: outcome.to_owned() })),
            Err(mut problem) => {
                problem.message = format!("the work of `{agent}` cannot end in `{outcome}`");
                Err(problem)
            }
        }
    }

    fn outcomes_in_history(&self, role: &Destination) -> IndexSet<&str> {
        let mut outcomes = self.outcomes_of_work().swap_remove(role).unwrap_or_default();
        if let Some(part) = self.part(role)
            && part.judges.is_some()
        {
            return part.returns.iter().map(String::as_str).collect();
        }
        if let Some(checked) = self.stage_checked_by(role) {
            let verdicts = self.verdicts_on(&self.stages[checked]);
            outcomes.extend(verdicts.into_iter().filter(|verdict| !self.is_success(verdict)));
        }
        outcomes
    }

    /// The stage whose work a role checks, if it is only in a stage between that work and its review.
    fn stage_checked_by(&self, role: &Destination) -> Option<usize> {
        let stage = self.stage_of(role, 0)?;
        if self.is_judged(stage) {
            return None;
        }
        let mut reviewed_later = (stage + 1..self.stages.len()).filter_map(|later| self.reviewed_in(later));
        reviewed_later.find(|&reviewed| reviewed < stage)
    }

    /// What is next after a history, or else why it cannot have happened.
    pub fn replay(&self, facts: &Facts, history: &[HistoryEntry]) -> Result<Next, Diagnostic> {
        let mut replay = Replay { table: self, goal: GoalState::new(self) };
        let mut next = replay.goal.step(self, Event::Facts(facts.clone()))?;
        for entry in history {
            let HistoryEntry::Outcome(work) = entry else {
                next = replay.goal.step(self, Event::Answered)?;
                continue;
            };
            // If the goal has gone on, the person that it waited for has answered.
            if next.to == Destination::Human {
                next = replay.goal.step(self, Event::Answered)?;
            }
            let event = replay.event_for(work, &next)?;
            next = replay.goal.step(self, event)?;
        }
        Ok(next)
    }
}

struct Replay<'a> {
    table: &'a Table,
    goal: GoalState,
}

impl Replay<'_> {
    /// The event that an entry stands for, if it can come when `next` is due.
    fn event_for(&self, work: &WorkOutcome, next: &Next) -> Result<Event, Diagnostic> {
        let table = self.table;
        let WorkOutcome { agent, outcome } = work;
        let report = Event::Reported { outcome: outcome.clone() };
        if let Some(role) = agent.role()
            && let Start::UsedUp { next } = self.goal.if_started(table, role)?
        {
            let cause = format!("its recovery row is used up, and `{}` is next", next.to);
            return Err(
                impossible(work, &cause).help("if a person sent the work back to it, put `human` before it")
            );
        }

        if let Some(judged) = table.judged_by(agent) {
            self.require_work(work, judged)?;
            return Ok(Event::Recorded(work.clone()));
        }
        let stage = self.goal.stage_of_verdict(table, agent, outcome);
        let is_verdict = !table.is_own_outcome(agent, outcome) && table.can_end_in(stage, agent, outcome);
        if !is_verdict {
            return Ok(if *agent == Destination::Main { report } else { Event::Recorded(work.clone()) });
        }

        if !table.is_success(outcome) {
            if *agent == Destination::Main {
                return Ok(report);
            }
            // What the checks find is about the work, and the main agent passes it on.
            if !table.stage_has(stage, agent) && table.stage_checked_by(agent) == Some(stage) {
                self.require_work(work, stage)?;
                return Ok(report);
            }
            return Ok(Event::Recorded(work.clone()));
        }

        // A pass needs work, or at least a failure after which the work was this agent's.
        let has_worked = self.goal.worker(stage) == Some(agent);
        let has_turn = next.to == *agent && self.goal.worker(stage).is_some();
        if *agent == Destination::Main && has_turn && !has_worked {
            return Ok(report);
        }
        if !has_worked && !has_turn {
            let help = format!("put the outcome of the work before it{}", self.example_of_success(agent));
            return Err(impossible(work, &format!("`{agent}` has done no work that could pass")).help(help));
        }
        Ok(Event::Recorded(work.clone()))
    }

    /// Requires that a stage has work to be judged. The main agent's own may go without saying.
    fn require_work(&self, verdict: &WorkOutcome, stage: usize) -> Result<(), Diagnostic> {
        let judged = &self.table.stages[stage];
        let needs_no_child =
            self.table.decide(judged, self.goal.facts()).is_ok_and(|row| row.role.role().is_none());
        if self.goal.worker(stage).is_some() || needs_no_child {
            return Ok(());
        }
        let cause = format!("nobody has done the work of `{}`", judged.name);
        let help =
            "put the outcome of the work before it; for a failure, you can name the role that did the work";
        Err(impossible(verdict, &cause).help(help))
    }

    /// `, as in ROLE:OUTCOME` for the first success that an agent has, if it has one.
    fn example_of_success(&self, agent: &Destination) -> String {
        match self.table.own_outcomes(agent).iter().find(|outcome| self.table.is_success(outcome)) {
            Some(success) => format!(", as in `{agent}:{success}`"),
            None => String::new(),
        }
    }
}

fn impossible(work: &WorkOutcome, cause: &str) -> Diagnostic {
    let message = format!("`{}:{}` cannot come there: {cause}", work.agent, work.outcome);
    Diagnostic::error(Code::ImpossibleHistory, message)
}

impl From<Misfit> for Diagnostic {
    fn from(misfit: Misfit) -> Diagnostic {
        Diagnostic::error(Code::BadState, misfit.to_string())
    }
}
