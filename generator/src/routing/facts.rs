//! The facts that a routing asks about a task, and the values that they were given.
//!
//! A set of a fact's values is a `u64` in which bit `n` stands for value `n`.

use std::collections::BTreeMap;

use super::Routing;
use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;
use crate::base::text;

/// The values of a fact that lists none.
pub(super) const FLAG_VALUES: [&str; 2] = ["false", "true"];

/// Something that the main agent finds out about a task before it routes.
#[derive(Clone, Debug)]
pub struct Fact {
    pub name: String,
    /// There are 1 to 64 of them.
    pub values: Vec<String>,
    /// The question that decides it. It may be empty.
    pub ask: String,
    /// An index into `values`.
    pub default: Option<usize>,
}

/// The facts that were given for one task.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// From the index of a fact to the index of its value.
    given: BTreeMap<usize, usize>,
}

impl Fact {
    pub fn is_flag(&self) -> bool {
        self.values == FLAG_VALUES
    }

    /// The index of a value, which may be written in any letter case.
    pub fn value(&self, word: &str) -> Result<usize, Diagnostic> {
        let word = match word.to_lowercase().as_str() {
            "yes" if self.is_flag() => "true",
            "no" if self.is_flag() => "false",
            _ => word,
        };
        if let Some(index) = text::position(word, &self.values) {
            return Ok(index);
        }
        let mut problem = Diagnostic::unknown("value", word, &self.values);
        problem.message = format!("`{word}` is not a value of `{}`", self.name);
        Err(problem)
    }

    /// The names of the values in a set.
    pub fn value_names(&self, set: u64) -> Vec<&str> {
        let mut names = Vec::new();
        for (index, name) in self.values.iter().enumerate() {
            if set & (1 << index) != 0 {
                names.push(name.as_str());
            }
        }
        names
    }

    /// The set of all its values.
    pub(super) fn all_values(&self) -> u64 {
        let unused_bits = u64::BITS as usize - self.values.len();
        u64::MAX >> unused_bits
    }
}

impl Facts {
    /// Gives a fact its value. To give the same value again is no error, but to give another is.
    pub fn set(&mut self, routing: &Routing, name: &str, value: &str) -> Result<(), Diagnostic> {
        let index = routing.fact(name)?;
        let fact = &routing.facts[index];
        let value = fact.value(value)?;
        if let Some(earlier) = self.given.insert(index, value)
            && earlier != value
        {
            let message = format!(
                "`{}` is given as both {} and {}",
                fact.name, fact.values[earlier], fact.values[value]
            );
            return Err(Diagnostic::error(Code::Duplicate, message));
        }
        Ok(())
    }

    /// The index of the value that a fact has, given or by default.
    pub fn get(&self, routing: &Routing, fact: usize) -> Option<usize> {
        match self.given.get(&fact) {
            Some(&value) => Some(value),
            None => routing.facts[fact].default,
        }
    }

    /// The index of each fact that was given, with the index of its value.
    pub fn given(&self) -> impl Iterator<Item = (usize, usize)> {
        self.given.iter().map(|(&fact, &value)| (fact, value))
    }
}
