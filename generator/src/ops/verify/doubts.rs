//! Where a project's own probe or pack may be wrong. A mistake there must neither pass for a proof
//! nor be blamed on the policy.

use indexmap::IndexSet;
use serde_json::{Map, Value};

use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;
use crate::base::key_path::KeyPath;
use crate::base::text;
use crate::host::probe::copy;
use crate::host::probe::finding::{Aspect, HostFinding};
use crate::host::probe::play::Trace;
use crate::host::probe::setup::{FileKind, Setup};
use crate::pack::ToolUse;
use crate::routing::MAIN;

/// The note on the files that a run knows nothing of.
pub fn unopened_files(setup: &Setup<'_>) -> Option<HostFinding> {
    let unopened = setup.strict_reader.as_ref()?.unopened();
    let names: Vec<_> = unopened.iter().map(|path| setup.show(path)).collect();
    if names.is_empty() {
        return None;
    }
    let message = format!("what {} gets from {} is not proved", setup.title(), text::names(&names));
    let help = "for a probe that is not built in, no file is opened that could hold a login";
    Some(Diagnostic::note(Code::NotProved, message).help(help).about(names).into())
}

/// What the session shows to be wrong with the probe. `main` is what the main agent did.
pub fn after_session(setup: &Setup<'_>, main: &Trace) -> Vec<HostFinding> {
    let mut offered = IndexSet::new();
    add_offered_tools(main, &mut offered);
    let mut findings = unknown_tools(setup, &offered);
    findings.extend(failed_spawns(setup, main, &offered));
    findings.extend(unlisted_providers(setup));
    findings.extend(cut_outputs(setup));
    findings
}

fn add_offered_tools<'t>(agent: &'t Trace, offered: &mut IndexSet<&'t str>) {
    for request in &agent.requests {
        offered.extend(request.tools.iter().map(String::as_str));
    }
    for child in &agent.children {
        add_offered_tools(child, offered);
    }
}

fn list_of(offered: &IndexSet<&str>) -> String {
    if offered.is_empty() {
        return "the host offers no tool".to_owned();
    }
    format!("the host offers {}", text::names(&Vec::from_iter(offered)))
}

/// A role looks read-only if the names of the tools that write are wrong.
fn unknown_tools(setup: &Setup<'_>, offered: &IndexSet<&str>) -> Vec<HostFinding> {
    let tools = &setup.program_spec().tools;
    let mut findings = Vec::new();
    // The main agent's own attempts are the control on such a host.
    if tools.always_offered {
        return findings;
    }
    let has_shell = !setup.probe.spec().calls.shell.is_empty();
    for (key, names, is_needed) in [("edit", &tools.edit, true), ("shell", &tools.shell, has_shell)] {
        if !is_needed || names.iter().any(|name| offered.contains(name.as_str())) {
            continue;
        }
        let message =
            format!("no agent is offered a tool of `host.tools.{key}`, so no role's access is proved");
        let fix = format!("list the right ones, and start it with leave to write; {}", list_of(offered));
        let finding = HostFinding::error(Code::BadPack, message, fix)
            .at(setup.probe.pack.place(&["host", "tools", key]));
        findings.push(finding.about(setup.all_agents()).causing(&[Aspect::Access]).labelled("unknown tools"));
    }
    findings
}

fn failed_spawns(setup: &Setup<'_>, main: &Trace, offered: &IndexSet<&str>) -> Option<HostFinding> {
    if main.children.iter().any(Trace::has_started) {
        return None;
    }
    let mut fix = format!("{}; `--transcript FILE` has their arguments", list_of(offered));
    if let Some(answer) = main.children.first().and_then(|child| child.spawned.lines().next()) {
        fix += &format!("\nit said: {answer}");
    }
    let message = format!("on {}, the probe's `spawn` starts no child that it knows again", setup.title());
    let finding = HostFinding::suspect(Code::BadPack, message, fix);
    Some(finding.at(setup.probe.file.place(&["calls", "spawn"]).key()).causing(&[Aspect::Started]))
}

fn unlisted_providers(setup: &Setup<'_>) -> Option<HostFinding> {
    let models = &setup.probe.spec().models;
    if !models.providers.is_empty() || models.same.is_some() {
        return None;
    }
    let choices = setup.roles().map(|role| &role.choice).chain([&setup.subject.host.team.main.choice]);
    let mut providers = IndexSet::new();
    for model in choices.filter_map(|choice| choice.model.as_ref()) {
        providers.insert(model.split_once('/')?.0);
    }
    let list = Vec::from_iter(providers).join(", ");
    if list.is_empty() {
        return None;
    }
    let message = format!("the probe expects {} to send each model id with its provider", setup.title());
    let fix = format!("if it sends only what follows the `/`, add `models: {{ providers: [{list}] }}`");
    let finding = HostFinding::suspect(Code::BadPack, message, fix);
    Some(finding.at(setup.probe.file.place(&["program"]).key()).causing(&[Aspect::Model]))
}

/// The tools that make a limited role look like a writer, only because the pack does not know them.
/// A host that is newer than its built-in pack can have some too.
pub fn unlisted_tools(setup: &Setup<'_>, main: &Trace) -> Option<HostFinding> {
    let tools = &setup.program_spec().tools;
    let mut unlisted = IndexSet::new();
    let mut ids = IndexSet::new();
    for child in &main.children {
        let Some(role) = setup.roles().find(|role| role.name == child.role) else { continue };
        for name in child.requests.iter().flat_map(|request| &request.tools) {
            let tool_use = tools.use_of(name, &setup.subject.host.servers.names);
            if role.grants.has_narrow_access() && tool_use == ToolUse::Unknown {
                unlisted.insert(name);
                ids.insert(&role.id);
            }
        }
    }
    if unlisted.is_empty() {
        return None;
    }
    let names = text::names(&Vec::from_iter(unlisted));
    let message = format!("the pack does not say what {names} can do, so a role with one counts as a writer");
    let fix = "list each under `host.tools`, and have `agents.grants` withhold those that write";
    let finding = HostFinding::suspect(Code::BadPack, message, fix);
    Some(finding.at(setup.probe.pack.place(&["host", "tools"]).key()).about(ids).causing(&[Aspect::Access]))
}

/// The parts of the pack's own outputs that did not reach the copy.
fn cut_outputs(setup: &Setup<'_>) -> Vec<HostFinding> {
    let mut findings = Vec::new();
    for file in setup.files.iter().filter(|file| file.is_output) {
        let (Some(keys), Some(copied)) = (file.keys(), copy::keys_of_copy(setup, file)) else { continue };
        let missing = missing_keys(&KeyPath::default(), keys, &copied);
        if missing.is_empty() {
            continue;
        }
        let message = format!("the scratch copy of {} lacks {}", file.shown, text::names(&missing));
        let fix = "list a harmless setting under `copy.settings`; a hook, server, command or credential is never copied";
        let finding =
            HostFinding::suspect(Code::BadPack, message, fix).at(setup.probe.file.place(&["copy"]).key());
        findings.push(match setup.role_at(&file.name) {
            Some(role) => finding.about([&role.id]).causing(Aspect::ROLE_FILE),
            None if file.kind == FileKind::Settings => {
                finding.about([MAIN]).causing(Aspect::MODEL_AND_EFFORT)
            }
            None => finding.causing(Aspect::ROLE_FILE),
        });
    }
    findings
}

fn missing_keys(above: &KeyPath, keys: &Map<String, Value>, copied: &Map<String, Value>) -> Vec<String> {
    let mut missing = Vec::new();
    for (key, value) in keys {
        match (value, copied.get(key)) {
            (Value::Object(table), Some(Value::Object(copy))) => {
                missing.extend(missing_keys(&above.child(key), table, copy))
            }
            (_, None) if key != "$schema" => missing.push(above.child(key).to_string()),
            _ => {}
        }
    }
    missing
}
