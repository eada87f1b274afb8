//! What `rolecast goal` does to a session.

use std::mem;

use super::{Baseline, Follower, Terms, words};
use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;
use crate::routing::goal::REVISE;
use crate::routing::ledger::GoalEnd;
use crate::routing::{Destination, Event, Facts, HistoryEntry, Next, Reason, Start, WorkOutcome};

/// Where the open goal stands.
pub struct Standing {
    pub next: Next,
    /// What the main agent should do now, in whole sentences.
    pub advice: String,
    pub facts: Facts,
    pub terms: Terms,
    /// The ids of the roles that are at work on it.
    pub running: Vec<String>,
    pub followed: bool,
}

impl Follower<'_> {
    /// `None` if no goal is open.
    pub fn standing(&self) -> Option<Standing> {
        let goal = self.session.goal.as_ref()?;
        let next = goal.next(&self.charter.table);
        let mut running = Vec::new();
        for child in self.session.children.iter().filter(|child| child.is_busy() && child.step.is_some()) {
            running.push(child.role.clone());
        }
        let mut advice = words::advice(self.charter, &next, &running);
        // Without the hook, a contract that is stored would reach no child.
        let lacks_contract =
            self.charter.has_handoff && self.session.is_hooked && goal.terms.contract.is_none();
        let is_first_try = matches!(next.reason, Reason::Row { .. }) && running.is_empty();
        if lacks_contract && is_first_try && next.to.role().is_some_and(|role| self.charter.is_writer(role)) {
            advice = format!("{advice} {}", words::CONTRACT_FIRST);
        }
        Some(Standing {
            advice,
            next,
            facts: goal.state.facts().clone(),
            terms: goal.terms.clone(),
            running,
            followed: goal.state.followed(),
        })
    }

    /// Whether the hook has been heard from in this session.
    pub fn is_hooked(&self) -> bool {
        self.session.is_hooked
    }

    /// Takes what the main agent has yet to be told.
    pub fn take_news(&mut self) -> Vec<String> {
        self.find_dead();
        mem::take(&mut self.session.news)
    }

    pub fn start_goal(&mut self, facts: Facts, terms: Terms) {
        let mut news = mem::take(&mut self.session.news);
        if self.close_goal(GoalEnd::Abandoned) {
            news = vec![words::ABANDONED.to_owned()];
        }
        self.open_goal(terms, Baseline::Now);
        self.session.news = news;
        if let Some(goal) = &mut self.session.goal {
            goal.step(&self.charter.table, Event::Facts(facts), self.world.now());
        }
    }

    /// Gives the open goal these terms, and new values for these facts.
    pub fn change_goal(&mut self, facts: Facts, terms: Terms) -> Result<(), Diagnostic> {
        let table = &self.charter.table;
        let goal = self.session.goal.as_mut().ok_or_else(no_goal)?;
        let text_of = |terms: &Terms| terms.contract.as_ref().map(|contract| contract.text.clone());
        let is_revised =
            text_of(&terms) != text_of(&goal.terms) && goal.next(table).stage.as_deref() == Some(REVISE);
        goal.terms = terms;
        if is_revised {
            self.report(table.success_word())?;
        }
        let goal = self.session.goal.as_mut().ok_or_else(no_goal)?;
        goal.step(table, Event::Facts(facts), self.world.now());
        Ok(())
    }

    /// Takes the end of the main agent's own step as `OUTCOME`. Where no hook sees them, it also takes a
    /// child's end as `ROLE:OUTCOME`, and a person's answer as `human`.
    pub fn report(&mut self, written: &str) -> Result<(), Diagnostic> {
        let (table, now) = (&self.charter.table, self.world.now());
        let entry = if written.contains(':') || written.eq_ignore_ascii_case(Destination::Human.as_str()) {
            table.history_entry(written)?
        } else {
            let outcome = table.reported_outcome(written.trim())?.to_owned();
            HistoryEntry::Outcome(WorkOutcome { agent: Destination::Main, outcome })
        };
        let HistoryEntry::Outcome(work) = entry else {
            self.session.goal.as_mut().ok_or_else(no_goal)?.step(table, Event::Answered, now);
            return Ok(());
        };
        if work.agent == Destination::Main {
            self.look_at_files();
        }

        let goal = self.session.goal.as_mut().ok_or_else(no_goal)?;
        let next = goal.next(table);
        let (event, in_turn) = match work.agent.role() {
            Some(role) => (Event::Recorded(work.clone()), goal.if_started(table, role) == Start::InTurn),
            None => {
                let is_success = table.is_success(&work.outcome);
                (
                    Event::Reported { outcome: work.outcome.clone() },
                    next.to == Destination::Main || !is_success,
                )
            }
        };
        let before = goal.state.clone();
        goal.step(table, event, now);
        if goal.state == before {
            let message = format!("`{written}` ends no step of the goal");
            return Err(Diagnostic::error(Code::Usage, message).help(words::advice(
                self.charter,
                &next,
                &[],
            )));
        }
        let step = goal.begin_step(work.agent.clone(), None, in_turn, now);
        goal.end_step(step, Some(work.outcome), now);
        if work.agent != Destination::Main {
            // What has changed since the last look is that child's work.
            goal.fingerprint = self.world.fingerprint(&goal.terms.ignored);
        }
        self.session.turn.has_worked = true;
        self.record_goal();
        Ok(())
    }

    /// Says whether a goal was open. No child that is still running holds up the next.
    pub fn drop_goal(&mut self) -> bool {
        for child in &mut self.session.children {
            child.is_excused = true;
        }
        let was_open = self.session.goal.is_some();
        self.close_goal(GoalEnd::Dropped);
        was_open
    }
}

pub fn no_goal() -> Diagnostic {
    Diagnostic::error(Code::Usage, "no goal is open").help("open one with `rolecast goal start`")
}
