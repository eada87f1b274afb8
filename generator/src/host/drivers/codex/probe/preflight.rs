//! What makes Codex ignore the outputs for this user, in this folder.

use std::path::PathBuf;

use super::CONFIG;
use crate::base::code::Code;
use crate::base::diagnostic::Severity;
use crate::base::text;
use crate::format::quote;
use crate::format::splice::block::Markers;
use crate::host::probe::finding::{Field, Finding};
use crate::host::probe::setup::{HostFile, Setup, USER};
use crate::policy::{Access, Role};
use crate::routing::MAIN;

pub const LIMIT: &str = "max_concurrent_threads_per_session";

/// How much of a project's instruction files Codex reads, unless told otherwise.
const DOC_BYTES: u64 = 32_768;

pub fn inspect(setup: &Setup<'_>) -> Vec<Finding> {
    let mut findings: Vec<_> = [untrusted(setup), outside(setup), hidden(setup).or_else(|| cut(setup))]
        .into_iter()
        .flatten()
        .collect();
    for file in setup.files.iter().filter(|file| file.kind == CONFIG) {
        findings.extend(setup.roles().filter_map(|role| declared(setup, file, role)));
        findings.extend(conflicts(file));
    }
    findings.extend(settings(setup));
    findings
}

/// Where a path in a config file leads.
pub fn target(config: &HostFile, path: &str) -> Option<PathBuf> {
    dunce::canonicalize(config.path.parent()?.join(path)).ok()
}

fn untrusted(setup: &Setup<'_>) -> Option<Finding> {
    let (tree, config) = (setup.subject.tree, setup.file(USER, "config.toml"));
    setup.subject.cwd?;
    let config = config.and_then(|config| config.document.as_ref().ok());
    let trusted = config.is_some_and(|config| {
        crate::host::drivers::codex::trust::is_project_trusted(&config.keys, tree.dir(), Some(tree.root()))
    });
    (!trusted).then(|| {
        let fix = format!(
            "start `codex` here and trust the folder, or put this in {}:\n[projects.{}]\ntrust_level = \"trusted\"",
            setup.layers[USER].join("config.toml").display(),
            quote::toml_line(&tree.root().to_string_lossy())
        );
        unloaded(setup, Finding::error(Code::NotLoaded, "Codex does not trust this project, so it loads none of its roles, settings or hooks, whatever the scratch copy shows", fix), "untrusted project")
    })
}

/// Codex reads a project from its root down, and with no marker above, the root is where it starts.
fn outside(setup: &Setup<'_>) -> Option<Finding> {
    let dir = setup.subject.tree.dir();
    let cwd = setup.subject.cwd.filter(|cwd| cwd.starts_with(dir))?;
    let own =
        setup.file(USER, "config.toml").and_then(|config| config.get(&["project_root_markers"])?.as_array());
    let markers = own.map_or(vec![".git"], |own| own.iter().filter_map(|marker| marker.as_str()).collect());
    let root = cwd
        .ancestors()
        .find(|folder| markers.iter().any(|marker| folder.join(marker).exists()))
        .unwrap_or(cwd);
    (!dir.starts_with(root)).then(|| {
        let message = format!(
            "started here, Codex takes {} for the project's root, and loads none of the roles, settings or routing above it",
            setup.show(root)
        );
        let other = if own.is_some() { "change your `project_root_markers`" } else { "run `git init` there" };
        unloaded(setup, Finding::error(Code::NotLoaded, message, format!("start it in the policy's folder, or {other}")), "not found from here")
    })
}

/// A finding that fails every agent, though the copy shows them right.
pub fn unloaded(setup: &Setup<'_>, finding: Finding, label: &'static str) -> Finding {
    finding.about(setup.roles().map(|role| role.id.as_str()).chain([MAIN])).labelled(label)
}

/// A role declared in a config file, which beats the role's own file in the same layer.
fn declared(setup: &Setup<'_>, config: &HostFile, role: &Role) -> Option<Finding> {
    let path = config.get(&["agents", &role.name])?.get("config_file").and_then(|path| path.as_str());
    let is_own = |path| {
        setup.role_file(role).zip(target(config, path)).is_some_and(|(own, target)| own.is_at(&target))
    };
    let shadows = match path {
        Some(path) => config.layer >= setup.own_layer && !is_own(path),
        None => config.layer == setup.own_layer,
    };
    shadows.then(|| {
        let table = quote::dotted(&["agents", &role.name]);
        let message =
            format!("`[{table}]` in {} hides the role's file, with its model and instructions", config.shown);
        let fix = format!(
            "remove that table, or run `{}` to point its `config_file` at the role's file",
            setup.writer()
        );
        Finding::error(Code::HiddenRole, message, fix).about([&role.id]).causing(Field::ROLE)
    })
}

fn hidden(setup: &Setup<'_>) -> Option<Finding> {
    let file = setup.file(setup.own_layer, "AGENTS.override.md")?;
    // In a project even an empty one counts.
    (setup.in_project() || !file.text.trim().is_empty()).then(|| {
        let message =
            format!("{} replaces the AGENTS.md beside it, so Codex never sees the routing", file.shown);
        Finding::error(Code::NotLoaded, message, "move its text into AGENTS.md, and delete it")
            .about([MAIN])
            .causing(&[Field::Routing])
    })
}

fn cut(setup: &Setup<'_>) -> Option<Finding> {
    let file = setup.file(setup.own_layer, "AGENTS.md").filter(|_| setup.in_project())?;
    let block = Markers::of(&file.name).find(&file.text).ok()??;
    let read_in = |layer| setup.file(layer, "AGENTS.override.md").or(setup.file(layer, "AGENTS.md"));
    let above: usize = (1..setup.own_layer).filter_map(read_in).map(|file| file.text.len()).sum();
    let limit =
        setup.setting(&["project_doc_max_bytes"]).and_then(|(_, limit)| limit.as_u64()).unwrap_or(DOC_BYTES);
    let end = (above + block.inner.end) as u64;
    (end > limit).then(|| {
        let message = format!("Codex cuts a project's AGENTS.md files off after {limit} bytes, and the routing ends at byte {end}");
        let fix = "move Rolecast's block to the top, shorten the text before it, or raise `project_doc_max_bytes`";
        Finding::error(Code::TextCutOff, message, fix).about([MAIN]).causing(&[Field::Routing])
    })
}

/// Keys that are wrong in one file, whatever the others say.
fn conflicts(config: &HostFile) -> impl Iterator<Item = Finding> {
    let has = |key: &[&str]| config.get(key).is_some();
    let faults = [
        (
            has(&["agents", "max_threads"]) && has(&["agents", LIMIT]),
            "has the retired `agents.max_threads` beside its successor, which can stop Codex from starting",
            "remove `agents.max_threads`",
        ),
        (
            has(&["default_permissions"]) && has(&["sandbox_mode"]),
            "has both `default_permissions` and `sandbox_mode`, and Codex ignores the second in silence",
            "keep one of the two",
        ),
        (
            config.layer == USER && has(&["profile"]),
            "has the retired key `profile`, which stops Codex from starting",
            "move the profile to a file NAME.config.toml beside it, and start `codex -p NAME`",
        ),
    ];
    faults
        .into_iter()
        .filter(|fault| fault.0)
        .map(|(_, what, fix)| Finding::error(Code::BadSettings, format!("{} {what}", config.shown), fix))
}

/// Keys that defeat the policy if they are the ones in force.
fn settings(setup: &Setup<'_>) -> Vec<Finding> {
    let set = |key: &[&str]| {
        setup.setting(key).map(|(file, value)| (format!("`{}` in {}", quote::dotted(key), file.shown), value))
    };
    let mut findings = Vec::new();
    if let Some((key, _)) = set(&["agents", "enabled"]).filter(|(_, on)| **on == false) {
        findings.push(
            Finding::error(
                Code::Overridden,
                format!("{key} keeps Codex from starting any role"),
                "remove it",
            )
            .causing(&[Field::Start]),
        );
    }
    if let Some(((key, _), _)) =
        set(&["features", "multi_agent_v2", LIMIT]).zip(setup.subject.policy.limits.concurrent)
    {
        findings.push(Finding::error(
            Code::Overridden,
            format!("{key} beats the policy's `limits.concurrent`"),
            "remove it",
        ));
    }
    let is_unknown =
        |model: &serde_json::Value| !model.as_str().is_some_and(|model| setup.spec().knows(model));
    if let Some((key, _)) = set(&["agents", "default_subagent_model"]).filter(|(_, model)| is_unknown(model))
    {
        let fix = "name a model that it knows there, or remove the key";
        findings.push(
            Finding::suspect(
                Code::Overridden,
                format!("{key} fails every spawn if Codex does not know that model"),
                fix,
            )
            .causing(&[Field::Start]),
        );
    }
    let writers: Vec<_> =
        setup.roles().filter(|role| role.access == Some(Access::Write)).map(|role| &role.id).collect();
    if let Some((key, _)) =
        set(&["sandbox_mode"]).filter(|(_, mode)| *mode == "read-only" && !writers.is_empty())
    {
        let message = format!(
            "{key} is read-only, and a role has its parent's sandbox, so {} cannot write unasked",
            text::names(&writers)
        );
        findings.push(Finding::new(
            Code::Overridden,
            Severity::Warning,
            message,
            "use `workspace-write`; the guard still holds the read-only roles",
        ));
    }
    findings
}
