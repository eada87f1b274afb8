//! From the texts of agent files to a policy that is proved to render the same agents.
//!
//! Nothing here reads the disk. Each file becomes an `agent`, agents are joined into `roles`, the
//! roles are written as a `draft`, and `proof` renders the draft and compares it with the originals.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::agent::{self, NativeAgent};
use super::draft::Draft;
use super::find::{FoundAgent, Origin};
use super::host::SourceHost;
use super::proof::{Proof, Prover};
use super::servers::{self, FoundServer};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::key_path::KeyPath;
use crate::base::path::RelPath;
use crate::base::text;
use crate::policy::Policy;

/// What a project holds for one host.
pub struct HostFiles<'a> {
    pub(super) host: &'a SourceHost<'a>,
    pub(super) agents: Vec<FoundAgent>,
    /// Each name under which the host runs an agent, to where that is defined.
    pub(super) names: HashMap<String, String>,
    /// The top-level keys of the project's settings.
    pub(super) settings: Map<String, Value>,
    pub(super) servers: Vec<FoundServer>,
    /// What cannot be taken over, whatever it says.
    pub(super) skipped: Vec<SkippedFile>,
}

/// A file that may hold an agent.
pub struct AgentFile {
    pub path: RelPath,
    pub text: String,
}

/// A file that cannot become a role.
#[derive(Clone)]
pub(super) struct SkippedFile {
    pub path: String,
    pub reason: Diagnostic,
}

/// A policy that is proved to render the agents that it was made from.
pub struct Conversion {
    pub draft: Draft,
    /// What the draft loads as.
    pub policy: Policy,
    /// Where each imported agent, rule and command comes from.
    pub(super) origins: Vec<Origin>,
    /// The entries of servers that become Rolecast's, each with its file and its value.
    pub(super) server_entries: Vec<(RelPath, KeyPath, Value)>,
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
        agents.extend(agent::read_all(host_files, &host_files.agents, &mut skipped)?);
    }

    let servers_of = |agents: &[NativeAgent<'_>]| {
        let has_agent =
            |files: &&HostFiles<'_>| agents.iter().any(|agent| agent.host.name() == files.host.name());
        servers::take(&found.iter().filter(has_agent).collect::<Vec<_>>())
    };
    let mut servers = servers_of(&agents);
    let proof = match prover.prove(&mut agents, &servers) {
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
            servers = servers_of(&agents);
            prover.prove(&mut agents, &servers)?
        }
    };

    let mut conversion = Conversion::new(proof, agents, skipped);
    conversion.remarks.extend(servers.warnings);
    for found in servers.originals {
        conversion.server_entries.push((found.file.clone(), found.key.clone(), found.entry.clone()));
    }
    Ok(conversion)
}

impl Conversion {
    pub(super) fn new(proof: Proof, agents: Vec<NativeAgent<'_>>, skipped: Vec<SkippedFile>) -> Conversion {
        let mut remarks = repair_warnings(&agents);
        remarks.extend(set_aside_warnings(&agents));
        let mut conversion = Conversion {
            draft: proof.draft,
            policy: proof.policy,
            origins: agents.into_iter().map(|agent| agent.origin).collect(),
            server_entries: Vec::new(),
            skipped: Vec::new(),
            remarks,
            warnings: proof.warnings,
        };
        conversion.skip(skipped);
        conversion
    }

    /// For a draft that has all that this one has, and more.
    pub(super) fn replace_proof(&mut self, proof: Proof) {
        Proof { draft: self.draft, policy: self.policy, warnings: self.warnings } = proof;
    }

    pub(super) fn skip(&mut self, files: Vec<SkippedFile>) {
        self.remarks.extend(skip_warnings(&files));
        self.skipped.extend(files.into_iter().map(|file| file.path));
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
            warnings
                .push(Diagnostic::warning(Code::ImportRepair, format!("{}: {repair}", agent.origin.file)));
        }
    }
    warnings
}

/// One warning for each key that a host does not know or ignores, however many of its files have it.
fn set_aside_warnings(agents: &[NativeAgent<'_>]) -> Diagnostics {
    let mut by_host_and_key: IndexMap<(&str, &str), Vec<&NativeAgent<'_>>> = IndexMap::new();
    for agent in agents {
        for key in agent.set_aside.keys() {
            by_host_and_key.entry((agent.host.name(), key)).or_default().push(agent);
        }
    }

    let mut warnings = Diagnostics::default();
    for ((_, key), agents) in by_host_and_key {
        let host = agents[0].host;
        let title = &host.spec.title;
        let paths: Vec<&str> = agents.iter().map(|agent| agent.origin.file.as_str()).collect();
        let (cause, help) = match host.agents.ignored.find(&KeyPath::dotted(key)) {
            Some(ignored) if ignored.is_rerouting => {
                let help = "the agent's requests go where its parent's go, as they did before".to_owned();
                (format!("{title} ignores `{key}` in a role's file"), Some(help))
            }
            Some(_) => (format!("{title} ignores `{key}` in a role's file"), None),
            None => {
                let help = host.intended_key(key).map(|intended| format!("did you mean `{intended}`?"));
                (format!("{title} does not know the key `{key}`"), help)
            }
        };
        let message =
            format!("{cause}, so it moves to `ignored` in the policy, from {}", text::names(&paths));
        warnings.push(Diagnostic { help, ..Diagnostic::warning(Code::ImportRepair, message) });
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
