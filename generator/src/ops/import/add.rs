//! `rolecast import --add`: takes new agents and hand edits into a policy that exists.
//!
//! `sort` tells the two apart. `changes` finds what each edit changed, `amend` says all of it in the
//! policy's words, and `editor` writes those where the role is defined. The result is proved and taken
//! over as a first import is.

mod amend;
mod changes;
mod editor;
mod parts;
mod sort;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use self::amend::Amendment;
use self::sort::Sorted;
use super::agent::NativeAgent;
use super::convert::Conversion;
use super::draft::Draft;
use super::host::SourceHost;
use super::proof::{self, Proof, Prover};
use super::takeover::{self, Lock};
use super::translation::INHERIT;
use super::{ImportMode, ImportReport, find, role_file};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::path::RelPath;
use crate::base::{parallel, text};
use crate::ops::project::{self, Project};
use crate::ops::{sync, vendor};
use crate::pack::Pack;
use crate::policy::{Policy, Role};
use crate::render::output::Desired;
use crate::system::History;

/// A hand edit that is now in the policy.
#[derive(Serialize, JsonSchema)]
pub struct CarriedEdit {
    pub role: String,
    pub host: String,
    /// The generated file that was edited.
    pub file: String,
    /// The role's keys that changed, dotted. Empty if only the file's layout or comments did.
    pub keys: Vec<String>,
    /// The files that now say it.
    pub sources: Vec<String>,
}

/// Takes the new agents and the edits of `targets`, or of all the policy's hosts if there are none.
pub fn add(policy_file: &Path, targets: &[String], mode: ImportMode) -> Result<ImportReport> {
    let project = Project::open(policy_file)?;
    let Project { tree, policy, .. } = &project;
    project::refuse_user_wide_folder(tree, &policy.packs)?;
    vendor::require_intact(&project)?;
    let history = History::read(tree)?;
    let (desired, _) = project.render(&history.known)?;

    let packs = chosen_packs(policy, targets)?;
    let mut hosts = Vec::new();
    for (target, pack) in &packs {
        hosts.push(SourceHost::new(target, pack, tree)?);
    }
    let mut sorted = sort::sort(&project, &hosts, &desired, &history.known)?;
    let prover = Prover {
        policy_path: &RelPath::new(&policy.layers.name())?,
        role_folder: &find::free_role_folder(tree, &hosts)?,
        on_demand: true,
        inputs: tree,
    };
    let (proof, edits) = match prove(&project, &prover, &mut sorted) {
        Ok(proved) => proved,
        Err(problems) if sorted.new.is_empty() => return Err(problems),
        Err(_) => {
            // Each new agent that is at fault is skipped with its own reason.
            sorted.new = prover.keep_provable(std::mem::take(&mut sorted.new), &mut sorted.skipped);
            prove(&project, &prover, &mut sorted)?
        }
    };

    let mut agents = sorted.new;
    agents.extend(sorted.edited.into_iter().map(|edit| edit.agent));
    let mut conversion = Conversion::new(proof, agents, sorted.skipped);
    if targets.is_empty() {
        conversion.remarks.extend(sort::agents_of_other_hosts(&project, &desired, &history.known)?);
    }
    let takeover = takeover::take_over(tree, &policy.packs, &conversion, Lock::Ours, mode)?;
    sync::keep_due_approvals(&conversion.policy, &takeover.steps, &mut conversion.warnings);
    let mut report = super::report(conversion, takeover, mode);
    report.diagnostics.accept(&policy.allow);
    Ok(ImportReport { edits, ..report })
}

/// The policy's hosts that have agents, each with the way that `targets` names it.
fn chosen_packs<'a>(policy: &'a Policy, targets: &[String]) -> Result<Vec<(String, &'a Pack)>> {
    let mut packs = Vec::new();
    for pack in policy.rendered_hosts().map(|host| &*host.pack) {
        if pack.spec().is_some_and(|spec| spec.agents.is_some()) && pack.role_file().is_some() {
            let folder = pack.source.origin.file().and_then(|manifest| manifest.rsplit_once('/'));
            packs.push((folder.map_or(pack.name.clone(), |(folder, _)| format!("./{folder}")), pack));
        }
    }
    let mut chosen = HashSet::new();
    for target in targets.iter().map(|target| target.trim()) {
        let name = packs.iter().find(|(written, _)| written == target).map_or(target, |(_, pack)| &pack.name);
        chosen.insert(text::pick("target", name, packs.iter().map(|(_, pack)| &pack.name))?);
    }
    if !targets.is_empty() {
        packs.retain(|(_, pack)| chosen.contains(pack.name.as_str()));
    }
    Ok(packs)
}

/// Amends the policy until it renders the new agents and the edited ones as they are on the disk.
fn prove(
    project: &Project,
    prover: &Prover<'_>,
    sorted: &mut Sorted<'_>,
) -> Result<(Proof, Vec<CarriedEdit>)> {
    loop {
        let Amendment { draft, edits } = amend::amend(project, prover, sorted)?;
        let (policy, desired, warnings) = prover.render(&draft).map_err(not_taken)?;
        require_other_roles_unchanged(&project.policy, &policy, &draft, &edits)?;

        let mut agents: Vec<&mut NativeAgent<'_>> = sorted.new.iter_mut().collect();
        let mut texts = vec![Texts { description: true, instructions: true }; agents.len()];
        for edit in &mut sorted.edited {
            texts.push(Texts {
                description: edit.agent.description != edit.before.description,
                instructions: !edit.agent.has_instructions(&edit.before.instructions),
            });
            agents.push(&mut edit.agent);
        }
        if !correct_extra_keys(&mut agents, &texts, &policy, &desired)? {
            return Ok((Proof { draft, policy, warnings }, edits));
        }
    }
}

/// Which of an agent's texts have to come out as they are. One that was not edited follows the edit of
/// another host's file.
#[derive(Clone, Copy)]
struct Texts {
    description: bool,
    instructions: bool,
}

/// Adds to each agent's `extra` what its file needs to match. Returns whether any needed something.
fn correct_extra_keys(
    agents: &mut [&mut NativeAgent<'_>],
    texts: &[Texts],
    policy: &Policy,
    desired: &Desired,
) -> Result<bool> {
    let mut roles = HashMap::new();
    for host in policy.rendered_hosts() {
        roles.extend(host.team.roles.values().map(|role| ((host.name.as_str(), role.name.as_str()), role)));
    }
    let jobs: Vec<(&NativeAgent<'_>, Texts)> =
        agents.iter().map(|agent| &**agent).zip(texts.iter().copied()).collect();
    let all_corrections = parallel::try_map(&jobs, |&(agent, texts)| {
        let role = roles.get(&(agent.host.name(), agent.name.as_str())).copied();
        compare(agent, texts, role, desired)
            .map_err(|problems| sort::refusal(&agent.origin.label(), problems))
    })?;
    let mut changed = false;
    for (agent, corrections) in agents.iter_mut().zip(all_corrections) {
        changed |= !corrections.is_empty();
        agent.translation.extra.extend(corrections);
    }
    Ok(changed)
}

/// As in a first import, but the policy may close the instructions with its limits and its way to reply.
fn compare(
    agent: &NativeAgent<'_>,
    texts: Texts,
    role: Option<&Role>,
    desired: &Desired,
) -> Result<serde_json::Map<String, serde_json::Value>> {
    let Some(role) = role else { return Err(proof::would_differ("name")) };
    let Some(rendered) = role_file::parse_rendered(agent.host.agents, desired, agent.path.as_str()) else {
        return Err(proof::would_differ("path"));
    };
    let (mut keys, prompt) = agent.host.split_instructions(rendered);
    if texts.description && *role.description != agent.description {
        return Err(proof::would_differ("description"));
    }
    if texts.instructions
        && !(agent.has_instructions(&role.instructions) && prompt.contains(agent.instructions.trim()))
    {
        return Err(proof::would_differ("instructions"));
    }
    let fields = &agent.host.agents.fields;
    for key in fields.name.iter().chain(&fields.description) {
        keys.shift_remove(key);
    }
    // One host's section has no other word for leaving out the model that the role has.
    if let Some(key) = agent.host.model_key()
        && !agent.keys.contains_key(key)
        && keys.get(key).is_some_and(|model| model == INHERIT)
    {
        keys.shift_remove(key);
    }
    proof::compare_keys(agent, keys)
}

/// A file of instructions may serve several roles, and the edit was meant for one.
fn require_other_roles_unchanged(
    old: &Policy,
    new: &Policy,
    draft: &Draft,
    edits: &[CarriedEdit],
) -> Result<()> {
    let edited: HashSet<&String> = edits.iter().map(|edit| &edit.role).collect();
    for host in old.rendered_hosts() {
        for (id, role) in host.team.roles.iter().filter(|(id, _)| !edited.contains(id)) {
            let Some(now) = new.hosts[&host.name].team.roles.get(id) else { continue };
            if now.instructions == role.instructions && now.description == role.description {
                continue;
            }
            let was_changed = |(path, _): &&(RelPath, String)| {
                draft.replaced.get(path).is_some_and(|file| {
                    let before = text::lf(str::from_utf8(&file.bytes).unwrap_or_default());
                    let before = before.trim_start_matches('\u{feff}').trim();
                    !before.is_empty()
                        && (role.instructions.contains(before) || role.description.contains(before))
                })
            };
            if let Some((path, _)) = draft.texts.iter().find(was_changed) {
                let message =
                    format!("nothing was written: the edited text is in {path}, which `{id}` has too");
                let help = "edit that file to change both roles, or give one of them a text of its own";
                return Err(Diagnostic::error(Code::Conflict, message).help(help).into());
            }
        }
    }
    Ok(())
}

/// The problems of a draft point into text that the user has not seen.
fn not_taken(mut problems: Diagnostics) -> Diagnostics {
    let message =
        "nothing was written: with the edits and the new agents, the policy would be as shown above";
    problems.push(Diagnostic::error(Code::Conflict, message).help(sort::WAY_ON));
    problems
}
