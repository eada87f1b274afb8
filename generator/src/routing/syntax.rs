//! The `routing` section as it is written. The doc comments here are the JSON Schema's descriptions.

use std::fmt;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::de::{Deserializer, Visitor};
use serde::{Deserialize, Serialize};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Routing {
    /// What the main agent finds out about a task before it routes.
    pub facts: IndexMap<String, Fact>,
    /// The stages of the work, in order. Within a stage the first matching row wins.
    pub stages: IndexMap<String, Vec<Row>>,
    /// The outcomes that need no recovery.
    pub success: Vec<String>,
    /// What follows each other outcome. The first matching row with uses left wins.
    pub recovery: Vec<Recovery>,
    /// Cases that must hold. They are checked on every load and shown to the main agent.
    pub examples: Vec<Example>,
    /// Rules, by name, that are proved for all facts and each host's enabled roles.
    pub invariants: IndexMap<String, Invariant>,
    /// How the guard holds a session to the routing: `advise` tells the main agent what is next, `strict`
    /// also refuses the wrong role, and `off` does neither. Default `advise`.
    pub hold: Hold,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Hold {
    #[default]
    Advise,
    Strict,
    Off,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Invariant {
    /// The facts that it is about, written as in a row. Default: all.
    pub when: Option<Vec<IndexMap<String, Vec<Word>>>>,
    /// Stage to the roles or routes of which it must get one.
    pub expect: IndexMap<String, Vec<String>>,
    /// Stage to the roles or routes that it must never get.
    pub never: IndexMap<String, Vec<String>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Fact {
    /// The values that it can take, 64 at most. Default: `true` and `false`.
    pub values: Option<Vec<Word>>,
    /// The question that decides it.
    pub ask: String,
    /// The value when none is given.
    pub default: Option<Word>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Row {
    /// The name of this way of doing the stage. Default: the role's name.
    pub route: Option<String>,
    /// A role, `main`, `skip` or `human`.
    pub role: String,
    /// Facts that must all hold; a fact may list several values. In a list of such maps, one must
    /// hold. Default: always.
    pub when: Option<Vec<IndexMap<String, Vec<Word>>>>,
    /// The reason, shown beside the row.
    pub why: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Recovery {
    /// Who did the work that the outcome is about: roles or `main`. Default: anyone.
    pub from: Option<Vec<String>>,
    /// The outcomes that the row handles.
    pub outcome: Vec<String>,
    /// A role, `main` or `human`. With a `max`, `main` revises the request; without, it takes the work over.
    pub to: String,
    /// How often the row may be used for one goal. Default: no limit.
    #[schemars(range(min = 1))]
    pub max: Option<u32>,
    /// The share of goals, such as `15%`, past which `audit` flags the row.
    pub alert: Option<Word>,
    /// The reason, shown beside the row.
    pub why: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Example {
    /// What kind of task this is.
    pub name: String,
    /// Its facts. The others take their defaults.
    #[serde(default)]
    pub facts: IndexMap<String, Word>,
    /// Stage to the role, or the route, that it must get.
    #[serde(default)]
    pub expect: IndexMap<String, String>,
    /// Outcomes so far, in order, each as `ROLE:OUTCOME`, or `human` for a person's answer.
    #[serde(default)]
    pub after: Vec<String>,
    /// The step that must follow `after`.
    pub next: Option<String>,
}

/// A word, a whole number, `true` or `false`.
#[derive(JsonSchema)]
#[schemars(inline, extend("type" = ["string", "integer", "boolean"]))]
pub struct Word(pub String);

impl<'de> Deserialize<'de> for Word {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Word, D::Error> {
        deserializer.deserialize_any(WordVisitor)
    }
}

struct WordVisitor;

impl Visitor<'_> for WordVisitor {
    type Value = Word;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text, a whole number, `true` or `false`")
    }

    fn visit_str<E>(self, value: &str) -> Result<Word, E> {
        Ok(Word(value.to_owned()))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Word, E> {
        Ok(Word(value.to_string()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Word, E> {
        Ok(Word(value.to_string()))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Word, E> {
        Ok(Word(value.to_string()))
    }
}
