//! Diagnostics as text in the manner of rustc, as JSON, and as GitHub annotations.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use serde_json::{Value, json};

use crate::diagnostic::{Diagnostic, Diagnostics, Severity};
use crate::source::Position;

/// Finding a place costs a parse of its file, so only this many are shown.
const SHOWN: usize = 20;

/// The ones to show, errors first.
fn shown(diagnostics: &Diagnostics) -> impl Iterator<Item = &Diagnostic> {
    let mut sorted: Vec<_> = diagnostics.0.iter().collect();
    sorted.sort_by_key(|diagnostic| diagnostic.severity);
    sorted.into_iter().take(SHOWN)
}

/// With colour codes, which the terminal strips where they are not wanted.
pub fn human(diagnostics: &Diagnostics) -> String {
    let mut text: String = shown(diagnostics).map(one).collect();
    if let Some(hidden @ 1..) = diagnostics.0.len().checked_sub(SHOWN) {
        text += &format!("and {hidden} more\n");
    }
    text
}

fn one(diagnostic: &Diagnostic) -> String {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let snippet = diagnostic.place.as_ref().map(|place| {
        Snippet::source(&place.source.text)
            .path(&place.source.name)
            .annotation(AnnotationKind::Primary.span(place.range()))
    });
    let help = diagnostic.help.as_ref().map(|help| Level::HELP.message(help));
    let gap = if snippet.is_some() { "\n\n" } else { "\n" };
    let group = Group::with_title(level.primary_title(&diagnostic.message)).elements(snippet).elements(help);
    Renderer::styled().render(&[group]) + gap
}

pub fn json(diagnostics: &Diagnostics) -> Value {
    let one = |diagnostic: &Diagnostic| {
        let Diagnostic { severity, message, place, help } = diagnostic;
        json!({ "severity": severity, "message": message, "help": help, "at": place.as_ref().map(|place| place.position()) })
    };
    shown(diagnostics).map(one).collect()
}

/// `folder` is the policy's, relative to the repository, with a closing `/` unless it is empty.
pub fn github(diagnostics: &Diagnostics, folder: &str) -> String {
    let one = |diagnostic: &Diagnostic| {
        let position =
            diagnostic.place.as_ref().map(|place| place.position()).filter(|at| !at.file.starts_with('<'));
        let help = diagnostic.help.as_ref().map(|help| format!("\nhelp: {help}")).unwrap_or_default();
        annotation(
            diagnostic.severity,
            folder,
            position,
            "rolecast",
            &format!("{}{help}", diagnostic.message),
        )
    };
    shown(diagnostics).map(one).collect()
}

/// One workflow command of GitHub Actions.
pub fn annotation(
    severity: Severity,
    folder: &str,
    position: Option<Position>,
    title: &str,
    message: &str,
) -> String {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let command = match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Note => "notice",
    };
    let place = position.map(|at| {
        format!(
            "file={},line={},col={},",
            property(&crate::path::beside(folder, &at.file)),
            at.line,
            at.column
        )
    });
    format!("::{command} {}title={}::{}\n", place.unwrap_or_default(), property(title), data(message))
}
