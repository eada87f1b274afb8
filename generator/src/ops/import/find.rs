//! Finds and reads the agent files of a project.

use std::collections::HashSet;
use std::path::PathBuf;

use indexmap::IndexMap;
use serde_json::Map;

use super::agent;
use super::convert::{AgentFile, Declaration, HostFiles, SkippedFile};
use super::host::SourceHost;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::path::{self, RelPath};
use crate::base::source::{MAX_BYTES, Source};
use crate::base::{parallel, text};
use crate::format::Format;
use crate::format::document::{self, Document};
use crate::pack::Declared;
use crate::system::Tree;

/// The paths that may hold an agent, each with the declarations that name it.
type Candidates = IndexMap<String, Vec<Declaration>>;

/// The files of each host, in the order of the hosts.
pub fn agent_files<'a>(tree: &Tree, hosts: &'a [SourceHost<'a>]) -> Result<Vec<HostFiles<'a>>> {
    // Hosts may share a folder through a link, and a file can be taken over only once.
    let mut real_paths = HashSet::new();
    let mut found = Vec::new();
    for host in hosts {
        found.push(files_of_host(tree, host, &mut real_paths)?);
    }
    Ok(found)
}

/// A folder for long instructions that the project does not have yet.
pub fn free_text_folder(tree: &Tree) -> String {
    let mut folder = "roles".to_owned();
    let mut attempt = 0;
    while tree.dir().join(&folder).symlink_metadata().is_ok() {
        attempt += 1;
        folder = if attempt == 1 { "agent-roles".to_owned() } else { format!("agent-roles-{attempt}") };
    }
    folder
}

fn files_of_host<'a>(
    tree: &Tree,
    host: &'a SourceHost<'a>,
    real_paths: &mut HashSet<PathBuf>,
) -> Result<HostFiles<'a>> {
    let mut found = HostFiles::new(host, Vec::new());
    let mut candidates = Candidates::new();
    // The declared files come first, since a declaration wins a name.
    if let Some(declared) = &host.agents.declared {
        add_declared_files(tree, declared, &mut candidates, &mut found)?;
    }
    add_files_in_folders(tree, &mut candidates, &mut found);

    let candidates: Vec<_> = candidates.into_iter().collect();
    let results = parallel::map(&candidates, |(path, declarations)| read(tree, host, path, declarations));
    for ((path, _), result) in candidates.iter().zip(results) {
        match result {
            Ok((file, real_path)) => {
                if real_paths.insert(real_path) {
                    found.files.push(file);
                } else {
                    let reason = Diagnostic::error(Code::LinkClash, "it is another agent's file, by a link");
                    found.skipped.push(SkippedFile::new(path, reason));
                }
            }
            Err(problems) => found.skipped.push(SkippedFile::new(path, problems)),
        }
    }
    Ok(found)
}

/// Adds the files that the host's settings name.
fn add_declared_files(
    tree: &Tree,
    declared: &Declared,
    candidates: &mut Candidates,
    found: &mut HostFiles<'_>,
) -> Result<()> {
    let Some(settings) = read_settings(tree, &declared.file)? else { return Ok(()) };
    let private_file = if tree.is_private(&declared.file)? { Some(declared.file.clone()) } else { None };
    let Some(table) = settings.keys.get(&declared.table).and_then(|table| table.as_object()) else {
        return Ok(());
    };

    for (name, entry) in table {
        // The table may hold plain settings beside the roles.
        if !entry.is_object() {
            continue;
        }
        found.declared_in.insert(name.clone(), declared.file.clone());
        let Some(file) = entry[&declared.path].as_str() else {
            let subject = format!("`{}.{name}` in {}", declared.table, declared.file);
            let message = format!("it has no `{}`, and so no instructions", declared.path);
            found.skipped.push(SkippedFile::new(&subject, Diagnostic::error(Code::MissingKey, message)));
            continue;
        };
        let mut keys = Map::new();
        for key in &declared.keys {
            if let Some(value) = entry.get(key) {
                keys.insert(key.clone(), value.clone());
            }
        }
        let declaration = Declaration { name: name.clone(), keys, private_file: private_file.clone() };
        candidates.entry(path::beside(&declared.file, file)).or_default().push(declaration);
    }
    Ok(())
}

fn read_settings(tree: &Tree, path: &str) -> Result<Option<Document>> {
    let Some(file) = tree.peek(path)? else { return Ok(None) };
    let text = text::decode(path, file.bytes)?;
    match document::parse(Format::of(path), &text) {
        Ok(settings) => Ok(Some(settings)),
        Err(malformed) => Err(malformed.in_file(path).help("mend the file, which may declare roles").into()),
    }
}

/// Adds the files in the folders that the host searches.
fn add_files_in_folders(tree: &Tree, candidates: &mut Candidates, found: &mut HostFiles<'_>) {
    let agents = found.host.agents;
    for folder in &agents.folders {
        let files = match tree.files(folder) {
            Ok(files) => files,
            Err(problems) => {
                found.skipped.push(SkippedFile::new(folder, problems));
                continue;
            }
        };
        for file in files {
            if file.ends_with(&agents.suffix) {
                candidates.entry(format!("{folder}/{file}")).or_default();
            }
        }
    }
}

/// The file, and its real path behind any links. An error is the reason to skip it.
fn read(
    tree: &Tree,
    host: &SourceHost<'_>,
    path: &str,
    declarations: &[Declaration],
) -> Result<(AgentFile, PathBuf)> {
    if host.below_folder(path).is_some_and(|file| host.agents.skips(file)) {
        return Err(reason_to_skip(format!("{} does not read such a path", host.spec.title)));
    }
    if declarations.len() > 1 {
        let names: Vec<&String> = declarations.iter().map(|declaration| &declaration.name).collect();
        let message = format!("{} share it, and each role needs a file of its own", text::names(&names));
        return Err(reason_to_skip(message));
    }
    // The help for a bad path is about writing a policy, which the user has not done.
    let relative_path = RelPath::new(path).map_err(|problem| Diagnostic { help: None, ..problem })?;
    if tree.is_private(path)? {
        return Err(agent::private_file_error("it").into());
    }

    let Some(file) = tree.peek(path)? else { return Err(reason_to_skip("there is no such file")) };
    if file.linked {
        return Err(reason_to_skip("it is a link to a file that others may use"));
    }
    if file.bytes.len() > MAX_BYTES {
        return Err(reason_to_skip(format!("it is past the limit of {} MiB", MAX_BYTES >> 20)));
    }
    // The warning for a skipped file names it already, so a decoding error calls it "it".
    let text = Source::decode("it", file.bytes)?.text.clone();
    let agent_file = AgentFile { path: relative_path, text, declaration: declarations.first().cloned() };
    Ok((agent_file, tree.locate(path)?.real))
}

fn reason_to_skip(message: impl Into<String>) -> Diagnostics {
    Diagnostic::error(Code::ImportSkipped, message).into()
}
