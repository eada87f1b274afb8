//! The folders in which a host looks.

use std::env;
use std::path::{Path, PathBuf};

use super::globs;
use crate::host::home;
use crate::pack::HostSpec;
use crate::system::Tree;

#[derive(Clone, Default)]
pub struct Site {
    /// The host's user-wide folder, and then each folder from the repository's root to where the host
    /// starts, and last any user-wide folders that beat a project's. So the weakest is first.
    pub layers: Vec<Layer>,
    /// What `~` stands for. `None` where only the repository counts.
    pub users_home: Option<PathBuf>,
    /// The user-wide folder that holds the host's instructions.
    pub main_home: Option<Layer>,
}

#[derive(Clone)]
pub struct Layer {
    pub folder: PathBuf,
    pub level: Level,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    Home,
    /// A folder of the repository above the one in which the host starts.
    Above,
    Start,
}

impl Site {
    /// The repository alone, as every checkout has it. `start` is a real folder in it.
    pub fn in_repository(project: &Tree, start: &Path) -> Site {
        let mut layers = Vec::new();
        for folder in start.ancestors().take_while(|folder| folder.starts_with(project.root())) {
            let level = if folder == start { Level::Start } else { Level::Above };
            layers.push(Layer { folder: folder.to_owned(), level });
        }
        layers.reverse();
        Site { layers, ..Site::default() }
    }

    /// The same with this user's own files for the host. `Site::default()` stands for an empty project.
    pub fn with_home(mut self, spec: &HostSpec) -> Site {
        self.users_home = env::home_dir().map(|home| Tree::real_folder(&home));
        let as_layer = |folder: PathBuf| Layer { folder: Tree::real_folder(&folder), level: Level::Home };
        self.main_home = home::host_home(spec).map(as_layer);
        if let Some(folder) = home::weakest_home(spec) {
            self.layers.insert(0, as_layer(folder));
        }
        for place in spec.home.iter().flat_map(|home| &home.stronger) {
            if let Some(layer) = self.resolve(Path::new(""), place).map(as_layer)
                && !self.layers.iter().any(|other| other.folder == layer.folder)
            {
                self.layers.push(layer);
            }
        }
        self
    }

    pub fn start(&self) -> Option<&Layer> {
        self.layers.iter().find(|layer| layer.level == Level::Start)
    }

    /// The path for a name that is relative to `folder`, or starts with `~/` or a variable. `None` if
    /// that leads out of the repository where only the repository counts.
    pub fn resolve(&self, folder: &Path, name: &str) -> Option<PathBuf> {
        let path = if let Some(below) = name.strip_prefix("~/") {
            self.users_home.as_ref()?.join(below)
        } else if name.starts_with('$') {
            self.users_home.as_ref()?;
            home::by_variable(name)?
        } else {
            folder.join(name)
        };
        Some(globs::normalized(&path))
    }

    pub fn is_switched_on(&self, variable: &str) -> bool {
        self.users_home.is_some() && env::var(variable).is_ok_and(|value| value == "1" || value == "true")
    }
}

impl Layer {
    pub fn is_home(&self) -> bool {
        self.level == Level::Home
    }

    /// Of a pack's two lists of paths, the one that applies here.
    pub fn pick<'a, T>(&self, project: &'a [T], user: &'a [T]) -> &'a [T] {
        if self.is_home() { user } else { project }
    }
}
