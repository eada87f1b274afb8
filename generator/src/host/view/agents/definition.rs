//! Reads the definitions in a place, each by itself, and drops those that the host would.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use minijinja::value::Serde;
use minijinja::{Environment, context};
use serde_json::{Map, Value};

use super::places::{self, Folder, Place, Table};
use super::{Agent, Flaw, OwnFile, frontmatter};
use crate::base::diagnostic::Result;
use crate::base::key_path::KeyPath;
use crate::base::{parallel, path};
use crate::format::Format;
use crate::format::document::{self, Document};
use crate::host::view::{HostView, SettingsFile, State};
use crate::pack::{Agents, Declared, Language, Nameless, OptionalField, Ties, template};
use crate::system::with_slashes;

/// An agent whose name is not settled yet.
pub struct Definition {
    pub agent: Agent,
    /// A lower rank wins.
    pub rank: usize,
    /// The file's id, on a host that has ids.
    pub id: Option<String>,
    /// Why it cannot be started, though the host lists it.
    pub start_failure: Option<String>,
}

pub struct DefinitionReader<'a> {
    view: &'a HostView<'a>,
    facts: &'a Agents,
    own: HashMap<&'a Path, OwnFile<'a>>,
    skips: Vec<glob::Pattern>,
    /// Only a file that is read needs it.
    environment: OnceLock<Environment<'static>>,
}

impl<'a> DefinitionReader<'a> {
    pub fn new(view: &'a HostView<'a>, facts: &'a Agents, own: &[OwnFile<'a>]) -> DefinitionReader<'a> {
        let own = own.iter().map(|file| (file.path, *file)).collect();
        DefinitionReader { view, facts, own, skips: facts.skip_patterns(), environment: OnceLock::new() }
    }

    /// The definitions in the places of one rank, in the order in which they win a tie.
    pub fn read_rank(&self, rank: usize, places: &[Place<'_>]) -> Result<Vec<Definition>> {
        let mut definitions = Vec::new();
        // A file that an entry names is not read once more for lying in a folder.
        let mut declared_files = HashSet::new();
        for place in places {
            match place {
                Place::Declared(file, declared) => {
                    definitions.extend(self.read_declared(file, declared, &mut declared_files)?);
                }
                Place::Folder(folder) => definitions.extend(self.read_folder(folder, &declared_files)?),
                Place::Inline(table) => definitions.extend(self.read_inline(table)?),
            }
        }
        for definition in &mut definitions {
            definition.rank = rank;
        }
        Ok(definitions)
    }

    fn read_folder(&self, folder: &Folder<'_>, declared_files: &HashSet<PathBuf>) -> Result<Vec<Definition>> {
        let mut definitions = Vec::new();
        let mut files = match self.view.reader.list(&folder.path) {
            Ok(files) => files,
            Err(problems) => {
                let mut unlisted = Definition::new(folder.path.clone(), folder.layer);
                unlisted.drop_for(problems.0[0].message.clone());
                definitions.push(unlisted);
                Vec::new()
            }
        };
        self.add_unlisted_own_files(&folder.path, &mut files);
        files.retain(|file| file.ends_with(&self.facts.suffix));
        if !declared_files.is_empty() {
            files.retain(|file| !declared_files.contains(&folder.path.join(file)));
        }
        files.sort_by(|one, other| one.split('/').cmp(other.split('/')));
        if self.facts.loading.ties == Ties::Last {
            files.reverse();
        }

        let files_to_read = files.len().saturating_sub(self.own.len());
        for result in parallel::map_of_size(files_to_read, &files, |file| self.read_in_folder(folder, file)) {
            definitions.push(result?);
        }
        Ok(definitions)
    }

    fn add_unlisted_own_files(&self, folder: &Path, files: &mut Vec<String>) {
        let mut unlisted = Vec::new();
        for path in self.own.keys() {
            if let Ok(below) = path.strip_prefix(folder) {
                let file = with_slashes(below);
                if files.binary_search(&file).is_err() {
                    unlisted.push(file);
                }
            }
        }
        files.extend(unlisted);
    }

    fn read_in_folder(&self, folder: &Folder<'_>, file: &str) -> Result<Definition> {
        let path = folder.path.join(file);
        let mut definition = Definition::new(path.clone(), folder.layer);
        let is_below_modes = folder.mode_keys.is_some() && file.contains('/');
        if is_below_modes || self.skips.iter().any(|glob| glob.matches(file)) {
            definition.agent.is_own = self.own.contains_key(path.as_path());
            definition.drop_for(format!("{} does not read such a path", self.view.spec.title));
            return Ok(definition);
        }
        if self.facts.loading.ids.is_some() {
            definition.id = Some(self.id_of(file));
        }

        self.read_file(path, &mut definition);
        if !definition.agent.is_own && !definition.agent.is_dropped() {
            definition.agent.keys.extend(folder.mode_keys.cloned().unwrap_or_default());
            self.check(&mut definition, self.default_name(file).as_deref())?;
        }
        Ok(definition)
    }

    /// A file's path below its folder, as the host makes a name of it.
    fn id_of(&self, file: &str) -> String {
        let without_suffix = file.strip_suffix(&self.facts.suffix).unwrap_or(file);
        match &self.facts.loading.ids {
            Some(ids) => {
                file.strip_suffix(&ids.ending).unwrap_or(without_suffix).replace('/', &ids.separator)
            }
            None => without_suffix.to_owned(),
        }
    }

    /// What the host calls an agent whose file gives no name. `None` if it drops such an agent.
    fn default_name(&self, file: &str) -> Option<String> {
        match self.facts.nameless {
            Some(Nameless::Path) => Some(self.id_of(file)),
            // A host with no key for the name can only go by the file.
            None if self.facts.fields.name.is_some() => None,
            Some(Nameless::Stem) | None => Some(self.id_of(path::file_name(file))),
        }
    }

    fn read_declared(
        &self,
        settings: &SettingsFile,
        declared: &Declared,
        declared_files: &mut HashSet<PathBuf>,
    ) -> Result<Vec<Definition>> {
        let mut definitions = Vec::new();
        for (name, entry) in entries(settings, &declared.table) {
            let mut definition = Definition::of_entry(settings, &declared.table, name);
            if let Some(named) = entry.get(&declared.path).and_then(Value::as_str) {
                let path = self.beside(settings, named);
                declared_files.insert(path.clone());
                self.read_file(path, &mut definition);
            }
            if !definition.agent.is_own {
                for key in &declared.keys {
                    if let Some(value) = entry.get(key) {
                        definition.agent.keys.entry(key).or_insert_with(|| value.clone());
                    }
                }
                if !definition.agent.is_dropped() {
                    self.check(&mut definition, Some(name))?;
                }
            }
            definitions.push(definition);
        }
        Ok(definitions)
    }

    fn read_inline(&self, table: &Table<'_>) -> Result<Vec<Definition>> {
        let mut definitions = Vec::new();
        for (name, entry) in entries(table.file, table.name) {
            let mut definition = Definition::of_entry(table.file, table.name, name);
            let agent = &mut definition.agent;
            agent.keys.clone_from(entry);
            agent.keys.extend(table.mode_keys.cloned().unwrap_or_default());
            if let Some(Value::String(text)) = agent.keys.shift_remove(&table.inline.instructions) {
                agent.body = Some(self.with_files_filled_in(table.file, &text));
            }
            // The host looks such an agent up by its key in the table, whatever name it gives itself.
            if let Some(key) = &self.facts.fields.name {
                agent.keys.shift_remove(key);
            }
            self.check(&mut definition, Some(name))?;
            definitions.push(definition);
        }
        Ok(definitions)
    }

    /// Replaces each `{file:PATH}` whose file can be read.
    fn with_files_filled_in(&self, settings: &SettingsFile, text: &str) -> String {
        const OPENING: &str = "{file:";
        let mut pieces = text.split(OPENING);
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            if let Some((named, rest)) = piece.split_once('}')
                && let Some(file) = self.view.reader.read(&self.beside(settings, named))
                && file.failure.is_none()
            {
                filled += file.text.trim_start_matches('\u{feff}').trim();
                filled += rest;
            } else {
                filled += OPENING;
                filled += piece;
            }
        }
        filled
    }

    fn beside(&self, settings: &SettingsFile, named: &str) -> PathBuf {
        places::follow(self.view, settings.path.parent().unwrap_or(&settings.path), named)
    }

    /// Fills in what the file at `path` holds.
    fn read_file(&self, path: PathBuf, definition: &mut Definition) {
        if let Some(own) = self.own.get(path.as_path()) {
            let agent = &mut definition.agent;
            (agent.path, agent.entry, agent.is_own) = (path, None, true);
            agent.name = own.name.to_owned();
            agent.body = Some(String::new());
            return self.check_link(own.is_link, definition);
        }

        let Some(file) = self.view.reader.read(&path) else {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            return definition.drop_for(format!("its file {name} was not found"));
        };
        definition.agent.source = Some((path, file.clone()));
        if let Some(failure) = &file.failure {
            return definition.drop_for(failure.clone());
        }
        self.check_link(file.is_link, definition);
        if definition.agent.is_dropped() {
            return;
        }

        let parsed = match self.facts.format() {
            Format::Frontmatter => frontmatter::read(self.facts.loading.frontmatter, &file.text),
            format => document::parse(format, &file.text)
                .map(|document| frontmatter::Reading { document, is_misread: false }),
        };
        match parsed {
            Ok(reading) => {
                if reading.is_misread {
                    definition.agent.flaw = Some(Flaw::Misread);
                }
                self.take_document(reading.document, definition);
            }
            Err(malformed) => {
                definition.agent.flaw = Some(Flaw::Syntax);
                definition.drop_for(format!("{} (line {})", malformed.message, malformed.line));
            }
        }
    }

    fn take_document(&self, document: Document, definition: &mut Definition) {
        let Document { mut keys, mut body } = document;
        if let Some(inline) = &self.facts.loading.inline {
            // The body takes this key's place.
            keys.shift_remove(&inline.instructions);
        }
        if let Some(key) = &self.facts.fields.instructions {
            match keys.shift_remove(key) {
                Some(Value::String(text)) => body = text,
                Some(_) => return definition.drop_for(format!("its `{key}` is not text")),
                None => body.clear(),
            }
        }
        definition.agent.keys = keys;
        definition.agent.body = Some(body);
    }

    fn check_link(&self, is_link: bool, definition: &mut Definition) {
        if !is_link {
            return;
        }
        let title = &self.view.spec.title;
        if self.facts.loading.skips_links {
            definition.drop_for(format!("{title} passes over a symbolic link"));
        } else if self.facts.no_links {
            definition.start_failure = Some(format!("{title} cannot start an agent through a symbolic link"));
        }
    }

    /// Names the agent, and drops it if the host would.
    fn check(&self, definition: &mut Definition, default_name: Option<&str>) -> Result<()> {
        let agent = &mut definition.agent;
        let name_key = self.facts.fields.name.as_deref().unwrap_or("name");
        let name = match self.facts.fields.name.as_ref().and_then(|key| agent.keys.get(key)) {
            Some(Value::String(name)) => name.as_str(),
            None | Some(Value::Null) => default_name.unwrap_or_default(),
            Some(_) => {
                definition.drop_for(format!("its `{name_key}` is not text"));
                return Ok(());
            }
        };
        agent.name = name.trim().to_owned();

        if agent.name.is_empty() {
            definition.drop_for(format!("it has no `{name_key}`"));
        } else if let Some(reason) = self.missing_text(agent) {
            definition.drop_for(reason);
        } else if self.view.spec.keeps_name(&agent.name) {
            let reason = format!("{} runs its built-in `{}` instead", self.view.spec.title, agent.name);
            definition.drop_for(reason);
        } else {
            self.check_faults(definition)?;
            self.check_keys(definition);
        }
        Ok(())
    }

    /// An entry needs no instructions, and a description that an entry could give is asked for later.
    fn missing_text(&self, agent: &Agent) -> Option<String> {
        let Agents { fields, loading, declared, .. } = self.facts;
        let has_body = agent.body.as_ref().is_some_and(|body| !body.trim().is_empty());
        if loading.needs(OptionalField::Instructions) && !has_body && agent.entry.is_none() {
            return Some(format!("it has no `{}`", fields.instructions.as_deref().unwrap_or("instructions")));
        }
        let key = fields.description.as_ref()?;
        if declared.as_ref().is_some_and(|declared| declared.keys.contains(key)) {
            return None;
        }
        missing_description(self.facts, &agent.keys)
    }

    fn check_faults(&self, definition: &mut Definition) -> Result<()> {
        let faults = &self.facts.loading.faults;
        if faults.is_empty() {
            return Ok(());
        }
        let environment = self.environment.get_or_init(|| template::environment(Language::En, &[], 0));
        let agent = &definition.agent;
        let body = agent.body.as_deref().unwrap_or_default();
        let in_home = self.view.site.layers[agent.layer].is_home();
        let values = context! { name => agent.name.as_str(), keys => Serde(&agent.keys), body, in_home };
        for fault in faults {
            let outcome =
                environment.compile_expression(&fault.when).and_then(|when| when.eval(values.clone()));
            let outcome = outcome.map_err(|error| {
                let title = &self.view.spec.title;
                template::explain(&error)
                    .help(format!("mend `host.agents.loading.faults` in the pack for {title}"))
            })?;
            if !outcome.is_true() {
                continue;
            }
            if fault.hides {
                definition.start_failure = Some(fault.reason.clone());
            } else {
                definition.drop_for(fault.reason.clone());
                break;
            }
        }
        Ok(())
    }

    fn check_keys(&self, definition: &mut Definition) {
        if self.facts.loading.closed
            && !definition.agent.is_dropped()
            && let Some(key) = definition.agent.keys.keys().find(|key| !self.facts.accepts(key))
        {
            definition.drop_for(format!("{} does not know its key `{key}`", self.view.spec.title));
            definition.agent.flaw = Some(Flaw::UnknownKey);
        }
    }
}

impl Definition {
    fn new(path: PathBuf, layer: usize) -> Definition {
        Definition { agent: Agent::new(path, layer), rank: 0, id: None, start_failure: None }
    }

    fn of_entry(settings: &SettingsFile, table: &str, name: &str) -> Definition {
        let mut definition = Definition::new(settings.path.clone(), settings.layer);
        definition.agent.entry = Some(KeyPath::from_iter([table, name]));
        definition.agent.name = name.to_owned();
        definition
    }

    pub fn drop_for(&mut self, reason: String) {
        self.agent.state = State::Dropped { reason };
    }
}

/// The reason to drop an agent with these keys, if it lies in the description.
pub fn missing_description(facts: &Agents, keys: &Map<String, Value>) -> Option<String> {
    let key = facts.fields.description.as_ref()?;
    match keys.get(key) {
        Some(Value::String(text)) if !text.trim().is_empty() => None,
        None | Some(Value::Null | Value::String(_)) if !facts.loading.needs(OptionalField::Description) => {
            None
        }
        None | Some(Value::Null | Value::String(_)) => Some(format!("it has no `{key}`")),
        Some(_) => Some(format!("its `{key}` is not text")),
    }
}

/// The agents in a table of the settings, sorted by name. The table may hold plain settings beside them.
fn entries<'s>(settings: &'s SettingsFile, table: &str) -> Vec<(&'s str, &'s Map<String, Value>)> {
    let Some(Value::Object(table)) = settings.get(&[table]) else { return Vec::new() };
    let mut entries = Vec::new();
    for (name, value) in table {
        if let Value::Object(entry) = value {
            entries.push((name.as_str(), entry));
        }
    }
    entries.sort_by_key(|(name, _)| *name);
    entries
}
