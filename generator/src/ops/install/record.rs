//! `.rolecast/install.json`: what was installed in one home, and the way back. It holds whole
//! settings files, and so is private. It is stored, so its shape is a contract.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{COMMAND, Loaded};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::inputs::NoInputs;
use crate::base::source::{self, Source};
use crate::base::text;
use crate::format::quote;
use crate::ops::profile::ProfileRequest;
use crate::ops::project::{self, Project};
use crate::ops::vendor;
use crate::pack::builtin;
use crate::plan::undo::UndoRecord;
use crate::policy::{self, Overlays};
use crate::render::Flags;
use crate::system::{self, Sources, State, Tree};

pub(super) const FILE_NAME: &str = "install.json";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    version: u32,
    /// `None` only until the first installation is planned.
    pub request: Option<Request>,
    /// How many folders, from the home upwards, the first installation had to create.
    pub created: usize,
    /// Folders in the home that were there before, and stay even if they end up empty.
    pub folders: BTreeSet<String>,
    pub files: BTreeMap<String, Vec<UndoRecord>>,
    /// The folders that mirrors copy into. They are noted since the pack may be gone when they are emptied.
    #[serde(default)]
    pub mirror_folders: BTreeSet<String>,
    /// Whether the lock beside this record says where links led when each file was written.
    #[serde(default)]
    pub lock_has_links: bool,
}

/// What `install` was asked for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub origin: Origin,
    pub set_main: bool,
    pub full_access: bool,
    #[serde(default)]
    pub all_settings: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
}

/// Where an installed policy is read from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// An absolute path.
    Policy(PathBuf),
    Preset {
        name: String,
        /// Empty for the preset's own.
        targets: Vec<String>,
    },
}

impl Record {
    pub fn new(created: usize) -> Record {
        Record {
            version: VERSION,
            request: None,
            created,
            folders: BTreeSet::new(),
            files: BTreeMap::new(),
            mirror_folders: BTreeSet::new(),
            lock_has_links: true,
        }
    }

    pub fn read(tree: &Tree) -> Result<Option<Record>> {
        let path = system::private(FILE_NAME);
        let Some(file) = tree.peek(&path)? else { return Ok(None) };
        let problem = match serde_json::from_slice::<Record>(&file.bytes) {
            Ok(record) if record.version == VERSION => return Ok(Some(record)),
            Ok(_) => "is from a later version".to_owned(),
            // The library's own message could quote a secret.
            Err(error) => format!("cannot be read (line {})", error.line()),
        };
        let message = format!("{} {problem}", tree.dir().join(path).display());
        let help = "upgrade Rolecast, or restore the file; without it, `uninstall` cannot bring back what was replaced";
        Err(Diagnostic::error(Code::BadState, message).help(help).into())
    }

    pub fn write(&self, state: &State<'_>) -> Result<()> {
        store(state, FILE_NAME, self)
    }
}

/// Writes a private file of JSON.
pub(super) fn store(state: &State<'_>, name: &str, value: &impl Serialize) -> Result<()> {
    let json = serde_json::to_vec_pretty(value)
        .map_err(|error| Diagnostic::error(Code::Io, format!("cannot record the installation: {error}")))?;
    state.write_durably(name, &json)
}

impl Request {
    pub fn flags(&self) -> Flags {
        Flags { set_main: self.set_main, full_access: self.full_access, all_settings: self.all_settings }
    }

    pub fn load(&self) -> Result<Loaded> {
        self.origin.load(self.profile.as_deref())
    }

    /// The same, for a request from a record.
    pub fn reload(&self) -> Result<Loaded> {
        self.origin.require_present()?;
        self.load().map_err(|mut problems| {
            // Only the name that a command gave has no place.
            if let (Some(profile), [unknown]) = (&self.profile, problems.0.as_mut_slice())
                && unknown.code == Code::UnknownName
                && unknown.place.is_none()
            {
                unknown.message = format!("the installed profile `{profile}` is gone from the policy");
                unknown.help = Some("run `rolecast install` with another profile, or with none".to_owned());
            }
            problems
        })
    }

    /// The command that brings the installation up to date. Without the profile it would drop that.
    pub fn command(&self) -> String {
        match &self.profile {
            Some(profile) => format!("{COMMAND} --profile {profile}"),
            None => COMMAND.to_owned(),
        }
    }
}

impl Origin {
    pub fn of_file(policy: &Path) -> Result<Origin> {
        let (tree, name) = project::project_tree(policy)?;
        Ok(Origin::Policy(tree.dir().join(name)))
    }

    /// With no `targets`, the preset keeps its own.
    pub fn of_preset(name: &str, targets: &[String]) -> Result<Origin> {
        let mut spelled = Vec::new();
        for target in targets {
            spelled.push(text::pick("target", target.trim(), builtin::packs())?.to_owned());
        }
        let (name, _) = builtin::preset(name)?;
        Ok(Origin::Preset { name: name.to_owned(), targets: spelled })
    }

    /// The personal layer is not read, since `check --user` would then have to read it too.
    fn load(&self, profile: Option<&str>) -> Result<Loaded> {
        match self {
            Origin::Policy(file) => {
                let project =
                    Project::open_variant(file, ProfileRequest { name: profile, reads_local: false })?;
                vendor::require_intact(&project)?;
                let Project { tree, policy, warnings } = project;
                Ok(Loaded { policy, warnings, sources: tree.sources().clone() })
            }
            Origin::Preset { name, targets } => {
                let mut text = format!("extends: {}\n", quote::yaml_word(name));
                if !targets.is_empty() {
                    text += &format!("targets: {}", quote::yaml(&targets.clone().into()));
                }
                let (policy, warnings) = policy::load_variant(
                    Source::new(source::Origin::Made("arguments"), text),
                    &NoInputs,
                    &Overlays { profile, local: None },
                )?;
                Ok(Loaded { policy, warnings, sources: Sources::default() })
            }
        }
    }

    fn require_present(&self) -> Result<()> {
        if let Origin::Policy(file) = self
            && !file.exists()
        {
            let message = format!("the installed policy {} is gone", file.display());
            let help = "run `rolecast install` where it is now, or `rolecast uninstall`";
            return Err(Diagnostic::error(Code::MissingFile, message).help(help).into());
        }
        Ok(())
    }
}
