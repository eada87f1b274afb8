//! Rules and commands as they are written. The doc comments here are the JSON Schema's descriptions
//! and the reference's text.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::Text;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// What every agent is told.
    pub text: Text,
    /// Globs for the files that it is about. One with no `/` matches in any folder. Default: it always applies.
    #[serde(default)]
    pub paths: Vec<String>,
    /// One line about it, for hosts that list their rules.
    #[serde(default)]
    pub description: String,
    /// The only hosts that get it. Default: all.
    pub only: Option<Vec<String>>,
    /// Its file on one host.
    #[serde(default)]
    pub hosts: IndexMap<String, RuleOnHost>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RuleOnHost {
    /// The rule's file in a project.
    pub path: Option<String>,
    /// Native keys for that file. One replaces the pack's key of that name, and `null` leaves it out.
    pub extra: Map<String, Value>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Command {
    /// The prompt. `$ARGUMENTS` stands for what the person typed after the name, which arrives without it too.
    pub text: Text,
    /// One line for the host's list of commands.
    #[serde(default)]
    pub description: String,
    /// The role that is given the prompt. Default: the main agent.
    pub role: Option<String>,
    /// The only hosts that get it. Default: all.
    pub only: Option<Vec<String>>,
    /// `true` leaves it out where a command or a skill of yours has its name. Default `false`, which is an error there.
    #[serde(default)]
    pub yields: bool,
    /// What differs on one host.
    #[serde(default)]
    pub hosts: IndexMap<String, CommandOnHost>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CommandOnHost {
    /// The prompt there.
    pub text: Option<Text>,
    /// The description there.
    pub description: Option<String>,
    /// `true` writes the text as it is, for the host to expand and run what it finds in it. Default `false`.
    pub native: bool,
    /// The command's file in a project.
    pub path: Option<String>,
    /// Native keys for that file. One replaces the pack's key of that name, and `null` leaves it out.
    pub extra: Map<String, Value>,
}
