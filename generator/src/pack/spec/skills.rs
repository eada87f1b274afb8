//! How a host finds its skills.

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
    /// It drops a skill with no frontmatter.
    pub needs_frontmatter: bool,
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
