//! Finds a host's rules and commands, and reads each as that host does.

use std::ffi::OsStr;
use std::path::Path;

use serde_json::{Map, Value};

use crate::base::diagnostic::Result;
use crate::base::path::RelPath;
use crate::base::text;
use crate::format::Format;
use crate::format::document::{self, Document};
use crate::host::view::{DiskReader, HostView, Reader, State, read_frontmatter};
use crate::ops::import::agent::without_outer_blank_lines;
use crate::ops::import::convert::SkippedFile;
use crate::ops::import::find::{self, Finder, reason_to_skip};
use crate::ops::import::host::SourceHost;
use crate::pack::without_braces;
use crate::plan::recognise::starts_with_mark;
use crate::system::Tree;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Rule,
    Command,
}

/// A rule or a command in its host's own terms.
pub struct PromptFile<'a> {
    pub kind: Kind,
    pub host: &'a SourceHost<'a>,
    pub path: RelPath,
    /// Those that have a value.
    pub keys: Map<String, Value>,
    /// With no blank lines around it.
    pub text: String,
    /// The keys that the proof has found the policy's own fields not to give.
    pub extra: Map<String, Value>,
}

impl Kind {
    /// Its key in a policy.
    pub fn table(self) -> &'static str {
        match self {
            Kind::Rule => "rules",
            Kind::Command => "commands",
        }
    }
}

/// The files in the host's own folders. An earlier policy's routing text is passed over.
pub fn find<'a>(
    tree: &Tree,
    host: &'a SourceHost<'a>,
    skipped: &mut Vec<SkippedFile>,
) -> Vec<PromptFile<'a>> {
    let reader = DiskReader::within(tree);
    let site = find::site(tree.dir());
    let view = HostView::new(host.spec, &site, &reader);
    let finder = Finder { host, view: &view, reader: &reader, root: tree.dir(), tree: Some(tree) };

    let mut candidates = Vec::new();
    for folder in host.spec.rules.folders.iter().map(|folder| tree.dir().join(folder)) {
        for below in reader.list(&folder).unwrap_or_default() {
            if below.ends_with(&host.spec.rules.suffix) {
                candidates.push((Kind::Rule, folder.join(below), State::Loaded));
            }
        }
    }
    for command in view.commands(&|_| false) {
        let is_in = |folder: &String| command.path.starts_with(tree.dir().join(folder));
        if !command.is_skill && host.spec.commands.folders.iter().any(is_in) {
            candidates.push((Kind::Command, command.path, command.state));
        }
    }

    let mut files = Vec::new();
    for (kind, path, state) in candidates {
        match take(&finder, host, kind, &path, &state) {
            Ok(file) => files.extend(file),
            Err(reasons) => skipped.push(SkippedFile::new(&finder.relative(&path), reasons)),
        }
    }
    files
}

/// An error is the reason to skip the file.
fn take<'a>(
    finder: &Finder<'_>,
    host: &'a SourceHost<'a>,
    kind: Kind,
    path: &Path,
    state: &State,
) -> Result<Option<PromptFile<'a>>> {
    let title = &host.spec.title;
    let Some(seen) = finder.reader.read(path) else { return Ok(None) };
    if seen.failure.is_some() {
        return Err(reason_to_skip("it cannot be read"));
    }
    let is_routing_text = |name: &OsStr| name.to_string_lossy().starts_with("rolecast.");
    if path.file_name().is_some_and(is_routing_text) && starts_with_mark(seen.text.as_bytes()) {
        return Ok(None);
    }
    finder.require_shared(path, "it")?;
    finder.require_text(path, &seen)?;
    if seen.real != path {
        return Err(reason_to_skip("a link leads to it, and others may use the file behind that"));
    }
    if *state != State::Loaded {
        return Err(reason_to_skip(format!("{title} does not run it")));
    }
    if kind == Kind::Command && host.spec.commands.fields.name.is_some() {
        return Err(reason_to_skip(format!("a policy gives {title} its commands as skills")));
    }

    let file = PromptFile::read(kind, host, &RelPath::new(&finder.relative(path))?, &seen.text)?;
    if file.text.is_empty() {
        return Err(reason_to_skip("it has no text"));
    }
    if kind == Kind::Rule && !file.always_applies() && file.paths().is_empty() {
        return Err(reason_to_skip(
            "it applies only when it is asked for, and a policy's rule would apply always",
        ));
    }
    Ok(Some(file))
}

impl<'a> PromptFile<'a> {
    pub fn read(kind: Kind, host: &'a SourceHost<'a>, path: &RelPath, text: &str) -> Result<PromptFile<'a>> {
        let text = text::lf(text.trim_start_matches('\u{feff}'));
        let Document { mut keys, mut body } = if Format::of(path.as_str()) == Format::Toml {
            document::parse(Format::Toml, &text).map_err(|malformed| reason_to_skip(malformed.message))?
        } else {
            read_markdown(kind, host, &text)?
        };
        if kind == Kind::Command
            && let Some(key) = &host.spec.commands.fields.text
            && let Some(Value::String(text)) = keys.shift_remove(key)
        {
            body = text;
        }
        keys.retain(|_, value| !value.is_null());
        let text = without_outer_blank_lines(&body);
        Ok(PromptFile { kind, host, path: path.clone(), keys, text, extra: Map::new() })
    }

    /// Its path below the host's folder, without the ending.
    pub fn stem(&self) -> &str {
        let spec = self.host.spec;
        let (folders, suffixes) = match self.kind {
            Kind::Rule => (&spec.rules.folders, std::slice::from_ref(&spec.rules.suffix)),
            Kind::Command => (&spec.commands.folders, &spec.commands.suffixes[..]),
        };
        let path = self.path.as_str();
        let below = folders.iter().find_map(|folder| path.strip_prefix(folder.as_str())?.strip_prefix('/'));
        let below = below.unwrap_or(path);
        suffixes.iter().find_map(|suffix| below.strip_suffix(suffix.as_str())).unwrap_or(below)
    }

    fn description_key(&self) -> Option<&'a str> {
        match self.kind {
            Kind::Rule => self.host.spec.rules.fields.description.as_deref(),
            Kind::Command => self.host.spec.commands.fields.description.as_deref(),
        }
    }

    pub fn is_description_key(&self, key: &str) -> bool {
        self.description_key() == Some(key)
    }

    pub fn description(&self) -> &str {
        let value = self.description_key().and_then(|key| self.keys.get(key));
        value.and_then(Value::as_str).unwrap_or_default().trim()
    }

    /// Whether this key holds the rule's globs, which count by their meaning and not by their form.
    pub fn is_paths_key(&self, key: &str) -> bool {
        self.host.spec.rules.fields.paths.as_deref() == Some(key) && !self.paths().is_empty()
    }

    fn always_applies(&self) -> bool {
        let unscoped = &self.host.spec.rules.unscoped;
        if unscoped.is_empty() {
            return self.written_paths().is_empty();
        }
        unscoped.iter().all(|(key, value)| self.keys.get(key) == Some(value))
    }

    /// The globs of a rule that does not always apply.
    pub fn paths(&self) -> Vec<String> {
        if self.kind != Kind::Rule || self.always_applies() { Vec::new() } else { self.written_paths() }
    }

    pub fn has_paths_of(&self, other: &PromptFile<'_>) -> bool {
        let plain = |file: &PromptFile<'_>| -> Vec<String> {
            file.paths().iter().flat_map(|glob| without_braces(glob)).collect()
        };
        plain(self) == plain(other)
    }

    fn written_paths(&self) -> Vec<String> {
        let key = self.host.spec.rules.fields.paths.as_ref();
        match key.and_then(|key| self.keys.get(key)) {
            Some(Value::String(text)) => split_globs(text),
            Some(Value::Array(items)) => {
                items.iter().filter_map(Value::as_str).flat_map(split_globs).collect()
            }
            _ => Vec::new(),
        }
    }
}

fn read_markdown(kind: Kind, host: &SourceHost<'_>, text: &str) -> Result<Document> {
    let Some((frontmatter, body)) = document::split_frontmatter(text) else {
        if text.trim_start().starts_with("---") {
            return Err(reason_to_skip(
                "its frontmatter is never closed, or does not start in the first line",
            ));
        }
        // A generated file with no frontmatter has its mark in the first line.
        let mark = text.lines().next().filter(|line| starts_with_mark(line.as_bytes())).unwrap_or_default();
        return Ok(Document { keys: Map::new(), body: text[mark.len()..].to_owned() });
    };
    match read_frontmatter(host.agents.loading.frontmatter, text) {
        Ok(reading) if !reading.is_misread => Ok(reading.document),
        // Such a host's rules are the one place where a value may start with `*`.
        Err(_) if kind == Kind::Rule && host.spec.rules.no_braces => {
            Ok(Document { keys: keys_by_line(frontmatter)?, body: body.to_owned() })
        }
        _ => Err(reason_to_skip("its frontmatter is not valid YAML")),
    }
}

/// Reads each line as one key, whose value is text unless it is `true` or `false`.
fn keys_by_line(frontmatter: &str) -> Result<Map<String, Value>> {
    let mut keys = Map::new();
    for line in frontmatter.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#')) {
        let Some((key, value)) = line.split_once(':').filter(|_| line.starts_with(char::is_alphabetic))
        else {
            return Err(reason_to_skip("its frontmatter is not valid YAML"));
        };
        let value = value.trim();
        if !value.is_empty() {
            keys.insert(key.to_owned(), value.parse::<bool>().map_or_else(|_| value.into(), Value::from));
        }
    }
    Ok(keys)
}

/// Cuts a text at each comma outside braces.
fn split_globs(text: &str) -> Vec<String> {
    let mut depth = 0;
    let pieces = text.split(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    });
    pieces.map(str::trim).filter(|glob| !glob.is_empty()).map(str::to_owned).collect()
}
