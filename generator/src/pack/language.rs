//! The languages of the packs' own wording.

use std::collections::HashMap;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::builtin;
use crate::format::yaml;

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    #[default]
    En,
    Ja,
}

/// Each English phrase of the built-in packs, in Japanese.
static JAPANESE: LazyLock<HashMap<String, String>> = LazyLock::new(|| {
    let table = builtin::template_source("shared/ja.yaml").expect("the phrase table is built in");
    yaml::read(&table).expect("a test reads the phrase table")
});

impl Language {
    /// An English phrase in this language. One that the table lacks stays as it is, so that a pack
    /// of the user's can use `t` too.
    pub fn phrase(self, english: &str) -> &str {
        match self {
            Language::En => english,
            Language::Ja => JAPANESE.get(english).map_or(english, String::as_str),
        }
    }
}
