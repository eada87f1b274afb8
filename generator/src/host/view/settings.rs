//! A host's files of settings and of hooks, and the value that a key ends up with.

use std::path::PathBuf;
use std::sync::Arc;

use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::instructions::texts;
use super::{HostView, Level, Reader, SeenFile, Site, State};
use crate::base::key_path::KeyPath;
use crate::format::{Format, document};
use crate::pack::{Above, HostSpec};

/// The key under which a settings file or a hooks file registers hooks.
pub const HOOKS_KEY: &str = "hooks";

pub struct SettingsFile {
    pub path: PathBuf,
    /// The index of its folder among the site's layers.
    pub layer: usize,
    pub file: Arc<SeenFile>,
    pub state: State,
    format: Format,
}

pub struct SettingInForce<'a> {
    /// The strongest file that has the key.
    pub file: &'a SettingsFile,
    pub value: &'a Value,
}

pub(super) fn read(spec: &HostSpec, site: &Site, reader: &dyn Reader) -> Vec<SettingsFile> {
    let facts = &spec.settings;
    let mut files = Vec::new();
    let mut outermost_first = Vec::new();
    for (index, layer) in site.layers.iter().enumerate() {
        for name in layer.pick(&facts.project, &facts.user) {
            let outermost_wins = !layer.is_home() && facts.outermost_wins.contains(name);
            if layer.level == Level::Above && spec.above != Above::Everything && !outermost_wins {
                continue;
            }
            let Some(path) = site.resolve(&layer.folder, name) else { continue };
            let Some(mut file) = SettingsFile::read(path, index, reader) else { continue };
            if facts.plain_json && file.is_loose_json() {
                file.state = State::Dropped { reason: "it has comments or trailing commas".to_owned() };
            }
            if outermost_wins {
                outermost_first.push(file);
            } else if !files.iter().any(|other: &SettingsFile| other.path == file.path) {
                files.push(file);
            }
        }
        if layer.level == Level::Start {
            outermost_first.sort_by_key(|file| std::cmp::Reverse(file.layer));
            files.append(&mut outermost_first);
        }
    }
    files
}

impl SettingsFile {
    pub(super) fn read(path: PathBuf, layer: usize, reader: &dyn Reader) -> Option<SettingsFile> {
        let file = reader.read(&path)?;
        let format = Format::of(&path.to_string_lossy());
        let state = match (&file.failure, file.document(format)) {
            (Some(failure), _) => State::Dropped { reason: failure.clone() },
            (None, Err(malformed)) => {
                State::Dropped { reason: format!("line {}: {}", malformed.line, malformed.message) }
            }
            (None, Ok(_)) => State::Loaded,
        };
        Some(SettingsFile { path, layer, file, state, format })
    }

    /// `None` if the host drops the file.
    pub fn keys(&self) -> Option<&Map<String, Value>> {
        if self.state != State::Loaded {
            return None;
        }
        Some(&self.file.document(self.format).ok()?.keys)
    }

    pub fn get(&self, key: &[impl AsRef<str>]) -> Option<&Value> {
        document::get(self.keys()?, key)
    }

    /// The groups of hooks for each event.
    pub fn hooks(&self) -> Option<&Map<String, Value>> {
        self.get(&[HOOKS_KEY])?.as_object()
    }

    pub fn has_hooks(&self) -> bool {
        let mut events = self.hooks().into_iter().flat_map(Map::values);
        events.any(|groups| groups.as_array().is_some_and(|groups| !groups.is_empty()))
    }

    /// Whether it parses only because Rolecast takes comments and trailing commas.
    fn is_loose_json(&self) -> bool {
        let text = self.file.text.trim_start_matches('\u{feff}');
        self.state == State::Loaded
            && !text.trim().is_empty()
            && serde_json::from_str::<IgnoredAny>(text).is_err()
    }
}

impl HostView<'_> {
    pub fn setting(&self, key: &[impl AsRef<str>]) -> Option<SettingInForce<'_>> {
        for file in self.settings.iter().rev() {
            if let Some(value) = file.get(key) {
                return Some(SettingInForce { file, value });
            }
        }
        None
    }

    /// The texts that a dotted setting lists, from every file where its lists add up.
    pub fn names_in(&self, dotted: &str) -> Vec<&str> {
        let key = KeyPath::dotted(dotted);
        let adds_up = self.spec.settings.joined.iter().any(|joined| joined == dotted);
        let mut names = Vec::new();
        let mut last_layer = None;
        for file in self.settings.iter().rev() {
            let Some(value) = file.get(&key) else { continue };
            // Among the files of the weakest home, the strongest replaces the others.
            if file.layer == 0 && last_layer == Some(0) && self.site.layers[0].is_home() {
                continue;
            }
            last_layer = Some(file.layer);
            names.extend(texts(value));
            if !adds_up {
                break;
            }
        }
        names
    }

    /// The files that hold only hooks, weakest first.
    pub fn hook_files(&self) -> Vec<SettingsFile> {
        let mut files = Vec::new();
        for (index, layer) in self.site.layers.iter().enumerate() {
            for name in layer.pick(&self.spec.hooks.project, &self.spec.hooks.user) {
                if let Some(file) = SettingsFile::read(layer.folder.join(name), index, self.reader) {
                    files.push(file);
                }
            }
        }
        files
    }
}
