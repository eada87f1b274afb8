//! Asks the host's view what a session has loaded. Few events need that, and most never come here.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::decide::Surroundings;
use super::search::Registration;
use crate::base::diagnostic::Result;
use crate::host::hook::{HookDialect, SessionFolders};
use crate::host::view::{Agent, DiskReader, HostView, Layer, Level, Reader, SeenFile, Site, State};
use crate::pack::{HostSpec, Pack};
use crate::system::confine;

/// The folders of one session. Nothing is read until it is asked about.
pub struct Session {
    dialect: &'static dyn HookDialect,
    pack: Arc<Pack>,
    registration: Registration,
    site: Site,
    start: PathBuf,
    repository: Option<PathBuf>,
    home: Option<PathBuf>,
}

impl Session {
    /// `projects` has the nearest first.
    pub fn new(
        dialect: &'static dyn HookDialect,
        pack: &Arc<Pack>,
        registration: Registration,
        folders: &SessionFolders<'_>,
        projects: &[&Path],
    ) -> Session {
        let mut site = Site::default();
        site.layers.extend(folders.home.map(|home| Layer { folder: home.to_owned(), level: Level::Home }));
        for (index, project) in projects.iter().enumerate().rev() {
            let level = if index == 0 { Level::Start } else { Level::Above };
            site.layers.push(Layer { folder: project.to_path_buf(), level });
        }
        Session {
            dialect,
            pack: Arc::clone(pack),
            registration,
            site,
            start: folders.start.to_owned(),
            repository: folders.repository.map(Path::to_owned),
            home: folders.home.map(Path::to_owned),
        }
    }

    fn spec(&self) -> &HostSpec {
        self.pack.spec().expect("a driver's pack describes its host")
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
        let runs_from_project =
            |agent: &Agent| agent.runs() && self.site.layers[agent.layer].folder == project;
        self.agents_named(&self.site, &reader).iter().any(runs_from_project)
    }

    fn agents_named(&self, site: &Site, reader: &Mentioning<'_>) -> Vec<Agent> {
        // Only a broken pack fails, and with no nearer agent the role's rules go on holding.
        let mut agents = HostView::new(self.spec(), site, reader).agents(&[]).unwrap_or_default();
        agents.retain(|agent| agent.name == reader.name);
        agents
    }
}

impl Surroundings for Session {
    fn launcher(&self) -> Option<String> {
        confine::launcher()
    }

    fn has_agent(&self, asked: &str) -> bool {
        if self.dialect.is_from_plugin(asked) {
            return true;
        }
        let reader = DiskReader::anywhere();
        let agents = HostView::new(self.spec(), &self.site, &reader).agents(&[]).unwrap_or_default();
        // A built-in's exact name starts the built-in, whatever other name is like it.
        let is_built_in = self.spec().spawn.built_in.iter().any(|name| name == asked);
        let is_meant = |name: &str| name == asked || !is_built_in && self.dialect.names_match(asked, name);
        agents.iter().any(|agent| agent.runs() && is_meant(&agent.name))
    }

    fn mcp_servers(&self) -> Vec<String> {
        let reader = DiskReader::anywhere();
        let servers = HostView::new(self.spec(), &self.site, &reader).servers();
        servers.into_iter().map(|server| server.name).collect()
    }

    fn agent_of_skill(&self, name: &str) -> Option<String> {
        let reader = DiskReader::anywhere();
        let skills =
            HostView::new(self.spec(), &self.site, &reader).skills(&|folder| !folder.ends_with(name));
        let skill = skills.iter().rfind(|skill| skill.state == State::Loaded)?;
        self.dialect.agent_of_skill(skill)
    }

    fn skips_an_entry(&self) -> bool {
        let reader = DiskReader::anywhere();
        let view = HostView::new(self.spec(), &self.site, &reader);
        let folders = SessionFolders {
            start: &self.start,
            repository: self.repository.as_deref(),
            home: self.home.as_deref(),
        };
        self.dialect.skips_an_entry(&view, &folders, self.registration == Registration::User)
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
