//! Finds the settings files that Claude Code drops whole: for a comment, for a malformed hook that
//! could refuse a call, or for any one key of the wrong type. Only the host knows every key, so its
//! `doctor` command is shown their shape.

use serde_json::{Map, Value};

use crate::base::code::Code;
use crate::base::diagnostic::Result;
use crate::host::probe::finding::{Aspect, HostFinding};
use crate::host::probe::scratch::Scratch;
use crate::host::probe::setup::{FileKind, HostFile, Setup};
use crate::host::probe::{redact, strict};
use crate::system::portable;

/// Takes those files out of the setup, and returns a finding for each.
pub(super) fn remove_dropped_settings(
    setup: &mut Setup<'_>,
    scratch: &Scratch<'_>,
) -> Result<Vec<HostFinding>> {
    let report = doctors_report(setup, scratch)?;
    let mut findings = Vec::new();
    let mut dropped = Vec::new();
    for file in setup.files_of(FileKind::Settings) {
        let Some(fault) = fatal_fault(file, &report) else { continue };
        let message = format!("Claude Code drops all of {}: {fault}", file.shown);
        let mut finding =
            HostFinding::error(Code::NotLoaded, message, "mend that; `claude doctor` checks the file");
        if file.is_output {
            finding = finding.causing(Aspect::SETTINGS_FILE);
        }
        findings.push(finding);
        dropped.push(file.path.clone());
    }
    setup.files.retain(|file| !dropped.contains(&file.path));
    Ok(findings)
}

/// What `claude doctor` prints about the shapes of the settings files.
fn doctors_report(setup: &Setup<'_>, scratch: &Scratch<'_>) -> Result<String> {
    let mut copies = Vec::new();
    for file in setup.files_of(FileKind::Settings) {
        let Some(keys) = file.keys() else { continue };
        let copy = scratch.path_of(file);
        scratch.write(&copy, &settings_shape(setup, keys, &scratch.url).to_string())?;
        copies.push(copy);
    }
    if copies.is_empty() {
        return Ok(String::new());
    }
    let output = scratch.run(scratch.command(&["doctor"]))?;
    for copy in copies {
        scratch.remove(&copy)?;
    }
    Ok(output.stdout)
}

/// The keys that are safe to copy keep their values, so that the doctor checks those too.
fn settings_shape(setup: &Setup<'_>, keys: &Map<String, Value>, stand_in_url: &str) -> Value {
    let mut shape = redact::shape(keys, &|_key, _text| None);
    for (key, value) in redact::allowed_keys(keys, &setup.probe.spec().copy.settings) {
        match key.as_str() {
            // Only some of the variables are safe, and the shape needs all of them.
            "env" => {}
            "hooks" => {
                if let Value::Object(hooks) = &value {
                    let hooks_shape =
                        redact::shape(hooks, &|key, text| hook_substitute(key, text, stand_in_url));
                    shape.insert(key, hooks_shape.into());
                }
            }
            _ => {
                let mut kept = Map::from_iter([(key, value)]);
                if !setup.probe.is_builtin() {
                    strict::scrub(&mut kept);
                }
                shape.extend(kept);
            }
        }
    }
    shape.into()
}

/// A blank at one of these keys of a hook would itself be a fault that drops the file.
fn hook_substitute(key: &str, text: &str, stand_in_url: &str) -> Option<String> {
    match key {
        "type" | "shell" => Some(text.to_owned()),
        "url" if text.contains("://") => Some(stand_in_url.to_owned()),
        _ => None,
    }
}

/// Why the host drops a file, if it does.
fn fatal_fault(file: &HostFile, report: &str) -> Option<String> {
    if file.is_loose_json() {
        return Some("it has comments or trailing commas".to_owned());
    }
    let line_start = format!("- {} › ", portable::native(&file.path).display());
    let problems: Vec<_> = report.lines().filter_map(|line| line.strip_prefix(&line_start)).collect();
    for problem in &problems {
        if let Some((hook_fault, _)) = problem.split_once(" — a PreToolUse") {
            return Some(hook_fault.to_owned());
        }
    }
    // A blanked text fails the doctor's other tests too, but keeps its type. So only a wrong type
    // counts, and the permission mode, which is not blanked.
    for problem in problems {
        if problem.contains(", but received ") || problem.starts_with("permissions.defaultMode") {
            return Some(problem.to_owned());
        }
    }
    None
}
