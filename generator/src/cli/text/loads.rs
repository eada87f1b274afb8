//! What a host loads, as a table.

use super::Paint;
use super::table::table;
use crate::base::text;
use crate::ops::loads::{FileRole, FileState, LoadedFile, LoadsReport};

pub fn report(report: &LoadsReport, paint: Paint) -> String {
    if report.files.is_empty() {
        return format!("{} finds no file here\n", report.title);
    }
    let mut rows = Vec::new();
    for file in &report.files {
        rows.push(vec![file.path.clone(), file.bytes.to_string(), gives(file), result(file, paint)]);
    }
    let mut out = format!("{} loads these here, once it trusts the project", paint.bold(&report.title));
    if let Some(model) = &report.model {
        out += &format!("; its main model is {model}");
    }
    format!("{out}\n\n{}", table(&["File", "Bytes", "Gives", "Result"], &rows, paint))
}

fn gives(file: &LoadedFile) -> String {
    let kind = match file.kind {
        FileRole::Instructions => "instructions",
        FileRole::Settings => "settings",
        FileRole::Hooks => "hooks",
        FileRole::Agent => "agent",
        FileRole::Skill => "skill",
        FileRole::Command => "command",
        FileRole::Server => "MCP server",
    };
    let mut words = kind.to_owned();
    if let Some(name) = &file.name {
        words += &format!(" `{name}`");
    }
    if !file.keys.is_empty() {
        words += &format!(" {}", text::names(&file.keys));
    }
    if file.rendered {
        words += " (Rolecast)";
    }
    words
}

fn result(file: &LoadedFile, paint: Paint) -> String {
    let reason = file.reason.as_deref().unwrap_or_default();
    let mut words = match file.state {
        FileState::Loaded => "loaded".to_owned(),
        FileState::Cut => paint.bad(&format!("cut off after {}", text::count(file.loaded_bytes, "byte"))),
        FileState::OnDemand => format!("not at the start: {reason}"),
        FileState::Hidden => paint.notable(&format!("hidden by {}", file.by.as_deref().unwrap_or_default())),
        FileState::Dropped => paint.notable(&format!("dropped: {reason}")),
        FileState::Contested => paint.bad("this or another of its name"),
    };
    if let Some(importer) = &file.imported_by {
        words += &format!(", through {importer}");
    }
    words
}
