//! The outputs that git ignores, which teammates never get.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::path::{RelPath, folders_of};
use crate::base::text;
use crate::format::gitignore::Exceptions;
use crate::plan::lock;
use crate::policy::Policy;
use crate::render::output::{Desired, Key, Output, Want};
use crate::system::{self, IgnoredBy, IgnoredFile, Tree};

#[derive(Default)]
pub struct IgnoredOutputs {
    /// Those that the team has agreed to keep out of git, so that each checkout makes its own.
    pub unshared: HashSet<RelPath>,
    pub warnings: Diagnostics,
}

/// From this many ignored files of one ending in one folder on, a pattern stands for them all.
const FILES_FOR_A_PATTERN: usize = 3;

impl IgnoredOutputs {
    pub fn find(policy: &Policy, tree: &Tree, desired: &Desired) -> Result<IgnoredOutputs> {
        let policy_file = policy.layers.name();
        let mut paths = vec![policy_file.as_str(), lock::FILE_NAME];
        for (path, output) in desired {
            let sets_key = |key: &Key| !matches!(key.want, Want::Amendment(_) | Want::Absent | Want::Refused);
            if !matches!(output, Output::Keys(_)) || output.keys().iter().any(sets_key) {
                paths.push(path.as_str());
            }
        }
        let mut files = tree.ignored(paths)?;
        // Whoever keeps the policy itself out of git does not mean to share its outputs either.
        if files.iter().any(|file| file.path == policy_file) {
            return Ok(IgnoredOutputs::default());
        }
        files.retain(|file| !is_below_exceptions(file, tree, desired));

        let mut found = IgnoredOutputs::default();
        for file in files.extract_if(.., |file| policy.allow.accepts_for(&Code::IgnoredOutput, &file.path)) {
            if file.rule != IgnoredBy::PersonalRule {
                found.unshared.insert(RelPath::new(&file.path)?);
            }
        }
        if !files.is_empty() && system::is_repository(tree.root()) {
            found.warnings.push(warning(tree, &files));
        }
        Ok(found)
    }
}

/// Whether a `.gitignore` that is among the outputs will let the file through once it is written.
fn is_below_exceptions(file: &IgnoredFile, tree: &Tree, desired: &Desired) -> bool {
    let matched = tree.relative(&file.matched);
    folders_of(&matched).any(|folder| desired.contains_key(format!("{folder}/.gitignore").as_str()))
}

fn warning(tree: &Tree, files: &[IgnoredFile]) -> Diagnostic {
    let mut by_folder: BTreeMap<&Path, Exceptions> = BTreeMap::new();
    let mut neighbours: BTreeMap<_, usize> = BTreeMap::new();
    for file in files {
        *neighbours.entry((file.entry.parent(), file.entry.extension())).or_default() += 1;
    }
    for file in files {
        let folder = match &file.rule {
            IgnoredBy::File(folder) => folder,
            // The repository's own rules beat a personal one.
            IgnoredBy::PersonalRule => tree.root(),
        };
        let mut path = file.entry.clone();
        if let Some(ending) = file.entry.extension()
            && neighbours[&(file.entry.parent(), Some(ending))] >= FILES_FOR_A_PATTERN
        {
            path.set_file_name(format!("*.{}", ending.display()));
        }
        let ignored_part = file.matched.iter().count() - folder.iter().count() - 1;
        let below = system::with_slashes(path.strip_prefix(folder).unwrap_or(&path));
        by_folder.entry(folder).or_default().add(&below, ignored_part);
    }

    let paths: Vec<_> = files.iter().map(|file| &file.path).collect();
    let message = format!("git ignores {}, so teammates and CI get no such output", text::names(&paths));
    let mut help = String::new();
    for (folder, exceptions) in by_folder {
        let rules_file = tree.relative(&folder.join(".gitignore"));
        help += &format!("add these lines at the end of {rules_file}:\n{}", exceptions.text());
    }
    help += "or say `allow: [ignored-output]`, and have each teammate run `rolecast generate`";
    Diagnostic::warning(Code::IgnoredOutput, message).help(help).about(paths)
}
