//! What one host loads when it starts in a given folder.
//!
//! The rules are facts of the host's pack. The files come from a [`Reader`], so the same rules serve
//! for the disk, and for the disk as a plan would leave it. Nothing else reads a host's files.

mod agents;
mod commands;
mod globs;
mod imports;
mod instructions;
mod reader;
mod servers;
mod settings;
mod site;
mod skills;

use std::path::PathBuf;

pub use self::agents::{Agent, Clash, ClashKind, Flaw, OwnFile, RoleFile};
pub use self::commands::Command;
pub use self::globs::{Search, matches as glob_matches};
pub use self::instructions::Instruction;
pub use self::reader::{DiskReader, Memo, Overlay, Reader, SeenFile};
pub use self::servers::Server;
pub use self::settings::{HOOKS_KEY, SettingsFile};
pub use self::site::{Layer, Level, Site};
pub use self::skills::{SKILL_FILE, Skill};
use crate::pack::HostSpec;

pub struct HostView<'a> {
    pub spec: &'a HostSpec,
    pub site: &'a Site,
    reader: &'a dyn Reader,
    /// Every other part depends on these, so they are read at once. The weakest is first.
    pub settings: Vec<SettingsFile>,
}

/// What a host makes of a file that it finds.
#[derive(Clone, Debug, PartialEq)]
pub enum State {
    Loaded,
    /// Only so many of its first bytes arrive.
    Cut {
        bytes: usize,
    },
    /// It arrives when the work reaches the files that it is about.
    OnDemand,
    /// Another file takes its place.
    Hidden {
        by: PathBuf,
    },
    /// The host passes over it. The reason is a clause, such as "it has no description".
    Dropped {
        reason: String,
    },
    /// It is one of several files of one name, among which the host picks in no known order.
    Contested,
}

impl<'a> HostView<'a> {
    pub fn new(spec: &'a HostSpec, site: &'a Site, reader: &'a dyn Reader) -> HostView<'a> {
        HostView { spec, site, reader, settings: settings::read(spec, site, reader) }
    }
}
