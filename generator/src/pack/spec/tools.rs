//! What a host's tools can do, and how a role's file grants them: `host.tools` and `host.agents.grants`.
//! The doc comments here are the JSON Schema's descriptions and the reference's text.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

/// Each list has the names that a model is offered and those that a role's file may use. A name may
/// end in `*`. A tool that no list has counts as able to edit and to run commands.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Tools {
    /// The tools that change nothing in the project.
    pub read: Vec<String>,
    /// The tools that edit files.
    pub edit: Vec<String>,
    /// Those among `edit` that change one kind of file, and so are too little for a writer.
    pub narrow: Vec<String>,
    /// The tools that run commands.
    pub shell: Vec<String>,
    /// The tools that fetch from the web, or search it.
    pub web: Vec<String>,
    /// The tools by which a child starts another. Empty if it never can.
    pub spawn: Vec<String>,
    /// The tools that load a skill.
    pub skills: Vec<String>,
    /// How it names the tools of MCP servers.
    pub mcp: Option<McpNames>,
    /// It overlooks letter case in these names.
    pub any_case: bool,
    /// A child is offered every tool whatever its role, so only trying shows what it can do.
    pub always_offered: bool,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct McpNames {
    /// One tool in a role's file, with `{server}` and `{tool}` for the two names.
    pub tool: String,
    /// All of a server's tools. Default: `tool`, with `*` for the tool.
    pub server: Option<String>,
    /// Every MCP tool, if one name can say that.
    pub all: Option<String>,
    /// One tool as a model is offered it. Default: as `tool`.
    pub offered: Option<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GrantKeys {
    /// The key that lists tools to withhold. `agents.tools` is the key that lists those to give.
    pub deny: Option<String>,
    /// Both lists are written as one text, with commas.
    pub as_text: bool,
    /// An empty `agents.tools` gives every tool.
    pub empty_gives_all: bool,
    /// In the place of lists: the key of a map from a tool's pattern to `allow`, `ask` or `deny`, or to
    /// such a map for its argument. The last match wins, and a role's rules follow the settings'.
    pub rules: Option<RuleKeys>,
    /// The tools that are listed to give each ability.
    pub gives: ByAbility,
    /// The tools that are denied to withhold each ability. Default: as `gives`.
    pub takes: Option<ByAbility>,
    /// Tools that a list also has if the role may both edit and run commands.
    pub for_writers: Vec<String>,
    /// The key that lists skills to load at a role's start.
    pub skills: Option<String>,
    /// The keys that limit a role's turns. The first is written.
    pub turns: Vec<String>,
    /// Past that limit the host only asks a role to stop.
    pub turns_only_asked: bool,
    /// Keys that give the edit tools whatever the lists say.
    pub adds_edit: Vec<String>,
    /// Keys that give MCP servers whatever the lists say.
    pub adds_mcp: Vec<String>,
    /// Dotted keys that hold back the tools which write, each with the value that does so, or `*` for any.
    pub restrains: serde_json::Map<String, serde_json::Value>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ByAbility {
    /// To read files.
    pub read: Vec<String>,
    /// To edit them.
    pub edit: Vec<String>,
    /// To run commands.
    pub shell: Vec<String>,
    /// To use the web.
    pub web: Vec<String>,
    /// To load a skill.
    pub skills: Vec<String>,
    /// To start a child.
    pub spawn: Vec<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RuleKeys {
    /// The key, in a role's file and in the settings.
    pub key: String,
    /// The key of a map from a tool to `true` or `false`, which counts as rules that come first.
    pub switches: Option<String>,
    /// The rules that leave only the tools of `gives.read` and `gives.edit` and the spawn tool. They
    /// must allow nothing, or they would override a denial of the user's.
    #[serde(default)]
    pub closing: Map<String, Value>,
    /// Tools that a child has only if a rule names them, each with a rule that changes nothing else.
    #[serde(default)]
    pub named: IndexMap<String, Value>,
}

impl GrantKeys {
    pub fn takes(&self) -> &ByAbility {
        self.takes.as_ref().unwrap_or(&self.gives)
    }
}
