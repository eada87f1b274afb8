//! Proves that a draft renders the agents that it was made from. The draft is loaded and rendered
//! in memory, and each role's file is compared with its original.

use std::collections::HashMap;
use std::slice;

use serde_json::{Map, Value};

use super::agent::NativeAgent;
use super::convert::SkippedFile;
use super::draft::{Draft, UntouchedSettings};
use super::role_file;
use super::servers::TakenServers;
use super::translation::{Translation, Verbatim};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::folder_glob::FolderGlob;
use crate::base::inputs::{File, Inputs, Original, Originals};
use crate::base::parallel;
use crate::base::path::RelPath;
use crate::base::source::Source;
use crate::format::document::Document;
use crate::policy::{self, Host, Policy};
use crate::render::output::{Desired, Want};
use crate::render::{self, OnDisk, Scope};

/// The most agents that are searched for a fault together. Without a limit, a large project with
/// many faults would be rendered whole many times over.
const MAX_BATCH: usize = 32;

/// The project that drafts are proved in.
pub struct Prover<'a> {
    pub policy_path: &'a RelPath,
    /// The folder for long instructions.
    pub text_folder: &'a str,
    /// Where a pack of the project's own is read from.
    pub inputs: &'a dyn Inputs,
}

/// A draft that renders the same agents, with its policy.
pub(super) struct Proof {
    pub draft: Draft,
    pub policy: Policy,
    pub warnings: Diagnostics,
}

impl Prover<'_> {
    /// Finds a policy that renders just these agents.
    ///
    /// A pack may add keys of its own accord, to a role's file or to the host's settings. Each round
    /// turns off with a null those that it sees, and drafts again. A round only ever adds to the
    /// draft, so the rounds come to an end.
    pub(super) fn prove(&self, agents: &mut [NativeAgent<'_>], servers: &TakenServers<'_>) -> Result<Proof> {
        let mut untouched = UntouchedSettings::new();
        loop {
            let draft = Draft::new(self, agents, servers, &untouched)?;
            let source = Source::file(self.policy_path.as_str(), &draft.policy);
            let (policy, mut warnings) = policy::load(source, &DraftInputs::new(&draft, self.inputs))?;
            let (desired, render_warnings) = render::render(&policy, Scope::Project, &OnDisk::UNKNOWN)?;

            let changed_settings = leave_settings_untouched(&policy, &desired, &mut untouched);
            let changed_agents = correct_extra_keys(agents, &desired)?;
            if !changed_settings && !changed_agents {
                warnings.extend(render_warnings);
                return Ok(Proof { draft, policy, warnings });
            }
        }
    }

    /// Given agents that cannot be proved together, keeps those that can and skips the others.
    /// Halving the set finds them whatever the fault, be it a rule of the policy or a check of a pack.
    pub(super) fn keep_provable<'a>(
        &self,
        agents: Vec<NativeAgent<'a>>,
        skipped: &mut Vec<SkippedFile>,
    ) -> Vec<NativeAgent<'a>> {
        let mut provable = Vec::new();
        if agents.len() <= 1 {
            for mut agent in agents {
                match self.prove_with_fallbacks(&mut agent) {
                    Ok(()) => provable.push(agent),
                    Err(problems) => skipped.push(SkippedFile::new(&agent.origin.label(), problems)),
                }
            }
            return provable;
        }

        let batch_size = (agents.len() / 2).min(MAX_BATCH);
        let mut remaining = agents.into_iter();
        while remaining.len() > 0 {
            let mut batch: Vec<_> = remaining.by_ref().take(batch_size).collect();
            if self.prove(&mut batch, &TakenServers::default()).is_err() {
                batch = self.keep_provable(batch, skipped);
            }
            provable.extend(batch);
        }
        provable
    }

    /// Leaves more and more of the agent's keys in `extra`, until a policy takes the agent.
    fn prove_with_fallbacks(&self, agent: &mut NativeAgent<'_>) -> Result<()> {
        let mut last_problems = Diagnostics::default();
        for verbatim in Verbatim::FALLBACKS {
            agent.translation = Translation::new(agent.host, &agent.keys, agent.reading.clone(), verbatim);
            match self.prove(slice::from_mut(agent), &TakenServers::default()) {
                Ok(_) => return Ok(()),
                Err(problems) => last_problems = problems,
            }
        }
        // The help says how to change a policy that the user will never see.
        for problem in &mut last_problems.0 {
            problem.help = None;
        }
        Err(last_problems)
    }
}

/// Adds each setting that the policy would write to `untouched`. Returns whether any was new there.
fn leave_settings_untouched(policy: &Policy, desired: &Desired, untouched: &mut UntouchedSettings) -> bool {
    let mut changed = false;
    for host in policy.rendered_hosts() {
        for key in written_settings(host, desired) {
            if untouched.entry(host.name.clone()).or_default().insert(key) {
                changed = true;
            }
        }
    }
    changed
}

/// The dotted keys that would be set in the host's settings files.
fn written_settings(host: &Host, desired: &Desired) -> Vec<String> {
    let mut written = Vec::new();
    for output in &host.pack.manifest.outputs {
        if output.settings
            && let Some(path) = &output.path
            && let Some(settings) = desired.get(path.as_str())
        {
            for key in settings.keys() {
                // Only a server is owned as a whole table.
                if matches!(&key.want, Want::Value(value) if !value.is_object()) {
                    written.push(key.path.join("."));
                }
            }
        }
    }
    written
}

/// Adds to each agent's `extra` what its new file needs to match the original. Returns whether any
/// agent needed something.
fn correct_extra_keys(agents: &mut [NativeAgent<'_>], desired: &Desired) -> Result<bool> {
    let all_corrections = parallel::try_map(agents, |agent| compare(agent, desired))?;
    let mut changed = false;
    for (agent, corrections) in agents.iter_mut().zip(all_corrections) {
        if !corrections.is_empty() {
            agent.translation.extra.extend(corrections);
            changed = true;
        }
    }
    Ok(changed)
}

/// The keys that `extra` needs for the agent's new file to match the original. A difference that
/// `extra` cannot mend is an error.
fn compare(agent: &NativeAgent<'_>, desired: &Desired) -> Result<Map<String, Value>> {
    let Some(rendered) = role_file::parse_rendered(agent.host.agents, desired, agent.path.as_str()) else {
        return Err(would_differ("path"));
    };
    let mut rendered_keys = compare_texts(agent, rendered)?;

    let mut corrections = Map::new();
    for (key, original) in &agent.keys {
        let is_same = match rendered_keys.shift_remove(key) {
            Some(rendered) => agent.means_the_same(key, original, &rendered),
            None => false,
        };
        if !is_same {
            corrections.insert(key.clone(), original.clone());
        }
    }
    // The keys that are left were not in the original, and a null turns each off.
    for (key, value) in rendered_keys {
        if !agent.means_the_same(&key, &value, &Value::Null) {
            corrections.insert(key, Value::Null);
        }
    }

    // If `extra` has the key already and the file still differs, another round would not help.
    if let Some(key) = corrections.keys().find(|&key| agent.translation.extra.contains_key(key)) {
        return Err(would_differ(key));
    }
    Ok(corrections)
}

/// Compares the name, the description and the instructions, and returns the file's other keys.
fn compare_texts(agent: &NativeAgent<'_>, rendered: Document) -> Result<Map<String, Value>> {
    let fields = &agent.host.agents.fields;
    let Document { mut keys, body } = rendered;
    for (key, original) in [(&fields.name, &agent.name), (&fields.description, &agent.description)] {
        let Some(key) = key else { continue };
        match keys.shift_remove(key) {
            Some(Value::String(text)) if text == *original => {}
            None if original.is_empty() => {}
            _ => return Err(would_differ(key)),
        }
    }
    let instructions = match &fields.instructions {
        Some(key) => keys.shift_remove(key),
        None => Some(Value::String(body)),
    };
    match instructions {
        Some(Value::String(text)) if agent.has_instructions(&text) => Ok(keys),
        _ => Err(would_differ("instructions")),
    }
}

fn would_differ(what: &str) -> Diagnostics {
    Diagnostic::error(Code::ImportSkipped, format!("a policy would not render the same `{what}`")).into()
}

/// The project's files as they will be once a draft is written.
struct DraftInputs<'a> {
    /// The draft's long instructions, by path.
    texts: HashMap<&'a str, &'a str>,
    project: &'a dyn Inputs,
}

impl<'a> DraftInputs<'a> {
    fn new(draft: &'a Draft, project: &'a dyn Inputs) -> DraftInputs<'a> {
        let texts = draft.texts.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect();
        DraftInputs { texts, project }
    }
}

impl Inputs for DraftInputs<'_> {
    fn read(&self, path: &str) -> Result<Option<File>> {
        match self.texts.get(path) {
            Some(text) => Ok(Some(File { bytes: text.as_bytes().to_vec(), ..File::default() })),
            None => self.project.read(path),
        }
    }

    fn exists(&self, path: &str) -> bool {
        self.project.exists(path)
    }

    fn list(&self, folder: &str) -> Result<Vec<String>> {
        self.project.list(folder)
    }

    fn originals(&self, glob: &FolderGlob) -> Result<Originals> {
        let mut originals = self.project.originals(glob)?;
        for path in self.texts.keys() {
            if let Some(below) = path.strip_prefix(&format!("{}/", glob.root))
                && glob.takes(below)
            {
                originals.files.push(Original { path: below.to_owned(), ignored: None, staged: None });
            }
        }
        originals.files.sort_by(|one, other| one.path.cmp(&other.path));
        originals.files.dedup_by(|one, other| one.path == other.path);
        Ok(originals)
    }
}
