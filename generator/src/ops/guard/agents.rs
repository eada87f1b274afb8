//! Asks the host's view which folder an agent comes from.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::diagnostic::Result;
use crate::host::view::{Agent, DiskReader, HostView, Layer, Level, Reader, SeenFile, Site, State};
use crate::pack::Pack;

/// The folders of one session. Nothing is read until it is asked about.
pub struct AgentFolders {
    pack: Arc<Pack>,
    site: Site,
}

impl AgentFolders {
    /// `projects` has the nearest first.
    pub fn new(pack: &Arc<Pack>, projects: &[&Path], home: Option<&Path>) -> AgentFolders {
        let mut site = Site::default();
        site.layers.extend(home.map(|home| Layer { folder: home.to_owned(), level: Level::Home }));
        for (index, project) in projects.iter().enumerate().rev() {
            let level = if index == 0 { Level::Start } else { Level::Above };
            site.layers.push(Layer { folder: project.to_path_buf(), level });
        }
        AgentFolders { pack: Arc::clone(pack), site }
    }

    /// Whether the agent that the host runs under this name is defined in `project`.
    pub fn runs_from(&self, project: &Path, name: &str) -> bool {
        let reader = Mentioning { disk: DiskReader::anywhere(), name };
        // Most projects do not have the name at all, and then the other folders need not be read.
        let mut alone = self.site.clone();
        alone.layers.retain(|layer| layer.folder == project);
        if self.agents_named(&alone, &reader).is_empty() {
            return false;
        }
        let runs_from_project = |agent: &Agent| {
            matches!(agent.state, State::Loaded | State::Contested)
                && self.site.layers[agent.layer].folder == project
        };
        self.agents_named(&self.site, &reader).iter().any(runs_from_project)
    }

    fn agents_named(&self, site: &Site, reader: &Mentioning<'_>) -> Vec<Agent> {
        let Some(spec) = self.pack.spec() else { return Vec::new() };
        // Only a broken pack fails, and with no nearer agent the role's rules go on holding.
        let mut agents = HostView::new(spec, site, reader).agents(&[]).unwrap_or_default();
        agents.retain(|agent| agent.name == reader.name);
        agents
    }
}

/// The disk, less the files in folders that cannot declare one name. That spares parsing them.
struct Mentioning<'a> {
    disk: DiskReader<'a>,
    name: &'a str,
}

impl Reader for Mentioning<'_> {
    fn read(&self, path: &Path) -> Option<Arc<SeenFile>> {
        self.disk.read(path)
    }

    fn list(&self, folder: &Path) -> Result<Vec<String>> {
        // A name may be written with escapes, or come from the file's own.
        let signs = [self.name, "\\u", "\\U", "\\x"];
        let mut files = self.disk.list(folder)?;
        files.retain(|file| {
            let mentions = |seen: Arc<SeenFile>| signs.iter().any(|sign| seen.text.contains(sign));
            file.contains(self.name) || self.disk.read(&folder.join(file)).is_some_and(mentions)
        });
        Ok(files)
    }

    fn folders(&self, folder: &Path) -> Vec<String> {
        self.disk.folders(folder)
    }

    fn real(&self, path: &Path) -> PathBuf {
        self.disk.real(path)
    }
}
