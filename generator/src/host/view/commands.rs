//! The commands that a person can start by name.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;

use super::{HostView, Level, SeenFile, State};
use crate::pack::{Above, Repeated, SkillsAsCommands};

pub struct Command {
    pub path: PathBuf,
    pub name: String,
    pub file: Arc<SeenFile>,
    pub state: State,
    /// It is also among the host's skills.
    pub is_skill: bool,
}

impl HostView<'_> {
    /// The weakest is first. A skill's folder for which `pass_over` is true is not looked into.
    pub fn commands(&self, pass_over: &dyn Fn(&Path) -> bool) -> Vec<Command> {
        let rank = self.spec.commands.skills;
        let mut commands = self.command_files();
        if rank != SkillsAsCommands::Apart {
            let mut skills = Vec::new();
            for skill in self.skills(pass_over) {
                let (path, name, file, state) = (skill.path, skill.name, skill.file, skill.state);
                skills.push(Command { path, name, file, state, is_skill: true });
            }
            let at = if rank == SkillsAsCommands::Weaker { 0 } else { commands.len() };
            commands.splice(at..at, skills);
        }

        let mut strongest: IndexMap<String, (PathBuf, bool)> = IndexMap::new();
        for command in commands.iter_mut().rev() {
            if !matches!(command.state, State::Loaded | State::Contested) {
                continue;
            }
            match strongest.get(&command.name) {
                // Two skills of one name have been settled as skills.
                Some((_, true)) if command.is_skill => {}
                Some((winner, _)) => command.state = State::Hidden { by: winner.clone() },
                None => {
                    strongest.insert(command.name.clone(), (command.path.clone(), command.is_skill));
                }
            }
        }
        commands
    }

    /// Whether two commands of one name leave the host with neither.
    pub fn loses_both(&self, one: &Command, other: &Command) -> bool {
        one.is_skill && other.is_skill && self.spec.skills.repeated == Repeated::Twice
    }

    fn command_files(&self) -> Vec<Command> {
        let facts = &self.spec.commands;
        let mut commands: Vec<Command> = Vec::new();
        for folder in self.command_folders() {
            for below in self.reader.list(&folder).unwrap_or_default() {
                let Some(stem) = facts.suffixes.iter().find_map(|suffix| below.strip_suffix(suffix)) else {
                    continue;
                };
                let path = folder.join(&below);
                let Some(file) = self.reader.read(&path) else { continue };
                let name = stem.replace('/', facts.separator.as_deref().unwrap_or("/"));
                // A link between two of the host's folders makes no second command.
                commands.retain(|other| other.name != name || other.file.real != file.real);
                let mut state = State::Loaded;
                if let Some(spoiler) =
                    self.spec.instructions.spoilers.iter().find(|spoiler| spoiler.is_in(&file.text))
                {
                    state = State::Dropped { reason: format!("it holds `{}`", spoiler.text) };
                }
                commands.push(Command { path, name, file, state, is_skill: false });
            }
        }
        commands
    }

    /// The weakest is first.
    fn command_folders(&self) -> Vec<PathBuf> {
        let facts = &self.spec.commands;
        let mut in_homes = Vec::new();
        let mut in_project = Vec::new();
        for layer in &self.site.layers {
            if layer.is_home() {
                in_homes.extend(
                    facts.user_folders.iter().filter_map(|name| self.site.resolve(&layer.folder, name)),
                );
            } else if layer.level == Level::Start || self.spec.above != Above::Nothing {
                in_project.extend(
                    facts.also_reads.iter().chain(&facts.folders).map(|name| layer.folder.join(name)),
                );
            }
        }
        if facts.user_wins { [in_project, in_homes].concat() } else { [in_homes, in_project].concat() }
    }
}
