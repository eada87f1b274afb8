//! Agents that stand, whole or in part, in a host's settings. Their entries move into the policy.

use std::path::Path;

use serde_json::{Map, Value};

use super::find::{Finder, FoundAgent, reason_to_skip};
use super::host::SourceHost;
use crate::base::diagnostic::{Diagnostics, Result};
use crate::base::key_path::KeyPath;
use crate::base::path::{self, RelPath};
use crate::base::text;
use crate::host::view::{Agent, SettingsFile};

/// The host fills these in where they stand in its settings, and not in an agent's file.
const FILE_REFERENCE: &str = "{file:";
const VARIABLE_REFERENCE: &str = "{env:";

/// Whether an entry only tunes an agent that is defined elsewhere: in the host, a plugin or the
/// user's home. It stays a setting, since a file in its place would blank that agent's instructions.
pub fn is_setting(host: &SourceHost<'_>, agent: &Agent) -> bool {
    if host.agents.loading.inline.is_none() || agent.entry.is_none() || agent.body.is_some() {
        return false;
    }
    host.spec.reserved.contains(&agent.name) || !agent.keys.keys().any(|key| host.is_description_key(key))
}

/// For an agent that is an entry and has no file.
pub fn take_entry(finder: &Finder<'_>, agent: &Agent, found: &mut FoundAgent) -> Result<()> {
    let (Some(key), Some(inline)) = (&agent.entry, &finder.host.agents.loading.inline) else { return Ok(()) };
    found.origin.file = finder.relative(&agent.path);
    let entry = move_entry(finder, &agent.path, key, found)?;
    let Some(Value::String(instructions)) = entry.get(&inline.instructions) else { return Ok(()) };
    if instructions.contains(VARIABLE_REFERENCE) {
        return Err(not_filled_in(finder, &inline.instructions));
    }

    for piece in instructions.split(FILE_REFERENCE).skip(1) {
        let Some((named, _)) = piece.split_once('}') else { continue };
        let file = path::beside(&found.origin.file, named);
        let absolute = finder.root.join(&file);
        let seen = match (RelPath::new(&file), finder.reader.read(&absolute)) {
            (Ok(_), Some(seen)) if seen.failure.is_none() => seen,
            _ => {
                return Err(reason_to_skip(format!(
                    "its instructions come from {named}, which is not in the project"
                )));
            }
        };
        finder.require_shared(&absolute, &format!("part of it is in {file}, which"))?;
        finder.require_text(&absolute, &seen)?;

        // A file among the agents may be taken over itself, so a policy cannot lean on it.
        let is_all_of_them = instructions.trim() == format!("{FILE_REFERENCE}{named}}}");
        if is_all_of_them && finder.host.below_folder(&file).is_none() {
            found.body = text::lf(seen.text.trim_start_matches('\u{feff}')).into_owned();
            found.origin.instructions_file = Some(file);
        } else {
            found.remarks.push(format!(
                "the policy gets a copy of {file}, and changes to that file no longer reach the agent"
            ));
        }
    }
    Ok(())
}

/// Moves the entries that the host merges into the agent. Their keys are among the agent's already.
pub fn take_additions(finder: &Finder<'_>, agent: &Agent, found: &mut FoundAgent) -> Result<()> {
    for addition in &agent.additions {
        let other = finder.relative(&addition.path);
        let title = &finder.host.spec.title;
        let Some(key) = &addition.entry else {
            return Err(reason_to_skip(format!("{title} merges it with {other}; make one file of the two")));
        };
        // A host may fold one table into another before it merges, and then another value would win.
        let has_table = |keys: &Map<String, Value>| keys.values().any(Value::is_object);
        let is_only_here =
            |(key, value): (&String, &Value)| value.is_object() && !addition.keys.contains_key(key);
        if has_table(&addition.keys) && agent.keys.iter().any(is_only_here) {
            let message = format!(
                "{title} merges its tables with others of `{key}` in {other}; keep them in one place"
            );
            return Err(reason_to_skip(message));
        }
        if agent.flaw.is_some() {
            return Err(reason_to_skip(format!(
                "its frontmatter is not valid YAML, and {title} merges it with {other}"
            )));
        }
        move_entry(finder, &addition.path, key, found)?;
    }
    Ok(())
}

/// Notes that an entry leaves its file, if it can, and gives the entry as it is written.
fn move_entry<'a>(
    finder: &Finder<'a>,
    file: &Path,
    key: &KeyPath,
    found: &mut FoundAgent,
) -> Result<&'a Value> {
    let name = finder.relative(file);
    finder.require_shared(file, &format!("it is in {name}, which"))?;
    let is_its_file = |settings: &&SettingsFile| settings.path == file;
    let settings =
        finder.view.settings.iter().find(is_its_file).expect("an entry comes from the view's settings");
    if settings.file.is_link {
        return Err(reason_to_skip(format!("{name} is a link to a file that others may use")));
    }

    let entry = settings.get(key).expect("an entry is at its key");
    let instructions = finder.host.agents.loading.inline.as_ref().map(|inline| &inline.instructions);
    for (key, value) in entry.as_object().into_iter().flatten() {
        let text = value.to_string();
        if Some(key) != instructions && (text.contains(FILE_REFERENCE) || text.contains(VARIABLE_REFERENCE)) {
            return Err(not_filled_in(finder, key));
        }
    }
    found.remarks.push(format!("`{key}` moves from {name} into the policy"));
    found.origin.entries.push((RelPath::new(&name)?, key.clone()));
    Ok(entry)
}

fn not_filled_in(finder: &Finder<'_>, key: &str) -> Diagnostics {
    let title = &finder.host.spec.title;
    reason_to_skip(format!(
        "its `{key}` names a variable or a file, which {title} fills in only in its settings"
    ))
}
