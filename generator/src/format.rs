//! Reading, quoting and splicing each format that a policy or a host uses.

pub mod document;
pub mod gitignore;
pub mod json;
pub mod layout;
pub mod markdown;
pub mod quote;
pub mod shell;
pub mod splice;
pub mod yaml;

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Text,
    Toml,
    Json,
    Jsonc,
    Frontmatter,
}

impl Format {
    /// The format that a path's ending implies.
    pub fn of(path: &str) -> Format {
        match path.rsplit_once('.') {
            Some((_, "toml")) => Format::Toml,
            Some((_, "json")) => Format::Json,
            Some((_, "jsonc")) => Format::Jsonc,
            _ => Format::Text,
        }
    }
}
