//! What a host makes of the agents that it finds: the `host.agents.loading` section of a manifest.
//! The doc comments here are the JSON Schema's descriptions and the reference's text.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Loading {
    /// What it does with frontmatter that is not YAML. `strict`, the default, drops the file.
    /// `quoting` tries again with quotes around each odd value, and ends frontmatter at any `---`.
    /// `forgiving` tries again with values that hold `:` as text, and else takes the file for a body.
    pub frontmatter: Frontmatter,
    /// Which of `description` and `instructions` an agent may lack.
    pub optional: Vec<OptionalField>,
    /// One key that it does not know makes it drop the agent.
    pub closed: bool,
    /// What else makes it drop an agent.
    pub faults: Vec<Fault>,
    /// It passes over a file that is a symbolic link, which then hides no other.
    pub skips_links: bool,
    /// The `reserved` names that a file can take from a built-in agent.
    pub replaceable: Vec<String>,
    /// Which of two files with one name wins in one project folder or home, by the order of their
    /// paths. Default `unknown`.
    pub ties: Ties,
    /// An agent nearer to the repository's root beats one nearer to where the host starts.
    pub outer_wins: bool,
    /// Definitions of one name in different places are merged key by key.
    pub merges: bool,
    /// A file also has an id, which is its path below the folder. It hides weaker files with that id.
    pub ids: Option<Ids>,
    /// A setting that lists more folders, which are weaker than all others.
    pub folders_setting: Option<String>,
    /// A table of its settings that holds whole agents.
    pub inline: Option<Inline>,
    /// Places whose agents get certain keys, and beat the agents beside them.
    pub modes: Option<Modes>,
    /// Rules for the agents that are not subagents. The first that matches counts.
    pub natures: Vec<NatureRule>,
    /// A dotted setting that switches an agent off if it is `false`. `*` stands for the agent's name.
    pub switch: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Frontmatter {
    #[default]
    Strict,
    Quoting,
    Forgiving,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OptionalField {
    Description,
    Instructions,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fault {
    /// An expression over the agent's `name`, `keys` and `body`, and whether it is `in_home`.
    pub when: String,
    /// A clause that says what is wrong, such as "its `tools` is not a list".
    pub reason: String,
    /// The agent fails only when it is started, and so still hides others of its name.
    #[serde(default)]
    pub hides: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Ties {
    First,
    Last,
    #[default]
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ids {
    /// An ending that is longer than `suffix`, and is no part of the id either.
    pub ending: String,
    /// What stands for each `/` of the path.
    pub separator: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Inline {
    /// The table, which holds each agent's keys under its name.
    pub table: String,
    /// The key there for the instructions. In them, `{file:PATH}` stands for a file's text.
    pub instructions: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Modes {
    /// The project folders, without those below them.
    pub folders: Vec<String>,
    /// The folders of the host's home, likewise.
    pub user_folders: Vec<String>,
    /// A table of the settings like that of `inline`. It beats every other place.
    pub table: String,
    /// The keys that each such agent gets.
    pub keys: Map<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NatureRule {
    /// What an agent is if all the rest holds.
    pub is: Nature,
    /// It has these keys with these values.
    #[serde(default)]
    pub has: Map<String, Value>,
    /// This key is missing or empty.
    pub lacks: Option<String>,
    /// It has one of these names. Default: any.
    #[serde(default)]
    pub names: Vec<String>,
}

/// Who can start an agent. Only a subagent is there for a model to start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Nature {
    #[default]
    Subagent,
    Primary,
    UserOnly,
    Disabled,
}

impl Loading {
    pub fn needs(&self, field: OptionalField) -> bool {
        !self.optional.contains(&field)
    }
}

impl NatureRule {
    pub(super) fn matches(&self, name: &str, keys: &Map<String, Value>) -> bool {
        if !self.names.is_empty() && !self.names.iter().any(|listed| listed == name) {
            return false;
        }
        if let Some(key) = &self.lacks
            && keys.get(key).is_some_and(|value| !value.is_null() && value != "")
        {
            return false;
        }
        self.has.iter().all(|(key, value)| keys.get(key) == Some(value))
    }
}

/// What follows "it is" in a sentence.
impl fmt::Display for Nature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Nature::Subagent => "a subagent",
            Nature::Primary => "a primary agent",
            Nature::UserOnly => "for the user to start",
            Nature::Disabled => "switched off",
        })
    }
}
