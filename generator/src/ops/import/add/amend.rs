//! Says the new agents and the hand edits in the policy's words.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value};

use super::CarriedEdit;
use super::changes::{self, Change, Reach};
use super::editor::Editor;
use super::sort::{self, EditedAgent, Sorted};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::text;
use crate::ops::import::agent::NativeAgent;
use crate::ops::import::draft::{Draft, Taken};
use crate::ops::import::grants::{self, Nameable};
use crate::ops::import::proof::Prover;
use crate::ops::import::role_source::{RoleWriter, Shared};
use crate::ops::import::roles::{self, JoinedRole};
use crate::ops::import::tiers::Tiers;
use crate::ops::import::translation::INHERIT;
use crate::ops::project::Project;
use crate::policy::Policy;

pub struct Amendment {
    pub draft: Draft,
    pub edits: Vec<CarriedEdit>,
}

pub fn amend(project: &Project, prover: &Prover<'_>, sorted: &Sorted<'_>) -> Result<Amendment> {
    let policy = &project.policy;
    let (joining, strangers) = match_with_roles(policy, &sorted.new);
    let taken_ids: Vec<&str> =
        policy.routing.parts.keys().chain(policy.common.roles.keys()).map(String::as_str).collect();
    let mut all = roles::join(strangers, &taken_ids);
    let new_count = all.len();
    all.extend(joining);
    let added_count = all.len();
    for edit in &sorted.edited {
        all.push(JoinedRole { id: edit.role.id.clone(), agents: vec![&edit.agent] });
    }

    let mut editor = Editor::new(project)?;
    let tiers = Tiers::new(&all, &policy.tiers);
    for (tier, ids) in tiers.written() {
        editor.set_in_policy(&["models", &tier], ids);
    }
    let servers: IndexSet<&String> = policy.rendered_hosts().flat_map(|host| &host.servers.names).collect();
    let servers: Vec<String> = servers.into_iter().cloned().collect();
    let mut nameable = Nameable::new(&all, &servers, prover.inputs);
    nameable.add_roles_of(policy);
    let role_folder = editor.role_folder().unwrap_or_else(|| prover.role_folder.to_owned());
    let mut writer = RoleWriter {
        hosts: policy.rendered_hosts().map(|host| host.name.as_str()).collect(),
        tiers: &tiers,
        nameable,
        role_folder: &role_folder,
        on_demand: prover.on_demand,
        texts: Vec::new(),
    };

    let defaults = editor.defaults();
    for role in &all[..new_count] {
        let mut source = writer.source(role, editor.place_for(role, prover.role_folder)?)?;
        source.role.put_below(&defaults);
        editor.create(source.path.clone(), source.text());
    }
    for role in &all[new_count..added_count] {
        give_to_more_hosts(policy, role, &sorted.edited, &mut writer, &mut editor)?;
    }
    let edits = carry_edits(policy, &sorted.edited, &all[new_count..added_count], &writer, &mut editor)?;
    for (path, text) in writer.texts {
        editor.create(path, text);
    }
    Ok(Amendment { draft: editor.finish(Taken::of_roles(&all[..added_count]))?, edits })
}

/// The agents that are another host's of a role that exists, by role, and all the others.
fn match_with_roles<'a>(
    policy: &Policy,
    agents: &'a [NativeAgent<'a>],
) -> (Vec<JoinedRole<'a>>, Vec<&'a NativeAgent<'a>>) {
    let mut ids_by_name = HashMap::new();
    for role in policy.rendered_hosts().flat_map(|host| host.team.roles.values()) {
        if !sort::can_take_agent(policy, role) {
            continue;
        }
        ids_by_name.insert(text::fold(&role.name), &role.id);
        ids_by_name.entry(text::fold(&role.id)).or_insert(&role.id);
    }
    let mut joining: IndexMap<&String, Vec<&NativeAgent<'_>>> = IndexMap::new();
    let mut strangers = Vec::new();
    for agent in agents {
        let host = agent.host.name();
        let names = [agent.name.as_str(), agent.host.stem(agent.path.as_str())];
        let lacks_host = |id: &&String| {
            let has_joined =
                joining.get(id).is_some_and(|agents| agents.iter().any(|other| other.host.name() == host));
            let there = policy.hosts[host].team.roles.get(*id);
            let takes_its_place = |role| agent.host.path_of(role) == agent.path.as_str();
            !has_joined && there.is_none_or(takes_its_place)
        };
        match names.iter().filter_map(|name| ids_by_name.get(&text::fold(name)).copied()).find(lacks_host) {
            Some(id) => joining.entry(id).or_default().push(agent),
            None => strangers.push(agent),
        }
    }
    (joining.into_iter().map(|(id, agents)| JoinedRole { id: id.clone(), agents }).collect(), strangers)
}

/// Enables a role on the hosts of these agents, each with what sets it apart.
fn give_to_more_hosts<'a>(
    policy: &Policy,
    joined: &JoinedRole<'a>,
    edited: &[EditedAgent<'_>],
    writer: &mut RoleWriter<'a>,
    editor: &mut Editor<'_>,
) -> Result<()> {
    let id = &joined.id;
    let role = &policy.common.roles[id];
    let mut fields = grants::fields(&role.grants);
    if let Some(model) = role.choice.tier.as_deref().or(if role.inherit { Some(INHERIT) } else { None }) {
        fields.insert("model".to_owned(), model.into());
    }
    if let Some(effort) = &role.choice.effort {
        fields.insert("effort".to_owned(), effort.as_str().into());
    } else if editor.written(id, &["effort"]).is_some() {
        fields.insert("effort".to_owned(), INHERIT.into());
    }
    let file = editor.home(id);
    let mut shared =
        Shared { id, description: &role.description, instructions: &role.instructions, fields, file: &file };
    // An edit in the same run may give the role another text.
    for EditedAgent { role, before, agent } in edited.iter().filter(|edit| edit.role.id == *id) {
        if !role.overridden.contains(&"description") && agent.description != before.description {
            shared.description = &agent.description;
        }
        if !role.overridden.contains(&"instructions") && !agent.has_instructions(&before.instructions) {
            shared.instructions = &agent.instructions;
        }
    }

    for &agent in &joined.agents {
        let host = agent.host.name();
        if editor.written(id, &["enabled"]) == Some(false.into()) {
            editor.set(id, &["hosts", host, "enabled"], true.into());
        } else if editor.written(id, &["hosts", host, "enabled"]).is_some() {
            editor.unset(id, &["hosts", host, "enabled"]);
        }
        for (key, value) in writer.overrides(agent, &shared)? {
            editor.set(id, &["hosts", host, &key], value);
        }
    }
    if let Some(only) = editor.written(id, &["only"]) {
        let mut only = if let Value::Array(hosts) = only { hosts } else { vec![only] };
        for host in joined.agents.iter().map(|agent| Value::from(agent.host.name())) {
            if !only.contains(&host) {
                only.push(host);
            }
        }
        if writer.hosts.iter().all(|&host| only.contains(&host.into())) {
            editor.unset(id, &["only"]);
        } else {
            editor.set(id, &["only"], only.into());
        }
    }
    Ok(())
}

/// An edited file with what changed in it.
struct Edit<'a> {
    edited: &'a EditedAgent<'a>,
    changes: Vec<Change>,
}

fn carry_edits<'a>(
    policy: &Policy,
    edited: &'a [EditedAgent<'a>],
    joining: &[JoinedRole<'_>],
    writer: &RoleWriter<'a>,
    editor: &mut Editor<'_>,
) -> Result<Vec<CarriedEdit>> {
    let mut by_role: IndexMap<&str, Vec<Edit<'_>>> = IndexMap::new();
    for edited in edited {
        let mut changes = changes::of(edited, writer);
        // A host that gets the role in this run counts on the role's keys as they are.
        if joining.iter().any(|role| role.id == edited.role.id) {
            for change in changes.iter_mut().filter(|change| change.reach == Reach::Edited) {
                change.reach = Reach::Section;
            }
        }
        by_role.entry(&edited.role.id).or_default().push(Edit { edited, changes });
    }
    let mut carried = Vec::new();
    let mut problems = Diagnostics::default();
    for edits in by_role.values() {
        for edit in edits {
            let file = edit.edited.agent.path.as_str();
            let result = carry(policy, edit, edits, editor);
            carried.extend(problems.keep(result.map_err(|problems| sort::refusal(file, problems))));
        }
    }
    problems.stop_on_error()?;
    Ok(carried)
}

/// `all` are the edits of this role's files, `edit` among them.
fn carry(policy: &Policy, edit: &Edit<'_>, all: &[Edit<'_>], editor: &mut Editor<'_>) -> Result<CarriedEdit> {
    let EditedAgent { role, before, agent } = edit.edited;
    let (id, host) = (role.id.as_str(), agent.host.name());
    let mut keys = Vec::new();
    let mut sources = IndexSet::new();
    for change in &edit.changes {
        let is_for_role = is_for_role(policy, edit, change, all)?;
        let path = if is_for_role { vec![change.key] } else { vec!["hosts", host, change.key] };
        sources.insert(match &change.value {
            Value::String(text) if change.reach == Reach::Sharing => {
                let old =
                    if change.key == "description" { &before.description } else { &before.instructions };
                editor.set_text(id, &path, old, text)?
            }
            Value::Null if is_for_role => editor.unset(id, &path),
            Value::Null => editor.set(id, &path, INHERIT.into()),
            value => editor.set(id, &path, value.clone()),
        });
        keys.push(path.join("."));
    }

    let mut native: Vec<(&str, &String, Option<&Value>)> = Vec::new();
    let changed = changes::changed_keys(before, agent);
    let extra: &Map<String, Value> = &agent.translation.extra;
    for key in changed.iter().filter(|key| role.extra.contains_key(*key) && !extra.contains_key(*key)) {
        native.push(("extra", key, None));
    }
    native.extend(extra.iter().map(|(key, value)| ("extra", key, Some(value))));
    native.extend(agent.set_aside.iter().map(|(key, value)| ("ignored", key, Some(value))));
    for (table, key, value) in native {
        let path = ["hosts", host, table, key];
        sources.insert(match value {
            Some(value) => editor.set(id, &path, value.clone()),
            None => editor.remove(id, &path),
        });
        keys.push(path.join("."));
    }
    Ok(CarriedEdit {
        role: id.to_owned(),
        host: host.to_owned(),
        file: agent.path.to_string(),
        keys,
        sources: sources.into_iter().collect(),
    })
}

/// Whether a change goes into the role itself, and not into its host's section.
fn is_for_role(policy: &Policy, edit: &Edit<'_>, change: &Change, all: &[Edit<'_>]) -> Result<bool> {
    let role = edit.edited.role;
    if change.reach == Reach::Section || role.overridden.contains(&change.key) {
        return Ok(false);
    }
    for host in policy.rendered_hosts() {
        if host.team.roles.get(&role.id).is_none_or(|there| there.overridden.contains(&change.key)) {
            continue;
        }
        let other = all.iter().find(|other| other.edited.agent.host.name() == host.name);
        let theirs = other.and_then(|other| other.changes.iter().find(|theirs| theirs.key == change.key));
        let is_agreed = theirs.is_some_and(|theirs| match (&theirs.value, &change.value) {
            (Value::String(one), Value::String(other)) => one.trim() == other.trim(),
            (one, other) => one == other,
        });
        if change.reach == Reach::Edited && !is_agreed {
            return Ok(false);
        }
        if let (Some(other), Some(_), false) = (other, theirs, is_agreed) {
            let message =
                format!("{} has another edit of the same `{}`", other.edited.agent.path, change.key);
            let help = "make the two agree, or delete the file whose edit you do not want";
            return Err(Diagnostic::error(Code::Conflict, message).help(help).into());
        }
    }
    Ok(true)
}
