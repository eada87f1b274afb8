//! The standing instructions that a host sends, with their fallbacks and their limit.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::globs::{self, Search};
use super::{HostView, Layer, Level, SeenFile, State, skills};
use crate::base::key_path::KeyPath;
use crate::format::Format;
use crate::pack::{Folders, InstructionFiles, Names, Sameness};

/// One time that a host comes upon an instruction file. A file that is sent twice has two.
#[derive(Clone)]
pub struct Instruction {
    pub path: PathBuf,
    pub file: Arc<SeenFile>,
    pub state: State,
    pub imported_by: Option<PathBuf>,
    /// The pack's entry that leads to it, or to the file that imports it.
    pub source: Arc<InstructionFiles>,
    pub in_home: bool,
}

/// What has arrived so far, as each kind of sameness knows it.
#[derive(Default)]
pub(super) struct Arrived {
    paths: HashSet<PathBuf>,
    pub files: HashSet<PathBuf>,
    contents: Vec<(Vec<Arc<SeenFile>>, PathBuf)>,
}

impl Instruction {
    /// The part of the file that is sent at the start.
    pub fn sent_text(&self) -> &str {
        match self.state {
            State::Loaded => &self.file.text,
            State::Cut { bytes } => &self.file.text[..self.file.text.floor_char_boundary(bytes)],
            _ => "",
        }
    }
}

impl HostView<'_> {
    /// In the order of the folders, the home first.
    pub fn instructions(&self, search: Search<'_>) -> Vec<Instruction> {
        let mut found = self.instructions_without_limit(search);
        if let Some(limit) = self.instruction_limit() {
            cut(&mut found, limit);
        }
        found
    }

    /// How many bytes of a project's files it reads.
    pub fn instruction_limit(&self) -> Option<usize> {
        let limit = self.spec.instructions.limit.as_ref()?;
        let set = self.setting(&KeyPath::dotted(&limit.setting)).and_then(|setting| setting.value.as_u64());
        Some(set.map_or(limit.bytes, |bytes| bytes as usize))
    }

    pub fn instructions_without_limit(&self, search: Search<'_>) -> Vec<Instruction> {
        let facts = &self.spec.instructions;
        let folders = self.project_folders();
        let mut found = Vec::new();
        let mut arrived = Arrived::default();
        if let Some(home) = self.site.main_home.as_ref() {
            for source in &facts.user {
                let mut files = self.files_of(source, home, search);
                hide(&mut files, self.hider(source, std::slice::from_ref(home)).as_ref());
                self.admit(files, &mut arrived, &mut found);
            }
        }
        let hiders: Vec<_> = facts.project.iter().map(|source| self.hider(source, &folders)).collect();
        let root = self.site.layers.iter().find(|layer| !layer.is_home());
        for layer in &folders {
            let is_root = root.is_some_and(|root| root.folder == layer.folder);
            let is_start = layer.level == Level::Start;
            for (source, hider) in facts.project.iter().zip(&hiders) {
                let is_read_here = match source.folders {
                    Folders::All => true,
                    Folders::Ends => is_root || is_start,
                    Folders::Between => !is_root && !is_start,
                    Folders::Root => is_root,
                    Folders::Start => is_start,
                };
                if !is_read_here {
                    continue;
                }
                let mut files = self.files_of(source, layer, search);
                hide(&mut files, hider.as_ref());
                self.admit(files, &mut arrived, &mut found);
            }
        }
        // A file that is hidden under one name may well arrive by an import or a setting.
        let sent: HashSet<_> =
            found.iter().filter(|file| file.state == State::Loaded).map(|file| file.path.clone()).collect();
        found.retain(|file| {
            let is_replaced = file.source.unless_setting.is_some() && file.state != State::Loaded;
            !(is_replaced || matches!(file.state, State::Hidden { .. })) || !sent.contains(&file.path)
        });
        found
    }

    fn project_folders(&self) -> Vec<Layer> {
        let mut folders: Vec<_> = self.site.layers.iter().filter(|layer| !layer.is_home()).cloned().collect();
        let facts = &self.spec.instructions;
        if (facts.beyond_repository || facts.beside_repository)
            && self.site.users_home.is_some()
            && let Some(root) = folders.first().map(|layer| layer.folder.clone())
        {
            let count = if facts.beyond_repository { usize::MAX } else { 1 };
            for folder in root.ancestors().skip(1).take(count) {
                folders.insert(0, Layer { folder: folder.to_owned(), level: Level::Above });
            }
        }
        folders
    }

    /// The file that keeps the host from reading a source at all.
    fn hider(&self, source: &InstructionFiles, folders: &[Layer]) -> Option<PathBuf> {
        for layer in folders {
            for name in &source.unless {
                let path = layer.folder.join(name);
                if self.find(source, layer, &path).is_some() && !self.is_excluded(&path) {
                    return Some(path);
                }
            }
        }
        None
    }

    fn find(&self, source: &InstructionFiles, layer: &Layer, path: &Path) -> Option<Arc<SeenFile>> {
        // A repository may lie below the user's home, where the host's own folder is no project's.
        if layer.level == Level::Above
            && let (Some(users_home), Some(home)) = (&self.site.users_home, &self.spec.home)
            && layer.folder == *users_home
            && path.starts_with(users_home.join(&home.default))
        {
            return None;
        }
        let file = self.reader.read(path)?;
        if source.skips_blank && file.failure.is_none() && file.text.trim().is_empty() {
            None
        } else {
            Some(file)
        }
    }

    /// What one of the pack's entries finds in one folder.
    fn files_of(
        &self,
        source: &Arc<InstructionFiles>,
        layer: &Layer,
        search: Search<'_>,
    ) -> Vec<Instruction> {
        let mut files: Vec<Instruction> = Vec::new();
        for path in self.paths_of(source, layer, search) {
            let Some(file) = self.find(source, layer, &path) else { continue };
            let state = match files.first() {
                Some(first) if source.first => State::Hidden { by: first.path.clone() },
                _ => self.state_of(source, layer, &path, &file),
            };
            files.push(Instruction {
                path,
                file,
                state,
                imported_by: None,
                source: Arc::clone(source),
                in_home: layer.is_home(),
            });
        }
        files
    }

    fn paths_of(&self, source: &InstructionFiles, layer: &Layer, search: Search<'_>) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for name in &source.files {
            let Some(key) = name.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) else {
                paths.extend(globs::expand(self, &layer.folder, name, Search::Everywhere));
                continue;
            };
            for name in self.names_in(key) {
                let is_absolute = name.starts_with("~/") || Path::new(name).is_absolute();
                let counts = match source.names {
                    Names::Any => true,
                    Names::Bare => !name.contains('/'),
                    Names::Absolute => is_absolute,
                    Names::Relative => !is_absolute,
                };
                if counts && (!source.own_settings || self.is_named_in_home(key, name)) {
                    paths.extend(globs::expand(self, &layer.folder, name, search));
                }
            }
        }
        paths
    }

    fn is_named_in_home(&self, dotted: &str, name: &str) -> bool {
        let key = KeyPath::dotted(dotted);
        let mut in_home = self.settings.iter().filter(|file| self.site.layers[file.layer].is_home());
        in_home.any(|file| file.get(&key).is_some_and(|names| texts(names).contains(&name)))
    }

    fn state_of(&self, source: &InstructionFiles, layer: &Layer, path: &Path, file: &SeenFile) -> State {
        if let Some(variable) = source.off_by.iter().find(|variable| self.site.is_switched_on(variable)) {
            return State::Dropped { reason: format!("`{variable}` is set") };
        }
        if let Some(key) = &source.unless_setting
            && !self.names_in(key).is_empty()
        {
            return State::Dropped { reason: format!("`{key}` names the files to read") };
        }
        if self.is_excluded(path) {
            return self.excluded();
        }
        if !layer.is_home()
            && let Some(spoiler) =
                self.spec.instructions.spoilers.iter().find(|spoiler| spoiler.is_in(&file.text))
        {
            return State::Dropped { reason: format!("it holds `{}`", spoiler.text) };
        }
        if source.skips_links && file.is_link {
            return State::Dropped { reason: "it is a symbolic link".to_owned() };
        }
        if source.links_below_start
            && file.is_link
            && self.site.start().is_some_and(|start| !file.real.starts_with(&start.folder))
        {
            return State::Dropped {
                reason: "it links outside the folder in which the host starts".to_owned(),
            };
        }
        if let Some(key) = &source.always_by {
            return if skills::field(&file.text, key) == Some("true") {
                State::Loaded
            } else {
                State::OnDemand
            };
        }
        if source.scoped_by.is_empty() && source.opt_out.is_empty() || !file.has_frontmatter() {
            return State::Loaded;
        }
        let Ok(document) = file.document(Format::Frontmatter) else { return State::Loaded };
        for (key, value) in &source.opt_out {
            if document.keys.get(key) == Some(value) {
                return State::Dropped { reason: format!("its `{key}` says so") };
            }
        }
        for key in &source.scoped_by {
            let globs = document.keys.get(key).map(texts).unwrap_or_default();
            if globs.iter().any(|glob| !glob.is_empty() && !source.unscoped.iter().any(|all| all == glob)) {
                return State::OnDemand;
            }
        }
        State::Loaded
    }

    pub(super) fn excluded(&self) -> State {
        let setting = self.spec.instructions.excludes.as_deref().unwrap_or_default();
        State::Dropped { reason: format!("`{setting}` leaves it out") }
    }

    pub(super) fn is_excluded(&self, path: &Path) -> bool {
        let Some(key) = &self.spec.instructions.excludes else { return false };
        self.names_in(key).iter().any(|glob| globs::matches(glob, path))
    }

    /// Adds files with all that they import, less what has arrived already.
    fn admit(&self, files: Vec<Instruction>, arrived: &mut Arrived, found: &mut Vec<Instruction>) {
        for mut file in files {
            if file.state != State::Loaded {
                found.push(file);
                continue;
            }
            let is_new = match file.source.once_by {
                Sameness::Path => arrived.paths.insert(file.path.clone()),
                Sameness::File => arrived.files.insert(file.file.real.clone()),
                Sameness::Nothing | Sameness::Content => true,
            };
            if !is_new {
                continue;
            }
            let mut imported = self.imports_of(&file, arrived);
            if file.source.once_by == Sameness::Content
                && let Some(twin) = arrived.twin(&file, &imported)
            {
                file.state = State::Hidden { by: twin };
                imported.clear();
            }
            found.push(file);
            found.extend(imported);
        }
    }
}

impl Arrived {
    /// An earlier file that came to the same text with its imports. If there is none, this one is noted.
    fn twin(&mut self, file: &Instruction, imported: &[Instruction]) -> Option<PathBuf> {
        let mut parts = vec![Arc::clone(&file.file)];
        for import in imported.iter().filter(|import| import.state == State::Loaded) {
            parts.push(Arc::clone(&import.file));
        }
        for (other_parts, path) in &self.contents {
            if other_parts.iter().map(|part| &part.text).eq(parts.iter().map(|part| &part.text)) {
                return Some(path.clone());
            }
        }
        self.contents.push((parts, file.path.clone()));
        None
    }
}

fn hide(files: &mut [Instruction], hider: Option<&PathBuf>) {
    let Some(hider) = hider else { return };
    for file in files {
        file.state = State::Hidden { by: hider.clone() };
    }
}

/// The project's files share one limit, and the last are cut first.
fn cut(files: &mut [Instruction], limit: usize) {
    let mut left = limit;
    for file in files.iter_mut().filter(|file| file.state == State::Loaded && !file.in_home) {
        let text = &file.file.text;
        if text.len() > left {
            file.state = State::Cut { bytes: left };
        }
        if !file.sent_text().trim().is_empty() {
            left = left.saturating_sub(text.len());
        }
    }
}

/// A text, or the texts in a list.
pub(super) fn texts(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().filter_map(Value::as_str).collect(),
        _ => Vec::new(),
    }
}
