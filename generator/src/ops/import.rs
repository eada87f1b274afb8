//! `rolecast import`: turns a project's agent files into a policy, and takes those files over.
//!
//! The work has three steps. `find` takes the agents from each host's view. `convert`, which is pure, makes a policy and
//! proves that it renders the same agents; `skills` and `prompts` then add what sits beside those. `takeover` writes that
//! policy with its outputs. `add` does the same for a policy that exists. All that is known of a host comes from its pack.

mod add;
mod agent;
mod common;
mod convert;
mod draft;
mod find;
mod frontmatter;
mod grants;
mod host;
mod inline;
mod names;
mod prompts;
mod proof;
mod role_file;
mod role_source;
mod roles;
mod servers;
mod skills;
mod takeover;
#[cfg(test)]
mod tests;
mod tiers;
mod translation;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

pub use self::add::{CarriedEdit, add};
pub use self::convert::{AgentFile, Conversion, HostFiles, convert};
pub use self::host::SourceHost;
pub use self::proof::Prover;
use self::takeover::{Lock, Takeover};
use super::project;
use crate::base::diagnostic::{Diagnostics, Result};
use crate::base::folder_glob::is_markdown;
use crate::base::path::RelPath;
use crate::pack::{self, Pack, builtin};
use crate::plan::Step;
use crate::plan::lock::Unit;
use crate::system::{History, Tree};

/// What `rolecast import` did, or would do.
#[derive(Serialize, JsonSchema)]
pub struct ImportReport {
    /// Always true. An import that fails gives false, with only `diagnostics` beside it.
    pub ok: bool,
    /// Whether the files were written. False for a dry run.
    pub written: bool,
    /// The text of the policy after the import.
    pub policy: String,
    /// The text of each other file that the policy is made from and that is new or changes, by path.
    pub sources: IndexMap<String, String>,
    /// Role, then host, to the agent file or settings file that was taken in.
    pub roles: IndexMap<String, IndexMap<String, String>>,
    /// The same for each rule.
    pub rules: IndexMap<String, IndexMap<String, String>>,
    /// The same for each command.
    pub commands: IndexMap<String, IndexMap<String, String>>,
    /// The folders of the skills that the policy mirrors. They stay as they are.
    pub skills: Vec<String>,
    /// With `--add`, the hand edits that were carried back.
    pub edits: Vec<CarriedEdit>,
    /// The files and settings entries that were not imported, and stay as they are.
    pub skipped: Vec<String>,
    /// The files that the import creates or changes, the policy first.
    pub files: Vec<String>,
    /// The folder that holds copies of the original agent files. Null for a dry run.
    pub saved: Option<PathBuf>,
    /// What was repaired, set aside or skipped, and any warnings about the new policy.
    pub diagnostics: Diagnostics,
    /// The name of the policy's file.
    #[serde(skip)]
    pub policy_name: String,
    /// What happens to each of `files`.
    #[serde(skip)]
    pub steps: Vec<Step>,
}

/// Whether an import changes the project.
#[derive(Clone, Copy, PartialEq)]
pub enum ImportMode {
    DryRun,
    Write,
}

/// A pack, with the way that a policy's `targets` names it.
struct NamedPack {
    target: String,
    pack: Arc<Pack>,
}

/// Imports the agents of `targets` into a new policy at `policy_file`. With no targets, it imports
/// those of every built-in host.
pub fn import(policy_file: &Path, targets: &[String], mode: ImportMode) -> Result<ImportReport> {
    let (tree, policy_name) = project::project_tree(policy_file)?;
    let named_packs = if targets.is_empty() { builtin_hosts()? } else { named_packs(&tree, targets)? };
    let packs: Vec<Arc<Pack>> = named_packs.iter().map(|named| named.pack.clone()).collect();
    project::refuse_user_wide_folder(&tree, &packs)?;

    let hosts = source_hosts(&tree, &named_packs)?;
    let found = find::agents(&tree, &hosts, &|_, _| true)?;
    let prover = Prover {
        policy_path: &RelPath::new(&policy_name)?,
        role_folder: &find::free_role_folder(&tree, &hosts)?,
        on_demand: !has_routing_text(&tree, &packs)?,
        inputs: &tree,
    };
    let mut conversion = convert(&found, &prover)?;
    skills::take(&tree, &hosts, &prover, &mut conversion)?;
    prompts::take(&tree, &hosts, &prover, &mut conversion)?;
    let takeover = takeover::take_over(&tree, &packs, &conversion, Lock::Earlier, mode)?;
    Ok(report(conversion, takeover, mode))
}

/// Whether an earlier policy has left its routing text.
fn has_routing_text(tree: &Tree, packs: &[Arc<Pack>]) -> Result<bool> {
    let lock = History::of_lock(tree)?.known;
    let mut outputs = packs.iter().flat_map(|pack| &pack.manifest.outputs);
    let is_listed = |path: &String| !lock.records_of(path).is_empty();
    // Such a text may also have moved into a file of the user's.
    let has_block = lock.records.iter().any(|(path, records)| {
        is_markdown(path.as_str()) && records.iter().any(|record| record.unit == Unit::Block)
    });
    Ok(has_block
        || outputs.any(|output| output.is_standing_text() && output.path.as_ref().is_some_and(is_listed)))
}

/// The built-in packs whose hosts have agent files.
fn builtin_hosts() -> Result<Vec<NamedPack>> {
    let mut hosts = Vec::new();
    for name in builtin::packs() {
        let pack = Pack::builtin(name)?;
        if pack.spec().is_some_and(|spec| spec.agents.is_some()) {
            hosts.push(NamedPack { target: name.to_owned(), pack });
        }
    }
    Ok(hosts)
}

/// The packs that the user asked for, each once.
fn named_packs(tree: &Tree, targets: &[String]) -> Result<Vec<NamedPack>> {
    let mut packs: Vec<NamedPack> = Vec::new();
    for target in targets {
        let target = target.trim();
        let named = if pack::is_folder(target) {
            NamedPack { target: target.to_owned(), pack: Pack::read(target, tree)? }
        } else {
            let pack = Pack::builtin(target)?;
            NamedPack { target: pack.name.clone(), pack }
        };
        if !packs.iter().any(|earlier| earlier.pack.name == named.pack.name) {
            packs.push(named);
        }
    }
    Ok(packs)
}

fn source_hosts<'a>(tree: &Tree, packs: &'a [NamedPack]) -> Result<Vec<SourceHost<'a>>> {
    let mut hosts = Vec::new();
    for named in packs {
        hosts.push(SourceHost::new(&named.target, &named.pack, tree)?);
    }
    // A role is named after its file on the first host that has it. The hosts that keep a file's
    // instructions in a key go first, as they do in the presets.
    hosts.sort_by_key(SourceHost::trims_instructions);
    Ok(hosts)
}

fn report(conversion: Conversion, takeover: Takeover, mode: ImportMode) -> ImportReport {
    let taken = conversion.draft.taken;
    let mut diagnostics = conversion.warnings;
    diagnostics.extend(takeover.warnings);
    diagnostics.extend(conversion.remarks);
    ImportReport {
        ok: true,
        written: mode == ImportMode::Write,
        policy: conversion.draft.policy,
        sources: conversion.draft.texts.into_iter().map(|(path, text)| (path.to_string(), text)).collect(),
        roles: taken.roles,
        rules: taken.rules,
        commands: taken.commands,
        skills: taken.skills,
        edits: Vec::new(),
        skipped: conversion.skipped,
        files: takeover.steps.iter().map(|step| step.path.to_string()).collect(),
        saved: takeover.saved,
        diagnostics,
        policy_name: conversion.draft.policy_path.to_string(),
        steps: takeover.steps,
    }
}
