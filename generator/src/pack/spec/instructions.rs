//! How a host finds its standing instructions.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Instructions {
    /// What it reads in each folder from the repository's root to where it starts.
    pub project: Vec<Arc<InstructionFiles>>,
    /// What it reads in its home.
    pub user: Vec<Arc<InstructionFiles>>,
    /// It also reads the folders above the repository.
    pub beyond_repository: bool,
    /// It also reads the one folder that holds the repository.
    pub beside_repository: bool,
    /// The setting that lists globs for absolute paths which it leaves out.
    pub excludes: Option<String>,
    /// Texts for which it passes over a whole file of a project.
    pub spoilers: Vec<Spoiler>,
    /// How much of a project's files it reads, all together.
    pub limit: Option<Limit>,
    /// The setting to which Rolecast may add a file's name, so that the host reads that file.
    pub list: Option<String>,
    /// The names that Rolecast puts first where it starts that list.
    pub list_starts: Vec<String>,
    /// How it follows `@path`. Default: it does not.
    pub imports: Option<Imports>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct InstructionFiles {
    /// Paths or globs, which may start with `~/`. `{dotted.key}` stands for the names in that setting.
    pub files: Vec<String>,
    /// In each folder, only the first that is there is read.
    pub first: bool,
    /// None is read if one of these files is there, in any of the folders.
    pub unless: Vec<String>,
    /// None is read if this dotted setting names files.
    pub unless_setting: Option<String>,
    /// A file with no text counts as absent, also under `unless`.
    pub skips_blank: bool,
    /// Which names of a setting count: `any` (the default), `bare`, `relative` or `absolute`.
    pub names: Names,
    /// Only the names in the user's own settings count, and not those in a project's.
    pub own_settings: bool,
    /// In which of a project's folders these are read: `all` (the default), the repository's `root`, the
    /// host's `start`, both `ends`, or those `between`.
    pub folders: Folders,
    /// What makes two arrivals one. Default `nothing`.
    pub once_by: Sameness,
    /// Keys of the frontmatter that list globs, and so keep a file back until the work reaches those.
    pub scoped_by: Vec<String>,
    /// The globs there that stand for every file.
    pub unscoped: Vec<String>,
    /// The key that must be `true` for a file to arrive at the start. It is read from its own line,
    /// since such frontmatter need not be YAML.
    pub always_by: Option<String>,
    /// Frontmatter that makes the host pass over a file.
    pub opt_out: Map<String, Value>,
    /// A link to a file outside the folder in which the host starts is passed over.
    pub links_below_start: bool,
    /// Any link is passed over.
    pub skips_links: bool,
    /// The host follows no import in these.
    pub no_imports: bool,
    /// Variables that switch these off.
    pub off_by: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Names {
    #[default]
    Any,
    /// Those with no `/`.
    Bare,
    /// Those that start with `/` or `~/`.
    Absolute,
    /// All others.
    Relative,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Folders {
    #[default]
    All,
    /// The repository's root, and the folder in which the host starts.
    Ends,
    /// All but those two.
    Between,
    Root,
    Start,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Sameness {
    #[default]
    Nothing,
    Path,
    /// The real file behind any links.
    File,
    Content,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Spoiler {
    /// The text.
    pub text: String,
    /// It does no harm right after this one.
    pub unless_after: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Limit {
    /// The number of bytes, unless the setting gives another.
    pub bytes: usize,
    /// The setting, which Rolecast raises where its block would push out the user's text.
    pub setting: String,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Imports {
    /// How many imports in a row it follows.
    pub hops: usize,
    /// A project's imports must stay below the folder in which it starts. Default: in the repository.
    pub below_start: bool,
    /// The home's imports may lead anywhere, and start with `~/`. Default: they stay in the home.
    pub home_roams: bool,
    /// Punctuation after a path is no part of it.
    pub trims_punctuation: bool,
    /// An import may follow `(` as well as white space.
    pub after_bracket: bool,
    /// It passes over imports in HTML comments.
    pub skips_comments: bool,
    /// The imports of a linked file start from the folder of the link's target.
    pub from_target: bool,
    /// What an import counts as. Default `part`.
    pub counts_as: ImportKind,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ImportKind {
    /// A part of the file that it stands in, once for each such file.
    #[default]
    Part,
    /// Text that is pasted in at every mention.
    Text,
    /// A file like any other, which arrives once in all.
    File,
}

impl Instructions {
    /// Whether a new file, or more text in one, can keep the host from another.
    pub fn can_lose_files(&self) -> bool {
        self.limit.is_some() || self.project.iter().any(|source| source.first || !source.unless.is_empty())
    }

    /// The names of the files that it reads right in a project's folders.
    pub fn file_names(&self) -> impl Iterator<Item = &str> {
        let names = self.project.iter().flat_map(|source| &source.files).map(String::as_str);
        names.filter(|name| !name.contains(['/', '{', '*']))
    }
}

impl Spoiler {
    pub fn is_in(&self, file: &str) -> bool {
        let is_excused =
            |at: usize| self.unless_after.as_ref().is_some_and(|mark| file[..at].ends_with(mark));
        file.match_indices(&self.text).any(|(at, _)| !is_excused(at))
    }
}
