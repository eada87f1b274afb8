//! The handoff: the form that a delegation carries. It can be printed blank, and read and checked
//! once it is filled in.
//!
//! A misread fact would send risky work down a cheap route, so what cannot be read for sure is a flaw.

mod check;
mod form;
mod ids;
mod labels;
mod lines;
mod markdown;
mod read;
#[cfg(test)]
mod tests;
mod words;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

pub use self::form::{markdown_form, yaml_form};
pub use self::read::read;

/// What an approval reads as when none is cited.
pub const NOT_PROVIDED: &str = "not provided";

/// The heading of the facts that no field states.
const FACTS_HEADING: &str = "Routing facts";

/// A handoff as it was filled in. Empty fields are not listed.
#[derive(Debug, Default)]
pub struct Filled {
    /// The text of each field, by the field's name.
    pub fields: IndexMap<String, String>,
    /// Facts stated outside a field, as name and value. Neither is checked yet.
    pub facts: Vec<(String, String)>,
}

/// Something that makes a handoff incomplete.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Flaw {
    /// The name of the field or the fact.
    pub field: String,
    /// What is wrong with it.
    pub problem: String,
}
