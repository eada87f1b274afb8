//! Takes the rules and the commands of the imported hosts into the policy, where it renders the same files.

mod entry;
mod file;

use std::collections::HashMap;

use serde_json::{Map, Value};

use self::file::{Kind, PromptFile};
use super::convert::{Conversion, SkippedFile};
use super::draft::{self, Draft};
use super::find::{self, Origin};
use super::host::SourceHost;
use super::proof::{self, Proof, Prover};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::text;
use crate::render::output::{Desired, Output};
use crate::system::Tree;

/// Adds them to a policy that has the agents. A file that cannot be taken stays as it is, with a warning.
pub fn take(
    tree: &Tree,
    hosts: &[SourceHost<'_>],
    prover: &Prover<'_>,
    conversion: &mut Conversion,
) -> Result<()> {
    let mut files = Vec::new();
    let mut skipped = Vec::new();
    for host in hosts {
        if conversion.policy.hosts.contains_key(host.name()) {
            files.extend(file::find(tree, host, &mut skipped));
            continue;
        }
        let left = file::find(tree, host, &mut Vec::new());
        let paths: Vec<&str> = left.iter().map(|file| file.path.as_str()).collect();
        if !paths.is_empty() {
            let title = &host.spec.title;
            let message =
                format!("{title} has no agent here and is no target, so this stays: {}", text::names(&paths));
            conversion.remarks.push(Diagnostic::note(Code::ImportSkipped, message).about(paths));
        }
    }

    let mut folders = HashMap::new();
    for kind in [Kind::Rule, Kind::Command] {
        folders.insert(kind, find::free_folder(tree, kind.table(), &[String::new()])?);
    }
    let taker = Taker { base: conversion, prover, folders };
    let mut proof = None;
    if !files.is_empty() {
        proof = taker.prove(&mut files).ok();
    }
    if proof.is_none() {
        files = taker.keep_provable(files, &mut skipped);
        if !files.is_empty() {
            proof = Some(taker.prove(&mut files)?);
        }
    }

    if let Some(proof) = proof {
        conversion.replace_proof(proof);
    }
    for file in files {
        conversion.origins.push(Origin { file: file.path.to_string(), ..Origin::default() });
    }
    conversion.skip(skipped);
    Ok(())
}

struct Taker<'a> {
    /// The policy with the agents.
    base: &'a Conversion,
    prover: &'a Prover<'a>,
    /// The folder for long texts.
    folders: HashMap<Kind, String>,
}

impl Taker<'_> {
    /// As for agents, each round adds to `extra` what a new file needs to match its original.
    fn prove(&self, files: &mut [PromptFile<'_>]) -> Result<Proof> {
        loop {
            let draft = self.draft(files)?;
            let (policy, desired, warnings) = self.prover.render(&draft)?;
            let mut changed = false;
            for file in files.iter_mut() {
                let corrections = compare(file, &desired)?;
                changed |= !corrections.is_empty();
                file.extra.extend(corrections);
            }
            if !changed {
                return Ok(Proof { draft, policy, warnings });
            }
        }
    }

    /// Given files that cannot be proved together, halves them until it has found those at fault.
    fn keep_provable<'f>(
        &self,
        mut files: Vec<PromptFile<'f>>,
        skipped: &mut Vec<SkippedFile>,
    ) -> Vec<PromptFile<'f>> {
        let mut provable = Vec::new();
        let second_half = files.split_off(files.len() / 2);
        for mut half in [files, second_half].into_iter().filter(|half| !half.is_empty()) {
            match self.prove(&mut half) {
                Ok(_) => provable.extend(half),
                Err(_) if half.len() > 1 => provable.extend(self.keep_provable(half, skipped)),
                Err(mut problems) => {
                    // The help says how to change a policy that the user will never see.
                    for problem in &mut problems.0 {
                        problem.help = None;
                    }
                    skipped.push(SkippedFile::new(half[0].path.as_str(), problems));
                }
            }
        }
        provable
    }

    fn draft(&self, files: &[PromptFile<'_>]) -> Result<Draft> {
        let mut draft = self.base.draft.clone();
        for kind in [Kind::Rule, Kind::Command] {
            let entries = entry::join(files.iter().filter(|file| file.kind == kind));
            if !entries.is_empty() {
                draft.policy += &format!("\n{}:\n", kind.table());
            }
            for entry in entries {
                let keys = entry.keys(&self.base.policy, &self.folders[&kind], &mut draft.texts)?;
                draft::write_named(&mut draft.policy, &entry.id, &keys.into());
                let originals =
                    if kind == Kind::Rule { &mut draft.taken.rules } else { &mut draft.taken.commands };
                originals.insert(entry.id.clone(), entry.originals());
            }
        }
        Ok(draft)
    }
}

/// The keys that `extra` needs for the new file to match the original. Any other difference is an error.
fn compare(original: &PromptFile<'_>, desired: &Desired) -> Result<Map<String, Value>> {
    let Some(Output::File(file)) = desired.get(&original.path) else {
        return Err(proof::would_differ("path"));
    };
    let text = String::from_utf8_lossy(&file.bytes);
    let Ok(mut rendered) = PromptFile::read(original.kind, original.host, &original.path, &text) else {
        return Err(proof::would_differ("format"));
    };
    if rendered.text != original.text {
        return Err(proof::would_differ("text"));
    }
    if !rendered.has_paths_of(original) {
        return Err(proof::would_differ("paths"));
    }
    let mut corrections = Map::new();
    for (key, value) in &original.keys {
        let is_same = match rendered.keys.shift_remove(key) {
            Some(_) if original.is_paths_key(key) => true,
            Some(Value::String(text)) if original.is_description_key(key) => {
                text.trim() == original.description()
            }
            rendered => rendered.as_ref() == Some(value),
        };
        if !is_same {
            corrections.insert(key.clone(), value.clone());
        }
    }
    // The keys that are left were not in the original, and a null turns each off.
    corrections.extend(rendered.keys.into_iter().map(|(key, _)| (key, Value::Null)));
    match corrections.keys().find(|&key| original.extra.contains_key(key)) {
        Some(key) => Err(proof::would_differ(key)),
        None => Ok(corrections),
    }
}
