//! The MCP servers that a host is told of.

use std::path::PathBuf;

use serde_json::Value;

use super::{HostView, Level, SettingsFile, State};
use crate::base::key_path::KeyPath;

pub struct Server {
    pub name: String,
    /// The file that declares it.
    pub path: PathBuf,
    pub is_link: bool,
    /// Where its entry stands there.
    pub key: KeyPath,
    pub entry: Value,
    pub state: State,
}

impl HostView<'_> {
    /// The weakest is first.
    pub fn servers(&self) -> Vec<Server> {
        let Some(facts) = &self.spec.servers else { return Vec::new() };
        let own_files = self.server_files();
        let files = if facts.project.is_empty() { &self.settings } else { &own_files };
        let table = KeyPath::dotted(&facts.table);
        let mut servers: Vec<Server> = Vec::new();
        for file in files {
            let first = own_files.iter().find(|other| other.layer == file.layer);
            for (name, entry) in file.get(&table).and_then(Value::as_object).into_iter().flatten() {
                let state = match first {
                    Some(first) if first.path != file.path => State::Hidden { by: first.path.clone() },
                    _ => State::Loaded,
                };
                for weaker in servers.iter_mut().filter(|weaker| weaker.name == *name) {
                    if state == State::Loaded && weaker.state == State::Loaded {
                        weaker.state = State::Hidden { by: file.path.clone() };
                    }
                }
                servers.push(Server {
                    name: name.clone(),
                    path: file.path.clone(),
                    is_link: file.file.is_link,
                    key: table.child(name),
                    entry: entry.clone(),
                    state,
                });
            }
        }
        servers
    }

    /// The files that hold only servers. In each folder the one that counts is first.
    pub fn server_files(&self) -> Vec<SettingsFile> {
        let Some(facts) = &self.spec.servers else { return Vec::new() };
        let mut files = Vec::new();
        for (index, layer) in
            self.site.layers.iter().enumerate().filter(|(_, layer)| layer.level != Level::Above)
        {
            for name in layer.pick(&facts.project, &facts.user) {
                files.extend(SettingsFile::read(layer.folder.join(name), index, self.reader));
            }
        }
        files
    }
}
