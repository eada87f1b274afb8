//! A user-wide installation in one host's home: where it came from, and the way back.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::state::private;
use super::{Applied, Project, State, Survey, Tree, apply, host_home};
use crate::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::lock;
use crate::pack::{Pack, builtin};
use crate::path::{RelPath, STATE};
use crate::plan::Step;
use crate::plan::undo::{self, Touch};
use crate::policy::Policy;
use crate::quote;
use crate::render::Scope;
use crate::source::{NoInputs, Source};

const RECORD: &str = "install.json";
const VERSION: u32 = 1;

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

/// What `install` was asked for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub origin: Origin,
    pub set_main: bool,
    pub full_access: bool,
}

/// `.rolecast/install.json`. It holds whole settings files, and so is private.
#[derive(Serialize, Deserialize)]
struct Record {
    version: u32,
    request: Request,
    /// How many folders, from the home upwards, the first installation had to create.
    created: usize,
    /// Folders in the home that were there before, and stay even if they end up empty.
    folders: BTreeSet<String>,
    files: BTreeMap<String, Vec<Touch>>,
}

/// An installation with its policy loaded.
pub struct Installed {
    pub home: Tree,
    pub policy: Policy,
    pub warnings: Diagnostics,
    pub set_main: bool,
    pub full_access: bool,
}

/// What is installed for a built-in host, if anything.
pub fn policy(host: &str) -> Result<Option<Installed>> {
    let Some(Home { tree, request: Some(request), .. }) = Home::of(&*Pack::builtin(host)?)? else {
        return Ok(None);
    };
    let (policy, warnings) = request.origin.reload()?;
    Ok(Some(Installed {
        home: tree,
        policy,
        warnings,
        set_main: request.set_main,
        full_access: request.full_access,
    }))
}

impl Origin {
    pub fn load(&self) -> Result<(Policy, Diagnostics)> {
        match self {
            Origin::Policy(file) => Project::open(file).map(|project| (project.policy, project.warnings)),
            Origin::Preset { name, targets } => {
                let targets = if targets.is_empty() {
                    String::new()
                } else {
                    format!("targets: {}", quote::yaml(&targets.clone().into()))
                };
                crate::policy::load(
                    Source::new("<arguments>", format!("extends: {}\n{targets}", quote::yaml_word(name))),
                    &NoInputs,
                )
            }
        }
    }

    /// The same, for an origin from a record.
    pub fn reload(&self) -> Result<(Policy, Diagnostics)> {
        match self {
            Origin::Policy(file) if !file.exists() => {
                Err(Diagnostic::error(format!("the installed policy {} is gone", file.display()))
                    .help("run `rolecast install` where it is now, or `rolecast uninstall`")
                    .into())
            }
            origin => origin.load(),
        }
    }
}

impl Request {
    pub fn scope<'a>(&self, host: &'a crate::policy::Host) -> Scope<'a> {
        Scope::User { host, set_main: self.set_main, full_access: self.full_access }
    }
}

/// One host's user-wide folder.
pub struct Home {
    pub host: String,
    pub title: String,
    pub tree: Tree,
    /// What is installed there now.
    pub request: Option<Request>,
    /// How many folders, from the home upwards, do not exist yet.
    missing: usize,
}

impl Home {
    /// `None` for a pack that has no home.
    pub fn of(pack: &Pack) -> Result<Option<Home>> {
        let Some((facts, dir)) =
            pack.manifest.host.as_ref().and_then(|facts| Some((facts, host_home(facts)?)))
        else {
            return Ok(None);
        };
        let tree = Tree::open(&dir)?;
        let missing = tree.dir().ancestors().take_while(|folder| !folder.exists()).count();
        let request = read_record(&tree)?.map(|record| record.request);
        Ok(Some(Home { host: pack.name.clone(), title: facts.title.clone(), tree, request, missing }))
    }

    /// The homes of `packs`, then of the other built-in hosts.
    pub fn all(packs: &[std::sync::Arc<Pack>]) -> Result<Vec<Home>> {
        let others = builtin::packs().filter(|name| !packs.iter().any(|pack| pack.name == *name));
        let packs =
            packs.iter().cloned().map(Ok).chain(others.map(Pack::builtin)).collect::<Result<Vec<_>>>()?;
        let homes = packs.iter().filter_map(|pack| Home::of(pack).transpose()).collect::<Result<Vec<_>>>()?;
        for (index, home) in homes.iter().enumerate() {
            if let Some(other) = homes[..index].iter().find(|other| other.tree.dir() == home.tree.dir()) {
                let message = format!(
                    "{} and {} have the same home, {}",
                    other.title,
                    home.title,
                    home.tree.dir().display()
                );
                return Err(Diagnostic::error(message).help("give each host a folder of its own").into());
            }
        }
        Ok(homes)
    }

    /// Turns a survey of this home into an installation. With no `state`, it only completes the
    /// survey's steps, for a preview.
    pub fn install(
        &self,
        survey: &mut Survey,
        request: &Request,
        state: Option<&State<'_>>,
    ) -> Result<Option<Applied>> {
        let fresh = || Record {
            version: VERSION,
            request: request.clone(),
            created: self.missing,
            folders: BTreeSet::new(),
            files: BTreeMap::new(),
        };
        let mut record = read_record(&self.tree)?.unwrap_or_else(fresh);
        record.request = request.clone();
        let ours: BTreeSet<String> =
            record.files.keys().flat_map(|path| folders_of(path)).map(str::to_owned).collect();
        let mut settled = BTreeMap::new();
        for step in &mut survey.plan.steps {
            let path = step.path.to_string();
            let theirs = folders_of(&path)
                .filter(|folder| !ours.contains(*folder) && self.tree.dir().join(folder).exists());
            record.folders.extend(theirs.map(str::to_owned));
            let owned = survey.plan.lock.records.get(&step.path).map_or(&[][..], Vec::as_slice);
            let touches = record.files.entry(path.clone()).or_default();
            let touch = undo::remember(step, touches, owned)?;
            touches.extend(touch.clone());
            settled.insert(path, Vec::from_iter(touch));
        }
        let Some(state) = state else { return Ok(None) };
        // Until every file is in place, the record must serve both what was and what will be.
        write_record(state, &record)?;
        let applied = survey.apply(state)?;
        record.files.extend(settled);
        record.files.retain(|_, touches| !touches.is_empty());
        write_record(state, &record)?;
        Ok(Some(applied))
    }

    /// Whether there is anything of Rolecast's here, even from a run that was cut short.
    pub fn is_used(&self) -> bool {
        self.request.is_some()
            || self.tree.dir().join(STATE).exists()
                && !self.tree.dir().join(lock::FILE_NAME).exists()
                && !self.has_copies()
    }

    fn has_copies(&self) -> bool {
        !self.tree.files(&private("saved")).is_ok_and(|copies| copies.is_empty())
    }

    /// The steps back to the state before the first installation.
    pub fn way_back(&self) -> Result<Vec<Step>> {
        let files = read_record(&self.tree)?.map(|record| record.files).unwrap_or_default();
        let step = |(path, touches): (&String, &Vec<Touch>)| {
            undo::step(&RelPath::new(path)?, touches, self.tree.peek(path)?)
        };
        files.iter().filter_map(|file| step(file).transpose()).collect()
    }

    /// Takes those steps. Returns them, and the folder of any saved copies that are still of use.
    pub fn uninstall(&self) -> Result<(Vec<Step>, Option<PathBuf>)> {
        let (state, dir) = (State::acquire(&self.tree)?, self.tree.dir());
        let (record, steps) = (read_record(&self.tree)?, self.way_back()?);
        let paths = record.iter().flat_map(|record| record.files.keys().map(String::as_str));
        apply::clear_partials(&self.tree, paths.clone().chain([lock::FILE_NAME]));
        apply::apply_steps(&state, &steps, None)?;
        let failed = |path: &Path, error| Diagnostic::io("clean up", path.display(), &error);
        let remove = |path: PathBuf| {
            super::tree::if_present(fs::remove_file(&path)).map_err(|error| failed(&path, error))
        };
        remove(dir.join(lock::FILE_NAME))?;
        // A run that was cut short may have left folders that no step of this one empties.
        let folders: BTreeSet<_> = paths.flat_map(folders_of).collect();
        folders.into_iter().rev().for_each(|folder| drop(fs::remove_dir(dir.join(folder))));
        for folder in record.iter().flat_map(|record| &record.folders).map(|folder| dir.join(folder)) {
            fs::create_dir_all(&folder).map_err(|error| failed(&folder, error))?;
        }
        for copy in self.tree.files(&private("saved"))? {
            let (original, copy) =
                (copy.split_once('/').unwrap_or_default().1, private(&format!("saved/{copy}")));
            if self.tree.peek(&copy)?.map(|file| file.bytes)
                == self.tree.peek(original)?.map(|file| file.bytes)
            {
                remove(dir.join(&copy))?;
                apply::remove_empty_folders(&self.tree, dir.join(&copy).parent().unwrap_or(dir));
            }
        }
        // The record goes last, so that a run cut short before this point can be taken up again.
        ["journal", "partial", RECORD].iter().try_for_each(|name| state.remove(name))?;
        drop(state);
        if self.has_copies() {
            return Ok((steps, Some(dir.join(private("saved")))));
        }
        fs::remove_dir_all(dir.join(STATE)).map_err(|error| failed(&dir.join(STATE), error))?;
        // A home that has gained files of the host's is not empty, and stays.
        _ = dir.ancestors().take(record.map_or(1, |record| record.created)).try_for_each(fs::remove_dir);
        Ok((steps, None))
    }
}

fn folders_of(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..at])
}

fn read_record(tree: &Tree) -> Result<Option<Record>> {
    let Some(file) = tree.peek(&private(RECORD))? else { return Ok(None) };
    let name = tree.dir().join(private(RECORD));
    let problem = match serde_json::from_slice::<Record>(&file.bytes) {
        Ok(record) if record.version == VERSION => return Ok(Some(record)),
        Ok(_) => "is from a later version".to_owned(),
        // The library's own message could quote a secret.
        Err(error) => format!("cannot be read (line {})", error.line()),
    };
    Err(Diagnostic::error(format!("{} {problem}", name.display()))
        .help("upgrade Rolecast, or restore the file; it holds the way back")
        .into())
}

fn write_record(state: &State<'_>, record: &Record) -> Result<()> {
    let json = serde_json::to_vec_pretty(record)
        .map_err(|error| Diagnostic::error(format!("cannot record the installation: {error}")))?;
    state.keep(RECORD, &json)
}
