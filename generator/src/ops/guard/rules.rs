//! The rules file, and how those of a project and of the user's home add up.

use std::path::PathBuf;

use indexmap::IndexMap;
use serde::Deserialize;

use crate::policy::{Access, History};

const VERSION: u32 = 1;

#[derive(Deserialize)]
pub struct Rules {
    version: u32,
    pub role_required: bool,
    pub history: History,
    /// By the name that the host knows.
    pub roles: IndexMap<String, Rule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub access: Option<Access>,
    #[serde(default)]
    pub delegate: bool,
    #[serde(default)]
    pub returns: Vec<String>,
    /// The arguments of a spawn that a caller may not set.
    #[serde(default)]
    pub fixed: Vec<String>,
}

impl Rules {
    pub fn parse(text: &str) -> Result<Rules, String> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        let text = text.trim_start_matches('\u{feff}');
        match serde_json::from_str::<Rules>(text) {
            Ok(rules) if rules.version == VERSION => Ok(rules),
            // Another version may have any other shape.
            other => Err(match serde_json::from_str(text) {
                Ok(Header { version }) if version != VERSION => {
                    format!("they are of version {version}, and the Rolecast on PATH reads only {VERSION}")
                }
                _ => other.err().map(|error| error.to_string()).unwrap_or_default(),
            }),
        }
    }
}

/// The host's folders that bear on a call, the nearest first.
pub struct Layers(pub Vec<Layer>);

pub struct Layer {
    pub rules: Result<Option<Rules>, Unreadable>,
    /// Whether the folder has a file for an agent of this name.
    pub defines: Box<dyn Fn(&str) -> bool>,
}

pub struct Unreadable {
    pub file: PathBuf,
    pub cause: String,
    /// The command that writes the file afresh.
    pub repair: &'static str,
}

impl Layer {
    /// The folder has no rules file.
    pub fn is_empty(&self) -> bool {
        matches!(self.rules, Ok(None))
    }
}

impl Layers {
    pub fn unreadable(&self) -> Option<&Unreadable> {
        self.0.iter().find_map(|layer| layer.rules.as_ref().err())
    }

    /// The rules for a child that has no role.
    pub fn nearest(&self) -> Option<&Rules> {
        self.0.iter().find(|layer| !layer.is_empty())?.rules.as_ref().ok()?.as_ref()
    }

    /// A role, with the rules that it is from. As in the host, a nearer agent replaces a farther one
    /// of the same name, also when it is in no policy.
    pub fn role(&self, name: &str, is_alias: impl Fn(&str) -> bool) -> Option<(&Rules, &str, &Rule)> {
        for layer in &self.0 {
            if let Some(rules) = layer.rules.as_ref().ok()? {
                let exact = rules.roles.get_key_value(name);
                if let Some((name, rule)) =
                    exact.or_else(|| rules.roles.iter().find(|(own, _)| is_alias(own)))
                {
                    return Some((rules, name, rule));
                }
            }
            if (layer.defines)(name) {
                break;
            }
        }
        None
    }
}
