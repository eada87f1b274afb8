//! The facts that a routing asks about a task, and the values that they were given.
//!
//! A set of a fact's values is a `u64` in which bit `n` stands for value `n`.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::Table;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::text;

pub(super) const MAX_FACTS: usize = 256;

/// A set of values has to fit in a `u64`.
pub(super) const MAX_VALUES: usize = u64::BITS as usize;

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

/// The facts that were given for one task. They are serialized as a map from name to value.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(transparent)]
pub struct Facts {
    /// Both are spelled as in the table.
    given: BTreeMap<String, String>,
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
    /// Reads words such as `risk=low`. A name alone stands for `NAME=true`.
    pub fn parse(table: &Table, words: &[impl AsRef<str>]) -> Result<Facts, Diagnostics> {
        let mut facts = Facts::default();
        let mut problems = Diagnostics::default();
        for word in words {
            let word = word.as_ref();
            let (name, value) = word.split_once('=').unwrap_or((word, "true"));
            problems.keep(facts.set(table, name.trim(), value.trim()));
        }
        problems.stop_on_error()?;
        Ok(facts)
    }

    /// Gives a fact its value. To give the same value again is no error, but to give another is.
    pub fn set(&mut self, table: &Table, name: &str, value: &str) -> Result<(), Diagnostic> {
        let fact = &table.facts[table.fact(name)?];
        let value = &fact.values[fact.value(value)?];
        if let Some(earlier) = self.given.insert(fact.name.clone(), value.clone())
            && earlier != *value
        {
            let message = format!("`{}` is given as both {earlier} and {value}", fact.name);
            return Err(Diagnostic::error(Code::Duplicate, message));
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.given.is_empty()
    }

    /// The index of the value that a fact was given.
    pub fn given(&self, fact: &Fact) -> Option<usize> {
        let value = self.given.get(&fact.name)?;
        fact.values.iter().position(|known| known == value)
    }

    /// The index of the value that a fact has, given or by default.
    pub fn get(&self, fact: &Fact) -> Option<usize> {
        self.given(fact).or(fact.default)
    }

    /// Takes the values of `newer`, and keeps those that it does not give.
    pub fn update(&mut self, newer: Facts) {
        self.given.extend(newer.given);
    }

    /// Each as `FACT=VALUE`.
    pub fn words(&self) -> Vec<String> {
        self.given.iter().map(|(name, value)| format!("{name}={value}")).collect()
    }

    /// Those of them whose fact and value the table has.
    pub fn known_to(&self, table: &Table) -> Facts {
        let mut known = Facts::default();
        for fact in &table.facts {
            if let Some(value) = self.given(fact) {
                known.given.insert(fact.name.clone(), fact.values[value].clone());
            }
        }
        known
    }

    /// Whether the table has each of these facts and values.
    pub(super) fn fit(&self, table: &Table) -> bool {
        table.facts.iter().filter(|fact| self.given(fact).is_some()).count() == self.given.len()
    }
}

/// As they would be typed.
impl fmt::Display for Facts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.words().join(" "))
    }
}
