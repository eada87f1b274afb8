//! How a host finds its skills.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Skills {
    /// The folders in a project that hold a folder for each skill, weakest first.
    pub project: Vec<String>,
    /// The same in its home. They may start with `~/`.
    pub user: Vec<String>,
    /// It reads a project's only in the folder in which it starts.
    pub only_at_start: bool,
    /// It also finds skills in folders further down.
    pub nested: bool,
    /// A skill is known by its folder, whatever `name` it gives.
    pub by_folder: bool,
    /// The keys of the frontmatter without which it drops a skill.
    pub needs: Vec<String>,
    /// What it asks of the frontmatter. Default `any`.
    pub frontmatter: SkillFrontmatter,
    /// It passes over a `SKILL.md` that is a symbolic link.
    pub no_links: bool,
    /// The key that keeps a skill from the model if it is `true`.
    pub user_only: Option<String>,
    /// The key without which the model is not told of a skill.
    pub listed_with: Option<String>,
    /// Variables, each with the folders that it switches off.
    pub off_by: IndexMap<String, Vec<String>>,
    /// A user-level skill beats the project's.
    pub user_wins: bool,
    /// What comes of one name in two places. Default `strongest`.
    pub repeated: Repeated,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Repeated {
    #[default]
    Strongest,
    /// The strongest wins, with a warning at each start.
    Warns,
    /// Any one of them wins.
    Contested,
    /// Both are listed, and neither can be called by name.
    Twice,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SkillFrontmatter {
    #[default]
    Any,
    /// It starts at the file's first byte, with no byte order mark before it.
    FirstByte,
    /// It is there, and is valid YAML.
    Yaml,
}
