//! `rolecast check --all`

use std::collections::HashMap;
use std::sync::Arc;

use super::{Args, Format, shown_diagnostics};
use crate::base::diagnostic::{Diagnostics, Result};
use crate::base::source::Source;
use crate::base::{path, text};
use crate::cli::text::{diagnostics, drift};
use crate::cli::{Exit, Session};
use crate::format::shell;
use crate::ops::check_all::{CheckAllReport, PolicyCheck, check_all};
use crate::ops::drift::{remedies, summary};
use crate::ops::project;

pub(super) fn run(args: &Args, session: &Session) -> Result<Exit> {
    let all = check_all(&session.cwd()?, args.strict)?;
    if args.format == Format::Json {
        session.terminal.json(&all)?;
    } else {
        print(&all, args.format, session)?;
    }
    if all.diagnostics.has_errors() || all.policies.iter().any(|check| !check.checked) {
        return Ok(Exit::Failed);
    }
    Ok(Exit::finding_if(!all.ok))
}

fn print(all: &CheckAllReport, format: Format, session: &Session) -> Result<()> {
    let terminal = &session.terminal;
    for check in &all.policies {
        print_policy(check, format, session)?;
    }
    terminal.diagnostics(&all.diagnostics);
    let mut out = String::new();
    if format == Format::Github {
        out += &diagnostics::github(&all.diagnostics, "");
    }
    for base in &all.bases {
        out += &format!("{base}: a base with no outputs, checked where it is extended\n");
    }
    let count = all.policies.len();
    let noun = if count == 1 { "policy" } else { "policies" };
    out += &format!("{count} {noun}: {}\n", text::tally(all.policies.iter().map(verdict)));
    terminal.out(&out)
}

fn verdict(check: &PolicyCheck) -> &'static str {
    if !check.checked {
        "not checked"
    } else if check.report.ok {
        "up to date"
    } else if check.report.drift.0.is_empty() {
        "failed"
    } else {
        "out of step"
    }
}

fn print_policy(check: &PolicyCheck, format: Format, session: &Session) -> Result<()> {
    let terminal = &session.terminal;
    let PolicyCheck { policy, report, .. } = check;
    let steps = &report.drift.0;
    let command = format!("rolecast generate --policy {}", shell_word(policy));
    let mut warnings = shown_diagnostics(report);
    name_the_policy(&mut warnings, policy);

    let mut out = if format == Format::Github {
        let folder = project::folder_in_repository(policy.as_ref())?;
        diagnostics::github(&warnings, &folder) + &drift::github(steps, &folder, &command)
    } else {
        drift::diffs_beside(policy, steps, terminal.paint)
    };
    move_beside(&mut warnings, policy);
    terminal.diagnostics(&warnings);

    if !report.foreign.is_empty() {
        let paths: Vec<_> = report.foreign.iter().map(|file| path::beside(policy, file)).collect();
        out += &format!("not Rolecast's, left alone: {}\n", text::names(&paths));
    }
    let result = if report.ok {
        format!("{} up to date", text::count(report.outputs, "output"))
    } else if steps.is_empty() {
        verdict(check).to_owned()
    } else {
        format!("out of step: {}\n{}", summary(steps), remedies(steps, &command))
    };
    terminal.out(&format!("{out}{}: {result}\n", terminal.paint.bold(policy)))
}

/// A message that points at no file in the policy's folder would not tell which policy it is about.
fn name_the_policy(diagnostics: &mut Diagnostics, policy: &str) {
    for diagnostic in &mut diagnostics.0 {
        let file = diagnostic.place.as_ref().and_then(|place| place.source.origin.file());
        if file.is_none_or(|file| file.starts_with("../")) {
            diagnostic.message = format!("{policy}: {}", diagnostic.message);
        }
    }
}

/// Makes the paths of the places start at the working directory, as the path of `policy` does.
fn move_beside(diagnostics: &mut Diagnostics, policy: &str) {
    let mut moved = HashMap::new();
    for place in diagnostics.0.iter_mut().filter_map(|diagnostic| diagnostic.place.as_mut()) {
        let original = Arc::clone(&place.source);
        let Some(file) = original.origin.file() else { continue };
        // The map keeps the original alive, so that no other source can get its address.
        let (_, copy) = moved.entry(Arc::as_ptr(&original)).or_insert_with(|| {
            (Arc::clone(&original), Source::file(&path::beside(policy, file), original.text.clone()))
        });
        place.source = Arc::clone(copy);
    }
}

fn shell_word(path: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/._-".contains(c);
    let path = if path.starts_with('-') { format!("./{path}") } else { path.to_owned() };
    if path.chars().all(is_plain) { path } else { shell::quoted(&path) }
}
