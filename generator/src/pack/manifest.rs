//! `pack.yaml` as it is written. The doc comments here are the JSON Schema's descriptions and the
//! reference's text.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::HostSpec;
use crate::format::Format;

/// A Rolecast pack: the files of one target, and what is known of its host.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    /// The version of this format and of the template context: 1.
    pub version: u32,
    /// The pack's name, and its host's key in a policy. Default: the folder's name.
    pub name: Option<String>,
    /// One line for `rolecast pack list`.
    #[serde(default)]
    pub description: String,
    /// Built-in hosts whose roles the templates read through `hosts`, targets or not.
    #[serde(default)]
    pub needs: Vec<String>,
    /// Makes the pack a host, with model ids and overrides of its own in a policy.
    pub host: Option<HostSpec>,
    /// What the pack renders.
    pub outputs: Vec<Output>,
    /// What the pack has to say about a policy.
    #[serde(default)]
    pub checks: Vec<Check>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Output {
    /// What Rolecast owns: the whole `file` (the default), a `block` between two markers, or the
    /// `keys` that the template sets.
    #[serde(default)]
    pub kind: Kind,
    /// Render once for each `role`, `rule` or `command`. The first such file is the one that the host
    /// loads. Default: once.
    pub each: Option<Each>,
    /// With `each: role`: go through that host's roles, not the pack's own.
    pub of: Option<String>,
    /// A template for the path in a project. Without it, a project gets no such output.
    pub path: Option<String>,
    /// A template for the path in the host's home. Without it, `install` skips the output.
    pub user: Option<String>,
    /// For a file whose plain `path` names Rolecast: the path that `detach` moves it to.
    pub detached: Option<String>,
    /// The template's file: one in the pack's folder, `shared/FILE`, `PACK/FILE` for a built-in
    /// pack, or `../PACK/FILE` for a pack beside this one.
    pub template: String,
    /// An expression: the output is rendered only if it is true.
    pub when: Option<String>,
    /// What the text must parse as. Default: by the path's ending, for `.toml`, `.json` and `.jsonc`.
    pub format: Option<Format>,
    /// Past this many bytes, the template is rendered again with `brief` set.
    pub budget: Option<usize>,
    /// For a block: the host reads only this many bytes of a project's file.
    pub within: Option<usize>,
    /// For a block: the setting, as `FILE#DOTTED.KEY`, by which a project changes `within`.
    pub within_key: Option<String>,
    /// For a standing text from `shared/`: Rolecast puts it wherever the host gets it once and loses
    /// nothing by it, going by `host.instructions`. `path` is tried first.
    #[serde(default)]
    pub movable: bool,
    /// With `movable`: other hosts' files in a project that are tried next.
    #[serde(default)]
    pub shares: Vec<String>,
    /// For a file: the host cannot use it through a symbolic link.
    #[serde(default)]
    pub no_link: bool,
    /// This is the main agent's guide, and other outputs may point to it through `guide`.
    #[serde(default)]
    pub guide: bool,
    /// For keys: `hosts.<host>.settings` goes into this file.
    #[serde(default)]
    pub settings: bool,
    /// For keys: the policy's MCP servers go into this file, as `host.servers` says.
    #[serde(default)]
    pub servers: bool,
    /// For keys: lists in which Rolecast owns only its own entries. `*` matches any one key.
    #[serde(default)]
    pub lists: Vec<String>,
    /// For keys: set each only where the user's file already has its table.
    #[serde(default)]
    pub amend: bool,
    /// For keys: dotted keys to remove, each with the expression that says when.
    #[serde(default)]
    pub retire: IndexMap<String, String>,
    /// For keys: dotted keys of `hosts.<host>.settings` to leave out with a warning, each with the
    /// expression that says when.
    #[serde(default)]
    pub withhold: IndexMap<String, String>,
    /// For keys: dotted keys that must not be in the file, each with the expression that says when.
    #[serde(default)]
    pub refuse: IndexMap<String, String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    #[default]
    File,
    Block,
    Keys,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Each {
    Role,
    Rule,
    Command,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum EachRole {
    Role,
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Check {
    /// Test each `role`. The roles that match are named in one message. Default: test once.
    pub each: Option<EachRole>,
    /// With `each`: go through that host's roles, not the pack's own.
    pub of: Option<String>,
    /// An expression: the message is given if it is true.
    pub when: String,
    /// An `error` (the default) refuses the policy. A `note` says what the host cannot express.
    #[serde(default)]
    pub level: Level,
    /// The name by which scripts know it and a policy can `allow` it. Default `pack-check`.
    pub code: Option<String>,
    /// A template for what is wrong.
    pub message: String,
    /// A template for how to fix it.
    pub help: Option<String>,
    /// The dotted key to point at: in the role with `each`, else in the policy.
    pub at: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    #[default]
    Error,
    Warning,
    Note,
}

impl Output {
    /// Whether it is the text that a main agent reads on every turn, as every pack can have it.
    pub fn is_standing_text(&self) -> bool {
        self.each.is_none()
            && ["shared/standing.md.j2", "shared/rules.md.j2"].contains(&self.template.as_str())
    }
}

impl Kind {
    pub fn as_str(self) -> &'static str {
        match self {
            Kind::File => "file",
            Kind::Block => "block",
            Kind::Keys => "keys",
        }
    }
}
