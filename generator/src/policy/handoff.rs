//! The handoff: the form that a delegation carries. It can be printed blank, and read and checked
//! once it is filled in.
//!
//! A misread fact would send risky work down a cheap route, so what cannot be read for sure is a flaw.

mod approval;
mod check;
mod choice;
mod fact_list;
mod form;
mod ids;
mod labels;
mod lines;
mod markdown;
mod mentions;
mod read;
mod routes;
mod synonyms;
#[cfg(test)]
mod tests;
mod words;
mod yaml;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

pub use self::check::how_to_state;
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
    /// Each statement of a fact or a route, in a field or outside one. None is checked yet.
    claims: Vec<Claim>,
    /// What could not be read for sure.
    doubts: Vec<Flaw>,
    /// The whole text without its markup. It may speak of a fact that no claim states.
    plain_text: String,
    /// The same for each list of facts, with whatever prose is in it.
    fact_lists: Vec<String>,
}

/// A text that is meant to give the value of a fact, or the route of a stage.
#[derive(Debug)]
struct Claim {
    /// The name of the field that it stands in, or else of the fact.
    field: String,
    subject: Subject,
    /// It has no markup.
    text: String,
}

#[derive(Debug, PartialEq)]
enum Subject {
    /// A fact, by its index in the routing.
    Fact(usize),
    /// A stage, by its name.
    Route(String),
}

/// Something that makes a handoff incomplete.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Flaw {
    /// The name of the field or the fact, or `handoff` for the text as a whole.
    pub field: String,
    /// What is wrong with it.
    pub problem: String,
}

impl Flaw {
    pub fn new(field: &str, problem: impl Into<String>) -> Flaw {
        Flaw { field: field.to_owned(), problem: problem.into() }
    }
}
