//! `check --all`: checks every policy of a repository.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::project::Project;
use super::sync::{self, CheckReport};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::parallel;
use crate::plan::{Part, lock};
use crate::policy;
use crate::system::{self, History, Tree, is_repository};

/// What `rolecast check --all` found.
#[derive(Serialize, JsonSchema)]
pub struct CheckAllReport {
    /// Whether the whole repository was searched, and each policy in it passes.
    pub ok: bool,
    /// In the order of their folders.
    pub policies: Vec<PolicyCheck>,
    /// The policies that were not checked by themselves, since they have no outputs and another extends them.
    pub bases: Vec<String>,
    /// What kept a folder from being searched.
    pub diagnostics: Diagnostics,
}

/// One policy's result. The paths inside it start at the policy's folder, as they do for `check`.
#[derive(Serialize, JsonSchema)]
pub struct PolicyCheck {
    /// The policy's file, from the working directory.
    pub policy: String,
    /// False if an error kept its outputs from being compared.
    pub checked: bool,
    #[serde(flatten)]
    pub report: CheckReport,
}

/// A policy that has been checked, and may yet turn out to be only a base.
struct Candidate {
    file: PathBuf,
    has_lock: bool,
    /// The other files that it is made from.
    sources: Vec<PathBuf>,
    result: Result<CheckReport>,
}

pub fn check_all(cwd: &Path, strict: bool) -> Result<CheckAllReport> {
    let here = Tree::open(cwd)?;
    let root = search_root(here.dir());
    let mut diagnostics = Diagnostics::default();
    let folders = system::project_folders(root, &mut diagnostics);
    if folders.is_empty() {
        let message = format!("there is no {} in or below {}", policy::FILE_NAME, root.display());
        diagnostics.push(Diagnostic::error(Code::MissingFile, message).help("`rolecast init` starts one"));
        return Err(diagnostics);
    }
    let candidates = parallel::map_slow(Tree::of_projects(root, folders), check_folder);

    let bases = bases_among(&candidates);
    let mut all =
        CheckAllReport { ok: diagnostics.0.is_empty(), policies: Vec::new(), bases: Vec::new(), diagnostics };
    for Candidate { file, result, .. } in candidates {
        let policy = here.relative(&file);
        if bases.contains(&file) {
            all.bases.push(policy);
            continue;
        }
        let checked = result.is_ok();
        let mut report = result.unwrap_or_else(CheckReport::of_failure);
        if strict && checked {
            report.refuse_warnings();
        }
        all.ok &= report.ok;
        all.policies.push(PolicyCheck { policy, checked, report });
    }
    Ok(all)
}

/// The repository's root. Outside one, the outermost folder that has a policy stands in for it.
fn search_root(cwd: &Path) -> &Path {
    let repository = cwd.ancestors().find(|folder| is_repository(folder));
    let outermost = || cwd.ancestors().filter(|folder| folder.join(policy::FILE_NAME).exists()).last();
    repository.or_else(outermost).unwrap_or(cwd)
}

fn check_folder(tree: Tree) -> Candidate {
    let has = |name: &str| tree.dir().join(name).exists();
    let has_lock = has(lock::FILE_NAME);
    // The check itself reports a lock that cannot be read.
    let name = match History::of_lock(&tree).ok().and_then(|history| history.known.policy) {
        Some(name) if has(&name) || !has(policy::FILE_NAME) => name,
        _ => policy::FILE_NAME.to_owned(),
    };
    let file = tree.dir().join(&name);
    let loaded = tree.policy(&name);
    let sources = tree.sources().named_files().filter(|source| **source != file).cloned().collect();
    let result = loaded.and_then(|(policy, warnings)| sync::check(&Project { tree, policy, warnings }));
    Candidate { file, has_lock, sources, result }
}

/// A policy is only excused by one that is checked itself, so two that extend each other are both reported.
fn bases_among(candidates: &[Candidate]) -> HashSet<PathBuf> {
    let extended: HashSet<_> = candidates.iter().flat_map(|candidate| &candidate.sources).collect();
    let (possible, checked): (Vec<_>, Vec<_>) = candidates
        .iter()
        .partition(|candidate| extended.contains(&candidate.file) && !candidate.has_outputs());
    let covered: HashSet<_> = checked.iter().flat_map(|candidate| &candidate.sources).collect();
    let files = possible.into_iter().map(|candidate| &candidate.file);
    files.filter(|file| covered.contains(file)).cloned().collect()
}

impl Candidate {
    /// Outputs may outlive their lock, and still have to be checked.
    fn has_outputs(&self) -> bool {
        let Ok(report) = &self.result else { return self.has_lock };
        let steps: Vec<_> =
            report.drift.0.iter().filter(|step| step.path.as_str() != lock::FILE_NAME).collect();
        let some_are_in_step = steps.len() < report.outputs;
        let has_own_file = steps.iter().any(|step| {
            step.before.is_some() && step.findings.iter().any(|finding| matches!(finding.part, Part::File))
        });
        self.has_lock || some_are_in_step || has_own_file
    }
}
