//! Decides whether some combination of facts escapes a list of cases, without listing combinations.
//!
//! This is satisfiability over small finite domains, and the search is DPLL. It keeps the set of
//! values that each fact can still have, and repeats two moves:
//!
//! 1. If a case needs only one more term to match, it rules out that term's values.
//! 2. When nothing more follows in that way, it picks a term, and tries first with the term false and
//!    then with it true.

use super::{Case, Term};

/// For each fact, a bit for each value that is still possible.
pub(super) type Domain = Vec<u64>;

/// The limit is counted in terms looked at and not in time, so that the same tables are refused on
/// every machine. This many take a few tenths of a second.
const MAX_STEPS: usize = 80_000_000;

/// All the searches of one solver share one allowance of steps.
pub(super) struct Solver {
    steps_left: usize,
}

/// The search ran out of its allowance of steps.
#[derive(Debug)]
pub(super) struct TooHard;

/// How a case stands in a domain.
enum Standing {
    /// One of its terms is false throughout, so it matches nowhere.
    Never,
    /// All its terms are true throughout, so it matches everywhere.
    Always,
    /// All its other terms are true, so it matches wherever this one is.
    HangsOn(Term),
    /// Two or more of its terms could still go either way.
    Open,
}

/// What is left of a search once its consequences are drawn.
struct Narrowed<'a> {
    domain: Domain,
    /// The cases that could still match in the domain.
    open_cases: Vec<&'a Case>,
}

impl Default for Solver {
    fn default() -> Solver {
        Solver { steps_left: MAX_STEPS }
    }
}

impl Solver {
    /// A part of `domain` in which one of `cases` matches and none of `avoid` does.
    pub fn reach(
        &mut self,
        domain: &Domain,
        cases: &[Case],
        avoid: &[&Case],
    ) -> Result<Option<Domain>, TooHard> {
        for case in cases {
            let Some(matching) = matching_part(domain, case) else { continue };
            if let Some(found) = self.escape(matching, avoid.to_vec())? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// A part of `domain` in which none of `avoid` matches anywhere.
    pub fn escape(&mut self, mut domain: Domain, mut avoid: Vec<&Case>) -> Result<Option<Domain>, TooHard> {
        loop {
            let Some(narrowed) = self.narrow(domain, avoid)? else {
                return Ok(None);
            };
            domain = narrowed.domain;
            avoid = narrowed.open_cases;
            let Some(term) = term_to_split_on(&domain, &avoid) else {
                // No case is left that could match.
                return Ok(Some(domain));
            };

            let mut term_is_false = domain.clone();
            term_is_false[term.fact] &= !term.values;
            if let Some(found) = self.escape(term_is_false, avoid.clone())? {
                return Ok(Some(found));
            }
            // Any escape must have the term true.
            domain[term.fact] &= term.values;
        }
    }

    /// Rules out the values that would make a case match, until nothing more follows. Gives `None` if
    /// a case matches everywhere.
    fn narrow<'a>(
        &mut self,
        mut domain: Domain,
        mut avoid: Vec<&'a Case>,
    ) -> Result<Option<Narrowed<'a>>, TooHard> {
        loop {
            self.pay_for_pass(&domain, &avoid)?;
            let mut domain_changed = false;
            let mut open_cases = Vec::with_capacity(avoid.len());
            for case in avoid {
                match standing(case, &domain) {
                    Standing::Never => {}
                    Standing::Always => return Ok(None),
                    Standing::HangsOn(term) => {
                        domain[term.fact] &= !term.values;
                        domain_changed = true;
                    }
                    Standing::Open => open_cases.push(case),
                }
            }
            if !domain_changed {
                return Ok(Some(Narrowed { domain, open_cases }));
            }
            avoid = open_cases;
        }
    }

    fn pay_for_pass(&mut self, domain: &Domain, cases: &[&Case]) -> Result<(), TooHard> {
        let terms: usize = cases.iter().map(|case| case.len()).sum();
        self.pay(domain.len() + cases.len() + terms)
    }

    /// Takes steps from the allowance, also for work that a caller does between searches.
    pub fn pay(&mut self, cost: usize) -> Result<(), TooHard> {
        if cost > self.steps_left {
            return Err(TooHard);
        }
        self.steps_left -= cost;
        Ok(())
    }
}

/// The part of `domain` in which a case matches, if there is one.
pub(super) fn matching_part(domain: &Domain, case: &Case) -> Option<Domain> {
    if !can_match(domain, case) {
        return None;
    }
    let mut matching = domain.clone();
    for term in case {
        matching[term.fact] &= term.values;
    }
    Some(matching)
}

pub(super) fn can_match(domain: &Domain, case: &Case) -> bool {
    case.iter().all(|&term| can_be_true(term, domain))
}

fn standing(case: &Case, domain: &Domain) -> Standing {
    let mut standing = Standing::Always;
    for &term in case {
        if !can_be_true(term, domain) {
            return Standing::Never;
        }
        if can_be_false(term, domain) {
            standing = match standing {
                Standing::Always => Standing::HangsOn(term),
                _ => Standing::Open,
            };
        }
    }
    standing
}

fn can_be_true(term: Term, domain: &Domain) -> bool {
    domain[term.fact] & term.values != 0
}

fn can_be_false(term: Term, domain: &Domain) -> bool {
    domain[term.fact] & !term.values != 0
}

/// An undecided term on the fact that the cases closest to matching depend on most. A split there has
/// the most consequences, which keeps the search short.
fn term_to_split_on(domain: &Domain, cases: &[&Case]) -> Option<Term> {
    #[derive(Clone, Copy, Default)]
    struct Candidate {
        weight: u64,
        term: Option<Term>,
    }

    let mut by_fact = vec![Candidate::default(); domain.len()];
    for case in cases {
        let undecided_terms = case.iter().filter(|&&term| can_be_false(term, domain)).count();
        // Each further undecided term makes a case count a quarter as much, down to a weight of 1.
        let weight = 1 << 20usize.saturating_sub(2 * undecided_terms);
        for &term in *case {
            if can_be_false(term, domain) {
                let candidate = &mut by_fact[term.fact];
                candidate.weight += weight;
                candidate.term = Some(term);
            }
        }
    }
    let heaviest = by_fact.into_iter().max_by_key(|candidate| candidate.weight)?;
    heaviest.term
}
