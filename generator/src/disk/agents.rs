//! Agent files in the hosts' folders that Rolecast does not own.

use super::Tree;
use crate::document;
use crate::lock::Lock;
use crate::pack::Format;
use crate::policy::{Host, Policy};
use crate::text;

pub struct Stranger {
    pub path: String,
    /// The role of the policy that it may hide, by declaring the same name.
    pub hides: Option<String>,
}

/// The agent files of the policy's hosts that none of `locks` lists.
pub fn strangers(tree: &Tree, policy: &Policy, locks: &[&Lock]) -> Vec<Stranger> {
    let mut found = Vec::new();
    for (host, agents) in
        policy.rendered_hosts().filter_map(|host| Some((host, host.facts().agents.as_ref()?)))
    {
        for folder in &agents.folders {
            // The list is a courtesy, and a folder that cannot be read is not Rolecast's to judge.
            let files = tree
                .files(folder)
                .unwrap_or_default()
                .into_iter()
                .filter(|file| file.ends_with(&agents.suffix));
            let paths = files.map(|file| format!("{folder}/{file}"));
            found.extend(
                paths
                    .filter(|path| !locks.iter().any(|lock| lock.records.contains_key(path.as_str())))
                    .map(|path| (host, path)),
            );
        }
    }
    crate::parallel::map(&found, |(host, path)| Stranger {
        path: path.clone(),
        hides: hidden_role(tree, host, path),
    })
}

fn hidden_role(tree: &Tree, host: &Host, path: &str) -> Option<String> {
    let key = host.facts().agents.as_ref()?.fields.name.as_ref()?;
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
        .cast
        .roles
        .values()
        .find(|role| role.name.len() >= folded.len() && text::fold(&role.name) == folded);
    same.map(|role| role.id.clone())
}
