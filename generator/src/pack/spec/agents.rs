//! How a host finds and reads role files: the `host.agents` section of a manifest. The doc comments
//! here are the JSON Schema's descriptions and the reference's text.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{GrantKeys, Ignored, Loading, Nature};
use crate::format::Format;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Agents {
    /// The project folders that the host searches.
    pub folders: Vec<String>,
    /// The folders of its home that it searches.
    #[serde(default)]
    pub user_folders: Vec<String>,
    /// Other hosts' project folders that it reads too, after its own.
    #[serde(default)]
    pub also_reads: Vec<String>,
    /// A user-level role beats the project's role of the same name.
    #[serde(default)]
    pub user_wins: bool,
    /// It cannot start a role whose file is a symbolic link.
    #[serde(default)]
    pub no_links: bool,
    /// How a role file's name ends.
    pub suffix: String,
    /// Where a role's values stand in its file. Rendered files are checked against this, and
    /// `import` reads by it.
    #[serde(default)]
    pub fields: Fields,
    /// The other keys that the host knows, which `extra` may set. Default: any.
    pub keys: Option<Vec<String>>,
    /// Keys that the host accepts in a role's file, and that have no effect there.
    #[serde(default)]
    pub ignored: Ignored,
    /// What the host makes of the files that it finds.
    #[serde(default)]
    pub loading: Loading,
    /// The settings that give a model and an effort to a role that has none.
    #[serde(default)]
    pub defaults: DefaultKeys,
    /// Keys that people write by mistake, to the key that they mean.
    #[serde(default)]
    pub mistaken: IndexMap<String, String>,
    /// How a role's file gives and withholds tools. Rolecast works out `role.grants` by it, and reads
    /// `extra` and imported files by it.
    pub grants: Option<GrantKeys>,
    /// For a host that has a switch in the place of that: the keys of `role.grants` for each `access`.
    /// With neither, `import` learns the keys by rendering a role of each kind.
    #[serde(default)]
    pub access: IndexMap<String, Map<String, Value>>,
    /// Keys that the template gives every role, whatever it may use.
    #[serde(default)]
    pub always: Map<String, Value>,
    /// Globs, relative to a folder, for files that the host passes over.
    #[serde(default)]
    pub skips: Vec<String>,
    /// What the host calls a role whose file gives no name. Default: it drops the role.
    pub nameless: Option<Nameless>,
    /// The key that lists a role's tools, in any order. Left empty, it allows none.
    pub tools: Option<String>,
    /// For `import`: an expression that says whether an agent with this `name`, `keys` and `body` may start
    /// children, given the project's `settings`.
    /// Default: as `grants` says, or else it may.
    pub delegates: Option<String>,
    /// For `import`: the key of a map into which the host gathers the keys that it does not know.
    /// Default: they have no effect.
    pub gathers: Option<String>,
    /// A table of the host's settings that can name a role's file.
    pub declared: Option<Declared>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DefaultKeys {
    /// The dotted key for the model.
    pub model: Option<String>,
    /// The dotted key for the effort.
    pub effort: Option<String>,
    /// The pack writes `delegation.unnamed` to these keys, if it knows the model.
    pub unnamed: bool,
    /// A role with `model: inherit` gets its parent's model all the same.
    pub inherit_wins: bool,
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
    /// The settings file, in a project. The table counts in the host's other settings files too.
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

impl Agents {
    /// The format of a role's file.
    pub fn format(&self) -> Format {
        match Format::of(&self.suffix) {
            Format::Text => Format::Frontmatter,
            format => format,
        }
    }

    /// For a copy of a built-in pack that says nothing of how its host loads agents. It is the same host.
    pub fn inherit_loading(&mut self, original: &Agents) {
        if self.loading == Loading::default() {
            self.loading = original.loading.clone();
            self.ignored = original.ignored.clone();
            self.defaults = original.defaults.clone();
            self.skips.clone_from(&original.skips);
            self.nameless = original.nameless;
        }
    }

    /// Whether the host passes over a file, given its path below one of the folders.
    pub fn skips(&self, file: &str) -> bool {
        self.skip_patterns().iter().any(|glob| glob.matches(file))
    }

    pub fn skip_patterns(&self) -> Vec<glob::Pattern> {
        self.skips.iter().filter_map(|glob| glob::Pattern::new(glob).ok()).collect()
    }

    /// Whether a role's file may have this key, with or without effect.
    pub fn accepts(&self, key: &str) -> bool {
        let Some(keys) = &self.keys else { return true };
        keys.iter().any(|known| known == key)
            || self.fields.keys().any(|(_, native)| native == key)
            || self.ignored.lists(key)
    }

    pub fn says_how_to_grant(&self) -> bool {
        self.grants.is_some() || !self.access.is_empty()
    }

    /// Whether a key of a role's file has a say in what the role may use.
    pub fn is_grant_key(&self, key: &str) -> bool {
        let mut keys: Vec<&String> =
            self.tools.iter().chain(self.access.values().flat_map(Map::keys)).collect();
        if let Some(grants) = &self.grants {
            keys.extend(grants.deny.iter().chain(&grants.skills).chain(&grants.turns));
            keys.extend(grants.rules.iter().flat_map(|rules| rules.switches.iter().chain([&rules.key])));
        }
        keys.iter().any(|known| *known == key)
    }

    /// What an agent with this name and these keys is to the host.
    pub fn nature(&self, name: &str, keys: &Map<String, Value>) -> Nature {
        match self.loading.natures.iter().find(|rule| rule.matches(name, keys)) {
            Some(rule) => rule.is,
            None => Nature::Subagent,
        }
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
