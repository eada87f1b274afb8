//! Files in the hosts' folders that Rolecast does not own: agents, and additions to a mirror's copies.

use std::collections::{BTreeSet, HashSet};

use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;
use crate::base::{parallel, text};
use crate::format::{Format, document};
use crate::plan::lock::Lock;
use crate::policy::{Host, Policy, mirror};
use crate::system::Tree;

pub struct ForeignFile {
    pub path: String,
    /// The role of the policy that it may hide, by declaring the same name.
    pub hides: Option<String>,
}

impl ForeignFile {
    pub fn warning(&self) -> Option<Diagnostic> {
        let role = self.hides.as_ref()?;
        let message = format!(
            "{} declares the same name as the role `{role}`, and the host may load it instead",
            self.path
        );
        let help = "rename one of the two, or move that file out of the host's folder";
        Some(Diagnostic::warning(Code::HiddenRole, message).help(help))
    }
}

/// Such files of the policy's hosts that none of `locks` lists.
pub fn find(tree: &Tree, policy: &Policy, locks: &[&Lock]) -> Vec<ForeignFile> {
    let is_listed = |path: &str| locks.iter().any(|lock| lock.records.contains_key(path));
    let mut agent_files = Vec::new();
    for host in policy.rendered_hosts() {
        let Some(agents) = &host.spec().agents else { continue };
        for path in agents.folders.iter().flat_map(|folder| files_in(tree, folder)) {
            if path.ends_with(&agents.suffix) && !is_listed(&path) {
                agent_files.push((host, path));
            }
        }
    }
    // A link can give one of Rolecast's own files another name.
    if !agent_files.is_empty() {
        let listed = locks.iter().flat_map(|lock| lock.records.keys());
        let outputs: HashSet<_> = listed.filter_map(|path| tree.real(path.as_str())).collect();
        agent_files.retain(|(_, path)| !tree.real(path).is_some_and(|real| outputs.contains(&real)));
    }
    let mut foreign = parallel::map(&agent_files, |(host, path)| ForeignFile {
        path: path.clone(),
        hides: hidden_role(tree, host, path),
    });

    for path in copied_folders(policy).iter().flat_map(|folder| files_in(tree, folder)) {
        let is_source = || tree.real(&path).is_some_and(|real| tree.sources().contains(&real));
        if !is_listed(&path) && !mirror::is_editor_file(&path) && !is_source() {
            foreign.push(ForeignFile { path, hides: None });
        }
    }
    foreign
}

/// The list only informs, so a folder that cannot be read counts as empty.
fn files_in(tree: &Tree, folder: &str) -> Vec<String> {
    let mut paths = Vec::new();
    for file in tree.files(folder).unwrap_or_default() {
        if !file.split('/').any(mirror::is_litter) {
            paths.push(format!("{folder}/{file}"));
        }
    }
    paths
}

fn copied_folders(policy: &Policy) -> BTreeSet<String> {
    let mut folders = BTreeSet::new();
    for host in policy.rendered_hosts() {
        for mirror in &policy.mirrors {
            let Some(places) = host.spec().mirrors.get(&mirror.kind) else { continue };
            let Some(place) = &places.path else { continue };
            folders.extend(mirror.folders(&host.name).keys().map(|name| format!("{place}/{name}")));
        }
    }
    folders
}

fn hidden_role(tree: &Tree, host: &Host, path: &str) -> Option<String> {
    let key = host.spec().agents.as_ref()?.fields.name.as_ref()?;
    let content = String::from_utf8(tree.peek(path).ok()??.bytes).ok()?;
    let name = text::fold(&declared_name(path, &content, key)?);
    for role in host.team.roles.values() {
        // Folding never lengthens a name, and comparing lengths spares most of the work.
        if role.name.len() >= name.len() && text::fold(&role.name) == name {
            return Some(role.id.clone());
        }
    }
    None
}

fn declared_name(path: &str, content: &str, key: &str) -> Option<String> {
    let format = Format::of(path);
    if format != Format::Text {
        let keys = document::parse(format, content).ok()?.keys;
        return Some(keys.get(key)?.as_str()?.to_owned());
    }
    // Hosts load frontmatter that is not valid YAML, so the one line is read by itself.
    let (frontmatter, _) = document::split_frontmatter(content.trim_start_matches('\u{feff}'))?;
    let value = frontmatter.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(':'))?;
    Some(value.trim().trim_matches(['"', '\'']).to_owned())
}
