//! A host's settings files, and the value that a key ends up with.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::{HostView, Level, Reader, SeenFile, Site, State};
use crate::format::{Format, document};
use crate::pack::{Above, HostSpec};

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
    let mut files = Vec::new();
    for (index, layer) in site.layers.iter().enumerate() {
        if layer.level == Level::Above && spec.above != Above::Everything {
            continue;
        }
        for name in layer.pick(&spec.settings.project, &spec.settings.user) {
            let path = layer.folder.join(name);
            let Some(file) = reader.read(&path) else { continue };
            let format = Format::of(name);
            let state = match (&file.failure, file.document(format)) {
                (Some(failure), _) => State::Dropped { reason: failure.clone() },
                (None, Err(malformed)) => {
                    State::Dropped { reason: format!("line {}: {}", malformed.line, malformed.message) }
                }
                (None, Ok(_)) => State::Loaded,
            };
            files.push(SettingsFile { path, layer: index, file, state, format });
        }
    }
    files
}

impl SettingsFile {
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
}
