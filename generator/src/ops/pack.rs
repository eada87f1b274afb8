//! `rolecast pack`: lists the packs that a project can target, and writes a new one.
//!
//! Each operation takes the path of the project's policy, which need not exist.

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::Serialize;

use super::init;
use super::project::{self, Project};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::path::RelPath;
use crate::base::text;
use crate::pack::{MANIFEST, Pack, builtin};
use crate::system::Tree;

/// The JSON Schemas of a pack's files, as `cargo xtask generate` derives them.
const SCHEMAS: [(&str, &str); 2] = [
    ("pack.schema.json", include_str!("../../../schemas/pack.schema.json")),
    ("probe.schema.json", include_str!("../../../schemas/probe.schema.json")),
];

/// Where a project keeps its own packs.
const PACKS_FOLDER: &str = "packs";

/// The packs that a project can target.
#[derive(Serialize, JsonSchema)]
pub struct PackListReport {
    /// The built-in packs, then the project's own.
    pub packs: Vec<ListedPack>,
    /// What is wrong with each of the project's packs that does not load.
    #[serde(skip)]
    pub problems: Vec<Diagnostics>,
}

/// One pack.
#[derive(Serialize, JsonSchema)]
pub struct ListedPack {
    /// What to write in a policy's `targets` to use it.
    pub target: String,
    /// Its name, which is also its host's key in a policy.
    pub name: String,
    /// What it renders.
    pub description: String,
    /// Whether it is a host, with model ids and overrides of its own in a policy.
    pub host: bool,
    /// Whether the project's policy targets it.
    pub in_use: bool,
}

/// A pack that was just written.
pub struct NewPack {
    pub name: String,
    /// What to write in a policy's `targets` to use it.
    pub target: String,
    pub files: Vec<RelPath>,
}

/// The built-in packs, the project's targets, and the other packs in its `packs` folder.
pub fn list(policy_file: &Path) -> Result<PackListReport> {
    // The list is of most use while a policy is being put right, so one that does not load is no obstacle.
    let targets = match Project::open(policy_file) {
        Ok(project) => project.policy.packs,
        Err(_) => Vec::new(),
    };
    let (tree, _) = project::project_tree(policy_file)?;

    let mut report = PackListReport { packs: Vec::new(), problems: Vec::new() };
    for name in builtin::packs() {
        let pack = Pack::builtin(name)?;
        report.packs.push(listed(name.to_owned(), &pack, &targets));
    }
    for folder in pack_folders(&tree, &targets)? {
        match Pack::read(&folder, &tree) {
            Ok(pack) => report.packs.push(listed(format!("./{folder}"), &pack, &targets)),
            Err(problems) => report.problems.push(problems),
        }
    }
    Ok(report)
}

/// Writes the pack of a made-up host, with a probe and the schemas of both.
pub fn create_starter(policy_file: &Path, name: &str) -> Result<NewPack> {
    check_new_name(name)?;
    let mut files = Vec::new();
    for (file, text) in builtin::files("starter") {
        // Among the built-in packs its manifest has another name, or it would be a target itself.
        let file = if file == "manifest.yaml" { MANIFEST } else { file };
        files.push((file, text.replace("NAME", name)));
    }
    for (file, text) in SCHEMAS {
        files.push((file, text.to_owned()));
    }
    new_pack(policy_file, name, files)
}

/// Writes a copy of a built-in pack.
pub fn eject(policy_file: &Path, name: &str) -> Result<NewPack> {
    let name = text::pick("built-in pack", name, builtin::packs())?;
    let files = builtin::files(name).map(|(file, text)| (file, text.to_owned())).collect();
    new_pack(policy_file, name, files)
}

/// The project's folders that hold a manifest: those of its targets, then those below `packs`.
fn pack_folders(tree: &Tree, targets: &[Arc<Pack>]) -> Result<IndexSet<String>> {
    let mut files = Vec::new();
    for target in targets {
        if let Some(manifest) = target.source.origin.file() {
            files.push(manifest.to_owned());
        }
    }
    for file in tree.files(PACKS_FOLDER)? {
        files.push(format!("{PACKS_FOLDER}/{file}"));
    }

    let mut folders = IndexSet::new();
    for file in files {
        if let Some((folder, MANIFEST)) = file.rsplit_once('/') {
            folders.insert(folder.to_owned());
        }
    }
    Ok(folders)
}

fn listed(target: String, pack: &Pack, targets: &[Arc<Pack>]) -> ListedPack {
    ListedPack {
        target,
        name: pack.name.clone(),
        description: pack.manifest.description.clone(),
        host: pack.spec().is_some(),
        in_use: targets.iter().any(|used| used.source.origin == pack.source.origin),
    }
}

fn check_new_name(name: &str) -> Result<()> {
    let starts_with_letter = name.starts_with(|c: char| c.is_ascii_lowercase());
    let is_plain = name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-' | '_'));
    if !starts_with_letter || !is_plain {
        let problem = Diagnostic::error(Code::BadName, format!("`{name}` cannot name a pack"));
        return Err(problem.help("use a-z, then a-z, 0-9, `-` and `_`").into());
    }
    if builtin::packs().any(|builtin| builtin == name) {
        let problem = Diagnostic::error(Code::BadName, format!("`{name}` is built in"));
        return Err(problem.help(format!("`rolecast pack eject {name}` gives a copy to change")).into());
    }
    Ok(())
}

/// Writes `files`, which are named by their paths in the pack, to a new folder of the project.
fn new_pack(policy_file: &Path, name: &str, files: Vec<(&str, String)>) -> Result<NewPack> {
    let (tree, _) = project::project_tree(policy_file)?;
    let folder = format!("{PACKS_FOLDER}/{name}");
    if tree.locate(&folder)?.metadata.is_some() {
        let message = format!("{folder} already exists, and is never replaced");
        return Err(Diagnostic::error(Code::AlreadyExists, message).into());
    }
    let mut in_project = Vec::new();
    for (file, text) in files {
        in_project.push((RelPath::new(&format!("{folder}/{file}"))?, text));
    }
    let paths = in_project.iter().map(|(path, _)| path.clone()).collect();
    init::create(&tree, in_project)?;
    Ok(NewPack { name: name.to_owned(), target: format!("./{folder}"), files: paths })
}
