//! `explain --loads`: every file that a host finds when it starts here, and what becomes of it.

use std::path::Path;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::project::{self, Project};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::key_path::KeyPath;
use crate::base::text;
use crate::format::splice::block::Markers;
use crate::host::view::{
    Agent, Command, DiskReader, HostView, Instruction, Search, Server, SettingsFile, Site, Skill, State,
};
use crate::pack::{HostSpec, Nature, Pack, builtin};
use crate::plan::recognise;
use crate::policy;
use crate::system::{Tree, with_slashes};

/// What one host loads in the working directory, for this user, in a project that it trusts.
#[derive(Serialize, JsonSchema)]
pub struct LoadsReport {
    /// The host's key in a policy.
    pub host: String,
    #[serde(skip)]
    pub title: String,
    /// The main agent's model by the settings, or null if they name none.
    pub model: Option<String>,
    /// One entry for each time that the host comes upon a file, so one that is sent twice has two.
    pub files: Vec<LoadedFile>,
}

#[derive(Serialize, JsonSchema)]
pub struct LoadedFile {
    pub kind: FileRole,
    /// Relative to the policy's folder if it is in the repository, and else absolute.
    pub path: String,
    /// The name of an agent, a skill, a command or an MCP server.
    pub name: Option<String>,
    /// An agent's description, as the host has it after any merging.
    pub description: Option<String>,
    /// Whether the model is told of this agent or skill. A host can list an agent that it cannot start.
    pub listed: bool,
    /// The size of the file, or of a server's entry as JSON.
    pub bytes: usize,
    /// How many of its first bytes the host takes in at the start.
    pub loaded_bytes: usize,
    pub state: FileState,
    /// The file that hides it.
    pub by: Option<String>,
    /// The file that imports it.
    pub imported_by: Option<String>,
    /// Why it is dropped, or waits.
    pub reason: Option<String>,
    /// The top-level keys of a settings file, or the events of a hooks file.
    pub keys: Vec<String>,
    /// Whether it bears Rolecast's mark, or has its block.
    pub rendered: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum FileRole {
    Instructions,
    Settings,
    Hooks,
    Agent,
    Skill,
    Command,
    Server,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FileState {
    Loaded,
    /// Only `loaded_bytes` of it arrive.
    Cut,
    /// It is not offered to the model at the start.
    OnDemand,
    /// The file `by` takes its place.
    Hidden,
    /// The host passes over it.
    Dropped,
    /// It is one of several of one name, among which the host picks in no known order.
    Contested,
}

/// `host` is one of the policy's, or any built-in one. A project need not have a policy yet.
pub fn loads(policy_file: Option<&Path>, cwd: &Path, host: &str) -> Result<LoadsReport> {
    let (tree, mut packs) = match policy_file {
        Some(file) => {
            let Project { tree, policy, .. } = Project::open(file)?;
            (tree, policy.packs)
        }
        None => (project::project_tree(&cwd.join(policy::FILE_NAME))?.0, Vec::new()),
    };
    for name in builtin::packs() {
        if !packs.iter().any(|pack| pack.name == name) {
            packs.push(Pack::builtin(name)?);
        }
    }
    let pack = pick_host(packs, host)?;
    let spec =
        pack.spec().ok_or_else(|| Diagnostic::error(Code::Usage, format!("`{host}` is not a host")))?;

    let cwd = Tree::real_folder(cwd);
    let start = if cwd.starts_with(tree.root()) { &cwd } else { tree.dir() };
    let site = Site::in_repository(&tree, start).with_home(spec);
    let disk = DiskReader::anywhere();
    let view = HostView::new(spec, &site, &disk);

    let lister = Lister { tree: &tree, spec };
    let mut files = Vec::new();
    files.extend(view.instructions(Search::Everywhere).iter().map(|file| lister.instruction(file)));
    files.extend(view.settings.iter().map(|file| lister.settings(FileRole::Settings, file)));
    files.extend(view.hook_files().iter().map(|file| lister.settings(FileRole::Hooks, file)));
    files.extend(view.agents(&[])?.iter().map(|agent| lister.agent(agent)));
    files.extend(view.skills(&|_| false).iter().rev().map(|skill| lister.skill(skill)));
    let commands = view.commands(&|_| false);
    files.extend(
        commands.iter().rev().filter(|command| !command.is_skill).map(|command| lister.command(command)),
    );
    files.extend(view.servers().iter().map(|server| lister.server(server)));

    let mut models = spec.settings.main_model.iter().filter_map(|key| view.setting(&KeyPath::dotted(key)));
    let model = models.find_map(|setting| setting.value.as_str()).map(str::to_owned);
    Ok(LoadsReport { host: pack.name.clone(), title: spec.title.clone(), model, files })
}

fn pick_host(mut packs: Vec<Arc<Pack>>, host: &str) -> Result<Arc<Pack>> {
    packs.retain(|pack| pack.spec().is_some());
    let name = text::pick("host", host, packs.iter().map(|pack| &pack.name))?;
    Ok(Arc::clone(packs.iter().find(|pack| pack.name == name).expect("the name is one of theirs")))
}

impl LoadedFile {
    fn wait(&mut self, reason: &str) {
        self.state = FileState::OnDemand;
        self.loaded_bytes = 0;
        self.reason = Some(reason.to_owned());
    }
}

struct Lister<'a> {
    tree: &'a Tree,
    spec: &'a HostSpec,
}

impl Lister<'_> {
    fn instruction(&self, instruction: &Instruction) -> LoadedFile {
        let Instruction { path, file, state, imported_by, .. } = instruction;
        LoadedFile {
            imported_by: imported_by.as_ref().map(|path| self.tree.show(path)),
            ..self.file(FileRole::Instructions, path, &file.text, state)
        }
    }

    fn settings(&self, kind: FileRole, settings: &SettingsFile) -> LoadedFile {
        let keys = if kind == FileRole::Hooks { settings.hooks() } else { settings.keys() };
        LoadedFile {
            keys: keys.into_iter().flat_map(|keys| keys.keys().cloned()).collect(),
            ..self.file(kind, &settings.path, &settings.file.text, &settings.state)
        }
    }

    fn skill(&self, skill: &Skill) -> LoadedFile {
        let mut file = self.file(FileRole::Skill, &skill.path, &skill.file.text, &skill.state);
        file.name = Some(skill.name.clone());
        file.listed = skill.is_for_model && matches!(skill.state, State::Loaded | State::Contested);
        if skill.state == State::Loaded && !skill.is_for_model {
            file.wait("only a person starts it");
        }
        file
    }

    fn command(&self, command: &Command) -> LoadedFile {
        let mut file = self.file(FileRole::Command, &command.path, &command.file.text, &command.state);
        file.name = Some(command.name.clone());
        if command.state == State::Loaded {
            file.wait("it arrives when it is started");
        }
        file
    }

    fn server(&self, server: &Server) -> LoadedFile {
        let file = self.file(FileRole::Server, &server.path, &server.entry.to_string(), &server.state);
        LoadedFile { name: Some(server.name.clone()), ..file }
    }

    fn agent(&self, agent: &Agent) -> LoadedFile {
        let text = match (&agent.source, &agent.body) {
            (Some((_, file)), _) => &file.text,
            (None, Some(body)) => body,
            (None, None) => "",
        };
        let mut file = self.file(FileRole::Agent, &agent.path, text, &agent.state);
        if !agent.name.is_empty() {
            file.name = Some(agent.name.clone());
        }
        let description_key = self.spec.agents.as_ref().and_then(|agents| agents.fields.description.as_ref());
        if let Some(key) = description_key
            && let Some(description) = agent.keys.get(key)
        {
            file.description = description.as_str().map(str::to_owned);
        }
        file.listed = agent.is_listed;
        match agent.nature {
            _ if agent.state != State::Loaded => {}
            Nature::Subagent => {}
            Nature::Primary => file.wait("it is a main agent, which only a person starts"),
            Nature::UserOnly => file.wait("only a person starts it"),
            Nature::Disabled => {
                file.wait("it is switched off");
                file.state = FileState::Dropped;
            }
        }
        file
    }

    fn file(&self, kind: FileRole, path: &Path, text: &str, state: &State) -> LoadedFile {
        let has_block = matches!(Markers::of(&with_slashes(path)).find(text), Ok(Some(_)));
        let mut file = LoadedFile {
            kind,
            path: self.tree.show(path),
            name: None,
            description: None,
            listed: false,
            bytes: text.len(),
            loaded_bytes: 0,
            state: FileState::Loaded,
            by: None,
            imported_by: None,
            reason: None,
            keys: Vec::new(),
            rendered: has_block || recognise::starts_with_mark(text.as_bytes()),
        };
        match state {
            State::Loaded => file.loaded_bytes = text.len(),
            State::Cut { bytes } => (file.state, file.loaded_bytes) = (FileState::Cut, *bytes),
            State::Contested => file.state = FileState::Contested,
            State::Hidden { by } => (file.state, file.by) = (FileState::Hidden, Some(self.tree.show(by))),
            State::Dropped { reason } => {
                (file.state, file.reason) = (FileState::Dropped, Some(reason.clone()))
            }
            State::OnDemand => {
                file.wait("it arrives when the work reaches the files that it is about");
            }
        }
        file
    }
}
