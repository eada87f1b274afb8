//! Changes a role where it is written, and leaves the comments and the layout around it.
//!
//! A key goes into the policy if that sets it for the role, and else into the role's file if it has one.
//! What a base or `defaults` gives is overridden there, since other roles or projects may share it.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::{parts, sort};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::folder_glob::{self, FolderGlob};
use crate::base::key_path::KeyPath;
use crate::base::path::{self, RelPath};
use crate::base::source::{Origin, Source};
use crate::base::text;
use crate::format::document::{self, split_frontmatter};
use crate::format::yaml::edit::{self, Edit};
use crate::format::yaml::{self, Budget};
use crate::ops::import::agent::without_outer_blank_lines;
use crate::ops::import::draft::{self, Draft, Taken};
use crate::ops::import::role_source::fits_a_file;
use crate::ops::import::roles::JoinedRole;
use crate::ops::project::Project;
use crate::policy::additions::{self, Part};

pub struct Editor<'a> {
    project: &'a Project,
    policy_name: String,
    /// The keys of each YAML file or frontmatter that has been looked at.
    trees: HashMap<String, Value>,
    /// The policy's `include`, with the entry that this run has added.
    include: Vec<String>,
    changes: IndexMap<String, FileChange>,
    created: Vec<(RelPath, String)>,
}

#[derive(Default)]
struct FileChange {
    edits: Vec<Edit>,
    /// What is to stand below the frontmatter. In a file that is only a text, all of it.
    body: Option<String>,
    is_only_text: bool,
}

/// A key in a file, as that file spells it.
struct Spot {
    file: String,
    path: KeyPath,
    /// `None` if the key is not there yet.
    value: Option<Value>,
}

impl<'a> Editor<'a> {
    pub fn new(project: &'a Project) -> Result<Editor<'a>> {
        let policy_name = project.policy.layers.name();
        let tree = yaml::parse(project.policy.layers.top(), &Budget::default())?;
        let include = match follow(&tree, &["include"]).1 {
            Some(Value::Array(entries)) => {
                entries.iter().filter_map(Value::as_str).map(str::to_owned).collect()
            }
            Some(Value::String(entry)) => vec![entry.clone()],
            _ => Vec::new(),
        };
        let trees = HashMap::from([(policy_name.clone(), tree)]);
        Ok(Editor { project, policy_name, trees, include, changes: IndexMap::new(), created: Vec::new() })
    }

    pub fn defaults(&self) -> Map<String, Value> {
        let (_, defaults) = follow(&self.trees[&self.policy_name], &["defaults"]);
        defaults.and_then(Value::as_object).cloned().unwrap_or_default()
    }

    /// The entries of `include` that can take a new file.
    fn globs(&self) -> Vec<FolderGlob> {
        let origin = Origin::File(self.policy_name.clone());
        let compile = |entry: &str, exceptions| FolderGlob::of_markdown(&origin, entry, exceptions).ok();
        let excepted = self.include.iter().filter_map(|entry| entry.strip_prefix('!'));
        let exceptions: Vec<_> = excepted.filter_map(|entry| compile(entry, Vec::new())).collect();
        let entries = self.include.iter().filter(|entry| !entry.starts_with('!'));
        let mut globs: Vec<_> = entries.filter_map(|entry| compile(entry, exceptions.clone())).collect();
        globs.retain(|glob| glob.has_wildcard() && is_editable(&glob.root));
        globs
    }

    /// The first folder that the policy includes roles from.
    pub fn role_folder(&self) -> Option<String> {
        Some(self.globs().first()?.root.clone())
    }

    /// A free path for a new role's file that `include` takes. If there is none, it gains `free_folder`.
    pub fn place_for(&mut self, role: &JoinedRole<'_>, free_folder: &str) -> Result<RelPath> {
        let globs = self.globs();
        let in_sub_folder = format!("{}{}.md", role.sub_folder(), role.id);
        for below in [in_sub_folder.clone(), format!("{}.md", role.id)] {
            for glob in globs.iter().filter(|glob| glob.takes(&below)) {
                let path = glob.path_of(&below);
                if self.project.tree.locate(&path)?.metadata.is_none() {
                    return Ok(RelPath::new(&path)?);
                }
            }
        }
        self.include.push(draft::glob_for(free_folder));
        self.set_in_policy(&["include"], self.include.clone().into());
        Ok(RelPath::new(&format!("{free_folder}/{in_sub_folder}"))?)
    }

    pub fn create(&mut self, path: RelPath, text: String) {
        self.created.push((path, text));
    }

    pub fn set_in_policy(&mut self, path: &[&str], value: Value) {
        let (path, _) = follow(&self.trees[&self.policy_name], path);
        self.changes.entry(self.policy_name.clone()).or_default().edits.push(Edit::Set(path, value));
    }

    /// The file that takes a role's new keys.
    pub fn home(&self, id: &str) -> String {
        let place = self.project.policy.layers.place(&["roles", id]);
        match place.source.origin.file() {
            Some(file) if folder_glob::is_markdown(file) && is_editable(file) => file.to_owned(),
            _ => self.policy_name.clone(),
        }
    }

    /// Where a key of a role is to be written.
    fn spot(&mut self, id: &str, path: &[&str]) -> Spot {
        let (in_policy, value) = follow(&self.trees[&self.policy_name], &[&["roles", id], path].concat());
        let home = self.home(id);
        if value.is_some() || home == self.policy_name {
            return Spot { file: self.policy_name.clone(), path: in_policy, value: value.cloned() };
        }
        let source = self.project.policy.layers.place(&["roles", id]).source;
        let (path, value) = follow(self.tree_of(&source), path);
        Spot { file: home, path, value: value.cloned() }
    }

    fn tree_of(&mut self, source: &Source) -> &Value {
        self.trees.entry(source.origin.to_string()).or_insert_with(|| {
            let mut text = source.text.as_str();
            if source.origin.file().is_some_and(folder_glob::is_markdown) {
                text = split_frontmatter(text.trim_start()).map_or(text, |(frontmatter, _)| frontmatter);
            }
            // The policy was loaded from this text, so it parses.
            yaml::parse(&Source::file("", text), &Budget::default()).unwrap_or_default()
        })
    }

    /// The parts of a role's value, if `append` or `prepend` has added to it.
    fn parts(&self, id: &str, path: &[&str]) -> Option<&'a [Part]> {
        self.project.policy.layers.parts(&[&["roles", id], path].concat())
    }

    /// Makes a value that is joined from `parts` come to `whole`, by changing only what the project adds to it.
    /// `None` if what it inherits would have to change.
    fn set_additions(&mut self, id: &str, path: &[&str], parts: &[Part], whole: &[Value]) -> Option<String> {
        let mut spot = self.spot(id, path);
        if !spot.value.as_ref().is_some_and(additions::is_addition) {
            let (path, value) = follow(&self.trees[&self.policy_name], &[&["roles", id], path].concat());
            if value.is_some() {
                return None;
            }
            spot = Spot { file: self.policy_name.clone(), path, value: None };
        }
        let inherited: Vec<_> = parts.iter().filter(|part| !spot.holds(part)).cloned().collect();
        let addition = parts::around(&values_of(&inherited), whole)?;
        if values_of(parts) != whole {
            self.changes.entry(spot.file.clone()).or_default().edits.push(Edit::Set(spot.path, addition));
        }
        Some(spot.file)
    }

    /// Carries an edit into a text that is joined from `parts`.
    fn set_joined_text(
        &mut self,
        id: &str,
        path: &[&str],
        parts: &[Part],
        old: &str,
        text: &str,
    ) -> Result<String> {
        let values = values_of(parts);
        if let Some(edited) = parts::edited(&values.clone().into(), old, text) {
            if let Some(file) = self.set_additions(id, path, parts, &edited) {
                return Ok(file);
            }
            // The edit may be in the body of the role's own file, and in nothing else.
            let home = self.home(id);
            let is_body =
                |part: &Part| part.place.path().is_none() && part.place.source.origin.file() == Some(&home);
            if let Some(index) = parts.iter().position(is_body)
                && let Some(rest) = edited.strip_prefix(&values[..index])
                && let Some(body) = rest.strip_suffix(&values[index + 1..])
                && path == ["instructions"]
            {
                let paragraphs: Vec<_> = body.iter().filter_map(Value::as_str).map(str::trim_end).collect();
                let body = paragraphs.join("\n\n") + "\n";
                if fits_a_file(&body) {
                    self.changes.entry(home.clone()).or_default().body = Some(body);
                    return Ok(home);
                }
            }
        }
        let place = self.project.policy.layers.place(&[&["roles", id], path].concat());
        let message =
            "the edit is in text that this line only adds to, or that a template or another file gives";
        Err(Diagnostic::error(Code::Conflict, message).at(place.key()).into())
    }

    /// What a role has for a key, in whichever layer. A body is no key.
    pub fn written(&mut self, id: &str, path: &[&str]) -> Option<Value> {
        if let Some(parts) = self.parts(id, path) {
            return Some(values_of(parts).into());
        }
        let whole_path = [&["roles", id], path].concat();
        let source = self.project.policy.layers.place(&whole_path).source;
        let is_role_file = source.origin.file().is_some_and(folder_glob::is_markdown);
        let tree = self.tree_of(&source);
        let value = if is_role_file {
            follow(tree, path).1
        } else {
            follow(tree, &whole_path).1.or(follow(tree, &[&["defaults"], path].concat()).1)
        };
        value.filter(|value| !value.is_null()).cloned()
    }

    /// Like the three below, it returns the file that changes.
    pub fn set(&mut self, id: &str, path: &[&str], value: Value) -> String {
        if let Some(parts) = self.parts(id, path)
            && let Some(items) = value.as_array()
            && let Some(file) = self.set_additions(id, path, parts, items)
        {
            return file;
        }
        let Spot { file, path, .. } = self.spot(id, path);
        self.changes.entry(file.clone()).or_default().edits.push(Edit::Set(path, value));
        file
    }

    /// Takes a key out of the role's own, with the sections that this leaves empty.
    pub fn remove(&mut self, id: &str, path: &[&str]) -> String {
        let Spot { file, path: written, .. } = self.spot(id, path);
        let role = &written[..written.len() - path.len()];
        let mut keys = self.trees.get_mut(&file);
        for key in role {
            keys = keys.and_then(|keys| keys.get_mut(key));
        }
        if let Some(Value::Object(keys)) = keys
            && document::remove(keys, &written[role.len()..]).is_some()
        {
            let is_gone = |&length: &usize| document::get(keys, &written[role.len()..length]).is_none();
            let length = (role.len() + 1..written.len()).find(is_gone).unwrap_or(written.len());
            // What this run sets in such a section has to come after its removal.
            self.changes
                .entry(file.clone())
                .or_default()
                .edits
                .insert(0, Edit::Remove(written.prefix(length)));
        }
        file
    }

    /// Makes it as if no layer had the key.
    pub fn unset(&mut self, id: &str, path: &[&str]) -> String {
        let policy = &self.trees[&self.policy_name];
        let has = |path: &[&str]| follow(policy, path).1.is_some();
        let is_in_role_file = self.home(id) != self.policy_name;
        let is_own_role =
            is_in_role_file || has(&["roles", id, "description"]) && has(&["roles", id, "instructions"]);
        let may_be_twice = is_in_role_file && has(&[&["roles", id], path].concat());
        if is_own_role && !may_be_twice && !has(&[&["defaults"], path].concat()) {
            self.remove(id, path)
        } else {
            self.set(id, path, Value::Null)
        }
    }

    /// Replaces a description or instructions. `old` is what it comes to now.
    pub fn set_text(&mut self, id: &str, path: &[&str], old: &str, text: &str) -> Result<String> {
        if let Some(parts) = self.parts(id, path) {
            return self.set_joined_text(id, path, parts, old, text);
        }
        let spot = self.spot(id, path);
        let written = self.written(id, path);
        let named_file = written.as_ref().and_then(|written| follow(written, &["file"]).1?.as_str());
        if let Some(written) = &written
            && named_file.is_none()
            && !written.is_string()
        {
            if let Some(parts) = parts::edited(written, old, text) {
                return Ok(self.set(id, path, parts.into()));
            }
            let place = self.project.policy.layers.place(&[&["roles", id], path].concat());
            let message = "the edit is in a part of the text that a template or another file gives";
            return Err(Diagnostic::error(Code::Conflict, message).at(place).into());
        }
        if let Some(named) = named_file
            && spot.value.is_some()
            && fits_a_file(text)
            && let Ok(file) = RelPath::new(&path::beside(&spot.file, named))
            && is_editable(file.as_str())
        {
            let change = self.changes.entry(file.to_string()).or_default();
            change.is_only_text = true;
            let is_instructions = path.last() == Some(&"instructions");
            let body = if is_instructions { without_outer_blank_lines(text) } else { text.to_owned() };
            if change.body.replace(body.clone()).is_some_and(|other| other != body) {
                let message = format!("another file's edit goes to {file} too, and says something else");
                return Err(Diagnostic::error(Code::Conflict, message).into());
            }
            return Ok(file.to_string());
        }
        if path == ["instructions"] && spot.file != self.policy_name && spot.value.is_none() {
            let body = if fits_a_file(text) { without_outer_blank_lines(text) } else { String::new() };
            self.changes.entry(spot.file.clone()).or_default().body = Some(body);
            if fits_a_file(text) {
                return Ok(spot.file);
            }
        }
        // A text that stood on one line stays there.
        let had_last_break = written.as_ref().and_then(Value::as_str).is_some_and(|old| old.ends_with('\n'));
        let mut text = text.to_owned();
        if path.last() == Some(&"instructions") {
            text = without_outer_blank_lines(&text);
            if !had_last_break && text.lines().count() == 1 {
                text.pop();
            }
        }
        Ok(self.set(id, path, text.into()))
    }

    pub fn finish(self, taken: Taken) -> Result<Draft> {
        let mut draft = Draft {
            policy_path: RelPath::new(&self.policy_name)?,
            policy: String::new(),
            texts: self.created,
            replaced: HashMap::new(),
            taken,
        };
        let mut changes = self.changes;
        changes.entry(self.policy_name.clone()).or_default();
        for (name, change) in changes {
            let file = self.project.tree.peek(&name)?.unwrap_or_default();
            let old = text::decode(&name, file.bytes.clone())?;
            let is_policy = name == self.policy_name;
            let new = if is_policy { edit::apply(&old, &change.edits) } else { change.applied_to(&old) };
            let Some(new) = new else {
                let message =
                    format!("nothing was written: the layout of {name} leaves no safe way to change it");
                return Err(Diagnostic::error(Code::Conflict, message).help(sort::WAY_ON).into());
            };
            let path = RelPath::new(&name)?;
            draft.replaced.insert(path.clone(), file);
            if is_policy {
                draft.policy = new;
            } else {
                draft.texts.push((path, new));
            }
        }
        Ok(draft)
    }
}

impl Spot {
    /// Whether a part is written below this key.
    fn holds(&self, part: &Part) -> bool {
        part.place.source.origin.file() == Some(&self.file)
            && part.place.path().is_some_and(|path| path.starts_with(&self.path))
    }
}

/// Whether a file or a folder is the project's own.
fn is_editable(path: &str) -> bool {
    RelPath::new(path).is_ok() && !path::is_vendored(path)
}

fn values_of(parts: &[Part]) -> Vec<Value> {
    parts.iter().map(|part| part.value.clone()).collect()
}

impl FileChange {
    /// For a role's file or a text. The result has the BOM and the line endings of `old`.
    fn applied_to(&self, old: &str) -> Option<String> {
        let like_old =
            |text: &str| if old.contains("\r\n") { text.replace('\n', "\r\n") } else { text.to_owned() };
        let mut content = old.trim_start_matches('\u{feff}');
        if self.is_only_text {
            return Some(old[..old.len() - content.len()].to_owned() + &like_old(self.body.as_ref()?));
        }
        content = content.trim_start();
        let edited = edit::apply_to_frontmatter(content, &self.edits)?;
        let mut new = old[..old.len() - content.len()].to_owned();
        let Some(body) = &self.body else { return Some(new + &edited) };

        let (_, old_body) = split_frontmatter(&edited)?;
        let blank_lines = old_body.split_inclusive('\n').take_while(|line| line.trim().is_empty());
        new += &edited[..edited.len() - old_body.len() + blank_lines.map(str::len).sum::<usize>()];
        if !new.ends_with('\n') {
            new += &like_old("\n");
        }
        Some(new + &like_old(body))
    }
}

/// A path as the tree spells it, since a policy's keys match in any letter case, and the value there.
fn follow<'t>(tree: &'t Value, path: &[&str]) -> (KeyPath, Option<&'t Value>) {
    let mut spelled = Vec::new();
    let mut value = Some(tree);
    for &key in path {
        let map = value.and_then(Value::as_object);
        let mut found = map.and_then(|map| map.get_key_value(key));
        // A host's native keys are matched exactly.
        if found.is_none() && !matches!(spelled.last(), Some(&"extra" | &"ignored")) {
            found = map.and_then(|map| map.iter().find(|(written, _)| written.eq_ignore_ascii_case(key)));
        }
        spelled.push(found.map_or(key, |(written, _)| written));
        value = found.map(|(_, value)| value);
    }
    (spelled.into_iter().collect(), value)
}
