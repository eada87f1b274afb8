//! Finds the row that decides a stage, even if some facts are not known.

use super::solve::{Domain, Solver, TooHard};
use super::{Case, Fact, Facts, Row, Stage, Table};

/// Why a stage has no answer.
#[derive(Debug)]
pub enum Undecided {
    /// The answer depends on the fact with this index, which has neither a value nor a default.
    Needs(usize),
    /// No row matches. This happens only in a routing that fails its proofs.
    Uncovered,
    /// The search ran out of steps.
    TooHard,
}

impl From<TooHard> for Undecided {
    fn from(_: TooHard) -> Undecided {
        Undecided::TooHard
    }
}

impl Table {
    /// The row that decides a stage. A missing fact is in the way only if some value of it would
    /// give another route or role.
    pub fn decide<'a>(&self, stage: &'a Stage, facts: &Facts) -> Result<&'a Row, Undecided> {
        // Guess the missing facts, and then search for other values that give another answer.
        let domain = self.domain_of(facts);
        let guess = self.point_in(&domain);
        let Some(winner) = stage.winner(&guess) else {
            return Err(Undecided::Uncovered);
        };
        let mut solver = Solver::default();
        let mut earlier_cases = Vec::new();
        for row in &stage.rows {
            if !row.agrees_with(winner)
                && let Some(wins_in) = solver.reach(&domain, &row.when, &earlier_cases)?
                && let Some(fact) = stage.deciding_fact(winner, &guess, &self.point_in(&wins_in))
            {
                return Err(Undecided::Needs(fact));
            }
            earlier_cases.extend(&row.when);
        }
        Ok(winner)
    }

    /// The rows that win for some values of the missing facts. A row that the search cannot rule out
    /// in time is among them.
    pub(super) fn possible_rows<'a>(&self, stage: &'a Stage, facts: &Facts) -> Vec<&'a Row> {
        let domain = self.domain_of(facts);
        let mut solver = Solver::default();
        let mut rows = Vec::new();
        for (position, row) in stage.rows.iter().enumerate() {
            if !matches!(stage.where_row_wins(position, &domain, &mut solver), Ok(None)) {
                rows.push(row);
            }
        }
        rows
    }

    /// One case of a domain, such as `risk=LOW docs_only=false`. It leaves out the facts that can have
    /// any value.
    pub(super) fn describe(&self, domain: &Domain) -> String {
        let point = self.point_in(domain);
        let mut words = Vec::new();
        for (index, fact) in self.facts.iter().enumerate() {
            if domain[index] != fact.all_values() {
                words.push(format!("{}={}", fact.name, fact.value_names(point[index]).concat()));
            }
        }
        if words.is_empty() { "any facts".to_owned() } else { format!("`{}`", words.join(" ")) }
    }

    /// The domain in which each fact can have any of its values.
    pub(super) fn whole_domain(&self) -> Domain {
        self.facts.iter().map(Fact::all_values).collect()
    }

    /// The domain in which only the missing facts can have any value.
    fn domain_of(&self, facts: &Facts) -> Domain {
        let mut domain = self.whole_domain();
        for (fact, values) in self.facts.iter().zip(&mut domain) {
            if let Some(value) = facts.get(fact) {
                *values = 1 << value;
            }
        }
        domain
    }

    /// Narrows a domain to one value for each fact: its default if that is possible, else the first.
    pub(super) fn point_in(&self, domain: &Domain) -> Domain {
        let mut point = Domain::with_capacity(domain.len());
        for (fact, &possible) in self.facts.iter().zip(domain) {
            let value = match fact.default {
                Some(default) if possible & (1 << default) != 0 => default,
                _ => possible.trailing_zeros() as usize,
            };
            point.push(1 << value);
        }
        point
    }
}

impl Stage {
    /// A part of `domain` in which the row at `position` wins throughout, if it wins anywhere there.
    pub(super) fn where_row_wins(
        &self,
        position: usize,
        domain: &Domain,
        solver: &mut Solver,
    ) -> Result<Option<Domain>, TooHard> {
        let earlier_cases: Vec<&Case> = self.rows[..position].iter().flat_map(|row| &row.when).collect();
        solver.reach(domain, &self.rows[position].when, &earlier_cases)
    }

    /// The row that wins at a point, where every fact has one value.
    pub(super) fn winner(&self, point: &Domain) -> Option<&Row> {
        self.rows.iter().find(|row| row.when.iter().any(|case| holds_at(case, point)))
    }

    /// Changes one fact at a time from the point `start`, where `winner` wins, to the point `end`.
    /// The first change that gives another answer names a fact that matters.
    fn deciding_fact(&self, winner: &Row, start: &Domain, end: &Domain) -> Option<usize> {
        let mut point = start.clone();
        for (fact, &value) in end.iter().enumerate() {
            point[fact] = value;
            let same_answer = self.winner(&point).is_some_and(|row| row.agrees_with(winner));
            if !same_answer {
                return Some(fact);
            }
        }
        None
    }
}

impl Row {
    fn agrees_with(&self, other: &Row) -> bool {
        self.route == other.route && self.role == other.role
    }
}

fn holds_at(case: &Case, point: &Domain) -> bool {
    case.iter().all(|term| point[term.fact] & term.values != 0)
}
