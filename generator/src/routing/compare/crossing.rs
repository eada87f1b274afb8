//! Finds the facts for which one list of cases gives one answer and a second list gives another.
//!
//! The solver is asked about pairs of cases, one from each list. What it finds is then widened fact by
//! fact for as long as both answers stay the same, so that a condition names only what matters.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use crate::routing::solve::{Domain, Solver, TooHard, can_match, matching_part};
use crate::routing::{Case, Term};

/// The conditions for one pair of answers can be exponentially many. Each pair gets an equal share of
/// this many terms, and the search for more conditions ends when they have used it up.
const MAX_TERMS: usize = 8000;

/// The most conditions for one pair of answers.
const MAX_PARTS: usize = 128;

/// In a list of these the first that matches gives the answer, and one always matches.
#[derive(Clone, PartialEq)]
pub(super) struct Entry<T> {
    pub case: Case,
    pub answer: T,
}

/// Two lists over the same facts.
pub(super) struct Crossing<'a, T> {
    one: &'a [Entry<T>],
    other: &'a [Entry<T>],
    domain: &'a Domain,
    /// For each entry of `one`, the position of the same case in `other`.
    twins_in_other: Vec<Option<usize>>,
    twins_in_one: Vec<Option<usize>>,
}

/// Where the two lists give one pair of answers.
pub(super) struct Region<T> {
    pub one: T,
    pub other: T,
    /// The lists give these answers throughout each. There is at least one.
    pub parts: Vec<Domain>,
    /// They give them nowhere else.
    pub is_whole: bool,
    /// No pair of entries before this one has any of the region.
    start: Pair,
}

/// A position in each list.
#[derive(Clone, Copy, Default)]
struct Pair {
    one: usize,
    other: usize,
}

pub(super) struct Regions<T> {
    pub found: Vec<Region<T>>,
    /// The solver gave up, so there may be other pairs of answers.
    pub is_too_hard: bool,
}

impl<'a, T: Copy + Eq + Hash> Crossing<'a, T> {
    pub fn new(one: &'a [Entry<T>], other: &'a [Entry<T>], domain: &'a Domain) -> Self {
        Crossing { one, other, domain, twins_in_other: twins(one, other), twins_in_one: twins(other, one) }
    }

    /// Whether some facts give a pair of answers that is wanted. In doubt, some do.
    pub fn may_give(&self, is_wanted: impl Fn(T, T) -> bool, solver: &mut Solver) -> bool {
        !matches!(self.find(Pair::default(), is_wanted, &[], solver), Ok(None))
    }

    /// A region for each pair of different answers that some facts give, with one part as its sample.
    pub fn differences(&self) -> Regions<T> {
        let mut solver = Solver::default();
        let mut found = Vec::new();
        let mut seen = HashSet::new();
        let mut start = Pair::default();
        loop {
            let is_new = |one, other| one != other && !seen.contains(&(one, other));
            match self.find(start, is_new, &[], &mut solver) {
                Ok(Some((pair, part))) => {
                    start = pair;
                    let (one, other) = (self.one[pair.one].answer, self.other[pair.other].answer);
                    seen.insert((one, other));
                    found.push(Region { one, other, parts: vec![part], is_whole: false, start });
                }
                Ok(None) => return Regions { found, is_too_hard: false },
                Err(TooHard) => return Regions { found, is_too_hard: true },
            }
        }
    }

    /// Turns each region's sample into a few wide parts that cover it. If the solver gives up, every
    /// part is still true, and the regions that were not finished say so.
    pub fn describe(&self, regions: &mut [Region<T>]) -> Result<(), TooHard> {
        let mut solver = Solver::default();
        for region in regions.iter_mut() {
            region.parts[0] = self.widen(region.parts[0].clone(), region, &mut solver)?;
        }
        let share = MAX_TERMS / regions.len().max(1);
        for region in regions {
            let covered = self.cover(region, share, &mut solver);
            let shortened = covered.and_then(|()| self.drop_needless_parts(region, &mut solver));
            region.separate_parts();
            shortened?;
        }
        Ok(())
    }

    /// The first pair of entries from `start` on that give wanted answers somewhere outside `known`,
    /// and a part of the domain in which they do.
    fn find(
        &self,
        start: Pair,
        is_wanted: impl Fn(T, T) -> bool,
        known: &[Case],
        solver: &mut Solver,
    ) -> Result<Option<(Pair, Domain)>, TooHard> {
        for (position, entry) in self.one.iter().enumerate().skip(start.one) {
            let Some(matching) = matching_part(self.domain, &entry.case) else { continue };
            // Nothing wins behind a case that matches too. After a small edit that rules out most pairs.
            let end = self.twins_in_other[position].map_or(self.other.len(), |twin| twin + 1);
            let first = if position == start.one { start.other } else { 0 };
            for other_position in first..end {
                let other_entry = &self.other[other_position];
                if self.twins_in_one[other_position].is_some_and(|twin| twin < position)
                    || !is_wanted(entry.answer, other_entry.answer)
                {
                    continue;
                }
                let Some(both) = matching_part(&matching, &other_entry.case) else { continue };
                let mut avoid: Vec<&Case> = known.iter().collect();
                avoid.extend(rivals(self.one, position));
                avoid.extend(rivals(self.other, other_position));
                if let Some(part) = solver.escape(both, avoid)? {
                    return Ok(Some((Pair { one: position, other: other_position }, part)));
                }
            }
        }
        Ok(None)
    }

    fn cover(&self, region: &mut Region<T>, most_terms: usize, solver: &mut Solver) -> Result<(), TooHard> {
        let mut known = vec![self.case_of(&region.parts[0])];
        let mut start = region.start;
        loop {
            let is_wanted = |one, other| one == region.one && other == region.other;
            let Some((pair, part)) = self.find(start, is_wanted, &known, solver)? else {
                region.is_whole = true;
                return Ok(());
            };
            if known.len() >= MAX_PARTS || known.iter().map(Vec::len).sum::<usize>() >= most_terms {
                return Ok(());
            }
            start = pair;
            let part = self.widen(part, region, solver)?;
            known.push(self.case_of(&part));
            region.parts.push(part);
        }
    }

    /// Adds to a part of the region every value that keeps it inside.
    fn widen(&self, mut part: Domain, region: &Region<T>, solver: &mut Solver) -> Result<Domain, TooHard> {
        for fact in 0..part.len() {
            let mut missing = self.domain[fact] & !part[fact];
            while missing != 0 {
                let value = 1 << missing.trailing_zeros();
                missing &= !value;
                let mut added = part.clone();
                added[fact] = value;
                if gives_only(self.one, region.one, &added, solver)?
                    && gives_only(self.other, region.other, &added, solver)?
                {
                    part[fact] |= value;
                }
            }
        }
        Ok(part)
    }

    /// Leaves the parts that the others do not cover, those that name the fewest facts first.
    fn drop_needless_parts(&self, region: &mut Region<T>, solver: &mut Solver) -> Result<(), TooHard> {
        region.parts.sort_by_cached_key(|part| (self.case_of(part).len(), part.clone()));
        let mut cases: Vec<Case> = region.parts.iter().map(|part| self.case_of(part)).collect();
        for position in (0..cases.len()).rev() {
            let others = cases[..position].iter().chain(&cases[position + 1..]).collect();
            if solver.escape(region.parts[position].clone(), others)?.is_none() {
                region.parts.remove(position);
                cases.remove(position);
            }
        }
        Ok(())
    }

    /// The case that matches just this part of the domain.
    pub fn case_of(&self, part: &Domain) -> Case {
        let mut case = Case::new();
        for (fact, &values) in part.iter().enumerate() {
            if values != self.domain[fact] {
                case.push(Term { fact, values });
            }
        }
        case
    }
}

impl<T> Region<T> {
    /// Takes from each part what the parts before it have, so that no two overlap.
    fn separate_parts(&mut self) {
        let wide_parts = std::mem::take(&mut self.parts);
        for (position, part) in wide_parts.iter().enumerate() {
            let mut pieces = vec![part.clone()];
            for earlier in &wide_parts[..position] {
                pieces = pieces.into_iter().flat_map(|piece| without(piece, earlier)).collect();
                if self.parts.len() + pieces.len() > MAX_PARTS {
                    self.is_whole = false;
                    return;
                }
            }
            self.parts.extend(pieces);
        }
    }
}

/// What is left of one part without another, in pieces that do not overlap.
fn without(mut part: Domain, other: &Domain) -> Vec<Domain> {
    if part.iter().zip(other).any(|(values, other_values)| values & other_values == 0) {
        return vec![part];
    }
    let mut pieces = Vec::new();
    for fact in 0..part.len() {
        let outside = part[fact] & !other[fact];
        if outside != 0 {
            let mut piece = part.clone();
            piece[fact] = outside;
            pieces.push(piece);
            part[fact] &= other[fact];
        }
    }
    pieces
}

/// The cases before a position that give another answer than the one there.
fn rivals<T: PartialEq>(list: &[Entry<T>], position: usize) -> impl Iterator<Item = &Case> {
    let answer = &list[position].answer;
    list[..position].iter().filter(move |entry| entry.answer != *answer).map(|entry| &entry.case)
}

/// Whether a list gives one answer throughout a part of the domain.
fn gives_only<T: PartialEq>(
    list: &[Entry<T>],
    answer: T,
    part: &Domain,
    solver: &mut Solver,
) -> Result<bool, TooHard> {
    let mut agreeing = Vec::new();
    solver.pay(list.len())?;
    for entry in list.iter().filter(|entry| can_match(part, &entry.case)) {
        if entry.answer != answer {
            if solver.reach(part, std::slice::from_ref(&entry.case), &agreeing)?.is_some() {
                return Ok(false);
            }
        } else if entry.case.iter().all(|term| part[term.fact] & !term.values == 0) {
            return Ok(true);
        } else {
            agreeing.push(&entry.case);
        }
    }
    Ok(true)
}

fn twins<T>(list: &[Entry<T>], other: &[Entry<T>]) -> Vec<Option<usize>> {
    let mut positions = HashMap::new();
    for (position, entry) in other.iter().enumerate() {
        positions.entry(&entry.case).or_insert(position);
    }
    list.iter().map(|entry| positions.get(&entry.case).copied()).collect()
}
