//! How a host's files hold rules: the `host.rules` section of a manifest. The doc comments here are
//! the JSON Schema's descriptions and the reference's text.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RuleFiles {
    /// The project folders that hold its own rules. `instructions` says when it reads them.
    pub folders: Vec<String>,
    /// The same in its home.
    pub user_folders: Vec<String>,
    /// How a rule file's name ends.
    pub suffix: String,
    /// Where a rule's values stand in its frontmatter.
    pub fields: RuleFields,
    /// The globs are one text with commas between them. Default: a list.
    pub as_text: bool,
    /// It does not know `{a,b}` in a glob, so each choice gets a glob of its own.
    pub no_braces: bool,
    /// A glob with no `/` matches only at the top, so `**/` is put before it.
    pub anchored: bool,
    /// Keys for a rule that has `paths`.
    pub scoped: Map<String, Value>,
    /// Keys for a rule that has none.
    pub unscoped: Map<String, Value>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RuleFields {
    /// The key of its globs.
    pub paths: Option<String>,
    /// The key of its description.
    pub description: Option<String>,
}

impl RuleFiles {
    /// The frontmatter of a rule, before any `extra`.
    pub fn keys(&self, description: &str, paths: &[String]) -> Map<String, Value> {
        let mut keys = Map::new();
        if let Some(key) = &self.fields.description
            && !description.is_empty()
        {
            keys.insert(key.clone(), description.into());
        }
        if paths.is_empty() {
            keys.extend(self.unscoped.clone());
            return keys;
        }
        if let Some(key) = &self.fields.paths {
            let globs = self.globs(paths);
            keys.insert(key.clone(), if self.as_text { globs.join(",").into() } else { globs.into() });
        }
        keys.extend(self.scoped.clone());
        keys
    }

    fn globs(&self, paths: &[String]) -> Vec<String> {
        let mut globs = Vec::new();
        for path in paths {
            let is_bare = !path.contains('/') && path != "**";
            let glob = if self.anchored && is_bare { format!("**/{path}") } else { path.clone() };
            if self.no_braces {
                globs.extend(without_braces(&glob));
            } else {
                globs.push(glob);
            }
        }
        globs
    }
}

/// A glob for each choice in `{a,b}`.
pub fn without_braces(glob: &str) -> Vec<String> {
    let Some((head, after)) = glob.split_once('}') else { return vec![glob.to_owned()] };
    let Some((before, choices)) = head.rsplit_once('{') else { return vec![glob.to_owned()] };
    let mut globs = Vec::new();
    for choice in choices.split(',') {
        for plain in without_braces(&format!("{before}{choice}{after}")) {
            if !globs.contains(&plain) {
                globs.push(plain);
            }
        }
    }
    globs
}
