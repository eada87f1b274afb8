//! The facts of two tables as one list, so that the cases of both can be put to one solver.

use indexmap::IndexMap;

use crate::base::text;
use crate::routing::solve::Domain;
use crate::routing::{Case, Fact, Table, Term};

/// Facts that must all hold, each with the values that it may have.
pub type Condition = IndexMap<String, Vec<String>>;

/// The new table's facts, and after them those that only the old one has. So a case of the new table
/// stays as it is. A value that only the old table has is left out, since no task can have it now.
pub(super) struct JointFacts<'a> {
    facts: Vec<&'a Fact>,
    pub domain: Domain,
    old_facts: Vec<OldFact>,
}

/// Where one of the old table's facts is among the joint ones.
struct OldFact {
    index: usize,
    /// For each of its values the bit that stands for it, or 0.
    bits: Vec<u64>,
}

impl<'a> JointFacts<'a> {
    pub fn new(old: &'a Table, new: &'a Table) -> JointFacts<'a> {
        let mut facts: Vec<&Fact> = new.facts.iter().collect();
        let mut old_facts = Vec::new();
        for fact in &old.facts {
            let index = text::position(&fact.name, new.facts.iter().map(|fact| &fact.name));
            let index = index.unwrap_or(facts.len());
            if index == facts.len() {
                facts.push(fact);
            }
            let bit_of = |value: &String| text::position(value, &facts[index].values).map_or(0, |at| 1 << at);
            old_facts.push(OldFact { index, bits: fact.values.iter().map(bit_of).collect() });
        }
        JointFacts { domain: facts.iter().map(|fact| fact.all_values()).collect(), facts, old_facts }
    }

    pub fn old_case(&self, case: &Case) -> Case {
        let mut joint: Case = case.iter().map(|&term| self.old_term(term)).collect();
        joint.sort_by_key(|term| term.fact);
        joint
    }

    pub fn old_term(&self, term: Term) -> Term {
        let old_fact = &self.old_facts[term.fact];
        let mut values = 0;
        for (value, bit) in old_fact.bits.iter().enumerate() {
            if term.values & (1 << value) != 0 {
                values |= bit;
            }
        }
        Term { fact: old_fact.index, values }
    }

    /// For each fact that has gained values, the term that matches those.
    pub fn new_values(&self) -> Vec<Term> {
        let mut terms = Vec::new();
        for OldFact { index, bits } in &self.old_facts {
            let values = bits.iter().fold(self.domain[*index], |values, bit| values & !bit);
            if values != 0 {
                terms.push(Term { fact: *index, values });
            }
        }
        terms
    }

    pub fn condition(&self, case: &Case) -> Condition {
        case.iter().map(|term| self.facts[term.fact].named_term(term.values)).collect()
    }
}

impl Fact {
    fn named_term(&self, values: u64) -> (String, Vec<String>) {
        (self.name.clone(), self.value_names(values).into_iter().map(str::to_owned).collect())
    }
}

impl Table {
    /// One of this table's cases, with names in the place of numbers.
    pub fn condition(&self, case: &Case) -> Condition {
        case.iter().map(|term| self.facts[term.fact].named_term(term.values)).collect()
    }
}
