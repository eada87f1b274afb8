//! Where a host looks for agents, in the order in which those places win a name.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use crate::host::view::globs;
use crate::host::view::{HostView, Level, SettingsFile};
use crate::pack::{Above, Agents, Declared, Inline};

pub enum Place<'a> {
    Folder(Folder<'a>),
    /// A table of whole agents.
    Inline(Table<'a>),
    /// A table of entries that name files.
    Declared(&'a SettingsFile, &'a Declared),
}

pub struct Folder<'a> {
    pub path: PathBuf,
    pub layer: usize,
    /// For a folder of modes, the keys that each gets.
    pub mode_keys: Option<&'a Map<String, Value>>,
}

pub struct Table<'a> {
    pub file: &'a SettingsFile,
    pub name: &'a str,
    pub inline: &'a Inline,
    pub mode_keys: Option<&'a Map<String, Value>>,
}

/// Each item holds the places of one rank, among which the pack's `ties` decides. The strongest is first.
pub fn by_rank<'a>(view: &'a HostView<'_>, facts: &'a Agents) -> Vec<Vec<Place<'a>>> {
    let mut stronger_homes = Vec::new();
    let mut homes = Vec::new();
    let mut projects = Vec::new();
    for (index, layer) in view.site.layers.iter().enumerate().rev() {
        if layer.is_home() && index > 0 {
            stronger_homes.push(index);
        } else if layer.is_home() {
            homes.push(index);
        } else if layer.level == Level::Start || view.spec.above != Above::Nothing {
            projects.push(index);
        }
    }
    if facts.loading.outer_wins {
        projects.reverse();
    }

    let mut ranks = Ranks { view, facts, ranks: Vec::new() };
    ranks.add_mode_tables();
    ranks.add_layers(&stronger_homes);
    if facts.user_wins {
        ranks.add_layers(&homes);
    }
    ranks.add_layers(&projects);
    for folder in &facts.also_reads {
        for &layer in &projects {
            ranks.add_folder(layer, folder);
        }
    }
    if !facts.user_wins {
        ranks.add_layers(&homes);
    }
    ranks.add_folders_of_setting();
    for file in view.settings.iter().rev() {
        if !ranks.lies_beside_agents(file) {
            ranks.add_inline_table(file);
        }
    }
    ranks.ranks
}

struct Ranks<'a, 'v> {
    view: &'a HostView<'v>,
    facts: &'a Agents,
    ranks: Vec<Vec<Place<'a>>>,
}

impl<'a> Ranks<'a, '_> {
    fn add_layers(&mut self, layers: &[usize]) {
        for &index in layers {
            let layer = &self.view.site.layers[index];
            let settings: Vec<_> =
                self.view.settings.iter().rev().filter(|file| file.layer == index).collect();

            if let Some(modes) = &self.facts.loading.modes {
                let folders = layer.pick(&modes.folders, &modes.user_folders);
                let places =
                    folders.iter().map(|folder| self.folder(index, folder, Some(&modes.keys))).collect();
                self.ranks.push(places);
            }

            // An entry beats a file of the same name beside it, so the entries come first.
            let mut places = Vec::new();
            if let Some(declared) = &self.facts.declared {
                places.extend(settings.iter().map(|file| Place::Declared(file, declared)));
            }
            for folder in layer.pick(&self.facts.folders, &self.facts.user_folders) {
                places.push(self.folder(index, folder, None));
            }
            self.ranks.push(places);

            for file in settings {
                if self.lies_beside_agents(file) {
                    self.add_inline_table(file);
                }
            }
        }
    }

    /// A project's settings file in the same folder as the agents' folder is read just before that.
    /// Any other is read before all folders.
    fn lies_beside_agents(&self, file: &SettingsFile) -> bool {
        let layer = &self.view.site.layers[file.layer];
        let is_beside = |folder: &String| layer.folder.join(folder).parent() == file.path.parent();
        let is_stronger_home = layer.is_home() && file.layer > 0;
        is_stronger_home || !layer.is_home() && self.facts.folders.iter().any(is_beside)
    }

    fn add_inline_table(&mut self, file: &'a SettingsFile) {
        if let Some(inline) = &self.facts.loading.inline {
            self.ranks.push(vec![Place::Inline(Table {
                file,
                name: &inline.table,
                inline,
                mode_keys: None,
            })]);
        }
    }

    fn add_mode_tables(&mut self) {
        let loading = &self.facts.loading;
        let (Some(inline), Some(modes)) = (&loading.inline, &loading.modes) else { return };
        for file in self.view.settings.iter().rev() {
            let table = Table { file, name: &modes.table, inline, mode_keys: Some(&modes.keys) };
            self.ranks.push(vec![Place::Inline(table)]);
        }
    }

    fn add_folders_of_setting(&mut self) {
        let Some(key) = &self.facts.loading.folders_setting else { return };
        let Some(setting) = self.view.setting(&[key]) else { return };
        let Value::Array(folders) = setting.value else { return };
        for folder in folders.iter().filter_map(Value::as_str) {
            self.add_folder(setting.file.layer, folder);
        }
    }

    fn add_folder(&mut self, layer: usize, folder: &str) {
        self.ranks.push(vec![self.folder(layer, folder, None)]);
    }

    fn folder(&self, layer: usize, folder: &str, mode_keys: Option<&'a Map<String, Value>>) -> Place<'a> {
        let path = follow(self.view, &self.view.site.layers[layer].folder, folder);
        Place::Folder(Folder { path, layer, mode_keys })
    }
}

/// Where a path that a host's file names leads from `folder`. Links are not looked at.
pub fn follow(view: &HostView<'_>, folder: &Path, named: &str) -> PathBuf {
    let joined = match (named.strip_prefix("~/"), &view.site.users_home) {
        (Some(below), Some(home)) => home.join(below),
        _ => folder.join(named),
    };
    globs::normalized(&joined)
}
