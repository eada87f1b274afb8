//! Tells the agents that are new from the generated files that were edited by hand.

use std::collections::{HashMap, HashSet};

use super::changes;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::key_path::KeyPath;
use crate::base::path::RelPath;
use crate::base::{parallel, text};
use crate::ops::import::agent::{self, NativeAgent};
use crate::ops::import::convert::{HostFiles, SkippedFile};
use crate::ops::import::find::{self, FoundAgent, Origin};
use crate::ops::import::host::SourceHost;
use crate::ops::import::{builtin_hosts, role_file};
use crate::ops::project::Project;
use crate::plan::lock::{Hash, Lock, Unit};
use crate::plan::recognise::bears_mark;
use crate::policy::{Policy, Role};
use crate::render::output::{Desired, Output};
use crate::system::Tree;

pub const WAY_ON: &str = "make the change in the policy; `rolecast generate --force` then saves a copy of the file and replaces it";

#[derive(Default)]
pub struct Sorted<'a> {
    /// Ordered by host.
    pub new: Vec<NativeAgent<'a>>,
    pub edited: Vec<EditedAgent<'a>>,
    pub skipped: Vec<SkippedFile>,
}

/// A role's generated file that was edited. Neither side's instructions have what the policy adds to them.
pub struct EditedAgent<'a> {
    /// As its host gets it now.
    pub role: &'a Role,
    /// What the policy renders.
    pub before: NativeAgent<'a>,
    /// What is on the disk. Its `extra` has only what the edit changed.
    pub agent: NativeAgent<'a>,
}

/// Fails, naming each, if an edit cannot be taken.
pub fn sort<'a>(
    project: &'a Project,
    hosts: &'a [SourceHost<'a>],
    desired: &Desired,
    lock: &Lock,
) -> Result<Sorted<'a>> {
    let tree = &project.tree;
    let mut roles_by_path = HashMap::new();
    for host in hosts {
        for role in project.policy.hosts[host.name()].team.roles.values() {
            roles_by_path.insert(host.path_of(role), role);
        }
    }
    let mut edited_paths = HashSet::new();
    // An agent stands in the place of its role's file when its host has just become a target.
    let mut occupied = HashSet::new();
    for (path, is_ours) in differing_files(tree, &roles_by_path.keys().collect::<Vec<_>>(), desired, lock)? {
        if is_ours || !can_take_agent(&project.policy, roles_by_path[path]) {
            edited_paths.insert(path);
        } else {
            occupied.insert(path);
        }
    }
    let is_wanted = |path: &str, entry: Option<&KeyPath>| match entry {
        Some(entry) => !owns_entry(lock, path, entry),
        None => {
            edited_paths.contains(path) || occupied.contains(path) || !is_output(tree, path, desired, lock)
        }
    };
    let found = find::agents(tree, hosts, &is_wanted)?;

    let mut sorted = Sorted::default();
    let mut problems = edits_of_former_roles(tree, hosts, desired, lock)?;
    for files in found {
        let mut skipped = files.skipped.clone();
        let (edited, new): (Vec<_>, Vec<_>) = agent::read_all(&files, &files.agents, &mut skipped)?
            .into_iter()
            .partition(|agent| edited_paths.contains(agent.path.as_str()));
        for file in skipped {
            if edited_paths.contains(file.path.as_str()) {
                problems.extend(refusal(&file.path, file.reason.into()));
            } else {
                sorted.skipped.push(file);
            }
        }
        sorted.new.extend(new);

        let mut rendered = as_rendered(&files, &edited, &roles_by_path, desired)?;
        for agent in edited {
            let path = agent.path.clone();
            let before = rendered.remove(&path);
            let edit = pair(roles_by_path[path.as_str()], before, agent, desired, lock);
            sorted
                .edited
                .extend(problems.keep(edit.map_err(|problem| refusal(path.as_str(), problem.into()))));
        }
    }
    problems.stop_on_error()?;
    Ok(sorted)
}

/// Such a file would be kept as the user's, and the next run would bring its role back.
fn edits_of_former_roles(
    tree: &Tree,
    hosts: &[SourceHost<'_>],
    desired: &Desired,
    lock: &Lock,
) -> Result<Diagnostics> {
    let mut problems = Diagnostics::default();
    for path in lock.records.keys().filter(|path| !desired.contains_key(*path)) {
        if hosts.iter().any(|host| host.below_folder(path.as_str()).is_some())
            && let Some(file) = tree.peek(path.as_str())?
            && !lock.has_file(path, &file.bytes)
        {
            let reason = Diagnostic::error(
                Code::Conflict,
                "it was edited, and its role has been renamed or removed",
            )
            .help(
                "move the edit into the policy and delete the file; or `rolecast generate` keeps it as yours",
            );
            problems.extend(refusal(path.as_str(), reason.into()));
        }
    }
    Ok(problems)
}

/// Says that a file stops the run, for the first of these reasons.
pub fn refusal(file: &str, reasons: Diagnostics) -> Diagnostics {
    let reason = SkippedFile::new(file, reasons).reason;
    let message = format!("nothing was written: {file} cannot be taken in: {}", reason.message);
    let help = reason.help.clone().unwrap_or_else(|| WAY_ON.to_owned());
    Diagnostic { code: Code::Conflict, message, ..reason }.help(help).into()
}

/// Whether an agent may become a host's form of this role. Work that is routed to a role is not what its
/// namesake was written for.
pub fn can_take_agent(policy: &Policy, role: &Role) -> bool {
    role.returns.is_empty() && (role.on_demand || policy.routing.is_empty())
}

/// Those of the roles' files that are neither what the policy renders nor what was last written, each
/// with whether Rolecast once wrote it.
fn differing_files<'p>(
    tree: &Tree,
    paths: &[&'p String],
    desired: &Desired,
    lock: &Lock,
) -> Result<Vec<(&'p str, bool)>> {
    let verdicts = parallel::try_map(paths, |&name| -> Result<_> {
        let Some((path, Output::File(wanted))) = desired.get_key_value(name.as_str()) else {
            return Ok(None);
        };
        let Some(file) = tree.peek(name)? else { return Ok(None) };
        if Hash::of(&file.bytes) == Hash::of(&wanted.bytes) || lock.has_file(path, &file.bytes) {
            return Ok(None);
        }
        Ok(Some((name.as_str(), !lock.records_of(name).is_empty() || bears_mark(path, &file.bytes))))
    })?;
    Ok(verdicts.into_iter().flatten().collect())
}

/// Whether Rolecast writes the file or last wrote it, under this name or through a linked folder.
fn is_output(tree: &Tree, path: &str, desired: &Desired, lock: &Lock) -> bool {
    let is_listed = |path: &str| desired.contains_key(path) || !lock.records_of(path).is_empty();
    is_listed(path) || tree.locate(path).is_ok_and(|location| is_listed(&tree.relative(&location.entry)))
}

/// Whether Rolecast set a key of an agent that stands in a settings file.
fn owns_entry(lock: &Lock, file: &str, entry: &KeyPath) -> bool {
    lock.records_of(file)
        .iter()
        .any(|record| matches!(&record.unit, Unit::Key(key) if key.starts_with(entry)))
}

/// What the policy renders in the place of each of `edited`, read as those were.
fn as_rendered<'a>(
    files: &HostFiles<'a>,
    edited: &[NativeAgent<'a>],
    roles_by_path: &HashMap<String, &Role>,
    desired: &Desired,
) -> Result<HashMap<RelPath, NativeAgent<'a>>> {
    let mut found = Vec::new();
    for path in edited.iter().map(|agent| &agent.path) {
        let Some(rendered) = role_file::parse_rendered(files.host.agents, desired, path.as_str()) else {
            continue;
        };
        let (keys, body) = files.host.split_instructions(rendered);
        found.push(FoundAgent {
            path: path.clone(),
            name: roles_by_path[path.as_str()].name.clone(),
            keys,
            body,
            text: None,
            flaw: None,
            origin: Origin { file: path.to_string(), ..Origin::default() },
            remarks: Vec::new(),
        });
    }
    let agents = agent::read_all(files, &found, &mut Vec::new())?;
    Ok(agents.into_iter().map(|agent| (agent.path.clone(), agent)).collect())
}

/// The error is the reason why the edit cannot be told from the rest.
fn pair<'a>(
    role: &'a Role,
    before: Option<NativeAgent<'a>>,
    mut agent: NativeAgent<'a>,
    desired: &Desired,
    lock: &Lock,
) -> std::result::Result<EditedAgent<'a>, Diagnostic> {
    let doubt = |message: String| Diagnostic::error(Code::Conflict, message);
    let (Some(mut before), Some(Output::File(wanted))) = (before, desired.get(&agent.path)) else {
        return Err(doubt("what the policy renders there cannot be read back".to_owned()));
    };
    if !lock.has_file(&agent.path, &wanted.bytes) && !changes::is_same(&before, &agent) {
        let id = &role.id;
        if lock.records_of(agent.path.as_str()).is_empty() {
            let help = "move the file away; or `rolecast generate --force` saves a copy and replaces it";
            return Err(doubt(format!(
                "it differs from the role `{id}`, and no lock says that Rolecast wrote it"
            ))
            .help(help));
        }
        return Err(doubt(format!(
            "it was edited, and since it was generated the role `{id}` has changed too"
        )));
    }
    changes::cut_additions(role, &mut before, &mut agent)?;
    let changed = changes::changed_keys(&before, &agent);
    agent.translation.extra.retain(|key, _| changed.contains(key));
    Ok(EditedAgent { role, before, agent })
}

/// A warning for each host that has agents in the project and is no target.
pub fn agents_of_other_hosts(project: &Project, desired: &Desired, lock: &Lock) -> Result<Diagnostics> {
    let tree = &project.tree;
    let mut warnings = Diagnostics::default();
    for named in builtin_hosts()? {
        if project.policy.rendered_hosts().any(|host| host.name == named.pack.name) {
            continue;
        }
        let hosts = [SourceHost::new(&named.target, &named.pack, tree)?];
        let is_wanted =
            |path: &str, entry: Option<&KeyPath>| entry.is_none() && !is_output(tree, path, desired, lock);
        // The broken settings of a host that is no target are none of this run's business.
        let Ok(found) = find::agents(tree, &hosts, &is_wanted) else { continue };
        let paths: Vec<&str> = found[0].agents.iter().map(|agent| agent.path.as_str()).collect();
        if !paths.is_empty() {
            let message =
                format!("`{}` is no target, so this is not imported: {}", named.target, text::names(&paths));
            let help = "add it to `targets`, and run this again";
            warnings.push(Diagnostic::warning(Code::ImportSkipped, message).help(help).about(paths));
        }
    }
    Ok(warnings)
}
