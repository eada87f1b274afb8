//! Picks, among the agents in a host's view of the project, those that a policy can take over.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value};

use super::convert::{AgentFile, HostFiles, SkippedFile};
use super::host::SourceHost;
use super::names::FreeNames;
use super::role_source::folder_of_host;
use super::{inline, servers};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::key_path::KeyPath;
use crate::base::path::RelPath;
use crate::base::source::{MAX_BYTES, Source};
use crate::base::{parallel, text};
use crate::format::Format;
use crate::host::view::{
    Agent, DiskReader, Flaw, HostView, Layer, Level, Overlay, Reader, SeenFile, Site, State,
};
use crate::system::{Tree, with_slashes};

/// An agent as its host reads it, and where it comes from.
pub struct FoundAgent {
    /// Where the role's file goes.
    pub path: RelPath,
    /// For a file that does not parse, the name that it has unless it gives another.
    pub name: String,
    pub keys: Map<String, Value>,
    pub body: String,
    /// The file at `path`, with no BOM and LF line endings. `None` for an entry of the settings.
    pub text: Option<String>,
    pub flaw: Option<Flaw>,
    pub origin: Origin,
    /// A phrase for each thing that the user should hear of.
    pub remarks: Vec<String>,
}

/// What becomes of the places that an agent comes from.
#[derive(Clone, Default)]
pub struct Origin {
    /// The file that defines it.
    pub file: String,
    /// That file is a link, which a file of its own replaces.
    pub is_link: bool,
    /// The entries that move from the settings into the policy, each with its file.
    pub entries: Vec<(RelPath, KeyPath)>,
    /// A file of the user's that holds just its instructions, and goes on doing so.
    pub instructions_file: Option<String>,
}

impl Origin {
    /// How a message names the agent.
    pub fn label(&self) -> String {
        match self.entries.first() {
            Some((file, key)) if file.as_str() == self.file => format!("`{key}` in {file}"),
            _ => self.file.clone(),
        }
    }
}

/// One host's view of the project.
pub struct Finder<'a> {
    pub host: &'a SourceHost<'a>,
    pub view: &'a HostView<'a>,
    pub reader: &'a dyn Reader,
    pub root: &'a Path,
    /// `None` where the files are only texts in memory.
    pub tree: Option<&'a Tree>,
}

/// Picks agents by their file. For one that is only an entry of a settings file, it also gets that key.
pub type IsWanted<'a> = &'a dyn Fn(&str, Option<&KeyPath>) -> bool;

/// The agents of each host, in the order of the hosts.
pub fn agents<'a>(
    tree: &Tree,
    hosts: &'a [SourceHost<'a>],
    is_wanted: IsWanted<'_>,
) -> Result<Vec<HostFiles<'a>>> {
    let reader = DiskReader::within(tree);
    let mut found = Vec::new();
    for host in hosts {
        found.push(agents_of_host(host, &reader, tree.dir(), Some(tree), is_wanted)?);
    }
    take_shared_files_once(tree, &mut found)?;
    Ok(found)
}

/// A folder for roles that the project does not have yet, and that git does not ignore.
pub fn free_role_folder(tree: &Tree, hosts: &[SourceHost<'_>]) -> Result<String> {
    let mut suffixes = vec![String::new()];
    suffixes.extend(hosts.iter().map(|host| folder_of_host("", host.name())));
    free_folder(tree, "roles", &suffixes)
}

/// The first of `NAME`, `agent-NAME`, `agent-NAME-2` and so on that is free with each of `suffixes`.
pub fn free_folder(tree: &Tree, name: &str, suffixes: &[String]) -> Result<String> {
    let mut attempt = 0;
    loop {
        let folder = match attempt {
            0 => name.to_owned(),
            1 => format!("agent-{name}"),
            _ => format!("agent-{name}-{attempt}"),
        };
        let exists = |suffix| tree.dir().join(format!("{folder}{suffix}")).symlink_metadata().is_ok();
        // A rule that matches the second name as well would match any, and the takeover reports that.
        let is_ignored = attempt == 0 && !tree.ignored([format!("{folder}/any.md").as_str()])?.is_empty();
        if !is_ignored && !suffixes.iter().any(exists) {
            return Ok(folder);
        }
        attempt += 1;
    }
}

impl<'a> HostFiles<'a> {
    /// The agents of a project that has only these files.
    pub fn new(host: &'a SourceHost<'a>, files: Vec<AgentFile>) -> HostFiles<'a> {
        let mut reader = Overlay::over(&NoFiles);
        for file in files {
            reader.write(Path::new(file.path.as_str()), file.text);
        }
        agents_of_host(host, &reader, Path::new(""), None, &|_, _| true)
            .expect("the pack's expressions are sound")
    }
}

struct NoFiles;

impl Reader for NoFiles {
    fn read(&self, _: &Path) -> Option<Arc<SeenFile>> {
        None
    }

    fn list(&self, _: &Path) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn folders(&self, _: &Path) -> Vec<String> {
        Vec::new()
    }

    fn real(&self, path: &Path) -> PathBuf {
        path.to_owned()
    }
}

/// The project's folder alone, without those above it or a home.
pub fn site(root: &Path) -> Site {
    Site { layers: vec![Layer { folder: root.to_owned(), level: Level::Start }], ..Site::default() }
}

fn agents_of_host<'a>(
    host: &'a SourceHost<'a>,
    reader: &dyn Reader,
    root: &Path,
    tree: Option<&Tree>,
    is_wanted: IsWanted<'_>,
) -> Result<HostFiles<'a>> {
    let site = site(root);
    let view = HostView::new(host.spec, &site, reader);
    let finder = Finder { host, view: &view, reader, root, tree };
    let mut agents = view.agents(&[])?;
    agents.retain(|agent| !finder.is_another_hosts(agent));
    let mut found = HostFiles {
        host,
        agents: Vec::new(),
        names: finder.names_in_use(&agents),
        settings: Map::new(),
        servers: servers::find(&finder),
        skipped: Vec::new(),
    };
    finder.read_settings(&mut found)?;

    // An entry that is merged into another agent goes where that one goes.
    let merged: HashSet<_> =
        agents.iter().flat_map(|agent| &agent.additions).map(|other| (&other.path, &other.entry)).collect();
    let mut candidates: Vec<&Agent> = agents.iter().collect();
    candidates
        .retain(|agent| !merged.contains(&(&agent.path, &agent.entry)) && !inline::is_setting(host, agent));
    candidates.retain(|agent| match &agent.source {
        Some((file, _)) => is_wanted(&finder.relative(file), None),
        None => is_wanted(&finder.relative(&agent.path), agent.entry.as_ref()),
    });
    candidates.sort_by_cached_key(|agent| finder.label(agent));

    let declared: Vec<&Agent> = agents.iter().filter(|agent| agent.entry.is_some()).collect();
    let stems: Vec<String> = agents.iter().map(|agent| host.stem(&finder.label(agent)).to_owned()).collect();
    let mut free_stems = FreeNames::without(&stems.iter().map(String::as_str).collect::<Vec<_>>());
    let mut jobs = Vec::new();
    for agent in candidates {
        let path = match &agent.source {
            Some((file, _)) => finder.relative(file),
            None if agent.entry.is_some() => host.default_path(&free_stems.claim(&[&agent.name])),
            None => String::new(),
        };
        jobs.push((agent, path));
    }
    let results = parallel::map(&jobs, |(agent, path)| finder.take(agent, path, &declared));
    for ((agent, _), result) in jobs.iter().zip(results) {
        match result {
            Ok(agent) => found.agents.push(agent),
            Err(problems) => found.skipped.push(SkippedFile::new(&finder.label(agent), problems)),
        }
    }
    // Two entries may name one file.
    found.skipped.dedup_by(|one, other| one.path == other.path);
    Ok(found)
}

impl Finder<'_> {
    pub fn relative(&self, path: &Path) -> String {
        match self.tree {
            Some(tree) => tree.relative(path),
            None => with_slashes(path),
        }
    }

    /// How a message names the agent.
    fn label(&self, agent: &Agent) -> String {
        match (&agent.source, &agent.entry) {
            (Some((file, _)), _) => self.relative(file),
            (None, Some(entry)) => format!("`{entry}` in {}", self.relative(&agent.path)),
            (None, None) => self.relative(&agent.path),
        }
    }

    fn is_another_hosts(&self, agent: &Agent) -> bool {
        let mut places = self.host.agents.also_reads.iter().chain(&self.host.spec.settings.borrowed);
        places.any(|place| agent.path.starts_with(self.root.join(place)))
    }

    fn names_in_use(&self, agents: &[Agent]) -> HashMap<String, String> {
        let running = agents.iter().filter(|agent| matches!(agent.state, State::Loaded | State::Contested));
        running.map(|agent| (agent.name.clone(), self.label(agent))).collect()
    }

    fn read_settings(&self, found: &mut HostFiles<'_>) -> Result<()> {
        let agents = self.host.agents;
        for file in &self.view.settings {
            if let State::Dropped { reason } = &file.state
                && (agents.declared.is_some() || agents.loading.inline.is_some())
            {
                let problem =
                    Diagnostic::error(Code::Syntax, format!("{}: {reason}", self.relative(&file.path)));
                return Err(problem.help("mend the file, which may declare roles").into());
            }
            found.settings.extend(file.keys().cloned().unwrap_or_default());
        }
        Ok(())
    }

    /// An error is the reason to skip the agent. `declared` are all the entries of the settings.
    fn take(&self, agent: &Agent, path: &str, declared: &[&Agent]) -> Result<FoundAgent> {
        // The reason why a private file is dropped may quote it, so this comes first.
        if let Some((file, seen)) = &agent.source
            && seen.failure.is_none()
        {
            self.require_shared(file, "it")?;
            self.require_text(file, seen)?;
        }
        self.require_running(agent)?;

        let mut found = FoundAgent {
            // The help for a bad path is about writing a policy, which the user has not done.
            path: RelPath::new(path).map_err(|problem| Diagnostic { help: None, ..problem })?,
            name: agent.name.clone(),
            keys: agent.keys.clone(),
            body: agent.body.clone().unwrap_or_default(),
            text: None,
            flaw: agent.flaw,
            origin: Origin { file: path.to_owned(), ..Origin::default() },
            remarks: Vec::new(),
        };
        match (&agent.source, &self.host.agents.declared) {
            (Some((_, seen)), _) => self.take_file(agent, seen, declared, &mut found)?,
            (None, Some(table)) => {
                return Err(reason_to_skip(format!("it has no `{}`, and so no instructions", table.path)));
            }
            (None, None) => inline::take_entry(self, agent, &mut found)?,
        }
        inline::take_additions(self, agent, &mut found)?;
        Ok(found)
    }

    /// A file that the host drops for a slip passes too, since it may be repaired.
    fn require_running(&self, agent: &Agent) -> Result<()> {
        let title = &self.host.spec.title;
        let reason = match &agent.state {
            State::Dropped { reason } if !matches!(agent.flaw, Some(Flaw::Syntax | Flaw::UnknownKey)) => {
                let mut problem = Diagnostic::error(Code::ImportSkipped, reason.clone());
                problem.help = self.host.misspelled_field(&agent.keys);
                return Err(problem.into());
            }
            State::Hidden { by } => {
                format!("{title} runs the `{}` of {} instead", agent.name, self.relative(by))
            }
            State::Contested => {
                format!("another file has the name `{}` too, and {title} may run either", agent.name)
            }
            _ => match &agent.switched_off_by {
                Some((file, _)) => format!("{} switches it off", self.relative(file)),
                None => return Ok(()),
            },
        };
        Err(reason_to_skip(reason))
    }

    fn take_file(
        &self,
        agent: &Agent,
        seen: &SeenFile,
        declared: &[&Agent],
        found: &mut FoundAgent,
    ) -> Result<()> {
        let text = text::lf(seen.text.trim_start_matches('\u{feff}')).into_owned();
        let format = self.host.agents.format();
        let is_readme = self.host.stem(found.path.as_str()).eq_ignore_ascii_case("readme");
        if is_readme && !agent.is_dropped() && format == Format::Frontmatter && !text.starts_with("---") {
            let title = &self.host.spec.title;
            return Err(reason_to_skip(format!(
                "it seems to be a page for people, though {title} lists it as an agent"
            )));
        }
        found.text = Some(text);

        if seen.is_link {
            found.origin.is_link = true;
            found.remarks.push(format!(
                "the link becomes a file of its own; {} stays as it is, and changes to it no longer reach the agent",
                self.relative(&seen.real)
            ));
        }
        if agent.entry.is_some() {
            self.require_own_file(agent, declared)?;
            // What the file itself does not say comes from the entry.
            let in_file = |key: &String| seen.document(format).is_ok_and(|file| file.keys.contains_key(key));
            if !agent.keys.keys().chain(&self.host.agents.fields.name).all(in_file) {
                let subject = format!("part of it is in {}, which", self.relative(&agent.path));
                self.require_shared(&agent.path, &subject)?;
            }
        }
        Ok(())
    }

    fn require_own_file(&self, agent: &Agent, declared: &[&Agent]) -> Result<()> {
        let file_of = |agent: &Agent| agent.source.as_ref().map(|(file, _)| file.clone());
        let sharing = declared.iter().filter(|other| file_of(other) == file_of(agent));
        let names: Vec<&String> = sharing.filter_map(|other| other.entry.as_ref()?.last()).collect();
        if names.len() > 1 {
            let message = format!("{} share it, and each role needs a file of its own", text::names(&names));
            return Err(reason_to_skip(message));
        }
        Ok(())
    }

    /// Refuses a private file, since everyone with the repository will read the policy.
    pub fn require_shared(&self, file: &Path, subject: &str) -> Result<()> {
        let Some(tree) = self.tree else { return Ok(()) };
        if !tree.is_private(&tree.relative(file))? {
            return Ok(());
        }
        let message = format!(
            "{subject} is private: git would not commit it as it is, or does not track it and only you can read it"
        );
        let help =
            "if it holds no secret, have git track it plainly, as with `git add --force`, and import again";
        Err(Diagnostic::error(Code::PrivateFile, message).help(help).into())
    }

    /// Refuses a file that a policy could not hold as it is.
    pub fn require_text(&self, file: &Path, seen: &SeenFile) -> Result<()> {
        if seen.text.len() > MAX_BYTES {
            return Err(reason_to_skip(format!("it is past the limit of {} MiB", MAX_BYTES >> 20)));
        }
        // A view replaces the bytes that are not UTF-8, and a policy would lose them.
        if let Some(tree) = self.tree
            && seen.text.contains(char::REPLACEMENT_CHARACTER)
            && let Some(file) = tree.peek(&tree.relative(file))?
        {
            // The warning for a skipped file names it already, so a decoding error calls it "it".
            Source::decode("it", file.bytes)?;
        }
        Ok(())
    }
}

/// Hosts may share a folder through a link. The first takes each file over, unless that would take a
/// key from another.
fn take_shared_files_once(tree: &Tree, found: &mut [HostFiles<'_>]) -> Result<()> {
    let mut takers: HashMap<PathBuf, &SourceHost<'_>> = HashMap::new();
    let mut needed_as_they_are = HashMap::new();
    for files in found.iter_mut() {
        let host = files.host;
        for agent in std::mem::take(&mut files.agents) {
            let entry = tree.locate(agent.path.as_str())?.entry;
            let Some(taker) = takers.get(&entry) else {
                takers.insert(entry, host);
                files.agents.push(agent);
                continue;
            };
            if let Some(key) = agent.keys.keys().find(|key| host.knows_key(key) && !taker.knows_key(key)) {
                let reason =
                    format!("{} reads it too, by a link, and would lose its `{key}`", host.spec.title);
                needed_as_they_are.insert(entry, reason);
            }
            let reason = Diagnostic::error(Code::LinkClash, "it is another agent's file, by a link");
            files.skipped.push(SkippedFile::new(agent.path.as_str(), reason));
        }
    }
    for files in found {
        for agent in std::mem::take(&mut files.agents) {
            match needed_as_they_are.get(&tree.locate(agent.path.as_str())?.entry) {
                Some(reason) => {
                    files.skipped.push(SkippedFile::new(agent.path.as_str(), reason_to_skip(reason)))
                }
                None => files.agents.push(agent),
            }
        }
    }
    Ok(())
}

pub fn reason_to_skip(message: impl Into<String>) -> Diagnostics {
    Diagnostic::error(Code::ImportSkipped, message).into()
}
