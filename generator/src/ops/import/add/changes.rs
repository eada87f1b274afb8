//! What a hand edit changed, in a policy's words.

use serde_json::Value;

use super::sort::EditedAgent;
use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;
use crate::ops::import::agent::NativeAgent;
use crate::ops::import::grants::KEYS;
use crate::ops::import::role_source::RoleWriter;
use crate::ops::import::translation::INHERIT;
use crate::pack::{Grants, Promise};
use crate::policy::{Holder, Role};

/// One key of a role, with the value that the edit gave it.
pub struct Change {
    pub key: &'static str,
    /// Null if the file no longer has it.
    pub value: Value,
    pub reach: Reach,
}

/// Which hosts a change is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// Each one that shares the text.
    Sharing,
    /// The edited one. It goes into the role itself if that touches no other host.
    Edited,
    /// The edited one, in its own section.
    Section,
}

pub fn is_same(one: &NativeAgent<'_>, other: &NativeAgent<'_>) -> bool {
    one.name == other.name
        && one.description == other.description
        && one.has_instructions(&other.instructions)
        && one.set_aside == other.set_aside
        && changed_keys(one, other).is_empty()
}

/// The native keys that mean something else to the host after the edit.
pub fn changed_keys(before: &NativeAgent<'_>, after: &NativeAgent<'_>) -> Vec<String> {
    let mut changed = Vec::new();
    let added = after.keys.keys().filter(|key| !before.keys.contains_key(*key));
    for key in before.keys.keys().chain(added) {
        let old = before.keys.get(key).unwrap_or(&Value::Null);
        let new = after.keys.get(key).unwrap_or(&Value::Null);
        // Whether `effort` or `extra` holds an effort depends on the model.
        let has_moved =
            after.host.effort_key() == Some(key) && after.translation.effort != before.translation.effort;
        if has_moved || !after.means_the_same(key, old, new) {
            changed.push(key.clone());
        }
    }
    changed
}

/// Takes out of both sides what the policy puts around a role's instructions, such as how to reply. That
/// has no source to go back to, so it must be as it was. Text that was added below it moves above it.
pub fn cut_additions(
    role: &Role,
    before: &mut NativeAgent<'_>,
    after: &mut NativeAgent<'_>,
) -> Result<(), Diagnostic> {
    let is_unchanged = after.has_instructions(&before.instructions);
    let rendered = std::mem::replace(&mut before.instructions, role.instructions.to_string());
    if is_unchanged {
        after.instructions.clone_from(&before.instructions);
        return Ok(());
    }
    let Some((opening, closing)) = rendered.split_once(role.instructions.trim()) else {
        return Err(Diagnostic::error(
            Code::Conflict,
            "its pack rewrites the instructions, which cannot be undone",
        ));
    };
    let (opening, closing) = (opening.trim(), closing.trim());
    let edited_addition = |addition: &str| {
        let first_line = addition.lines().next().unwrap_or_default();
        let message =
            format!("the edit is in text that Rolecast adds to the instructions, from \"{first_line}\" on");
        let help =
            "that text follows from the role's limits and its `returns`: put it back, and change those";
        Diagnostic::error(Code::Conflict, message).help(help)
    };
    let mut text = after.instructions.clone();
    if !opening.is_empty() {
        let rest = text.trim_start().strip_prefix(opening).ok_or_else(|| edited_addition(opening))?;
        text = rest.trim_start_matches('\n').to_owned();
    }
    if !closing.is_empty() {
        let (above, below) = text.rsplit_once(closing).ok_or_else(|| edited_addition(closing))?;
        if !below.lines().next().unwrap_or_default().trim().is_empty() {
            return Err(edited_addition(closing));
        }
        let mut joined = above.trim_end().to_owned();
        if !below.trim().is_empty() {
            joined += &format!("\n\n{}", below.trim_start_matches('\n'));
            after.repairs.push("the text below Rolecast's closing lines moves above them".to_owned());
        }
        text = joined;
    }
    after.instructions = text;
    Ok(())
}

/// All but the changes to `extra` and `ignored`.
pub fn of<'a>(edit: &'a EditedAgent<'a>, writer: &RoleWriter<'a>) -> Vec<Change> {
    let EditedAgent { role, before, agent } = edit;
    let mut changes = Vec::new();
    let mut add = |key, value: Value, reach| changes.push(Change { key, value, reach });
    if agent.name != before.name {
        add("name", agent.name.as_str().into(), Reach::Section);
    }
    if agent.description != before.description {
        add("description", agent.description.as_str().into(), Reach::Sharing);
    }
    let has_new_model = agent.translation.model != before.translation.model;
    if has_new_model {
        add("model", writer.tiers.model_field(agent).into(), Reach::Edited);
    }
    // A role that has a tier and says nothing of its effort would draw a warning at every run.
    let needs_effort = has_new_model && role.choice.tier.is_none() && role.choice.effort.is_none();
    if agent.translation.effort != before.translation.effort || needs_effort {
        add("effort", agent.translation.effort.as_deref().unwrap_or(INHERIT).into(), Reach::Edited);
    }
    if !agent.has_instructions(&before.instructions) {
        add("instructions", agent.instructions.as_str().into(), Reach::Sharing);
    }
    changes.extend(of_grants(edit, writer));
    changes
}

fn of_grants(edit: &EditedAgent<'_>, writer: &RoleWriter<'_>) -> Vec<Change> {
    let EditedAgent { role, before, agent } = edit;
    let names_mcp = role.grants.mcp != role.grants.default_mcp();
    let old = writer.nameable.widest(before, names_mcp);
    let new = writer.nameable.widest(agent, names_mcp);
    let sure = writer.nameable.surest(agent);
    // What the role would have if only its access were changed in the policy.
    let mut unsaid = Grants { access: new.access, ..role.grants.clone() };
    if !names_mcp {
        unsaid.mcp = unsaid.default_mcp();
    }

    let mut changes = Vec::new();
    for limit in KEYS {
        let is_changed = if limit == Promise::Access {
            new.access != old.access
        } else {
            // The file says nothing of a limit that the guard holds, so no edit can have lifted it.
            let is_in_file = role.holding.holder(limit).is_none_or(|holder| holder == Holder::Host);
            let is_edited =
                new.written(limit) != old.written(limit) && new.written(limit) != unsaid.written(limit);
            // A wider access brings tools with it that the file may not name.
            let would_widen = new.access != old.access && new.may_edit() && !new.is_kept_by(limit, &unsaid);
            is_in_file && is_edited || would_widen
        };
        if is_changed {
            // A host that is added later gets the role's own keys, so those hold only what is sure.
            let reach =
                if sure.written(limit) == new.written(limit) { Reach::Edited } else { Reach::Section };
            changes.push(Change { key: limit.key(), value: new.written(limit), reach });
        }
    }
    changes
}
