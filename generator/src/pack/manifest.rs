//! `pack.yaml` as it is written. The doc comments here are the JSON Schema's descriptions and the
//! reference's text.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::text;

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
    pub host: Option<HostFacts>,
    /// What the pack renders.
    pub outputs: Vec<Output>,
    /// What the pack has to say about a policy.
    #[serde(default)]
    pub checks: Vec<Check>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HostFacts {
    /// The host's name in prose. Default: the pack's name.
    pub title: String,
    /// The host's user-wide folder, which the `user` paths of outputs are relative to.
    pub home: Option<Home>,
    /// The efforts that the host takes, weakest first. Default: any.
    pub efforts: Vec<String>,
    /// The known models. Any other id draws a warning. Default: any id, with no warning.
    pub models: Vec<Models>,
    /// Model ids that the host replaces, to the id that it sends.
    pub aliases: IndexMap<String, String>,
    /// Names that a role cannot have.
    pub reserved: Vec<String>,
    /// How the host finds and reads role files.
    pub agents: Option<Agents>,
    /// A template for one line that tells a main agent how to start a role on this host.
    pub start: Option<String>,
    /// A template of the arguments that run `role` in a process of its own, as a JSON list.
    pub args: Option<String>,
    /// Which keys of `hosts.<host>.settings` `install` may write, and with which flag. Any other
    /// takes `--all-settings`.
    pub settings: SettingKinds,
    /// The host's folder for each kind of mirror.
    pub mirrors: IndexMap<String, Paths>,
    /// How the host holds each promise of a policy, for the table of hosts.
    pub supports: IndexMap<String, String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SettingKinds {
    /// Dotted keys that need no flag, since they run nothing, send nothing elsewhere and grant
    /// nothing. A key stands for all below it, and `*` for any one key.
    pub harmless: Vec<String>,
    /// Those for the main agent's model and effort, which take `--set-main`.
    pub main: Vec<String>,
    /// Those for approvals and the sandbox, which take `--full-access`.
    pub access: Vec<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Home {
    /// Places to try first, such as `$XDG_CONFIG_HOME/acme`. One counts if its variable is set.
    #[serde(default)]
    pub env: Vec<String>,
    /// The folder otherwise, relative to the user's home.
    pub default: String,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Models {
    /// Model ids.
    pub ids: Vec<String>,
    /// The efforts that these take. Default: all of the host's.
    pub efforts: Option<Vec<String>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Agents {
    /// The project folders that the host searches.
    pub folders: Vec<String>,
    /// How a role file's name ends.
    pub suffix: String,
    /// Where a role's values stand in its file. Rendered files are checked against this, and
    /// `import` reads by it.
    #[serde(default)]
    pub fields: Fields,
    /// The other keys that the host knows, which `extra` may set. Default: any.
    pub keys: Option<Vec<String>>,
    /// Keys that people write by mistake, to the key that they mean.
    #[serde(default)]
    pub mistaken: IndexMap<String, String>,
    /// For `import`: globs, relative to a folder, for files that the host passes over.
    #[serde(default)]
    pub skips: Vec<String>,
    /// For `import`: what the host calls a role whose file gives no name. Default: it drops the role.
    pub nameless: Option<Nameless>,
    /// For `import`: the key that lists a role's tools, in any order. Left empty, it allows none.
    pub tools: Option<String>,
    /// For `import`: an expression that says whether a file with these `keys` may start children.
    /// Default: it may.
    pub delegates: Option<String>,
    /// For `import`: the key of a map into which the host gathers the keys that it does not know.
    /// Default: they have no effect.
    pub gathers: Option<String>,
    /// For `import`: a settings file that can declare roles too.
    pub declared: Option<Declared>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Nameless {
    /// The file's name, less its ending.
    Stem,
    /// The file's path below the folder, less its ending.
    Path,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Declared {
    /// The settings file, in a project.
    pub file: String,
    /// Its table that holds a table for each role, by name.
    pub table: String,
    /// The key there for the role's file, relative to the settings file.
    pub path: String,
    /// The keys there that count where the role's file lacks them. No other key is read.
    #[serde(default)]
    pub keys: Vec<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Fields {
    /// The key for the role's name.
    pub name: Option<String>,
    /// The key for its description.
    pub description: Option<String>,
    /// The key for its model id.
    pub model: Option<String>,
    /// The key for its effort.
    pub effort: Option<String>,
    /// The key for its instructions. Default: the text below the frontmatter.
    pub instructions: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Paths {
    /// The folder in a project.
    pub path: Option<String>,
    /// The folder in the host's home.
    pub user: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Output {
    /// What Rolecast owns: the whole `file` (the default), a `block` between two markers, or the
    /// `keys` that the template sets.
    #[serde(default)]
    pub kind: Kind,
    /// Render once for each `role`. Default: once.
    pub each: Option<Each>,
    /// With `each`: go through that host's roles, not the pack's own.
    pub of: Option<String>,
    /// A template for the path in a project. Without it, a project gets no such output.
    pub path: Option<String>,
    /// A template for the path in the host's home. Without it, `install` skips the output.
    pub user: Option<String>,
    /// The template's file, in the pack's folder or under `shared/`.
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
    /// For a file: the host cannot use it through a symbolic link.
    #[serde(default)]
    pub no_link: bool,
    /// This is the main agent's guide, and other outputs may point to it through `guide`.
    #[serde(default)]
    pub guide: bool,
    /// For keys: `hosts.<host>.settings` goes into this file.
    #[serde(default)]
    pub settings: bool,
    /// For keys in JSON: lists in which Rolecast owns only its own entries. `*` matches any one key.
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
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Text,
    Toml,
    Json,
    Jsonc,
    Frontmatter,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Check {
    /// Test each `role`. The roles that match are named in one message. Default: test once.
    pub each: Option<Each>,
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

impl HostFacts {
    pub fn model_ids(&self) -> impl Iterator<Item = &String> + Clone {
        self.models.iter().flat_map(|group| &group.ids)
    }

    /// Whether the id is in the catalogue, or there is none to ask.
    pub fn knows(&self, model: &str) -> bool {
        self.models.is_empty() || self.model_ids().any(|id| id == model)
    }

    /// The efforts that a model takes, or `None` if the pack does not say.
    pub fn efforts_of(&self, model: Option<&str>) -> Option<&[String]> {
        let group = self.models.iter().find(|group| group.ids.iter().any(|id| Some(id.as_str()) == model));
        let own = group.and_then(|group| group.efforts.as_deref());
        own.or((!self.efforts.is_empty()).then_some(&self.efforts))
    }

    /// The id that goes over the wire for a model of the policy.
    pub fn sent_model<'a>(&'a self, model: &'a str) -> &'a str {
        self.aliases.get(model).map_or(model, String::as_str)
    }

    pub fn is_reserved(&self, name: &str) -> bool {
        text::position(name, &self.reserved).is_some()
    }
}

impl Fields {
    /// The keys that hold the role's own fields, by field.
    pub fn keys(&self) -> impl Iterator<Item = (&'static str, &str)> {
        [
            ("name", &self.name),
            ("description", &self.description),
            ("model", &self.model),
            ("effort", &self.effort),
            ("instructions", &self.instructions),
        ]
        .into_iter()
        .filter_map(|(field, key)| Some((field, key.as_deref()?)))
    }
}

impl Format {
    /// The format that a path's ending implies.
    pub fn of(path: &str) -> Format {
        match path.rsplit_once('.').map(|(_, ending)| ending) {
            Some("toml") => Format::Toml,
            Some("json") => Format::Json,
            Some("jsonc") => Format::Jsonc,
            _ => Format::Text,
        }
    }
}
