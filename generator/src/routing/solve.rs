//! Decides whether some combination of facts escapes a list of cases, without listing combinations.
//!
//! This is satisfiability over small finite domains. The search narrows each fact's set of values,
//! draws the consequences, and splits on the fact that most of the tight cases depend on.

use super::{Case, Routing, Term};

/// For each fact, a bit for each value that is still possible.
pub type Domain = Vec<u64>;

/// The search ran out of its allowance of steps.
#[derive(Debug)]
pub struct TooHard;

/// Counted in terms looked at, so that a refusal is the same on every machine. This is a few
/// tenths of a second.
const STEPS: usize = 80_000_000;

pub struct Solver {
    steps: usize,
}

impl Default for Solver {
    fn default() -> Solver {
        Solver { steps: STEPS }
    }
}

impl Routing {
    pub(super) fn whole_domain(&self) -> Domain {
        self.facts.iter().map(super::Fact::all).collect()
    }
}

impl Solver {
    /// A part of `domain` that one of `cases` matches and none of `avoid` does.
    pub fn reach(
        &mut self,
        domain: &Domain,
        cases: &[Case],
        avoid: &[&Case],
    ) -> Result<Option<Domain>, TooHard> {
        for case in cases {
            let mut inside = domain.clone();
            case.iter().for_each(|term| inside[term.fact] &= term.values);
            if !inside.contains(&0)
                && let Some(found) = self.escape(inside, avoid.to_vec())?
            {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// A part of `domain` in which none of `avoid` matches anywhere.
    pub fn escape(&mut self, mut domain: Domain, mut avoid: Vec<&Case>) -> Result<Option<Domain>, TooHard> {
        loop {
            if !self.propagate(&mut domain, &mut avoid)? {
                return Ok(None);
            }
            let Some(term) = busiest(&domain, &avoid) else { return Ok(Some(domain)) };
            let mut outside = domain.clone();
            outside[term.fact] &= !term.values;
            if let Some(found) = self.escape(outside, avoid.clone())? {
                return Ok(Some(found));
            }
            domain[term.fact] &= term.values;
        }
    }

    /// Drops the cases that can no longer match, and rules out the values that would complete
    /// one. False if a case matches everywhere.
    fn propagate(&mut self, domain: &mut Domain, avoid: &mut Vec<&Case>) -> Result<bool, TooHard> {
        loop {
            let cost = domain.len() + avoid.iter().map(|case| case.len() + 1).sum::<usize>();
            self.steps = self.steps.checked_sub(cost).ok_or(TooHard)?;
            let (mut narrowed, mut trapped) = (false, false);
            avoid.retain(|case| {
                if trapped || case.iter().any(|term| domain[term.fact] & term.values == 0) {
                    return false;
                }
                let first_two = {
                    let mut terms = open_terms(domain, case);
                    (terms.next(), terms.next())
                };
                match first_two {
                    (None, _) => trapped = true,
                    (Some(last), None) => {
                        domain[last.fact] &= !last.values;
                        narrowed = true;
                    }
                    _ => return true,
                }
                false
            });
            if trapped || !narrowed {
                return Ok(!trapped);
            }
        }
    }
}

/// The terms of a case that could still turn out false.
fn open_terms<'a>(domain: &'a Domain, case: &'a Case) -> impl Iterator<Item = Term> + Clone + 'a {
    case.iter().copied().filter(|term| domain[term.fact] & !term.values != 0)
}

/// An open term on the fact that weighs most, where a case weighs more the closer it is to matching.
fn busiest(domain: &Domain, avoid: &[&Case]) -> Option<Term> {
    let mut weights = vec![(0u64, None); domain.len()];
    for case in avoid {
        let open = open_terms(domain, case);
        let weight = 1 << 20usize.saturating_sub(2 * open.clone().count());
        open.for_each(|term| weights[term.fact] = (weights[term.fact].0 + weight, Some(term)));
    }
    weights.into_iter().max_by_key(|&(weight, _)| weight)?.1
}
