//! Loads and renders a draft in memory, and compares each role's file with its original.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::Skip;
use super::agent::Agent;
use super::draft::{Draft, Untouched};
use super::reading::{self, Reading, Verbatim};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::folder_glob::FolderGlob;
use crate::base::inputs::{File, Inputs, Originals};
use crate::base::parallel;
use crate::base::source::Source;
use crate::format::document::Document;
use crate::policy::{self, Policy};
use crate::render::output::{Desired, Output, Want};
use crate::render::{self, Scope};

/// The most agents that are searched for a fault together, which keeps the cost in proportion.
const BATCH: usize = 32;

pub struct Prover<'a> {
    /// The policy's file.
    pub name: &'a str,
    /// The folder for long texts.
    pub texts: &'a str,
    /// Where a pack of the project's own is read from.
    pub inputs: &'a dyn Inputs,
    pub real_file: render::RealFile<'a>,
}

pub struct Proof {
    pub draft: Draft,
    pub desired: Desired,
    pub warnings: Diagnostics,
}

impl Prover<'_> {
    /// A policy that renders just these agents. What a pack would add of its own accord, to a role's
    /// file or to the host's settings, is turned off with a null. A round only adds keys, so they end.
    pub fn prove(&self, agents: &mut [Agent<'_>]) -> Result<Proof> {
        let mut untouched = Untouched::new();
        loop {
            let draft = Draft::new(self.name, self.texts, agents, &untouched)?;
            let files = draft.files.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect();
            let source = Source::file(self.name, &draft.files[0].1);
            let (policy, mut warnings) = policy::load(source, &Unwritten { files, disk: self.inputs })?;
            let (desired, remarks) =
                render::render_on_disk(&policy, Scope::Project, &|_, _| false, self.real_file)?;

            let mut settled = !leave_settings(&policy, &desired, &mut untouched);
            let corrections = parallel::try_map(agents, |agent| compare(agent, &desired))?;
            for (agent, keys) in agents.iter_mut().zip(corrections) {
                settled &= keys.is_empty();
                agent.reading.extra.extend(keys);
            }
            if settled {
                warnings.extend(remarks);
                return Ok(Proof { draft, desired, warnings });
            }
        }
    }

    /// The agents that a policy can hold, out of a set that it cannot. Halving finds the ones at
    /// fault whatever the fault, be it a rule of the policy's or a check of a pack's.
    pub fn sift<'a>(&self, mut agents: Vec<Agent<'a>>, skips: &mut Vec<Skip>) -> Vec<Agent<'a>> {
        if agents.len() <= 1 {
            agents.retain_mut(|agent| {
                self.rescue(agent).map_err(|why| skips.push(Skip::new(agent.path.as_str(), why))).is_ok()
            });
            return agents;
        }
        let size = (agents.len() / 2).min(BATCH);
        let (mut rest, mut sound) = (agents.into_iter().peekable(), Vec::new());
        while rest.peek().is_some() {
            let mut part: Vec<_> = rest.by_ref().take(size).collect();
            sound.extend(if self.prove(&mut part).is_ok() { part } else { self.sift(part, skips) });
        }
        sound
    }

    /// Says less of the agent in the policy's own terms, until the policy takes it.
    fn rescue(&self, agent: &mut Agent<'_>) -> Result<()> {
        let mut problems = Diagnostics::default();
        for verbatim in Verbatim::FALLBACKS {
            agent.reading = Reading::new(agent.host, &agent.keys, agent.delegates, verbatim);
            match self.prove(std::slice::from_mut(agent)) {
                Ok(_) => return Ok(()),
                Err(found) => problems = found,
            }
        }
        // The advice is about a policy that was never written.
        problems.0.iter_mut().for_each(|problem| problem.help = None);
        Err(problems)
    }
}

/// Adds the settings that would be written to `untouched`, and says whether any is new to it.
fn leave_settings(policy: &Policy, desired: &Desired, untouched: &mut Untouched) -> bool {
    let mut is_new = false;
    for host in policy.rendered_hosts() {
        let files = host.pack.manifest.outputs.iter().filter(|output| output.settings);
        for output in files.filter_map(|output| desired.get(output.path.as_deref()?)) {
            let Output::Keys(keys) = output else { continue };
            for key in keys.keys.iter().filter(|key| matches!(key.want, Want::Value(_))) {
                is_new |= untouched.entry(host.name.clone()).or_default().insert(key.path[..].join("."));
            }
        }
    }
    is_new
}

/// The keys that `extra` needs for the new file to match the original. A difference that `extra`
/// cannot mend is an error.
fn compare(agent: &Agent<'_>, desired: &Desired) -> std::result::Result<Map<String, Value>, Diagnostic> {
    let (host, fields) = (agent.host, &agent.host.agents.fields);
    let changed = |what: &str| {
        Diagnostic::error(Code::ImportSkipped, format!("a policy would not render the same `{what}`"))
    };
    let Document { mut keys, body } =
        host.rendered(desired, agent.path.as_str()).ok_or_else(|| changed("path"))?;
    for (key, own) in [(&fields.name, &agent.name), (&fields.description, &agent.description)] {
        if let Some(key) = key.as_ref().filter(|&key| keys.shift_remove(key).is_none_or(|new| new != **own)) {
            return Err(changed(key));
        }
    }
    let instructions = fields.instructions.as_ref().map_or(Some(body.into()), |key| keys.shift_remove(key));
    if !instructions.as_ref().and_then(Value::as_str).is_some_and(|new| agent.is_told(new)) {
        return Err(changed("instructions"));
    }
    let mut corrections = agent.keys.clone();
    corrections
        .retain(|key, own| !keys.shift_remove(key).is_some_and(|new| reading::is_same(host, key, own, &new)));
    corrections.extend(keys.into_iter().map(|(key, _)| (key, Value::Null)));
    match corrections.keys().find(|&key| agent.reading.extra.contains_key(key)) {
        Some(key) => Err(changed(key)),
        None => Ok(corrections),
    }
}

/// The project as it will be once the draft is written.
struct Unwritten<'a> {
    files: HashMap<&'a str, &'a str>,
    disk: &'a dyn Inputs,
}

impl Inputs for Unwritten<'_> {
    fn read(&self, path: &str) -> Result<Option<File>> {
        match self.files.get(path) {
            Some(text) => Ok(Some(File { bytes: text.as_bytes().to_vec(), ..File::default() })),
            None => self.disk.read(path),
        }
    }

    fn list(&self, folder: &str) -> Result<Vec<String>> {
        self.disk.list(folder)
    }

    fn originals(&self, glob: &FolderGlob) -> Result<Originals> {
        self.disk.originals(glob)
    }
}
