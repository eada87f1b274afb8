//! The folders in which a host looks.

use std::env;
use std::path::{Path, PathBuf};

use crate::host::home::host_home;
use crate::pack::HostSpec;
use crate::system::Tree;

#[derive(Clone, Default)]
pub struct Site {
    /// The host's user-wide folder, and then each folder from the repository's root to where the host
    /// starts. So the weakest is first.
    pub layers: Vec<Layer>,
    /// What `~` stands for. `None` where only the repository counts.
    pub users_home: Option<PathBuf>,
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
        Site { layers, users_home: None }
    }

    /// The same with this user's own files for the host. `Site::default()` stands for an empty project.
    pub fn with_home(mut self, spec: &HostSpec) -> Site {
        if let Some(folder) = host_home(spec) {
            self.layers.insert(0, Layer { folder, level: Level::Home });
        }
        self.users_home = env::home_dir();
        self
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
