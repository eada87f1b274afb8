//! Takes out the guard's hooks and permissions that the lock cannot account for, as after a hand edit.

use indexmap::IndexSet;
use serde_json::{Map, Value};

use super::as_text;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::inputs::File;
use crate::base::key_path::KeyPath;
use crate::base::path::RelPath;
use crate::format::splice::{self, Action, Edit};
use crate::format::{Format, document};
use crate::host::hook::RULES_FILE;
use crate::host::view::HOOKS_KEY;
use crate::ops::project::Project;
use crate::plan::recognise::{self, GUARD_COMMAND};
use crate::plan::{Drift, Finding, Part, Step};
use crate::policy::Host;
use crate::render::output::{Desired, Key, Output, Want};

const GOAL_COMMAND: &str = "rolecast goal";

/// Where a hook of the user's own making still runs the guard, the rules that it reads stay too.
pub fn remove_the_rest(
    project: &Project,
    attached: &Desired,
    steps: &mut Vec<Step>,
    warnings: &mut Diagnostics,
) -> Result<()> {
    for host in project.policy.rendered_hosts() {
        let spec = host.spec();
        let names: IndexSet<_> = spec.settings.project.iter().chain(&spec.hooks.project).collect();
        for name in names.into_iter().filter(|name| !spec.settings.borrowed.contains(name)) {
            let Ok(path) = RelPath::new(name) else { continue };
            let Some(step) = step_for(project, &path, steps)? else { continue };
            let Some(file) = &mut step.after else { continue };
            if remove_entries(&path, file, attached.get(&path).map_or(&[], Output::keys)) {
                step.findings.push(Finding { drift: Drift::Orphaned, part: Part::Keys(Vec::new()) });
            }
            if as_text(file).is_some_and(|text| text.contains(GUARD_COMMAND)) && keep_rules(host, steps) {
                let message = format!("{path} still runs `{GUARD_COMMAND}`, so the guard's rules stay");
                let help = format!("remove that hook, and then {RULES_FILE}");
                warnings.push(Diagnostic::warning(Code::LeftAttached, message).help(help).about([name]));
            }
        }
    }
    Ok(())
}

/// The step for a file that is there. If the plan has none, one that changes nothing is added.
fn step_for<'s>(project: &Project, path: &RelPath, steps: &'s mut Vec<Step>) -> Result<Option<&'s mut Step>> {
    let Some(real) = project.tree.real(path.as_str()) else { return Ok(None) };
    let is_it = |step: &Step| step.shared && project.tree.real(step.path.as_str()).as_ref() == Some(&real);
    if let Some(index) = steps.iter().position(is_it) {
        return Ok(steps.get_mut(index));
    }
    let Some(file) = project.tree.peek(path.as_str())? else { return Ok(None) };
    steps.push(Step::edit(path.clone(), Some(file.clone()), Some(file)));
    Ok(steps.last_mut())
}

/// Returns whether the file changed. One that cannot be parsed stays as it is. `generated` has the keys
/// that `generate` gives it.
fn remove_entries(path: &RelPath, file: &mut File, generated: &[Key]) -> bool {
    let format = Format::of(path.as_str());
    let Some(text) = as_text(file) else { return false };
    let Ok(document) = document::parse(format, text) else { return false };
    let mut edits = Vec::new();
    if let Some(Value::Object(events)) = document.keys.get(HOOKS_KEY) {
        edits = edits_for_hooks(events);
    }
    for key in generated {
        if let Want::Entry(entry) = &key.want
            && entry.as_str().is_some_and(|rule| rule.contains(GOAL_COMMAND))
            && let Some(Value::Array(entries)) = document::get(&document.keys, &key.path)
            && entries.contains(entry)
        {
            edits.push(Edit { path: key.path.clone(), action: Action::RemoveEntry(entry.clone()) });
        }
    }
    if edits.is_empty() {
        return false;
    }
    let Ok(edited) = splice::keys(format, text, &edits) else { return false };
    file.bytes = edited.into_bytes();
    true
}

/// The user may have put a hook of their own into one of the guard's entries, and that one stays.
fn edits_for_hooks(events: &Map<String, Value>) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (event, entries) in events {
        let path = KeyPath::dotted(HOOKS_KEY).child(event);
        for entry in entries.as_array().into_iter().flatten() {
            let Some(hooks) = entry[HOOKS_KEY].as_array() else { continue };
            let others: Vec<_> = hooks.iter().filter(|hook| !recognise::runs_guard(hook)).cloned().collect();
            if others.len() == hooks.len() {
                continue;
            }
            if !others.is_empty() {
                let mut rest = entry.clone();
                rest[HOOKS_KEY] = others.into();
                edits.push(Edit { path: path.clone(), action: Action::Append(rest) });
            }
            edits.push(Edit { path: path.clone(), action: Action::RemoveEntry(entry.clone()) });
        }
    }
    edits
}

/// Drops the step that would delete a host's rules, and returns whether there was one.
fn keep_rules(host: &Host, steps: &mut Vec<Step>) -> bool {
    let outputs = &host.pack.manifest.outputs;
    let is_its_rules = |step: &Step| {
        step.path.file_name() == RULES_FILE
            && outputs.iter().any(|output| output.path.as_deref() == Some(step.path.as_str()))
    };
    let count = steps.len();
    steps.retain(|step| !is_its_rules(step));
    steps.len() < count
}
