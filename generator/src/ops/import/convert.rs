//! From the texts of agent files to a policy that is proved to render the same agents.
//!
//! Nothing here reads the disk. Each file becomes an `agent`, agents are joined into `roles`, the
//! roles are written as a `draft`, and `proof` renders the draft and compares it with the originals.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::agent::{self, NativeAgent};
use super::draft::Draft;
use super::host::SourceHost;
use super::proof::Prover;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::path::RelPath;
use crate::base::text;
use crate::render::output::Desired;

/// What a project holds for one host.
pub struct HostFiles<'a> {
    pub(super) host: &'a SourceHost<'a>,
    /// In the order in which the host lets them win a name.
    pub(super) files: Vec<AgentFile>,
    /// Each role that a settings file declares, by name, to that file's path.
    pub(super) declared_in: HashMap<String, String>,
    /// What could not even be read.
    pub(super) skipped: Vec<SkippedFile>,
}

/// A file that may hold an agent.
pub struct AgentFile {
    pub path: RelPath,
    /// With no BOM and LF line endings.
    pub text: String,
    pub declaration: Option<Declaration>,
}

/// The entry in a host's settings file that names an agent's file.
#[derive(Clone)]
pub struct Declaration {
    pub name: String,
    /// Only the keys that the manifest names, since the rest of a settings file may be secret.
    pub keys: Map<String, Value>,
    /// The settings file, if the user keeps it to themselves.
    pub private_file: Option<String>,
}

/// A file that cannot become a role.
#[derive(Clone)]
pub(super) struct SkippedFile {
    path: String,
    reason: Diagnostic,
}

/// A policy that is proved to render the agents that it was made from.
pub struct Conversion {
    pub draft: Draft,
    /// The policy's outputs.
    pub desired: Desired,
    /// The files that stay as they are.
    pub skipped: Vec<String>,
    /// What was repaired, set aside or skipped.
    pub remarks: Diagnostics,
    /// The warnings from loading and rendering the new policy.
    pub warnings: Diagnostics,
}

/// Makes one policy for all the files that can become roles. It fails if none can.
pub fn convert(found: &[HostFiles<'_>], prover: &Prover<'_>) -> Result<Conversion> {
    let mut agents = Vec::new();
    let mut skipped = Vec::new();
    for host_files in found {
        skipped.extend_from_slice(&host_files.skipped);
        agents.extend(agent::read_all(host_files, &mut skipped)?);
    }

    let proof = match prover.prove(&mut agents) {
        Ok(proof) => proof,
        Err(problems) => {
            // Each agent that is at fault is skipped with its own reason.
            agents = prover.keep_provable(agents, &mut skipped);
            if agents.is_empty() {
                if problems.0.iter().any(|problem| is_in_project_pack(problem, found)) {
                    return Err(problems);
                }
                return Err(nothing_to_import(found, &skipped));
            }
            prover.prove(&mut agents)?
        }
    };

    let mut remarks = repair_warnings(&agents);
    remarks.extend(unknown_key_warnings(&agents));
    remarks.extend(skip_warnings(&skipped));
    Ok(Conversion {
        draft: proof.draft,
        desired: proof.desired,
        skipped: skipped.into_iter().map(|file| file.path).collect(),
        remarks,
        warnings: proof.warnings,
    })
}

impl<'a> HostFiles<'a> {
    pub fn new(host: &'a SourceHost<'a>, files: Vec<AgentFile>) -> HostFiles<'a> {
        HostFiles { host, files, declared_in: HashMap::new(), skipped: Vec::new() }
    }
}

impl SkippedFile {
    /// Keeps the gravest of the problems as the reason.
    pub fn new(path: &str, problems: impl Into<Diagnostics>) -> SkippedFile {
        let problems: Diagnostics = problems.into();
        let gravest = problems.0.into_iter().min_by_key(|problem| problem.severity);
        let reason = gravest.unwrap_or_else(|| Diagnostic::error(Code::Io, "it cannot be read"));
        SkippedFile { path: path.to_owned(), reason }
    }
}

/// Whether a problem lies in a template or the manifest of one of the project's own packs. If no
/// agent gets past such a problem, the pack is what the user has to mend.
fn is_in_project_pack(problem: &Diagnostic, found: &[HostFiles<'_>]) -> bool {
    let Some(place) = &problem.place else { return false };
    let Some(file) = place.source.origin.file() else { return false };
    found.iter().any(|host_files| {
        let pack = host_files.host.pack;
        pack.template(file).is_some() || pack.source.origin.file() == Some(file)
    })
}

fn repair_warnings(agents: &[NativeAgent<'_>]) -> Diagnostics {
    let mut warnings = Diagnostics::default();
    for agent in agents {
        for repair in agent.repairs.iter().chain(&agent.translation.repairs) {
            warnings.push(Diagnostic::warning(Code::ImportRepair, format!("{}: {repair}", agent.path)));
        }
    }
    warnings
}

/// One warning for each key that a host does not know, however many of its files have the key.
fn unknown_key_warnings(agents: &[NativeAgent<'_>]) -> Diagnostics {
    let mut by_host_and_key: IndexMap<(&str, &str), Vec<&NativeAgent<'_>>> = IndexMap::new();
    for agent in agents {
        for key in agent.unknown_keys.keys() {
            by_host_and_key.entry((agent.host.name(), key)).or_default().push(agent);
        }
    }

    let mut warnings = Diagnostics::default();
    for ((_, key), agents) in by_host_and_key {
        let host = agents[0].host;
        let paths: Vec<&str> = agents.iter().map(|agent| agent.path.as_str()).collect();
        let message = format!(
            "{} does not know the key `{key}`, so it moves to `ignored` in the policy, from {}",
            host.spec.title,
            text::names(&paths)
        );
        let mut warning = Diagnostic::warning(Code::ImportRepair, message);
        if let Some(intended) = host.intended_key(key) {
            warning = warning.help(format!("did you mean `{intended}`?"));
        }
        warnings.push(warning);
    }
    warnings
}

fn skip_warnings(skipped: &[SkippedFile]) -> Diagnostics {
    let mut warnings = Diagnostics::default();
    for file in skipped {
        let message = format!("{} is not imported, and stays as it is: {}", file.path, file.reason.message);
        let mut warning = Diagnostic::warning(Code::ImportSkipped, message);
        warning.help = file.reason.help.clone();
        warnings.push(warning);
    }
    warnings
}

fn nothing_to_import(found: &[HostFiles<'_>], skipped: &[SkippedFile]) -> Diagnostics {
    let folders: Vec<&String> = found.iter().flat_map(|files| &files.host.agents.folders).collect();
    let message = format!("there is no agent to import in {}", text::choices(&folders));
    let help = "run this in the folder that holds them, or start a policy with `rolecast init`";
    let mut problems = skip_warnings(skipped);
    problems.push(Diagnostic::error(Code::MissingFile, message).help(help));
    problems
}
