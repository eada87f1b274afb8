//! The checks of the user's real files that are the same for every host. None starts a session.

mod loads;
mod out_of_step;
mod probed;

use serde_json::Value;

pub use self::probed::unserved_model;
use crate::base::code::Code;
use crate::base::diagnostic::Result;
use crate::format::quote;
use crate::host::probe::finding::{Aspect, HostFinding};
use crate::host::probe::setup::{FileKind, HostFile, Setup};
use crate::render::output::Want;
use crate::routing::MAIN;

pub fn findings(setup: &Setup<'_>) -> Result<Vec<HostFinding>> {
    let mut findings = probed::findings(setup);
    if let Some(launched) = setup.subject.launched {
        findings.extend(launched.findings.0.iter().cloned().map(HostFinding::from));
    }
    findings.extend(linked_roles(setup));
    findings.extend(overruled_keys(setup));
    if setup.is_guarded() && which::which("rolecast").is_err() {
        findings.push(guard_not_on_path(setup));
    }
    findings.extend(malformed_settings(setup));
    findings.extend(out_of_step::findings(setup));
    // These take the outputs for written, so a mismatch is blamed on drift first.
    findings.extend(loads::findings(setup)?);
    Ok(findings)
}

pub fn too_old(setup: &Setup<'_>, version: &str) -> Option<HostFinding> {
    let oldest = setup.probe.spec().oldest.as_ref()?;
    if version_numbers(version) >= version_numbers(&oldest.version) {
        return None;
    }
    let message = format!("{} {version} is too old: {}", setup.title(), oldest.reason);
    let fix = format!("upgrade it to {} or later", oldest.version);
    Some(HostFinding::error(Code::HostFailed, message, fix))
}

/// The leading numbers of a version: `[1, 2, 3]` for `1.2.3-beta.4`.
fn version_numbers(version: &str) -> Vec<u64> {
    let mut numbers = Vec::new();
    for part in version.split(['.', '-']) {
        let Ok(number) = part.parse() else { break };
        numbers.push(number);
    }
    numbers
}

/// Role files that are symbolic links, on a host that cannot start a role through one.
fn linked_roles(setup: &Setup<'_>) -> Vec<HostFinding> {
    if !setup.program_agents().is_some_and(|agents| agents.no_links) {
        return Vec::new();
    }
    let mut findings = Vec::new();
    for role in setup.roles() {
        let Some(file) = setup.role_file(role) else { continue };
        if file.is_link {
            let title = setup.title();
            let message =
                format!("{} is a symbolic link, and {title} cannot start a role through one", file.shown);
            let fix = format!(
                "remove the link and run `{}`; linking the whole folder works",
                setup.write_command()
            );
            let finding = HostFinding::error(Code::NotLoaded, message, fix);
            findings.push(finding.about([&role.id]).causing(Aspect::ROLE_FILE));
        }
    }
    findings
}

/// Keys of Rolecast's that a stronger settings file sets to something else.
fn overruled_keys(setup: &Setup<'_>) -> Vec<HostFinding> {
    let mut findings = Vec::new();
    let settings = setup.files_of(FileKind::Settings);
    for (index, file) in settings.iter().enumerate() {
        // A borrowed file has the keys that the policy gives to another host.
        if !file.is_output || setup.program_spec().settings.borrowed.contains(&file.name) {
            continue;
        }
        let Some(output) = setup.subject.desired.get(file.name.as_str()) else { continue };
        for key in output.keys() {
            let Want::Value(value) = &key.want else { continue };
            if setup.subject.passes_main_model() && setup.program_spec().settings.is_main(&key.path) {
                continue;
            }
            let path: Vec<&str> = key.path.iter().map(String::as_str).collect();
            let Some(stronger) = overruling_file(&settings[index + 1..], &path, value) else { continue };
            let key = quote::dotted(&path);
            let message = format!("`{key}` in {} beats the policy's value in {}", stronger.shown, file.shown);
            let fix = "remove it there; or, to leave the main model to each user, say `main.pin: false`";
            let finding = HostFinding::error(Code::Overridden, message, fix);
            findings.push(finding.about([MAIN]).causing(Aspect::MODEL_AND_EFFORT));
        }
    }
    findings
}

/// The last of the files that has a key, unless it agrees with the policy's `value`.
fn overruling_file<'a>(stronger_files: &[&'a HostFile], key: &[&str], value: &Value) -> Option<&'a HostFile> {
    let strongest = stronger_files.iter().rfind(|file| file.get(key).is_some())?;
    if strongest.get(key) == Some(value) { None } else { Some(strongest) }
}

fn guard_not_on_path(setup: &Setup<'_>) -> HostFinding {
    let title = setup.title();
    let message = format!("`rolecast` is not on PATH, so {title} cannot run the guard");
    HostFinding::idle_guard(message, "put this program's folder on the PATH that the host starts with")
}

fn malformed_settings(setup: &Setup<'_>) -> Vec<HostFinding> {
    let mut findings = Vec::new();
    for file in &setup.files {
        let holds_keys = matches!(file.kind, FileKind::Settings | FileKind::Hooks);
        // A malformed output is reported when it is compared with the policy.
        if holds_keys
            && !file.is_output
            && let Err(malformed) = &file.document
        {
            let help = "mend it; the host may ignore all of it, or not start";
            findings.push(malformed.in_file(&file.shown).help(help).into());
        }
    }
    findings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_compare_by_their_numbers() {
        let ascending = ["0.99.0", "0.153.4-alpha.7", "0.153.10", "2.1", "2.1.72", "2.1.220"];
        for pair in ascending.windows(2) {
            assert!(version_numbers(pair[0]) < version_numbers(pair[1]), "{pair:?}");
        }
    }
}
