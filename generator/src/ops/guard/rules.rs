//! Reads the guard's rules file.

use indexmap::IndexMap;
use serde::Deserialize;

use crate::pack::{Access, Delegate, Grants, McpGrant};
use crate::policy::History;

const VERSION: u32 = 1;

/// In a list of MCP grants, this stands for all that the parent has.
const EVERY_SERVER: &str = "*";

#[derive(Deserialize)]
pub struct Rules {
    version: u32,
    pub role_required: bool,
    pub history: History,
    /// The roles, by the name that the host knows.
    pub roles: IndexMap<String, Rule>,
}

/// What one role may and must do.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    access: Option<Access>,
    #[serde(default)]
    delegate: bool,
    /// With `delegate`, the only roles that it may start.
    delegates_to: Option<Vec<String>>,
    /// The MCP servers, or `server/tool`, that it may call. Without it, that follows from `access`.
    mcp: Option<Vec<String>>,
    web: Option<bool>,
    /// The only skills that it may invoke.
    skills: Option<Vec<String>>,
    #[serde(default)]
    pub returns: Vec<String>,
    /// The arguments of a spawn that a caller may not set.
    #[serde(default)]
    pub fixed: Vec<String>,
}

/// The part of the file that every version has.
#[derive(Deserialize)]
struct Header {
    version: u32,
}

impl Rules {
    /// The error says why the rules cannot be read.
    pub fn parse(text: &str) -> Result<Rules, String> {
        let text = text.trim_start_matches('\u{feff}');
        match serde_json::from_str::<Rules>(text) {
            Ok(rules) => {
                check_version(rules.version)?;
                Ok(rules)
            }
            Err(error) => {
                // Another version may have any other shape, and the version is then the real cause.
                if let Ok(header) = serde_json::from_str::<Header>(text) {
                    check_version(header.version)?;
                }
                Err(error.to_string())
            }
        }
    }
}

impl Rule {
    pub fn grants(&self) -> Grants {
        let delegate = match &self.delegates_to {
            _ if !self.delegate => Delegate::No,
            Some(names) => Delegate::only(names.clone()),
            None => Delegate::Any,
        };
        let mut grants = Grants {
            access: self.access,
            web: self.web,
            skills: self.skills.clone(),
            delegate,
            ..Grants::default()
        };
        grants.mcp = match &self.mcp {
            None => grants.default_mcp(),
            Some(list) if list.iter().any(|grant| grant == EVERY_SERVER) => None,
            Some(list) => Some(list.iter().map(|grant| McpGrant::parse(grant)).collect()),
        };
        grants
    }
}

fn check_version(version: u32) -> Result<(), String> {
    if version != VERSION {
        return Err(format!("they are of version {version}, and the Rolecast on PATH reads only {VERSION}"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Files like this one are committed in users' repositories.
    const VERSION_1: &str = r#"{
  "version": 1,
  "role_required": true,
  "history": "on-request",
  "roles": {
    "reviewer": { "delegate": false, "access": "read-only", "returns": ["PASS"], "fixed": ["model"] },
    "lead": { "delegate": true }
  }
}
"#;

    #[test]
    fn version_1_is_read_however_an_editor_saves_it() {
        let with_bom_and_crlf = format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n"));
        for text in [VERSION_1, &with_bom_and_crlf] {
            let rules = Rules::parse(text).unwrap();
            assert!(rules.role_required);
            assert_eq!(rules.history, History::OnRequest);
            assert!(!rules.roles["reviewer"].grants().may_run());
            assert_eq!(rules.roles["reviewer"].returns, ["PASS"]);
            assert_eq!(rules.roles["reviewer"].fixed, ["model"]);
            assert!(rules.roles["lead"].delegate);
            assert!(rules.roles["lead"].grants().may_edit());
        }
    }

    #[test]
    fn another_version_is_named_whatever_its_shape() {
        let same_shape = VERSION_1.replace(r#""version": 1"#, r#""version": 2"#);
        for text in [&same_shape, r#"{ "version": 2, "roles": [] }"#] {
            let cause = Rules::parse(text).err().unwrap();
            assert!(cause.starts_with("they are of version 2"), "{cause}");
        }
    }
}
