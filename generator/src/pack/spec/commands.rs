//! How a host finds and reads the commands that a person starts: the `host.commands` section of a
//! manifest. The doc comments here are the JSON Schema's descriptions and the reference's text.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

/// In a policy's command, what the person typed after its name.
pub const ARGUMENTS: &str = "$ARGUMENTS";

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CommandFiles {
    /// The project folders that hold a file for each command, weakest first.
    pub folders: Vec<String>,
    /// The same in its home.
    pub user_folders: Vec<String>,
    /// Other hosts' project folders that it reads too. They are weaker than its own.
    pub also_reads: Vec<String>,
    /// How a command file's name ends. Several, if it reads several formats.
    pub suffixes: Vec<String>,
    /// What stands for `/` in the name of a command in a folder further down. Default `/`.
    pub separator: Option<String>,
    /// A user-level command beats the project's.
    pub user_wins: bool,
    /// Whether a person starts a skill in the same way, and if so whether that is `weaker` or
    /// `stronger` than a command file of its name. Default `apart`.
    pub skills: SkillsAsCommands,
    /// What a person types before a command's name. Default `/`.
    pub prefix: Option<String>,
    /// Where a command's values stand in its file.
    pub fields: CommandFields,
    /// Keys for every command.
    pub always: Map<String, Value>,
    /// Keys for a command that has a role, beside `fields.role`.
    pub with_role: Map<String, Value>,
    /// What it replaces with the person's words. Default: nothing, and they arrive beside the text.
    pub argument: Option<String>,
    /// All else that it acts on in a command's text, in the order in which Rolecast sees to them.
    pub expands: Vec<Expansion>,
    /// Its own commands that one of the same name replaces.
    pub built_in: Vec<String>,
    /// Those that keep their name.
    pub reserved: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SkillsAsCommands {
    #[default]
    Apart,
    Weaker,
    Stronger,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CommandFields {
    /// The key of its name, where a command is written as a skill. It then always gets a description.
    pub name: Option<String>,
    /// The key of its description.
    pub description: Option<String>,
    /// The key by which the host itself starts a role. Default: the text asks the main agent to.
    pub role: Option<String>,
    /// The key of its text. Default: the text is below the frontmatter.
    pub text: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Expansion {
    /// The characters that the host acts on.
    pub text: String,
    /// Only before a digit.
    #[serde(default)]
    pub before_digit: bool,
    /// Only at the start, or after white space.
    #[serde(default)]
    pub after_space: bool,
    /// Not right after this text.
    pub unless_after: Option<String>,
    /// What to write in their place, so that they stay text. Default: the policy is refused.
    pub write: Option<String>,
    /// They can make the host run a program, so `verify` starts no command that has them.
    #[serde(default)]
    pub runs: bool,
}

impl CommandFiles {
    /// What a person types to start a command.
    pub fn call(&self, name: &str) -> String {
        format!("{}{name}", self.prefix.as_deref().unwrap_or("/"))
    }

    /// The keys of a command's file, before any `extra` and without its text. `role` is the host's name for it.
    pub fn keys(&self, name: &str, description: &str, role: Option<&str>) -> Map<String, Value> {
        let mut keys = Map::new();
        for (key, value) in [(&self.fields.name, name), (&self.fields.description, description)] {
            if let Some(key) = key
                && !value.is_empty()
            {
                keys.insert(key.clone(), value.into());
            }
        }
        if let (Some(key), Some(role)) = (&self.fields.role, role) {
            keys.insert(key.clone(), role.into());
            keys.extend(self.with_role.clone());
        }
        keys.extend(self.always.clone());
        keys
    }

    /// A policy's text as the host has to be given it, so that it replaces only [`ARGUMENTS`]. The
    /// error is the piece of the text that cannot be kept from the host.
    pub fn escape(&self, text: &str) -> Result<String, String> {
        // The host's own placeholder is text where the author wrote it, and must not be where Rolecast does.
        let (before, after): (Vec<_>, Vec<_>) =
            self.expands.iter().partition(|expansion| self.argument.as_ref() == Some(&expansion.text));
        let mut text = text.to_owned();
        for expansion in before {
            text = expansion.escape(&text)?;
        }
        if let Some(argument) = &self.argument {
            text = text.replace(ARGUMENTS, argument);
        }
        for expansion in after {
            text = expansion.escape(&text)?;
        }
        Ok(text)
    }

    /// Whether a text might make the host run a program. What stands before the characters is not
    /// asked, since a placeholder can change that.
    pub fn may_run_program(&self, text: &str) -> bool {
        let mut risks = self.expands.iter().filter(|expansion| expansion.runs);
        risks.any(|risk| text.match_indices(&risk.text).any(|(at, _)| risk.fits_rest(&text[at..])))
    }
}

impl Expansion {
    fn escape(&self, text: &str) -> Result<String, String> {
        let mut escaped = String::new();
        let mut done = 0;
        for (at, found) in text.match_indices(&self.text) {
            if !self.fits_start(&text[..at]) || !self.fits_rest(&text[at..]) {
                continue;
            }
            let end = at + found.len();
            let Some(replacement) = &self.write else {
                return Err(text[at..end + usize::from(self.before_digit)].to_owned());
            };
            escaped += &text[done..at];
            escaped += replacement;
            done = end;
        }
        Ok(escaped + &text[done..])
    }

    fn fits_start(&self, before: &str) -> bool {
        let is_excused = self.unless_after.as_ref().is_some_and(|mark| before.ends_with(mark));
        !is_excused && (!self.after_space || before.is_empty() || before.ends_with(char::is_whitespace))
    }

    /// `rest` starts with the characters themselves.
    fn fits_rest(&self, rest: &str) -> bool {
        !self.before_digit || rest[self.text.len()..].starts_with(|next: char| next.is_ascii_digit())
    }
}
