//! Names the project's skills as a mirror. Their folders stay where they are, as the originals.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::convert::{Conversion, SkippedFile};
use super::find::{self, reason_to_skip};
use super::host::SourceHost;
use super::proof::{Proof, Prover};
use crate::base::diagnostic::Result;
use crate::base::inputs::File;
use crate::base::path::file_name;
use crate::format::{Format, document, yaml};
use crate::host::view::{DiskReader, HostView, Reader, State};
use crate::plan::recognise::starts_with_mark;
use crate::policy::mirror::SKILLS;
use crate::system::Tree;

const COMMENT: &str = "# The skills stay where they are. Every host gets a copy of those under `from`.\n";

/// A skill's name, to its real folder.
type Folders = BTreeMap<String, String>;

/// A skill that all the hosts have goes under `from`, and any other under the hosts that have it, so
/// that none gains or loses one.
pub fn take(
    tree: &Tree,
    hosts: &[SourceHost<'_>],
    prover: &Prover<'_>,
    conversion: &mut Conversion,
) -> Result<()> {
    let mut skipped = Vec::new();
    let mut by_host = IndexMap::new();
    for host in hosts.iter().filter(|host| conversion.policy.hosts.contains_key(host.name())) {
        if host.spec.mirrors.contains_key(SKILLS) {
            by_host.insert(host.name(), skills_of(tree, host, &mut skipped));
        }
    }
    let mut shared = Folders::new();
    for (name, folder) in by_host.values().next().into_iter().flatten() {
        let has_it = |skills: &Folders| skills.get(name).is_some_and(|other| is_same(tree, folder, other));
        if by_host.values().all(has_it) && !is_only_for_people(tree, hosts, folder) {
            shared.insert(name.clone(), folder.clone());
        }
    }

    let mut mirror = Map::new();
    if !shared.is_empty() {
        mirror.insert("from".to_owned(), globs(tree, &shared)?.into());
    }
    let mut variants = Map::new();
    let mut originals: BTreeSet<String> = shared.values().cloned().collect();
    for (host, mut skills) in by_host {
        skills.retain(|name, _| !shared.contains_key(name));
        if !skills.is_empty() {
            variants.insert(host.to_owned(), globs(tree, &skills)?.into());
            originals.extend(skills.into_values());
        }
    }
    if !variants.is_empty() {
        mirror.insert("hosts".to_owned(), variants.into());
    }
    if !mirror.is_empty() {
        let mut draft = conversion.draft.clone();
        draft.policy += &format!("\n{COMMENT}mirrors:\n");
        yaml::write_entry(&mut draft.policy, 1, SKILLS, &Value::Object(mirror));
        draft.taken.skills = originals.into_iter().collect();
        match prover.render(&draft) {
            Ok((policy, _, warnings)) => conversion.replace_proof(Proof { draft, policy, warnings }),
            Err(problems) => skipped
                .extend(draft.taken.skills.iter().map(|folder| SkippedFile::new(folder, problems.clone()))),
        }
    }
    conversion.skip(skipped);
    Ok(())
}

/// The skills that a host loads from the project, and that a copy in its own place would not change.
fn skills_of(tree: &Tree, host: &SourceHost<'_>, skipped: &mut Vec<SkippedFile>) -> Folders {
    let reader = DiskReader::within(tree);
    let site = find::site(tree.dir());
    let view = HostView::new(host.spec, &site, &reader);
    let parents = view.skill_folders();
    let skills = view.skills(&|_| false);

    let mut by_name: BTreeMap<String, Vec<_>> = BTreeMap::new();
    for skill in skills.iter().filter(|skill| !starts_with_mark(skill.file.text.as_bytes())) {
        let Some(folder) = skill.path.parent() else { continue };
        by_name.entry(file_name(&tree.relative(folder)).to_owned()).or_default().push((skill, folder));
    }
    let mut folders = Folders::new();
    for (name, namesakes) in by_name {
        let real = |folder| tree.relative(&reader.real(folder));
        let is_loaded = |state: &State| matches!(state, State::Loaded | State::Contested);
        let Some(&(skill, folder)) = namesakes.iter().find(|(skill, _)| is_loaded(&skill.state)) else {
            continue;
        };
        let original = real(folder);
        let obstacle = if tree.is_private(&tree.relative(&skill.path)).unwrap_or(true) {
            "it is private"
        } else if !parents.iter().any(|parent| Some(parent.as_path()) == folder.parent()) {
            "it lies in a folder further down, and a copy would not"
        } else if file_name(&original) != name {
            "it is a link to a folder of another name"
        } else if namesakes.iter().any(|&(_, other)| !is_same(tree, &original, &real(other))) {
            "another folder has a different skill of its name"
        } else {
            folders.insert(name, original);
            continue;
        };
        let path = tree.relative(folder);
        if !skipped.iter().any(|other| other.path == path) {
            skipped.push(SkippedFile::new(&path, reason_to_skip(obstacle)));
        }
    }
    folders
}

/// Whether a skill has the keys that keep a command from the model. Not every host heeds them.
fn is_only_for_people(tree: &Tree, hosts: &[SourceHost<'_>], folder: &str) -> bool {
    let Ok(Some(file)) = tree.peek(&format!("{folder}/SKILL.md")) else { return false };
    let text = String::from_utf8_lossy(&file.bytes);
    let Ok(skill) = document::parse(Format::Frontmatter, &text) else { return false };
    let mut keys = hosts.iter().flat_map(|host| &host.spec.commands.always);
    keys.any(|(key, value)| skill.keys.get(key) == Some(value))
}

/// Whether two folders hold the same files. One that cannot be read is like no other.
fn is_same(tree: &Tree, one: &str, other: &str) -> bool {
    let content = |folder: &str| -> Result<Vec<(String, Vec<u8>, bool)>> {
        let mut files = Vec::new();
        for below in tree.files(folder)? {
            let File { bytes, executable, .. } = tree.peek(&format!("{folder}/{below}"))?.unwrap_or_default();
            files.push((below, bytes, executable));
        }
        Ok(files)
    };
    one == other || matches!((content(one), content(other)), (Ok(one), Ok(other)) if one == other)
}

/// `PARENT/*` where that matches no other folder, so that a new skill needs no new line.
fn globs(tree: &Tree, skills: &Folders) -> Result<Vec<String>> {
    let mut by_parent: BTreeMap<&str, Vec<&String>> = BTreeMap::new();
    for (name, folder) in skills {
        by_parent.entry(&folder[..folder.len() - name.len()]).or_default().push(name);
    }
    let mut globs = Vec::new();
    for (parent, names) in by_parent {
        let siblings = if parent.is_empty() { Vec::new() } else { tree.folders_in(parent)? };
        if siblings.iter().filter(|name| !name.starts_with('.')).eq(names.iter().copied()) {
            globs.push(format!("{}*", glob::Pattern::escape(parent)));
        } else {
            globs.extend(names.iter().map(|name| glob::Pattern::escape(&format!("{parent}{name}"))));
        }
    }
    Ok(globs)
}
