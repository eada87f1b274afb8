//! The policy as it is written. The doc comments here are the JSON Schema's descriptions and the
//! reference's text.

mod allow;
mod bases;
mod grants;
mod profiles;
mod prompts;
mod servers;

use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::allow::Allowed;
pub use self::bases::{Base, GitBase};
pub use self::grants::{Delegate, Limit, OrInherit};
pub use self::profiles::{Local, Profile, ProfileAgent, ProfileDelegation, TierAndEffort};
pub use self::prompts::{Command, CommandOnHost, Rule};
pub use self::servers::{Server, ServerValue};
use crate::pack::{Access, Language};
use crate::routing::syntax::Routing;

/// A Rolecast policy: the roles, their models and efforts, and the routing among them.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    /// The version of this format: 1. Required.
    pub version: Option<u32>,
    /// The versions of Rolecast that may read this file: the oldest, such as `"0.2"`, or a range, such as
    /// `">=0.2, <0.4"`. Default: any.
    #[schemars(extend("type" = ["string", "number", "null"]))]
    pub requires: Option<String>,
    /// What to lay this policy over: a preset's name, a file, `{ git, ref, path }`, or a list of those
    /// in which the later wins. Maps merge, lists and scalars replace, and `null` removes.
    pub extends: Vec<Base>,
    /// The packs to render: built-in names, or folders such as `./packs/acme`. Required.
    pub targets: Vec<String>,
    /// Codes of warnings that you have seen and accept. They are no longer shown. `{ CODE: [NAME] }`
    /// accepts one for those names alone. `widens-layer` lets the policy go beyond a layer from git.
    pub allow: Vec<Allowed>,
    /// The language of the packs' own wording. Default `en`.
    pub language: Language,
    /// Tiers, weakest first, each with a model id for every host. The only place for a model id.
    /// A tier that the presets know takes their ids for the hosts that it leaves out.
    pub models: IndexMap<String, IndexMap<String, String>>,
    /// What a million tokens cost, by tier and host. Only `audit` reads it.
    pub prices: IndexMap<String, IndexMap<String, Price>>,
    /// The main agent, which starts the roles.
    pub main: Main,
    /// Limits on running children.
    pub limits: Limits,
    /// How children may be started.
    pub delegation: Delegation,
    /// Hold what a host does not hold itself: register `rolecast guard`, and hide a role from a host
    /// that has it disabled but reads another host's files. Default `true`.
    pub enforce: Option<bool>,
    /// A place for YAML anchors, so that roles can share a paragraph. Never rendered by itself.
    pub snippets: IndexMap<String, Text>,
    /// MCP servers, by name. Each host gets them beside those that it has already.
    pub mcp: IndexMap<String, Server>,
    /// Globs for Markdown files that each hold a role: its keys in the frontmatter, its instructions in
    /// the body, and the file's stem as its name. An entry that starts with `!` leaves files out.
    pub include: Vec<String>,
    /// Any keys of a role, for the roles that this file and its includes introduce.
    pub defaults: Role,
    /// The roles, by name. Required, unless `include` has some.
    pub roles: IndexMap<String, Role>,
    /// Who does which work, and what follows a failure.
    pub routing: Routing,
    /// The fields that a delegation carries, in order.
    pub handoff: IndexMap<String, Field>,
    /// Rules for the main agent that are not data: title to text, in order.
    pub sections: IndexMap<String, Text>,
    /// A reporting style for the main agent, on hosts that have such a thing.
    pub style: Option<Style>,
    /// Text for every agent, by name. With `paths`, it applies only where those files are touched.
    pub rules: IndexMap<String, Rule>,
    /// Prompts that a person starts by name.
    pub commands: IndexMap<String, Command>,
    /// Folders to copy to every host's place for their kind, such as `skills`.
    pub mirrors: IndexMap<String, Mirror>,
    /// Settings for single hosts.
    pub hosts: IndexMap<String, Host>,
    /// Other models and efforts, by name, for `--profile`. A profile can change nothing else.
    pub profiles: IndexMap<String, Profile>,
    /// No key: `detach` sets it.
    #[serde(skip)]
    pub detached: bool,
}

/// The cost of a million tokens, in a currency of your choice.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    /// Input that is not read from the cache.
    pub input: f64,
    /// Input read from the cache. Default: as `input`.
    pub cached: Option<f64>,
    /// Input written to the cache. Default: as `input`.
    pub cache_write: Option<f64>,
    /// Output, reasoning included.
    pub output: f64,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Main {
    /// A tier of `models`.
    pub model: Option<String>,
    /// A reasoning effort, such as `medium`.
    pub effort: Option<String>,
    /// `false` only recommends the model and effort, and leaves the host's setting alone. Default `true`.
    pub pin: Option<bool>,
    /// The main agent's own job. It opens the routing text.
    pub instructions: Option<Text>,
    /// Any of these fields again, for one host.
    pub hosts: IndexMap<String, Main>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// The most children that run at once.
    #[schemars(range(min = 1))]
    pub concurrent: Option<u32>,
    /// The most children with `access: write` or `edit` that run at once.
    #[schemars(range(min = 1))]
    pub writers: Option<u32>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Delegation {
    /// `true` refuses a child that is started without a role. Default `false`.
    pub role_required: bool,
    /// What a child without a role runs on. Default: the host decides.
    pub unnamed: Unnamed,
    /// Whether a caller may replace a role's model or effort. Default `allow`.
    pub overrides: Overrides,
    /// What a child sees of its parent's conversation: `none`; `on-request`, which is none unless
    /// the caller asks; or `host`, the host's own default. Default `host`.
    pub history: History,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Unnamed {
    /// A tier of `models`.
    pub model: Option<String>,
    /// A reasoning effort.
    pub effort: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Overrides {
    #[default]
    Allow,
    Refuse,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum History {
    None,
    OnRequest,
    #[default]
    Host,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Role {
    /// When to use the role. The main agent chooses by it. Required; `""` on a host that needs none.
    pub description: Option<Text>,
    /// What the child is told. Required; `""` on a host that needs none.
    pub instructions: Option<Text>,
    /// A tier of `models`, or `inherit`. Default: the parent's model.
    pub model: Option<String>,
    /// A reasoning effort, or `inherit`. Default: the parent's effort.
    pub effort: Option<String>,
    /// `read-only`; `run`, which has commands but no edit tools; `edit`, which has edit tools but no
    /// commands; `write`, which has both; or `inherit`, the default.
    pub access: Option<Access>,
    /// Whether the role has the host's tools for the web. Default: a role that may write has them, and
    /// for the others the host decides.
    pub web: Option<OrInherit<bool>>,
    /// The MCP tools that it may call, each as `SERVER` or `SERVER/TOOL`. Default: its parent's if it
    /// may write, and else none.
    pub mcp: Option<OrInherit<Vec<String>>>,
    /// The skills that it has, by the names of their folders. Default: the host decides.
    pub skills: Option<OrInherit<Vec<String>>>,
    /// The most requests that it makes of its model. Default: the host decides.
    pub turns: Option<OrInherit<u32>>,
    /// Whether the role may start children, or the roles that it may start. Default `false`.
    pub delegate: Option<Delegate>,
    /// `false` leaves the role out, and the routing closes over the gap. Default `true`.
    pub enabled: Option<bool>,
    /// The hosts that get the role. On the others it is disabled. Default: all.
    pub only: Option<Vec<String>>,
    /// `true` keeps the role out of the routing, and nothing tells the main agent to start it. Default `false`.
    pub on_demand: Option<bool>,
    /// The outcomes that the role may end with, on a last line `STATUS: <outcome>`.
    pub returns: Option<Vec<String>>,
    /// The stage whose work the outcomes are about. Default: the role's own work.
    pub judges: Option<String>,
    /// Any of these fields again, for one host.
    pub hosts: IndexMap<String, Role>,
    /// Under `hosts.<host>` only: the name that the host sees. A built-in agent's name replaces
    /// that agent, where the host lets it.
    pub name: Option<String>,
    /// Under `hosts.<host>` only: the role's file in a project.
    pub path: Option<String>,
    /// Under `hosts.<host>` only: native keys for the role's file, checked against those that the host
    /// knows. One replaces the pack's key of that name, and `null` leaves it out.
    pub extra: Map<String, Value>,
    /// Under `hosts.<host>` only: keys that the host does not know, or ignores. Kept here and never rendered.
    pub ignored: Map<String, Value>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Field {
    /// The heading on the form. Default: made from the field's name.
    pub title: String,
    /// What belongs in the field.
    pub ask: String,
    /// Whether a handoff without it is incomplete. Default `false`.
    pub required: bool,
    /// The stage whose role needs the field. It is then not required while the facts give that stage
    /// to no role.
    #[serde(rename = "for")]
    pub for_stage: Option<String>,
    /// The field states this fact of `routing.facts`.
    pub fact: Option<String>,
    /// The field states this stage's route, which must agree with the policy.
    pub stage: Option<String>,
    /// The field is a list whose items have ids with this prefix, such as `AC` for `AC-1`.
    pub ids: Option<String>,
    /// The field must mention every id of that other field.
    pub covers: Option<String>,
    /// The field cites an approval. Left empty it reads "not provided". Default `false`.
    pub approval: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Style {
    /// The name to select it by, and its file stem.
    pub name: String,
    /// One line for the host's list of styles.
    pub description: String,
    /// How to report.
    pub text: Text,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Mirror {
    /// Globs for the folders to copy, such as `skills/*`.
    pub from: Vec<String>,
    /// Globs for one host's variants. A variant replaces the shared folder of its name.
    pub hosts: IndexMap<String, Vec<String>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Host {
    /// Keys for the host's settings file. They win over those that the pack sets.
    pub settings: Map<String, Value>,
    /// What to use where the host or a model lacks an effort, such as `{ max: high }`.
    pub efforts: IndexMap<String, String>,
    /// The policy's `enforce` again, for this host.
    pub enforce: Option<bool>,
}

/// Literal text, `{ file: PATH }`, `{ template: TEXT }`, or a list of these joined as paragraphs.
#[derive(JsonSchema)]
#[schemars(untagged, deny_unknown_fields)]
pub enum Text {
    Literal(Arc<str>),
    File {
        /// A file to read, relative to the file that names it.
        file: String,
    },
    Template {
        /// Text with `{{ values }}` from the policy.
        template: String,
    },
    Parts(Vec<Text>),
}

// Written out because a derived untagged enum loses the place and cause of a mistake.
impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Text, D::Error> {
        deserializer.deserialize_any(TextVisitor)
    }
}

struct TextVisitor;

impl<'de> Visitor<'de> for TextVisitor {
    type Value = Text;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text, `{ file: PATH }`, `{ template: TEXT }` or a list of these")
    }

    fn visit_str<E>(self, text: &str) -> Result<Text, E> {
        Ok(Text::Literal(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, parts: A) -> Result<Text, A::Error> {
        Vec::deserialize(de::value::SeqAccessDeserializer::new(parts)).map(Text::Parts)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Text, A::Error> {
        let key = entries.next_key::<String>()?.unwrap_or_default();
        let text = match key.to_lowercase().as_str() {
            "file" => Text::File { file: entries.next_value()? },
            "template" => Text::Template { template: entries.next_value()? },
            _ => return Err(de::Error::invalid_type(de::Unexpected::Map, &self)),
        };
        if entries.next_key::<String>()?.is_some() {
            return Err(de::Error::invalid_type(de::Unexpected::Map, &self));
        }
        Ok(text)
    }
}
