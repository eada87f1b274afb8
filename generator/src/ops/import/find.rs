//! Finds the agent files of a project. This is the only part of import that reads the disk.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::Skip;
use super::host::Host;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::path::{self, RelPath};
use crate::base::source::{MAX_BYTES, Source};
use crate::base::{parallel, text};
use crate::format::{Format, document};
use crate::system::Tree;

#[derive(Default)]
pub struct Found {
    /// In the order in which the host lets them win a name.
    pub originals: Vec<Original>,
    /// Each name that the settings file declares, with that file's path.
    pub declared: HashMap<String, String>,
}

pub struct Original {
    pub path: RelPath,
    /// With no BOM and LF line endings.
    pub text: String,
    pub declaration: Option<Declaration>,
}

/// A role in the host's settings file.
#[derive(Clone)]
pub struct Declaration {
    pub name: String,
    /// Only those that the manifest names, since the rest of such a file may be secret.
    pub keys: Map<String, Value>,
    /// The settings file, if the user keeps it to themselves.
    pub private_file: Option<String>,
}

/// `seen` holds the real paths of the files so far, since hosts may share a folder through a link.
pub fn originals(
    tree: &Tree,
    host: &Host<'_>,
    seen: &mut HashSet<PathBuf>,
    skips: &mut Vec<Skip>,
) -> Result<Found> {
    let mut found = Found::default();
    let mut paths = declarations(tree, host, &mut found, skips)?;
    for folder in &host.agents.folders {
        match tree.files(folder) {
            Ok(files) => {
                for file in files.iter().filter(|file| file.ends_with(&host.agents.suffix)) {
                    paths.entry(format!("{folder}/{file}")).or_default();
                }
            }
            Err(why) => skips.push(Skip::new(folder, why)),
        }
    }
    let paths = Vec::from_iter(paths);
    let files = parallel::map(&paths, |(path, declarations)| read(tree, host, path, declarations));
    for ((path, _), file) in paths.iter().zip(files) {
        match file.map(|(original, real)| seen.insert(real).then_some(original)) {
            Ok(Some(original)) => found.originals.push(original),
            Ok(None) => skips.push(Skip::new(
                path,
                Diagnostic::error(Code::LinkClash, "it is another agent's file, by a link"),
            )),
            Err(why) => skips.push(Skip::new(path, why)),
        }
    }
    Ok(found)
}

/// The files that the host's settings name, each with the declarations that do.
fn declarations(
    tree: &Tree,
    host: &Host<'_>,
    found: &mut Found,
    skips: &mut Vec<Skip>,
) -> Result<IndexMap<String, Vec<Declaration>>> {
    let mut paths: IndexMap<_, Vec<_>> = IndexMap::new();
    let Some(declared) = &host.agents.declared else { return Ok(paths) };
    let Some(file) = tree.peek(&declared.file)? else { return Ok(paths) };
    let settings = document::parse(Format::of(&declared.file), &text::decode(&declared.file, file.bytes)?)
        .map_err(|malformed| {
            malformed.in_file(&declared.file).help("mend the file, which may declare roles")
        })?;
    let private_file = if tree.is_private(&declared.file)? { Some(declared.file.clone()) } else { None };
    let entries = settings.keys.get(&declared.table).and_then(Value::as_object).into_iter().flatten();
    for (name, entry) in entries.filter(|(_, entry)| entry.is_object()) {
        found.declared.insert(name.clone(), declared.file.clone());
        let Some(file) = entry.get(&declared.path).and_then(Value::as_str) else {
            let why = Diagnostic::error(
                Code::MissingKey,
                format!("it has no `{}`, and so no instructions", declared.path),
            );
            skips.push(Skip::new(&format!("`{}.{name}` in {}", declared.table, declared.file), why));
            continue;
        };
        let keys = declared.keys.iter().filter_map(|key| Some((key.clone(), entry.get(key)?.clone())));
        let declaration =
            Declaration { name: name.clone(), keys: keys.collect(), private_file: private_file.clone() };
        paths.entry(path::beside(&declared.file, file)).or_default().push(declaration);
    }
    Ok(paths)
}

fn read(
    tree: &Tree,
    host: &Host<'_>,
    path: &str,
    declarations: &[Declaration],
) -> Result<(Original, PathBuf)> {
    let refuse = |why: String| Err(Diagnostic::error(Code::ImportSkipped, why).into());
    let passed_over = |file: &str| {
        host.agents.skips.iter().any(|glob| glob::Pattern::new(glob).is_ok_and(|glob| glob.matches(file)))
    };
    if host.below_folder(path).is_some_and(passed_over) {
        return refuse(format!("{} does not read such a path", host.facts.title));
    }
    if let [_, _, ..] = declarations {
        let names: Vec<_> = declarations.iter().map(|declaration| &declaration.name).collect();
        return refuse(format!("{} share it, and each role needs a file of its own", text::names(&names)));
    }
    let relative = RelPath::new(path).map_err(|problem| Diagnostic { help: None, ..problem })?;
    if tree.is_private(path)? {
        return Err(private("it").into());
    }
    let file = match tree.peek(path)? {
        None => return refuse("there is no such file".to_owned()),
        Some(file) if file.linked => return refuse("it is a link to a file that others may use".to_owned()),
        Some(file) if file.bytes.len() > MAX_BYTES => {
            return refuse(format!("it is past the limit of {} MiB", MAX_BYTES >> 20));
        }
        Some(file) => file,
    };
    let text = Source::decode("it", file.bytes)?.text.clone();
    let original = Original { path: relative, text, declaration: declarations.first().cloned() };
    Ok((original, tree.locate(path)?.real))
}

/// The reason to leave a file out of a policy, which everyone with the repository will read.
pub fn private(file: &str) -> Diagnostic {
    let message = format!("{file} is private: git ignores it, or does not track it and only you can read it");
    Diagnostic::error(Code::PrivateFile, message)
        .help("if it holds no secret, `git add --force` it and import again")
}

/// A folder for long instructions that the project does not have yet.
pub fn free_folder(tree: &Tree) -> String {
    let (mut folder, mut tries) = ("roles".to_owned(), 0);
    while tree.dir().join(&folder).symlink_metadata().is_ok() {
        tries += 1;
        folder = if tries == 1 { "agent-roles".to_owned() } else { format!("agent-roles-{tries}") };
    }
    folder
}
