//! Sets values of a policy in the files that hold them.
//!
//! A preset, a layer from git, a file outside the policy's folder and a read-only file stay as they are,
//! since others may rely on them. A line in the policy's own file overrides theirs.

use indexmap::IndexMap;
use serde_json::Value;

use super::mentions;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::folder_glob::{self, FolderGlob};
use crate::base::inputs::{File, Inputs, Originals};
use crate::base::key_path::KeyPath;
use crate::base::path::RelPath;
use crate::base::source::{Place, Source};
use crate::base::text;
use crate::format::document;
use crate::format::yaml::edit::{self, Edit};
use crate::format::yaml::{self, Budget};
use crate::ops::project::Project;
use crate::plan::Step;
use crate::policy;

/// A new value for a key of the policy with all its layers merged.
pub struct Assignment {
    pub path: KeyPath,
    pub value: String,
}

pub struct Rewrite<'a> {
    project: &'a Project,
    pub files: Vec<EditedFile>,
}

pub struct EditedFile {
    pub path: RelPath,
    pub old_text: String,
    pub new_text: String,
    before: File,
}

/// A file with the edits that it is to get.
struct OpenFile {
    path: RelPath,
    file: File,
    text: String,
    /// It holds a role, whose keys are in its frontmatter.
    is_markdown: bool,
    keys: Value,
    edits: Vec<Edit>,
}

impl<'a> Rewrite<'a> {
    pub fn new(project: &'a Project, assignments: &[Assignment]) -> Result<Rewrite<'a>> {
        let own_name = project.policy.layers.name();
        let mut open = IndexMap::from([(own_name.clone(), OpenFile::read(project, &own_name)?)]);
        for Assignment { path, value } in assignments {
            let place = mentions::place_of(&project.policy, path);
            let (name, path) = match written_at(project, &place, &mut open)? {
                Some(found) => found,
                None => (own_name.clone(), spelled(&open[&own_name].keys, path)),
            };
            open[&name].edits.push(Edit::Set(path, value.as_str().into()));
        }
        let mut files = Vec::new();
        for file in open.into_values().filter(|file| !file.edits.is_empty()) {
            files.push(file.edited()?);
        }
        Ok(Rewrite { project, files })
    }

    /// The project as it would be.
    pub fn load(&self) -> Result<Project> {
        let name = self.project.policy.layers.name();
        let source = Source::decode(&name, self.read(&name)?.unwrap_or_default().bytes)?;
        let (policy, warnings) = policy::load(source, self)?;
        Project::as_it_would_be(&self.project.tree, policy, warnings)
    }

    pub fn steps(&self) -> Vec<Step> {
        let mut steps = Vec::new();
        for file in &self.files {
            steps.push(Step::edit(file.path.clone(), Some(file.before.clone()), Some(file.after())));
        }
        steps
    }
}

impl Inputs for Rewrite<'_> {
    fn read(&self, path: &str) -> Result<Option<File>> {
        match self.files.iter().find(|file| file.path.as_str() == path) {
            Some(file) => Ok(Some(file.after())),
            None => self.project.tree.read(path),
        }
    }

    fn list(&self, folder: &str) -> Result<Vec<String>> {
        self.project.tree.list(folder)
    }

    fn originals(&self, glob: &FolderGlob) -> Result<Originals> {
        self.project.tree.originals(glob)
    }

    fn exists(&self, path: &str) -> bool {
        self.project.tree.exists(path)
    }
}

impl EditedFile {
    fn after(&self) -> File {
        File { bytes: self.new_text.clone().into_bytes(), ..self.before.clone() }
    }
}

impl OpenFile {
    fn read(project: &Project, name: &str) -> Result<OpenFile> {
        let file = project.tree.peek(name)?.unwrap_or_default();
        let text = text::decode(name, file.bytes.clone())?;
        let is_markdown = folder_glob::is_markdown(name);
        let mut source = Source::file(name, text.clone());
        if is_markdown {
            let (frontmatter, _) = document::split_frontmatter(source.text.trim_start()).unwrap_or_default();
            source = Source::file(name, frontmatter);
        }
        let keys = yaml::parse(&source, &Budget::default())?;
        Ok(OpenFile { path: RelPath::new(name)?, file, text, is_markdown, keys, edits: Vec::new() })
    }

    fn edited(self) -> Result<EditedFile> {
        let OpenFile { path, file, text, is_markdown, edits, .. } = self;
        if file.read_only {
            let message = format!("nothing was written: {path} is read-only");
            return Err(Diagnostic::error(Code::Conflict, message).help("make it writable").into());
        }
        let apply = if is_markdown { edit::apply_to_frontmatter } else { edit::apply };
        let Some(new_text) = apply(&text, &edits) else {
            let message =
                format!("nothing was written: the layout of {path} leaves no safe way to change it");
            return Err(Diagnostic::error(Code::BadValue, message).help("change its models by hand").into());
        };
        Ok(EditedFile { path, old_text: text, new_text, before: file })
    }
}

/// The file and the key path at which a value stands, if that file may be edited.
fn written_at(
    project: &Project,
    place: &Place,
    open: &mut IndexMap<String, OpenFile>,
) -> Result<Option<(String, KeyPath)>> {
    let (Some(name), Some(path)) = (place.source.origin.file(), place.path()) else { return Ok(None) };
    if RelPath::new(name).is_err() || place.source.origin.is_fetched() {
        return Ok(None);
    }
    if !open.contains_key(name) {
        open.insert(name.to_owned(), OpenFile::read(project, name)?);
    }
    let OpenFile { file, keys, .. } = &open[name];
    let path = spelled(keys, path);
    if file.read_only || path.get(keys).is_none() {
        return Ok(None);
    }
    Ok(Some((name.to_owned(), path)))
}

/// A path as far as a file has it in the file's own spelling, which may differ in letter case and in
/// where a setting's keys are joined by dots.
fn spelled(keys: &Value, path: &[String]) -> KeyPath {
    if let Some(map) = keys.as_object() {
        for length in 1..=path.len() {
            let (start, rest) = path.split_at(length);
            if let Some(index) = text::position(&start.join("."), map.keys())
                && let Some((key, value)) = map.iter().nth(index)
            {
                return [key].into_iter().chain(spelled(value, rest).iter()).collect();
            }
        }
    }
    path.iter().collect()
}
