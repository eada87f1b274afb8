//! The checks of the user's real files that are the same for every host. None starts a session.

use std::collections::HashMap;

use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result, Severity};
use crate::base::path::RelPath;
use crate::base::source::Source;
use crate::base::text;
use crate::format::quote;
use crate::host::probe::Kind;
use crate::host::probe::finding::{Field, Finding};
use crate::host::probe::setup::{HostFile, Setup, USER};
use crate::ops::drift;
use crate::pack::builtin;
use crate::plan::lock::{self, Lock};
use crate::plan::{self, Step};
use crate::policy::Role;
use crate::render::output::{Output, Want};
use crate::routing::MAIN;
use crate::system::TreeView;

pub fn inspect(setup: &Setup<'_>) -> Vec<Finding> {
    let mut findings = shadows(setup);
    findings.extend(links(setup).into_iter().chain(overruled(setup)).chain(guard_missing(setup)));
    for file in setup.settings() {
        // The plan reports those that hold keys of Rolecast's.
        if let (Err(malformed), false) = (&file.document, file.ours) {
            findings.push(
                malformed
                    .in_file(&file.shown)
                    .help("mend it; the host may ignore all of it, or not start")
                    .into(),
            );
        }
    }
    match steps(setup) {
        Ok(steps) => findings.extend(drifted(setup, steps)),
        Err(problems) => {
            findings.extend(problems.0.into_iter().map(|problem| Finding::from(problem).causing(Field::ROLE)))
        }
    }
    findings
}

pub fn too_old(setup: &Setup<'_>, version: &str) -> Option<Finding> {
    let numbers =
        |version: &str| Vec::from_iter(version.split(['.', '-']).map_while(|part| part.parse::<u64>().ok()));
    let (oldest, lack) = setup.profile.oldest.filter(|(oldest, _)| numbers(version) < numbers(oldest))?;
    let message = format!("{} {version} is too old: {lack}", setup.title());
    Some(Finding::error(Code::HostFailed, message, format!("upgrade it to {oldest} or later")))
}

/// Files that are not Rolecast's and declare the name of a role.
fn shadows(setup: &Setup<'_>) -> Vec<Finding> {
    let by_name: HashMap<_, _> = setup.roles().map(|role| (role.name.as_str(), role)).collect();
    let others = setup.files.iter().filter(|file| file.kind == Kind::Roles && !file.ours);
    let role_of = |file: &HostFile| {
        // Hosts load frontmatter that is not valid YAML, and then the stem is the best guess.
        let by_stem = file.document.is_err() || setup.spec().agents.as_ref()?.nameless.is_some();
        let name = file.get(&["name"]).and_then(|name| name.as_str()).or(by_stem.then(|| file.stem()))?;
        by_name.get(name.trim()).copied()
    };
    others.filter_map(|file| shadow(setup, file, role_of(file)?)).collect()
}

fn shadow(setup: &Setup<'_>, file: &HostFile, role: &Role) -> Option<Finding> {
    let (title, own) = (setup.title(), setup.role_file(role));
    let message = |effect: &str| format!("{} also declares the role `{}`, {effect}", file.shown, role.name);
    let fix = "remove or rename it, or move it out of the host's folders";
    let is_twin = |own: &HostFile| {
        own.stem() == file.stem() && own.name.split('/').next() != file.name.split('/').next()
    };
    let finding = if file.layer != USER && own.is_some_and(is_twin) {
        // A host that reads another's folder too prefers its own file of the same stem.
        return None;
    } else if file.layer >= setup.own_layer {
        Finding::error(Code::HiddenRole, message(&format!("and {title} may load it instead")), fix)
    } else if own.is_some_and(|own| own.has_text_of(file)) {
        return None;
    } else if file.layer == USER && setup.profile.user_role_wins {
        Finding::error(
            Code::HiddenRole,
            message(&format!("and on {title} a user-level role beats the project's")),
            fix,
        )
    } else {
        let severity = if own.is_some() { Severity::Warning } else { Severity::Error };
        Finding::new(
            Code::HiddenRole,
            severity,
            message(&format!("and {title} falls back on it for whatever it cannot get from this project")),
            fix,
        )
    };
    Some(finding.about([&role.id]).causing(Field::ROLE))
}

fn links(setup: &Setup<'_>) -> Vec<Finding> {
    let linked = |role: &Role| {
        let file = setup.role_file(role).filter(|file| file.linked)?;
        let message = format!(
            "{} is a symbolic link, and {} cannot start a role through one",
            file.shown,
            setup.title()
        );
        let fix = format!("remove the link and run `{}`; linking the whole folder works", setup.writer());
        Some(Finding::error(Code::NotLoaded, message, fix).about([&role.id]).causing(Field::ROLE))
    };
    setup.roles().filter(|_| !setup.profile.follows_links).filter_map(linked).collect()
}

/// Keys of Rolecast's that a stronger settings file sets to something else.
fn overruled(setup: &Setup<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (index, file) in setup.settings().enumerate().filter(|(_, file)| file.ours) {
        let Some(Output::Keys(wanted)) = setup.subject.desired.get(file.name.as_str()) else { continue };
        for key in &wanted.keys {
            let (Want::Value(value), path) = (&key.want, Vec::from_iter(key.path.iter().map(String::as_str)))
            else {
                continue;
            };
            let stronger =
                setup.settings().skip(index + 1).filter_map(|other| Some((other, other.get(&path)?)));
            if let Some((other, _)) = stronger.last().filter(|(_, theirs)| *theirs != value) {
                let (key, ours) = (quote::dotted(&path), &file.shown);
                let message = format!("`{key}` in {} beats the policy's value in {ours}", other.shown);
                let fix = "remove it there; or, to leave the main model to each user, say `main.pin: false`";
                findings.push(
                    Finding::error(Code::Overridden, message, fix).about([MAIN]).causing(Field::CHOICE),
                );
            }
        }
    }
    findings
}

fn guard_missing(setup: &Setup<'_>) -> Option<Finding> {
    (setup.is_guarded() && which::which("rolecast").is_err()).then(|| {
        let message = format!(
            "`rolecast` is not on PATH, so {} cannot run the guard and lets every call through",
            setup.title()
        );
        Finding::error(
            Code::GuardIdle,
            message,
            "put this program's folder on the PATH that the host starts with",
        )
        .causing(Field::PROMISES)
    })
}

/// What writing the outputs would change, among those that this host reads.
fn steps(setup: &Setup<'_>) -> Result<Vec<Step>> {
    let (tree, packs) = (setup.subject.tree, &setup.subject.policy.packs);
    let guides = packs.iter().flat_map(|pack| &pack.manifest.outputs).filter(|output| output.guide);
    let mut places: Vec<_> = guides.filter_map(|guide| guide.path.as_deref()).collect();
    places.extend(setup.profile.project.iter().map(|(name, _)| name));
    places.extend(setup.roles().filter_map(|role| role.path.as_ref().map(RelPath::as_str)));
    let is_read = |path: &RelPath| {
        let mut rests = places.iter().filter_map(|place| path.as_str().strip_prefix(place));
        !setup.in_project() || rests.any(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let mut desired = setup.subject.desired.clone();
    desired.retain(|path, _| is_read(path));
    let source =
        tree.peek(lock::FILE_NAME)?.map(|file| Source::decode(lock::FILE_NAME, file.bytes)).transpose()?;
    let mut lock = source.as_ref().map(Lock::parse).transpose()?.unwrap_or_default();
    lock.records.retain(|path, _| is_read(path));
    let view = TreeView { sources: setup.subject.sources.clone(), ..TreeView::of(tree) };
    Ok(plan::plan(&desired, &lock, builtin::revision(), &view)?.steps)
}

/// One finding for the roles' files, and one for the rest.
fn drifted(setup: &Setup<'_>, mut steps: Vec<Step>) -> Vec<Finding> {
    // `links` has reported these.
    steps.retain(|step| step.findings.iter().all(|finding| finding.drift != plan::Drift::Linked));
    let role_of = |step: &Step| setup.roles().find(|role| setup.is_file_of(role, step.path.as_str()));
    let (of_roles, others): (Vec<_>, Vec<_>) = steps.into_iter().partition(|step| role_of(step).is_some());
    let finding = |steps: &[Step], fields| {
        let paths: Vec<_> = steps.iter().map(|step| step.path.as_str()).collect();
        let (title, summary) = (setup.title(), drift::summary(steps));
        let message = format!(
            "{title} reads files that are out of step with the policy ({summary}): {}",
            text::names(&paths)
        );
        let diagnostic = Diagnostic::error(Code::Drift, message).help(drift::remedies(steps, setup.writer()));
        let roles = steps.iter().filter_map(role_of).map(|role| &role.id);
        (!steps.is_empty()).then(|| Finding::from(diagnostic).about(roles).causing(fields))
    };
    finding(&of_roles, Field::ROLE).into_iter().chain(finding(&others, Field::ALL)).collect()
}
