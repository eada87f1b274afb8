//! The agents that a host finds, and which of them it runs.
//!
//! `places` lists where the host looks, the strongest place first. `definition` reads what is in
//! each, and `precedence` settles the names that several definitions have.

mod clashes;
mod definition;
mod frontmatter;
mod places;
mod precedence;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value};

pub use self::clashes::{Clash, ClashKind, RoleFile};
use self::definition::DefinitionReader;
pub use self::frontmatter::read as read_frontmatter;
use super::{HostView, SeenFile, SettingsFile, State};
use crate::base::diagnostic::Result;
use crate::base::key_path::KeyPath;
use crate::format::document::lay_over;
use crate::pack::{Agents, Nature};

/// One definition of an agent: a file, or an entry of a settings file.
pub struct Agent {
    /// For an entry this is the settings file. For a folder that cannot be listed, it is the folder.
    pub path: PathBuf,
    /// The entry's key in the settings file.
    pub entry: Option<KeyPath>,
    /// The index of its folder among the site's layers.
    pub layer: usize,
    /// What the host calls it. Empty if the host does not get as far as a name.
    pub name: String,
    /// Its keys without the instructions, and with what `additions` bring.
    pub keys: Map<String, Value>,
    /// Its instructions. `None` for an entry that gives none, and leaves them to another definition.
    pub body: Option<String>,
    pub nature: Nature,
    pub state: State,
    /// The model is told of it. A host may list an agent that it then cannot start.
    pub is_listed: bool,
    /// It is an [`OwnFile`]. It has not been read, and stands here as a subagent with no text.
    pub is_own: bool,
    /// The file that was read for it, which is `path` or the file that the entry names.
    pub source: Option<(PathBuf, Arc<SeenFile>)>,
    pub flaw: Option<Flaw>,
    /// The other definitions of its name that the host merges into it.
    pub additions: Vec<Addition>,
    /// The settings file that switches it off, with the index of its layer.
    pub switched_off_by: Option<(PathBuf, usize)>,
}

/// A slip in a file that leaves its author's meaning within reach.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flaw {
    /// It is dropped because it does not parse.
    Syntax,
    /// It is dropped for a key that the host does not know.
    UnknownKey,
    /// The host takes some or all of the frontmatter for instructions.
    Misread,
}

/// Keys that an agent gets from another definition.
pub struct Addition {
    pub path: PathBuf,
    pub entry: Option<KeyPath>,
    pub layer: usize,
    pub keys: Map<String, Value>,
    /// They replace the agent's own values. Otherwise they only fill its gaps.
    pub is_stronger: bool,
}

/// A file that Rolecast renders. It counts as being there and sound, and is never read.
#[derive(Clone, Copy)]
pub struct OwnFile<'a> {
    /// Absolute, and by way of a folder of the site.
    pub path: &'a Path,
    /// The name that it declares.
    pub name: &'a str,
    /// The path's last part is a symbolic link.
    pub is_link: bool,
}

impl HostView<'_> {
    /// Every definition that the host finds, the strongest first. It fails only for a broken
    /// expression in the pack.
    pub fn agents(&self, own: &[OwnFile<'_>]) -> Result<Vec<Agent>> {
        let Some(facts) = &self.spec.agents else { return Ok(Vec::new()) };
        let reader = DefinitionReader::new(self, facts, own);
        let mut definitions = Vec::new();
        for (rank, places) in places::by_rank(self, facts).iter().enumerate() {
            definitions.extend(reader.read_rank(rank, places)?);
        }
        let mut agents = precedence::settle(facts, definitions);
        for agent in &mut agents {
            if !agent.is_own {
                agent.nature = facts.nature(&agent.name, &agent.keys);
            }
            if let Some(file) = self.switched_off_by(facts, &agent.name) {
                agent.nature = Nature::Disabled;
                agent.switched_off_by = Some((file.path.clone(), file.layer));
            }
            // An agent that is left to the user for want of a description is listed with words to that effect.
            let has_description =
                facts.fields.description.as_ref().is_some_and(|key| agent.keys.contains_key(key));
            agent.is_listed &=
                agent.nature == Nature::Subagent || agent.nature == Nature::UserOnly && !has_description;
        }
        Ok(agents)
    }

    fn switched_off_by(&self, facts: &Agents, name: &str) -> Option<&SettingsFile> {
        let dotted = facts.loading.switch.as_ref()?;
        let key: Vec<&str> = dotted.split('.').map(|part| if part == "*" { name } else { part }).collect();
        let setting = self.setting(&key)?;
        if setting.value == false { Some(setting.file) } else { None }
    }
}

impl Agent {
    fn new(path: PathBuf, layer: usize) -> Agent {
        Agent {
            path,
            entry: None,
            layer,
            name: String::new(),
            keys: Map::new(),
            body: None,
            nature: Nature::Subagent,
            state: State::Loaded,
            is_listed: false,
            is_own: false,
            source: None,
            flaw: None,
            additions: Vec::new(),
            switched_off_by: None,
        }
    }

    /// Whether the host may start this definition when it is asked for the name.
    pub fn runs(&self) -> bool {
        matches!(self.state, State::Loaded | State::Contested)
    }

    pub fn is_dropped(&self) -> bool {
        matches!(self.state, State::Dropped { .. })
    }
}

impl Addition {
    /// Merges these keys with an agent's, table by table.
    fn apply(&self, keys: &mut Map<String, Value>) {
        if self.is_stronger {
            lay_over(keys, self.keys.clone());
        } else {
            // The weaker keys come first, since among permissions the order decides which rule wins.
            let stronger = std::mem::replace(keys, self.keys.clone());
            lay_over(keys, stronger);
        }
    }
}
