//! The last round: the markers around each block go, and a file that is named after Rolecast moves.

use std::collections::BTreeSet;

use super::as_text;
use super::files::Files;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::path::RelPath;
use crate::base::text;
use crate::format::splice::block::Markers;
use crate::host::hook::RULES_FILE;
use crate::host::place::Target;
use crate::host::view::{DiskReader, Reader, Search};
use crate::ops::project::Project;
use crate::plan::lock::Unit;
use crate::system::departure::Departure;

const NAME: &str = "rolecast";

pub fn plan(
    project: &Project,
    files: &mut Files<'_>,
    departure: &mut Departure,
    warnings: &mut Diagnostics,
) -> Result<()> {
    for (path, records) in &departure.journal.records {
        if !records.iter().any(|record| record.unit == Unit::Block) {
            continue;
        }
        let Some(file) = files.read(path)? else { continue };
        // Markers that are broken stay, and are named among what is left.
        if let Some(Ok(text)) = as_text(&file).map(|text| Markers::of(path.as_str()).dissolve(text)) {
            departure.unmarked.extend(files.change(path, Some(text.into_bytes()))?);
        }
    }

    for output in project.policy.packs.iter().flat_map(|pack| &pack.manifest.outputs) {
        let (Some(old), Some(new)) = (&output.path, &output.detached) else { continue };
        let (old, new) = (RelPath::new(old)?, RelPath::new(new)?);
        let Some(file) = files.read(&old)? else { continue };
        if !departure.journal.records.contains_key(&old) {
            continue;
        }
        let obstacle = match files.read(&new)? {
            Some(other) if other.bytes != file.bytes => Some(format!("{new} is taken")),
            _ if file.linked => Some("it is a link".to_owned()),
            _ => file_that_names(project, &old).map(|name| format!("{name} refers to it")),
        };
        if let Some(obstacle) = obstacle {
            let message = format!("{old} keeps its name, since {obstacle}");
            let help = "it works under any name in that folder";
            warnings.push(Diagnostic::warning(Code::LeftAttached, message).help(help).about([&old]));
            continue;
        }
        departure.unmarked.extend(files.change(&new, Some(file.bytes))?);
        departure.old_names.extend(files.change(&old, None)?);
    }
    Ok(())
}

/// An instruction or settings file of some host's that has this file's name in it.
fn file_that_names(project: &Project, path: &RelPath) -> Option<String> {
    let reader = DiskReader::within(&project.tree);
    for target in Target::all_in_project(&project.policy, &project.tree) {
        let view = target.view(&reader);
        for instruction in view.instructions(Search::Among(&[])) {
            if instruction.file.text.contains(path.file_name()) {
                return Some(project.tree.relative(&instruction.path));
            }
        }
        for settings in &view.settings {
            if reader.read(&settings.path).is_some_and(|file| file.text.contains(path.file_name())) {
                return Some(project.tree.relative(&settings.path));
            }
        }
    }
    None
}

/// Warns of the outputs that would still name Rolecast, in text that is the user's or a pack's own.
pub fn mentions_left(project: &Project, files: &Files<'_>, departure: &Departure) -> Result<Diagnostics> {
    let paths: BTreeSet<_> = departure.journal.records.keys().chain(files.changes.keys()).collect();
    let mut places = Vec::new();
    for path in paths {
        let is_source =
            project.tree.real(path.as_str()).is_some_and(|real| project.tree.sources().contains(&real));
        if is_source || path.file_name() == RULES_FILE {
            continue;
        }
        let Some(file) = files.read(path)? else { continue };
        let lower = as_text(&file).unwrap_or_default().to_ascii_lowercase();
        if let Some(offset) = lower.find(NAME) {
            places.push(format!("{path}:{}", text::line_at(&lower, offset)));
        }
    }
    if places.is_empty() {
        return Ok(Diagnostics::default());
    }
    let message = format!("Rolecast is still named in {}", text::names(&places));
    let help = "that text is yours, your policy's or your own pack's, so it stays; edit it if an agent should not go by it";
    Ok(Diagnostic::warning(Code::LeftAttached, message).help(help).about(places).into())
}
