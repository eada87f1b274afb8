//! Files in the hosts' folders that Rolecast does not own: agents, and additions to a mirror's copies.

use std::collections::{BTreeSet, HashSet};

use crate::base::text;
use crate::format::{Format, document};
use crate::plan::lock::Lock;
use crate::policy::{Host, Policy, mirror};
use crate::system::Tree;

pub struct ForeignFile {
    pub path: String,
    /// The role of the policy that it may hide, by declaring the same name.
    pub hides: Option<String>,
}

/// Such files of the policy's hosts that none of `locks` lists.
pub fn strangers(tree: &Tree, policy: &Policy, locks: &[&Lock]) -> Vec<ForeignFile> {
    let is_listed = |path: &str| locks.iter().any(|lock| lock.records.contains_key(path));
    let mut agents = Vec::new();
    for host in policy.rendered_hosts() {
        let Some(facts) = &host.spec().agents else { continue };
        for path in facts.folders.iter().flat_map(|folder| files_in(tree, folder)) {
            if path.ends_with(&facts.suffix) && !is_listed(&path) {
                agents.push((host, path));
            }
        }
    }
    // A link can give one of Rolecast's own files another name.
    if !agents.is_empty() {
        let listed = locks.iter().flat_map(|lock| lock.records.keys());
        let own_files: HashSet<_> = listed.filter_map(|path| tree.real(path.as_str())).collect();
        agents.retain(|(_, path)| !tree.real(path).is_some_and(|real| own_files.contains(&real)));
    }
    let mut strangers = crate::base::parallel::map(&agents, |(host, path)| ForeignFile {
        path: path.clone(),
        hides: hidden_role(tree, host, path),
    });

    for path in copied_folders(policy).iter().flat_map(|folder| files_in(tree, folder)) {
        let is_source = || tree.real(&path).is_some_and(|real| tree.sources().contains(&real));
        if !is_listed(&path) && !mirror::is_editor_file(&path) && !is_source() {
            strangers.push(ForeignFile { path, hides: None });
        }
    }
    strangers
}

/// The list is a courtesy, and a folder that cannot be read is not Rolecast's to judge.
fn files_in(tree: &Tree, folder: &str) -> Vec<String> {
    let files = tree.files(folder).unwrap_or_default();
    files
        .into_iter()
        .filter(|file| !file.split('/').any(mirror::is_litter))
        .map(|file| format!("{folder}/{file}"))
        .collect()
}

fn copied_folders(policy: &Policy) -> BTreeSet<String> {
    let mut folders = BTreeSet::new();
    for host in policy.rendered_hosts() {
        for mirror in &policy.mirrors {
            let Some(place) = host.spec().mirrors.get(&mirror.kind).and_then(|places| places.path.as_ref())
            else {
                continue;
            };
            folders.extend(mirror.folders(&host.name).keys().map(|name| format!("{place}/{name}")));
        }
    }
    folders
}

fn hidden_role(tree: &Tree, host: &Host, path: &str) -> Option<String> {
    let key = host.spec().agents.as_ref()?.fields.name.as_ref()?;
    let content = String::from_utf8(tree.peek(path).ok()??.bytes).ok()?;
    let name = match Format::of(path) {
        // Hosts load frontmatter that is not valid YAML, so the one line is read by itself.
        Format::Text => {
            let (head, _) = document::split_frontmatter(content.trim_start_matches('\u{feff}'))?;
            head.lines()
                .find_map(|line| line.strip_prefix(key.as_str())?.strip_prefix(':'))?
                .trim()
                .trim_matches(['"', '\''])
                .to_owned()
        }
        format => document::parse(format, &content).ok()?.keys.get(key)?.as_str()?.trim().to_owned(),
    };
    let folded = text::fold(&name);
    let same = host
        .team
        .roles
        .values()
        .find(|role| role.name.len() >= folded.len() && text::fold(&role.name) == folded);
    same.map(|role| role.id.clone())
}
