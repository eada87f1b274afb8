//! A role as one Markdown file: its keys in the frontmatter, its instructions in the body, and the
//! file's stem as its name.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::additions::{self, Addition, Sheet};
use super::layers::{child, sets};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::path::file_name;
use crate::base::source::{Origin, Place, Source};
use crate::format::document::split_frontmatter;
use crate::format::yaml::{self, Budget};

const INSTRUCTIONS: &str = "instructions";

pub(super) struct RoleFile {
    pub id: String,
    /// A map: what the frontmatter says.
    keys: Value,
    whole: Arc<Source>,
    /// The file without its body. That is a YAML document in which every key is in its own line and column.
    frontmatter: Arc<Source>,
    /// The offset of the opening `---`.
    start: usize,
    /// The offset of the body's first line that is not blank, if it has one.
    body_start: Option<usize>,
}

impl RoleFile {
    pub fn id_of(source: &Source) -> &str {
        let name = file_name(source.origin.file().unwrap_or_default());
        name.rsplit_once('.').map_or(name, |(stem, _)| stem)
    }

    /// Whether the file describes its folder. One with frontmatter may be a role that writes such pages.
    pub fn is_readme(source: &Source) -> bool {
        let stem = RoleFile::id_of(source);
        let has_name = stem.eq_ignore_ascii_case("readme") || stem.starts_with("README");
        has_name && !source.text.trim_start().starts_with("---")
    }

    pub fn read(whole: Arc<Source>, budget: &Budget) -> Result<RoleFile> {
        let text = &whole.text;
        let from_rule = without_blank_lines(text);
        let start = text.len() - from_rule.len();
        let Some((written, body)) = split_frontmatter(from_rule) else {
            return Err(no_frontmatter(&whole, start).into());
        };
        let body = without_blank_lines(body);
        budget.spend(body.len())?;

        // YAML refuses a tab even in a blank line, so only the line breaks above the rule are kept.
        let blank_lines = "\n".repeat(text[..start].matches('\n').count());
        let frontmatter = Source::new(whole.origin.clone(), format!("{blank_lines}---\n{written}"));
        let keys = match yaml::parse(&frontmatter, budget)? {
            Value::Null => Value::Object(Map::new()),
            Value::Object(keys) => Value::Object(keys),
            _ => {
                let problem = Diagnostic::error(Code::BadValue, "the frontmatter is not a map of keys")
                    .help("write a line such as `description: Reviews a change.`");
                return Err(problem.at(Place::value(&frontmatter, &[""; 0])).into());
            }
        };
        let body_start = if body.is_empty() { None } else { Some(text.len() - body.len()) };
        let id = RoleFile::id_of(&whole).to_owned();
        let mut file = RoleFile { id, keys, whole, frontmatter, start, body_start };
        file.drop_own_name()?;
        file.require_one_text()?;
        Ok(file)
    }

    /// Most hosts' files state their own name, and so do many that people write from habit.
    fn drop_own_name(&mut self) -> Result<()> {
        let Some(name) = child(&self.keys, "name") else { return Ok(()) };
        if !name.is_null() && *name != *self.id {
            let message = format!("this role is called `{}`, after its file", self.id);
            let help =
                "remove `name`, or rename the file; under `hosts.<host>` it sets the name that a host shows";
            let place = Place::value(&self.frontmatter, &["name"]);
            return Err(Diagnostic::error(Code::BadName, message).help(help).at(place).into());
        }
        if let Value::Object(keys) = &mut self.keys {
            keys.retain(|key, _| !key.eq_ignore_ascii_case("name"));
        }
        Ok(())
    }

    fn require_one_text(&self) -> Result<()> {
        if self.body_start.is_none() || child(&self.keys, INSTRUCTIONS).is_none() {
            return Ok(());
        }
        let problem =
            Diagnostic::error(Code::Duplicate, "this role has its instructions in the body already")
                .help("remove the key, or the text below the frontmatter");
        Err(problem.at(Place::value(&self.frontmatter, &[INSTRUCTIONS]).key()).into())
    }

    pub fn origin(&self) -> &Origin {
        &self.whole.origin
    }

    /// Takes the additions out of its keys, which are about to be laid over `tree`.
    pub fn take_additions(&mut self, tree: &Value, problems: &mut Diagnostics) -> Vec<Addition> {
        let sheet = Sheet { source: &self.frontmatter, written_at: &[], laid_at: &["roles", &self.id] };
        sheet.take(&mut self.keys, tree, problems)
    }

    /// The role as it would stand under `roles`.
    pub fn role(&self) -> Value {
        let mut role = self.keys.clone();
        if let Some(start) = self.body_start {
            role[INSTRUCTIONS] = self.whole.text[start..].into();
        }
        role
    }

    /// Whether the file has a whole value for one of the role's keys.
    pub fn gives(&self, key: &str) -> bool {
        self.body_at(&[key]).is_some() || gives(&self.keys, key)
    }

    /// Whether the file gives the value at a key path below the role.
    pub fn sets(&self, path: &[&str]) -> bool {
        self.body_at(path).is_some() || sets(&self.keys, path)
    }

    /// Where that value is written. The role as a whole is at the line that opens it.
    pub fn place(&self, path: &[&str]) -> Place {
        if path.is_empty() {
            return Place::line(&self.whole, self.start);
        }
        match self.body_at(path) {
            Some(start) => Place::line(&self.whole, start),
            None => Place::value(&self.frontmatter, path),
        }
    }

    fn body_at(&self, path: &[&str]) -> Option<usize> {
        if path.first()?.eq_ignore_ascii_case(INSTRUCTIONS) { self.body_start } else { None }
    }
}

/// Whether a role has a whole value for a key, and does not just add to one.
pub(super) fn gives(role: &Value, key: &str) -> bool {
    child(role, key).is_some_and(|value| !additions::is_addition(value))
}

/// The text from its first line that is not blank. That line keeps its indent.
fn without_blank_lines(mut text: &str) -> &str {
    while let Some(line) = text.split_inclusive('\n').next()
        && line.trim().is_empty()
    {
        text = &text[line.len()..];
    }
    text
}

fn no_frontmatter(file: &Arc<Source>, start: usize) -> Diagnostic {
    let is_opened = file.text[start..].lines().next().is_some_and(|line| line.trim_end() == "---");
    let problem = if is_opened {
        Diagnostic::error(Code::Syntax, "this frontmatter is never closed")
            .help("put a `---` line between the keys and the instructions")
    } else {
        Diagnostic::error(Code::Syntax, "a role's file starts with its keys, between two `---` lines")
            .help("if this file is no role, leave it out of `include` with an entry `\"!PATH\"`")
    };
    problem.at(Place::line(file, start))
}
